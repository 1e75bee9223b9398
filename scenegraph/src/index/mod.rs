//! The cull index: the only copy of the scene that cull reads.
//!
//! An object starts among the movers. Once it has been still for a while it is built into a cell,
//! and it returns to the movers when it next changes. Its instance record is the same in both.
//! The copies of an instance set are kept apart, in pages that come and go together.

mod along;
mod batches;
mod cells;
mod gates;
mod movers;
mod moves;
mod page;
mod set_layout;
mod sets;
mod settle;

pub(crate) use along::Candidate;
pub(crate) use batches::{Batch, Drawable, NO_BATCH};
use bevy_ecs::entity::Entity;
pub use cells::{BuildJob, BuiltCells};
pub(crate) use cells::{Extent, INSTANCES_PER_TILE, PAGES_PER_CELL, Page, Sorted};
pub(crate) use gates::GateId;
use glam::Vec4;
pub(crate) use movers::WorldSpheres;
pub(crate) use moves::Moves;
pub(crate) use page::{Mask, Spheres};
use rustc_hash::FxHashMap;
pub(crate) use set_layout::{SetBounds, SetPage, SetPlacement};
pub(crate) use sets::Set;

use crate::turn::Turn;
use crate::{INSTANCES_PER_PAGE, Instance, Material, Mesh};

/// Most things never move after they are spawned, so they settle almost at once.
const FRAMES_TO_SETTLE_WHEN_NEW: u32 = 2;
/// Long enough that stop-and-go traffic does not keep the builder busy.
const FRAMES_TO_SETTLE_AFTER_MOVING: u32 = 120;

/// Where a slot's object is: two flags and a place in the movers or the pages.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Home(u32);

impl Home {
    const NOWHERE: Self = Self(u32::MAX);
    const IN_PAGE: u32 = 1 << 31;
    /// A build job holds a copy that is still true.
    const IN_JOB: u32 = 1 << 30;

    fn mover(place: usize) -> Self {
        Self(place as u32)
    }

    fn in_page(page: usize, place: usize) -> Self {
        Self(Self::IN_PAGE | (page * INSTANCES_PER_PAGE + place) as u32)
    }

    fn has(self, flag: u32) -> bool {
        self != Self::NOWHERE && self.0 & flag != 0
    }

    fn place(self) -> usize {
        (self.0 & !(Self::IN_PAGE | Self::IN_JOB)) as usize
    }
}

/// Every drawable object's bounds, state and placement.
#[derive(Default)]
pub struct CullIndex {
    pub(crate) batches: batches::Batches,
    pub(crate) gates: gates::Gates,
    pub(crate) movers: movers::Movers,
    pub(crate) cells: Vec<cells::Cell>,
    pub(crate) sets: sets::Sets,
    /// By slot: how an object turns with a billboard above it.
    pub(crate) turns: FxHashMap<u32, Turn>,
    /// By slot: how a skinned or morphed object is bent.
    pub(crate) palettes: FxHashMap<u32, Vec<Vec4>>,
    /// By slot: an entity's [`InstanceData`](crate::InstanceData).
    pub(crate) instance_data: FxHashMap<u32, Vec4>,
    /// By slot, as far as any has been set.
    ranks: Vec<u32>,
    pages: Vec<Option<Page>>,
    /// By slot, which is the entity's index.
    homes: Vec<Home>,
    frame: u32,
    settling: settle::Settling,
}

impl CullIndex {
    /// How many objects cull must test one by one, since no cell holds them.
    pub fn mover_count(&self) -> usize {
        self.movers.live()
    }

    /// Sets the number that orders an entity's objects where nothing else does, as at equal depths. It is
    /// the entity's index at first, so a copy of a scene draws alike if it sets the original's indices.
    pub fn set_rank(&mut self, entity: Entity, rank: u32) {
        self.ranks.extend(self.ranks.len() as u32..=entity.index_u32());
        self.ranks[entity.index_u32() as usize] = rank;
    }

    #[inline]
    pub(crate) fn rank(&self, instance: &Instance) -> u32 {
        let rank = self.ranks.get(instance.slot() as usize).copied().unwrap_or(instance.slot());
        // A set's copies share a slot, and have no homes.
        let is_copy = !self.sets.all.is_empty() && self.home(instance.slot()) == Home::NOWHERE;
        if is_copy { rank ^ instance.hash() } else { rank }
    }

    pub(crate) fn page(&self, place: u32) -> &Page {
        self.pages[place as usize].as_ref().expect("a page lives as long as its tile")
    }

    pub(crate) fn begin_frame(&mut self) {
        self.frame = self.frame.wrapping_add(1);
        self.sets.new_copies = 0;
    }

    #[inline]
    fn home(&self, slot: u32) -> Home {
        self.homes.get(slot as usize).copied().unwrap_or(Home::NOWHERE)
    }

    /// A new object that `has_moved` is expected to go on moving.
    pub(crate) fn place(&mut self, instance: Instance, drawable: Drawable, gate: GateId, has_moved: bool) {
        let slot = instance.slot() as usize;
        let home = self.home(instance.slot());
        let state = drawable.state(instance.is_mirrored());
        let old = self.object_at(home);
        let kept_batch =
            old.map(|old| old.1).filter(|&batch| self.batches.table[batch as usize].state == state);
        // A page's LOD reach depends on its gates, which may have moved.
        if kept_batch.is_some()
            && gate == GateId::NONE
            && old.is_some_and(|old| (old.0, old.2) == (&instance, gate))
        {
            return;
        }
        let old_batch = old.map(|old| old.1);
        let batch = kept_batch.unwrap_or_else(|| self.batches.acquire(&drawable, state));
        if let (Some(old_batch), None) = (old_batch, kept_batch) {
            self.batches.release(old_batch);
        }
        self.remove_set(instance.slot());
        let place = if home == Home::NOWHERE || home.has(Home::IN_PAGE) {
            self.vacate(home);
            self.movers.claim()
        } else {
            home.place()
        };
        let wait = if old_batch.is_some() || has_moved {
            FRAMES_TO_SETTLE_AFTER_MOVING
        } else if self.settling.has_begun {
            FRAMES_TO_SETTLE_WHEN_NEW
        } else {
            0
        };
        let sphere = instance.sphere(&self.batches.table[batch as usize].bounds);
        self.movers.write(place, instance, sphere, self.frame.wrapping_add(wait));
        self.movers.batches[place] = batch;
        self.movers.gates[place] = gate;
        if slot >= self.homes.len() {
            self.homes.resize(slot + 1, Home::NOWHERE);
        }
        self.homes[slot] = Home::mover(place);
    }

    /// What a slot is drawn with now.
    pub(crate) fn look(&self, slot: u32) -> Option<&(Mesh, Material)> {
        let batch = self.object_at(self.home(slot)).map(|object| object.1);
        self.batches.handles(batch.or_else(|| Some(self.sets.get(slot)?.batches[0]))?)
    }

    #[inline]
    pub(crate) fn set_turn(&mut self, slot: u32, turn: Option<Turn>) {
        match turn {
            Some(turn) => _ = self.turns.insert(slot, turn),
            None if self.turns.is_empty() => {}
            None => _ = self.turns.remove(&slot),
        }
    }

    pub(crate) fn remove(&mut self, slot: u32) {
        self.remove_object(slot);
        self.remove_set(slot);
        self.set_turn(slot, None);
    }

    fn remove_object(&mut self, slot: u32) {
        let home = self.home(slot);
        if let Some((_, batch, _)) = self.object_at(home) {
            self.batches.release(batch);
            self.vacate(home);
            self.homes[slot as usize] = Home::NOWHERE;
        }
    }

    fn object_at(&self, home: Home) -> Option<(&Instance, u32, GateId)> {
        let place = home.place();
        if home == Home::NOWHERE {
            None
        } else if home.has(Home::IN_PAGE) {
            let (page, place) = (self.page((place / INSTANCES_PER_PAGE) as u32), place % INSTANCES_PER_PAGE);
            let gate = page.gates.get(place).copied().unwrap_or(GateId::NONE);
            Some((&page.data.instances[place], page.batches[place], gate))
        } else {
            Some((&self.movers.instances[place], self.movers.batches[place], self.movers.gates[place]))
        }
    }

    /// Empties a home, leaving the batch's count to the caller.
    fn vacate(&mut self, home: Home) {
        let place = home.place();
        if home.has(Home::IN_PAGE) {
            let page = self.pages[place / INSTANCES_PER_PAGE].as_mut().expect("homes name live pages");
            page.present.set(place % INSTANCES_PER_PAGE, false);
            page.live -= 1;
            self.settling.tiles_thinned = true;
        } else if home != Home::NOWHERE {
            self.movers.vacate(place);
        }
    }
}
