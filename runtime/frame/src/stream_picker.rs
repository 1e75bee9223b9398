//! Picks the frame of each stream that a frame shows, once for all windows.

use std::sync::Arc;

use eyepoint_render::{Ring, Showing};
use eyepoint_scenegraph::{AssetId, FrameQueue, Pacing, StreamPick};

struct PickedStream {
    id: AssetId,
    ring: Arc<Ring>,
    /// How many frames it had been sent when the frame loop began to wait.
    awaited: u64,
}

#[derive(Default)]
pub(super) struct StreamPicker {
    streams: Vec<PickedStream>,
    /// This frame's.
    pub picks: Vec<StreamPick>,
}

impl StreamPicker {
    pub fn add(&mut self, id: AssetId, ring: Arc<Ring>) {
        self.streams.push(PickedStream { id, ring, awaited: 0 });
    }

    pub fn remove(&mut self, id: AssetId) {
        self.streams.retain(|stream| stream.id != id);
    }

    /// Makes [`are_settled`](Self::are_settled) wait for the frames sent so far, and for no later ones.
    pub fn await_sent(&mut self) {
        self.streams.iter_mut().for_each(|stream| stream.awaited = stream.ring.counts().0);
    }

    pub fn are_settled(&self, time_s: f64) -> bool {
        // Each is asked, since that also tells its decoder the time.
        self.streams.iter().filter(|stream| !stream.ring.is_settled(time_s, stream.awaited)).count() == 0
    }

    /// `is_held_back` is given the last frame's picks.
    pub fn advance(&mut self, time_s: f64, mut is_held_back: impl FnMut(AssetId, &[StreamPick]) -> bool) {
        for PickedStream { id, ring, .. } in &self.streams {
            if ring.pacing != Pacing::EveryFrame || !is_held_back(*id, &self.picks) {
                ring.advance(time_s);
            }
        }
        self.picks.clear();
        self.picks.extend(self.streams.iter().filter_map(|stream| Some(stream.ring.show(stream.id)?.0)));
    }

    /// Keeps this frame's picks from being overwritten, until one window has drawn them.
    pub fn hold(&self, holds: &mut Vec<Showing>) {
        holds.extend(self.streams.iter().filter_map(|stream| Some(stream.ring.show(stream.id)?.1)));
    }
}

impl Drop for StreamPicker {
    fn drop(&mut self) {
        self.streams.iter().for_each(|stream| stream.ring.close());
    }
}
