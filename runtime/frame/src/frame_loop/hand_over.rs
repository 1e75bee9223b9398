//! Fills each window's packet with the committed frame, and submits it to its output.

use eyepoint_scenegraph::{Error, Frame};

use super::{ActorHandles, FrameLoop, Unlockable, running};
use crate::actors::{Halt, guarded};
use crate::each_window;
use crate::in_flight::PreCulled;
use crate::output::OutputContext;
use crate::timing::Plan;

impl FrameLoop {
    pub(super) fn hand_over(&mut self, plan: Plan, pre_culled: PreCulled) -> Result<(), Halt> {
        let ActorHandles { queues, readbacks, outputs, .. } = running(&mut self.handles)?;
        let (frame, time_s) = (self.in_flight.frames_begun, self.stage.world.resource::<Frame>().time_s);
        let resting = outputs.iter().fold(0, |all, it| all | it.resting(time_s));
        let due = outputs.iter_mut().fold(0, |all, it| all | it.due(queues, time_s));
        self.outgoing.extend(each_window(due).filter_map(|window| queues.take(window)));
        let windows: u64 = self.outgoing.iter().map(|packet| 1 << packet.window).sum();
        let partners = windows & queues.members();
        for packet in &mut self.outgoing {
            (packet.frame, packet.plan, packet.partners) = (frame, plan, partners);
            (packet.time_s, packet.is_held) = (time_s, false);
            packet.work.reads.clear();
            self.passes.fill(&self.stage.world, packet.window, readbacks.lead, &mut packet.work);
            packet.lay_out(&self.layouts.windows[packet.window]);
            packet.index = Some(self.index.read_arc());
            (packet.record, packet.node) = Default::default();
            for (sub_view, list) in packet.layout.sub_views.iter().zip(&mut packet.lists) {
                self.stage.stamp(sub_view, list);
            }
        }
        readbacks.issue(frame, time_s, &self.passes, resting, &mut self.outgoing);
        outputs.iter_mut().for_each(|output| output.amend(frame, time_s, &mut self.outgoing));
        self.in_flight.begin(plan, pre_culled, windows, partners);
        self.stepping.policy.dispatch(self)?;
        self.each_output(|output, context| {
            output.end_frame(context);
            Ok(())
        })?;
        if self.frame_stats.profiler.is_serving() {
            running(&mut self.handles)?.streaming_client.tick();
        }
        Ok(())
    }

    /// Sends each window only once the pictures that it shows are there, so that they are this frame's.
    pub(super) fn dispatch_in_turn(&mut self) -> Result<(), Halt> {
        for packet in &mut self.outgoing {
            packet.lists.iter_mut().for_each(|list| list.is_repeatable = !packet.tickets.is_empty());
        }
        for level in 0.. {
            let later: Vec<_> =
                self.outgoing.extract_if(.., |it| self.layouts.levels[it.window] > level).collect();
            self.dispatch()?;
            if later.is_empty() {
                break;
            }
            self.wait_until(|handles| Ok(handles.outputs.iter().all(|it| it.has_composited(level + 1))))?;
            self.wait_for_streams()?;
            running(&mut self.handles)?.streaming_client.stream_picker.advance(later[0].time_s, |_, _| true);
            self.outgoing.extend(later);
        }
        Ok(())
    }

    /// Empties `outgoing`.
    pub(super) fn dispatch(&mut self) -> Result<(), Halt> {
        let picker = &running(&mut self.handles)?.streaming_client.stream_picker;
        for packet in &mut self.outgoing {
            packet.work.picks.clone_from(&picker.picks);
            picker.hold(&mut packet.holds);
        }
        self.submit()
    }

    /// Lets idle draw actors get on with their transfers, while the frame loop waits for those.
    pub(super) fn run_idle_transfers(&mut self) -> Result<(), Halt> {
        debug_assert!(
            self.outgoing.is_empty(),
            "no wait for data comes between filling packets and submitting them"
        );
        running(&mut self.handles)?.queues.take_for_transfers(&mut self.outgoing);
        self.submit()
    }

    /// Under `serial`, this calls the driver. If that hangs, the watchdog closes the run's records.
    fn submit(&mut self) -> Result<(), Halt> {
        let ActorHandles { queues, outputs, .. } = running(&mut self.handles)?;
        // This machine's windows go last, since under `serial` they are drawn before their output returns.
        let submit_all = || -> Result<(), Error> {
            for output in outputs.iter_mut().rev() {
                let windows = output.windows();
                if self.outgoing.iter().any(|packet| windows >> packet.window & 1 != 0) {
                    let (rig, stage, layouts) = (&self.rig, &mut self.stage, &mut self.layouts);
                    output.submit(&mut self.outgoing, OutputContext { rig, stage, layouts, queues })?;
                }
            }
            Ok(())
        };
        let work = || guarded("cull or draw, on the app thread,", submit_all);
        Ok(Unlockable::unlocked(&mut self.in_flight, || {
            Unlockable::unlocked(&mut self.pacer, || Unlockable::unlocked(&mut self.frame_stats, work))
        })??)
    }
}
