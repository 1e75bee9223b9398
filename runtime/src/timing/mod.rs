//! When things happen. These are pure state machines: times go in, times come out.

mod cost;
mod load;
mod retrace;
mod scheduler;
mod showing;
#[cfg(test)]
mod simulation;

pub(crate) use load::LoadManager;
pub(crate) use retrace::RetraceClock;
pub(crate) use scheduler::{Outcome, Plan, Scheduler};
pub(crate) use showing::{Showing, Swap};
