//! The lights that light surfaces, other than the sun and the sky.

use bevy_ecs::prelude::*;

use crate::{Color, Pose};

/// A lamp that shines along its entity's −Z, such as a landing lamp. It casts no shadows. The four
/// nearest to the eye are lit.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[require(Pose)]
#[non_exhaustive]
pub struct SpotLight {
    /// Its colour.
    pub color: Color,
    /// In the middle of its beam. 0 switches it off.
    pub candela: f32,
    /// From the middle of the beam to where it has faded out.
    pub half_angle_deg: f32,
    /// The share of that angle within which the beam has its full strength.
    pub core_share: f32,
    /// As [`PointLight::range_m`].
    pub range_m: f32,
}

impl SpotLight {
    /// A warm white lamp. A landing lamp has some 200,000 candela within 12°.
    pub const fn new(candela: f32, half_angle_deg: f32) -> Self {
        let color = Color::linear(1.0, 0.93, 0.8);
        Self { color, candela, half_angle_deg, core_share: 0.3, range_m: f32::INFINITY }
    }
}

/// A lamp that shines all round from its entity's origin, such as a street lamp or a flare. It casts no
/// shadows. The twelve that are brightest at the eye are lit.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[require(Pose)]
#[non_exhaustive]
pub struct PointLight {
    /// Its colour.
    pub color: Color,
    /// Its intensity. 0 switches it off.
    pub candela: f32,
    /// Its light fades out towards this distance, which is infinite at first. That can keep a cabin's
    /// lamp from lighting the ground.
    pub range_m: f32,
}

impl PointLight {
    /// A household bulb has about 100 candela, and a street lamp some thousands.
    pub const fn new(color: Color, candela: f32) -> Self {
        Self { color, candela, range_m: f32::INFINITY }
    }

    /// With another [`range_m`](Self::range_m).
    pub const fn with_range_m(self, range_m: f32) -> Self {
        Self { range_m, ..self }
    }
}

/// The light on a model's node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lamp {
    /// It shines all round.
    Point(PointLight),
    /// It shines along the node's −Z.
    Spot(SpotLight),
}
