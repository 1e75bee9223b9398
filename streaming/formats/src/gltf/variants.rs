//! `KHR_materials_variants`: named sets of materials, such as liveries.

use gltf::json::mesh::Primitive;
use serde::Deserialize;

use super::document::Document;
use super::extensions::VARIANTS;
use super::{Fault, pick};

/// A material that a primitive has in some variants.
#[derive(Deserialize)]
pub(super) struct Mapping {
    pub material: usize,
    pub variants: Vec<usize>,
}

/// One that has no name goes by its number.
pub(super) fn names(document: &Document) -> Vec<String> {
    let extension = document.root.extensions.as_ref().and_then(|all| all.others.get(VARIANTS));
    let variants = extension.and_then(|it| it["variants"].as_array()).into_iter().flatten().enumerate();
    variants.map(|(place, it)| it["name"].as_str().map_or_else(|| place.to_string(), str::to_owned)).collect()
}

pub(super) fn mappings(primitive: &Primitive, names: &[String]) -> Result<Vec<Mapping>, Fault> {
    let Some(extension) = primitive.extensions.as_ref().and_then(|all| all.others.get(VARIANTS)) else {
        return Ok(Vec::new());
    };
    let mappings = Vec::<Mapping>::deserialize(&extension["mappings"])
        .map_err(|cause| format!("its {VARIANTS} is not valid: {cause}"))?;
    for &variant in mappings.iter().flat_map(|it| &it.variants) {
        pick(names, variant, "variant")?;
    }
    Ok(mappings)
}
