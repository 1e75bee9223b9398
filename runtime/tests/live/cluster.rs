//! Clusters in real time: the barrier, nodes that fail, and detail at the seams.

use std::path::Path;
use std::time::Duration;

use eyepoint::prelude::*;
use eyepoint::{Cause, FrameLog, FrameRecord, Stage};
use rustix::process::{Pid, Signal, kill_process};

use crate::servers::Server;
use crate::support::*;
use crate::take_turn;

const THREE_NODES: &str = "window.own.size = [48, 48]
window.a = { size = [48, 48], node = 'a' }
window.b = { size = [48, 48], node = 'b' }
window.c = { size = [48, 48], node = 'c' }
node.b.mode = 'remote-draw'
";

fn is_whole(frame: &&FrameRecord) -> bool {
    frame.windows.iter().all(|window| window.locked)
}

fn stop(run: Logged) {
    run.process.signal(Signal::TERM);
    run.process.end().succeeded();
}

/// `EYEPOINT_TEST_FRAMES` makes it longer.
#[test]
fn no_locked_node_swaps_before_the_last_is_ready_and_the_profile_blames_that_one() {
    let (_turn, desk) = (take_turn(), Desk::new().with_light_scene());
    let wanted: usize = std::env::var("EYEPOINT_TEST_FRAMES").map_or(100, |it| it.parse().unwrap());
    for (threads, frames) in [("split", wanted), ("serial", 30), ("pipelined", 30)] {
        desk.write("rig.toml", format!("version = 1\ntiming.lock_deadline_ms = 5000\n{THREE_NODES}window.free = {{ size = [48, 48], node = 'd' }}\nnode.d.rate_hz = 10"));
        let mut command = desk.command(&format!(
            "run light.toml --rig rig.toml --headless --threads {threads} --profile run.puffin"
        ));
        let mut master = Logged::start(command.env("EYEPOINT_INJECT", "draw:b=0..30ms"));
        master.says(&[
            "`a` is in the frame lock",
            "`b` is in the frame lock",
            "`c` is in the frame lock",
            "`d` has joined",
        ]);
        let locked = || {
            records(&desk.path("run.puffin"))
                .into_iter()
                .filter(|frame| frame.windows[..4].iter().all(|it| it.locked))
                .collect::<Vec<_>>()
        };
        std::thread::sleep(Duration::from_millis(17 * frames as u64));
        (0..=frames / 100).for_each(|step| {
            eventually("enough frames", || {
                (locked().len() >= (step + 1) * frames / (frames / 100 + 1)).then_some(())
            })
        });
        stop(master);
        let locked = locked();
        let is_early = |frame: &&FrameRecord| {
            frame.windows[..4]
                .iter()
                .any(|a| frame.windows[..4].iter().any(|b| a.swap.start_s < b.gpu_done_s))
        };
        eprintln!("{threads}: {} frames", locked.len());
        assert_eq!(locked.iter().filter(is_early).count(), 0, "{threads}");
        assert!(locked.windows(2).all(|pair| pair[1].number == pair[0].number + 1), "a node left the lock");
        let free: Vec<_> = locked.iter().filter(|frame| frame.windows[4].drawn).collect();
        // Load can only lower the count, which the node's rate bounds.
        let elapsed_s = locked[locked.len() - 1].retrace_s - locked[0].retrace_s;
        assert!(
            (1..=(elapsed_s * 20.0) as usize + 2).contains(&free.len()),
            "{} in {elapsed_s} s",
            free.len()
        );
        assert!(free.iter().all(|frame| !frame.windows[4].locked));
        if threads == "split" {
            let blames: Vec<_> = locked.iter().flat_map(|frame| &frame.blame).collect();
            let right = blames
                .iter()
                .filter(|it| (it.stage, it.place.as_deref()) == (Stage::Dispatch, Some("b on node b")));
            assert!(right.count() > 0, "{blames:?}");
            let scopes = scopes(&read_profile(&desk.path("run.puffin")));
            assert!(
                [("draw", "b"), ("apply", "c"), ("network", "a")]
                    .iter()
                    .all(|&(name, data)| scopes.contains(&(name.into(), data.into())))
            );
        }
    }
}

fn pid_of(folder: &Path, node: &str) -> Pid {
    Pid::from_raw(
        std::fs::read_to_string(folder.join(format!("{node}.pid"))).unwrap().trim().parse().unwrap(),
    )
    .unwrap()
}

fn is_alive(pid: Pid) -> bool {
    std::fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_pid()))
        .is_ok_and(|stat| !stat.contains(") Z "))
}

/// It prints how long each fault held the rest.
#[test]
#[ignore = "needs user namespaces"]
fn the_rest_go_on_when_a_node_fails_and_it_rejoins() {
    if desk_if_alone().is_none() {
        let _turn = take_turn();
        return Desk::new()
            .run_in_namespaces()
            .lines()
            .filter(|line| line.starts_with("pause"))
            .for_each(|line| eprintln!("{line}"));
    }
    make_machines(&["a", "b", "c"]);
    let desk = Desk::new().with_light_scene();
    let start = |name: &str| {
        format!(
            "node.{name}.start = 'echo $$ >{name}.pid; test ! -e {name}.broken && exec ip netns exec {name} {EYEPOINT} node {name} --rig rig.toml'\n"
        )
    };
    let nodes = ["a", "b", "c"].map(start).concat();
    desk.write("rig.toml", format!("version = 1\ncluster = {{ listen = '{MASTER}', unencrypted_and_open_to_anyone = true }}\n{THREE_NODES}{nodes}")).write("a.broken", "");
    let mut master =
        Logged::start(&mut desk.command("run light.toml --rig rig.toml --headless --profile run.puffin"));
    let signal = |node: &str, signal| kill_process(pid_of(desk.0.path(), node), signal).unwrap();
    let mut seen = 0;
    let mut recovers = |master: &mut Logged, fault: &str, node: usize| {
        master.says(&[&format!("node `{}` is in the frame lock", ["a", "b", "c"][node])]);
        let all = eventually("whole frames", || {
            Some(records(&desk.path("run.puffin"))).filter(|all| {
                let since = all[seen..].iter().rposition(|frame| !frame.nodes[node].locked);
                since.is_some_and(|at| all[seen + at..].iter().filter(is_whole).count() > 10)
            })
        });
        let new = &all[std::mem::replace(&mut seen, all.len())..];
        let without = new
            .iter()
            .filter(|frame| (0..4).all(|window| frame.windows[window].drawn != (window == node + 1)));
        assert!(without.count() > 0, "{fault}: the rest did not draw without it");
        let pause_s = new
            .windows(2)
            .map(|pair| pair[1].windows[0].swap.end_s - pair[0].windows[0].swap.end_s)
            .fold(0.0, f64::max);
        eprintln!("pause when one {fault}: {:.0} ms", pause_s * 1e3);
    };
    master.says(&[
        "node `a` has ended with exit status: 1",
        "`b` is in the frame lock",
        "`c` is in the frame lock",
    ]);
    std::thread::sleep(Duration::from_millis(100));
    std::fs::remove_file(desk.path("a.broken")).unwrap();
    recovers(&mut master, "fails at start", 0);
    signal("b", Signal::STOP);
    master.says(&["node `b` is silent"]);
    signal("b", Signal::CONT);
    recovers(&mut master, "is frozen", 1);
    signal("b", Signal::STOP);
    master.says(&["node `b` has been lost"]);
    signal("b", Signal::CONT);
    recovers(&mut master, "is frozen for long", 1);
    signal("c", Signal::KILL);
    master.says(&["node `c` has ended with signal: 9", "node `c` is silent"]);
    recovers(&mut master, "is killed", 2);
    shell("ip link set to-a down");
    master.says(&["node `a` is silent", "node `a` has been lost", "[a] the master is silent"]);
    shell("ip link set to-a up");
    recovers(&mut master, "loses its link", 0);
    signal("b", Signal::STOP);
    master.process.signal(Signal::KILL);
    eventually("the nodes to end", || {
        ["a", "b", "c"].iter().all(|node| !is_alive(pid_of(desk.0.path(), node))).then_some(())
    });
}

#[test]
fn a_node_shows_its_window_and_waits_for_one_master_after_another() {
    let (_turn, server) = (take_turn(), Server::xvfb("-screen 0 320x200x24"));
    let desk = &server.desk;
    let windows = "window.far = { size = [160, 100], position = [0, 0], node = 'ig' }\nwindow.own = { size = [160, 100], position = [160, 0] }";
    desk.write(
        "rig.toml",
        format!("version = 1\ncluster.listen = '{}'\nnode.ig.start = false\n{windows}", free_address()),
    );
    desk.write(
        "green.toml",
        std::fs::read_to_string(desk.path("light.toml")).unwrap().replace("20, 120, 220", "0, 255, 0"),
    );
    let mut node = Logged::start(&mut server.command("node ig --rig rig.toml"));
    let shows = |colour: [u8; 3]| {
        eventually("the node's picture", || {
            (server.screenshot(0, 320, 100).get_pixel(2, 97).0 == colour).then_some(())
        })
    };
    node.says(&["waiting for the master"]);
    let mut first = Logged::start(&mut server.command("run light.toml --rig rig.toml"));
    first.says(&["node `ig` is in the frame lock"]);
    shows([20, 120, 220]);
    first.process.signal(Signal::KILL);
    node.says(&["the master has gone", "waiting for the master"]);
    shows(BLACK);
    let mut second = Logged::start(&mut server.command("run green.toml --rig rig.toml --stats stats.json"));
    second.says(&["node `ig` is in the frame lock"]);
    shows(GREEN);
    eventually("both windows to show the model alike", || {
        let screen = server.screenshot(0, 320, 100);
        (count(&screen, RED) > 0
            && (0..100).all(|y| (0..160).all(|x| screen.get_pixel(x, y) == screen.get_pixel(x + 160, y))))
        .then_some(())
    });
    std::thread::sleep(Duration::from_secs(1));
    stop(second);
    node.says(&["the master has ended its run", "waiting for the master"]);
    let stats = desk.json("stats.json");
    assert_eq!(
        [&stats["frame_lock"], &stats["timing_source"]],
        ["software", "reported"],
        "the node's retraces pace the frame"
    );
    stop(node);
}

#[test]
fn a_mosaic_goes_dark_without_its_node_which_starts_again_with_the_rig_that_is_in_force() {
    let (_turn, server) = (take_turn(), Server::xvfb("-screen 0 320x200x24"));
    let rig = |far: &str| {
        format!("version = 1\ntiming.rate_hz = 30\nwindow.own = {{ size = [160, 100], position = [0, 0] }}
            window.far = {{ size = [160, 100], position = [160, 0], node = 'ig' }}\nview.own.shows = 'far'\n{far}")
    };
    server.desk.write("rig.toml", rig(""));
    let mut master = Logged::start(&mut server.command("run light.toml --rig rig.toml"));
    let mosaic = || image::imageops::crop_imm(&server.screenshot(0, 320, 100), 0, 0, 160, 100).to_image();
    let wide = eventually("the model", || Some(count(&mosaic(), RED)).filter(|&it| it > 0));
    let narrow = "view.far = { fov_deg = { left = 15, right = 15, up = 9, down = 9 }, near_m = 0.5 }";
    server.desk.write("rig.toml", rig(&format!("{narrow}\nnode.ig.mode = 'remote-draw'")));
    // The node says the same of its own copy, after its name.
    master.says(&["warning: rig.toml: only views are reloaded", "\nthe rig's views have been reloaded"]);
    server.desk.write("rig.toml", rig("view.far.heding_deg = 1"));
    master.says(&["warning: rig.toml:6"]);
    let children = std::fs::read_dir(format!("/proc/{}/task", master.process.0.id())).unwrap();
    let node: String =
        children.flat_map(|task| std::fs::read_to_string(task.unwrap().path().join("children"))).collect();
    kill_process(Pid::from_raw(node.trim().parse().unwrap()).unwrap(), Signal::STOP).unwrap();
    eventually("the mosaic to go dark", || (count(&mosaic(), BLACK) == 160 * 100).then_some(()));
    kill_process(Pid::from_raw(node.trim().parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    eventually("the model, larger", || (count(&mosaic(), RED) > 2 * wide).then_some(()));
    assert!(!master.log().contains("refuse") && !master.log().contains("drift apart"));
    stop(master);
}

#[test]
fn terrain_refines_alike_on_a_node_whose_reads_are_slow() {
    const READ_S: f64 = 0.2;
    let Some(folder) = desk_if_alone() else {
        let (_turn, desk) = (take_turn(), Desk::new());
        desk.hgt("N44W072.hgt", hills_m)
            .run_alone(&[("EYEPOINT_INJECT", &format!("fetch={:.0}ms", READ_S * 1e3))]);
        return;
    };
    // Two windows with one view are all seam.
    let rig = "version = 1\ntiming = { rate_hz = 20, lock_deadline_ms = 5000 }\nwindow.own.size = [96, 54]\nwindow.far = { size = [96, 54], node = 'ig' }";
    let mut app = App::with_options(Rig::parse(rig).unwrap(), real_time()).unwrap();
    let pictures =
        ["own", "far"].map(|window| app.read_back(Source::window(window), WhenSlow::Hold).unwrap());
    app.spawn((Eye, Pose::geodetic_deg(44.5, -71.5, 1500.0).turned_deg(0.0, -15.0, 0.0)));
    let mut taken = [const { std::collections::BTreeMap::new() }; 2];
    let mut step = |app: &mut App| {
        assert!(app.step().unwrap());
        pictures.iter().zip(&mut taken).for_each(|(it, all)| {
            all.extend(std::iter::from_fn(|| it.try_take()).map(|it| (it.frame(), it.bytes().to_vec())))
        });
        app.world().resource::<FrameLog>().iter().last().cloned()
    };
    let first = eventually("the node", || step(&mut app).filter(|frame| is_whole(&frame))).number;
    app.insert_resource(Terrain::open(folder.join("N44W072.hgt")).unwrap());
    let mut counts = std::collections::BTreeSet::new();
    let last = eventually("the terrain to refine", || {
        let frame = step(&mut app)?;
        assert!(is_whole(&&frame) && frame.views[0].visible == frame.views[1].visible, "{frame:?}");
        assert!(
            frame
                .blames()
                .all(|it| (it.stage, it.cause) != (Stage::Apply, Cause::Blocked) || it.took_s < READ_S),
            "the node waited for a read: {frame:?}"
        );
        counts.insert(frame.views[0].visible);
        (counts.len() > 4).then_some(frame.number)
    });
    (0..4).for_each(|_| drop(step(&mut app)));
    assert_eq!((first..=last).filter(|frame| taken[0][frame] != taken[1][frame]).count(), 0);
    assert_ne!(taken[0][&first], taken[0][&last]);
}

/// The longest queue of any socket to or from a loopback address.
fn most_unread_bytes(address: &str) -> u64 {
    let end = format!("0100007F:{:04X}", address.parse::<std::net::SocketAddr>().unwrap().port());
    let sockets = std::fs::read_to_string("/proc/net/tcp").unwrap();
    let own = sockets.lines().filter(|line| line.contains(&end));
    let queues = own.flat_map(|line| line.split_whitespace().nth(4).unwrap().split(':'));
    queues.map(|hex| u64::from_str_radix(hex, 16).unwrap()).max().unwrap()
}

#[test]
fn a_node_that_stops_reading_costs_the_master_no_memory_and_the_other_node_no_frames() {
    if desk_if_alone().is_none() {
        let _turn = take_turn();
        return Desk::new()
            .run_alone(&[])
            .lines()
            .filter(|line| line.starts_with("pause"))
            .for_each(|line| eprintln!("{line}"));
    }
    let (desk, address, mut random) = (Desk::new(), free_address(), fastrand::Rng::with_seed(2));
    let start = format!(
        "cd {}; echo $$ >slow.pid; exec {EYEPOINT} node slow --rig rig.toml",
        desk.0.path().display()
    );
    let windows =
        "window.a = { size = [32, 32], node = 'a' }\nwindow.slow = { size = [32, 32], node = 'slow' }";
    desk.write(
        "rig.toml",
        format!(
            "version = 1\ntiming = {{ rate_hz = 10, lock_deadline_ms = 1000 }}\ncluster.listen = '{address}'\nnode.slow.start = '{start}'\n{windows}"
        ),
    );
    let mut app = App::with_options(Rig::load(desk.path("rig.toml")).unwrap(), real_time()).unwrap();
    // A frame of it is many times what may be on its way, and does not compress.
    let stream = app
        .assets()
        .add_texture_stream(TextureShape::new_2d(1024, 1024, PixelFormat::Rgba8), Delivery::LatestWins)
        .unwrap();
    let mut noise = vec![0; 4 << 20];
    random.fill(&mut noise);
    app.spawn(Eye);
    let step = |app: &mut App| {
        assert!(stream.send(&noise).is_ok() && app.step().unwrap());
        app.world().resource::<FrameLog>().iter().last().cloned()
    };
    eventually("both nodes", || step(&mut app).filter(|frame| is_whole(&frame)));
    (0..10).for_each(|_| drop(step(&mut app)));
    kill_process(pid_of(desk.0.path(), "slow"), Signal::STOP).unwrap();
    let before_mb = resident_mb(std::process::id());
    let unread = (0..60).map(|_| step(&mut app)).map(|_| most_unread_bytes(&address)).max().unwrap();
    // More would wait in Zenoh, and hold up the other node when this one's link closes.
    assert!((100_000..500_000).contains(&unread), "{unread}");
    let (grown_mb, frames) = (
        resident_mb(std::process::id()) - before_mb,
        app.world().resource::<FrameLog>().iter().rev().take(60).collect::<Vec<_>>(),
    );
    assert!(grown_mb < 60.0, "{grown_mb} MB, of the 240 that were streamed");
    assert!(frames[..50].iter().all(|frame| frame.windows[0].drawn && !frame.windows[1].drawn));
    eprintln!(
        "pause when one stops reading: {:.0} ms",
        frames.windows(2).map(|pair| pair[0].shown_s - pair[1].shown_s).fold(0.0, f64::max) * 1e3
    );
}
