//! The app thread's frame: wait, Pre-Cull, commit, hand over.

use std::sync::Arc;
use std::time::Duration;

use bevy_ecs::schedule::{Schedule, Schedules};
use eyepoint_profiling::{BlameContext, Stopwatch, now_s, span_between};
use eyepoint_scenegraph::Compression;
use eyepoint_scenegraph::replica::Replica;
use eyepoint_scenegraph::{CullIndex, Frame, PassQueue, PreCullStage, Source};
use eyepoint_streaming::{Readback, WhenSlow};
use parking_lot::{ArcMutexGuard, ArcRwLockWriteGuard, RawMutex, RawRwLock, RwLock};

use super::actors::{Actors, Halt, POLL_INTERVAL, guarded};
use super::cell_builder::CellBuilder;
use super::cluster::Master;
use super::compositor::Compositor;
use super::frame_stats::FrameStats;
use super::in_flight::{FramesInFlight, PreCulled};
use super::inject::{Faults, Stage};
use super::inline_transfers::TransferTimes;
use super::layouts::Layouts;
use super::log::FrameLog;
use super::pacer::Pacer;
use super::progress::Progress;
use super::readbacks::Readbacks;
use super::recorder::Recorder;
use super::render_threads::RenderThreads;
use super::stages::Packet;
use super::streaming_client::StreamingClient;
use super::system_clock::SystemClock;
use super::waits::PreviewCull;
use crate::link::Session;
use crate::outputs::Sink;
use crate::platform::{Controllers, Desktop, Placement};
use crate::timing::Plan;
use crate::timing::Tick;
use crate::{Error, Exit, Input, Key, Options, PreCull, Rig, Streaming, Track};

/// Long enough for eight retraces at 24 Hz.
const PHASE_LOCK_S: f64 = 0.4;
const RECEIVE_INTERVAL: Duration = Duration::from_millis(1);

/// This thread's, but for the time that it spends in the driver.
pub(super) type Unlockable<T> = ArcMutexGuard<RawMutex, T>;

/// The actors' mailboxes. Dropping them ends the actors.
pub(super) struct ActorHandles {
    pub render_threads: RenderThreads,
    pub streaming_client: StreamingClient,
    pub readbacks: Readbacks,
    pub cell_builder: CellBuilder,
    pub recorder: Recorder,
    pub compositor: Compositor,
    /// If the rig has nodes, and this is not one.
    pub master: Option<Master>,
}

pub(crate) struct FrameLoop {
    pub stage: PreCullStage,
    pub(super) rig: Rig,
    pub(super) options: Options,
    pub(super) index: Arc<RwLock<CullIndex>>,
    pub(super) layouts: Layouts,
    /// `None` once the run has ended.
    pub(super) handles: Option<ActorHandles>,
    pub(super) actors: Actors,
    pub(super) desktop: Option<Desktop>,
    pub(super) pacer: Unlockable<Pacer>,
    pub(super) in_flight: Unlockable<FramesInFlight>,
    pub(super) frame_stats: Unlockable<FrameStats>,
    /// By window.
    pub(super) progress: Vec<Arc<Progress>>,
    /// Started as the last frame was handed back to the app.
    pub(super) between_frames: Option<Stopwatch>,
    pub(super) system_clock: SystemClock,
    pub(super) faults: Faults,
    pub(super) outgoing: Vec<Packet>,
    pub(super) passes: PassQueue,
    pub(super) preview_cull: PreviewCull,
    pub(super) paging: crate::world::Paging,
    pub(super) transfer_times: Arc<TransferTimes>,
    /// On a node: its monitors' retraces by window, and the compressed textures that its GPU takes.
    pub(super) for_the_master: (Vec<(usize, flume::Receiver<Tick>)>, Option<Compression>),
    /// On a replica.
    pub(super) replica: Replica,
    pub(super) link: Option<Session>,
    pub(super) controllers: Option<Controllers>,
    /// Tracks and articulated models, which go after the link and before the app's systems.
    pub(super) steering: Schedule,
}

pub(super) fn running(handles: &mut Option<ActorHandles>) -> Result<&mut ActorHandles, Halt> {
    handles.as_mut().ok_or(Halt::Asked)
}

impl FrameLoop {
    pub fn catch_signals(&mut self) {
        self.actors.catch_signals();
    }

    fn readbacks_for(&mut self, source: &Source) -> Result<(&mut Readbacks, &mut Actors), Error> {
        self.passes.check_readable(source).map_err(Error::new)?;
        let handles = self
            .handles
            .as_mut()
            .ok_or_else(|| Error::new("nothing can be read back, since the run has ended"))?;
        Ok((&mut handles.readbacks, &mut self.actors))
    }

    pub fn read_back(&mut self, source: Source, when_slow: WhenSlow) -> Result<Readback, Error> {
        let (readbacks, actors) = self.readbacks_for(&source)?;
        readbacks.open(source, when_slow, actors)
    }

    pub fn save(&mut self, source: Source, sink: Sink, when_slow: WhenSlow) -> Result<(), Error> {
        let display_hz = 1.0 / self.pacer.period_s();
        let (readbacks, actors) = self.readbacks_for(&source)?;
        readbacks.save(source, sink, when_slow, display_hz, actors)
    }

    /// Whether the run has made all the frames that it was asked for.
    pub fn is_complete(&self) -> bool {
        self.options.frames.is_some_and(|frames| self.in_flight.frames_begun >= frames)
            || self.stage.world.resource::<Exit>().requested
    }

    pub fn frame(&mut self) -> Result<(), Halt> {
        let between_frames = self.between_frames.take().map(Stopwatch::stop).unwrap_or_default();
        match self.in_flight.frames_begun {
            0 => self.warm_up()?,
            // The driver sets itself up in the first frame, and none should queue behind that.
            1 if !self.options.fixed_step => self.wait_for_frames()?,
            _ => {}
        }
        if self.options.fixed_step {
            self.wait_for_assets()?;
        }
        let asked_s = now_s();
        self.wait_for_consumers()?;
        let readback_wait = span_between(asked_s, now_s());
        let plan = self.wait_for_turn()?;
        self.frame_stats.profiler.end_frame();
        let period_s = self.pacer.period_s();
        self.with_link(|link, world| link.ask(world, period_s))?;
        let held = running(&mut self.handles)?.render_threads.held;
        let pre_culled =
            self.pre_cull(&plan, BlameContext { between_frames, readback_wait, held, ..Default::default() })?;
        self.hand_over(plan, pre_culled)?;
        self.with_link(Session::finish_frame)?;
        running(&mut self.handles)?.recorder.save_if_due(self.stage.world.resource(), now_s());
        self.between_frames = self.pacer.is_live().then(Stopwatch::start);
        Ok(())
    }

    /// Makes the first picture whole, and in phase with retrace.
    fn warm_up(&mut self) -> Result<(), Halt> {
        self.prepare_emergency_close();
        if let Some(path) =
            self.options.replay.iter().chain(&self.options.record_host).next().filter(|_| self.link.is_none())
        {
            return Err(Error::new(format!(
                "{}: the run has no host to record or replay; give a scene file that has a [host]",
                path.display()
            ))
            .into());
        }
        running(&mut self.handles)?.streaming_client.hurry(true);
        self.wait_for_uploads()?;
        self.wait_for_nodes()?;
        running(&mut self.handles)?.streaming_client.hurry(self.options.fixed_step);
        let deadline_s = now_s() + PHASE_LOCK_S;
        while self.pacer.is_locking_phase() && now_s() < deadline_s {
            self.wait(POLL_INTERVAL)?;
        }
        // Last, so that no thread started so far inherits the app thread's CPU.
        let placement = Placement { cpu: self.rig.timing.app_cpu, realtime: self.rig.timing.realtime };
        Ok(placement.apply().map_err(|why| Error::new(format!("the app thread: {why}")))?)
    }

    pub(super) fn forward_assets(&mut self) -> Result<(), Halt> {
        let ActorHandles { streaming_client, master, .. } = running(&mut self.handles)?;
        let (frame, time_s) = (self.in_flight.frames_begun, self.stage.world.resource::<Frame>().time_s);
        let nodes_hear = |change: &_| master.iter_mut().for_each(|master| master.hear(change));
        Ok(streaming_client.forward(
            frame,
            time_s,
            self.in_flight.oldest_open(),
            &mut self.passes,
            nodes_hear,
        )?)
    }

    pub(super) fn publish_streaming(&mut self) -> Result<(), Halt> {
        let ActorHandles { streaming_client, readbacks, .. } = running(&mut self.handles)?;
        let (status, [draw_upload_s, draw_readback_s]) =
            (streaming_client.status, self.transfer_times.seconds());
        let mut streaming = self.stage.world.resource_mut::<Streaming>();
        streaming.is_idle = streaming_client.is_idle() && !self.paging.progress.is_busy;
        streaming.terrain_error_px = self.paging.progress.worst_error_px;
        (streaming.progress, streaming.evictions) = (status.progress, status.evictions);
        (streaming.gpu_bytes, streaming.ram_bytes) = (status.gpu_bytes, status.ram_bytes);
        (streaming.draw_upload_s, streaming.draw_readback_s) = (draw_upload_s, draw_readback_s);
        streaming.dropped_pictures = readbacks.dropped();
        Ok(())
    }

    /// Whether every window that must draw the next frame can take it.
    fn has_free_lists(&mut self) -> Result<bool, Halt> {
        let ActorHandles { render_threads, readbacks, master, .. } = running(&mut self.handles)?;
        let held = readbacks.held_windows(self.in_flight.frames_begun, &self.passes);
        render_threads.held =
            held & self.rig.windows_on(None) | master.as_ref().map_or(0, |master| master.present_with(held));
        Ok(render_threads.is_ready())
    }

    /// Sleeps until lists are free and the frame is due, planning afresh as earlier frames end.
    fn wait_for_turn(&mut self) -> Result<Plan, Halt> {
        self.collect(Duration::ZERO)?;
        while !self.has_free_lists()? {
            self.wait(POLL_INTERVAL)?;
        }
        let nap = if self.hear_early()? { RECEIVE_INTERVAL } else { POLL_INTERVAL };
        let mut plan = self.pacer.plan(now_s());
        while let Ok(rest) = Duration::try_from_secs_f64(plan.wake_s - now_s()) {
            // The last stretch is slept through, so that no burst of datagrams delays the wake-up.
            let mut has_news = if rest > POLL_INTERVAL {
                self.wait(nap)?
            } else {
                self.collect(if rest > nap * 3 { nap } else { rest })?
            };
            has_news |= rest > nap * 3 && self.hear_early()?;
            if has_news && now_s() < plan.wake_s {
                plan = self.pacer.plan(now_s());
            }
        }
        Ok(plan)
    }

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
        let ActorHandles { render_threads, streaming_client, master, compositor, .. } =
            running(&mut self.handles)?;
        let mut has_news = false;
        while let Some(packet) = render_threads.returned(std::mem::take(&mut patience)) {
            if !packet.is_transfer_only {
                self.in_flight.note_packet(&packet);
                // With a fixed step, the frame loop has culled the frame beforehand.
                compositor.note(&packet);
                master.iter_mut().for_each(|master| master.note(&packet, render_threads));
                if packet.record.drawn && !self.options.fixed_step && self.rig.is_here(packet.window) {
                    streaming_client.note_drawn(packet.window, packet.time_s, &packet.lists, &packet.work);
                }
                self.layouts.plan_inputs_by_window[packet.window].clone_from(&packet.plan_inputs);
            }
            render_threads.put_back(packet);
            has_news = true;
        }
        if let Some(master) = master {
            master.look(render_threads, &self.rig, &mut self.layouts, &mut self.stage)?;
        }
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
        let Some(ActorHandles { render_threads, master, recorder, .. }) = &mut self.handles else { return };
        let mut log = self.stage.world.resource_mut::<FrameLog>();
        let state_of = |window: usize| {
            let here = self.progress[window].state();
            master.as_ref().and_then(|master| master.state_of(window, here)).unwrap_or(here)
        };
        let close = |frame| {
            let record = self.frame_stats.enter(frame);
            recorder.note(&record);
            log.exchange(record)
        };
        match ended_s {
            Some(ended_s) => self.in_flight.finish(&mut self.pacer, ended_s, state_of, close),
            None => {
                self.in_flight.settle(render_threads.members(), &mut self.pacer, now_s(), state_of, close)
            }
        }
    }

    pub(super) fn pump_events(&mut self) -> Result<(), Halt> {
        let Some(desktop) = &mut self.desktop else { return Ok(()) };
        let mut resized = 0;
        let mut input = self.stage.world.resource_mut::<Input>();
        let closed = desktop.pump(&mut input, |window, size_px| {
            self.layouts.resize(&self.rig, window, size_px);
            resized |= 1 << window;
        })?;
        if closed || self.options.escape_quits && input.pressed(Key::Escape) {
            return Err(Halt::Asked);
        }
        super::each_window(resized)
            .for_each(|window| self.layouts.reshape_views(&self.rig, window, &mut self.stage));
        Ok(())
    }

    fn pre_cull(&mut self, plan: &Plan, mut blame_context: BlameContext) -> Result<PreCulled, Halt> {
        puffin::profile_scope!("Pre-Cull");
        let mut stopwatch = Stopwatch::start();
        self.pump_events()?;
        self.controllers
            .iter_mut()
            .for_each(|it| it.sample(&mut self.stage.world.resource_mut::<Input>().controllers));
        self.layouts.take_edit(&mut self.rig, &mut self.stage);
        running(&mut self.handles)?.compositor.follow_sizes(
            &self.rig,
            &mut self.layouts,
            &mut self.stage.world,
        )?;
        if let Some(schedule) =
            self.stage.world.resource_mut::<Schedules>().get_mut(PreCull).filter(|it| it.is_changed())
        {
            self.system_clock.probe(schedule);
        }
        self.publish_streaming()?;
        self.paging.follow(&mut self.stage.world);
        let number = self.in_flight.frames_begun;
        let time_s = self.pacer.begin(plan, number);
        let start_s = now_s();
        self.hear_the_rest(plan, time_s)?;
        guarded("a Pre-Cull system", || self.stage.begin_systems(time_s))?;
        let host = self.with_link(Session::pose)?;
        guarded("a Pre-Cull system", || {
            puffin::profile_scope!("systems");
            // The ECS knows of a component only once something has had it.
            if self.stage.world.component_id::<Track>().is_some() {
                self.steering.run(&mut self.stage.world);
            }
            self.faults.strike(Stage::PreCull, "", number);
            self.stage.run_own_systems();
        })?;
        blame_context.system = self.system_clock.stand_out(start_s);
        let mut input = self.stage.world.resource_mut::<Input>();
        if input.pressed(Key::F9) | self.actors.interrupt.as_ref().is_some_and(|it| it.asks_for_recording()) {
            running(&mut self.handles)?.recorder.request();
        }
        input.begin_frame();
        self.page()?;
        self.forward_assets()?;
        let systems = stopwatch.lap();

        // The last frame's cull may still be reading.
        let mut index = match self.index.try_write_arc() {
            Some(index) => index,
            None => self.wait_for_index().inspect(|_| stopwatch = Stopwatch::start())?,
        };
        self.stage.commit(&mut index, self.options.fixed_step);
        running(&mut self.handles)?
            .cell_builder
            .settle(&mut index, self.options.fixed_step.then_some(&mut self.actors))?;
        drop(index);
        let commit = stopwatch.stop();
        self.stage.lod_scale = self.pacer.load.scale();
        if self.options.fixed_step {
            self.wait_for_needs()?;
            self.wait_for_streams()?;
        }
        let (stream_picker, world) =
            (&mut running(&mut self.handles)?.streaming_client.stream_picker, &mut self.stage.world);
        stream_picker.advance(time_s, |stream, picks| self.passes.holds_back(world, stream, picks));
        self.passes.schedule(world, &stream_picker.picks).map_err(Error::new)?;
        Ok(PreCulled { systems, commit, blame_context, lod_scale: self.stage.lod_scale, host })
    }

    pub(super) fn wait_for_index(&mut self) -> Result<ArcRwLockWriteGuard<RawRwLock, CullIndex>, Halt> {
        loop {
            match self.index.try_write_arc_for(POLL_INTERVAL) {
                Some(index) => return Ok(index),
                None => self.wait(Duration::ZERO)?,
            };
        }
    }

    /// Brings terrain and tilesets up to this frame's eyes.
    fn page(&mut self) -> Result<(), Halt> {
        self.paging.follow(&mut self.stage.world);
        if self.options.fixed_step {
            self.wait_for_ground()?;
        }
        if self.paging.is_in_use() {
            self.paging.look(&self.stage.world);
            self.paging.update(&mut self.stage.world, self.options.fixed_step);
            while self.options.fixed_step && self.paging.progress.is_busy {
                self.wait_for_assets()?;
                self.paging.update(&mut self.stage.world, true);
            }
        }
        Ok(self.paging.report_faults(self.options.headless).map_err(Error::new)?)
    }
}
