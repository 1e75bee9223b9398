use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use eyepoint_render::{Device, Resident};
use parking_lot::Mutex;

/// A GPU's latest published residency table. The lock is held only to copy or swap the pointer.
#[derive(Clone)]
pub struct GpuTable(Arc<Shared>);

struct Shared {
    table: Mutex<Arc<Resident>>,
    generation: AtomicU64,
    /// The first generation that is not known to be lost, and what was said of a loss that is still news. `None`
    /// in a run that cannot go on after one.
    losses: Option<Mutex<(u64, Option<String>)>>,
    bytes_sent: AtomicU64,
    shaders_compiled: AtomicU64,
}

impl GpuTable {
    pub(super) fn new(first: Resident, survives_loss: bool) -> Self {
        Self(Arc::new(Shared {
            table: Mutex::new(Arc::new(first)),
            generation: 0.into(),
            losses: survives_loss.then(Mutex::default),
            bytes_sent: 0.into(),
            shaders_compiled: 0.into(),
        }))
    }

    /// Hold it until the GPU has finished with what it names.
    pub fn latest(&self) -> Arc<Resident> {
        self.0.table.lock().clone()
    }

    /// That of the [`latest`](Self::latest).
    pub fn generation(&self) -> u64 {
        self.0.generation.load(Ordering::Acquire)
    }

    /// Takes an error for a loss of the share group, if that explains it and the run can go on.
    ///
    /// # Errors
    /// Otherwise it gives the error back.
    pub fn note_loss<E: ToString>(&self, device: &Device, error: E) -> Result<(), E> {
        let Some(mut losses) = self.0.losses.as_ref().filter(|_| device.is_lost()).map(Mutex::lock) else {
            return Err(error);
        };
        if losses.0 <= device.generation {
            *losses = (device.generation + 1, Some(error.to_string()));
        }
        Ok(())
    }

    /// What was said of a loss, once for each.
    pub fn take_loss(&self) -> Option<String> {
        self.0.losses.as_ref()?.lock().1.take()
    }

    /// The bytes uploaded and the shaders compiled so far.
    pub fn totals(&self) -> [u64; 2] {
        [&self.0.bytes_sent, &self.0.shaders_compiled].map(|total| total.load(Ordering::Relaxed))
    }

    pub(super) fn note_bytes_sent(&self, bytes: u64) {
        self.0.bytes_sent.fetch_add(bytes, Ordering::Relaxed);
    }

    pub(super) fn note_shader(&self) {
        self.0.shaders_compiled.fetch_add(1, Ordering::Relaxed);
    }

    pub(super) fn replace(&self, table: Resident) -> Arc<Resident> {
        let (generation, table) = (table.generation(), Arc::new(table));
        let old = std::mem::replace(&mut *self.0.table.lock(), table);
        self.0.generation.store(generation, Ordering::Release);
        old
    }
}
