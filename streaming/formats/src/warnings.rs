//! What a model holds that is not drawn as the file has it, for `check` and the log.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;

use eyepoint_scenegraph::Remarks;
use parking_lot::Mutex;

/// Of each kind in one model, and of all kinds in all tiles.
const MOST_REMARKS: usize = 100;

#[derive(Default)]
pub(crate) struct Warnings {
    missing: RefCell<BTreeSet<String>>,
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

    /// Lists a file that it names and that is not there.
    pub fn list_missing(&self, name: &str) {
        self.missing.borrow_mut().insert(name.to_owned());
    }

    /// Lists it, and warns of it.
    pub fn miss(&self, kind: &str, name: &str) {
        self.list_missing(name);
        self.warn(format!("the {kind} {name} is left out, as it was not found; put it beside the model, or give a `search_path`"));
    }

    pub fn into_remarks(self) -> Remarks {
        let [ignored, warnings] = [self.ignored, self.warnings].map(|all| {
            let all = all.into_inner();
            let more = (all.len() > MOST_REMARKS).then(|| format!("and {} more", all.len() - MOST_REMARKS));
            all.into_iter().take(MOST_REMARKS).chain(more).collect()
        });
        Remarks { ignored, warnings, missing: self.missing.into_inner().into_iter().collect() }
    }
}

/// Files of one set are alike, so with a list of what has been `said`, the first that has a remark speaks for them all.
pub(crate) fn log_news(
    path: &Path,
    Remarks { ignored, warnings, .. }: &Remarks,
    said: Option<&Mutex<BTreeSet<String>>>,
) {
    let is_news = |remark: &String| {
        said.map(Mutex::lock).is_none_or(|mut said| said.len() <= MOST_REMARKS && said.insert(remark.clone()))
    };
    let ignored = (!ignored.is_empty()).then(|| format!("it is drawn without {}", ignored.join(", ")));
    for remark in ignored.iter().chain(warnings).filter(|remark| is_news(remark)) {
        log::warn!("{}: {remark}", path.display());
    }
}
