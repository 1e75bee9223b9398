//! Repeatable value noise.

use glam::{FloatExt, IVec2, Vec2};

/// From 0 to 1.
pub fn hash(cell: IVec2, seed: u32) -> f32 {
    let mut bits = (cell.x as u32).wrapping_mul(0x9e37_79b1)
        ^ (cell.y as u32).wrapping_mul(0x85eb_ca77)
        ^ seed.wrapping_mul(0xc2b2_ae3d);
    for _ in 0..2 {
        bits = (bits ^ (bits >> 15)).wrapping_mul(0x2c1b_3c6d);
    }
    (bits >> 8) as f32 / (1 << 24) as f32
}

/// From 0 to 1, repeating every `period` units; that must be a power of two.
pub(crate) fn tiling(at: Vec2, period: i32, seed: u32) -> f32 {
    let (cell, within) = (at.floor().as_ivec2(), at.fract_gl());
    let eased = within * within * (3.0 - 2.0 * within);
    let corner = |x, y| hash((cell + IVec2::new(x, y)) & (period - 1), seed);
    corner(0, 0).lerp(corner(1, 0), eased.x).lerp(corner(0, 1).lerp(corner(1, 1), eased.x), eased.y)
}

/// From 0 to 1, with features about one unit across.
pub fn smooth(at: Vec2, seed: u32) -> f32 {
    tiling(at, 1 << 20, seed)
}

/// From 0 to 1: octaves of `shape`d noise, each turned so that no grid shows.
pub fn layered(mut at: Vec2, octaves: u32, seed: u32, shape: impl Fn(f32) -> f32) -> f32 {
    let (mut sum, mut weight) = (0.0, 0.5);
    for octave in 0..octaves {
        sum += shape(smooth(at, seed + octave)) * weight;
        (at, weight) = (Vec2::new(1.6, 1.2).rotate(at), weight / 2.0);
    }
    sum / (1.0 - 2.0 * weight)
}

/// Several octaves of smooth noise, each half the size of the last.
pub fn rough(at: Vec2, octaves: u32, seed: u32) -> f32 {
    layered(at, octaves, seed, |value| value)
}

/// From 0 to 1, repeating over a square from 0 to 1, with grain of every size down to 1/`finest`.
pub(crate) fn grain(at: Vec2, finest: i32, seed: u32) -> f32 {
    let periods = (2..=finest.ilog2()).map(|power| 1 << power);
    periods.clone().map(|period| tiling(at * period as f32, period, seed + period as u32)).sum::<f32>()
        / periods.count() as f32
}

/// 0 at `from`, easing to 1 at `to`.
pub fn ramp(value: f32, from: f32, to: f32) -> f32 {
    let share = ((value - from) / (to - from)).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}
