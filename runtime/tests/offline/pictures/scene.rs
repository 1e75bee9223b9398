//! The scene's rules, as they show in pictures.

use eyepoint::prelude::*;
use eyepoint::{Axis, FrameLog};

use crate::support::*;

fn studio(rig: &str) -> (Studio, Entity) {
    let mut studio = Studio::new(&format!("window.main.size = [200, 200]\nview.main.fov_deg = 90\n{rig}"));
    let eye = studio.app.spawn(Eye);
    (studio, eye)
}

fn middles<const N: usize>(studio: &mut Studio) -> [[u8; 3]; N] {
    std::array::from_fn(|frame| middle(&studio.picture(frame as u64)))
}

#[test]
fn spawning_reparenting_and_despawning_show_in_that_very_frame() {
    let (mut studio, _) = studio("");
    let parents = [-5.0, 5.0].map(|x| studio.app.spawn(Pose::xyz(x, 0.0, -10.0)));
    studio.app.add_systems(
        PreCull,
        move |mut commands: Commands,
              frame: Res<Frame>,
              mut assets: ResMut<Assets>,
              mut child: Local<Option<Entity>>| {
            match frame.number {
                1 => {
                    let look =
                        (assets.add_mesh(MeshData::card(1.0, 1.0)).unwrap(), assets.add_material(flat(RED)));
                    *child = Some(commands.spawn((look, Pose::xyz(0.0, 2.0, 0.0), ChildOf(parents[0]))).id());
                }
                2 => drop(commands.entity(child.unwrap()).insert(ChildOf(parents[1]))),
                3 => commands.entity(parents[1]).despawn(),
                _ => {}
            }
        },
    );
    studio.step(4);
    assert_eq!(
        [1, 2].map(|frame| centroid(&studio.picture(frame), 0)),
        [[50.0, 80.0].into(), [150.0, 80.0].into()]
    );
    assert_eq!([0, 3].map(|frame| count(&studio.picture(frame), RED)), [0, 0]);
}

#[test]
fn switches_and_layers_choose_what_is_seen() {
    let (mut studio, _) = studio("view.main.layers = [0, 3]");
    let group = studio.app.spawn((Pose::xyz(0.0, 0.0, -5.0), Switch::showing(1)));
    for color in [RED, GREEN] {
        studio.add(MeshData::card(1.0, 1.0), flat(color), ChildOf(group));
    }
    studio.step(1);
    studio.edit(group).get_mut::<Switch>().unwrap().selected = Some(0);
    studio.step(1);
    for layer in [2, 3] {
        studio.edit(group).insert(Layers::only(layer));
        studio.step(1);
    }
    assert_eq!(middles(&mut studio), [GREEN, RED, BLACK, RED]);
}

#[test]
fn levels_of_detail_hand_over_alike_within_a_group() {
    let (mut studio, eye) = studio(
        "view.main.window = 'main'\nwindow.sensor.size = [200, 200]\nview.sensor = { fov_deg = 1, lod_group = 'sensor' }",
    );
    for (color, range) in [(RED, LodRange::new(0.0, 100.0)), (GREEN, LodRange::new(100.0, 200.0))] {
        studio.add(MeshData::card(20.0, 20.0), flat(color), range);
    }
    for range_m in [99.999, 100.0, 200.0] {
        studio.edit(eye).insert(Pose::xyz(0.0, 0.0, range_m));
        studio.step(1);
    }
    assert_eq!(middles(&mut studio), [RED, GREEN, BLACK]);
    // At 0.3 arc-minutes a pixel, the sensor's ranges are over three times as long.
    assert_eq!(middle(&studio.picture_of("sensor", 2)), RED);
}

#[test]
fn billboards_face_the_eye() {
    let area = |billboard, eye_at: DVec3| {
        let (mut studio, eye) = studio("graphics.msaa = 1");
        studio.edit(eye).insert(Pose::at(eye_at * 10.0).looking_at(DVec3::ZERO));
        studio.add(MeshData::card(4.0, 2.0), flat(RED), billboard);
        studio.step(1);
        count(&studio.picture(0), RED)
    };
    let high = DVec3::new(-0.3, 0.75_f64.sqrt(), -0.4);
    assert_eq!([area(Billboard::Upright, DVec3::X), area(Billboard::Facing, high)], [800, 800]);
    // From 60° up, an upright card is foreshortened by half.
    assert!(area(Billboard::Upright, high).abs_diff(400) < 45);
}

#[test]
fn a_billboard_group_faces_each_eye_and_takes_no_shadow_of_its_own() {
    let (mut studio, eye) = studio(
        "graphics.msaa = 1\ngraphics.shadows = true\nview.main.window = 'main'
        window.side.size = [200, 200]\nview.side = { fov_deg = 90, eye = 'side' }",
    );
    studio.edit(eye).insert(Pose::xyz(0.0, 0.0, -10.0).looking_at(DVec3::ZERO));
    studio.app.spawn((Eye, Name::new("side"), Pose::xyz(10.0, 0.0, 0.0).looking_at(DVec3::ZERO)));
    let group = studio.app.spawn((Pose::IDENTITY, Billboard::Upright));
    studio.add(MeshData::card(2.0, 2.0), flat(RED), (Pose::xyz(5.0, 2.0, 0.0), ChildOf(group)));
    studio.add(MeshData::card(4.0, 4.0), MaterialData::matt(Color::srgb(0, 255, 0)), ChildOf(group));
    studio.step(1);
    for picture in ["main", "side"].map(|window| studio.picture_of(window, 0)) {
        // At 10 m, a metre is ten pixels.
        let red = |(x, y): (u32, u32)| picture.get_pixel(x, y).0 == RED;
        assert!(count(&picture, RED) == 400 && [(140, 70), (159, 89)].into_iter().all(red));
        let [left, right] = [85, 115].map(|x| picture.get_pixel(x, 100).0);
        assert!(left[1] > 30);
        assert_color(left, right, 3);
    }
}

#[test]
fn pixels_do_not_change_when_objects_settle_into_tiles_or_leave_them() {
    // With MSAA, llvmpipe itself varies by one level with the order of drawing.
    let (mut studio, eye) = studio("graphics.msaa = 1");
    let glass =
        MaterialData::unlit(Color::srgb(0, 90, 255).with_alpha(0.5)).with_alpha_mode(AlphaMode::Blend);
    let looks = [MaterialData::default(), flat(RED), glass]
        .map(|look| studio.look(MeshData::cuboid(Vec3::ONE), look));
    let mut random = fastrand::Rng::with_seed(4);
    let spawn = |number: usize| {
        let pose = Pose::at((DVec3::new(random.f64(), random.f64(), random.f64()) - 0.5) * 150.0);
        studio.app.spawn((looks[number % 3].clone(), pose.with_attitude_deg(random.f64() * 360.0, 20.0, 0.0)))
    };
    let objects: Vec<_> = (0..12_000).map(spawn).collect();
    // A full turn takes every page through the GPU's cache.
    for frame in 0..=12 {
        studio.edit(eye).insert(Pose::IDENTITY.with_attitude_deg(f64::from(frame % 12) * 30.0, 0.0, 0.0));
        studio.step(1);
    }
    for nudge in [Some(Hidden), None] {
        for &object in objects.iter().step_by(2) {
            match nudge {
                Some(hidden) => studio.edit(object).insert(hidden),
                None => studio.edit(object).remove::<Hidden>(),
            };
        }
        studio.step(1);
    }
    let first = studio.picture(0);
    assert!(count(&first, RED) > 500 && first != studio.picture(13));
    let differing = |other: RgbImage| first.pixels().zip(other.pixels()).filter(|(a, b)| a != b).count();
    assert_eq!([12, 14].map(|frame| differing(studio.picture(frame))), [0, 0]);
}

#[test]
fn equal_state_is_one_draw_however_many_objects() {
    let (mut studio, _) = studio("graphics.occlusion = false");
    let looks = [RED, GREEN].map(|color| studio.look(MeshData::cuboid(Vec3::ONE), flat(color)));
    for number in 0..1000 {
        studio.app.spawn((looks[number % 2].clone(), Pose::xyz(0.0, 0.0, number as f64 * 2.0 - 999.0)));
    }
    studio.step(1);
    let view = studio.app.finish().unwrap().view("main").unwrap();
    assert_eq!((view.visible, view.draw_calls), (500, 2));
    assert_eq!(studio.app.world().resource::<FrameLog>().iter().count(), 1);
}

#[test]
fn assets_made_and_dropped_every_frame_are_never_mixed_up() {
    let (mut studio, _) = studio("graphics.msaa = 1");
    let entity = studio.app.spawn(Pose::xyz(0.0, 0.0, -100.0));
    for frame in 1..=60_u8 {
        let texture =
            studio.app.assets().add_texture(TextureData::srgb(1, 1, vec![frame, 0, 255, 255])).unwrap();
        let look =
            studio.look(MeshData::card(f32::from(frame) * 2.0, 2.0), flat(WHITE).with_texture(texture));
        studio.edit(entity).insert(look);
        studio.step(1);
    }
    for frame in 1..=60_u8 {
        let picture = studio.picture(u64::from(frame) - 1);
        assert_color(middle(&picture), [frame, 0, 255], 1);
        assert_eq!(count(&picture, middle(&picture)), usize::from(frame) * 4);
    }
}

#[test]
fn a_model_faces_forward_and_its_nodes_can_be_moved_animated_and_replaced() {
    let desk = Desk::new().with_light_scene();
    let (mut studio, _) = studio("timing.rate_hz = 10");
    let model = studio.app.load_model(desk.path("triangle.gltf"));
    // Its front is +Z in the file and must end up facing −Z, away from this eye.
    let entity = studio.app.spawn((model.clone(), Pose::xyz(0.0, 0.0, -10.0)));
    studio.step(1);
    studio.edit(entity).insert(model.with_forward(Axis::NegZ));
    studio.step(1);
    let blade = studio.edit(entity).get::<ModelNodes>().unwrap().find("blade").unwrap();
    studio.edit(blade).get_mut::<Pose>().unwrap().position.y = 3.0;
    studio.step(1);
    studio.edit(entity).insert(Animation::clip("slide"));
    studio.step(1);
    studio.edit(entity).remove::<Model>();
    studio.step(1);
    assert_eq!([0, 4].map(|frame| count(&studio.picture(frame), RED)), [0, 0]);
    for (frame, wanted) in [(1, [100.0, 100.0]), (2, [100.0, 70.0]), (3, [106.0, 70.0])] {
        assert!(centroid(&studio.picture(frame), 0).distance(wanted.into()) < 0.3, "frame {frame}");
    }
}

#[test]
fn the_built_in_flight_is_repeatable_and_runs_on_across_its_seams() {
    let rig = "timing.rate_hz = 0.1\nwindow.main.size = [720, 135]\n\
               view.left = { viewport = [0, 0, 0.33333, 1], heading_deg = -60 }\n\
               view.centre = { viewport = [0.33333, 0, 0.33334, 1] }\n\
               view.right = { viewport = [0.66667, 0, 0.33333, 1], heading_deg = 60 }";
    let [once, again] = [(); 2].map(|()| {
        let desk = Desk::new();
        desk.write("rig.toml", format!("version = 1\n{rig}"));
        desk.run("run --rig rig.toml --headless --frames 4 --capture out").succeeded();
        [0, 3].map(|frame| open(&desk.path(&format!("out/main-00000{frame}.png"))))
    });
    assert!(once == again);
    for picture in &once {
        // Above the figures, columns at a seam differ no more than columns anywhere do.
        let step = |x: u32| {
            (0..115)
                .map(|y| u32::from(picture.get_pixel(x, y)[1].abs_diff(picture.get_pixel(x - 1, y)[1])))
                .sum::<u32>()
        };
        let usual = (1..720).map(step).sum::<u32>() / 719;
        assert!(usual > 50 && step(240).max(step(480)) < 2 * usual, "{usual}, {}, {}", step(240), step(480));
    }
}
