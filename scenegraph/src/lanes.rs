//! The commit's arithmetic, for eight objects at once.
//!
//! Each function does for every lane what [`Pose`] or [`Instance`] does for one object, in the same order, so the
//! two agree to the bit. All of it is inlined, so that it takes its caller's instruction set.

use std::array::from_fn;
use std::ops::{Add, Div, Mul, Sub};

use glam::{DAffine3, Mat4, Vec4};

use crate::{Instance, Pose};

pub(crate) const WIDTH: usize = 8;

/// One number of each object.
#[derive(Clone, Copy, Default)]
#[repr(C, align(32))]
pub(crate) struct Lanes<T>(pub [T; WIDTH]);

impl<T: Copy + Default> Lanes<T> {
    #[inline(always)]
    fn of(value: impl Fn(usize) -> T) -> Self {
        let mut lanes = Self::default();
        for lane in 0..WIDTH {
            lanes.0[lane] = value(lane);
        }
        lanes
    }

    #[inline(always)]
    fn all(value: T) -> Self {
        Self([value; WIDTH])
    }

    #[inline(always)]
    fn map<U: Copy + Default>(self, change: impl Fn(T) -> U) -> Lanes<U> {
        Lanes::of(
            #[inline(always)]
            |lane| change(self.0[lane]),
        )
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<T: Copy + Default + $name<Output = T>> $name for Lanes<T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::of(#[inline(always)] |lane| self.0[lane].$method(other.0[lane]))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

/// Writes out an expression for each of three axes, since `array::map` is not always inlined.
macro_rules! axes {
    ($axis:ident => $value:expr) => {
        [
            {
                let $axis = 0;
                $value
            },
            {
                let $axis = 1;
                $value
            },
            {
                let $axis = 2;
                $value
            },
        ]
    };
}

impl Lanes<f32> {
    #[inline(always)]
    fn abs(self) -> Self {
        self.map(f32::abs)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self::of(
            #[inline(always)]
            |lane| if self.0[lane] > other.0[lane] { self.0[lane] } else { other.0[lane] },
        )
    }
}

#[inline(always)]
fn dot(p: [Lanes<f32>; 3], q: [Lanes<f32>; 3]) -> Lanes<f32> {
    p[0] * q[0] + p[1] * q[1] + p[2] * q[2]
}

/// Four numbers of each object, from a vector for each object.
#[inline(always)]
fn by_component(vectors: &[Vec4; WIDTH]) -> [Lanes<f32>; 4] {
    let mut components = [Lanes::default(); 4];
    for (half, &[a, b, c, d]) in vectors.as_chunks::<4>().0.iter().enumerate() {
        let rows = Mat4::from_cols(a, b, c, d).transpose();
        for (at, component) in components.iter_mut().enumerate() {
            rows.col(at).write_to_slice(&mut component.0[half * 4..]);
        }
    }
    components
}

/// Eight affine transforms, by column and then by axis. The last column is the translation.
#[derive(Default)]
pub(crate) struct Transforms([[Lanes<f64>; 3]; 4]);

/// Eight instance records and their bounding spheres.
pub(crate) struct Placements {
    /// By object: the four vectors of its record.
    records: [[Vec4; 4]; WIDTH],
    pub centres: [Lanes<f64>; 3],
    pub radii: Lanes<f32>,
    /// −1 if the transform mirrors, 1 if it does not, and 0 where [`Instance::new`] would refuse it.
    pub handedness: Lanes<i32>,
}

impl Placements {
    #[inline(always)]
    pub fn instance(&self, lane: usize) -> Instance {
        bytemuck::cast(self.records[lane])
    }
}

impl Transforms {
    /// As [`Pose::drawn_affine`].
    #[inline(always)]
    pub fn of_poses(poses: &[&Pose; WIDTH]) -> Self {
        let (carrier, one) = (Lanes::all(Pose::ROTATION_CARRIER), Lanes::all(1.0));
        let x = Lanes::of(
            #[inline(always)]
            |lane| poses[lane].rotation.x,
        ) + carrier
            - carrier;
        let y = Lanes::of(
            #[inline(always)]
            |lane| poses[lane].rotation.y,
        ) + carrier
            - carrier;
        let z = Lanes::of(
            #[inline(always)]
            |lane| poses[lane].rotation.z,
        ) + carrier
            - carrier;
        let w = Lanes::of(
            #[inline(always)]
            |lane| poses[lane].rotation.w,
        ) + carrier
            - carrier;
        let s = Lanes::all(2.0) / (x * x + y * y + z * z + w * w);
        let turned = [
            [one - s * (y * y + z * z), s * (x * y + w * z), s * (x * z - w * y)],
            [s * (x * y - w * z), one - s * (x * x + z * z), s * (y * z + w * x)],
            [s * (x * z + w * y), s * (y * z - w * x), one - s * (x * x + y * y)],
        ];
        let scale = axes!(axis => Lanes::of(#[inline(always)] |lane| poses[lane].scale[axis]));
        let [a, b, c] = axes!(column => axes!(axis => turned[column][axis] * scale[column]));
        Self([a, b, c, axes!(axis => Lanes::of(#[inline(always)] |lane| poses[lane].position[axis]))])
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> DAffine3 {
        DAffine3::from_cols_array(&from_fn(
            #[inline(always)]
            |at| self.0[at / 3][at % 3].0[lane],
        ))
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, transform: &DAffine3) {
        for (lanes, value) in self.0.as_flattened_mut().iter_mut().zip(transform.to_cols_array()) {
            lanes.0[lane] = value;
        }
    }

    /// As [`Instance::new`] and [`Instance::sphere`]. Each of `spheres` is a centre and a radius, in its mesh's axes.
    #[inline(always)]
    pub fn place(&self, tags: Lanes<u32>, spheres: &[Vec4; WIDTH]) -> Placements {
        let (position, carrier) = (self.0[3], Lanes::all(Instance::METRE_CARRIER));
        let [a, b, c] = axes!(column => axes!(axis => self.0[column][axis].map(|it| it as f32)));
        let carried = axes!(axis => position[axis] + carrier);
        let whole_m = axes!(axis => carried[axis] - carrier);
        let fraction = axes!(axis => (position[axis] - whole_m[axis]).map(|it| it as f32));

        let [ab, bc, ca] = [dot(a, b).abs(), dot(b, c).abs(), dot(c, a).abs()];
        let stretch = (dot(a, a) + ab + ca).max(dot(b, b) + bc + ab).max(dot(c, c) + ca + bc).map(f32::sqrt);
        let [x, y, z, radius] = by_component(spheres);
        let offset = axes!(axis => a[axis] * x + b[axis] * y + c[axis] * z + fraction[axis]);
        let slack = (offset[0].abs() + offset[1].abs() + offset[2].abs()) * Lanes::all(1e-6);

        let determinant = dot(
            c,
            axes!(axis => a[(axis + 1) % 3] * b[(axis + 2) % 3] - b[(axis + 1) % 3] * a[(axis + 2) % 3]),
        );
        // Their sum is NaN or infinite if any part is.
        let [p, q, r] = axes!(axis => (a[axis] + b[axis] + c[axis]).abs());
        let (size, farthest_m) = (p + q + r, axes!(axis => position[axis].map(f64::abs)));
        let handedness = Lanes::of(
            #[inline(always)]
            |lane| {
                let [x, y, z] = axes!(axis => farthest_m[axis].0[lane] < Instance::FARTHEST_M);
                i32::from(x & y & z & (size.0[lane] < f32::INFINITY))
                    * (1 - 2 * i32::from(determinant.0[lane] < 0.0))
            },
        );

        let [i, j, k] = axes!(axis => carried[axis].map(|it| f32::from_bits(it.to_bits() as u32)));
        let vectors = [
            [a[0], a[1], a[2], fraction[0]],
            [b[0], b[1], b[2], fraction[1]],
            [c[0], c[1], c[2], fraction[2]],
            [i, j, k, tags.map(f32::from_bits)],
        ];
        let mut records = [[Vec4::ZERO; 4]; WIDTH];
        for first in [0, 4] {
            for (at, [x, y, z, w]) in vectors.iter().enumerate() {
                let four = |lanes: &Lanes<f32>| Vec4::from_slice(&lanes.0[first..]);
                let objects = Mat4::from_cols(four(x), four(y), four(z), four(w)).transpose();
                for object in 0..4 {
                    records[first + object][at] = objects.col(object);
                }
            }
        }
        Placements {
            records,
            centres: axes!(axis => whole_m[axis] + offset[axis].map(f64::from)),
            radii: radius * stretch * Lanes::all(1.0 + 1e-5) + slack,
            handedness,
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::{DQuat, DVec3};

    use super::*;

    #[test]
    fn each_lane_has_the_bits_of_its_poses_own_transform() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..100 {
            let poses: [Pose; WIDTH] = from_fn(|_| {
                let numbers: [f64; 10] = from_fn(|_| random.f64() * 4.0 - 2.0);
                let (position, scale) = (DVec3::from_slice(&numbers) * 1e6, DVec3::from_slice(&numbers[3..]));
                Pose { position, rotation: DQuat::from_slice(&numbers[6..]), scale }
            });
            let transforms = Transforms::of_poses(&poses.each_ref());
            assert_eq!(from_fn(|lane| transforms.get(lane)), poses.map(|pose| pose.drawn_affine()));
        }
    }
}
