//! The short way for movers whose transforms alone have changed.
//!
//! One object's arithmetic is a long chain in which each step waits for the last, so sixteen go side by side.

use glam::{DAffine3, DVec3, IVec3, Vec4};

use super::{CullIndex, FRAMES_TO_SETTLE_AFTER_MOVING};
use crate::instance::{Instance, Rounded};
use crate::simd::{LANES, Lanes, Simd};

/// Each is a `DAffine3`'s columns.
pub(crate) type Transforms = Lanes<f64, 12>;

/// Working memory.
#[derive(Default)]
pub(super) struct Moves {
    places: [u32; LANES],
    tags: [u32; LANES],
    local_spheres: Lanes<f32, 4>,
    /// Whether its batch is mirrored, and then whether it can go the short way.
    flags: [u32; LANES],
    columns: [Lanes<f32, 4>; 3],
    wholes_m: Lanes<i32, 3>,
    centres: Lanes<f64, 3>,
    radii: [f32; LANES],
}

impl Moves {
    #[inline(always)]
    fn work_out(&mut self, transforms: &Transforms) {
        for lane in 0..LANES {
            let (rounded, is_usable) = Rounded::new(&DAffine3::from_cols_array(&transforms.get(lane)));
            let (centre, radius) = rounded.sphere(self.local_spheres.get(lane));
            self.flags[lane] = u32::from(is_usable & (u32::from(rounded.is_mirrored()) == self.flags[lane]));
            for (lanes, column) in self.columns.iter_mut().zip(&rounded.columns()) {
                lanes.set(lane, *column);
            }
            self.wholes_m.set(lane, rounded.whole_m.to_array());
            self.centres.set(lane, centre.to_array());
            self.radii[lane] = radius;
        }
    }
}

impl CullIndex {
    /// Gives up to sixteen slots the transforms in their lanes. `refuse` is told of each lane that needs `place`.
    pub(crate) fn try_moves(
        &mut self,
        simd: Simd,
        slots: &[u32],
        transforms: &Transforms,
        mut refuse: impl FnMut(usize),
    ) {
        const NEITHER_WAY: u32 = 2;
        for (lane, &slot) in (0..LANES).zip(slots) {
            // Any flag, or no home at all, puts the place beyond the arrays.
            self.moves.places[lane] = self.home(slot).0;
            self.movers.prefetch(self.moves.places[lane] as usize);
        }
        for lane in 0..slots.len().min(LANES) {
            let (place, moves) = (self.moves.places[lane], &mut self.moves);
            moves.flags[lane] = NEITHER_WAY;
            if let Some(old) = self.movers.instances.get(place as usize) {
                let batch = &self.batches.table[self.movers.batches[place as usize] as usize];
                (moves.tags[lane], moves.flags[lane]) = (old.tag(), batch.state.mirrored.into());
                moves.local_spheres.set(lane, old.local_sphere(&batch.bounds));
            }
        }
        let (moves, settles_at) = (&mut self.moves, self.frame.wrapping_add(FRAMES_TO_SETTLE_AFTER_MOVING));
        simd.run(
            #[inline(always)]
            || moves.work_out(transforms),
        );
        for lane in 0..slots.len().min(LANES) {
            if moves.flags[lane] == 0 {
                refuse(lane);
                continue;
            }
            // By column, since a copy of the matrix would be written narrowly and read widely, which stalls.
            let columns = [0, 1, 2].map(|axis| Vec4::from_array(moves.columns[axis].get(lane)));
            let instance =
                Instance::from_parts(columns, IVec3::from_array(moves.wholes_m.get(lane)), moves.tags[lane]);
            let sphere = (DVec3::from_array(moves.centres.get(lane)), moves.radii[lane]);
            self.movers.write(moves.places[lane] as usize, instance, sphere, settles_at);
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec3;

    use super::*;
    use crate::index::{Drawable, GateId};
    use crate::{Billboard, Layers, MaterialData, MeshData, asset_store};

    #[test]
    fn every_path_gives_the_long_ways_bits_or_refuses() {
        let (mut assets, _changes) = asset_store();
        let mesh = assets.add_mesh(MeshData::cuboid(Vec3::ONE).translated(Vec3::new(1.0, 2.0, 3.0))).unwrap();
        let (material, mut random) =
            (assets.add_material(MaterialData::default()), fastrand::Rng::with_seed(3));
        for simd in Simd::available().flat_map(|simd| [simd; 20]) {
            let (mut index, mut transforms, mut long_ways) =
                (CullIndex::default(), Transforms::default(), Vec::new());
            let slots: Vec<u32> = (0..random.u32(1..=16)).collect();
            for &slot in &slots {
                let tag = Instance::tag_for(slot, random.bool().then_some(Billboard::Facing));
                let drawable =
                    Drawable { mesh: &mesh, material: &material, layers: Layers::ALL, is_turned: false };
                index.place(Instance::new(&DAffine3::IDENTITY, tag).unwrap(), drawable, GateId::NONE, true);
                let mut numbers: [f64; 12] =
                    std::array::from_fn(|at| (random.f64() - 0.5) * if at < 9 { 4.0 } else { 4.1e9 });
                numbers.get_mut(random.usize(..60)).into_iter().for_each(|it| *it = f64::NAN);
                transforms.set(slot as usize, numbers);
                let transform = DAffine3::from_cols_array(&numbers);
                let is_usable = transform.matrix3.determinant() > 0.0
                    && transform.translation.abs().cmplt(DVec3::splat(2e9)).all();
                long_ways.push(is_usable.then(|| (Instance::new(&transform, tag).unwrap(), transform)));
            }
            let mut refused = [false; LANES];
            index.try_moves(simd, &slots, &transforms, |lane| refused[lane] = true);
            for (lane, long_way) in long_ways.into_iter().enumerate() {
                assert_eq!(refused[lane], long_way.is_none());
                let Some((instance, transform)) = long_way else { continue };
                let spheres = &index.movers.spheres[0];
                let sphere = (DVec3::from_array(spheres.centre.map(|axis| axis[lane])), spheres.radius[lane]);
                assert_eq!(
                    (index.movers.instances[lane], sphere),
                    (instance, instance.sphere(&mesh.bounds()))
                );
                assert!(instance.world_from_local().abs_diff_eq(transform, 1e-6));
            }
        }
    }
}
