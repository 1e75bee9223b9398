//! Runway 36/18, centred on the origin, with its taxiway, apron and buildings.

use super::noise::{grain, ramp};
use super::{aircraft, joined, material, mesh, patch, shaded, texture, tiled};
use crate::math::Affine3A;
use crate::prelude::*;

pub(super) const HALF_LENGTH_M: f32 = 900.0;
const WIDTH_M: f32 = 45.0;
const TAXIWAY_X: f32 = 110.0;
const APRON: Vec2 = Vec2::new(175.0, 150.0);

pub(super) fn add_to(app: &mut App) {
    let surface = |app: &mut App, size_m: f32, paint: &dyn Fn(Vec2) -> Color| {
        let pixels = TextureData::from_fn(256, 256, |x, y| paint(Vec2::new(x as f32, y as f32) / 256.0));
        MaterialData::default().with_texture(tiled(texture(app, pixels), size_m))
    };
    let grass = surface(app, 24.0, &|at| {
        let stripe = ramp((at.x * std::f32::consts::TAU).sin(), -0.2, 0.2);
        let blades =
            Color::srgb(84, 120, 48).mix(Color::srgb(132, 144, 68), ramp(grain(at, 256, 5), 0.3, 0.7));
        shaded(blades, 0.84 + 0.14 * stripe)
    });
    let asphalt = surface(app, 15.0, &|at| shaded(Color::srgb(92, 92, 95), 0.5 + grain(at, 256, 6)));
    let worn = surface(app, 9.0, &|at| shaded(Color::srgb(238, 238, 232), 0.72 + 0.4 * grain(at, 128, 7)));
    let rubber = MaterialData::matt(Color::srgb(30, 30, 32)).with_alpha_mode(AlphaMode::Blend);
    let layers = [
        (patch(60.0, 0.0, 400.0, 2200.0), grass),
        (pavement(), asphalt),
        (markings(), worn),
        (taxi_lines(), MaterialData::matt(Color::srgb(226, 184, 48))),
        (tyre_marks(), rubber),
    ];
    for (level, (shape, look)) in (1..).zip(layers) {
        let parts = (mesh(app, shape), material(app, look.with_decal_level(level)));
        app.spawn(parts);
    }
    add_buildings(app);
    add_edge_lights(app);
    for (place, color) in
        (0..).zip([Color::srgb(30, 80, 180), Color::srgb(236, 176, 24), Color::srgb(24, 124, 84)])
    {
        let parked = aircraft::spawn(app, color);
        let pose = Pose::xyz(
            f64::from(APRON.x) - 15.0,
            aircraft::STANDING_HEIGHT_M,
            f64::from(APRON.y) + 60.0 - 35.0 * f64::from(place),
        );
        app.world_mut().entity_mut(parked.body).insert(pose.with_attitude_deg(270.0, 0.0, 0.0));
        app.world_mut().despawn(parked.propeller);
    }
}

const LINKS_Z: [f32; 4] = [-880.0, -250.0, 300.0, 880.0];

fn pavement() -> MeshData {
    let links = LINKS_Z.map(|z| patch(TAXIWAY_X / 2.0, z, TAXIWAY_X, 18.0));
    let rest = [
        patch(0.0, 0.0, WIDTH_M + 6.0, 2.0 * HALF_LENGTH_M + 80.0),
        patch(TAXIWAY_X, 0.0, 18.0, 1778.0),
        patch(APRON.x, APRON.y, 115.0, 320.0),
    ];
    joined(links.into_iter().chain(rest))
}

fn taxi_lines() -> MeshData {
    let links = LINKS_Z.map(|z| patch((TAXIWAY_X + 24.0) / 2.0, z, TAXIWAY_X - 24.0, 0.4));
    joined(links.into_iter().chain([patch(TAXIWAY_X, 0.0, 0.4, 1760.0)]))
}

fn at_both_ends(south: MeshData, north: MeshData) -> [MeshData; 2] {
    [south, north.transformed(Affine3A::from_rotation_y(std::f32::consts::PI))]
}

fn markings() -> MeshData {
    // A bar that starts `from_m` past the southern threshold.
    let bar = |x: f32, from_m: f32, width_m: f32, length_m: f32| {
        patch(x, HALF_LENGTH_M - from_m - length_m / 2.0, width_m, length_m)
    };
    let end = |digits: [u8; 2]| {
        let mut parts = vec![bar(0.0, 0.0, WIDTH_M, 1.8)];
        for side in [-1.0, 1.0] {
            parts.extend((0..6).map(|key| bar(side * (2.7 + 3.4 * key as f32), 6.0, 1.7, 30.0)));
            parts.push(bar(side * 13.0, 300.0, 7.0, 45.0));
            for (from_m, stripes) in [(150.0, 3), (450.0, 2), (600.0, 1)] {
                parts.extend(
                    (0..stripes).map(|stripe| bar(side * (10.0 + 3.3 * stripe as f32), from_m, 1.8, 22.5)),
                );
            }
        }
        for (x, digit) in [-4.0, 4.0].into_iter().zip(digits) {
            // Bottom, middle and top; then the left and right of the lower half, and of the upper.
            let segments = [
                (0.0, 0.0, 5.0, 3.0),
                (0.0, 7.5, 5.0, 3.0),
                (0.0, 15.0, 5.0, 3.0),
                (-1.9, 0.0, 1.2, 9.0),
                (1.9, 0.0, 1.2, 9.0),
                (-1.9, 9.0, 1.2, 9.0),
                (1.9, 9.0, 1.2, 9.0),
            ];
            let lit = (0..).zip(segments).filter(|(bit, _)| digit >> bit & 1 != 0);
            parts.extend(
                lit.map(|(_, (dx, from_m, width_m, length_m))| bar(x + dx, 48.0 + from_m, width_m, length_m)),
            );
        }
        parts.extend((0..16).map(|dash| bar(0.0, 85.0 + 51.5 * dash as f32, 0.9, 30.0)));
        parts.push(bar(WIDTH_M / 2.0 - 0.45, 0.0, 0.9, 2.0 * HALF_LENGTH_M));
        joined(parts)
    };
    let [one, three, six, eight] = [0b101_0000, 0b101_0111, 0b011_1111, 0b111_1111];
    joined(at_both_ends(end([three, six]), end([one, eight])))
}

fn tyre_marks() -> MeshData {
    let mut random = fastrand::Rng::with_seed(3);
    let mark = |_| {
        let mut bell = || random.f32() + random.f32() - 1.0;
        let (x, z) = (bell().signum() * 3.5 + bell() * 3.0, HALF_LENGTH_M - 330.0 + bell() * 230.0);
        let mut mark = patch(x, z, 0.3 + random.f32() * 0.3, 30.0 + random.f32() * 60.0);
        mark.colors = [0.0, 0.25, 0.0, 0.0].map(|alpha| Color::WHITE.with_alpha(alpha)).to_vec();
        mark
    };
    let marks = joined((0..160).map(mark));
    joined(at_both_ends(marks.clone(), marks))
}

fn add_buildings(app: &mut App) {
    let block = |size: Vec3, base_m: f32, color: Color| {
        MeshData::cuboid(size).translated(Vec3::Y * (base_m + size.y / 2.0)).colored(color)
    };
    let (white, slate) = (Color::srgb(226, 224, 216), Color::srgb(64, 78, 92));
    let barrel = MeshData::lathe(&[Vec2::new(1.0, -1.0), Vec2::ONE], 20);
    let gable = MeshData::lathe(&[Vec2::new(0.0, -1.0), Vec2::new(1.0, -1.0)], 20);
    let on_its_side = Affine3A::from_scale(Vec3::new(20.0, 12.0, 21.0))
        * Affine3A::from_rotation_z(std::f32::consts::FRAC_PI_2);
    let far_gable = gable.clone().transformed(Affine3A::from_scale(Vec3::new(1.0, -1.0, 1.0)));
    let shell =
        joined([barrel.colored(Color::srgb(168, 176, 182)), gable.colored(white), far_gable.colored(white)]);
    let hangar =
        mesh(app, joined([shell.transformed(on_its_side), block(Vec3::new(40.3, 7.0, 28.0), 0.0, slate)]));
    let tower = joined([
        block(Vec3::new(14.0, 6.0, 26.0), 0.0, white),
        block(Vec3::new(14.2, 1.4, 23.0), 2.6, slate),
        block(Vec3::new(5.0, 20.0, 5.0), 0.0, white),
        block(Vec3::new(8.0, 1.2, 8.0), 20.0, white),
        block(Vec3::new(7.4, 2.6, 7.4), 21.2, Color::srgb(40, 92, 110)),
        block(Vec3::new(8.6, 0.6, 8.6), 23.8, Color::srgb(190, 60, 44)),
        block(Vec3::new(0.2, 5.0, 0.2), 24.4, slate),
    ]);
    let tower = mesh(app, tower);
    for (shape, z) in [(&hangar, -110.0), (&hangar, -55.0), (&hangar, 0.0), (&tower, 90.0)] {
        app.spawn((Pose::xyz(f64::from(APRON.x) + 70.0, 0.0, f64::from(APRON.y) + z), shape.clone()));
    }
}

fn add_edge_lights(app: &mut App) {
    let post =
        mesh(app, MeshData::lathe(&[Vec2::new(0.2, 0.0), Vec2::new(0.1, 0.45), Vec2::new(0.0, 0.55)], 5));
    let amber = material(app, MaterialData::unlit(Color::srgb(255, 226, 140)));
    for (along, side) in (-15..=15).flat_map(|along| [(along, -1.0), (along, 1.0)]) {
        let pose = Pose::xyz(side * f64::from(WIDTH_M / 2.0 + 4.0), 0.0, f64::from(along) * 60.0);
        app.spawn((pose, post.clone(), amber.clone(), LodRange::new(0.0, 900.0)));
    }
}
