//! Takes in what the actors, the outputs and the desktop have to say.

use std::time::Duration;

use eyepoint_platform::{Desktop, Input, Key};
use eyepoint_profiling::now_s;
use eyepoint_scenegraph::Frame;
use eyepoint_streaming::{Streaming, TileBudget};

use super::{ActorHandles, FrameLoop, running};
use crate::actors::Halt;
use crate::control::FrameNotes;
use crate::frame_log::FrameLog;

impl FrameLoop {
    /// As `collect`, but also answers the desktop, for waits that may be long.
    pub(super) fn wait(&mut self, patience: Duration) -> Result<bool, Halt> {
        let has_news = self.collect(patience)?;
        if !has_news {
            self.pump_events()?;
        }
        Ok(has_news)
    }

    /// Takes in what has come back, waiting up to `patience` for it. True if a packet came.
    pub(super) fn collect(&mut self, mut patience: Duration) -> Result<bool, Halt> {
        let ActorHandles { queues, outputs, streaming_client, .. } = running(&mut self.handles)?;
        let mut has_news = false;
        while let Some(packet) = queues.returned(std::mem::take(&mut patience)) {
            if !packet.is_transfer_only {
                self.in_flight.note_packet(&packet);
                outputs.iter_mut().for_each(|output| output.note_returned(&packet, queues));
                if packet.record.drawn && self.rig.is_here(packet.window) {
                    self.stepping.policy.note_drawn(streaming_client, &packet);
                }
                self.layouts.plan_inputs_by_window[packet.window].clone_from(&packet.plan_inputs);
            }
            queues.put_back(packet);
            has_news = true;
        }
        self.each_output(|output, context| output.poll(context))?;
        self.pacer.listen();
        for presented in self.desktop.iter_mut().flat_map(Desktop::presented) {
            self.pacer.note_presented(&presented);
            self.in_flight.note_presented(&presented);
            self.progress[presented.window].note_presented(presented.time_s.is_some());
        }
        if let Some(desktop) = &mut self.desktop {
            self.progress.iter().for_each(|it| it.check_compositor(|| desktop.probe_compositor()));
        }
        self.close_records(None);
        self.actors.check().map(|()| has_news)
    }

    /// With the time at which the run has `ended_s`, it closes all that are left.
    pub(super) fn close_records(&mut self, ended_s: Option<f64>) {
        let Some(ActorHandles { queues, outputs, recorder, .. }) = &mut self.handles else { return };
        let mut log = self.stage.world.resource_mut::<FrameLog>();
        let state_of = |window: usize| {
            let here = self.progress[window].state();
            outputs.iter().find_map(|output| output.state_of(window, here)).unwrap_or(here)
        };
        let close = |frame| {
            let record = self.frame_stats.enter(frame);
            recorder.note(&record);
            log.exchange(record)
        };
        match ended_s {
            Some(ended_s) => self.in_flight.finish(&mut self.pacer, ended_s, state_of, close),
            None => self.in_flight.settle(queues.members(), &mut self.pacer, now_s(), state_of, close),
        }
    }

    pub(super) fn pump_events(&mut self) -> Result<(), Halt> {
        let Some(desktop) = self.desktop.as_mut().filter(|_| !self.defers_input) else { return Ok(()) };
        let mut resized = 0;
        let mut input = self.stage.world.resource_mut::<Input>();
        let closed = desktop.pump(&mut input, |window, size_px| {
            self.layouts.resize(&self.rig, window, size_px);
            resized |= 1 << window;
        })?;
        if closed || self.options.escape_quits && input.pressed(Key::Escape) {
            return Err(Halt::Asked);
        }
        crate::each_window(resized).for_each(|window| self.layouts.reshape_views(window, &mut self.stage));
        Ok(())
    }

    pub(super) fn forward_assets(&mut self) -> Result<(), Halt> {
        let ActorHandles { streaming_client, outputs, .. } = running(&mut self.handles)?;
        let (frame, time_s) = (self.in_flight.frames_begun, self.stage.world.resource::<Frame>().time_s);
        let tell = |change: &_| outputs.iter_mut().for_each(|output| output.note_asset(change));
        Ok(streaming_client.forward(frame, time_s, self.in_flight.oldest_open(), &mut self.passes, tell)?)
    }

    pub(super) fn publish_streaming(&mut self) -> Result<(), Halt> {
        let ActorHandles { streaming_client, readbacks, .. } = running(&mut self.handles)?;
        let (status, [draw_upload_s, draw_readback_s]) =
            (streaming_client.status, self.transfer_times.seconds());
        let is_loading = self.stage.world.resource::<FrameNotes>().is_loading;
        let transfer = &self.rig.transfer;
        self.stage.world.resource_mut::<TileBudget>().update(transfer.gpu_bytes, transfer.ram_bytes, &status);
        let mut streaming = self.stage.world.resource_mut::<Streaming>();
        streaming.is_idle = streaming_client.is_idle() && !is_loading;
        (streaming.progress, streaming.evictions) = (status.progress, status.evictions);
        (streaming.gpu_bytes, streaming.ram_bytes) = (status.gpu_bytes, status.ram_bytes);
        (streaming.draw_upload_s, streaming.draw_readback_s) = (draw_upload_s, draw_readback_s);
        streaming.dropped_pictures = readbacks.dropped();
        Ok(())
    }
}
