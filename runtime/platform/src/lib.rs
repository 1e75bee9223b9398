//! Everything that depends on the operating system or the display server.
//!
//! Each system has one module, and only `linux` exists so far. A module for another system exports the same names.
//! The other modules hold what all systems share.

mod controller;
mod input;
#[cfg(target_os = "linux")]
mod linux;
mod monitor;
mod placement;
mod replug;
mod request;
mod retrace;
mod switches;
mod window_events;

pub use controller::Controller;
pub use input::{Input, Key, MouseButton};
#[cfg(target_os = "linux")]
pub use linux::*;
pub use monitor::Monitor;
pub use placement::Placement;
pub use request::{Api, Destination, MonitorChoice, WindowRequest};
pub use retrace::{Presented, Tick};
