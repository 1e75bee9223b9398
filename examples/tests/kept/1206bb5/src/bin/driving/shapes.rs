//! Building blocks for meshes and textures.

use eyepoint::math::{vec2, vec3};
use eyepoint::prelude::*;

pub fn rod(from: Vec3, to: Vec3, radius_m: f32) -> MeshData {
    let length_m = from.distance(to);
    let (foot, top) = (vec2(radius_m, 0.0), vec2(radius_m, length_m));
    let profile = [Vec2::ZERO, foot, foot, top, top, vec2(0.0, length_m)];
    let turn = Quat::from_rotation_arc(Vec3::Y, (to - from) / length_m);
    MeshData::lathe(&profile, 16).transformed(Affine3A::from_rotation_translation(turn, from))
}

pub fn block(size_m: [f32; 3], centre: [f32; 3], color: Color) -> MeshData {
    MeshData::cuboid(size_m.into()).translated(centre.into()).colored(color)
}

/// The parts of a right half, and their mirror image.
pub fn both_sides(parts: impl IntoIterator<Item = MeshData>) -> MeshData {
    let half = MeshData::from_iter(parts);
    MeshData::from_iter([half.clone().transformed(Affine3A::from_scale(vec3(-1.0, 1.0, 1.0))), half])
}

/// From 0 to 1, and always the same for a seed and a purpose, so that pictures repeat.
pub fn random(seed: u32, purpose: u32) -> f32 {
    let stir = |bits: u32| (bits ^ (bits >> 15)).wrapping_mul(0x2c1b_3c6d);
    stir(stir(stir(seed + 1) ^ purpose)) as f32 / u32::MAX as f32
}
