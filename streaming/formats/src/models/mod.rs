//! The formats of modelling programs: OpenFlight, FBX, OBJ and AC3D.

#[cfg(feature = "ac3d")]
pub(crate) mod ac3d;
#[cfg(feature = "fbx")]
pub(crate) mod fbx;
mod finder;
#[cfg(feature = "openflight")]
pub(crate) mod openflight;
mod phong;
mod polygon;
mod textures;

use std::collections::BTreeSet;
use std::path::Path;

use eyepoint_scenegraph::{Intake, ModelData, ModelKind};
use finder::Finder;
use parking_lot::Mutex;
use serde_json::{Value, json};
use textures::Textures;

use crate::warnings::Warnings;

/// Of a model's nodes, counting each copy of an instance.
const MOST_NODES: usize = if cfg!(fuzzing) { 1 << 12 } else { 1 << 21 };
/// Of the vertices that are made for one model.
const MOST_VERTICES: usize = if cfg!(fuzzing) { 1 << 16 } else { 1 << 25 };
const MOST_DEPTH: usize = 512;

/// What a model and all the files that it names have in common.
struct Library {
    finder: Finder,
    textures: Textures,
    /// What has been logged, so that a thousand tiles that lack one texture give one warning.
    said: Mutex<BTreeSet<String>>,
}

impl Library {
    fn new(path: &Path, kind: &ModelKind) -> Self {
        let search_path = if let ModelKind::WithSearchPath(folders) = kind { &folders[..] } else { &[] };
        Self { finder: Finder::new(path, search_path), textures: Textures::default(), said: Mutex::default() }
    }

    /// Gives a model its remarks, and logs those that are new.
    fn remark(&self, path: &Path, warnings: Warnings, model: &mut ModelData, intake: &Intake) {
        model.remarks = warnings.into_remarks();
        if !intake.is_rereading() {
            crate::warnings::log_news(path, &model.remarks, Some(&self.said));
        }
    }
}

fn too_many(what: &str, most: usize) -> String {
    format!("it has over the limit of {most} {what}; split it into files that are paged")
}

fn with_facts(model: ModelData, intake: &Intake) -> (ModelData, Value) {
    let facts = json!({ "triangles_stored": intake.triangles(), "nodes": model.nodes().len(), "animations": model.clip_count() });
    (model, facts)
}
