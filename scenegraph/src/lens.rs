//! Fisheye and cylindrical pictures, and the flat faces that they are made from.
//!
//! Rays here have x to the right, y up and z ahead, as the columns of a flat view's screen do.

use glam::{DMat3, DVec2, DVec3, UVec2};

/// Faces are resampled once more, so they are drawn a little finer than the picture.
const OVERSAMPLING: f64 = 1.25;
/// So that filtering never reaches a neighbour in the atlas.
const MARGIN_PX: f64 = 2.0;

/// Right, up and ahead of each face of a cube, in the order of `tone_map.glsl`.
const CUBE: [[DVec3; 3]; 6] = [
    [DVec3::NEG_Z, DVec3::Y, DVec3::X],
    [DVec3::Z, DVec3::Y, DVec3::NEG_X],
    [DVec3::X, DVec3::NEG_Z, DVec3::Y],
    [DVec3::X, DVec3::Z, DVec3::NEG_Y],
    [DVec3::X, DVec3::Y, DVec3::Z],
    [DVec3::NEG_X, DVec3::Y, DVec3::NEG_Z],
];

/// How a picture's points, from −1 to 1 each way with y up, map to rays.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Lens {
    /// A plane.
    #[default]
    Flat,
    /// The angle from the axis is in proportion to the distance from the middle. The picture is the
    /// circle that touches the nearer edges.
    Fisheye {
        /// The angle at the circle's edge.
        half_rad: f64,
        /// The picture's half width and half height, in radii of the circle.
        reach: DVec2,
    },
    /// Heading is in proportion to x, and the tangent of pitch to y.
    Cylinder {
        /// Those two in the middle.
        centre: DVec2,
        /// Their change to the edge.
        half: DVec2,
    },
}

/// A flat view of part of a lens's field, and its place in an atlas of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Face {
    /// Which side of the cube it is on.
    pub side: usize,
    /// The tangents in its middle, and from there to its edges.
    pub tangents: [DVec2; 2],
    /// From the atlas's bottom left.
    pub corner_px: UVec2,
    /// Width and height.
    pub size_px: UVec2,
}

impl Face {
    /// Takes (x, y, 1) on the face to its ray.
    pub fn rays(&self) -> DMat3 {
        let ([right, up, ahead], [centre, half]) = (CUBE[self.side], self.tangents);
        DMat3::from_cols(right * half.x, up * half.y, ahead + right * centre.x + up * centre.y)
    }
}

impl Lens {
    /// The ray through a point, unless that is outside a fisheye's circle.
    pub fn ray(&self, point: DVec2) -> Option<DVec3> {
        match *self {
            Self::Flat => Some(point.extend(1.0)),
            Self::Fisheye { half_rad, reach } => {
                let (radius, way) = ((point * reach).length(), (point * reach).normalize_or_zero());
                (radius <= 1.0).then(|| (way * (radius * half_rad).sin()).extend((radius * half_rad).cos()))
            }
            Self::Cylinder { centre, half } => {
                let at = centre + half * point;
                Some(DVec3::new(at.x.sin(), at.y, at.x.cos()))
            }
        }
    }

    /// The point that shows a ray, if the picture does.
    pub fn point(&self, ray: DVec3) -> Option<DVec2> {
        use std::f64::consts::{PI, TAU};
        let point = match *self {
            Self::Flat => (ray.z > 0.0).then(|| ray.truncate() / ray.z)?,
            Self::Fisheye { half_rad, reach } => {
                let radius = ray.truncate().length().atan2(ray.z) / half_rad;
                (radius <= 1.0).then(|| ray.truncate().normalize_or(DVec2::X) * radius / reach)?
            }
            Self::Cylinder { centre, half } => {
                let across = (ray.x.atan2(ray.z) - centre.x + PI).rem_euclid(TAU) - PI;
                DVec2::new(across, ray.y / ray.x.hypot(ray.z) - centre.y) / half
            }
        };
        point.abs().cmple(DVec2::ONE).all().then_some(point)
    }

    /// The angles that a curved picture spans across and up.
    pub fn field_rad(&self) -> Option<DVec2> {
        match *self {
            Self::Flat => None,
            Self::Fisheye { half_rad, .. } => Some(DVec2::splat(2.0 * half_rad)),
            Self::Cylinder { centre, half } => {
                Some(DVec2::new(2.0 * half.x, (centre.y + half.y).atan() - (centre.y - half.y).atan()))
            }
        }
    }

    /// The angle of a curved picture's central pixel.
    pub fn pixel_rad(&self, size_px: UVec2) -> Option<f64> {
        let per_point = match *self {
            Self::Flat => return None,
            Self::Fisheye { half_rad, reach } => reach * half_rad,
            Self::Cylinder { half, .. } => half,
        };
        Some((per_point * 2.0 / size_px.as_dvec2()).min_element())
    }

    /// The faces that a picture of this size needs, and the size of their atlas. A flat one is its own.
    pub fn faces(&self, size_px: UVec2) -> (Vec<Face>, UVec2) {
        const SAMPLES: u32 = 128;
        let Some(px_per_tangent) = self.pixel_rad(size_px).map(|pixel_rad| OVERSAMPLING / pixel_rad) else {
            return (
                vec![Face { side: 4, tangents: [DVec2::ZERO, DVec2::ONE], corner_px: UVec2::ZERO, size_px }],
                size_px,
            );
        };
        let to_point = |at: u32| {
            DVec2::new(f64::from(at % (SAMPLES + 1)), f64::from(at / (SAMPLES + 1))) / f64::from(SAMPLES / 2)
                - 1.0
        };
        let points = (0..(SAMPLES + 1).pow(2)).map(to_point);
        let rays: Vec<_> = match *self {
            Self::Fisheye { reach, .. } => {
                points.filter_map(|point| self.ray(point.clamp_length_max(1.0 - 1e-9) / reach)).collect()
            }
            _ => points.filter_map(|point| self.ray(point)).collect(),
        };
        // What lies between samples is within this of one of them.
        let slack = 4.0 * self.field_rad().map_or(0.0, DVec2::max_element) / f64::from(SAMPLES);
        let (mut faces, mut atlas_px, mut next_px) = (Vec::new(), UVec2::ZERO, UVec2::ZERO);
        for (side, [right, up, ahead]) in CUBE.into_iter().enumerate() {
            let before = rays.iter().filter(|ray| ray.dot(ahead) > 0.0);
            let tangents = before.map(|ray| DVec2::new(ray.dot(right), ray.dot(up)) / ray.dot(ahead));
            let on_face = tangents.filter(|at| at.abs().max_element() <= 1.0 + slack);
            let Some((low, high)) = on_face.map(|at| (at, at)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            else {
                continue;
            };
            let [low, high] = [low - slack, high + slack].map(|at| at.clamp(DVec2::NEG_ONE, DVec2::ONE));
            let face_px = ((high - low) * px_per_tangent + 2.0 * MARGIN_PX).ceil().as_uvec2();
            if faces.len() == 3 {
                next_px = UVec2::new(0, atlas_px.y);
            }
            let tangents = [low.midpoint(high), face_px.as_dvec2() / px_per_tangent / 2.0];
            faces.push(Face { side, tangents, corner_px: next_px, size_px: face_px });
            (atlas_px, next_px.x) = (atlas_px.max(next_px + face_px), next_px.x + face_px.x);
        }
        (faces, atlas_px)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_point_comes_back_from_its_ray_and_has_a_face() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..60 {
            let half = DVec2::new(random.f64() * 3.0 + 0.1, random.f64() * 2.0 + 0.1);
            let cylinder =
                Lens::Cylinder { centre: DVec2::new(random.f64() - 0.5, random.f64() - 0.5), half };
            for lens in [Lens::Fisheye { half_rad: half.x, reach: DVec2::new(1.0 + half.y, 1.0) }, cylinder] {
                let (faces, _) = lens.faces(UVec2::new(300, 200));
                for _ in 0..300 {
                    let point = DVec2::new(random.f64(), random.f64()) * 2.0 - 1.0;
                    let Some(ray) = lens.ray(point) else { continue };
                    assert!(lens.point(ray).unwrap().distance(point) < 1e-9);
                    let side = (0..6).max_by(|&a, &b| ray.dot(CUBE[a][2]).total_cmp(&ray.dot(CUBE[b][2])));
                    let face = faces.iter().find(|face| Some(face.side) == side).unwrap();
                    assert!(Lens::Flat.point(face.rays().inverse() * ray).is_some(), "{lens:?} at {point}");
                }
            }
        }
    }
}
