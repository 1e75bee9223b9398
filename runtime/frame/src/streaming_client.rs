//! The frame loop's side of the streaming actors. It never waits for them; a run that must, does so in
//! `waits.rs`.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use eyepoint_profiling::now_s;
use eyepoint_render::Ring;
use eyepoint_scenegraph::{
    AssetChange, AssetId, Content, DisplayList, Error, ErrorKind, FrameWork, Needs, PassQueue,
};
use eyepoint_streaming::{GpuTable, Message, Pace, ResidencyStatus, TileBudget, UploadRequest};
use parking_lot::Mutex;

use super::stream_picker::StreamPicker;

/// A GPU that is reset more often than this in so many seconds is given up.
const MOST_LOSSES: (usize, f64) = (3, 60.0);

/// The ends of the streaming actors' channels that the frame loop holds.
pub(super) struct StreamingChannels {
    pub changes: flume::Receiver<AssetChange>,
    /// Dropping it ends those actors.
    pub residency: flume::Sender<Message>,
    pub faults: flume::Receiver<String>,
    pub spare_needs: flume::Receiver<Box<Needs>>,
    pub status: Arc<Mutex<ResidencyStatus>>,
    pub pace: Arc<Pace>,
    pub uploads: Vec<flume::WeakSender<UploadRequest>>,
    pub tables: Vec<GpuTable>,
    /// For the world to take.
    pub tile_budget: TileBudget,
}

pub(super) struct StreamingClient {
    lines: StreamingChannels,
    pub stream_picker: StreamPicker,
    /// As of the last `forward`.
    pub status: ResidencyStatus,
    /// How many messages have been sent, and how many had been after the last change.
    pub sent: u64,
    last_change: u64,
    /// Whether an asset that cannot be read ends the run.
    faults_are_fatal: bool,
    /// Each with the first frame that cannot name it.
    releases: VecDeque<(u64, AssetId)>,
    /// When the recent ones were.
    losses_s: Vec<f64>,
}

impl StreamingClient {
    pub fn new(lines: StreamingChannels, faults_are_fatal: bool) -> Self {
        let (stream_picker, status, releases) = Default::default();
        Self {
            lines,
            stream_picker,
            status,
            sent: 0,
            last_change: 0,
            faults_are_fatal,
            releases,
            losses_s: Vec::new(),
        }
    }

    fn send(&mut self, message: Message) {
        self.sent += 1;
        if let Message::Change(_) = message {
            self.last_change = self.sent;
        }
        // If the actor has failed, it says so itself.
        let _ = self.lines.residency.send(message);
    }

    /// Passes on what the app and the loaders have made or dropped, and hears what has failed.
    pub fn forward(
        &mut self,
        frame: u64,
        time_s: f64,
        oldest_open_frame: u64,
        passes: &mut PassQueue,
        mut tell_outputs: impl FnMut(&AssetChange),
    ) -> Result<(), Error> {
        // Before the faults, so that any of a load that is settled here is among them.
        self.status = *self.lines.status.lock();
        self.lines.pace.frame.store(frame, Ordering::Relaxed);
        for _ in 0..self.lines.changes.len() {
            match self.lines.changes.try_recv() {
                Ok(AssetChange::Release(id)) => self.releases.push_back((frame + 1, id)),
                Ok(mut change) => {
                    if let AssetChange::Add(new) = &mut change {
                        if new.is_notice {
                            // Its loader withheld it until now. An output may do so again.
                            new.status.withhold(false);
                        }
                        if let Content::Video(_, _, options) = &mut new.content {
                            options.start_s.get_or_insert(time_s);
                        }
                        if let Content::Stream(queue) | Content::Video(queue, ..) = &new.content {
                            self.stream_picker.add(new.id, Ring::of(queue));
                        }
                    }
                    tell_outputs(&change);
                    self.send(Message::Change(change));
                }
                Err(_) => break,
            }
        }
        while let Some((_, id)) =
            self.releases.pop_front_if(|(unnamed_from, _)| *unnamed_from <= oldest_open_frame)
        {
            self.stream_picker.remove(id);
            passes.forget(id);
            tell_outputs(&AssetChange::Release(id));
            self.send(Message::Change(AssetChange::Release(id)));
        }
        self.hear_losses()?;
        self.hear_faults()
    }

    fn hear_losses(&mut self) -> Result<(), Error> {
        // Every GPU's is taken, since one renewal answers them all.
        let Some(why) = self.lines.tables.iter().filter_map(GpuTable::take_loss).reduce(|first, _| first)
        else {
            return Ok(());
        };
        let (most, span_s) = MOST_LOSSES;
        self.losses_s.retain(|&lost_s| now_s() - lost_s < span_s);
        self.losses_s.push(now_s());
        if self.losses_s.len() > most {
            return Err(ErrorKind::Graphics
                .error(format!("{why}. That has happened {} times in {span_s} s", most + 1)));
        }
        log::warn!("{why}. The context is being made again, and all is uploaded anew");
        self.send(Message::Loss);
        Ok(())
    }

    pub fn hear_faults(&self) -> Result<(), Error> {
        for fault in self.lines.faults.try_iter() {
            if self.faults_are_fatal {
                return Err(ErrorKind::InvalidFile.error(fault));
            }
            log::warn!("{fault}");
        }
        Ok(())
    }

    /// Lifts the limits on uploads while the frame loop waits for them.
    pub fn hurry(&self, is_hurried: bool) {
        self.lines.pace.is_hurried.store(is_hurried, Ordering::Relaxed);
    }

    /// Whether the actors have done all that they were sent.
    pub fn is_settled(&self) -> bool {
        self.status.settled_through == self.sent
    }

    /// As `is_settled`, but a frame's needs that have changed nothing yet do not count.
    pub fn is_idle(&self) -> bool {
        self.status.pending == 0 && self.status.settled_through >= self.last_change
    }

    /// A buffer for [`report`](Self::report), if needs are wanted and the last ones have been taken in.
    pub fn blank_needs(&self, time_s: f64) -> Option<Box<Needs>> {
        let mut needs = self.status.wants_needs.then(|| self.lines.spare_needs.try_recv().ok())??;
        needs.time_s = time_s;
        needs.seen.clear();
        needs.paged.clear();
        Some(needs)
    }

    pub fn report(&mut self, window: usize, needs: Box<Needs>) {
        self.send(Message::Needs(window, needs));
    }

    /// Tells the residency actor what a window has drawn, if it has a use for that.
    pub fn note_drawn(&mut self, window: usize, time_s: f64, lists: &[DisplayList], work: &FrameWork) {
        if let Some(mut needs) = self.blank_needs(time_s) {
            puffin::profile_scope!("note needs");
            lists.iter().for_each(|list| needs.add(list));
            work.panels().iter().for_each(|(_, drawing)| needs.add_drawing(drawing));
            self.report(window, needs);
        }
    }

    /// Wakes the upload actors, so that a viewer that connects late has their lanes even when they are idle.
    pub fn tick(&self) {
        for mailbox in self.lines.uploads.iter().filter_map(flume::WeakSender::upgrade) {
            let _ = mailbox.try_send(UploadRequest::Wake);
        }
    }
}

impl Drop for StreamingClient {
    fn drop(&mut self) {
        self.lines.changes.drain().for_each(AssetChange::abandon);
    }
}
