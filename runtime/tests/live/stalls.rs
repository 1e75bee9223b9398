//! A stall in one window is counted there and blamed on its stage, and costs a capture no picture.

use eyepoint::prelude::*;
use eyepoint::{FrameLog, Stage};
use rustix::process::Signal;
use serde_json::Value;

use crate::servers::Server;
use crate::support::*;
use crate::take_turn;
use crate::timing::{number, stats_of};

const THREE: &str = "window.w0.size = [32, 32]\nwindow.w1.size = [32, 32]\nwindow.w2.size = [32, 32]\n";

fn missed_for(stats: &Value, stage: &str, place: &str) -> u64 {
    let late = stats["late"].as_array().unwrap().iter();
    late.filter(|it| it["stage"] == stage && it["place"] == place)
        .map(|it| it["missed"].as_u64().unwrap())
        .sum()
}

/// The simulated clock tries every combination, and checks the counts. Here each stage stalls once within the lock's deadline and once past it.
#[test]
fn real_stalls_are_counted_and_blamed_under_each_model_and_on_a_node() {
    let _turn = take_turn();
    let server = Server::xvfb("-screen 0 320x200x24");
    for (first, threads) in ["serial", "paired", "split", "pipelined"].into_iter().enumerate() {
        let stages = ["cull", "draw", "swap"].into_iter().flat_map(|stage| [(stage, 70), (stage, 500)]);
        let stalls: Vec<_> =
            stages.enumerate().map(|(at, (stage, ms))| (stage, (first + at) % 3, ms, 15 + 25 * at)).collect();
        let faults: Vec<_> = stalls
            .iter()
            .map(|(stage, window, ms, frame)| format!("{stage}:w{window}={ms}ms@{}", frame + frame / 50 * 10))
            .collect();
        // A capture makes the run wait for its node to start.
        let flags = format!("--frames 200 --threads {threads} --capture out --capture-every 1000");
        let stats = stats_of(&server, &format!("{THREE}window.w2.node = 'ig'"), &flags, &faults.join(","));
        for (stage, window, ..) in stalls {
            let place = format!("w{window}{}", if window == 2 { " on node ig" } else { "" });
            assert!(missed_for(&stats, stage, &place) > 0, "{threads}, {stage} of {place}: {stats}");
            assert!(number(&stats, &format!("/windows/w{window}/missed")) > 0.0, "{threads}: {stats}");
        }
        assert_eq!(stats["nodes"]["ig"]["missed"], stats["windows"]["w2"]["missed"]);
    }
}

#[test]
fn a_capture_that_holds_loses_no_picture_of_a_window_outside_the_lock() {
    let _turn = take_turn();
    let server = Server::xvfb("-screen 0 320x200x24");
    let cases = [
        ("split", "", "draw:w1=400ms@10,swap:w0=300ms@28"),
        ("paired", "", "draw:w1=400ms@10,cull:w0=300ms@20"),
        ("pipelined", "window.w1.lock = false", "draw:w1=40ms"),
        ("split", "window.w1.node = 'ig'", "draw:w1=400ms@10"),
    ];
    for (case, (threads, more, fault)) in cases.into_iter().enumerate() {
        stats_of(
            &server,
            &format!("{THREE}{more}"),
            &format!("--frames 30 --threads {threads} --capture {case}"),
            fault,
        );
        let pictures =
            (0..3).flat_map(|window| (0..30).map(move |frame| format!("{case}/w{window}-{frame:06}.png")));
        let lost: Vec<_> = pictures.filter(|it| !server.desk.path(it).exists()).collect();
        assert!(lost.is_empty(), "{threads} with {fault}: {lost:?}");
    }
}

#[test]
fn a_hidden_wayland_window_goes_on_being_captured() {
    let _turn = take_turn();
    let server = Server::weston();
    server.desk.write("rig.toml", format!("version = 1\n{THREE}"));
    let run =
        Process::start(&mut server.command("run light.toml --rig rig.toml --capture out --stats stats.json"));
    let pictures = || server.desk.path("out").read_dir().map_or(0, Iterator::count);
    eventually("some pictures", || (pictures() > 30).then_some(()));
    server.hide_the_window_in_focus();
    let before = pictures();
    eventually("more pictures", || (pictures() > before + 180).then_some(()));
    run.signal(Signal::INT);
    run.end().succeeded();
    let stats = server.desk.json("stats.json");
    let frames = number(&stats, "/frames") as usize;
    assert!((0..3).all(|window| {
        (0..frames).all(|frame| server.desk.path(&format!("out/w{window}-{frame:06}.png")).exists())
    }));
    assert!((0..3).any(|window| number(&stats, &format!("/windows/w{window}/hidden")) > 0.0), "{stats}");
}

#[test]
fn a_compositor_that_freezes_is_a_stall_and_hides_no_window() {
    let _turn = take_turn();
    let server = Server::weston();
    server.desk.write("rig.toml", format!("version = 1\n{THREE}"));
    let run = Process::start(
        &mut server.command("run light.toml --rig rig.toml --profile run.puffin --stats stats.json"),
    );
    let recorded = || {
        let mut frames = 0;
        eyepoint_profiling::read_recording(&server.desk.path("run.puffin"), |_, _| frames += 1)
            .map_or(0, |_| frames)
    };
    eventually("some frames", || (recorded() > 20).then_some(()));
    server.process().signal(Signal::STOP);
    std::thread::sleep(std::time::Duration::from_secs(1));
    server.process().signal(Signal::CONT);
    let before = recorded();
    eventually("more frames", || (recorded() > before + 40).then_some(()));
    run.signal(Signal::INT);
    run.end().succeeded();
    let stats = server.desk.json("stats.json");
    assert!(number(&stats, "/missed") > 0.0, "{stats}");
    assert!((0..3).all(|window| number(&stats, &format!("/windows/w{window}/hidden")) == 0.0), "{stats}");
}

#[test]
fn a_minimised_x11_window_is_reported_as_hidden() {
    let _turn = take_turn();
    let server = Server::xvfb("-screen 0 320x200x24");
    server.desk.write("rig.toml", format!("version = 1\n{THREE}"));
    let run = Process::start(
        &mut server
            .command("run light.toml --rig rig.toml --stats stats.json --capture out --capture-every 20"),
    );
    let reaches = |frame: u32| {
        eventually("a frame", || server.desk.path(&format!("out/w0-{frame:06}.png")).exists().then_some(()))
    };
    reaches(20);
    server.tool(&format!("xdotool windowunmap --sync {}", server.window("Eyepoint: w1")));
    reaches(100);
    run.signal(Signal::INT);
    run.end().succeeded();
    let stats = server.desk.json("stats.json");
    let hidden = [0, 1, 2].map(|window| number(&stats, &format!("/windows/w{window}/hidden")));
    assert!(hidden[0] == 0.0 && hidden[1] > 0.0 && hidden[2] == 0.0, "{stats}");
}

#[test]
fn the_apps_own_work_and_a_slow_consumer_are_blamed_and_not_the_display() {
    let _turn = take_turn();
    let rig = Rig::parse("version = 1\nwindow.main.size = [16, 16]").unwrap();
    let mut app = App::with_options(rig, real_time()).unwrap();
    app.spawn(Eye);
    let pictures = app.read_back(Source::window("main"), WhenSlow::Hold).unwrap();
    let pause = |ms| std::thread::sleep(std::time::Duration::from_millis(ms));
    std::thread::spawn(move || {
        std::iter::from_fn(|| pictures.take()).for_each(|it| pause(if it.frame() == 30 { 400 } else { 0 }))
    });
    for frame in 0..50 {
        pause(if frame == 15 { 400 } else { 0 });
        assert!(app.step().unwrap());
    }
    app.finish().unwrap();
    let blames: Vec<_> = app.world().resource::<FrameLog>().iter().flat_map(|it| &it.blame).collect();
    for stage in [Stage::Wake, Stage::Readback] {
        assert!(blames.iter().any(|it| it.stage == stage && it.missed > 0), "{stage}: {blames:?}");
    }
}
