//! The built-in flight. All of it is generated here, through the public API.

mod aircraft;
mod airfield;
mod clouds;
mod land;
mod noise;
mod pilot;
mod town;
mod trees;

use crate::prelude::*;
use land::Land;

pub(crate) fn add_to(app: &mut App) {
    let land = Land::generate();
    let mut sun = Sun::default();
    (sun.azimuth_deg, sun.elevation_deg) = (land::SUN_AZIMUTH_DEG, land::SUN_ELEVATION_DEG);
    let mut environment = Environment::default();
    environment.visibility_m = 55_000.0;
    app.insert_resource(sun).insert_resource(environment);
    land.add_to(app);
    airfield::add_to(app);
    town::add_to(app);
    trees::add_to(app, &land);
    clouds::add_to(app);
    let wingman = aircraft::spawn(app, Color::srgb(200, 32, 28));
    pilot::add_to(app, land, wingman);
}

fn mesh(app: &mut App, data: MeshData) -> Mesh {
    app.assets().add_mesh(data).expect("generated meshes are sound")
}

fn texture(app: &mut App, data: TextureData) -> crate::TextureMap {
    app.assets().add_texture(data).expect("generated textures are sound").into()
}

fn material(app: &mut App, data: MaterialData) -> Material {
    app.assets().add_material(data)
}

fn joined(parts: impl IntoIterator<Item = MeshData>) -> MeshData {
    let mut whole = MeshData::default();
    parts.into_iter().for_each(|part| whole.append(part));
    whole
}

/// A level rectangle on the ground, from its centre and its size east and north.
fn patch(x: f32, z: f32, width_m: f32, length_m: f32) -> MeshData {
    let mut data = MeshData::plane(width_m, length_m).translated(Vec3::new(x, 0.0, z));
    // In metres, so that neighbouring patches share one tiling.
    data.uvs = data.positions.iter().map(|position| Vec2::new(position.x, position.z)).collect();
    data
}

/// Tiles a map every `size_m` on a mesh whose coordinates are in metres.
fn tiled(mut map: crate::TextureMap, size_m: f32) -> crate::TextureMap {
    map.transform = crate::math::Affine2::from_scale(Vec2::splat(1.0 / size_m));
    map
}

/// The flat-shaded solid between two convex outlines, which run anticlockwise seen from the second.
fn loft<const N: usize>(from: [Vec3; N], to: [Vec3; N]) -> MeshData {
    let count = N as u32;
    let sides = (0..count)
        .flat_map(|a| [a, (a + 1) % count, count + (a + 1) % count, a, count + (a + 1) % count, count + a]);
    let ends = (1..count - 1).flat_map(|a| [0, a + 1, a, count, count + a, count + a + 1]);
    MeshData::new(crate::Topology::Triangles, [from, to].concat(), sides.chain(ends).collect()).faceted()
}

fn shaded(color: Color, brightness: f32) -> Color {
    Color::BLACK.mix(color, brightness)
}
