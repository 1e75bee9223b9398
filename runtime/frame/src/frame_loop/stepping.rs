//! All that differs between a live run and one with a fixed step.

use bevy_ecs::prelude::*;
use eyepoint_scenegraph::Error;

use super::FrameLoop;
use crate::Options;
use crate::actors::Halt;
use crate::control::FrameNotes;
use crate::packet::Packet;
use crate::streaming_client::StreamingClient;

/// How a run treats time. A live run keeps to the clock and shows what has arrived. One with a fixed step waits for
/// everything instead, so that its pictures depend on neither the disk nor the network.
#[derive(Resource, Clone, Copy)]
pub struct Stepping {
    pub(super) policy: &'static dyn StepPolicy,
}

impl Stepping {
    /// As [`Options::fixed_step`] says.
    pub fn of(options: &Options) -> Self {
        Self { policy: if options.fixed_step { &FixedStep } else { &Live } }
    }

    /// Whether frames are due at retraces, and what comes from outside is timed by when it came.
    pub fn follows_clock(self) -> bool {
        !self.waits_for_data()
    }

    /// Whether a frame waits for every file, upload and node that it shows.
    pub fn waits_for_data(self) -> bool {
        self.policy.waits_for_data()
    }

    /// How long to wait for something: `live_s`, or for ever.
    pub fn patience_s(self, live_s: f64) -> f64 {
        if self.follows_clock() { live_s } else { f64::INFINITY }
    }

    /// When to do something, or how long after the last time: `live_s`, or 0 for at once.
    pub fn due_s(self, live_s: f64) -> f64 {
        if self.follows_clock() { live_s } else { 0.0 }
    }

    /// How much of a long job one frame does: `live`, or all of it.
    pub fn quota(self, live: usize) -> usize {
        if self.follows_clock() { live } else { usize::MAX }
    }

    /// For a loss that a live run goes on without.
    ///
    /// # Errors
    /// With a fixed step, whose pictures would be wrong.
    pub fn tolerate(self, loss: impl FnOnce() -> Error) -> Result<(), Error> {
        if self.follows_clock() { Ok(()) } else { Err(loss()) }
    }
}

/// The frame loop calls each of these at its place in the frame.
pub(super) trait StepPolicy: Sync {
    fn waits_for_data(&self) -> bool;
    fn before_frame(&self, frame_loop: &mut FrameLoop) -> Result<(), Halt>;
    fn after_ground(&self, _: &mut FrameLoop) -> Result<(), Halt> {
        Ok(())
    }
    fn after_page(&self, _: &mut FrameLoop) -> Result<(), Halt> {
        Ok(())
    }
    fn after_commit(&self, _: &mut FrameLoop) -> Result<(), Halt> {
        Ok(())
    }
    fn dispatch(&self, frame_loop: &mut FrameLoop) -> Result<(), Halt>;
    fn note_drawn(&self, _: &mut StreamingClient, _: &Packet) {}
}

struct Live;

impl StepPolicy for Live {
    fn waits_for_data(&self) -> bool {
        false
    }

    fn before_frame(&self, frame_loop: &mut FrameLoop) -> Result<(), Halt> {
        // The driver sets itself up in the first frame, and none should queue behind that.
        if frame_loop.in_flight.frames_begun == 1 { frame_loop.wait_for_frames() } else { Ok(()) }
    }

    fn dispatch(&self, frame_loop: &mut FrameLoop) -> Result<(), Halt> {
        frame_loop.dispatch()
    }

    /// What a frame lacked is sent for once it has been drawn.
    fn note_drawn(&self, streaming_client: &mut StreamingClient, packet: &Packet) {
        streaming_client.note_drawn(packet.window, packet.time_s, &packet.lists, &packet.work);
    }
}

struct FixedStep;

impl StepPolicy for FixedStep {
    fn waits_for_data(&self) -> bool {
        true
    }

    fn before_frame(&self, frame_loop: &mut FrameLoop) -> Result<(), Halt> {
        frame_loop.wait_for_assets()
    }

    fn after_ground(&self, frame_loop: &mut FrameLoop) -> Result<(), Halt> {
        frame_loop.wait_for_ground()
    }

    fn after_page(&self, frame_loop: &mut FrameLoop) -> Result<(), Halt> {
        while frame_loop.stage.world.resource::<FrameNotes>().is_loading {
            frame_loop.wait_for_assets()?;
            frame_loop.run_page()?;
        }
        Ok(())
    }

    fn after_commit(&self, frame_loop: &mut FrameLoop) -> Result<(), Halt> {
        frame_loop.wait_for_own_needs()?;
        frame_loop.wait_for_streams()
    }

    fn dispatch(&self, frame_loop: &mut FrameLoop) -> Result<(), Halt> {
        frame_loop.dispatch_in_turn()
    }
}
