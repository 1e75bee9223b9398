//! The priority of the calling thread.

use thread_priority::{
    NormalThreadSchedulePolicy, ThreadPriority, ThreadSchedulePolicy, set_thread_priority_and_policy,
    thread_native_id,
};

/// Above ordinary threads, and below the kernel's interrupt threads at 50.
const REALTIME_PRIORITY: i32 = 10;
/// `core_affinity` panics beyond these.
pub(crate) const MOST_CPUS: usize = 1024;

/// What a user can do if real-time priority is refused.
pub const REALTIME_REMEDY: &str = "raise `ulimit -r` to 10, with `rtprio` in /etc/security/limits.conf";
/// On `thread_priority`'s scale of 0 to 99, this is a niceness of 10.
const LOADER_PRIORITY: u8 = 22;

/// Asks for real-time priority for this thread.
pub fn take_realtime_priority() -> std::io::Result<()> {
    // Threads that the driver or the app starts later must not inherit it. `thread_priority` lacks that flag.
    let policy = libc::SCHED_FIFO | libc::SCHED_RESET_ON_FORK;
    // SAFETY: all zeros is a valid `sched_param`, and it outlives the call. Id 0 is the calling thread.
    let status = unsafe {
        let mut parameters: libc::sched_param = std::mem::zeroed();
        parameters.sched_priority = REALTIME_PRIORITY;
        libc::sched_setscheduler(0, policy, &parameters)
    };
    if status == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
}

/// Makes this thread give way at once to any thread of the frame path.
pub fn lower_priority() {
    set(NormalThreadSchedulePolicy::Idle, ThreadPriority::Min);
}

/// Lets the frame path have most of a CPU that it shares with this thread, but not all, since
/// somebody waits for this thread's work too.
pub fn give_way() {
    set(NormalThreadSchedulePolicy::Other, LOADER_PRIORITY.try_into().expect("it is on the scale"));
}

fn set(policy: NormalThreadSchedulePolicy, priority: ThreadPriority) {
    let policy = ThreadSchedulePolicy::Normal(policy);
    if let Err(cause) = set_thread_priority_and_policy(thread_native_id(), priority, policy) {
        log::debug!("a background thread's priority is not as asked: {cause}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// This thread's policy and niceness, as the kernel tells them.
    fn standing() -> (i32, i32) {
        let stat = std::fs::read_to_string("/proc/thread-self/stat").unwrap();
        let fields: Vec<_> = stat.rsplit_once(')').unwrap().1.split_whitespace().collect();
        (fields[38].parse().unwrap(), fields[16].parse().unwrap())
    }

    fn on_a_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
        std::thread::scope(|scope| scope.spawn(work).join().unwrap())
    }

    #[test]
    fn each_priority_reaches_the_kernel_and_real_time_is_not_inherited() {
        let before = standing();
        on_a_thread(|| {
            lower_priority();
            assert_eq!(standing().0, libc::SCHED_IDLE);
        });
        on_a_thread(|| {
            give_way();
            // Without privilege, a thread that is nicer already stays so.
            assert!([10, before.1.max(10)].contains(&standing().1));
        });
        on_a_thread(|| {
            let policy = take_realtime_priority().map_or(before.0, |()| libc::SCHED_FIFO);
            assert_eq!([standing().0, on_a_thread(standing).0], [policy, before.0]);
        });
        assert_eq!(standing(), before);
    }
}
