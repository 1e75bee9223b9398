//! LOD ranges, placed in the world. An object passes the nearest one above it and all above that.

use std::ops::Range;

use glam::DVec3;
use rustc_hash::FxHashMap;

use crate::{LodRange, ViewFrame};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct GateId(u32);

impl GateId {
    pub const NONE: Self = Self(u32::MAX);

    pub(super) fn place(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Gate {
    pub origin: DVec3,
    near_m: f64,
    far_m: f64,
    tile_radius_m: Option<f32>,
    outer: GateId,
}

impl Gate {
    /// The range at which it ends, before the view's scale. A cell's depends on the view's pixels.
    pub fn reach_m(&self) -> f64 {
        self.tile_radius_m.map_or(self.far_m, |_| f64::INFINITY)
    }

    /// The squared distances from its origin that it admits.
    #[inline]
    fn squared_ranges(&self, view: &ViewFrame) -> Range<f64> {
        let squared = |range_m: f64| match self.tile_radius_m {
            Some(radius_m) if range_m > 0.0 => (f64::from(radius_m) + range_m * view.detail_scale).powi(2),
            _ => (range_m * view.lod_scale).powi(2),
        };
        squared(self.near_m)..squared(self.far_m)
    }
}

#[derive(Default)]
pub(crate) struct Gates {
    pub(super) table: Vec<Gate>,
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
        let gate = Gate {
            origin,
            near_m: range.near_m.max(0.0),
            far_m: range.far_m.max(0.0),
            tile_radius_m: range.tile_radius_m,
            outer,
        };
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

    /// Whether it would be drawn from close by.
    pub fn is_finest(&self, id: GateId) -> bool {
        std::iter::successors(self.get(id), |gate| self.get(gate.outer)).all(|gate| gate.near_m == 0.0)
    }

    /// The squared distances that all gates admit, from the first up to the second, which is left out.
    pub fn squared_ranges(&self, [mut id, end]: [GateId; 2], view: &ViewFrame) -> Range<f64> {
        let mut all = 0.0_f64..f64::INFINITY;
        while let Some(gate) = self.get(id).filter(|_| id != end) {
            let own = gate.squared_ranges(view);
            (all, id) = (all.start.max(own.start)..all.end.min(own.end), gate.outer);
        }
        all
    }

    #[inline]
    pub fn admits(&self, mut id: GateId, view: &ViewFrame) -> bool {
        while let Some(gate) = self.get(id) {
            if !gate.squared_ranges(view).contains(&gate.origin.distance_squared(view.lod_origin)) {
                return false;
            }
            id = gate.outer;
        }
        true
    }
}
