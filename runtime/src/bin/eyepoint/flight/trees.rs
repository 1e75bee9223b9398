//! Woods and hedgerows, as upright billboards.

use eyepoint::Wrap;
use eyepoint::prelude::*;
use eyepoint_world::procedural::noise::{ramp, rough};
use eyepoint_world::procedural::{material, mesh, shaded, texture};

use super::land::{Land, from_level_ground_m, pose_at};

/// Further out, the dark of the land's own colour stands in for them.
const RANGE_M: f64 = 2800.0;
const SIDE_PX: u32 = 128;

/// Three trees side by side, lit from the upper left. x and y run from 0 to 1, y upwards.
fn clump(at: Vec2, is_conifer: bool) -> Color {
    let leaves = rough(at * 26.0, 3, 90);
    let green = if is_conifer { Color::srgb(50, 84, 52) } else { Color::srgb(78, 112, 46) };
    for (x, height) in [(0.5, 0.97), (0.22, 0.74), (0.78, 0.82)] {
        let local = (at - Vec2::X * x) / height;
        let (reach, light) = if is_conifer {
            let tiers = (local.y * 7.0).fract();
            let half_width = (1.0 - local.y).max(0.001) * 0.23 * (1.1 - 0.3 * tiers);
            (
                if local.y < 0.1 { 9.0 } else { local.x.abs() / half_width },
                0.75 - 0.3 * local.x / half_width + 0.3 * (local.y - tiers),
            )
        } else {
            let crown = (local - Vec2::Y * 0.57) / Vec2::new(0.26, 0.4);
            (crown.length(), 0.7 + 0.3 * (crown.y - crown.x))
        };
        if reach + (leaves - 0.5) * 0.7 < 0.95 {
            return shaded(green, light.max(0.2) * (0.45 + 1.1 * ramp(leaves, 0.2, 0.8)));
        } else if local.x.abs() < 0.018 && local.y < 0.4 {
            return Color::srgb(56, 44, 34);
        }
    }
    Color::BLACK.with_alpha(0.0)
}

pub(super) fn add_to(app: &mut App, land: &Land) {
    // Lit as the ground is, since their own shading is painted on.
    let mut card = MeshData::card(1.25, 1.0).translated(Vec3::Y * 0.47);
    card.normals.fill(Vec3::Y);
    let card = mesh(app, card);
    let kinds = [(false, 1.0), (false, 0.7), (true, 1.0), (true, 0.75)].map(|(is_conifer, brightness)| {
        let paint = |x, y| clump(Vec2::new(x as f32, (SIDE_PX - y) as f32) / SIDE_PX as f32, is_conifer);
        let mut map = texture(app, TextureData::from_fn(SIDE_PX, SIDE_PX, paint));
        map.wrap = [Wrap::Clamp; 2];
        let look = MaterialData::matt(shaded(Color::WHITE, brightness)).with_texture(map);
        material(app, look.with_alpha_mode(AlphaMode::Mask(0.4)))
    });
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..120_000 {
        let at = Vec2::new(-900.0, -300.0)
            + (Vec2::new(random.f32(), random.f32()) * 2.0 - 1.0) * Vec2::new(3600.0, 5200.0);
        let height_m = land.height_m(at);
        let is_in_wood = Land::woodland(at, height_m) > 0.7 && random.f32() < 0.6;
        let is_in_hedge =
            Land::field(at).1 < 3.0 && (-1.0..130.0).contains(&height_m) && from_level_ground_m(at) > 10.0;
        let is_under_approach = at.x.abs() < 130.0 && at.y.abs() < 1700.0;
        if (is_in_wood || is_in_hedge) && !is_under_approach {
            let is_conifer =
                is_in_wood && rough(at / 300.0, 2, 95) + height_m / 500.0 + random.f32() * 0.3 > 0.75;
            let look = kinds[2 * usize::from(is_conifer) + random.usize(..2)].clone();
            let size_m = if is_in_wood { 19.0 } else { 11.0 } + 9.0 * random.f64();
            // Each ends at a range of its own, so that woods thin out with no visible edge.
            let range = LodRange::new(0.0, RANGE_M * (0.55 + 0.45 * random.f64()));
            let pose = pose_at(Vec3::new(at.x, height_m, at.y)).with_scale(size_m);
            app.spawn((pose, card.clone(), look, Billboard::Upright, range));
        }
    }
}
