//! Budgets, eviction, pins, slow storage, and assets that fail.

use std::path::Path;

use eyepoint::prelude::*;
use eyepoint::{Axis, TextureMap};

use crate::support::*;

const SMALL: &str = "window.main.size = [48, 48]\ngraphics.msaa = 1";
const SPACING_M: f64 = 100.0;

fn figures(app: &App) -> Streaming {
    *app.world().resource::<Streaming>()
}

fn color_of(station: u32) -> [u8; 3] {
    [RED, GREEN, BLUE][station as usize % 3]
}

/// In a row, each showing `color_of` it only at its finest level. Every other one is a model, and the
/// rest are a texture file on a mesh that is remade.
fn write_stations(folder: &Path, sides_px: &[u32]) {
    for (station, &side_px) in (0..).zip(sides_px) {
        write_chequers(&folder.join(format!("{station}.png")), side_px, color_of(station));
        std::fs::write(
            folder.join(format!("{station}.gltf")),
            textured_gltf(&format!("{station}.png"), side_px),
        )
        .unwrap();
    }
}

fn add_stations(app: &mut App, folder: &Path, sides_px: &[u32]) -> Vec<Entity> {
    let add = |(station, &side_px): (u32, &u32)| {
        let pose = Pose::xyz(f64::from(station) * SPACING_M, 0.0, -3.0);
        if station % 2 == 0 {
            let model = app.load_model(folder.join(format!("{station}.gltf"))).with_forward(Axis::NegZ);
            return app.spawn((model, pose));
        }
        let mut map =
            TextureMap::from(app.assets().load_texture(folder.join(format!("{station}.png")), true));
        (map.nearest, map.transform) =
            (true, eyepoint::math::Affine2::from_scale(Vec2::splat(16.0 / side_px as f32)));
        let make = move || {
            let mut card = MeshData::card(2.0, 2.0);
            (0..station * 300).for_each(|_| card.append(MeshData::card(0.0, 0.0)));
            card
        };
        let look = (
            app.assets().add_mesh_with(make).unwrap(),
            app.assets().add_material(flat(WHITE).with_texture(map)),
        );
        app.spawn((look, pose))
    };
    (0..).zip(sides_px).map(add).collect()
}

fn look_at(app: &mut App, eye: Entity, station: u32) {
    app.world_mut().entity_mut(eye).insert(Pose::xyz(f64::from(station) * SPACING_M, 0.0, 0.0));
}

fn shows(picture: &eyepoint::Picture, [red, green, blue]: [u8; 3]) -> bool {
    picture.bytes().as_chunks().0.contains(&[red, green, blue, 255])
}

/// Steps a live app until the picture shows `color`.
fn step_until_shown(app: &mut App, color: [u8; 3]) {
    let pictures = app.read_back(Source::window("main"), WhenSlow::Drop).unwrap();
    eventually(&format!("{color:?}"), || {
        app.step().unwrap().then(|| pictures.try_take())?.filter(|picture| shows(picture, color))
    });
}

fn start(rig: &str, options: Options) -> (App, Entity) {
    let mut app =
        App::with_options(Rig::parse(&format!("version = 1\n{SMALL}\n{rig}")).unwrap(), options).unwrap();
    let eye = app.insert_resource(Environment::plain(Color::BLACK)).spawn(Eye);
    (app, eye)
}

#[test]
fn a_hundred_laps_through_four_budgets_of_assets_leave_memory_as_it_was() {
    const SIDES_PX: [u32; 12] = [512, 300, 700, 128, 640, 512, 64, 450, 600, 333, 720, 256];
    let Some(folder) = desk_if_alone() else {
        let desk = Desk::new();
        write_stations(desk.0.path(), &SIDES_PX);
        return assert!(!desk.run_alone(&[]).contains("warning"));
    };
    assert!(SIDES_PX.iter().map(|side| side * side * 16 / 3).sum::<u32>() + 36 * 300 * 216 >= 4 * (4 << 20));
    let (mut app, eye) = start("transfer = { gpu_budget_mb = 4, ram_budget_mb = 8 }", Options::offline());
    add_stations(&mut app, &folder, &SIDES_PX);
    let pictures = app.read_back(Source::window("main"), WhenSlow::Hold).unwrap();
    let mut laps = Vec::new();
    for _ in 0..100 {
        for station in 0..SIDES_PX.len() as u32 {
            look_at(&mut app, eye, station);
            app.step().and_then(|_| app.flush()).unwrap();
            assert!(
                shows(&pictures.take().unwrap(), color_of(station)),
                "station {station} lacks its detail"
            );
            assert!(
                figures(&app).gpu_bytes <= 4 << 20 && figures(&app).ram_bytes == 0,
                "{:?}",
                figures(&app)
            );
        }
        // The software driver's textures are in this too.
        let pages = std::fs::read_to_string("/proc/self/statm")
            .unwrap()
            .split(' ')
            .nth(1)
            .unwrap()
            .parse::<f64>()
            .unwrap();
        laps.push([figures(&app).gpu_bytes as f64, pages]);
    }
    eprintln!("GPU bytes and resident pages: {:?} after lap 5, {:?} after lap 100", laps[4], laps[99]);
    assert!(
        figures(&app).evictions > 900 && (0..2).all(|at| (laps[99][at] / laps[4][at] - 1.0).abs() < 0.05)
    );
}

#[test]
fn what_is_pinned_or_preloaded_is_drawable_before_it_is_seen() {
    let (mut app, _) = start("transfer.gpu_budget_mb = 1", Options::offline());
    // Two of these fit.
    let make = || MeshData::new(eyepoint::Topology::Points, vec![Vec3::X; 9000], vec![0]);
    let meshes = [(); 4].map(|()| app.assets().add_mesh_with(make).unwrap());
    let drawable = |app: &mut App| app.flush().map(|()| meshes.each_ref().map(Mesh::is_drawable)).unwrap();
    assert_eq!(drawable(&mut app).iter().filter(|&&it| it).count(), 2);
    let pin = meshes[3].pin();
    meshes[2].preload();
    assert_eq!(drawable(&mut app), [false, false, true, true]);
    meshes[0].preload();
    assert_eq!(drawable(&mut app), [true, false, false, true]);
    drop(pin);
    meshes[1].preload();
    assert_eq!((drawable(&mut app), figures(&app).ram_bytes), ([true, true, false, false], 0));
    meshes[2].keep_geometry();
    app.flush().unwrap();
    assert_eq!(
        (meshes[2].geometry().unwrap().positions[8999], figures(&app).ram_bytes),
        // Its positions, one index, and an empty tree of two boxes.
        (Vec3::X, 9000 * 12 + 4 + 2 * 24)
    );
}

#[test]
fn a_large_texture_comes_up_coarse_first_and_within_the_cap() {
    for method in crate::transfers::METHODS {
        let (mut app, _) =
            start(&format!("transfer = {{ upload = '{method}', upload_mb_per_frame = 1 }}"), real_time());
        (0..3).for_each(|_| assert!(app.step().unwrap()));
        let texture = app.assets().add_texture(TextureData::srgb(2048, 2048, vec![255; 16 << 20])).unwrap();
        let mut frames_coarse = 0;
        eventually("the upload", || {
            app.step().unwrap();
            frames_coarse += u32::from(texture.is_drawable());
            (texture.is_drawable() && figures(&app).is_idle).then_some(())
        });
        // 22 MB go up, and a frame may overshoot by less than a slice of 1 MB.
        assert!(frames_coarse >= 11, "{method}: {frames_coarse}");
    }
}

#[test]
fn with_slow_storage_no_frame_thread_reads_and_detail_catches_up() {
    const SIDES_PX: [u32; 6] = [512; 6];
    let Some(folder) = desk_if_alone().map(|desk| desk.join("slow")) else {
        let (desk, size) = (Desk::new(), eyepoint::math::UVec3::splat(64));
        std::fs::create_dir(desk.path("slow")).unwrap();
        write_stations(&desk.path("slow"), &SIDES_PX);
        desk.write("slow/cube.nrrd", nrrd(&size.to_array(), &voxels(size, |at| (at.x * 4) as u8)));
        desk.ffmpeg("-f lavfi -i testsrc=s=32x32:d=1 -pix_fmt yuv420p slow/clip.y4m");
        let (slow, reads) = (desk.path("slow"), desk.path("reads"));
        desk.run_alone(&[
            ("LD_PRELOAD", &desk.spy()),
            ("SPY_SLOW", &slow),
            ("TMPDIR", &slow),
            ("SPY_READS", &reads),
        ]);
        let readers = std::fs::read_to_string(reads).unwrap();
        assert!(readers.lines().count() > 30 && readers.contains("video"));
        return assert!(
            readers.lines().all(|thread| thread.starts_with("loader") || thread == "video"),
            "{readers}"
        );
    };
    let (mut app, eye) = start("transfer.gpu_budget_mb = 4", real_time());
    add_stations(&mut app, &folder, &SIDES_PX);
    let _playing = ["cube.nrrd", "clip.y4m"].map(|name| app.load_model(folder.join(name)));
    // The first read takes twelve frames' time, so a frame loop that waited for it would be past it by now.
    assert!(app.step().unwrap() && !figures(&app).is_idle);
    for station in [0, 5, 2, 3, 0] {
        for passed in (0..6).cycle().take(20) {
            look_at(&mut app, eye, passed);
            app.step().unwrap();
        }
        look_at(&mut app, eye, station);
        step_until_shown(&mut app, color_of(station));
    }
    let stats = app.finish().unwrap();
    eprintln!("{} frames, of which {} missed", stats.frames, stats.missed);
    assert!(figures(&app).evictions > 0);
}

#[test]
fn a_file_that_vanishes_after_eviction_ends_a_headless_run() {
    let (desk, sides_px) = (Desk::new(), [512; 3]);
    write_stations(desk.0.path(), &sides_px);
    let (mut app, eye) = start("transfer.gpu_budget_mb = 2", Options::offline());
    add_stations(&mut app, desk.0.path(), &sides_px);
    for station in [0, 2] {
        look_at(&mut app, eye, station);
        app.step().unwrap();
    }
    std::fs::remove_file(desk.path("0.png")).unwrap();
    look_at(&mut app, eye, 0);
    assert_mentions(&app.step().unwrap_err().to_string(), &["0.gltf", "0.png", "No such file"]);
}

#[test]
fn a_load_that_nobody_holds_is_cancelled_and_is_no_error() {
    let (mut app, _) = start("", Options::offline());
    drop(app.load_model("nowhere.glb"));
    let desk = Desk::new().with_light_scene();
    let kept = app.load_model(desk.path("triangle.gltf"));
    assert!(kept.progress() == 0.0 && !kept.is_drawable());
    app.flush().unwrap();
    assert!(kept.progress() == 1.0 && kept.is_drawable() && figures(&app).is_idle);
}
