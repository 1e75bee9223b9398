//! A mesh's triangles, sorted into boxes for segments to meet.

use glam::{DAffine3, Vec3, Vec3A, Vec4};

use crate::{Crossing, Geometry, PackedMesh, Segment, Topology};

const TRIANGLES_A_LEAF: usize = 4;

/// A mesh's geometry, with a tree of boxes over its triangles.
#[derive(Debug)]
pub struct Shape {
    /// As it was given.
    pub geometry: Geometry,
    /// As [`PackedMesh`](crate::PackedMesh) has it.
    pub(crate) deformation: Vec<Vec4>,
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

    /// Visits its triangles, bent by any `palette`. It may leave out those in boxes that are not `wanted`.
    pub(crate) fn each_triangle(
        &self,
        palette: Option<&[Vec4]>,
        wanted: &impl Fn([Vec3; 2]) -> bool,
        visit: &mut impl FnMut([Vec3; 3]),
    ) {
        match palette.filter(|_| !self.deformation.is_empty()) {
            Some(palette) => self.each_bent_triangle(palette, visit),
            None => self.each_under(1, &self.order, wanted, visit),
        }
    }

    fn each_under(
        &self,
        node: usize,
        triangles: &[u32],
        wanted: &impl Fn([Vec3; 2]) -> bool,
        visit: &mut impl FnMut([Vec3; 3]),
    ) {
        if triangles.len() <= TRIANGLES_A_LEAF {
            triangles.iter().for_each(|&it| visit(self.corners(it)));
        } else if wanted(self.boxes[node]) {
            let (first, second) = triangles.split_at(triangles.len() / 2);
            self.each_under(2 * node, first, wanted, visit);
            self.each_under(2 * node + 1, second, wanted, visit);
        }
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
