//! Everything that depends on the operating system or the display server. Only Linux is tried.

#[path = "linux/processes.rs"]
mod children;
mod controller;
#[path = "linux/controllers.rs"]
mod controllers;
#[path = "linux/cpu_times.rs"]
mod cpu_times;
#[path = "linux/desktop.rs"]
mod desktop;
#[path = "linux/event_loop.rs"]
mod events;
#[path = "linux/gl.rs"]
mod gl;
mod input;
mod monitor;
mod replug;
mod request;
mod retrace;
#[path = "linux/signals.rs"]
mod signals;
mod switches;
#[path = "linux/priority.rs"]
mod threads;
#[path = "linux/wayland.rs"]
mod wayland;
#[path = "linux/x11.rs"]
mod x11;
#[path = "linux/xlib.rs"]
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
