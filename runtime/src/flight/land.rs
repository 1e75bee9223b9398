//! A valley among hills and mountains, with a lake. Places are (x, z) in the world.

use rayon::prelude::*;

use super::noise::{grain, hash, layered, ramp, rough, smooth};
use super::{material, mesh, patch, shaded, texture, tiled};
use crate::Topology;
use crate::math::{FloatExt, Vec3Swizzles};
use crate::prelude::*;

pub(super) const SUN_AZIMUTH_DEG: f64 = 232.0;
pub(super) const SUN_ELEVATION_DEG: f64 = 31.0;
pub(super) const TOWN: Vec2 = Vec2::new(-820.0, -1150.0);
pub(super) const TOWN_RADIUS_M: f32 = 480.0;

const LAKE: Vec2 = Vec2::new(-300.0, -3900.0);
const WATER_M: f32 = -4.0;
const CELLS: usize = 208;
const CELLS_PER_CHUNK: usize = 26;
const MAP_PX: usize = 1536;

/// Where a grid line lies. One grid that coarsens outwards needs no levels and has no cracks.
fn line_m(line: f32) -> f32 {
    let from_middle = line - CELLS as f32 / 2.0;
    62.0 * from_middle + 0.017 * from_middle.powi(3) + (from_middle / 104.0).powi(61) * 150_000.0
}

/// How far outside a rectangle.
fn outside(at: Vec2, centre: Vec2, half_size: Vec2) -> f32 {
    ((at - centre).abs() - half_size).max(Vec2::ZERO).length()
}

/// How far from the airfield and the town, which lie at height 0.
pub(super) fn from_level_ground_m(at: Vec2) -> f32 {
    outside(at, Vec2::new(60.0, 0.0), Vec2::new(260.0, 1150.0))
        .min((at.distance(TOWN) - TOWN_RADIUS_M).max(0.0))
}

fn relief_m(at: Vec2) -> f32 {
    let from_circuit_m = outside(at, Vec2::new(-900.0, -300.0), Vec2::new(900.0, 2800.0));
    let from_approach_m = outside(at, Vec2::ZERO, Vec2::new(100.0, 2800.0));
    let rolling = rough(at / 900.0, 4, 1) * 60.0 * ramp(from_approach_m, 0.0, 700.0);
    let hills = rough(at / 2100.0, 5, 11).powi(2) * 800.0 * ramp(from_circuit_m, 100.0, 2400.0);
    let ridges = layered(at / 6500.0 + 3.3, 6, 21, |value| 1.0 - (2.0 * value - 1.0).abs());
    let mountains = ridges.powf(2.4) * 2500.0 * ramp(from_circuit_m, 3000.0, 11_000.0);
    let shore_m = ((at - LAKE) * Vec2::new(0.6, 1.0)).length() + 800.0 * rough(at / 800.0, 3, 31);
    let height_m = (-14.0).lerp(rolling + hills + mountains, ramp(shore_m, 850.0, 1900.0));
    height_m * ramp(from_level_ground_m(at), 130.0, 700.0) * ramp(at.abs().max_element(), 60_000.0, 24_000.0)
}

#[derive(Resource)]
pub(super) struct Land {
    lines_m: Vec<f32>,
    heights_m: Vec<f32>,
}

impl Land {
    pub fn generate() -> Self {
        let lines_m: Vec<_> = (0..=CELLS).map(|line| line_m(line as f32)).collect();
        let heights_m =
            lines_m.iter().flat_map(|&z| lines_m.iter().map(move |&x| relief_m(Vec2::new(x, z)))).collect();
        Self { lines_m, heights_m }
    }

    fn point(&self, column: usize, row: usize) -> Vec3 {
        let (column, row) = (column.min(CELLS), row.min(CELLS));
        Vec3::new(self.lines_m[column], self.heights_m[row * (CELLS + 1) + column], self.lines_m[row])
    }

    fn normal(&self, column: usize, row: usize) -> Vec3 {
        let east = self.point(column + 1, row) - self.point(column.saturating_sub(1), row);
        (self.point(column, row + 1) - self.point(column, row.saturating_sub(1))).cross(east).normalize()
    }

    /// The point of the drawn surface at a place on the grid.
    fn on_grid(&self, grid: Vec2) -> Vec3 {
        let corner = |east: usize, south: usize| self.point(grid.x as usize + east, grid.y as usize + south);
        let (within, start, end) = (grid.fract(), corner(0, 0), corner(1, 1));
        let between = if within.x > within.y { corner(1, 0) } else { corner(0, 1) };
        start + (between - start) * within.max_element() + (end - between) * within.min_element()
    }

    /// The height of the ground or the water.
    pub fn height_m(&self, at: Vec2) -> f32 {
        let grid = at.map(|metres| {
            let cell = self.lines_m.partition_point(|&line_m| line_m <= metres).clamp(1, CELLS) - 1;
            cell as f32
                + f32::inverse_lerp(self.lines_m[cell], self.lines_m[cell + 1], metres).clamp(0.0, 1.0)
        });
        self.on_grid(grid).y.max(WATER_M)
    }

    /// From 0 in the open to 1 in a wood.
    pub fn woodland(at: Vec2, height_m: f32) -> f32 {
        let likelihood = rough(at / 650.0, 4, 41) + 0.2 * ramp(height_m, 40.0, 260.0)
            - 0.5 * ramp(height_m, 750.0, 1250.0);
        ramp(likelihood, 0.565, 0.585)
            * ramp(from_level_ground_m(at), 30.0, 60.0)
            * ramp(height_m, WATER_M, WATER_M + 2.0)
    }

    /// The field that a place is in, and how far it is from that field's hedge.
    pub fn field(at: Vec2) -> (crate::math::IVec2, f32) {
        let size_m = Vec2::new(210.0, 150.0);
        let mut grid = Vec2::from_angle(0.4)
            .rotate(at + 260.0 * Vec2::new(smooth(at / 1100.0, 51), smooth(at / 1100.0, 52)))
            / size_m;
        grid.x += hash(grid.floor().as_ivec2().with_x(0), 53);
        (grid.floor().as_ivec2(), ((0.5 - (grid.fract_gl() - 0.5).abs()) * size_m).min_element())
    }

    fn color(&self, grid: Vec2, palette: &Palette) -> Color {
        let point = self.on_grid(grid);
        let (at, height_m) = (point.xz(), point.y);
        let slope = |step: Vec2| {
            let change = self.on_grid(grid + step) - self.on_grid((grid - step).max(Vec2::ZERO));
            change.y / change.xz().length().max(1.0)
        };
        let mottle = rough(grid * 1.7, 3, 61);
        let steepness = slope(Vec2::X * 0.5).hypot(slope(Vec2::Y * 0.5)) + (mottle - 0.5) * 0.45;
        let (field, from_hedge_m) = Self::field(at);
        let crop = palette.crops[(hash(field, 54) * palette.crops.len() as f32) as usize];
        let farmed =
            ramp(height_m + hash(field, 55) * 120.0, 260.0, 220.0) * ramp(from_level_ground_m(at), 0.0, 12.0);
        let meadow = palette.meadow.mix(palette.moor, ramp(height_m + mottle * 500.0, 500.0, 1200.0));
        let ground = meadow
            .mix(crop.mix(palette.wood, 0.75 * ramp(from_hedge_m, 9.0, 2.0)), farmed)
            .mix(shaded(palette.wood, 0.55 + smooth(grid * 5.0, 62) * 0.9), Self::woodland(at, height_m))
            .mix(palette.rock, ramp(steepness + height_m / 4200.0, 0.66, 0.86))
            .mix(palette.snow, ramp(height_m + mottle * 700.0 - steepness * 500.0, 1600.0, 1750.0))
            .mix(palette.sand, ramp(height_m, WATER_M + 1.2, WATER_M + 0.2));
        shaded(ground, 0.85 + 0.3 * mottle)
    }

    fn color_map(&self) -> TextureData {
        let palette = &Palette::new();
        let row = |y: usize| {
            let grid = move |x: usize| (Vec2::new(x as f32, y as f32) + 0.5) * (CELLS as f32 / MAP_PX as f32);
            (0..MAP_PX).flat_map(move |x| self.color(grid(x), palette).to_srgb())
        };
        TextureData::srgb(
            MAP_PX as u32,
            MAP_PX as u32,
            (0..MAP_PX).into_par_iter().flat_map_iter(row).collect(),
        )
    }

    fn chunk(&self, first_column: usize, first_row: usize) -> MeshData {
        const SIDE: u32 = CELLS_PER_CHUNK as u32 + 1;
        let corners = (0..SIDE - 1).flat_map(|row| (0..SIDE - 1).map(move |column| row * SIDE + column));
        let indices =
            corners.flat_map(|at| [at, at + SIDE + 1, at + 1, at, at + SIDE, at + SIDE + 1]).collect();
        let mut data = MeshData::new(Topology::Triangles, Vec::new(), indices);
        for row in first_row..=first_row + CELLS_PER_CHUNK {
            for column in first_column..=first_column + CELLS_PER_CHUNK {
                data.positions.push(self.point(column, row));
                data.normals.push(self.normal(column, row));
                data.uvs.push(Vec2::new(column as f32, row as f32) / CELLS as f32);
                data.second_uvs.push(self.point(column, row).xz());
            }
        }
        data
    }

    pub fn add_to(&self, app: &mut App) {
        // Fine grain in the sky light gives the ground some texture from low down.
        let speckle = |at: u32| {
            [(ramp(grain(Vec2::new((at % 256) as f32, (at / 256) as f32) / 256.0, 128, 70), 0.2, 0.7) * 255.0)
                as u8; 4]
        };
        let mut detail = tiled(
            texture(app, TextureData::linear(256, 256, (0..256 * 256).flat_map(speckle).collect())),
            70.0,
        );
        detail.second_uvs = true;
        let mut look = MaterialData::default().with_texture(texture(app, self.color_map()));
        look.occlusion_map = Some(detail);
        let look = material(app, look);
        for row in (0..CELLS).step_by(CELLS_PER_CHUNK) {
            for column in (0..CELLS).step_by(CELLS_PER_CHUNK) {
                let chunk = mesh(app, self.chunk(column, row));
                app.spawn((chunk, look.clone()));
            }
        }
        let water = material(app, MaterialData::matt(Color::srgb(22, 66, 92)).with_finish(0.0, 0.22));
        let lake = mesh(app, patch(LAKE.x, LAKE.y, 6000.0, 4000.0));
        app.spawn((Pose::xyz(0.0, WATER_M.into(), 0.0), lake, water));
    }
}

struct Palette {
    crops: [Color; 8],
    meadow: Color,
    moor: Color,
    wood: Color,
    rock: Color,
    snow: Color,
    sand: Color,
}

impl Palette {
    fn new() -> Self {
        let crops = [
            [98, 132, 54],
            [122, 146, 62],
            [84, 120, 52],
            [186, 166, 92],
            [108, 138, 66],
            [134, 112, 78],
            [150, 158, 74],
            [92, 126, 48],
        ];
        Self {
            crops: crops.map(|[red, green, blue]| Color::srgb(red, green, blue)),
            meadow: Color::srgb(104, 134, 60),
            moor: Color::srgb(122, 122, 78),
            wood: Color::srgb(46, 76, 42),
            rock: Color::srgb(126, 118, 110),
            snow: Color::srgb(232, 235, 240),
            sand: Color::srgb(176, 164, 128),
        }
    }
}
