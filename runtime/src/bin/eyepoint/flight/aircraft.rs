//! A low-wing trainer.

use std::f32::consts::FRAC_PI_2;

use eyepoint::math::Affine3A;
use eyepoint::prelude::*;
use eyepoint_world::procedural::{joined, loft, material, mesh};

/// From the wheels to the origin.
pub(super) const STANDING_HEIGHT_M: f64 = 1.45;

pub(super) struct Aircraft {
    pub body: Entity,
    pub propeller: Entity,
}

/// A section of a wing, from its leading edge back, `thick` being the way that it has depth.
fn aerofoil(leading_edge: Vec3, chord_m: f32, thick: Vec3) -> [Vec3; 6] {
    [(0.0, 0.0), (0.1, 0.06), (0.35, 0.085), (1.0, 0.0), (0.35, -0.045), (0.1, -0.035)]
        .map(|(along, depth)| leading_edge + (Vec3::Z * along + thick * depth) * chord_m)
}

/// Turns a lathe's +Y to the nose.
fn along_the_nose(data: MeshData, height: f32) -> MeshData {
    data.transformed(
        Affine3A::from_scale(Vec3::new(1.0, height, 1.0)) * Affine3A::from_rotation_x(-FRAC_PI_2),
    )
}

fn airframe(livery: Color) -> MeshData {
    let (white, black) = (Color::srgb(238, 238, 234), Color::srgb(26, 26, 28));
    let profile = [
        (0.0, -5.4),
        (0.14, -5.3),
        (0.3, -3.6),
        (0.52, -1.6),
        (0.58, 0.0),
        (0.55, 1.8),
        (0.42, 3.3),
        (0.24, 3.75),
        (0.0, 4.2),
    ];
    let fuselage = along_the_nose(MeshData::lathe(&profile.map(Vec2::from), 16), 1.2).colored(livery);
    let wing = |x: f32, y: f32, z: f32, chord_m: f32| aerofoil(Vec3::new(x, y, z), chord_m, Vec3::Y);
    let wheel = |at: Vec3| {
        let tyre = MeshData::sphere(0.27, 10)
            .transformed(Affine3A::from_scale(Vec3::new(0.45, 1.0, 1.0)))
            .colored(black);
        let leg = MeshData::cuboid(Vec3::new(0.07, 0.8, 0.1)).translated(Vec3::Y * 0.45).colored(white);
        joined([tyre, leg]).translated(at - Vec3::Y * (STANDING_HEIGHT_M as f32 - 0.27))
    };
    let right = joined([
        loft(wing(0.3, -0.4, -1.3, 2.2), wing(4.2, -0.08, -1.0, 1.4)).colored(white),
        loft(wing(4.2, -0.08, -1.0, 1.4), wing(5.2, 0.0, -0.85, 1.1)).colored(livery),
        loft(wing(0.1, 0.15, 4.0, 1.25), wing(1.9, 0.15, 4.45, 0.7)).colored(white),
        wheel(Vec3::new(1.4, 0.0, 0.3)),
    ]);
    let left = right.clone().transformed(Affine3A::from_scale(Vec3::new(-1.0, 1.0, 1.0)));
    let fin = |y: f32, z: f32, chord_m: f32| aerofoil(Vec3::new(0.0, y, z), chord_m, Vec3::NEG_X * 0.7);
    let fins = [
        loft(fin(0.1, 3.3, 2.1), fin(1.4, 4.3, 1.15)).colored(livery),
        loft(fin(1.4, 4.3, 1.15), fin(1.9, 4.7, 0.8)).colored(white),
    ];
    joined([fuselage, right, left, wheel(Vec3::new(0.0, 0.0, -2.7))].into_iter().chain(fins))
}

pub(super) fn spawn(app: &mut App, livery: Color) -> Aircraft {
    let bubble = Affine3A::from_translation(Vec3::new(0.0, 0.5, 0.1))
        * Affine3A::from_scale(Vec3::new(0.45, 0.62, 1.75));
    let blur = Color::srgb(30, 30, 30).with_alpha(0.3);
    let blades = MeshData::card(0.2, 2.2).translated(Vec3::NEG_Z * 3.8);
    let mut see_through = MaterialData::unlit(blur).with_alpha_mode(AlphaMode::Blend);
    see_through.double_sided = true;
    let [body, canopy, propeller] = [
        (airframe(livery), MaterialData::default().with_finish(0.0, 0.35)),
        (
            MeshData::sphere(1.0, 16).transformed(bubble),
            MaterialData::matt(Color::srgb(40, 60, 80)).with_finish(0.7, 0.12),
        ),
        (blades, see_through),
    ]
    .map(|(shape, look)| {
        let parts = (mesh(app, shape), material(app, look));
        app.spawn(parts)
    });
    app.world_mut().entity_mut(body).add_children(&[canopy, propeller]);
    Aircraft { body, propeller }
}

/// A soft, roughly aircraft-shaped shadow, to lay on level ground where the rig has no real ones.
pub(super) fn spawn_shadow(app: &mut App) -> Entity {
    let shade = TextureData::from_fn(64, 64, |x, y| {
        let at = (Vec2::new(x as f32, y as f32) - 31.5) * (12.0 / 64.0);
        let parts = [(0.6, Vec2::new(0.7, 5.0)), (-0.3, Vec2::new(5.6, 1.1)), (4.7, Vec2::new(2.2, 0.6))];
        let reach = parts
            .map(|(z, half_size)| ((at - Vec2::Y * z) / half_size).length())
            .into_iter()
            .fold(9.0, f32::min);
        Color::BLACK.with_alpha(0.62 * eyepoint_world::procedural::noise::ramp(reach, 1.05, 0.8))
    });
    let look =
        MaterialData::unlit(Color::WHITE).with_texture(eyepoint_world::procedural::texture(app, shade));
    let parts = (
        mesh(app, MeshData::plane(12.0, 12.0)),
        material(app, look.with_alpha_mode(AlphaMode::Blend).with_decal_level(9)),
    );
    app.spawn(parts)
}
