//! All of the frame loop's waits. A live frame waits only for its turn, and for a readback that holds the run back.

use std::time::Duration;

use eyepoint_platform::Placement;
use eyepoint_profiling::{Span, now_s, span_between};
use eyepoint_scenegraph::{
    CullIndex, Culler, DisplayList, Error, ErrorKind, Frame, FrameSet, Needs, Overlay, QuerySources, Simd,
    SubViewKind,
};
use eyepoint_streaming::Room;
use parking_lot::{ArcRwLockWriteGuard, RawRwLock};

use super::{ActorHandles, FrameLoop, running};
use crate::actors::{Halt, POLL_INTERVAL};
use crate::readbacks::describe;
use crate::timing::Plan;

/// Whoever ends a wait also wakes the frame loop, so this only bounds how late other news is heard.
const SHORT_WAIT: Duration = Duration::from_millis(1);

/// Long enough for eight retraces at 24 Hz.
const PHASE_LOCK_S: f64 = 0.4;
/// How often `Idle` systems run while one of them is polling.
const IDLE_INTERVAL: Duration = Duration::from_millis(1);

pub(super) type IndexGuard = ArcRwLockWriteGuard<RawRwLock, CullIndex>;

/// Culls ahead of a fixed-step frame, to learn what it will need.
pub(super) struct PreviewCull(pub Culler, DisplayList);

impl Default for PreviewCull {
    fn default() -> Self {
        Self(Culler::new(Simd::best(), None), DisplayList::default())
    }
}

impl FrameLoop {
    /// Makes the first picture whole, and in phase with retrace.
    pub(super) fn warm_up(&mut self) -> Result<(), Halt> {
        self.prepare_emergency_close();
        self.run(FrameSet::Start)?;
        running(&mut self.handles)?.streaming_client.hurry(true);
        self.wait_for_uploads()?;
        self.wait_for_outputs()?;
        running(&mut self.handles)?.streaming_client.hurry(self.stepping.waits_for_data());
        let deadline_s = now_s() + PHASE_LOCK_S;
        while self.pacer.is_locking_phase() && now_s() < deadline_s {
            self.wait(POLL_INTERVAL)?;
        }
        // Last, so that no thread started so far inherits the app thread's CPU.
        let placement = Placement { cpu: self.rig.timing.app_cpu, realtime: self.rig.timing.realtime };
        Ok(placement.apply().map_err(|why| ErrorKind::System.error(format!("the app thread: {why}")))?)
    }

    /// A live run waits only for the windows whose pictures may not be dropped, and takes the rest in as they come.
    fn wait_for_outputs(&mut self) -> Result<(), Halt> {
        let held = running(&mut self.handles)?.readbacks.held_windows(0, &self.passes);
        let (windows, start_s) = (if self.stepping.waits_for_data() { u64::MAX } else { held }, now_s());
        self.wait_until(|handles| {
            handles
                .outputs
                .iter()
                .try_fold(true, |all, it| Ok(it.is_ready(windows, now_s() - start_s)? && all))
        })
    }

    /// Whether every window that must draw the next frame can take it.
    fn has_free_lists(&mut self) -> Result<bool, Halt> {
        let ActorHandles { queues, readbacks, outputs, .. } = running(&mut self.handles)?;
        let owing = readbacks.held_windows(self.in_flight.frames_begun, &self.passes);
        queues.held = outputs.iter().fold(0, |all, it| all | it.held(owing));
        Ok(queues.is_ready())
    }

    /// Sleeps until lists are free and the frame is due, planning afresh as earlier frames end.
    pub(super) fn wait_for_turn(&mut self) -> Result<Plan, Halt> {
        self.collect(Duration::ZERO)?;
        while !self.has_free_lists()? {
            self.wait(POLL_INTERVAL)?;
        }
        let nap = if self.run_idle()? { IDLE_INTERVAL } else { POLL_INTERVAL };
        let mut plan = self.pacer.plan(now_s());
        while let Ok(rest) = Duration::try_from_secs_f64(plan.wake_s - now_s()) {
            // The last stretch is slept through, so that no burst of datagrams delays the wake-up.
            let has_news = if rest > POLL_INTERVAL {
                self.wait(nap)?
            } else {
                self.collect(if rest > nap * 3 { nap } else { rest })?
            };
            let has_polled = rest > nap * 3 && self.run_idle()?;
            if has_polled || has_news && now_s() < plan.wake_s {
                plan = self.pacer.plan(now_s());
            }
        }
        Ok(plan)
    }

    pub(super) fn wait_for_index(&mut self) -> Result<IndexGuard, Halt> {
        loop {
            match self.index.try_write_arc_for(POLL_INTERVAL) {
                Some(index) => return Ok(index),
                None => self.wait(Duration::ZERO)?,
            };
        }
    }

    pub(super) fn wait_until(
        &mut self,
        mut is_done: impl FnMut(&mut ActorHandles) -> Result<bool, Error>,
    ) -> Result<(), Halt> {
        let mut looked_s = now_s();
        while !is_done(running(&mut self.handles)?)? {
            self.run_idle_transfers()?;
            if !is_done(running(&mut self.handles)?)? {
                std::thread::park_timeout(SHORT_WAIT);
            }
            self.collect(Duration::ZERO)?;
            self.forward_assets()?;
            if now_s() - looked_s > POLL_INTERVAL.as_secs_f64() {
                self.pump_events()?;
                looked_s = now_s();
            }
        }
        Ok(())
    }

    /// Waits for what the app has made so far, but not for files.
    pub(super) fn wait_for_uploads(&mut self) -> Result<(), Halt> {
        self.forward_assets()?;
        let made = running(&mut self.handles)?.streaming_client.sent;
        self.wait_until(|handles| Ok(handles.streaming_client.status.uploaded_through >= made))
    }

    /// Waits for every load and upload.
    pub(super) fn wait_for_assets(&mut self) -> Result<(), Halt> {
        self.forward_assets()?;
        self.wait_until(|handles| Ok(handles.streaming_client.is_settled()))
    }

    /// Waits until the ground has its footprints, and clamped entities their ground.
    pub(super) fn wait_for_ground(&mut self) -> Result<(), Halt> {
        // Each round reads one more level of a tileset. The limit is for what never comes.
        for _ in 0..64 {
            if !self.stage.world.resource::<QuerySources>().is_waiting() {
                break;
            }
            self.run(FrameSet::Ground)?;
            self.wait_for_assets()?;
            let mut index = self.wait_for_index()?;
            self.stage.commit(&mut index, true);
            drop(index);
            self.run(FrameSet::Ground)?;
            self.stage.finish_systems();
        }
        Ok(())
    }

    /// Waits for the frames that streams have been sent, and those that videos owe.
    pub(super) fn wait_for_streams(&mut self) -> Result<(), Halt> {
        let time_s = self.stage.world.resource::<Frame>().time_s;
        running(&mut self.handles)?.streaming_client.stream_picker.await_sent();
        self.wait_until(|handles| Ok(handles.streaming_client.stream_picker.are_settled(time_s)))
    }

    /// Waits until all that the committed frame will show is resident in the detail that it needs. `gather` finds
    /// the needs of one of this machine's windows.
    pub(super) fn wait_for_needs(
        &mut self,
        mut gather: impl FnMut(&mut Self, usize, &mut Needs),
    ) -> Result<(), Halt> {
        self.wait_for_assets()?;
        // What this frame needs can replace what the last one has yet to draw with.
        if running(&mut self.handles)?.streaming_client.status.wants_needs {
            self.wait_for_frames()?;
        }
        let time_s = self.stage.world.resource::<Frame>().time_s;
        for window in crate::each_window(self.rig.windows_on(self.rig.here)) {
            let Some(mut needs) = running(&mut self.handles)?.streaming_client.blank_needs(time_s) else {
                break;
            };
            gather(self, window, &mut needs);
            running(&mut self.handles)?.streaming_client.report(window, needs);
        }
        self.wait_for_assets()
    }

    /// For a frame that this loop's own systems have made.
    pub(super) fn wait_for_own_needs(&mut self) -> Result<(), Halt> {
        self.wait_for_needs(|Self { stage, layouts, index, preview_cull, .. }, window, needs| {
            let PreviewCull(culler, list) = preview_cull;
            stage.world.resource::<Overlay>().on_targets().for_each(|drawing| needs.add_drawing(drawing));
            for sub_view in &layouts.windows[window].sub_views {
                stage.stamp(sub_view, list);
                match sub_view.kind {
                    SubViewKind::Face { .. } => drop(culler.cull(&index.read(), list)),
                    _ => list.empty(),
                }
                needs.add(list);
            }
        })
    }

    /// Waits until each readback that may not drop pictures has room for one.
    pub(super) fn wait_for_consumers(&mut self) -> Result<Span, Halt> {
        let (start_s, limit_s, waits_for_gpu) =
            (now_s(), self.rig.timing.watchdog_s, self.stepping.waits_for_data());
        self.wait_until(|handles| match handles.readbacks.blocker(waits_for_gpu) {
            Some((source, Room::Untaken)) if now_s() - start_s > limit_s => Err(ErrorKind::Stall.error(format!(
                "no picture of {} has been taken for {limit_s} s; take them as they come, or open it with `WhenSlow::Drop`",
                describe(source)
            ))),
            blocker => Ok(blocker.is_none()),
        })?;
        Ok(span_between(start_s, now_s()))
    }

    /// Waits for every frame in flight to be drawn.
    pub(super) fn wait_for_frames(&mut self) -> Result<(), Halt> {
        while !running(&mut self.handles)?.queues.is_idle() {
            self.wait(POLL_INTERVAL)?;
        }
        Ok(())
    }

    /// Waits for all that has been begun.
    pub fn flush(&mut self) -> Result<(), Halt> {
        running(&mut self.handles)?.streaming_client.hurry(true);
        self.wait_for_frames()?;
        self.wait_until(|handles| Ok(handles.readbacks.are_delivered()))?;
        self.wait_for_assets()?;
        self.wait_for_streams()?;
        running(&mut self.handles)?.streaming_client.hurry(self.stepping.waits_for_data());
        self.publish_streaming()
    }
}
