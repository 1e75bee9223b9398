//! `eyepoint doctor` with no display, on drivers and machines that lack things.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

/// Its findings, once its exit status has been checked.
fn findings(variables: &[(&str, &str)], can_run: bool) -> Value {
    let desk = Desk::new();
    let ended = Process::start(desk.command("doctor --json").envs(variables.iter().copied())).end();
    assert_eq!(ended.code, Some(i32::from(!can_run)), "{}{}", ended.stdout, ended.stderr);
    let all: Value = serde_json::from_str(&ended.stdout).unwrap();
    assert_eq!(all["can_run"], can_run);
    for (name, it) in all["findings"].as_object().unwrap() {
        assert_eq!(
            [it["cost"].is_string(), it["remedy"].is_string()],
            [it["ok"] == false; 2],
            "{name}: {it}"
        );
    }
    all["findings"].clone()
}

#[test]
fn with_no_display_it_tries_a_headless_run() {
    let found = findings(&[], true);
    assert_mentions(&found["monitors"].to_string(), &["cannot open a display", "DISPLAY"]);
    assert_mentions(&found["headless_gpu_0"].to_string(), &["llvmpipe", "the CPU draws"]);
    assert_mentions(&found["gl_version"].to_string(), &["Core Profile", "Mesa"]);
    assert_mentions(&found["timing_source"].to_string(), &["free-running, at 60.00 Hz"]);
    assert_eq!([&found["clip_control"]["ok"], &found["multi_draw"]["ok"], &found["ffmpeg"]["ok"]], [true; 3]);
    let is_granted = Command::new("chrt").args(["--fifo", "10", "true"]).output().unwrap().status.success();
    assert_eq!(found["real_time_priority"]["ok"], is_granted);
}

#[test]
fn masked_extensions_and_missing_programs_are_lacks() {
    let masks = "-GL_ARB_clip_control -GL_EXT_clip_control -GL_ARB_multi_draw_indirect";
    let found = findings(&[("MESA_EXTENSION_OVERRIDE", masks), ("PATH", "")], true);
    assert_mentions(&found["clip_control"]["cost"].to_string(), &["logarithmic"]);
    assert_eq!(
        found["multi_draw"]["extensions"],
        json!({ "GL_ARB_multi_draw_indirect": false, "GL_ARB_base_instance": true })
    );
    assert_eq!(
        ["multi_draw", "ffmpeg", "ffprobe", "discards"].map(|it| found[it]["ok"] == true),
        [false, false, false, true]
    );
}

#[test]
fn with_no_gl_it_says_what_to_install_and_still_tells_the_rest() {
    let no_driver = ("__EGL_VENDOR_LIBRARY_FILENAMES", "absent.json");
    let found = findings(&[no_driver], false);
    assert_mentions(&found["headless_gpu_0"]["remedy"].to_string(), &["libegl-mesa0"]);
    assert!(found["gl_version"].is_null() && found["ffmpeg"]["ok"] == true, "{found}");
    let desk = Desk::new();
    let ended = Process::start(desk.command("doctor").envs([no_driver])).end();
    assert_mentions(&ended.stdout, &["LACK  headless gpu 0", "to do: ", "cannot run here"]);
    assert_eq!(ended.stderr, "");
}
