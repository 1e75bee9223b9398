//! Tells work that has hung from work that is only slow because the machine is busy or shaders are compiling.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use eyepoint_platform::{CpuTimes, CpuUse};

/// However much is excused, work that has lasted this many times the limit has hung,
const MOST_LIMITS: f64 = 20.0;
/// if it has also lasted this long.
const LEAST_PATIENCE_S: f64 = 120.0;

/// Counts a thread's starts and ends of work, so that it is odd while the thread is busy.
#[derive(Default)]
pub struct Heartbeat {
    count: AtomicU64,
    is_compiling: AtomicBool,
}

impl Heartbeat {
    /// Runs work that the watchdog should time.
    pub fn busy<T>(&self, work: impl FnOnce() -> T) -> T {
        self.busy_compiling(false, work)
    }

    /// As `busy`. While any thread `compiles` shaders, the process's CPU time is held against none, since the rest may
    /// be waiting for the driver too.
    pub fn busy_compiling<T>(&self, compiles: bool, work: impl FnOnce() -> T) -> T {
        struct End<'a>(&'a AtomicU64);
        impl Drop for End<'_> {
            fn drop(&mut self) {
                self.0.fetch_add(1, Ordering::Relaxed);
            }
        }
        self.is_compiling.store(compiles, Ordering::Relaxed);
        self.count.fetch_add(1, Ordering::Relaxed);
        // A panic ends the work too.
        let _end = End(&self.count);
        work()
    }
}

/// One thread's present piece of work.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Piece {
    count: u64,
    is_compiling: bool,
    pub lasted_s: f64,
    excused_s: f64,
}

impl Piece {
    /// Looks at the heartbeat again, `elapsed_s` after the last look. True if it is still the same piece.
    pub fn follow(&mut self, heartbeat: &Heartbeat, elapsed_s: f64) -> bool {
        let count = heartbeat.count.load(Ordering::Relaxed);
        let goes_on = count % 2 == 1 && count == self.count;
        *self = if goes_on {
            Self { lasted_s: self.lasted_s + elapsed_s, ..*self }
        } else {
            Self { count, ..Self::default() }
        };
        self.is_compiling = count % 2 == 1 && heartbeat.is_compiling.load(Ordering::Relaxed);
        goes_on
    }

    pub fn has_hung(&self, limit_s: f64) -> bool {
        self.lasted_s - self.excused_s > limit_s || self.lasted_s > patience_s(limit_s)
    }
}

/// How long anything may take on a machine that is busy.
pub fn patience_s(limit_s: f64) -> f64 {
    (MOST_LIMITS * limit_s).max(LEAST_PATIENCE_S)
}

/// Works out how much of the time is not the work's own fault.
#[derive(Default)]
pub(super) struct StarvationMeter(Option<CpuTimes>);

impl StarvationMeter {
    /// Call after each look. The kernel is asked only while some piece goes on from one look to the next.
    pub fn grant<'a>(&mut self, goes_on: bool, pieces: impl Iterator<Item = &'a mut Piece>) {
        let before = std::mem::replace(&mut self.0, goes_on.then(CpuTimes::now));
        if let Some((before, now)) = before.zip(self.0.as_ref()) {
            excuse(now.since(&before), pieces.collect());
        }
    }
}

fn excuse(used: CpuUse, pieces: Vec<&mut Piece>) {
    let compiling_s = if pieces.iter().any(|piece| piece.is_compiling) { used.running_s } else { 0.0 };
    for piece in pieces {
        piece.excused_s = (piece.excused_s + used.longest_wait_s + compiling_s).min(piece.lasted_s);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After how many seconds a piece of work is found to have hung, with a limit of 3 s.
    fn verdict_s(compiles: bool, running_s: f64, longest_wait_s: f64) -> u32 {
        let (heartbeat, mut piece) = (Heartbeat::default(), Piece::default());
        heartbeat.busy_compiling(compiles, || {
            let mut has_hung = |_: &u32| {
                piece.follow(&heartbeat, 1.0);
                excuse(CpuUse { running_s, longest_wait_s }, vec![&mut piece]);
                piece.has_hung(3.0)
            };
            (0..1000).find(|second| has_hung(second)).unwrap()
        })
    }

    #[test]
    fn only_waiting_for_a_cpu_and_compiling_are_excused_and_not_for_ever() {
        assert_eq!(
            [verdict_s(false, 0.0, 0.0), verdict_s(true, 0.0, 0.0), verdict_s(false, 1.0, 0.0)],
            [4; 3]
        );
        assert_eq!(verdict_s(false, 0.25, 0.75), 13);
        assert_eq!([verdict_s(true, 1.0, 0.0), verdict_s(true, 0.25, 0.75)], [121; 2]);
    }
}
