//! Flat arrays of the objects that moved lately, or that no cell holds yet.

use glam::DVec3;

use super::{GateId, NO_BATCH};
use crate::Instance;
use crate::simd::LANES;

/// Bounding spheres, in f64 so that cull can subtract the eye before it rounds.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct WorldSpheres {
    pub centre: [[f64; LANES]; 3],
    /// NaN in an empty place, which fails every comparison.
    pub radius: [f32; LANES],
}

#[derive(Default)]
pub(crate) struct Movers {
    pub spheres: Vec<WorldSpheres>,
    pub instances: Vec<Instance>,
    pub batches: Vec<u32>,
    pub gates: Vec<GateId>,
    /// The frame from which each counts as still.
    pub settles_at: Vec<u32>,
    /// Holes are left and refilled, so that objects keep the order of their ECS table and a
    /// commit writes straight through memory.
    holes: Vec<u32>,
}

impl Movers {
    pub fn live(&self) -> usize {
        self.instances.len() - self.holes.len()
    }

    /// A place to `write` to.
    pub fn claim(&mut self) -> usize {
        if let Some(hole) = self.holes.pop() {
            return hole as usize;
        }
        let place = self.instances.len();
        if place.is_multiple_of(LANES) {
            self.spheres.push(WorldSpheres { centre: [[0.0; LANES]; 3], radius: [f32::NAN; LANES] });
        }
        self.instances.push(bytemuck::Zeroable::zeroed());
        self.batches.push(NO_BATCH);
        self.gates.push(GateId::NONE);
        self.settles_at.push(0);
        place
    }

    #[inline]
    pub fn write(
        &mut self,
        place: usize,
        instance: Instance,
        (centre, radius): (DVec3, f32),
        settles_at: u32,
    ) {
        let (block, lane) = (&mut self.spheres[place / LANES], place % LANES);
        for (axis, value) in block.centre.iter_mut().zip(centre.to_array()) {
            axis[lane] = value;
        }
        block.radius[lane] = radius;
        self.instances[place] = instance;
        self.settles_at[place] = settles_at;
    }

    pub fn vacate(&mut self, place: usize) {
        self.spheres[place / LANES].radius[place % LANES] = f32::NAN;
        self.batches[place] = NO_BATCH;
        self.holes.push(place as u32);
    }

    /// Closes the holes if they are many, and reports each object's slot and new place.
    pub fn compact(&mut self, mut moved: impl FnMut(u32, usize)) {
        if self.holes.len() < 256.max(self.live() / 2) {
            return;
        }
        let old = std::mem::take(self);
        for from in (0..old.instances.len()).filter(|&from| old.batches[from] != NO_BATCH) {
            let (block, lane) = (&old.spheres[from / LANES], from % LANES);
            let sphere =
                (DVec3::from_array(block.centre.each_ref().map(|axis| axis[lane])), block.radius[lane]);
            let place = self.claim();
            self.write(place, old.instances[from], sphere, old.settles_at[from]);
            self.batches[place] = old.batches[from];
            self.gates[place] = old.gates[from];
            moved(old.instances[from].slot(), place);
        }
    }
}
