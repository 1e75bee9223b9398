//! Trainers that fly touch-and-go circuits, and some that are parked.

use std::f64::consts::PI;

use eyepoint::prelude::*;

use crate::airfield::{APRON, RUNWAY_Z_M};

const SPEED_M_PER_S: f64 = 42.0;
/// The circuit is two straights of this length, joined by two half circles.
const STRAIGHT_M: f64 = 1300.0;
const TURN_RADIUS_M: f64 = 260.0;
const CIRCUIT_M: f64 = 2.0 * (STRAIGHT_M + PI * TURN_RADIUS_M);
const CIRCUIT_HEIGHT_M: f64 = 130.0;
/// Of the model's origin, when it stands on its wheels.
const STANDING_HEIGHT_M: f64 = 1.4;

#[derive(Component)]
pub struct Aircraft;

/// How far round the circuit an aircraft starts, from the middle of the runway.
#[derive(Component)]
pub struct InCircuit(f64);

/// Returns the first aircraft.
pub fn spawn(app: &mut App) -> Entity {
    let model = app
        .load_model(concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/trainer.glb"))
        .with_forward(eyepoint::Axis::NegZ);
    let aircraft = |call_sign: &str| {
        let label = Label::new(call_sign)
            .with_offset_px(Vec2::new(0.0, -26.0))
            .with_background(Color::BLACK.with_alpha(0.75))
            .with_range_m(0.0, 5000.0);
        (Aircraft, model.clone(), label)
    };
    for (call_sign, east_m) in [("G-PARK", -22.0), ("G-FUEL", 8.0)] {
        let stand = Pose::at(APRON + DVec3::new(east_m, STANDING_HEIGHT_M, 0.0));
        app.spawn((aircraft(call_sign), stand.with_attitude_deg(140.0, 0.0, 0.0)));
    }
    let flying = [("G-EYEA", 60.0), ("G-EYEB", 1800.0), ("G-EYEC", 2300.0), ("G-EYED", 3500.0)];
    flying.map(|(call_sign, start_m)| app.spawn((aircraft(call_sign), InCircuit(start_m))))[0]
}

pub fn fly(frame: Res<Frame>, mut aircraft: Query<(&InCircuit, &mut Pose)>) {
    for (InCircuit(start_m), mut pose) in &mut aircraft {
        let along_m = start_m + SPEED_M_PER_S * frame.time_s;
        let [behind, here, ahead] = [-60.0, 0.0, 60.0].map(|step_m| circuit(along_m + step_m));
        let course = Pose::at(behind).looking_at(ahead);
        // The bank of a balanced turn.
        let inwards_m_per_s2 =
            (ahead + behind - 2.0 * here).dot(course.right()) * (SPEED_M_PER_S / 60.0).powi(2);
        let Attitude { heading_deg, pitch_deg, .. } = course.attitude();
        *pose = Pose::at(here).with_attitude_deg(
            heading_deg,
            pitch_deg,
            inwards_m_per_s2.atan2(9.81).to_degrees(),
        );
    }
}

/// The point at a distance round the circuit, which goes east along the runway and turns left.
fn circuit(along_m: f64) -> DVec3 {
    let from_runway_m = (along_m + CIRCUIT_M / 2.0).rem_euclid(CIRCUIT_M) - CIRCUIT_M / 2.0;
    // The two halves mirror each other.
    let (distance_m, half_m) = (from_runway_m.abs(), STRAIGHT_M / 2.0);
    let turned_rad = ((distance_m - half_m) / TURN_RADIUS_M).clamp(0.0, PI);
    let back_m = (distance_m - half_m - PI * TURN_RADIUS_M).max(0.0);
    let climbed = ((distance_m - 60.0) / 1200.0).clamp(0.0, 1.0);
    DVec3::new(
        (distance_m.min(half_m) + TURN_RADIUS_M * turned_rad.sin() - back_m) * from_runway_m.signum(),
        STANDING_HEIGHT_M + CIRCUIT_HEIGHT_M * climbed * climbed * (3.0 - 2.0 * climbed),
        RUNWAY_Z_M - TURN_RADIUS_M * (1.0 - turned_rad.cos()),
    )
}
