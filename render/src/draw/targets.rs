//! The memory and framebuffers behind a plan's attachments.

use eyepoint_scenegraph::{Portion, TextureData};
use glam::UVec2;
use glow::HasContext;

use crate::plan::{AttachmentId, Kind, Plan, Storage};
use crate::texture::{Format, GpuTexture};
use crate::{Device, RenderError};

#[derive(Clone, Copy)]
enum Image {
    Texture(GpuTexture),
    Multisampled(glow::Renderbuffer),
}

#[derive(Default)]
pub(super) struct Framebuffers {
    /// By storage, each with a framebuffer that has it alone. `None` for what its step manages.
    images: Vec<Option<(Storage, Image, glow::Framebuffer)>>,
    homes: Vec<Option<usize>>,
    by_pass: Vec<Option<glow::Framebuffer>>,
}

fn point(kind: Kind) -> u32 {
    if kind == Kind::Depth { glow::DEPTH_ATTACHMENT } else { glow::COLOR_ATTACHMENT0 }
}

fn new_image(device: &Device, storage: Storage) -> Result<Image, RenderError> {
    let (gl, Storage { kind, size_px, samples, in_tile }) = (&device.gl, storage);
    let most = device.capabilities.max_texture_px;
    if size_px.max_element() > most {
        return Err(
            format!("{}×{} pixels is over this GPU's limit of {most} a side", size_px.x, size_px.y).into()
        );
    }
    let format = match kind {
        Kind::Color(format) => format.into(),
        _ => Format::depth(device.capabilities.supports_clip_control),
    };
    if samples == 1 || in_tile && kind != Kind::Depth {
        return GpuTexture::flat(device, format, size_px).map(Image::Texture);
    }
    // SAFETY: takes no pointers.
    unsafe {
        let (buffer, [width, height]) = (gl.create_renderbuffer()?, size_px.as_ivec2().to_array());
        gl.bind_renderbuffer(glow::RENDERBUFFER, Some(buffer));
        match device.in_tile.filter(|_| in_tile) {
            Some((allocate, _)) => allocate(glow::RENDERBUFFER, samples as i32, format.sized, width, height),
            None => gl.renderbuffer_storage_multisample(
                glow::RENDERBUFFER,
                samples as i32,
                format.sized,
                width,
                height,
            ),
        }
        Ok(Image::Multisampled(buffer))
    }
}

fn new_framebuffer(device: &Device, images: &[(Storage, Image)]) -> Result<glow::Framebuffer, RenderError> {
    let gl = &device.gl;
    // SAFETY: takes no pointers.
    unsafe {
        let framebuffer = gl.create_framebuffer()?;
        gl.bind_framebuffer(glow::FRAMEBUFFER, Some(framebuffer));
        for &(Storage { kind, samples, in_tile, .. }, image) in images {
            match image {
                Image::Texture(it) if let Some((_, attach)) = device.in_tile.filter(|_| in_tile) => {
                    attach(glow::FRAMEBUFFER, point(kind), it.target, it.name.0.get(), 0, samples as i32);
                }
                Image::Texture(it) => {
                    gl.framebuffer_texture_2d(glow::FRAMEBUFFER, point(kind), it.target, Some(it.name), 0)
                }
                Image::Multisampled(it) => {
                    gl.framebuffer_renderbuffer(glow::FRAMEBUFFER, point(kind), glow::RENDERBUFFER, Some(it))
                }
            }
        }
        if images.iter().all(|image| image.0.kind == Kind::Depth) {
            gl.draw_buffers(&[glow::NONE]);
            gl.read_buffer(glow::NONE);
        }
        device.check("making a render target")?;
        match gl.check_framebuffer_status(glow::FRAMEBUFFER) {
            glow::FRAMEBUFFER_COMPLETE => Ok(framebuffer),
            _ => {
                Err(format!("the driver cannot draw into {:?}; try `msaa = 1` in [graphics]", images[0].0)
                    .into())
            }
        }
    }
}

/// A framebuffer with one texture as its colour.
pub(super) fn framebuffer_of(
    device: &Device,
    storage: Storage,
    texture: GpuTexture,
) -> Result<glow::Framebuffer, RenderError> {
    new_framebuffer(device, &[(storage, Image::Texture(texture))])
}

impl Framebuffers {
    /// Makes what a plan needs, keeping the memory that it has in common with the last.
    pub fn rebuild<W>(&mut self, device: &Device, plan: &Plan<W>) -> Result<(), RenderError> {
        let gl = &device.gl;
        let mut old: Vec<_> = self.images.drain(..).flatten().collect();
        for &storage in &plan.storages {
            self.images.push(match old.iter().position(|image| image.0 == storage) {
                Some(kept) => Some(old.swap_remove(kept)),
                None if storage.kind.is_self_managed() => None,
                None => {
                    let image = new_image(device, storage)?;
                    Some((
                        storage,
                        image,
                        new_framebuffer(device, &[(Storage { in_tile: false, ..storage }, image)])?,
                    ))
                }
            });
        }
        // SAFETY: takes no pointers, and deletes only what it made.
        unsafe {
            self.by_pass.drain(..).flatten().for_each(|framebuffer| gl.delete_framebuffer(framebuffer));
            for (_, image, framebuffer) in old {
                gl.delete_framebuffer(framebuffer);
                match image {
                    Image::Texture(texture) => texture.delete(gl),
                    Image::Multisampled(buffer) => gl.delete_renderbuffer(buffer),
                }
            }
        }
        self.homes.clone_from(&plan.homes);
        for pass in &plan.passes {
            let images: Vec<_> = pass
                .actions
                .iter()
                .filter_map(|it| self.image(it.attachment))
                .map(|it| (it.0, it.1))
                .collect();
            self.by_pass.push((!images.is_empty()).then(|| new_framebuffer(device, &images)).transpose()?);
        }
        Ok(())
    }

    fn image(&self, attachment: AttachmentId) -> Option<(Storage, Image, glow::Framebuffer)> {
        self.images[self.homes[attachment].expect("whatever a pass touches has memory")]
    }

    /// `None` for a pass that draws to none of the plan's attachments.
    pub fn of_pass(&self, pass: usize) -> Option<glow::Framebuffer> {
        self.by_pass[pass]
    }

    /// A framebuffer with this attachment alone.
    pub fn alone(&self, attachment: AttachmentId) -> glow::Framebuffer {
        self.image(attachment).expect("only the plan's own attachments are copied").2
    }

    pub fn texture(&self, attachment: AttachmentId) -> GpuTexture {
        match self.image(attachment) {
            Some((_, Image::Texture(texture), _)) => texture,
            _ => unreachable!("samples are resolved before they are read"),
        }
    }
}

/// Draws into a framebuffer from here on.
pub(super) fn draw_into(gl: &glow::Context, framebuffer: glow::Framebuffer, size_px: UVec2) {
    // SAFETY: takes no pointers.
    unsafe { gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, Some(framebuffer)) };
    set_viewport(gl, UVec2::ZERO, size_px);
}

/// `corner_px` is from the bottom left.
pub(super) fn set_viewport(gl: &glow::Context, corner_px: UVec2, size_px: UVec2) {
    // SAFETY: takes no pointers.
    unsafe { gl.viewport(corner_px.x as i32, corner_px.y as i32, size_px.x as i32, size_px.y as i32) };
}

/// Opens only a rectangle to drawing, given by its bottom left corner and its size; or with none, all.
pub(super) fn set_scissor(gl: &glow::Context, rectangle: Option<[UVec2; 2]>) {
    super::state::set(gl, glow::SCISSOR_TEST, rectangle.is_some());
    if let Some([corner, size]) = rectangle.map(|it| it.map(|it| it.as_ivec2())) {
        // SAFETY: takes no pointers.
        unsafe { gl.scissor(corner.x, corner.y, size.x, size.y) };
    }
}

/// The rectangle that a portion is confined to, if it is.
pub(super) fn rows_of(portion: Portion) -> Option<[UVec2; 2]> {
    let Portion::Rows { start, end, of } = portion else { return None };
    Some([UVec2::new(0, of - end), UVec2::new(TextureData::MAX_SIDE_PX, end - start)])
}

/// Fills an attachment with what no picture should show, as a GPU may after a discard.
pub(super) fn spoil(device: &Device, framebuffer: glow::Framebuffer, kind: Kind) {
    // SAFETY: each slice is as long as its buffer needs.
    unsafe {
        device.gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, Some(framebuffer));
        device.gl.depth_mask(true);
        match kind {
            Kind::Depth => device.gl.clear_buffer_f32_slice(glow::DEPTH, 0, &[0.37]),
            _ => device.gl.clear_buffer_f32_slice(glow::COLOR, 0, &[0.83, 0.11, 0.59, 0.4]),
        }
    }
}

/// Clears an attachment of the bound framebuffer: depth to the far plane.
pub(super) fn clear(device: &Device, kind: Kind, color: [f32; 4]) {
    let farthest = if device.capabilities.supports_clip_control { 0.0 } else { 1.0 };
    // SAFETY: each slice is as long as its buffer needs.
    unsafe {
        if kind == Kind::Depth {
            device.gl.depth_mask(true);
            device.gl.clear_buffer_f32_slice(glow::DEPTH, 0, &[farthest]);
        } else {
            device.gl.clear_buffer_f32_slice(glow::COLOR, 0, &color);
        }
    }
}

/// Tells the driver that an attachment's content is not needed. The framebuffer is left bound.
pub(super) fn discard(device: &Device, framebuffer: glow::Framebuffer, kind: Kind) {
    // SAFETY: the entry point is called only where it is present.
    unsafe {
        device.gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, Some(framebuffer));
        if device.capabilities.supports_invalidate {
            device.gl.invalidate_framebuffer(glow::DRAW_FRAMEBUFFER, &[point(kind)]);
        }
    }
}

/// Copies a whole image to a corner, counted from the bottom left, and a size. `None` is the window.
pub(super) fn blit(
    device: &Device,
    (from, storage): (glow::Framebuffer, Storage),
    into: Option<glow::Framebuffer>,
    [corner_px, size_px]: [UVec2; 2],
    flips: bool,
) {
    let [size, start, end] = [storage.size_px, corner_px, corner_px + size_px].map(|it| it.as_ivec2());
    let (bottom, top) = if flips { (end.y, start.y) } else { (start.y, end.y) };
    let mask = if storage.kind == Kind::Depth { glow::DEPTH_BUFFER_BIT } else { glow::COLOR_BUFFER_BIT };
    let filter = if size_px == storage.size_px { glow::NEAREST } else { glow::LINEAR };
    // Samples are averaged in linear light. Otherwise the bytes are copied as they are.
    super::encode_srgb(device, storage.stored_samples() > 1);
    // SAFETY: takes no pointers.
    unsafe {
        device.gl.bind_framebuffer(glow::READ_FRAMEBUFFER, Some(from));
        device.gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, into);
        if into.is_some() || device.window_is_there() {
            device.gl.blit_framebuffer(0, 0, size.x, size.y, start.x, bottom, end.x, top, mask, filter);
        }
    }
    super::encode_srgb(device, true);
}
