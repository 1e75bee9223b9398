//! Locked windows swap together, and one that hides or stalls does not hold the rest.

use eyepoint::FrameRecord;
use rustix::process::Signal;

use crate::servers::Server;
use crate::support::*;
use crate::take_turn;
use crate::timing::{number, stats_of};

fn windows(count: usize) -> String {
    (0..count).map(|at| format!("window.w{at}.size = [48, 48]\n")).collect()
}

#[test]
fn no_window_swaps_before_the_last_has_drawn() {
    let _turn = take_turn();
    let server = Server::xvfb("-screen 0 320x200x24");
    let early_swaps = |rig: &str, threads: &str| {
        let rig = format!("timing.lock_deadline_ms = 5000\n{}{rig}", windows(3));
        let stats = stats_of(&server, &rig, &format!("--frames 60 --threads {threads}"), "draw:w1=0..30ms");
        assert_eq!(stats["frame_lock"], "software");
        let frames = records(&server.desk.path("run.puffin"));
        let whole: Vec<_> =
            frames.iter().filter(|frame| frame.windows.iter().all(|window| window.drawn)).collect();
        let is_early = |frame: &&&FrameRecord| {
            frame.windows.iter().any(|a| frame.windows.iter().any(|b| a.swap.start_s < b.gpu_done_s))
        };
        (whole.len(), whole.iter().filter(is_early).count())
    };
    for threads in ["serial", "paired", "split", "pipelined"] {
        assert_eq!(early_swaps("", threads), (60, 0), "{threads}");
    }
    let (whole, early) = early_swaps("window.w1.lock = false", "split");
    assert!(whole < 60 || early > 0, "the others must not wait for an unlocked window: {whole}, {early}");
}

#[test]
fn a_stalled_window_leaves_the_lock_and_comes_back() {
    let _turn = take_turn();
    let server = Server::xvfb("-screen 0 320x200x24");
    for (threads, fault) in
        [("split", "swap:w0=1500ms@20"), ("paired", "draw:w0=1500ms@20"), ("pipelined", "swap:w0=1500ms@20")]
    {
        let rig = format!("timing.lock_deadline_ms = 700\n{}", windows(3));
        let stats = stats_of(&server, &rig, &format!("--frames 130 --threads {threads}"), fault);
        let frames = records(&server.desk.path("run.puffin"));
        let without =
            frames.iter().position(|it| !it.windows[0].drawn && it.windows[1].drawn && it.windows[2].drawn);
        assert!(
            without
                .is_some_and(|at| frames[at..].iter().any(|it| it.windows[0].drawn && it.windows[0].locked)),
            "{threads}: {stats}"
        );
        let stage = fault.split(':').next().unwrap();
        let late = stats["late"].as_array().unwrap();
        assert!(late.iter().any(|late| late["stage"] == stage && late["place"] == "w0"), "{stats}");
    }
}

/// `./dev timing --displays weston --windows 4` shows that they also keep the rate.
#[test]
fn with_blocking_swaps_four_windows_draw_every_frame() {
    let _turn = take_turn();
    let server = Server::weston();
    for threads in ["split", "serial"] {
        let rig = format!("timing.lock_deadline_ms = 5000\n{}", windows(4));
        stats_of(&server, &rig, &format!("--frames 30 --threads {threads}"), "");
        let frames = records(&server.desk.path("run.puffin"));
        assert_eq!(
            frames.iter().flat_map(|it| &it.windows).filter(|it| it.drawn).count(),
            4 * 30,
            "{threads}"
        );
    }
}

#[test]
fn a_hidden_wayland_window_holds_up_neither_the_rest_nor_the_end() {
    let _turn = take_turn();
    let server = Server::weston();
    server.desk.write("rig.toml", format!("version = 1\ntiming.lock_deadline_ms = 1000\n{}", windows(3)));
    let run = Process::start(
        &mut server.command("run light.toml --rig rig.toml --profile run.puffin --stats stats.json"),
    );
    let await_frames = |drawn: usize| {
        eventually(&format!("60 frames in {drawn} windows"), || {
            let mut frames = Vec::new();
            eyepoint_profiling::read_recording(&server.desk.path("run.puffin"), |_, frame| {
                frames.push(frame)
            })
            .ok()?;
            let last = frames.split_off(frames.len().checked_sub(60)?);
            last.iter()
                .all(|frame| frame.windows.iter().filter(|window| window.drawn).count() == drawn)
                .then_some(())
        })
    };
    await_frames(3);
    server.hide_the_window_in_focus();
    await_frames(2);
    run.signal(Signal::INT);
    assert_mentions(&run.end().succeeded().stderr, &["leaves the frame lock"]);
    let stats = server.desk.json("stats.json");
    assert!((0..3).any(|at| number(&stats, &format!("/windows/w{at}/hidden")) > 0.0), "{stats}");
}
