//! CPUs, priority, X screens and windows of other programs.

use std::collections::BTreeMap;

use rustix::process::Signal;
use rustix::thread::{CpuSet, sched_getaffinity};
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{ConfigureWindowAux, ConnectionExt, CreateWindowAux, WindowClass};

use crate::desktop::AZURE;
use crate::servers::Server;
use crate::support::*;
use crate::take_turn;

pub fn usable_cpus() -> Vec<usize> {
    let allowed = sched_getaffinity(None).unwrap();
    (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).collect()
}

/// Each thread's allowed CPUs and scheduling policy, by name, as the kernel tells them.
fn threads_of(process: &Process) -> BTreeMap<String, (String, u32)> {
    let describe = |task: std::path::PathBuf| {
        let read = |name: &str| std::fs::read_to_string(task.join(name)).ok();
        let cpus = read("status")?.split_once("Cpus_allowed_list:")?.1.split_whitespace().next()?.to_owned();
        let policy = read("stat")?.rsplit_once(')')?.1.split_whitespace().nth(38)?.parse().ok()?;
        let is_main = task.ends_with(process.0.id().to_string());
        Some((if is_main { "app".into() } else { read("comm")?.trim().to_owned() }, (cpus, policy)))
    };
    std::fs::read_dir(format!("/proc/{}/task", process.0.id()))
        .unwrap()
        .filter_map(|task| describe(task.ok()?.path()))
        .collect()
}

#[test]
fn pinned_threads_have_their_cpus_and_real_time_is_granted_or_warned_of() {
    let _turn = take_turn();
    let cpus = usable_cpus();
    let (a, b) = (cpus[0], *cpus.get(1).expect("this test needs two CPUs"));
    let desk = Desk::new().with_light_scene();
    for (list, wanted) in
        [(format!("[{a}, {b}]"), vec![("cull w", a), ("draw w", b)]), (format!("{a}"), vec![("draw w", a)])]
    {
        desk.write("rig.toml", format!("version = 1\ntiming = {{ cpu = {b}, realtime = true }}\nwindow.w = {{ size = [16, 16], cpu = {list} }}"));
        let run = Process::start(
            &mut desk
                .command(&format!("run light.toml --rig rig.toml --headless --capture {}", wanted.len())),
        );
        eventually("a frame", || desk.path(&format!("{}/w-000001.png", wanted.len())).exists().then_some(()));
        let threads = threads_of(&run);
        run.signal(Signal::INT);
        let policy = if run.end().succeeded().stderr.contains("real-time priority was refused") {
            libc::SCHED_OTHER
        } else {
            libc::SCHED_FIFO
        };
        for (name, cpu) in wanted.iter().chain(&[("app", b)]) {
            assert_eq!(threads[*name], (cpu.to_string(), policy as u32), "{name}");
        }
        assert_eq!(threads.contains_key("cull w"), wanted.len() == 2);
        assert!(
            threads["upload"].0.contains([',', '-']) && threads["task 0"].1 == libc::SCHED_IDLE as u32,
            "{threads:?}"
        );
    }
    desk.run("run light.toml --rig rig.toml --headless --threads split")
        .failed_with(&["rig.toml:3:", "disagrees"]);
    desk.write("rig.toml", "version = 1\nwindow.w.cpu = 1023")
        .run("run light.toml --rig rig.toml --headless")
        .failed_with(&["draw w", "CPU 1023"]);
}

#[test]
fn windows_on_two_x_screens_have_their_own_uploads_and_the_same_pixels() {
    let _turn = take_turn();
    let server = Server::xvfb("-screen 0 160x120x24 -screen 1 160x120x24");
    let window = |screen: u8| {
        format!("window.s{screen} = {{ size = [160, 120], position = [0, 0], screen = {screen} }}\n")
    };
    server.desk.write("rig.toml", format!("version = 1\n{}{}", window(0), window(1)));
    let run = Process::start(&mut server.command("run --rig rig.toml triangle.gltf --capture out"));
    eventually("the triangle on both screens", || {
        [0, 1].iter().all(|&screen| count(&server.screenshot(screen, 160, 120), RED) > 200).then_some(())
    });
    let threads = threads_of(&run);
    assert!(threads.contains_key("upload 0") && threads.contains_key("upload 1"), "{threads:?}");
    eventually("frame 30", || server.desk.path("out/s1-000030.png").exists().then_some(()));
    run.signal(Signal::INT);
    run.end().succeeded();
    let [first, second] = [0, 1].map(|screen| open(&server.desk.path(&format!("out/s{screen}-000030.png"))));
    assert!(first == second && count(&first, RED) > 200);
    server.desk.write("rig.toml", format!("version = 1\n{}", window(2)));
    server.run("run light.toml --rig rig.toml").failed_with(&["no X screen 2"]);
}

#[test]
fn a_window_fills_another_programs_window_and_follows_its_size() {
    let _turn = take_turn();
    let server = Server::xvfb("-screen 0 320x200x24");
    let (x, parent) = (&server.x, server.x.generate_id().unwrap());
    server.desk.write("rig.toml", format!("version = 1\nwindow.w.parent = {parent:#x}"));
    server.run("run light.toml --rig rig.toml").failed_with(&["no X window"]);
    x.create_window(
        0,
        parent,
        x.setup().roots[0].root,
        30,
        20,
        100,
        80,
        0,
        WindowClass::INPUT_OUTPUT,
        0,
        &CreateWindowAux::new(),
    )
    .unwrap();
    x.map_window(parent).unwrap().check().unwrap();
    let run = Process::start(&mut server.command("run light.toml --rig rig.toml"));
    for width in [100, 200] {
        x.configure_window(parent, &ConfigureWindowAux::new().width(width)).unwrap().check().unwrap();
        eventually("the parent to be filled", || {
            let screen = server.screenshot(0, 320, 200);
            (count(&screen, AZURE) + count(&screen, RED) == width as usize * 80
                && screen.get_pixel(30, 20).0 == AZURE)
                .then_some(())
        });
    }
    run.signal(Signal::INT);
    run.end().succeeded();
}
