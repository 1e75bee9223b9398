//! The one clock behind every time in a frame record.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(windows)]
mod windows;

use std::time::Duration;

#[cfg(target_os = "linux")]
use linux as system;
use system::{ThreadClock, ThreadUse};
pub use system::{now_s, process_cpu_s};
#[cfg(windows)]
use windows as system;

use crate::{Span, span_between};

/// A span this short made no frame late, and is not worth two more system calls.
const TOO_SHORT_TO_MATTER_S: f64 = 0.000_25;

/// The CPU time that the calling thread has used.
pub fn thread_cpu_s() -> f64 {
    ThreadClock::of_this_thread().map_or(0.0, ThreadClock::read_s)
}

/// Sleeps plainly: under load, a spinning thread wakes later than a sleeping one.
pub fn sleep_until(time_s: f64) {
    if let Ok(rest) = Duration::try_from_secs_f64(time_s - now_s()) {
        std::thread::sleep(rest);
    }
}

/// Where waits and preemptions are not told, a thread that has hardly run is taken to be asleep.
fn inferred(start_s: f64, end_s: f64, cpu_s: f64) -> Span {
    Span { start_s, end_s, cpu_s, waits: u32::from(cpu_s < (end_s - start_s) / 10.0), ..Span::default() }
}

/// The start of a stage, from which another thread can tell how it is going.
#[derive(Clone, Copy, Debug)]
pub struct Started {
    /// When it began.
    pub start_s: f64,
    /// Its thread's CPU clock, and what that read then.
    cpu: Option<(ThreadClock, f64)>,
}

impl Started {
    /// For a stage that is no thread's work.
    pub fn at(start_s: f64) -> Self {
        Self { start_s, cpu: None }
    }

    /// The span so far. Only a thread itself is told of its waits and preemptions, so those are inferred.
    pub fn so_far(&self) -> Span {
        match self.cpu {
            Some((clock, cpu_s)) => inferred(self.start_s, now_s(), (clock.read_s() - cpu_s).max(0.0)),
            None => span_between(self.start_s, now_s()),
        }
    }
}

/// Measures one stage on the thread that runs it.
pub struct Stopwatch {
    start_s: f64,
    used: ThreadUse,
}

impl Stopwatch {
    /// Starts now.
    pub fn start() -> Self {
        let used = ThreadUse::now();
        Self { start_s: now_s(), used }
    }

    /// For other threads. Call it on the thread that is measured.
    pub fn started(&self) -> Started {
        Started { start_s: self.start_s, cpu: ThreadClock::of_this_thread().map(|it| (it, self.used.cpu_s)) }
    }

    /// The span so far; the next one starts now.
    pub fn lap(&mut self) -> Span {
        let before = std::mem::replace(self, Self::start());
        let span = inferred(before.start_s, self.start_s, self.used.cpu_s - before.used.cpu_s);
        let Some((now, before)) = self.used.events.zip(before.used.events) else { return span };
        let [preemptions, waits, minor_faults, major_faults] =
            std::array::from_fn(|at| now[at].wrapping_sub(before[at]));
        Span { preemptions, waits, minor_faults, major_faults, ..span }
    }

    /// Ends now.
    pub fn stop(mut self) -> Span {
        match now_s() {
            end_s if end_s - self.start_s < TOO_SHORT_TO_MATTER_S => {
                Span { start_s: self.start_s, end_s, cpu_s: end_s - self.start_s, ..Span::default() }
            }
            _ => self.lap(),
        }
    }
}
