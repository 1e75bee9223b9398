//! The values that passes and materials give their shaders.

use glam::{IVec2, IVec3, IVec4, Mat3, Mat4, Vec2, Vec3, Vec4};
use serde::{Deserialize, Serialize};

use crate::Color;

/// The value of a shader's `uniform`: a number, a `bool`, a vector, a matrix or a [`Color`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Uniform {
    parts: [f64; 16],
    count: usize,
}

macro_rules! uniforms {
    ($($kind:ty => $parts:expr),*) => {$(
        impl From<$kind> for Uniform {
            fn from(value: $kind) -> Self {
                let given = $parts(&value).map(f64::from);
                Self { parts: std::array::from_fn(|at| given.get(at).copied().unwrap_or(0.0)), count: given.len() }
            }
        }
    )*};
}

uniforms!(
    f32 => |&it| [it], f64 => |&it| [it], i32 => |&it| [it], u32 => |&it| [it], bool => |&it| [it],
    Vec2 => Vec2::to_array, Vec3 => Vec3::to_array, Vec4 => Vec4::to_array,
    IVec2 => IVec2::to_array, IVec3 => IVec3::to_array, IVec4 => IVec4::to_array,
    Mat3 => Mat3::to_cols_array, Mat4 => Mat4::to_cols_array, Color => |it: &Color| it.to_linear()
);

impl Uniform {
    /// Whether it has as many numbers as it says. Only one that was deserialised may not.
    pub fn is_sound(&self) -> bool {
        self.count <= self.parts.len()
    }
}

/// A uniform's numbers. Matrices go column by column.
pub fn parts_of(uniform: &Uniform) -> &[f64] {
    &uniform.parts[..uniform.count]
}
