//! A short run, to see where its retrace times come from.

use std::time::{Duration, Instant};

use eyepoint::{App, Color, Environment, Error, ErrorKind, Eye, Options, Pose, Rig, Stats, TimingSource};

use super::{Finding, attempt};

/// Enough for the scheduler to lock to swaps that block.
const FRAMES: u64 = 45;
/// A hidden window is given frames slowly.
const PATIENCE: Duration = Duration::from_secs(10);

/// Returns whether the run worked.
pub(super) fn examine(rig: Rig, headless: bool, findings: &mut Vec<Finding>) -> bool {
    let outcome = attempt(|| run(rig, headless));
    findings.push(match &outcome {
        Ok(stats) => timing_source(stats, headless),
        Err(why) => Finding::failed("timing source", why, "runs fail in the same way"),
    });
    outcome.is_ok()
}

fn run(rig: Rig, headless: bool) -> Result<Stats, Error> {
    let mut options = Options::default();
    (options.headless, options.frames) = (headless, Some(FRAMES));
    let mut app = App::with_options(rig, options)?;
    app.insert_resource(Environment::plain(Color::BLACK)).spawn((Pose::IDENTITY, Eye));
    app.step()?;
    let start = Instant::now();
    while start.elapsed() < PATIENCE && app.step()? {}
    match app.finish()? {
        stats if stats.frames > 0 => Ok(stats),
        _ => Err(ErrorKind::Display
            .error("the trial window showed no frame; unlock the screen, and leave the window in view")),
    }
}

fn timing_source(stats: &Stats, headless: bool) -> Finding {
    const REMEDY: &str = "use an X server with Present, or a Wayland compositor with presentation feedback";
    let found = |source: &str| {
        let (rate_hz, late_ms) = (1e3 / stats.period_ms, stats.wake_error_ms.p50);
        Finding::new(
            "timing source",
            format!("{source}, at {rate_hz:.2} Hz; wake-ups are {late_ms:.2} ms late"),
        )
    };
    match stats.timing_source {
        TimingSource::Reported => found("reported"),
        TimingSource::Estimated => {
            found("estimated").lacking("retraces are inferred from swaps, so `late` misses more", REMEDY)
        }
        _ if headless => found("free-running"),
        _ => found("free-running").lacking("frames are not tied to retrace, so motion judders", REMEDY),
    }
}
