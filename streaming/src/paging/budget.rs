//! What residency leaves of the rig's budgets for tiles.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bevy_ecs::prelude::*;

use crate::ResidencyStatus;

/// The room that tiles have in the rig's GPU and RAM budgets, beside all other assets, as of the start of this frame.
#[derive(Resource, Clone, Debug, Default)]
pub struct TileBudget {
    /// For the meshes and textures of all pagers together.
    pub gpu_bytes: u64,
    /// For all the decoded files that tile sources keep.
    pub ram_bytes: u64,
    cached_bytes: Arc<AtomicU64>,
}

impl TileBudget {
    /// Takes in how residency stands, given the rig's two budgets.
    pub fn update(&mut self, gpu_bytes: u64, ram_bytes: u64, status: &ResidencyStatus) {
        let evictable = gpu_bytes.saturating_sub(status.permanent_bytes);
        // Other assets can lose what is out of view, so they cannot crowd the tiles out.
        let left = evictable - status.untiled_bytes.min(evictable / 3);
        // The rest is for the tiles that are on their way, and for the coarse copies that textures keep.
        self.gpu_bytes = left / 10 * 9;
        // The other half is for what waits to be uploaded.
        self.ram_bytes = (ram_bytes.saturating_sub(status.ram_bytes) / 2).max(ram_bytes / 8);
    }

    /// Says what tile sources now keep in RAM, so that residency reads less ahead.
    pub fn note_cached(&self, bytes: u64) {
        self.cached_bytes.store(bytes, Ordering::Relaxed);
    }

    /// Where residency reads that.
    pub fn cached_bytes(&self) -> Arc<AtomicU64> {
        self.cached_bytes.clone()
    }
}
