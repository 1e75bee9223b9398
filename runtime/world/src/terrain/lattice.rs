//! How the Earth is divided into tiles.
//!
//! Vertices lie on a lattice of longitude and latitude that passes through the finest file's samples.
//! So some level of tiles has that file's very triangles, and other files are approached by refining.

use eyepoint_formats::elevation::{Area, Place, geodetic};
use eyepoint_scenegraph::BoundingSphere;
use glam::{DVec2, I64Vec2, IVec2};

use super::mosaic::Mosaic;

/// Along a tile's side.
pub(super) const CELLS: usize = 32;
/// A tile narrower than this share of its height is not halved in longitude, or a pole would have thousands.
const NARROWEST: f64 = 0.45;
const WIDEST_DEG: f64 = 30.0;

/// A tile. Its cells span 2 to the power of `level` of the lattice's, and rows count southwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Quad {
    level: IVec2,
    pub index: I64Vec2,
}

pub(super) struct Lattice {
    origin: Place,
    /// East and south.
    step_deg: DVec2,
}

impl Lattice {
    pub fn new(heights: &Mosaic<f32>) -> Self {
        let finest = &heights.rasters[0];
        let (grid, middle) = (finest.header.map_from_grid, finest.area.centre());
        let is_aligned = finest.header.projection.is_none()
            && grid.matrix2.x_axis.y == 0.0
            && grid.matrix2.y_axis.x == 0.0;
        let (origin, spacing_deg) = match is_aligned {
            true => (grid.translation, DVec2::new(grid.matrix2.x_axis.x, grid.matrix2.y_axis.y).abs()),
            false => (
                middle,
                finest.spacing_m
                    / geodetic(middle.with_y(middle.y.clamp(-60.0, 60.0)), 0.0).metres_a_degree(),
            ),
        };
        Self { origin, step_deg: spacing_deg * DVec2::new(1.0, -1.0) }
    }

    fn tile_deg(&self, level: IVec2) -> DVec2 {
        self.step_deg * level.as_dvec2().exp2() * CELLS as f64
    }

    /// The place at some share of the way across a tile and down it. Tiles end at the poles and the date line.
    #[inline]
    pub fn place(&self, quad: Quad, share: DVec2) -> Place {
        let limit = DVec2::new(180.0, 90.0);
        (self.origin + (quad.index.as_dvec2() + share) * self.tile_deg(quad.level)).clamp(-limit, limit)
    }

    /// The other way.
    pub fn share(&self, quad: Quad, place: Place) -> DVec2 {
        (place - self.origin) / self.tile_deg(quad.level) - quad.index.as_dvec2()
    }

    pub fn area(&self, quad: Quad) -> Area {
        Area::around([DVec2::ZERO, DVec2::ONE].into_iter().map(|share| self.place(quad, share)))
    }

    /// Its width, where that is greatest, and its height.
    pub fn size_m(&self, quad: Quad) -> DVec2 {
        let Area { low, high } = self.area(quad);
        self.tile_deg(quad.level).abs()
            * geodetic(DVec2::Y * 0.0_f64.clamp(low.y, high.y), 0.0).metres_a_degree()
    }

    /// A ball that holds the tile, if its heights are within this range.
    pub fn sphere(&self, quad: Quad, heights_m: [f64; 2]) -> BoundingSphere {
        let shares = (0..9).map(|at| DVec2::new((at % 3).into(), (at / 3).into()) / 2.0);
        BoundingSphere::around(shares.flat_map(|share| {
            heights_m.map(|height_m| geodetic(self.place(quad, share), height_m).position())
        }))
    }

    pub fn children(&self, quad: Quad) -> impl Iterator<Item = Quad> {
        let size_m = self.size_m(quad);
        let halves = IVec2::new((size_m.x >= NARROWEST * size_m.y).into(), 1);
        let first = quad.index * (halves + 1).as_i64vec2();
        let steps = (0..=halves.x).flat_map(|x| [0, 1].map(|y| I64Vec2::new(x.into(), y)));
        steps.map(move |step| Quad { level: quad.level - halves, index: first + step })
    }

    /// The coarsest tiles that hold any data, in a fixed order. They are up to a degree high.
    pub fn roots(&self, heights: &Mosaic<f32>) -> Vec<Quad> {
        let tallest_deg = heights.rasters.iter().map(|it| it.area.high.y - it.area.low.y).fold(0.0, f64::max);
        let height_deg = (tallest_deg * (heights.rasters.len() as f64).sqrt() * 2.0).min(1.0);
        let level = (height_deg / self.tile_deg(IVec2::ZERO).y.abs()).log2().floor() as i32;
        let mut roots = Vec::new();
        for Area { low, high } in heights.rasters.iter().flat_map(|it| {
            [-360.0, 0.0, 360.0]
                .map(|turn| Area { low: it.area.low + DVec2::X * turn, high: it.area.high + DVec2::X * turn })
        }) {
            let (low, high) =
                (low.max(DVec2::new(-180.0, -90.0)) + 1e-9, high.min(DVec2::new(180.0, 90.0)) - 1e-9);
            let index = |level: IVec2, place: Place| {
                ((place - self.origin) / self.tile_deg(level)).floor().as_i64vec2()
            };
            let square = IVec2::splat(level);
            for row in (index(square, high).y..=index(square, low).y).filter(|_| low.x < high.x) {
                let size_m = self.size_m(Quad { level: square, index: I64Vec2::new(0, row) });
                let most = (WIDEST_DEG / self.tile_deg(square).x).log2().floor();
                let level = square
                    + IVec2::X * (NARROWEST * size_m.y / size_m.x).log2().ceil().min(most).max(0.0) as i32;
                roots.extend(
                    (index(level, low).x..=index(level, high).x)
                        .map(|column| Quad { level, index: I64Vec2::new(column, row) }),
                );
            }
        }
        roots.sort_by_key(|it| (it.index.y >> 3, it.index.x >> 3, it.index.y, it.index.x));
        roots.dedup();
        roots
    }
}
