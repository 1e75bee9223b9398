//! Carries out a plan: starts each pass's attachments, runs its steps, and ends them.

use eyepoint_scenegraph::{CASCADES, Color, DrawClass, Features, Place, TextureShape};
use glam::UVec2;
use glow::HasContext;

use super::state::StateCache;
use super::stock::Stock;
use super::targets::{blit, clear, confined_to, discard, draw_into, set_viewport, spoil};
use super::user_pass::Setting;
use super::{DrawCounts, Renderer, WindowFrame};
use crate::plan::{End, Kind, Part, Plan, Start, Step, Work};
use crate::program::{FINISH_BLOCK, unit};
use crate::{Policy, RenderError};

impl Renderer {
    pub(super) fn run_passes(
        &mut self,
        plan: &Plan<Work>,
        frame: WindowFrame,
        counts: &mut [DrawCounts],
    ) -> Result<(), RenderError> {
        let (storage, policy) =
            (|attachment: usize| plan.attachments[attachment].storage, frame.setup.effects.policy);
        let forget = |device: &_, framebuffer, kind| match policy {
            Policy::Planned => discard(device, framebuffer, kind),
            Policy::Garbage => spoil(device, framebuffer, kind),
            Policy::Naive => {}
        };
        for (place, pass) in plan.passes.iter().enumerate() {
            let framebuffer = self.framebuffers.of_pass(place);
            let background = match plan.steps[pass.steps[0]].work {
                Work::Scene { view, .. }
                    if let Some(color) = frame.lists[frame.setup.viewports[view].first_list].background =>
                {
                    color
                }
                _ => Color::BLACK,
            };
            for (action, framebuffer) in pass.actions.iter().filter_map(|action| Some((action, framebuffer?)))
            {
                let storage = storage(action.attachment);
                // In floats, alpha says how much of a pixel is to be tone-mapped, and a background is not.
                let alpha = f32::from(storage.kind != Kind::Color(eyepoint_scenegraph::PixelFormat::Rgba16F));
                draw_into(&self.device.gl, framebuffer, storage.size_px);
                match action.start {
                    Start::Clear => {
                        clear(&self.device, storage.kind, background.with_alpha(alpha).to_linear())
                    }
                    Start::DontCare => forget(&self.device, framebuffer, storage.kind),
                    Start::Load(_) => {}
                }
            }
            for &step in &pass.steps {
                self.run(plan, &plan.steps[step], framebuffer, frame, counts)?;
            }
            let ended = pass
                .actions
                .iter()
                .filter(|it| it.end == End::Discard)
                .filter_map(|it| Some((it.attachment, framebuffer?)));
            for (attachment, framebuffer) in
                ended.chain(pass.spent.iter().map(|&it| (it, self.framebuffers.alone(it))))
            {
                forget(&self.device, framebuffer, storage(attachment).kind);
            }
        }
        Ok(())
    }

    fn run(
        &mut self,
        plan: &Plan<Work>,
        step: &Step<Work>,
        framebuffer: Option<glow::Framebuffer>,
        WindowFrame { setup, lists, work, resident }: WindowFrame,
        counts: &mut [DrawCounts],
    ) -> Result<(), RenderError> {
        let (device, gl, framebuffers) = (&self.device, &self.device.gl, &self.framebuffers);
        let (stock, built_in) =
            (Stock { resident, picks: &work.picks, surfaces: &self.surfaces }, resident.built_in);
        let source = || (framebuffers.alone(step.reads[0]), plan.attachments[step.reads[0]].storage);
        let bound_px =
            step.bound.first().map(|bound| plan.attachments[bound.0].storage.size_px).unwrap_or_default();
        // An earlier step of this pass may have drawn to a part only.
        set_viewport(gl, UVec2::ZERO, bound_px);
        if let Work::ToneMap { view, .. } | Work::Overlay { view } | Work::WarpBlend { view } = step.work {
            // SAFETY: takes no pointers.
            unsafe {
                gl.bind_buffer_base(glow::UNIFORM_BUFFER, FINISH_BLOCK, Some(self.views[view].finish.buffer))
            };
        }
        let mut state = StateCache::new(gl, device.capabilities.supports_clip_control, setup.effects.is_hdr);
        match step.work {
            Work::Shadows { view } => {
                let (first, side_px) =
                    (setup.viewports[view].first_cascade.unwrap_or_default(), bound_px / 2);
                for (cascade, list) in (0..).zip(first..first + CASCADES) {
                    set_viewport(gl, UVec2::new(cascade % 2, cascade / 2) * side_px, side_px);
                    self.scenes[list].draw(
                        device,
                        &mut state,
                        &lists[list],
                        stock,
                        Part::Casters,
                        &mut counts[view],
                    )?;
                }
            }
            Work::Scene { view, part } => {
                built_in.noise.bind(gl, unit::NOISE);
                // SAFETY: takes no pointers.
                unsafe { gl.bind_sampler(unit::NOISE, Some(self.tiling_sampler)) };
                for &input in &step.reads {
                    let is_shadow_map = plan.attachments[input].storage.kind == Kind::Depth;
                    let unit = if is_shadow_map { unit::SHADOW_MAP } else { unit::SOURCE };
                    framebuffers.texture(input).bind(gl, unit);
                    // SAFETY: takes no pointers.
                    unsafe { gl.bind_sampler(unit, is_shadow_map.then_some(self.shadow_sampler)) };
                }
                for (face, list) in setup.viewports[view].faces.iter().zip(setup.viewports[view].lists()) {
                    set_viewport(gl, face.corner_px, face.size_px);
                    confined_to(gl, lists[list].portion, || {
                        self.scenes[list].draw(
                            device,
                            &mut state,
                            &lists[list],
                            stock,
                            part,
                            &mut counts[view],
                        )
                    })?;
                }
            }
            Work::Overlay { view } => {
                let drawing = &lists[setup.viewports[view].first_list].overlay;
                counts[view].draw_calls += self.views[view].overlay.draw(device, drawing, stock);
            }
            Work::DepthInMetres { view } | Work::ToneMap { view, .. } => {
                self.scenes[setup.viewports[view].first_list].bind_block(gl);
                framebuffers.texture(step.reads[0]).bind(gl, unit::SOURCE);
                state.program(match step.work {
                    Work::ToneMap { of_depth, .. } => built_in.tone_map[usize::from(of_depth)],
                    _ => built_in.depth_in_metres,
                });
                self.cover.draw(gl);
            }
            Work::WarpBlend { view } => {
                let viewport = &setup.viewports[view];
                if let (Some(correction), Some([corner, size_px])) = (viewport.correction, viewport.place_px)
                    && let Some(mesh) = stock.mesh(correction.mesh)
                {
                    set_viewport(gl, corner.with_y(bound_px.y.saturating_sub(corner.y + size_px.y)), size_px);
                    let picture = framebuffers.texture(step.reads[0]);
                    picture.bind(gl, unit::SOURCE);
                    // A mask that is absent is not read, but its unit must still hold something.
                    for (unit, mask) in (0..).zip(correction.masks) {
                        mask.and_then(|mask| stock.texture(mask)).unwrap_or(picture).bind(gl, unit);
                        // SAFETY: takes no pointers.
                        unsafe { gl.bind_sampler(unit, None) };
                    }
                    state.class(DrawClass::Opaque, Features::default());
                    state.depth_test(false);
                    state.faces(true, false);
                    state.program(built_in.warp_blend);
                    self.cover.draw_mesh(&mut state, gl, mesh);
                }
            }
            Work::User { job, ref inputs } => {
                let planned = |place| {
                    inputs.iter().position(|&it| it == place).map(|at| framebuffers.texture(step.reads[at]))
                };
                let setting = Setting { device, cover: &self.cover, work, resident, planned: &planned };
                self.user_passes.run(&setting, &work.passes[job], &mut self.surfaces, bound_px)?;
            }
            Work::Copy { at_px, flips } => {
                blit(device, source(), framebuffer, [at_px, source().1.size_px], flips)
            }
            Work::Snapshot { read, flips } => {
                if let ((place, true), (_, storage)) = (work.reads[read], source())
                    && let Kind::Color(format) = storage.kind
                {
                    let into = self.surfaces.turn(
                        device,
                        place,
                        TextureShape::new_2d(storage.size_px.x, storage.size_px.y, format),
                    )?;
                    blit(device, source(), Some(into), [UVec2::ZERO, storage.size_px], flips);
                }
            }
            Work::ToTexture { target } => {
                if let Some(&shape) = resident.targets.get(&target) {
                    let into = self.surfaces.turn(device, Place::Texture(target), shape)?;
                    blit(device, source(), Some(into), [UVec2::ZERO, shape.size_px.truncate()], true);
                    self.surfaces.finish(device, target, shape);
                }
            }
            Work::Present if self.has_window => {
                blit(device, source(), None, [UVec2::ZERO, setup.size_px], false)
            }
            Work::Present | Work::Blank => {}
        }
        if let Work::Shadows { view } | Work::Scene { view, .. } = step.work {
            counts[view].state_changes += state.changes;
        }
        Ok(())
    }
}
