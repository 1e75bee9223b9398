//! Eyepoint's frame records, statistics, puffin sinks and reports.
//!
//! This crate is internal; programs use `eyepoint`. It knows nothing of GL or the ECS.

mod blame;
mod clock;
mod judge;
mod lanes;
mod passes;
mod puffin_frame;
mod record;
mod recording;
mod report;
mod sinks;
mod stats;
mod version_3;

pub use blame::{Blame, Cause, Stage, Usual};
pub use clock::{Started, Stopwatch, now_s, process_cpu_s, sleep_until, thread_cpu_s};
pub use judge::{BlameAssigner, BlameContext};
pub use lanes::{Bar, for_each_bar, lane_names};
pub use passes::{GpuPass, GpuTimes};
pub use record::{
    FrameRecord, HostRecord, NodeRecord, Setup, Span, Stall, TimingSource, ViewRecord, WindowRecord,
    WindowRole, span_between, stall,
};
pub use recording::{read_recording, write_recording};
pub use report::html_report;
pub use sinks::{ProfileFile, Profiler};
pub use stats::{HostStats, NodeStats, Percentiles, Stats, Tally, ViewStats, WindowStats};
