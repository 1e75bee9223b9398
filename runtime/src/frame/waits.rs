//! The frame loop's waits for the streaming actors: before the first frame, in a run with a fixed step, and
//! for a readback that holds the run back. A live frame makes none of the first two.

use std::sync::atomic::Ordering;
use std::time::Duration;

use eyepoint_profiling::now_s;
use eyepoint_scenegraph::{Culler, DisplayList, Frame, Overlay, QuerySources, Simd, SubViewKind};
use eyepoint_streaming::Room;

use super::actors::{Halt, POLL_INTERVAL};
use super::frame_loop::{ActorHandles, FrameLoop, running};
use super::readbacks::describe;
use crate::Error;

/// Whoever ends a wait also wakes the frame loop, so this only bounds how late other news is heard.
const SHORT_WAIT: Duration = Duration::from_millis(1);

/// Culls ahead of a fixed-step frame, to learn what it will need.
pub(super) struct PreviewCull(pub Culler, DisplayList);

impl Default for PreviewCull {
    fn default() -> Self {
        Self(Culler::new(Simd::best(), None), DisplayList::default())
    }
}

impl FrameLoop {
    pub(super) fn wait_until(
        &mut self,
        mut is_done: impl FnMut(&mut ActorHandles) -> Result<bool, Error>,
    ) -> Result<(), Halt> {
        let mut looked_s = now_s();
        while !is_done(running(&mut self.handles)?)? {
            self.in_driver(|render_threads, _| render_threads.run_idle_transfers())?;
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

    /// Waits until the terrain has its footprints, and clamped entities their ground.
    pub(super) fn wait_for_ground(&mut self) -> Result<(), Halt> {
        // Each round reads one more level of a tileset. The limit is for what never comes.
        for _ in 0..64 {
            let query_sources = self.stage.world.resource::<QuerySources>();
            if !query_sources.is_unsettled && !query_sources.clamps_wait.load(Ordering::Relaxed) {
                break;
            }
            self.paging.fetch_wanted(&self.stage.world);
            self.wait_for_assets()?;
            let mut index = self.wait_for_index()?;
            self.stage.commit(&mut index, true);
            drop(index);
            self.paging.follow(&mut self.stage.world);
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

    /// Waits until all that the committed frame will show is resident in the detail that it needs.
    pub(super) fn wait_for_needs(&mut self) -> Result<(), Halt> {
        self.wait_for_assets()?;
        // What this frame needs can replace what the last one has yet to draw with.
        if running(&mut self.handles)?.streaming_client.status.wants_needs {
            self.wait_for_frames()?;
        }
        let (streaming_client, PreviewCull(culler, list)) =
            (&mut running(&mut self.handles)?.streaming_client, &mut self.preview_cull);
        for (window, layout) in self.layouts.windows.iter().enumerate().filter(|it| self.rig.is_here(it.0)) {
            let Some(mut needs) = streaming_client.blank_needs(self.stage.world.resource::<Frame>().time_s)
            else {
                break;
            };
            self.stage
                .world
                .resource::<Overlay>()
                .on_targets()
                .for_each(|drawing| needs.add_drawing(drawing));
            for sub_view in &layout.sub_views {
                self.stage.stamp(sub_view, list);
                match sub_view.kind {
                    SubViewKind::Face { .. } => drop(culler.cull(&self.index.read(), list)),
                    _ => list.empty(),
                }
                needs.add(list);
            }
            streaming_client.report(window, needs);
        }
        self.wait_for_assets()
    }

    /// Waits until each readback that may not drop pictures has room for one.
    pub(super) fn wait_for_consumers(&mut self) -> Result<(), Halt> {
        let (start_s, limit_s, waits_for_gpu) =
            (now_s(), self.rig.timing.watchdog_s, self.options.fixed_step);
        self.wait_until(|handles| match handles.readbacks.blocker(waits_for_gpu) {
            Some((source, Room::Untaken)) if now_s() - start_s > limit_s => Err(Error::new(format!(
                "no picture of {} has been taken for {limit_s} s; take them as they come, or open it with `WhenSlow::Drop`",
                describe(source)
            ))),
            blocker => Ok(blocker.is_none()),
        })
    }

    /// Waits for every frame in flight to be drawn.
    pub(super) fn wait_for_frames(&mut self) -> Result<(), Halt> {
        while !running(&mut self.handles)?.render_threads.is_idle() {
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
        running(&mut self.handles)?.streaming_client.hurry(self.options.fixed_step);
        self.publish_streaming()
    }
}
