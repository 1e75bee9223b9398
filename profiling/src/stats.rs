//! A run's summary, kept in bounded memory.

use std::sync::Arc;

use hdrhistogram::Histogram;
use indexmap::IndexMap;
use serde::Serialize;

use crate::{Blame, FrameRecord, GpuPass, Setup, Stage, TimingSource};

/// The median and the 99th percentile, in milliseconds and to three digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Percentiles {
    /// The median.
    pub p50: f64,
    /// The 99th percentile.
    pub p99: f64,
}

/// What a view drew in the last frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ViewStats {
    /// Objects in its display list.
    pub visible: u32,
    /// GL draw calls; a multi-draw counts once.
    pub draw_calls: u32,
    /// GL state changes.
    pub state_changes: u32,
    /// Those of the visible objects that occlusion culling left out.
    pub occluded: u32,
}

/// A window's frames, and its monitor against that of the window that paces the frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct WindowStats {
    /// The frames that it showed.
    pub frames: u64,
    /// Those that were due in it, at its own rate, and did not come.
    pub missed: u64,
    /// Those that were due while it was hidden. They are not missed.
    pub hidden: u64,
    /// Whether the rig leaves it out of the frame lock, so that its misses are counted apart.
    pub unlocked: bool,
    /// Where its retrace times come from. If it is free-running, the rest is only nominal.
    pub timing_source: TimingSource,
    /// Its retraces a second.
    pub rate_hz: f64,
    /// How long after the pacing window's retrace its own comes, within half a period either way.
    pub phase_ms: f64,
    /// How fast that grows.
    pub drift_ms_per_s: f64,
    /// Whether its rate is measurably another, so that it is not genlocked.
    pub drifting: bool,
}

/// How the host that flies the aircraft was heard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HostStats {
    /// Datagrams that were applied.
    pub datagrams: u64,
    /// Those that never came.
    pub lost: u64,
    /// Those that were not valid, or came in a flood.
    pub refused: u64,
    /// Packets of a kind that is not supported.
    pub skipped: u64,
    /// From the arrival of each frame's newest datagram to the retrace that showed it.
    pub packet_ms: Percentiles,
    /// How long frames waited for an answer.
    pub wait_ms: Percentiles,
    /// The longest silence.
    pub longest_gap_ms: f64,
    /// The farthest that a prediction was off.
    pub largest_correction_m: f64,
}

/// A node of a cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NodeStats {
    /// The frames that it was sent.
    pub frames: u64,
    /// Those in which it was in the frame lock.
    pub locked_frames: u64,
    /// Those that were due in any of its windows, at its own rate, and did not come.
    pub missed: u64,
    /// Their messages' bytes in all, without the assets that it fetched.
    pub bytes: u64,
    /// How far its clock was last ahead of the master's.
    pub clock_offset_ms: f64,
    /// The quickest recent round trip to it.
    pub round_trip_ms: f64,
}

/// A run's summary: what `--stats` writes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stats {
    version: u32,
    /// The GL renderer, its version and the kind of depth buffer.
    pub renderer: String,
    threads: String,
    phase: String,
    frame_lock: String,
    /// Frames that some window showed.
    pub frames: u64,
    /// Frames that were due but did not come, in some window that the rig locks, so that it showed an old picture again.
    pub missed: u64,
    /// The same for the windows that the rig leaves unlocked.
    pub missed_unlocked: u64,
    /// The time between retraces.
    pub period_ms: f64,
    /// Where retrace times came from.
    pub timing_source: TimingSource,
    shown: &'static str,
    /// From the scheduled wake-up to the retrace shown.
    pub latency_ms: Percentiles,
    /// How long before its retrace each Pre-Cull began.
    pub lead_ms: Percentiles,
    /// How late the app thread woke.
    pub wake_error_ms: Percentiles,
    /// In a run with a host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<HostStats>,
    /// In a cluster, what the swap barrier added to a frame.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub barrier_ms: Option<Percentiles>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    nodes: IndexMap<Arc<str>, NodeStats>,
    stages: IndexMap<&'static str, Percentiles>,
    passes: IndexMap<&'static str, Percentiles>,
    views: IndexMap<Arc<str>, ViewStats>,
    windows: IndexMap<Arc<str>, WindowStats>,
    late: Vec<Late>,
}

/// The late frames that one stage and place were blamed for, for one cause.
#[derive(Clone, Debug, PartialEq, Serialize)]
struct Late {
    stage: String,
    place: Option<Arc<str>>,
    cause: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pass: Option<&'static str>,
    frames: u64,
    missed: u64,
    unlocked: bool,
}

impl Stats {
    /// The time in `pre_cull`, `cull`, `dispatch`, `gpu` or `swap`, in the slowest view or window.
    pub fn stage_ms(&self, name: &str) -> Option<Percentiles> {
        self.stages.get(name).copied()
    }

    /// The counts of the view of that name.
    pub fn view(&self, name: &str) -> Option<ViewStats> {
        self.views.get(name).copied()
    }

    /// The frames and the monitor of the window of that name.
    pub fn window(&self, name: &str) -> Option<WindowStats> {
        self.windows.get(name).copied()
    }

    /// The node of that name.
    pub fn node(&self, name: &str) -> Option<NodeStats> {
        self.nodes.get(name).copied()
    }

    /// As indented JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("all keys are strings")
    }
}

/// Durations in microseconds, up to an hour.
struct Spread(Histogram<u64>);

impl Default for Spread {
    fn default() -> Self {
        Self(Histogram::new_with_bounds(1, 3_600_000_000, 3).expect("the bounds are constant"))
    }
}

impl Spread {
    fn add(&mut self, seconds: f64) {
        self.0.saturating_record((seconds * 1e6).round() as u64);
    }

    fn percentiles(&self) -> Percentiles {
        let [p50, p99] = [0.5, 0.99].map(|share| self.0.value_at_quantile(share) as f64 / 1e3);
        Percentiles { p50, p99 }
    }
}

const STAGES: [&str; 5] = ["pre_cull", "cull", "dispatch", "gpu", "swap"];

/// Adds up frame records.
#[derive(Default)]
pub struct Tally {
    frames: u64,
    missed: u64,
    missed_unlocked: u64,
    reported: u64,
    latency: Spread,
    lead: Spread,
    wake_error: Spread,
    host: Option<HostStats>,
    packet: Spread,
    host_wait: Spread,
    barrier: Spread,
    nodes: Vec<NodeStats>,
    stages: [Spread; STAGES.len()],
    passes: [Spread; GpuPass::ALL.len()],
    /// By stage: the longest stall that was not over in the last record.
    unfinished_s: [Option<f64>; STAGES.len()],
    views: Vec<ViewStats>,
    windows: Vec<WindowStats>,
    /// Each with its late frames and its misses.
    late: Vec<(Blame, [u64; 2])>,
}

impl Tally {
    /// Counts one frame.
    pub fn add(&mut self, setup: &Setup, frame: &FrameRecord) {
        self.add_misses(setup, frame);
        self.add_stages(frame);
        let passes = frame.passes();
        for (pass, spread) in GpuPass::ALL.into_iter().zip(&mut self.passes) {
            let took_s = passes.seconds(pass);
            if took_s > 0.0 {
                spread.add(took_s);
            }
        }
        if frame.is_shown() {
            self.frames += 1;
            self.reported += u64::from(frame.shown_is_reported);
            self.latency.add(frame.latency_s());
        }
        self.lead.add(frame.retrace_s - frame.systems.start_s);
        self.wake_error.add(frame.woke_s() - frame.wake_s);
        if let Some(host) = &frame.host {
            let sum = self.host.get_or_insert_default();
            sum.datagrams += u64::from(host.datagrams);
            sum.lost += u64::from(host.lost);
            sum.refused += u64::from(host.refused);
            sum.skipped += u64::from(host.skipped);
            sum.longest_gap_ms = sum.longest_gap_ms.max((host.gap_s * 1e6).round() / 1e3);
            sum.largest_correction_m = sum.largest_correction_m.max((host.correction_m * 1e4).round() / 1e4);
            frame.packet_latency_s().filter(|_| frame.is_shown()).inspect(|&it| self.packet.add(it));
            self.host_wait.add(host.wait.duration_s());
        }
        frame.barrier_s().inspect(|&it| self.barrier.add(it));
        for (sum, node) in self.nodes.iter_mut().zip(&frame.nodes).filter(|(_, node)| node.bytes > 0) {
            (sum.frames, sum.bytes) = (sum.frames + 1, sum.bytes.saturating_add(node.bytes));
            sum.locked_frames += u64::from(node.locked);
            [sum.clock_offset_ms, sum.round_trip_ms] =
                [node.clock_offset_s, node.round_trip_s].map(|it| (it * 1e6).round() / 1e3);
        }
        self.views.resize(frame.views.len(), ViewStats::default());
        for (last, view) in self.views.iter_mut().zip(&frame.views).filter(|(_, view)| view.cull.end_s > 0.0)
        {
            *last = ViewStats {
                visible: view.visible,
                draw_calls: view.draw_calls,
                state_changes: view.state_changes,
                occluded: view.occluded,
            };
        }
    }

    fn add_misses(&mut self, setup: &Setup, frame: &FrameRecord) {
        self.missed += u64::from(frame.missed);
        self.missed_unlocked += u64::from(setup.missed_in(frame, true));
        self.windows.resize(frame.windows.len(), WindowStats::default());
        for (sum, window) in self.windows.iter_mut().zip(&frame.windows) {
            sum.frames += u64::from(window.shown);
            sum.missed += u64::from(window.missed);
            sum.hidden += u64::from(window.hidden);
        }
        self.nodes.resize(frame.nodes.len(), NodeStats::default());
        for (node, sum) in self.nodes.iter_mut().enumerate() {
            let own = frame.windows.iter().zip(&setup.roles).filter(|(_, role)| role.node == Some(node));
            sum.missed += own.map(|(window, _)| u64::from(window.missed)).max().unwrap_or(0);
        }
        for blame in frame.blames() {
            let place = self.late.iter().position(|(other, _)| other.is_same_as(blame));
            let (_, [frames, missed]) = match place {
                Some(place) => &mut self.late[place],
                None => self.late.push_mut((blame.clone(), [0; 2])),
            };
            (*frames, *missed) = (*frames + 1, *missed + u64::from(blame.missed));
        }
    }

    /// Each stage counts with its time in the slowest view or window. A stall counts once: when it is over, or the run is.
    fn add_stages(&mut self, frame: &FrameRecord) {
        let [pre_cull, spreads @ ..] = &mut self.stages;
        pre_cull.add(frame.pre_cull_s());
        let stages = [Stage::Cull, Stage::Dispatch, Stage::Gpu, Stage::Swap];
        for ((spread, unfinished_s), stage) in spreads.iter_mut().zip(&mut self.unfinished_s[1..]).zip(stages)
        {
            let culls = frame.views.iter().map(|view| view.cull).filter(|_| stage == Stage::Cull);
            let culls = culls.filter(|cull| cull.end_s > 0.0).map(|cull| cull.duration_s());
            let draws = frame.windows.iter().filter(|it| it.drawn).filter_map(|it| match stage {
                Stage::Dispatch => Some(it.dispatch.duration_s()),
                Stage::Gpu => Some(it.gpu_done_s - it.dispatch.end_s),
                Stage::Swap => Some(it.swap.duration_s()),
                _ => None,
            });
            let stalls = |is_over: bool| {
                let all = frame.windows.iter().filter(|it| it.hidden == 0).flat_map(|it| it.stall);
                all.filter(move |it| (it.stage, it.is_over) == (stage, is_over))
                    .map(|it| it.span.duration_s())
            };
            *unfinished_s = stalls(false).reduce(f64::max);
            culls.chain(draws).chain(stalls(true)).reduce(f64::max).inspect(|&it| spread.add(it));
        }
    }

    /// The summary so far. It has a window for each of `monitors`.
    pub fn stats(
        &self,
        setup: &Setup,
        period_s: f64,
        timing_source: TimingSource,
        monitors: impl IntoIterator<Item = WindowStats>,
    ) -> Stats {
        let window = |(place, monitor): (usize, WindowStats)| {
            let WindowStats { frames, missed, hidden, .. } =
                self.windows.get(place).copied().unwrap_or_default();
            let unlocked = setup.roles.get(place).is_some_and(|role| role.is_unlocked);
            WindowStats { frames, missed, hidden, unlocked, ..monitor }
        };
        let stage = |(spread, unfinished_s): (&Spread, Option<f64>)| match unfinished_s {
            Some(seconds) => {
                let mut spread = Spread(spread.0.clone());
                spread.add(seconds);
                spread.percentiles()
            }
            None => spread.percentiles(),
        };
        let view = |(place, name): (usize, &Arc<str>)| {
            // A view that is hidden or removed is in no window.
            let is_drawn =
                setup.roles.is_empty() || setup.roles.iter().any(|role| role.views.contains(&place));
            (name.clone(), self.views.get(place).copied().filter(|_| is_drawn).unwrap_or_default())
        };
        let late = |(blame, [frames, missed]): &(Blame, [u64; 2])| Late {
            stage: blame.stage.to_string(),
            place: blame.place.clone(),
            cause: blame.cause.to_string(),
            pass: blame.pass.map(GpuPass::name),
            frames: *frames,
            missed: *missed,
            unlocked: blame.is_unlocked,
        };
        let mut late: Vec<_> = self.late.iter().map(late).collect();
        late.sort_by_key(|late| (late.unlocked, std::cmp::Reverse(late.frames)));
        Stats {
            version: 1,
            renderer: setup.renderer.clone(),
            threads: setup.threads.clone(),
            phase: setup.phase.clone(),
            frame_lock: setup.frame_lock.clone(),
            frames: self.frames,
            missed: self.missed,
            missed_unlocked: self.missed_unlocked,
            period_ms: (period_s * 1e7).round() / 1e4,
            timing_source,
            shown: if self.reported * 2 > self.frames { "reported" } else { "inferred" },
            latency_ms: self.latency.percentiles(),
            lead_ms: self.lead.percentiles(),
            wake_error_ms: self.wake_error.percentiles(),
            host: self.host.map(|sum| HostStats {
                packet_ms: self.packet.percentiles(),
                wait_ms: self.host_wait.percentiles(),
                ..sum
            }),
            barrier_ms: (!setup.nodes.is_empty()).then(|| self.barrier.percentiles()),
            nodes: (0..)
                .zip(&setup.nodes)
                .map(|(place, name)| (name.clone(), self.nodes.get(place).copied().unwrap_or_default()))
                .collect(),
            stages: STAGES.into_iter().zip(self.stages.iter().zip(self.unfinished_s).map(stage)).collect(),
            passes: GpuPass::ALL
                .into_iter()
                .zip(&self.passes)
                .filter(|(_, spread)| !spread.0.is_empty())
                .map(|(pass, spread)| (pass.name(), spread.percentiles()))
                .collect(),
            views: setup.views.iter().enumerate().map(view).collect(),
            windows: setup
                .windows
                .iter()
                .cloned()
                .zip(monitors.into_iter().enumerate().map(window))
                .collect(),
            late,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_match_a_known_spread() {
        let mut tally = Tally::default();
        for ms in 1..=200 {
            tally.add(
                &Setup::default(),
                &FrameRecord {
                    windows: vec![crate::WindowRecord { drawn: true, ..Default::default() }],
                    shown_s: f64::from(ms) / 1e3,
                    missed: ms % 2,
                    ..FrameRecord::default()
                },
            );
        }
        let stats = tally.stats(&Setup::default(), 0.0, TimingSource::FreeRunning, Vec::new());
        assert_eq!((stats.frames, stats.missed), (200, 100));
        assert!((stats.latency_ms.p50 - 100.0).abs() < 0.1 && (stats.latency_ms.p99 - 198.0).abs() < 0.2);
    }
}
