//! Fair-weather cumulus, as blended billboards round the valley.

use super::noise::{ramp, rough};
use super::{material, mesh, texture};
use crate::prelude::*;

/// Above 0 inside the cloud. x runs from −1 to 1, and y from 0 to 1 upwards.
fn density(at: Vec2, seed: u32) -> f32 {
    let from_base = at.y - 0.25;
    let dome = 1.0 - Vec2::new(at.x, from_base / if from_base > 0.0 { 0.7 } else { 0.2 }).length();
    dome - 0.9 + 1.05 * rough(at * Vec2::new(3.2, 2.6) + 9.0, 5, seed) * ramp(dome, -0.05, 0.25)
}

pub(super) fn add_to(app: &mut App) {
    let card = mesh(app, MeshData::card(2.0, 0.8));
    let kinds = [100, 110, 120, 130].map(|seed| {
        let paint = |x, y| {
            let at = Vec2::new(x as f32 / 128.0 - 1.0, 1.0 - y as f32 / 128.0);
            let own = density(at, seed);
            let lit =
                ramp(own - density(at + Vec2::new(-0.04, 0.09), seed) + (at.y - 0.36) * 0.8, -0.3, 0.12);
            Color::srgb(178, 188, 208).mix(Color::srgb(255, 253, 248), lit).with_alpha(ramp(own, 0.0, 0.2))
        };
        let look = MaterialData::unlit(Color::WHITE)
            .with_texture(texture(app, TextureData::from_fn(256, 128, paint)));
        material(app, look.with_alpha_mode(AlphaMode::Blend))
    });
    let mut random = fastrand::Rng::with_seed(12);
    for place in 0..64 {
        let range_m = 6500.0 + 17_000.0 * random.f64();
        let way =
            Attitude::deg((place as f64 + random.f64()) * 360.0 / 64.0, 0.0, 0.0).rotation() * DVec3::NEG_Z;
        let pose = Pose::at(way * range_m + DVec3::Y * (1500.0 + range_m * 0.07 + 700.0 * random.f64()));
        app.spawn((
            pose.with_scale(700.0 + 1100.0 * random.f64()),
            card.clone(),
            kinds[place % 4].clone(),
            Billboard::Facing,
        ));
    }
}
