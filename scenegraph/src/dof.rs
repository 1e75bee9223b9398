//! A node that its modeller has given a pivot, axes and limits of travel.

use std::f64::consts::FRAC_PI_2;

use bevy_ecs::prelude::*;
use glam::{DQuat, DVec3};

use crate::{Attitude, Pose};

/// On a model's degree-of-freedom node: how it can move. Write what [`pose`](Self::pose) gives to the node's [`Pose`].
#[derive(Component, Clone, Debug, PartialEq)]
pub struct Dof {
    /// Where the node is when nothing is moved. Its +X is right, +Y forward and +Z up.
    frame: Pose,
    /// As it was modelled: along those axes in metres, and then about them in degrees.
    modelled: [f64; 6],
    /// For each of those, the least and the most.
    limits: [[f64; 2]; 6],
}

/// The angle that is within the limits, or else the limit that is nearer round the circle.
fn limit_deg(angle_deg: f64, [least, most]: [f64; 2]) -> f64 {
    if (least..=most).contains(&angle_deg) {
        return angle_deg;
    }
    let middle = least.midpoint(most);
    (middle + (angle_deg - middle + 180.0).rem_euclid(360.0) - 180.0).max(least).min(most)
}

impl Dof {
    /// In the terms of OpenFlight. `frame` has +X right, +Y forward and +Z up. The values are along those axes in
    /// metres, and then right-handed about them in degrees. Each has its least and most, which may be infinite.
    pub fn new(frame: Pose, modelled: [f64; 6], limits: [[f64; 2]; 6]) -> Self {
        Self { frame, modelled, limits }
    }

    /// The node's pose once it is moved right, up and back from its pivot, and turned, as far as its limits allow.
    pub fn pose(&self, offset_m: DVec3, attitude: Attitude) -> Pose {
        let values = [offset_m.x, -offset_m.z, offset_m.y];
        let shift_m = std::array::from_fn(|at| values[at].max(self.limits[at][0]).min(self.limits[at][1]));
        let turn = Attitude::deg(
            -limit_deg(-attitude.heading_deg, self.limits[5]),
            limit_deg(attitude.pitch_deg, self.limits[3]),
            limit_deg(attitude.roll_deg, self.limits[4]),
        );
        let upright = DQuat::from_rotation_x(FRAC_PI_2);
        self.placed(DVec3::from_array(shift_m), upright * turn.rotation() * upright.inverse())
    }

    /// The offset and attitude that it was modelled with.
    pub fn modelled(&self) -> (DVec3, Attitude) {
        let [right, forward, up, pitch, roll, yaw] = self.modelled;
        (DVec3::new(right, up, -forward), Attitude::deg(-yaw, pitch, roll))
    }

    /// The least and most of its heading, of its pitch and of its roll, in degrees. They may be infinite.
    pub fn limits_deg(&self) -> [[f64; 2]; 3] {
        [[-self.limits[5][1], -self.limits[5][0]], self.limits[3], self.limits[4]]
    }

    /// The pose that it was modelled in. A file's turns are about fixed axes: yaw, then roll, then pitch.
    pub fn modelled_pose(&self) -> Pose {
        let [pitch, roll, yaw] = [3, 4, 5].map(|at| self.modelled[at].to_radians());
        let turn = DQuat::from_rotation_x(pitch) * DQuat::from_rotation_y(roll) * DQuat::from_rotation_z(yaw);
        self.placed(DVec3::from_slice(&self.modelled), turn)
    }

    fn placed(&self, shift_m: DVec3, turn: DQuat) -> Pose {
        let Pose { position, rotation, scale } = self.frame;
        Pose { position: position + rotation * shift_m, rotation: rotation * turn, scale }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heading_turns_right_and_stops_at_the_nearer_limit() {
        let mut limits = [[f64::NEG_INFINITY, f64::INFINITY]; 6];
        // From 100° right to 30° left.
        limits[5] = [-100.0, 30.0];
        let dof = Dof::new(Pose::IDENTITY, [0.0; 6], limits);
        let heading_deg = |given| {
            let nose = dof.pose(DVec3::ZERO, Attitude::deg(given, 0.0, 0.0)).rotation * DVec3::Y;
            nose.x.atan2(nose.y).to_degrees().round()
        };
        assert_eq!([90.0, 170.0, 350.0, 300.0, -20.0].map(heading_deg), [90.0, 100.0, -10.0, -30.0, -20.0]);
    }

    #[test]
    fn a_gun_is_raised_about_its_own_trunnions() {
        let dof = Dof::new(Pose::xyz(0.0, 0.0, 2.0), [0.0; 6], [[f64::NEG_INFINITY, f64::INFINITY]; 6]);
        let muzzle =
            dof.pose(DVec3::Y, Attitude::deg(90.0, 30.0, 0.0)).to_affine().transform_point3(DVec3::Y * 2.0);
        assert!(muzzle.abs_diff_eq(DVec3::new(3_f64.sqrt(), 0.0, 4.0), 1e-12), "{muzzle}");
    }
}
