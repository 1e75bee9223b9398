//! What real drivers do and Mesa's software ones do not: blocking swaps, swap groups, video sync and timer queries.

use serde_json::Value;

use crate::servers::Server;
use crate::support::*;
use crate::take_turn;
use crate::timing::{is_nearer_50_than_60, number, stats_of};

/// The run's summary, and what the stand-in saw.
fn on_the_stand_in(server: &Server, groups: &str, rig: &str) -> (Value, String) {
    let windows: String = (0..3).map(|at| format!("window.w{at}.size = [48, 48]\n")).collect();
    server
        .desk
        .write("rig.toml", format!("version = 1\ntiming.lock_deadline_ms = 5000\n{windows}{rig}"))
        .write("glx.log", "");
    let mut command = server.command("run light.toml --rig rig.toml --stats stats.json --frames 40");
    command
        .env("LD_LIBRARY_PATH", server.desk.glx_stand_in())
        .env("GLX_LOG", "glx.log")
        .env("GLX_GROUPS", groups);
    Process::start(&mut command).end().succeeded();
    (server.desk.json("stats.json"), std::fs::read_to_string(server.desk.path("glx.log")).unwrap())
}

#[test]
fn windows_block_in_a_swap_group_together_and_follow_the_monitor_and_not_the_servers_timer() {
    let _turn = take_turn();
    let server = Server::xvfb("-screen 0 320x200x24");
    let (stats, log) = on_the_stand_in(&server, "1", "");
    assert_eq!((&stats["frame_lock"], &stats["timing_source"]), (&"hardware".into(), &"reported".into()));
    assert!(is_nearer_50_than_60(1e3 / number(&stats, "/period_ms")), "{stats}");
    assert_eq!(log.matches("swapped together 3").count(), 40, "{log}");
    assert!(!log.contains("bound 1"), "one machine needs no barrier: {log}");

    // One thread cannot be in three swaps at once.
    let (stats, log) = on_the_stand_in(&server, "1", "timing.threads = 'serial'");
    assert!(stats["frame_lock"] == "software" && !log.contains("joined 1"), "{log}");

    // Cards with no groups list the extension too.
    let (stats, log) = on_the_stand_in(&server, "0", "graphics.api = 'glx'");
    assert!(stats["frame_lock"] == "software" && log.is_empty(), "{log}");
    assert!(is_nearer_50_than_60(1e3 / number(&stats, "/period_ms")), "{stats}");
}

#[test]
fn passes_are_timed_by_queries_on_a_gpu_and_by_fences_anywhere() {
    let _turn = take_turn();
    let server = Server::xvfb("-screen 0 320x200x24");
    let names =
        |stats: &Value| stats["passes"].as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ");
    let rig = "window.main.size = [64, 64]\ngraphics = { msaa = 4, hdr = true }";
    assert_eq!(names(&stats_of(&server, rig, "--frames 5", "")), "");
    assert_mentions(
        &names(&stats_of(&server, rig, "--frames 5 --pass-times fences", "")),
        &["opaque", "resolve", "tone_map"],
    );
    let found = scopes(&read_profile(&server.desk.path("run.puffin")));
    assert!(found.iter().any(|it| it.0 == "resolve pass"), "{found:?}");

    let mut command = server.command("run light.toml --rig rig.toml --stats stats.json --frames 5");
    Process::start(command.env("EYEPOINT_AS_GPU", "1")).end().succeeded();
    assert_mentions(&names(&server.desk.json("stats.json")), &["opaque", "resolve", "tone_map"]);
}

#[test]
fn a_late_frame_is_blamed_on_its_pass() {
    let _turn = take_turn();
    let desk = Desk::new();
    desk.write(
        "rig.toml",
        "version = 1\nwindow.main.size = [1280, 720]\ngraphics = { msaa = 1, hdr = false }",
    );
    let layers = [600, 1400, 2200]
        .map(|base_m| format!("{{ base_m = {base_m}, top_m = {}, coverage = 0.3 }}", base_m + 700));
    let eye = "[[entity]]\neye = true\nposition_m = [0, 1700, 0]";
    desk.write("sky.toml", format!("version = 1\nenvironment.cloud = [{}]\n{eye}", layers.join(", ")));
    let run = Process::start(&mut desk.command(
        "run sky.toml --rig rig.toml --headless --pass-times fences --capture out --stats stats.json",
    ));
    eventually("some frames", || (desk.path("out").read_dir().ok()?.count() > 6).then_some(()));
    run.signal(rustix::process::Signal::INT);
    run.end().succeeded();
    let stats = desk.json("stats.json");
    let is_in_the_air = |late: &Value| late["pass"] == "cloud" || late["pass"] == "sky";
    assert!(stats["late"].as_array().unwrap().iter().any(is_in_the_air), "{stats}");
}

#[test]
fn slow_drawing_lowers_the_resolution_and_the_picture_stays_in_place() {
    let _turn = take_turn();
    let server = Server::xvfb("-screen 0 320x200x24");
    let rig = "graphics = { msaa = 1, hdr = false }\ntiming.min_resolution_scale = 0.5\nwindow.a.size = [120, 80]\nwindow.b.size = [90, 70]";
    let mut still = triangle_gltf();
    still.as_object_mut().unwrap().remove("animations");
    server.desk.write("triangle.gltf", still.to_string());
    let light = std::fs::read_to_string(server.desk.path("light.toml")).unwrap();
    server
        .desk
        .write("light.toml", light + "[[entity]]\neye = true\nposition_m = [0.4, 0, -7]\nheading_deg = 180");
    stats_of(&server, rig, "--frames 1 --headless --capture full", "");
    stats_of(&server, rig, "--frames 70 --capture out", "draw:a=30ms");
    let frames = records(&server.desk.path("run.puffin"));
    assert_eq!(
        [frames[0].resolution_scale, frames[69].resolution_scale, frames[69].lod_scale],
        [1.0, 0.5, 1.0]
    );
    for window in ["a", "b"] {
        let [full, half] = [("full", 0), ("out", 69)]
            .map(|(folder, frame)| open(&server.desk.path(&format!("{folder}/{window}-{frame:06}.png"))));
        assert!(
            full != half && middle(&half) == RED && centroid(&full, 0).distance(centroid(&half, 0)) < 1.0
        );
    }
}
