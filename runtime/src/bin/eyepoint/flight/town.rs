//! A grid of streets, lined with houses, round a church.

use eyepoint::prelude::*;
use eyepoint_world::procedural::{joined, loft, material, mesh, patch, texture};

use super::land::{TOWN, TOWN_RADIUS_M};

const BLOCK_M: Vec2 = Vec2::new(108.0, 62.0);
const PLOTS_A_BLOCK: i32 = 5;

/// Walls with a window every few metres, under a gabled roof whose ridge runs along x.
fn building(size: Vec3, walls: Color, roof: Color) -> MeshData {
    let mut body = MeshData::cuboid(size).translated(Vec3::Y * size.y / 2.0).colored(walls);
    for (uv, normal) in body.uvs.iter_mut().zip(&body.normals) {
        *uv *= (Vec2::new(if normal.x == 0.0 { size.x } else { size.z }, size.y) / 3.0).round();
    }
    let (half, rise_m) = (size / 2.0 + 0.5, size.z * 0.38);
    let gable = |x: f32| {
        [Vec3::new(x, size.y, -half.z), Vec3::new(x, size.y + rise_m, 0.0), Vec3::new(x, size.y, half.z)]
    };
    joined([body, loft(gable(-half.x), gable(half.x)).colored(roof)])
}

pub(super) fn add_to(app: &mut App, site: Entity) {
    let mut random = fastrand::Rng::with_seed(8);
    let pane = |x, y| {
        if (5..11).contains(&x) && (4..11).contains(&y) { Color::srgb(70, 86, 104) } else { Color::WHITE }
    };
    let look = MaterialData::default().with_texture(texture(app, TextureData::from_fn(16, 16, pane)));
    let look = material(app, look);
    let rgb = |[red, green, blue]: [u8; 3]| Color::srgb(red, green, blue);
    let walls =
        [[236, 228, 208], [226, 200, 156], [240, 238, 232], [200, 150, 122], [206, 212, 216]].map(rgb);
    let roofs = [[166, 78, 54], [140, 66, 50], [84, 86, 94], [184, 104, 66]].map(rgb);
    let mut design = |app: &mut App, kind: usize, storeys: f32| {
        let size = Vec3::new(
            10.0 + 1.5 * storeys + random.f32() * 4.0,
            3.0 * storeys,
            7.0 + storeys + random.f32() * 2.0,
        );
        mesh(app, building(size, walls[kind % walls.len()], roofs[kind % roofs.len()]))
    };
    let designs: Vec<_> = (0..12).map(|kind| design(app, kind, (1 + kind / 4) as f32)).collect();

    let origin = Pose::xyz(TOWN.x.into(), 0.0, TOWN.y.into()).with_attitude_deg(20.0, 0.0, 0.0);
    let town = app.spawn((origin, ChildOf(site)));
    let mut streets = Vec::new();
    for block in (-8..8)
        .flat_map(|row| (-5..5).map(move |column| Vec2::new(column as f32 + 0.5, row as f32 + 0.5) * BLOCK_M))
    {
        let outskirts = block.length() / (TOWN_RADIUS_M - 60.0);
        if outskirts > 0.8 + 0.2 * random.f32() {
            continue;
        }
        for side in [-1.0, 1.0] {
            streets.push(patch(block.x, block.y + side * BLOCK_M.y / 2.0, BLOCK_M.x + 7.0, 7.0));
            streets.push(patch(block.x + side * BLOCK_M.x / 2.0, block.y, 7.0, BLOCK_M.y));
            // One block is left for the church.
            for plot in (0..PLOTS_A_BLOCK).filter(|_| block != BLOCK_M / 2.0) {
                if random.f32() > outskirts * 0.4 {
                    let at = block
                        + Vec2::new(
                            (plot - PLOTS_A_BLOCK / 2) as f32 * 19.5,
                            side * (17.0 + 3.0 * random.f32()),
                        );
                    let kind = ((1.0 - outskirts) * 8.0) as usize + random.usize(..4);
                    let pose = Pose::xyz(at.x.into(), 0.0, at.y.into());
                    app.spawn((pose, designs[kind].clone(), look.clone(), ChildOf(town)));
                }
            }
        }
    }
    let tarmac = MaterialData::matt(Color::srgb(122, 120, 118)).with_decal_level(1);
    let streets = (mesh(app, joined(streets)), material(app, tarmac), ChildOf(town));
    app.spawn(streets);

    let spire = MeshData::lathe(&[Vec2::new(5.0, 28.0), Vec2::new(0.0, 50.0)], 8)
        .faceted()
        .colored(Color::srgb(84, 136, 120));
    let steeple = joined([
        MeshData::cuboid(Vec3::new(8.0, 28.0, 8.0)).translated(Vec3::Y * 14.0).colored(walls[0]),
        spire,
    ]);
    let church = mesh(
        app,
        joined([
            building(Vec3::new(36.0, 12.0, 16.0), walls[0], roofs[2]),
            steeple.translated(Vec3::X * 21.0),
        ]),
    );
    app.spawn((
        Pose::xyz(f64::from(BLOCK_M.x) / 2.0, 0.0, f64::from(BLOCK_M.y) / 2.0),
        church,
        ChildOf(town),
    ));
}
