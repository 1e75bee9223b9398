//! Runs users' passes.

use eyepoint_scenegraph::{FrameWork, PassJob, Place};
use glam::UVec2;
use glow::HasContext;
use rustc_hash::FxHashMap;

use super::Cover;
use super::stock::Stock;
use super::surfaces::{Surfaces, storage_of};
use super::targets::{blit, draw_into};
use crate::texture::GpuTexture;
use crate::{Device, RenderError, Resident};

pub(super) struct UserPasses {
    window: usize,
    /// Depth may be infinite, which does not filter.
    unfiltered: glow::Sampler,
    /// By pass: the version that this window ran last.
    versions: FxHashMap<u64, u64>,
}

/// What a pass runs among.
pub(super) struct Setting<'a> {
    pub device: &'a Device,
    pub cover: &'a Cover,
    pub work: &'a FrameWork,
    pub resident: &'a Resident,
    /// The texture behind a view's colour or depth.
    pub planned: &'a dyn Fn(Place) -> Option<GpuTexture>,
}

impl UserPasses {
    pub fn new(device: &Device, window: usize) -> Result<Self, RenderError> {
        Ok(Self {
            window,
            unfiltered: device.clamped_sampler(glow::NEAREST, &[])?,
            versions: FxHashMap::default(),
        })
    }

    /// Forgets passes that have gone.
    pub fn keep_only(&mut self, passes: &[PassJob]) {
        if self.versions.len() > passes.len() {
            self.versions.retain(|&number, _| passes.binary_search_by_key(&number, |job| job.number).is_ok());
        }
    }

    /// Runs a pass, into its target or else into the bound framebuffer, which is `view_px` in size.
    pub fn run(
        &mut self,
        setting: &Setting,
        job: &PassJob,
        surfaces: &mut Surfaces,
        view_px: UVec2,
    ) -> Result<(), RenderError> {
        let (device, gl, resident) = (setting.device, &setting.device.gl, setting.resident);
        let Some(shader) = resident.shaders.get(&job.shader) else { return Ok(()) };
        if self.versions.insert(job.number, job.version) == Some(job.version) {
            return Ok(());
        }
        puffin::profile_scope!("pass", shader.name.as_str());
        let fault = |why: String| RenderError(format!("{}: {why}", shader.name));
        let shape =
            if let Place::Texture(id) = job.output { resident.targets.get(&id).copied() } else { None };
        let (program, declared) = &shader.by_window[self.window];
        // The inputs are found first, since the target may be one of them.
        let mut inputs = [None; 16];
        for (input, sampler) in inputs.iter_mut().zip(declared.iter().filter(|it| it.is_sampler())) {
            let name = &sampler.name;
            let given = setting.work.inputs[job.inputs.clone()].iter().find(|input| *input.0 == **name);
            let &(_, place) = given
                .ok_or_else(|| fault(format!("its pass gives no `{name}`; add `.reading(\"{name}\", …)`")))?;
            let texture = match place {
                Place::Texture(id) => Stock { resident, picks: &setting.work.picks, surfaces }.texture(id),
                _ => (setting.planned)(place),
            };
            if texture.is_some_and(|it| (it.target == glow::TEXTURE_3D) != (sampler.kind == glow::SAMPLER_3D))
            {
                return Err(fault(format!(
                    "`{name}` and the texture that its pass gives are not both 2D or both 3D"
                )));
            }
            *input =
                texture.map(|texture| (texture, matches!(place, Place::Depth(_)).then_some(self.unfiltered)));
        }
        let mut size_px = view_px;
        if let Some(shape) = shape {
            let (old, storage) = (surfaces.framebuffer(job.output), storage_of(shape));
            let new = surfaces.turn(device, job.output, shape)?;
            if let Some(old) = old.filter(|_| shader.discards) {
                blit(device, (old, storage), Some(new), [UVec2::ZERO, storage.size_px], false);
                draw_into(gl, new, storage.size_px);
            }
            size_px = storage.size_px;
        }
        // SAFETY: takes no pointers.
        unsafe {
            gl.use_program(Some(*program));
            for (unit, (texture, sampler)) in
                (0..).zip(inputs).filter_map(|(unit, input)| Some((unit, input?)))
            {
                texture.bind(gl, unit);
                gl.bind_sampler(unit, sampler);
            }
        }
        let built_in =
            [("size_px", size_px.as_vec2().into()), ("eyepoint_rows_rise", shape.is_none().into())];
        for uniform in declared.iter().filter(|it| !it.is_sampler()) {
            uniform.set(gl, &setting.work.values[job.values.clone()], built_in).map_err(fault)?;
        }
        setting.cover.draw(gl);
        // The built-in shaders' own textures have no samplers.
        for (unit, (texture, _)) in (0..).zip(inputs).filter_map(|(unit, input)| Some((unit, input?))) {
            crate::texture::unbind(gl, unit, texture.target);
            // SAFETY: takes no pointers.
            unsafe { gl.bind_sampler(unit, None) };
        }
        if let (Place::Texture(id), Some(shape)) = (job.output, shape) {
            surfaces.finish(device, id, shape);
        }
        Ok(())
    }
}
