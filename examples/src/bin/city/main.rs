//! The `city` benchmark: a grid of boxes, some moving, seen through several views.
//! `docs/performance.md` defines the scenes and the method.

mod scenes;

use std::time::Instant;

use clap::Parser;
use eyepoint::prelude::*;
use eyepoint::{FrameLog, FrameRecord};
use eyepoint_examples::figures::{megabytes, process_cpu_ms};
use serde_json::json;

const WARM_UP_FRAMES: usize = 10;
const COUNTED_FRAMES: [u64; 2] = [0, 100];

/// Measures the CPU side of a frame, headless and unpaced.
#[derive(Parser)]
struct Arguments {
    /// Which scene.
    #[arg(long, value_enum, default_value = "city")]
    scene: scenes::Kind,
    /// How many views, each in a window of its own.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    views: u8,
    /// How many boxes.
    #[arg(long, default_value_t = 100_000)]
    objects: u32,
    /// How many frames, of which the first ten are not timed.
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u64).range(11..))]
    frames: u64,
    /// The share of boxes that move.
    #[arg(long, default_value_t = 0.1)]
    moving: f64,
    /// Always or never cull by occlusion, instead of when it pays.
    #[arg(long)]
    occlusion: Option<bool>,
    /// Draw each view for both eyes, side by side.
    #[arg(long)]
    stereo: bool,
    /// Print one line of JSON.
    #[arg(long)]
    json: bool,
    /// Write the pictures to this folder.
    #[arg(long)]
    capture: Option<std::path::PathBuf>,
    /// Record a puffin profile, to see what that costs.
    #[arg(long)]
    profile: Option<std::path::PathBuf>,
}

fn rig(views: u8, occlusion: Option<bool>, is_stereo: bool) -> Result<Rig, eyepoint::Error> {
    let step_deg = (360.0 / f64::from(views)).min(60.0);
    let size = if is_stereo { "size = [640, 180]\nstereo = 'side-by-side'" } else { "size = [320, 180]" };
    let window = |view: u8| {
        let heading_deg = (f64::from(view) - f64::from(views - 1) / 2.0) * step_deg;
        format!(
            "[window.view{view}]\n{size}\n[view.view{view}]\nheading_deg = {heading_deg}\nfov_deg = 60\nnear_m = 1\nfar_m = 20000\n"
        )
    };
    let windows: String = (0..views).map(window).collect();
    let occlusion = occlusion.map(|it| format!("occlusion = {it}\n")).unwrap_or_default();
    Rig::parse(&format!(
        "version = 1\n[graphics]\nmsaa = 1\nanisotropy = 1\nhdr = false\nshadows = false\n{occlusion}{windows}"
    ))
}

fn percentile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.skip(WARM_UP_FRAMES).collect();
    values.sort_by(f64::total_cmp);
    (values[(values.len() as f64 * share) as usize] * 1e4).round() / 1e4
}

fn main() -> Result<(), eyepoint::Error> {
    let arguments = Arguments::parse();
    let mut options = Options::offline();
    (options.capture, options.profile) = (arguments.capture, arguments.profile);
    let mut app = App::with_options(rig(arguments.views, arguments.occlusion, arguments.stereo)?, options)?;
    let start = Instant::now();
    scenes::build(&mut app, arguments.scene, arguments.objects, arguments.moving)?;
    let spawn_ms = start.elapsed().as_secs_f64() * 1e3;

    let mut records: Vec<FrameRecord> = Vec::new();
    let mut take_records = |app: &App| {
        let log = app.world().resource::<FrameLog>();
        let new = log.iter().rev().take_while(|record| record.number >= records.len() as u64).count();
        let first_new = records.len();
        records.extend(log.iter().rev().take(new).cloned());
        records[first_new..].reverse();
    };
    // Stages overlap from frame to frame, so the clocks are read once a turn and nothing is left out.
    let mut clocks_ms = vec![(process_cpu_ms(), start.elapsed().as_secs_f64() * 1e3)];
    for _ in 0..arguments.frames {
        app.step()?;
        take_records(&app);
        clocks_ms.push((process_cpu_ms(), start.elapsed().as_secs_f64() * 1e3));
    }
    let renderer = app.finish()?.renderer;
    take_records(&app);

    let median_ms = |seconds: fn(&FrameRecord) -> f64| {
        percentile(records.iter().map(|record| seconds(record) * 1e3), 0.5)
    };
    let walls_ms = || clocks_ms.windows(2).map(|pair| pair[1].1 - pair[0].1);
    // The threads' shares of a single turn vary, so CPU time is averaged over four before the median.
    let cpus_ms =
        (0..clocks_ms.len() - 1).map(|at| (clocks_ms[at + 1].0 - clocks_ms[at.saturating_sub(3)].0) / 4.0);
    let visible = records.iter().filter(|record| COUNTED_FRAMES.contains(&record.number));
    let visible = visible
        .map(|record| (record.number.to_string(), record.views.iter().map(|view| view.visible).collect()));
    let figures = json!({
        "renderer": renderer,
        "update_ms": median_ms(|record| record.systems.cpu_s + record.commit.cpu_s),
        "cull_ms": median_ms(|record| record.views.iter().map(|view| view.cull.duration_s()).sum()),
        "dispatch_ms": median_ms(|record| record.windows.iter().map(|window| window.dispatch.cpu_s).sum()),
        "frame_cpu_ms": percentile(cpus_ms, 0.5),
        "wall_p50_ms": percentile(walls_ms(), 0.5),
        "wall_p99_ms": percentile(walls_ms(), 0.99),
        "rss_mb": megabytes("VmHWM:"),
        // The first commit builds the cull index, which is part of building the scene.
        "build_ms": (spawn_ms + records[0].commit.duration_s() * 1e3).round(),
        "commit_ms": median_ms(|record| record.commit.cpu_s),
        "occluded": percentile(records.iter().map(|record| record.views.iter().map(|view| f64::from(view.occluded)).sum()), 0.5),
        "visible": visible.collect::<serde_json::Map<_, _>>(),
    });
    if arguments.json {
        println!("{figures}")
    } else {
        println!("{figures:#}")
    }
    Ok(())
}
