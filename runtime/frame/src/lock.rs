//! The software frame lock: no locked window swaps a frame until all have finished drawing it.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::each_window;

/// A driver compiles the last of its shaders in the first frames, at a different pace in each window.
const STARTING_FRAMES: u64 = 2;
const STARTING_DEADLINE: Duration = Duration::from_secs(2);

struct State {
    /// The windows that are in the lock now.
    members: u64,
    /// By window: how many frames lie up to and including the last one that it has drawn.
    drawn: Vec<u64>,
    /// By window: since when it has been in a swap.
    swapping: Vec<Option<Instant>>,
}

/// Holds each window's swap until its partners are ready too, or a deadline has passed.
pub struct FrameLock {
    state: Mutex<State>,
    changed: Condvar,
    all: u64,
    deadline: Duration,
}

impl FrameLock {
    /// `all` are the windows that should be in it, and `members` those that start so.
    pub fn new(all: u64, members: u64, windows: usize, deadline: Duration) -> Self {
        let state = State { members, drawn: vec![0; windows], swapping: vec![None; windows] };
        Self { state: Mutex::new(state), changed: Condvar::new(), all, deadline }
    }

    pub(crate) fn deadline(&self) -> Duration {
        self.deadline
    }

    /// For windows of `own` that have drawn `frame`: runs `swap` once all `partners` have. Those that have not by the deadline
    /// leave the lock. `swap` is told whether every window that should be in the lock is.
    pub fn swap_together<T>(&self, own: u64, frame: u64, partners: u64, swap: impl FnOnce(bool) -> T) -> T {
        let patience =
            if frame < STARTING_FRAMES { self.deadline.max(STARTING_DEADLINE) } else { self.deadline };
        let deadline = Instant::now() + patience;
        let mut state = self.state.lock();
        each_window(own).for_each(|window| state.drawn[window] = frame + 1);
        let mut has_waited = false;
        loop {
            let locked = partners & state.members;
            let missing: u64 = each_window(locked)
                .filter(|&other| state.drawn[other] <= frame)
                .map(|other| 1 << other)
                .sum();
            if locked & own == 0 {
                break;
            } else if missing == 0 || Instant::now() >= deadline {
                state.members &= !missing;
                if missing != 0 || !has_waited {
                    self.changed.notify_all();
                }
                break;
            }
            self.changed.wait_until(&mut state, deadline);
            has_waited = true;
        }
        each_window(own).for_each(|window| state.swapping[window] = Some(Instant::now()));
        let is_whole = partners & state.members == self.all;
        drop(state);
        let outcome = swap(is_whole);
        let mut state = self.state.lock();
        each_window(own).for_each(|window| state.swapping[window] = None);
        outcome
    }

    /// The windows in the lock, after putting out any that have been in a swap past the deadline.
    /// No partner can do that for a window that has none, or when all are hidden.
    pub fn members(&self) -> u64 {
        let mut state = self.state.lock();
        let is_stuck =
            |&window: &usize| state.swapping[window].is_some_and(|since| since.elapsed() > self.deadline);
        let stuck: u64 = each_window(state.members).filter(is_stuck).map(|window| 1 << window).sum();
        if stuck != 0 {
            state.members &= !stuck;
            self.changed.notify_all();
        }
        state.members
    }

    pub(crate) fn rejoin(&self, windows: u64) {
        self.state.lock().members |= windows;
    }

    pub(crate) fn leave(&self, windows: u64) {
        self.state.lock().members &= !windows;
        self.changed.notify_all();
    }

    /// Lets every window go, at the end of a run.
    pub fn dissolve(&self) {
        self.state.lock().members = 0;
        self.changed.notify_all();
    }
}
