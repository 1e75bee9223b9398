//! Boils a recording of any length down to what a page can show.

use std::collections::VecDeque;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Blame, FrameRecord, GpuPass, Setup, Tally, WindowStats, for_each_bar, lane_names};

/// Lanes are kept for every frame at first, and after that only round late frames.
const OPENING_FRAMES: usize = 1800;
const MOST_LANE_FRAMES: usize = 7200;
const CONTEXT_FRAMES: usize = 5;
const MOST_LATE_ROWS: usize = 500;
const MOST_CHART_POINTS: usize = 1500;

#[derive(Default)]
struct BlamedStage {
    frames: u64,
    missed: u64,
    worst_s: f64,
    /// When each run of consecutive late frames began.
    bursts_s: Vec<f64>,
    last_frame: Option<u64>,
    /// The row of its latest late frame, if that has one.
    row: Option<usize>,
}

/// Times are in milliseconds, but for `unix`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct LateRow {
    number: u64,
    frames: u64,
    at: f64,
    unix: f64,
    missed: u64,
    culprit: String,
    unlocked: bool,
    took: f64,
    usual: f64,
    upload_bytes: u64,
    compiles: u32,
}

#[derive(Default)]
pub(super) struct Digest {
    tally: Tally,
    first: Option<FrameRecord>,
    last: Option<FrameRecord>,
    /// By frame: when it was shown, its latency, and the longest that a locked window had shown an old picture.
    series_ms: Vec<[f64; 3]>,
    /// By window: when it last showed a new picture, or was not due to.
    fresh_s: Vec<f64>,
    /// By frame, in a run with a host: its packet's latency and gap, the loss, and the correction in millimetres.
    host_series: Vec<[f64; 4]>,
    lanes: Vec<Value>,
    /// How many views those were numbered for.
    views: usize,
    /// The frames just passed that have no lanes yet.
    context: VecDeque<FrameRecord>,
    frames_to_follow: usize,
    late_rows: Vec<LateRow>,
    /// By name, and by whether only unlocked windows suffered.
    culprits: IndexMap<(String, bool), BlamedStage>,
}

fn ms(seconds: f64) -> f64 {
    (seconds * 1e6).round() / 1e3
}

impl Digest {
    /// A view that the app adds gets a lane before the windows' lanes.
    fn renumber_lanes(&mut self, setup: &Setup) {
        let last_view = std::mem::replace(&mut self.views, setup.views.len()) as u64;
        let Some(gained @ 1..) = (self.views as u64).checked_sub(last_view) else { return };
        for bar in self.lanes.iter_mut().filter_map(|frame| frame["bars"].as_array_mut()).flatten() {
            if let Some(lane) = bar[0].as_u64().filter(|&lane| lane > last_view) {
                bar[0] = json!(lane + gained);
            }
        }
    }

    pub fn add(&mut self, setup: &Setup, record: FrameRecord) {
        self.tally.add(setup, &record);
        self.renumber_lanes(setup);
        let origin_s = self.first.get_or_insert_with(|| record.clone()).wake_s;
        let interval_s = self.frame_time_s(setup, &record);
        self.series_ms.push([record.shown_s - origin_s, record.latency_s(), interval_s].map(ms));
        // A frame with no new datagram keeps the last figures.
        let [latency_ms, gap_ms, ..] = self.host_series.last().copied().unwrap_or_default();
        self.host_series.extend(record.host.map(|host| {
            [
                record.packet_latency_s().map_or(latency_ms, ms),
                if host.gap_s > 0.0 { ms(host.gap_s) } else { gap_ms },
                host.lost.into(),
                ms(host.correction_m),
            ]
        }));
        let rows = record.blames().filter(|blame| self.note_blame(&record, blame, origin_s)).count();
        if rows > 0 || record.missed > 0 && record.stalls().any(|stall| stall.is_over) {
            self.frames_to_follow = CONTEXT_FRAMES + 1;
        }
        self.context.extend(self.last.replace(record).filter(|_| self.series_ms.len() > OPENING_FRAMES));
        self.context.drain(..self.context.len().saturating_sub(CONTEXT_FRAMES));
        if self.series_ms.len() <= OPENING_FRAMES
            || self.frames_to_follow > 0 && self.lanes.len() < MOST_LANE_FRAMES
        {
            let kept = self.lanes.last().and_then(|frame| frame["number"].as_u64());
            let new = self
                .context
                .iter()
                .chain(&self.last)
                .filter(|frame| kept.is_none_or(|kept| frame.number > kept));
            self.lanes.extend(new.map(|frame| lanes_of(setup, frame, origin_s)));
        }
        self.frames_to_follow = self.frames_to_follow.saturating_sub(1);
    }

    /// The longest that any locked window has gone without a new picture, up to this record.
    fn frame_time_s(&mut self, setup: &Setup, record: &FrameRecord) -> f64 {
        let mut longest_s = self.last.as_ref().map_or(record.period_s, |last| record.shown_s - last.shown_s);
        self.fresh_s.resize(record.windows.len(), record.shown_s);
        for ((window, role), fresh_s) in record.windows.iter().zip(&setup.roles).zip(&mut self.fresh_s) {
            if !role.is_unlocked
                && window.hidden == 0
                && (window.missed > 0 || window.shown > 0 || window.stall.is_some())
            {
                longest_s = longest_s.max(record.shown_s - *fresh_s);
            }
            if window.shown > 0 || window.hidden > 0 || window.missed == 0 && window.stall.is_none() {
                *fresh_s = record.shown_s;
            }
        }
        longest_s
    }

    /// True if it gets a row of its own. The frames that one stall costs share a row.
    fn note_blame(&mut self, record: &FrameRecord, blame: &Blame, origin_s: f64) -> bool {
        let rows = self.late_rows.len();
        let culprit = self.culprits.entry((blame.to_string(), blame.is_unlocked)).or_default();
        culprit.frames += 1;
        culprit.missed += u64::from(blame.missed);
        culprit.worst_s = culprit.worst_s.max(blame.took_s);
        if culprit.last_frame.replace(record.number).is_none_or(|last| record.number.abs_diff(last) > 2) {
            culprit.bursts_s.push(record.wake_s);
        } else if let Some(row) = culprit.row.map(|row| &mut self.late_rows[row])
            && record.windows.iter().any(|it| !it.locked && it.missed > 0)
        {
            row.frames += 1;
            row.missed += u64::from(blame.missed);
            row.took = row.took.max(ms(blame.took_s));
            return false;
        }
        // A rare culprit still gets rows after a common one has filled the table.
        let has_row = rows < MOST_LATE_ROWS || culprit.frames <= 3 && rows < 2 * MOST_LATE_ROWS;
        culprit.row = has_row.then_some(rows);
        self.late_rows.extend(has_row.then(|| LateRow {
            number: record.number,
            frames: 1,
            at: ms(record.wake_s - origin_s),
            unix: record.unix_time_s,
            missed: blame.missed.into(),
            culprit: blame.to_string(),
            unlocked: blame.is_unlocked,
            took: ms(blame.took_s),
            usual: ms(blame.usual_s),
            upload_bytes: record.upload_bytes,
            compiles: record.shader_compiles,
        }));
        has_row
    }

    /// `None` if there were no frames.
    pub fn finish(mut self, file: &str, setup: &Setup, is_whole: bool) -> Option<Value> {
        self.renumber_lanes(setup);
        let (first, last) = (self.first?, self.last?);
        // The worst of each stretch, so that no spike is averaged away.
        fn worst<const N: usize>(stretch: &[[f64; N]]) -> [f64; N] {
            std::array::from_fn(|at| stretch.iter().map(|point| point[at]).fold(0.0, f64::max))
        }
        let length = self.series_ms.len().div_ceil(MOST_CHART_POINTS);
        let mut of_host = self.host_series.chunks(length).map(worst);
        let series: Vec<_> = self
            .series_ms
            .chunks(length)
            .map(|it| [&worst(it)[..], &of_host.next().unwrap_or_default()].concat())
            .collect();
        self.culprits.sort_by_cached_key(|(_, is_unlocked), it| (*is_unlocked, std::cmp::Reverse(it.missed)));
        // Records tell nothing of monitors.
        let monitors = setup.roles.iter().map(|_| WindowStats::default());
        let culprit = |((name, unlocked), it): (&(String, bool), &BlamedStage)| json!({"name": name, "unlocked": unlocked, "frames": it.frames, "missed": it.missed, "worst": ms(it.worst_s), "recurs": recurrence_s(&it.bursts_s)});
        Some(json!({
            "file": file,
            "isWhole": is_whole,
            "unix": first.unix_time_s,
            "stats": self.tally.stats(setup, last.period_s, last.timing_source, monitors),
            "series": series,
            "laneNames": lane_names(setup),
            "passColors": GpuPass::ALL.iter().map(|it| (it.name().to_owned(), json!(it.color()))).collect::<serde_json::Map<_, _>>(),
            "frames": self.lanes,
            "late": self.late_rows,
            "culprits": self.culprits.iter().map(culprit).collect::<Vec<_>>(),
        }))
    }
}

fn lanes_of(setup: &Setup, frame: &FrameRecord, origin_s: f64) -> Value {
    let mut bars = Vec::new();
    for_each_bar(setup, frame, |bar| {
        let span = bar.span;
        let [start, length, cpu] = [span.start_s - origin_s, span.duration_s(), span.cpu_s].map(ms);
        bars.push(json!([
            bar.lane,
            bar.stage as u8,
            start,
            length,
            cpu,
            span.preemptions,
            span.minor_faults.saturating_add(span.major_faults),
            bar.frame,
            bar.pass.map(GpuPass::name)
        ]));
    });
    let [wake, shown] = [frame.wake_s, frame.shown_s].map(|time_s| ms(time_s - origin_s));
    // The frame's own retrace is among those missed if a window sat it out.
    let is_whole = frame.windows.iter().all(|it| it.drawn || it.missed < frame.missed || frame.missed == 0);
    json!({
        "number": frame.number, "wake": wake, "shown": shown, "period": ms(frame.period_s), "missed": frame.missed,
        "isWhole": is_whole, "bars": bars,
    })
}

/// The interval at which most of `times_s` follow one another, if there is one.
fn recurrence_s(times_s: &[f64]) -> Option<f64> {
    let mut gaps_s: Vec<_> = times_s.windows(2).map(|pair| pair[1] - pair[0]).collect();
    gaps_s.sort_by(f64::total_cmp);
    let median_s = *gaps_s.get(gaps_s.len() / 2)?;
    let regular = gaps_s.iter().filter(|gap_s| (*gap_s / median_s - 1.0).abs() < 0.1).count();
    (regular >= 3 && regular * 5 >= gaps_s.len() * 3).then_some(median_s)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_beat_is_found_among_strays_and_not_in_noise() {
        assert_eq!(super::recurrence_s(&[0.0, 5.0, 10.0, 11.0, 15.0, 20.0, 25.0, 30.0]), Some(5.0));
        assert_eq!(super::recurrence_s(&[0.0, 1.0, 3.0, 7.0, 15.0, 20.0, 32.0]), None);
        assert_eq!(super::recurrence_s(&[0.0, 5.0]), None);
    }
}
