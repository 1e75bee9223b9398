//! Views that systems change, cameras, picks and labels, against places worked out here and against pictures.

use eyepoint::math::DVec2;
use eyepoint::prelude::*;
use eyepoint::{Camera, FrameLog, Frustum, Hit, Struck};

use super::projectors::{FIELD, bend};
use crate::support::*;

/// A point at (x, y, −10) appears at pixel (100 + 10x, 50 − 10y).
const RIG: &str = "window.main.size = [200, 100]\nview.main.fov_deg = 90\n";

fn views(studio: &mut Studio) -> &mut Views {
    studio.app.world_mut().resource_mut::<Views>().into_inner()
}

fn ball(studio: &mut Studio, color: [u8; 3], radius_m: f32, place: DVec3) -> Entity {
    studio.add(MeshData::sphere(radius_m, 24), flat(color), Pose::at(place))
}

#[track_caller]
fn assert_at(picture: &RgbImage, channel: usize, x: f64, y: f64) {
    let got = centroid(picture, channel);
    assert!(got.distance(DVec2::new(x, y)) < 0.5, "channel {channel} is at {got}, not {x}, {y}");
}

/// Steps until the pick is answered.
fn pick(studio: &mut Studio, view: &'static str, pixel: [f32; 2], tolerance_px: f32) -> Option<Hit> {
    let ask = move |views: Res<Views>, surroundings: Surroundings| {
        surroundings.pick(&views.get(view).unwrap().camera(), pixel.into(), tolerance_px)
    };
    let ask = studio.app.world_mut().register_system(ask);
    let answer = |_| {
        studio.step(1);
        studio.app.world_mut().run_system(ask).unwrap().known()
    };
    (0..5).find_map(answer).unwrap()
}

#[test]
fn a_view_is_added_zoomed_moved_hidden_and_removed_in_the_very_frame() {
    let mut studio = Studio::new(RIG);
    studio.app.spawn(Eye);
    ball(&mut studio, RED, 0.3, DVec3::new(1.0, 0.5, -10.0));
    let behind = ball(&mut studio, GREEN, 0.5, DVec3::new(0.0, 0.0, 10.0));
    let script = move |frame: Res<Frame>, mut views: ResMut<Views>| -> Result {
        match frame.number {
            1 => views.add("inset", "main", [0.5, 0.0, 0.5, 0.5])?.set_fov_deg(90.0)?,
            2 => views.get_mut("inset").unwrap().set_zoom(4.0 * 30_f64.to_radians().tan())?,
            3 => views.get_mut("inset").unwrap().set_viewport([0.25, 0.25, 0.5, 0.5])?,
            4 => views.get_mut("inset").unwrap().set_offset_m(DVec3::new(2.0, 0.0, 0.0))?,
            5 => views.get_mut("inset").unwrap().attach(behind, Pose::xyz(-1.5, 0.0, 10.0))?,
            6 => views.get_mut("inset").unwrap().set_hidden(true),
            7 => views.remove("main")?,
            8 => views.get_mut("inset").unwrap().set_hidden(false),
            _ => {}
        }
        Ok(())
    };
    studio.app.add_systems(PreCull, script);
    // Cameras have been fixed by then.
    studio.app.add_systems(FrameSet::Views, |frame: Res<Frame>, mut views: ResMut<Views>| {
        if frame.number == 9 {
            views.add("late", "main", [0.0, 0.0, 1.0, 1.0]).unwrap().set_fov_deg(90.0).unwrap();
            views.get_mut("late").unwrap().set_flips(true, true);
        }
    });
    studio.step(10);
    for (frame, [x, y]) in
        [(0, [110.0, 45.0]), (1, [155.0, 22.5]), (2, [170.0, 15.0]), (3, [120.0, 40.0]), (4, [80.0, 40.0])]
            .into_iter()
            .chain([(6, [110.0, 45.0]), (9, [90.0, 55.0])])
    {
        assert_at(&studio.picture(frame), 0, x, y);
    }
    [5, 8].into_iter().for_each(|frame| assert_at(&studio.picture(frame), 1, 90.0, 50.0));
    assert_eq!(count(&studio.picture(7), BLACK), 200 * 100);

    let log = studio.app.world().resource::<FrameLog>();
    assert_eq!(Vec::from_iter(log.view_names()), ["main", "inset", "late"]);
    let drawn =
        |view: usize| Vec::from_iter(log.iter().filter(|it| it.views[view].visible > 0).map(|it| it.number));
    assert_eq!([0, 1, 2].map(drawn), [vec![0, 1, 2, 3, 4, 5, 6], vec![1, 2, 3, 4, 5, 8, 9], vec![9]]);
    let stats = studio.app.stats();
    assert_eq!(["main", "inset", "late"].map(|it| stats.view(it).unwrap().visible), [0, 2, 1]);
}

#[test]
fn passes_and_readbacks_keep_to_their_views_as_others_come_and_go() {
    let mut studio = Studio::new(RIG);
    studio.app.spawn(Eye);
    views(&mut studio).add("a", "main", [0.0, 0.0, 0.5, 1.0]).unwrap();
    views(&mut studio).add("b", "main", [0.25, 0.0, 0.25, 0.5]).unwrap();
    for (view, color) in [("a", "1, 0, 0"), ("b", "0, 1, 0")] {
        let shader = studio
            .app
            .assets()
            .add_shader(view, format!("vec4 shade(vec2 uv) {{ return vec4({color}, 1); }}"));
        studio.app.spawn(Pass::new(&shader, Source::view(view)));
    }
    let pictures = studio.app.read_back(Source::view("b"), WhenSlow::Hold).unwrap();
    let changes: [fn(&mut Views); 5] = [
        |_| {},
        |views| views.remove("a").unwrap(),
        |views| views.get_mut("b").unwrap().set_hidden(true),
        |views| _ = views.add("a", "main", [0.0, 0.0, 0.5, 1.0]).unwrap(),
        |views| views.get_mut("b").unwrap().set_hidden(false),
    ];
    let read = changes.map(|change| {
        change(views(&mut studio));
        studio.step(1);
        studio.app.flush().unwrap();
        pictures.try_take().map(|it| (it.size_px().to_array(), it.bytes()[..3] == GREEN))
    });
    let green = Some(([50, 50], true));
    assert_eq!(read, [green, green, None, None, green]);
    // Added again, `a` lies over `b`.
    let shown = [0, 1, 2, 3, 4].map(|frame| [RED, GREEN].map(|color| count(&studio.picture(frame), color)));
    assert_eq!(shown, [[7500, 2500], [0, 2500], [0, 0], [10_000, 0], [10_000, 0]]);
}

#[test]
fn bad_values_are_refused_and_change_nothing() {
    let mut studio = Studio::new(&format!(
        "{RIG}view.dome.projection = 'fisheye'\nview.rear = {{ offscreen = true, size = [8, 8] }}"
    ));
    let (views, whole) = (views(&mut studio), [0.0, 0.0, 1.0, 1.0]);
    let refused = |outcome: Result<(), eyepoint::Error>, words: &[&str]| {
        assert_mentions(&outcome.unwrap_err().to_string(), words)
    };
    refused(views.add("main", "main", whole).map(drop), &["`main`", "in use"]);
    refused(views.add("a\n", "main", whole).map(drop), &["printable"]);
    refused(views.add("a", "mian", whole).map(drop), &["no window `mian`", "`main`"]);
    refused(views.add("a", "main", [0.5, 0.0, 0.6, 1.0]).map(drop), &["leaves the window"]);
    refused(views.remove("a"), &["no view `a`"]);
    refused(views.get_mut("dome").unwrap().set_zoom(2.0), &["`dome`", "curved"]);
    refused(views.get_mut("rear").unwrap().set_viewport(whole), &["offscreen"]);
    let view = views.get_mut("main").unwrap();
    for bad in [f64::NAN, f64::INFINITY, -1.0, 0.0] {
        refused(view.set_zoom(bad), &["zoom"]);
        refused(view.set_fov_deg(bad), &["178°"]);
        refused(view.set_viewport([0.0, 0.0, bad, 1.0]), &["viewport"]);
        refused(view.set_depth_range_m(Some([1.0, bad])), &["1 mm"]);
        refused(
            view.set_frustum(Some(Frustum { left_deg: bad, right_deg: 0.0, ..view.default_frustum() })),
            &["89°"],
        );
    }
    refused(view.set_offset_m(DVec3::NAN), &["offset"]);
    refused(view.attach(Entity::PLACEHOLDER, Pose::at(DVec3::NAN)), &["mount"]);
    assert_eq!((view.zoom(), view.viewport()), (1.0, Some(whole)));

    (0..256).for_each(|number| views.add(&number.to_string(), "main", whole).unwrap().set_hidden(true));
    refused(views.add("more", "main", whole).map(drop), &["256"]);
    views.remove("7").unwrap();
    views.add("more", "main", whole).unwrap();
    let mut input = studio.app.world_mut().resource_mut::<Input>();
    refused(input.simulate_cursor("side", Vec2::ZERO), &["no window `side`"]);
    studio.app.spawn(Eye);
    studio.step(1);
    assert_eq!(studio.app.world().resource::<FrameLog>().view_names().nth(3 + 7), Some("more"));
}

#[test]
fn cameras_agree_with_the_picture_in_every_kind_of_view_once_the_eye_has_moved() {
    #[derive(Resource)]
    struct Seen(Camera);
    let desk = Desk::new();
    let y_up = |at: DVec2| [at.x, 1.0 - at.y, 0.0];
    desk.write("warp.pfm", pfm(33, 25, |x, y| y_up(bend(DVec2::new((x + 0.5) / 33.0, (y + 0.5) / 25.0)))));
    let warped = format!("{FIELD}\nwarp = {:?}\nwarp_maps = 'targets'", desk.path("warp.pfm"));
    let glass =
        "corners_m = { lower_left = [-1, -1, -1], lower_right = [2, -1, -1.5], upper_left = [-1, 1, -1] }";
    let kinds = [
        "",
        "mirror = true",
        "size = [400, 180]",
        glass,
        "projection = 'fisheye'\nmirror = true",
        "projection = 'cylinder'",
    ];
    for keys in kinds.into_iter().chain([&*warped]) {
        let mut studio = Studio::new(&format!(
            "window.main.size = [320, 240]\n[view.main]\nviewport = [0.1, 0.2, 0.8, 0.7]\n{keys}"
        ));
        let point = DVec3::new(3.0, 1.0, -10.0);
        let target = ball(&mut studio, RED, 0.5, point);
        studio.app.spawn((Eye, Head::at(DVec3::new(0.1, 0.0, 0.1))));
        let _ = views(&mut studio).get_mut("main").unwrap().set_zoom(1.3);
        let turn = |mut commands: Commands, mut both: ParamSet<(Query<&mut Pose, With<Eye>>, Cameras)>| {
            both.p0().iter_mut().for_each(|mut pose| *pose = pose.turned_deg(3.0, 0.0, 2.0));
            commands.insert_resource(Seen(both.p1().get("main").unwrap()));
        };
        studio.app.add_systems(PreCull, turn);
        studio.app.world().get::<Mesh>(target).unwrap().keep_geometry();
        studio.step(2);
        let camera = studio.app.world().resource::<Seen>().0;
        let pixel = camera.project(point).unwrap();
        let ray = camera.ray(pixel).unwrap();
        assert!(ray.at(point.distance(ray.origin)).distance(point) < 1e-4, "{keys}");
        assert_eq!([camera.project(-point), camera.ray(Vec2::NEG_ONE).map(|_| pixel)], [None; 2]);
        let ask = move |surroundings: Surroundings| {
            [(0.0, 0.0), (25.0, 0.0), (25.0, 25.0)].map(|(down_px, tolerance_px)| {
                surroundings
                    .pick(&camera, pixel + Vec2::Y * down_px, tolerance_px)
                    .map(|hit| hit.map(|it| it.struck))
            })
        };
        let ask = studio.app.world_mut().register_system(ask);
        let (hit, miss) = (Answer::Known(Some(Struck::Entity(target))), Answer::Known(None));
        assert_eq!(studio.app.world_mut().run_system(ask).unwrap(), [hit, miss, hit], "{keys}");

        let drawn = centroid(&studio.picture(1), 0).as_vec2();
        let (view, under) = views(&mut studio).under(("main", drawn)).unwrap();
        assert!(under.distance(pixel) < 0.75, "{keys}: {under} and {pixel}");
        assert!(view.window_pixel(pixel).unwrap().distance(drawn) < 0.75, "{keys}");
        assert!(views(&mut studio).under(("main", Vec2::new(20.0, 100.0))).is_none());
    }
}

#[test]
fn the_cursor_finds_the_topmost_view_that_is_shown() {
    let mut studio = Studio::new(&format!("{RIG}view.main.window = 'main'\nwindow.side.size = [8, 8]"));
    views(&mut studio).add("lower", "main", [0.5, 0.0, 0.5, 1.0]).unwrap();
    views(&mut studio).add("upper", "main", [0.75, 0.5, 0.25, 0.5]).unwrap();
    let under = |studio: &mut Studio, window: &str, pixel: [f32; 2]| {
        studio.app.world_mut().resource_mut::<Input>().simulate_cursor(window, pixel.into()).unwrap();
        let world = studio.app.world();
        let (view, pixel) =
            world.resource::<Views>().under(world.resource::<Input>().cursor().unwrap()).unwrap();
        format!("{} {}", view.name(), pixel.round())
    };
    assert_eq!(under(&mut studio, "main", [160.0, 70.0]), "upper [10, 20]");
    assert_eq!(under(&mut studio, "main", [160.0, 20.0]), "lower [60, 20]");
    assert_eq!(studio.app.world().resource::<Input>().motion_px(), Vec2::new(0.0, -50.0));
    assert_eq!(under(&mut studio, "side", [6.0, 6.0]), "side [6, 6]");
    views(&mut studio).get_mut("upper").unwrap().set_hidden(true);
    views(&mut studio).remove("lower").unwrap();
    assert_eq!(under(&mut studio, "main", [160.0, 70.0]), "main [160, 70]");
}

#[test]
fn a_pick_names_the_model_and_takes_the_nearest_that_is_in_sight_within_its_tolerance() {
    let (mut studio, desk) = (Studio::new(&format!("{RIG}view.main.layers = [0]")), Desk::new());
    studio.app.spawn(Eye);
    let model = studio.app.load_model(desk.write("it.gltf", triangle_gltf().to_string()).path("it.gltf"));
    let owner = studio.app.spawn((model, Pose::xyz(-6.0, 0.0, -10.0)));
    let card = |studio: &mut Studio, size_m: f32, place: DVec3| {
        studio.add(MeshData::card(size_m, size_m), flat(RED), Pose::at(place))
    };
    // The first spans pixels 95 to 105, and the second a tenth of one at 120.
    let [near, speck] =
        [(1.0, 0.0), (0.01, 2.0)].map(|(size_m, x)| card(&mut studio, size_m, DVec3::new(x, 0.0, -10.0)));
    let wall = card(&mut studio, 400.0, DVec3::NEG_Z * 20.0);
    studio.edit(wall).insert(Ground);
    let other_layer = card(&mut studio, 50.0, DVec3::NEG_Z * 5.0);
    studio.edit(other_layer).insert(Layers::only(1));
    card(&mut studio, 1.0, DVec3::new(18.0, 0.0, -30.0));

    let hit = pick(&mut studio, "main", [40.0, 50.0], 0.0).unwrap();
    let blade = studio.app.world().get::<ModelNodes>(owner).unwrap().find("blade").unwrap();
    assert_eq!((hit.struck, hit.model), (Struck::Entity(blade), Some(owner)));
    assert!(hit.position.distance(DVec3::new(-6.0, 0.0, -10.0)) < 1e-6);
    for (x, tolerance_px, wanted) in [
        (110.0, 4.9, wall),
        (110.0, 5.1, near),
        (112.0, 20.0, near),
        (113.0, 20.0, speck),
        (150.0, 15.0, wall),
        (110.0, f32::NAN, wall),
    ] {
        let hit = pick(&mut studio, "main", [x, 50.0], tolerance_px).unwrap();
        assert_eq!((hit.struck, hit.model), (Struck::Entity(wanted), None), "{x}, {tolerance_px}");
    }
    let edge = pick(&mut studio, "main", [110.0, 48.0], 6.0).unwrap();
    assert!(edge.position.distance(DVec3::new(0.5, 0.2, -10.0)) < 1e-4 && edge.normal.z > 0.999, "{edge:?}");
}

#[test]
fn a_label_shows_where_and_when_its_entity_would() {
    let mut studio = Studio::new(RIG);
    studio.app.spawn(Eye);
    views(&mut studio).get_mut("main").unwrap().set_layers(Layers::only(0).with(1));
    let green = Color::srgb(0, 255, 0);
    let label = Label::new("AB").with_color(green).with_background(green);
    let parent = studio.app.spawn(Pose::xyz(1.0, 0.0, -10.0).with_attitude_deg(0.0, 0.0, 90.0));
    let child = studio.app.spawn(ChildOf(parent));
    type Change = fn(&mut EntityWorldMut);
    let cases: [(Label, Change, bool); 9] = [
        (label.clone().with_offset_m(DVec3::Y * 2.0).with_offset_px(Vec2::new(5.0, -20.0)), |_| {}, true),
        (label.clone().with_range_m(0.0, 10.0), |_| {}, false),
        (label.clone().with_range_m(10.0, 11.0).with_layers(Layers::only(1)), |_| {}, true),
        (label.clone().with_layers(Layers::only(2)), |_| {}, false),
        (label.clone().with_offset_m(DVec3::Z * 20.0), |_| {}, false),
        (label.clone(), |it| _ = it.insert(Layers::only(2)), false),
        (label.clone(), |it| _ = it.insert(Hidden), false),
        (label.clone(), |it| _ = it.insert(Switch::default()), false),
        (label.clone(), |it| _ = it.insert(LodRange::new(0.0, 5.0)), false),
    ];
    for (label, change, _) in &cases {
        studio.edit(child).insert(label.clone());
        change(studio.edit(parent).remove::<(Layers, Hidden, Switch, LodRange)>());
        studio.step(1);
    }
    studio.edit(parent).remove::<LodRange>();
    views(&mut studio).add("inset", "main", [0.0, 0.0, 0.3, 0.5]).unwrap();
    studio.app.add_systems(PreCull, |views: Res<Views>, mut overlay: ResMut<Overlay>| {
        overlay.on(views.front()).rectangle(Vec2::new(70.0, 0.0), Vec2::splat(200.0), Color::BLACK);
    });
    studio.step(1);
    for (frame, (.., is_shown)) in (0..).zip(&cases) {
        assert_eq!(count(&studio.picture(frame), GREEN) > 0, *is_shown, "case {frame}");
    }
    assert_at(&studio.picture(0), 1, 135.0, 30.0);
    // The app's own drawing covers it in the main view.
    assert_at(&studio.picture(9), 1, 30.0 + 3.0 / 30_f64.to_radians().tan(), 25.0);
}

#[test]
fn a_turned_head_turns_plain_views_and_not_screens_that_are_fixed_to_the_cab() {
    let glass = "corners_m = { lower_left = [-1, -0.5, -1], lower_right = [1, -0.5, -1], upper_left = [-1, 0.5, -1] }";
    // Turned by the angle whose tangent is ½, it sees what is ahead 50 pixels to the left. The last has an eye 0.1 m
    // to the right of the head's middle, which goes to (0.0894, 0, 0.0447).
    for (keys, x) in [
        ("fov_deg = 90", 50.0),
        ("fov_deg = 90\nturns_with_head = false", 100.0),
        ("fov_deg = 90\nmirror = true", 100.0),
        ("projection = 'cylinder'", 100.0),
        (glass, 100.0),
        (&format!("{glass}\noffset_m = [0.1, 0, 0]"), 100.0 + 8.94 * (1.0 - 1.0447 / 10.0447)),
    ] {
        let mut studio = Studio::new(&format!("window.main.size = [200, 100]\n[view.main]\n{keys}"));
        studio.app.spawn((Eye, Head::default().with_attitude_deg(0.5_f64.atan().to_degrees(), 0.0, 0.0)));
        ball(&mut studio, RED, 0.4, DVec3::NEG_Z * 10.0);
        studio.step(1);
        assert_at(&studio.picture(0), 0, x, 50.0);
    }
}
