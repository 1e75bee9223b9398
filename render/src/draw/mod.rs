//! Draws one window: runs its passes over its views' display lists.

mod instances;
mod overlay;
mod scene;
mod state;
mod targets;
mod view_block;

use eyepoint_scenegraph::{Color, DisplayList, Sky};
use glam::UVec2;
use glow::HasContext;

pub(crate) use overlay::glyph_atlas;

use crate::device::Format;
use crate::passes::{Pass, Plan, TargetId, Work};
use crate::program::{VIEW_BLOCK, unit};
use crate::{Device, RenderError, Resident, Snapshot};
use overlay::OverlayPass;
use scene::ScenePass;
use state::set;
use targets::{Framebuffers, blit};
use view_block::ViewBlock;

/// Where a view goes in its window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Viewport {
    /// From the window's top left corner.
    pub top_left_px: UVec2,
    /// At least one pixel each way.
    pub size_px: UVec2,
}

/// A window's layout.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WindowSetup {
    /// At least one pixel each way.
    pub size_px: UVec2,
    /// One for each view. Later ones cover earlier ones.
    pub viewports: Vec<Viewport>,
}

/// What drawing one view took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DrawCounts {
    /// GL draw calls; a multi-draw counts once.
    pub draw_calls: u32,
    /// Changes of program, block, texture, sampler, buffer or fixed-function state.
    pub state_changes: u32,
}

/// One window's GL objects.
pub struct Renderer {
    device: Device,
    samples: u32,
    has_window: bool,
    setup: WindowSetup,
    plan: Plan,
    framebuffers: Framebuffers,
    snapshot_framebuffer: glow::Framebuffer,
    /// By view, with the buffer of its `ViewBlock`.
    scenes: Vec<(ScenePass, glow::Buffer)>,
    overlay: OverlayPass,
}

impl Renderer {
    /// `samples` is lowered to what the GPU has. Without a window, pictures stay offscreen.
    pub fn new(device: Device, samples: u32, has_window: bool) -> Result<Self, RenderError> {
        let gl = &device.gl;
        // SAFETY: takes no pointers.
        let snapshot_framebuffer = unsafe {
            match device.clip_control {
                Some(clip_control) => {
                    clip_control(glow::LOWER_LEFT, glow::ZERO_TO_ONE);
                    gl.depth_func(glow::GEQUAL);
                }
                None => gl.depth_func(glow::LEQUAL),
            }
            gl.polygon_offset(0.5, 2.0);
            gl.blend_func_separate(glow::SRC_ALPHA, glow::ONE_MINUS_SRC_ALPHA, glow::ZERO, glow::ONE);
            gl.disable(glow::DITHER);
            if !device.capabilities.is_embedded {
                gl.enable(glow::PROGRAM_POINT_SIZE);
            }
            gl.create_framebuffer()?
        };
        Ok(Self {
            samples: samples.min(device.capabilities.max_samples),
            has_window,
            setup: WindowSetup::default(),
            plan: Plan::default(),
            framebuffers: Framebuffers::default(),
            snapshot_framebuffer,
            scenes: Vec::new(),
            overlay: OverlayPass::new(&device)?,
            device,
        })
    }

    /// The context that it draws with.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Plans the passes and makes their targets, unless the layout is unchanged.
    pub fn lay_out(&mut self, setup: &WindowSetup) -> Result<(), RenderError> {
        if *setup != self.setup {
            self.plan = Plan::for_window(setup, self.samples)?;
            self.framebuffers.rebuild(&self.device, &self.plan.targets)?;
            while self.scenes.len() < setup.viewports.len() {
                // SAFETY: takes no pointers.
                let block = unsafe { self.device.gl.create_buffer()? };
                self.scenes.push((ScenePass::new(&self.device)?, block));
            }
            self.setup = setup.clone();
        }
        Ok(())
    }

    /// Issues a frame, from one list a viewport. `resident` must be held until the GPU is done.
    pub fn draw(
        &mut self,
        lists: &[DisplayList],
        resident: &Resident,
        counts: &mut [DrawCounts],
        mut snapshot: Option<&mut Snapshot>,
    ) -> Result<(), RenderError> {
        let device = &self.device;
        self.encode_srgb(true);
        for Pass { work, clear_before, discard_after } in &self.plan.passes {
            let background = match work {
                Work::Scene { view, .. } if let Sky::Plain(color) = lists[*view].environment.sky => color,
                _ => Color::BLACK,
            };
            for &attachment in clear_before {
                self.framebuffers.clear(device, attachment, background.with_alpha(1.0).to_linear());
            }
            match *work {
                Work::Scene { view, into } => {
                    self.begin_view(&lists[view], self.scenes[view].1, into);
                    counts[view] = self.scenes[view].0.draw(device, &lists[view], resident)?;
                }
                // It follows its view's scene pass, whose target and block are still bound.
                Work::Overlay { view, .. } => {
                    counts[view].draw_calls += self.overlay.draw(device, &lists[view].overlay, resident);
                }
                Work::Copy { from, into, at_px } => {
                    let size_px = self.plan.targets[from].size_px;
                    blit(device, self.framebuffers.get(from), self.framebuffers.get(into), size_px, at_px);
                }
                Work::Output { from } => self.output(from, snapshot.take())?,
            }
            discard_after.iter().for_each(|&attachment| self.framebuffers.discard(device, attachment));
        }
        device.check("drawing")
    }

    /// GLES always converts; desktop GL is told to.
    fn encode_srgb(&self, on: bool) {
        if !self.device.capabilities.is_embedded {
            set(&self.device.gl, glow::FRAMEBUFFER_SRGB, on);
        }
    }

    fn begin_view(&self, list: &DisplayList, block: glow::Buffer, into: TargetId) {
        let (gl, size_px) = (&self.device.gl, self.plan.targets[into].size_px);
        let values = ViewBlock::new(list, size_px, self.device.capabilities.supports_clip_control);
        // SAFETY: the slice is copied before the call returns.
        unsafe {
            gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, self.framebuffers.get(into));
            gl.viewport(0, 0, size_px.x as i32, size_px.y as i32);
            gl.bind_buffer_base(glow::UNIFORM_BUFFER, VIEW_BLOCK, Some(block));
            gl.buffer_data_u8_slice(glow::UNIFORM_BUFFER, bytemuck::bytes_of(&values), glow::STREAM_DRAW);
        }
    }

    fn output(&self, from: TargetId, snapshot: Option<&mut Snapshot>) -> Result<(), RenderError> {
        let (device, picture, size_px) = (&self.device, self.framebuffers.get(from), self.setup.size_px);
        // The picture is already encoded, so its bytes are copied as they are.
        self.encode_srgb(false);
        if let Some(snapshot) = snapshot {
            let gl = &device.gl;
            // SAFETY: takes no pointers. Holding the snapshot gives sole use of its texture.
            unsafe {
                if snapshot.size_px != size_px {
                    snapshot.texture.take().inspect(|&old| gl.delete_texture(old));
                    gl.active_texture(glow::TEXTURE0 + unit::SCRATCH);
                    snapshot.texture = Some(device.new_texture(Format::SRGB, size_px.x, size_px.y)?);
                    snapshot.size_px = size_px;
                }
                gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, Some(self.snapshot_framebuffer));
                gl.framebuffer_texture_2d(
                    glow::DRAW_FRAMEBUFFER,
                    glow::COLOR_ATTACHMENT0,
                    glow::TEXTURE_2D,
                    snapshot.texture,
                    0,
                );
            }
            blit(device, picture, Some(self.snapshot_framebuffer), size_px, UVec2::ZERO);
            snapshot.filled = Some(device.fence()?);
        }
        if self.has_window {
            blit(device, picture, None, size_px, UVec2::ZERO);
        }
        Ok(())
    }
}
