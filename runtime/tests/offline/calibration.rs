//! Checking calibrations and rigs, and editing a rig during a run.

use eyepoint::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

fn facts(path: impl AsRef<std::path::Path>) -> Value {
    let check = eyepoint::check(path);
    assert!(check.error().is_none(), "{check}");
    serde_json::from_str(&check.to_json()).unwrap()
}

#[test]
#[ignore = "needs EYEPOINT_SHARED"]
fn every_sample_opens_with_its_published_facts_and_draws() {
    let sample = |name: &str| shared("data/calibration").join(name);
    let near = |value: &Value, wanted: f64| {
        assert!((value.as_f64().unwrap() - wanted).abs() < 1e-3, "{value}, not {wanted}")
    };
    let mut views = Vec::new();
    for name in ["mpcdi/correction_mesh.mpcdi", "mpcdi/zero_distortion_mesh.mpcdi"] {
        let region = &facts(sample(name))["regions"][0];
        assert_eq!(
            (&region["id"], &region["warp"]),
            (&json!("surface1_region"), &json!({ "grid": [32, 32], "read_as": "offsets" }))
        );
        [("heading_deg", 326.6752), ("roll_deg", -14.6112), ("left_deg", 33.2316), ("down_deg", 34.6444)]
            .into_iter()
            .for_each(|(key, it)| near(&region["frustum"][key], it));
        views.push(format!("mpcdi = {:?}", sample(name)));
    }
    let cube = facts(sample("mpcdi/Cube-mapping.mpcdi.xml"));
    assert_eq!(
        cube["regions"].as_array().unwrap().iter().map(|it| &it["id"]).collect::<Vec<_>>(),
        ["Rear", "Front", "Left", "Right", "Top", "Bottom"]
    );
    views.push(format!("mpcdi = {:?}\nregion = 'Top'", sample("mpcdi/Cube-mapping.mpcdi.xml")));
    for (name, grid, read_as) in
        [("surface1.pfm", [100, 100], "sources"), ("standard_16x9.data", [100, 60], "mesh")]
    {
        assert_eq!(
            (&facts(sample(name))["grid"], &facts(sample(name))["read_as"]),
            (&json!(grid), &json!(read_as))
        );
        views.push(format!("warp = {:?}", sample(name)));
    }
    for (channel, heading_deg) in (1..).zip([-45.0, 45.0, 135.0, -135.0, 57.0, -123.0]) {
        let [warp, frustum] =
            [".pfm", "_frustum.csv"].map(|end| sample(&format!("dome-warps/channel{channel}_warp{end}")));
        assert_eq!(facts(&warp)["grid"], json!([256, 128]));
        near(&facts(&frustum)["frustum"]["heading_deg"], heading_deg);
        near(&facts(&frustum)["frustum"]["down_deg"], if channel < 5 { 7.701 } else { -11.608 });
        views.push(format!(
            "warp = {warp:?}\nfrustum = {frustum:?}\nblend = {:?}",
            sample(&format!("dome-blends/channel{channel}.png"))
        ));
    }
    let rig = views
        .iter()
        .enumerate()
        .map(|(at, keys)| format!("[window.w{at}]\nsize = [64, 36]\n[view.w{at}]\n{keys}\n"));
    let mut studio = Studio::new(&rig.collect::<String>());
    studio.app.insert_resource(Environment::plain(Color::WHITE)).spawn(Eye);
    studio.step(1);
    for (at, keys) in views.iter().enumerate() {
        let lit = studio.picture_of(&format!("w{at}"), 0).pixels().filter(|pixel| pixel[1] > 100).count();
        assert!(lit > 64 * 36 / 3, "{lit} pixels are lit by {keys}");
    }
}

#[test]
fn damaged_and_hostile_calibrations_are_refused_with_a_reason() {
    let (desk, warp) = (Desk::new(), pfm(4, 4, |x, y| [x / 3.0, y / 3.0, 0.0]));
    let naming = |path: &str| mpcdi_xml("3d", "", &mpcdi_warp(path)).into_bytes();
    let with_warp = |path: &str, warp: &[u8]| archive(&[("mpcdi.xml", &naming(path)), (path, warp)]);
    let mut understated = with_warp("w.pfm", &vec![0; 1 << 20]);
    for at in 0..understated.len() - 4 {
        if understated[at..at + 4] == (1_u32 << 20).to_le_bytes() {
            understated[at..at + 4].copy_from_slice(&9_u32.to_le_bytes());
        }
    }
    for (name, bytes, reason) in [
        ("short.pfm", warp[..100].to_vec(), "cut short"),
        ("huge.pfm", b"PF\n4000000000 4000000000\n-1\n".to_vec(), "cut short"),
        ("grey.pfm", b"Pf\n2 2\n-1\n".to_vec(), "three-channel"),
        ("empty.pfm", pfm(4, 4, |_, _| [f64::NAN; 3]), "show nothing"),
        ("short.mpcdi", with_warp("w.pfm", &warp[..100]), "`w.pfm`: it is cut short"),
        ("missing.mpcdi", archive(&[("mpcdi.xml", &naming("w.pfm"))]), "has no `w.pfm`"),
        ("up.mpcdi", with_warp("../w.pfm", &warp), "leaves the archive"),
        ("back.mpcdi", with_warp("a\\..\\..\\w.pfm", &warp), "leaves the archive"),
        ("root.xml", naming(&desk.path("short.pfm").to_string_lossy()), "leaves the archive"),
        ("large.mpcdi", archive(&[("mpcdi.xml", &vec![b' '; 65 << 20])]), "expands past the limit"),
        ("understated.mpcdi", understated, "`w.pfm` is damaged"),
        ("half.mpcdi", with_warp("w.pfm", &warp)[..200].to_vec(), "damaged archive"),
        ("deep.xml", "<a>".repeat(100_000).into_bytes(), "nests more than"),
        (
            "angle.xml",
            mpcdi_xml("3d", "<frustum/>", "").into_bytes(),
            "line 2: `frustum` has no number for `leftAngle`",
        ),
        ("short.data", b"2\n40000 40000\n0 0 0 0 1\n".to_vec(), "cut short"),
        ("word.data", b"2\n2 2\n0 0 0 0 1\n0 0 x 0 1\n".to_vec(), "line 4"),
        ("lacking.csv", b"heading,pitch,left\n1,2,3\n".to_vec(), "no column `bank`"),
    ] {
        desk.write(name, bytes).run(&format!("check {name}")).failed_with(&[name, reason]);
    }
    desk.write("rig.toml", "version = 1\n[view.main]\nwarp = 'short.pfm'")
        .run("check rig.toml")
        .failed_with(&["rig.toml:3", "short.pfm", "cut short"]);
}

#[test]
fn a_rig_check_finds_the_field_gaps_overlaps_and_resolution() {
    let desk = Desk::new();
    let view = |name: &str, heading: i32| {
        format!(
            "view.'{name}' = {{ heading_deg = {heading}, fov_deg = {{ left = 30, right = 30, up = 20, down = 15 }} }}\n"
        )
    };
    let others = "view.rear = { heading_deg = 180, mirror = true }\nview.panel.scene = false";
    desk.write(
        "rig.toml",
        format!("version = 1\n{}{}{}{others}", view("<left>", -62), view("centre", 0), view("right", 55)),
    );
    let coverage = &facts(desk.path("rig.toml"))["coverage"];
    assert_eq!(coverage["field_deg"], json!([177.0, 35.0]));
    assert_eq!(
        coverage["gaps"],
        json!([{ "views": ["<left>", "centre"], "from_heading_deg": -32.0, "width_deg": 2.0 }])
    );
    assert_eq!(
        coverage["overlaps"],
        json!([{ "views": ["centre", "right"], "from_heading_deg": 25.0, "width_deg": 5.0 }])
    );
    // 2 tan 30° over 1,280 pixels, in arc-minutes.
    assert!((coverage["arcmin_per_px"]["centre"].as_f64().unwrap() - 3.10).abs() < 0.011);
    desk.run("check rig.toml --coverage map.svg").succeeded();
    assert_mentions(&std::fs::read_to_string(desk.path("map.svg")).unwrap(), &[">&lt;left&gt;<", ">right<"]);

    desk.write("ring.toml", "version = 1\nview.ring = { projection = 'cylinder', fov_deg = { left = 180, right = 180, up = 60, down = 0 } }");
    let ring = &facts(desk.path("ring.toml"))["coverage"];
    assert_eq!((&ring["field_deg"], &ring["gaps"]), (&json!([360.0, 60.0]), &json!([])));
    // The cap above 60° is (1 − sin 60°) / 2 of the sphere's 41,253 square degrees.
    assert!((ring["holes_square_deg"][0].as_f64().unwrap() - 2763.4).abs() < 2.0, "{ring}");
}

#[test]
fn an_edited_rig_reloads_its_views_and_warps_and_a_bad_edit_keeps_the_old_ones() {
    let Some(folder) = desk_if_alone() else {
        let logged = Desk::new().run_alone(&[]);
        return assert_mentions(
            &logged,
            &[
                "rig.toml:4",
                "`fov_deg` is 500",
                "w.pfm: it is cut short",
                "a view was added",
                "smaller `size`",
                "stay as they were",
            ],
        );
    };
    let rig = |keys: &str| {
        std::fs::write(
            folder.join("rig.toml"),
            format!("version = 1\nwindow.main.size = [16, 16]\n[view.main]\n{keys}"),
        )
        .unwrap()
    };
    let warp = |bytes: &[u8]| std::fs::write(folder.join("w.pfm"), bytes).unwrap();
    rig("");
    let mut app = App::with_options(Rig::load(folder.join("rig.toml")).unwrap(), real_time()).unwrap();
    app.insert_resource(Environment::plain(Color::BLACK)).spawn(Eye);
    // It fills the left half of a view that faces east.
    let look = (
        app.assets().add_mesh(MeshData::cuboid(Vec3::new(1.0, 99.0, 20.0))).unwrap(),
        app.assets().add_material(flat(RED)),
    );
    app.spawn((look, Pose::xyz(20.0, 0.0, -10.0)));
    let pictures = app.read_back(Source::window("main"), WhenSlow::Hold).unwrap();
    let mut red_sides = || {
        assert!(app.step().unwrap());
        app.flush().unwrap();
        let picture = pictures.take().unwrap();
        [2, 13].map(|x| picture.bytes()[(8 * 16 + x) * 4] > 200)
    };
    assert_eq!(red_sides(), [false, false]);
    let edits = [
        (&(|| rig("heading_deg = 90")) as &dyn Fn(), true, [true, false]),
        (&|| rig("fov_deg = 500"), false, [true, false]),
        (&|| rig("projection = 'fisheye'\nsize = [16000, 16000]"), false, [true, false]),
        (&|| rig("heading_deg = 0\n[view.other]"), false, [true, false]),
        (&|| rig("heading_deg = 90\nwarp = 'w.pfm'"), false, [true, false]),
        (&|| warp(&pfm(2, 2, |x, y| [1.0 - x, 1.0 - y, 0.0])), true, [false, true]),
        (&|| warp(b"PF 2 2 -1 "), false, [false, true]),
        (&|| warp(&pfm(3, 3, |x, y| [x / 8.0, y / 2.0, 0.0])), true, [true, true]),
    ];
    for (edit, is_good, wanted) in edits {
        edit();
        match is_good {
            true => eventually("the edit to show", || (red_sides() == wanted).then_some(())),
            false => (0..70).for_each(|_| assert_eq!(red_sides(), wanted)),
        }
    }
}

#[test]
fn what_an_app_has_done_to_its_views_outlasts_a_reload_and_is_in_its_profile() {
    let Some(folder) = desk_if_alone() else { return drop(Desk::new().run_alone(&[])) };
    let rig = |keys: &str| {
        let text = format!("version = 1\nwindow.main.size = [16, 16]\n[view.main]\n{keys}");
        std::fs::write(folder.join("rig.toml"), text).unwrap()
    };
    rig("");
    let mut options = real_time();
    options.profile = Some(folder.join("it.puffin"));
    let mut app = App::with_options(Rig::load(folder.join("rig.toml")).unwrap(), options).unwrap();
    app.insert_resource(Environment::plain(Color::srgb(255, 0, 0))).spawn(Eye);
    let pictures = app.read_back(Source::window("main"), WhenSlow::Hold).unwrap();
    let step = |app: &mut App| {
        assert!(app.step().unwrap());
        app.flush().unwrap();
        let red_px = pictures.take().unwrap().bytes().chunks(4).filter(|it| it[..3] == RED).count();
        (red_px, app.world().resource::<Views>().front().fov_deg().x.round())
    };
    (0..8).for_each(|_| assert_eq!(step(&mut app), (256, 60.0)));
    let mut views = app.world_mut().resource_mut::<Views>();
    views.add("inset", "main", [0.75, 0.0, 0.25, 0.25]).unwrap();
    views.get_mut("main").unwrap().set_viewport([0.0, 0.0, 0.5, 1.0]).unwrap();
    for (keys, wanted) in
        [("fov_deg = 90", (128 + 16, 90.0)), ("viewport = [0, 0, 0.25, 1]", (64 + 16, 60.0))]
    {
        rig(keys);
        assert_eq!(eventually("the reload", || Some(step(&mut app)).filter(|it| it.1 == wanted.1)), wanted);
    }
    app.finish().unwrap();
    let (setup, _) = eyepoint_profiling::read_recording(&folder.join("it.puffin"), |setup, record| {
        assert_eq!(setup.views.len(), record.views.len());
        assert_eq!(record.views.get(1).is_some_and(|it| it.cull.end_s > 0.0), record.number >= 8);
    })
    .unwrap();
    assert_eq!(setup.views, ["main".into(), "inset".into()]);
}
