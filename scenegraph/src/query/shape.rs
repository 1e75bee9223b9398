//! Segments, spheres, and a mesh's triangles sorted into boxes for meeting them.

use glam::{DAffine3, DVec3, Vec3, Vec3A, Vec4};

use crate::{Geometry, PackedMesh, Topology};

const TRIANGLES_A_LEAF: usize = 4;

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
    pub(super) fn in_the_world(self, local_from_world: &DAffine3) -> Self {
        Self { normal: (local_from_world.matrix3.transpose() * self.normal).normalize(), ..self }
    }
}

/// A mesh's geometry, with a tree of boxes over its triangles.
#[derive(Debug)]
pub struct Shape {
    /// As it was given.
    pub geometry: Geometry,
    /// As [`PackedMesh`](crate::PackedMesh) has it.
    pub(super) deformation: Vec<Vec4>,
    /// A node's triangles are halved between the nodes at twice its place and the next. The root is 1.
    boxes: Vec<[Vec3; 2]>,
    order: Vec<u32>,
}

impl Shape {
    /// Builds the tree.
    pub fn new(geometry: Geometry) -> Self {
        let count = if geometry.topology == Topology::Triangles { geometry.indices.len() / 3 } else { 0 };
        let boxes = vec![[Vec3::MAX, Vec3::MIN]; 2 * count.div_ceil(TRIANGLES_A_LEAF).next_power_of_two()];
        let mut shape = Self { geometry, deformation: Vec::new(), boxes, order: Vec::new() };
        let mut middles: Vec<_> =
            (0..count as u32).map(|it| (shape.corners(it).iter().sum::<Vec3>(), it)).collect();
        shape.build(1, &mut middles);
        Self { order: middles.iter().map(|it| it.1).collect(), ..shape }
    }

    /// Of a mesh that may bend.
    pub fn of(mesh: &PackedMesh) -> Self {
        Self { deformation: mesh.deformation.clone(), ..Self::new(mesh.geometry()) }
    }

    /// What it takes in RAM.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.geometry.positions[..])
            + size_of_val(&self.geometry.indices[..])
            + size_of_val(&self.deformation[..])
            + size_of_val(&self.boxes[..])
            + size_of_val(&self.order[..])
    }

    fn corners(&self, triangle: u32) -> [Vec3; 3] {
        [0, 1, 2].map(|corner| {
            self.geometry.positions[self.geometry.indices[3 * triangle as usize + corner] as usize]
        })
    }

    fn build(&mut self, node: usize, middles: &mut [(Vec3, u32)]) {
        fn span(points: impl Iterator<Item = Vec3>) -> [Vec3; 2] {
            points
                .fold([Vec3A::MAX, Vec3A::MIN], |[low, high], it| [low.min(it.into()), high.max(it.into())])
                .map(Vec3::from)
        }
        if middles.len() <= TRIANGLES_A_LEAF {
            self.boxes[node] = span(middles.iter().flat_map(|it| self.corners(it.1)));
            return;
        }
        let ([low, high], half) = (span(middles.iter().map(|it| it.0)), middles.len() / 2);
        let axis = (high - low).max_position();
        middles.select_nth_unstable_by(half, |a, b| a.0[axis].total_cmp(&b.0[axis]));
        self.build(2 * node, &mut middles[..half]);
        self.build(2 * node + 1, &mut middles[half..]);
        self.boxes[node] = span(self.boxes[2 * node].into_iter().chain(self.boxes[2 * node + 1]));
    }

    /// The first triangle that a segment of the world meets, from either side.
    pub fn cross(&self, segment: &Segment, local_from_world: &DAffine3) -> Option<Crossing> {
        let (local, mut best) = (segment.transformed(local_from_world), None);
        self.search(1, &self.order, &local, &mut best);
        best.map(|it| it.in_the_world(local_from_world))
    }

    fn search(&self, node: usize, triangles: &[u32], segment: &Segment, best: &mut Option<Crossing>) {
        let [low, high] = self.boxes[node];
        if !segment.meets_box(low.as_dvec3(), high.as_dvec3(), best.map_or(1.0, |it| it.share)) {
            return;
        }
        if triangles.len() > TRIANGLES_A_LEAF {
            let (first, second) = triangles.split_at(triangles.len() / 2);
            self.search(2 * node, first, segment, best);
            return self.search(2 * node + 1, second, segment, best);
        }
        triangles.iter().for_each(|&it| cross_triangle(self.corners(it), segment, best));
    }
}

/// Replaces `best` if the segment meets the triangle sooner. Its normal may have any length.
#[inline]
pub(super) fn cross_triangle(corners: [Vec3; 3], segment: &Segment, best: &mut Option<Crossing>) {
    // Triangles overlap by this share, so that nothing slips between neighbours.
    const SLACK: f64 = 1e-9;
    let [a, b, c] = corners.map(Vec3::as_dvec3);
    let (along, from, normal) = (segment.to - segment.from, segment.from - a, (b - a).cross(c - a));
    let (facing, swept) = (-along.dot(normal), from.cross(along));
    let [share, u, v] = [from.dot(normal), (c - a).dot(swept), (a - b).dot(swept)].map(|it| it / facing);
    if u >= -SLACK
        && v >= -SLACK
        && u + v <= 1.0 + SLACK
        && (0.0..=best.map_or(1.0, |it| it.share)).contains(&share)
    {
        *best = Some(Crossing { share, normal: normal * facing.signum() });
    }
}
