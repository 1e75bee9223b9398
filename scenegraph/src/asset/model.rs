use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bevy_ecs::prelude::*;
use glam::{DAffine3, DQuat, DVec3};
use rustc_hash::FxHashMap;

use super::{Assets, Bounds, Material, Mesh};
use crate::model_nodes::discard_nodes;
use crate::{Clip, Pose};

/// A handle to a model file.
///
/// On an entity, the model's nodes are spawned below it once the file has been read, and the
/// entity gets [`ModelNodes`](crate::ModelNodes). Inserting another model replaces them.
#[derive(Component, Clone, Debug)]
#[component(immutable, on_discard = discard_nodes)]
#[require(Pose)]
pub struct Model {
    file: Arc<ModelFile>,
    forward: Axis,
}

impl Model {
    pub(super) fn new(file: Arc<ModelFile>) -> Self {
        Self { file, forward: Axis::PosZ }
    }

    /// Says which way the nose points in the file, if not along +Z as glTF asks.
    pub fn with_forward(self, forward: Axis) -> Self {
        Self { forward, ..self }
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.file.path
    }

    /// Why the file could not be read, once that is known.
    pub fn error(&self) -> Option<&str> {
        self.file.outcome.get()?.as_ref().err().map(String::as_str)
    }

    /// The space that it takes up at rest, in its entity's axes, once it has been read.
    pub fn bounds(&self) -> Option<Bounds> {
        let bounds = self.data()?.bounds;
        let turn = self.entity_from_file().as_quat();
        Some(Bounds { centre: turn * bounds.centre, half_size: (turn * bounds.half_size).abs(), ..bounds })
    }

    pub(crate) fn data(&self) -> Option<&Arc<ModelData>> {
        self.file.outcome.get()?.as_ref().ok()
    }

    pub(crate) fn entity_from_file(&self) -> DQuat {
        use std::f64::consts::{FRAC_PI_2, PI};
        match self.forward {
            Axis::NegZ => DQuat::IDENTITY,
            Axis::PosZ => DQuat::from_rotation_y(PI),
            Axis::PosX => DQuat::from_rotation_y(FRAC_PI_2),
            Axis::NegX => DQuat::from_rotation_y(-FRAC_PI_2),
            Axis::PosY => DQuat::from_rotation_x(-FRAC_PI_2),
            Axis::NegY => DQuat::from_rotation_y(PI) * DQuat::from_rotation_x(-FRAC_PI_2),
        }
    }
}

/// A direction in a model file. With the nose along X or Z, +Y is up; along Y, +Z is up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Axis {
    /// +X.
    PosX,
    /// −X.
    NegX,
    /// +Y.
    PosY,
    /// −Y.
    NegY,
    /// +Z.
    PosZ,
    /// −Z.
    NegZ,
}

#[derive(Debug)]
pub(super) struct ModelFile {
    path: PathBuf,
    outcome: OnceLock<Result<Arc<ModelData>, String>>,
}

impl ModelFile {
    pub(super) fn new(path: PathBuf) -> Self {
        Self { path, outcome: OnceLock::new() }
    }
}

/// A model that waits to be read.
#[derive(Debug)]
pub struct ModelRequest {
    file: Arc<ModelFile>,
    assets: Assets,
}

impl ModelRequest {
    pub(super) fn new(file: Arc<ModelFile>, assets: Assets) -> Self {
        Self { file, assets }
    }

    /// Runs `decode` and gives its outcome to every handle of the model, one of which is returned.
    pub fn fulfil(mut self, decode: impl FnOnce(&Path, &mut Assets) -> Result<ModelData, String>) -> Model {
        let outcome = decode(&self.file.path, &mut self.assets).map(Arc::new);
        self.file.outcome.get_or_init(|| outcome);
        Model::new(self.file)
    }
}

/// One node of a model.
#[derive(Clone, Debug, Default)]
pub struct ModelNode {
    /// Its name in the file.
    pub name: Option<String>,
    /// The place of an earlier node.
    pub parent: Option<usize>,
    /// At rest.
    pub pose: Pose,
    /// What it draws.
    pub drawable: Option<(Mesh, Material)>,
}

/// A decoded model.
#[derive(Debug)]
pub struct ModelData {
    pub(crate) nodes: Vec<ModelNode>,
    pub(crate) clips: Vec<Clip>,
    pub(crate) by_name: FxHashMap<String, usize>,
    bounds: Bounds,
}

impl ModelData {
    /// Parents must come before their children.
    pub fn new(nodes: Vec<ModelNode>, clips: Vec<Clip>) -> Self {
        let mut file_from_node: Vec<DAffine3> = Vec::with_capacity(nodes.len());
        let mut by_name = FxHashMap::default();
        for (place, node) in nodes.iter().enumerate() {
            let above = node.parent.map_or(DAffine3::IDENTITY, |parent| file_from_node[parent]);
            file_from_node.push(above * node.pose.to_affine());
            if let Some(name) = &node.name {
                by_name.entry(name.clone()).or_insert(place);
            }
        }
        let boxes = nodes.iter().zip(&file_from_node).filter_map(|(node, transform)| {
            node.drawable.as_ref().map(|(mesh, _)| (mesh.bounds(), transform))
        });
        let corners = boxes.flat_map(|(bounds, transform)| {
            (0..8).map(move |corner| {
                let side = DVec3::from_array([1, 2, 4].map(|bit| if corner & bit == 0 { -1.0 } else { 1.0 }));
                let local = bounds.centre.as_dvec3() + bounds.half_size.as_dvec3() * side;
                transform.transform_point3(local).as_vec3()
            })
        });
        let bounds = Bounds::around(corners.filter(|corner| corner.is_finite()));
        Self { nodes, clips, by_name, bounds }
    }

    /// The space that it takes up at rest, in the file's axes.
    pub fn bounds(&self) -> Bounds {
        self.bounds
    }
}
