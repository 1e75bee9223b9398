//! Valid glTF files open, and `check` and the log name what is not drawn.

use eyepoint::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

const RUN: &str = "run it.gltf --rig rig.toml --headless --frames 2";

fn desk_with(gltf: &Value) -> Desk {
    let desk = Desk::new();
    desk.write("rig.toml", "version = 1\nwindow.main.size = [16, 16]").write("it.gltf", gltf.to_string());
    desk
}

fn facts(desk: &Desk, name: &str) -> Value {
    let facts: Value = serde_json::from_str(&eyepoint::check(desk.path(name)).to_json()).unwrap();
    assert_eq!(facts["ok"], true, "{facts}");
    facts
}

#[test]
fn a_file_with_nothing_to_draw_opens() {
    for more in
        [json!({}), json!({"scene": 0, "scenes": [{}]}), json!({"scenes": [{"name": "Scene", "nodes": []}]})]
    {
        let mut gltf = more;
        gltf["asset"] = json!({"version": "2.0"});
        let desk = desk_with(&gltf);
        assert_eq!(facts(&desk, "it.gltf")["triangles_drawn"], 0);
        assert!(!desk.run(RUN).succeeded().stderr.contains("warning"));
    }
}

#[test]
fn a_pointer_moves_a_node_and_other_pointers_are_named() {
    let mut gltf = triangle_gltf();
    let channel = |pointer: &str| json!({"sampler": 0, "target": {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}}});
    gltf["animations"][0]["channels"] =
        json!([channel("/materials/0/emissiveFactor"), channel("/nodes/0/translation")]);
    gltf["extensionsRequired"] = json!(["KHR_animation_pointer"]);
    let desk = desk_with(&gltf);
    assert_eq!(
        facts(&desk, "it.gltf")["ignored"],
        json!(["the animation of `emissiveFactor` by KHR_animation_pointer"])
    );
    let mut studio = Studio::new("window.main.size = [8, 8]\ntiming.rate_hz = 4");
    let model = studio.app.load_model(desk.path("it.gltf"));
    let entity = studio.app.spawn((model, Animation::all()));
    studio.app.spawn(Eye);
    studio.step(3);
    let world = studio.app.world();
    let hub = world.get::<ModelNodes>(entity).unwrap().find("hub").unwrap();
    assert_eq!(world.get::<Pose>(hub).unwrap().position, DVec3::X);
}

#[test]
fn check_and_the_log_name_what_is_ignored() {
    let mut gltf = triangle_gltf();
    assert!(facts(&desk_with(&gltf), "it.gltf")["ignored"].is_null());
    gltf["extensionsUsed"] =
        json!(["KHR_materials_unlit", "KHR_materials_sheen", "KHR_lights_punctual", "ACME_wind"]);
    gltf["extensionsRequired"] = json!(["KHR_materials_sheen", "KHR_lights_punctual"]);
    gltf["extensions"] = json!({"KHR_lights_punctual": {"lights": [{"type": "directional"}]}});
    gltf["nodes"][0]["extensions"] = json!({"KHR_lights_punctual": {"light": 0}});
    gltf["cameras"] = json!([{"type": "perspective", "perspective": {"yfov": 1, "znear": 1}}]);
    gltf["meshes"][0]["primitives"][0]["targets"] = json!([{"COLOR_0": 0}]);
    let ignored =
        ["ACME_wind", "KHR_materials_sheen", "cameras", "directional lights", "the morphing of COLOR_0"];
    let desk = desk_with(&gltf);
    assert_eq!(facts(&desk, "it.gltf")["ignored"], json!(ignored));
    assert_mentions(&desk.run(RUN).succeeded().stderr, &ignored);
    desk.write("scene.toml", "version = 1\nmodel.it.file = 'it.gltf'");
    assert_mentions(&desk.run("check scene.toml").succeeded().stdout, &["it.gltf: cameras"]);
}

#[test]
fn a_missing_or_damaged_texture_gives_one_warning() {
    let mut gltf = card_gltf(1.0, "my%20skin.png");
    gltf["materials"][0]["occlusionTexture"] = json!({"index": 0});
    let desk = desk_with(&gltf);
    let says_once = |cause: &str| {
        let log = desk.run(RUN).succeeded().stderr;
        assert_eq!(log.lines().filter(|line| line.starts_with("warning")).count(), 1, "{log}");
        assert_mentions(&log, &["it.gltf", "my skin.png", cause]);
        assert_mentions(&facts(&desk, "it.gltf")["warnings"].to_string(), &[cause]);
    };
    says_once("No such file");
    desk.write("My Skin.png", "").write("MY SKIN.PNG", "");
    says_once("in its own letter case");
    desk.write("my skin.png", "text").write("it.gltf", card_gltf(1.0, "my skin.png").to_string());
    says_once("not a sound PNG, JPEG or WebP");
}

#[test]
fn a_model_that_lacks_a_texture_comes_back_whole_after_eviction() {
    let mut gltf: Value = serde_json::from_str(&textured_gltf("green.png", 512)).unwrap();
    (gltf["images"], gltf["textures"]) = (
        json!([{"uri": "green.png"}, {"uri": "gone.png"}]),
        json!([{"source": 0, "sampler": 0}, {"source": 1}]),
    );
    gltf["materials"] = json!([{"normalTexture": {"index": 1}}, gltf["materials"][0]]);
    gltf["meshes"][0]["primitives"][0]["material"] = json!(1);
    let desk = desk_with(&gltf);
    write_chequers(&desk.write("other.gltf", gltf.to_string()).path("green.png"), 512, GREEN);
    let mut studio =
        Studio::new("window.main.size = [48, 48]\ngraphics.msaa = 1\ntransfer.gpu_budget_mb = 2");
    for (name, east_m) in [("it.gltf", 0.0), ("other.gltf", 100.0)] {
        let model = studio.app.load_model(desk.path(name)).with_forward(eyepoint::Axis::NegZ);
        studio.app.spawn((model, Pose::xyz(east_m, 0.0, -3.0)));
    }
    let eye = studio.app.spawn(Eye);
    for east_m in [0.0, 100.0, 0.0] {
        studio.edit(eye).insert(Pose::xyz(east_m, 0.0, 0.0));
        studio.step(1);
    }
    assert!(studio.app.world().resource::<Streaming>().evictions > 0);
    assert!(count(&studio.picture(2), GREEN) > 50);
}

#[test]
fn a_glb_may_have_chunks_of_other_types() {
    let mut text = triangle_gltf().to_string().into_bytes();
    text.resize(text.len().next_multiple_of(4), b' ');
    let word = |value: usize| (value as u32).to_le_bytes();
    let parts: [&[u8]; 9] = [
        b"glTF",
        &word(2),
        &word(text.len() + 32),
        &word(text.len()),
        b"JSON",
        &text,
        &word(4),
        b"ACME",
        b"1234",
    ];
    assert_eq!(facts(Desk::new().write("it.glb", parts.concat()), "it.glb")["triangles_drawn"], 1);
}

#[test]
fn the_kept_scene_with_a_variant_opens() {
    let check = eyepoint::check(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kept/scene-v1-variant.toml"));
    assert!(check.error().is_none(), "{check}");
}
