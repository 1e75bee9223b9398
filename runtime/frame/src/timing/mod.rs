//! When things happen. These are pure state machines: times go in, times come out.

mod cost;
mod load;
mod retrace;
mod scheduler;
mod showing;
#[cfg(test)]
mod simulation;

pub use load::LoadManager;
pub use retrace::RetraceClock;
pub use scheduler::{Outcome, Plan, Scheduler};
pub use showing::{Showing, Swap};
