//! The counting and blaming of misses, on a simulated clock. The record of frames in flight, pacer, counter, judge and tally are the real ones.
//! The threads and the frame lock are modelled, a quarter of a millisecond at a time.

use std::collections::VecDeque;
use std::sync::Arc;

use eyepoint_platform::Opened;
use eyepoint_profiling::{NodeRecord, Profiler, Span, Stage, now_s, span_between, stall};
use serde_json::Value;

use super::frame_stats::FrameStats;
use super::in_flight::{FramesInFlight, PreCulled};
use super::pacer::Pacer;
use super::progress::WindowState;
use crate::Threads;
use crate::packet::Packet;
use crate::rig::Rig;
use crate::timing::Plan;

const TICK_S: f64 = 0.000_25;
const PERIOD_S: f64 = 1.0 / 60.0;
const USUAL_S: f64 = 0.000_5;
const STALLED_FRAME: u64 = 30;
const WINDOWS: &str = "window.left = {}\nwindow.centre = {}\nwindow.right = {}\n";

#[derive(Clone, Copy, Debug)]
struct Fault {
    window: usize,
    stage: Stage,
    lasts_s: f64,
    hides: bool,
}

/// A packet on its way through a window's stages.
struct Job {
    packet: Packet,
    /// The stage that it is in or waits for.
    stage: Stage,
    /// Once that has begun.
    span: Option<Span>,
    /// Since when it has waited for its partners.
    ready_s: Option<f64>,
}

struct Simulation {
    rig: Rig,
    layouts: Vec<Arc<eyepoint_render::WindowSetup>>,
    fault: Fault,
    now_s: f64,
    pacer: Pacer,
    in_flight: FramesInFlight,
    frame_stats: FrameStats,
    members: u64,
    /// By window, oldest first.
    jobs: Vec<VecDeque<Job>>,
    /// By window: how many frames lie up to the last that it has drawn.
    drawn: Vec<u64>,
    /// By window: whether its last frame was in time.
    keeps_up: Vec<bool>,
    /// By window: when it swapped. This is the truth that the counts are held to.
    swaps_s: Vec<Vec<f64>>,
    /// A frame whose systems have run, and which waits to commit.
    woken: Option<(Plan, Span)>,
    plan: Option<Plan>,
}

fn working(start_s: f64, end_s: f64) -> Span {
    let mut span = span_between(start_s, end_s);
    span.cpu_s = span.duration_s();
    span
}

impl Simulation {
    fn new(rig: &str, fault: Fault) -> Self {
        let rig = Rig::parse(&format!("version = 1\n{rig}")).unwrap();
        let mut opened: Vec<_> = rig.windows.iter().map(|it| Opened::elsewhere(it.size_px)).collect();
        let (setup, windows) =
            (Arc::new(super::frame_loop::describe(&rig, String::new(), 0)), rig.windows.len());
        Self {
            pacer: Pacer::new(&rig, &mut opened, false, true, true),
            now_s: now_s() + 1.0,
            in_flight: FramesInFlight::new(&rig, false),
            frame_stats: FrameStats::new(setup, Profiler::default(), std::iter::empty()),
            members: (0..windows).filter(|&it| rig.windows[it].locked).map(|it| 1 << it).sum(),
            jobs: (0..windows).map(|_| VecDeque::new()).collect(),
            drawn: vec![0; windows],
            keeps_up: vec![false; windows],
            swaps_s: vec![Vec::new(); windows],
            woken: None,
            plan: None,
            layouts: (0..windows)
                .map(|it| {
                    Arc::new(
                        rig.layout(it, glam::UVec2::ONE, rig.placements(it), Default::default(), |_| None),
                    )
                })
                .collect(),
            rig,
            fault,
        }
    }

    /// Under `serial`, the app's thread runs the stages of this machine's windows.
    fn is_inline(&self, window: usize) -> bool {
        self.rig.timing.threads == Threads::Serial && self.rig.windows[window].node.is_none()
    }

    fn has_lock(&self) -> bool {
        self.rig.timing.threads != Threads::Serial || !self.rig.cluster.nodes.is_empty()
    }

    fn is_app_in_the_driver(&self) -> bool {
        (0..self.jobs.len()).any(|it| self.is_inline(it) && !self.jobs[it].is_empty())
    }

    /// Whether a window's job at `place` in its queue can begin its stage now.
    fn may_begin(&mut self, window: usize, place: usize) -> bool {
        let Job { packet, stage, .. } = &self.jobs[window][place];
        let (stage, plan, frame, partners) = (*stage, packet.plan, packet.frame, packet.partners);
        let is_split = matches!(self.rig.timing.threads, Threads::Split | Threads::Pipelined);
        let is_thread_free = if stage == Stage::Cull && is_split {
            self.jobs[window].iter().take(place).all(|it| it.stage != Stage::Cull)
        } else {
            place == 0
        };
        // One thread culls every window, then draws each, then swaps each.
        let turn = |stage: Stage, window: usize| ((stage == Stage::Swap, stage != Stage::Cull), window);
        let is_turn = !self.is_inline(window)
            || (0..self.jobs.len()).filter(|&it| self.is_inline(it)).all(|other| {
                self.jobs[other].front().is_none_or(|it| turn(it.stage, other) >= turn(stage, window))
            });
        let due_s = match stage {
            Stage::Cull => plan.cull_s,
            Stage::Swap => plan.swap_s,
            _ => plan.dispatch_s,
        };
        if !is_thread_free || !is_turn || self.now_s < due_s {
            return false;
        }
        let locked = partners & self.members;
        if stage != Stage::Swap || locked >> window & 1 == 0 || !self.has_lock() {
            return true;
        }
        let missing: u64 =
            super::each_window(locked).filter(|&it| self.drawn[it] <= frame).map(|it| 1 << it).sum();
        let ready_s = *self.jobs[window][place].ready_s.get_or_insert(self.now_s);
        let gives_up = self.now_s - ready_s > self.rig.timing.lock_deadline_s;
        if gives_up {
            self.put_out(missing);
        }
        missing == 0 || gives_up
    }

    /// The frames that they have not begun are taken back, but not from a node.
    fn put_out(&mut self, windows: u64) {
        self.members &= !windows;
        for window in super::each_window(windows) {
            self.keeps_up[window] = false;
            if self.rig.windows[window].node.is_none() && !self.is_inline(window) {
                let jobs = &mut self.jobs[window];
                while let Some(job) =
                    (jobs.len() > 1).then(|| jobs.pop_back_if(|it| it.span.is_none())).flatten()
                {
                    self.in_flight.note_packet(&job.packet);
                }
            }
        }
    }

    fn advance(&mut self, window: usize, place: usize) {
        let Job { packet, stage, span, .. } = &self.jobs[window][place];
        let (stage, frame, now_s) = (*stage, packet.frame, self.now_s);
        let Some(span) = *span else {
            if self.may_begin(window, place) {
                let is_struck =
                    (window, stage, frame) == (self.fault.window, self.fault.stage, STALLED_FRAME);
                let lasts_s = if is_struck { self.fault.lasts_s } else { USUAL_S };
                self.jobs[window][place].span = Some(working(now_s, now_s + lasts_s));
            }
            return;
        };
        if now_s < span.end_s {
            let is_stuck = stage == Stage::Swap && now_s - span.start_s > self.rig.timing.lock_deadline_s;
            if is_stuck && self.rig.windows[window].node.is_none() && !self.is_inline(window) {
                self.put_out(self.members & 1 << window);
            }
            return;
        }
        let job = &mut self.jobs[window][place];
        let Packet { record, views, .. } = &mut job.packet;
        job.span = None;
        match stage {
            Stage::Cull => (views[0].cull, job.stage) = (span, Stage::Dispatch),
            Stage::Dispatch => (record.dispatch, job.stage, job.span) = (span, Stage::Gpu, None),
            Stage::Gpu => {
                (record.gpu_done_s, job.stage, self.drawn[window]) = (span.end_s, Stage::Swap, frame + 1)
            }
            _ => (record.swap, record.drawn) = (span, true),
        }
        if let Some(Job { packet, .. }) = self.jobs[window].pop_front_if(|it| it.packet.record.drawn) {
            self.swaps_s[window].push(span.end_s);
            self.keeps_up[window] = span.end_s < packet.plan.display_s;
            let took_s = span.end_s - packet.record.dispatch.start_s;
            if self.rig.windows[window].locked && packet.partners >> window & 1 == 0 && took_s < 0.05 {
                self.members |= 1 << window;
            }
            self.in_flight.note_packet(&packet);
        }
    }

    fn can_take(&self, window: usize) -> bool {
        let is_pipelined = self.rig.timing.threads == Threads::Pipelined;
        let may_queue = self.members >> window & 1 != 0 || is_pipelined && self.keeps_up[window];
        self.jobs[window].len() < if may_queue { 2 + usize::from(is_pipelined) } else { 1 }
    }

    /// The app's thread: it waits for free lists and its turn, runs its systems, and commits once no cull is reading.
    fn run_the_app(&mut self) {
        let now_s = self.now_s;
        if self.woken.is_none() && super::each_window(self.members).all(|it| self.can_take(it)) {
            let plan = *self.plan.get_or_insert_with(|| self.pacer.plan(now_s));
            if now_s >= plan.wake_s {
                self.pacer.begin(&plan, self.in_flight.frames_begun);
                (self.woken, self.plan) = (Some((plan, working(now_s, now_s))), None);
            }
        }
        let mut here = self.jobs.iter().zip(&self.rig.windows).filter(|it| it.1.node.is_none());
        let is_read = here.any(|(jobs, _)| jobs.iter().any(|it| it.stage == Stage::Cull));
        let Some((plan, systems)) = self.woken.take_if(|_| !is_read) else { return };
        let frame = self.in_flight.frames_begun;
        let is_due = |window: usize| {
            let rate_hz = self.rig.windows[window].node.and_then(|node| self.rig.cluster.nodes[node].rate_hz);
            rate_hz.is_none_or(|rate_hz| frame.is_multiple_of((60.0 / rate_hz) as u64))
        };
        let windows: u64 =
            (0..self.jobs.len()).filter(|&it| self.can_take(it) && is_due(it)).map(|it| 1 << it).sum();
        let partners = windows & self.members;
        for window in super::each_window(windows) {
            let mut record = NodeRecord::default();
            (record.locked, record.bytes) = (partners >> window & 1 != 0, 1);
            (record.network, record.apply) = (working(now_s, now_s), working(now_s, now_s));
            let (node, views) =
                (self.rig.windows[window].node.map(|node| (node, record)), vec![Default::default()]);
            let layout = self.layouts[window].clone();
            let packet = Packet { window, frame, plan, partners, node, views, layout, ..Packet::default() };
            self.jobs[window].push_back(Job { packet, stage: Stage::Cull, span: None, ready_s: None });
        }
        let commit = working(now_s, now_s);
        let pre_culled = PreCulled {
            systems,
            commit,
            blame_context: Default::default(),
            lod_scale: 1.0,
            resolution_scale: 1.0,
            host: None,
        };
        self.in_flight.begin(plan, pre_culled, windows, partners);
    }

    fn close_records(&mut self, has_ended: bool) {
        let state_of = |window: usize| {
            let begun = self.jobs[window].iter().find_map(|it| Some((it, it.span?.start_s)));
            let long = begun.filter(|it| self.now_s - it.1 > 0.05);
            let view = self.layouts[window].placements[0].view;
            let stall = long
                .map(|(it, start_s)| stall(it.packet.frame, it.stage, view, working(start_s, self.now_s)));
            WindowState { stall, is_hidden: stall.is_some() && self.fault.hides }
        };
        let close = |frame| self.frame_stats.enter(frame);
        match has_ended {
            true => self.in_flight.finish(&mut self.pacer, self.now_s, state_of, close),
            false => self.in_flight.settle(self.members, &mut self.pacer, self.now_s, state_of, close),
        }
    }

    /// Returns the stats, and how many retraces truly brought each window no new picture.
    fn run(mut self, seconds: f64) -> (Value, Vec<f64>) {
        let end_s = self.now_s + seconds;
        while self.now_s < end_s {
            self.now_s += TICK_S;
            for window in 0..self.jobs.len() {
                for place in (0..self.jobs[window].len()).rev() {
                    self.advance(window, place);
                }
            }
            if !self.is_app_in_the_driver() {
                self.close_records(false);
                self.run_the_app();
            }
        }
        self.close_records(true);
        let retrace_s = self.pacer.plan(end_s).display_s;
        let repeats = self.swaps_s.iter().map(|swaps_s| {
            let mut retraces: Vec<_> =
                swaps_s[1..].iter().map(|it| ((it - retrace_s) / PERIOD_S).ceil()).collect();
            retraces.dedup();
            ((end_s - retrace_s) / PERIOD_S).floor().max(retraces[retraces.len() - 1]) - retraces[0] + 1.0
                - retraces.len() as f64
        });
        (serde_json::from_str(&self.frame_stats.stats(&self.pacer).to_json()).unwrap(), repeats.collect())
    }
}

fn count(stats: &Value, pointer: &str) -> f64 {
    stats.pointer(pointer).and_then(Value::as_f64).unwrap_or_else(|| panic!("no {pointer} in {stats}"))
}

/// Each as `draw of left`.
fn culprits(stats: &Value) -> Vec<String> {
    let name = |it: &Value| {
        format!("{} of {}", it["stage"].as_str().unwrap(), it["place"].as_str().unwrap_or("nothing"))
    };
    let mut names: Vec<_> = stats["late"].as_array().unwrap().iter().map(name).collect();
    names.dedup();
    names
}

#[test]
fn a_stall_of_any_stage_window_and_length_is_counted_in_each_window_and_blamed_on_itself_alone() {
    let stages =
        [(Stage::Cull, "cull"), (Stage::Dispatch, "dispatch"), (Stage::Gpu, "gpu"), (Stage::Swap, "swap")];
    let rigs =
        Threads::WORDS.into_iter().flat_map(|(threads, _)| [false, true].map(|has_node| (threads, has_node)));
    let mut wrong = Vec::new();
    for (threads, has_node) in rigs {
        let windows =
            if has_node { WINDOWS.replace("right = {}", "right.node = 'ig'") } else { WINDOWS.into() };
        let rig = format!("timing.threads = '{threads}'\n{windows}");
        let names = ["left", "centre", "right"];
        let faults = (0..3).flat_map(|window| stages.map(|stage| (window, stage)));
        // Within the lock's deadline; past it; past the time for which a record waits; and past the end of the run.
        for ((window, (stage, key)), lasts_s) in faults.flat_map(|it| [0.06, 0.2, 0.9, 9.0].map(|s| (it, s)))
        {
            let (stats, truth) =
                Simulation::new(&rig, Fault { window, stage, lasts_s, hides: false }).run(2.0);
            let place = if has_node && window == 2 { "right on node ig" } else { names[window] };
            let (culprits, missed) =
                (culprits(&stats), names.map(|name| count(&stats, &format!("/windows/{name}/missed"))));
            let (all, p99_ms) = (count(&stats, "/missed"), count(&stats, &format!("/stages/{key}/p99")));
            let is_right = culprits == [format!("{stage} of {place}")]
                && missed[window] >= 1.0
                && (missed[window]..=missed[window] + 1.0).contains(&all)
                && missed.iter().zip(&truth).all(|(missed, truth)| (missed - truth).abs() <= 1.0)
                && (count(&stats, "/frames") >= 100.0 || p99_ms > lasts_s.min(1.4) * 990.0);
            wrong.extend((!is_right).then(|| {
                format!("{threads}, node {has_node}, {stage} of {place} for {lasts_s} s: {culprits:?}, {all} and {missed:?} for {truth:?}, p99 {p99_ms}")
            }));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_calm_run_misses_nothing_in_any_window_at_any_rate() {
    for (threads, _) in Threads::WORDS {
        let others = "window.panel.lock = false\nwindow.map.node = 'ig'\nnode.ig.rate_hz = 10";
        let fault = Fault { window: 0, stage: Stage::Cull, lasts_s: USUAL_S, hides: false };
        let (stats, _) =
            Simulation::new(&format!("timing.threads = '{threads}'\n{WINDOWS}{others}"), fault).run(2.0);
        assert_eq!(
            [count(&stats, "/missed"), count(&stats, "/missed_unlocked")],
            [0.0; 2],
            "{threads}: {stats}"
        );
        assert!((19.0..=21.0).contains(&count(&stats, "/windows/map/frames")), "{threads}: {stats}");
    }
}

#[test]
fn unlocked_windows_are_counted_apart_at_their_own_rates() {
    let rig = format!("{WINDOWS}window.panel.lock = false\nwindow.map.node = 'ig'\nnode.ig.rate_hz = 10");
    for (window, name, place, frames) in [(3, "panel", "panel", 54.0), (4, "map", "map on node ig", 9.0)] {
        let (stats, _) =
            Simulation::new(&rig, Fault { window, stage: Stage::Dispatch, lasts_s: 0.9, hides: false })
                .run(2.0);
        let missed = count(&stats, &format!("/windows/{name}/missed"));
        assert!((missed - frames).abs() <= 1.0 && count(&stats, "/missed_unlocked") == missed, "{stats}");
        assert_eq!(
            (count(&stats, "/missed"), culprits(&stats)),
            (0.0, vec![format!("draw of {place}")]),
            "{stats}"
        );
        assert_eq!(stats["late"][0]["unlocked"], true);
    }
}

#[test]
fn a_hidden_window_misses_nothing_and_is_blamed_for_the_others_wait() {
    for rig in [WINDOWS, "window.left = {}"] {
        let (stats, truth) =
            Simulation::new(rig, Fault { window: 0, stage: Stage::Swap, lasts_s: 0.9, hides: true }).run(2.0);
        assert_eq!(count(&stats, "/windows/left/missed"), 0.0, "{stats}");
        assert!((count(&stats, "/windows/left/hidden") - truth[0]).abs() <= 2.0, "{truth:?} {stats}");
        assert_eq!(count(&stats, "/missed"), truth.get(1).copied().unwrap_or(0.0), "{stats}");
        assert!(stats["late"].as_array().unwrap().iter().all(|it| it["cause"] == "hidden"), "{stats}");
        assert!(count(&stats, "/stages/swap/p99") < 1.0, "{stats}");
    }
}
