//! The `paging` benchmark: a fast flight over generated one-degree files, from slow storage.
//! `docs/performance.md` gives the method.

use std::error::Error;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use clap::Parser;
use eyepoint::FrameLog;
use eyepoint::prelude::*;
use eyepoint_examples::figures::{megabytes, percentile};
use eyepoint_examples::mountains::mountains;
use serde_json::{Value, json};

const SPEED_M_PER_S: f64 = 250.0;
const HEIGHT_M: f64 = 500.0;
const START_DEG: (f64, f64) = (44.3, -71.02);
const READ_DELAY: Duration = Duration::from_millis(200);
const TARGET_PX: f64 = 2.0;
const SETTLING_S: f64 = 10.0;
const BUDGET_MB: u32 = 256;

/// Measures terrain paging, queries and light points.
#[derive(Parser)]
struct Arguments {
    /// How long the flight on the null driver lasts.
    #[arg(long, default_value_t = 600.0)]
    seconds: f64,
    /// How long each rasterised flight lasts.
    #[arg(long, default_value_t = 60.0)]
    rasterised_seconds: f64,
    /// Fly over the files in this folder, in this process.
    #[arg(long, hide = true)]
    over: Option<PathBuf>,
    #[arg(long, hide = true, default_value_t = 0)]
    lights: u32,
    #[arg(long, hide = true)]
    in_steps: bool,
}

static DELAYED_READS: AtomicU64 = AtomicU64::new(0);

/// Stands in front of the C library's, which is what reads an `.hgt` file.
///
/// # Safety
/// As `pread64`: the descriptor is open, and `into` has room for `count` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn pread64(descriptor: i32, into: *mut u8, count: usize, offset: i64) -> isize {
    if std::fs::read_link(format!("/proc/self/fd/{descriptor}"))
        .is_ok_and(|it| it.extension().is_some_and(|it| it == "hgt"))
    {
        DELAYED_READS.fetch_add(1, Ordering::Relaxed);
        std::thread::sleep(READ_DELAY);
    }
    // SAFETY: the caller promises both.
    let (file, buffer) =
        unsafe { (BorrowedFd::borrow_raw(descriptor), std::slice::from_raw_parts_mut(into, count)) };
    rustix::io::pread(file, buffer, offset as u64).map_or(-1, |read| read as isize)
}

/// Writes a block of files round the flight, and drops them from the page cache.
fn generate(folder: &Path, heights: &[u8], rows: i32, columns: i32) -> std::io::Result<()> {
    for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
        let path = folder.join(format!("N{:02}W{:03}.hgt", 45 - rows / 2 + row, 71 + columns / 2 - column));
        std::fs::write(&path, heights)?;
        let file = std::fs::File::open(path)?;
        file.sync_all()?;
        rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed)?;
    }
    Ok(())
}

fn fly(
    frame: Res<Frame>,
    ground: Surroundings,
    mut eye: Single<&mut Pose, With<Eye>>,
    mut altitude_m: Local<Option<f64>>,
) {
    let (latitude_deg, longitude_deg) = (START_DEG.0 + SPEED_M_PER_S * frame.time_s / 111_130.0, START_DEG.1);
    let altitude_m = altitude_m.get_or_insert(1500.0);
    if let Some(hit) = ground.ground_at_deg(latitude_deg, longitude_deg).known() {
        *altitude_m += (hit.altitude_m + HEIGHT_M - *altitude_m) * (frame.delta_s / 2.0).min(1.0);
    }
    **eye = Earth::default().pose_deg(latitude_deg, longitude_deg, *altitude_m).turned_deg(0.0, -5.0, 0.0);
}

/// Heights, and lines of sight of 5 km that end on the ground, a second.
fn time_queries(ground: Surroundings, eye: Single<&Pose, With<Eye>>) -> [f64; 2] {
    let here = eye.geodetic();
    let rate = |count: u32, ask: &dyn Fn(f64, f64) -> bool| {
        let start = Instant::now();
        let known = (0..count)
            .map(f64::from)
            .filter(|at| ask((at * 0.754_877_666).fract() - 0.5, (at * 0.569_840_291).fract() - 0.5))
            .count();
        (known as f64 / start.elapsed().as_secs_f64()).round()
    };
    let sight = |turns: f64, dip: f64| {
        eye.position + eye.turned_deg(turns * 360.0, dip * 6.0 - 2.0, 0.0).forward() * 5000.0
    };
    [
        rate(1_000_000, &|a, b| {
            ground.ground_at_deg(here.latitude_deg + a * 0.1, here.longitude_deg + b * 0.1).known().is_some()
        }),
        rate(20_000, &|a, b| ground.line_of_sight(eye.position, sight(a, b), None).known().is_some()),
    ]
}

fn measure(
    folder: &Path,
    &Arguments { seconds, lights, in_steps, .. }: &Arguments,
) -> Result<Value, Box<dyn Error>> {
    let start = Instant::now();
    let window = |(name, heading_deg)| {
        format!(
            "window.{name}.size = [1920, 1080]\nview.{name} = {{ heading_deg = {heading_deg}, fov_deg = 60 }}\n"
        )
    };
    let rig = format!(
        "version = 1\ntiming = {{ watchdog_s = 60, rate_hz = {} }}\ngraphics = {{ msaa = 1, hdr = false, shadows = false }}\ntransfer = {{ gpu_budget_mb = {}, ram_budget_mb = {BUDGET_MB} }}\n{}",
        if in_steps { 0.1 } else { 60.0 },
        2 * BUDGET_MB,
        [("left", -60), ("centre", 0), ("right", 60)].map(window).concat()
    );
    let mut options = Options::default();
    (options.headless, options.fixed_step) = (true, in_steps);
    let mut app = App::with_options(Rig::parse(&rig)?, options)?;
    app.insert_resource(Terrain::open(folder)?.with_error_px(TARGET_PX)).add_systems(PreCull, fly).spawn(Eye);
    if lights > 0 {
        let light = |at: u32| {
            LightPoint::new(
                Vec3::new((at % 400) as f32 - 200.0, 0.0, -((at / 400) as f32)) * 50.0,
                Color::WHITE,
                1e4,
            )
            .with_flash(1.0, 0.5, at as f32 / 100.0)
        };
        let points = app.assets().add_lights(&(0..lights).map(light).collect::<Vec<_>>())?;
        let look = app.assets().add_material(MaterialData::lights(1.0));
        app.spawn((Earth::default().pose_deg(START_DEG.0 + 0.05, START_DEG.1, 1400.0), points, look));
    }

    let (mut first_picture_s, mut gpu_bytes, mut next) = (None, 0, 0);
    let [mut errors_px, mut pre_culls_ms, mut culls_ms, mut frames_ms] = [(); 4].map(|()| Vec::new());
    while app.step()? && app.world().resource::<Frame>().time_s < seconds {
        let (streaming, log) = (app.world().resource::<Streaming>(), app.world().resource::<FrameLog>());
        let is_counted = app.world().resource::<Frame>().time_s > SETTLING_S;
        gpu_bytes = gpu_bytes.max(streaming.gpu_bytes);
        errors_px.extend(is_counted.then_some(streaming.terrain_error_px));
        for record in log.iter().rev().take_while(|it| it.number >= next) {
            if record.views.iter().all(|view| view.visible > u32::from(lights > 0)) {
                first_picture_s.get_or_insert(start.elapsed().as_secs_f64());
            }
            let pre_cull_s = record.systems.cpu_s + record.commit.cpu_s;
            let cull_s: f64 = record.views.iter().map(|it| it.cull.cpu_s).sum();
            pre_culls_ms.extend(is_counted.then_some(pre_cull_s * 1e3));
            culls_ms.extend(is_counted.then_some(cull_s * 1e3));
            frames_ms.extend(is_counted.then(|| {
                (pre_cull_s + cull_s + record.windows.iter().map(|it| it.dispatch.cpu_s).sum::<f64>()) * 1e3
            }));
        }
        next = log.iter().next_back().map_or(0, |it| it.number + 1);
    }
    let (peak_mb, [heights, sights]) =
        (megabytes("VmHWM:"), app.world_mut().run_system_cached(time_queries)?);
    if DELAYED_READS.load(Ordering::Relaxed) == 0 {
        return Err("no read was delayed, so the figures would flatter".into());
    }
    Ok(json!({
        "renderer": app.finish()?.renderer,
        "frames": errors_px.len(),
        "share_within_target": errors_px.iter().filter(|&&it| it <= TARGET_PX).count() as f64 / errors_px.len() as f64,
        "error_p99_px": percentile(errors_px, 0.99),
        "pre_cull_p50_ms": percentile(pre_culls_ms.clone(), 0.5),
        "pre_cull_p99_ms": percentile(pre_culls_ms, 0.99),
        "cull_p99_ms": percentile(culls_ms, 0.99),
        "frame_cpu_p50_ms": percentile(frames_ms, 0.5),
        "first_picture_s": first_picture_s.map(|it| (it * 100.0).round() / 100.0),
        "peak_gpu_mb": gpu_bytes >> 20,
        "peak_resident_mb": peak_mb,
        "reads": DELAYED_READS.load(Ordering::Relaxed),
        "heights_a_second": heights,
        "lines_of_sight_a_second": sights,
    }))
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Arguments::parse();
    if let Some(folder) = &arguments.over {
        println!("{}", measure(folder, &arguments)?);
        return Ok(());
    }
    let (heights, mut figures) = (mountains(), json!({}));
    let short_s = arguments.seconds.min(20.0);
    for (name, [rows, columns], seconds, lights) in [
        ("null driver, 100 files", [10, 10], arguments.seconds, 0),
        ("rasterised in steps of 10 s, 100 files", [10, 10], arguments.seconds, 0),
        ("rasterised, 10 files", [5, 2], arguments.rasterised_seconds, 0),
        ("rasterised, 100 files", [10, 10], arguments.rasterised_seconds, 0),
        ("null driver, no lights", [5, 2], short_s, 0),
        ("null driver, 100,000 lights", [5, 2], short_s, 100_000),
    ] {
        eprintln!("{name}: {seconds} s");
        let folder = tempfile::tempdir()?;
        generate(folder.path(), &heights, rows, columns)?;
        let mut flight = Command::new(std::env::current_exe()?);
        flight.arg("--over").arg(folder.path()).args([
            "--seconds",
            &seconds.to_string(),
            "--lights",
            &lights.to_string(),
        ]);
        flight.args(name.contains("in steps").then_some("--in-steps"));
        let output = flight.env("GALLIUM_NOOP", if name.starts_with("null") { "1" } else { "0" }).output()?;
        figures[name] = serde_json::from_slice(&output.stdout)
            .map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())?;
    }
    println!("{figures:#}");
    Ok(())
}
