//! Runs the sets of systems, and commits what they have done.

use bevy_ecs::schedule::Schedules;
use eyepoint_platform::{Input, Key};
use eyepoint_profiling::{HostRecord, Span, Stopwatch};
use eyepoint_scenegraph::{Error, ErrorKind, FrameSet, PreCull};

use super::{FrameLoop, running};
use crate::actors::{Halt, guarded};
use crate::control::{Changes, Exit, FrameNotes, NextFrame};
use crate::inject::Stage;
use crate::timing::Plan;

const SYSTEM: &str = "a Pre-Cull system";

impl FrameLoop {
    pub(super) fn run(&mut self, set: FrameSet) -> Result<(), Error> {
        guarded(SYSTEM, || _ = self.stage.world.try_run_schedule(set))?;
        self.take_failure()
    }

    fn take_failure(&mut self) -> Result<(), Error> {
        self.stage.world.resource_mut::<Exit>().failure.take().map_or(Ok(()), Err)
    }

    /// Tells systems of the frame that is planned.
    pub(super) fn announce(&mut self, plan: &Plan) {
        *self.stage.world.resource_mut::<NextFrame>() = NextFrame {
            time_s: self.pacer.time_s(plan).unwrap_or_default(),
            wake_s: plan.wake_s,
            display_s: plan.display_s,
            period_s: self.pacer.period_s(),
        };
    }

    /// Commits to a plan, and returns the frame's time.
    pub(super) fn begin(&mut self, plan: &Plan) -> f64 {
        let time_s = self.pacer.begin(plan, self.in_flight.frames_begun);
        self.stage.world.resource_mut::<NextFrame>().time_s = time_s;
        time_s
    }

    /// True if a system wants to be run again soon.
    pub(super) fn run_idle(&mut self) -> Result<bool, Error> {
        if self.in_flight.frames_begun == 0
            || !self.stage.world.resource::<Schedules>().contains(FrameSet::Idle)
        {
            return Ok(false);
        }
        let plan = self.pacer.plan(eyepoint_profiling::now_s());
        self.announce(&plan);
        self.run(FrameSet::Idle)?;
        let is_polling = std::mem::take(&mut self.stage.world.resource_mut::<FrameNotes>().is_polling);
        if is_polling {
            // An earlier frame would show a host's datagrams before they are due, and so before its replay does.
            self.pacer.hold(&plan);
        }
        Ok(is_polling)
    }

    /// Brings in all that has changed outside the world: events, controllers, the rig's file and the loads.
    pub(super) fn take_input(&mut self) -> Result<(), Halt> {
        self.pump_events()?;
        if let Some(controllers) = &mut self.controllers {
            controllers.sample(&mut self.stage.world.resource_mut::<Input>());
        }
        self.layouts.take_edit(&mut self.rig, &mut self.stage);
        self.each_output(|output, context| output.begin_frame(context))?;
        if let Some(schedule) =
            self.stage.world.resource_mut::<Schedules>().get_mut(PreCull).filter(|it| it.is_changed())
        {
            self.system_clock.probe(schedule);
        }
        self.defers_input = true;
        self.publish_streaming()
    }

    pub(super) fn clear_input(&mut self) -> Result<(), Halt> {
        *self.stage.world.resource_mut::<Changes>() = Changes::default();
        let saves = std::mem::take(&mut self.stage.world.resource_mut::<FrameNotes>().saves_flight_recorder);
        let mut input = self.stage.world.resource_mut::<Input>();
        if saves
            | input.pressed(Key::F9)
            | self.actors.interrupt.as_ref().is_some_and(|it| it.asks_for_recording())
        {
            running(&mut self.handles)?.recorder.request();
        }
        input.begin_frame();
        self.defers_input = false;
        Ok(())
    }

    /// Those two sets, among the scene graph's own systems.
    pub(super) fn run_pose_and_pre_cull(&mut self, time_s: f64) -> Result<(), Error> {
        guarded(SYSTEM, || self.stage.begin_systems(time_s))?;
        self.run(FrameSet::Pose)?;
        guarded(SYSTEM, || {
            puffin::profile_scope!("systems");
            self.faults.strike(Stage::PreCull, "", self.in_flight.frames_begun);
            self.stage.run_own_systems();
        })?;
        self.take_failure()
    }

    pub(super) fn run_page(&mut self) -> Result<(), Error> {
        self.stage.world.resource_mut::<FrameNotes>().is_loading = false;
        self.run(FrameSet::Page)
    }

    /// Returns the commit's time, without any wait for the last frame's cull, which may still be reading.
    pub(super) fn commit(&mut self, mut stopwatch: Stopwatch) -> Result<Span, Halt> {
        let index = match self.index.try_write_arc() {
            Some(index) => index,
            None => self.wait_for_index().inspect(|_| stopwatch = Stopwatch::start())?,
        };
        self.commit_to(index)?;
        self.stage.lod_scale = self.pacer.load.scale();
        Ok(stopwatch.stop())
    }

    pub(super) fn commit_to(&mut self, mut index: super::waits::IndexGuard) -> Result<(), Halt> {
        let waits = self.stepping.waits_for_data();
        self.stage.commit(&mut index, waits);
        running(&mut self.handles)?.cell_builder.settle(&mut index, waits.then_some(&mut self.actors))
    }

    /// Picks each stream's frame, and then the passes that are to run.
    pub(super) fn schedule_passes(&mut self, time_s: f64) -> Result<(), Halt> {
        let (picker, world) =
            (&mut running(&mut self.handles)?.streaming_client.stream_picker, &mut self.stage.world);
        picker.advance(time_s, |stream, picks| self.passes.holds_back(world, stream, picks));
        Ok(self.passes.schedule(world, &picker.picks).map_err(|why| ErrorKind::InvalidArgument.error(why))?)
    }

    pub(super) fn host_record(&mut self) -> Option<HostRecord> {
        self.stage.world.resource_mut::<FrameNotes>().host.take().inspect(|record| {
            let totals = &mut self.host_totals;
            totals.datagrams += u64::from(record.datagrams);
            totals.lost += u64::from(record.lost);
            totals.refused += u64::from(record.refused);
            totals.skipped += u64::from(record.skipped);
        })
    }
}
