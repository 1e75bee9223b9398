//! Smooth motion against the true path, on a simulated clock.

mod ground;
mod jsbsim;

use eyepoint_scenegraph::{Earth, Geodetic, Pose};
use glam::DVec3;

use super::dry_run::DryRun;
use super::native_fdm::{NativeFdm, decode};
use super::{HostState, HostStatus, Link, Smoothing};

const MEAN_DELAY_S: f64 = 0.012;
const LEAD_S: f64 = 0.021;

/// Latitude, longitude, altitude, heading, pitch and roll.
type Row = [f64; 6];

fn pose_of(row: Row) -> Pose {
    Earth::default().pose_deg(row[0], row[1], row[2]).turned_deg(row[3], row[4], row[5])
}

fn altitude_of(pose: &Pose) -> f64 {
    Earth::default().altitude_m(pose.geodetic())
}

/// Version 24, with a constant time word.
fn packet(path: &impl Fn(f64) -> Row, time_s: f64, has_velocity: bool) -> Vec<u8> {
    let (row, mut bytes) = (path(time_s), vec![0; 408]);
    let mut put = |at: usize, field: &[u8]| bytes[at..at + field.len()].copy_from_slice(field);
    put(0, &24_u32.to_be_bytes());
    put(356, &1_234_567_890_u32.to_be_bytes());
    [(8, row[1].to_radians()), (16, row[0].to_radians()), (24, row[2])]
        .into_iter()
        .for_each(|(at, it)| put(at, &it.to_be_bytes()));
    let step = pose_of(path(time_s + 0.005)).position - pose_of(path(time_s - 0.005)).position;
    let feet = Geodetic::deg(row[0], row[1], 0.0).world_from_level().transpose()
        * step
        * (f64::from(has_velocity) * 100.0 / 0.3048);
    for (at, value) in [
        (44, row[3].rem_euclid(360.0).to_radians()),
        (40, row[4].to_radians()),
        (36, row[5].to_radians()),
        (76, -feet.z),
        (80, feet.x),
        (84, -feet.y),
    ] {
        put(at, &(value as f32).to_be_bytes());
    }
    bytes
}

/// 50 Hz, with ±5 ms of jitter and 2% lost.
fn rough_stream(
    path: &impl Fn(f64) -> Row,
    seconds: f64,
    seed: u64,
    has_velocity: bool,
) -> Vec<(f64, Vec<u8>)> {
    let mut random = fastrand::Rng::with_seed(seed);
    let sent = (1..(seconds * 50.0) as u32).map(|it| f64::from(it) / 50.0);
    let kept: Vec<_> = sent.filter(|_| random.f64() >= 0.02).collect();
    kept.into_iter()
        .map(|it| (it + MEAN_DELAY_S + (random.f64() - 0.5) * 0.01, packet(path, it, has_velocity)))
        .collect()
}

/// Each frame at 60 Hz: its time, the pose shown, and the status.
fn show(stream: &[(f64, Vec<u8>)], seconds: f64, smoothing: Smoothing) -> Vec<(f64, Pose, HostStatus)> {
    let link = Link { smoothing, ..Link::on_port(0) };
    let mut run = DryRun::new(&link, |ownship, world| NativeFdm::new(vec![ownship], &link, world));
    let mut stream = stream.iter().map(|it| (it.0, &it.1[..])).peekable();
    let frame = |number: u32| {
        let time_s = f64::from(number) / 60.0;
        run.frame(time_s, LEAD_S, std::iter::from_fn(|| stream.next_if(|it| it.0 + LEAD_S <= time_s)));
        (time_s, run.pose(), run.stage.world.resource::<HostStatus>().clone())
    };
    (0..(seconds * 60.0) as u32).map(frame).collect()
}

fn assert_never_backwards(frames: &[(f64, Pose, HostStatus)], path: &impl Fn(f64) -> Row) {
    for pair in frames.windows(2).filter(|it| it[0].0 > 0.2) {
        let way = pose_of(path(pair[0].0)).position - pose_of(path(pair[0].0 - 0.1)).position;
        assert!((pair[1].1.position - pair[0].1.position).dot(way) >= -1e-6, "at {} s", pair[1].0);
    }
}

/// The worst error in metres and in degrees after 3 s, over several seeds, with velocities and without.
fn worst_errors(path: impl Fn(f64) -> Row, seconds: f64, smoothing: Smoothing) -> [f64; 2] {
    let delay_s =
        MEAN_DELAY_S + if let Smoothing::Interpolate { delay_s } = smoothing { delay_s } else { 0.0 };
    let mut worst = [0.0_f64; 2];
    for seed in 0..16 {
        let stream = rough_stream(&path, seconds, seed, seed % 2 == 0);
        let frames = show(&stream, seconds, smoothing);
        assert_never_backwards(&frames, &path);
        for (time_s, shown, _) in frames.iter().filter(|it| it.0 >= 3.0) {
            let truth = pose_of(path(time_s - delay_s));
            let turn = shown.rotation.normalize().inverse() * truth.rotation;
            worst = [
                worst[0].max(shown.position.distance(truth.position)),
                worst[1].max((2.0 * turn.xyz().length().asin()).to_degrees()),
            ];
        }
        let (lost, counted) =
            ((seconds * 50.0) as u64 - 1 - stream.len() as u64, frames[frames.len() - 1].2.lost);
        assert!(
            (lost.saturating_sub(6)..=lost).contains(&counted),
            "{counted} of {lost} were counted as lost"
        );
    }
    println!("the worst errors are {:.3} m and {:.3}°", worst[0], worst[1]);
    worst
}

/// 52 m/s round a circle, through north at 5 s, rolling at 60°/s.
fn rolling_turn(time_s: f64) -> Row {
    let heading_deg = (time_s - 5.0) * 6.0;
    let (radius_m, metres) = (52.0 / 6_f64.to_radians(), Geodetic::deg(44.0, -71.0, 0.0).metres_a_degree());
    let (sin, cos) = heading_deg.to_radians().sin_cos();
    [
        44.0 + radius_m * sin / metres.y,
        -71.0 - radius_m * cos / metres.x,
        2000.0 + time_s,
        heading_deg,
        3.0,
        (time_s * 60.0 + 180.0) % 360.0 - 180.0,
    ]
}

#[test]
fn a_fast_roll_through_north_is_predicted_and_interpolated() {
    for smoothing in [Smoothing::Predict, Smoothing::Interpolate { delay_s: 0.1 }] {
        let [metres, degrees] = worst_errors(rolling_turn, 12.0, smoothing);
        assert!(metres < 0.1 && degrees < 0.5, "{smoothing:?}");
    }
    let frames = show(&rough_stream(&rolling_turn, 5.0, 0, true), 5.0, Smoothing::Off);
    assert!(frames[200..].windows(2).any(|it| it[0].1 == it[1].1), "with no smoothing, some frames repeat");
}

fn shared_flight() -> (Vec<u8>, Vec<Vec<f64>>) {
    let folder = std::path::Path::new(&std::env::var_os("EYEPOINT_SHARED").unwrap()).join("hosts");
    let text = std::fs::read_to_string(folder.join("flight.csv")).unwrap();
    let rows =
        text.lines().skip(1).map(|line| line.split(',').map(|it| it.parse().unwrap()).collect()).collect();
    (std::fs::read(folder.join("flight.bin")).unwrap(), rows)
}

#[test]
#[ignore = "needs EYEPOINT_SHARED"]
fn the_recorded_flight_decodes_to_its_own_log_in_both_versions() {
    let (bytes, rows) = shared_flight();
    assert_eq!((bytes.len(), rows.len()), (1800 * 408, 1800));
    let position = |row: &[f64]| Geodetic::deg(row[1], row[2], row[3]).position();
    for (at, (packet, row)) in bytes.chunks(408).zip(&rows).enumerate() {
        let state = decode(packet).unwrap();
        let values = state.place.iter().chain(&state.attitude_deg).zip(&row[1..]);
        assert!(
            values
                .zip([1e-9, 1e-9, 1e-4, 1e-5, 1e-5, 1e-5])
                .all(|((got, wanted), most)| (got - wanted).abs() <= most),
            "{state:?}"
        );
        if let Some([before, _, after]) = rows.get(at.wrapping_sub(1)..at + 2) {
            let velocity = Geodetic::deg(row[1], row[2], 0.0).world_from_level().transpose()
                * (position(after) - position(before))
                * 30.0;
            assert!(state.velocity.distance(velocity) < 0.002, "{velocity}, {state:?}");
        }
        let longer = [&25_u32.to_be_bytes(), &packet[4..304], &[0xff; 144], &packet[304..]].concat();
        assert_eq!(decode(&longer).unwrap(), state);
    }
}

#[test]
#[ignore = "needs EYEPOINT_SHARED"]
fn the_recorded_flight_is_smooth_at_50_hz_with_jitter_and_loss() {
    let (_, rows) = shared_flight();
    let path = |time_s: f64| {
        let at = (time_s * 60.0).clamp(0.0, 1798.0);
        std::array::from_fn(|column| {
            let [from, to] = [0, 1].map(|next| rows[at as usize + next][column + 1]);
            from + (to - from) * at.fract()
        })
    };
    let [metres, degrees] = worst_errors(path, 29.0, Smoothing::Predict);
    assert!(metres < 0.1 && degrees < 0.1);
}

#[test]
fn a_host_that_stalls_stops_prediction_and_is_followed_again_without_a_step_back() {
    // It carries on from where it was, as one under a debugger does.
    let mut stream = rough_stream(&rolling_turn, 9.0, 1, true);
    stream.iter_mut().filter(|it| it.0 > 4.0).for_each(|it| it.0 += 0.8);
    let frames = show(&stream, 9.5, Smoothing::Predict);
    let at = |time_s: f64| &frames[(time_s * 60.0) as usize];
    assert_eq!(
        [0.0, 4.2, 4.4, 5.0].map(|it| at(it).2.state),
        [HostState::Waiting, HostState::Live, HostState::Quiet, HostState::Live]
    );
    assert_eq!(at(4.4).1, at(4.75).1);
    assert!((at(4.4).1.position.distance(at(4.0).1.position) - 52.0 * 0.26).abs() < 2.0);
    assert_never_backwards(&frames, &rolling_turn);
    assert!(at(9.0).1.position.distance(pose_of(rolling_turn(8.2 - MEAN_DELAY_S)).position) < 0.1);
}

#[test]
fn a_reposition_is_a_jump_with_no_overshoot() {
    let path = |time_s: f64| {
        let mut row = rolling_turn(time_s);
        row[0] += if time_s > 4.01 { 0.5 } else { 0.0 };
        row
    };
    for (time_s, shown, _) in
        show(&rough_stream(&path, 6.0, 2, true), 6.0, Smoothing::Predict).into_iter().skip(180)
    {
        let off_m = |north_deg: f64| {
            let [latitude, longitude, altitude, ..] = rolling_turn(time_s - MEAN_DELAY_S);
            shown
                .position
                .distance(Earth::default().pose_deg(latitude + north_deg, longitude, altitude).position)
        };
        assert!(
            off_m(0.0).min(off_m(0.5)) < 1.0,
            "at {time_s} s: {}",
            DVec3::new(off_m(0.0), off_m(0.5), 0.0)
        );
    }
}

#[test]
fn rounding_does_not_decide_in_which_frame_a_host_is_found_quiet() {
    let (link, bytes) = (Link::on_port(0), packet(&|_| [10.0, 20.0, 100.0, 0.0, 0.0, 0.0], 0.0, false));
    for rounding_s in [-1e-9, 1e-9] {
        let mut run = DryRun::new(&link, |ownship, world| NativeFdm::new(vec![ownship], &link, world));
        run.frame(0.0, 0.0, [(0.0, &bytes[..])].into_iter());
        let quiet = (1..30).find(|&frame| {
            run.frame(f64::from(frame) / 60.0 + rounding_s, 0.0, std::iter::empty());
            run.stage.world.resource::<HostStatus>().state == HostState::Quiet
        });
        assert_eq!(quiet, Some(16));
    }
}
