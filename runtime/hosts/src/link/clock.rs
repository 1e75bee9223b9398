//! Recovers a host's clock from jittery arrivals, by fitting a line to them.

use std::f64::consts::TAU;

use glam::DVec2;

/// The share of the fit's weight that is kept from one datagram to the next.
const KEPT: f64 = 0.999;
/// A datagram this far from the line means that the host has paused or started again.
const LOST_LOCK_S: f64 = 0.25;
/// A host time that stays the same for this long is not a clock.
const STUCK_S: f64 = 0.05;
/// How many arrivals a period is sought in.
const WINDOW: usize = 64;

/// Where a datagram is in the host's own terms.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Stamp {
    Seconds(f64),
    Count(u32),
    /// Nothing: it is counted from its arrival.
    Bare,
}

/// Least squares, in which old points fade.
#[derive(Clone, Copy, Debug, Default)]
struct Line {
    weight: f64,
    mean: DVec2,
    /// The sums of xx and xy about the mean.
    moments: DVec2,
}

impl Line {
    fn fade(&mut self, kept: f64) {
        self.weight *= kept;
        self.moments *= kept;
    }

    fn add(&mut self, point: DVec2) {
        self.fade(KEPT);
        self.weight += 1.0;
        let before = point - self.mean;
        self.mean += before / self.weight;
        self.moments += before.x * (point - self.mean);
    }
}

#[derive(Clone, Debug)]
pub(super) struct HostClock {
    last: Option<Stamp>,
    /// The latest host time, and when it first came.
    host_time: (f64, f64),
    /// Rises while that time runs far slower than ours, as one in the wrong unit does, and falls otherwise.
    slowness: u8,
    /// From the host's progress to our time.
    line: Line,
    progress: f64,
    /// It follows the line, but never jumps with it.
    instant_s: f64,
    /// The mean size of the arrivals' errors, and their mean.
    spread_s: f64,
    bias_s: f64,
    recent_s: [f64; WINDOW],
    count: usize,
    /// Whether bare arrivals keep a beat, so that a gap shows how many were lost.
    has_beat: bool,
}

impl Default for HostClock {
    fn default() -> Self {
        Self {
            last: None,
            host_time: (f64::NAN, 0.0),
            slowness: 0,
            line: Line::default(),
            progress: 0.0,
            instant_s: 0.0,
            spread_s: 0.005,
            bias_s: 0.0,
            recent_s: [0.0; WINDOW],
            count: 0,
            has_beat: false,
        }
    }
}

impl HostClock {
    /// When a datagram would have come, had it taken the mean time.
    pub fn instant_s(&mut self, arrival_s: f64, host_time_s: Option<f64>, sequence: Option<u32>) -> f64 {
        if let Some(time_s) = host_time_s.filter(|&it| it != self.host_time.0) {
            let (step_s, gap_s) = (time_s - self.host_time.0, arrival_s - self.host_time.1);
            let is_slow = gap_s > 0.001 && (0.0..gap_s / 5.0).contains(&step_s);
            self.slowness = match (is_slow, self.slowness) {
                (true, 0) => 1,
                (true, _) => 16,
                (false, 0 | 2) => 0,
                (false, slowness) => slowness - 1,
            };
            self.host_time = (time_s, arrival_s);
        }
        let host_time_s =
            host_time_s.filter(|_| arrival_s - self.host_time.1 < STUCK_S && !self.is_too_slow());
        let stamp = host_time_s.map(Stamp::Seconds).or(sequence.map(Stamp::Count)).unwrap_or(Stamp::Bare);
        let step = match (self.last, stamp) {
            (Some(Stamp::Seconds(last)), Stamp::Seconds(new)) => new - last,
            (Some(Stamp::Count(last)), Stamp::Count(new)) => f64::from(new.wrapping_sub(last) as i32),
            (Some(Stamp::Bare), Stamp::Bare) if self.has_beat => {
                let beats = (arrival_s - self.at(self.progress)) / self.slope();
                if beats * self.slope() < 4.0 * LOST_LOCK_S { beats.round().max(0.0) } else { f64::NAN }
            }
            (Some(Stamp::Bare), Stamp::Bare) => 1.0,
            _ => f64::NAN,
        };
        let error_s = arrival_s - self.at(self.progress + step);
        // The second datagram of a host that only counts is the first to show its period.
        let is_on_the_line = error_s.abs() < LOST_LOCK_S || self.count == 1 && step == 1.0 && error_s < 2.0;
        if !is_on_the_line {
            *self = Self {
                last: Some(stamp),
                host_time: self.host_time,
                slowness: self.slowness,
                instant_s: arrival_s,
                ..Self::default()
            };
            self.note(arrival_s, arrival_s);
            return arrival_s;
        } else if step <= 0.0 {
            return self.instant_s + step * self.slope();
        }
        (self.last, self.progress) = (Some(stamp), self.progress + step);
        // One datagram that was held up may not pull the line far.
        let most_s = if self.count < 8 { f64::INFINITY } else { 3.0 * self.spread_s + 0.0005 };
        let counted_s = error_s.clamp(-most_s, most_s);
        self.spread_s += (counted_s.abs().min(0.02) - self.spread_s) * 0.05;
        self.bias_s += (counted_s.clamp(-0.02, 0.02) - self.bias_s) * 0.05;
        if self.bias_s.abs() > 0.7 * self.spread_s + 0.001 {
            self.line.fade(0.8);
        }
        self.note(arrival_s, arrival_s - error_s + counted_s);
        let step_s = step * self.slope();
        let lag_s = self.at(self.progress) - self.instant_s - step_s;
        self.instant_s += step_s + (lag_s * 0.1).clamp(-step_s / 4.0, step_s / 4.0);
        self.instant_s
    }

    /// Whether the host's time is being ignored for that reason.
    pub fn is_too_slow(&self) -> bool {
        self.slowness > 1
    }

    /// Whether it knows enough to tell a gap from jitter.
    pub fn is_settled(&self) -> bool {
        self.count > if self.last == Some(Stamp::Bare) { WINDOW } else { 8 }
    }

    fn note(&mut self, arrival_s: f64, counted_s: f64) {
        self.line.add(DVec2::new(self.progress, counted_s));
        self.recent_s[self.count % WINDOW] = arrival_s;
        self.count += 1;
        let is_in_doubt =
            self.count.is_multiple_of(WINDOW) && (!self.has_beat || self.spread_s > 0.2 * self.slope());
        if self.last == Some(Stamp::Bare)
            && (is_in_doubt || [WINDOW / 4, WINDOW / 2, WINDOW].contains(&self.count))
        {
            self.find_the_beat();
        }
    }

    fn slope(&self) -> f64 {
        // A host's second is near ours, which steadies the first few datagrams.
        let (guess, weight) =
            if let Some(Stamp::Seconds(_)) = self.last { (1.0, 0.1) } else { (1.0 / 60.0, 1e-6) };
        ((self.line.moments.y + guess * weight) / (self.line.moments.x + weight)).max(1e-6)
    }

    fn at(&self, progress: f64) -> f64 {
        self.line.mean.y + (progress - self.line.mean.x) * self.slope()
    }

    /// Loss makes the mean gap longer than the period, so this seeks the period at which the arrivals'
    /// phases agree best, and numbers them afresh by it.
    fn find_the_beat(&mut self) {
        let arrivals_s = &self.recent_s[..self.count.min(WINDOW)];
        let (first_s, count) = (arrivals_s[0], arrivals_s.len() as f64);
        let mean_gap_s = (arrivals_s[arrivals_s.len() - 1] - first_s) / (count - 1.0);
        let agreement = |period_s: f64| {
            arrivals_s.iter().map(|it| DVec2::from_angle(TAU * (it - first_s) / period_s)).sum::<DVec2>()
                / count
        };
        let periods_s = (0..3 * arrivals_s.len()).map(|at| mean_gap_s * (1.06 - 0.1 * at as f64 / count));
        let best = periods_s
            .map(|it| (it, agreement(it)))
            .max_by(|a, b| a.1.length_squared().total_cmp(&b.1.length_squared()));
        let beat = best.filter(|it| it.1.length() > 0.4);
        self.has_beat = beat.is_some();
        if let Some((period_s, phase)) = beat {
            self.line = Line::default();
            for &arrival_s in arrivals_s {
                self.progress = ((arrival_s - first_s) / period_s - phase.to_angle() / TAU).round();
                self.line.add(DVec2::new(self.progress, arrival_s));
            }
        }
    }
}
