//! A valley among hills and mountains, with a lake. Places are metres east and south of the runway, on a map.

use eyepoint::math::{FloatExt, UVec2};
use eyepoint::prelude::*;
use eyepoint_world::procedural::noise::{hash, layered, ramp, rough, smooth};
use eyepoint_world::procedural::{material, mesh, patch, shaded};
use rayon::prelude::*;

/// The middle of the runway. The valley is not a real one.
const ORIGIN: Geodetic = Geodetic::deg(46.0, 9.0, 20.0);
pub(super) const TOWN: Vec2 = Vec2::new(-820.0, -1150.0);
pub(super) const TOWN_RADIUS_M: f32 = 480.0;

const LAKE: Vec2 = Vec2::new(-300.0, -3900.0);
const WATER_M: f32 = -4.0;
/// The heights reach this far each way, in so many cells, and the picture of the fields likewise.
const LAND: (f32, u32) = (24_000.0, 640);
const FIELDS: (f32, u32) = (6400.0, 1280);

/// Level, at a place on the map and a height above the runway.
pub(super) fn pose_at(point: Vec3) -> Pose {
    let place = place_of(point);
    Pose::geodetic_deg(place.latitude_deg, place.longitude_deg, place.height_m)
}

fn place_of(point: Vec3) -> Geodetic {
    let (point, metres_a_degree) = (point.as_dvec3(), ORIGIN.metres_a_degree());
    Geodetic::deg(
        ORIGIN.latitude_deg - point.z / metres_a_degree.y,
        ORIGIN.longitude_deg + point.x / metres_a_degree.x,
        ORIGIN.height_m + point.y,
    )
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
    height_m
        * ramp(from_level_ground_m(at), 130.0, 700.0)
        * ramp(at.abs().max_element(), LAND.0, LAND.0 - 6000.0)
}

pub(super) struct Land {
    heights_m: Vec<f32>,
}

/// Works out a square of values, in rows from the north.
fn square<T: Send>(side: u32, value: impl Fn(Vec2) -> T + Sync) -> Vec<T> {
    (0..side * side).into_par_iter().map(|at| value(UVec2::new(at % side, at / side).as_vec2())).collect()
}

impl Land {
    pub fn generate() -> Self {
        Self { heights_m: square(LAND.1 + 1, |at| relief_m((at / LAND.1 as f32 * 2.0 - 1.0) * LAND.0)) }
    }

    /// The height of the ground or the water, on the triangles that the terrain has.
    pub fn height_m(&self, at: Vec2) -> f32 {
        let grid = (at / LAND.0 + 1.0) / 2.0 * LAND.1 as f32;
        let corner = |east: u32, south: u32| {
            self.heights_m[((grid.y as u32 + south) * (LAND.1 + 1) + grid.x as u32 + east) as usize]
        };
        let (within, start, end) = (grid.fract(), corner(0, 0), corner(1, 1));
        let between = if within.x > within.y { corner(1, 0) } else { corner(0, 1) };
        (start + (between - start) * within.max_element() + (end - between) * within.min_element())
            .max(WATER_M)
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
    pub fn field(at: Vec2) -> (eyepoint::math::IVec2, f32) {
        let size_m = Vec2::new(210.0, 150.0);
        let mut grid = Vec2::from_angle(0.4)
            .rotate(at + 260.0 * Vec2::new(smooth(at / 1100.0, 51), smooth(at / 1100.0, 52)))
            / size_m;
        grid.x += hash(grid.floor().as_ivec2().with_x(0), 53);
        (grid.floor().as_ivec2(), ((0.5 - (grid.fract_gl() - 0.5).abs()) * size_m).min_element())
    }

    /// Fields and woods, which fade into the terrain's own colours on the hills.
    fn color(&self, at: Vec2, palette: &Palette) -> Color {
        let height_m = self.height_m(at);
        let cover = ramp(height_m, 480.0, 300.0) * ramp(at.abs().max_element(), FIELDS.0, FIELDS.0 - 1200.0);
        if cover == 0.0 {
            return Color::BLACK.with_alpha(0.0);
        }
        let (field, from_hedge_m) = Self::field(at);
        let crop = palette.crops[(hash(field, 54) * palette.crops.len() as f32) as usize];
        let farmed =
            ramp(height_m + hash(field, 55) * 120.0, 260.0, 220.0) * ramp(from_level_ground_m(at), 0.0, 12.0);
        let ground = palette
            .meadow
            .mix(crop.mix(palette.wood, 0.75 * ramp(from_hedge_m, 9.0, 2.0)), farmed)
            .mix(shaded(palette.wood, 0.55 + smooth(at / 13.0, 62) * 0.9), Self::woodland(at, height_m))
            .mix(palette.sand, ramp(height_m, WATER_M + 1.2, WATER_M + 0.2));
        shaded(ground, 0.85 + 0.3 * smooth(at / 60.0, 61)).with_alpha(cover)
    }

    pub fn add_to(&self, app: &mut App) {
        let corners = |reach_m: f32| [-reach_m, reach_m].map(|it| place_of(Vec3::new(it, 0.0, it)));
        let palette = Palette::new();
        let pixels = square(FIELDS.1, |at| {
            self.color(((at + 0.5) / FIELDS.1 as f32 * 2.0 - 1.0) * FIELDS.0, &palette).to_srgb()
        });
        let terrain = Terrain::from_heights(
            corners(LAND.0),
            LAND.1 + 1,
            self.heights_m.iter().map(|it| it + ORIGIN.height_m as f32).collect(),
        )
        .and_then(|it| {
            it.with_image(corners(FIELDS.0), &TextureData::srgb(FIELDS.1, FIELDS.1, pixels.into_flattened()))
        });
        // The airfield and the town are flat, so the ground under them must not follow a geoid.
        app.insert_resource(Earth::ellipsoid());
        app.insert_resource(terrain.expect("it is sound").with_tree_line_m(850.0).with_error_px(3.0));
        let water = material(app, MaterialData::matt(Color::srgb(22, 66, 92)).with_finish(0.0, 0.22));
        let lake = mesh(app, patch(0.0, 0.0, 3800.0, 2400.0));
        app.spawn((pose_at(Vec3::new(LAKE.x, WATER_M, LAKE.y)), lake, water, Ground));
    }
}

struct Palette {
    crops: [Color; 8],
    meadow: Color,

    wood: Color,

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

            wood: Color::srgb(46, 76, 42),

            sand: Color::srgb(176, 164, 128),
        }
    }
}
