//! A ring road among wooded hills. Places are given by metres along the lap and right of the centre line.

use std::f32::consts::TAU;

use eyepoint::math::{vec2, vec3};
use eyepoint::{Error, prelude::*};

use super::shapes::{block, random, rod};

pub const LAP_M: f32 = 3000.0;
/// The land comes in stretches, so that those out of view are culled.
const STRETCH_M: usize = 60;
const STEP_M: usize = 3;
/// Where the grass has vertices, outwards from the road's edge.
const GRASS_M: [f32; 14] = [4., 4.7, 7., 12., 20., 32., 50., 75., 110., 160., 230., 320., 450., 600.];

fn centre_line(along_m: f32) -> Vec3 {
    let angle = along_m / LAP_M * TAU;
    let radius_m = LAP_M / TAU + 45.0 * (3.0 * angle).sin() + 14.0 * (7.0 * angle).cos();
    vec3(angle.sin(), 0.0, -angle.cos()) * radius_m
}

pub fn along_m(position: Vec3) -> f32 {
    position.x.atan2(-position.z) / TAU * LAP_M
}

pub fn point(along_m: f32, right_m: f32) -> Vec3 {
    let centre = centre_line(along_m);
    let right = (centre_line(along_m + 2.0) - centre_line(along_m - 2.0)).cross(Vec3::Y).normalize();
    // Further out, lines square to the road would cross in bends, so they turn towards the ring's middle.
    let near_m = right_m.clamp(-20.0, 20.0);
    let Vec3 { x, z, .. } = (centre + right * near_m) * (1.0 - (right_m - near_m) / 580.0);
    let swell = 7.0 * (x / 95.0).sin() + 6.0 * (z / 120.0 + x / 300.0).cos();
    let hills = 55.0 + 45.0 * (x / 170.0).sin() * (z / 140.0).cos() + 9.0 * (x / 47.0 + z / 61.0).sin();
    let rise = ((right_m.abs() - 7.0) / 300.0).clamp(0.0, 1.0);
    vec3(x, swell + hills * rise * rise * (3.0 - 2.0 * rise), z)
}

fn strip(from_m: usize, length_m: usize, columns_m: &[f32]) -> MeshData {
    let row = |along_m| columns_m.iter().map(|&right_m| point(along_m as f32, right_m)).collect::<Vec<_>>();
    MeshData::grid(&(from_m..=from_m + length_m).step_by(STEP_M).map(row).collect::<Vec<_>>())
}

fn meadow_color(place: &Vec3) -> Color {
    let dryness = 0.5 + 0.5 * (place.x / 31.0 + 2.0 * (place.z / 53.0).sin()).sin() * (place.z / 37.0).cos();
    Color::srgb(72, 112, 44).mix(Color::srgb(146, 150, 72), dryness)
}

pub fn spawn(app: &mut App) -> Result<(), Error> {
    let speckle = |x, y| Color::WHITE.mix(Color::BLACK, 0.4 * random(x, y) * random(x / 3, y / 3 + 999));
    let grain = app.assets().add_texture(TextureData::from_fn(256, 256, speckle))?;
    let ground = app.assets().add_material(MaterialData::matt(Color::WHITE).with_texture(grain));
    let paint = app.assets().add_material(MaterialData::matt(Color::srgb(235, 235, 225)).with_decal_level(1));
    for start_m in (0..LAP_M as usize).step_by(STRETCH_M) {
        let stretch = |columns_m: &[f32]| strip(start_m, STRETCH_M, columns_m);
        let mut left_m = GRASS_M.map(|right_m| -right_m);
        left_m.reverse();
        let mut surface = MeshData::from_iter([stretch(&left_m), stretch(&GRASS_M)]);
        surface.colors = surface.positions.iter().map(meadow_color).collect();
        surface.append(stretch(&[-4.0, -3.5, -0.1, 0.1, 3.5, 4.0]).colored(Color::srgb(92, 92, 96)));
        let verges = MeshData::from_iter([stretch(&[-4.7, -4.0]), stretch(&[4.0, 4.7])]);
        surface.append(verges.translated(Vec3::Y * 0.01).colored(Color::srgb(150, 138, 112)));
        surface.uvs = surface.positions.iter().map(|place| vec2(place.x, place.z) / 12.0).collect();
        let surface = app.assets().add_mesh(surface)?;
        app.spawn((surface, ground.clone(), Ground));

        let dashes = (0..STRETCH_M).step_by(12).map(|dash_m| strip(start_m + dash_m, 3, &[-0.08, 0.08]));
        let lines = MeshData::from_iter(dashes.chain([stretch(&[-3.65, -3.5]), stretch(&[3.5, 3.65])]));
        let lines = app.assets().add_mesh(lines)?;
        app.spawn((lines, paint.clone()));
    }
    let bands = [
        block([0.11, 2.0, 0.11], [0.0; 3], Color::WHITE),
        block([0.12, 0.2, 0.12], [0.0, 0.8, 0.0], Color::BLACK),
    ];
    let post = app.assets().add_mesh(MeshData::from_iter(bands))?;
    for (along_m, right_m) in (0..LAP_M as usize).step_by(30).flat_map(|along| [(along, -5.0), (along, 5.0)])
    {
        app.spawn((Pose::at(point(along_m as f32, right_m).into()), post.clone()));
    }
    plant_trees(app)
}

/// Sprays of leaves round a trunk. `outline` is the crown's radius at each share of its height.
fn crown(height_m: f32, color: Color, outline: fn(f32) -> f32) -> MeshData {
    MeshData::from_iter((0..70).map(|spray| {
        let (share, turn) = (spray as f32 / 70.0, Quat::from_rotation_y(spray as f32 * 2.4));
        let centre = turn * Vec3::Z * outline(share) + Vec3::Y * (2.6 + share * height_m);
        let tilt = Quat::from_rotation_x(-1.2 * random(spray, 0)) * Quat::from_rotation_z(spray as f32);
        let size_m = 1.2 + 0.7 * outline(share);
        let mut card = MeshData::card(size_m, size_m)
            .transformed(Affine3A::from_rotation_translation(turn * tilt, centre));
        // Lit as one rounded mass, and darker low down, it does not look like cards.
        card.normals.fill((turn * vec3(0.0, 0.5 + share, 1.0)).normalize());
        card.colored(color.mix(Color::BLACK, 0.6 * (1.0 - share) * random(spray, 1)))
    }))
}

fn plant_trees(app: &mut App) -> Result<(), Error> {
    let leaf = |x: u32, y: u32| {
        let from_middle = vec2(x as f32, y as f32).distance(Vec2::splat(32.0)) / 32.0;
        let is_leaf = 0.45 + 0.55 * random(x / 3, y / 3) > from_middle && random(x / 2, y / 2 + 99) > 0.15;
        Color::WHITE.mix(Color::BLACK, 0.6 * random(x / 2, y / 2)).with_alpha(f32::from(is_leaf))
    };
    let assets = app.assets();
    let leaves = assets.add_texture(TextureData::from_fn(64, 64, leaf))?;
    let foliage =
        MaterialData::matt(Color::WHITE).with_texture(leaves).with_alpha_mode(AlphaMode::Mask(0.25));

    let foliage = assets.add_material(foliage.with_both_sides());
    let trunk = assets.add_mesh(rod(-Vec3::Y, Vec3::Y * 6.0, 0.2).colored(Color::srgb(84, 68, 54)))?;
    let oak = crown(5.5, Color::srgb(104, 146, 54), |share| 5.6 * (share * (1.0 - share)).sqrt());
    let fir = crown(9.5, Color::srgb(58, 104, 62), |share| 2.0 * (1.0 - share));
    let crowns = [assets.add_mesh(oak)?, assets.add_mesh(fir)?];
    for seed in 0..2600 {
        let along_m = random(seed, 0) * LAP_M;
        let right_m = (9.0 + 380.0 * random(seed, 1).powf(2.5)).copysign(random(seed, 2) - 0.5);
        // Woods alternate with open meadow, and firs take the high ground.
        if (along_m / 55.0 + right_m / 40.0 - 0.5).sin() + random(seed, 3) > 0.7 {
            let crown = &crowns[usize::from(right_m.abs() / 200.0 + random(seed, 4) > 0.75)];
            let pose = Pose::at(point(along_m, right_m).into()).with_attitude_deg(seed.into(), 0.0, 0.0);
            let tree = app.spawn((pose.with_scale((0.8 + 0.6 * random(seed, 5)).into()), trunk.clone()));
            app.spawn((ChildOf(tree), crown.clone(), foliage.clone()));
        }
    }
    Ok(())
}
