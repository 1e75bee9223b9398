//! Panics, stalls and bad values end in a named error or one warning.

use std::sync::Mutex;

use eyepoint::prelude::*;

use crate::support::*;

#[test]
fn a_panic_or_a_stall_ends_the_run_with_the_actor_named() {
    let desk = Desk::new().with_light_scene();
    desk.write(
        "rig.toml",
        "version = 1\ntiming.watchdog_s = 3\nwindow.left.size = [32, 32]\nwindow.right.size = [32, 32]",
    );
    let cases = [
        ("draw:right=panic@3", "actor `draw right` panicked"),
        ("cull:left=panic@3", "actor `cull left` panicked"),
        ("upload=panic", "actor `upload` panicked"),
        ("pre-cull=panic@3", "a Pre-Cull system panicked"),
        ("draw:left=1000000ms@3", "actor `draw left` has stalled"),
    ];
    for ((fault, message), frames) in cases.into_iter().zip(["--frames 1000", ""].into_iter().cycle()) {
        let mut command = desk.command(&format!(
            "run light.toml --rig rig.toml --headless {frames} --stats stats.json --profile run.puffin"
        ));
        Process::start(command.env("EYEPOINT_INJECT", fault)).end().failed_with(&[message]);
        assert!(desk.json("stats.json")["frames"].as_u64().unwrap() <= 3);
        read_profile(&desk.path("run.puffin"));
    }
}

#[test]
fn a_run_that_hangs_under_any_model_ends_with_its_outputs_whole() {
    let desk = Desk::new().with_light_scene();
    desk.write("rig.toml", "version = 1\ntiming.watchdog_s = 1\nwindow.main.size = [32, 32]");
    for (threads, stage) in
        [("serial", "cull"), ("serial", "draw"), ("serial", "swap"), ("split", "draw"), ("paired", "swap")]
    {
        let name = format!("{threads}-{stage}");
        let mut command = desk.command(&format!(
            "run light.toml --rig rig.toml --headless --threads {threads} --stats {name}.json --profile {name}.puffin --record {name}.y4m"
        ));
        let fault = format!("{stage}=1000000ms@5");
        Process::start(command.env("EYEPOINT_INJECT", fault)).end().failed_with(&["has stalled for 1 s"]);
        let stats = desk.json(&format!("{name}.json"));
        let mut late = stats["late"].as_array().unwrap().iter();
        assert!(
            late.any(|it| it["stage"] == stage && it["missed"].as_u64().unwrap() > 30),
            "{name}: {stats}"
        );
        assert!(records(&desk.path(&format!("{name}.puffin"))).len() > 5, "{name}");
        let video = std::fs::read(desk.path(&format!("{name}.y4m"))).unwrap();
        assert!(video.windows(6).filter(|it| it == b"FRAME\n").count() >= 5, "{name}");
    }
}

#[test]
fn a_signal_ends_a_serial_run_that_is_stuck_in_the_driver() {
    let desk = Desk::new().with_light_scene();
    desk.write(
        "rig.toml",
        "version = 1\ntiming = { threads = 'serial', watchdog_s = 1000 }\nwindow.main.size = [32, 32]",
    );
    let mut command =
        desk.command("run light.toml --rig rig.toml --headless --stats stats.json --capture out");
    let run = Process::start(command.env("EYEPOINT_INJECT", "swap=1000000ms@3"));
    eventually("the last picture", || desk.path("out/main-000003.png").exists().then_some(()));
    run.signal(rustix::process::Signal::TERM);
    run.end().succeeded();
    assert_eq!(desk.json("stats.json")["frames"], 3);
}

#[test]
fn the_watchdog_lets_a_first_frame_compute_for_longer_than_any_other() {
    let desk = Desk::new().with_light_scene();
    desk.write("rig.toml", "version = 1\ntiming.watchdog_s = 0.6\nwindow.main.size = [32, 32]");
    let run = |threads: &str, fault: &str| {
        let mut command =
            desk.command(&format!("run light.toml --rig rig.toml --headless --frames 5 --threads {threads}"));
        Process::start(command.env("EYEPOINT_INJECT", fault).env("MESA_SHADER_CACHE_DISABLE", "true")).end()
    };
    for threads in ["serial", "split"] {
        run(threads, "draw=busy2000ms@0").succeeded();
        run(threads, "draw=1000000ms@0").failed_with(&["has stalled"]);
    }
    run("split", "draw=busy1000000ms@3").failed_with(&["has stalled"]);
}

#[test]
fn a_lost_context_is_made_again_and_shows_what_it_did() {
    let desk = Desk::new();
    write_chequers(&desk.path("paint.png"), 8, GREEN);
    desk.write("card.gltf", textured_gltf("paint.png", 8)).hgt("N44W072.hgt", hills_m);
    let place = "latitude_deg = 44.5\nlongitude_deg = -71.5\naltitude_m = 2500";
    let entities = format!(
        "[[entity]]\nname = 'eye'\neye = true\n{place}\n[[entity]]\nparent = 'eye'\nmodel = 'it'\nposition_m = [0, 0, -5]"
    );
    desk.write(
        "scene.toml",
        format!("version = 1\nterrain.elevation = 'N44W072.hgt'\nmodel.it.file = 'card.gltf'\n{entities}"),
    );
    let spy = desk.spy();
    let rigs = [
        "",
        "graphics.api = 'gles'\ntransfer = { upload = 'pbo', readback = 'pbo' }",
        "timing.threads = 'serial'",
    ];
    for (case, rig) in rigs.into_iter().enumerate() {
        desk.write("rig.toml", format!("version = 1\nwindow.a.size = [48, 48]\nwindow.b.size = [48, 48]\ngraphics.shadow_px = 256\ngraphics.shadows = true\ngraphics.msaa = 1\ngraphics.hdr = false\n{rig}"));
        desk.run(&format!("run scene.toml --rig rig.toml --headless --frames 1 --capture wanted{case}"))
            .succeeded();
        let wanted = open(&desk.path(&format!("wanted{case}/b-000000.png")));
        let mut command = desk
            .command(&format!("run scene.toml --rig rig.toml --headless --capture {case} --capture-every 5"));
        let run = Process::start(command.env("LD_PRELOAD", &spy).env("SPY_LOSS", format!("{case}.loss")));
        let pictures = || {
            let all =
                desk.path(&case.to_string()).read_dir().into_iter().flatten().map(|it| it.unwrap().path());
            all.filter(|it| {
                it.extension().is_some_and(|it| it == "png")
                    && it.file_name().unwrap().as_encoded_bytes()[0] == b'b'
            })
        };
        let shows_it_after = |count: usize| {
            eventually("the whole picture", || {
                pictures().max().filter(|last| pictures().count() > count && open(last) == wanted)
            })
        };
        shows_it_after(0);
        desk.write(&format!("{case}.loss"), "");
        shows_it_after(pictures().count() + 3);
        run.signal(rustix::process::Signal::INT);
        assert_eq!(run.end().succeeded().stderr.matches("is being made again").count(), 1);
    }
}

#[test]
fn a_context_that_hangs_or_is_lost_over_and_over_ends_the_run_with_its_name() {
    let desk = Desk::new().with_light_scene();
    let spy = desk.spy();
    for (case, (rig, loss, message)) in [
        ("", "+", "the GL context was lost"),
        ("timing.threads = 'serial'", "+", "the GL context was lost"),
        ("timing.watchdog_s = 3", "hang", "has stalled"),
        ("timing = { watchdog_s = 1, threads = 'serial' }", "hang", "has stalled"),
    ]
    .into_iter()
    .enumerate()
    {
        desk.write(
            "rig.toml",
            format!("version = 1\nwindow.a.size = [32, 32]\nwindow.b.size = [32, 32]\n{rig}"),
        );
        let mut command = desk.command(&format!(
            "run light.toml --rig rig.toml --headless --capture {case} --stats {case}.json"
        ));
        let run = Process::start(command.env("LD_PRELOAD", &spy).env("SPY_LOSS", format!("{case}.loss")));
        eventually("some frames", || {
            (desk.path(&case.to_string()).read_dir().ok()?.count() > 4).then_some(())
        });
        std::fs::rename(desk.write("next", loss).path("next"), desk.path(&format!("{case}.loss"))).unwrap();
        run.end().failed_with(&[message]);
        assert!(desk.json(&format!("{case}.json"))["frames"].is_u64());
    }
}

#[test]
fn a_nan_pose_hides_its_entity_with_one_warning() {
    struct Warnings(Mutex<Vec<String>>);
    impl log::Log for Warnings {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }
        fn log(&self, record: &log::Record) {
            self.0.lock().unwrap().push(record.args().to_string());
        }
        fn flush(&self) {}
    }
    static WARNINGS: Warnings = Warnings(Mutex::new(Vec::new()));
    // A process has one logger, so the test runs again by itself in a process of its own.
    if desk_if_alone().is_none() {
        return drop(Desk::new().run_alone(&[]));
    }
    log::set_logger(&WARNINGS).unwrap();
    log::set_max_level(log::LevelFilter::Warn);
    let mut studio = Studio::new("window.main.size = [32, 32]");
    studio.app.spawn(Eye);
    studio.add(MeshData::card(9.0, 9.0), flat(GREEN), Pose::xyz(0.0, 0.0, -9.0));
    let entity = studio.add(MeshData::card(1.0, 1.0), flat(RED), Name::new("wingman"));
    studio.app.add_systems(PreCull, move |frame: Res<Frame>, mut poses: Query<&mut Pose>| {
        poses.get_mut(entity).unwrap().position.z =
            if (1..5).contains(&frame.number) { f64::NAN } else { -5.0 };
    });
    studio.step(6);
    assert_eq!([0, 1, 4, 5].map(|frame| middle(&studio.picture(frame))), [RED, GREEN, GREEN, RED]);
    let warnings = WARNINGS.0.lock().unwrap();
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    assert_mentions(&warnings[0], &["wingman", "NaN"]);
}

#[test]
fn a_system_can_end_the_run() {
    let mut studio = Studio::new("window.main.size = [8, 8]");
    studio.app.spawn(Eye);
    studio.app.add_systems(PreCull, |frame: Res<Frame>, mut exit: ResMut<Exit>| {
        if frame.number == 2 {
            exit.request();
        }
    });
    assert_eq!([(); 4].map(|()| studio.app.step().unwrap()), [true, true, false, false]);
    assert_eq!(studio.app.stats().frames, 3);
}
