//! Where an entity is in CIGI's own terms, and how rates move it.

use eyepoint_scenegraph::{Attitude, Earth, Geodetic, Pose};
use glam::{DQuat, DVec3};

use super::wire::{forward_right_down, local};

#[derive(Clone, Copy, Debug, Default)]
pub struct Placement {
    /// Latitude, longitude and altitude; or forward, right and down from its parent.
    pub position: [f64; 3],
    /// Yaw, pitch and roll.
    pub attitude_deg: [f64; 3],
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Rates {
    /// Forward, right and down; or north, east and down.
    pub linear: [f64; 3],
    /// Yaw, pitch and roll.
    pub angular_deg: [f64; 3],
    pub are_in_own_axes: bool,
    /// The instant that the placement is for.
    pub since_s: f64,
}

pub(super) fn angles_deg(attitude: Attitude) -> [f64; 3] {
    // Rounding can leave north just short of 360.
    [
        if attitude.heading_deg > 359.9999 { 0.0 } else { attitude.heading_deg },
        attitude.pitch_deg,
        attitude.roll_deg,
    ]
}

impl Placement {
    fn rotation(&self) -> DQuat {
        let [yaw, pitch, roll] = self.attitude_deg;
        Attitude::deg(yaw, pitch, roll).rotation()
    }

    /// With no `earth`, it is relative to a parent.
    #[inline]
    pub fn pose(&self, earth: Option<&Earth>) -> Pose {
        match earth {
            Some(earth) => earth.flying_deg(self.position, self.attitude_deg),
            None => Pose::at(local(self.position)).with_rotation(self.rotation()),
        }
    }

    pub fn of(pose: Pose, earth: Option<&Earth>) -> Self {
        let Some(earth) = earth else {
            return Self {
                position: forward_right_down(pose.position),
                attitude_deg: angles_deg(pose.attitude()),
            };
        };
        let place = pose.geodetic();
        Self {
            position: [place.latitude_deg, place.longitude_deg, earth.altitude_m(place)],
            attitude_deg: angles_deg(pose.geodetic_attitude()),
        }
    }

    pub fn advance(&mut self, rates: &Rates, step_s: f64, is_geodetic: bool) {
        let mut step = local(rates.linear) * step_s;
        if rates.are_in_own_axes {
            let [yaw, pitch, roll] = rates.angular_deg.map(|it| it.to_radians() * step_s);
            let half_turn = DQuat::from_scaled_axis(DVec3::new(pitch, -yaw, -roll) / 2.0);
            let midway = self.rotation() * half_turn;
            step = midway * step;
            self.attitude_deg = angles_deg(Pose::IDENTITY.with_rotation(midway * half_turn).attitude());
        } else {
            self.attitude_deg =
                [0, 1, 2].map(|at| (self.attitude_deg[at] + rates.angular_deg[at] * step_s) % 360.0);
        }
        let ([forward, right, down], [first, second, third]) = (forward_right_down(step), self.position);
        self.position = if is_geodetic {
            // Along the Earth's curve, so that level flight keeps its altitude.
            let place = Geodetic::deg(first, second, third);
            let reached = Geodetic::of(place.position() + place.world_from_level() * step.with_y(0.0));
            [reached.latitude_deg, reached.longitude_deg, third - down]
        } else {
            [first + forward, second + right, third + down]
        }
        .map(|it| it.clamp(-1e9, 1e9));
    }
}
