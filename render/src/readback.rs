//! Brings pictures back from the GPU: directly, or through a ring of pixel buffers with a fence each.

use std::sync::Arc;

use eyepoint_scenegraph::PixelFormat;
use glam::UVec2;
use glow::HasContext;

use crate::texture::{Format, GpuTexture, attach};
use crate::{Device, Fence, RenderError};

#[derive(Debug)]
pub(crate) struct Surface {
    pub texture: GpuTexture,
    pub size_px: UVec2,
    pub format: PixelFormat,
}

/// A finished picture, in rows from the top, on loan from a [`Renderer`](crate::Renderer), which
/// does not write to it again until it is dropped.
///
/// Another context may read it only after the fence of the frame that drew it.
#[derive(Debug)]
pub struct Snapshot(pub(crate) Arc<Surface>);

impl Snapshot {
    /// Width and height.
    pub fn size_px(&self) -> UVec2 {
        self.0.size_px
    }

    /// What it is read as. Not every driver can give 16-bit floats.
    pub fn format(&self) -> PixelFormat {
        match self.0.format {
            PixelFormat::R16F => PixelFormat::R32F,
            PixelFormat::Rgba16F => PixelFormat::Rgba32F,
            format => format,
        }
    }

    /// What the driver is asked for: GLES gives only four channels.
    fn asked(&self, device: &Device) -> Format {
        match self.format() {
            PixelFormat::R8 if device.capabilities.is_embedded => PixelFormat::Rgba8,
            PixelFormat::R32F if device.capabilities.is_embedded => PixelFormat::Rgba32F,
            format => format,
        }
        .into()
    }

    fn pixels(&self) -> usize {
        self.size_px().as_usizevec2().element_product()
    }

    /// Drops the channels that were read only because the driver insists.
    fn narrow(&self, asked: Format, bytes: &mut Vec<u8>) {
        let wanted = self.format().bytes();
        for pixel in (0..self.pixels()).take_while(|_| wanted < asked.bytes) {
            bytes.copy_within(pixel * asked.bytes..pixel * asked.bytes + wanted, pixel * wanted);
        }
        bytes.truncate(self.pixels() * wanted);
    }
}

/// A copy into a pixel buffer that the GPU may still be making.
#[derive(Debug)]
pub struct Reading {
    /// What is being read.
    pub snapshot: Snapshot,
    buffer: (glow::Buffer, usize),
    fence: Fence,
}

/// One context's objects for reading.
pub struct Reader {
    framebuffer: glow::Framebuffer,
    /// Each with its size.
    free: Vec<(glow::Buffer, usize)>,
}

impl Reader {
    /// Every later call must be given the same device.
    pub fn new(device: &Device) -> Result<Self, RenderError> {
        // SAFETY: takes no pointers.
        Ok(Self { framebuffer: unsafe { device.gl.create_framebuffer()? }, free: Vec::new() })
    }

    /// # Safety
    /// `into` must have room for the snapshot in the format that it is asked for.
    unsafe fn read(&self, device: &Device, snapshot: &Snapshot, into: glow::PixelPackData) {
        let (gl, size, asked) = (&device.gl, snapshot.size_px().as_ivec2(), snapshot.asked(device));
        // SAFETY: the caller's promise, and the pack alignment is 1.
        unsafe {
            gl.bind_framebuffer(glow::READ_FRAMEBUFFER, Some(self.framebuffer));
            attach(gl, glow::READ_FRAMEBUFFER, Some(snapshot.0.texture));
            gl.read_pixels(0, 0, size.x, size.y, asked.layout, asked.scalar, into);
            attach(gl, glow::READ_FRAMEBUFFER, None);
        }
    }

    /// Reads straight into memory, which stalls the context until it is done.
    pub fn read_now(
        &self,
        device: &Device,
        snapshot: &Snapshot,
        bytes: &mut Vec<u8>,
    ) -> Result<(), RenderError> {
        let asked = snapshot.asked(device);
        bytes.resize(snapshot.pixels() * asked.bytes, 0);
        // SAFETY: it was sized just above.
        unsafe { self.read(device, snapshot, glow::PixelPackData::Slice(Some(bytes))) };
        snapshot.narrow(asked, bytes);
        device.check("reading a picture back")
    }

    /// Starts a copy into a free pixel buffer.
    pub fn start(&mut self, device: &Device, snapshot: Snapshot) -> Result<Reading, RenderError> {
        let (gl, bytes) = (&device.gl, snapshot.pixels() * snapshot.asked(device).bytes);
        let size = i32::try_from(bytes)
            .map_err(|_| "a picture of over 2 GiB cannot be read back; divide it".to_owned())?;
        // SAFETY: pixels go to the bound buffer, which is made large enough first.
        let buffer = unsafe {
            let (buffer, capacity) =
                self.free.pop().map_or_else(|| gl.create_buffer().map(|it| (it, 0)), Ok)?;
            gl.bind_buffer(glow::PIXEL_PACK_BUFFER, Some(buffer));
            if capacity < bytes {
                gl.buffer_data_size(glow::PIXEL_PACK_BUFFER, size, glow::STREAM_READ);
            }
            self.read(device, &snapshot, glow::PixelPackData::BufferOffset(0));
            gl.bind_buffer(glow::PIXEL_PACK_BUFFER, None);
            (buffer, capacity.max(bytes))
        };
        Ok(Reading { snapshot, buffer, fence: device.fence()? })
    }

    /// Waits for the copy, takes its pixels, and only then gives the snapshot and the buffer back.
    pub fn finish(
        &mut self,
        device: &Device,
        reading: Reading,
        bytes: &mut Vec<u8>,
    ) -> Result<(), RenderError> {
        let (gl, Reading { snapshot, buffer, fence }) = (&device.gl, reading);
        device.wait(fence)?;
        let asked = snapshot.asked(device);
        let length = snapshot.pixels() * asked.bytes;
        // SAFETY: the mapping is checked, read within its size, and not touched after it is unmapped.
        unsafe {
            gl.bind_buffer(glow::PIXEL_PACK_BUFFER, Some(buffer.0));
            let mapped = gl.map_buffer_range(glow::PIXEL_PACK_BUFFER, 0, length as i32, glow::MAP_READ_BIT);
            if mapped.is_null() {
                device.check("reading a picture")?;
                return Err(RenderError("the driver could not map a picture for reading".into()));
            }
            bytes.clear();
            bytes.extend_from_slice(std::slice::from_raw_parts(mapped, length));
            gl.unmap_buffer(glow::PIXEL_PACK_BUFFER);
            gl.bind_buffer(glow::PIXEL_PACK_BUFFER, None);
        }
        self.free.push(buffer);
        snapshot.narrow(asked, bytes);
        device.check("reading a picture back")
    }
}
