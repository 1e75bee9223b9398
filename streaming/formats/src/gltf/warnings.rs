//! What a model holds that is not drawn as the file has it, for `check` and the log.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;

use parking_lot::Mutex;

/// Of each kind in one model, and of all kinds in all tiles.
const MOST_REMARKS: usize = 100;

#[derive(Default)]
pub(super) struct Warnings {
    ignored: RefCell<BTreeSet<String>>,
    warnings: RefCell<BTreeSet<String>>,
}

impl Warnings {
    /// Names a sound part of the file that has no effect.
    pub fn ignore(&self, part: impl Into<String>) {
        self.ignored.borrow_mut().insert(part.into());
    }

    /// Tells of a fault that the model is shown in spite of.
    pub fn warn(&self, fault: impl Into<String>) {
        self.warnings.borrow_mut().insert(fault.into());
    }

    /// What is ignored, and the warnings.
    pub fn into_lists(self) -> [Vec<String>; 2] {
        [self.ignored, self.warnings].map(|all| {
            let all = all.into_inner();
            let more = (all.len() > MOST_REMARKS).then(|| format!("and {} more", all.len() - MOST_REMARKS));
            all.into_iter().take(MOST_REMARKS).chain(more).collect()
        })
    }
}

/// The tiles of a set are alike, so the first that has a remark speaks for them all.
pub(super) fn log(path: &Path, is_tile: bool, ignored: &[String], warnings: &[String]) {
    static SAID_OF_TILES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let is_news = |remark: &String| {
        let mut said = SAID_OF_TILES.lock();
        !is_tile || said.len() < MOST_REMARKS && said.insert(remark.clone())
    };
    let ignored = (!ignored.is_empty()).then(|| format!("it is drawn without {}", ignored.join(", ")));
    for remark in ignored.iter().chain(warnings).filter(|remark| is_news(remark)) {
        log::warn!("{}: {remark}", path.display());
    }
}
