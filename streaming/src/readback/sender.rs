//! The bounded line from one source to its consumer.
//!
//! The frame loop gives out a ticket for each picture, and only while there is room. So neither draw nor the
//! readback actor ever waits for a consumer.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::thread::Thread;

use eyepoint_render::Snapshot;
use eyepoint_scenegraph::PixelFormat;
use glam::UVec2;
use parking_lot::Mutex;

use super::Picture;

/// One for each frame in a pipeline, and one being read.
const MOST_IN_FLIGHT: usize = 4;
/// More than can be in flight, so that a consumer which takes all that have come in each frame is
/// never waited for. It may be the app thread itself.
const MOST_UNTAKEN: usize = MOST_IN_FLIGHT + 1;

/// What happens when pictures come faster than their consumer takes them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum WhenSlow {
    /// The run waits, and no picture is lost.
    #[default]
    Hold,
    /// The run goes on, and the pictures that find no room are counted as dropped.
    Drop,
}

#[derive(Debug)]
struct Counts {
    in_flight: AtomicUsize,
    dropped: AtomicU64,
    app_thread: Thread,
}

/// Gives one source's pictures, in order, to any thread. Dropping it ends the readback.
#[derive(Debug)]
pub struct Readback {
    pictures: flume::Receiver<Picture>,
    counts: Arc<Counts>,
}

impl Readback {
    /// The next picture, if it has come.
    pub fn try_take(&self) -> Option<Picture> {
        self.pictures.try_recv().ok().inspect(|_| self.counts.app_thread.unpark())
    }

    /// Waits for the next picture. `None` once the run has ended and all have been taken.
    ///
    /// The app's own thread would wait for ever for a frame that only it can make. There, this is
    /// [`try_take`](Self::try_take), and `App::flush` brings in the pictures still on their way.
    pub fn take(&self) -> Option<Picture> {
        match std::thread::current().id() == self.counts.app_thread.id() {
            true => self.try_take(),
            false => self.pictures.recv().ok().inspect(|_| self.counts.app_thread.unpark()),
        }
    }

    /// How many pictures were left out: for want of room, or since their window missed the frame.
    pub fn dropped(&self) -> u64 {
        self.counts.dropped.load(Ordering::Relaxed)
    }
}

/// Whether a readback can take another picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Room {
    /// It can.
    Free,
    /// Not until the GPU has given one back.
    Reading,
    /// Not until the consumer has taken one.
    Untaken,
}

/// The frame loop's end of a [`Readback`].
pub struct ReadbackSender {
    /// `None` once it has been closed.
    pictures: Mutex<Option<flume::Sender<Picture>>>,
    spares: (flume::Sender<Vec<u8>>, flume::Receiver<Vec<u8>>),
    counts: Arc<Counts>,
}

impl ReadbackSender {
    /// Call it on the app thread.
    pub fn new() -> (Arc<Self>, Readback) {
        let (sender, pictures) = flume::bounded(MOST_IN_FLIGHT + MOST_UNTAKEN);
        let counts =
            Arc::new(Counts { in_flight: 0.into(), dropped: 0.into(), app_thread: std::thread::current() });
        let spares = flume::bounded(MOST_IN_FLIGHT + MOST_UNTAKEN);
        (
            Arc::new(Self { pictures: Mutex::new(Some(sender)), spares, counts: counts.clone() }),
            Readback { pictures, counts },
        )
    }

    /// Ends the readback without the pictures that are still owed.
    pub fn close(&self) {
        *self.pictures.lock() = None;
    }

    /// Whether it has been closed, or its consumer has gone.
    pub fn is_closed(&self) -> bool {
        self.pictures.lock().as_ref().is_none_or(flume::Sender::is_disconnected)
    }

    /// How many pictures have tickets and are not yet delivered.
    pub fn in_flight(&self) -> usize {
        self.counts.in_flight.load(Ordering::Acquire)
    }

    /// Whether another ticket may be given.
    pub fn room(&self) -> Room {
        let (in_flight, untaken) =
            (self.in_flight(), self.pictures.lock().as_ref().map_or(0, flume::Sender::len));
        match (in_flight, untaken) {
            (_, MOST_UNTAKEN..) if !self.is_closed() => Room::Untaken,
            (MOST_IN_FLIGHT.., _) => Room::Reading,
            _ => Room::Free,
        }
    }

    /// Counts a picture that is left out.
    pub fn note_dropped(&self) {
        self.counts.dropped.fetch_add(1, Ordering::Relaxed);
    }

    /// How many were left out.
    pub fn dropped(&self) -> u64 {
        self.counts.dropped.load(Ordering::Relaxed)
    }

    /// Reserves room for one frame's picture.
    pub fn ticket(self: &Arc<Self>, frame: u64, time_s: f64) -> Ticket {
        self.counts.in_flight.fetch_add(1, Ordering::Relaxed);
        Ticket { sender: self.clone(), frame, time_s, is_used: false }
    }
}

/// The right to deliver one picture. If it is dropped unused, so is the picture counted.
pub struct Ticket {
    sender: Arc<ReadbackSender>,
    frame: u64,
    time_s: f64,
    is_used: bool,
}

impl Ticket {
    /// The ticket for a single picture, and its readback, which ends with the ticket.
    pub fn single(frame: u64, time_s: f64) -> (Self, Readback) {
        let (sender, readback) = ReadbackSender::new();
        (sender.ticket(frame, time_s), readback)
    }

    /// Delivers a picture that another machine has read back.
    pub fn deliver_copy(self, size_px: UVec2, format: PixelFormat, bytes: Vec<u8>) {
        let picture = Picture {
            frame: self.frame,
            time_s: self.time_s,
            size_px,
            format,
            bytes,
            spares: self.sender.spares.0.clone(),
        };
        self.deliver(picture);
    }

    pub(super) fn blank(&self, snapshot: &Snapshot) -> Picture {
        let (bytes, spares) =
            (self.sender.spares.1.try_recv().unwrap_or_default(), self.sender.spares.0.clone());
        Picture {
            frame: self.frame,
            time_s: self.time_s,
            size_px: snapshot.size_px(),
            format: snapshot.format(),
            bytes,
            spares,
        }
    }

    pub(super) fn deliver(mut self, picture: Picture) {
        let is_sent =
            self.sender.pictures.lock().as_ref().is_some_and(|pictures| pictures.try_send(picture).is_ok());
        self.is_used = is_sent || self.sender.is_closed();
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if !self.is_used {
            self.sender.note_dropped();
        }
        self.sender.counts.in_flight.fetch_sub(1, Ordering::Release);
        self.sender.counts.app_thread.unpark();
    }
}
