use glow::HasContext;

use crate::{Device, RenderError};

/// A buffer that is filled anew in each frame. Draw has waited for the last frame's fence, so the
/// driver need neither stall nor find new memory.
pub(super) struct PerFrameBuffer {
    pub buffer: glow::Buffer,
    capacity: usize,
}

impl PerFrameBuffer {
    pub fn new(gl: &glow::Context) -> Result<Self, RenderError> {
        // SAFETY: takes no pointers.
        Ok(Self { buffer: unsafe { gl.create_buffer()? }, capacity: 0 })
    }

    /// Leaves it bound.
    pub fn fill(&mut self, device: &Device, target: u32, bytes: &[u8]) {
        let gl = &device.gl;
        // SAFETY: no data is passed.
        unsafe {
            gl.bind_buffer(target, Some(self.buffer));
            if bytes.len() > self.capacity {
                self.capacity = bytes.len() * 3 / 2;
                gl.buffer_data_size(target, self.capacity as i32, glow::DYNAMIC_DRAW);
            }
        }
        device.write_buffer(target, 0, bytes);
    }
}
