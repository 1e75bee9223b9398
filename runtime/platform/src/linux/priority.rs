//! CPU affinity and priority of the calling thread.

use std::sync::Once;

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

/// Above ordinary threads, and below the kernel's interrupt threads at 50.
pub const REALTIME_PRIORITY: i32 = 10;

/// Where and how a frame-path thread runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Placement {
    /// The CPU that it is pinned to.
    pub cpu: Option<u16>,
    /// Whether it asks for real-time priority.
    pub realtime: bool,
}

impl Placement {
    /// A CPU that cannot be had is an error; a priority that cannot is a warning.
    pub fn apply(self) -> Result<(), String> {
        if let Some(cpu) = self.cpu.map(usize::from) {
            let mut set = CpuSet::new();
            if cpu < CpuSet::MAX_CPU {
                set.set(cpu);
            }
            sched_setaffinity(None, &set).map_err(|_| {
                let allowed = sched_getaffinity(None).unwrap_or_default();
                let allowed: Vec<_> = (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).collect();
                format!("the rig pins it to CPU {cpu}, which this process cannot use; choose `cpu` from {allowed:?}")
            })?;
        }
        if self.realtime
            && let Err(cause) = take_realtime_priority()
        {
            static WARNED: Once = Once::new();
            WARNED.call_once(|| {
                log::warn!("real-time priority was refused ({cause}), so threads run as usual; raise `ulimit -r` to {REALTIME_PRIORITY}");
            });
        }
        Ok(())
    }
}

/// Asks for real-time priority for this thread.
pub fn take_realtime_priority() -> std::io::Result<()> {
    // Threads that the driver or the app starts later must not inherit it.
    set_policy(libc::SCHED_FIFO | libc::SCHED_RESET_ON_FORK, REALTIME_PRIORITY)
}

/// Makes this thread give way at once to any thread of the frame path.
pub fn lower_priority() {
    if let Err(cause) = set_policy(libc::SCHED_IDLE, 0) {
        log::debug!("a background thread keeps its priority: {cause}");
    }
}

/// Lets the frame path have most of a CPU that it shares with this thread, but not all, since
/// somebody waits for this thread's work too.
pub fn give_way() {
    if let Err(cause) = rustix::process::nice(10) {
        log::debug!("a loader thread keeps its priority: {cause}");
    }
}

fn set_policy(policy: i32, priority: i32) -> std::io::Result<()> {
    // SAFETY: all zeros is a valid `sched_param`, and it outlives the call. On Linux, id 0 is the
    // calling thread.
    let status = unsafe {
        let mut parameters: libc::sched_param = std::mem::zeroed();
        parameters.sched_priority = priority;
        libc::sched_setscheduler(0, policy, &parameters)
    };
    if status == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
}
