//! The example's circuit, flown by the real JSBSim, which `./dev test` installs.

use std::io::{Read, Write};
use std::net::UdpSocket;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use glam::DVec3;

use super::LEAD_S;
use super::ground::{above_runway_m, airfield, roughen, show, worst_jolt_m};
use crate::link::native_fdm::decode;
use crate::link::{Link, Smoothing};

/// The c172p's tyres with the struts extended, in metres right, up and back from its centre of gravity.
const TYRES: [DVec3; 3] =
    [DVec3::new(0.02, -1.44, -1.24), DVec3::new(-1.07, -1.34, 0.41), DVec3::new(1.11, -1.34, 0.41)];

/// Runs a script for one datagram's worth of steps for each byte that it reads, and echoes the byte.
const STEPPER: &str = "import jsbsim, os
fdm = jsbsim.FGFDMExec(None)
fdm.load_script(os.path.abspath('circuit.xml'))
fdm.run_ic()
while os.read(0, 1) and fdm.run() and fdm.run(): os.write(2, b'.')";

/// Its datagrams, at 60 Hz. It runs in step with a link, which may send it our ground as the manual says.
fn fly(elevation_ft: f64, replies: bool) -> Vec<Vec<u8>> {
    let bind = || UdpSocket::bind("127.0.0.1:0").unwrap();
    let (folder, socket, input) = (tempfile::tempdir().unwrap(), bind(), bind().local_addr().unwrap());
    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let read =
        |path: &str| std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap();
    let (manual, mut script) =
        (read("../../docs/hosts.md"), read("../../examples/scenes/jsbsim-circuit.xml"));
    let element = manual.split("```xml").nth(1).and_then(|it| it.split("```").next()).filter(|_| replies);
    for (old, new) in [
        ("\"5550\"", format!("\"{}\"", socket.local_addr().unwrap().port())),
        ("\"1043\">ic/terrain", format!("\"{elevation_ft}\">ic/terrain")),
        ("</run>", format!("</run>{}", element.unwrap_or("").replace("5139", &input.port().to_string()))),
    ] {
        assert!(script.contains(old));
        script = script.replace(old, &new);
    }
    std::fs::write(folder.path().join("circuit.xml"), script).unwrap();

    // The tests are in `debug/deps`, below the target folder.
    let mut python =
        Command::new(std::env::current_exe().unwrap().ancestors().nth(3).unwrap().join("jsbsim/bin/python"));
    python
        .args(["-c", STEPPER])
        .current_dir(&folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let mut jsbsim = python.spawn().expect("`./dev test` has installed JSBSim");
    let (mut go, mut done) = (jsbsim.stdin.take().unwrap(), jsbsim.stderr.take().unwrap());
    let (mut run, mut sent) =
        (airfield(&Link { reply: replies.then_some(input), ..Link::on_port(0) }), Vec::new());
    let mut echo = [0];
    while go.write_all(b".").and_then(|()| done.read_exact(&mut echo)).is_ok() {
        assert_eq!(&echo, b".", "{}", std::io::read_to_string(&mut done).unwrap());
        let (mut bytes, time_s) = (vec![0; 408], sent.len() as f64 / 60.0);
        socket.recv(&mut bytes).unwrap();
        let (_, message) = run.frame(time_s + LEAD_S, LEAD_S, [(time_s, &bytes[..])].into_iter());
        if !message.is_empty() {
            socket.send_to(&message, input).unwrap();
        }
        sent.push(bytes);
    }
    assert!(jsbsim.wait().unwrap().success());
    sent
}

#[test]
#[ignore = "needs the programs that `./dev test` installs"]
fn the_example_takes_off_from_our_runway_flies_a_circuit_and_lands_on_it() {
    for (elevation_ft, replies, latched_m) in [(1043.0, false, 0.0), (0.0, false, 318.2), (1035.0, true, 0.0)]
    {
        let sent = fly(elevation_ft, replies);
        let states: Vec<_> = sent.iter().map(|it| decode(it).unwrap()).collect();
        let stream = roughen(sent.iter().zip(0..).map(|(it, at)| (f64::from(at) / 60.0, it.clone())));
        let frames = show(&stream, Smoothing::Predict);
        let (mut rolling, mut worst_m, mut aloft) = ([0; 2], 0.0_f64, 0);
        for (time_s, pose) in &frames {
            let at = (time_s * 60.0).round() as usize;
            let single =
                |offset: usize| f64::from(f32::from_be_bytes(*sent[at][offset..].first_chunk().unwrap()));
            for (wheel, tyre) in TYRES.into_iter().enumerate() {
                let squat_m = single(344 + 4 * wheel) * 0.3048;
                let height_m = above_runway_m(pose.position + pose.rotation * (tyre + DVec3::Y * squat_m));
                worst_m = worst_m.max(if squat_m > 0.0 { height_m.abs() } else { 0.0 });
            }
            rolling[usize::from(aloft > 0)] += usize::from(states[at].is_on_wheels);
            // The downwind leg.
            if states[at].place[0] > 44.378 {
                let off_m = super::altitude_of(pose) - states[at].place[2];
                assert!((off_m - latched_m).abs() < 0.1, "{off_m} m off at {time_s} s");
                aloft += 1;
            }
        }
        let jolt_m = worst_jolt_m(&frames);
        println!(
            "ground at {elevation_ft} ft, replies {replies}: wheels within {worst_m:.3} m, and jolts of {jolt_m:.4} m"
        );
        assert!(rolling.into_iter().chain([aloft]).all(|it| it > 1000), "{rolling:?}, {aloft}");
        assert!(worst_m < 0.05 && jolt_m < 0.025);
        // It has stopped on the pavement.
        let last = &states[states.len() - 1];
        let share = (last.place[1] + 71.55345) / 0.015281;
        let aside_m = (last.place[0] - 44.367281 - share * 0.000547) * 111_125.0;
        let off_m = last.ground_m().unwrap() + latched_m - (318.0 + 8.0 * share);
        assert_eq!(off_m.abs() < 0.1, replies, "its own ground ends {off_m} m from ours");
        assert!(
            last.velocity.length() < 0.1 && (0.2..0.9).contains(&share) && aside_m.abs() < 8.0,
            "{last:?}"
        );
    }
}
