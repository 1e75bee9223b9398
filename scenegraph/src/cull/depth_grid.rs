//! A small depth buffer on the CPU, into which convex solids are drawn, and against which they are tested.
//!
//! Depth is the inverse of a point's distance along the view's axis, so over a plane it is linear in the picture.
//! A ray meets a convex solid if the least depth of its front planes is at least the greatest of its back planes,
//! and that least depth is where it enters. Moving each plane's depth by its slope times a cell's reach makes both
//! tests hold for every sample of that cell.

use glam::{BVec4A, DMat3, DVec2, DVec3, Mat3A, UVec2, Vec2, Vec3A, Vec4};

use crate::{Bounds, ViewFrame};

/// A picture with more pixels than this has cells of several.
const MOST_CELLS: f64 = 150_000.0;
/// Covers rounding in the GPU's rasteriser, beyond its snapping of vertices.
const MARGIN_PX: f64 = 1.0 / 64.0;
/// Covers the rounding of f32, here and on the GPU, as a share of the numbers that are rounded.
const ROUNDING: f32 = 2e-6;
/// Something is hidden only if it is behind by this share of its distance.
const DEPTH_MARGIN: f32 = 2e-4;
const LANES: Vec4 = Vec4::new(0.0, 1.0, 2.0, 3.0);
const MOST_PLANES: usize = 12;

/// How a view's picture is sampled.
#[derive(Clone, Copy, Debug)]
pub struct Raster {
    /// Width and height.
    pub size_px: UVec2,
    /// Samples a pixel.
    pub samples: u32,
    /// How far from its true place the GPU may draw a vertex.
    pub snap_px: f32,
}

/// The cells that something may touch, and its greatest depth.
#[derive(Clone, Copy)]
pub(super) struct Patch {
    first: [u16; 2],
    last: [u16; 2],
    pub nearest: f32,
}

/// A solid in the world, relative to the apex.
pub(super) struct Solid<'a> {
    pub planes: &'a [Vec4],
    pub slack_m: f32,
    pub linear: Mat3A,
    pub origin: Vec3A,
}

/// Planes' depths: their slopes across and up, and their values in the first cell. The fronts come first.
struct Depths {
    planes: [[f32; 3]; MOST_PLANES],
    fronts: usize,
    first_back: usize,
}

impl Depths {
    /// Where rays enter, and where they leave.
    #[inline]
    fn at(&self, columns: Vec4, row: f32) -> (Vec4, Vec4) {
        let depth = |&[across, up, first]: &[f32; 3]| columns * across + (row * up + first);
        (
            self.planes[..self.fronts].iter().map(depth).fold(Vec4::MAX, Vec4::min),
            self.planes[self.first_back..].iter().map(depth).fold(Vec4::ZERO, Vec4::max),
        )
    }
}

#[derive(Default)]
pub(super) struct DepthGrid {
    /// In rows, each with three spare cells. Every sample of a cell is at least as near as it says.
    cells: Vec<f32>,
    size: UVec2,
    /// Takes a cell's column, its row and 1 to its ray.
    rays: Mat3A,
    cells_from_world: Mat3A,
    /// How far from its middle, in cells, a sample may lie.
    reach: f32,
    /// The depths of the near and far planes.
    limits: [f32; 2],
}

impl DepthGrid {
    pub fn clear(&mut self, view: &ViewFrame, raster: Raster) {
        let size_px = raster.size_px.as_dvec2();
        let cell_px = (size_px.element_product() / MOST_CELLS).sqrt().ceil();
        let (step, size) = (2.0 * cell_px / size_px, (size_px / cell_px).ceil());
        let middle = (step / 2.0 - DVec2::ONE).extend(1.0);
        let rays = view.world_from_screen * DMat3::from_cols(DVec3::X * step.x, DVec3::Y * step.y, middle);
        // With one sample in a cell, only that point need be covered, so even what is smaller than a pixel hides.
        let spread = if cell_px == 1.0 && raster.samples == 1 { 0.0 } else { 0.5 };
        let rounding =
            f64::from(ROUNDING) * rays.z_axis.length() / rays.x_axis.length().min(rays.y_axis.length());
        self.reach = (spread + (f64::from(raster.snap_px) + MARGIN_PX) / cell_px + rounding) as f32;
        (self.size, self.rays, self.cells_from_world) =
            (size.as_uvec2(), rays.as_mat3().into(), rays.inverse().as_mat3().into());
        self.limits = [0.999 / view.near_m as f32, 1.001 / view.far_m as f32];
        self.cells.clear();
        self.cells.resize(((self.size.x + 3) * self.size.y) as usize, 0.0);
    }

    /// `None` if a box touches no sample.
    #[inline]
    pub fn patch_of(&self, bounds: &Bounds, linear: Mat3A, origin: Vec3A) -> Option<Patch> {
        let axes = self.cells_from_world * linear;
        let centre = axes * Vec3A::from(bounds.centre) + self.cells_from_world * origin;
        let [a, b, c] = [
            axes.x_axis * bounds.half_size.x,
            axes.y_axis * bounds.half_size.y,
            axes.z_axis * bounds.half_size.z,
        ];
        let face = |axis: usize| {
            Vec4::new(1.0, 1.0, -1.0, -1.0) * a[axis]
                + Vec4::new(1.0, -1.0, 1.0, -1.0) * b[axis]
                + centre[axis]
        };
        let ([x, y, z], top) = ([face(0), face(1), face(2)], (self.size - 1).as_vec2());
        let (one, other) = ((z + c.z).recip(), (z - c.z).recip());
        let least_z = centre.z - a.z.abs() - b.z.abs() - c.z.abs();
        // Its corners say nothing if it reaches round the eye.
        let is_ahead = least_z * self.limits[0] > 1.0 && least_z > 0.01 * centre.z;
        if !is_ahead {
            return Some(Patch { first: [0; 2], last: top.as_u16vec2().into(), nearest: f32::INFINITY });
        }
        let ([x0, x1], [y0, y1]) =
            ([(x + c.x) * one, (x - c.x) * other], [(y + c.y) * one, (y - c.y) * other]);
        let low = Vec2::new(x0.min(x1).min_element(), y0.min(y1).min_element()) - self.reach;
        let high = Vec2::new(x0.max(x1).max_element(), y0.max(y1).max_element()) + self.reach;
        // A cast rounds towards zero, so these round up and down with no call to the maths library.
        let first = self.size.as_ivec2() - (top + 1.0 - low.max(Vec2::ZERO)).as_ivec2();
        let last = (high.min(top) + 1.0).as_ivec2() - 1;
        first.cmple(last).all().then(|| Patch {
            first: first.as_u16vec2().into(),
            last: last.as_u16vec2().into(),
            nearest: 1.0 / least_z,
        })
    }

    /// The start of each four cells of a patch, with their columns and their row. The top goes first, since it shows most often.
    #[inline]
    fn fours(&self, Patch { first, last, .. }: Patch) -> impl Iterator<Item = (usize, Vec4, f32)> + use<> {
        let stride = self.size.x as usize + 3;
        (first[1]..last[1] + 1).rev().flat_map(move |row| {
            (first[0]..last[0] + 1).step_by(4).map(move |column| {
                (usize::from(row) * stride + usize::from(column), LANES + f32::from(column), f32::from(row))
            })
        })
    }

    #[inline]
    fn is_open(&self, at: usize, depth: Vec4) -> BVec4A {
        (depth * (1.0 + DEPTH_MARGIN)).cmpge(Vec4::from_slice(&self.cells[at..at + 4]))
    }

    /// Whether all of a patch lies behind what has been drawn.
    #[inline]
    pub fn hides(&self, patch: Patch) -> bool {
        let (nearest, last) = (Vec4::splat(patch.nearest), Vec4::splat(patch.last[0].into()));
        !self.fours(patch).any(|(at, columns, _)| (self.is_open(at, nearest) & columns.cmple(last)).any())
    }

    /// Those of a solid that is a little larger, or with a `way` of −1 a little smaller. `None` if they are not to be trusted.
    #[inline]
    fn depths(&self, solid: &Solid, way: f32) -> Option<Depths> {
        let local_from_world = solid.linear.inverse();
        let (eye, slopes_from_normal) =
            (local_from_world * -solid.origin, (local_from_world * self.rays).transpose());
        let slack_m = solid.slack_m + ROUNDING * (local_from_world.abs() * solid.origin.abs()).element_sum();
        let (mut depths, mut sum) =
            (Depths { planes: [[0.0; 3]; MOST_PLANES], fronts: 0, first_back: MOST_PLANES }, 0.0);
        for plane in solid.planes {
            let normal = Vec3A::from_vec4(*plane);
            let inside_m = plane.w + way * (slack_m + ROUNDING * plane.w.abs()) - normal.dot(eye);
            let depth = slopes_from_normal * normal / inside_m;
            let margin = way * self.reach * (depth.x.abs() + depth.y.abs());
            sum += depth.z + margin;
            if inside_m < 0.0 {
                depths.planes[depths.fronts] = [depth.x, depth.y, depth.z + margin];
                depths.fronts += 1;
            } else {
                depths.first_back -= 1;
                depths.planes[depths.first_back] = [depth.x, depth.y, depth.z - margin];
            }
        }
        (depths.fronts > 0 && sum.is_finite()).then_some(depths)
    }

    /// Whether any sample of a solid may be before what has been drawn.
    #[inline]
    pub fn may_show(&self, solid: &Solid, patch: Patch) -> bool {
        let Some(depths) = self.depths(solid, 1.0) else { return true };
        let last = Vec4::splat(patch.last[0].into());
        self.fours(patch).any(|(at, columns, row)| {
            let (enters, leaves) = depths.at(columns, row);
            (enters.cmpge(leaves) & self.is_open(at, enters) & columns.cmple(last)).any()
        })
    }

    /// Draws a solid into the cells that it surely covers.
    #[inline]
    pub fn draw(&mut self, solid: &Solid, patch: Patch) {
        let Some(depths) = self.depths(solid, -1.0) else { return };
        // A front is clipped where any sample of it may be nearer than the near plane.
        let slope = |&[across, up, _]: &[f32; 3]| across.abs() + up.abs();
        let steepest = || depths.planes[..depths.fronts].iter().map(slope).fold(0.0, f32::max);
        let near = if patch.nearest.is_finite() {
            f32::MAX
        } else {
            0.99 * self.limits[0] - 2.0 * self.reach * steepest()
        };
        let [near, far] = [near, self.limits[1]].map(Vec4::splat);
        for (at, columns, row) in self.fours(patch) {
            let ((enters, leaves), cells) = (depths.at(columns, row), &mut self.cells[at..at + 4]);
            let (is_covered, old) =
                (enters.cmpge(leaves.max(far)) & enters.cmplt(near), Vec4::from_slice(cells));
            Vec4::select(is_covered, enters.max(old), old).write_to_slice(cells);
        }
    }
}
