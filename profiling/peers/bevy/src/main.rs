//! The city in Bevy: update, transform propagation and visibility, with no sort and no draw.
//! docs/performance.md defines the scene. Usage: `bevy-peer --objects N --frames F --moving SHARE`.

use std::any::TypeId;
use std::time::Instant;

use bevy_app::prelude::*;
use bevy_asset::{AssetPlugin, Assets};
use bevy_camera::prelude::*;
use bevy_camera::primitives::Aabb;
use bevy_camera::visibility::{NoAutoAabb, VisibleEntities};
use bevy_ecs::prelude::*;
use bevy_math::prelude::*;
use bevy_mesh::{Mesh, Mesh3d, MeshPlugin, PrimitiveTopology};
use bevy_transform::prelude::*;
use rustix::time::{ClockId, clock_gettime};

const WARM_UP_FRAMES: usize = 10;

#[derive(Resource)]
struct Frame(usize);

#[derive(Component)]
struct Mover {
    home: Vec3,
    phase: f64,
}

#[derive(Component)]
struct Eye;

fn flag(name: &str, default: f64) -> f64 {
    let value = std::env::args().skip_while(|word| word != name).nth(1);
    value.map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} takes a number")))
}

fn spawn_boxes(world: &mut World, objects: u32, moving: f64) {
    // Visibility reads only a mesh's bounds, so the meshes are left empty and the bounds given.
    let mesh = |kind: u8| {
        let mesh = Mesh::new(PrimitiveTopology::TriangleList, Default::default());
        let bounds =
            Aabb::from_min_max(Vec3::new(-4.0, 0.0, -4.0), Vec3::new(4.0, 5.0 + 3.0 * f32::from(kind), 4.0));
        (Mesh3d(world.resource_mut::<Assets<Mesh>>().add(mesh)), bounds, NoAutoAabb)
    };
    let meshes: Vec<_> = (0..16).map(mesh).collect();
    let side = f64::from(objects).sqrt().ceil() as u32;
    let along = |place: u32| (place as f32 - (side - 1) as f32 / 2.0) * 20.0;
    for number in 0..objects {
        let hash = number.wrapping_mul(2_654_435_761) as usize;
        let home = Vec3::new(along(number % side), 0.0, -along(number / side));
        let parts = (Transform::from_translation(home), meshes[(hash >> 8) % 16].clone());
        match ((hash >> 24) as f64) < 256.0 * moving {
            true => world.spawn((parts, Mover { home, phase: number.into() })),
            false => world.spawn(parts),
        };
    }
}

fn spawn_views(world: &mut World) -> [Entity; 3] {
    let eye = world.spawn((Eye, Transform::from_xyz(0.0, 150.0, 0.0), Visibility::default())).id();
    let fov = 2.0 * (30_f32.to_radians().tan() * 9.0 / 16.0).atan();
    let lens = PerspectiveProjection {
        fov,
        aspect_ratio: 16.0 / 9.0,
        near: 1.0,
        far: 20_000.0,
        ..Default::default()
    };
    [60_f32, 0.0, -60.0].map(|left_deg| {
        let turned = Transform::from_rotation(Quat::from_rotation_y(left_deg.to_radians()));
        world.spawn((Camera::default(), Projection::Perspective(lens.clone()), turned, ChildOf(eye))).id()
    })
}

fn circle(frame: Res<Frame>, mut movers: Query<(&Mover, &mut Transform)>) {
    for (mover, mut transform) in &mut movers {
        let (sin, cos) = ((0.02 * frame.0 as f64 + mover.phase) / 2.0).sin_cos();
        let (sin, cos) = (sin as f32, cos as f32);
        transform.translation = mover.home + 5.0 * Vec3::new(cos * cos - sin * sin, 0.0, -2.0 * sin * cos);
        transform.rotation = Quat::from_xyzw(0.0, sin, 0.0, cos);
    }
}

fn turn_the_eye(frame: Res<Frame>, mut eye: Single<&mut Transform, With<Eye>>) {
    eye.rotation =
        Quat::from_euler(EulerRot::YXZ, (0.5 * frame.0 as f32).to_radians(), -10_f32.to_radians(), 0.0);
}

fn process_cpu_ms() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 * 1e3 + time.tv_nsec as f64 / 1e6
}

fn median(times: &mut [f64]) -> f64 {
    let timed = &mut times[WARM_UP_FRAMES..];
    timed.sort_by(f64::total_cmp);
    timed[timed.len() / 2]
}

fn main() {
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), AssetPlugin::default(), TransformPlugin, MeshPlugin));
    app.add_plugins(bevy_camera::CameraPlugin).add_systems(Update, (circle, turn_the_eye));
    spawn_boxes(app.world_mut(), flag("--objects", 1e5) as u32, flag("--moving", 0.1));
    let views = spawn_views(app.world_mut());
    app.finish();
    app.cleanup();

    let (mut cpus_ms, mut walls_ms, mut visible) = (Vec::new(), Vec::new(), serde_json::Map::new());
    for frame in 0..(flag("--frames", 200.0) as usize).max(WARM_UP_FRAMES + 1) {
        app.insert_resource(Frame(frame));
        let (cpu_ms, start) = (process_cpu_ms(), Instant::now());
        app.update();
        cpus_ms.push(process_cpu_ms() - cpu_ms);
        walls_ms.push(start.elapsed().as_secs_f64() * 1e3);
        if [0, 100].contains(&frame) {
            let seen =
                |view| app.world().get::<VisibleEntities>(view).map(|it| it.len(TypeId::of::<Mesh3d>()));
            visible.insert(frame.to_string(), views.map(seen).into_iter().collect());
        }
    }
    let (cpu_ms, wall_ms) = (median(&mut cpus_ms), median(&mut walls_ms));
    println!("{}", serde_json::json!({ "frame_cpu_ms": cpu_ms, "wall_p50_ms": wall_ms, "visible": visible }));
}
