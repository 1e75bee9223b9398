//! How every car moves: the autopilot, and a bicycle model. Its `Clamp` keeps it on the ground.

use eyepoint::prelude::*;

use super::land;

/// From the centre line to the middle of the right-hand lane.
pub const LANE_M: f32 = 1.8;
const WHEELBASE_M: f64 = 2.7;
const TRACK_M: f64 = 1.6;
const CRUISE_M_S: f64 = 22.0;
/// After a stall, the cars lose time instead of leaping off the road.
const LONGEST_STEP_S: f64 = 0.25;

#[derive(Component, Default)]
pub struct Vehicle {
    pub on_autopilot: bool,
    /// The front wheels' angle, to the right.
    pub steer_deg: f64,
    /// From −1 for full brake to 1 for full throttle.
    pub pedal: f64,
    pub speed_m_s: f64,
    /// Right of the centre line; negative for oncoming cars.
    lane_m: f32,
}

impl Vehicle {
    pub fn in_lane(along_m: f32, lane_m: f32) -> (Vehicle, Pose, Clamp) {
        let pose = Pose::at(land::point(along_m, lane_m).into());
        let vehicle = Vehicle { on_autopilot: true, speed_m_s: CRUISE_M_S, lane_m, ..Vehicle::default() };
        (
            vehicle,
            pose.looking_at(land::point(along_m + lane_m, lane_m).into()),
            Clamp::on_wheels(0.0, TRACK_M, WHEELBASE_M),
        )
    }

    pub fn gear_and_rpm(&self) -> (u32, f64) {
        let gear = (1 + (self.speed_m_s / 7.0) as u32).min(5);
        (gear, 800.0 + 420.0 * self.speed_m_s / f64::from(gear))
    }
}

/// Steers for a point ahead in the lane, and keeps clear of the car in front.
pub fn autopilot(mut cars: Query<(&mut Vehicle, &Pose)>, others: Query<&Pose, With<Vehicle>>) {
    for (mut car, pose) in cars.iter_mut().filter(|(car, _)| car.on_autopilot) {
        let ahead_m = land::along_m(pose.position.as_vec3()) + 12_f32.copysign(car.lane_m);
        let aim = land::point(ahead_m, car.lane_m).as_dvec3() - pose.position;
        let curvature = 2.0 * aim.dot(pose.right()) / aim.length_squared();
        car.steer_deg = (curvature * WHEELBASE_M).atan().to_degrees();

        let gap_m = (others.iter().map(|other| other.position - pose.position))
            .filter(|offset| offset.dot(pose.forward()) > 0.0 && offset.dot(pose.right()).abs() < 2.0)
            .fold(f64::INFINITY, |nearest_m, offset| nearest_m.min(offset.length()));
        let wanted_m_s = CRUISE_M_S.min((gap_m - 7.0) * 1.3);
        car.pedal = (0.3 * (wanted_m_s - car.speed_m_s)).clamp(-1.0, 1.0);
    }
}

pub fn drive(frame: Res<Frame>, mut cars: Query<(&mut Vehicle, &mut Pose)>) {
    let step_s = frame.delta_s.min(LONGEST_STEP_S);
    for (mut car, mut pose) in &mut cars {
        let push = car.pedal * if car.pedal > 0.0 { 4.0 } else { 9.0 };
        let resistance = 0.15 + 0.0015 * car.speed_m_s.powi(2) + 9.81 * pose.forward().y;
        car.speed_m_s = (car.speed_m_s + (push - resistance) * step_s).max(0.0);
        let step_m = car.speed_m_s * step_s;
        pose.rotation *= DQuat::from_rotation_y(-step_m * car.steer_deg.to_radians().tan() / WHEELBASE_M);
        let travel = pose.forward() * step_m;
        pose.position += travel;
    }
}
