//! Brings finished pictures back from the GPU, in a context of its own.

use glam::UVec2;
use glow::HasContext;

use crate::{Device, Fence, RenderError};

/// A texture that holds a copy of a window's picture.
///
/// It passes from a [`Renderer`](crate::Renderer), which fills it, to a [`Reader`], and back once
/// it has been read. Whoever holds it may use the texture.
#[derive(Debug, Default)]
pub struct Snapshot {
    pub(crate) texture: Option<glow::Texture>,
    pub(crate) size_px: UVec2,
    pub(crate) filled: Option<Fence>,
}

/// sRGB pixels, three bytes each, in rows from the top.
#[derive(Debug, Default)]
pub struct Picture {
    /// Width and height.
    pub size_px: UVec2,
    /// The pixels.
    pub rgb: Vec<u8>,
}

/// Reads snapshots through a pixel buffer.
pub struct Reader {
    device: Device,
}

impl Reader {
    /// Takes over a context of the share group.
    pub fn new(device: Device) -> Result<Self, RenderError> {
        // SAFETY: takes no pointers. Both objects stay bound for the context's life.
        unsafe {
            device.gl.bind_framebuffer(glow::READ_FRAMEBUFFER, Some(device.gl.create_framebuffer()?));
            device.gl.bind_buffer(glow::PIXEL_PACK_BUFFER, Some(device.gl.create_buffer()?));
        }
        Ok(Self { device })
    }

    /// Waits for the snapshot to be filled, and copies it into `picture`.
    pub fn read(&mut self, snapshot: &mut Snapshot, picture: &mut Picture) -> Result<(), RenderError> {
        let filled = snapshot.filled.take().expect("only filled snapshots are sent to be read");
        self.device.wait(filled)?;
        let gl = &self.device.gl;
        let [width, height] = snapshot.size_px.to_array().map(|side| side as i32);
        let bytes = width * height * 4;
        let attach = |texture| {
            // SAFETY: takes no pointers.
            unsafe {
                gl.framebuffer_texture_2d(
                    glow::READ_FRAMEBUFFER,
                    glow::COLOR_ATTACHMENT0,
                    glow::TEXTURE_2D,
                    texture,
                    0,
                )
            }
        };
        attach(snapshot.texture);
        // SAFETY: pixels go to the bound buffer, which is mapped only after the fence, checked, read
        // within its size, and not touched after it is unmapped.
        unsafe {
            gl.buffer_data_size(glow::PIXEL_PACK_BUFFER, bytes, glow::STREAM_READ);
            gl.read_pixels(
                0,
                0,
                width,
                height,
                glow::RGBA,
                glow::UNSIGNED_BYTE,
                glow::PixelPackData::BufferOffset(0),
            );
            self.device.wait(self.device.fence()?)?;
            let mapped = gl.map_buffer_range(glow::PIXEL_PACK_BUFFER, 0, bytes, glow::MAP_READ_BIT);
            if mapped.is_null() {
                return Err(RenderError("the driver could not map a picture for reading".into()));
            }
            let rows = std::slice::from_raw_parts(mapped, bytes as usize).chunks_exact(width as usize * 4);
            picture.size_px = snapshot.size_px;
            picture.rgb.clear();
            picture.rgb.extend(rows.rev().flat_map(|row| row.chunks_exact(4)).flat_map(|pixel| &pixel[..3]));
            gl.unmap_buffer(glow::PIXEL_PACK_BUFFER);
        }
        attach(None);
        self.device.check("reading a picture back")
    }
}
