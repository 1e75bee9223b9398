//! Windows 10 and 11.

mod controllers;
mod desktop;
mod event_loop;
mod files;
pub(super) mod gl;
mod library;
#[cfg(feature = "local-sockets")]
mod local_sockets;
mod priority;
mod processes;
mod retrace;
pub(super) mod signals;
mod sockets;
mod user_files;

pub use controllers::{Controllers, survey_controllers};
pub use desktop::{Desktop, open};
pub use event_loop::monitors;
pub use files::{FileIdentity, has_other_names, is_device, is_stream, open_in_place};
pub use gl::gpu_count;
#[cfg(feature = "local-sockets")]
pub use local_sockets::{LocalListener, LocalSockets, LocalStream};
pub(crate) use priority::MOST_CPUS;
pub use priority::{REALTIME_REMEDY, give_way, lower_priority, take_realtime_priority};
pub use processes::{
    CpuTimes, end_group, exit_at_once, machine_name, shell, shield_from_interrupt, spawn_tied, system_name,
    use_display,
};
pub use sockets::{ask_for_receive_buffer, send_without_waiting};
pub use user_files::{
    STATE_FOLDER_VARIABLE, cache_folder, create_private_file, create_private_folder, open_private_file,
    state_folder,
};
