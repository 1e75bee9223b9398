//! The index's instance sets, and which of them are laid out in the frame and which by the builder.

use rustc_hash::FxHashMap;

use super::set_layout::{SetLayout, SetPlacement, SetSource};
use super::{CullIndex, Drawable, FRAMES_TO_SETTLE_AFTER_MOVING, FRAMES_TO_SETTLE_WHEN_NEW, GateId};
use crate::InstanceSet;

/// A page takes a whole row on the GPU, so fewer copies than this stay as movers.
const FEWEST_WORTH_SORTING: usize = 64;

/// The copies of one entity's mesh.
pub(crate) struct Set {
    slot: u32,
    /// For plain copies, and for mirrored ones.
    pub batches: [u32; 2],
    /// The gates from the first up to the second count from each copy. The rest admit all or none.
    pub gates: [GateId; 2],
    /// A hidden set keeps its layout, so that it comes back at once.
    pub is_shown: bool,
    pub layout: SetLayout,
    /// What it is to show. A large set's layout can lag behind.
    wanted: SetSource,
    has_warned: bool,
}

/// Large things that are no longer needed. Freeing them takes milliseconds, so the builder does it.
pub(super) type Garbage = Vec<Box<dyn Send + Sync>>;

#[derive(Default)]
pub(crate) struct Sets {
    pub all: Vec<Set>,
    by_slot: FxHashMap<u32, usize>,
    /// By slot: the frame from which a set is to be sorted.
    unsorted: FxHashMap<u32, u32>,
    versions: u64,
    /// How many copies this frame has placed for sets that are new.
    pub(super) new_copies: usize,
    pub(super) garbage: Garbage,
}

impl Set {
    fn warn_of_faults(&mut self) {
        if !self.has_warned
            && let faults @ 1.. = self.layout.faults()
        {
            self.has_warned = true;
            log::warn!(
                "{faults} copies of entity {} are hidden; give each a pose in its `InstanceSet` that is finite \
                 and within 2e9 m of the origin",
                self.slot
            );
        }
    }
}

fn discard(layout: SetLayout, garbage: &mut Garbage) {
    if layout.source.copies.is_large() {
        garbage.push(Box::new(layout));
    }
}

impl Sets {
    #[inline]
    pub(super) fn get(&self, slot: u32) -> Option<&Set> {
        if self.all.is_empty() { None } else { self.by_slot.get(&slot).map(|&place| &self.all[place]) }
    }

    /// Takes the sets that are due to be sorted.
    pub(super) fn take_due(&mut self, frame: u32) -> Vec<(u32, SetSource)> {
        if self.unsorted.is_empty() {
            return Vec::new();
        }
        let due = self.unsorted.extract_if(|_, from| frame.wrapping_sub(*from) < u32::MAX / 2);
        due.map(|(slot, _)| (slot, self.all[self.by_slot[&slot]].wanted.clone())).collect()
    }

    /// Shows a sorted layout, unless something newer is shown. One that has been overtaken is still shown,
    /// since a large set that is replaced in every frame would otherwise never be.
    pub(super) fn install(&mut self, slot: u32, mut layout: SetLayout) {
        if let Some(set) = self.by_slot.get(&slot).map(|&place| &mut self.all[place])
            && layout.source.version >= set.layout.source.version
        {
            std::mem::swap(&mut set.layout, &mut layout);
            set.warn_of_faults();
        }
        discard(layout, &mut self.garbage);
    }
}

impl CullIndex {
    /// Shows copies of a slot's mesh in place of whatever it showed.
    pub(crate) fn place_set(
        &mut self,
        slot: u32,
        copies: &InstanceSet,
        placement: SetPlacement,
        drawable: Drawable,
        gates: [GateId; 2],
    ) {
        let batches = [false, true].map(|mirrored| self.batches.acquire(&drawable, drawable.state(mirrored)));
        self.remove_object(slot);
        let (sets, bounds) = (&mut self.sets, drawable.bounds());
        sets.versions += 1;
        let source = SetSource { copies: copies.clone(), placement, bounds, version: sets.versions };
        let is_new = !sets.by_slot.contains_key(&slot);
        if is_new {
            let mut layout = SetLayout::default();
            // So that no job for the slot's last set is taken for this one's.
            layout.source.version = source.version;
            let wanted = SetSource::default();
            sets.by_slot.insert(slot, sets.all.len());
            sets.all.push(Set { slot, batches, gates, is_shown: true, layout, wanted, has_warned: false });
        }
        let set = &mut sets.all[sets.by_slot[&slot]];
        if !is_new {
            set.batches.into_iter().for_each(|batch| self.batches.release(batch));
            (set.batches, set.gates, set.is_shown) = (batches, gates, true);
        }
        if set.wanted.copies.id() == copies.id()
            && (set.wanted.placement, set.wanted.bounds) == (placement, bounds)
        {
            return;
        }
        let (count, shown) = (copies.poses().len(), &set.layout);
        let is_placed_now = if copies.is_large() {
            // What is in view must keep up with its entity, whatever that costs.
            let is_moving = !shown.is_sorted && shown.source.copies.is_large();
            shown.source.placement != placement && (shown.source.copies.id() == copies.id() || is_moving)
        } else if is_new && count >= FEWEST_WORTH_SORTING {
            sets.new_copies += count;
            sets.new_copies <= InstanceSet::AT_ONCE
        } else {
            true
        };
        if is_placed_now {
            if set.layout.is_sorted || set.layout.source.copies.is_large() && !copies.is_large() {
                discard(std::mem::take(&mut set.layout), &mut sets.garbage);
            }
            set.layout.refill(source.clone());
            set.warn_of_faults();
        }
        let old = std::mem::replace(&mut set.wanted, source).copies;
        if old.is_large() && old.id() != copies.id() {
            sets.garbage.push(Box::new(old));
        }
        let wait = if !is_placed_now || !self.settling.has_begun {
            0
        } else if is_new || copies.is_large() {
            FRAMES_TO_SETTLE_WHEN_NEW
        } else {
            FRAMES_TO_SETTLE_AFTER_MOVING
        };
        if count >= FEWEST_WORTH_SORTING {
            sets.unsorted.insert(slot, self.frame.wrapping_add(wait));
        } else {
            sets.unsorted.remove(&slot);
        }
    }

    /// Shows nothing of a slot, but keeps its layout if that is of these `copies`.
    pub(crate) fn hide_set(&mut self, slot: u32, copies: &InstanceSet) {
        match self.sets.by_slot.get(&slot).map(|&place| &mut self.sets.all[place]) {
            Some(set) if set.wanted.copies.id() == copies.id() => set.is_shown = false,
            _ => self.remove(slot),
        }
    }

    #[inline]
    pub(super) fn remove_set(&mut self, slot: u32) {
        let sets = &mut self.sets;
        if !sets.all.is_empty()
            && let Some(place) = sets.by_slot.remove(&slot)
        {
            let set = sets.all.swap_remove(place);
            sets.by_slot.extend(sets.all.get(place).map(|moved| (moved.slot, place)));
            sets.unsorted.remove(&slot);
            set.batches.into_iter().for_each(|batch| self.batches.release(batch));
            if set.wanted.copies.is_large() || set.layout.source.copies.is_large() {
                sets.garbage.push(Box::new(set));
            }
        }
    }
}
