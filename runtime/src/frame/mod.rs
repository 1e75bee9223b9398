//! The running machine: the frame loop's frame, the actors, and the records of what they did.

mod actors;
mod cell_builder;
pub(crate) mod cluster;
mod compositor;
mod ending;
mod frame_loop;
mod frame_stats;
mod hand_over;
mod in_flight;
mod inject;
mod inline_transfers;
mod lanes_overlay;
mod layouts;
mod linking;
mod lock;
mod log;
mod misses;
mod pacer;
mod pattern;
mod progress;
mod readbacks;
mod recorder;
mod render_threads;
#[cfg(test)]
mod simulation;
mod stages;
mod start;
mod start_streaming;
mod stream_picker;
mod streaming_client;
mod system_clock;
mod waits;
mod watchdog;

pub(crate) use actors::Halt;
pub use cluster::run_node;
pub(crate) use frame_loop::FrameLoop;
#[cfg(fuzzing)]
pub(crate) use inject::is_a_fault;
pub use log::FrameLog;
pub(crate) use readbacks::name_of;

/// The members of a set of windows, which has one bit for each.
fn each_window(set: u64) -> impl Iterator<Item = usize> + Clone {
    (0..(u64::BITS - set.leading_zeros()) as usize).filter(move |window| set >> window & 1 != 0)
}
