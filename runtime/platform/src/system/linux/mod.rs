//! Linux, with X11 or Wayland.

mod controllers;
mod cpu_times;
mod desktop;
mod event_loop;
mod files;
pub(super) mod gl;
mod glx;
#[cfg(feature = "local-sockets")]
mod local_sockets;
mod priority;
mod processes;
pub(super) mod signals;
mod sockets;
mod user_files;
mod video_sync;
mod wayland;
mod x11;
mod xlib;

pub use controllers::{Controllers, survey_controllers};
pub use cpu_times::CpuTimes;
pub use desktop::{Desktop, open};
pub use event_loop::monitors;
pub use files::{FileIdentity, has_other_names, is_device, is_stream, open_in_place};
pub use gl::gpu_count;
#[cfg(feature = "local-sockets")]
pub use local_sockets::{LocalListener, LocalSockets, LocalStream};
pub(crate) use priority::MOST_CPUS;
pub use priority::{REALTIME_REMEDY, give_way, lower_priority, take_realtime_priority};
pub use processes::{
    end_group, exit_at_once, machine_name, shell, shield_from_interrupt, spawn_tied, system_name, use_display,
};
pub use sockets::{ask_for_receive_buffer, send_without_waiting};
pub use user_files::{
    STATE_FOLDER_VARIABLE, cache_folder, create_private_file, create_private_folder, open_private_file,
    state_folder,
};
