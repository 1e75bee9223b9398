//! Pictures on their way back from the GPU: to the app, to PNG files or to a video.

mod picture;
mod png;
mod record;
mod sender;

use std::collections::VecDeque;

use eyepoint_render::{Device, Reader, Reading, RenderError, Snapshot};
pub use picture::Picture;
pub use png::{Author, author_of_png, write_png};
pub use record::{VideoFile, VideoWriter};
pub use sender::{Readback, ReadbackSender, Room, Ticket, WhenSlow};

/// From a draw actor, once its frame's fence has passed. Tickets bound how many there are.
pub struct ReadRequest {
    /// What to read.
    pub snapshot: Snapshot,
    /// That of the context which drew it.
    pub generation: u64,
    /// Who gets it.
    pub ticket: Ticket,
}

/// Reads pictures in the order that they come: on a thread and in a context of its own, or between
/// the frames of a draw actor.
pub struct ReadbackActor {
    reader: Reader,
    begun: VecDeque<(Reading, Ticket)>,
}

impl ReadbackActor {
    /// Every later call must be given the same device.
    pub fn new(device: &Device) -> Result<Self, RenderError> {
        Ok(Self { reader: Reader::new(device)?, begun: VecDeque::new() })
    }

    /// Reads and delivers a picture with no pixel buffer.
    pub fn read_now(&mut self, device: &Device, request: ReadRequest) -> Result<(), RenderError> {
        puffin::profile_scope!("readback");
        let mut picture = request.ticket.blank(&request.snapshot);
        self.reader.read_now(device, &request.snapshot, &mut picture.bytes)?;
        request.ticket.deliver(picture);
        Ok(())
    }

    /// Starts a picture's copy into a pixel buffer.
    pub fn begin(&mut self, device: &Device, request: ReadRequest) -> Result<(), RenderError> {
        puffin::profile_scope!("readback");
        self.begun.push_back((self.reader.start(device, request.snapshot)?, request.ticket));
        Ok(())
    }

    /// Delivers the pictures that have begun, all but the last `keep`.
    pub fn finish(&mut self, device: &Device, keep: usize) -> Result<(), RenderError> {
        for (reading, ticket) in self.begun.drain(..self.begun.len().saturating_sub(keep)) {
            puffin::profile_scope!("take picture");
            let mut picture = ticket.blank(&reading.snapshot);
            self.reader.finish(device, reading, &mut picture.bytes)?;
            ticket.deliver(picture);
        }
        Ok(())
    }
}
