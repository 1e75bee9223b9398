//! A stream's ring of frames, which a producer, the uploaders, the frame loop and draw hand round.
//!
//! A slot goes `Free` → `Writing` → `Filled` → `Ready` → `Shown` → `Free`. It is `Ready` only once
//! every GPU's fence has passed its upload, and `Free` only once every frame that showed it is drawn.

use std::any::Any;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::time::Duration;

use eyepoint_scenegraph::{AssetId, FrameLayout, FrameQueue, Pacing, StreamError, StreamPick};
use parking_lot::{Condvar, Mutex, MutexGuard};

/// One is written while one goes up, one waits to be drawn and one is being drawn.
pub const SLOTS: usize = 4;

const HOST_PATIENCE: Duration = Duration::from_secs(10);

/// A pixel buffer that the driver has mapped for writing.
#[derive(Debug)]
pub struct Mapping(NonNull<[u8]>);

// SAFETY: it is plain memory, which `Mapping::new`'s caller gives up.
unsafe impl Send for Mapping {}

impl Mapping {
    /// # Safety
    /// The bytes must stay mapped, and unused by anything else, for as long as this value lives.
    pub unsafe fn new(bytes: NonNull<[u8]>) -> Self {
        Self(bytes)
    }
}

/// Where a slot's next frame is written.
#[derive(Debug)]
pub enum Memory {
    /// Until an uploader has something better, and whenever several GPUs need the frame.
    Heap(Vec<u8>),
    /// Straight in the GPU's pixel buffer.
    Mapped(Mapping),
}

impl Default for Memory {
    fn default() -> Self {
        Self::Heap(Vec::new())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Free,
    Writing,
    Filled,
    Ready,
    Shown,
}

#[derive(Clone, Debug, Default)]
struct Slot {
    phase: Phase,
    sequence: u64,
    span_s: Range<f64>,
    extent: u32,
    /// The GPUs that have begun on it, one bit each, and how many have ended.
    taken_by: u64,
    uploads: usize,
    /// The frame loop's hold while it is current, and one for each window still to draw it.
    holds: u32,
}

#[derive(Default)]
struct State {
    slots: [Slot; SLOTS],
    current: Option<usize>,
    sent: u64,
    dropped: u64,
    time_s: f64,
    is_closed: bool,
    /// Whether a decoder will send more, so that a fixed-step frame should wait for it.
    is_fed: bool,
    wakers: Vec<Box<dyn Fn() + Send>>,
}

impl State {
    fn oldest(&self, test: impl Fn(&Slot) -> bool) -> Option<usize> {
        (0..SLOTS).filter(|&at| test(&self.slots[at])).min_by_key(|&at| self.slots[at].sequence)
    }

    fn release(&mut self, at: usize) {
        let slot = &mut self.slots[at];
        slot.holds -= 1;
        if slot.holds == 0 {
            slot.phase = Phase::Free;
        }
    }

    /// Frees the uploaded frames that a newer one has overtaken.
    fn drop_stale(&mut self, pacing: Pacing) {
        let is_due = |slot: &Slot| slot.phase == Phase::Ready && slot.span_s.start <= self.time_s;
        let newest = self.slots.iter().filter(|slot| is_due(slot)).map(|slot| slot.sequence).max();
        for slot in self.slots.iter_mut().filter(|_| pacing != Pacing::EveryFrame) {
            if slot.phase == Phase::Ready && Some(slot.sequence) < newest {
                slot.phase = Phase::Free;
                self.dropped += 1;
            }
        }
    }
}

/// The frames of one stream. Its lock is never held while pixels are copied.
pub struct Ring {
    /// Set before the first frame is written.
    pub layout: OnceLock<FrameLayout>,
    /// A video's frames a second, once it has been opened.
    pub rate_hz: OnceLock<f64>,
    /// Which frame comes next.
    pub pacing: Pacing,
    /// Set if its frames are read again, for nodes, and so must stay in ordinary memory.
    pub is_copied: AtomicBool,
    app_thread: Thread,
    state: Mutex<State>,
    freed: Condvar,
    memories: [Mutex<Memory>; SLOTS],
}

impl std::fmt::Debug for Ring {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Ring").field("layout", &self.layout.get()).finish_non_exhaustive()
    }
}

/// The producer's side.
impl Ring {
    /// Without a layout, a decoder feeds it.
    pub fn new(layout: Option<FrameLayout>, pacing: Pacing, app_thread: Thread) -> Arc<Self> {
        let state = Mutex::new(State { is_fed: layout.is_none(), ..State::default() });
        let layout = layout.map_or_else(OnceLock::new, OnceLock::from);
        Arc::new(Self {
            layout,
            rate_hz: OnceLock::new(),
            pacing,
            is_copied: false.into(),
            app_thread,
            state,
            freed: Condvar::new(),
            memories: Default::default(),
        })
    }

    /// The ring behind a stream's handle.
    ///
    /// # Panics
    /// If the stream's store was not told to make rings.
    pub fn of(queue: &Arc<dyn FrameQueue>) -> Arc<Self> {
        let queue: Arc<dyn Any + Send + Sync> = queue.clone();
        queue.downcast().expect("a store that is drawn from makes rings")
    }

    /// A slot to write to.
    pub fn blank(&self, may_wait: bool) -> Result<Blank<'_>, StreamError> {
        let is_host = std::thread::current().id() == self.app_thread.id();
        let mut state = self.state.lock();
        loop {
            if state.is_closed {
                return Err(StreamError::Ended);
            }
            let free = state.oldest(|slot| slot.phase == Phase::Free);
            // Another thread spares the newest frame, or a fast one would starve the display.
            let is_spare = |slot: &Slot| match slot.phase {
                Phase::Filled if slot.taken_by == 0 => is_host || slot.sequence < state.sent,
                phase => phase == Phase::Ready && is_host,
            };
            let spare = state.oldest(is_spare).filter(|_| self.pacing == Pacing::LatestWins);
            if let Some(at) = free.or(spare) {
                state.dropped += u64::from(free.is_none());
                state.slots[at].phase = Phase::Writing;
                drop(state);
                return Ok(Blank { ring: self, at, memory: Some(self.memories[at].lock()) });
            }
            // The frame loop can wait for draw, but not for a frame that only it can begin.
            let is_draining =
                (0..SLOTS).any(|at| state.slots[at].phase == Phase::Shown && state.current != Some(at));
            if !may_wait || is_host && !is_draining {
                return Err(StreamError::Full);
            }
            // Nor for ever, for a window that has stalled.
            if self.freed.wait_for(&mut state, HOST_PATIENCE).timed_out() && is_host {
                return Err(StreamError::Full);
            }
        }
    }

    /// How many frames have been sent, and how many of them were never shown.
    pub fn counts(&self) -> (u64, u64) {
        let state = self.state.lock();
        (state.sent, state.dropped)
    }

    /// The time of the frame loop's latest frame.
    pub fn time_s(&self) -> f64 {
        self.state.lock().time_s
    }

    /// The decoder has no more frames.
    pub fn end(&self) {
        self.state.lock().is_fed = false;
        self.app_thread.unpark();
    }
}

impl FrameQueue for Ring {
    fn layout(&self) -> Option<FrameLayout> {
        self.layout.get().copied()
    }

    fn rate_hz(&self) -> Option<f64> {
        self.rate_hz.get().copied()
    }

    fn send(&self, may_wait: bool, extent: u32, fill: &mut dyn FnMut(&mut [u8])) -> Result<(), StreamError> {
        let mut blank = self.blank(may_wait)?;
        fill(blank.bytes());
        blank.submit(f64::NEG_INFINITY..f64::INFINITY, extent);
        Ok(())
    }

    fn dropped(&self) -> u64 {
        self.counts().1
    }

    fn has_played_out(&self) -> bool {
        let state = self.state.lock();
        !state.is_fed && state.slots.iter().all(|slot| matches!(slot.phase, Phase::Free | Phase::Shown))
    }

    fn close(&self) {
        self.state.lock().is_closed = true;
        self.freed.notify_all();
    }
}

/// A slot that is being written. If it is dropped, it is free again.
pub struct Blank<'a> {
    ring: &'a Ring,
    at: usize,
    /// `None` once it has been sent.
    memory: Option<MutexGuard<'a, Memory>>,
}

impl Blank<'_> {
    /// Room for one frame, with stale content.
    pub fn bytes(&mut self) -> &mut [u8] {
        match self.memory.as_deref_mut().expect("sending consumes the blank") {
            Memory::Heap(bytes) => {
                bytes.resize(self.ring.layout.get().map_or(0, FrameLayout::bytes), 0);
                bytes
            }
            // SAFETY: `Mapping::new`'s promise, and the lock gives sole use of the mapping.
            Memory::Mapped(mapping) => unsafe { mapping.0.as_mut() },
        }
    }

    /// Sends it, to be shown in `span_s` if the ring is timed. `extent` is a mesh's index count.
    pub fn submit(mut self, span_s: Range<f64>, extent: u32) {
        self.memory = None;
        let mut state = self.ring.state.lock();
        state.sent += 1;
        state.slots[self.at] =
            Slot { phase: Phase::Filled, sequence: state.sent, span_s, extent, ..Slot::default() };
        state.wakers.iter().for_each(|wake| wake());
        drop(state);
        self.ring.freed.notify_all();
    }
}

impl Drop for Blank<'_> {
    fn drop(&mut self) {
        if self.memory.take().is_some() {
            self.ring.state.lock().slots[self.at].phase = Phase::Free;
            self.ring.freed.notify_all();
        }
    }
}

/// The uploaders' side.
impl Ring {
    /// Has `wake` called whenever a frame is sent. It must not wait.
    pub fn on_submit(&self, wake: impl Fn() + Send + 'static) {
        self.state.lock().wakers.push(Box::new(wake));
    }

    /// The oldest slot that this GPU has not begun to upload.
    pub fn take_filled(&self, gpu: usize) -> Option<usize> {
        let mut state = self.state.lock();
        let at = state.oldest(|slot| slot.phase == Phase::Filled && slot.taken_by >> gpu & 1 == 0)?;
        state.slots[at].taken_by |= 1 << gpu;
        Some(at)
    }

    /// Lets a GPU take again the frames that its lost context had begun on.
    pub fn give_back(&self, gpu: usize) {
        self.state.lock().slots.iter_mut().for_each(|slot| slot.taken_by &= !(1 << gpu));
    }

    /// A slot's memory. This waits for a producer that is writing to it.
    pub fn memory(&self, at: usize) -> MutexGuard<'_, Memory> {
        self.memories[at].lock()
    }

    /// A slot's memory, unless a producer is writing to it.
    pub fn try_memory(&self, at: usize) -> Option<MutexGuard<'_, Memory>> {
        self.memories[at].try_lock()
    }

    /// One of `gpus` has the slot's frame, past its fence.
    pub fn uploaded(&self, at: usize, gpus: usize) {
        let mut state = self.state.lock();
        state.slots[at].uploads += 1;
        if state.slots[at].uploads == gpus {
            state.slots[at].phase = Phase::Ready;
            state.drop_stale(self.pacing);
            drop(state);
            self.freed.notify_all();
            self.app_thread.unpark();
        }
    }
}

/// Keeps a slot from being written. Drop it once the GPU has drawn the frame.
#[derive(Debug)]
pub struct Showing(Arc<Ring>, usize);

impl Showing {
    /// The frame's layout and bytes, if its ring [`is_copied`](Ring::is_copied).
    pub fn copy(&self) -> Option<(FrameLayout, Vec<u8>)> {
        let Memory::Heap(bytes) = &*self.0.memory(self.1) else { return None };
        Some((*self.0.layout.get()?, bytes.clone()))
    }
}

impl Drop for Showing {
    fn drop(&mut self) {
        self.0.state.lock().release(self.1);
        self.0.freed.notify_all();
    }
}

/// The frame loop's side.
impl Ring {
    /// Whether the frame to show at `time_s` is uploaded, counting the first `sent` that were sent.
    pub fn is_settled(&self, time_s: f64, sent: u64) -> bool {
        let mut state = self.state.lock();
        state.time_s = time_s;
        state.drop_stale(self.pacing);
        self.freed.notify_all();
        let any = |test: &dyn Fn(&Slot) -> bool| state.slots.iter().any(test);
        let is_up = |slot: &Slot| matches!(slot.phase, Phase::Ready | Phase::Shown);
        let is_drained = !state.is_fed && !any(&|slot| slot.phase == Phase::Filled);
        match self.pacing {
            Pacing::LatestWins => any(&|slot| is_up(slot) && slot.sequence >= sent) || is_drained,
            Pacing::EveryFrame => any(&|slot| slot.phase == Phase::Ready) || is_drained,
            Pacing::Timed => any(&|slot| is_up(slot) && slot.span_s.end > time_s) || is_drained,
        }
    }

    /// Moves on to the frame for `time_s`, if one has come.
    pub fn advance(&self, time_s: f64) {
        let mut state = self.state.lock();
        state.time_s = time_s;
        state.drop_stale(self.pacing);
        if let Some(at) = state.oldest(|slot| slot.phase == Phase::Ready && slot.span_s.start <= time_s) {
            (state.slots[at].phase, state.slots[at].holds) = (Phase::Shown, 1);
            if let Some(old) = state.current.replace(at) {
                state.release(old);
            }
        }
        drop(state);
        self.freed.notify_all();
    }

    /// The current frame, if there has been one, and a hold on it.
    pub fn show(self: &Arc<Self>, id: AssetId) -> Option<(StreamPick, Showing)> {
        let mut state = self.state.lock();
        let at = state.current?;
        let slot = &mut state.slots[at];
        slot.holds += 1;
        Some((
            StreamPick { id, slot: at, sequence: slot.sequence, extent: slot.extent },
            Showing(self.clone(), at),
        ))
    }
}
