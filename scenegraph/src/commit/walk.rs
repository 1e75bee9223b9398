//! Places changed entities and their descendants, working out what each inherits.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryData;
use glam::DAffine3;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::Scene;
use super::hierarchy::{Standing, TransformHierarchy};
use super::looks::Looks;
use super::transforms::for_each_transform;
use crate::index::{Drawable, GateId, SetPlacement};
use crate::turn::Turn;
use crate::world_poses::MAX_DEPTH;
use crate::{
    Billboard, CullIndex, Hidden, Instance, InstanceSet, Layers, LodRange, Material, Mesh, Pose, Simd,
    Switch, Workers,
};

#[derive(QueryData)]
pub(super) struct Node {
    pub entity: Entity,
    pub pose: Option<Ref<'static, Pose>>,
    pub parent: Option<&'static ChildOf>,
    pub children: Option<&'static Children>,
    pub mesh: Option<&'static Mesh>,
    pub material: Option<&'static Material>,
    pub layers: Option<&'static Layers>,
    pub range: Option<&'static LodRange>,
    pub switch: Option<&'static Switch>,
    pub billboard: Option<&'static Billboard>,
    pub set: Option<&'static InstanceSet>,
    pub name: Option<&'static Name>,
    pub hidden: Has<Hidden>,
    pub disabled: Has<Disabled>,
}

pub(super) type Nodes<'w, 's> = Query<'w, 's, Node>;

/// An entity with an instance set or a billboard, by which meshes below it are placed.
struct Anchor {
    entity: Entity,
    world_from_anchor: DAffine3,
    /// The gate that it inherits.
    gate: GateId,
}

/// What an entity takes from its ancestors.
#[derive(Clone, Copy)]
struct Inherited {
    /// `None` at a root, which saves a product.
    world_from_parent: Option<DAffine3>,
    /// Whether a pose here or above has been written since it was added.
    has_moved: bool,
    shown: bool,
    layers: Layers,
    gate: GateId,
    /// Places among the anchors: the nearest instance set, and the topmost billboard group in it.
    set: Option<u32>,
    pivot: Option<(u32, Billboard)>,
    depth: usize,
}

impl Inherited {
    const ROOT: Self = Self {
        world_from_parent: None,
        has_moved: false,
        shown: true,
        layers: Layers::only(0),
        gate: GateId::NONE,
        set: None,
        pivot: None,
        depth: 0,
    };

    /// What `node` has, and hands down; its gate and anchors are left to the caller.
    fn through(&self, node: &NodeItem) -> (Self, DAffine3, DAffine3) {
        let local = node.pose.map_or(DAffine3::IDENTITY, |pose| pose.drawn_affine());
        let world_from_local = self.world_from_parent.map_or(local, |above| above * local);
        let own = Self {
            world_from_parent: Some(world_from_local),
            has_moved: self.has_moved || node.pose.is_some_and(|pose| pose.last_changed() != pose.added()),
            shown: self.shown && !node.hidden && !node.disabled,
            layers: node.layers.copied().unwrap_or(self.layers),
            depth: self.depth + 1,
            ..*self
        };
        (own, local, world_from_local)
    }

    fn for_child(mut self, parent: &NodeItem, child: Entity) -> Self {
        if let (Some(switch), Some(children)) = (parent.switch, parent.children) {
            self.shown &= switch.selected.and_then(|place| children.get(place)) == Some(&child);
        }
        self
    }
}

pub(super) struct Walker {
    pub default_material: Material,
    pub looks: Looks,
    pub hierarchy: TransformHierarchy,
    /// By slot: changed, and not yet placed.
    is_marked: Vec<bool>,
    marked: Vec<Entity>,
    /// What the workers could not move the short way.
    refused: Mutex<Vec<Entity>>,
    ancestors: Vec<Entity>,
    anchors: Vec<Anchor>,
    stack: Vec<(Entity, Inherited)>,
    warned: FxHashSet<Entity>,
}

impl Walker {
    pub fn new(default_material: Material) -> Self {
        Self {
            default_material,
            looks: Looks::default(),
            hierarchy: TransformHierarchy::default(),
            is_marked: Vec::new(),
            marked: Vec::new(),
            refused: Mutex::default(),
            ancestors: Vec::new(),
            anchors: Vec::new(),
            stack: Vec::new(),
            warned: FxHashSet::default(),
        }
    }

    #[inline]
    pub fn mark(&mut self, entity: Entity) {
        let slot = entity.index_u32() as usize;
        if slot >= self.is_marked.len() {
            self.is_marked.resize(slot + 1, false);
        }
        if !std::mem::replace(&mut self.is_marked[slot], true) {
            self.marked.push(entity);
        }
    }

    fn is_marked(&self, entity: Entity) -> bool {
        self.is_marked.get(entity.index_u32() as usize) == Some(&true)
    }

    pub fn forget(&mut self, entity: Entity, index: &mut CullIndex) {
        index.remove(entity.index_u32());
        index.gates.remove(entity.index_u32());
        index.palettes.remove(&entity.index_u32());
        self.warned.remove(&entity);
        self.hierarchy.forget(entity);
        self.looks.forget(entity);
    }

    fn place_marked(&mut self, nodes: &Nodes, index: &mut CullIndex) {
        let mut marked = std::mem::take(&mut self.marked);
        for &entity in &marked {
            if self.is_marked(entity)
                && let Some(inherited) = self.inherit(entity, nodes, index)
            {
                self.place_tree(entity, inherited, nodes, index);
            }
        }
        // No root led to what is still marked.
        for entity in marked.drain(..) {
            if self.is_marked(entity) {
                self.place_tree(entity, Inherited { depth: MAX_DEPTH, ..Inherited::ROOT }, nodes, index);
            }
        }
        self.anchors.clear();
        // A scene's first frame marks all of it.
        marked.shrink_to(1 << 17);
        self.marked = marked;
    }

    /// Takes the poses that have changed: the short way on the workers, and where that will not do, the long way.
    pub fn move_and_place(&mut self, threads: (&Workers, Simd), scene: &Scene, index: &mut CullIndex) {
        let Self { hierarchy, is_marked, refused, .. } = self;
        let refuse = |entity: Entity| {
            if is_marked.get(entity.index_u32() as usize) != Some(&true) {
                refused.lock().push(entity);
            }
        };
        let (joints, moves) = (hierarchy.moves(), index.moves());
        for_each_transform(
            threads,
            &scene.linked_poses,
            |entity| joints.prefetch(entity),
            #[inline(always)]
            |entities, transforms| {
                for (lane, &entity) in entities.iter().enumerate() {
                    // SAFETY: each entity is visited once.
                    unsafe { joints.note(entity, &transforms.get(lane)) }.unwrap_or_else(|| refuse(entity))
                }
            },
        );
        for_each_transform(
            threads,
            &scene.lone_poses,
            |entity| moves.prefetch(entity.index_u32()),
            #[inline(always)]
            |entities, transforms| {
                let slots = (entities.len(), |lane: usize| entities[lane].index_u32());
                // SAFETY: each entity is visited once.
                unsafe { moves.move_all(slots, transforms, |lane| refuse(entities[lane])) }
            },
        );
        self.place_refused_and_marked(&scene.nodes, index);
        self.hierarchy.follow_moves(threads, index, |entity| self.refused.lock().push(entity));
        self.place_refused_and_marked(&scene.nodes, index);
    }

    fn place_refused_and_marked(&mut self, nodes: &Nodes, index: &mut CullIndex) {
        let mut refused = std::mem::take(self.refused.get_mut());
        // So that the order of drawing does not depend on how the workers interleaved.
        refused.sort_unstable_by_key(|entity| entity.index_u32());
        refused.drain(..).for_each(|entity| self.mark(entity));
        *self.refused.get_mut() = refused;
        self.place_marked(nodes, index);
    }

    /// Notes in `own` if `node` is an anchor. Call it before `own` is given the node's gate.
    #[inline]
    fn anchor(&mut self, node: &NodeItem, own: &mut Inherited, world_from_anchor: DAffine3) {
        let billboard = node.billboard.filter(|_| node.mesh.is_none());
        if node.set.is_some() || billboard.is_some() {
            let place = self.anchors.len() as u32;
            self.anchors.push(Anchor { entity: node.entity, world_from_anchor, gate: own.gate });
            if node.set.is_some() {
                (own.set, own.pivot) = (Some(place), None);
            }
            own.pivot = own.pivot.or(billboard.map(|&mode| (place, mode)));
        }
    }

    /// `gate` is its own.
    fn record(&mut self, node: &NodeItem, local: DAffine3, own: &Inherited, is_faulty: bool, gate: GateId) {
        let standing = match node.mesh {
            _ if is_faulty => Standing::Faulty,
            _ if !own.shown => Standing::Hidden,
            Some(_) if own.set.is_some() || own.pivot.is_some() => Standing::Anchored,
            Some(_) => Standing::Drawn,
            None => Standing::Group,
        };
        if node.parent.is_some() || node.children.is_some() || node.range.is_some() {
            self.hierarchy.record(node.entity, node.parent.map(ChildOf::parent), local, standing, gate);
        } else {
            self.hierarchy.forget(node.entity);
        }
    }

    /// `None` if a marked ancestor will place it, or if it has no root within reach.
    fn inherit(&mut self, entity: Entity, nodes: &Nodes, index: &CullIndex) -> Option<Inherited> {
        self.ancestors.clear();
        let mut top = entity;
        while let Some(parent) = nodes.get(top).ok()?.parent.map(ChildOf::parent) {
            if self.is_marked(parent) || self.ancestors.len() >= MAX_DEPTH {
                return None;
            }
            self.ancestors.push(top);
            top = parent;
        }
        let mut inherited = Inherited::ROOT;
        while let Some(child) = self.ancestors.pop() {
            let node = nodes.get(top).ok()?;
            let (mut own, local, world_from_local) = inherited.through(&node);
            self.anchor(&node, &mut own, world_from_local);
            let (is_faulty, gate) =
                (own.shown && Instance::new(&world_from_local, 0).is_none(), index.gates.of(top.index_u32()));
            (own.shown, own.gate) = (own.shown && !is_faulty, gate.unwrap_or(own.gate));
            // It is not placed here, so a fault stands until it is.
            self.record(
                &node,
                local,
                &own,
                is_faulty || self.hierarchy.is_faulty(top),
                gate.unwrap_or(GateId::NONE),
            );
            inherited = own.for_child(&node, child);
            top = child;
        }
        Some(inherited)
    }

    fn place_tree(&mut self, top: Entity, inherited: Inherited, nodes: &Nodes, index: &mut CullIndex) {
        self.stack.push((top, inherited));
        while let Some((entity, inherited)) = self.stack.pop() {
            let slot = entity.index_u32();
            if let Some(mark) = self.is_marked.get_mut(slot as usize) {
                *mark = false;
            }
            let Ok(node) = nodes.get(entity) else { continue };
            let (mut own, local, world_from_local) = inherited.through(&node);
            self.anchor(&node, &mut own, world_from_local);
            let instance = Instance::new(&world_from_local, Instance::tag_for(slot, node.billboard.copied()));
            let is_faulty = own.shown && (instance.is_none() || own.depth > MAX_DEPTH);
            if is_faulty {
                own.shown = false;
                self.warn_once(&node, own.depth);
            }
            match node.range {
                Some(range) => {
                    own.gate = index.gates.set(slot, world_from_local.translation, range, own.gate)
                }
                None => index.gates.remove(slot),
            }
            self.record(&node, local, &own, is_faulty, node.range.map_or(GateId::NONE, |_| own.gate));
            match (node.mesh, instance) {
                (Some(mesh), Some(instance)) if own.shown => {
                    let material = node.material.unwrap_or(&self.default_material);
                    let stand_in = self.looks.stand_in(entity, mesh, material, index);
                    let (mesh, material) =
                        stand_in.as_ref().map_or((mesh, material), |look| (&look.0, &look.1));
                    let drawable =
                        Drawable { mesh, material, layers: own.layers, is_turned: own.pivot.is_some() };
                    if own.set.is_none() && own.pivot.is_none() {
                        index.set_turn(slot, None);
                        index.place(instance, drawable, own.gate, own.has_moved);
                    } else if self
                        .place_anchored(instance, world_from_local, drawable, &own, nodes, index)
                        .is_none()
                    {
                        index.remove(slot);
                    }
                }
                _ => {
                    match self.set_of(&own, nodes).filter(|_| node.mesh.is_some()) {
                        Some((_, copies)) => index.hide_set(slot, copies),
                        None => index.remove(slot),
                    }
                    self.looks.forget(entity);
                }
            }
            // Each entity has one parent, so a walk that meets a cycle can only come back to its top.
            for child in node.children.into_iter().flat_map(|children| children.iter()).filter(|&c| c != top)
            {
                self.stack.push((child, own.for_child(&node, child)));
            }
        }
    }

    fn set_of<'a>(&self, own: &Inherited, nodes: &'a Nodes) -> Option<(&Anchor, &'a InstanceSet)> {
        let anchor = &self.anchors[own.set? as usize];
        Some((anchor, nodes.get(anchor.entity).ok()?.set?))
    }

    /// Places a mesh that is in an instance set, below a billboard, or both. `None` if it cannot be drawn.
    fn place_anchored(
        &self,
        instance: Instance,
        mut world_from_local: DAffine3,
        drawable: Drawable,
        own: &Inherited,
        nodes: &Nodes,
        index: &mut CullIndex,
    ) -> Option<()> {
        let (slot, mut tag, mut turn) = (instance.slot(), instance.tag(), None);
        if let Some((pivot, mode)) = own.pivot {
            let world_from_pivot = self.anchors[pivot as usize].world_from_anchor;
            let new =
                Turn::new(mode, world_from_pivot.inverse() * world_from_local, &drawable.bounds(), tag)?;
            (world_from_local, tag, turn) =
                (new.stored(world_from_pivot), Instance::turned_tag(tag), Some(new));
        }
        index.set_turn(slot, turn);
        match self.set_of(own, nodes) {
            None => index.place(Instance::new(&world_from_local, tag)?, drawable, own.gate, own.has_moved),
            Some((&Anchor { entity, world_from_anchor: world_from_set, gate }, copies)) => {
                let copy_from_local =
                    (entity.index_u32() != slot).then(|| world_from_set.inverse() * world_from_local);
                let placement = SetPlacement { world_from_set, copy_from_local, tag };
                let is_usable = copy_from_local.is_none_or(|it| it.is_finite());
                is_usable.then(|| index.place_set(slot, copies, placement, drawable, [own.gate, gate]))?;
            }
        }
        Some(())
    }

    fn warn_once(&mut self, node: &NodeItem, depth: usize) {
        if !self.warned.insert(node.entity) {
            return;
        }
        let name = node.name.map(|name| format!(" ({:?})", name.as_str())).unwrap_or_default();
        if depth > MAX_DEPTH {
            log::warn!(
                "entity {}{name} is hidden: it is its own ancestor or has over {MAX_DEPTH}; check its `ChildOf`",
                node.entity
            );
        } else {
            log::warn!(
                "entity {}{name} is hidden until its pose is finite and within 2e9 m of the origin: {:?}",
                node.entity,
                node.pose.as_deref().copied().unwrap_or_default()
            );
        }
    }
}
