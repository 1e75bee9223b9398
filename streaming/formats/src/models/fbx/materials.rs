//! Materials, as `ufbx` maps each program's own onto one model.

use std::path::{Path, PathBuf};

use eyepoint_scenegraph::{AlphaMode, Color, Intake, Material, MaterialData, TextureMap, Wrap};
use glam::{Affine2, Vec2, Vec3};
use rustc_hash::FxHashMap;
use ufbx::{MaterialMap, ShaderType};

use crate::models::Library;
use crate::models::textures::{Loaded, Source, Texels};
use crate::warnings::Warnings;

fn names_of(texture: &ufbx::Texture) -> impl Iterator<Item = &str> {
    [&*texture.relative_filename, &*texture.absolute_filename, &*texture.filename]
        .into_iter()
        .filter(|it| !it.is_empty())
}

pub(super) fn file_of(texture: &ufbx::Texture, folder: &Path, library: &Library) -> Option<PathBuf> {
    names_of(texture).find_map(|name| library.finder.find(name, folder))
}

fn number(map: &MaterialMap) -> Option<f32> {
    Some(map.value_vec4.x as f32).filter(|it| map.has_value && it.is_finite())
}

fn rgb(map: &MaterialMap) -> Option<Vec3> {
    let ufbx::Vec4 { x, y, z, .. } = map.value_vec4;
    Some(Vec3::new(x as f32, y as f32, z as f32)).filter(|it| map.has_value && it.is_finite())
}

fn color(rgb: Vec3) -> Color {
    Color::linear(rgb.x.max(0.0), rgb.y.max(0.0), rgb.z.max(0.0))
}

/// Exporters disagree on which end of the scale is clear, and nobody models what cannot be seen. So 0 is opaque.
fn opacity(material: &ufbx::Material) -> f32 {
    let pbr = &material.pbr;
    let by_transparency = || {
        let is_phong = matches!(material.shader_type, ShaderType::FbxLambert | ShaderType::FbxPhong);
        let tint = rgb(&pbr.transmission_color).map_or(1.0, |it| it.element_sum() / 3.0);
        number(&pbr.transmission_factor).filter(|_| is_phong).map(|it| 1.0 - it * tint)
    };
    number(&pbr.opacity).or_else(by_transparency).filter(|it| (0.001..0.999).contains(it)).unwrap_or(1.0)
}

pub(super) struct Materials<'a> {
    folder: &'a Path,
    library: &'a Library,
    warnings: &'a Warnings,
    textures: FxHashMap<(u32, Texels), Option<Loaded>>,
    /// By the material's id, and the name of the mesh's second coordinates.
    made: FxHashMap<(Option<u32>, Option<String>), Material>,
}

impl<'a> Materials<'a> {
    pub fn new(folder: &'a Path, library: &'a Library, warnings: &'a Warnings) -> Self {
        Self { folder, library, warnings, textures: FxHashMap::default(), made: FxHashMap::default() }
    }

    pub fn get(
        &mut self,
        material: Option<&ufbx::Material>,
        mesh: &ufbx::Mesh,
        intake: &mut Intake,
    ) -> Material {
        let second_uvs =
            mesh.uv_sets.as_ref().get(1).map(|it| it.name.to_string()).filter(|it| !it.is_empty());
        let key = (material.map(|it| it.element.typed_id), second_uvs);
        if let Some(known) = self.made.get(&key) {
            return known.clone();
        }
        let look = material.map(|it| self.look(it, key.1.as_deref(), intake)).unwrap_or_default();
        self.made.entry(key).or_insert(intake.add_material(look)).clone()
    }

    fn map(
        &mut self,
        map: &MaterialMap,
        (texels, second_uvs): (Texels, Option<&str>),
        intake: &mut Intake,
    ) -> Option<(TextureMap, AlphaMode)> {
        let texture = map.texture.as_ref()?.file_textures.as_ref().first()?;
        let load = || {
            let source = match texture.content.is_empty() {
                true => file_of(texture, self.folder, self.library).map(Source::File),
                false => Some(Source::Embedded((*texture.content).into())),
            };
            let name = names_of(texture).next().unwrap_or(&texture.element.name);
            self.library.textures.load((name, source), texels, intake, self.warnings)
        };
        let (loaded, mode) =
            self.textures.entry((texture.element.typed_id, texels)).or_insert_with(load).clone()?;
        let (mut map, matrix) = (TextureMap::from(loaded), &texture.uv_to_texture);
        map.wrap = [texture.wrap_u, texture.wrap_v]
            .map(|it| if it == ufbx::WrapMode::Clamp { Wrap::Clamp } else { Wrap::Repeat });
        map.second_uvs = second_uvs == Some(&*texture.uv_set);
        let numbers =
            [matrix.m00, matrix.m10, matrix.m01, matrix.m11, matrix.m03, matrix.m13].map(|it| it as f32);
        // Its v points up, and ours down.
        let flip = Affine2::from_cols(Vec2::X, Vec2::NEG_Y, Vec2::Y);
        if texture.has_uv_transform && numbers.iter().all(|it| it.is_finite()) {
            map.transform = flip * Affine2::from_cols_array(&numbers) * flip;
        }
        Some((map, mode))
    }

    fn look(
        &mut self,
        material: &ufbx::Material,
        second_uvs: Option<&str>,
        intake: &mut Intake,
    ) -> MaterialData {
        let (pbr, features, mut look) = (&material.pbr, &material.features, MaterialData::default());
        let base = self.map(&pbr.base_color, (Texels::Colors, second_uvs), intake);
        let emissive = self.map(&pbr.emission_color, (Texels::Colors, second_uvs), intake);
        look.normal_map = self.map(&pbr.normal_map, (Texels::Data, second_uvs), intake).map(|it| it.0);
        look.occlusion_map =
            self.map(&pbr.ambient_occlusion, (Texels::Data, second_uvs), intake).map(|it| it.0);
        // A texture takes its colour's place.
        let tint =
            |map: &MaterialMap, has_texture: bool| if has_texture { Some(Vec3::ONE) } else { rgb(map) };
        let (base_color, opacity) =
            (tint(&pbr.base_color, base.is_some()).unwrap_or(Vec3::ONE), opacity(material));
        look.base_color =
            color(base_color.min(Vec3::ONE) * number(&pbr.base_factor).unwrap_or(1.0)).with_alpha(opacity);
        let glow = tint(&pbr.emission_color, emissive.is_some()).unwrap_or_default();
        look.emissive = color(glow * number(&pbr.emission_factor).unwrap_or(1.0));
        look.alpha =
            if opacity < 1.0 { AlphaMode::Blend } else { base.as_ref().map(|it| it.1).unwrap_or_default() };
        (look.base_color_map, look.emissive_map) = (base.map(|it| it.0), emissive.map(|it| it.0));
        let specular =
            rgb(&pbr.specular_color).unwrap_or_default() * number(&pbr.specular_factor).unwrap_or(1.0);
        if features.pbr.enabled {
            look.metallic = number(&pbr.metalness)
                .filter(|_| pbr.metalness.texture.is_none())
                .unwrap_or(0.0)
                .clamp(0.0, 1.0);
            look.roughness = number(&pbr.roughness).unwrap_or(1.0).clamp(0.0, 1.0);
        } else if material.shader_type != ShaderType::FbxLambert {
            look.roughness = crate::models::phong::roughness(
                specular,
                number(&material.fbx.specular_exponent).unwrap_or(0.0),
            );
        }
        (look.unlit, look.double_sided) = (features.unlit.enabled, features.double_sided.enabled);
        let others = [
            (&pbr.roughness, "roughness maps"),
            (&pbr.metalness, "metalness maps"),
            (&pbr.specular_color, "specular maps"),
        ];
        others.into_iter().filter(|it| it.0.texture.is_some()).for_each(|it| self.warnings.ignore(it.1));
        let file = |map: &MaterialMap| map.texture.as_ref().map(|it| it.file_index);
        if [&pbr.opacity, &pbr.transmission_color]
            .into_iter()
            .filter_map(file)
            .any(|it| Some(it) != file(&pbr.base_color))
        {
            self.warnings.ignore("opacity maps that are not the colour map's alpha");
        }
        look
    }
}
