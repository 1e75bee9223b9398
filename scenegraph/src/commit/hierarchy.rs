//! A flat copy of the hierarchy, so that a change of pose alone needs no look-ups in the ECS.

use std::collections::VecDeque;

use bevy_ecs::entity::Entity;
use glam::DAffine3;

use crate::index::{GateId, Transforms};
use crate::simd::{LANES, Simd, prefetch};
use crate::world_poses::MAX_DEPTH;
use crate::{CullIndex, Instance};

const NONE: u32 = u32::MAX;
/// A tree is recorded in one stretch and trees are walked in order, so what lies this far ahead is due soon.
const LOOK_AHEAD: usize = 40;

/// How an entity was left when it was last placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Group,
    Drawn,
    /// Drawn in an instance set or below a billboard, so it always goes the long way.
    Anchored,
    /// Whatever its pose.
    Hidden,
    /// By its pose, so that another may show it.
    Faulty,
}

/// An entity with a parent, children or a range. Links are places among the joints.
#[repr(align(64))]
struct Joint {
    parent_from_local: DAffine3,
    entity: Entity,
    parent: u32,
    first_child: u32,
    /// The sibling before, and the one after.
    siblings: [u32; 2],
    gate: GateId,
    standing: Standing,
}

const _: () = assert!(size_of::<Joint>() == 128);

#[derive(Default)]
pub(super) struct TransformHierarchy {
    all: Vec<Joint>,
    /// A bit for each place.
    has_moved: Vec<u64>,
    /// By slot.
    places: Vec<u32>,
    free: Vec<u32>,
    /// Former children may link to these until the commit ends.
    dead: Vec<u32>,
    line: Vec<u32>,
    /// Each one's first child, and its own transform.
    parents: VecDeque<(u32, DAffine3)>,
}

impl TransformHierarchy {
    #[inline]
    fn place_of(&self, entity: Entity) -> u32 {
        self.places.get(entity.index_u32() as usize).copied().unwrap_or(NONE)
    }

    /// Its parent must have been recorded first. `gate` is its own, if it has a range.
    pub fn record(
        &mut self,
        entity: Entity,
        parent: Option<Entity>,
        parent_from_local: DAffine3,
        standing: Standing,
        gate: GateId,
    ) {
        let mut place = self.place_of(entity);
        if place == NONE {
            let new = Joint {
                parent_from_local,
                entity,
                parent: NONE,
                first_child: NONE,
                siblings: [NONE; 2],
                gate,
                standing,
            };
            place = self.free.pop().unwrap_or(self.all.len() as u32);
            match self.all.get_mut(place as usize) {
                Some(old) => *old = new,
                None => self.all.push(new),
            }
            self.has_moved.resize(self.all.len().div_ceil(64), 0);
            let slot = entity.index_u32() as usize;
            self.places.resize(self.places.len().max(slot + 1), NONE);
            self.places[slot] = place;
        }
        let joint = &mut self.all[place as usize];
        (joint.entity, joint.parent_from_local, joint.standing, joint.gate) =
            (entity, parent_from_local, standing, gate);
        self.link(place, parent.map_or(NONE, |it| self.place_of(it)));
    }

    #[inline]
    pub fn forget(&mut self, entity: Entity) {
        let place = self.place_of(entity);
        if place != NONE {
            self.link(place, NONE);
            self.places[entity.index_u32() as usize] = NONE;
            self.all[place as usize].standing = Standing::Hidden;
            self.dead.push(place);
        }
    }

    fn link(&mut self, place: u32, parent: u32) {
        let Joint { parent: old, siblings: [before, after], .. } = self.all[place as usize];
        if old == parent {
            return;
        }
        if let Some(before) = self.all.get_mut(before as usize) {
            before.siblings[1] = after;
        } else if let Some(old) = self.all.get_mut(old as usize) {
            old.first_child = after;
        }
        self.all.get_mut(after as usize).into_iter().for_each(|it| it.siblings[0] = before);
        let first = self
            .all
            .get_mut(parent as usize)
            .map_or(NONE, |it| std::mem::replace(&mut it.first_child, place));
        self.all.get_mut(first as usize).into_iter().for_each(|it| it.siblings[0] = place);
        let joint = &mut self.all[place as usize];
        (joint.parent, joint.siblings) = (parent, [NONE, first]);
    }

    pub fn is_faulty(&self, entity: Entity) -> bool {
        self.all.get(self.place_of(entity) as usize).is_some_and(|it| it.standing == Standing::Faulty)
    }

    #[inline]
    pub fn prefetch(&self, entity: Entity) {
        prefetch(&self.all, self.place_of(entity) as usize);
    }

    /// False if the entity must be placed the long way.
    #[inline]
    pub fn note_move(&mut self, entity: Entity, parent_from_local: DAffine3) -> bool {
        let place = self.place_of(entity);
        match self.all.get_mut(place as usize) {
            None | Some(Joint { standing: Standing::Faulty, .. }) => return false,
            Some(Joint { standing: Standing::Hidden, .. }) => {}
            Some(joint) => {
                joint.parent_from_local = parent_from_local;
                self.has_moved[place as usize / 64] |= 1 << (place % 64);
            }
        }
        true
    }

    /// Moves what is below each joint that has moved. Call it once the hierarchy is up to date. `give_up`
    /// is told of each that must be placed the long way after all.
    pub fn follow_moves(&mut self, simd: Simd, index: &mut CullIndex, mut give_up: impl FnMut(Entity)) {
        let (mut slots, mut tops, mut count) = ([0; LANES], [Entity::PLACEHOLDER; LANES], 0);
        let (mut next, mut transforms) = (0, Transforms::default());
        while let Some(place) = self.first_moved_from(next) {
            next = place as usize + 1;
            if self.all[place as usize].standing == Standing::Hidden {
                continue;
            }
            let Some(world_from_top) = self.place_if_topmost(place) else { continue };
            let top = self.all[place as usize].entity;
            self.walk(place, world_from_top, |joint, world_from_local| {
                index.gates.shift(joint.gate, world_from_local.translation);
                if joint.standing == Standing::Faulty {
                    give_up(top);
                } else if joint.standing == Standing::Anchored {
                    give_up(if Instance::new(world_from_local, 0).is_some() { joint.entity } else { top });
                } else if joint.standing == Standing::Drawn {
                    (slots[count % LANES], tops[count % LANES]) = (joint.entity.index_u32(), top);
                    transforms.set(count, world_from_local.to_cols_array());
                    count += 1;
                    if count.is_multiple_of(LANES) {
                        index.try_moves(simd, &slots, &transforms, |lane| give_up(tops[lane]));
                    }
                }
            });
        }
        index.try_moves(simd, &slots[..count % LANES], &transforms, |lane| give_up(tops[lane]));
        self.has_moved.fill(0);
        // The lowest is taken first, so that a new tree lies from its root on.
        self.dead.sort_unstable_by(|a, b| b.cmp(a));
        self.free.append(&mut self.dead);
    }

    #[inline]
    fn first_moved_from(&self, place: usize) -> Option<u32> {
        let (first, bits) = (place / 64, place % 64);
        let words = self.has_moved.iter().enumerate().skip(first);
        let mut words = words.map(|(at, &word)| (at, if at == first { word >> bits << bits } else { word }));
        words.find(|it| it.1 != 0).map(|(at, word)| at as u32 * 64 + word.trailing_zeros())
    }

    /// `None` if an ancestor has moved too. It multiplies from the root down, to round as the long way does.
    #[inline]
    fn place_if_topmost(&mut self, place: u32) -> Option<DAffine3> {
        self.line.clear();
        let mut top = place;
        while let parent = self.all[top as usize].parent
            && parent != NONE
        {
            if self.has_moved[parent as usize / 64] >> (parent % 64) & 1 != 0 || self.line.len() > MAX_DEPTH {
                return None;
            }
            self.line.push(top);
            top = parent;
        }
        let local = |place: u32| self.all[place as usize].parent_from_local;
        Some(self.line.iter().rev().fold(local(top), |above, &it| above * local(it)))
    }

    /// Visits a joint and all that it shows. It goes level by level, so that few products wait for the one before.
    #[inline]
    fn walk(&mut self, top: u32, world_from_top: DAffine3, mut visit: impl FnMut(&Joint, &DAffine3)) {
        let (mut place, mut world_from_parent, mut world_from_local) =
            (top, DAffine3::IDENTITY, world_from_top);
        loop {
            let joint = &self.all[place as usize];
            prefetch(&self.all, place as usize + LOOK_AHEAD);
            self.has_moved[place as usize / 64] &= !(1 << (place % 64));
            visit(joint, &world_from_local);
            if joint.first_child != NONE && !matches!(joint.standing, Standing::Hidden | Standing::Faulty) {
                self.parents.push_back((joint.first_child, world_from_local));
            }
            place = if place == top { NONE } else { joint.siblings[1] };
            if place == NONE {
                let Some(family) = self.parents.pop_front() else { return };
                (place, world_from_parent) = family;
            }
            world_from_local = world_from_parent * self.all[place as usize].parent_from_local;
        }
    }
}
