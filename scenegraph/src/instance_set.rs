//! The component that draws many placed copies of an entity.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bevy_ecs::prelude::*;

use crate::touched::note_removal;
use crate::{InstanceData, Pose};

/// Draws an entity's mesh, and all that is below the entity, once at each of many poses: a forest or a crowd.
///
/// Each copy is drawn as a child of this entity with that pose would be, and the entity itself is not
/// drawn. A [`LodRange`](crate::LodRange) on it or below it counts from each copy's own origin, and a
/// [`Billboard`](crate::Billboard) turns each copy by itself.
///
/// A set cannot be changed; replace it with another. Clones share their poses. A set of up to
/// [`AT_ONCE`](Self::AT_ONCE) copies shows in the frame that is given it. A larger one is sorted outside the
/// frame, and the set before it stays in view meanwhile.
#[derive(Component, Clone, Default)]
#[component(summary_tick, on_remove = note_removal)]
#[require(Pose)]
pub struct InstanceSet(Arc<Copies>);

#[derive(Default)]
struct Copies {
    /// 0 for the default set.
    id: u64,
    poses: Vec<Pose>,
    data: Vec<InstanceData>,
}

impl InstanceSet {
    /// The most copies that are placed within the frame.
    pub const AT_ONCE: usize = 16_384;

    /// One copy at each pose, relative to the entity. It takes no time, however many there are.
    pub fn new(poses: Vec<Pose>) -> Self {
        Self::with_data(poses, Vec::new())
    }

    /// As [`new`](Self::new), and each copy's shader is given the `data` at its place, in place of the
    /// entity's own. If `data` ends early, the rest have zeros.
    pub fn with_data(poses: Vec<Pose>, data: Vec<InstanceData>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Self(Arc::new(Copies { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), poses, data }))
    }

    /// The copies' poses, in the order in which they were given.
    pub fn poses(&self) -> &[Pose] {
        &self.0.poses
    }

    /// The copies' data, as it was given.
    pub fn data(&self) -> &[InstanceData] {
        &self.0.data
    }

    /// A number that it shares with its clones, and with no set of other copies.
    pub fn id(&self) -> u64 {
        self.0.id
    }

    pub(crate) fn is_large(&self) -> bool {
        self.poses().len() > Self::AT_ONCE
    }
}

impl FromIterator<Pose> for InstanceSet {
    fn from_iter<I: IntoIterator<Item = Pose>>(poses: I) -> Self {
        Self::new(poses.into_iter().collect())
    }
}

impl FromIterator<(Pose, InstanceData)> for InstanceSet {
    fn from_iter<I: IntoIterator<Item = (Pose, InstanceData)>>(copies: I) -> Self {
        let (poses, data) = copies.into_iter().unzip();
        Self::with_data(poses, data)
    }
}

impl std::fmt::Debug for InstanceSet {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("InstanceSet").field("copies", &self.poses().len()).finish()
    }
}
