//! The short way for movers whose transforms alone have changed. Several threads can take it at once.

use glam::{DAffine3, DVec3};

use super::gates::Gate;
use super::{Batch, CullIndex, FRAMES_TO_SETTLE_AFTER_MOVING, GateId, Home, WorldSpheres};
use crate::Instance;
use crate::disjoint::Disjoint;
use crate::simd::LANES;

/// Objects mostly move in the order in which they lie, so those this far ahead are due soon.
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
    /// `None` if the slot needs [`CullIndex::place`].
    ///
    /// # Safety
    /// No other thread may be moving the same slot.
    #[inline(always)]
    pub unsafe fn try_move(&self, slot: u32, world_from_local: &DAffine3) -> Option<()> {
        // Any flag, or no home at all, puts the place beyond the arrays.
        let place = self.homes.get(slot as usize)?.0 as usize;
        let (stored, block, settles_at) =
            (self.instances.get(place)?, self.spheres.get(place / LANES)?, self.settles_at.get(place)?);
        let (batch, lane) = (&self.table[self.batches[place] as usize], place % LANES);
        self.instances.prefetch(place + LOOK_AHEAD);
        if lane == 0 {
            self.spheres.prefetch(place / LANES + 2);
        }
        // SAFETY: each place belongs to one slot, and so to this thread. Only its own lane of the block is written.
        unsafe {
            let instance = Instance::new(world_from_local, (*stored).tag())
                .filter(|it| it.is_mirrored() == batch.state.mirrored)?;
            let (centre, radius) = instance.sphere(&batch.bounds);
            (*stored, *settles_at, (*block).radius[lane]) = (instance, self.settling_frame, radius);
            ((*block).centre[0][lane], (*block).centre[1][lane], (*block).centre[2][lane]) = centre.into();
        }
        Some(())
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
    use glam::Vec3;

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
            // SAFETY: there is no other thread.
            assert_eq!(unsafe { index.moves().try_move(slot, &transform) }.is_some(), is_usable);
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
