//! Sends a frame's commands on while it is still being issued, so that the GPU starts early.

use std::time::{Duration, Instant};

use glow::HasContext;

use crate::{Device, Fence, RenderError};

/// A flush costs a few hundredths of this.
const FLUSH_INTERVAL: Duration = Duration::from_micros(400);
const CALLS_BETWEEN_LOOKS: u32 = 16;
/// llvmpipe keeps every triangle in memory until it is rasterised, which for a large frame is more than the
/// whole scene takes. So it may get at most two slices of this many indices behind.
const SLICE_INDICES: u64 = 50_000;

pub(super) struct Flusher {
    flushed: Instant,
    calls: u32,
    indices: u64,
    behind: Option<Fence>,
}

impl Flusher {
    pub fn new() -> Self {
        Self { flushed: Instant::now(), calls: 0, indices: 0, behind: None }
    }

    pub fn begin_frame(&mut self) {
        (self.flushed, self.calls, self.indices) = (Instant::now(), 0, 0);
    }

    pub fn before_call(&mut self, device: &Device, indices: impl FnOnce() -> u64) -> Result<(), RenderError> {
        self.calls += 1;
        if device.capabilities.is_software {
            if self.indices > SLICE_INDICES {
                self.indices = 0;
                self.behind.replace(device.fence()?).map_or(Ok(()), |fence| device.wait(fence))?;
            }
            self.indices += indices();
        } else if self.calls.is_multiple_of(CALLS_BETWEEN_LOOKS)
            // Within a pass, a tiler would store and load every tile.
            && !device.capabilities.is_embedded
            && self.flushed.elapsed() > FLUSH_INTERVAL
        {
            self.flush(device);
        }
        Ok(())
    }

    pub fn flush(&mut self, device: &Device) {
        // SAFETY: takes no pointers.
        unsafe { device.gl.flush() };
        self.flushed = Instant::now();
    }

    /// Call once the GPU has finished the frame.
    pub fn end_frame(&mut self, device: &Device) -> Result<(), RenderError> {
        self.behind.take().map_or(Ok(()), |fence| device.wait(fence))
    }
}
