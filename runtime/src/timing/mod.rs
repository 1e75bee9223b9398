//! When things happen. These are pure state machines: times go in, times come out.

mod cost;
mod retrace;
mod scheduler;

pub(crate) use retrace::{RetraceClock, Tick};
pub(crate) use scheduler::{Outcome, Plan, Scheduler};
