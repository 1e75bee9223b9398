//! Cuts a modeller's polygons into triangles.

use glam::Vec3;

/// Finding the ears of a concave polygon can take time as the square of its corners, so a larger one is a fan.
const MOST_CONCAVE_CORNERS: usize = if cfg!(fuzzing) { 1 << 8 } else { 1 << 14 };

/// On its front side, as long as twice its area. It need not be flat.
pub(super) fn area_normal(corners: impl IntoIterator<Item = Vec3>) -> Vec3 {
    let mut corners = corners.into_iter();
    let first = corners.next().unwrap_or_default();
    corners.fold((Vec3::ZERO, Vec3::ZERO), |(sum, last), it| (sum + last.cross(it - first), it - first)).0
}

#[derive(Default)]
pub(super) struct Triangulator {
    earcut: earcut::Earcut<f32>,
    places: Vec<u32>,
}

impl Triangulator {
    /// Adds to `indices` the triangles of the polygon whose `corners` are places in `positions`.
    pub fn cut(&mut self, positions: &[Vec3], corners: &[u32], indices: &mut Vec<u32>) {
        let count = corners.len();
        if count <= 3 {
            return indices.extend(corners.iter().filter(|_| count == 3));
        }
        let at = |corner: usize| positions[corners[corner % count] as usize];
        let normal = area_normal((0..count).map(at)).normalize_or_zero();
        let fans_out = (1..count - 1).all(|it| (at(it) - at(0)).cross(at(it + 1) - at(0)).dot(normal) >= 0.0);
        if fans_out || count > MOST_CONCAVE_CORNERS {
            return indices.extend(corners[1..].windows(2).flat_map(|pair| [corners[0], pair[0], pair[1]]));
        }
        let (across, up) = normal.any_orthonormal_pair();
        let flat = (0..count).map(|it| [across, up].map(|axis| axis.dot(at(it) - at(0))));
        self.earcut.earcut(flat, &[], &mut self.places);
        self.keep_corners(count as u32);
        for &(mut triangle) in self.places.as_chunks::<3>().0 {
            if area_normal(triangle.map(|it| at(it as usize))).dot(normal) < 0.0 {
                triangle.swap(1, 2);
            }
            indices.extend(triangle.map(|it| corners[it as usize]));
        }
    }

    /// `earcut` drops a corner that lies on a straight edge, which would open a crack where another face meets it there.
    fn keep_corners(&mut self, count: u32) {
        if self.places.len() as u32 == 3 * (count - 2) {
            return;
        }
        let mut used = vec![false; count as usize];
        self.places.iter().for_each(|&it| used[it as usize] = true);
        let mut at = 0;
        while at < self.places.len() {
            let (start, next) = (at / 3 * 3, at / 3 * 3 + (at + 1) % 3);
            let (from, to, apex) = (self.places[at], self.places[next], self.places[start + (at + 2) % 3]);
            // The outline may run either way along this side.
            let first_skipped = [1, count - 1].into_iter().find_map(|step| {
                let along = || (1..count).map(|it| (from + it * step) % count);
                along().next().filter(|&it| it != to && along().find(|&it| used[it as usize]) == Some(to))
            });
            if let Some(corner) = first_skipped {
                (used[corner as usize], self.places[next]) = (true, corner);
                self.places.extend([corner, to, apex]);
            }
            at += 1;
        }
    }
}

/// The indices of the lines that join some corners in turn.
pub(super) fn outline(corners: &[u32], is_closed: bool) -> impl Iterator<Item = u32> {
    let closing = corners.last().zip(corners.first()).filter(|_| is_closed && corners.len() > 2);
    corners.windows(2).map(|pair| [pair[0], pair[1]]).chain(closing.map(|(&a, &b)| [a, b])).flatten()
}

/// The indices of a strip's triangles, less those that only join two strips.
pub(super) fn strip(corners: &[u32]) -> impl Iterator<Item = u32> {
    let triangles =
        corners.windows(3).enumerate().map(|(number, it)| [it[number % 2], it[1 - number % 2], it[2]]);
    triangles.filter(|[a, b, c]| a != b && b != c && a != c).flatten()
}

#[cfg(test)]
mod tests {
    use glam::{Quat, Vec2};

    use super::*;

    #[test]
    fn a_star_keeps_its_area_and_its_front_in_any_plane() {
        let mut triangulator = Triangulator::default();
        for points in 3..40_u32 {
            let turn = Quat::from_axis_angle(Vec3::new(1.0, points as f32, -9.0).normalize(), points as f32);
            let corner = |it: u32| {
                Vec2::from_angle(it as f32 * std::f32::consts::PI / points as f32)
                    * [3.0, 1.0][it as usize % 2]
            };
            let positions: Vec<_> = (0..2 * points).map(|it| turn * corner(it).extend(0.0)).collect();
            let (corners, mut indices) = (Vec::from_iter(0..2 * points), Vec::new());
            triangulator.cut(&positions, &corners, &mut indices);
            let areas = indices
                .chunks(3)
                .map(|it| area_normal(it.iter().map(|&it| positions[it as usize])).dot(turn * Vec3::Z) / 2.0);
            let wanted = 3.0 * points as f32 * (std::f32::consts::PI / points as f32).sin();
            assert!(
                areas.clone().all(|it| it > -1e-5) && (areas.sum::<f32>() - wanted).abs() < 1e-3,
                "{points}"
            );
        }
    }
}
