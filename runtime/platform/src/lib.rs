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
mod switches;
mod threads;
mod wayland;
mod x11;
mod xlib;

pub use children::{end_group, machine_name, tie_to_this_thread};
pub use controller::Controller;
pub use controllers::{Controllers, survey_controllers};
pub use cpu_times::{CpuTimes, CpuUse};
pub use desktop::{Desktop, Displays, Opened, open};
pub use gl::{Current, PendingContext, gpu_count};
pub use input::{Input, Key, MouseButton};
pub use monitor::{Monitor, monitors};
pub use request::{Api, Destination, MonitorChoice, WindowRequest};
pub use retrace::Tick;
pub use signals::Interrupt;
pub use threads::{Placement, REALTIME_PRIORITY, give_way, lower_priority, take_realtime_priority};
pub use wayland::Presented;
