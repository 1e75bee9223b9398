//! The boxes, regions and spheres that bound tiles, or say where an eye must be to see them.

use std::f64::consts::TAU;

use eyepoint_scenegraph::{BoundingSphere, Geodetic, Segment};
use glam::{DAffine3, DMat3, DVec3};
use serde::Deserialize;

/// The most by which a transform stretches any of its axes.
pub fn largest_scale(transform: DAffine3) -> f64 {
    transform.to_scale_rotation_translation().0.abs().max_element()
}

#[derive(Deserialize)]
pub(super) struct VolumeJson {
    r#box: Option<[f64; 12]>,
    region: Option<[f64; 6]>,
    sphere: Option<[f64; 4]>,
}

/// A volume, in the tileset's own coordinates.
#[derive(Clone, Copy, Debug)]
pub(super) enum Volume {
    /// It takes the cube from −1 to 1 there.
    Box(DAffine3),
    /// Longitude and latitude in radians, and height: the least and the most.
    Region(DVec3, DVec3),
    Sphere(BoundingSphere),
}

impl Volume {
    /// `None` if it has no shape that is known. A region is not moved by the tile's transform.
    pub fn of(json: &VolumeJson, tileset_from_tile: DAffine3) -> Option<Self> {
        Some(match *json {
            VolumeJson { r#box: Some(it), .. } => Self::Box(
                tileset_from_tile
                    * DAffine3::from_mat3_translation(
                        DMat3::from_cols_slice(&it[3..]),
                        DVec3::from_slice(&it),
                    ),
            ),
            VolumeJson { region: Some([west, south, east, north, low_m, high_m]), .. } => Self::Region(
                DVec3::new(west, south, low_m),
                DVec3::new(if east < west { east + TAU } else { east }, north, high_m),
            ),
            VolumeJson { sphere: Some(it), .. } => Self::Sphere(BoundingSphere {
                centre: tileset_from_tile.transform_point3(DVec3::from_slice(&it)),
                radius_m: it[3].max(0.0) * largest_scale(tileset_from_tile),
            }),
            _ => return None,
        })
    }

    pub fn contains(&self, point: DVec3) -> bool {
        match *self {
            Self::Box(cube) => cube.inverse().transform_point3(point).abs().cmple(DVec3::ONE).all(),
            Self::Region(low, high) => {
                let place = Geodetic::of(point);
                let east = low.x + (place.longitude_deg.to_radians() - low.x).rem_euclid(TAU);
                let at = DVec3::new(east, place.latitude_deg.to_radians(), place.height_m);
                at.cmpge(low).all() && at.cmple(high).all()
            }
            Self::Sphere(sphere) => point.distance(sphere.centre) <= sphere.radius_m,
        }
    }

    /// The part between two shares of the way along its axes.
    pub fn part(&self, from: DVec3, to: DVec3) -> Self {
        match *self {
            Self::Box(cube) => Self::Box(
                cube * DAffine3::from_mat3_translation(DMat3::from_diagonal(to - from), from + to - 1.0),
            ),
            Self::Region(low, high) => Self::Region(low + (high - low) * from, low + (high - low) * to),
            sphere => sphere,
        }
    }

    pub fn sphere(&self) -> BoundingSphere {
        let shares = (0..75).map(|at| {
            DVec3::new(f64::from(at % 5) / 4.0, f64::from(at / 5 % 5) / 4.0, f64::from(at / 25) / 2.0)
        });
        match *self {
            Self::Box(cube) => BoundingSphere::around(shares.map(|it| cube.transform_point3(it * 2.0 - 1.0))),
            Self::Region(low, high) => {
                let point = |it: DVec3| Geodetic::deg(it.y.to_degrees(), it.x.to_degrees(), it.z).position();
                BoundingSphere::around(shares.map(|it| point(low + (high - low) * it)))
            }
            Self::Sphere(sphere) => sphere,
        }
    }

    /// Whether a segment may meet it, given that it meets its ball.
    pub fn may_meet(&self, segment: &Segment) -> bool {
        let Self::Box(cube) = self else { return true };
        let local = segment.transformed(&cube.inverse());
        !local.from.is_finite() || local.meets_box(DVec3::splat(-1.01), DVec3::splat(1.01), 1.0)
    }
}
