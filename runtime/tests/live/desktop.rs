//! Windows, monitors, input and endings.

use rustix::process::Signal;

use crate::servers::Server;
use crate::support::*;
use crate::take_turn;

/// The background of `light.toml`.
pub const AZURE: [u8; 3] = [20, 120, 220];

/// Waits until all three monitors show `light.toml`, with its triangle on the middle one alone.
pub fn await_three_full_screens(server: &Server) {
    eventually("three full screens", || {
        let mut all = server.screenshot(0, 960, 180);
        let [left, centre, right] =
            [0, 320, 640].map(|x| image::imageops::crop(&mut all, x, 0, 320, 180).to_image());
        let is_filled = |screen: &RgbImage| count(screen, AZURE) + count(screen, RED) == 320 * 180;
        ([&left, &centre, &right].into_iter().all(is_filled)
            && count(&centre, RED) > 100
            && count(&left, RED) == 0)
            .then_some(())
    });
}

pub fn write_starter_rig(server: &Server) {
    server.desk.write("rig.toml", server.run("monitors --rig").succeeded().stdout);
}

#[test]
fn a_starter_rig_fills_three_monitors_and_every_ending_leaves_whole_outputs() {
    let _turn = take_turn();
    let server = Server::three_monitors();
    assert_mentions(
        &server.run("monitors").succeeded().stdout,
        &["0  DUMMY0  320×180 at 0,0, 60.00 Hz", "2  DUMMY2  320×180 at 640,0"],
    );
    write_starter_rig(&server);
    let close_a_window = |_: &Process| server.close("Eyepoint: right");
    let press_escape = |_: &Process| {
        drop(
            server
                .tool(&format!("xdotool windowfocus --sync {} key Escape", server.window("Eyepoint: left"))),
        )
    };
    let endings: [&dyn Fn(&Process); 4] =
        [&|run| run.signal(Signal::INT), &|run| run.signal(Signal::TERM), &close_a_window, &press_escape];
    for (number, end) in endings.into_iter().enumerate() {
        let flags = format!("--stats {number}.json --profile {number}.puffin --capture {number}");
        let run = Process::start(&mut server.command(&format!("run light.toml --rig rig.toml {flags}")));
        await_three_full_screens(&server);
        end(&run);
        run.end().succeeded();
        let frames = server.desk.json(&format!("{number}.json"))["frames"].as_u64().unwrap();
        assert!(
            frames > 0
                && read_profile(&server.desk.path(&format!("{number}.puffin"))).all_uniq().count() as u64
                    >= frames
        );
        let pictures = std::fs::read_dir(server.desk.path(&number.to_string()))
            .unwrap()
            .map(|file| open(&file.unwrap().path()));
        assert_eq!(pictures.count() as u64, 3 * frames);
    }
}

#[test]
fn one_window_spans_three_monitors_through_each_api_with_or_without_a_window_manager() {
    let _turn = take_turn();
    let mut server = Server::three_monitors();
    for (api, needs_manager) in [("gles", false), ("glx", false), ("gl", true)] {
        if needs_manager {
            server = server.with_window_manager();
        }
        let rig = include_str!("../../../examples/rigs/desk-with-bezels.toml");
        server.desk.write("rig.toml", format!("{rig}\n[graphics]\napi = '{api}'"));
        let run = Process::start(&mut server.command("run light.toml --rig rig.toml"));
        await_three_full_screens(&server);
        run.signal(Signal::INT);
        assert_eq!(run.end().succeeded().stderr.contains("OpenGL ES"), api == "gles");
    }
}

#[test]
fn arrow_keys_work_on_a_server_with_the_older_key_codes() {
    let _turn = take_turn();
    let server = Server::three_monitors();
    write_starter_rig(&server);
    let _run = Process::start(&mut server.command("run light.toml --rig rig.toml"));
    await_three_full_screens(&server);
    server.tool(&format!("xdotool windowfocus --sync {} keydown Right", server.window("Eyepoint: centre")));
    eventually("the eye to go behind the triangle", || {
        (count(&server.screenshot(0, 960, 180), RED) == 0).then_some(())
    });
}

#[test]
fn a_missing_monitor_is_named_with_its_line() {
    let _turn = take_turn();
    let server = Server::three_monitors();
    for (monitor, message) in [("'DUMY1'", "did you mean `DUMMY1`"), ("3", "no monitor 3")] {
        server.desk.write("rig.toml", format!("version = 1\n[window.left]\nmonitor = {monitor}"));
        server.run("run light.toml --rig rig.toml").failed_with(&["rig.toml:2:", "window `left`", message]);
    }
}

#[test]
fn keys_the_mouse_and_resizing_reach_the_app() {
    let _turn = take_turn();
    let server = Server::xvfb("-screen 0 400x300x24");
    server.desk.write("rig.toml", "version = 1\nwindow.main = { size = [200, 150], position = [0, 0] }");
    let _run = Process::start(&mut server.command("run light.toml --rig rig.toml"));
    let red_once = |what: &str, test: &dyn Fn(usize) -> bool| {
        eventually(what, || Some(count(&server.screenshot(0, 400, 300), RED)).filter(|&red| test(red)))
    };
    let small = red_once("the triangle", &|red| red > 500);
    let window = server.window("Eyepoint: main");
    server.tool(&format!("xdotool windowsize {window} 400 300"));
    let large = red_once("a picture twice the size", &|red| red.abs_diff(4 * small) < small / 5);
    server.tool(&format!("xdotool windowfocus --sync {window} keydown s"));
    red_once("the eye to back away", &|red| red < large / 2);
    server.tool("xdotool keyup s mousemove 20 20 click --repeat 12 --delay 1 4");
    red_once("the wheel to bring it closer", &|red| red > large);
    // Half a turn shows the back of the triangle, which is not drawn.
    (0..2).for_each(|_| {
        drop(
            server.tool("xdotool mousemove 20 20 sleep 0.3 mousedown 1 mousemove 390 20 sleep 0.3 mouseup 1"),
        )
    });
    red_once("the drag to go round it", &|red| red == 0);
}

#[test]
fn wayland_fills_three_outputs_and_reports_when_frames_are_shown() {
    let _turn = take_turn();
    let server = Server::weston();
    write_starter_rig(&server);
    let run = Process::start(
        &mut server
            .command("run light.toml --rig rig.toml --stats stats.json --capture out --capture-every 60"),
    );
    await_three_full_screens(&server);
    eventually("frame 60", || server.desk.path("out/left-000060.png").exists().then_some(()));
    run.signal(Signal::INT);
    run.end().succeeded();
    let stats = server.desk.json("stats.json");
    assert_eq!([&stats["timing_source"], &stats["shown"]], ["reported", "reported"]);
    server.desk.write("span.toml", "version = 1\nwindow.a.monitors = [0, 1]");
    server.run("run light.toml --rig span.toml").failed_with(&["Wayland cannot span"]);
}
