//! `eyepoint bench`: draws five scenes on a rig as fast as it can, and prints what they take.

use std::path::PathBuf;
use std::time::Instant;

use clap::ValueHint;
use eyepoint::prelude::*;
use eyepoint::{Error, ErrorKind, FrameLog, FrameRecord};
use eyepoint_profiling::process_cpu_s;
use serde::Serialize;

use crate::flight::{self, Sight};

/// The first frames of a scene load its ground and finish its shaders.
const WARM_UP_FRAMES: usize = 3;
const FEWEST_FRAMES: usize = 3;
/// A frame's record is complete once so many more have begun.
const FRAMES_IN_FLIGHT: usize = 3;

#[derive(clap::Args)]
pub(super) struct BenchFlags {
    /// The windows and views [default: one window named `main`]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    rig: Option<PathBuf>,
    /// Draw with no display
    #[arg(long)]
    headless: bool,
    /// How long to measure for, in all
    #[arg(long, value_name = "N", value_hint = ValueHint::Other, default_value_t = 50, value_parser = clap::value_parser!(u16).range(1..))]
    seconds: u16,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    version: u32,
    eyepoint: &'static str,
    renderer: String,
    cores: usize,
    windows: usize,
    views: usize,
    megapixels: f64,
    scenes: Vec<Figures>,
}

/// Medians, where their names do not say otherwise.
#[derive(Serialize)]
struct Figures {
    name: &'static str,
    frames: usize,
    frame_ms: f64,
    frame_p99_ms: f64,
    /// The mean, over all threads.
    cpu_ms: f64,
    visible: f64,
    occluded: f64,
    /// Summed over the windows.
    passes_ms: serde_json::Map<String, serde_json::Value>,
}

fn rounded(value: f64) -> f64 {
    (value * 100.0).round() / 100.0 + 0.0
}

fn percentile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get((values.len() as f64 * share) as usize).copied().map_or(0.0, rounded)
}

fn step(app: &mut App) -> Result<f64, Error> {
    let start = Instant::now();
    match app.step()? {
        true => Ok(start.elapsed().as_secs_f64() * 1e3),
        false => Err(ErrorKind::InvalidArgument.error("the benchmark was stopped before its end")),
    }
}

fn measure(app: &mut App, name: &'static str, seconds: f64) -> Result<Figures, Error> {
    (0..WARM_UP_FRAMES).try_for_each(|_| step(app).map(drop))?;
    let (start, start_cpu_s, mut frames_ms) = (Instant::now(), process_cpu_s(), Vec::new());
    while frames_ms.len() < FEWEST_FRAMES || start.elapsed().as_secs_f64() < seconds {
        frames_ms.push(step(app)?);
    }
    let cpu_ms = rounded((process_cpu_s() - start_cpu_s) * 1e3 / frames_ms.len() as f64);
    app.flush()?;
    let log = app.world().resource::<FrameLog>();
    let records: Vec<_> =
        log.iter().rev().take(frames_ms.len().saturating_sub(FRAMES_IN_FLIGHT).max(1)).collect();
    let median = |figure: &dyn Fn(&FrameRecord) -> f64| percentile(records.iter().map(|it| figure(it)), 0.5);
    let passes = records.iter().flat_map(|it| it.passes().iter());
    let mut passes: Vec<_> = passes.map(|it| it.0).collect();
    passes.sort_by_key(|&pass| pass as usize);
    passes.dedup();
    let pass_ms = |pass| median(&|it| it.passes().seconds(pass) * 1e3);
    Ok(Figures {
        name,
        frames: frames_ms.len(),
        frame_ms: percentile(frames_ms.iter().copied(), 0.5),
        frame_p99_ms: percentile(frames_ms.iter().copied(), 0.99),
        cpu_ms,
        visible: median(&|it| it.views.iter().map(|view| f64::from(view.visible)).sum()),
        occluded: median(&|it| it.views.iter().map(|view| f64::from(view.occluded)).sum()),
        passes_ms: passes.into_iter().map(|pass| (pass.name().into(), pass_ms(pass).into())).collect(),
    })
}

impl BenchFlags {
    pub fn run(self) -> Result<String, Error> {
        let (rig, mut options) = (crate::rig_or_default(self.rig)?, Options::default());
        (options.headless, options.fixed_step) = (self.headless, true);
        let mut app = App::with_options(rig, options)?;
        flight::add_to(&mut app);
        let mut scenes = Vec::new();
        for (name, sight) in Sight::ALL {
            log::info!("measuring the scene `{name}`");
            sight.show(&mut app);
            scenes.push(measure(&mut app, name, f64::from(self.seconds) / Sight::ALL.len() as f64)?);
        }
        let sizes_px: Vec<_> = app.world().resource::<Views>().iter().map(|view| view.size_px()).collect();
        let windows = app.world().resource::<FrameLog>().iter().next_back().map_or(0, |it| it.windows.len());
        let report = Report {
            version: 1,
            eyepoint: env!("CARGO_PKG_VERSION"),
            renderer: app.finish()?.renderer,
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            windows,
            views: sizes_px.len(),
            megapixels: rounded(sizes_px.iter().map(|it| f64::from(it.x) * f64::from(it.y) / 1e6).sum()),
            scenes,
        };
        Ok(if self.json { serde_json::json!(report).to_string() + "\n" } else { report.to_string() })
    }
}

/// As Markdown, whose columns also line up in a terminal.
impl std::fmt::Display for Report {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { eyepoint, renderer, cores, windows, views, megapixels, .. } = self;
        writeln!(out, "Eyepoint {eyepoint} on {renderer}")?;
        writeln!(out, "Cores: {cores}. Windows: {windows}. Views: {views}, with {megapixels} megapixels.\n")?;
        writeln!(
            out,
            "| Scene     | Frames | Frame, ms |   99%, ms |   CPU, ms | Visible | Occluded | GPU passes, ms |"
        )?;
        writeln!(
            out,
            "|-----------|-------:|----------:|----------:|----------:|--------:|---------:|----------------|"
        )?;
        for Figures { name, frames, frame_ms, frame_p99_ms, cpu_ms, visible, occluded, passes_ms } in
            &self.scenes
        {
            let passes: Vec<_> =
                passes_ms.iter().map(|(pass, time_ms)| format!("{pass} {time_ms}")).collect();
            let passes = if passes.is_empty() { "not timed".into() } else { passes.join(", ") };
            writeln!(
                out,
                "| {name:<9} | {frames:>6} | {frame_ms:>9.2} | {frame_p99_ms:>9.2} | {cpu_ms:>9.2} | {visible:>7} | {occluded:>8} | {passes} |"
            )?;
        }
        Ok(())
    }
}
