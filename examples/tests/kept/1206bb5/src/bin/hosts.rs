//! The `hosts` benchmark: packet to retrace with a synchronous CIGI host, and the cost of an asynchronous one's entities.

use std::error::Error;
use std::io::Read;
use std::net::{SocketAddr, UdpSocket};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use clap::Parser;
use eyepoint::prelude::*;
use eyepoint::{FrameLog, FrameRecord, HostEntity, HostState, HostStatus};
use eyepoint_examples::cigi::{EntityControl, Message, Packet};
use eyepoint_examples::glb::glb;
use serde_json::{Value, json};

const ENTITIES_A_DATAGRAM: u16 = 1000;
/// Just off the display's rate, so that datagrams come at every phase of the frame.
const HOST_HZ: f64 = 61.0;
const WARM_UP_S: f64 = 2.0;

/// Prints the figures as JSON. With a display, its retraces are real; without, the clock runs free.
#[derive(Parser)]
struct Arguments {
    /// How long each case runs.
    #[arg(long, default_value_t = 20.0)]
    seconds: f64,
    /// How long the synchronous host thinks before it answers.
    #[arg(long, default_value_t = 2.0)]
    response_ms: f64,
    /// How many entities the asynchronous host moves in each of its frames.
    #[arg(long, default_value_t = 5000)]
    entities: u16,
    /// Runs one case's image generator.
    #[arg(long, hide = true)]
    case: Option<String>,
    /// Runs that case's host, and prints its port.
    #[arg(long, hide = true)]
    host: bool,
}

/// It answers each Start of Frame with an altitude that is the frame's number.
fn answer(socket: &UdpSocket, response: Duration) -> std::io::Result<()> {
    let mut buffer = [0; 2048];
    for frame in 1.. {
        let (length, image_generator) = socket.recv_from(&mut buffer)?;
        let Some(its_frame) = Packet::all(&buffer[..length]).next().map(|it| u32::from_ne_bytes(it.field(8)))
        else {
            continue;
        };
        std::thread::sleep(response);
        let mut message = Message::new(true, frame, its_frame, None);
        message
            .add_entity(EntityControl { place: [44.0, -71.0, its_frame.into()], ..EntityControl::default() });
        socket.send_to(&message.0, image_generator)?;
    }
    Ok(())
}

/// Returns how many datagrams it sent.
fn stream(socket: &UdpSocket, to: SocketAddr, entities: u16, seconds: f64) -> std::io::Result<u32> {
    let (start, mut sent) = (Instant::now(), 0);
    for time_s in (0..(seconds * HOST_HZ) as u32).map(|tick| f64::from(tick) / HOST_HZ) {
        let message = |first: u16| {
            sent += 1;
            let mut message = Message::new(true, sent, 0, Some(time_s));
            for id in first..entities.min(first.saturating_add(ENTITIES_A_DATAGRAM)) {
                let (sin, cos) = (time_s * 0.3 + f64::from(id)).sin_cos();
                let place = [
                    44.0 + f64::from(id / 70) * 1e-3 + 1e-3 * sin,
                    -71.0 + f64::from(id % 70) * 1e-3 + 1e-3 * cos,
                    500.0,
                ];
                message.add_entity(EntityControl {
                    id,
                    kind: id.min(1),
                    place,
                    attitude_deg: [10.0, 0.0, (time_s * 17.0 + f64::from(id)) as f32 % 360.0],
                });
            }
            message
        };
        let messages: Vec<_> = (0..entities).step_by(ENTITIES_A_DATAGRAM.into()).map(message).collect();
        std::thread::sleep(Duration::from_secs_f64(time_s).saturating_sub(start.elapsed()));
        messages.iter().try_for_each(|it| socket.send_to(&it.0, to).map(drop))?;
    }
    Ok(sent)
}

fn spread_ms(values_s: impl Iterator<Item = f64>) -> Value {
    let mut values_s: Vec<_> = values_s.collect();
    values_s.sort_by(f64::total_cmp);
    json!(
        [50, 99]
            .map(|percent| values_s.get(values_s.len() * percent / 100).map(|it| (it * 1e6).round() / 1e3))
    )
}

fn measure(case: &str, seconds: f64) -> Result<Value, Box<dyn Error>> {
    let mut host = Command::new(std::env::current_exe()?)
        .args(std::env::args_os().skip(1))
        .arg("--host")
        .stdout(Stdio::piped())
        .spawn()?;
    let (mut said, mut port) = (host.stdout.take().ok_or("no pipe")?, [0; 5]);
    said.read_exact(&mut port)?;
    let (folder, is_synchronous) = (tempfile::tempdir()?, ["late", "staggered"].contains(&case));
    std::fs::write(
        folder.path().join("box.glb"),
        glb(&[("box", Vec3::ZERO, MeshData::cuboid(Vec3::splat(5.0)).colored(Color::WHITE))]),
    )?;
    let model = if case == "entities with models" {
        "model.box = { file = 'box.glb', entity_types = [1] }"
    } else {
        ""
    };
    let link = format!(
        "host = {{ protocol = 'cigi', listen = 0, banner = false, reply = '{}' }}",
        str::from_utf8(&port)?
    );
    std::fs::write(
        folder.path().join("scene.toml"),
        format!("version = 1\nenvironment.background = [0, 0, 0]\n{link}\n{model}"),
    )?;

    let mut options = Options::default();
    options.headless =
        !is_synchronous || std::env::var_os("DISPLAY").or(std::env::var_os("WAYLAND_DISPLAY")).is_none();
    let phase = if is_synchronous { case } else { "staggered" };
    let rig = format!(
        "version = 1\nwindow.main.size = [160, 90]\ntiming.phase = '{phase}'\nrecorder.seconds = {}",
        (seconds + 5.0).min(600.0)
    );
    let mut app = App::with_options(Rig::parse(&rig)?, options)?;
    app.add_scene(Scene::load(folder.path().join("scene.toml"))?);
    let (mut frames, mut own_poses, mut ownships) = (0, 0, app.world_mut().query::<(&HostEntity, &Pose)>());
    while app.step()? {
        let (frame, state) = (*app.world().resource::<Frame>(), app.world().resource::<HostStatus>().state);
        if is_synchronous && frame.time_s > WARM_UP_S {
            // Start of Frame counts from 1.
            own_poses += u32::from(
                ownships.single(app.world())?.1.geodetic().height_m.round() as u64 == frame.number + 1,
            );
            frames += 1;
        }
        if frame.time_s > seconds + WARM_UP_S && (is_synchronous || state != HostState::Live) {
            break;
        }
    }
    let (stats, status) = (app.finish()?, app.world().resource::<HostStatus>().clone());
    let first_s = app.world().resource::<FrameLog>().iter().next().map_or(0.0, |it| it.wake_s);
    let records = app
        .world()
        .resource::<FrameLog>()
        .iter()
        .filter(|it| it.wake_s > first_s + WARM_UP_S && it.packet_latency_s().is_some());
    let of = |value: fn(&FrameRecord) -> Option<f64>| spread_ms(records.clone().filter_map(value));
    let mut figures = json!({ "renderer": stats.renderer, "timing_source": stats.timing_source, "period_ms": stats.period_ms, "missed": stats.missed, "taken_for_synchronous": status.is_synchronous });
    figures["packet_to_retrace_ms"] = of(FrameRecord::packet_latency_s);
    if is_synchronous {
        host.kill()?;
        (figures["frames"], figures["with_their_own_pose"]) = (frames.into(), own_poses.into());
        figures["wait_ms"] = of(|it| Some(it.host?.wait.duration_s()));
    } else {
        (figures["datagrams_sent"], figures["datagrams_applied"]) =
            (std::io::read_to_string(said)?.trim().parse()?, status.datagrams.into());
        figures["pre_cull_ms"] = of(|it| Some(it.pre_cull_s()));
        figures["applying_before_the_wake_up_ms"] = of(|it| Some(it.host?.early_s));
        figures["of_which_commit_ms"] = of(|it| Some(it.commit.duration_s()));
    }
    host.wait()?;
    Ok(figures)
}

pub fn main() -> Result<(), Box<dyn Error>> {
    let Arguments { seconds, response_ms, entities, case, host } = Arguments::parse();
    match case {
        Some(case) if host => {
            let socket = UdpSocket::bind("127.0.0.1:0")?;
            socket.set_read_timeout(Some(Duration::from_secs(30)))?;
            println!("{:05}", socket.local_addr()?.port());
            if case.starts_with("entities") {
                println!(
                    "{}",
                    stream(&socket, socket.recv_from(&mut [0; 2048])?.1, entities, seconds + WARM_UP_S)?
                );
            } else {
                answer(&socket, Duration::from_secs_f64(response_ms / 1e3))?;
            }
        }
        Some(case) => println!("{}", measure(&case, seconds)?),
        None => {
            for case in ["late", "staggered", "entities", "entities with models"] {
                let mut run = Command::new(std::env::current_exe()?);
                run.args(std::env::args_os().skip(1))
                    .args(["--case", case])
                    .env("GALLIUM_NOOP", if case.starts_with("entities") { "1" } else { "0" });
                let output = run.output()?;
                let figures: Value = serde_json::from_slice(&output.stdout)
                    .map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())?;
                println!("{}", json!({ case: figures }));
            }
        }
    }
    Ok(())
}
