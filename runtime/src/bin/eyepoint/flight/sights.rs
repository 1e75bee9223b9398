//! The scenes that `eyepoint bench` shows in the built-in flight's world.

use eyepoint::prelude::*;
use eyepoint_world::procedural::{material, mesh, patch};

use super::airfield::HALF_LENGTH_M;
use super::pilot::HeldPose;

/// The city lies beyond the mountains. It has so many boxes along a side, so far apart.
const CITY: DVec3 = DVec3::new(0.0, 0.0, 30_000.0);
const SIDE: i32 = 316;
const PLOT_M: f64 = 20.0;

#[derive(Clone, Copy)]
pub(crate) enum Sight {
    Flight,
    Terrain,
    Cloud,
    NightFog,
    Street,
}

impl Sight {
    /// With their names, in the order in which they must be shown.
    pub const ALL: [(&str, Self); 5] = [
        ("flight", Self::Flight),
        ("terrain", Self::Terrain),
        ("cloud", Self::Cloud),
        ("night_fog", Self::NightFog),
        ("street", Self::Street),
    ];

    pub fn show(self, app: &mut App) {
        let (mut environment, mut sun) = (Environment::default(), super::SUN);
        let aloft = Pose::xyz(0.0, 900.0, 2500.0).with_attitude_deg(0.0, -6.0, 0.0);
        let eye = match self {
            Self::Flight => return,
            Self::Terrain => aloft,
            Self::Cloud => {
                environment.clouds[0] = Some(CloudLayer::new(2300.0, 2900.0, 0.6));
                aloft
            }
            Self::NightFog => {
                (environment.fog, sun.elevation_deg) = (Some(CloudLayer::fog(180.0, 600.0)), -30.0);
                let on_final =
                    Pose::xyz(0.0, 40.0, f64::from(HALF_LENGTH_M) + 450.0).with_attitude_deg(0.0, -5.0, 0.0);
                app.spawn((on_earth(on_final), SpotLight::new(400_000.0, 14.0)));
                on_final
            }
            Self::Street => {
                let world = app.world_mut();
                let lamps: Vec<_> = world.query_filtered::<Entity, With<SpotLight>>().iter(world).collect();
                lamps.into_iter().for_each(|lamp| _ = world.despawn(lamp));
                build_city(app);
                Pose::at(CITY + DVec3::Y * 2.0).with_attitude_deg(10.0, 0.0, 0.0)
            }
        };
        app.insert_resource(environment).insert_resource(sun).insert_resource(HeldPose(eye));
    }
}

/// From the airfield's axes.
fn on_earth(mut pose: Pose) -> Pose {
    let site = super::land::pose_at(Vec3::ZERO);
    (pose.position, pose.rotation) =
        (site.position + site.rotation * pose.position, site.rotation * pose.rotation);
    pose
}

fn build_city(app: &mut App) {
    let standing =
        |height_m: f32| MeshData::cuboid(Vec3::new(8.0, height_m, 8.0)).translated(Vec3::Y * height_m / 2.0);
    let meshes: Vec<_> = (0..16_u8).map(|kind| mesh(app, standing(5.0 + 3.0 * f32::from(kind)))).collect();
    let paint = |kind: u8| MaterialData::matt(Color::srgb(150 + kind, 160 + kind % 8 * 6, 200 - kind));
    let materials: Vec<_> = (0..64).map(|kind| material(app, paint(kind))).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for number in 0..SIDE * SIDE {
        let [x, z] = [number % SIDE, number / SIDE].map(|place| (f64::from(place - SIDE / 2) + 0.5) * PLOT_M);
        let look = (meshes[random.usize(..16)].clone(), materials[random.usize(..64)].clone());
        app.spawn((on_earth(Pose::at(CITY + DVec3::new(x, 0.0, z))), look));
    }
    let side_m = SIDE as f32 * PLOT_M as f32;
    let ground = (
        mesh(app, patch(0.0, 0.0, side_m, side_m)),
        material(app, MaterialData::matt(Color::srgb(110, 110, 112))),
    );
    app.spawn((on_earth(Pose::at(CITY)), ground));
}
