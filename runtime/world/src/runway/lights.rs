//! One end's lights, after ICAO Annex 14. The threshold is at the origin, and the runway lies along −Z.

use eyepoint_frame::prelude::*;
use eyepoint_scenegraph::LightPoint;

pub(super) const APPROACH_M: f32 = 900.0;

const WHITE: Color = Color::linear(1.0, 0.86, 0.62);
const AMBER: Color = Color::linear(1.0, 0.5, 0.04);
const RED: Color = Color::linear(1.0, 0.02, 0.01);
const GREEN: Color = Color::linear(0.02, 1.0, 0.25);
const STROBE: Color = Color::linear(0.85, 0.92, 1.0);

/// Seen by an aircraft that lands at this end.
fn light(x: f32, past_threshold_m: f32, color: Color, candela: f32, width_deg: f32) -> LightPoint {
    LightPoint::new(Vec3::new(x, 0.35, -past_threshold_m), color, candela).with_beam_deg(180.0, width_deg)
}

/// Evenly spread from one value to another, at most `step` apart.
fn spread(from: f32, to: f32, step: f32) -> impl Iterator<Item = f32> + Clone {
    let steps = ((to - from) / step).ceil().max(1.0);
    (0..=steps as u32).map(move |at| from + (to - from) * at as f32 / steps)
}

pub(super) fn runway(length_m: f32, width_m: f32) -> Vec<LightPoint> {
    let (edge_m, mut lights) = (width_m / 2.0 + 1.5, Vec::new());
    for x in spread(-edge_m, edge_m, 3.0) {
        lights.extend([light(x, -1.0, GREEN, 5000.0, 120.0), light(x, length_m + 1.0, RED, 1500.0, 120.0)]);
    }
    for (along_m, x) in spread(0.0, length_m, 60.0).flat_map(|it| [(it, -edge_m), (it, edge_m)]) {
        let color = if length_m - along_m < (length_m / 3.0).min(600.0) { AMBER } else { WHITE };
        // A faint wide beam shows the runway to an aircraft that circles it.
        lights.extend([light(x, along_m, color, 5000.0, 40.0), light(x, along_m, color, 150.0, 180.0)]);
    }
    lights
}

pub(super) fn approach() -> Vec<LightPoint> {
    let mut lights = Vec::new();
    for out_m in spread(30.0, APPROACH_M, 30.0) {
        let mut row = |from: f32, to: f32, color: Color, candela: f32| {
            lights.extend(spread(from, to, 1.4).map(|x| light(x, -out_m, color, candela, 70.0)));
        };
        row(-2.0, 2.0, WHITE, 8000.0);
        for (from, to) in [(-15.0, -4.5), (4.5, 15.0)].into_iter().filter(|_| out_m == 300.0) {
            row(from, to, WHITE, 8000.0);
        }
        for (from, to) in [(-13.0, -10.5), (10.5, 13.0)].into_iter().filter(|_| out_m < 300.0) {
            row(from, to, RED, 2500.0);
        }
        if out_m >= 300.0 {
            // A ball of light runs towards the threshold twice a second.
            let delay_s = (APPROACH_M - out_m) / 30.0 / 60.0;
            lights.push(light(0.0, -out_m, STROBE, 200_000.0, 70.0).with_flash(0.5, 0.04, delay_s));
        }
    }
    lights
}

/// Past the threshold, such that the path crosses that at 50 ft.
pub(super) fn papi_range_m(path_deg: f64) -> f64 {
    15.24 / path_deg.to_radians().tan()
}

/// Four units left of the runway. Each is white above its own angle and red below, and the nearest to
/// the runway has the steepest.
pub(super) fn papi(width_m: f32, path_deg: f32) -> Vec<LightPoint> {
    let unit = |(place, offset_arcmin): (u8, f32)| {
        let (x, angle_deg) =
            (-width_m / 2.0 - 15.0 - 9.0 * f32::from(place), path_deg + offset_arcmin / 60.0);
        [
            light(x, 0.0, Color::linear(1.0, 0.95, 0.85), 40_000.0, 30.0)
                .with_elevation_deg(angle_deg..=angle_deg + 12.0),
            light(x, 0.0, RED, 20_000.0, 30.0).with_elevation_deg(-1.0..=angle_deg),
        ]
    };
    (0..).zip([30.0, 10.0, -10.0, -30.0]).flat_map(unit).collect()
}
