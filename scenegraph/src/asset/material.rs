use std::sync::Arc;

use bevy_ecs::prelude::*;

use super::{AssetId, Lease, TextureMap};
use crate::Color;
use crate::commit::note_removal;

/// A handle to a material. To change an entity's look, give it another.
#[derive(Component, Clone, Debug)]
#[component(summary_tick, on_remove = note_removal)]
pub struct Material(Arc<(Lease, MaterialData)>);

impl Material {
    pub(super) fn new(lease: Lease, data: MaterialData) -> Self {
        Self(Arc::new((lease, data)))
    }

    pub(crate) fn id(&self) -> AssetId {
        self.0.0.id
    }

    pub(crate) fn upload_turn(&self) -> u64 {
        self.0.0.turn
    }

    /// What it was made from: the starting point for a variation.
    pub fn data(&self) -> &MaterialData {
        &self.0.1
    }
}

/// What the base colour's alpha means.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum AlphaMode {
    /// Nothing.
    #[default]
    Opaque,
    /// The surface is cut away where alpha is below this value.
    Mask(f32),
    /// Opacity. Such objects are drawn last, far to near by their centres.
    Blend,
}

/// A glTF metallic-roughness material. The default is matt white.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MaterialData {
    /// Multiplies the base-colour map and the vertex colours.
    pub base_color: Color,
    /// From 0 for paint, stone and plastic to 1 for bare metal.
    pub metallic: f32,
    /// From 0 for a mirror to 1 for matt.
    pub roughness: f32,
    /// Light that the surface gives off.
    pub emissive: Color,
    /// What alpha means.
    pub alpha: AlphaMode,
    /// Draws the backs of triangles too.
    pub double_sided: bool,
    /// Shows the base colour with no lighting. Haze still applies.
    pub unlit: bool,
    /// Above 0, the mesh is paint: it lies in the plane of another surface and always wins over
    /// it, and over paint of a lower level.
    pub decal_level: u8,
    /// Colour and alpha.
    pub base_color_map: Option<TextureMap>,
    /// Roughness in green and metalness in blue.
    pub metallic_roughness_map: Option<TextureMap>,
    /// Tangent-space normals.
    pub normal_map: Option<TextureMap>,
    /// Multiplies the normal map's slopes.
    pub normal_scale: f32,
    /// How much sky light reaches the surface, in red.
    pub occlusion_map: Option<TextureMap>,
    /// From 0, which ignores the occlusion map, to 1.
    pub occlusion_strength: f32,
    /// Multiplies `emissive`.
    pub emissive_map: Option<TextureMap>,
}

impl Default for MaterialData {
    fn default() -> Self {
        Self::matt(Color::WHITE)
    }
}

impl MaterialData {
    /// A rough, non-metallic surface.
    pub fn matt(base_color: Color) -> Self {
        Self {
            base_color,
            metallic: 0.0,
            roughness: 1.0,
            emissive: Color::BLACK,
            alpha: AlphaMode::Opaque,
            double_sided: false,
            unlit: false,
            decal_level: 0,
            base_color_map: None,
            metallic_roughness_map: None,
            normal_map: None,
            normal_scale: 1.0,
            occlusion_map: None,
            occlusion_strength: 1.0,
            emissive_map: None,
        }
    }

    /// A surface that shows exactly this colour.
    pub fn unlit(base_color: Color) -> Self {
        Self { unlit: true, ..Self::matt(base_color) }
    }

    /// With a base-colour map.
    pub fn with_texture(self, map: impl Into<TextureMap>) -> Self {
        Self { base_color_map: Some(map.into()), ..self }
    }

    /// With another metalness and roughness.
    pub fn with_finish(self, metallic: f32, roughness: f32) -> Self {
        Self { metallic, roughness, ..self }
    }

    /// With another meaning for alpha.
    pub fn with_alpha_mode(self, alpha: AlphaMode) -> Self {
        Self { alpha, ..self }
    }

    /// As paint of this [`decal_level`](Self::decal_level).
    pub fn with_decal_level(self, decal_level: u8) -> Self {
        Self { decal_level, ..self }
    }

    /// In the order of [`Features::MAPS`].
    fn maps(&self) -> [Option<&TextureMap>; 5] {
        let lit = |map| Option::as_ref(map).filter(|_| !self.unlit);
        [
            self.base_color_map.as_ref(),
            lit(&self.metallic_roughness_map),
            lit(&self.normal_map),
            lit(&self.occlusion_map),
            lit(&self.emissive_map),
        ]
    }

    pub(crate) fn class(&self) -> DrawClass {
        match self.alpha {
            _ if self.decal_level > 0 => DrawClass::Decal,
            AlphaMode::Blend => DrawClass::Blended,
            _ => DrawClass::Opaque,
        }
    }

    pub(crate) fn features(&self) -> Features {
        let others = [
            self.unlit,
            matches!(self.alpha, AlphaMode::Mask(_)),
            self.alpha == AlphaMode::Blend,
            self.decal_level > 0,
            self.roughness < 1.0 || self.metallic > 0.0 || self.metallic_roughness_map.is_some(),
        ];
        let flags = self.maps().map(|map| map.is_some()).into_iter().chain(others);
        Features(flags.enumerate().map(|(bit, set)| u16::from(set) << bit).sum())
    }
}

/// The stages of drawing a view, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DrawClass {
    /// Writes depth.
    Opaque,
    /// Biased towards the eye; writes no depth.
    Decal,
    /// Far to near; writes no depth.
    Blended,
}

/// Which shader a material needs: one bit for each of [`Features::NAMES`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Features(pub(crate) u16);

impl Features {
    /// How many of the names, at the start, are texture maps.
    pub const MAPS: usize = 5;
    /// The shader's preprocessor symbols.
    pub const NAMES: [&str; 10] = [
        "BASE_COLOR_MAP",
        "METALLIC_ROUGHNESS_MAP",
        "NORMAL_MAP",
        "OCCLUSION_MAP",
        "EMISSIVE_MAP",
        "UNLIT",
        "MASK",
        "BLEND",
        "DECAL",
        "GLOSSY",
    ];

    /// The symbols that are set.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        (0..).zip(Self::NAMES).filter(move |(bit, _)| self.0 >> bit & 1 != 0).map(|(_, name)| name)
    }
}

/// A material as the uploader needs it.
#[derive(Clone, Debug)]
pub struct MaterialInfo {
    /// The values.
    pub data: MaterialData,
    /// The shader.
    pub features: Features,
}

impl MaterialInfo {
    pub(super) fn new(data: MaterialData) -> Self {
        Self { features: data.features(), data }
    }

    /// The maps that the shader reads, each with its texture's id.
    pub fn maps(&self) -> [Option<(AssetId, &TextureMap)>; Features::MAPS] {
        self.data.maps().map(|map| map.map(|map| (map.texture.id(), map)))
    }
}
