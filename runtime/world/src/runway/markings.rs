//! What is painted on a runway that is centred on the origin, with its first threshold at +Z.

use eyepoint_frame::prelude::*;
use glam::Affine3A;

use crate::procedural::noise::{grain, ramp};
use crate::procedural::{joined, patch, shaded};

/// Bottom, middle and top; then the left and right of the lower half, and of the upper. Each is where
/// it lies across, where it starts, its width and its length.
const STROKES: [[f32; 4]; 7] = [
    [0.0, 0.0, 5.0, 3.0],
    [0.0, 7.5, 5.0, 3.0],
    [0.0, 15.0, 5.0, 3.0],
    [-1.9, 0.0, 1.2, 9.0],
    [1.9, 0.0, 1.2, 9.0],
    [-1.9, 9.0, 1.2, 9.0],
    [1.9, 9.0, 1.2, 9.0],
];
/// A bit for each stroke, the first lowest.
const SIGNS: [(char, u8); 13] = [
    ('0', 0b111_1101),
    ('1', 0b101_0000),
    ('2', 0b100_1111),
    ('3', 0b101_0111),
    ('4', 0b111_0010),
    ('5', 0b011_0111),
    ('6', 0b011_1111),
    ('7', 0b101_0100),
    ('8', 0b111_1111),
    ('9', 0b111_0111),
    ('L', 0b010_1001),
    ('C', 0b010_1101),
    ('R', 0b111_1110),
];

pub(super) fn can_paint(sign: char) -> bool {
    SIGNS.iter().any(|it| it.0 == sign)
}

/// Mown in stripes.
pub(super) fn grass(at: Vec2) -> Color {
    let stripe = ramp((at.x * std::f32::consts::TAU).sin(), -0.2, 0.2);
    let blades = Color::srgb(84, 120, 48).mix(Color::srgb(132, 144, 68), ramp(grain(at, 256, 5), 0.3, 0.7));
    shaded(blades, 0.84 + 0.14 * stripe)
}

fn at_both_ends(first: MeshData, second: MeshData) -> MeshData {
    joined([first, second.transformed(Affine3A::from_rotation_y(std::f32::consts::PI))])
}

pub(super) fn paint(half_length_m: f32, width_m: f32, numbers: &[String; 2]) -> MeshData {
    // The sizes are those of a runway 45 m wide, and shrink with a narrower one.
    let scale = (width_m / 45.0).min(1.0);
    let bar = |x: f32, from_m: f32, across_m: f32, length_m: f32| {
        (from_m + length_m <= half_length_m)
            .then(|| patch(x, half_length_m - from_m - length_m / 2.0, across_m, length_m))
    };
    let end = |number: &String| {
        let mut parts = vec![bar(0.0, 0.0, width_m, 1.8)];
        for side in [-1.0, 1.0] {
            parts.extend(
                (0..((width_m / 2.0 - 2.0) / 3.4) as u8)
                    .map(|key| bar(side * (2.7 + 3.4 * f32::from(key)), 6.0, 1.7, 30.0)),
            );
            parts.push(bar(side * 13.0 * scale, 300.0, 7.0 * scale, 45.0));
            for (from_m, stripes) in [(150.0, 3_u8), (450.0, 2), (600.0, 1)] {
                parts.extend(
                    (0..stripes).map(|it| {
                        bar(side * (10.0 + 3.3 * f32::from(it)) * scale, from_m, 1.8 * scale, 22.5)
                    }),
                );
            }
            parts.push(bar(side * (width_m / 2.0 - 0.45), 0.0, 0.9, half_length_m));
        }
        // A letter lies before the digits.
        let (digits, letter) = number.split_at(number.trim_end_matches(['L', 'C', 'R']).len());
        let mut from_m = 48.0;
        for row in [letter, digits].into_iter().filter(|row| !row.is_empty()) {
            for (place, sign) in row.chars().enumerate() {
                let (x, bits) = (
                    8.0 * place as f32 - 4.0 * (row.len() - 1) as f32,
                    SIGNS.iter().find(|it| it.0 == sign).map_or(0, |it| it.1),
                );
                let strokes = (0..).zip(STROKES).filter(|(bit, _)| bits >> bit & 1 != 0);
                parts.extend(strokes.map(|(_, [dx, start_m, across_m, length_m])| {
                    bar((x + dx) * scale, from_m + start_m, across_m * scale, length_m)
                }));
            }
            from_m += 24.0;
        }
        parts.extend((0..400_u16).map(|dash| bar(0.0, from_m + 12.0 + 50.0 * f32::from(dash), 0.9, 30.0)));
        joined(parts.into_iter().flatten())
    };
    at_both_ends(end(&numbers[0]), end(&numbers[1]))
}

pub(super) fn tyre_marks(half_length_m: f32) -> MeshData {
    let (mut random, scale) = (fastrand::Rng::with_seed(3), (half_length_m / 900.0).min(1.0));
    let mark = |_| {
        let mut bell = || random.f32() + random.f32() - 1.0;
        let (x, z) = (
            (bell().signum() * 3.5 + bell() * 3.0) * scale,
            half_length_m + (bell() * 230.0 - 330.0) * scale,
        );
        let mut mark = patch(x, z, 0.3 + random.f32() * 0.3, (30.0 + random.f32() * 60.0) * scale);
        mark.colors = [0.0, 0.25, 0.0, 0.0].map(|alpha| Color::WHITE.with_alpha(alpha)).to_vec();
        mark
    };
    let marks = joined((0..160).map(mark));
    at_both_ends(marks.clone(), marks)
}
