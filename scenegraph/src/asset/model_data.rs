//! A model as a loader gives it.

use std::mem::discriminant;
use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3, Vec3};
use rustc_hash::FxHashMap;

use super::database::paged_levels;
use super::{
    Assets, Bounds, Material, MaterialData, Mesh, MeshData, PagedFile, PagedLevel, Site, TextureData,
};
use crate::{Billboard, Clip, Color, Deformer, Dof, Lamp, LodRange, Pose, SwitchMasks};

/// A direction in a model file. With the nose along Z, +Y is up, and along Y, +Z is. Along X, up is as the format has it.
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

/// What a node does, beside placing those below it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum NodeKind {
    /// Nothing.
    #[default]
    Plain,
    /// It moves about a pivot of its own.
    Dof(Box<Dof>),
    /// It shows the children that one of its masks names. The others must start out hidden.
    Switch(SwitchMasks),
    /// It shows one child at a time, starting with this one, as a clip says.
    FlipBook(usize),
    /// It turns to face the eye.
    Billboard(Billboard),
    /// Its mesh holds so many light points.
    LightPoints(usize),
    /// Another file is shown below it, while an eye is within the range of the nearest node above that has one.
    Reference(Arc<PagedFile>),
}

/// What a file holds that is not drawn as the file has it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Remarks {
    /// The parts that have no effect.
    pub ignored: Vec<String>,
    /// The faults that it is shown in spite of.
    pub warnings: Vec<String>,
    /// The files that it names and that were not found, as it names them.
    pub missing: Vec<String>,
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
    /// Its mesh's morph weights at rest.
    pub weights: Vec<f32>,
    /// What it draws instead in some material variants, by their places.
    pub variants: Option<Arc<FxHashMap<usize, (Mesh, Material)>>>,
    /// Whether it starts out hidden, with all below it.
    pub is_hidden: bool,
    /// The light that it carries.
    pub lamp: Option<Lamp>,
    /// The distances from its origin at which it is drawn, with all below it.
    pub range: Option<LodRange>,
    /// What else it does.
    pub kind: NodeKind,
}

impl ModelNode {
    pub(crate) fn drawable_in(&self, variant: Option<usize>) -> Option<&(Mesh, Material)> {
        variant.and_then(|variant| self.variants.as_ref()?.get(&variant)).or(self.drawable.as_ref())
    }
}

/// A model as a loader gives it: a tree of nodes, some of which draw a mesh.
#[derive(Debug)]
pub struct ModelData {
    pub(crate) nodes: Vec<ModelNode>,
    pub(crate) clips: Vec<Clip>,
    pub(crate) deformers: Vec<Deformer>,
    pub(crate) by_name: FxHashMap<String, usize>,
    /// By node: the next of the same name.
    namesakes: Vec<Option<usize>>,
    pub(super) variants: Vec<String>,
    pub(super) bounds: Bounds,
    paged_levels: Vec<PagedLevel>,
    /// Where its nose points, unless a scene or an app says otherwise.
    pub forward: Axis,
    /// Its own place on the Earth.
    pub site: Option<Site>,
    /// Whether it counts as ground, wherever it is put.
    pub is_ground: bool,
    /// In the file's axes: the edge of the ground that its paged files cover, if that is known.
    pub outline: Vec<DVec3>,
    /// For `eyepoint check`.
    pub remarks: Remarks,
}

impl ModelData {
    /// One mesh in one pose.
    pub fn single(pose: Pose, drawable: (Mesh, Material)) -> Self {
        Self::of_nodes(vec![ModelNode { pose, drawable: Some(drawable), ..ModelNode::default() }])
    }

    pub(super) fn placeholder(assets: &mut Assets) -> Self {
        let squares = assets.add_texture(TextureData::placeholder()).expect("it is sound");
        let cube = assets.add_mesh(MeshData::cuboid(Vec3::ONE)).expect("it is sound");
        Self::single(
            Pose::IDENTITY,
            (cube, assets.add_material(MaterialData::unlit(Color::WHITE).with_texture(squares))),
        )
    }

    /// Nodes with no animation. Parents must come before their children.
    pub fn of_nodes(nodes: Vec<ModelNode>) -> Self {
        Self::new(nodes, Vec::new(), Vec::new())
    }

    /// Parents must come before their children.
    pub fn new(nodes: Vec<ModelNode>, clips: Vec<Clip>, deformers: Vec<Deformer>) -> Self {
        let mut file_from_node: Vec<DAffine3> = Vec::with_capacity(nodes.len());
        let mut by_name = FxHashMap::default();
        for node in &nodes {
            let above = node.parent.map_or(DAffine3::IDENTITY, |parent| file_from_node[parent]);
            file_from_node.push(above * node.pose.to_affine());
        }
        let mut namesakes = vec![None; nodes.len()];
        for (place, node) in nodes.iter().enumerate().rev() {
            namesakes[place] = node.name.clone().and_then(|name| by_name.insert(name, place));
        }
        let paged_levels = paged_levels(&nodes, &file_from_node);
        let mut is_skinned = vec![false; nodes.len()];
        deformers.iter().for_each(|deformer| is_skinned[deformer.drawer] = !deformer.joints.is_empty());
        let rigid = (0..nodes.len())
            .filter(|&place| !is_skinned[place])
            .filter_map(|place| Some((nodes[place].drawable.as_ref()?.0.bounds(), file_from_node[place])));
        let joints = deformers.iter().flat_map(|deformer| &deformer.joints);
        let boxes = rigid
            .chain(joints.filter_map(|it| Some((it.moves?, file_from_node[it.node] * it.joint_from_mesh))));
        let corners = boxes.flat_map(|(bounds, transform)| bounds.corners(transform)).map(|it| it.as_vec3());
        let paged = paged_levels.iter().filter(|it| it.node.is_some()).map(|it| it.centre.as_vec3());
        let bounds = Bounds::around(corners.chain(paged).filter(|corner| corner.is_finite()));
        let (variants, outline, remarks) = Default::default();
        Self {
            nodes,
            clips,
            deformers,
            by_name,
            namesakes,
            variants,
            bounds,
            paged_levels,
            forward: Axis::PosZ,
            site: None,
            is_ground: false,
            outline,
            remarks,
        }
    }

    /// With the names of its material variants.
    pub fn with_variants(self, variants: Vec<String>) -> Self {
        Self { variants, ..self }
    }

    /// The place of a material variant. Letter case matters only between variants that differ in nothing else.
    pub fn find_variant(&self, name: &str) -> Result<usize, String> {
        let exact = self.variants.iter().position(|it| it == name);
        let found =
            exact.or_else(|| self.variants.iter().position(|it| it.to_lowercase() == name.to_lowercase()));
        found.ok_or_else(|| match self.variants.is_empty() {
            true => format!("the model has no variant `{name}`, nor any other; choose none"),
            false => {
                format!("the model has no variant `{name}`; give one of `{}`", self.variants.join("`, `"))
            }
        })
    }

    /// Its meshes that show at rest, each with its place in the file's axes.
    pub fn drawables(&self) -> impl Iterator<Item = (DAffine3, &(Mesh, Material))> {
        let placed = self.nodes.iter().scan(Vec::new(), |known: &mut Vec<Option<DAffine3>>, node| {
            let above = node.parent.map_or(Some(DAffine3::IDENTITY), |parent| known[parent]);
            let place = above.filter(|_| !node.is_hidden).map(|above| above * node.pose.to_affine());
            known.push(place);
            Some(place.zip(node.drawable.as_ref()))
        });
        placed.flatten()
    }

    /// How many animation clips it has.
    pub fn clip_count(&self) -> usize {
        self.clips.len()
    }

    /// Its nodes. Parents come before their children.
    pub fn nodes(&self) -> &[ModelNode] {
        &self.nodes
    }

    /// The place of the first node of that name. A modeller names a DOF or a switch alike in each level of
    /// detail, so if it is one of those, the others of its name and kind follow.
    pub fn named(&self, name: &str) -> impl Iterator<Item = usize> + use<'_> {
        let first = self.by_name.get(name).copied();
        let kind = first.map(|it| &self.nodes[it].kind);
        let has_copies = matches!(kind, Some(NodeKind::Dof(_) | NodeKind::Switch(_)));
        std::iter::successors(first, move |&it| self.namesakes[it].filter(|_| has_copies))
            .filter(move |&it| Some(discriminant(&self.nodes[it].kind)) == kind.map(discriminant))
    }

    /// From a node's axes to the file's, at rest.
    pub fn file_from_node(&self, place: usize) -> DAffine3 {
        let lineage = std::iter::successors(Some(place), |&it| self.nodes[it].parent);
        lineage.fold(DAffine3::IDENTITY, |below, it| self.nodes[it].pose.to_affine() * below)
    }

    /// The files that are read by range, from the finest level to the coarsest.
    pub fn paged_levels(&self) -> &[PagedLevel] {
        &self.paged_levels
    }

    /// From the file's axes to those of an entity, if its nose points along `forward`, or else as its format has it.
    pub fn entity_from_file(&self, forward: Option<Axis>) -> DQuat {
        use std::f64::consts::{FRAC_PI_2, PI};
        let forward = forward.unwrap_or(self.forward);
        let is_along_y = |axis| matches!(axis, Axis::PosY | Axis::NegY);
        let is_z_up =
            is_along_y(forward) || is_along_y(self.forward) && matches!(forward, Axis::PosX | Axis::NegX);
        let turn = match forward {
            Axis::NegZ | Axis::PosY => 0.0,
            Axis::PosZ | Axis::NegY => PI,
            Axis::PosX => FRAC_PI_2,
            Axis::NegX => -FRAC_PI_2,
        };
        DQuat::from_rotation_y(turn) * DQuat::from_rotation_x(if is_z_up { -FRAC_PI_2 } else { 0.0 })
    }

    /// The space that it takes up at rest, in the file's axes. A paged file counts as the centre of its level.
    pub fn bounds(&self) -> Bounds {
        self.bounds
    }
}
