//! A stream's side on one GPU: for each slot of its ring, a pixel buffer and a texture or mesh.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use eyepoint_scenegraph::{FrameLayout, PixelFormat, TextureShape, Vertex};
use glow::HasContext;

use super::staging::{Destination, SLICE_BYTES, Staging, map_for_writing, new_buffer, unmap};
use super::video::Converter;
use crate::resident::{Buffers, GpuFrame, GpuMesh};
use crate::ring::{Mapping, Memory, Ring, SLOTS};
use crate::texture::{Format, GpuTexture, Region};
use crate::{Device, RenderError};

/// A copy from a pixel buffer costs the CPU little, so its slices are larger.
const BUFFERED_SLICE_BYTES: usize = 8 * SLICE_BYTES;

/// A frame on its way up.
struct PendingFrame {
    slot: usize,
    /// Whether it was written straight into the slot's pixel buffer.
    is_buffered: bool,
    done: usize,
}

pub(super) struct Stream {
    pub ring: Arc<Ring>,
    pub frames: [Option<GpuFrame>; SLOTS],
    buffers: [Option<glow::Buffer>; SLOTS],
    /// A video's frames all pass through these.
    planes: Vec<GpuTexture>,
    rising: Option<PendingFrame>,
}

impl Stream {
    pub fn new(ring: Arc<Ring>) -> Self {
        Self { ring, frames: [None; SLOTS], buffers: [None; SLOTS], planes: Vec::new(), rising: None }
    }

    fn layout(&self) -> FrameLayout {
        *self.ring.layout.get().expect("the layout is set before the first frame is sent")
    }

    /// Begins on the next frame, unless one is rising. False if there is nothing to do.
    pub fn has_work(&mut self, device: &Device, gpu: usize) -> bool {
        if self.rising.is_none()
            && let Some(slot) = self.ring.take_filled(gpu)
        {
            let mut memory = self.ring.memory(slot);
            let buffer = self.buffers[slot].filter(|_| matches!(*memory, Memory::Mapped(_)));
            if let Some(buffer) = buffer {
                *memory = Memory::default();
                // SAFETY: the only `Mapping` of it was just dropped.
                unsafe { unmap(device, buffer) };
            }
            if let (Memory::Heap(bytes), None) = (&mut *memory, buffer) {
                // It is short only if it was written into a buffer of a context that has been lost since.
                bytes.resize(self.layout().bytes(), 0);
            }
            self.rising = Some(PendingFrame { slot, is_buffered: buffer.is_some(), done: 0 });
        }
        self.rising.is_some()
    }

    /// Makes the rising frame's texture or mesh, if this is its slot's first. True if it did.
    pub fn make_room(&mut self, device: &Device) -> Result<bool, RenderError> {
        let Some(slot) = self.rising.as_ref().map(|it| it.slot).filter(|&it| self.frames[it].is_none())
        else {
            return Ok(false);
        };
        self.frames[slot] = Some(match self.layout() {
            FrameLayout::Texture(shape) => GpuFrame::Texture(GpuTexture::shaped(device, shape)?),
            FrameLayout::Mesh { topology, vertices, indices } => {
                let buffers = Buffers::new(device, vertices, indices)?;
                GpuFrame::Mesh(GpuMesh { buffers, topology, first_index: 0, index_count: 0, summit_m: 0 })
            }
            FrameLayout::Yuv(video) => {
                let format = if video.bits > 8 { Format::TWO_BYTES } else { PixelFormat::R8.into() };
                for (size_px, _) in video.planes().skip(self.planes.len()) {
                    self.planes.push(GpuTexture::flat(device, format, size_px)?);
                }
                let shape = TextureShape::new_2d(video.size_px.x, video.size_px.y, PixelFormat::Srgba8);
                GpuFrame::Texture(GpuTexture::shaped(device, shape.with_mipmaps())?)
            }
        });
        Ok(true)
    }

    /// The part of a frame in which the byte `at` lies, and where that part goes.
    fn part(&self, frame: GpuFrame, at: usize) -> (Range<usize>, Destination) {
        let (layout, whole) =
            (self.layout(), |texture, size| Destination::Texture(texture, Region::whole(0, size)));
        match (layout, frame) {
            (FrameLayout::Texture(shape), GpuFrame::Texture(texture)) => {
                (0..shape.bytes(), whole(texture, shape.size_px))
            }
            (FrameLayout::Mesh { vertices, .. }, GpuFrame::Mesh(mesh)) => {
                match vertices * size_of::<Vertex>() {
                    end if at < end => (0..end, Destination::Buffer(mesh.buffers.vertices, 0)),
                    start => (start..layout.bytes(), Destination::Buffer(mesh.buffers.indices, 0)),
                }
            }
            (FrameLayout::Yuv(video), _) => {
                let mut planes = video.planes().zip(&self.planes);
                let ((size_px, bytes), &plane) =
                    planes.find(|(it, _)| it.1.contains(&at)).expect("it is within the frame");
                (bytes, whole(plane, size_px.extend(1)))
            }
            _ => unreachable!("a slot's frame is made from the layout"),
        }
    }

    /// Sends one slice of the rising frame. Returns its slot if that was the last.
    pub fn step(
        &mut self,
        device: &Device,
        staging: &mut Staging,
        converter: Option<&Converter>,
    ) -> Result<Option<usize>, RenderError> {
        let Some(PendingFrame { slot, is_buffered, done }) = self.rising.take() else { return Ok(None) };
        let frame = self.frames[slot].expect("`make_room` comes first");
        let (part, to) = self.part(frame, done);
        let length = match (self.buffers[slot].filter(|_| is_buffered), &*self.ring.memory(slot)) {
            (Some(buffer), _) => {
                let (to, length) = to.slice(done - part.start, (part.end - done).min(BUFFERED_SLICE_BYTES));
                to.copy_from_buffer(device, buffer, done, length);
                staging.bytes_sent += length as u64;
                length
            }
            (_, Memory::Heap(bytes)) if staging.is_direct() => {
                staging.send_whole(device, &bytes[part.clone()], to).map(|()| part.len())?
            }
            (_, Memory::Heap(bytes)) => staging.send(device, &bytes[part.clone()], done - part.start, to)?,
            (_, Memory::Mapped(_)) => unreachable!("a mapping is taken back when its frame begins to rise"),
        };
        if done + length < self.layout().bytes() {
            self.rising = Some(PendingFrame { slot, is_buffered, done: done + length });
            return Ok(None);
        }
        match (self.layout(), frame) {
            (FrameLayout::Yuv(video), GpuFrame::Texture(texture)) => {
                converter.expect("it is compiled before any video").convert(
                    device,
                    &video,
                    &self.planes,
                    texture,
                );
                texture.make_mipmaps(device);
            }
            (FrameLayout::Texture(shape), GpuFrame::Texture(texture)) if shape.mipmaps => {
                texture.make_mipmaps(device)
            }
            _ => {}
        }
        Ok(Some(slot))
    }

    /// Lets the slot's next frame be written straight into a pixel buffer.
    ///
    /// # Safety
    /// The GPU must have passed a fence that follows the slot's last `step`.
    pub unsafe fn lend_buffer(&mut self, device: &Device, slot: usize) -> Result<(), RenderError> {
        let bytes = self.layout().bytes();
        let buffer = self.buffers[slot].map_or_else(|| new_buffer(device, bytes, glow::STREAM_DRAW), Ok)?;
        self.buffers[slot] = Some(buffer);
        // SAFETY: the caller's promise. The `Mapping` is dropped before the buffer is unmapped or
        // deleted, and before the context ends: in `has_work`, `try_delete` and `drop`.
        let mapping = unsafe {
            Mapping::new(NonNull::slice_from_raw_parts(map_for_writing(device, buffer, 0, bytes)?, bytes))
        };
        *self.ring.memory(slot) = Memory::Mapped(mapping);
        Ok(())
    }

    /// Deletes its GL objects, unless a producer is still writing to one. No frame may still show it.
    pub fn try_delete(&mut self, gl: &glow::Context) -> bool {
        for slot in 0..SLOTS {
            if let Some(buffer) = self.buffers[slot] {
                let Some(mut memory) = self.ring.try_memory(slot) else { return false };
                (*memory, self.buffers[slot]) = (Memory::default(), None);
                // SAFETY: its only `Mapping` was just dropped.
                unsafe { gl.delete_buffer(buffer) };
            }
        }
        self.planes.drain(..).for_each(|plane| plane.delete(gl));
        for frame in self.frames.iter_mut().filter_map(Option::take) {
            match frame {
                GpuFrame::Texture(texture) => texture.delete(gl),
                GpuFrame::Mesh(mesh) => mesh.buffers.delete(gl),
            }
        }
        true
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        for slot in (0..SLOTS).filter(|&slot| self.buffers[slot].is_some()) {
            *self.ring.memory(slot) = Memory::default();
        }
    }
}
