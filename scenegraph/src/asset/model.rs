use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use bevy_ecs::prelude::*;
use glam::{DAffine3, DQuat, DVec3, Vec3};
use rustc_hash::FxHashMap;

use super::lease::Claim;
use super::lease::sealed::Claims;
use super::model_nodes::discard_nodes;
use super::{
    Asset, AssetChange, AssetId, Assets, Bounds, Intake, Material, MaterialData, Mesh, MeshData, TextureData,
    VolumeOptions,
};
use crate::{Clip, Color, Deformer, Lamp, Pose};

/// A handle to a model file, or to a volume, image or video that is shown like one.
///
/// On an entity, the model's nodes are spawned below it once the file has been read, and the
/// entity gets [`ModelNodes`](crate::ModelNodes). Inserting another model replaces them.
#[derive(Component, Clone, Debug)]
#[component(immutable, on_discard = discard_nodes)]
#[require(Pose)]
pub struct Model {
    file: Arc<ModelFile>,
    forward: Axis,
    variant: Option<Arc<Variant>>,
}

/// The material variant that was asked for.
#[derive(Debug)]
struct Variant {
    name: String,
    /// Whether the log has said that the file lacks it.
    is_reported: AtomicBool,
}

impl Model {
    pub(super) fn new(file: Arc<ModelFile>) -> Self {
        Self { file, forward: Axis::PosZ, variant: None }
    }

    /// Says which way the nose points in the file, if not along +Z as glTF asks.
    pub fn with_forward(self, forward: Axis) -> Self {
        Self { forward, ..self }
    }

    /// Shows one of its material [`variants`](Self::variants), such as a livery. If the file has none of
    /// that name, a warning says so and the default materials are shown.
    pub fn with_variant(self, name: impl Into<String>) -> Self {
        Self { variant: Some(Arc::new(Variant { name: name.into(), is_reported: false.into() })), ..self }
    }

    /// The names of its material variants, once it has been read.
    pub fn variants(&self) -> impl Iterator<Item = &str> {
        self.data().into_iter().flat_map(|data| &data.variants).map(String::as_str)
    }

    /// The chosen variant's place among the file's, once that has been read.
    pub(crate) fn variant(&self) -> Option<usize> {
        let wanted = self.variant.as_ref().filter(|_| self.error().is_none())?;
        let found = self.data()?.find_variant(&wanted.name).inspect_err(|why| {
            if !wanted.is_reported.swap(true, Ordering::Relaxed) {
                log::warn!("{}: {why}", self.path().display());
            }
        });
        found.ok()
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.file.source.path
    }

    /// Why the file could not be read, once that is known. It is then shown as a chequered cube of 1 m.
    pub fn error(&self) -> Option<&str> {
        self.file.outcome.get()?.1.as_deref()
    }

    /// The share of the file that has been read, from 0 to 1.
    pub fn progress(&self) -> f32 {
        f32::from_bits(self.file.progress.load(Ordering::Relaxed))
    }

    /// The name and length in seconds of each named animation clip, once it has been read.
    pub fn clips(&self) -> impl Iterator<Item = (&str, f64)> {
        let clips = self.data().into_iter().flat_map(|data| &data.clips);
        clips.filter_map(|clip| Some((clip.name.as_deref()?, clip.duration_s)))
    }

    /// The space that it takes up at rest, in its entity's axes, once it has been read.
    pub fn bounds(&self) -> Option<Bounds> {
        let bounds = self.data()?.bounds;
        let turn = self.entity_from_file().as_quat();
        Some(Bounds { centre: turn * bounds.centre, half_size: (turn * bounds.half_size).abs(), ..bounds })
    }

    pub(crate) fn data(&self) -> Option<&Arc<ModelData>> {
        self.file.outcome.get().map(|(data, _)| data)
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

impl Claims for Model {
    fn claim(&self) -> Claim {
        Claim { ids: vec![self.file.source.ids.clone()], changes: self.file.changes.clone() }
    }
}

impl Asset for Model {
    fn is_drawable(&self) -> bool {
        self.data().is_some_and(|data| {
            let variant = self.variant();
            let mut parts = data.nodes.iter().filter_map(|node| node.drawable_in(variant));
            parts.all(|(mesh, material)| mesh.is_drawable() && material.is_drawable())
        })
    }
}

/// Which loader reads a file.
#[derive(Clone, Debug)]
pub enum ModelKind {
    /// The one that its name or its content suggests.
    ByExtension,
    /// The one for volumes.
    Volume(VolumeOptions),
    /// None: it is a tile or a part of one, which its source reads.
    Tile(Reload),
}

type ReadAgain = dyn Fn(&mut Intake) -> Result<(), String> + Send + Sync;

/// Adds a tile's assets again, in the same order as at first.
#[derive(Clone)]
pub struct Reload(pub Arc<ReadAgain>);

impl std::fmt::Debug for Reload {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Reload")
    }
}

/// All that is needed to read a model, now or again.
#[derive(Debug)]
pub struct ModelSource {
    /// The file.
    pub path: PathBuf,
    /// Its decoder.
    pub kind: ModelKind,
    /// The ids that its assets take, in order.
    pub ids: Range<AssetId>,
    /// The place of the loader that first read it. Another would number its assets differently.
    pub loader: OnceLock<usize>,
}

impl ModelSource {
    pub(super) fn new(path: &Path, kind: ModelKind, ids: Range<u64>) -> Arc<Self> {
        let ids = AssetId(ids.start)..AssetId(ids.end);
        Arc::new(Self { path: path.to_owned(), kind, ids, loader: OnceLock::new() })
    }

    /// For a file that is only checked.
    pub fn alone(path: &Path, kind: ModelKind) -> Arc<Self> {
        Self::new(path, kind, 0..u64::MAX)
    }
}

#[derive(Debug)]
pub(super) struct ModelFile {
    source: Arc<ModelSource>,
    changes: flume::Sender<AssetChange>,
    progress: AtomicU32,
    /// The model, or a placeholder and the error.
    outcome: OnceLock<(Arc<ModelData>, Option<String>)>,
}

impl ModelFile {
    pub(super) fn new(source: Arc<ModelSource>, changes: flume::Sender<AssetChange>) -> Self {
        Self { source, changes, progress: 0.into(), outcome: OnceLock::new() }
    }

    pub(super) fn set_progress(&self, share: f32) {
        self.progress.store(share.to_bits(), Ordering::Relaxed);
    }
}

/// A model that waits to be read. It is cancelled when the last handle is dropped.
#[derive(Debug)]
pub struct ModelRequest {
    /// What to read.
    pub source: Arc<ModelSource>,
    file: Weak<ModelFile>,
    assets: Assets,
}

impl ModelRequest {
    pub(super) fn new(file: &Arc<ModelFile>, assets: Assets) -> Self {
        Self { source: file.source.clone(), file: Arc::downgrade(file), assets }
    }

    /// Gives the share read so far, or `None` once it has been cancelled.
    pub fn watch(&self) -> impl Fn() -> Option<f32> + Send + use<> {
        let file = self.file.clone();
        move || file.upgrade().map(|file| Model::new(file).progress())
    }

    /// Runs `decode`, gives its outcome to every handle of the model, and says so after its assets.
    pub fn fulfil(self, decode: impl FnOnce(&mut Intake) -> Result<ModelData, String>) {
        let (key, mut intake) =
            (self.source.ids.start, Intake::first(self.assets, self.source, self.file.clone()));
        let outcome = intake.progress(0.0).and_then(|()| decode(&mut intake));
        let fault = self.file.upgrade().and_then(|file| {
            let fault = outcome.as_ref().err().cloned();
            let data = outcome.unwrap_or_else(|_| ModelData::placeholder(&mut intake.assets));
            file.set_progress(1.0);
            file.outcome.get_or_init(|| (Arc::new(data), fault)).1.clone()
        });
        let _ = intake.assets.changes.send(AssetChange::Loaded(key, fault));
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
    /// Its mesh's morph weights at rest.
    pub weights: Vec<f32>,
    /// What it draws instead in some material variants, by their places.
    pub variants: Option<Arc<FxHashMap<usize, (Mesh, Material)>>>,
    /// Whether it starts out hidden, with all below it.
    pub is_hidden: bool,
    /// The light that it carries.
    pub lamp: Option<Lamp>,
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
    variants: Vec<String>,
    bounds: Bounds,
}

impl ModelData {
    /// One mesh in one pose.
    pub fn single(pose: Pose, drawable: (Mesh, Material)) -> Self {
        Self::of_nodes(vec![ModelNode { pose, drawable: Some(drawable), ..ModelNode::default() }])
    }

    fn placeholder(assets: &mut Assets) -> Self {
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
        for (place, node) in nodes.iter().enumerate() {
            let above = node.parent.map_or(DAffine3::IDENTITY, |parent| file_from_node[parent]);
            file_from_node.push(above * node.pose.to_affine());
            if let Some(name) = &node.name {
                by_name.entry(name.clone()).or_insert(place);
            }
        }
        let mut is_skinned = vec![false; nodes.len()];
        deformers.iter().for_each(|deformer| is_skinned[deformer.drawer] = !deformer.joints.is_empty());
        let rigid = (0..nodes.len())
            .filter(|&place| !is_skinned[place])
            .filter_map(|place| Some((nodes[place].drawable.as_ref()?.0.bounds(), file_from_node[place])));
        let joints = deformers.iter().flat_map(|deformer| &deformer.joints);
        let boxes = rigid
            .chain(joints.filter_map(|it| Some((it.moves?, file_from_node[it.node] * it.joint_from_mesh))));
        let corners = boxes.flat_map(|(bounds, transform)| {
            (0..8).map(move |corner| {
                let side = DVec3::from_array([1, 2, 4].map(|bit| if corner & bit == 0 { -1.0 } else { 1.0 }));
                let local = bounds.centre.as_dvec3() + bounds.half_size.as_dvec3() * side;
                transform.transform_point3(local).as_vec3()
            })
        });
        let bounds = Bounds::around(corners.filter(|corner| corner.is_finite()));
        Self { nodes, clips, deformers, by_name, variants: Vec::new(), bounds }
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

    /// Whether a node has that name.
    pub fn has_node(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// The space that it takes up at rest, in the file's axes.
    pub fn bounds(&self) -> Bounds {
        self.bounds
    }
}
