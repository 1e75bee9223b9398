//! Follows the monitors of a full-screen window as they go and return.

use crate::Monitor;

/// A window that fills monitors.
pub(super) struct FullScreenWindow {
    name: String,
    /// As they were when it was last placed. They are known by name, since an absent one shifts the numbers.
    pub monitors: Vec<Monitor>,
    is_away: bool,
}

pub(super) enum Change {
    Gone,
    /// They are back, or have another place or size.
    Moved,
}

impl FullScreenWindow {
    pub fn new(name: &str, monitors: &[Monitor]) -> Option<Self> {
        (!monitors.is_empty()).then(|| Self {
            name: name.to_owned(),
            monitors: monitors.to_vec(),
            is_away: false,
        })
    }

    pub fn follow(&mut self, all: &[Monitor]) -> Option<Change> {
        let find = |own: &Monitor| all.iter().find(|it| it.name == own.name).cloned().ok_or(own.name.clone());
        let now: Vec<_> = match self.monitors.iter().map(find).collect() {
            Ok(found) => found,
            Err(_) if std::mem::replace(&mut self.is_away, true) => return None,
            Err(gone) => {
                log::warn!(
                    "monitor `{gone}` is gone; window `{}` will return to it when it is back",
                    self.name
                );
                return Some(Change::Gone);
            }
        };
        let has_moved = now
            .iter()
            .zip(&self.monitors)
            .any(|(a, b)| (a.position_px, a.size_px) != (b.position_px, b.size_px));
        let is_back = std::mem::take(&mut self.is_away);
        if is_back {
            log::info!("window `{}` is back on its monitor", self.name);
        }
        self.monitors = now;
        (is_back || has_moved).then_some(Change::Moved)
    }
}
