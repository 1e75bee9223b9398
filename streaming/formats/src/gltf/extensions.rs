//! Which extensions are read, and which may be left out.

use super::Fault;

pub(super) const LIGHTS: &str = "KHR_lights_punctual";
pub(super) const MESHOPT: [&str; 2] = ["EXT_meshopt_compression", "KHR_meshopt_compression"];
pub(super) const DRACO: &str = "KHR_draco_mesh_compression";
pub(super) const POINTER: &str = "KHR_animation_pointer";
pub(super) const VARIANTS: &str = "KHR_materials_variants";
pub(super) const TECHNIQUES: &str = "KHR_techniques_webgl";

const READ: [&str; 21] = [
    "CESIUM_RTC",
    DRACO,
    LIGHTS,
    MESHOPT[0],
    MESHOPT[1],
    POINTER,
    TECHNIQUES,
    VARIANTS,
    "EXT_mesh_gpu_instancing",
    "EXT_texture_webp",
    // It only says which triangles were one polygon.
    "FB_ngon_encoding",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_node_visibility",
    "KHR_texture_basisu",
    "KHR_texture_transform",
];

/// Words in the names of extensions that leave a model's shape as plain glTF has it. They concern its
/// finish, textures, lights, sound, behaviour or metadata.
const SHAPELESS_WORDS: [&str; 19] = [
    "audio",
    "behavior",
    "collision",
    "features",
    "hoverability",
    "interactivity",
    "light",
    "lights",
    "lod",
    "manifold",
    "materials",
    "metadata",
    "outline",
    "packing",
    "physics",
    "selectability",
    "shapes",
    "texture",
    "xmp",
];

pub(super) fn is_read(name: &str) -> bool {
    READ.contains(&name)
}

/// Whether any view or primitive is packed with meshopt or Draco, whatever the file declares.
pub(super) fn is_compressed(root: &gltf::json::Root) -> bool {
    let mut views = root.buffer_views.iter().filter_map(|it| it.extensions.as_ref());
    let mut primitives =
        root.meshes.iter().flat_map(|it| &it.primitives).filter_map(|it| it.extensions.as_ref());
    views.any(|it| MESHOPT.iter().any(|name| it.others.contains_key(*name)))
        || primitives.any(|it| it.others.contains_key(DRACO))
}

/// Refuses a file that requires an extension without which its shape cannot be known.
pub(super) fn admit(required: &[String]) -> Result<(), Fault> {
    let is_shapeless = |name: &str| name.split('_').any(|word| SHAPELESS_WORDS.contains(&word));
    let lacking: Vec<_> =
        required.iter().map(String::as_str).filter(|name| !is_read(name) && !is_shapeless(name)).collect();
    match lacking.is_empty() {
        true => Ok(()),
        false => Err(format!(
            "it requires {}, which Eyepoint does not support; export it without",
            lacking.join(" and ")
        )),
    }
}
