//! Compiles what each upload will need, in a context that draws no frames.

use std::sync::{Arc, LazyLock};

use eyepoint_scenegraph::{AssetId, Features, FrameLayout, Image, ShaderText, TextureData};
use rustc_hash::FxHashSet;

use crate::draw::glyph_atlas;
use crate::program::{Shader, compile};
use crate::resident::{BuiltIn, Linked};
use crate::upload::upload_now;
use crate::user_shader::UserProgram;
use crate::variants::{as_caster, in_clear_air};
use crate::{Compiled, Device, RenderError, SharedPrograms, Upload};

static NOISE: LazyLock<Image> = LazyLock::new(|| Image::new(crate::noise::noise()));

/// Knows which shaders a share group has. Whatever it returns has passed a fence.
#[derive(Default)]
pub struct Compiler {
    surfaces: FxHashSet<Features>,
    /// Any material may be put on a skinned mesh, so the first such mesh doubles the shaders.
    has_deformed_meshes: bool,
    has_video: bool,
    has_shadows: bool,
}

impl Compiler {
    /// For windows with shadows, or without.
    pub fn new(has_shadows: bool) -> Self {
        Self { has_shadows, ..Self::default() }
    }

    /// Makes the built-in shaders and the font.
    pub fn basics(device: &Device) -> Result<SharedPrograms, RenderError> {
        let built_in = BuiltIn {
            sky: compile(device, Shader::Sky)?,
            overlay: compile(device, Shader::Overlay)?,
            depth_in_metres: compile(device, Shader::DepthInMetres)?,
            tone_map: [
                compile(device, Shader::ToneMap { of_depth: false })?,
                compile(device, Shader::ToneMap { of_depth: true })?,
            ],
            warp_blend: compile(device, Shader::WarpBlend)?,
            pattern: compile(device, Shader::Pattern)?,
            clear: upload_now(device, &Image::new(TextureData::linear(1, 1, vec![0; 4])))?,
            glyphs: upload_now(device, &Image::new(glyph_atlas()))?,
            noise: upload_now(device, &NOISE)?,
        };
        device.finish().map(|()| SharedPrograms(built_in))
    }

    /// The programs that must be published with `upload` or before it.
    pub fn prepare(&mut self, device: &Device, upload: &Upload) -> Result<Vec<Compiled>, RenderError> {
        let mut wanted = Vec::new();
        let mut compiled = Vec::new();
        match upload {
            Upload::Material(_, info) => wanted.push(info.features),
            Upload::Mesh(_, mesh) if !mesh.deformation.is_empty() && !self.has_deformed_meshes => {
                self.has_deformed_meshes = true;
                wanted.extend(&self.surfaces);
            }
            Upload::Stream(_, ring)
                if ring.layout.get().is_none_or(|it| matches!(it, FrameLayout::Yuv(_)))
                    && !self.has_video =>
            {
                self.has_video = true;
                compiled.push(Compiled(Linked::Video(compile(device, Shader::Video)?)));
            }
            _ => {}
        }
        for plain in wanted {
            let bent = (self.has_deformed_meshes
                && ![Features::VOLUME, Features::LIGHTS, Features::TERRAIN].iter().any(|&it| plain.has(it)))
            .then(|| plain.with(Features::DEFORMED));
            let (seen, has_shadows) = ([plain].into_iter().chain(bent), self.has_shadows);
            let casters =
                seen.clone().filter_map(as_caster).filter(|_| has_shadows && !plain.has(Features::CASTER));
            let all = seen.flat_map(|features| [features, in_clear_air(features)]).chain(casters);
            for features in all.filter(|&features| self.surfaces.insert(features)) {
                compiled.push(Compiled(Linked::Surface(
                    features,
                    compile(device, Shader::Surface { features, has_shadows })?,
                )));
            }
        }
        if !compiled.is_empty() {
            device.finish()?;
        }
        Ok(compiled)
    }

    /// Compiles a user's shader for each of `windows`. The inner error is the user's.
    pub fn user_shader(
        device: &Device,
        id: AssetId,
        text: &ShaderText,
        windows: usize,
    ) -> Result<Result<Compiled, String>, RenderError> {
        let program = UserProgram::new(device, text, windows);
        device.finish().map(|()| program.map(|program| Compiled(Linked::User(id, Arc::new(program)))))
    }
}
