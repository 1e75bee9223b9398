//! The master's record of which entities each replica has yet to be told of.

use bevy_ecs::entity::EntityIndex;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryData;
use bevy_ecs::system::SystemState;
use eyepoint_scenegraph::{
    AssetId, Billboard, ChangeFeed, Hidden, InstanceData, Layers, LodRange, Material, Mesh, Palette, Pose,
    PreCullStage, Switch,
};
use glam::DVec3;

use super::entities::{Change, Look, Record};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    Told,
    Moved,
    Changed,
}

/// A set of slots. However long a replica is away, its backlog is no larger than the world.
#[derive(Default)]
pub struct Backlog {
    marks: Vec<Mark>,
    slots: Vec<u32>,
    /// How many slots were left over when it was last written.
    left_over: usize,
}

impl Backlog {
    /// Whether its replica is up to date.
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    #[inline]
    fn mark(&mut self, slot: u32, mark: Mark) {
        if slot as usize >= self.marks.len() {
            self.marks.resize(slot as usize + 1, Mark::Told);
        }
        let old = &mut self.marks[slot as usize];
        if *old == Mark::Told {
            self.slots.push(slot);
        }
        *old = mark.max(*old);
    }

    fn iter(&self) -> impl DoubleEndedIterator<Item = (u32, Mark)> {
        self.slots.iter().map(|&slot| (slot, self.marks[slot as usize]))
    }

    fn truncate(&mut self, length: usize) {
        self.slots.drain(length..).for_each(|slot| self.marks[slot as usize] = Mark::Told);
        self.left_over = length;
    }
}

/// All of an entity that a record holds.
#[derive(QueryData)]
struct Node {
    entity: Entity,
    pose: Option<&'static Pose>,
    parent: Option<&'static ChildOf>,
    children: Option<&'static Children>,
    mesh: Option<&'static Mesh>,
    material: Option<&'static Material>,
    layers: Option<&'static Layers>,
    range: Option<&'static LodRange>,
    switch: Option<&'static Switch>,
    billboard: Option<&'static Billboard>,
    palette: Option<&'static Palette>,
    instance_data: Option<&'static InstanceData>,
    hidden: Has<Hidden>,
    disabled: Has<Disabled>,
}

type Readers<'w, 's> = (Query<'w, 's, Node>, Query<'w, 's, &'static Pose>);

/// Notes what changes in each frame, and writes it for a [`Replica`](super::Replica) to apply.
pub struct Journal {
    readers: SystemState<Readers<'static, 'static>>,
    default_material: AssetId,
    commits_noted: u64,
    fresh: Backlog,
    /// By slot. A move leaves the scale out, so a change of it must be noticed.
    scales: Vec<DVec3>,
}

impl Journal {
    pub fn start(stage: &mut PreCullStage) -> Self {
        stage.world.init_resource::<ChangeFeed>();
        let (readers, default_material) = (SystemState::new(&mut stage.world), stage.default_material().id());
        Self { readers, default_material, commits_noted: 0, fresh: Backlog::default(), scales: Vec::new() }
    }

    /// Takes in the last commit's changes. Call it at least once after each.
    pub fn note(&mut self, world: &World) {
        let feed = world.resource::<ChangeFeed>();
        if std::mem::replace(&mut self.commits_noted, feed.commits) == feed.commits {
            return;
        }
        let changed = feed.changed.iter().map(|&entity| (entity, DVec3::NAN));
        for (entity, scale) in changed.chain(feed.moved.iter().map(|(entity, pose)| (*entity, pose.scale))) {
            let slot = entity.index_u32();
            self.scales.resize(self.scales.len().max(slot as usize + 1), DVec3::NAN);
            let keeps_scale = std::mem::replace(&mut self.scales[slot as usize], scale) == scale;
            self.fresh.mark(slot, if keeps_scale { Mark::Moved } else { Mark::Changed });
        }
    }

    /// The backlog of a replica that has nothing.
    pub fn everything(&mut self, world: &World) -> Backlog {
        let mut all = Backlog::default();
        let nodes = self.readers.get(world).expect("it needs no resource").0;
        let matters =
            nodes.iter().filter(|it| it.mesh.is_some() || it.children.is_some() || it.parent.is_some());
        matters.for_each(|node| all.mark(node.entity.index_u32(), Mark::Changed));
        all.left_over = all.slots.len();
        all
    }

    /// Adds this frame's changes to a backlog.
    pub fn add_fresh_to(&self, backlog: &mut Backlog) {
        self.fresh.iter().for_each(|(slot, mark)| backlog.mark(slot, mark));
    }

    /// This frame's changes, for every replica that has no backlog.
    pub fn write_fresh(&mut self, world: &World) -> Vec<u8> {
        let readers = self.readers.get(world).expect("it needs no resource");
        write(world, &readers, self.default_material, self.fresh.iter())
    }

    /// Takes from a backlog all that it has gained since the last call, and up to `most` more.
    pub fn write_backlog(&mut self, world: &World, backlog: &mut Backlog, most: usize) -> Vec<u8> {
        let (readers, left) =
            (self.readers.get(world).expect("it needs no resource"), backlog.left_over.saturating_sub(most));
        let bytes = write(world, &readers, self.default_material, backlog.iter().skip(left));
        backlog.truncate(left);
        bytes
    }

    /// Forgets this frame's changes.
    pub fn end_frame(&mut self) {
        self.fresh.truncate(0);
    }
}

fn write(
    world: &World,
    (nodes, poses): &Readers,
    default_material: AssetId,
    marks: impl Iterator<Item = (u32, Mark)>,
) -> Vec<u8> {
    let record = |entity: Entity| {
        let node = nodes.get(entity).ok()?;
        let parent = node.parent.and_then(|it| nodes.get(it.parent()).ok());
        let is_switched_off =
            parent.as_ref().and_then(|it| it.switch.zip(it.children)).is_some_and(|(switch, children)| {
                switch.selected.and_then(|place| children.get(place)) != Some(&entity)
            });
        let material = node.material.map_or(default_material, |it| it.id());
        Some(Record {
            pose: node.pose.map(|it| (it.position, it.rotation, it.scale)),
            parent: parent.map(|it| it.entity.index_u32()),
            look: node.mesh.map(|it| Look {
                mesh: it.id(),
                bounds: it.bounds(),
                deforms: it.deforms(),
                material,
            }),
            layers: node.layers.copied(),
            range: node.range.copied(),
            billboard: node.billboard.copied(),
            is_hidden: node.hidden || node.disabled || is_switched_off,
            palette: node.palette.map(|it| it.0.clone()),
            instance_data: node.instance_data.map(|it| it.0),
        })
    };
    let mut bytes = Vec::with_capacity(marks.size_hint().0 * Change::MOST_BYTES_A_MOVE);
    for (slot, mark) in marks {
        let entity =
            world.entities().resolve_from_index(EntityIndex::from_raw_u32(slot).expect("it was an entity's"));
        let moved = (mark == Mark::Moved).then(|| Change::moving(poses.get(entity).ok()?)).flatten();
        moved.unwrap_or_else(|| Change::Set(record(entity).unwrap_or_default())).write(slot, &mut bytes);
    }
    bytes
}
