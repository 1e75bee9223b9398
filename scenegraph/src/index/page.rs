//! What cull reads of a page: its spheres in blocks of sixteen, and a bit for each place.

use glam::Vec3;

use crate::INSTANCES_PER_PAGE;
use crate::simd::LANES;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct Spheres {
    pub centre: [[f32; LANES]; 3],
    /// NaN in an empty lane, which fails every comparison.
    pub radius: [f32; LANES],
}

impl Spheres {
    pub const EMPTY: Self = Self { centre: [[0.0; LANES]; 3], radius: [f32::NAN; LANES] };

    pub fn get(&self, lane: usize) -> (Vec3, f32) {
        (Vec3::from_array(self.centre.each_ref().map(|axis| axis[lane])), self.radius[lane])
    }

    pub fn set(&mut self, lane: usize, centre: Vec3, radius: f32) {
        for (axis, value) in self.centre.iter_mut().zip(centre.to_array()) {
            axis[lane] = value;
        }
        self.radius[lane] = radius;
    }
}

/// A bit for each place in a page.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mask(pub [u64; INSTANCES_PER_PAGE / 64]);

impl Mask {
    pub fn set(&mut self, place: usize, is_set: bool) {
        let word = &mut self.0[place / 64];
        *word = *word & !(1 << (place % 64)) | u64::from(is_set) << (place % 64);
    }

    pub fn has(&self, place: usize) -> bool {
        self.0[place / 64] >> (place % 64) & 1 != 0
    }

    pub fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }

    pub fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize)) {
        for (word, mut bits) in self.0.into_iter().enumerate() {
            while bits != 0 {
                visit(word * 64 + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
    }
}
