//! Everything that depends on the operating system or the display server. Only Linux is tried.

mod children;
mod controller;
mod controllers;
mod cpu_times;
mod desktop;
mod events;
mod gl;
mod input;
mod monitor;
mod replug;
mod request;
mod retrace;
mod signals;
mod threads;
mod wayland;
mod x11;
mod xlib;

pub(crate) use children::{end_group, machine_name, tie_to_this_thread};
pub use controller::Controller;
pub(crate) use controllers::{Controllers, survey_controllers};
pub(crate) use cpu_times::{CpuTimes, CpuUse};
pub(crate) use desktop::{Desktop, Displays, Opened, open};
pub(crate) use gl::{Current, PendingContext, gpu_count};
pub use input::{Input, Key, MouseButton};
pub use monitor::{Monitor, monitors};
pub use request::{Api, Destination, MonitorChoice, WindowRequest};
pub use retrace::Tick;
pub(crate) use signals::Interrupt;
pub(crate) use threads::{Placement, REALTIME_PRIORITY, give_way, lower_priority, take_realtime_priority};
pub(crate) use wayland::Presented;
