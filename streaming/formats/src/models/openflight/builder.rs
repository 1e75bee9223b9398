//! Goes through a file's nodes, and makes a model's.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use eyepoint_scenegraph::{Intake, Material, Mesh, ModelNode, NodeKind, Pose};
use glam::{DAffine3, DVec3};
use rustc_hash::FxHashMap;

use super::batches::{Use, uses_for};
use super::behaviour::{
    NEIGHBOURS, dof_frame, is_flip_book, read_dof, read_flip_book, read_lod, read_switch,
};
use super::document::{Document, Node};
use super::looks::{FileLooks, Looks};
use super::palettes::Palettes;
use super::projection::unit_m;
use super::record::{Record, op};
use super::references::{Allowance, Database, Key};
use super::space::{Space, split};
use super::tree::{PartialTree, Tree};
use super::vertices::Vertex;
use crate::folder_of;
use crate::models::{MOST_DEPTH, MOST_NODES, MOST_VERTICES, too_many};
use crate::warnings::Warnings;

/// A file with more groups and objects than this keeps only those that have been given names, or else none.
const MOST_NAMED: usize = 256;
/// Of the file's nodes, counting each time that one is gone through for a replicate.
const MOST_VISITS: usize = if cfg!(fuzzing) { 1 << 16 } else { 1 << 26 };

/// Which groups and objects become nodes, so that they can be found by name. The faces of the others are merged.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kept {
    All,
    Named,
    None,
}

/// Whether it is such as `g12` or `o3_1`, which a modelling program makes up.
fn is_made_up(name: &str) -> bool {
    name.chars().skip(1).all(|it| it.is_ascii_digit() || it == '_')
}

/// One file that is being read.
pub(super) struct File<'a> {
    pub document: &'a Document<'a>,
    pub path: &'a Path,
    pub looks: FileLooks<'a>,
    pub unit_m: f64,
    pub uses: Vec<Use>,
    /// The files that it lies within, and then itself.
    pub lineage: Vec<PathBuf>,
    /// Whether those of its references that are below LODs are paged, once that is known.
    pub pages: Option<bool>,
    /// How many times it refers to each name.
    pub references: FxHashMap<String, usize>,
    kept: Kept,
    definitions: FxHashMap<u16, Node<'a>>,
    /// `None` while it is being made.
    instances: FxHashMap<u16, Option<Rc<Tree>>>,
}

impl<'a> File<'a> {
    /// `prefix` goes before its warnings.
    pub fn new(
        (document, path): (&'a Document<'a>, &'a Path),
        (inherited, lineage): (&Palettes, Vec<PathBuf>),
        prefix: String,
        builder: &Builder<'a>,
    ) -> Result<Self, String> {
        let warnings = builder.warnings;
        document.doubt.iter().for_each(|doubt| warnings.warn(format!("{prefix}{doubt}")));
        let (mut definitions, mut references, mut plain, mut named) =
            (FxHashMap::default(), FxHashMap::default(), 0, 0);
        for node in document.nodes() {
            match node.opcode() {
                op::INSTANCE_DEFINITION => _ = definitions.insert(node.record().u16(6).unwrap_or(0), node),
                op::EXTERNAL_REFERENCE => {
                    *references.entry(node.record().text(4, 200).into_owned()).or_default() += 1
                }
                op::GROUP | op::OBJECT => {
                    (plain, named) = (plain + 1, named + usize::from(!is_made_up(&node.name())))
                }
                _ => {}
            }
        }
        let kept = match builder.is_paged {
            false if plain <= MOST_NAMED => Kept::All,
            false if named <= 4 * MOST_NAMED => Kept::Named,
            _ => Kept::None,
        };
        let (palettes, version) = (inherited.with_own(document, folder_of(path)), document.version());
        Ok(Self {
            document,
            path,
            looks: FileLooks {
                palettes,
                version,
                prefix,
                warnings,
                patterns: FxHashMap::default(),
                passed: Vec::new(),
            },
            unit_m: unit_m(document.header().record())?,
            uses: uses_for(document.vertex_palette_bytes()),
            lineage,
            pages: None,
            references,
            kept,
            definitions,
            instances: FxHashMap::default(),
        })
    }
}

/// One reading: of a model, or of a paged file, with the files that are read along with it.
pub(super) struct Builder<'a> {
    pub database: &'a Arc<Database>,
    pub intake: &'a mut Intake,
    pub warnings: &'a Warnings,
    pub looks: Looks<'a>,
    /// Whether this is the reading of a paged file.
    pub is_paged: bool,
    pub allowance: Allowance,
    /// The files that have been read along with it. `None` for one that could not be.
    pub read: FxHashMap<Key, Option<Rc<Tree>>>,
    /// By the bytes of a billboard's mesh.
    pub billboards: FxHashMap<Vec<u8>, Mesh>,
    pub lights_material: Option<Material>,
    pub has_terrain: bool,
    pub vertices: Vec<Vertex>,
    pub runs: u32,
    pub made_vertices: usize,
    pub made_nodes: usize,
    visits: usize,
    depth: usize,
}

impl<'a> Builder<'a> {
    pub fn new(
        database: &'a Arc<Database>,
        intake: &'a mut Intake,
        warnings: &'a Warnings,
        is_paged: bool,
    ) -> Self {
        Self {
            database,
            intake,
            warnings,
            looks: Looks::new(&database.library, warnings),
            is_paged,
            allowance: Allowance::FULL,
            read: FxHashMap::default(),
            billboards: FxHashMap::default(),
            lights_material: None,
            has_terrain: false,
            vertices: Vec::new(),
            runs: 0,
            made_vertices: 0,
            made_nodes: 0,
            visits: 0,
            depth: 0,
        }
    }

    /// The tree of one of a file's nodes.
    pub fn tree(&mut self, file: &mut File, node: Node, space: &Space) -> Result<Tree, String> {
        let mut partial = PartialTree::new();
        self.visit(file, &mut partial, (node, &[]), space)?;
        self.finish(partial).map_err(|why| node.record().fault(why))
    }

    fn check_limits(&mut self, record: &Record, partial: &PartialTree) -> Result<(), String> {
        self.visits += 1;
        if self.visits.is_multiple_of(1 << 14) {
            self.intake.progress(0.5)?;
        }
        match () {
            _ if self.made_nodes + partial.tree.nodes.len() > MOST_NODES => Err(too_many("nodes, counting each instance's", MOST_NODES)),
            _ if self.made_vertices > MOST_VERTICES => Err(too_many("vertices", MOST_VERTICES)),
            _ if self.visits > MOST_VISITS => Err(too_many("records, counting each replicate's", MOST_VISITS)),
            _ if self.depth > MOST_DEPTH => {
                Err(format!("with its instances and references, it is nested deeper than the limit of {MOST_DEPTH}; flatten it"))
            }
            _ => Ok(()),
        }
        .map_err(|why| record.fault(why))
    }

    /// Makes a node at its matrix, or each of its replicates. `siblings` are those round it.
    fn visit(
        &mut self,
        file: &mut File,
        partial: &mut PartialTree,
        (node, siblings): (Node, &[Node]),
        space: &Space,
    ) -> Result<(), String> {
        self.depth += 1;
        let replicates = node.ancillary(op::REPLICATE).and_then(|it| it.i16(4)).unwrap_or(0).max(0);
        let mut visit_in = |space: &Space| {
            self.check_limits(node.record(), partial)?;
            self.make(file, partial, (node, siblings), space)
        };
        let outcome = match node.matrix() {
            None => visit_in(space),
            Some(matrix) if replicates == 0 => visit_in(&space.through(matrix)),
            // The first stays where it is, and each of the others is one step on from the last.
            Some(matrix) => {
                let spaces = std::iter::successors(Some(space.clone()), |it| Some(it.through(matrix)));
                spaces.take(replicates as usize + 1).try_for_each(|it| visit_in(&it))
            }
        };
        self.depth -= 1;
        outcome
    }

    pub fn children(
        &mut self,
        file: &mut File,
        partial: &mut PartialTree,
        node: Node,
        space: &Space,
    ) -> Result<(), String> {
        if !node.children().any(|it| it.opcode() == op::LOD) {
            return node.children().try_for_each(|child| self.visit(file, partial, (child, &[]), space));
        }
        let all: Vec<_> = node.children().collect();
        all.iter().enumerate().try_for_each(|(at, &child)| {
            let near_by = &all[at.saturating_sub(NEIGHBOURS)..all.len().min(at + NEIGHBOURS + 1)];
            self.visit(file, partial, (child, near_by), space)
        })
    }

    /// Gives each child of a switch or a flip-book one node, by which it is shown or hidden.
    fn alternatives(
        &mut self,
        file: &mut File,
        partial: &mut PartialTree,
        node: Node,
        space: &Space,
    ) -> Result<(), String> {
        for (at, child) in node.children().enumerate() {
            let is_hidden =
                matches!(&partial.tree.nodes[space.holder].kind, NodeKind::Switch(masks) if !masks.shows(at));
            let holder = partial.tree.push(space.holder, ModelNode { is_hidden, ..ModelNode::default() });
            self.visit(file, partial, (child, &[]), &space.shifted(holder, DVec3::ZERO))?;
        }
        Ok(())
    }

    fn make(
        &mut self,
        file: &mut File,
        partial: &mut PartialTree,
        (node, siblings): (Node, &[Node]),
        space: &Space,
    ) -> Result<(), String> {
        let record = node.record();
        match record.opcode() {
            op::FACE | op::MESH => self.surface(file, partial, node, space),
            op::LIGHT_POINT | op::INDEXED_LIGHT_POINT => self.light_point(file, partial, node, space),
            op::EXTERNAL_REFERENCE => self.reference(file, partial, node, space),
            op::INSTANCE_REFERENCE => self.instance(file, partial, record, space),
            op::VERTEX_LIST
            | op::MORPH_VERTEX_LIST
            | op::MESH_PRIMITIVE
            | op::INSTANCE_DEFINITION
            | op::ROAD_PATH
            | op::ROAD_CONSTRUCTION => Ok(()),
            op::SWITCH => {
                let kind = NodeKind::Switch(read_switch(node)?);
                let space = push_at(partial, node, ModelNode { kind, ..ModelNode::default() }, space, None);
                self.alternatives(file, partial, node, &space)
            }
            op::GROUP if is_flip_book(record, file.looks.version) => {
                let (clip, first) = read_flip_book(node, file.looks.version, partial.tree.nodes.len());
                partial.tree.clips.push(clip);
                let space = push_at(
                    partial,
                    node,
                    ModelNode { kind: NodeKind::FlipBook(first), ..ModelNode::default() },
                    space,
                    None,
                );
                self.alternatives(file, partial, node, &space)
            }
            _ => {
                let space = self.enter(file, partial, (node, siblings), space);
                self.children(file, partial, node, &space)
            }
        }
    }

    /// Makes any node that a record with children needs, and returns the space of those.
    #[inline(never)]
    fn enter(
        &mut self,
        file: &File,
        partial: &mut PartialTree,
        (node, siblings): (Node, &[Node]),
        space: &Space,
    ) -> Space {
        let record = node.record();
        let linear = space.transform.matrix3;
        let scale =
            [linear.x_axis, linear.y_axis, linear.z_axis].map(DVec3::length).into_iter().fold(0.0, f64::max);
        let plain = |partial: &mut PartialTree| match file.kept {
            Kept::All => push_at(partial, node, ModelNode::default(), space, None),
            Kept::Named if !is_made_up(&node.name()) => {
                push_at(partial, node, ModelNode::default(), space, None)
            }
            _ => space.clone(),
        };
        let ignore = |what: &str| {
            self.warnings.ignore(what);
            space.clone()
        };
        match record.opcode() {
            op::LOD => {
                let (range, fade) = read_lod(record, siblings, scale);
                let inner = push_at(
                    partial,
                    node,
                    ModelNode { range: Some(range), ..ModelNode::default() },
                    space,
                    Some(record.point(40)),
                );
                Space { fade: fade.or(inner.fade), is_under_lod: true, ..inner }
            }
            op::DOF => {
                let frame = dof_frame(record);
                let placed = space.rigid_at(frame.translation);
                let pose = split(placed * frame).0;
                // The node keeps no scale of the file's, so that it moves in metres.
                let pose = Pose::at(pose.position).with_rotation(pose.rotation.normalize());
                let dof = read_dof(record, pose, scale);
                let (name, at_rest) = (Some(node.name().into_owned()), dof.modelled_pose());
                let new = ModelNode {
                    name,
                    pose: at_rest,
                    kind: NodeKind::Dof(dof.into()),
                    ..ModelNode::default()
                };
                space.within(partial.tree.push(space.holder, new), pose, pose.to_affine().inverse() * placed)
            }
            op::LIGHT_POINT_SYSTEM => {
                let inner = push_at(
                    partial,
                    node,
                    ModelNode { is_hidden: !record.flag(20, 0), ..ModelNode::default() },
                    space,
                    None,
                );
                Space { brightness: space.brightness * record.number(12).max(0.0), ..inner }
            }
            op::OBJECT => {
                if (0..3).any(|bit| record.flag(12, bit)) {
                    self.warnings.ignore("objects' times of day");
                }
                Space { is_unlit: record.flag(12, 3), is_faceted: record.flag(12, 4), ..plain(partial) }
            }
            op::GROUP => plain(partial),
            op::LIGHT_SOURCE => ignore("light sources"),
            op::SOUND => ignore("sounds"),
            op::CLIP_REGION => ignore("clip regions"),
            op::CURVE => ignore("curves"),
            _ => space.clone(),
        }
    }

    #[inline(never)]
    fn instance(
        &mut self,
        file: &mut File,
        partial: &mut PartialTree,
        record: &Record,
        space: &Space,
    ) -> Result<(), String> {
        let number = record.u16(6).unwrap_or(0);
        let Some(&definition) = file.definitions.get(&number) else {
            file.looks.warn_of_index(record, "instance", number.into());
            return Ok(());
        };
        let in_metres = DAffine3::from_scale(DVec3::splat(file.unit_m));
        let (pose, rest) = split(space.rigid_at(DVec3::ZERO) * in_metres.inverse());
        let own = definition.matrix().unwrap_or_default();
        // What is sheared, or is paint, cannot share the meshes of the others.
        let is_shared = rest.abs_diff_eq(DAffine3::IDENTITY, 1e-4) && space.decal_level == 0;
        let tree = match file.instances.get(&number) {
            Some(None) => {
                return Err(record.fault(format!("instance {number} holds itself; remove this reference")));
            }
            Some(Some(known)) if is_shared => known.clone(),
            known => {
                let (known, mut inner) = (known.cloned(), PartialTree::new());
                let inner_space = Space {
                    decal_level: space.decal_level,
                    ..Space::new(if is_shared { in_metres } else { rest * in_metres } * own)
                };
                file.instances.insert(number, None);
                self.children(file, &mut inner, definition, &inner_space)?;
                let tree = Rc::new(self.finish(inner).map_err(|why| record.fault(why))?);
                match if is_shared { Some(Some(tree.clone())) } else { known } {
                    Some(kept) => file.instances.insert(number, kept),
                    None => file.instances.remove(&number),
                };
                tree
            }
        };
        partial.tree.add_copy(space.holder, pose, None, &tree);
        Ok(())
    }
}

/// Adds a named node with the axes of its holder, at a point of the records or else at their origin.
fn push_at(
    partial: &mut PartialTree,
    node: Node,
    new: ModelNode,
    space: &Space,
    point: Option<DVec3>,
) -> Space {
    // A map's own origin may be far from anything, or off the Earth.
    let point = point.or(space.projection.is_none().then_some(DVec3::ZERO));
    let position = point.map(|it| space.point(it)).filter(|it| it.is_finite()).unwrap_or_default();
    let name = Some(node.name().into_owned()).filter(|it| !it.is_empty());
    space.shifted(
        partial.tree.push(space.holder, ModelNode { name, pose: Pose::at(position), ..new }),
        position,
    )
}
