//! CPU affinity and priority of a frame-path thread.

use std::sync::Once;

use core_affinity::CoreId;

use crate::{MOST_CPUS, REALTIME_REMEDY, take_realtime_priority};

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
        if let Some(id) = self.cpu.map(usize::from)
            && (id >= MOST_CPUS || !core_affinity::set_for_current(CoreId { id }))
        {
            let allowed: Vec<_> =
                core_affinity::get_core_ids().into_iter().flatten().map(|it| it.id).collect();
            return Err(format!(
                "the rig pins it to CPU {id}, which this process cannot use; choose `cpu` from {allowed:?}"
            ));
        }
        if self.realtime
            && let Err(cause) = take_realtime_priority()
        {
            static WARNED: Once = Once::new();
            WARNED.call_once(|| {
                log::warn!(
                    "real-time priority was refused ({cause}), so threads run as usual; {REALTIME_REMEDY}"
                );
            });
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_is_pinned_and_a_cpu_that_cannot_exist_is_an_error() {
        let all = core_affinity::get_core_ids().unwrap();
        let last = *all.last().unwrap();
        let pin = |cpu| Placement { cpu: Some(cpu), realtime: false }.apply();
        let run = move || {
            pin(last.id as u16).unwrap();
            #[cfg(target_os = "linux")]
            assert_eq!(std::thread::available_parallelism().unwrap().get(), 1);
            #[cfg(windows)]
            {
                use windows_sys::Win32::System::Threading::{GetCurrentThread, SetThreadAffinityMask};
                // SAFETY: takes no pointers. It returns the mask that it replaces.
                assert_eq!(unsafe { SetThreadAffinityMask(GetCurrentThread(), 1 << last.id) }, 1 << last.id);
            }
            // Windows lists the process's CPUs, and Linux the thread's.
            let first = if cfg!(windows) { 0 } else { all.len() - 1 };
            let allowed = Vec::from_iter(all[first..].iter().map(|it| it.id));
            for cpu in [MOST_CPUS as u16, u16::MAX] {
                assert!(pin(cpu).unwrap_err().ends_with(&format!("choose `cpu` from {allowed:?}")));
            }
        };
        std::thread::spawn(run).join().unwrap();
    }
}
