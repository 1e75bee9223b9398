//! The end of a run: its summary, and an ordered, bounded shutdown.

use eyepoint_profiling::{Stats, now_s};
use eyepoint_scenegraph::{Error, ErrorKind, FrameSet};

use super::{ActorHandles, FrameLoop, Unlockable};
use crate::actors::POLL_INTERVAL;
use crate::output_files::Gate;
use crate::readbacks::{OpenReadbacks, WRITER};
use crate::recorder::Recorder;

/// A run that is told to stop gives its frames in flight this long, and its actors as long again.
const HURRIED_END_S: f64 = 0.3;
/// It gives the pictures that it has already read this long to be written.
const HURRIED_WRITING_S: f64 = 5.0;

fn is_a_writer(actor: &str) -> bool {
    actor.starts_with(WRITER) || actor.ends_with(Recorder::ACTOR)
}

impl FrameLoop {
    pub fn stats(&self) -> Stats {
        let mut stats = self.frame_stats.stats(&self.pacer);
        // The tally lacks the frames that are still in flight.
        if let (Some(host), all) = (&mut stats.host, &self.host_totals) {
            (host.datagrams, host.lost, host.refused, host.skipped) =
                (all.datagrams, all.lost, all.refused, all.skipped);
        }
        stats
    }

    /// Lets the watchdog close the outputs, should this thread hang in the driver.
    pub(super) fn prepare_emergency_close(&self) {
        let in_flight = Unlockable::mutex(&self.in_flight).clone();
        let (pacer, frame_stats) =
            (Unlockable::mutex(&self.pacer).clone(), Unlockable::mutex(&self.frame_stats).clone());
        let readbacks =
            self.handles.as_ref().map(|handles| handles.readbacks.all.clone()).unwrap_or_default();
        let (progress, stats_path) = (self.progress.clone(), self.options.stats.clone());
        let gate = self.stage.world.resource::<Gate>().clone();
        self.actors.set_emergency_close(move |threads| {
            let Some(((mut in_flight, mut pacer), mut frame_stats)) =
                in_flight.try_lock().zip(pacer.try_lock()).zip(frame_stats.try_lock())
            else {
                return false;
            };
            in_flight.finish(
                &mut pacer,
                now_s(),
                |window| progress[window].state(),
                |frame| frame_stats.enter(frame),
            );
            gate.shut();
            readbacks.close(now_s() + HURRIED_END_S);
            let stats = stats_path
                .as_deref()
                .map_or(Ok(()), |path| gate.write_stats(path, &frame_stats.stats(&pacer).to_json()));
            [stats, frame_stats.profiler.finish()]
                .into_iter()
                .filter_map(Result::err)
                .for_each(|it| log::error!("{it}"));
            threads.join(now_s() + HURRIED_WRITING_S, |name| name.starts_with(WRITER));
            // The app's thread must not go on, if it comes back now.
            std::mem::forget((in_flight, pacer, frame_stats));
            true
        });
    }

    /// Ends the actors in order and closes the outputs. `hurry` bounds the wait for frames in flight.
    pub fn close(&mut self, mut hurry: bool) -> Result<(), Error> {
        if self.handles.is_none() {
            return Ok(());
        }
        let gate = self.stage.world.resource::<Gate>().clone();
        gate.shut();
        // A frame that failed half way may have left these.
        self.defers_input = false;
        self.outgoing.clear();
        hurry = hurry || self.wait_for_frames().is_err();
        let ended_s = now_s();
        // A node's pictures need its link.
        hurry =
            hurry || self.wait_until(|handles| Ok(handles.outputs.iter().all(|it| it.is_drained()))).is_err();
        self.layouts.stop_watching();
        self.controllers = None;
        let ended = self.run(FrameSet::End);
        let interrupt = self.actors.interrupt.take();
        let deadline_s = now_s() + HURRIED_END_S;
        while self
            .handles
            .as_ref()
            .is_some_and(|handles| !handles.queues.is_idle() || self.in_flight.has_frames_out())
            && now_s() < deadline_s
            && self.collect(POLL_INTERVAL).is_ok()
        {}
        self.close_records(Some(ended_s));
        let (mut assets, mut open_readbacks) = (Ok(()), OpenReadbacks::default());
        if let Some(ActorHandles { mut recorder, readbacks, streaming_client, .. }) = self.handles.take() {
            if self.actors.fault().is_ok() {
                readbacks.warn_of_drops();
            }
            (assets, open_readbacks) = (streaming_client.hear_faults(), readbacks.all.clone());
            recorder.save_if_due(self.stage.world.resource(), f64::INFINITY);
        }
        self.actors.join(now_s() + HURRIED_END_S, |name| {
            !name.starts_with("readback") && !name.ends_with(Recorder::ACTOR)
        });
        // Those are still writing their last files.
        let readback_s = if hurry { HURRIED_WRITING_S } else { self.rig.timing.watchdog_s };
        let has_failed = self.actors.fault().is_err();
        open_readbacks.close(now_s() + if has_failed { HURRIED_END_S } else { readback_s });
        let left = self.actors.join(now_s() + readback_s, is_a_writer);
        // One that a stalled window keeps alive has nothing left to deliver.
        self.actors.join(now_s() + HURRIED_END_S, |_| true);
        self.actors.stop_watching();
        let unwritten = |name| {
            Err(ErrorKind::Output.error(format!(
                "actor `{name}` did not end in {readback_s} s, so its output is not complete"
            )))
        };
        let written = left.first().map_or(Ok(()), unwritten);
        self.desktop = None;
        let stats = self
            .options
            .stats
            .as_deref()
            .map_or(Ok(()), |path| gate.write_stats(path, &self.stats().to_json()));
        let profile = self.frame_stats.profiler.finish();
        drop(interrupt);
        self.actors
            .fault()
            .and(ended)
            .and(assets)
            .and(written)
            .and(stats.and(profile).map_err(|why| ErrorKind::Output.error(why)))
            .and(gate.outcome())
    }
}
