//! Entities on the wire, and the world that a replica makes of them.

use bevy_ecs::prelude::*;
use eyepoint_scenegraph::{
    AssetId, Billboard, Bounds, CullIndex, Hidden, InstanceData, InstanceSet, Layers, LodRange, Material,
    Mesh, Palette, Pose,
};
use glam::{DQuat, DVec3, DVec4, Vec4};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Mirror;
use super::sets::{PartialSet, Slice};

/// As [`Pose::rounded_rotation`] rounds.
const STEPS_A_UNIT: f64 = (1 << 30) as f64;

#[derive(Serialize, Deserialize)]
pub(crate) struct Look {
    pub mesh: AssetId,
    pub bounds: Bounds,
    pub deforms: bool,
    pub material: AssetId,
}

/// All of an entity that the commit reads. That of a despawned one is empty.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Record {
    pub pose: Option<(DVec3, DQuat, DVec3)>,
    pub parent: Option<u32>,
    pub look: Option<Look>,
    pub layers: Option<Layers>,
    pub range: Option<LodRange>,
    pub billboard: Option<Billboard>,
    pub is_hidden: bool,
    pub palette: Option<Vec<Vec4>>,
    pub instance_data: Option<Vec4>,
}

/// On the wire, each follows its entity's slot.
#[derive(Serialize, Deserialize)]
pub(crate) enum Change {
    /// The position, and the rotation in steps. Neither is a varint, which would take a fifth byte.
    Move(DVec3, #[serde(with = "postcard::fixint::le")] u128),
    Set(Record),
    /// More of its instance set, or with `None`, the end of that.
    Copies(Option<Slice>),
}

impl Change {
    /// The slot, the kind of change, the position and the rotation.
    pub const MOST_BYTES_A_MOVE: usize = 5 + 1 + 24 + 16;

    /// `None` if the rotation is too far from a unit one.
    #[inline]
    pub fn moving(pose: &Pose) -> Option<Self> {
        let rotation = DVec4::from(pose.rounded_rotation());
        let fits = rotation.abs().cmplt(DVec4::splat(2.0)).all();
        fits.then(|| Self::Move(pose.position, bytemuck::cast((rotation * STEPS_A_UNIT).as_ivec4())))
    }

    #[inline]
    pub fn write(&self, slot: u32, bytes: &mut Vec<u8>) {
        postcard::to_io(&(slot, self), bytes).expect("plain data packs into memory");
    }
}

/// Keeps a world like the master's. Entities are emptied and used again, and never despawned.
#[derive(Default)]
pub struct Replica {
    /// By the master's slot.
    entities: FxHashMap<u32, Entity>,
    partial_sets: FxHashMap<u32, PartialSet>,
}

impl Replica {
    fn entity(&mut self, slot: u32, world: &mut World, index: &mut CullIndex) -> Entity {
        *self.entities.entry(slot).or_insert_with(|| {
            let entity = world.spawn(Pose::IDENTITY).id();
            index.set_rank(entity, slot);
            entity
        })
    }

    /// Applies what a [`Journal`](super::Journal) wrote. A commit into `index` must follow.
    pub fn apply(
        &mut self,
        mut bytes: &[u8],
        mirror: &mut Mirror,
        world: &mut World,
        index: &mut CullIndex,
    ) -> Result<(), &'static str> {
        while !bytes.is_empty() {
            let (slot, change);
            ((slot, change), bytes) = postcard::take_from_bytes(bytes).map_err(|_| "an entity is garbled")?;
            let entity = self.entity(slot, world, index);
            match change {
                Change::Move(position, steps) => {
                    let mut pose = world.get_mut::<Pose>(entity).expect("it is spawned with one");
                    pose.position = position;
                    pose.rotation =
                        DQuat::from_vec4(bytemuck::cast::<_, glam::IVec4>(steps).as_dvec4() / STEPS_A_UNIT);
                }
                Change::Set(record) => {
                    let parent =
                        record.parent.filter(|&it| it != slot).map(|it| self.entity(it, world, index));
                    let look = record
                        .look
                        .as_ref()
                        .and_then(|look| mirror.handles(look.mesh, look.bounds, look.deforms, look.material));
                    set(world.entity_mut(entity), record, parent, look);
                }
                Change::Copies(Some(slice)) => {
                    if let Some(set) = self.partial_sets.entry(slot).or_default().add(slice) {
                        world.entity_mut(entity).insert(set);
                    }
                }
                Change::Copies(None) => {
                    self.partial_sets.remove(&slot);
                    world.entity_mut(entity).remove::<InstanceSet>();
                }
            }
        }
        Ok(())
    }

    /// Empties every entity, for the next master.
    pub fn clear(&mut self, world: &mut World) {
        self.partial_sets.clear();
        for &entity in self.entities.values() {
            world.entity_mut(entity).remove::<InstanceSet>();
            set(world.entity_mut(entity), Record::default(), None, None);
        }
    }
}

fn set(mut entity: EntityWorldMut, record: Record, parent: Option<Entity>, look: Option<(Mesh, Material)>) {
    fn set_or_remove<T: Bundle>(entity: &mut EntityWorldMut, value: Option<T>) {
        match value {
            Some(value) => entity.insert(value),
            None => entity.remove::<T>(),
        };
    }
    let mut pose = Pose::IDENTITY;
    if let Some(given) = record.pose {
        (pose.position, pose.rotation, pose.scale) = given;
    }
    entity.insert(pose);
    set_or_remove(&mut entity, look);
    set_or_remove(&mut entity, record.layers);
    set_or_remove(&mut entity, record.range);
    set_or_remove(&mut entity, record.billboard);
    set_or_remove(&mut entity, record.is_hidden.then_some(Hidden));
    set_or_remove(&mut entity, record.palette.map(Palette));
    set_or_remove(&mut entity, record.instance_data.map(InstanceData));
    if entity.get().map(ChildOf::parent) != parent {
        set_or_remove(&mut entity, parent.map(ChildOf));
    }
}
