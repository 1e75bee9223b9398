//! Tests spheres against a frustum, sixteen at a time, with the widest instructions at hand.

use glam::{DVec3, Vec3, Vec4};

use crate::index::{Spheres, WorldSpheres};
use crate::simd::{LANES, Path, Simd, prefetch};

/// Spheres, and what makes their centres relative to the apex.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Page { spheres: &'a [Spheres], offset: Vec3 },
    Movers { spheres: &'a [WorldSpheres], apex: DVec3 },
}

impl Source<'_> {
    /// Inlined into each path, whose instruction set then vectorises the conversions too.
    #[inline(always)]
    fn fill(self, masks: &mut [u16], test: impl Fn(&Spheres) -> u16) {
        let mut relative = Spheres::EMPTY;
        match self {
            Self::Page { spheres, offset } => {
                for (mask, block) in masks.iter_mut().zip(spheres) {
                    for axis in 0..3 {
                        for lane in 0..LANES {
                            relative.centre[axis][lane] = block.centre[axis][lane] + offset[axis];
                        }
                    }
                    relative.radius = block.radius;
                    *mask = test(&relative);
                }
            }
            Self::Movers { spheres, apex } => {
                for (ahead, (mask, block)) in (8..).zip(masks.iter_mut().zip(spheres)) {
                    prefetch(spheres, ahead);
                    for axis in 0..3 {
                        for lane in 0..LANES {
                            relative.centre[axis][lane] = (block.centre[axis][lane] - apex[axis]) as f32;
                        }
                    }
                    relative.radius = block.radius;
                    *mask = test(&relative);
                }
            }
        }
    }

    /// Sets a bit in `masks` for each sphere that is not wholly outside a plane.
    pub fn test(self, simd: Simd, planes: &[Vec4; 6], masks: &mut [u16]) {
        match simd.path() {
            Path::Scalar => self.fill(masks, |spheres| scalar(spheres, planes)),
            Path::Four => self.fill(masks, |spheres| four_wide(spheres, planes)),
            // SAFETY: the CPU has what the path names.
            #[cfg(target_arch = "x86_64")]
            Path::Avx2 => unsafe { x86::avx(self, planes, masks) },
            // SAFETY: likewise.
            #[cfg(target_arch = "x86_64")]
            Path::Avx512 => unsafe { x86::avx512(self, planes, masks) },
        }
    }
}

fn scalar(spheres: &Spheres, planes: &[Vec4; 6]) -> u16 {
    let is_inside = |lane: usize| {
        let [x, y, z] = spheres.centre.each_ref().map(|axis| axis[lane]);
        planes.iter().all(|p| (x * p.x + y * p.y) + (z * p.z + p.w) + spheres.radius[lane] >= 0.0)
    };
    (0..LANES).map(|lane| u16::from(is_inside(lane)) << lane).sum()
}

#[inline]
fn four_wide(spheres: &Spheres, planes: &[Vec4; 6]) -> u16 {
    let quarter = |first: usize| {
        let load = |lanes: &[f32; LANES]| Vec4::from_slice(&lanes[first..]);
        let ([x, y, z], radius) = (spheres.centre.each_ref().map(load), load(&spheres.radius));
        let inside = |p: &Vec4| ((x * p.x + y * p.y) + (z * p.z + p.w) + radius).cmpge(Vec4::ZERO).bitmask();
        (planes.iter().map(inside).fold(0xf, |all, one| all & one) as u16) << first
    };
    quarter(0) | quarter(4) | quarter(8) | quarter(12)
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;
    use glam::Vec4;

    use super::Source;

    #[target_feature(enable = "avx")]
    pub fn avx(source: Source, planes: &[Vec4; 6], masks: &mut [u16]) {
        source.fill(masks, |spheres| {
            let [x, y, z]: [[__m256; 2]; 3] = cast(spheres.centre);
            let radius: [__m256; 2] = cast(spheres.radius);
            let mut mask = u16::MAX;
            for p in planes {
                let mut inside = 0;
                for half in 0..2 {
                    let xy = _mm256_add_ps(
                        _mm256_mul_ps(x[half], _mm256_set1_ps(p.x)),
                        _mm256_mul_ps(y[half], _mm256_set1_ps(p.y)),
                    );
                    let zw = _mm256_add_ps(_mm256_mul_ps(z[half], _mm256_set1_ps(p.z)), _mm256_set1_ps(p.w));
                    let reach = _mm256_add_ps(_mm256_add_ps(xy, zw), radius[half]);
                    inside |= _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_GE_OQ>(reach, _mm256_setzero_ps()))
                        << (8 * half);
                }
                mask &= inside as u16;
            }
            mask
        });
    }

    #[target_feature(enable = "avx512f")]
    pub fn avx512(source: Source, planes: &[Vec4; 6], masks: &mut [u16]) {
        source.fill(masks, |spheres| {
            let [x, y, z]: [__m512; 3] = cast(spheres.centre);
            let mut mask = u16::MAX;
            for p in planes {
                let xy = _mm512_add_ps(
                    _mm512_mul_ps(x, _mm512_set1_ps(p.x)),
                    _mm512_mul_ps(y, _mm512_set1_ps(p.y)),
                );
                let zw = _mm512_add_ps(_mm512_mul_ps(z, _mm512_set1_ps(p.z)), _mm512_set1_ps(p.w));
                let reach = _mm512_add_ps(_mm512_add_ps(xy, zw), cast(spheres.radius));
                mask &= _mm512_cmp_ps_mask::<_CMP_GE_OQ>(reach, _mm512_setzero_ps());
            }
            mask
        });
    }
}
