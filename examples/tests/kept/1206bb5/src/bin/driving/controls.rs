//! The driver's wheel and pedals, or else the arrow keys.

use eyepoint::prelude::*;

use super::cab::OwnCar;
use super::motion::Vehicle;

/// The axes that may steer, accelerate and brake. Makers disagree, so the first that exists is taken.
const AXES: [[&str; 2]; 3] = [["wheel", "x"], ["gas", "z"], ["brake", "rz"]];
const FULL_LOCK_DEG: f64 = 32.0;
/// A smaller movement is noise, and does not take over from the autopilot.
const TOUCH: f64 = 0.05;

pub fn read(
    input: Res<Input>,
    frame: Res<Frame>,
    mut car: Single<&mut Vehicle, With<OwnCar>>,
    mut rest: Local<[Option<f64>; 3]>,
) {
    // Pedals may be a separate device, and may rest at either end, so travel counts from the first reading.
    let find = |name| input.controllers().find_map(|controller| controller.axis(name));
    let axes = AXES.map(|names| names.into_iter().find_map(find));
    if input.pressed(Key::Enter) {
        (car.on_autopilot, *rest) = (true, [axes[0], rest[1], rest[2]]);
    }
    let [turned, throttle, brake] = [0, 1, 2].map(|control| {
        rest[control] = axes[control].and(rest[control].or(axes[control]));
        axes[control].zip(rest[control]).map_or(0.0, |(now, rest)| (now - rest).abs() / 2.0)
    });
    let (key_steer, key_pedal) = (input.key_axis(Key::Left, Key::Right), input.key_axis(Key::Down, Key::Up));
    if [turned, throttle, brake, key_steer, key_pedal].iter().any(|travel| travel.abs() > TOUCH) {
        car.on_autopilot = false;
    }
    if car.on_autopilot {
        return;
    }
    car.pedal = (throttle - brake + key_pedal).clamp(-1.0, 1.0);
    if let Some(wheel) = axes[0].filter(|_| key_steer == 0.0) {
        car.steer_deg = wheel * FULL_LOCK_DEG;
    } else {
        // A key is all or nothing, so it turns the wheel gradually, and less far at speed.
        let wanted_deg = key_steer * FULL_LOCK_DEG / (1.0 + car.speed_m_s.powi(2) / 35.0);
        car.steer_deg += (wanted_deg - car.steer_deg) * (1.0 - (-5.0 * frame.delta_s).exp());
    }
}
