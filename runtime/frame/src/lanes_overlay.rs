//! The live overlay: the last frames' stages in lanes, against retrace.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use eyepoint_platform::{Input, Key};
use eyepoint_profiling::{GpuPass, Setup, Stage, for_each_bar, lane_names};
use eyepoint_scenegraph::{Color, Overlay, Views};
use glam::Vec2;

use crate::FrameLog;

const FRAMES_SHOWN: usize = 4;
const LABEL_CHARACTERS: usize = 14;
const PASS_CHARACTERS: usize = 21;

/// The report's colours.
fn color_of(stage: Stage) -> Color {
    let [_, red, green, blue] = u32::to_be_bytes(match stage {
        Stage::Systems => 0x2f6fd6,
        Stage::Commit => 0x8fb6f2,
        Stage::Cull => 0x1f9d6b,
        Stage::Dispatch => 0xe8921a,
        Stage::Gpu => 0x8a5bd1,
        Stage::Swap => 0xd9dee6,
        Stage::Host => 0xc2418f,
        Stage::Network => 0x17a2b8,
        Stage::Apply => 0xa5682a,
        _ => 0x55606f,
    });
    Color::srgb(red, green, blue)
}

fn color_of_pass(pass: GpuPass) -> Color {
    let [red, green, blue] = pass.color();
    Color::srgb(red, green, blue)
}

/// Each window's misses lately, as in `left 0  centre 54  panel 3 (unlocked)  map hidden`.
struct EachWindow<'a>(&'a FrameLog);

impl std::fmt::Display for EachWindow<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self(log) = self;
        for (place, (name, role)) in log.window_names().zip(&log.setup.roles).enumerate() {
            let records = || log.iter().map(|frame| &frame.windows[place]);
            if records()
                .rfind(|it| it.shown > 0 || it.missed > 0 || it.hidden > 0)
                .is_some_and(|it| it.hidden > 0)
            {
                write!(out, "{name} hidden  ")?;
            } else {
                let (missed, apart) =
                    (records().map(|it| u64::from(it.missed)).sum::<u64>(), role.is_unlocked);
                write!(out, "{name} {missed}{}  ", if apart { " (unlocked)" } else { "" })?;
            }
        }
        Ok(())
    }
}

/// F3 shows and hides it. `names` is empty while it is hidden.
pub(super) fn draw_lanes(
    input: Res<Input>,
    log: Res<FrameLog>,
    views: Res<Views>,
    mut overlay: ResMut<Overlay>,
    (mut names, mut named_for): (Local<Vec<String>>, Local<Arc<Setup>>),
) {
    if input.pressed(Key::F3) {
        *names = if names.is_empty() { lane_names(&log.setup) } else { Vec::new() };
    } else if !names.is_empty() && !Arc::ptr_eq(&named_for, &log.setup) {
        (*names, *named_for) = (lane_names(&log.setup), log.setup.clone());
    }
    let recent = || log.iter().rev().take(FRAMES_SHOWN);
    let (false, Some(last), Some(first)) = (names.is_empty(), recent().next(), recent().last()) else {
        return;
    };
    let size = views.front().size_px().as_vec2();
    let row_px = (size.y / 45.0).max(11.0);
    let passes = last.passes();
    let passes_a_row = ((size.x / row_px * 2.0) as usize / PASS_CHARACTERS).max(1);
    let rows = names.len() + passes.iter().count().div_ceil(passes_a_row);
    let (left_px, height_px) = (row_px / 2.0 * (LABEL_CHARACTERS + 2) as f32, row_px * (rows as f32 + 3.5));
    // Whole retraces, so that the picture holds still from frame to frame.
    let span_s = ((last.shown_s - first.wake_s) / last.period_s + 0.05).ceil() * last.period_s;
    let x = |time_s: f64| {
        left_px
            + (size.x - left_px - row_px) * (1.0 - (last.shown_s - time_s) / span_s).clamp(0.0, 1.0) as f32
    };
    let y = |lane: usize| row_px * (lane as f32 + 3.2);
    let mut canvas = overlay.on(views.front());
    canvas.line(
        Vec2::Y * height_px / 2.0,
        Vec2::new(size.x, height_px / 2.0),
        height_px,
        Color::BLACK.with_alpha(0.92),
    );
    for back in 0..=((span_s / last.period_s).round() as u32).min(100) {
        let at = x(last.shown_s - f64::from(back) * last.period_s);
        canvas.line(Vec2::new(at, y(0)), Vec2::new(at, y(names.len())), 1.0, Color::WHITE.with_alpha(0.5));
    }
    for (lane, name) in names.iter().enumerate() {
        canvas.text(
            Vec2::new(row_px / 2.0, y(lane)),
            row_px,
            Color::WHITE,
            format_args!("{name:.LABEL_CHARACTERS$}"),
        );
    }
    for (at, (pass, took_s)) in passes.iter().enumerate() {
        let corner = Vec2::new(
            row_px / 2.0 * (1 + at % passes_a_row * PASS_CHARACTERS) as f32,
            y(names.len() + at / passes_a_row),
        );
        canvas.disc(corner + row_px * Vec2::new(0.3, 0.5), row_px * 0.35, color_of_pass(pass));
        canvas.text(
            corner + Vec2::X * row_px,
            row_px,
            Color::WHITE,
            format_args!("{pass} {:.2} ms", took_s * 1e3),
        );
    }
    for frame in recent() {
        for_each_bar(&log.setup, frame, |bar| {
            let (start, middle) = (x(bar.span.start_s), y(bar.lane) + row_px / 2.0);
            let end = x(bar.span.end_s).max(start + 1.0);
            let color = bar.pass.map_or_else(|| color_of(bar.stage), color_of_pass);
            canvas.line(Vec2::new(start, middle), Vec2::new(end, middle), row_px * 0.8, color);
        });
    }
    let (missed, setup) = (log.iter().map(|frame| frame.missed).sum::<u32>(), &log.setup);
    let (rate_hz, latency_ms) = (1.0 / last.period_s, last.latency_s() * 1e3);
    let heading = format_args!(
        "{} + {}  {rate_hz:.2} Hz  latency {latency_ms:.1} ms  missed lately {missed}",
        setup.threads, setup.phase
    );
    canvas.text(Vec2::new(row_px / 2.0, 0.0), row_px, Color::WHITE, heading);
    canvas.text(Vec2::new(row_px / 2.0, row_px), row_px, Color::WHITE, format_args!("{}", EachWindow(&log)));
    let latest = |of_unlocked: bool| {
        log.iter()
            .rev()
            .find_map(|frame| Some((frame.number, frame.blames().find(|it| it.is_unlocked == of_unlocked)?)))
    };
    if let Some((number, blame)) = latest(false).or_else(|| latest(true)) {
        canvas.text(
            Vec2::new(row_px / 2.0, 2.0 * row_px),
            row_px,
            Color::srgb(255, 140, 120),
            format_args!("frame {number} late: {blame}"),
        );
    }
}
