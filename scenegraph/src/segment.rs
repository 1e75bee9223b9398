//! Segments, the spheres that they are tested against, and where they cross a surface.

use glam::{DAffine3, DVec3};

/// A straight line between two points. Places along it are shares, from 0 to 1.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Segment {
    pub from: DVec3,
    pub to: DVec3,
}

impl Segment {
    /// The point at a share.
    pub fn at(&self, share: f64) -> DVec3 {
        self.from.lerp(self.to, share)
    }

    /// In other coordinates, where shares are the same.
    pub fn transformed(&self, transform: &DAffine3) -> Self {
        Self { from: transform.transform_point3(self.from), to: transform.transform_point3(self.to) }
    }

    /// The square of how near it comes to a point.
    #[inline]
    pub fn distance_squared(&self, point: DVec3) -> f64 {
        let (along, to_point) = (self.to - self.from, point - self.from);
        (to_point - along * (to_point.dot(along) / along.length_squared().max(1e-30)).clamp(0.0, 1.0))
            .length_squared()
    }

    /// Whether it enters a box before the share `most`.
    pub fn meets_box(&self, low: DVec3, high: DVec3, most: f64) -> bool {
        let per_m = (self.to - self.from).map(|step| 1.0 / if step == 0.0 { 1e-300 } else { step });
        let (a, b) = ((low - 1e-6 - self.from) * per_m, (high + 1e-6 - self.from) * per_m);
        a.min(b).max_element().max(0.0) <= a.max(b).min_element().min(most)
    }
}

/// A sphere in the world.
#[derive(Clone, Copy, Debug, Default)]
#[expect(missing_docs, reason = "the names say it")]
pub struct BoundingSphere {
    pub centre: DVec3,
    pub radius_m: f64,
}

impl BoundingSphere {
    /// About the middle of some points.
    pub fn around(points: impl Iterator<Item = DVec3> + Clone) -> Self {
        let (low, high) =
            points.clone().fold((DVec3::MAX, DVec3::MIN), |(low, high), it| (low.min(it), high.max(it)));
        let centre = low.midpoint(high);
        Self { centre, radius_m: points.map(|it| it.distance_squared(centre)).fold(0.0, f64::max).sqrt() }
    }
}

/// Where a segment first meets a surface.
#[derive(Clone, Copy, Debug)]
pub struct Crossing {
    /// Along the segment.
    pub share: f64,
    /// Of unit length, on the side that the segment comes from.
    pub normal: DVec3,
}

impl Crossing {
    pub(crate) fn in_the_world(self, local_from_world: &DAffine3) -> Self {
        Self { normal: (local_from_world.matrix3.transpose() * self.normal).normalize(), ..self }
    }
}
