//! In a live run, an asset that fails costs only itself.

use eyepoint::Axis;
use eyepoint::prelude::*;

use crate::servers::*;
use crate::support::*;
use crate::take_turn;

#[test]
fn a_corrupt_or_vanished_asset_gives_one_warning_and_a_placeholder() {
    let Some(folder) = desk_if_alone() else {
        let (_turn, desk, server) = (take_turn(), Desk::new(), Server::xvfb(""));
        desk.write("bad.glb", "glTF?").write("bad.png", "?").write("bad.y4m", "?");
        for name in ["first", "second"] {
            write_chequers(&desk.path(&format!("{name}.png")), 512, GREEN);
            desk.write(&format!("{name}.gltf"), textured_gltf(&format!("{name}.png"), 512));
        }
        let log = desk.run_alone(&[("DISPLAY", &server.display), ("WAYLAND_DISPLAY", &"")]);
        for name in ["bad.glb", "bad.png", "bad.y4m", "bad.glsl", "first.gltf"] {
            assert_eq!(
                log.lines().filter(|line| line.starts_with("warning") && line.contains(name)).count(),
                1,
                "{log}"
            );
        }
        return;
    };
    let mut app =
        App::new(Rig::parse("version = 1\nwindow.main.size = [48, 48]\ntransfer.gpu_budget_mb = 2").unwrap())
            .unwrap();
    let eye = app.insert_resource(Environment::plain(Color::BLACK)).spawn(Eye);
    let place = |station: u32, z_m: f64| Pose::xyz(f64::from(station) * 100.0, 0.0, z_m);
    for (station, name) in (0..).zip(["first.gltf", "second.gltf", "bad.glb"]) {
        let model = app.load_model(folder.join(name)).with_forward(Axis::NegZ);
        app.spawn((model, place(station, -3.0)));
    }
    let assets = app.assets();
    let textures = [
        assets.load_texture(folder.join("bad.png"), true),
        assets.load_video(folder.join("bad.y4m"), VideoOptions::default()).texture(),
    ];
    for (station, texture) in (3..).zip(&textures) {
        let look = (
            app.assets().add_mesh(MeshData::card(2.0, 2.0)).unwrap(),
            app.assets().add_material(flat(WHITE).with_texture(texture.clone())),
        );
        app.spawn((look, place(station, -3.0)));
    }
    let shader = app.assets().add_material_shader("bad.glsl", "void surface() {} uniform");
    let look = (
        app.assets().add_mesh(MeshData::card(2.0, 2.0)).unwrap(),
        app.assets().add_material(flat(WHITE).with_shader(&shader)),
    );
    app.spawn((look, place(5, -3.0)));
    app.flush().unwrap();
    let visit = |app: &mut App, station: u32, color: [u8; 4]| {
        app.world_mut().entity_mut(eye).insert(place(station, 0.0));
        let pictures = app.read_back(Source::window("main"), WhenSlow::Drop).unwrap();
        eventually("the colour", || {
            app.step()
                .unwrap()
                .then(|| pictures.try_take())?
                .filter(|it| it.bytes().as_chunks().0.contains(&color))
        });
    };
    [0, 1].into_iter().for_each(|station| visit(&mut app, station, [0, 255, 0, 255]));
    std::fs::remove_file(folder.join("first.gltf")).unwrap();
    [0, 2, 3, 4, 5].into_iter().for_each(|station| visit(&mut app, station, [255, 0, 255, 255]));
    assert!(textures.iter().all(|texture| texture.error().is_some()) && app.finish().is_ok());
}

#[test]
fn many_files_that_vanish_together_give_one_warning() {
    let Some(folder) = desk_if_alone() else {
        let (_turn, desk, server) = (take_turn(), Desk::new(), Server::xvfb(""));
        for name in ["N44W072", "N44W071", "N43W072", "N43W071"] {
            desk.hgt(&format!("land/{name}.hgt"), |_, _| 0.0);
        }
        std::fs::create_dir(desk.path("models")).unwrap();
        write_chequers(&desk.path("models/green.png"), 512, GREEN);
        (0..3).for_each(|it| _ = desk.write(&format!("models/{it}.gltf"), textured_gltf("green.png", 512)));
        let log = desk.run_alone(&[("DISPLAY", &server.display), ("WAYLAND_DISPLAY", &"")]);
        for kind in [".hgt", ".gltf"] {
            let warnings = log.lines().filter(|line| line.starts_with("warning") && line.contains(kind));
            assert_eq!(warnings.count(), 1, "{log}");
        }
        return;
    };
    let rig = Rig::parse("version = 1\nwindow.main.size = [48, 48]\ntransfer.gpu_budget_mb = 2").unwrap();
    let mut app = App::new(rig).unwrap();
    let eye = app.insert_resource(Environment::plain(Color::BLACK)).spawn(Eye);
    let place = |station: u32, z_m: f64| Pose::xyz(f64::from(station) * 100.0, 0.0, z_m);
    for station in 0..3 {
        let model = app.load_model(folder.join(format!("models/{station}.gltf"))).with_forward(Axis::NegZ);
        app.spawn((model, place(station, -3.0)));
    }
    let pictures = app.read_back(Source::window("main"), WhenSlow::Drop).unwrap();
    let visit = |app: &mut App, station: u32, color: [u8; 4]| {
        app.flush().unwrap();
        while pictures.try_take().is_some() {}
        app.world_mut().entity_mut(eye).insert(place(station, 0.0));
        eventually("the colour", || {
            assert!(app.step().unwrap());
            pictures.try_take().filter(|it| it.bytes().as_chunks().0.contains(&color))
        });
    };
    (0..3).for_each(|station| visit(&mut app, station, [0, 255, 0, 255]));
    std::fs::remove_dir_all(folder.join("models")).unwrap();
    (0..2).for_each(|station| visit(&mut app, station, [255, 0, 255, 255]));

    app.insert_resource(Terrain::open(folder.join("land")).unwrap());
    std::fs::remove_dir_all(folder.join("land")).unwrap();
    // Where the four files meet.
    app.world_mut().entity_mut(eye).insert(Earth::default().pose_deg(44.0, -71.0, 500.0));
    for _ in 0..20 {
        assert!(app.step().unwrap());
        app.flush().unwrap();
    }
    app.finish().unwrap();
}
