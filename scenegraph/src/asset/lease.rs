//! What every handle shares: an id, how far the asset has come, and word of its end.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use super::{AssetChange, AssetId};
use crate::Shape;

/// How much of an asset is on every GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    /// It has not had its first turn yet.
    Awaited,
    /// It has failed, or the budget has no room for it.
    Absent,
    /// A texture without its finest levels.
    Coarse,
    /// All of it.
    Whole,
}

/// What the streaming actors say of one asset.
#[derive(Debug, Default)]
pub struct Status {
    presence: AtomicU8,
    /// Set while a node of the cluster still lacks it.
    is_withheld: AtomicBool,
    /// Why it failed.
    pub error: OnceLock<String>,
    /// A mesh's shape, if that was asked for.
    pub shape: OnceLock<Arc<Shape>>,
    /// Whether it has been asked for.
    pub(super) keeps_shape: AtomicBool,
    /// Set for a stream, whose shape is never kept.
    pub(super) is_shapeless: AtomicBool,
}

impl Status {
    /// Call only once draw can see the change.
    pub fn set(&self, presence: Presence) {
        self.presence.store(presence as u8, Ordering::Release);
    }

    /// Whether it is at least so far.
    #[inline]
    pub fn is(&self, least: Presence) -> bool {
        self.is_here(least) && !self.is_withheld.load(Ordering::Relaxed)
    }

    /// As [`is`](Self::is), but on this machine alone.
    #[inline]
    pub fn is_here(&self, least: Presence) -> bool {
        self.presence.load(Ordering::Acquire) >= least as u8
    }

    /// While it is withheld, it counts as awaited.
    pub fn withhold(&self, is_withheld: bool) {
        self.is_withheld.store(is_withheld, Ordering::Relaxed);
    }
}

/// The part of a handle that reports its end.
#[derive(Debug)]
pub(crate) struct Lease {
    pub id: AssetId,
    pub status: Arc<Status>,
    pub changes: flume::Sender<AssetChange>,
}

impl Lease {
    pub fn claim(&self) -> Claim {
        Claim { ids: vec![self.id.alone()], changes: self.changes.clone() }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // Nobody listens once the app has ended, and then nothing is left to free.
        let _ = self.changes.send(AssetChange::Release(self.id));
    }
}

/// The assets that a handle stands for.
#[derive(Debug)]
pub struct Claim {
    pub(crate) ids: Vec<Range<AssetId>>,
    pub(crate) changes: flume::Sender<AssetChange>,
}

impl Claim {
    pub(super) fn pin(self) -> Pin {
        static PINS: AtomicU64 = AtomicU64::new(0);
        let number = PINS.fetch_add(1, Ordering::Relaxed);
        let _ = self.changes.send(AssetChange::Pin(number, self.ids));
        Pin { number, changes: self.changes }
    }
}

pub(crate) mod sealed {
    pub trait Claims {
        fn claim(&self) -> super::Claim;
    }
}

/// A mesh, texture, material or model: something that takes GPU memory.
pub trait Asset: sealed::Claims {
    /// Whether it would show if it were in view now. A texture counts as soon as a coarse copy is up.
    fn is_drawable(&self) -> bool;

    /// Brings it back to the GPU ahead of need, if it was evicted. New assets are preloaded anyway.
    fn preload(&self) {
        let claim = self.claim();
        let _ = claim.changes.send(AssetChange::Preload(claim.ids));
    }

    /// Keeps it on the GPU in full detail, seen or not and whatever the budget, while the pin lives.
    fn pin(&self) -> Pin {
        self.claim().pin()
    }
}

/// From [`Asset::pin`]. It does not keep the asset itself alive.
#[derive(bevy_ecs::component::Component, Debug)]
#[must_use = "dropping a pin lets the asset be evicted again"]
pub struct Pin {
    number: u64,
    changes: flume::Sender<AssetChange>,
}

impl Drop for Pin {
    fn drop(&mut self) {
        let _ = self.changes.send(AssetChange::Unpin(self.number));
    }
}
