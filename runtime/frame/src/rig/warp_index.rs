//! Finds where on its projector a warp puts a place in the picture.

use eyepoint_scenegraph::MeshData;
use glam::{UVec2, Vec2, Vec3};

const MOST_CELLS_A_SIDE: u32 = 256;
/// A warp that crowds more triangles into a cell, or lays each across more, is no calibration of a screen.
const MOST_TRIANGLES_A_CELL: usize = 256;
const MOST_CELLS_A_TRIANGLE: usize = 64;

/// A place in a warp.
#[derive(Clone, Copy)]
pub(super) struct WarpPoint {
    /// As the mesh's positions are.
    pub position: Vec2,
    /// From 0 to 1, with y down.
    pub source: Vec2,
    /// What multiplies the signal.
    pub gain: f32,
}

/// A warp's triangles, filed by the cells of a grid over the part of the picture that it shows.
pub(super) struct WarpIndex<'a> {
    mesh: &'a MeshData,
    corner: Vec2,
    size: Vec2,
    cells_a_side: u32,
    cells: Vec<Vec<[u32; 3]>>,
}

impl<'a> WarpIndex<'a> {
    /// None if the warp is too tangled to search quickly.
    pub fn new(mesh: &'a MeshData) -> Option<Self> {
        let bounds = |nodes: &[u32]| {
            let sources = nodes.iter().map(|&node| mesh.uvs[node as usize].clamp(Vec2::ZERO, Vec2::ONE));
            sources.fold((Vec2::ONE, Vec2::ZERO), |(low, high), it| (low.min(it), high.max(it)))
        };
        let (triangles, (corner, end)) = (mesh.indices.as_chunks::<3>().0, bounds(&mesh.indices));
        let cells_a_side = (triangles.len() as u32 / 2).isqrt().clamp(1, MOST_CELLS_A_SIDE);
        let cells = vec![Vec::new(); cells_a_side.pow(2) as usize];
        let mut index = Self { mesh, corner, size: end - corner, cells_a_side, cells };
        let mut room = MOST_CELLS_A_TRIANGLE * triangles.len();
        for triangle in triangles {
            let (low, high) = bounds(triangle);
            // It lies outside the picture.
            if low.cmpeq(high).any() {
                continue;
            }
            let (first, last) = (index.cell_of(low), index.cell_of(high));
            room = room.checked_sub((last - first + 1).element_product() as usize)?;
            for cell in (first.y..=last.y).flat_map(|y| (first.x..=last.x).map(move |x| y * cells_a_side + x))
            {
                index.cells[cell as usize].push(*triangle);
            }
        }
        Some(index)
    }

    fn cell_of(&self, source: Vec2) -> UVec2 {
        ((source - self.corner) / self.size * self.cells_a_side as f32)
            .as_uvec2()
            .min(UVec2::splat(self.cells_a_side - 1))
    }

    fn within(&self, triangle: [u32; 3], weights: Vec3) -> WarpPoint {
        let (mesh, mut point) =
            (self.mesh, WarpPoint { position: Vec2::ZERO, source: Vec2::ZERO, gain: 0.0 });
        for (node, weight) in triangle.map(|it| it as usize).into_iter().zip(weights.to_array()) {
            point.position += mesh.positions[node].truncate() * weight;
            point.source += mesh.uvs[node] * weight;
            point.gain += mesh.colors[node].to_linear()[1] * weight;
        }
        point
    }

    /// Whether a place is within the box round the part of the picture that the warp shows.
    pub fn bounds_hold(&self, source: Vec2) -> bool {
        source.cmpge(self.corner).all() && source.cmple(self.corner + self.size).all()
    }

    /// The point that shows a place in the picture.
    pub fn find(&self, source: Vec2) -> Option<WarpPoint> {
        let cell = self.cell_of(source);
        let near = &self.cells[(cell.y * self.cells_a_side + cell.x) as usize];
        near.iter().take(MOST_TRIANGLES_A_CELL).find_map(|&triangle| {
            let [a, b, c] = triangle.map(|node| self.mesh.uvs[node as usize] - source);
            let areas = Vec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b));
            let weights = areas / areas.element_sum();
            (weights.is_finite() && weights.min_element() >= -1e-4).then(|| self.within(triangle, weights))
        })
    }

    /// Points spread evenly over the triangles, the same each time.
    pub fn spread(&self, count: usize) -> impl Iterator<Item = WarpPoint> {
        // Steps of these shares fill a cube evenly: they are the inverse powers of the root of x⁴ = x + 1.
        const STEPS: [f64; 3] = [0.819_172_513_396, 0.671_043_606_704, 0.549_700_477_902];
        let triangles = self.mesh.indices.as_chunks::<3>().0;
        (0..count).map(move |at| {
            let [which, x, y] = STEPS.map(|step| (0.5 + step * at as f64).fract());
            let (x, y) = if x + y > 1.0 { (1.0 - x, 1.0 - y) } else { (x, y) };
            let weights = glam::DVec3::new(1.0 - x - y, x, y).as_vec3();
            self.within(triangles[(which * triangles.len() as f64) as usize], weights)
        })
    }
}
