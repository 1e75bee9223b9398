//! What a master tells its nodes of its assets: all but the bulk, which they fetch.

use std::ops::Range;

use glam::Affine2;
use serde::{Deserialize, Serialize};

use super::custom_material::Custom;
use super::material::Special;
use super::{
    AlphaMode, AssetId, BrickLayout, Content, FrameLayout, MaterialData, MaterialShader, ShaderText,
    SurfaceOptics, Texture, TextureMap, TextureShape, Wrap,
};
use crate::{Color, Uniform};

/// A change among the master's assets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum News {
    /// There is a new one. A material's textures and shader came earlier.
    Add(AssetId, Listing),
    /// No frame to come names it.
    Release(AssetId),
    /// As in [`AssetChange`](super::AssetChange).
    Pin(u64, Vec<Range<AssetId>>),
    /// Likewise.
    Unpin(u64),
}

/// One asset.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Listing {
    /// A mesh or a still texture.
    Bulk,
    /// A material.
    Material(Box<ListedMaterial>),
    /// A user's shader.
    Shader(ShaderText),
    /// A texture that passes write.
    Target(TextureShape),
    /// A stream or a video. The layout of a video is not known at first.
    Stream(Option<FrameLayout>),
    /// A volume or image in bricks.
    Paged(BrickLayout),
}

impl Listing {
    /// How an asset with this content is listed.
    pub fn of(content: &Content) -> Self {
        match content {
            Content::Mesh(_)
            | Content::Packed(_)
            | Content::Texture(_)
            | Content::Image(_)
            | Content::Unread => Self::Bulk,
            Content::Material(info) => Self::Material(Box::new(ListedMaterial::of(&info.data))),
            Content::Shader(text) => Self::Shader(text.clone()),
            Content::Target(shape) => Self::Target(*shape),
            Content::Stream(ring) => Self::Stream(ring.layout.get().copied()),
            Content::Video(..) => Self::Stream(None),
            Content::Paged(bricks) => Self::Paged(bricks.layout()),
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct ListedMap {
    texture: AssetId,
    wrap: [Wrap; 2],
    nearest: bool,
    second_uvs: bool,
    transform: Affine2,
}

/// A [`MaterialData`] that names its textures and its shader by id.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListedMaterial {
    colors: [Color; 2],
    numbers: [f32; 4],
    flags: [bool; 4],
    optics: SurfaceOptics,
    alpha: AlphaMode,
    decal_level: u8,
    maps: [Option<ListedMap>; 5],
    special: Option<Special<AssetId>>,
    shader: Option<AssetId>,
    uniforms: Vec<(String, Uniform)>,
    samplers: Vec<(String, ListedMap)>,
    margin_m: f32,
}

impl ListedMaterial {
    fn of(it: &MaterialData) -> Self {
        let map = |&TextureMap { ref texture, wrap, nearest, second_uvs, transform }| ListedMap {
            texture: texture.id(),
            wrap,
            nearest,
            second_uvs,
            transform,
        };
        let maps = [
            &it.base_color_map,
            &it.metallic_roughness_map,
            &it.normal_map,
            &it.occlusion_map,
            &it.emissive_map,
        ];
        Self {
            colors: [it.base_color, it.emissive],
            numbers: [it.metallic, it.roughness, it.normal_scale, it.occlusion_strength],
            flags: [it.double_sided, it.unlit, it.takes_haze, it.keeps_coverage],
            optics: it.optics,
            alpha: it.alpha,
            decal_level: it.decal_level,
            maps: maps.map(|given| given.as_ref().map(map)),
            special: it.special.as_ref().and_then(|special| special.with_texture(|field| Some(field.id()))),
            shader: it.custom.shader.as_ref().map(|shader| shader.0.id()),
            uniforms: it.custom.uniforms.clone(),
            samplers: it.custom.samplers.iter().map(|(name, given)| (name.clone(), map(given))).collect(),
            margin_m: it.custom.margin_m,
        }
    }

    pub(super) fn resolve(
        &self,
        texture: impl Fn(&AssetId) -> Option<Texture>,
        shader: impl Fn(AssetId) -> Option<MaterialShader>,
    ) -> MaterialData {
        let map = |ListedMap { texture: id, wrap, nearest, second_uvs, transform }| {
            Some(TextureMap { texture: texture(&id)?, wrap, nearest, second_uvs, transform })
        };
        let [base_color_map, metallic_roughness_map, normal_map, occlusion_map, emissive_map] =
            self.maps.map(|given| given.and_then(map));
        let &Self {
            colors: [base_color, emissive],
            numbers: [metallic, roughness, normal_scale, occlusion_strength],
            flags: [double_sided, unlit, takes_haze, keeps_coverage],
            optics,
            alpha,
            decal_level,
            ..
        } = self;
        let special = self.special.as_ref().and_then(|special| special.with_texture(&texture));
        let custom = Custom {
            shader: self.shader.and_then(shader),
            uniforms: self.uniforms.iter().filter(|it| it.1.is_sound()).cloned().collect(),
            samplers: self.samplers.iter().filter_map(|it| Some((it.0.clone(), map(it.1)?))).collect(),
            margin_m: self.margin_m,
        };
        MaterialData {
            base_color,
            metallic,
            roughness,
            emissive,
            alpha,
            double_sided,
            unlit,
            takes_haze,
            decal_level,
            base_color_map,
            metallic_roughness_map,
            normal_map,
            normal_scale,
            occlusion_map,
            occlusion_strength,
            emissive_map,
            special,
            optics,
            keeps_coverage,
            custom,
        }
    }
}
