//! The one clock behind every time in a frame record.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use crate::{Span, span_between};

/// A span this short made no frame late, and is not worth two more system calls.
const TOO_SHORT_TO_MATTER_S: f64 = 0.000_25;

fn read_s(clock: ClockId) -> f64 {
    let time = clock_gettime(clock);
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

/// Seconds on the monotonic clock, which is also the one that display servers report in.
pub fn now_s() -> f64 {
    read_s(ClockId::Monotonic)
}

/// The CPU time that all of the process's threads have used.
pub fn process_cpu_s() -> f64 {
    read_s(ClockId::ProcessCPUTime)
}

/// Sleeps plainly: under load, a spinning thread wakes later than a sleeping one.
pub fn sleep_until(time_s: f64) {
    if let Ok(rest) = Duration::try_from_secs_f64(time_s - now_s()) {
        std::thread::sleep(rest);
    }
}

/// The start of a stage, from which another thread can tell how it is going.
#[derive(Clone, Copy, Debug)]
pub struct Started {
    /// When it began.
    pub start_s: f64,
    /// Its thread's CPU clock, and what that read then.
    cpu: Option<(libc::clockid_t, f64)>,
}

impl Started {
    /// For a stage that is no thread's work.
    pub fn at(start_s: f64) -> Self {
        Self { start_s, cpu: None }
    }

    /// The span so far. Only a thread itself is told of its waits and preemptions, so those are inferred:
    /// one that has hardly run is taken to be asleep.
    pub fn so_far(&self) -> Span {
        let mut span = span_between(self.start_s, now_s());
        if let Some((clock, cpu_s)) = self.cpu {
            let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
            // SAFETY: the call writes only `time`, and fails if the clock's thread has ended.
            unsafe { libc::clock_gettime(clock, &mut time) };
            span.cpu_s = (time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9 - cpu_s).max(0.0);
            span.waits = u32::from(span.cpu_s < span.duration_s() / 10.0);
        }
        span
    }
}

/// Measures one stage on the thread that runs it.
pub struct Stopwatch {
    start_s: f64,
    cpu_s: f64,
    usage: libc::rusage,
}

impl Stopwatch {
    /// Starts now.
    pub fn start() -> Self {
        // SAFETY: all zeros is a valid `rusage`, and the call writes only that one.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
            usage
        };
        // `getrusage` has times too, but only as of the kernel's last tick.
        Self { start_s: now_s(), cpu_s: read_s(ClockId::ThreadCPUTime), usage }
    }

    /// For other threads. Call it on the thread that is measured.
    pub fn started(&self) -> Started {
        let mut clock = 0;
        // SAFETY: the calling thread is alive, and the call writes only `clock`.
        let has_clock = unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) } == 0;
        Started { start_s: self.start_s, cpu: has_clock.then_some((clock, self.cpu_s)) }
    }

    /// The span so far; the next one starts now.
    pub fn lap(&mut self) -> Span {
        let before = std::mem::replace(self, Self::start());
        let more =
            |count: fn(&libc::rusage) -> libc::c_long| (count(&self.usage) - count(&before.usage)) as u32;
        Span {
            start_s: before.start_s,
            end_s: self.start_s,
            cpu_s: self.cpu_s - before.cpu_s,
            preemptions: more(|usage| usage.ru_nivcsw),
            waits: more(|usage| usage.ru_nvcsw),
            minor_faults: more(|usage| usage.ru_minflt),
            major_faults: more(|usage| usage.ru_majflt),
        }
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
