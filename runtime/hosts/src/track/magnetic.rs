//! Turns magnetic headings into true ones.

use super::dates::DAY_S;
use super::rows::Recording;

/// The start of 2025, which stands for the date of a log that has none.
const USUAL_UNIX_S: f64 = 1_735_689_600.0;
const JULIAN_DAY_OF_1970: i32 = 2_440_588;
/// The field is worked out again after a move of this much.
const STEP_DEG: f64 = 0.1;

/// East of true north, by the International Geomagnetic Reference Field.
fn model_variation_deg([latitude_deg, longitude_deg]: [f64; 2], unix_s: f64) -> f64 {
    // From 1900 to 2040. Past its last year the model goes on at its last rates.
    let days = (unix_s / DAY_S).clamp(-25_567.0, 25_567.0) as i32;
    let date = time::Date::from_julian_day(JULIAN_DAY_OF_1970 + days).expect("the day is clamped");
    match igrf::declination(latitude_deg, longitude_deg, 0, date) {
        // At the poles it has no value.
        Ok(field) | Err(igrf::Error::DateOutOfRange(field)) if field.d.is_finite() => field.d,
        _ => 0.0,
    }
}

/// By the log's own variation, if it has one.
pub(super) fn make_true(recording: &mut Recording, start_unix_s: Option<f64>) {
    let (unix_s, first) = (start_unix_s.unwrap_or(USUAL_UNIX_S), recording.rows[0]);
    let (mut place, mut model_deg) = (first.place, model_variation_deg(first.place, unix_s));
    let is_west_positive = recording.doubts_variation
        && (first.variation_deg + model_deg).abs() < first.variation_deg.abs() / 2.0;
    for row in &mut recording.rows {
        if row.variation_deg.is_finite() {
            row.attitude_deg[0] += if is_west_positive { -row.variation_deg } else { row.variation_deg };
            continue;
        }
        if (0..2).any(|it| (row.place[it] - place[it]).abs() > STEP_DEG) {
            (place, model_deg) = (row.place, model_variation_deg(row.place, unix_s));
        }
        row.attitude_deg[0] += model_deg;
    }
}
