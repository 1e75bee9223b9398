//! A frame loop with no systems and no clock of its own, as a cluster's node needs.

use std::sync::Arc;
use std::time::Duration;

use eyepoint_platform::Input;
use eyepoint_scenegraph::{
    CullIndex, DisplayList, Error, Frame, FrameWork, Place, PreCullStage, SubViewKind, ViewPlacement,
};
use glam::UVec2;

use super::{FrameLoop, OutputSetup, Stepping, running};
use crate::Options;
use crate::actors::{Halt, POLL_INTERVAL};
use crate::inject::Faults;
use crate::layouts::Layouts;
use crate::output::OutputContext;
use crate::packet::Packet;
use crate::progress::Progress;
use crate::rig::Rig;

/// One window's part of a frame that was made elsewhere.
pub struct Drawing {
    /// Its place in the rig.
    pub window: usize,
    /// The size that it was laid out for.
    pub size_px: UVec2,
    /// The views that it was laid out with.
    pub placements: Vec<ViewPlacement>,
    /// One for each of its sub-views.
    pub lists: Vec<DisplayList>,
    /// Its passes and panels.
    pub work: FrameWork,
    /// The pictures that are to be read back.
    pub reads: Vec<Place>,
}

/// Draws this machine's windows of a rig, with frames that its caller supplies.
///
/// Each method that waits also answers the desktop, and halts if an actor fails or the run is told to end.
pub struct DrivenLoop(FrameLoop);

impl DrivenLoop {
    /// Opens the windows of the rig's node `here`.
    pub fn start(rig: Rig, options: Options) -> Result<Self, Halt> {
        FrameLoop::start(rig, options).map(Self)
    }

    /// From now on, Ctrl-C and `kill` halt it.
    pub fn catch_signals(&mut self) {
        if self.0.actors.interrupt.is_none() {
            self.0.actors.catch_signals();
        }
    }

    /// Ends its actors and closes its windows.
    pub fn close(mut self) -> Result<(), Error> {
        self.0.close(true)
    }

    /// The rig that is in force.
    pub fn rig(&self) -> &Rig {
        &self.0.rig
    }

    /// What it was started with.
    pub fn options(&self) -> &Options {
        &self.0.options
    }

    /// As its options have it.
    pub fn stepping(&self) -> Stepping {
        self.0.stepping
    }

    /// Each window's size and sub-views.
    pub fn layouts(&self) -> &Layouts {
        &self.0.layouts
    }

    /// By window: the stage that it is in.
    pub fn progress(&self) -> &[Arc<Progress>] {
        &self.0.progress
    }

    /// The faults that `EYEPOINT_INJECT` asks for.
    pub fn faults(&self) -> &Faults {
        &self.0.faults
    }

    /// The name of its GPU and driver.
    pub fn renderer(&self) -> &str {
        &self.0.frame_stats.setup.renderer
    }

    /// The parts that its caller may change.
    pub fn parts(&mut self) -> Result<OutputSetup<'_>, Halt> {
        let FrameLoop { rig, stage, layouts, options, actors, handles, .. } = &mut self.0;
        let handles = running(handles)?;
        let context = OutputContext { rig, stage, layouts, queues: &mut handles.queues };
        Ok(OutputSetup { context, options, actors, remote: &mut handles.remote })
    }

    /// Answers the desktop and the actors, waiting up to `patience` for them.
    pub fn idle(&mut self, patience: Duration) -> Result<(), Halt> {
        let own = &mut self.0;
        own.collect(patience)?;
        own.pump_events()?;
        own.stage.world.resource_mut::<Input>().begin_frame();
        own.layouts.take_edit(&mut own.rig, &mut own.stage);
        own.forward_assets()
    }

    /// Sets the frame's time. Uploads keep to their budget for a frame, unless it `is_hurried`.
    pub fn begin_frame(&mut self, time_s: f64, is_hurried: bool) -> Result<(), Halt> {
        self.0.stage.world.resource_mut::<Frame>().time_s = time_s;
        running(&mut self.0.handles)?.streaming_client.hurry(is_hurried || self.0.stepping.waits_for_data());
        Ok(())
    }

    /// Runs `change`, and commits what it did. An asset that it drops is freed at once.
    pub fn change_scene<T>(
        &mut self,
        change: impl FnOnce(&mut PreCullStage, &mut CullIndex) -> T,
    ) -> Result<T, Halt> {
        let own = &mut self.0;
        let mut index = own.wait_for_index()?;
        let outcome = change(&mut own.stage, &mut index);
        own.commit_to(index)?;
        own.forward_assets()?;
        own.in_flight.frames_begun += 1;
        own.forward_assets().map(|()| outcome)
    }

    /// Picks each stream's frame. If any `were_fed`, it first waits for their uploads.
    pub fn advance_streams(&mut self, were_fed: bool) -> Result<(), Halt> {
        if were_fed {
            self.0.wait_for_streams()?;
        }
        let time_s = self.0.stage.world.resource::<Frame>().time_s;
        running(&mut self.0.handles)?.streaming_client.stream_picker.advance(time_s, |_, _| false);
        Ok(())
    }

    /// Lets loads and uploads go on until `is_done`.
    pub fn wait_until(&mut self, mut is_done: impl FnMut() -> bool) -> Result<(), Halt> {
        self.0.wait_until(|_| Ok(is_done()))
    }

    /// Waits until all that `drawings` show is resident, in the detail that they need.
    pub fn wait_for_needs(&mut self, drawings: &mut [Drawing]) -> Result<(), Halt> {
        self.0.wait_for_needs(|FrameLoop { rig, layouts, index, preview_cull, .. }, window, needs| {
            for Drawing { lists, work, .. } in drawings.iter_mut().filter(|it| it.window == window) {
                work.panels().iter().for_each(|(_, drawing)| needs.add_drawing(drawing));
                for (sub_view, list) in layouts.windows[window].sub_views.iter().zip(lists) {
                    if rig.culls_here() && matches!(sub_view.kind, SubViewKind::Face { .. }) {
                        preview_cull.0.cull(&index.read(), list);
                    }
                    needs.add(list);
                }
            }
        })
    }

    /// Waits for every frame in flight to be drawn.
    pub fn wait_for_frames(&mut self) -> Result<(), Halt> {
        self.0.wait_for_frames()
    }

    /// Waits until all that has been dropped is freed, and forgets the streams' frames.
    pub fn wait_for_releases(&mut self) -> Result<(), Halt> {
        running(&mut self.0.handles)?.streaming_client.hurry(true);
        self.0.wait_for_assets()?;
        running(&mut self.0.handles)?.streaming_client.stream_picker.picks.clear();
        Ok(())
    }

    /// Waits for a free packet of the drawing's window and fills it, for the next [`dispatch`](Self::dispatch).
    pub fn load_packet(&mut self, drawing: Drawing) -> Result<&mut Packet, Halt> {
        let own = &mut self.0;
        let mut packet = loop {
            match running(&mut own.handles)?.queues.take(drawing.window) {
                Some(packet) => break packet,
                None => own.collect(POLL_INTERVAL)?,
            };
        };
        (packet.lists, packet.work, packet.record) = (drawing.lists, drawing.work, Default::default());
        packet.lay_out(&own.layouts.windows[drawing.window]);
        packet.index = own.rig.culls_here().then(|| own.index.read_arc());
        Ok(own.outgoing.push_mut(packet))
    }

    /// Starts the packets that have been loaded on their way.
    pub fn dispatch(&mut self) -> Result<(), Halt> {
        self.0.dispatch()
    }
}
