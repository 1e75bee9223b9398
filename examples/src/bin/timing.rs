//! The `timing` benchmark: every processing model on real retrace clocks, with a light scene.
//! It starts its own Xvfb at each rate and its own weston, whose swaps block.

use std::error::Error;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use clap::Parser;
use eyepoint::prelude::*;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

/// Prints latency, misses and wake-up error for each of `threads` × `phase`.
#[derive(Parser)]
struct Arguments {
    /// How long each model runs on each display.
    #[arg(long, default_value_t = 4)]
    seconds: u64,
    /// A rate for Xvfb's Present clock, `weston`, or `own` for the display in use.
    #[arg(long, value_delimiter = ',', default_value = "50,60,120,weston")]
    displays: Vec<String>,
    /// How many windows there are.
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=64))]
    windows: u8,
    /// Keep every core busy with tasks, which should cost no frame.
    #[arg(long)]
    busy_tasks: bool,
    /// Runs one model on the display in use, and prints its stats.
    #[arg(long, hide = true)]
    one: Option<String>,
}

/// A server that ends with this program.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.0), Signal::TERM);
        let _ = self.0.wait();
    }
}

fn start(command: &mut Command) -> Result<Server, String> {
    let started = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    started.map(Server).map_err(|cause| format!("cannot start {:?}: {cause}", command.get_program()))
}

fn run_one(
    model: &str,
    &Arguments { seconds, windows, busy_tasks, .. }: &Arguments,
) -> Result<(), Box<dyn Error>> {
    let windows: String = (0..windows).map(|at| format!("window.w{at}.size = [160, 90]\n")).collect();
    let mut app = App::new(Rig::parse(&format!("version = 1\n{windows}[timing]\n{model}"))?)?;
    let (cores, end) =
        (std::thread::available_parallelism()?.get(), Instant::now() + Duration::from_secs(seconds));
    let spin = |_| app.world().resource::<Tasks>().spawn(move || while Instant::now() < end {});
    let _tasks: Vec<_> = (0..cores).filter(|_| busy_tasks).map(spin).collect();
    let cube = app.assets().add_mesh(MeshData::cuboid(Vec3::ONE))?;
    for place in -10..=10 {
        app.spawn((Pose::xyz(f64::from(place), 0.0, -20.0), cube.clone()));
    }
    app.spawn(Eye);
    app.insert_resource(Environment::plain(Color::BLACK));
    app.add_systems(
        PreCull,
        move |frame: Res<Frame>, mut poses: Query<&mut Pose, With<Mesh>>, mut exit: ResMut<Exit>| {
            poses.iter_mut().for_each(|mut pose| pose.rotation = DQuat::from_rotation_x(frame.time_s));
            if frame.time_s > seconds as f64 {
                exit.request();
            }
        },
    );
    while app.step()? {}
    println!("{}", app.stats().to_json());
    Ok(())
}

fn run_all(display: &str) -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let mut environment = Vec::new();
    let (_weston, _xvfb);
    if display != "own" {
        let rate = if display == "weston" { "60" } else { display };
        let mut xvfb = start(Command::new("Xvfb").args([
            "-displayfd",
            "1",
            "-nolisten",
            "tcp",
            "-noreset",
            "-fakescreenfps",
            rate,
        ]))?;
        let number = BufReader::new(xvfb.0.stdout.take().ok_or("no pipe")?)
            .lines()
            .next()
            .ok_or("Xvfb did not start")??;
        environment.extend([
            ("DISPLAY", format!(":{number}")),
            ("XDG_RUNTIME_DIR", folder.path().display().to_string()),
        ]);
        _xvfb = xvfb;
    }
    let command = |program: &std::ffi::OsStr, environment: &[(&str, String)]| {
        let mut command = Command::new(program);
        if display != "own" {
            command.env_remove("WAYLAND_DISPLAY").envs(environment.iter().cloned());
        }
        command
    };
    let weston = if display == "weston" {
        let config = folder.path().join("weston.ini");
        std::fs::write(&config, "[core]\nrepaint-window=10\n[shell]\nstartup-animation=none\n")?;
        let arguments = "-B x11-backend.so --use-pixman --width=320 --height=180 -S timing -i0".split(' ');
        let weston = start(
            command("weston".as_ref(), &environment)
                .args(arguments)
                .arg(format!("--config={}", config.display())),
        )?;
        std::thread::sleep(Duration::from_secs(2));
        environment.push(("WAYLAND_DISPLAY", "timing".into()));
        Some(weston)
    } else {
        None
    };
    _weston = weston;
    for threads in ["serial", "paired", "split", "pipelined"] {
        for phase in ["aligned", "staggered", "late"] {
            let model = format!("threads = '{threads}'\nphase = '{phase}'");
            let mut one = command(std::env::current_exe()?.as_os_str(), &environment);
            let output = one.args(std::env::args_os().skip(1)).args(["--one", &model]).output()?;
            let stats: Value = serde_json::from_slice(&output.stdout)
                .map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())?;
            let number = |pointer: &str| stats.pointer(pointer).and_then(Value::as_f64).unwrap_or(f64::NAN);
            let [period, p50, p99, wake_p50, wake_p99] = [
                "/period_ms",
                "/latency_ms/p50",
                "/latency_ms/p99",
                "/wake_error_ms/p50",
                "/wake_error_ms/p99",
            ]
            .map(number);
            let (source, missed, frames) =
                (stats["timing_source"].as_str().unwrap_or_default(), &stats["missed"], &stats["frames"]);
            println!(
                "| {display} | {source} | {threads} | {phase} | {:.2} | {p50:.1} / {p99:.1} | {missed} in {frames} | {wake_p50:.2} / {wake_p99:.2} |",
                p50 / period
            );
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Arguments::parse();
    if let Some(model) = &arguments.one {
        return run_one(model, &arguments);
    }
    println!(
        "| Display | Source | Threads | Phase | Latency, frames | Latency ms, median / 99% | Missed | Wake-up error ms, median / 99% |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    arguments.displays.iter().try_for_each(|display| run_all(display))
}
