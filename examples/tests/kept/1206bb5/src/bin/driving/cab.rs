//! The driver's own car: bonnet, dashboard, steering wheel, instruments and mirror.

use std::f32::consts::FRAC_PI_2;

use eyepoint::math::{vec2, vec3};
use eyepoint::{Error, prelude::*};

use super::car::{STATIONS, body, roof};
use super::motion::{LANE_M, Vehicle};
use super::shapes::{block, both_sides, rod};

const SEAT_X_M: f64 = -0.37;
const STEERING_RATIO: f64 = 14.0;

/// Marks the driver's car.
#[derive(Component)]
pub struct OwnCar {
    panel: Texture,
    steering_wheel: Entity,
}

fn interior() -> MeshData {
    let (dark, black) = (Color::srgb(98, 92, 86), Color::srgb(22, 22, 24));
    let profile = [(0.3, -0.7), (0.8, -0.6), (0.9, -0.6), (0.94, -0.64), (0.96, -0.8), (0.962, -1.06)];
    both_sides([
        MeshData::grid(&profile.map(|(y, z)| [vec3(0.0, y, z), vec3(0.86, y - 0.02, z)])).colored(dark),
        roof(0.026).colored(Color::srgb(140, 138, 134)),
        block([0.1, 0.72, 3.2], [0.83, 0.58, 0.55], dark), // door
        block([0.06, 0.04, 0.5], [0.76, 0.78, -0.2], black), // armrest
        block([0.85, 0.1, 3.2], [0.425, 0.3, 0.55], black), // floor
        block([0.12, 0.05, 0.02], [0.07, 0.87, -0.6], black), // vents
        block([0.12, 0.05, 0.02], [0.7, 0.85, -0.6], black),
        block([0.8, 0.008, 0.02], [0.4, 0.81, -0.6], Color::srgb(190, 192, 198)), // trim
    ])
}

fn steering_wheel() -> MeshData {
    let tube: Vec<_> = (0..=12)
        .map(|step| Vec2::X * 0.18 + Vec2::from_angle(step as f32 / 3.0 * FRAC_PI_2) * 0.015)
        .collect();
    let rim = MeshData::lathe(&tube, 48).transformed(Affine3A::from_rotation_x(FRAC_PI_2));
    let hub = -Vec3::Y * 0.03;
    let spokes = [Vec3::X, -Vec3::X, -Vec3::Y].map(|way| rod(hub, way * 0.18, 0.018));
    MeshData::from_iter(spokes.into_iter().chain([rim, rod(hub, hub - Vec3::Z * 0.2, 0.05)]))
        .colored(Color::srgb(56, 54, 54))
}

pub fn spawn(app: &mut App) -> Result<(), Error> {
    let mirror = app.view_texture("mirror")?;
    let panel =
        app.assets().add_target(TextureShape::new_2d(512, 224, PixelFormat::Srgba8).with_mipmaps())?;
    let car = app.spawn(Vehicle::in_lane(0.0, LANE_M));
    app.spawn((ChildOf(car), Pose::xyz(SEAT_X_M, 1.24, 0.2), Eye));
    let mut fit = |pose: Pose, mesh: MeshData, material: MaterialData| -> Result<Entity, Error> {
        let look = (app.assets().add_mesh(mesh)?, app.assets().add_material(material.with_both_sides()));
        Ok(app.spawn((ChildOf(car), pose, look)))
    };
    let plastic = MaterialData::matt(Color::WHITE);
    let paint = MaterialData::matt(Color::srgb(20, 70, 150)).with_finish(0.5, 0.4);
    fit(Pose::IDENTITY, both_sides([body(&STATIONS[..5])]), paint)?;
    fit(Pose::IDENTITY, interior(), plastic.clone())?;
    let steering_wheel = fit(Pose::xyz(SEAT_X_M, 0.915, -0.36), steering_wheel(), plastic.clone())?;

    let housing = |size: Vec2| {
        block([size.x + 0.014, size.y + 0.014, 0.04], [0.0, 0.0, -0.021], Color::srgb(26, 26, 28))
    };
    let (panel_pose, mirror_pose) = (Pose::xyz(SEAT_X_M, 0.965, -0.53), Pose::xyz(-0.05, 1.38, -0.5));
    for (pose, size, picture) in
        [(panel_pose, vec2(0.32, 0.14), &panel), (mirror_pose, vec2(0.24, 0.072), &mirror)]
    {
        fit(pose, housing(size), plastic.clone())?;
        fit(
            pose,
            MeshData::card(size.x, size.y),
            MaterialData::unlit(Color::WHITE).with_texture(picture.clone()),
        )?;
    }
    fit(mirror_pose, rod(-Vec3::Z * 0.02, vec3(0.0, 0.1, -0.04), 0.01).colored(Color::BLACK), plastic)?;
    app.world_mut().entity_mut(car).insert(OwnCar { panel, steering_wheel });
    Ok(())
}

/// Draws the instruments, and turns the steering wheel.
pub fn show_state(
    car: Single<(&OwnCar, &Vehicle)>,
    mut poses: Query<&mut Pose>,
    mut overlay: ResMut<Overlay>,
) {
    let (cab, vehicle) = *car;
    if let Ok(mut pose) = poses.get_mut(cab.steering_wheel) {
        *pose = pose.with_attitude_deg(0.0, -15.0, vehicle.steer_deg * STEERING_RATIO);
    }
    let (gear, rpm) = vehicle.gear_and_rpm();
    let mut canvas = overlay.on_target(&cab.panel);
    canvas.rectangle(Vec2::ZERO, vec2(512.0, 224.0), Color::srgb(8, 10, 14));
    dial(&mut canvas.turned(vec2(116.0, 118.0), 0.0), "km/h", 30, vehicle.speed_m_s * 3.6);
    dial(&mut canvas.turned(vec2(396.0, 118.0), 0.0), "x1000", 1, rpm / 1000.0);
    canvas.text_centred(vec2(256.0, 120.0), 56.0, Color::WHITE, gear);
    if vehicle.on_autopilot {
        canvas.text_centred(vec2(256.0, 34.0), 32.0, Color::srgb(80, 230, 120), "AUTO");
    }
}

/// A dial about the canvas's origin, with numbers that are `step` apart.
fn dial(canvas: &mut Canvas, unit: &str, step: u32, value: f64) {
    let angle_deg = |steps: f32| -120.0 + 40.0 * steps.min(6.0);
    canvas.arc(Vec2::ZERO, 102.0, -120.0, 120.0, 4.0, Color::srgb(90, 170, 255));
    for mark in 0..=6 {
        let outwards = Vec2::from_angle(angle_deg(mark as f32).to_radians()).rotate(-Vec2::Y);
        canvas.line(outwards * 93.0, outwards * 102.0, 4.0, Color::WHITE);
        canvas.text_centred(outwards * 69.0, 24.0, Color::WHITE, mark * step);
    }
    canvas.text_centred(vec2(0.0, 68.0), 28.0, Color::srgb(170, 175, 185), unit);
    let mut needle = canvas.turned(Vec2::ZERO, angle_deg(value as f32 / step as f32));
    needle.polygon([vec2(-5.0, 14.0), vec2(0.0, -96.0), vec2(5.0, 14.0)], Color::srgb(255, 80, 40));
    needle.disc(Vec2::ZERO, 10.0, Color::srgb(70, 72, 78));
}
