//! Which stage each of a window's threads is in, so that a window that is behind can be explained before it comes back.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use eyepoint_profiling::{Stage, Stall, Started, now_s, stall};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// A frame with a shorter stage comes back, with its times, before its record is closed.
const LEAST_STALL_S: f64 = 0.05;
/// A stall that has ended is still told for this long, while the rest of its frame is drawn.
const REMEMBERED_S: f64 = 0.25;
/// Wayland tells of a hidden window only by holding its swap, or by discarding frames whose swaps do not wait.
const HIDDEN_AFTER_S: f64 = 0.12;
const HIDDEN_AFTER_DISCARDS: u32 = 8;

/// How a window stands now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WindowState {
    /// For a cull, its place counts among all views. Other stages' places are not filled in.
    pub stall: Option<Stall>,
    /// Whether it cannot be seen.
    pub is_hidden: bool,
}

#[derive(Clone, Copy)]
struct Begun {
    frame: u64,
    stage: Stage,
    view: usize,
    started: Started,
}

impl Begun {
    fn stall(self) -> Option<Stall> {
        (now_s() - self.started.start_s > LEAST_STALL_S)
            .then(|| stall(self.frame, self.stage, self.view, self.started.so_far()))
    }
}

/// A swap that waits for a Wayland compositor.
#[derive(Clone, Copy)]
struct HeldSwap {
    since_s: f64,
    /// Since when the compositor is known to have been at work meanwhile. One that has frozen holds swaps too, and that is a stall.
    answers_since_s: Option<f64>,
}

/// The stage that one window is in, so that a window which has not come back can be explained.
#[derive(Default)]
pub struct Progress {
    /// For a node's agent, for cull and for draw, which can all be at work at once.
    running: [Mutex<Option<Begun>>; 3],
    ended: Mutex<Option<Stall>>,
    is_unmapped: Arc<AtomicBool>,
    held_swap: Mutex<Option<HeldSwap>>,
    discards_in_a_row: AtomicU32,
}

/// Its stage lasts until it is dropped.
pub struct InStage<'a> {
    progress: &'a Progress,
    thread: usize,
}

impl Progress {
    pub(crate) fn new(is_unmapped: Arc<AtomicBool>) -> Arc<Self> {
        Arc::new(Self { is_unmapped, ..Self::default() })
    }

    /// Notes that a stage has begun. It ends when the result is dropped.
    pub fn enter(&self, frame: u64, stage: Stage, view: usize, started: Started) -> InStage<'_> {
        let thread = match stage {
            Stage::Apply => 0,
            Stage::Cull => 1,
            _ => 2,
        };
        *self.running[thread].lock() = Some(Begun { frame, stage, view, started });
        InStage { progress: self, thread }
    }

    /// Runs a swap that a Wayland compositor holds for as long as the window is hidden.
    pub fn with_compositor<T>(&self, swap: impl FnOnce() -> T) -> T {
        *self.held_swap.lock() = Some(HeldSwap { since_s: now_s(), answers_since_s: None });
        let outcome = swap();
        *self.held_swap.lock() = None;
        outcome
    }

    /// If a swap has been held for long, `probe` is asked for the latest time after which the compositor was at work.
    pub fn check_compositor(&self, probe: impl FnOnce() -> Option<f64>) {
        if let Some(HeldSwap { since_s, answers_since_s: answers @ None }) = &mut *self.held_swap.lock()
            && now_s() - *since_s > LEAST_STALL_S
            && probe().is_some_and(|at_work_s| at_work_s > *since_s)
        {
            *answers = Some(now_s());
        }
    }

    pub(crate) fn note_presented(&self, was_shown: bool) {
        let before = self.discards_in_a_row.load(Ordering::Relaxed);
        self.discards_in_a_row.store(if was_shown { 0 } else { before.saturating_add(1) }, Ordering::Relaxed);
    }

    /// How the window stands now.
    pub fn state(&self) -> WindowState {
        let running = self.running.iter().filter_map(|it| (*it.lock())?.stall());
        let ended = self.ended.lock().filter(|it| now_s() - it.span.end_s < REMEMBERED_S);
        WindowState {
            stall: longest(running.chain(ended)),
            is_hidden: self.is_unmapped.load(Ordering::Relaxed)
                || self.discards_in_a_row.load(Ordering::Relaxed) >= HIDDEN_AFTER_DISCARDS
                || self
                    .held_swap
                    .lock()
                    .and_then(|it| it.answers_since_s)
                    .is_some_and(|since_s| now_s() - since_s > HIDDEN_AFTER_S),
        }
    }
}

impl Drop for InStage<'_> {
    fn drop(&mut self) {
        let begun = self.progress.running[self.thread].lock().take();
        if let Some(new) = begun.and_then(Begun::stall) {
            let mut ended = self.progress.ended.lock();
            let recent = ended.filter(|it| new.span.end_s - it.span.end_s < REMEMBERED_S);
            *ended = longest(recent.into_iter().chain([new]));
        }
    }
}

pub(super) fn longest(stalls: impl IntoIterator<Item = Stall>) -> Option<Stall> {
    stalls.into_iter().max_by(|a, b| a.span.duration_s().total_cmp(&b.span.duration_s()))
}
