//! Times each Pre-Cull system, so that a late frame can name one.

use std::collections::HashSet;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ConditionWithAccess, SystemKey};
use eyepoint_profiling::{Usual, now_s};
use parking_lot::Mutex;

/// A run condition that is always true, and notes the time: the executor asks it just before the
/// system runs. bevy_ecs offers no other hook short of a global `tracing` subscriber.
#[derive(Default)]
pub(super) struct SystemClock {
    laps: Arc<Mutex<Vec<(usize, f64)>>>,
    systems: Vec<(Arc<str>, Usual)>,
    probed: HashSet<SystemKey>,
}

impl SystemClock {
    /// Gives a probe to each system added since the schedule last ran.
    pub fn probe(&mut self, schedule: &mut Schedule) {
        let systems = &mut schedule.graph_mut().systems;
        let new = systems.iter().filter(|(key, ..)| self.probed.insert(*key));
        for (key, name) in new.map(|(key, system, _)| (key, system.name().to_string())).collect::<Vec<_>>() {
            let (laps, place) = (self.laps.clone(), self.systems.len());
            let probe = move || {
                laps.lock().push((place, now_s()));
                true
            };
            if let Some(conditions) = systems.get_conditions_mut(key) {
                conditions.push(ConditionWithAccess::new(Box::new(IntoSystem::into_system(probe))));
                self.systems.push((name.into(), Usual::default()));
            }
        }
    }

    /// Call after each Pre-Cull, which began at `start_s`. Returns the system that accounts for
    /// most of its overrun or, if there was none, for most of its time.
    pub fn stand_out(&mut self, start_s: f64) -> Option<Arc<str>> {
        let (mut laps, mut end_s) = (self.laps.lock(), now_s());
        let whole_s = end_s - start_s;
        let (mut longest, mut most_over) = ((0.0, 0), (0.0, 0));
        for (place, began_s) in laps.drain(..).rev() {
            let took_s = std::mem::replace(&mut end_s, began_s) - began_s;
            let over_s = took_s - self.systems[place].1.follow(took_s);
            longest = if took_s > longest.0 { (took_s, place) } else { longest };
            most_over = if over_s > most_over.0 { (over_s, place) } else { most_over };
        }
        let (share_s, place) = if most_over.0 > whole_s / 5.0 { most_over } else { longest };
        (share_s > whole_s / 5.0).then(|| self.systems[place].0.clone())
    }
}
