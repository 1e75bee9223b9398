//! Users' shaders, and the textures that their passes write.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    AssetError, AssetId, Assets, Content, Lease, Origin, Presence, Texture, TextureKind, TextureShape,
};

/// A handle to a shader, for a [`Pass`](crate::Pass).
#[derive(Clone, Debug)]
pub struct Shader(pub(super) Arc<Lease>);

impl Shader {
    pub(crate) fn id(&self) -> AssetId {
        self.0.id
    }

    /// Whether it has been compiled, so that its passes run.
    pub fn is_ready(&self) -> bool {
        self.0.status.is(Presence::Whole)
    }

    /// Why it did not compile, with the source's own line numbers.
    pub fn error(&self) -> Option<&str> {
        self.0.status.error.get().map(String::as_str)
    }
}

/// A shader as its user wrote it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShaderText {
    /// For messages.
    pub name: String,
    /// GLSL.
    pub source: String,
    /// Whether it is for materials, and not for passes.
    pub is_material: bool,
}

impl Assets {
    /// Adds a shader, which is compiled off the frame path. `name` labels its errors.
    ///
    /// `source` is GLSL, in what versions 3.30 and ES 3.00 have in common. It defines
    /// `vec4 shade(vec2 uv)`, which gives the value of one pixel; `uv` runs from (0, 0) at the top left
    /// to (1, 1). It can read `ivec2 pixel`, counted from the top left, and the output's `vec2 size_px`.
    /// Its `uniform` samplers and values are given by name in a [`Pass`](crate::Pass).
    pub fn add_shader(&mut self, name: impl Into<String>, source: impl Into<String>) -> Shader {
        self.add_text(ShaderText { name: name.into(), source: source.into(), is_material: false })
    }

    pub(super) fn add_text(&mut self, text: ShaderText) -> Shader {
        Shader(Arc::new(self.announce(Content::Shader(text), Origin::App)))
    }

    /// Adds a 2D texture for passes to write. It starts as zeros, and keeps its content between frames.
    ///
    /// # Errors
    /// If it is 3D, a side is 0 or over 16,384, or it is over 1 GiB.
    pub fn add_target(&mut self, shape: TextureShape) -> Result<Texture, AssetError> {
        shape.check().map_err(AssetError)?;
        if shape.is_3d {
            return Err(AssetError("a pass writes only 2D textures; lay the slices side by side".into()));
        }
        Ok(Texture::shaped(self.announce(Content::Target(shape), Origin::App), TextureKind::Target, shape))
    }
}
