//! Ctrl-C and `kill` ask for the end, and SIGUSR1 for a recording.

use signal_hook::consts::{SIGINT, SIGTERM, SIGUSR1};
use signal_hook::flag;

use crate::system::interrupt::{ENDING, RECORDING_WANTED};

pub fn install_handlers() {
    for signal in [SIGINT, SIGTERM] {
        let handlers = flag::register_conditional_default(signal, ENDING.clone())
            .and_then(|_| flag::register(signal, ENDING.clone()));
        if let Err(cause) = handlers {
            log::warn!("signal {signal} will end the run without closing its outputs: {cause}");
        }
    }
    if let Err(cause) = flag::register(SIGUSR1, RECORDING_WANTED.clone()) {
        log::warn!("SIGUSR1 will not save a recording: {cause}");
    }
}

pub fn raise() {
    // It fails only for a signal that does not exist.
    let _ = signal_hook::low_level::raise(SIGTERM);
}
