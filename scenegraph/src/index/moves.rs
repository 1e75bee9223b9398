//! The short way for movers whose transforms alone have changed. Several threads can take it at once.

use glam::{DVec3, Vec4};

use super::gates::Gate;
use super::{Batch, CullIndex, FRAMES_TO_SETTLE_AFTER_MOVING, GateId, Home, WorldSpheres};
use crate::Instance;
use crate::disjoint::Disjoint;
use crate::lanes::{Lanes, Transforms, WIDTH};
use crate::simd::LANES;

const LOOK_AHEAD: usize = 24;

pub(crate) struct Moves<'a> {
    homes: &'a [Home],
    table: &'a [Batch],
    batches: &'a [u32],
    instances: Disjoint<'a, Instance>,
    spheres: Disjoint<'a, WorldSpheres>,
    settles_at: Disjoint<'a, u32>,
    gates: Disjoint<'a, Gate>,
    settling_frame: u32,
}

impl CullIndex {
    pub(crate) fn moves(&mut self) -> Moves<'_> {
        Moves {
            homes: &self.homes,
            table: &self.batches.table,
            batches: &self.movers.batches,
            instances: Disjoint::new(&mut self.movers.instances),
            spheres: Disjoint::new(&mut self.movers.spheres),
            settles_at: Disjoint::new(&mut self.movers.settles_at),
            gates: Disjoint::new(&mut self.gates.table),
            settling_frame: self.frame.wrapping_add(FRAMES_TO_SETTLE_AFTER_MOVING),
        }
    }
}

impl Moves<'_> {
    /// Objects mostly move in the order in which they lie, so one that is further on is fetched too.
    #[inline(always)]
    pub fn prefetch(&self, slot: u32) {
        if let Some(home) = self.homes.get(slot as usize) {
            self.instances.prefetch(home.0 as usize);
            self.instances.prefetch(home.0 as usize + LOOK_AHEAD);
        }
    }

    /// Moves the slot of each of the first `count` lanes, and tells `refuse` of the lanes that need [`CullIndex::place`].
    ///
    /// # Safety
    /// No other thread may be moving any of the same slots.
    #[inline(always)]
    pub unsafe fn move_all(
        &self,
        (count, slot_of): (usize, impl Fn(usize) -> u32),
        world_from_local: &Transforms,
        refuse: impl Fn(usize),
    ) {
        let (mut places, mut tags, mut spheres) = ([0; WIDTH], Lanes::default(), [Vec4::ZERO; WIDTH]);
        // No transform has this, so a lane that keeps it is refused.
        let mut handedness = [2; WIDTH];
        for lane in 0..count.min(WIDTH) {
            // Any flag, or no home at all, puts the place beyond the arrays.
            let place = self.homes.get(slot_of(lane) as usize).map_or(usize::MAX, |home| home.0 as usize);
            if let (Some(stored), Some(&batch)) = (self.instances.get(place), self.batches.get(place)) {
                // SAFETY: each place belongs to one slot, and so to this thread.
                let (stored, batch) = (unsafe { &*stored }, &self.table[batch as usize]);
                (places[lane], tags.0[lane], spheres[lane]) =
                    (place, stored.tag(), stored.local_sphere(&batch.bounds));
                handedness[lane] = if batch.state.mirrored { -1 } else { 1 };
            }
        }
        self.spheres.prefetch(places[0] / LANES + 2);
        let new = world_from_local.place(tags, &spheres);
        for lane in 0..count.min(WIDTH) {
            let (place, at) = (places[lane], places[lane] % LANES);
            let stores =
                (self.instances.get(place), self.spheres.get(place / LANES), self.settles_at.get(place));
            match stores {
                (Some(stored), Some(block), Some(settles_at))
                    if new.handedness.0[lane] == handedness[lane] =>
                // SAFETY: no other thread has this place, and only its own lane of the block is written.
                unsafe {
                    (*stored, *settles_at) = (new.instance(lane), self.settling_frame);
                    (*block).radius[at] = new.radii.0[lane];
                    for axis in 0..3 {
                        (*block).centre[axis][at] = new.centres[axis].0[lane];
                    }
                },
                _ => refuse(lane),
            }
        }
    }
    /// The caller must move every object below the gate.
    ///
    /// # Safety
    /// No other thread may be moving the same gate.
    #[inline(always)]
    pub unsafe fn shift_gate(&self, gate: GateId, origin: DVec3) {
        if let Some(gate) = self.gates.get(gate.place()) {
            // SAFETY: the caller's promise.
            unsafe { (*gate).origin = origin };
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use glam::{DAffine3, Vec3};

    use super::*;
    use crate::index::Drawable;
    use crate::{Billboard, Layers, MaterialData, MeshData, asset_store};

    #[test]
    fn it_gives_the_long_ways_bits_or_refuses() {
        let (mut assets, _changes) = asset_store();
        let mesh = assets.add_mesh(MeshData::cuboid(Vec3::ONE).translated(Vec3::new(1.0, 2.0, 3.0))).unwrap();
        let (material, mut random, mut index) =
            (assets.add_material(MaterialData::default()), fastrand::Rng::with_seed(3), CullIndex::default());
        for slot in 0..500 {
            let tag = Instance::tag_for(slot, random.bool().then_some(Billboard::Facing));
            let drawable =
                Drawable { mesh: &mesh, material: &material, layers: Layers::ALL, is_turned: false };
            index.place(Instance::new(&DAffine3::IDENTITY, tag).unwrap(), drawable, GateId::NONE, true);
            let mut numbers: [f64; 12] =
                std::array::from_fn(|at| (random.f64() - 0.5) * if at < 9 { 4.0 } else { 4.1e9 });
            numbers.get_mut(random.usize(..60)).into_iter().for_each(|it| *it = f64::NAN);
            let transform = DAffine3::from_cols_array(&numbers);
            let is_usable = transform.matrix3.determinant() > 0.0
                && transform.translation.abs().cmplt(DVec3::splat(2e9)).all();
            let (mut transforms, own, is_moved) =
                (Transforms::default(), slot as usize % WIDTH, Cell::new(true));
            transforms.set(own, &transform);
            let slots = (own + 1, |lane| if lane == own { slot } else { u32::MAX });
            // SAFETY: there is no other thread.
            unsafe {
                index.moves().move_all(slots, &transforms, |lane| is_moved.update(|it| it && lane != own))
            };
            assert_eq!(is_moved.get(), is_usable);
            if is_usable {
                let (instance, lane) = (Instance::new(&transform, tag).unwrap(), slot as usize % LANES);
                let spheres = &index.movers.spheres[slot as usize / LANES];
                let sphere = (DVec3::from_array(spheres.centre.map(|axis| axis[lane])), spheres.radius[lane]);
                assert_eq!(
                    (index.movers.instances[slot as usize], sphere),
                    (instance, instance.sphere(&mesh.bounds()))
                );
                assert!(instance.world_from_local().abs_diff_eq(transform, 1e-6));
            }
        }
    }
}
