//! The nodes that a file, or an instance in it, becomes.

use std::f64::consts::FRAC_PI_2;

use eyepoint_scenegraph::{Clip, LightPoint, LodRange, ModelNode, Pose};
use glam::{DQuat, DVec3};

use super::batches::Batches;

/// From the axes of a billboard or of light points, which have +Y up, to the file's.
pub(super) fn upright() -> DQuat {
    DQuat::from_rotation_x(FRAC_PI_2)
}

/// The light points of one node that lie near one place.
pub(super) struct Lights {
    pub holder: usize,
    pub origin: DVec3,
    pub all: Vec<LightPoint>,
    /// As the file counts them. One that flashes or turns is several of ours.
    pub count: usize,
}

/// Its first node holds all the others.
#[derive(Clone)]
pub(super) struct Tree {
    pub nodes: Vec<ModelNode>,
    pub clips: Vec<Clip>,
}

/// A tree whose faces and lights are still being gathered.
pub(super) struct PartialTree {
    pub tree: Tree,
    pub batches: Batches,
    pub lights: Vec<Lights>,
}

impl PartialTree {
    pub fn new() -> Self {
        Self {
            tree: Tree { nodes: vec![ModelNode::default()], clips: Vec::new() },
            batches: Batches::default(),
            lights: Vec::new(),
        }
    }
}

impl Tree {
    /// Returns the new node's place.
    pub fn push(&mut self, parent: usize, node: ModelNode) -> usize {
        self.nodes.push(ModelNode { parent: Some(parent), ..node });
        self.nodes.len() - 1
    }

    /// Adds a copy of another tree, which shares its meshes.
    pub fn add_copy(&mut self, parent: usize, pose: Pose, name: Option<String>, other: &Self) {
        let (first, scale) = (self.nodes.len(), pose.scale.abs().max_element());
        for node in &other.nodes {
            let range = node.range.map(|it| LodRange::new(it.near_m * scale, it.far_m * scale));
            self.push(node.parent.map_or(parent, |it| first + it), ModelNode { range, ..node.clone() });
        }
        (self.nodes[first].pose, self.nodes[first].name) = (pose, name);
        self.clips.extend(other.clips.iter().cloned().map(|mut clip| {
            clip.channels.iter_mut().for_each(|it| it.node += first);
            clip
        }));
    }
}
