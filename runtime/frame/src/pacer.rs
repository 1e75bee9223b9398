//! Connects the pure scheduler to real retraces and to what frames really took.

use eyepoint_platform::{Opened, Presented, Tick};
use eyepoint_profiling::{FrameRecord, TimingSource, WindowRecord, WindowStats, now_s};

use super::open_frame::OpenFrame;
use crate::rig::Rig;
use crate::timing::{LoadManager, Outcome, Plan, RetraceClock, Scheduler, Showing, Swap};

const DEFAULT_RATE_HZ: f64 = 60.0;
const MOST_GPU_SWAP_WORK_S: f64 = 0.0005;

struct Head {
    clock: RetraceClock,
    ticks: Option<flume::Receiver<Tick>>,
    name: String,
    /// Otherwise it has no monitor, or a node has it, and only reported retraces tell of one.
    is_on_this_desktop: bool,
    /// True for a locked window, until it has been reported as drifting.
    should_warn: bool,
}

pub(super) struct Pacer {
    scheduler: Scheduler,
    pub load: LoadManager,
    /// By window.
    heads: Vec<Head>,
    sync: usize,
    /// By view: its window.
    pub view_windows: Vec<usize>,
    /// The time step, in a run that ignores retrace.
    fixed_step_s: Option<f64>,
    /// False where a swap is only a copy, however long it takes.
    swaps_can_block: bool,
    first_display_s: Option<f64>,
    is_software: bool,
    showing: Showing,
    /// The last retrace whose frame has been counted, as shown or as missed.
    counted_to_s: f64,
    /// The source at the latest frame; by the end of a run, ticks have stopped.
    pub source: TimingSource,
}

/// The first start and the last end.
fn extent(spans: impl Iterator<Item = (f64, f64)>) -> Option<(f64, f64)> {
    spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// The windows that a frame is judged by: the locked ones or, if none drew it, any that did.
fn pacing(record: &FrameRecord) -> impl Iterator<Item = &WindowRecord> + Clone {
    let any_locked = record.windows.iter().any(|window| window.locked);
    record.windows.iter().filter(move |window| window.drawn && window.locked == any_locked)
}

impl Pacer {
    pub fn new(
        rig: &Rig,
        windows: &mut [Opened],
        fixed_step: bool,
        headless: bool,
        is_software: bool,
    ) -> Self {
        let own_rate_hz = rig.timing.rate_hz.unwrap_or(DEFAULT_RATE_HZ);
        let is_x11 = windows.iter().any(|window| window.ticks.is_some());
        let swaps_can_block = !(headless || is_x11 && is_software);
        let start_s = now_s();
        let head = |(window, keys): (&mut Opened, &crate::rig::WindowRig)| {
            let rate_hz = if headless || window.pending_context.is_none() {
                own_rate_hz
            } else {
                window.rate_hz.unwrap_or(DEFAULT_RATE_HZ)
            };
            let clock = RetraceClock::new(1.0 / rate_hz, start_s);
            Head {
                clock,
                ticks: window.ticks.take(),
                name: keys.name.clone(),
                is_on_this_desktop: window.pending_context.is_some() && keys.part_of.is_none(),
                should_warn: keys.locked,
            }
        };
        Self {
            scheduler: Scheduler::new(&rig.timing),
            load: LoadManager::new(rig.timing.min_lod_scale, rig.timing.min_resolution_scale),
            heads: windows.iter_mut().zip(&rig.windows).map(head).collect(),
            sync: rig.timing.sync,
            view_windows: rig.views.iter().map(|view| view.window).collect(),
            fixed_step_s: fixed_step.then_some(1.0 / own_rate_hz),
            swaps_can_block,
            first_display_s: None,
            is_software,
            showing: Showing::new(swaps_can_block),
            counted_to_s: 0.0,
            source: TimingSource::FreeRunning,
        }
    }

    fn clock(&self) -> &RetraceClock {
        &self.heads[self.sync].clock
    }

    pub fn period_s(&self) -> f64 {
        self.fixed_step_s.unwrap_or(self.clock().period_s())
    }

    /// False with a fixed step, when no frame is ever due.
    pub fn is_live(&self) -> bool {
        self.fixed_step_s.is_none()
    }

    /// Whether frames have been due by `now_s` that no record has counted.
    pub fn is_overdue(&self, now_s: f64) -> bool {
        self.is_live() && now_s > self.counted_to_s + 2.0 * self.frame_period_s()
    }

    /// The time between frames when all goes well.
    pub fn frame_period_s(&self) -> f64 {
        self.scheduler.frame_period_s(self.clock())
    }

    /// The time between a window's own retraces, or 0 if that is not known.
    pub fn monitor_period_s(&self, window: usize) -> f64 {
        let clock = &self.heads[window].clock;
        if clock.source(self.counted_to_s) == TimingSource::FreeRunning { 0.0 } else { clock.period_s() }
    }

    /// Whether retraces are reported here, but too few have come yet.
    pub fn is_locking_phase(&self) -> bool {
        let has_ticks = self.fixed_step_s.is_none() && self.heads[self.sync].ticks.is_some();
        has_ticks && self.clock().source(now_s()) == TimingSource::FreeRunning
    }

    pub fn listen(&mut self) {
        for Head { clock, ticks, .. } in &mut self.heads {
            ticks.iter().flat_map(flume::Receiver::try_iter).for_each(|tick| clock.tick(tick));
        }
    }

    /// Each window's monitor as of the latest frame.
    pub fn windows(&self) -> impl Iterator<Item = WindowStats> {
        let now_s = self.showing.last_s().unwrap_or_else(now_s);
        self.heads.iter().map(move |Head { clock, is_on_this_desktop, .. }| {
            let (mut stats, offset) = (WindowStats::default(), clock.against(self.clock(), now_s));
            (stats.timing_source, stats.rate_hz) = (clock.source(now_s), 1.0 / clock.period_s());
            stats.drifting =
                offset.is_drifting && (*is_on_this_desktop || stats.timing_source == TimingSource::Reported);
            (stats.phase_ms, stats.drift_ms_per_s) = (offset.phase_s * 1e3, offset.drift_s_per_s * 1e3);
            stats
        })
    }

    fn warn_of_drift(&mut self) {
        let drifting = self
            .windows()
            .enumerate()
            .find(|(window, stats)| stats.drifting && self.heads[*window].should_warn);
        let Some((window, stats)) = drifting else { return };
        self.heads[window].should_warn = false;
        log::warn!(
            "window `{}` runs at {:.3} Hz but `{}` at {:.3} Hz, so they drift apart; give them one mode and genlock them",
            self.heads[window].name,
            stats.rate_hz,
            self.heads[self.sync].name,
            1.0 / self.clock().period_s()
        );
    }

    pub fn note_presented(&mut self, presented: &Presented) {
        if let Some(time_s) = presented.time_s {
            self.heads[presented.window].clock.tick(Tick {
                time_s,
                count: presented.count,
                source: TimingSource::Reported,
            });
        }
    }

    pub fn plan(&self, now_s: f64) -> Plan {
        match self.fixed_step_s {
            Some(_) => Plan::at_once(now_s),
            None => self.scheduler.plan(self.clock(), now_s),
        }
    }

    /// See [`Scheduler::hold`].
    pub fn hold(&mut self, plan: &Plan) {
        self.scheduler.hold(plan);
    }

    /// The simulation time of a frame with this plan, once the first has begun.
    pub fn time_s(&self, plan: &Plan) -> Option<f64> {
        Some(plan.display_s - self.first_display_s?)
    }

    /// Commits to a plan, and returns the frame's simulation time.
    pub fn begin(&mut self, plan: &Plan, number: u64) -> f64 {
        if let Some(step_s) = self.fixed_step_s {
            return number as f64 * step_s;
        }
        self.scheduler.begin(&self.heads[self.sync].clock, plan);
        self.source = self.clock().source(plan.wake_s);
        plan.display_s - *self.first_display_s.get_or_insert(plan.display_s)
    }

    /// Some drivers sleep in a swap and some spin, but a software renderer's CPU time is a real copy.
    fn swap_work_s(&self, window: &WindowRecord) -> f64 {
        if self.is_software { window.swap.cpu_s } else { window.swap.cpu_s.min(MOST_GPU_SWAP_WORK_S) }
    }

    fn swap_blocked(&self, window: &WindowRecord) -> bool {
        self.swaps_can_block && window.swap.duration_s() - self.swap_work_s(window) > self.period_s() / 4.0
    }

    /// Call once the locked windows have drawn a frame.
    pub fn learn_costs(&mut self, OpenFrame { record, plan, .. }: &OpenFrame) {
        // The first frame's cost is the driver's start-up, and says nothing of the rest.
        let windows = record.windows.iter().filter(|window| window.locked && record.number > 0);
        let views =
            record.views.iter().zip(&self.view_windows).filter(|(_, window)| record.windows[**window].locked);
        // A frame's way to a node counts as cull, since it too must be over before dispatch.
        let to_nodes = record
            .nodes
            .iter()
            .filter(|node| node.locked)
            .map(|node| (node.network.start_s.max(plan.cull_s), node.apply.end_s.max(plan.cull_s)));
        let culls = views.map(|(view, _)| (view.cull.start_s, view.cull.end_s)).filter(|it| it.1 > 0.0);
        let (Some(cull), Some(draw), Some(swap), None) = (
            extent(culls.chain(to_nodes)),
            extent(windows.clone().map(|window| (window.dispatch.start_s, window.gpu_done_s))),
            extent(windows.clone().map(|window| (window.swap.start_s, window.swap.end_s))),
            self.fixed_step_s,
        ) else {
            return;
        };
        // A late wake-up is a cost, but a long wait is for the frame before, whose cost is known.
        let lateness_s = |start_s: f64, due_s: f64| (start_s - due_s).clamp(0.0, self.period_s() / 8.0);
        let slowest_s =
            windows.clone().map(|window| window.gpu_done_s - window.dispatch.start_s).fold(0.0, f64::max);
        let swap_s = match windows.clone().any(|window| self.swap_blocked(window)) {
            true => windows.map(|window| self.swap_work_s(window)).fold(0.0, f64::max),
            false => swap.1 - draw.1.max(plan.swap_s),
        };
        self.scheduler.observe(Outcome {
            pre_cull_s: record.systems.end_s - plan.wake_s + record.commit.duration_s(),
            cull_s: lateness_s(cull.0, plan.cull_s.max(record.commit.end_s)) + cull.1 - cull.0,
            draw_s: lateness_s(draw.0, plan.dispatch_s.max(cull.1))
                + slowest_s.max(draw.1 - draw.0.max(cull.1))
                + swap_s,
        });
        self.load.observe(self.scheduler.load(self.clock()), slowest_s / self.frame_period_s());
    }

    /// Works out when a frame was shown, and returns how many were due since the one before, itself included.
    /// One that no window drew is taken as shown when it was due.
    pub fn conclude(&mut self, frame: &mut OpenFrame, frames_begun: u64) -> u32 {
        let record = &mut frame.record;
        let swapped_s = pacing(record).map(|window| window.swap.end_s).reduce(f64::max);
        (record.period_s, record.timing_source) = (self.period_s(), self.source);
        record.shown_is_reported = frame.reported_s.is_some();
        frame.record.shown_s = match swapped_s {
            Some(swapped_s) if self.is_live() => self.shown_s(frame, swapped_s, frames_begun),
            Some(swapped_s) => swapped_s,
            None => frame.plan.display_s,
        };
        let gap_s = frame.record.shown_s - self.counted_to_s;
        self.counted_to_s = self.counted_to_s.max(frame.record.shown_s);
        // The beat starts with the second frame, which waited for the first to end.
        if !self.is_live() || frame.record.number <= 1 || gap_s < self.period_s() / 2.0 {
            return 0;
        }
        self.scheduler.missed_in(self.clock(), gap_s).saturating_add(1)
    }

    fn shown_s(&mut self, frame: &OpenFrame, swapped_s: f64, frames_begun: u64) -> f64 {
        let record = &frame.record;
        let blocked = pacing(record).any(|window| self.swap_blocked(window));
        let sync = record.windows[self.sync];
        if self.swap_blocked(&sync) && self.source != TimingSource::Reported && frame.reported_s.is_none() {
            self.heads[self.sync].clock.tick(Tick {
                time_s: sync.swap.end_s,
                count: None,
                source: TimingSource::Estimated,
            });
        }
        let clock = &self.heads[self.sync].clock;
        let swap = Swap {
            number: record.number,
            aimed_s: frame.plan.display_s,
            returned_s: swapped_s,
            blocked,
            reported_s: frame.reported_s,
        };
        let shown_s = self.showing.conclude(&swap, frames_begun, clock, &mut self.scheduler);
        self.warn_of_drift();
        shown_s
    }
}
