use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

/// Goes with a change to each GPU, and reports when the last has dropped it.
pub struct Receipt {
    fault: OnceLock<String>,
    cancelled: Option<Arc<AtomicBool>>,
    /// Whether it is kept until what the change replaced has been freed.
    pub(crate) waits_for_memory: bool,
    report: Box<dyn Fn(Option<String>) + Send + Sync>,
}

impl Receipt {
    /// `report` is called once, with the first fault if there was any.
    pub(crate) fn new(
        cancelled: Option<Arc<AtomicBool>>,
        waits_for_memory: bool,
        report: impl Fn(Option<String>) + Send + Sync + 'static,
    ) -> Self {
        Self { fault: OnceLock::new(), cancelled, waits_for_memory, report: Box::new(report) }
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancelled.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed))
    }

    pub(crate) fn fail(&self, why: String) {
        self.fault.get_or_init(|| why);
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        (self.report)(self.fault.take());
    }
}
