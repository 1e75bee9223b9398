//! Limits the work that a host's requests take from one frame.

use eyepoint_frame::Stepping;
use eyepoint_profiling::now_s;

const MOST_S: f64 = 0.002;
/// So much is done whatever the clock says, so that a preempted thread still gives a flight model its heights.
const LEAST_STEPS: u32 = 128;
const MOST_FIXED_STEPS: u32 = 4096;

/// A step is about the work of one height.
pub(super) struct Budget {
    steps: u32,
    /// `None` in a run with a fixed step, whose responses must not depend on the machine's speed.
    end_s: Option<f64>,
}

impl Budget {
    pub fn new(stepping: Stepping) -> Self {
        Self { steps: 0, end_s: stepping.follows_clock().then(|| now_s() + MOST_S) }
    }

    pub fn spend(&mut self, steps: u32) {
        self.steps += steps;
    }

    pub fn is_spent(&self) -> bool {
        self.end_s
            .map_or(self.steps >= MOST_FIXED_STEPS, |end_s| self.steps >= LEAST_STEPS && now_s() > end_s)
    }
}
