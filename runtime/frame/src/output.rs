//! Where frames go. The frame loop fills one packet for each window, and submits it to that window's output.
//!
//! A set of windows is a `u64`, with one bit for each window's place in the rig.

use eyepoint_scenegraph::{AssetChange, Error, PreCullStage};

use super::layouts::Layouts;
use super::progress::WindowState;
use super::queues::WindowQueues;
use crate::packet::Packet;
use crate::rig::Rig;

/// What an output may use of the frame loop.
pub struct OutputContext<'a> {
    /// The rig that is in force.
    pub rig: &'a Rig,
    /// The scene.
    pub stage: &'a mut PreCullStage,
    /// Each window's present size and sub-views.
    pub layouts: &'a mut Layouts,
    /// Each window's free packets, and who is in the frame lock.
    pub queues: &'a mut WindowQueues,
}

/// Draws some of the rig's windows: this machine's render threads do, and so do a cluster's nodes.
///
/// Its methods run on the app thread and should not wait. An error ends the run.
pub trait Output {
    /// The windows that it draws.
    fn windows(&self) -> u64;

    /// Takes its windows' packets out of `packets`. Each must come back through [`WindowQueues::returns`].
    fn submit(&mut self, packets: &mut Vec<Packet>, context: OutputContext) -> Result<(), Error>;

    /// Those of its windows that are to draw the frame of `time_s`, if they have a free packet.
    fn due(&mut self, _queues: &WindowQueues, _time_s: f64) -> u64 {
        self.windows()
    }

    /// Those that are between two frames of a rate of their own. They drop no picture by not drawing.
    fn resting(&self, _time_s: f64) -> u64 {
        0
    }

    /// Those that the frame must wait for, if `owing` have pictures that may not be dropped.
    fn held(&self, owing: u64) -> u64 {
        owing & self.windows()
    }

    /// Whether it can draw any of `windows` that are its own. The first frame has waited `waited_s` for that.
    fn is_ready(&self, _windows: u64, _waited_s: f64) -> Result<bool, Error> {
        Ok(true)
    }

    /// Whether the windows up to this level of compositing have the pictures that they show.
    fn has_composited(&self, _level: usize) -> bool {
        true
    }

    /// Whether every picture that was asked of it has come, so that it can be dropped.
    fn is_drained(&self) -> bool {
        true
    }

    /// How a window of its own stands, given what this machine is doing for it `here`.
    fn state_of(&self, _window: usize, _here: WindowState) -> Option<WindowState> {
        None
    }

    /// Runs whenever the frame loop looks for news.
    fn poll(&mut self, _context: OutputContext) -> Result<(), Error> {
        Ok(())
    }

    /// Runs before a frame's systems.
    fn begin_frame(&mut self, _context: OutputContext) -> Result<(), Error> {
        Ok(())
    }

    /// May change any of a frame's packets, before they are submitted.
    fn amend(&mut self, _frame: u64, _time_s: f64, _packets: &mut [Packet]) {}

    /// Runs when all of a frame's packets have been submitted.
    fn end_frame(&mut self, _context: OutputContext) {}

    /// Hears of each packet that has come back, whoever drew it.
    fn note_returned(&mut self, _packet: &Packet, _queues: &mut WindowQueues) {}

    /// Hears of each asset that is made or dropped, in order, and before any frame that names it. Only a tile's assets
    /// have reached the streaming actors by then, and their meshes and textures come without their data.
    fn note_asset(&mut self, _change: &AssetChange) {}
}
