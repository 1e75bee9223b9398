//! Late frames are blamed on the right place, and long tasks hold up no frame.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use eyepoint::prelude::*;
use eyepoint::{Cause, FrameLog, FrameRecord, Stage};
use rustix::process::{Pid, Signal};
use rustix::thread::{CpuSet, sched_setaffinity};
use rustix::time::{ClockId, clock_gettime};

use crate::placement::usable_cpus;
use crate::support::*;
use crate::take_turn;

fn app(timing: &str) -> App {
    let rig = Rig::parse(&format!("version = 1\nwindow.main.size = [16, 16]\n[timing]\n{timing}")).unwrap();
    let mut app = App::with_options(rig, real_time()).unwrap();
    app.spawn(Eye);
    app
}

fn run(mut app: App, frames: usize) -> Vec<FrameRecord> {
    (0..frames).for_each(|_| assert!(app.step().unwrap()));
    app.finish().unwrap();
    app.world().resource::<FrameLog>().iter().cloned().collect()
}

/// Uses this much CPU time, however long that takes.
fn work(ms: u64) {
    let used = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap();
    let end = used() + Duration::from_millis(ms);
    while used() < end {}
}

#[test]
fn a_stall_in_a_system_is_blamed_on_that_system() {
    let _turn = take_turn();
    fn steady_physics() {
        work(3);
    }
    fn read_a_file(frame: Res<Frame>) {
        std::thread::sleep(Duration::from_millis(if frame.number == 40 { 300 } else { 0 }));
    }
    let mut app = app("");
    app.add_systems(PreCull, (steady_physics, read_a_file, || {}).chain());
    let blame = run(app, 45)[40].blame.clone().expect("the frame is late");
    assert_eq!((blame.stage, blame.cause), (Stage::Systems, Cause::Blocked));
    assert!(blame.place.as_ref().unwrap().ends_with("::read_a_file") && blame.took_s > 0.3, "{blame:?}");
}

#[test]
fn a_busy_process_on_the_same_cpu_is_reported_as_preemption() {
    let _turn = take_turn();
    let cpu = usable_cpus()[0];
    let mut only = CpuSet::new();
    only.set(cpu);
    let mut app = app(&format!("cpu = {cpu}\nphase = 'aligned'"));
    app.add_systems(PreCull, || work(9));
    (0..30).for_each(|_| assert!(app.step().unwrap()));
    let hogs = [(); 2].map(|()| Process::start(Command::new("sh").args(["-c", "while :; do :; done"])));
    hogs.iter().for_each(|hog| sched_setaffinity(Some(Pid::from_child(&hog.0)), &only).unwrap());
    let causes: Vec<_> =
        run(app, 40)[30..].iter().filter_map(|frame| Some(frame.blame.as_ref()?.cause)).collect();
    assert!(causes.contains(&Cause::Preempted), "{causes:?}");
}

#[test]
fn frames_go_on_while_long_tasks_fill_every_core() {
    let _turn = take_turn();
    #[derive(Resource, Default)]
    struct Answers(Vec<(u64, usize)>);
    static MAY_END: AtomicBool = AtomicBool::new(false);
    let mut app = app("");
    app.insert_resource(Answers::default());
    app.add_systems(
        PreCull,
        |mut commands: Commands,
         frame: Res<Frame>,
         tasks: Res<Tasks>,
         mut waiting: Query<&mut Task<usize>>,
         mut answers: ResMut<Answers>| {
            for number in (0..usable_cpus().len()).filter(|_| frame.number == 20) {
                commands.spawn(tasks.spawn(move || {
                    while !MAY_END.load(Ordering::Relaxed) {
                        std::hint::spin_loop();
                    }
                    number
                }));
            }
            MAY_END.store(frame.number >= 40, Ordering::Relaxed);
            answers.0.extend(
                waiting.iter_mut().filter_map(|mut task| task.take()).map(|number| (frame.number, number)),
            );
        },
    );
    eventually("every answer", || {
        (app.step().unwrap() && app.world().resource::<Answers>().0.len() == usable_cpus().len())
            .then_some(())
    });
    // Only a frame that ran while they were busy could let them end.
    assert!(app.world().resource::<Answers>().0.iter().all(|&(frame, _)| frame >= 40));

    app.add_systems(PreCull, |tasks: Res<Tasks>, mut task: Local<Option<Task<()>>>| {
        task.get_or_insert_with(|| tasks.spawn(|| panic!("no route found"))).take();
    });
    assert_mentions(&app.run().unwrap_err().to_string(), &["no route found"]);
}

#[test]
fn the_flight_recorder_saves_on_a_signal_and_after_a_miss() {
    let _turn = take_turn();
    let desk = Desk::new().with_light_scene();
    let saved = |folder: &str| {
        let files = std::fs::read_dir(desk.path(folder)).ok()?.map(|file| file.unwrap().path());
        Some(files.filter(|path| path.extension().is_some_and(|it| it == "puffin")).collect::<Vec<_>>())
    };
    desk.write(
        "rig.toml",
        "version = 1\nwindow.w.size = [16, 16]\nrecorder = { seconds = 1, folder = 'asked' }",
    );
    let run = Process::start(
        &mut desk.command("run light.toml --rig rig.toml --headless --capture out --capture-every 90"),
    );
    eventually("frame 90", || desk.path("out/w-000090.png").exists().then_some(()));
    assert_eq!(saved("asked"), None);
    run.signal(Signal::USR1);
    let file = eventually("the recording", || saved("asked")?.pop());
    assert_eq!(records(&file).len(), 60);
    assert!(scopes(&read_profile(&file)).contains(&("draw".into(), "w".into())));
    drop(run);

    desk.write(
        "rig.toml",
        "version = 1\nwindow.w.size = [16, 16]\nrecorder = { on_miss = true, folder = 'missed' }",
    );
    let mut command = desk.command("run light.toml --rig rig.toml --headless --frames 5");
    Process::start(&mut command).end().succeeded();
    assert_eq!(saved("missed"), None, "a fixed step misses nothing");
    let _run = Process::start(
        desk.command("run light.toml --rig rig.toml --headless").env("EYEPOINT_INJECT", "cull=300ms@20"),
    );
    let has_the_miss =
        |file: &std::path::PathBuf| records(file).iter().any(|frame| frame.number == 20 && frame.missed > 0);
    eventually("the miss to be saved", || saved("missed")?.into_iter().find(has_the_miss));
}
