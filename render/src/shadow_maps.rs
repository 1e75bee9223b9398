//! The shadow maps that a share group's windows have drawn.

use std::sync::Arc;

use eyepoint_scenegraph::CASCADES;
use parking_lot::Mutex;

use crate::texture::GpuTexture;
use crate::{Device, Fence, RenderError};

#[derive(Debug)]
pub(crate) struct Map {
    /// Each frame that reads it holds a copy until the GPU is done.
    pub texture: Arc<GpuTexture>,
    pub side_px: u32,
    pub fingerprints: [Option<u64>; CASCADES],
    /// Follows its last drawing.
    pub drawn: Option<Fence>,
    pub passed_over: u32,
}

impl Map {
    pub fn is_free(&self) -> bool {
        Arc::strong_count(&self.texture) == 1
    }

    /// The fence has passed, since whoever drew it has let it go.
    pub fn drop_fence(&mut self, device: &Device) -> Result<(), RenderError> {
        self.drawn.take().map_or(Ok(()), |fence| device.wait(fence))
    }
}

#[derive(Debug, Default)]
pub(crate) struct ShadowMaps(pub Mutex<Vec<Map>>);
