//! The one route to the GPU: a ring of pixel buffers, each with a fence.

use glow::HasContext;

use crate::{Device, Fence, RenderError};

/// Larger uploads are sliced to this.
pub(super) const STAGING_BYTES: usize = 1 << 20;
const RING: usize = 3;

/// Uploads are packed into one buffer until it is full. A buffer is filled again only after the
/// fence that follows its last copy has signalled.
pub(super) struct Staging {
    ring: Vec<(glow::Buffer, Option<Fence>)>,
    current: usize,
    used: usize,
    pub bytes_sent: u64,
}

impl Staging {
    pub fn new(device: &Device) -> Result<Self, RenderError> {
        let buffer =
            |_| Ok((new_buffer(device, glow::PIXEL_UNPACK_BUFFER, STAGING_BYTES, glow::STREAM_DRAW)?, None));
        Ok(Self {
            ring: (0..RING).map(buffer).collect::<Result<_, RenderError>>()?,
            current: 0,
            used: 0,
            bytes_sent: 0,
        })
    }

    /// Puts at most [`STAGING_BYTES`] in a pixel buffer, and has `copy` read them from the bound
    /// unpack buffer at the offset that it is given.
    pub fn send(
        &mut self,
        device: &Device,
        bytes: &[u8],
        copy: impl FnOnce(usize),
    ) -> Result<(), RenderError> {
        assert!(bytes.len() <= STAGING_BYTES, "uploads are sliced by the caller");
        if self.used + bytes.len() > STAGING_BYTES {
            self.ring[self.current].1 = Some(device.fence()?);
            (self.current, self.used) = ((self.current + 1) % RING, 0);
            if let Some(fence) = self.ring[self.current].1.take() {
                device.wait(fence)?;
            }
        }
        let gl = &device.gl;
        // SAFETY: the range lies within the buffer and is checked to be mapped. No copy still reads
        // it: it is either unused since the fence above, or beyond `used`.
        unsafe {
            gl.bind_buffer(glow::PIXEL_UNPACK_BUFFER, Some(self.ring[self.current].0));
            let access = glow::MAP_WRITE_BIT | glow::MAP_INVALIDATE_RANGE_BIT | glow::MAP_UNSYNCHRONIZED_BIT;
            let mapped =
                gl.map_buffer_range(glow::PIXEL_UNPACK_BUFFER, self.used as i32, bytes.len() as i32, access);
            if mapped.is_null() {
                return Err(RenderError("the driver could not map a pixel buffer".into()));
            }
            mapped.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            gl.unmap_buffer(glow::PIXEL_UNPACK_BUFFER);
            copy(self.used);
            gl.bind_buffer(glow::PIXEL_UNPACK_BUFFER, None);
        }
        self.bytes_sent += bytes.len() as u64;
        self.used = (self.used + bytes.len()).next_multiple_of(64);
        Ok(())
    }

    /// Copies `bytes` into `buffer` at `offset`.
    pub fn fill(
        &mut self,
        device: &Device,
        buffer: glow::Buffer,
        offset: usize,
        bytes: &[u8],
    ) -> Result<(), RenderError> {
        for (slice, to) in bytes.chunks(STAGING_BYTES).zip((offset..).step_by(STAGING_BYTES)) {
            // SAFETY: GL checks both ranges.
            self.send(device, slice, |from| unsafe {
                let (source, target) = (glow::PIXEL_UNPACK_BUFFER, glow::COPY_WRITE_BUFFER);
                device.gl.bind_buffer(target, Some(buffer));
                device.gl.copy_buffer_sub_data(source, target, from as i32, to as i32, slice.len() as i32);
                device.gl.bind_buffer(target, None);
            })?;
        }
        Ok(())
    }
}

/// A buffer of undefined content. Nothing is left bound.
pub(super) fn new_buffer(
    device: &Device,
    target: u32,
    bytes: usize,
    usage: u32,
) -> Result<glow::Buffer, RenderError> {
    let size = i32::try_from(bytes)
        .map_err(|_| format!("a mesh needs a buffer of {bytes} bytes; split it below 2 GiB"))?;
    // SAFETY: no data is passed.
    unsafe {
        let buffer = device.gl.create_buffer()?;
        device.gl.bind_buffer(target, Some(buffer));
        device.gl.buffer_data_size(target, size, usage);
        device.gl.bind_buffer(target, None);
        Ok(buffer)
    }
}
