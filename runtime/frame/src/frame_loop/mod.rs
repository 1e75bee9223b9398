//! The app thread's frame. [`FrameLoop::frame`] is the whole of it, and the other files here are its steps.

mod arrange;
mod driven;
mod ending;
mod hand_over;
mod news;
mod pictures;
mod start;
mod stepping;
mod systems;
mod waits;

use std::sync::Arc;

use eyepoint_platform::{Controllers, Desktop};
use eyepoint_profiling::{BlameContext, HostStats, Stopwatch, now_s};
use eyepoint_scenegraph::{CullIndex, Error, FrameSet, PassQueue, PreCullStage};
use parking_lot::{ArcMutexGuard, RawMutex, RwLock};

pub use self::driven::{Drawing, DrivenLoop};
#[cfg(test)]
pub(crate) use self::start::describe;
pub use self::start::{OutputSetup, RemoteWindows};
pub use self::stepping::Stepping;
use self::waits::PreviewCull;
use crate::Options;
use crate::actors::{Actors, Halt};
use crate::cell_builder::CellBuilder;
use crate::control::Exit;
use crate::frame_stats::FrameStats;
use crate::in_flight::{FramesInFlight, PreCulled};
use crate::inject::Faults;
use crate::inline_transfers::TransferTimes;
use crate::layouts::Layouts;
use crate::output::{Output, OutputContext};
use crate::pacer::Pacer;
use crate::packet::Packet;
use crate::progress::Progress;
use crate::queues::WindowQueues;
use crate::readbacks::Readbacks;
use crate::recorder::Recorder;
use crate::rig::Rig;
use crate::streaming_client::StreamingClient;
use crate::system_clock::SystemClock;

/// This thread's, but for the time that it spends in the driver.
type Unlockable<T> = ArcMutexGuard<RawMutex, T>;

/// The actors' mailboxes. Dropping them ends the actors.
struct ActorHandles {
    queues: WindowQueues,
    /// This machine's windows come first.
    outputs: Vec<Box<dyn Output>>,
    streaming_client: StreamingClient,
    readbacks: Readbacks,
    cell_builder: CellBuilder,
    recorder: Recorder,
    remote: RemoteWindows,
}

pub(crate) struct FrameLoop {
    pub stage: PreCullStage,
    pub rig: Rig,
    pub options: Options,
    pub actors: Actors,
    stepping: Stepping,
    index: Arc<RwLock<CullIndex>>,
    layouts: Layouts,
    passes: PassQueue,
    /// `None` once the run has ended.
    handles: Option<ActorHandles>,
    desktop: Option<Desktop>,
    controllers: Option<Controllers>,
    /// Set while the frame's systems are half run, when new input would be cleared before the app had seen it.
    defers_input: bool,
    pacer: Unlockable<Pacer>,
    in_flight: Unlockable<FramesInFlight>,
    frame_stats: Unlockable<FrameStats>,
    /// The host's counts, with those of the frames that are still in flight.
    host_totals: HostStats,
    /// By window.
    progress: Vec<Arc<Progress>>,
    /// Started as the last frame was handed back to the app.
    between_frames: Option<Stopwatch>,
    system_clock: SystemClock,
    transfer_times: Arc<TransferTimes>,
    faults: Faults,
    outgoing: Vec<Packet>,
    preview_cull: PreviewCull,
}

fn running(handles: &mut Option<ActorHandles>) -> Result<&mut ActorHandles, Halt> {
    handles.as_mut().ok_or(Halt::Asked)
}

impl FrameLoop {
    pub fn frame(&mut self) -> Result<(), Halt> {
        let between_frames = self.between_frames.take().map(Stopwatch::stop).unwrap_or_default();
        if self.in_flight.frames_begun == 0 {
            self.warm_up()?;
        }
        self.stepping.policy.before_frame(self)?;
        let readback_wait = self.wait_for_consumers()?;
        let plan = self.wait_for_turn()?;
        self.frame_stats.profiler.end_frame();
        self.announce(&plan);
        self.run(FrameSet::Wake)?;

        let pre_culled = {
            puffin::profile_scope!("Pre-Cull");
            let mut stopwatch = Stopwatch::start();
            self.take_input()?;
            self.run(FrameSet::Ground)?;
            let time_s = self.begin(&plan);
            let start_s = now_s();
            self.run(FrameSet::Receive)?;
            self.run_pose_and_pre_cull(time_s)?;
            let system = self.system_clock.stand_out(start_s);
            self.run(FrameSet::Ground)?;
            self.stepping.policy.after_ground(self)?;
            let resolution_percent = self.pacer.load.resolution_percent();
            self.stage.set_resolution_percent(resolution_percent);
            self.run_views()?;
            self.clear_input()?;
            self.run_page()?;
            self.stepping.policy.after_page(self)?;
            self.forward_assets()?;
            let systems = stopwatch.lap();

            let commit = self.commit(stopwatch)?;
            self.stepping.policy.after_commit(self)?;
            self.schedule_passes(time_s)?;
            let held = running(&mut self.handles)?.queues.held;
            let blame_context =
                BlameContext { between_frames, readback_wait, held, system, ..Default::default() };
            PreCulled {
                systems,
                commit,
                blame_context,
                lod_scale: self.stage.lod_scale,
                resolution_scale: f64::from(resolution_percent) / 100.0,
                host: self.host_record(),
            }
        };

        self.hand_over(plan, pre_culled)?;
        self.run(FrameSet::AfterFrame)?;
        running(&mut self.handles)?.recorder.save_if_due(self.stage.world.resource(), now_s());
        self.between_frames = self.pacer.is_live().then(Stopwatch::start);
        Ok(())
    }

    /// Whether the run has made all the frames that it was asked for.
    pub fn is_complete(&self) -> bool {
        self.options.frames.is_some_and(|frames| self.in_flight.frames_begun >= frames)
            || self.stage.world.resource::<Exit>().requested
    }

    pub fn has_ended(&self) -> bool {
        self.handles.is_none()
    }

    /// Calls each output in turn.
    fn each_output(
        &mut self,
        mut call: impl FnMut(&mut dyn Output, OutputContext) -> Result<(), Error>,
    ) -> Result<(), Halt> {
        let ActorHandles { outputs, queues, .. } = running(&mut self.handles)?;
        for output in outputs {
            let (stage, layouts) = (&mut self.stage, &mut self.layouts);
            call(&mut **output, OutputContext { rig: &self.rig, stage, layouts, queues })?;
        }
        Ok(())
    }
}
