//! The framebuffers behind a plan's targets.

use glam::UVec2;
use glow::HasContext;

use crate::passes::{Attachment, Target, TargetId};
use crate::{Device, RenderError};

#[derive(Default)]
pub(super) struct Framebuffers {
    by_target: Vec<glow::Framebuffer>,
    storage: Vec<glow::Renderbuffer>,
}

impl Framebuffers {
    /// Replaces all framebuffers.
    pub fn rebuild(&mut self, device: &Device, targets: &[Target]) -> Result<(), RenderError> {
        let (gl, capabilities) = (&device.gl, &device.capabilities);
        // Logarithmic depth is evenly spread, and gains nothing from floats.
        let depth_format = if capabilities.supports_clip_control {
            glow::DEPTH_COMPONENT32F
        } else {
            glow::DEPTH_COMPONENT24
        };
        // SAFETY: takes no pointers, and deletes only what it made.
        unsafe {
            self.by_target.drain(..).for_each(|old| gl.delete_framebuffer(old));
            self.storage.drain(..).for_each(|old| gl.delete_renderbuffer(old));
            for target in targets {
                let UVec2 { x: width, y: height } = target.size_px;
                if width.max(height) > capabilities.max_texture_px {
                    let most = capabilities.max_texture_px;
                    return Err(
                        format!("{width}×{height} pixels is over this GPU's limit of {most} a side").into()
                    );
                }
                let framebuffer = gl.create_framebuffer()?;
                self.by_target.push(framebuffer);
                gl.bind_framebuffer(glow::FRAMEBUFFER, Some(framebuffer));
                let attachments =
                    [(glow::COLOR_ATTACHMENT0, glow::SRGB8_ALPHA8), (glow::DEPTH_ATTACHMENT, depth_format)];
                for &(point, format) in &attachments[..1 + usize::from(target.has_depth)] {
                    let storage = gl.create_renderbuffer()?;
                    self.storage.push(storage);
                    let samples = if target.samples > 1 { target.samples as i32 } else { 0 };
                    gl.bind_renderbuffer(glow::RENDERBUFFER, Some(storage));
                    gl.renderbuffer_storage_multisample(
                        glow::RENDERBUFFER,
                        samples,
                        format,
                        width as i32,
                        height as i32,
                    );
                    gl.framebuffer_renderbuffer(glow::FRAMEBUFFER, point, glow::RENDERBUFFER, Some(storage));
                }
                device.check("making a render target")?;
                if gl.check_framebuffer_status(glow::FRAMEBUFFER) != glow::FRAMEBUFFER_COMPLETE {
                    return Err(format!(
                        "the driver cannot draw into {target:?}; try `msaa = 1` in [graphics]"
                    )
                    .into());
                }
            }
        }
        Ok(())
    }

    pub fn get(&self, target: TargetId) -> Option<glow::Framebuffer> {
        Some(self.by_target[target])
    }

    pub fn clear(&self, device: &Device, attachment: Attachment, color: [f32; 4]) {
        let (Attachment::Color(target) | Attachment::Depth(target)) = attachment;
        let farthest = if device.capabilities.supports_clip_control { 0.0 } else { 1.0 };
        // SAFETY: each slice is as long as its buffer needs.
        unsafe {
            device.gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, self.get(target));
            if let Attachment::Color(_) = attachment {
                device.gl.clear_buffer_f32_slice(glow::COLOR, 0, &color);
            } else {
                device.gl.depth_mask(true);
                device.gl.clear_buffer_f32_slice(glow::DEPTH, 0, &[farthest]);
            }
        }
    }

    pub fn discard(&self, device: &Device, attachment: Attachment) {
        let (target, point) = match attachment {
            Attachment::Color(target) => (target, glow::COLOR_ATTACHMENT0),
            Attachment::Depth(target) => (target, glow::DEPTH_ATTACHMENT),
        };
        if device.capabilities.supports_invalidate {
            // SAFETY: the entry point is present.
            unsafe {
                device.gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, self.get(target));
                device.gl.invalidate_framebuffer(glow::DRAW_FRAMEBUFFER, &[point]);
            }
        }
    }
}

/// Copies a whole colour image. `None` is the window.
pub(super) fn blit(
    device: &Device,
    from: Option<glow::Framebuffer>,
    into: Option<glow::Framebuffer>,
    size_px: UVec2,
    at_px: UVec2,
) {
    let (size, at) = (size_px.as_ivec2(), at_px.as_ivec2());
    let end = at + size;
    // SAFETY: takes no pointers.
    unsafe {
        device.gl.bind_framebuffer(glow::READ_FRAMEBUFFER, from);
        device.gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, into);
        device.gl.blit_framebuffer(
            0,
            0,
            size.x,
            size.y,
            at.x,
            at.y,
            end.x,
            end.y,
            glow::COLOR_BUFFER_BIT,
            glow::NEAREST,
        );
    }
}
