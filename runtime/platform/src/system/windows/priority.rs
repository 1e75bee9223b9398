//! The priority of the calling thread, and the timers' resolution.

use windows_sys::Win32::Media::timeBeginPeriod;
use windows_sys::Win32::System::Threading::{
    AVRT_PRIORITY_HIGH, AvSetMmThreadCharacteristicsW, AvSetMmThreadPriority, GetCurrentProcess,
    GetCurrentThread, PROCESS_POWER_THROTTLING_CURRENT_VERSION, PROCESS_POWER_THROTTLING_EXECUTION_SPEED,
    PROCESS_POWER_THROTTLING_IGNORE_TIMER_RESOLUTION, PROCESS_POWER_THROTTLING_STATE, ProcessPowerThrottling,
    SetProcessInformation, SetThreadPriority, THREAD_PRIORITY_BELOW_NORMAL, THREAD_PRIORITY_IDLE,
};

use super::library::{succeeded, wide};

/// A thread's affinity is a mask of this many bits.
pub(crate) const MOST_CPUS: usize = 64;

/// What a user can do if real-time priority is refused.
pub const REALTIME_REMEDY: &str = "start the Multimedia Class Scheduler service, with `sc start mmcss`";

/// Puts this thread in the multimedia class for games, until it ends.
pub fn take_realtime_priority() -> std::io::Result<()> {
    // SAFETY: the name ends in a zero, and the call writes only the task's index.
    unsafe {
        let task = AvSetMmThreadCharacteristicsW(wide("Games").as_ptr(), &mut 0);
        succeeded((!task.is_null()).into())
            .and_then(|()| succeeded(AvSetMmThreadPriority(task, AVRT_PRIORITY_HIGH)))
    }
}

/// Makes this thread give way at once to any thread of the frame path.
pub fn lower_priority() {
    set(THREAD_PRIORITY_IDLE);
}

/// Lets the frame path have most of a CPU that it shares with this thread, but not all, since
/// somebody waits for this thread's work too.
pub fn give_way() {
    set(THREAD_PRIORITY_BELOW_NORMAL);
}

fn set(priority: i32) {
    // SAFETY: takes no pointers.
    if let Err(cause) = succeeded(unsafe { SetThreadPriority(GetCurrentThread(), priority) }) {
        log::debug!("a background thread's priority is not as asked: {cause}");
    }
}

/// A sleep has a high-resolution timer of its own, but a wait with a time-out ends on a tick of 15.6 ms unless this is asked.
/// Windows 11 would still ignore it, and slow the process, while no window of it is in sight.
pub(super) fn ask_for_fine_timers() {
    for mask in [
        PROCESS_POWER_THROTTLING_EXECUTION_SPEED,
        PROCESS_POWER_THROTTLING_EXECUTION_SPEED | PROCESS_POWER_THROTTLING_IGNORE_TIMER_RESOLUTION,
    ] {
        let never = PROCESS_POWER_THROTTLING_STATE {
            Version: PROCESS_POWER_THROTTLING_CURRENT_VERSION,
            ControlMask: mask,
            StateMask: 0,
        };
        // SAFETY: the size is that of `never`. Windows 10 refuses the second mask.
        unsafe {
            SetProcessInformation(
                GetCurrentProcess(),
                ProcessPowerThrottling,
                (&raw const never).cast(),
                size_of_val(&never) as u32,
            )
        };
    }
    // SAFETY: takes no pointers.
    unsafe { timeBeginPeriod(1) };
}
