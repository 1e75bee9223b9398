//! The one clock behind every time in a frame record.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use crate::Span;

fn read_s(clock: ClockId) -> f64 {
    let time = clock_gettime(clock);
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

/// Seconds on the monotonic clock, which is also the one that display servers report in.
pub fn now_s() -> f64 {
    read_s(ClockId::Monotonic)
}

/// Sleeps plainly: under load, a spinning thread wakes later than a sleeping one.
pub fn sleep_until(time_s: f64) {
    if let Ok(rest) = Duration::try_from_secs_f64(time_s - now_s()) {
        std::thread::sleep(rest);
    }
}

/// Measures one stage on the thread that runs it.
pub struct Stopwatch {
    start_s: f64,
    cpu_s: f64,
}

impl Stopwatch {
    /// Starts now.
    pub fn start() -> Self {
        Self { start_s: now_s(), cpu_s: read_s(ClockId::ThreadCPUTime) }
    }

    /// Ends now.
    pub fn stop(self) -> Span {
        let cpu_s = read_s(ClockId::ThreadCPUTime) - self.cpu_s;
        Span { start_s: self.start_s, end_s: now_s(), cpu_s }
    }
}
