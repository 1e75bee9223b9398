//! The shape of a saloon, and the traffic that is made of them. The origin is on the road, amidships.

use eyepoint::math::vec3;
use eyepoint::{Error, prelude::*};

use super::land::LAP_M;
use super::motion::{LANE_M, Vehicle};
use super::shapes::{block, both_sides, random, rod};

/// From nose to tail: half the body's width, its height, and how far back that is.
pub const STATIONS: [[f32; 3]; 9] = [
    [0.0, 0.7, -2.24],
    [0.66, 0.72, -2.18],
    [0.84, 0.84, -1.95],
    [0.89, 0.91, -1.5],
    [0.9, 0.94, -1.05],
    [0.9, 0.96, 1.4],
    [0.87, 0.98, 1.95],
    [0.78, 0.95, 2.16],
    [0.0, 0.95, 2.2],
];
/// The windows' lower and upper edges, from the middle of the windscreen round to that of the rear window.
const SILL: [[f32; 3]; 5] =
    [[0., 0.94, -1.2], [0.8, 0.9, -1.], [0.84, 0.9, 0.5], [0.78, 0.93, 1.6], [0., 0.96, 1.75]];
const EAVES: [[f32; 3]; 5] =
    [[0., 1.47, -0.55], [0.6, 1.45, -0.42], [0.65, 1.47, 0.5], [0.6, 1.43, 1.05], [0., 1.45, 1.12]];

/// The right half of the body, between some of the stations.
pub fn body(stations: &[[f32; 3]]) -> MeshData {
    let section =
        [(0.0, 1.02), (0.5, 1.0), (0.85, 0.97), (0.97, 0.88), (1.0, 0.6), (0.98, 0.35), (0.9, 0.22)];
    let row = |&[x, y, z]: &[f32; 3]| section.map(|(across, up)| vec3(x * across, y * up, z));
    MeshData::grid(&stations.iter().rev().map(row).collect::<Vec<_>>())
}

/// The right half of the roof, and its pillars.
pub fn roof(pillar_radius_m: f32) -> MeshData {
    let eaves = EAVES.map(Vec3::from);
    let mut roof = MeshData::grid(&[eaves.map(|edge| vec3(0.0, edge.y + 0.04, edge.z)), eaves]);
    (1..=3).for_each(|corner| roof.append(rod(SILL[corner].into(), eaves[corner], pillar_radius_m)));
    (0..4).for_each(|corner| roof.append(rod(eaves[corner], eaves[corner + 1], 0.025)));
    roof
}

fn fittings() -> MeshData {
    let (black, silver) = (Color::srgb(24, 24, 26), Color::srgb(190, 192, 198));
    let disc = |z, out_m, radius_m| rod(vec3(0.62, 0.33, z), vec3(out_m, 0.33, z), radius_m);
    let wheels =
        [-1.38, 1.32].map(|z| [disc(z, 0.915, 0.34).colored(black), disc(z, 0.925, 0.2).colored(silver)]);
    both_sides(wheels.into_iter().flatten().chain([
        block([0.3, 0.11, 0.2], [0.54, 0.63, -2.11], Color::WHITE), // headlamp
        block([0.34, 0.14, 0.1], [0.17, 0.6, -2.2], black),         // grille
        block([0.36, 0.12, 0.16], [0.6, 0.78, 2.12], Color::srgb(220, 16, 16)), // tail lamp
        block([0.25, 0.11, 0.04], [0.125, 0.62, 2.2], Color::srgb(240, 220, 110)), // number plate
        block([0.74, 0.16, 4.46], [0.37, 0.29, -0.01], black),      // floor and bumpers
        block([0.18, 0.11, 0.08], [0.96, 1.0, -0.75], black),       // door mirror
    ]))
}

pub fn spawn_traffic(app: &mut App) -> Result<(), Error> {
    let assets = app.assets();
    let shell = assets.add_mesh(both_sides([body(&STATIONS), roof(0.045)]))?;
    let windows =
        assets.add_mesh(both_sides([MeshData::grid(&[EAVES, SILL].map(|edge| edge.map(Vec3::from)))]))?;
    let glass = assets.add_material(MaterialData::matt(Color::srgb(28, 38, 46)).with_finish(0.5, 0.1));
    let fittings = assets.add_mesh(fittings())?;
    // The sky's light casts no shadow, so without this a car in the shade seems to float.
    let shade = assets.add_mesh(MeshData::plane(1.9, 4.4).translated(Vec3::Y * 0.03))?;
    let darkness = MaterialData::unlit(Color::BLACK.with_alpha(0.6)).with_alpha_mode(AlphaMode::Blend);
    let darkness = assets.add_material(darkness);
    let paints = [(226, 168, 30), (190, 28, 26), (225, 225, 220), (28, 74, 160)]
        .map(|(red, green, blue)| MaterialData::matt(Color::srgb(red, green, blue)).with_finish(0.3, 0.3))
        .map(|paint| assets.add_material(paint));

    // One car leads the driver and one follows, so that there is company from the start.
    let onward = [-24.0, 27.0, 220.0, 900.0, 1600.0, 2300.0].map(|along_m| (along_m, LANE_M));
    let oncoming = (0..20).map(|seed| (36.0 + (seed as f32 + 0.5 * random(seed, 0)) * LAP_M / 20.0, -LANE_M));
    for ((along_m, lane_m), paint) in onward.into_iter().chain(oncoming).zip(paints.iter().cycle()) {
        let car = app.spawn((Vehicle::in_lane(along_m, lane_m), shell.clone(), paint.clone()));
        app.spawn((ChildOf(car), windows.clone(), glass.clone()));
        app.spawn((ChildOf(car), fittings.clone()));
        app.spawn((ChildOf(car), shade.clone(), darkness.clone()));
    }
    Ok(())
}
