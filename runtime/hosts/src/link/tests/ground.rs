//! An aircraft on its host's ground, against a runway's geometry on paper.

use eyepoint_scenegraph::{Earth, Geodetic, Geoid, Pose, QuerySources};
use eyepoint_world::{Runway, Terrain};
use glam::{DVec2, DVec3, FloatExt};

use super::{LEAD_S, MEAN_DELAY_S, Row, altitude_of, packet, pose_of};
use crate::link::dry_run::DryRun;
use crate::link::native_fdm::NativeFdm;
use crate::link::{Link, Smoothing};

/// Whitefield's, which climbs 8 m in 1,220.
const THRESHOLDS: [[f64; 3]; 2] = [[44.367281, -71.55345, 318.0], [44.367828, -71.538169, 326.0]];
const LENGTH_M: f64 = 1219.5;
/// The centre of gravity is this high on its wheels.
const GEAR_M: f64 = 1.3;

fn thresholds() -> [DVec3; 2] {
    THRESHOLDS.map(|it| Earth::default().pose_deg(it[0], it[1], it[2]).position)
}

/// How far a position is above the line between the thresholds.
pub(super) fn above_runway_m(position: DVec3) -> f64 {
    let [first, second] = thresholds();
    let up = Geodetic::of(first.midpoint(second)).up();
    (position - first).dot(up.reject_from(second - first).normalize())
}

/// Rises by 100 m with each 0.1° to the north, and is at 318 m by the runway.
fn terrain_m(latitude_deg: f64) -> f64 {
    318.0 + (latitude_deg - THRESHOLDS[0][0]) * 1000.0
}

pub(super) fn airfield(link: &Link) -> DryRun {
    DryRun::new(link, |ownship, world| {
        let runway = Runway::new(thresholds(), 23.0);
        world.spawn((runway.site(Some(&Earth::default())).0, runway.pavement()));
        let corners = [Geodetic::deg(44.0, -72.0, 0.0), Geodetic::deg(45.0, -71.0, 0.0)];
        let heights_m = [45.0, 45.0, 44.0, 44.0].map(|it| terrain_m(it) as f32).into();
        let terrain = Terrain::from_heights(corners, 2, heights_m).unwrap();
        world.resource_mut::<QuerySources>().terrain =
            Some(terrain.shaped(Earth::default(), Vec::new()).query_source());
        world.insert_resource(terrain);
        NativeFdm::new(vec![ownship], link, world)
    })
}

/// A place from the first threshold, level and facing along the runway.
fn row(along_m: f64, north_m: f64, altitude_m: f64) -> Row {
    let between = |at: usize| THRESHOLDS[0][at].lerp(THRESHOLDS[1][at], along_m / LENGTH_M);
    [between(0) + north_m / 111_125.0, between(1), altitude_m, 87.14, 0.0, 0.0]
}

/// With its height above ground, and weight on its wheels if that is low enough.
fn datagram(path: &impl Fn(f64) -> Row, time_s: f64, height_m: f64) -> Vec<u8> {
    let mut bytes = packet(path, time_s, true);
    bytes[32..36].copy_from_slice(&(height_m as f32).to_be_bytes());
    if (0.1..=GEAR_M + 1e-3).contains(&height_m) {
        (bytes[307], bytes[315]) = (3, 1);
        bytes[348..352].copy_from_slice(&0.14_f32.to_be_bytes());
    }
    bytes
}

/// Real struts are never quite still while the aircraft moves.
fn tremor_m(time_s: f64) -> f64 {
    1e-4 * time_s.sin()
}

/// 50 Hz, with ±5 ms of jitter and 2% lost. `ground_m` is the host's own, by time.
fn stream(path: impl Fn(f64) -> Row, ground_m: impl Fn(f64) -> f64, seconds: f64) -> Vec<(f64, Vec<u8>)> {
    roughen((1..(seconds * 50.0) as u32).map(|it| f64::from(it) / 50.0).map(|time_s| {
        (time_s, datagram(&path, time_s, path(time_s)[2] - ground_m(time_s) + tremor_m(time_s)))
    }))
}

pub(super) fn roughen(sent: impl Iterator<Item = (f64, Vec<u8>)>) -> Vec<(f64, Vec<u8>)> {
    let mut random = fastrand::Rng::with_seed(3);
    let arrive = |(time_s, bytes)| {
        (random.f64() >= 0.02).then(|| (time_s + MEAN_DELAY_S + (random.f64() - 0.5) * 0.01, bytes))
    };
    sent.filter_map(arrive).collect()
}

/// Each frame at 60 Hz from 0.2 s on: the host's time that it shows, and the pose.
pub(super) fn show(stream: &[(f64, Vec<u8>)], smoothing: Smoothing) -> Vec<(f64, Pose)> {
    let (mut run, end_s) = (airfield(&Link { smoothing, ..Link::on_port(0) }), stream[stream.len() - 1].0);
    let mut stream = stream.iter().map(|it| (it.0, &it.1[..])).peekable();
    let delay_s =
        MEAN_DELAY_S + if let Smoothing::Interpolate { delay_s } = smoothing { delay_s } else { 0.0 };
    let frame = |number: u32| {
        let time_s = f64::from(number) / 60.0;
        run.frame(time_s, LEAD_S, std::iter::from_fn(|| stream.next_if(|it| it.0 + LEAD_S <= time_s)));
        (time_s - delay_s, run.pose())
    };
    (0..(end_s * 60.0) as u32).map(frame).filter(|it| it.0 > 0.2).collect()
}

/// The most by which one frame's rise differs from that of the frame before.
pub(super) fn worst_jolt_m(frames: &[(f64, Pose)]) -> f64 {
    let heights_m: Vec<_> = frames.iter().map(|it| altitude_of(&it.1)).collect();
    heights_m.windows(3).map(|it| (it[0] - 2.0 * it[1] + it[2]).abs()).fold(0.0, f64::max)
}

/// A ramp from 0 whose corner is rounded off over `width`.
fn ease(value: f64, width: f64) -> f64 {
    if value < width { value.max(0.0).powi(2) / (2.0 * width) } else { value - width / 2.0 }
}

/// Parked for 2 s, then along the whole runway at 40 m/s, and away in a climb: how far along, and how high.
fn take_off(time_s: f64) -> (f64, f64) {
    let along_m = 40.0 * ease(time_s - 2.0, 10.0);
    (along_m, GEAR_M + 0.08 * ease(along_m - LENGTH_M, 100.0))
}

#[test]
fn the_wheels_stay_on_a_sloping_runway_whatever_the_level_of_the_hosts_ground() {
    for (ground_m, latched_m) in [(318.0, 0.0), (327.0, 0.0), (289.0, 0.0), (0.0, 318.0), (1000.0, -682.0)] {
        let path = |time_s: f64| row(take_off(time_s).0, 0.0, ground_m + take_off(time_s).1);
        for smoothing in [Smoothing::Predict, Smoothing::Interpolate { delay_s: 0.1 }] {
            let frames = show(&stream(path, |_| ground_m, 70.0), smoothing);
            for (time_s, pose) in &frames {
                let (along_m, case) =
                    (take_off(*time_s).0, format!("{ground_m} m, {smoothing:?}, {time_s} s"));
                if along_m <= LENGTH_M {
                    // An airliner's nose wheel is that far ahead.
                    for ahead_m in [0.0, 25.0] {
                        let wheel = pose.position + pose.forward() * ahead_m - pose.up() * GEAR_M;
                        assert!(above_runway_m(wheel).abs() < 0.02, "{case}: {}", above_runway_m(wheel));
                    }
                } else if along_m > LENGTH_M + 1040.0 {
                    let off_m = altitude_of(pose) - path(*time_s)[2];
                    assert!((off_m - latched_m).abs() < 0.02, "{case}: {off_m}");
                }
            }
            assert!(worst_jolt_m(&frames) < 0.01, "{ground_m} m, {smoothing:?}: {}", worst_jolt_m(&frames));
        }
    }
}

/// How far above its sent altitude a host is shown, in the last frame.
fn last_offset_m(path: &impl Fn(f64) -> Row, height_m: impl Fn(f64) -> f64) -> f64 {
    let sent = (1..100).map(|it| f64::from(it) / 50.0).map(|it| (it, datagram(path, it, height_m(it))));
    let (time_s, pose) = show(&roughen(sent), Smoothing::Predict).pop().unwrap();
    altitude_of(&pose) - path(time_s)[2]
}

#[test]
fn elsewhere_the_altitude_is_as_sent() {
    // High over the runway with JSBSim's default ground; low beside it; and inside the hill to the north.
    for (north_m, altitude_m, ground_m) in
        [(0.0, 2300.0, 0.0), (0.0, 350.0, 0.0), (-1100.0, 340.0, 318.0), (9e3, 360.0, 318.0)]
    {
        let path = |time_s: f64| row(500.0 + 50.0 * time_s, north_m, altitude_m + time_s);
        let off_m = last_offset_m(&path, |time_s| path(time_s)[2] - ground_m);
        assert!(off_m.abs() < 0.01, "{north_m} m north at {altitude_m} m: {off_m}");
    }
}

#[test]
fn a_start_away_from_runways_is_latched_only_if_it_is_over_30_m_off() {
    let ours_m = terrain_m(row(0.0, 5000.0, 0.0)[0]);
    for (off_m, latched_m) in [(29.0, 0.0), (-29.0, 0.0), (31.0, 31.0), (-31.0, -31.0), (ours_m, ours_m)] {
        let got_m = last_offset_m(&|_| row(0.0, 5000.0, ours_m - off_m + GEAR_M), |_| GEAR_M);
        assert!((got_m - latched_m).abs() < 0.01, "{off_m} m off: {got_m}");
    }
}

#[test]
fn a_height_word_that_is_unknown_or_never_changes_is_left_alone() {
    for word_m in [0.0, GEAR_M, 5.0, -9999.0, f64::NAN, f64::INFINITY] {
        for altitude_m in [GEAR_M, 319.3] {
            let off_m = last_offset_m(&|time_s| row(900.0 + 20.0 * time_s, 0.0, altitude_m), |_| word_m);
            assert!(off_m.abs() < 0.01, "{word_m} at {altitude_m} m: {off_m}");
        }
    }
    assert!(last_offset_m(&|_| row(900.0, 0.0, 319.3), |time_s| -9000.0 - time_s).abs() < 0.01);
}

#[test]
fn prediction_does_not_carry_a_hard_landing_through_the_runway() {
    // It stands, hops 20 m, and comes down at 4 m/s. Its datagrams stop for a while just before it touches.
    let height_m = |time_s: f64| GEAR_M + (20.0 - 4.0 * (time_s - 12.0).abs()).max(0.0);
    let mut stream = stream(|it| row(30.0 * ease(it - 1.0, 4.0), 0.0, height_m(it)), |_| 0.0, 19.0);
    stream.retain(|it| !(16.95..17.3).contains(&it.0));
    let lowest_m =
        show(&stream, Smoothing::Predict).iter().map(|it| above_runway_m(it.1.position)).fold(9.0, f64::min);
    assert!((lowest_m - GEAR_M).abs() < 0.01, "{lowest_m}");
}

#[test]
fn a_host_with_terrain_of_its_own_lands_on_ours_and_its_bumps_do_not_show() {
    // Its runway is level at 315 m, with hillocks of 10 m before it.
    let along_m = |time_s: f64| 35.0 * time_s - 2000.0;
    let ground_m = |time_s: f64| 315.0 - 5.0 * (1.0 - ((along_m(time_s) + 100.0).min(0.0) / 30.0).cos());
    let path =
        |time_s: f64| row(along_m(time_s), 0.0, 315.0 + GEAR_M + 0.05 * ease(400.0 - along_m(time_s), 150.0));
    let frames = show(&stream(path, ground_m, 90.0), Smoothing::Predict);
    for (time_s, pose) in frames.iter().filter(|it| it.0 > 1.0) {
        match along_m(*time_s) {
            ..-90.0 => assert!((altitude_of(pose) - path(*time_s)[2]).abs() < 0.02, "at {time_s} s"),
            400.0.. => assert!((above_runway_m(pose.position) - GEAR_M).abs() < 0.05, "at {time_s} s"),
            _ => {}
        }
    }
    assert!(worst_jolt_m(&frames[60..]) < 0.01, "{}", worst_jolt_m(&frames[60..]));
}

#[test]
fn the_constant_offset_outlasts_a_pause_and_a_reposition_but_not_its_host() {
    let (mut run, mut time_s) = (airfield(&Link { smoothing: Smoothing::Off, ..Link::on_port(0) }), 0.0);
    let mut offset_m = |silence_s: f64, along_m: f64, ground_m: f64, height_m: f64| {
        time_s += silence_s;
        for wobble_m in [-1e-4, -2e-4, 0.0] {
            time_s += 0.02;
            let bytes = datagram(&|_| row(along_m, 0.0, ground_m + height_m), 0.0, height_m + wobble_m);
            run.frame(time_s + LEAD_S, LEAD_S, [(time_s, &bytes[..])].into_iter());
        }
        (altitude_of(&run.pose()) - ground_m - height_m).round()
    };
    assert_eq!(offset_m(0.0, 0.0, 0.0, GEAR_M), 318.0);
    assert_eq!(offset_m(0.0, -5000.0, 0.0, 400.0), 318.0, "put on final");
    assert_eq!(offset_m(60.0, -5000.0, 0.0, 400.0), 318.0, "paused");
    assert_eq!(offset_m(60.0, 9000.0, 0.0, 2300.0), 0.0, "another, which starts in the air");
    assert_eq!(offset_m(1.0, LENGTH_M, 100.0, GEAR_M), 226.0, "another, on the ground");
    assert_eq!(offset_m(1.0, 0.0, 318.0, GEAR_M), 0.0, "another, whose ground matches");
}

/// Flies a host that takes what it is sent for its ground, and rides on that or above it. Gives each step's ground.
fn obey(first_ground_m: f64, seconds: f64, fly: impl Fn(f64) -> (f64, f64)) -> Vec<(f64, Pose)> {
    let reply = Some(Link::on_port(5139).listen);
    let (mut run, mut ground_m) = (airfield(&Link { reply, ..Link::on_port(0) }), first_ground_m);
    let step = |number: u32| {
        let time_s = f64::from(number) / 60.0;
        let altitude_m = fly(time_s).1.max(ground_m + GEAR_M);
        let bytes =
            datagram(&|it| row(0.0, fly(it).0, altitude_m), time_s, altitude_m - ground_m + tremor_m(time_s));
        let (_, message) = run.frame(time_s + LEAD_S, LEAD_S, [(time_s, &bytes[..])].into_iter());
        if let Some(feet) = str::from_utf8(&message).unwrap().strip_prefix("0,") {
            ground_m = feet.parse::<f64>().unwrap() * 0.3048;
        }
        (ground_m, run.pose())
    };
    let steps = (0..(seconds * 60.0) as u32).map(step).collect();
    assert!(
        run.frame(seconds + 1.0, LEAD_S, std::iter::empty()).1.is_empty(),
        "a silent host is sent nothing"
    );
    steps
}

#[test]
fn a_host_that_is_sent_our_ground_comes_to_stand_on_it_with_no_step_under_its_wheels() {
    // It taxies up the hill, far from the runway.
    let ours_m = terrain_m(row(0.0, 5000.0, 0.0)[0]);
    for first_m in [ours_m, ours_m - 1.0, ours_m + 1.0, 0.0] {
        let steps = obey(first_m, 25.0, |time_s| (5000.0 + 10.0 * ease(time_s - 1.0, 4.0), -1000.0));
        assert!(
            (steps[0].0 - first_m).abs() < 0.002
                && steps.windows(2).all(|it| (it[1].0 - it[0].0).abs() < 0.003)
        );
        let place = steps[steps.len() - 1].1.geodetic();
        assert!(
            (Earth::default().altitude_m(place) - terrain_m(place.latitude_deg) - GEAR_M).abs() < 0.02,
            "from {first_m} m: {place:?}"
        );
    }
    // One that starts in the air has it at once, and is shown as it says.
    let steps = obey(0.0, 0.2, |_| (5000.0, 1000.0));
    assert!((steps[2].0 - ours_m).abs() < 0.001);
    assert!(steps[11].1.position.distance(pose_of(row(0.0, 5000.0, 1000.0)).position) < 0.001);
}

#[test]
fn each_of_two_runways_has_its_own_level_and_a_geoid_moves_neither() {
    let link =
        Link { smoothing: Smoothing::Off, reply: Some(Link::on_port(5139).listen), ..Link::on_port(0) };
    // The second is level, 150 m to the north. Sea level is 40 m below EGM96's, which is more than a latch needs.
    let sea_level_m =
        f64::from(Earth::default().sea_level_m(THRESHOLDS[1][0], THRESHOLDS[1][1]) as f32 - 40.0);
    for (north_m, height_m) in [(0.0, 326.0), (150.0, 335.0)] {
        let mut run = airfield(&link);
        let other = Runway::new([0.0, LENGTH_M].map(|it| pose_of(row(it, 150.0, 335.0)).position), 23.0);
        run.stage.world.spawn((other.site(Some(&Earth::default())).0, other.pavement()));
        run.stage.world.insert_resource(Earth::from(Geoid {
            north_west_deg: DVec2::new(0.0, 90.0),
            step_deg: DVec2::splat(90.0),
            columns: 4,
            heights_m: vec![sea_level_m as f32; 12],
        }));
        let bytes = datagram(&|_| row(LENGTH_M, north_m, 370.0 + GEAR_M), 0.0, GEAR_M);
        let (_, message) = run.frame(LEAD_S, LEAD_S, [(0.0, &bytes[..])].into_iter());
        assert!((altitude_of(&run.pose()) - height_m - GEAR_M).abs() < 0.01, "{:?}", run.pose().geodetic());
        assert_eq!(str::from_utf8(&message).unwrap(), "0,1213.9108");
        // Far from both it is as sent, so nothing was latched.
        let bytes = datagram(&|_| row(0.0, -9000.0, 870.0), 0.0, 500.0);
        run.frame(0.1 + LEAD_S, LEAD_S, [(0.1, &bytes[..])].into_iter());
        assert!((run.pose().geodetic().height_m - sea_level_m - 870.0).abs() < 0.001);
    }
}
