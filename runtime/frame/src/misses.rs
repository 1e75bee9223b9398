//! Counts, for each window, the frames that were due at its own rate and did not come.

use eyepoint_profiling::{FrameRecord, Stage, Stall, WindowRole, span_between, stall};

use super::pacer::Pacer;
use super::progress::{WindowState, longest};
use crate::packet::Packet;
use crate::rig::Rig;

/// A window's frames are due once it is in the lock, or has shown this many, or the run is this old.
/// Until then its driver is compiling shaders, or its node is starting.
const STARTING_PICTURES: u32 = 3;
const STARTING_S: f64 = 5.0;

#[derive(Default)]
struct Window {
    role: WindowRole,
    /// Of its node, if that has a rate of its own.
    period_s: f64,
    /// Whether it draws a share of a view, which others take over when its node is absent.
    is_a_share: bool,
    is_optional: bool,
    pictures: u32,
    has_started: bool,
    was_hidden: bool,
    /// How many frames it is behind. A fraction, if its rate is not the run's.
    owed: f64,
    /// From the frames that have come back after their records were closed.
    late_pictures: u32,
    late_stall: Option<Stall>,
}

pub(super) struct MissCounter {
    windows: Vec<Window>,
    started_s: Option<f64>,
}

pub(super) fn roles(rig: &Rig) -> impl Iterator<Item = WindowRole> {
    rig.windows.iter().enumerate().map(|(place, window)| WindowRole {
        is_unlocked: !window.locked,
        node: window.node,
        views: rig.placements(place).iter().map(|it| it.view).collect(),
    })
}

impl MissCounter {
    pub fn new(rig: &Rig) -> Self {
        let window = |(role, window): (WindowRole, &crate::rig::WindowRig)| {
            let node = window.node.map(|node| &rig.cluster.nodes[node]);
            Window {
                role,
                period_s: node.and_then(|node| node.rate_hz).map_or(0.0, f64::recip),
                is_a_share: window.part_of.is_some(),
                is_optional: node.is_some_and(|node| node.is_optional),
                ..Window::default()
            }
        };
        Self { windows: roles(rig).zip(&rig.windows).map(window).collect(), started_s: None }
    }

    /// Gives a stall its place in the rig.
    fn placed(&self, window: usize, mut stall: Stall) -> Option<Stall> {
        let role = &self.windows[window].role;
        stall.place = match stall.stage {
            Stage::Cull => stall.place,
            Stage::Network | Stage::Apply | Stage::Absence => role.node?,
            _ => window,
        };
        Some(stall)
    }

    /// The longest stage of a frame that has come back.
    pub fn longest_stage(&self, packet: &Packet) -> Option<Stall> {
        let record = &packet.record;
        let of_node = packet
            .node
            .iter()
            .flat_map(|(_, it)| [(Stage::Network, 0, it.network), (Stage::Apply, 0, it.apply)]);
        let culls = packet.view_records().map(|(view, it)| (Stage::Cull, view, it.cull));
        let drawn = culls.chain([
            (Stage::Dispatch, 0, record.dispatch),
            (Stage::Gpu, 0, span_between(record.dispatch.end_s, record.gpu_done_s)),
            (Stage::Swap, 0, record.swap),
        ]);
        let stages = of_node.chain(drawn.filter(|_| record.drawn));
        let mut longest = longest(stages.map(|(stage, view, span)| stall(packet.frame, stage, view, span)))?;
        longest.is_over = true;
        self.placed(packet.window, longest)
    }

    /// Takes a packet whose frame's record has been closed. The next record tells of it.
    pub fn note_late(&mut self, packet: &Packet) {
        let stall = self.longest_stage(packet);
        let window = &mut self.windows[packet.window];
        window.late_pictures += u32::from(packet.record.drawn);
        window.late_stall = longest(window.late_stall.into_iter().chain(stall));
    }

    /// Fills in a record's misses and stalls. `due` frames were due since the last record, at the run's rate.
    pub fn count(
        &mut self,
        record: &mut FrameRecord,
        due: u32,
        pacer: &Pacer,
        state_of: impl Fn(usize) -> WindowState,
    ) {
        let is_starting = record.wake_s - *self.started_s.get_or_insert(record.wake_s) < STARTING_S;
        record.missed = 0;
        for (place, it) in record.windows.iter_mut().enumerate() {
            let state = state_of(place);
            let ongoing = state.stall.filter(|_| !it.drawn).and_then(|stall| self.placed(place, stall));
            let window = &mut self.windows[place];
            if window.was_hidden {
                // The time for which a compositor held its swap is no stage's.
                (window.late_stall, window.late_pictures) = (None, 0);
            }
            it.stall = longest(it.stall.into_iter().chain(window.late_stall.take())).or(ongoing);
            it.shown = u32::from(it.drawn) + std::mem::take(&mut window.late_pictures);
            window.pictures = window.pictures.saturating_add(it.shown);
            window.has_started |=
                it.locked || window.pictures >= STARTING_PICTURES || !is_starting && !window.is_optional;
            // One that has just been uncovered has yet to be sent a frame.
            window.was_hidden = state.is_hidden
                || window.was_hidden && !it.drawn && ongoing.is_none_or(|stall| stall.stage == Stage::Swap);
            let is_replaced = window.is_a_share && ongoing.is_some_and(|stall| stall.stage == Stage::Absence);
            let own_period_s = if window.role.is_unlocked {
                window.period_s.max(pacer.monitor_period_s(place))
            } else {
                0.0
            };
            let share = (pacer.frame_period_s() / own_period_s).min(1.0);
            if window.was_hidden {
                it.shown = 0;
            }
            let behind =
                window.fall_behind(if window.has_started && !is_replaced { due } else { 0 }, share, it.shown);
            (it.missed, it.hidden) = if window.was_hidden { (0, behind) } else { (behind, 0) };
            record.missed = record.missed.max(if window.role.is_unlocked { 0 } else { it.missed });
        }
    }
}

impl Window {
    /// How many whole frames it has lost, if `share` of the run's `due` frames were due in it.
    fn fall_behind(&mut self, due: u32, share: f64, shown: u32) -> u32 {
        // A rate of its own is met only to the nearest of the run's frames.
        let slack = if share < 1.0 { 0.5 } else { 0.0 };
        self.owed = (self.owed + f64::from(due) * share - f64::from(shown)).max(-slack);
        let lost = (self.owed - slack).floor().max(0.0);
        self.owed -= lost;
        lost as u32
    }
}
