//! The manual's route from OpenSceneGraph's own formats, run as it is printed.
//!
//! `samples/yard.osg` is a set of upright cards with +Z up. It refers to `shed.osg`, which faces away.

use std::process::Command;

use crate::support::*;

const MANUAL: &str = include_str!("../../../docs/migrating.md");
const YELLOW: [u8; 3] = [255, 255, 0];
const MAGENTA: [u8; 3] = [255, 0, 255];

/// The manual's one code block in that language with those words.
fn block(language: &str, words: &str) -> &'static str {
    let start = format!("{language}\n");
    let blocks = MANUAL.split("```").filter_map(|it| it.strip_prefix(start.as_str()));
    let found: Vec<_> = blocks.filter(|it| it.contains(words)).collect();
    assert_eq!(found.len(), 1, "blocks with `{words}`");
    found[0]
}

fn shell(desk: &Desk, script: &str) {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(desk.0.path());
    let output = command.output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
}

/// Makes `model` from the sample, and takes it through the route.
fn converted(model: &str) -> Desk {
    let desk = Desk::new();
    desk.write("yard.osg", include_str!("../samples/yard.osg"));
    desk.write("shed.osg", include_str!("../samples/shed.osg"));
    let quarters = [[RED, GREEN], [BLUE, YELLOW]];
    let board = RgbImage::from_fn(16, 16, |x, y| quarters[y as usize / 8][x as usize / 8].into());
    board.save(desk.path("board.png")).unwrap();
    let halves: [[u8; 4]; 2] = [[255, 0, 0, 0], [0, 255, 0, 255]];
    let leaf = image::RgbaImage::from_fn(16, 16, |_, y| halves[y as usize / 8].into());
    leaf.save(desk.path("leaf.png")).unwrap();
    shell(&desk, "osgconv board.png board.rgb; osgconv shed.osg shed.flt");
    shell(&desk, &format!("OSG_OPTIMIZER=OFF osgconv yard.osg {model}"));
    desk.run(&format!("check {model}")).failed_with(&[model, "osgconv", ".flt"]);
    shell(&desk, &block("sh", "osgconv").replace("model.osgb", model));
    desk
}

fn assert_route_keeps_the_yard(model: &str) {
    let desk = converted(model);
    let light = "background = [0, 0, 0]\nsun_azimuth_deg = 180\nsun_elevation_deg = 20";
    let entities = "entity = [{ model = 'yard' }, { eye = true, position_m = [2, 0, 10] }]";
    desk.write(
        "scene.toml",
        format!("version = 1\nmodel.yard.file = 'model.flt'\n{entities}\n[environment]\n{light}"),
    );
    let tree = desk.run("check model.flt --tree").succeeded().stdout;
    assert_mentions(
        &tree,
        &["\"flap\": DOF, at [5, 1, -2]", "LOD, 100 to 5000 m", "1 light points", "billboard"],
    );
    desk.write("rig.toml", "version = 1\nwindow.main.size = [400, 200]\nview.main.fov_deg = 90");
    desk.run("run scene.toml --rig rig.toml --headless --frames 1 --capture pictures").succeeded();
    let picture = open(&desk.path("pictures/main-000000.png"));
    // Places are in the sample's own axes, in which the eye is at (2, -10, 0) and looks along +Y.
    let places: [(&str, [f64; 3], [u8; 3]); 20] = [
        ("the board's top left", [0.5, 0.0, 1.5], RED),
        ("the board's top right", [1.5, 0.0, 1.5], GREEN),
        ("the board's bottom left", [0.5, 0.0, 0.5], BLUE),
        ("the board's bottom right", [1.5, 0.0, 0.5], YELLOW),
        ("the mast's top left", [3.1, 0.0, 2.8], RED),
        ("the mast's bottom right", [3.9, 0.0, 0.1], RED),
        ("left of the mast", [2.85, 0.0, 0.5], BLACK),
        ("right of the mast", [4.15, 0.0, 0.5], BLACK),
        ("the glass", [2.7, -1.0, 1.5], BLUE),
        ("the mast through the glass", [3.5, -1.0, 1.5], MAGENTA),
        ("the flap", [5.7, 2.0, 1.5], GREEN),
        ("the gear that is switched off", [0.5, 0.0, -1.5], BLACK),
        ("the gear that is switched on", [1.5, 0.0, -1.5], GREEN),
        ("the near level", [3.5, 0.0, -1.5], GREEN),
        ("the far level", [4.8, 0.0, -1.8], BLACK),
        ("the tree's clear half", [-2.0, 0.0, 1.5], BLACK),
        ("the tree's solid half", [-2.0, 0.0, 0.5], GREEN),
        ("the back of the shed", [9.0, 10.0, -1.0], YELLOW),
        ("right of the shed", [10.4, 10.0, -1.0], BLACK),
        ("the beacon", [3.5, 0.0, 3.2], RED),
    ];
    for (what, [x, y, z], wanted) in places {
        let px_per_m = 200.0 / (10.0 + y);
        let got = picture.get_pixel((200.0 + (x - 2.0) * px_per_m) as u32, (100.0 - z * px_per_m) as u32).0;
        // The cards are lit, so only which channels are bright is known.
        assert_eq!(got.map(|it| if it > 127 { 255_u8 } else { 0 }), wanted, "{what} is {got:?}");
    }
}

#[test]
fn an_osgb_model_comes_through_the_manuals_route() {
    assert_route_keeps_the_yard("model.osgb");
}

#[test]
fn an_ive_model_comes_through_the_manuals_route() {
    assert_route_keeps_the_yard("model.ive");
}
