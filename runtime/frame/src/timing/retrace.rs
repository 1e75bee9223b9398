//! Learns a display's period and phase from noisy retrace times.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use eyepoint_platform::Tick;
use eyepoint_profiling::TimingSource;

/// Counted retraces come from a steady oscillator, and a long fit averages their jitter away.
const LONG_FIT: usize = 240;
/// A compositor that does not count its frames may not keep a steady beat either.
const SHORT_FIT: usize = 16;
/// This many ticks make a lock; as many in a row off the line mean that the clock has changed.
const TICKS_TO_LOCK: usize = 8;
/// A sleeping or hidden output ticks about once a second, which is no rate to follow.
const BELIEVABLE_PERIODS_S: RangeInclusive<f64> = 0.001..=0.1;
const SILENCE_S: f64 = 1.0;
/// 0.015 Hz at 60: several times what jitter leaves in a long fit.
const LEAST_DRIFT: f64 = 2.5e-4;

/// One display's retraces against another's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Offset {
    /// How much later they come, within half a period either way.
    pub phase_s: f64,
    pub drift_s_per_s: f64,
    pub is_drifting: bool,
}

/// A line through retrace number and time. With no ticks, it runs on as it last was.
#[derive(Clone, Debug)]
pub struct RetraceClock {
    nominal_s: f64,
    period_s: f64,
    /// A retrace's number and time.
    anchor: (f64, f64),
    samples: VecDeque<(f64, f64)>,
    /// The latest ticks, if all of them lay off the line.
    strays: Vec<(f64, f64)>,
    last: Option<(f64, Tick)>,
    locked: bool,
}

impl RetraceClock {
    pub fn new(nominal_s: f64, now_s: f64) -> Self {
        Self {
            nominal_s,
            period_s: nominal_s,
            anchor: (0.0, now_s),
            samples: VecDeque::with_capacity(LONG_FIT + 1),
            strays: Vec::with_capacity(TICKS_TO_LOCK),
            last: None,
            locked: false,
        }
    }

    pub fn period_s(&self) -> f64 {
        self.period_s
    }

    pub fn source(&self, now_s: f64) -> TimingSource {
        let live = self.last.filter(|(_, tick)| self.locked && now_s - tick.time_s < SILENCE_S);
        live.map_or(TimingSource::FreeRunning, |(_, tick)| tick.source)
    }

    /// Whether it has fitted enough ticks that frames in flight were also aimed by them.
    pub fn has_settled(&self) -> bool {
        self.locked && self.samples.len() >= SHORT_FIT
    }

    /// The first retrace at or after `time_s`.
    pub fn retrace_after(&self, time_s: f64) -> f64 {
        self.anchor.1 + ((time_s - self.anchor.1) / self.period_s).ceil() * self.period_s
    }

    pub fn nearest_retrace(&self, time_s: f64) -> f64 {
        self.retrace_after(time_s - self.period_s / 2.0)
    }

    pub fn against(&self, pacing: &Self, now_s: f64) -> Offset {
        let retrace_s = pacing.retrace_after(now_s);
        let drift_s_per_s = self.period_s / pacing.period_s - 1.0;
        let is_sure = self.samples.len().min(pacing.samples.len()) == LONG_FIT;
        let is_drifting = drift_s_per_s.abs() > if is_sure { LEAST_DRIFT } else { 0.1 };
        Offset { phase_s: self.nearest_retrace(retrace_s) - retrace_s, drift_s_per_s, is_drifting }
    }

    pub fn tick(&mut self, tick: Tick) {
        let number = match (tick.count, self.last) {
            (Some(count), _) => count as f64,
            // Rounding down lets a compositor that runs slower than it claims show its true period.
            (None, Some((number, last))) => {
                number + ((tick.time_s - last.time_s) / self.nominal_s + 0.35).floor().max(1.0)
            }
            (None, None) => 0.0,
        };
        self.last = Some((number, tick));
        let error_s = tick.time_s - (self.anchor.1 + (number - self.anchor.0) * self.period_s);
        if self.locked && error_s.abs() < self.period_s / 5.0 {
            self.strays.clear();
            self.samples.push_back((number, tick.time_s));
        } else {
            self.strays.push((number, tick.time_s));
            if self.strays.len() < TICKS_TO_LOCK {
                return;
            }
            self.samples.clear();
            self.samples.extend(self.strays.drain(..));
        }
        let span = if tick.count.is_some() { LONG_FIT } else { SHORT_FIT };
        self.samples.drain(..self.samples.len().saturating_sub(span));
        self.fit();
    }

    /// Least squares, relative to the latest sample so that large counts cost no precision.
    fn fit(&mut self) {
        let Some(&(number, time_s)) = self.samples.back() else { return };
        let relative = || self.samples.iter().map(|sample| (sample.0 - number, sample.1 - time_s));
        let count = self.samples.len() as f64;
        let mean = relative().fold((0.0, 0.0), |sum, (n, t)| (sum.0 + n / count, sum.1 + t / count));
        let (spread, joint) = relative().fold((0.0, 0.0), |sum, (n, t)| {
            (sum.0 + (n - mean.0).powi(2), sum.1 + (n - mean.0) * (t - mean.1))
        });
        self.locked = BELIEVABLE_PERIODS_S.contains(&(joint / spread));
        if self.locked {
            self.period_s = joint / spread;
            self.anchor = (number, time_s + mean.1 - mean.0 * self.period_s);
        }
    }
}
