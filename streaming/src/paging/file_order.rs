//! The reading of one paged file, which all that refer to it share.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use eyepoint_scenegraph::{Assets, Intake, Job, ModelData, PagedFile, Presence, Reload};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use crate::survive;

/// A file that has been asked for. Dropping it cancels its job, or frees what was read.
pub(super) struct Order {
    pub file: Arc<PagedFile>,
    pub is_started: AtomicBool,
    /// With what it takes on the GPU. `None` if it cannot be read.
    outcome: OnceLock<Option<(Arc<ModelData>, u64)>>,
    is_drawable: AtomicBool,
    shared: Arc<Shared>,
}

/// What the pager shares with its jobs.
#[derive(Default)]
pub(super) struct Shared {
    pub bytes: AtomicU64,
    pub jobs: AtomicU64,
    /// The files that could not be read, each of which has had its warning.
    pub faulty: Mutex<FxHashSet<PathBuf>>,
}

impl Drop for Order {
    fn drop(&mut self) {
        match self.outcome.get() {
            Some(read) => self.shared.bytes.fetch_sub(read.as_ref().map_or(0, |it| it.1), Ordering::Relaxed),
            None => self.shared.jobs.fetch_sub((*self.is_started.get_mut()).into(), Ordering::Relaxed),
        };
    }
}

impl Order {
    pub fn new(file: Arc<PagedFile>, shared: Arc<Shared>) -> Self {
        Self { file, is_started: false.into(), outcome: OnceLock::new(), is_drawable: false.into(), shared }
    }

    pub fn data(&self) -> Option<&Arc<ModelData>> {
        Some(&self.outcome.get()?.as_ref()?.0)
    }

    /// Whether nothing more is to be waited for.
    pub fn is_ready(&self) -> bool {
        let has_had_its_turn = |data: &Arc<ModelData>| {
            let mut drawables = data.nodes().iter().filter_map(|it| it.drawable.as_ref());
            drawables.all(|(mesh, material)| mesh.is(Presence::Absent) && material.is(Presence::Absent))
        };
        let is_ready = self.is_drawable.load(Ordering::Relaxed)
            || self.outcome.get().is_some() && self.data().is_none_or(has_had_its_turn);
        self.is_drawable.store(is_ready, Ordering::Relaxed);
        is_ready
    }

    pub fn start(self: &Arc<Self>, assets: &mut Assets, urgency: f32) {
        self.is_started.store(true, Ordering::Relaxed);
        self.shared.jobs.fetch_add(1, Ordering::Relaxed);
        let (order, own) = (Arc::downgrade(self), assets.share());
        let work = move |context| {
            let Some(order) = order.upgrade() else { return };
            let Self { file, shared, .. } = &*order;
            let same = file.clone();
            let mut intake =
                Intake::for_tile(own, Reload(Arc::new(move |it| (same.read)(it).map(drop))), context);
            let read = survive(|| (file.read)(&mut intake)).inspect_err(|why| {
                if shared.faulty.lock().insert(file.path.clone()) {
                    log::warn!("{why}; the file is left out");
                }
            });
            let read = read.ok().map(|data| (Arc::new(data), intake.bytes()));
            shared.bytes.fetch_add(read.as_ref().map_or(0, |it| it.1), Ordering::Relaxed);
            _ = order.outcome.set(read);
            shared.jobs.fetch_sub(1, Ordering::Relaxed);
        };
        assets.queue(Job { urgency, work: Box::new(work) });
    }
}
