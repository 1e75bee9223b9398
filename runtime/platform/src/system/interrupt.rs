//! Turns a request from outside into an orderly end or a saved recording, while an app is in `run`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Once};

/// While it is set, a request to end kills the process as usual. The first one sets it, so that a second Ctrl-C always works.
pub(super) static ENDING: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(true.into()));
pub(super) static RECORDING_WANTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Catches the requests for as long as it lives.
pub struct Interrupt(());

impl Interrupt {
    /// From now on, the first request only asks for the end.
    pub fn catch() -> Self {
        static HANDLERS: Once = Once::new();
        HANDLERS.call_once(super::signals::install_handlers);
        ENDING.store(false, Ordering::SeqCst);
        RECORDING_WANTED.store(false, Ordering::SeqCst);
        Self(())
    }

    /// Does to this process what Ctrl-C would.
    pub fn raise() {
        super::signals::raise();
    }

    /// Whether a recording has been asked for since the last call.
    pub fn asks_for_recording(&self) -> bool {
        RECORDING_WANTED.swap(false, Ordering::Relaxed)
    }

    /// Whether the end has been asked for.
    pub fn came(&self) -> bool {
        ENDING.load(Ordering::Relaxed)
    }
}

impl Drop for Interrupt {
    fn drop(&mut self) {
        ENDING.store(true, Ordering::SeqCst);
    }
}
