use bevy_ecs::prelude::*;

/// How loading and the transfers stand, as of the start of this frame.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Streaming {
    /// Whether all that has been asked for has been read and uploaded, as far as the budget allows.
    pub is_idle: bool,
    /// The share done, from 0 to 1, of the models asked for since none was last being read.
    pub progress: f32,
    /// The most pixels by which drawn terrain is off, all round each eye. It is over the terrain's limit
    /// only while tiles are on their way, or if the GPU budget is short.
    pub terrain_error_px: f64,
    /// What assets take of each GPU's budget.
    pub gpu_bytes: u64,
    /// What their data takes of the RAM budget.
    pub ram_bytes: u64,
    /// How many meshes and textures have been evicted so far.
    pub evictions: u64,
    /// How many pictures the open readbacks have dropped.
    pub dropped_pictures: u64,
    /// How long the draw threads have spent on uploads so far.
    pub draw_upload_s: f64,
    /// How long they have spent on readback.
    pub draw_readback_s: f64,
}
