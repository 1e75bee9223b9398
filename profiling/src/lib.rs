//! Eyepoint's frame records, statistics and puffin sinks.
//!
//! This crate is internal; programs use `eyepoint`. It knows nothing of GL or the ECS.

mod clock;
mod record;
mod sinks;
mod stats;

pub use clock::{Stopwatch, now_s, sleep_until};
pub use record::{FrameRecord, Span, TimingSource, ViewRecord, WindowRecord};
pub use sinks::Profiler;
pub use stats::{Percentiles, Stats, Tally, ViewStats};
