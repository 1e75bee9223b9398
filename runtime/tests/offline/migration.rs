//! The manual's route from OpenFlight and `.osgb` to glTF, run as it is printed.
//!
//! `samples/yard.osg` is a set of upright cards with +Z up. It refers to `shed.osg`, which faces away.

use std::process::Command;

use eyepoint::math::{DMat4, DVec3};
use serde_json::Value;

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

fn shell(desk: &Desk, model: &str, script: &str) {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).env("MODEL", model).current_dir(desk.0.path());
    let output = command.output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
}

/// Makes `model` from the sample with those options of `osgconv`, and takes it through the route.
fn converted(model: &str, options: &str) -> Desk {
    let desk = Desk::new();
    desk.write("yard.osg", include_str!("../samples/yard.osg"));
    desk.write("shed.osg", include_str!("../samples/shed.osg"));
    let quarters = [[RED, GREEN], [BLUE, YELLOW]];
    let board = RgbImage::from_fn(16, 16, |x, y| quarters[y as usize / 8][x as usize / 8].into());
    board.save(desk.path("board.png")).unwrap();
    let halves: [[u8; 4]; 2] = [[255, 0, 0, 0], [0, 255, 0, 255]];
    let leaf = image::RgbaImage::from_fn(16, 16, |_, y| halves[y as usize / 8].into());
    leaf.save(desk.path("leaf.png")).unwrap();
    shell(&desk, model, "osgconv board.png board.rgb; osgconv shed.osg shed.flt");
    shell(&desk, model, &format!("OSG_OPTIMIZER=OFF osgconv {options} yard.osg $MODEL"));
    shell(&desk, model, block("sh", "assimp export"));
    desk
}

fn nodes(gltf: &Value) -> &[Value] {
    gltf["nodes"].as_array().unwrap()
}

/// The places of the named node and its ancestors, from the node upwards.
fn lineage(gltf: &Value, name: &str) -> Vec<usize> {
    let node = nodes(gltf).iter().position(|it| it["name"] == name).expect(name);
    let parent = |&child: &usize| {
        let child = Value::from(child);
        nodes(gltf).iter().position(|it| it["children"].as_array().is_some_and(|all| all.contains(&child)))
    };
    std::iter::successors(Some(node), parent).collect()
}

fn file_from_node(gltf: &Value, name: &str) -> DMat4 {
    let matrix = |node: usize| serde_json::from_value::<[f64; 16]>(nodes(gltf)[node]["matrix"].clone()).ok();
    let matrices = lineage(gltf, name).into_iter().filter_map(matrix);
    matrices.fold(DMat4::IDENTITY, |below, above| DMat4::from_cols_array(&above) * below)
}

fn assert_route_keeps_the_yard(model: &str, options: &str) {
    let desk = converted(model, options);
    let ended = desk.run("check --json out/model.gltf").succeeded();
    let facts: Value = serde_json::from_str(&ended.stdout).unwrap();
    // Nine squares and the far level's triangle. The light point is lost.
    assert_eq!(facts[0]["triangles_drawn"], 19);
    assert_eq!(facts[0]["images"], 2);

    shell(&desk, model, block("sh", "--arg name flap"));
    let gltf = desk.json("out/model.gltf");
    for (node, above) in [("gear-down", "gear"), ("near", "detail"), ("flap-skin", "flap"), ("shed", "yard")]
    {
        assert!(lineage(&gltf, node).contains(&lineage(&gltf, above)[0]), "{node} is not below {above}");
    }
    let pivot = DMat4::from_translation(DVec3::new(5.0, 1.0, -2.0));
    assert!(file_from_node(&gltf, "flap").abs_diff_eq(pivot, 1e-6));
    let materials = gltf["materials"].as_array().unwrap();
    let green = |it: &Value| it["pbrMetallicRoughness"]["baseColorFactor"][1].as_f64();
    // The flap's 0.6, to the power 2.2.
    assert!(materials.iter().filter_map(green).any(|it| (it - 0.325).abs() < 0.002));

    let light = "background = [0, 0, 0]\nsun_azimuth_deg = 180\nsun_elevation_deg = 20";
    let eye = "eye = true\nposition_m = [2, 0, 10]";
    let scene = block("toml", "[model.yard]");
    desk.write("scene.toml", format!("{scene}\n[[entity]]\n{eye}\n[environment]\n{light}"));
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
fn an_openflight_model_comes_through_the_manuals_route() {
    assert_route_keeps_the_yard("yard.flt", "");
}

#[test]
fn an_osgb_model_comes_through_the_manuals_route() {
    assert_route_keeps_the_yard("yard.osgb", "-O WriteImageHint=IncludeData");
}

#[test]
fn openflight_feet_become_metres() {
    let gltf = converted("yard.flt", "-O units=FEET").json("out/model.gltf");
    let foot_of_mast = file_from_node(&gltf, "mast").transform_point3(DVec3::ZERO);
    assert!(foot_of_mast.abs_diff_eq(DVec3::X * 3.0 * 0.3048, 1e-5), "{foot_of_mast}");
}
