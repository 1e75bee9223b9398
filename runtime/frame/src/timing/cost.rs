//! Learns what a stage costs.

const HISTORY: usize = 256;
const RECENT: usize = 5;
/// The share of a peak's excess that is kept from one frame to the next.
const PEAK_KEPT: f64 = 0.95;

#[derive(Clone, Debug)]
pub(super) struct Cost {
    history_s: [f64; HISTORY],
    count: usize,
    typical_s: f64,
    high_s: f64,
}

impl Default for Cost {
    fn default() -> Self {
        Self { history_s: [0.0; HISTORY], count: 0, typical_s: 0.0, high_s: 0.0 }
    }
}

impl Cost {
    pub fn add(&mut self, sample_s: f64) {
        self.history_s[self.count % HISTORY] = sample_s;
        self.count += 1;
        let mut recent: [f64; RECENT] =
            std::array::from_fn(|back| self.history_s[(self.count + HISTORY - 1 - back) % HISTORY]);
        self.typical_s = *recent.select_nth_unstable_by(RECENT / 2, f64::total_cmp).1;
        let mut all = self.history_s;
        let percentile_99_s = *all.select_nth_unstable_by(HISTORY - 3, f64::total_cmp).1;
        let fading_peak_s = percentile_99_s + (self.high_s - percentile_99_s).max(0.0) * PEAK_KEPT;
        self.high_s = fading_peak_s.max(sample_s);
    }

    /// The median of the last few frames: one stall does not move it.
    pub fn typical_s(&self) -> f64 {
        self.typical_s
    }

    /// What to allow. It rises at once with an overrun, and sinks slowly to the 99th percentile.
    pub fn high_s(&self) -> f64 {
        self.high_s
    }
}
