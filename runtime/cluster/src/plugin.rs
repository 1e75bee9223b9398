//! The cluster as one of the frame loop's outputs.

use eyepoint_frame::{AppBuilder, Output, OutputContext, Packet, Plugin, WindowQueues, WindowState};
use eyepoint_scenegraph::{AssetChange, Error};

use super::compositor::Compositor;
use super::master::Master;

/// Has a rig's nodes draw their windows, and composites the views that ask for it. With neither, it does nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClusterPlugin;

impl Plugin for ClusterPlugin {
    fn build(self, app: &mut AppBuilder) -> Result<(), Error> {
        if !app.rig().needs_cluster() {
            return Ok(());
        }
        app.add_output(|mut setup| {
            let rig = setup.context.rig;
            let master = (!rig.cluster.nodes.is_empty()).then(|| Master::start(&mut setup)).transpose()?;
            let compositor = Compositor::start(rig, &mut setup.context.stage.world, setup.actors)?;
            let windows = (0..rig.cluster.nodes.len()).map(|node| rig.windows_on(Some(node))).sum();
            Ok(ClusterOutput { compositor, master, windows })
        })
    }
}

struct ClusterOutput {
    compositor: Compositor,
    /// If the rig has nodes.
    master: Option<Master>,
    windows: u64,
}

impl Output for ClusterOutput {
    fn windows(&self) -> u64 {
        self.windows
    }

    fn submit(&mut self, packets: &mut Vec<Packet>, context: OutputContext) -> Result<(), Error> {
        if let Some(master) = &mut self.master {
            master.ship(packets, context.stage, |stream| self.compositor.window_that_shows(stream));
        }
        Ok(())
    }

    fn due(&mut self, queues: &WindowQueues, time_s: f64) -> u64 {
        self.master.as_mut().map_or(0, |it| it.due(queues, time_s))
    }

    fn resting(&self, time_s: f64) -> u64 {
        self.master.as_ref().map_or(0, |it| it.resting_windows(time_s))
    }

    fn held(&self, owing: u64) -> u64 {
        self.master.as_ref().map_or(0, |it| it.present_with(owing))
    }

    fn is_ready(&self, windows: u64, waited_s: f64) -> Result<bool, Error> {
        self.master.as_ref().map_or(Ok(true), |it| it.have_joined(windows, waited_s))
    }

    fn has_composited(&self, level: usize) -> bool {
        self.compositor.has_made(level)
    }

    fn is_drained(&self) -> bool {
        self.master.as_ref().is_none_or(Master::is_owed_nothing)
    }

    fn state_of(&self, window: usize, here: WindowState) -> Option<WindowState> {
        self.master.as_ref()?.state_of(window, here)
    }

    fn poll(&mut self, OutputContext { rig, stage, layouts, queues }: OutputContext) -> Result<(), Error> {
        self.master.as_mut().map_or(Ok(()), |it| it.look(queues, rig, layouts, stage))
    }

    fn begin_frame(&mut self, context: OutputContext) -> Result<(), Error> {
        self.compositor.follow_sizes(context.rig, context.layouts, &mut context.stage.world)
    }

    fn amend(&mut self, frame: u64, time_s: f64, packets: &mut [Packet]) {
        self.compositor.issue(frame, time_s, self.master.as_ref().map_or(0, Master::absent_windows), packets);
    }

    fn end_frame(&mut self, context: OutputContext) {
        self.master.iter_mut().for_each(|it| it.end_frame(context.stage));
    }

    fn note_returned(&mut self, packet: &Packet, queues: &mut WindowQueues) {
        self.compositor.note(packet);
        self.master.iter_mut().for_each(|it| it.note(packet, queues));
    }

    fn note_asset(&mut self, change: &AssetChange) {
        self.master.iter_mut().for_each(|it| it.hear(change));
    }
}
