//! Fills each window's packet with the committed frame, and starts it on its way.

use super::actors::{Halt, guarded};
use super::each_window;
use super::frame_loop::{ActorHandles, FrameLoop, Unlockable, running};
use super::in_flight::PreCulled;
use super::render_threads::RenderThreads;
use super::stages::Packet;
use crate::timing::Plan;
use crate::{Error, Frame};

impl FrameLoop {
    pub(super) fn hand_over(&mut self, plan: Plan, pre_culled: PreCulled) -> Result<(), Halt> {
        let ActorHandles { render_threads, readbacks, master, compositor, .. } = running(&mut self.handles)?;
        let (frame, time_s) = (self.in_flight.frames_begun, self.stage.world.resource::<Frame>().time_s);
        let resting = master.as_ref().map_or(0, |master| master.resting_windows(time_s));
        let due = master
            .as_mut()
            .map_or(u64::MAX, |master| self.rig.windows_on(None) | master.due(render_threads, time_s));
        self.outgoing.extend(
            each_window(due).take(self.rig.windows.len()).filter_map(|window| render_threads.take(window)),
        );
        let windows: u64 = self.outgoing.iter().map(|packet| 1 << packet.window).sum();
        let partners = windows & render_threads.members();
        for packet in &mut self.outgoing {
            (packet.frame, packet.plan, packet.partners) = (frame, plan, partners);
            (packet.time_s, packet.is_held) = (time_s, false);
            packet.work.reads.clear();
            self.passes.fill(&self.stage.world, packet.window, readbacks.lead, &mut packet.work);
            packet.layout = self.layouts.windows[packet.window].clone();
            packet.index = Some(self.index.read_arc());
            (packet.record, packet.node) = Default::default();
            packet.lists.resize_with(packet.layout.sub_views.len(), Default::default);
            for (sub_view, list) in packet.layout.sub_views.iter().zip(&mut packet.lists) {
                self.stage.stamp(sub_view, list);
            }
        }
        readbacks.issue(frame, time_s, &self.passes, resting, &mut self.outgoing);
        let absent = master.as_ref().map_or(0, |master| master.absent_windows());
        compositor.issue(frame, time_s, absent, &mut self.outgoing);
        self.in_flight.begin(plan, pre_culled, windows, partners);
        if self.options.fixed_step {
            self.dispatch_in_turn()?;
        } else {
            self.dispatch()?;
        }
        let ActorHandles { streaming_client, master, .. } = running(&mut self.handles)?;
        master.iter_mut().for_each(|master| master.end_frame(&mut self.stage));
        if self.frame_stats.profiler.is_serving() {
            streaming_client.tick();
        }
        Ok(())
    }

    /// Sends each window only once the pictures that it shows are there, so that they are this frame's.
    fn dispatch_in_turn(&mut self) -> Result<(), Halt> {
        for packet in &mut self.outgoing {
            packet.lists.iter_mut().for_each(|list| list.is_repeatable = !packet.tickets.is_empty());
        }
        for level in 0.. {
            let compositor = &running(&mut self.handles)?.compositor;
            let later: Vec<_> =
                self.outgoing.extract_if(.., |it| compositor.level_of(it.window) > level).collect();
            self.dispatch()?;
            if later.is_empty() {
                break;
            }
            self.wait_until(|handles| Ok(handles.compositor.has_made(level + 1)))?;
            self.wait_for_streams()?;
            running(&mut self.handles)?.streaming_client.stream_picker.advance(later[0].time_s, |_, _| true);
            self.outgoing.extend(later);
        }
        Ok(())
    }

    /// Empties `outgoing`.
    pub(super) fn dispatch(&mut self) -> Result<(), Halt> {
        let ActorHandles { streaming_client, master, compositor, .. } = running(&mut self.handles)?;
        for packet in &mut self.outgoing {
            packet.work.picks.clone_from(&streaming_client.stream_picker.picks);
            streaming_client.stream_picker.hold(&mut packet.holds);
        }
        if let Some(master) = master {
            master.ship(&mut self.outgoing, &mut self.stage, |stream| compositor.window_that_shows(stream));
        }
        self.in_driver(RenderThreads::dispatch)
    }

    /// Runs what, under `serial`, calls the driver on this thread. If that hangs, the watchdog closes the run's records.
    pub(super) fn in_driver(
        &mut self,
        work: impl FnOnce(&mut RenderThreads, &mut Vec<Packet>) -> Result<(), Error>,
    ) -> Result<(), Halt> {
        let render_threads = &mut running(&mut self.handles)?.render_threads;
        let work =
            || guarded("cull or draw, on the app thread,", || work(render_threads, &mut self.outgoing));
        Ok(Unlockable::unlocked(&mut self.in_flight, || {
            Unlockable::unlocked(&mut self.pacer, || Unlockable::unlocked(&mut self.frame_stats, work))
        })??)
    }
}
