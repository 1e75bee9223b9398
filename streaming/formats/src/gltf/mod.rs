//! Reads glTF 2.0 and GLB.
//!
//! The `gltf` crate parses the JSON. Its validation and its readers can panic on a malformed file,
//! so every index and range is checked here, where the message can also name the place.

mod accessor;
mod animations;
#[cfg(feature = "compressed-models")]
mod compression;
mod deformation;
mod document;
mod extensions;
mod lights;
mod materials;
mod mending;
mod meshes;
mod nodes;
mod respelling;
mod textures;
mod variants;

use std::collections::BTreeSet;
use std::path::Path;

use document::Document;
pub(crate) use document::{MOST_BYTES, files_beside, named_in};
use eyepoint_scenegraph::{Intake, ModelData, ModelKind};
use glam::DVec3;
use parking_lot::Mutex;

/// A fault, worded with its place in the file.
type Fault = String;

/// What a model file holds.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct ModelFacts {
    /// Counting each mesh once.
    pub triangles_stored: u64,
    /// In the default scene, counting each use of a mesh.
    pub triangles_drawn: u64,
    /// In the file.
    pub nodes: usize,
    /// In the file.
    pub materials: usize,
    /// In the file.
    pub images: usize,
    /// In the file.
    pub animations: usize,
    /// The names of its material variants.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<String>,
}

pub(crate) fn read(path: &Path, intake: &mut Intake) -> Result<(ModelData, serde_json::Value), Fault> {
    read_bytes(document::read_whole(path)?, path.parent().unwrap_or(Path::new("")), intake)
        .map(|it| (it.0, serde_json::json!(it.1)))
}

/// It also gives the centre that `CESIUM_RTC` puts the model at.
pub(crate) fn read_bytes(
    bytes: impl AsRef<[u8]>,
    folder: &Path,
    intake: &mut Intake,
) -> Result<(ModelData, ModelFacts, DVec3), Fault> {
    let mut document = Document::open(bytes, folder)?;
    if extensions::is_compressed(&document.root) {
        with_feature!("compressed-models", compression::expand(&mut document))?;
    }
    let compression = intake.compression;
    let materials = materials::read(&document, intake, compression)?;
    let variants = variants::names(&document);
    let meshes = meshes::read(&document, &materials, &variants, intake)?;
    let tree = nodes::read(&document, &meshes)?;
    let clips = animations::read(&document, &tree)?;
    let (root, remarks) = (&document.root, document.warnings.into_remarks());
    if !intake.is_rereading() {
        let source = intake.source();
        static SAID_OF_TILES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        crate::warnings::log_news(
            &source.path,
            &remarks,
            matches!(source.kind, ModelKind::Tile(_)).then_some(&SAID_OF_TILES),
        );
    }
    let facts = ModelFacts {
        triangles_stored: meshes.iter().flatten().map(|primitive| primitive.triangles).sum(),
        triangles_drawn: tree.triangles,
        nodes: root.nodes.len(),
        materials: root.materials.len(),
        images: root.images.len(),
        animations: root.animations.len(),
        variants: variants.clone(),
    };
    let centre = root.extensions.as_ref().and_then(|all| {
        serde_json::from_value::<[f64; 3]>(all.others.get("CESIUM_RTC")?["center"].clone()).ok()
    });
    let mut model = ModelData::new(tree.nodes, clips, tree.deformers).with_variants(variants);
    model.remarks = remarks;
    Ok((model, facts, centre.unwrap_or_default().into()))
}

/// `items[index]`, or a fault that says how many there are.
fn pick<'a, T>(items: &'a [T], index: usize, kind: &str) -> Result<&'a T, Fault> {
    let count = items.len();
    items.get(index).ok_or_else(|| format!("{kind} index {index} is out of range: the file has {count}"))
}

/// The value of an enumeration, if the file gave one that glTF defines.
fn valid<T: Copy>(value: &gltf::json::validation::Checked<T>, name: &str) -> Result<T, Fault> {
    match value {
        gltf::json::validation::Checked::Valid(value) => Ok(*value),
        gltf::json::validation::Checked::Invalid => Err(format!("its `{name}` is not one that glTF defines")),
    }
}

/// Reads each item, and puts `kind` and its number before any fault.
fn each<T, U>(
    items: &[T],
    kind: &str,
    mut read: impl FnMut(&T) -> Result<U, Fault>,
) -> Result<Vec<U>, Fault> {
    let read = |(index, item)| read(item).map_err(|fault| format!("{kind} {index}: {fault}"));
    items.iter().enumerate().map(read).collect()
}
