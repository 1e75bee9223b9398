//! A flat copy of the hierarchy, so that a change of pose alone needs no look-ups in the ECS.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use bevy_ecs::entity::Entity;
use glam::DAffine3;

use crate::disjoint::Disjoint;
use crate::index::{GateId, Moves};
use crate::lanes::{Transforms, WIDTH};
use crate::simd::{Simd, prefetch};
use crate::world_poses::MAX_DEPTH;
use crate::{CullIndex, Instance, Workers};

const NONE: u32 = u32::MAX;
/// A tree is recorded in one stretch and trees are walked in order, so what lies this far ahead is due soon.
const LOOK_AHEAD: usize = 24;
const KEPT_LEVELS: usize = 64;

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
    /// By place.
    has_moved: Vec<bool>,
    any_has_moved: AtomicBool,
    /// By slot.
    places: Vec<u32>,
    free: Vec<u32>,
    /// Former children may link to these until the commit ends.
    dead: Vec<u32>,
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
            self.has_moved.resize(self.all.len(), false);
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

    pub fn moves(&mut self) -> JointMoves<'_> {
        JointMoves {
            places: &self.places,
            joints: Disjoint::new(&mut self.all),
            has_moved: Disjoint::new(&mut self.has_moved),
            any_has_moved: &self.any_has_moved,
        }
    }

    /// Moves what is below each joint that has moved. Call it once the hierarchy is up to date. `give_up`
    /// is told of each that must be placed the long way after all.
    pub fn follow_moves(
        &mut self,
        (workers, simd): (&Workers, Simd),
        index: &mut CullIndex,
        give_up: impl Fn(Entity) + Sync,
    ) {
        if std::mem::take(self.any_has_moved.get_mut()) {
            let moves = index.moves();
            workers.split(self.all.len(), |range| {
                if self.has_moved[range.clone()].iter().fold(false, |any, has| any | has) {
                    simd.run(
                        #[inline(always)]
                        || self.follow(range, &moves, &give_up),
                    );
                }
            });
            self.has_moved.fill(false);
        }
        // The lowest is taken first, so that a new tree lies from its root on.
        self.dead.sort_unstable_by(|a, b| b.cmp(a));
        self.free.append(&mut self.dead);
    }

    /// Walks the tree below each of these places that has moved, unless an ancestor has too.
    #[inline(always)]
    fn follow(&self, places: Range<usize>, moves: &Moves, give_up: &impl Fn(Entity)) {
        // The transforms of the present joint's ancestors. Those of a deeper tree are worked out again.
        let mut above = [DAffine3::IDENTITY; KEPT_LEVELS];
        let mut due = DueMoves {
            objects: [(0, Entity::PLACEHOLDER); WIDTH],
            transforms: Transforms::default(),
            count: 0,
        };
        for top in places.map(|it| it as u32).filter(|&it| self.has_moved[it as usize] && self.is_topmost(it))
        {
            let (mut place, mut depth, mut world_from_local) = (top, 0, self.world_from(top));
            let top_entity = self.all[top as usize].entity;
            loop {
                let mut joint = &self.all[place as usize];
                prefetch(&self.all, place as usize + LOOK_AHEAD);
                // SAFETY: the trees below topmost joints share nothing, and each joint has its own gate.
                unsafe { moves.shift_gate(joint.gate, world_from_local.translation) };
                match joint.standing {
                    Standing::Drawn => {
                        moves.prefetch(joint.entity.index_u32());
                        due.push((joint.entity.index_u32(), top_entity), &world_from_local);
                        if due.count == WIDTH {
                            due.flush(moves, give_up);
                        }
                    }
                    Standing::Anchored if Instance::new(&world_from_local, 0).is_some() => {
                        give_up(joint.entity)
                    }
                    Standing::Anchored | Standing::Faulty => give_up(top_entity),
                    Standing::Group | Standing::Hidden => {}
                }
                if joint.first_child != NONE && !matches!(joint.standing, Standing::Hidden | Standing::Faulty)
                {
                    above[depth.min(KEPT_LEVELS - 1)] = world_from_local;
                    (place, depth) = (joint.first_child, depth + 1);
                    world_from_local *= self.all[place as usize].parent_from_local;
                    continue;
                }
                while depth > 0 && joint.siblings[1] == NONE {
                    (joint, depth) = (&self.all[joint.parent as usize], depth - 1);
                }
                if depth == 0 {
                    break;
                }
                place = joint.siblings[1];
                world_from_local = match depth < KEPT_LEVELS {
                    true => above[depth - 1] * self.all[place as usize].parent_from_local,
                    false => self.world_from(place),
                };
            }
        }
        due.flush(moves, give_up);
    }

    #[inline]
    fn is_topmost(&self, place: u32) -> bool {
        let mut joint = &self.all[place as usize];
        if joint.standing == Standing::Hidden {
            return false;
        }
        for _ in 0..=MAX_DEPTH {
            match self.has_moved.get(joint.parent as usize) {
                None => return true,
                Some(true) => return false,
                Some(false) => joint = &self.all[joint.parent as usize],
            }
        }
        false
    }

    /// It multiplies from the root down, to round as the long way does.
    fn world_from(&self, place: u32) -> DAffine3 {
        match &self.all[place as usize] {
            Joint { parent: NONE, parent_from_local, .. } => *parent_from_local,
            Joint { parent, parent_from_local, .. } => self.world_from(*parent) * *parent_from_local,
        }
    }
}

/// Objects of one thread's trees, gathered so that eight are moved at once.
struct DueMoves {
    /// Each slot, with the top of its tree.
    objects: [(u32, Entity); WIDTH],
    transforms: Transforms,
    count: usize,
}

impl DueMoves {
    #[inline(always)]
    fn push(&mut self, object: (u32, Entity), world_from_local: &DAffine3) {
        self.objects[self.count % WIDTH] = object;
        self.transforms.set(self.count % WIDTH, world_from_local);
        self.count += 1;
    }

    #[inline(always)]
    fn flush(&mut self, moves: &Moves, give_up: &impl Fn(Entity)) {
        let slots = (std::mem::take(&mut self.count), |lane: usize| self.objects[lane].0);
        // SAFETY: the trees below topmost joints share nothing, and each joint has its own slot.
        unsafe { moves.move_all(slots, &self.transforms, |lane| give_up(self.objects[lane].1)) };
    }
}

/// Takes joints' new transforms, from several threads at once.
pub(super) struct JointMoves<'a> {
    places: &'a [u32],
    joints: Disjoint<'a, Joint>,
    has_moved: Disjoint<'a, bool>,
    any_has_moved: &'a AtomicBool,
}

impl JointMoves<'_> {
    #[inline(always)]
    pub fn prefetch(&self, entity: Entity) {
        self.places.get(entity.index_u32() as usize).inspect(|&&place| self.joints.prefetch(place as usize));
    }

    /// `None` if the entity must be placed the long way.
    ///
    /// # Safety
    /// No other thread may be moving the same entity.
    #[inline(always)]
    pub unsafe fn note(&self, entity: Entity, parent_from_local: &DAffine3) -> Option<()> {
        let place = *self.places.get(entity.index_u32() as usize)? as usize;
        // SAFETY: each place belongs to one entity, and so to this thread.
        let (joint, has_moved) = unsafe { (&mut *self.joints.get(place)?, &mut *self.has_moved.get(place)?) };
        match joint.standing {
            Standing::Faulty => return None,
            Standing::Hidden => {}
            _ => (joint.parent_from_local, *has_moved) = (*parent_from_local, true),
        }
        // It is read first, so that threads do not take its cache line from each other.
        if !self.any_has_moved.load(Ordering::Relaxed) {
            self.any_has_moved.store(true, Ordering::Relaxed);
        }
        Some(())
    }
}
