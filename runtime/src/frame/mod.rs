//! The frame loop, the actors, and the records of what they did.

mod actors;
mod app_builder;
mod cell_builder;
mod channel;
pub(crate) mod cluster;
mod control;
mod frame_loop;
mod frame_stats;
mod in_flight;
mod inject;
mod inline_transfers;
mod lanes_overlay;
mod layouts;
mod lock;
mod log;
mod misses;
mod output;
mod pacer;
mod pattern;
mod progress;
mod queues;
mod readbacks;
mod recorder;
mod render_threads;
#[cfg(test)]
mod simulation;
mod stages;
mod start_streaming;
mod stream_picker;
mod streaming_client;
mod system_clock;
mod watchdog;

pub(crate) use actors::guarded;
pub use app_builder::{AppBuilder, Plugin};
pub use control::{Exit, FrameNotes, NextFrame};
pub use frame_loop::Stepping;
#[cfg(fuzzing)]
pub(crate) use inject::is_a_fault;
pub use log::FrameLog;

/// The members of a set of windows, which has one bit for each.
fn each_window(set: u64) -> impl Iterator<Item = usize> + Clone {
    (0..(u64::BITS - set.leading_zeros()) as usize).filter(move |window| set >> window & 1 != 0)
}
