//! What happened in one frame, and when.
//!
//! Recordings store these fields in this order. A change needs a new version in `recording.rs`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Blame, GpuTimes, Stage};

/// Where retrace times come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum TimingSource {
    /// The display system reports them.
    Reported,
    /// They are estimated from swaps that block.
    Estimated,
    /// There are none, and frames follow the system clock.
    #[default]
    FreeRunning,
}

/// One stage's run on one thread. Times are seconds on the system's monotonic clock.
///
/// The kernel is not asked about a span of under 0.25 ms: it counts as all CPU time, with no events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Span {
    /// When it began.
    pub start_s: f64,
    /// When it ended.
    pub end_s: f64,
    /// How much of that its thread spent on a CPU.
    pub cpu_s: f64,
    /// How often another thread took its CPU away.
    pub preemptions: u32,
    /// How often it gave its CPU up, to sleep or to wait for a lock, a driver or a disk.
    pub waits: u32,
    /// Page faults served from memory.
    pub minor_faults: u32,
    /// Page faults that read from disk.
    pub major_faults: u32,
}

impl Span {
    /// From start to end.
    pub fn duration_s(&self) -> f64 {
        self.end_s - self.start_s
    }
}

/// One view's part in a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ViewRecord {
    /// Cull and sort.
    pub cull: Span,
    /// Objects in its display list.
    pub visible: u32,
    /// GL draw calls; a multi-draw counts once.
    pub draw_calls: u32,
    /// GL state changes.
    pub state_changes: u32,
    /// Those of the visible objects that occlusion culling left out.
    pub occluded: u32,
}

/// One window's part in a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WindowRecord {
    /// False if the window sat this frame out, or had not finished it when the record was closed. Its times are then zero.
    pub drawn: bool,
    /// Whether it drew this frame as a member of the frame lock.
    pub locked: bool,
    /// Whether the others gave up waiting for it in this frame.
    pub left_lock: bool,
    /// Issuing the GL commands.
    pub dispatch: Span,
    /// When the GPU had finished them.
    pub gpu_done_s: f64,
    /// Its time in each kind of pass.
    pub passes: GpuTimes,
    /// The buffer swap.
    pub swap: Span,
    /// The frames that it has shown since the last record: this one, and any earlier one that came late.
    pub shown: u32,
    /// The frames that were due in it since the last record, at its own rate, and did not come.
    pub missed: u32,
    /// The frames that were due while it was hidden. They are not missed.
    pub hidden: u32,
    /// For a window outside the frame lock: the stage that it is held in, or the longest of the frame that it has just ended.
    pub stall: Option<Stall>,
}

/// The stage that keeps a window behind the others. It may belong to an earlier frame than the record that has it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stall {
    /// The frame whose stage it is.
    pub frame: u64,
    /// The stage.
    pub stage: Stage,
    /// The place in the rig of the stage's view, window or node.
    pub place: usize,
    /// Its time so far.
    pub span: Span,
    /// Set once its frame has come back, so that `span` is whole.
    pub is_over: bool,
}

impl Stall {
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        (self.frame, self.stage, self.place) == (other.frame, other.stage, other.place)
    }
}

/// A stall that is not over. `Stall` has no constructor of its own, since that would be public API.
pub fn stall(frame: u64, stage: Stage, place: usize, span: Span) -> Stall {
    Stall { frame, stage, place, span, is_over: false }
}

/// The span between two times, in which no thread was measured.
pub fn span_between(start_s: f64, end_s: f64) -> Span {
    Span { start_s, end_s, ..Span::default() }
}

/// What a frame had from the host that flies the aircraft.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HostRecord {
    /// Sending the frame's message, and waiting for a synchronous host's answer.
    pub wait: Span,
    /// The time spent applying datagrams as they came, before the wake-up. The rest is part of Pre-Cull.
    pub early_s: f64,
    /// When the newest datagram that the frame shows arrived, unless an earlier frame showed that too.
    pub arrival_s: Option<f64>,
    /// Datagrams that were applied.
    pub datagrams: u32,
    /// Those that were found to be missing.
    pub lost: u32,
    /// Those that were not valid, or came in a flood.
    pub refused: u32,
    /// Packets of a kind that is not supported.
    pub skipped: u32,
    /// The longest silence before one of them, or before the host was found to be quiet.
    pub gap_s: f64,
    /// The farthest that one of them showed a prediction to be off.
    pub correction_m: f64,
}

/// One cluster node's part in a frame. Times are on the master's clock, and zero if it sat the frame out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NodeRecord {
    /// Whether it was in the frame lock.
    pub locked: bool,
    /// The size of the frame's message to it.
    pub bytes: u64,
    /// Packing that message, and its way there.
    pub network: Span,
    /// Applying it, and waiting for the assets and streams that it names.
    pub apply: Span,
    /// How far the node's clock is ahead of the master's.
    pub clock_offset_s: f64,
    /// The quickest recent round trip. The offset is right to within half of it.
    pub round_trip_s: f64,
}

/// One frame, from wake-up to the retrace that showed it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FrameRecord {
    /// The frame's number.
    pub number: u64,
    /// The wall-clock time of `wake_s`, in seconds since 1970, for matching with other logs.
    pub unix_time_s: f64,
    /// The time between retraces.
    pub period_s: f64,
    /// Where retrace times came from.
    pub timing_source: TimingSource,
    /// When the app thread was due to wake.
    pub wake_s: f64,
    /// The retrace that the wake-up was timed against.
    pub retrace_s: f64,
    /// Cull was not to start before this.
    pub cull_due_s: f64,
    /// Dispatch was not to start before this.
    pub dispatch_due_s: f64,
    /// No window was to swap before this, or it would have been shown early.
    pub swap_due_s: f64,
    /// The first part of Pre-Cull: input and the systems.
    pub systems: Span,
    /// The second part of Pre-Cull: copying what changed into the cull index.
    pub commit: Span,
    /// In the rig's order, and then those that the app has added.
    pub views: Vec<ViewRecord>,
    /// In the rig's order.
    pub windows: Vec<WindowRecord>,
    /// When it was shown. Unless reported, this is inferred: the first retrace after every locked
    /// window's GPU work and swap had ended or, in a run with a fixed time step, that end itself.
    /// If no window drew it, this is when it was due.
    pub shown_s: f64,
    /// Whether the display system gave `shown_s`.
    pub shown_is_reported: bool,
    /// How many frames were due since the last record, but did not come in some window that the rig locks.
    pub missed: u32,
    /// Why, if any were missed.
    pub blame: Option<Blame>,
    /// Further causes, where several windows are behind at once or an unlocked one is.
    pub other_blames: Vec<Blame>,
    /// Bytes that the upload actors took to the GPU since the last record.
    pub upload_bytes: u64,
    /// Shaders that they compiled since the last record.
    pub shader_compiles: u32,
    /// What the load manager multiplied LOD ranges by.
    pub lod_scale: f64,
    /// What it multiplied the width and height of views' scenes by.
    pub resolution_scale: f64,
    /// In a run with a host.
    pub host: Option<HostRecord>,
    /// In the rig's order.
    pub nodes: Vec<NodeRecord>,
}

impl FrameRecord {
    /// The GPU's time in each kind of pass, summed over the windows.
    pub fn passes(&self) -> GpuTimes {
        let mut sum = GpuTimes::default();
        self.windows
            .iter()
            .flat_map(|window| window.passes.iter())
            .for_each(|(pass, took_s)| sum.add(pass, took_s));
        sum
    }

    /// Whether any window drew it.
    pub fn is_shown(&self) -> bool {
        self.windows.iter().any(|window| window.drawn)
    }

    /// Every cause of a miss, in any window.
    pub fn blames(&self) -> impl Iterator<Item = &Blame> {
        self.blame.iter().chain(&self.other_blames)
    }

    /// Each stall once, although all of a node's windows can have it.
    pub(crate) fn stalls(&self) -> impl Iterator<Item = &Stall> {
        self.windows.iter().enumerate().filter_map(|(place, window)| {
            let earlier = || self.windows[..place].iter().flat_map(|it| &it.stall);
            window.stall.as_ref().filter(|stall| !earlier().any(|it| it.is_same_as(stall)))
        })
    }

    /// The time spent in Pre-Cull.
    pub fn pre_cull_s(&self) -> f64 {
        self.systems.duration_s() + self.commit.duration_s()
    }

    /// From the scheduled wake-up to the retrace shown.
    pub fn latency_s(&self) -> f64 {
        self.shown_s - self.wake_s
    }

    /// From the arrival of the host's newest datagram to the retrace shown, if the frame had a new one.
    pub fn packet_latency_s(&self) -> Option<f64> {
        Some(self.shown_s - self.host?.arrival_s?)
    }

    /// In a cluster: from when the last locked window could have swapped to when the last one did.
    pub fn barrier_s(&self) -> Option<f64> {
        let last = |time_s: fn(&WindowRecord) -> f64| {
            self.windows.iter().filter(|it| it.locked).map(time_s).reduce(f64::max)
        };
        let ready_s = last(|it| it.gpu_done_s)?.max(self.swap_due_s);
        self.nodes.iter().any(|node| node.locked).then_some((last(|it| it.swap.start_s)? - ready_s).max(0.0))
    }

    /// When the app thread really woke.
    pub(crate) fn woke_s(&self) -> f64 {
        self.host.map(|it| it.wait.start_s).filter(|&it| it > 0.0).unwrap_or(self.systems.start_s)
    }
}

/// What a run's records refer to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// The GL renderer.
    pub renderer: String,
    /// The rig's `threads`.
    pub threads: String,
    /// The rig's `phase`.
    pub phase: String,
    /// `hardware`, `software` or `none`.
    pub frame_lock: String,
    /// The views' names.
    pub views: Vec<Arc<str>>,
    /// The windows' names.
    pub windows: Vec<Arc<str>>,
    /// The nodes' names.
    pub nodes: Vec<Arc<str>>,
    /// For each view and then each window whose work a node does, such as `left on node ig2`.
    pub on_nodes: Vec<Option<Arc<str>>>,
    /// By window. It is empty for records of version 3, which did not count each window's misses.
    pub roles: Vec<WindowRole>,
}

/// What the rig says of a window.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WindowRole {
    /// Whether the rig leaves it out of the frame lock.
    pub is_unlocked: bool,
    /// The node that draws it.
    pub node: Option<usize>,
    /// The places, among all views, of those that it draws.
    pub views: Vec<usize>,
}

impl Setup {
    /// The most frames that a record's windows have missed: those that the rig leaves unlocked, or the rest.
    pub fn missed_in(&self, frame: &FrameRecord, unlocked: bool) -> u32 {
        let chosen = frame.windows.iter().zip(&self.roles).filter(|(_, role)| role.is_unlocked == unlocked);
        chosen.map(|(window, _)| window.missed).max().unwrap_or(0)
    }

    /// The label of the view, window or node in which a stall's stage runs.
    pub(crate) fn label_of(&self, stall: &Stall) -> Option<&Arc<str>> {
        match stall.stage {
            Stage::Cull => self.view_labels().nth(stall.place),
            Stage::Network | Stage::Apply | Stage::Absence => self.nodes.get(stall.place),
            _ => self.window_labels().nth(stall.place),
        }
    }

    /// The views' names, each with any node that culls it.
    pub(crate) fn view_labels(&self) -> impl Iterator<Item = &Arc<str>> {
        self.labels(&self.views, 0)
    }

    /// The windows' names, each with any node that draws it.
    pub(crate) fn window_labels(&self) -> impl Iterator<Item = &Arc<str>> {
        self.labels(&self.windows, self.views.len())
    }

    fn labels<'a>(&'a self, names: &'a [Arc<str>], first: usize) -> impl Iterator<Item = &'a Arc<str>> {
        (first..)
            .zip(names)
            .map(|(place, name)| self.on_nodes.get(place).and_then(Option::as_ref).unwrap_or(name))
    }
}
