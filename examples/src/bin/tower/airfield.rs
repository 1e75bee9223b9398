//! What the tower looks out on.

use eyepoint::math::Affine2;
use eyepoint::prelude::*;
use eyepoint::{Error, TextureMap};

pub const RUNWAY_Z_M: f64 = -260.0;
pub const APRON: DVec3 = DVec3::new(-30.0, 0.0, -135.0);

pub fn spawn(app: &mut App) -> Result<(), Error> {
    let mut weather = Environment::default();
    weather.visibility_m = 25_000.0;
    weather.clouds[0] = Some(CloudLayer::new(1200.0, 1500.0, 0.3));
    app.insert_resource(weather).insert_resource(Sun::deg(215.0, 38.0));
    app.add_runway(&Runway::new([-550.0, 550.0].map(|x| DVec3::new(x, 0.0, RUNWAY_Z_M)), 30.0))?;

    let crop = |x: u32, y: u32| ((x * 7919 + y * 104_729 + x * y * 31) % 13) as f32 / 12.0;
    let fields = TextureData::from_fn(64, 64, |x, y| {
        Color::srgb(78, 116, 54).mix(Color::srgb(150, 150, 80), crop(x, y).powi(2))
    });
    let mut fields = TextureMap::from(app.assets().add_texture(fields)?);
    (fields.nearest, fields.transform) = (true, Affine2::from_scale(Vec2::splat(4.0)));
    let grass = MaterialData::matt(Color::srgb(88, 126, 60)).with_decal_level(1);
    let concrete = MaterialData::matt(Color::srgb(150, 150, 146)).with_decal_level(2);
    // A pick prefers an aircraft within its tolerance to whatever is `Ground`.
    for (size_m, place, look) in [
        ([40_000.0, 40_000.0], DVec3::NEG_Y * 0.1, MaterialData::default().with_texture(fields)),
        ([1500.0, 500.0], DVec3::new(0.0, -0.1, -150.0), grass),
        ([110.0, 50.0], APRON - DVec3::Y * 0.1, concrete.clone()),
        ([14.0, 84.0], APRON + DVec3::new(35.0, -0.1, -66.0), concrete),
    ] {
        let mesh = app.assets().add_mesh(MeshData::plane(size_m[0], size_m[1]))?;
        let material = app.assets().add_material(look);
        app.spawn((Ground, Pose::at(place), mesh, material));
    }

    let mut hangar = MeshData::cuboid(Vec3::new(24.0, 7.0, 18.0)).colored(Color::srgb(205, 205, 195));
    hangar.append(
        MeshData::cuboid(Vec3::new(25.0, 0.6, 19.0))
            .translated(Vec3::Y * 3.8)
            .colored(Color::srgb(90, 105, 125)),
    );
    let hangar = app.assets().add_mesh(hangar)?;
    for east_m in [-40.0, -10.0] {
        app.spawn((Pose::at(APRON + DVec3::new(east_m, 3.4, -34.0)), hangar.clone()));
    }
    let tree = MeshData::lathe(&[[0.0, 0.0], [4.5, 2.0], [3.5, 8.0], [0.0, 14.0]].map(Vec2::from), 7);
    let tree = app.assets().add_mesh(tree.colored(Color::srgb(44, 78, 40)))?;
    for number in 0..900 {
        let [bearing, depth, size] =
            [0.618_034, 0.754_878, 0.569_840].map(|step| (f64::from(number) * step).fract());
        let place = DQuat::from_rotation_y(bearing * std::f64::consts::TAU)
            * DVec3::new(0.0, 0.0, 950.0 + 500.0 * depth);
        app.spawn((Pose::at(place * DVec3::new(1.6, 1.0, 1.0)).with_scale(0.7 + 0.6 * size), tree.clone()));
    }
    Ok(())
}
