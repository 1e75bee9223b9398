//! Processes that must not outlive this one.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process_group, set_parent_process_death_signal};

/// The child gets a process group of its own, and is killed when the thread that starts it ends.
pub fn tie_to_this_thread(command: &mut Command) -> &mut Command {
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe { command.process_group(0).pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) }
}

/// Kills such a child, and all that it has started.
pub fn end_group(child: &Child) {
    // It fails only if they have all ended.
    let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
}

/// This machine's name on its network.
pub fn machine_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}
