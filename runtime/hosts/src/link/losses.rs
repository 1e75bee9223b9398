//! Counts the numbered datagrams that never came. One that comes late is not lost.

use std::collections::VecDeque;

use super::order::MOST_AHEAD;

/// A number is lost once it has been missing for this long.
const OVERDUE_S: f64 = 0.25;
const MOST_MISSING: usize = 4096;

#[derive(Default)]
pub(super) struct Losses {
    /// With its time.
    newest: Option<(u32, f64)>,
    /// Oldest first, each with when it was missed.
    missing: VecDeque<(u32, f64)>,
}

impl Losses {
    pub fn hear(&mut self, number: u32, time_s: f64) {
        if let Some(at) = self.missing.iter().position(|it| it.0 == number) {
            self.missing.remove(at);
            return;
        }
        let (newest, then_s) = self.newest.unwrap_or((number, time_s));
        let (step, silence_s) = (i64::from(number.wrapping_sub(newest) as i32), time_s - then_s);
        // After a longer leap or silence, the host has started again.
        if (2..=MOST_AHEAD).contains(&step) && silence_s < 1.0 && self.missing.len() < MOST_MISSING {
            self.missing.extend((1..step as u32).map(|it| (newest.wrapping_add(it), time_s)));
        }
        if !(-MOST_AHEAD..0).contains(&step) || silence_s > OVERDUE_S {
            self.newest = Some((number, time_s));
        }
    }

    /// How many have become overdue.
    pub fn take_overdue(&mut self, time_s: f64) -> u32 {
        let count = self.missing.partition_point(|it| time_s - it.1 > OVERDUE_S);
        self.missing.drain(..count).count() as u32
    }
}
