//! LOD ranges, placed in the world. An object passes the nearest one above it and all above that.

use glam::DVec3;
use rustc_hash::FxHashMap;

use crate::{LodRange, ViewFrame};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct GateId(u32);

impl GateId {
    pub const NONE: Self = Self(u32::MAX);
}

#[derive(Clone, Copy)]
pub(crate) struct Gate {
    pub origin: DVec3,
    near_m: f64,
    pub far_m: f64,
    outer: GateId,
}

#[derive(Default)]
pub(crate) struct Gates {
    table: Vec<Gate>,
    by_slot: FxHashMap<u32, GateId>,
    free: Vec<GateId>,
}

impl Gates {
    pub fn is_empty(&self) -> bool {
        self.by_slot.is_empty()
    }

    pub fn of(&self, slot: u32) -> Option<GateId> {
        self.by_slot.get(&slot).copied()
    }

    pub fn get(&self, id: GateId) -> Option<&Gate> {
        self.table.get(id.0 as usize)
    }

    /// The caller must place again every object below `slot`; the same goes for `remove`.
    pub fn set(&mut self, slot: u32, origin: DVec3, range: &LodRange, outer: GateId) -> GateId {
        let gate = Gate { origin, near_m: range.near_m.max(0.0), far_m: range.far_m.max(0.0), outer };
        let id = *self.by_slot.entry(slot).or_insert_with(|| {
            self.free.pop().unwrap_or_else(|| {
                self.table.push(gate);
                GateId(self.table.len() as u32 - 1)
            })
        });
        self.table[id.0 as usize] = gate;
        id
    }

    #[inline]
    pub fn remove(&mut self, slot: u32) {
        if !self.is_empty() {
            self.free.extend(self.by_slot.remove(&slot));
        }
    }

    #[inline]
    pub fn admits(&self, mut id: GateId, view: &ViewFrame) -> bool {
        while let Some(gate) = self.get(id) {
            let squared = |range_m: f64| (range_m * view.lod_scale) * (range_m * view.lod_scale);
            if !(squared(gate.near_m)..squared(gate.far_m))
                .contains(&gate.origin.distance_squared(view.lod_origin))
            {
                return false;
            }
            id = gate.outer;
        }
        true
    }
}
