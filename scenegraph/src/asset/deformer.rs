//! What a model file says of its skins and morph targets.

use glam::DAffine3;

use super::Bounds;

/// One joint of a skin.
#[derive(Clone, Debug)]
pub struct Joint {
    /// A place in the model's nodes.
    pub node: usize,
    /// The inverse bind matrix.
    pub joint_from_mesh: DAffine3,
    /// Holds the vertices that it moves, if there are any.
    pub moves: Option<Bounds>,
}

/// How one mesh of a model bends.
///
/// The mesh's deformation has, for each vertex: `sets` pairs of four joints and four weights that sum
/// to one; and then, for each morph target, the changes of position and of normal.
#[derive(Clone, Debug)]
pub struct Deformer {
    /// The node that draws the mesh. It has no pose of its own.
    pub drawer: usize,
    /// The node whose [`MorphWeights`](crate::MorphWeights) apply.
    pub morphed_by: usize,
    /// How many sets of four joints a vertex has.
    pub sets: usize,
    /// Empty without a skin, and then the sets are ignored.
    pub joints: Vec<Joint>,
    /// For each morph target, the farthest that it moves a vertex.
    pub target_reach: Vec<f32>,
}
