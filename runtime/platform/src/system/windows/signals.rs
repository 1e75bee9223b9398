//! Ctrl-C and the closing of the console ask for the end, and Ctrl-Break for a recording.

use std::sync::atomic::Ordering;

use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};

use crate::system::interrupt::{ENDING, RECORDING_WANTED};

/// Windows calls it on a new thread. It returns whether the event has been dealt with.
extern "system" fn handle(event: u32) -> i32 {
    if event == CTRL_BREAK_EVENT {
        RECORDING_WANTED.store(true, Ordering::SeqCst);
        return (!ENDING.load(Ordering::SeqCst)).into();
    }
    let is_first = !ENDING.swap(true, Ordering::SeqCst);
    // When the console closes, the process is ended as soon as this returns, or else after five seconds.
    if is_first && event != CTRL_C_EVENT {
        std::thread::sleep(std::time::Duration::from_secs(30));
    }
    is_first.into()
}

pub fn install_handlers() {
    // SAFETY: the handler lasts as long as the process.
    let status = unsafe { SetConsoleCtrlHandler(Some(handle), 1) };
    if let Err(cause) = super::library::succeeded(status) {
        log::warn!("Ctrl-C will end the run without closing its outputs: {cause}");
    }
}

pub fn raise() {
    if handle(CTRL_C_EVENT) == 0 {
        super::exit_at_once(true);
    }
}
