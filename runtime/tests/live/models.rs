//! Every processing model: the same pixels, the designed order, and a pipeline that overlaps.

use eyepoint::prelude::*;
use eyepoint::{FrameRecord, Phase, Span, Threads};

use crate::servers::Server;
use crate::support::*;
use crate::take_turn;
use crate::timing::{SMALL, stats_of};

const FRAMES: u64 = 16;

fn moving_scene(threads: Threads, phase: Phase) -> Vec<RgbImage> {
    let mut options = real_time();
    (options.threads, options.phase) = (Some(threads), Some(phase));
    let rig = "timing.lock_deadline_ms = 10000\nwindow.a.size = [64, 48]\nwindow.b.size = [48, 48]\nview.b.heading_deg = 40";
    let mut studio = Studio::with_options(rig, options);
    let look = studio.look(MeshData::cuboid(Vec3::ONE), MaterialData::default());
    // Enough still objects that tiles are built, at a moment that differs from run to run.
    for number in 0..900 {
        studio.app.spawn((
            look.clone(),
            Pose::xyz(f64::from(number % 30) * 2.0 - 20.0, -4.0, f64::from(number / 30) * -2.0),
        ));
    }
    let eye = studio.app.spawn(Eye);
    let mover = studio.app.spawn(look.clone());
    studio.app.add_systems(
        PreCull,
        move |mut commands: Commands, frame: Res<Frame>, views: Res<Views>, mut overlay: ResMut<Overlay>| {
            let step = frame.number as f64;
            commands.entity(eye).insert(Pose::xyz(step * 0.1, 0.0, 0.0).with_attitude_deg(step, 0.0, 0.0));
            commands.entity(mover).insert(Pose::xyz(2.0, 0.0, -6.0).with_attitude_deg(0.0, step * 9.0, 0.0));
            commands.spawn((look.clone(), Pose::xyz(step * 1.5 - 6.0, 3.0, -15.0)));
            overlay.on(views.front()).text(Vec2::ZERO, 12.0, Color::WHITE, frame.number);
        },
    );
    studio.step(FRAMES as usize);
    (0..FRAMES).flat_map(|frame| ["a", "b"].map(|window| studio.picture_of(window, frame))).collect()
}

#[test]
fn all_twelve_models_give_the_same_pixels() {
    let _turn = take_turn();
    let wanted = moving_scene(Threads::Split, Phase::Staggered);
    assert!(wanted.windows(3).all(|frames| frames[0] != frames[2]), "the scene must move");
    for threads in [Threads::Serial, Threads::Paired, Threads::Split, Threads::Pipelined] {
        for phase in [Phase::Aligned, Phase::Staggered, Phase::Late] {
            assert!(moving_scene(threads, phase) == wanted, "{threads:?} + {phase:?}");
        }
    }
}

#[test]
fn only_a_pipeline_has_three_frames_at_work_at_once() {
    let _turn = take_turn();
    let server = Server::xvfb("-screen 0 320x200x24");
    let overlaps = |threads: &str| {
        stats_of(
            &server,
            SMALL,
            &format!("--frames 60 --threads {threads}"),
            "pre-cull=11ms,cull=11ms,draw=11ms",
        );
        let share_an_instant = |frames: &&[FrameRecord]| {
            let spans: [Span; 3] =
                [frames[0].windows[0].dispatch, frames[1].views[0].cull, frames[2].systems];
            spans.iter().all(|a| spans.iter().all(|b| a.start_s < b.end_s))
        };
        records(&server.desk.path("run.puffin")).windows(3).filter(share_an_instant).count()
    };
    let (pipelined, split) = (overlaps("pipelined"), overlaps("split"));
    // A stall of the machine pulls the stages apart for a while, so only some frames need overlap.
    assert!(pipelined > 0 && split == 0, "{pipelined} and {split}");
}

/// The simulated clock checks the latencies that follow from these plans.
#[test]
fn each_phase_has_its_place_against_retrace() {
    let _turn = take_turn();
    let server = Server::xvfb("-screen 0 320x200x24 -fakescreenfps 30");
    let frames_of = |rig: &str, flags: &str| {
        stats_of(&server, rig, &format!("--frames 20 {flags}"), "");
        // The first frame runs at once.
        records(&server.desk.path("run.puffin")).split_off(1)
    };
    for threads in ["serial", "paired", "split", "pipelined"] {
        for phase in ["aligned", "staggered", "late"] {
            for frame in frames_of(SMALL, &format!("--threads {threads} --phase {phase}")) {
                let (cull, dispatch) = (frame.views[0].cull, frame.windows[0].dispatch);
                let starts_s = [frame.systems.start_s, cull.start_s, dispatch.start_s];
                let due_s = [frame.wake_s, frame.cull_due_s, frame.dispatch_due_s];
                assert!(starts_s.iter().zip(due_s).all(|(start_s, due_s)| *start_s >= due_s), "{frame:?}");
                let is_placed = match phase {
                    "aligned" => frame.cull_due_s - frame.retrace_s > -1e-6,
                    "staggered" => {
                        frame.cull_due_s < frame.dispatch_due_s
                            && frame.dispatch_due_s - frame.retrace_s > -1e-6
                    }
                    // Only in a pipeline is each stage due a frame after the one before.
                    _ => frame.cull_due_s - (frame.dispatch_due_s - frame.cull_due_s) < frame.retrace_s,
                };
                assert!(is_placed && starts_s.is_sorted(), "{threads} + {phase}: {frame:?}");
            }
        }
    }
    for frame in frames_of(&format!("timing.lead_ms = 7\n{SMALL}"), "") {
        assert!((frame.retrace_s - frame.cull_due_s - 0.007).abs() < 1e-6, "{frame:?}");
    }
}

#[test]
fn under_overload_time_stays_true_and_the_load_manager_sheds_detail() {
    let _turn = take_turn();
    let rig = Rig::parse(&format!("version = 1\ntiming.min_lod_scale = 0.5\n{SMALL}")).unwrap();
    let mut app = App::with_options(rig, real_time()).unwrap();
    let cube = app.assets().add_mesh(MeshData::cuboid(Vec3::ONE)).unwrap();
    for range_m in [40.0, 70.0] {
        app.spawn((cube.clone(), Pose::xyz(0.0, 0.0, -range_m), LodRange::new(0.0, 100.0)));
    }
    app.spawn(Eye);
    app.add_systems(PreCull, || std::thread::sleep(std::time::Duration::from_millis(25)));
    (0..60).for_each(|_| assert!(app.step().unwrap()));
    app.finish().unwrap();
    let frames: Vec<_> = app.world().resource::<eyepoint::FrameLog>().iter().collect();
    let (first, last) = (frames[0], frames[59]);
    assert_eq!([first, last].map(|frame| (frame.lod_scale, frame.views[0].visible)), [(1.0, 2), (0.5, 1)]);
    // Time has followed the sleeps, and not the count of frames, which would make it one second.
    let time_s = app.world().resource::<Frame>().time_s;
    assert!(time_s > 58.0 * 0.025, "{time_s}");
}
