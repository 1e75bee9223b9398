//! Gathers the parts of each frame's record as they come back, and closes records in order.

use std::collections::VecDeque;

use eyepoint_platform::Presented;
use eyepoint_profiling::{BlameContext, FrameRecord, HostRecord, Span, span_between};

use super::frame_log::blank_record;
use super::misses::MissCounter;
use super::open_frame::OpenFrame;
use super::pacer::Pacer;
use super::progress::WindowState;
use crate::packet::Packet;
use crate::rig::Rig;
use crate::timing::Plan;

/// How long a record waits for an unlocked window or for feedback, once the locked ones are done.
const STRAGGLER_WAIT_S: f64 = 0.25;

/// What the frame loop did in a frame.
pub(super) struct PreCulled {
    pub systems: Span,
    pub commit: Span,
    pub blame_context: BlameContext,
    pub lod_scale: f64,
    pub resolution_scale: f64,
    pub host: Option<HostRecord>,
}

pub(super) struct FramesInFlight {
    open: VecDeque<OpenFrame>,
    spare: Vec<FrameRecord>,
    misses: MissCounter,
    /// The windows that the display system reports on.
    reported: u64,
    /// How many views, windows and nodes a record has.
    shape: [usize; 3],
    pub frames_begun: u64,
}

impl FramesInFlight {
    pub fn new(rig: &Rig, has_feedback: bool) -> Self {
        let mut in_flight = Self {
            open: VecDeque::with_capacity(8),
            spare: Vec::new(),
            misses: MissCounter::new(rig),
            reported: super::each_window(rig.windows_on(rig.here))
                .filter(|&it| has_feedback && rig.windows[it].part_of.is_none())
                .map(|it| 1 << it)
                .sum(),
            shape: [rig.views.len(), rig.windows.len(), rig.cluster.nodes.len()],
            frames_begun: 0,
        };
        in_flight.spare = (0..8).map(|_| in_flight.blank()).collect();
        in_flight
    }

    fn blank(&self) -> FrameRecord {
        let [views, windows, nodes] = self.shape;
        blank_record(views, windows, nodes)
    }

    /// For views that the app has added. The count never falls.
    pub fn set_view_count(&mut self, views: usize) {
        self.shape[0] = views;
        let records = self.open.iter_mut().map(|frame| &mut frame.record).chain(&mut self.spare);
        records.for_each(|record| record.views.resize(views, Default::default()));
    }

    /// No display list of an earlier frame is still to be drawn by a window that keeps up.
    pub fn oldest_open(&self) -> u64 {
        self.open.front().map_or(self.frames_begun, |frame| frame.record.number)
    }

    /// Whether a window still has the packet of a frame whose record is open.
    pub fn has_frames_out(&self) -> bool {
        self.open.iter().any(|frame| frame.out != 0)
    }

    pub fn begin(
        &mut self,
        plan: Plan,
        PreCulled { systems, commit, blame_context, lod_scale, resolution_scale, host }: PreCulled,
        windows: u64,
        partners: u64,
    ) {
        let mut record = self.spare.pop().unwrap_or_else(|| self.blank());
        record.views.clear();
        record.views.resize(self.shape[0], Default::default());
        record.windows.fill(Default::default());
        record.nodes.fill(Default::default());
        (record.number, record.wake_s, record.retrace_s) = (self.frames_begun, plan.wake_s, plan.retrace_s);
        (record.cull_due_s, record.dispatch_due_s, record.swap_due_s) =
            (plan.cull_s, plan.dispatch_s, plan.swap_s);
        (record.systems, record.commit, record.lod_scale, record.host) = (systems, commit, lod_scale, host);
        record.resolution_scale = resolution_scale;
        self.frames_begun += 1;
        let unreported = partners & self.reported;
        self.open.push_back(OpenFrame {
            record,
            plan,
            blame_context,
            partners,
            out: windows,
            unreported,
            reported_s: None,
            done_s: None,
        });
    }

    fn find(open: &mut VecDeque<OpenFrame>, number: u64) -> Option<&mut OpenFrame> {
        let place = number.checked_sub(open.front()?.record.number)?;
        open.get_mut(place as usize)
    }

    pub fn note_packet(&mut self, packet: &Packet) {
        let Some(frame) = Self::find(&mut self.open, packet.frame) else {
            return self.misses.note_late(packet);
        };
        let is_partner = frame.partners >> packet.window & 1 != 0;
        frame.out &= !(1 << packet.window);
        packet.node.inspect(|&(node, record)| frame.record.nodes[node] = record);
        if packet.record.drawn {
            let window = &mut frame.record.windows[packet.window];
            let left_lock = std::mem::replace(window, packet.record).left_lock;
            (window.locked, window.left_lock) = (is_partner, left_lock);
            for (place, view) in packet.view_records() {
                // Of a view that several windows draw, the slowest counts.
                let kept = &mut frame.record.views[place];
                if (view.visible > 0, view.cull.duration_s()) >= (kept.visible > 0, kept.cull.duration_s()) {
                    *kept = *view;
                }
            }
        } else if is_partner {
            // It was taken back from a stalled window.
            frame.record.windows[packet.window].left_lock = true;
            frame.partners &= !(1 << packet.window);
        }
        let window = &mut frame.record.windows[packet.window];
        window.stall = if window.locked { None } else { self.misses.longest_stage(packet) };
    }

    pub fn note_presented(&mut self, presented: &Presented) {
        let Some(frame) = Self::find(&mut self.open, presented.frame) else { return };
        if frame.unreported >> presented.window & 1 != 0 {
            frame.unreported &= !(1 << presented.window);
            frame.reported_s = frame.reported_s.into_iter().chain(presented.time_s).reduce(f64::max);
        }
    }

    /// Tells the pacer what has been learnt, and passes each finished record to `close`, which
    /// gives back one to fill again.
    pub fn settle(
        &mut self,
        members: u64,
        pacer: &mut Pacer,
        now_s: f64,
        state_of: impl Fn(usize) -> WindowState,
        close: impl FnMut(OpenFrame) -> FrameRecord,
    ) {
        self.find_done(members, pacer, now_s);
        let is_complete = |frame: &OpenFrame| {
            frame
                .done_s
                .is_some_and(|done_s| frame.out | frame.unreported == 0 || now_s - done_s > STRAGGLER_WAIT_S)
        };
        self.close_while(is_complete, pacer, state_of, close);
    }

    /// Closes the last records of a run that stopped making frames at `ended_s`, so that a stall which it ended in is counted.
    pub fn finish(
        &mut self,
        pacer: &mut Pacer,
        ended_s: f64,
        state_of: impl Fn(usize) -> WindowState,
        mut close: impl FnMut(OpenFrame) -> FrameRecord,
    ) {
        let is_overdue =
            |frame: &OpenFrame| pacer.is_live() && ended_s > frame.plan.display_s + pacer.period_s();
        while self.open.pop_back_if(|frame| frame.out & frame.partners != 0 && !is_overdue(frame)).is_some() {
        }
        self.find_done(0, pacer, ended_s);
        self.close_while(|_| true, pacer, &state_of, &mut close);
        // A stall can also keep the next frame from beginning at all.
        if pacer.is_overdue(ended_s) && (0..self.shape[1]).any(|window| state_of(window).stall.is_some()) {
            let (plan, instant) = (Plan::at_once(ended_s), span_between(ended_s, ended_s));
            let blame_context = BlameContext::default();
            self.begin(
                plan,
                PreCulled {
                    systems: instant,
                    commit: instant,
                    blame_context,
                    lod_scale: 1.0,
                    resolution_scale: 1.0,
                    host: None,
                },
                0,
                0,
            );
            self.close_while(|_| true, pacer, state_of, close);
        }
    }

    fn find_done(&mut self, members: u64, pacer: &mut Pacer, now_s: f64) {
        for frame in self.open.iter_mut().filter(|frame| frame.done_s.is_none()) {
            for window in super::each_window(frame.partners & frame.out & !members) {
                frame.record.windows[window].left_lock = true;
                frame.partners &= !(1 << window);
            }
            frame.unreported &= frame.partners;
            if frame.out & frame.partners != 0 {
                break;
            }
            frame.done_s = Some(now_s);
            pacer.learn_costs(frame);
        }
    }

    fn close_while(
        &mut self,
        is_complete: impl Fn(&OpenFrame) -> bool,
        pacer: &mut Pacer,
        state_of: impl Fn(usize) -> WindowState,
        mut close: impl FnMut(OpenFrame) -> FrameRecord,
    ) {
        while let Some(mut frame) = self.open.pop_front_if(|frame| is_complete(frame)) {
            let due = pacer.conclude(&mut frame, self.frames_begun);
            frame.blame_context.shared_misses = due.saturating_sub(1);
            self.misses.count(&mut frame.record, due, pacer, &state_of);
            let record = if frame.record.is_shown() || pacer.is_live() { close(frame) } else { frame.record };
            self.spare.push(record);
        }
    }
}
