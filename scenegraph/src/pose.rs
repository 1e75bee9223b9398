use bevy_ecs::prelude::*;
use glam::{DAffine3, DMat3, DQuat, DVec3, DVec4, EulerRot};

/// Where an entity is, relative to its parent, or to the world if it has none.
///
/// Local axes are +X right, +Y up and −Z forward. A flat world's are +X east, +Y up and −Z north;
/// for a round one, see [`Earth`](crate::Earth).
///
/// Write it like any component. Writes are found through the ECS change ticks, so entities that no
/// system borrows mutably cost nothing in Pre-Cull. A pose that is not finite, or is more than
/// two million kilometres from the origin, hides its entity and logs one warning.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(summary_tick)]
#[non_exhaustive]
pub struct Pose {
    /// In metres.
    pub position: DVec3,
    /// Turns local axes into the parent's. It need not be of exactly unit length.
    pub rotation: DQuat,
    /// Along the local axes. A negative value mirrors.
    pub scale: DVec3,
}

impl Default for Pose {
    fn default() -> Self {
        Self::IDENTITY
    }
}

impl Pose {
    /// At the origin, level, facing north.
    pub const IDENTITY: Self = Self::at(DVec3::ZERO);

    /// At this size, an f64's last bit is one step of a rounded rotation.
    pub(crate) const ROTATION_CARRIER: f64 = 1.5 * (1 << 22) as f64;

    /// At `position`, level, facing north.
    #[inline]
    pub const fn at(position: DVec3) -> Self {
        Self { position, rotation: DQuat::IDENTITY, scale: DVec3::ONE }
    }

    /// At (`x`, `y`, `z`), level, facing north.
    #[inline]
    pub const fn xyz(x: f64, y: f64, z: f64) -> Self {
        Self::at(DVec3::new(x, y, z))
    }

    /// With another rotation.
    #[inline]
    pub const fn with_rotation(self, rotation: DQuat) -> Self {
        Self { rotation, ..self }
    }

    /// With the rotation that [`Attitude::deg`] describes.
    pub fn with_attitude_deg(self, heading_deg: f64, pitch_deg: f64, roll_deg: f64) -> Self {
        self.with_rotation(Attitude::deg(heading_deg, pitch_deg, roll_deg).rotation())
    }

    /// With the same scale on all axes.
    pub const fn with_scale(self, scale: f64) -> Self {
        Self { scale: DVec3::splat(scale), ..self }
    }

    /// Turned to face `target`, wings level.
    pub fn looking_at(self, target: DVec3) -> Self {
        let to = target - self.position;
        let pitch = to.y.atan2(to.x.hypot(to.z));
        self.with_attitude_deg(to.x.atan2(0.0 - to.z).to_degrees(), pitch.to_degrees(), 0.0)
    }

    /// The rotation as heading (0 to 360), pitch and roll.
    pub fn attitude(&self) -> Attitude {
        let (yaw, pitch, bank) = self.rotation.normalize().to_euler(EulerRot::YXZ);
        Attitude::deg((-yaw).to_degrees().rem_euclid(360.0), pitch.to_degrees(), -bank.to_degrees())
    }

    /// The direction of the nose, in the parent's axes.
    pub fn forward(&self) -> DVec3 {
        self.rotation * DVec3::NEG_Z
    }

    /// The direction of the right wing, in the parent's axes.
    pub fn right(&self) -> DVec3 {
        self.rotation * DVec3::X
    }

    /// The direction of the roof, in the parent's axes.
    pub fn up(&self) -> DVec3 {
        self.rotation * DVec3::Y
    }

    /// The pose of a transform, less any shear.
    pub fn from_affine(transform: DAffine3) -> Self {
        let (scale, rotation, position) = transform.to_scale_rotation_translation();
        Self { position, rotation: if rotation.is_finite() { rotation } else { DQuat::IDENTITY }, scale }
    }

    /// The rotation that it is drawn with: in steps of 2⁻³⁰, so that 16 bytes hold it exactly.
    #[inline(always)]
    pub fn rounded_rotation(&self) -> DQuat {
        DQuat::from_vec4(DVec4::from(self.rotation) + Self::ROTATION_CARRIER - Self::ROTATION_CARRIER)
    }

    /// The transform that it is drawn with.
    #[inline(always)]
    pub(crate) fn drawn_affine(&self) -> DAffine3 {
        self.with_rotation(self.rounded_rotation()).to_affine()
    }

    /// The transform from local coordinates to the parent's.
    #[inline(always)]
    pub fn to_affine(&self) -> DAffine3 {
        let DQuat { x, y, z, w } = self.rotation;
        // Dividing by the squared length absorbs the drift of a rotation integrated over hours.
        let s = 2.0 / self.rotation.length_squared();
        let matrix3 = DMat3::from_cols(
            DVec3::new(1.0 - s * (y * y + z * z), s * (x * y + w * z), s * (x * z - w * y)) * self.scale.x,
            DVec3::new(s * (x * y - w * z), 1.0 - s * (x * x + z * z), s * (y * z + w * x)) * self.scale.y,
            DVec3::new(s * (x * z + w * y), s * (y * z - w * x), 1.0 - s * (x * x + y * y)) * self.scale.z,
        );
        DAffine3 { matrix3, translation: self.position }
    }
}

/// Heading, pitch and roll, applied in that order.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Attitude {
    /// Clockwise from north, seen from above.
    pub heading_deg: f64,
    /// Nose up.
    pub pitch_deg: f64,
    /// Right wing down.
    pub roll_deg: f64,
}

impl Attitude {
    /// From the three angles in degrees.
    pub const fn deg(heading_deg: f64, pitch_deg: f64, roll_deg: f64) -> Self {
        Self { heading_deg, pitch_deg, roll_deg }
    }

    /// The same turn as a quaternion.
    pub fn rotation(self) -> DQuat {
        DQuat::from_euler(
            EulerRot::YXZ,
            -self.heading_deg.to_radians(),
            self.pitch_deg.to_radians(),
            -self.roll_deg.to_radians(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn angles_follow_the_aviation_convention() {
        let turned = |heading, pitch, roll| Pose::IDENTITY.with_attitude_deg(heading, pitch, roll);
        assert!(turned(90.0, 0.0, 0.0).forward().abs_diff_eq(DVec3::X, 1e-12));
        assert!(turned(0.0, 90.0, 0.0).forward().abs_diff_eq(DVec3::Y, 1e-12));
        assert!(turned(0.0, 0.0, 90.0).right().abs_diff_eq(DVec3::NEG_Y, 1e-12));
        let back = turned(250.0, -20.0, 35.0).attitude();
        assert!(
            DVec3::new(back.heading_deg, back.pitch_deg, back.roll_deg)
                .abs_diff_eq(DVec3::new(250.0, -20.0, 35.0), 1e-9)
        );
    }

    #[test]
    fn looking_at_points_the_nose() {
        let pose = Pose::xyz(1.0, 2.0, 3.0).looking_at(DVec3::new(4.0, 6.0, 15.0));
        assert!(pose.forward().abs_diff_eq(DVec3::new(3.0, 4.0, 12.0) / 13.0, 1e-12));
    }

    #[test]
    fn a_drifted_rotation_does_not_scale() {
        let mut pose = Pose::xyz(1.0, 2.0, 3.0).with_attitude_deg(10.0, 20.0, 30.0).with_scale(2.0);
        let truth = DAffine3::from_scale_rotation_translation(pose.scale, pose.rotation, pose.position);
        pose.rotation *= 1.1;
        assert!(pose.to_affine().abs_diff_eq(truth, 1e-12));
    }
}
