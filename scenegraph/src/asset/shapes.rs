//! Ready-made meshes, centred on the origin, with normals and texture coordinates.

use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3};

use super::{MeshData, Topology};

impl MeshData {
    fn face(centre: Vec3, half_right: Vec3, half_up: Vec3) -> Self {
        let uvs = vec![Vec2::Y, Vec2::ONE, Vec2::X, Vec2::ZERO];
        let corner = |uv: &Vec2| centre + half_right * (uv.x * 2.0 - 1.0) + half_up * (1.0 - uv.y * 2.0);
        let positions = uvs.iter().map(corner).collect();
        let normals = vec![half_right.cross(half_up).normalize_or(Vec3::Y); 4];
        Self { uvs, normals, ..Self::new(Topology::Triangles, positions, vec![0, 1, 2, 0, 2, 3]) }
    }

    /// An upright rectangle about the origin that faces +Z: the shape for a [`Billboard`](crate::Billboard).
    pub fn card(width_m: f32, height_m: f32) -> Self {
        Self::face(Vec3::ZERO, Vec3::X * width_m / 2.0, Vec3::Y * height_m / 2.0)
    }

    /// A level rectangle about the origin that faces up, with the top of its texture towards −Z.
    pub fn plane(width_m: f32, length_m: f32) -> Self {
        Self::face(Vec3::ZERO, Vec3::X * width_m / 2.0, Vec3::NEG_Z * length_m / 2.0)
    }

    /// A box about the origin, with the whole texture on each side.
    pub fn cuboid(size_m: Vec3) -> Self {
        let half = size_m / 2.0;
        let mut mesh = Self::default();
        for outward in [Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z, Vec3::Y, Vec3::NEG_Y] {
            let up = if outward.y == 0.0 { Vec3::Y } else { Vec3::NEG_Z };
            mesh.append(Self::face(outward * half, up.cross(outward) * half, up * half));
        }
        mesh
    }

    /// The smooth surface through rows of points: a road, a hillside or a hull. Seen from its front, they run to
    /// the right and stack upwards. The texture covers it once. All rows are cut to the shortest.
    pub fn grid(rows: &[impl AsRef<[Vec3]>]) -> Self {
        let columns = rows.iter().map(|row| row.as_ref().len()).min().unwrap_or(0);
        let at = |row: usize, column: usize| rows[row.min(rows.len() - 1)].as_ref()[column.min(columns - 1)];
        let share = |place: usize, count: usize| place as f32 / (count - 1).max(1) as f32;
        let mut mesh = Self::default();
        for (row, column) in (0..rows.len()).flat_map(|row| (0..columns).map(move |column| (row, column))) {
            let right = at(row, column + 1) - at(row, column.saturating_sub(1));
            let up = at(row + 1, column) - at(row.saturating_sub(1), column);
            if row > 0 && column > 0 {
                let (own, below) = (mesh.positions.len() as u32, (mesh.positions.len() - columns) as u32);
                mesh.indices.extend([own, own - 1, below - 1, own, below - 1, below]);
            }
            mesh.positions.push(at(row, column));
            mesh.normals.push(right.cross(up).normalize_or(Vec3::Y));
            mesh.uvs.push(Vec2::new(share(column, columns), 1.0 - share(row, rows.len())));
        }
        mesh
    }

    /// A sphere with `sides` faces round its equator.
    pub fn sphere(radius_m: f32, sides: u32) -> Self {
        let rings = (sides / 2).max(2);
        let point = |ring: u32| Vec2::from_angle(PI * (ring as f32 / rings as f32 - 0.5)) * radius_m;
        let mut mesh = Self::lathe(&(0..=rings).map(point).collect::<Vec<_>>(), sides);
        mesh.normals = mesh.positions.iter().map(|position| position.normalize_or(Vec3::Y)).collect();
        mesh
    }

    /// The smooth surface swept by turning `profile` about the Y axis. Each point is a radius and
    /// a height, from the bottom up. Cones, cylinders and fuselages are made this way. Give a point twice
    /// for a sharp edge there.
    pub fn lathe(profile: &[Vec2], sides: u32) -> Self {
        let sides = sides.max(3);
        let mut mesh = Self::default();
        for (ring, point) in profile.iter().enumerate() {
            let slope = profile[(ring + 1).min(profile.len() - 1)] - profile[ring.saturating_sub(1)];
            for side in 0..=sides {
                let around = side as f32 / sides as f32;
                let outward = Vec3::new((around * TAU).sin(), 0.0, (around * TAU).cos());
                mesh.positions.push(outward * point.x + Vec3::Y * point.y);
                mesh.normals.push((outward * slope.y - Vec3::Y * slope.x).normalize_or(outward));
                mesh.uvs.push(Vec2::new(around, 1.0 - ring as f32 / (profile.len() - 1).max(1) as f32));
            }
        }
        for (ring, ends) in (0..).zip(profile.windows(2)).filter(|(_, ends)| ends[0] != ends[1]) {
            // A ring of no radius is a tip, where half of each quad has no area.
            let is_open = |end: Vec2| end.x > ends[0].distance(ends[1]) * 1e-5;
            for low in (0..sides).map(|side| ring * (sides + 1) + side) {
                let high = low + sides + 1;
                if is_open(ends[0]) {
                    mesh.indices.extend([low, low + 1, high]);
                }
                if is_open(ends[1]) {
                    mesh.indices.extend([low + 1, high + 1, high]);
                }
            }
        }
        mesh
    }
}

/// Joins parts into one mesh, as [`MeshData::append`] does.
impl FromIterator<MeshData> for MeshData {
    fn from_iter<Parts: IntoIterator<Item = MeshData>>(parts: Parts) -> Self {
        let mut parts = parts.into_iter();
        let mut whole = parts.next().unwrap_or_default();
        parts.for_each(|part| whole.append(part));
        whole
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Positive only if the triangles face outwards.
    fn volume(mesh: &MeshData) -> f32 {
        let at = |index: u32| mesh.positions[index as usize];
        mesh.indices.chunks(3).map(|t| at(t[0]).dot(at(t[1]).cross(at(t[2]))) / 6.0).sum()
    }

    #[test]
    fn solids_have_their_volume_and_face_outwards() {
        assert!((volume(&MeshData::cuboid(Vec3::new(2.0, 3.0, 4.0))) - 24.0).abs() < 1e-4);
        assert!((volume(&MeshData::sphere(1.0, 64)) - 4.0 / 3.0 * PI).abs() < 0.03);
        let mirror = glam::Affine3A::from_scale(Vec3::new(-1.0, 1.0, 1.0));
        assert!((volume(&MeshData::cuboid(Vec3::ONE).transformed(mirror)) - 1.0).abs() < 1e-5);
        assert_eq!(MeshData::plane(1.0, 1.0).normals[0], Vec3::Y);
        assert_eq!(MeshData::card(1.0, 1.0).normals[0], Vec3::Z);
    }

    #[test]
    fn a_doubled_point_makes_a_sharp_rim_and_a_grid_closes_a_cylinder() {
        let cap = |height_m: f32| [Vec2::new(0.0, height_m), Vec2::new(1.0, height_m)];
        let can = MeshData::lathe(
            &[cap(0.0)[0], cap(0.0)[1], cap(0.0)[1], cap(2.0)[1], cap(2.0)[1], cap(2.0)[0]],
            64,
        );
        assert!(
            can.normals.iter().all(|it| it.y == 0.0 || it.y.abs() > 0.999) && can.indices.len() == 4 * 64 * 3
        );
        let ring = |y: f32| {
            (0..=64)
                .map(|at| Vec2::from_angle(at as f32 / 64.0 * TAU))
                .map(|it| Vec3::new(it.y, y, it.x))
                .collect::<Vec<_>>()
        };
        let wall = MeshData::grid(&[ring(0.0), ring(2.0)]);
        assert!(wall.normals[16].abs_diff_eq(Vec3::X, 1e-5) && wall.uvs[65 + 16] == Vec2::new(0.25, 0.0));
        let [inner, outer] = cap(2.0);
        let closed: MeshData = [wall, MeshData::lathe(&cap(0.0), 64), MeshData::lathe(&[outer, inner], 64)]
            .into_iter()
            .collect();
        assert!([can, closed].iter().all(|it| (volume(it) - TAU).abs() < 0.02));
    }
}
