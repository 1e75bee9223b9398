//! A model's materials, with the extensions that change them.

use eyepoint_scenegraph::{
    AlphaMode, AlphaUse, Color, Compression, Intake, Material, MaterialData, SurfaceOptics, TextureMap,
};
use gltf::json::texture::Info;
use gltf::json::{self, material};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::document::Document;
use super::extensions::TECHNIQUES;
use super::textures::{Texels, Textures};
use super::{Fault, each, pick, valid};

/// A material, and which of a primitive's sets of texture coordinates it reads as the first and second.
#[derive(Clone)]
pub(super) struct Look {
    pub material: Material,
    pub uv_sets: [u32; 2],
}

pub(super) struct Materials {
    listed: Vec<Look>,
    default: Look,
}

impl Materials {
    pub fn get(&self, index: Option<usize>) -> Result<&Look, Fault> {
        index.map_or(Ok(&self.default), |index| pick(&self.listed, index, "material"))
    }
}

pub(super) fn read(
    document: &Document,
    intake: &mut Intake,
    compression: Option<Compression>,
) -> Result<Materials, Fault> {
    let mut textures = Textures::new(document, intake, compression);
    let mut read = |json: &json::Material| {
        Reader { document, textures: &mut textures, uv_sets: [None; 2] }.material(json)
    };
    Ok(Materials {
        listed: each(&document.root.materials, "material", &mut read)?,
        default: read(&json::Material::default())?,
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SpecularGlossiness {
    diffuse_factor: Option<[f32; 4]>,
    diffuse_texture: Option<Info>,
    specular_factor: Option<[f32; 3]>,
    glossiness_factor: Option<f32>,
    specular_glossiness_texture: Option<Info>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Specular {
    specular_factor: Option<f32>,
    specular_texture: Option<Info>,
    specular_color_factor: Option<[f32; 3]>,
    specular_color_texture: Option<Info>,
}

#[derive(Deserialize)]
struct Refraction {
    ior: Option<f32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Transmission {
    transmission_factor: f32,
    transmission_texture: Option<Info>,
}

fn extension<T: DeserializeOwned>(json: &json::Material, name: &str) -> Result<Option<T>, Fault> {
    let given = json.extensions.as_ref().and_then(|all| all.others.get(name));
    given.map(T::deserialize).transpose().map_err(|cause| format!("its {name} is not valid: {cause}"))
}

/// The three kinds of reference share their JSON form, and only `Info` parses a transform.
fn as_info(reference: &Option<impl serde::Serialize>) -> Result<Option<Info>, Fault> {
    let info = serde_json::to_value(reference).and_then(serde_json::from_value);
    info.map_err(|cause| format!("a texture reference is not valid: {cause}"))
}

/// Reads one material. Which textures it asks for must not depend on which are lost, since they are
/// numbered in order on every reading.
struct Reader<'a, 'b> {
    document: &'a Document,
    textures: &'a mut Textures<'b>,
    uv_sets: [Option<u32>; 2],
}

impl Reader<'_, '_> {
    fn material(mut self, json: &json::Material) -> Result<Look, Fault> {
        let extensions = json.extensions.clone().unwrap_or_default();
        let mut data = MaterialData::default().with_alpha_mode(match valid(&json.alpha_mode, "alphaMode")? {
            material::AlphaMode::Opaque => AlphaMode::Opaque,
            material::AlphaMode::Mask => AlphaMode::Mask(json.alpha_cutoff.unwrap_or_default().0),
            material::AlphaMode::Blend => AlphaMode::Blend,
        });
        (data.double_sided, data.unlit) = (json.double_sided, extensions.unlit.is_some());
        let mut optics = match extension(json, "KHR_materials_pbrSpecularGlossiness")? {
            Some(given) if !self.is_assimps_copy(json, &given) => {
                self.specular_glossiness(&given, &mut data)?
            }
            _ => self.metallic_roughness(json, &mut data)?,
        };
        data.normal_scale = json.normal_texture.as_ref().map_or(1.0, |map| map.scale);
        data.normal_map = self.map(&as_info(&json.normal_texture)?, Texels::Data)?;
        data.emissive_map = self.map(&json.emissive_texture, Texels::Colors)?;
        // Without its map, the whole surface would glow.
        if data.emissive_map.is_some() == json.emissive_texture.is_some() {
            let strength = extensions.emissive_strength.map_or(1.0, |it| it.emissive_strength.0);
            let [red, green, blue] = json.emissive_factor.0.map(|factor| factor * strength);
            data.emissive = Color::linear(red, green, blue);
        }
        let glass: Transmission = extension(json, "KHR_materials_transmission")?.unwrap_or_default();
        optics.transmission = glass.transmission_factor.clamp(0.0, 1.0);
        if optics.transmission > 0.0 && glass.transmission_texture.is_some() {
            data.occlusion_map = self.map(&glass.transmission_texture, Texels::Data)?;
            optics.has_transmission_map = true;
            if json.occlusion_texture.is_some() {
                self.document.warnings.ignore("the occlusion maps of glass that has a transmission map");
            }
        } else {
            data.occlusion_strength = json.occlusion_texture.as_ref().map_or(1.0, |map| map.strength.0);
            data.occlusion_map = self.map(&as_info(&json.occlusion_texture)?, Texels::Data)?;
        }
        let uv_sets = [self.uv_sets[0].unwrap_or(0), self.uv_sets[1].unwrap_or(1)];
        Ok(Look { material: self.textures.intake.assets.add_material(data.with_optics(optics)), uv_sets })
    }

    /// Assimp adds a specular-glossiness copy to each plain material that it converts. The copy lacks the
    /// opacity, and is fully glossy unless the source says otherwise, so the plain one is the truer.
    fn is_assimps_copy(&self, json: &json::Material, given: &SpecularGlossiness) -> bool {
        let generator = self.document.root.asset.generator.as_deref().unwrap_or_default();
        let is_copy = generator.starts_with("Open Asset Import Library")
            && json.pbr_metallic_roughness.metallic_factor.0 == 0.0
            && given.specular_glossiness_texture.is_none();
        if is_copy && given.specular_factor != Some([0.0; 3]) {
            self.document.warnings.ignore("the specular colours that Assimp adds to its plain materials");
        }
        is_copy
    }

    fn metallic_roughness(
        &mut self,
        json: &json::Material,
        data: &mut MaterialData,
    ) -> Result<SurfaceOptics, Fault> {
        let pbr = &json.pbr_metallic_roughness;
        let mut color_map = pbr.base_color_texture.clone();
        (data.metallic, data.roughness) = (pbr.metallic_factor.0, pbr.roughness_factor.0);
        // Old tilesets bring shaders of their own. Those are not run, but their first texture is shown.
        if let Some(technique) = extension::<serde_json::Value>(json, TECHNIQUES)? {
            let values = technique["values"].as_object();
            let first = values.and_then(|all| all.values().find(|it| it["index"].is_u64()));
            (color_map, data.metallic) = (color_map.or(as_info(&first)?), 0.0);
            self.document.warnings.ignore(format!("the shaders of {TECHNIQUES}"));
        }
        self.base_color(pbr.base_color_factor.0, &color_map, data)?;
        data.metallic_roughness_map = self.map(&pbr.metallic_roughness_texture, Texels::Data)?;
        // A factor that multiplies a map is nearly always 1, and most of what a map covers is not metal.
        if data.metallic_roughness_map.is_some() != pbr.metallic_roughness_texture.is_some() {
            data.metallic = 0.0;
        }
        let specular: Specular = extension(json, "KHR_materials_specular")?.unwrap_or_default();
        if specular.specular_texture.is_some() || specular.specular_color_texture.is_some() {
            self.document.warnings.ignore("the textures of KHR_materials_specular");
        }
        let ior = extension::<Refraction>(json, "KHR_materials_ior")?.and_then(|it| it.ior);
        // The default is given exactly, so that a material which only repeats it keeps the plain shader.
        let head_on = ior
            .filter(|&ior| ior != 1.5)
            .map_or(SurfaceOptics::PLAIN.reflectance[0], |ior| ((ior - 1.0) / (ior + 1.0)).powi(2));
        let strength = specular.specular_factor.unwrap_or(1.0).clamp(0.0, 1.0);
        let tint = specular.specular_color_factor.unwrap_or([1.0; 3]);
        let [red, green, blue] = tint.map(|tint| (head_on * tint).clamp(0.0, 1.0) * strength);
        Ok(SurfaceOptics { reflectance: [red, green, blue, strength], ..SurfaceOptics::PLAIN })
    }

    fn specular_glossiness(
        &mut self,
        given: &SpecularGlossiness,
        data: &mut MaterialData,
    ) -> Result<SurfaceOptics, Fault> {
        self.base_color(given.diffuse_factor.unwrap_or([1.0; 4]), &given.diffuse_texture, data)?;
        data.metallic_roughness_map = self.map(&given.specular_glossiness_texture, Texels::Colors)?;
        // Without their map, the usual factors of 1 would make a mirror.
        if data.metallic_roughness_map.is_some() != given.specular_glossiness_texture.is_some() {
            return Ok(SurfaceOptics::PLAIN);
        }
        data.roughness = 1.0 - given.glossiness_factor.unwrap_or(1.0).clamp(0.0, 1.0);
        let [red, green, blue] = given.specular_factor.unwrap_or([1.0; 3]).map(|it| it.clamp(0.0, 1.0));
        Ok(SurfaceOptics {
            reflectance: [red, green, blue, 1.0],
            is_specular_glossiness: true,
            ..SurfaceOptics::PLAIN
        })
    }

    fn base_color(
        &mut self,
        factor: [f32; 4],
        map: &Option<Info>,
        data: &mut MaterialData,
    ) -> Result<(), Fault> {
        let [red, green, blue, alpha] = factor;
        data.base_color = Color::linear(red, green, blue).with_alpha(alpha);
        let map = self.map(map, Texels::BaseColors(&|nearest| AlphaUse::of(data, nearest)))?;
        data.base_color_map = map;
        Ok(())
    }

    fn map(&mut self, reference: &Option<Info>, texels: Texels) -> Result<Option<TextureMap>, Fault> {
        let Some(info) = reference else { return Ok(None) };
        let set = Textures::uv_set(info);
        // A vertex has room for two sets. The first two keep their places, so that materials can share meshes.
        let places = if set == 1 { [1, 0] } else { [0, 1] };
        let taken = places.into_iter().find(|&place| self.uv_sets[place] == Some(set));
        let Some(place) = taken.or(places.into_iter().find(|&place| self.uv_sets[place].is_none())) else {
            self.document
                .warnings
                .ignore("the maps that need a third set of texture coordinates in one material");
            return Ok(None);
        };
        self.uv_sets[place] = Some(set);
        let mut map = self.textures.map(info, texels)?;
        map.iter_mut().for_each(|map| map.second_uvs = place == 1);
        Ok(map)
    }
}
