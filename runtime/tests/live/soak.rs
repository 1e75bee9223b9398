//! Terrain, a host, video and a node at once, while windows are resized and hidden. `./dev soak` runs it for
//! half an hour; here it is short, and finds only errors and quick leaks.

use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::servers::Server;
use crate::support::*;
use crate::take_turn;

const GAUGES: [&str; 12] = [
    "private MB",
    "threads",
    "file handles",
    "buffers",
    "textures",
    "framebuffers",
    "renderbuffers",
    "vertex arrays",
    "samplers",
    "programs",
    "shaders",
    "fences",
];

fn gauges(desk: &Desk, process: u32) -> Vec<f64> {
    let entries =
        |folder: &str| std::fs::read_dir(format!("/proc/{process}/{folder}")).unwrap().count() as f64;
    // Pages of libraries come and go at the kernel's will, and would hide a leak.
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let private_mb =
        status.split_once("RssAnon:").unwrap().1.split_whitespace().next().unwrap().parse::<f64>().unwrap()
            / 1024.0;
    let objects = std::fs::read(desk.path(&format!("objects/{process}"))).unwrap();
    let objects = objects.as_chunks().0.iter().map(|&word| f64::from(i32::from_ne_bytes(word)));
    [private_mb, entries("task"), entries("fd")].into_iter().chain(objects).collect()
}

fn write_files(desk: &Desk, host_port: u16, listen: &str) {
    desk.hgt("N10E020.hgt", hills_m)
        .tool("ffmpeg -v error -f lavfi -i testsrc=s=128x72:d=3:r=10 -pix_fmt yuv420p clip.mp4");
    desk.write(
        "rig.toml",
        format!(
            "version = 1\ntiming.rate_hz = 10\ncluster.listen = '{}'\nnode.ig2.mode = 'replica'
        window.left = {{ size = [96, 54], position = [0, 0] }}
        window.centre = {{ size = [96, 54], position = [200, 0] }}
        window.right = {{ size = [96, 54], position = [400, 0], node = 'ig2' }}
        view.left.heading_deg = -60\nview.centre = {{}}\nview.right.heading_deg = 60",
            free_address()
        ),
    );
    desk.write(
        "scene.toml",
        format!(
            "version = 1\nterrain.elevation = 'N10E020.hgt'
        host = {{ protocol = 'cigi', listen = '{listen}', reply = {host_port}, synchronous = false }}
        model.card = {{ file = 'triangle.gltf', entity_types = [7] }}\nmodel.clip.file = 'clip.mp4'
        [[entity]]\nparent = 'ownship'\nmodel = 'clip'\nposition_m = [1.7, 0, -3]"
        ),
    );
    std::fs::create_dir(desk.path("objects")).unwrap();
}

/// The ownship circles 30 km out, and each message replaces one of its 50 wingmen.
fn packets(turn: f64, message: u32) -> String {
    let (north, east) = (turn * std::f64::consts::TAU).sin_cos();
    let (latitude, longitude, heading) =
        (10.5 + 0.27 * north, 20.5 + 0.27 * east, 360.0 - turn.fract() * 360.0);
    let (new, old) = (1 + message % 60_000, 1 + (message + 59_950) % 60_000);
    format!(
        "entity_control entity_state=1 alpha=255 lat_xoff={latitude} lon_yoff={longitude} alt_zoff=1100 yaw={heading};
        entity_control entity_id={new} entity_state=1 alpha=255 entity_type=7 attach_state yaw=180 lat_xoff=60 lon_yoff={};
        entity_control entity_id={old} entity_state=2;
        hat_hot_request hat_hot_id=1 lat_xoff={latitude} lon_yoff={longitude}",
        f64::from(message % 50) * 4.0 - 100.0
    )
}

#[test]
fn a_run_with_everything_stays_level() {
    let _turn = take_turn();
    let minutes =
        std::env::var("EYEPOINT_SOAK_MINUTES").map(|it| it.parse::<f64>().expect("a number of minutes"));
    let length_s = minutes.map_or(16.0, |minutes| minutes * 60.0);
    let (server, mut host, listen) =
        (Server::xvfb("-screen 0 640x200x24"), CigiHost::new(false), free_address());
    write_files(&server.desk, host.port(), &listen);
    let mut command = server.command("run scene.toml --rig rig.toml --stats stats.json");
    let run = Logged::start(
        command.env("LD_PRELOAD", server.desk.spy()).env("SPY_OBJECTS", server.desk.path("objects")),
    );
    let windows = ["left", "centre", "right"].map(|name| server.window(&format!("Eyepoint: {name}")));
    host.receive();
    let processes = server.desk.path("objects").read_dir().unwrap();
    let mut processes: Vec<u32> =
        processes.map(|it| it.unwrap().file_name().to_str().unwrap().parse().unwrap()).collect();
    processes.sort_by_key(|&it| it != run.process.0.id());
    assert_eq!(processes.len(), 2, "the master and its node");

    // Each quarter is two laps, so all four see the same land.
    let (start, mut samples) = (Instant::now(), [const { Vec::new() }; 4]);
    for message in (0..).take_while(|_| start.elapsed().as_secs_f64() < length_s) {
        let share = (start.elapsed().as_secs_f64() / length_s).min(0.9999);
        let datagram = host.message(&packets(share * 8.0, message));
        host.socket.send_to(&datagram, &listen).unwrap();
        if message % 20 == 0 {
            let (step, window) = (message / 20, windows[message as usize / 80 % 3]);
            let (width, height) = (64 + step * 37 % 90, 40 + step * 23 % 50);
            server.tool(&match step % 4 {
                1 => format!("xdotool windowunmap {window}"),
                2 => format!("xdotool windowmap {window}"),
                _ => format!("xdotool windowsize {window} {width} {height}"),
            });
            samples[(share * 4.0) as usize]
                .push(processes.iter().map(|&it| gauges(&server.desk, it)).collect::<Vec<_>>());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    run.process.signal(Signal::INT);
    let log = run.log();
    run.process.end().succeeded();
    let stats = server.desk.json("stats.json");
    println!("frames {}, host {}, node {}", stats["frames"], stats["host"], stats["nodes"]["ig2"]);
    assert!(!log.contains("error") && stats["host"]["refused"] == 0, "{log}");
    assert!(
        [&stats["host"]["datagrams"], &stats["nodes"]["ig2"]["frames"]]
            .iter()
            .all(|it| it.as_u64().unwrap() > 0)
    );

    let mut rising = Vec::new();
    for (process, name) in ["master", "node"].into_iter().enumerate() {
        for (gauge, what) in GAUGES.into_iter().enumerate() {
            let medians =
                samples.each_ref().map(|quarter| median(quarter.iter().map(|it| it[process][gauge])));
            println!("{name}, {what}, by quarter: {medians:.0?}");
            // In a short run, the land is still being read.
            let most = if length_s < 600.0 { 2.0 * medians[1] + 20.0 } else { 1.05 * medians[1] + 2.0 };
            rising.extend((medians[3] > most).then_some((name, what)));
        }
    }
    assert_eq!(rising, []);
}
