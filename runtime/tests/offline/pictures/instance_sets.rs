//! Instance sets give the pixels of the same copies spawned as entities.

use eyepoint::FrameLog;
use eyepoint::ecs::system::RunSystemOnce;
use eyepoint::prelude::*;

use crate::support::*;

const FRAMES: u64 = 4;

/// Each copy has a tint of its own.
fn tinted(poses: Vec<Pose>) -> impl Iterator<Item = (Pose, InstanceData)> {
    let tint =
        |number: u32| InstanceData(Vec4::new((number % 7) as f32 / 6.0, 1.0, (number % 3) as f32 / 2.0, 1.0));
    poses.into_iter().zip((0..).map(tint))
}

/// Spawns `parts` as one set, or as a child for each pose.
fn plant(app: &mut App, as_set: bool, poses: Vec<Pose>, parts: impl Bundle + Clone) -> Entity {
    if as_set {
        return app.spawn((InstanceSet::from_iter(tinted(poses)), parts));
    }
    let group = app.spawn(Pose::IDENTITY);
    tinted(poses).for_each(|copy| _ = app.spawn((copy, parts.clone(), ChildOf(group))));
    group
}

/// A wood with two levels of detail, drifting glass, a marching crowd and a row of turning models.
/// Gives each frame's picture, and how many objects it drew.
fn wood(rig: &str, as_sets: bool, trees: usize) -> Vec<(RgbImage, u32)> {
    let mut studio = Studio::new(&format!(
        "graphics.msaa = 1\ngraphics.shadows = true\ngraphics.shadow_px = 256\nwindow.main.size = [320, 180]
        view.main = {{ fov_deg = 60, layers = [0] }}\n{rig}"
    ));
    let (desk, mut random) = (Desk::new(), fastrand::Rng::with_seed(6));
    let mut scatter = |count: usize, side_m: f64, height_m: f64| -> Vec<Pose> {
        let pose = |number: usize| {
            let mut pose = Pose::xyz((random.f64() - 0.5) * side_m, height_m, -random.f64() * side_m)
                .with_attitude_deg(random.f64() * 360.0, 0.0, 0.0)
                .with_scale(0.7 + random.f64() * 0.6);
            pose.scale.x *= if number.is_multiple_of(5) { -1.0 } else { 1.0 };
            pose
        };
        (0..count).map(pose).collect()
    };
    let matt = |red, green, blue| MaterialData::matt(Color::srgb(red, green, blue));
    let tint = studio
        .app
        .assets()
        .add_material_shader("tint", "void surface(inout Surface s) { s.color *= s.data; }");
    let clear = MaterialData::matt(Color::srgb(0, 90, 255).with_alpha(0.5)).with_alpha_mode(AlphaMode::Blend);
    let trunk = studio.look(MeshData::cuboid(Vec3::new(1.0, 8.0, 1.5)), matt(150, 90, 40));
    let card = studio.look(MeshData::card(2.0, 8.0), matt(130, 160, 50).with_shader(&tint));
    let glass = studio.look(MeshData::cuboid(Vec3::splat(3.0)), clear);
    let walker =
        studio.look(MeshData::cuboid(Vec3::new(0.6, 3.6, 0.6)), matt(240, 220, 230).with_shader(&tint));
    studio.add(
        MeshData::cuboid(Vec3::new(3000.0, 1.0, 3000.0)),
        matt(150, 150, 140),
        Pose::xyz(0.0, -0.5, 0.0),
    );
    let app = &mut studio.app;
    let model = app.load_model(desk.write("it.gltf", triangle_gltf().to_string()).path("it.gltf"));
    let eye = app.spawn(Eye);
    let trees = scatter(trees, (trees as f64).sqrt() * 9.0, 2.0);
    plant(app, as_sets, trees.clone(), (trunk.clone(), LodRange::new(0.0, 70.0)));
    plant(app, as_sets, trees, (card, Billboard::Upright, LodRange::new(70.0, 200.0)));
    plant(app, as_sets, scatter(100, 50.0, 9.0), (trunk, Layers::only(1)));
    plant(
        app,
        as_sets,
        scatter(12, 60.0, 9.0),
        (model.with_forward(eyepoint::Axis::NegZ), Billboard::Facing),
    );
    let drifting = plant(app, as_sets, scatter(80, 120.0, 6.0), glass);
    let mut crowd: Option<Entity> = None;
    for frame in 0..FRAMES {
        let time = frame as f64;
        app.world_mut()
            .entity_mut(eye)
            .insert(Pose::xyz(0.0, 14.0, 15.0 - time * 4.0).with_attitude_deg(time, -16.0, 0.0));
        app.world_mut().entity_mut(drifting).insert(Pose::xyz(time, 0.0, 0.0).with_attitude_deg(
            time * 5.0,
            0.0,
            0.0,
        ));
        match (crowd, scatter(200, 50.0, 0.0)) {
            (Some(set), poses) if as_sets => {
                _ = app.world_mut().entity_mut(set).insert(InstanceSet::from_iter(tinted(poses)))
            }
            (old, poses) => {
                old.into_iter().for_each(|group| _ = app.world_mut().despawn(group));
                crowd = Some(plant(app, as_sets, poses, walker.clone()));
            }
        }
        assert!(app.step().unwrap());
    }
    let pictures: Vec<_> = (0..FRAMES).map(|frame| studio.picture(frame)).collect();
    let log = studio.app.world().resource::<FrameLog>();
    pictures.into_iter().zip(log.iter().map(|record| record.views[0].visible)).collect()
}

#[track_caller]
fn assert_same(got: &[(RgbImage, u32)], wanted: &[(RgbImage, u32)]) {
    assert_eq!([got.len(), wanted.len()], [FRAMES as usize; 2]);
    for (frame, (got, wanted)) in got.iter().zip(wanted).enumerate() {
        let differences = got.0.pixels().zip(wanted.0.pixels()).filter(|(a, b)| a != b).count();
        assert_eq!((differences, got.1), (0, wanted.1), "frame {frame}");
        assert!(got.1 > 300 && count(&got.0, RED) > 20, "frame {frame} shows too little");
    }
}

#[test]
fn sets_give_the_pixels_and_counts_of_entities() {
    assert_same(&wood("", true, 2000), &wood("", false, 2000));
}

#[test]
#[cfg(feature = "cluster")]
fn both_kinds_of_node_draw_sets_as_one_machine_does() {
    let trees = InstanceSet::AT_ONCE + 1000;
    let alone = wood("", true, trees);
    for mode in ["replica", "remote-draw"] {
        let rig = format!("window.main.node = 'a'\nnode.a = {{ mode = '{mode}', cache_mb = 0 }}");
        assert_same(&wood(&rig, true, trees), &alone);
    }
}

#[test]
fn a_line_of_sight_meets_the_nearest_copy_and_names_its_entity() {
    let mut studio = Studio::new("window.main.size = [8, 8]\nview.main = {}");
    let posts: InstanceSet =
        (0..3000).map(|at| Pose::xyz(f64::from(at % 50) * 4.0, 0.0, f64::from(at / 50) * -4.0)).collect();
    let set = studio.add(MeshData::cuboid(Vec3::ONE), flat(RED), (posts, Pose::xyz(0.0, 0.0, -10.0)));
    studio.app.spawn(Eye);
    let mut sight = |x: f64| {
        let ask = move |around: Surroundings| {
            around.line_of_sight(DVec3::new(x, 0.0, -101.0), DVec3::new(x, 0.0, -900.0), None)
        };
        eventually("an answer", || {
            studio.step(1);
            studio.app.world_mut().run_system_once(ask).unwrap().known()
        })
    };
    let hit = sight(120.2).unwrap();
    assert!(hit.position.abs_diff_eq(DVec3::new(120.2, 0.0, -101.5), 1e-4), "{hit:?}");
    assert_eq!((hit.struck, sight(122.0)), (eyepoint::Struck::Entity(set), None));
}
