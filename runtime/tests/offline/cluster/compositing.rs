//! Divided views against a single renderer, and mosaics against their sources.

use eyepoint::FrameLog;
use eyepoint::prelude::*;

use crate::support::*;

const FRAMES: u64 = 12;

/// Each frame's picture and record.
fn tumbling_boxes(rig: &str, has_glass: bool) -> (Vec<RgbImage>, Vec<eyepoint::FrameRecord>) {
    tumbling_boxes_with(rig, has_glass, |_, _| {})
}

fn tumbling_boxes_with(
    rig: &str,
    has_glass: bool,
    script: fn(u64, &mut Views),
) -> (Vec<RgbImage>, Vec<eyepoint::FrameRecord>) {
    let (mut studio, mut random) = (
        Studio::new(&format!(
            "window.main.size = [192, 120]\ngraphics.shadows = true\ngraphics.shadow_px = 256\n{rig}"
        )),
        fastrand::Rng::with_seed(8),
    );
    studio
        .app
        .insert_resource(Environment::default())
        .spawn((Eye, Pose::xyz(0.0, 8.0, 30.0).turned_deg(0.0, -5.0, 0.0)));
    let looks = [RED, GREEN, BLUE].map(|[red, green, blue]| {
        let colour = Color::srgb(red, green, blue);
        let glass = MaterialData::matt(colour.with_alpha(0.5)).with_alpha_mode(AlphaMode::Blend);
        studio.look(
            MeshData::cuboid(Vec3::splat(2.0)),
            if has_glass && blue > 0 { glass } else { MaterialData::matt(colour) },
        )
    });
    for look in looks.iter().cycle().take(300) {
        studio.app.spawn((
            look.clone(),
            Pose::xyz(random.f64() * 40.0 - 20.0, random.f64() * 12.0, random.f64() * -40.0).turned_deg(
                random.f64() * 90.0,
                20.0,
                0.0,
            ),
        ));
    }
    studio.app.add_systems(
        PreCull,
        |mut boxes: Query<&mut Pose, With<Mesh>>, views: Res<Views>, mut overlay: ResMut<Overlay>| {
            boxes.iter_mut().for_each(|mut pose| *pose = pose.turned_deg(4.0, 0.0, 0.0));
            overlay.on(views.front()).rectangle(
                Vec2::splat(4.0),
                Vec2::new(10.0, 100.0),
                Color::WHITE.with_alpha(0.5),
            );
        },
    );
    studio.app.add_systems(PreCull, move |frame: Res<Frame>, mut views: ResMut<Views>| {
        script(frame.number, &mut views)
    });
    studio.step(FRAMES as usize);
    let pictures = (0..FRAMES).map(|frame| studio.picture(frame)).collect();
    (pictures, studio.app.world().resource::<FrameLog>().iter().cloned().collect())
}

fn assert_same(got: &[RgbImage], wanted: &[RgbImage]) {
    assert!(wanted[0] != wanted[1]);
    let differences: Vec<_> = got
        .iter()
        .zip(wanted)
        .map(|(a, b)| a.pixels().zip(b.pixels()).filter(|(a, b)| a != b).count())
        .collect();
    assert_eq!(differences, [0; FRAMES as usize]);
}

const NODES: &str = "node.a.cache_mb = 0\nnode.b = { mode = 'remote-draw', cache_mb = 0 }\n";

#[test]
fn sort_first_matches_one_renderer() {
    let (got, records) = tumbling_boxes(
        &format!("{NODES}view.main = {{ split = 'sort-first', nodes = ['a', 'master', 'b'] }}"),
        true,
    );
    assert_same(&got, &tumbling_boxes("", true).0);
    assert!(
        records
            .iter()
            .all(|frame| frame.windows.len() == 4 && frame.windows.iter().all(|window| window.drawn))
    );
}

#[test]
fn sort_last_matches_one_renderer_with_and_without_glass() {
    for has_glass in [false, true] {
        // It is shown on a node that also draws a part.
        let rig = format!(
            "graphics.msaa = 1\nwindow.main.node = 'a'\n{NODES}view.main = {{ split = 'sort-last', nodes = ['a', 'master', 'b'] }}"
        );
        let ((got, divided), (wanted, whole)) =
            (tumbling_boxes(&rig, has_glass), tumbling_boxes("graphics.msaa = 1", has_glass));
        assert_same(&got, &wanted);
        let [part, all] = [divided, whole].map(|records| records.last().unwrap().views[0].visible);
        assert!(part > 0 && part < all * if has_glass { 3 } else { 2 } / 4, "{part} of {all}");
    }
}

#[test]
fn the_mixed_rig_shows_all_its_pictures_in_the_gallery() {
    let desk = Desk::new();
    let rig = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/rigs/cluster.toml");
    desk.write("rig.toml", std::fs::read_to_string(rig).unwrap() + "[graphics]\nmsaa = 1\nhdr = false\n");
    desk.run("run --rig rig.toml --headless --frames 1 --capture out --stats stats.json").succeeded();
    let picture = |window: &str| open(&desk.path(&format!("out/{window}-000000.png")));
    let gallery = picture("gallery");
    let places = [
        ("left", [0, 0, 400, 225]),
        ("centre", [400, 0, 400, 225]),
        ("right", [800, 0, 400, 225]),
        ("instructor", [200, 225, 800, 450]),
    ];
    for (window, [x, y, width, height]) in places {
        let small = |picture: &RgbImage| {
            image::imageops::resize(picture, 16, 9, image::imageops::FilterType::Triangle)
        };
        let [shown, source] =
            [image::imageops::crop_imm(&gallery, x, y, width, height).to_image(), picture(window)]
                .map(|it| small(&it));
        shown.pixels().zip(source.pixels()).for_each(|(a, b)| assert_color(a.0, b.0, 4));
    }
    assert_ne!(picture("instructor"), picture("centre"));
    assert_eq!(desk.json("stats.json")["nodes"]["gallery"]["frames"], 1);
}

#[test]
fn nodes_follow_views_that_are_added_moved_hidden_and_removed() {
    fn script(frame: u64, views: &mut Views) {
        match frame {
            1 | 9 => views.add("inset", "main", [0.5, 0.5, 0.4, 0.4]).unwrap().set_zoom(3.0).unwrap(),
            3 => views.get_mut("inset").unwrap().set_viewport([0.1, 0.2, 0.6, 0.3]).unwrap(),
            5 | 8 => views.get_mut("main").unwrap().set_hidden(frame == 5),
            7 => views.remove("inset").unwrap(),
            _ => {}
        }
    }
    let (wanted, own_records) = tumbling_boxes_with("", false, script);
    let visible = |records: &[eyepoint::FrameRecord]| {
        Vec::from_iter(records.iter().map(|it| [it.views[0].visible > 0, it.views[1].visible > 0]))
    };
    for mode in ["replica", "remote-draw"] {
        let rig = format!("window.main.node = 'a'\nnode.a = {{ mode = '{mode}', cache_mb = 0 }}");
        let (got, records) = tumbling_boxes_with(&rig, false, script);
        assert_same(&got, &wanted);
        assert_eq!(visible(&records), visible(&own_records));
    }
    let split = format!("{NODES}view.main = {{ split = 'sort-first', nodes = ['a', 'b'] }}");
    assert_same(&tumbling_boxes_with(&split, false, script).0, &wanted);
}
