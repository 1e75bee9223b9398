//! Instance sets on the wire. A large one goes in slices, and a replica shows it once it has them all.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use eyepoint_scenegraph::{InstanceData, InstanceSet, Pose};
use glam::{DQuat, DVec3, Vec4};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::entities::Change;

/// Consecutive copies of a set.
#[derive(Serialize, Deserialize)]
pub(crate) struct Slice {
    is_first: bool,
    is_last: bool,
    #[serde(with = "eyepoint_scenegraph::serde_pod")]
    poses: Vec<[f64; 10]>,
    #[serde(with = "eyepoint_scenegraph::serde_pod")]
    data: Vec<Vec4>,
}

impl Slice {
    fn of(set: &InstanceSet, first: usize, end: usize) -> Self {
        let numbers = |&Pose { position: at, rotation: turn, scale, .. }: &Pose| {
            [at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w, scale.x, scale.y, scale.z]
        };
        let poses = set.poses()[first..end].iter().map(numbers).collect();
        let data = set.data().iter().take(end).skip(first).map(|it| it.0).collect();
        Self { is_first: first == 0, is_last: end == set.poses().len(), poses, data }
    }
}

/// A set whose slices are still coming.
#[derive(Default)]
pub(super) struct PartialSet {
    poses: Vec<Pose>,
    data: Vec<InstanceData>,
}

impl PartialSet {
    /// Gives the set if this slice ends it.
    pub fn add(&mut self, slice: Slice) -> Option<InstanceSet> {
        if slice.is_first {
            *self = Self::default();
        }
        self.poses.extend(slice.poses.iter().map(|it| {
            let mut pose = Pose::at(DVec3::from_slice(it)).with_rotation(DQuat::from_slice(&it[3..]));
            pose.scale = DVec3::from_slice(&it[7..]);
            pose
        }));
        self.data.extend(slice.data.into_iter().map(InstanceData));
        let Self { poses, data } = slice.is_last.then(|| std::mem::take(self))?;
        Some(InstanceSet::with_data(poses, data))
    }
}

struct Sent {
    id: u64,
    /// Until it has all gone: the set, and how many of its copies have.
    under_way: Option<(InstanceSet, usize)>,
}

/// What one replica has been sent of the master's sets.
pub struct SetWriter {
    sets: QueryState<(Entity, &'static InstanceSet), Allow<Disabled>>,
    sent: FxHashMap<Entity, Sent>,
}

impl SetWriter {
    /// For a replica that has none.
    pub fn new(world: &mut World) -> Self {
        Self { sets: world.query_filtered(), sent: FxHashMap::default() }
    }

    /// Appends each small set that is new to the replica, and up to `most` copies of the large ones.
    pub fn write(&mut self, world: &World, mut most: usize, bytes: &mut Vec<u8>) {
        let mut write = |entity: Entity, slice| Change::Copies(slice).write(entity.index_u32(), bytes);
        // The gone go first, since another entity may have taken over a slot.
        for (gone, _) in self.sent.extract_if(|&entity, _| world.get::<InstanceSet>(entity).is_none()) {
            write(gone, None);
        }
        for (entity, set) in self.sets.iter(world) {
            let is_small = set.poses().len() <= InstanceSet::AT_ONCE;
            let start = || Sent { id: set.id(), under_way: Some((set.clone(), 0)) };
            let sent = self.sent.entry(entity).or_insert_with(|| {
                // Without a set, the entity would be drawn by itself meanwhile.
                write(entity, Some(Slice::of(&InstanceSet::default(), 0, 0)));
                start()
            });
            // A large set waits for the one before, or one that is often replaced would never arrive.
            if sent.id != set.id() && (is_small || sent.under_way.is_none()) {
                *sent = start();
            }
            if let Some((set, first)) = sent.under_way.take_if(|_| is_small || most > 0) {
                let rest = set.poses().len() - first;
                let count = if is_small { rest } else { rest.min(most) };
                most -= if is_small { 0 } else { count };
                write(entity, Some(Slice::of(&set, first, first + count)));
                sent.under_way = (count < rest).then_some((set, first + count));
            }
        }
    }
}
