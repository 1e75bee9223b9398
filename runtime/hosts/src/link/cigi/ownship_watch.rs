//! Notices a host that flies another id than the scene's ownship, which leaves the picture still.

use super::NAME;
use super::entities::Entities;

/// A host may set up its other entities first.
const PATIENCE_S: f64 = 1.0;
const MOST_IDS_NAMED: usize = 12;

#[derive(Default)]
pub(super) enum OwnshipWatch {
    #[default]
    Idle,
    /// Other entities have been moved since this time.
    Since(f64),
    Done,
}

impl OwnshipWatch {
    #[inline]
    pub fn hear(&mut self, moves_the_eye: bool, time_s: f64) {
        match self {
            _ if moves_the_eye => *self = Self::Done,
            Self::Idle => *self = Self::Since(time_s),
            _ => {}
        }
    }

    pub fn update(&mut self, entities: &Entities, time_s: f64) {
        if !matches!(*self, Self::Since(since_s) if time_s - since_s > PATIENCE_S) {
            return;
        }
        let mut ids: Vec<_> = entities.ids().filter(|&it| it != entities.ownship).collect();
        let Some(&first) = ids.first() else { return };
        ids.sort_unstable();
        let mut named = ids.iter().take(MOST_IDS_NAMED).map(u16::to_string).collect::<Vec<_>>().join(", ");
        if ids.len() > MOST_IDS_NAMED {
            named += &format!(" and {} more", ids.len() - MOST_IDS_NAMED);
        }
        log::warn!(
            "{NAME} host: it moves entities, but never the ownship (entity {}) or a view, so the eye stays where it is. \
             The ids heard are {named}; give the one that it flies in [host], as in `ownship = {first}`",
            entities.ownship
        );
        *self = Self::Done;
    }
}
