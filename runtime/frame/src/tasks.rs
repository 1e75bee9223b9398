//! Work that takes longer than a frame.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use bevy_ecs::prelude::*;
use eyepoint_platform::lower_priority;
use eyepoint_scenegraph::{Error, ErrorKind};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Runs long work outside the frame.
///
/// Tasks have threads of their own, which give way to every thread of the frame path, and any use
/// of rayon inside a task stays on them.
#[derive(Resource, Clone, Debug)]
pub struct Tasks(Arc<ThreadPool>);

impl Tasks {
    pub(crate) fn new() -> Result<Self, Error> {
        let pool = ThreadPoolBuilder::new()
            .thread_name(|at| format!("task {at}"))
            .start_handler(|_| lower_priority())
            .build();
        pool.map(|pool| Self(Arc::new(pool)))
            .map_err(|cause| ErrorKind::System.error(format!("cannot start the task threads: {cause}")))
    }

    /// Queues `work` and returns at once. Keep the task in a component, a resource or a `Local`.
    /// If it is dropped before it starts, the work is skipped.
    pub fn spawn<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Task<T> {
        let (done, outcome) = flume::bounded(1);
        self.0.spawn_fifo(move || {
            if !done.is_disconnected() {
                let _ = done.send(catch_unwind(AssertUnwindSafe(work)));
            }
        });
        Task(outcome)
    }
}

/// The result of [`Tasks::spawn`], when it comes. Which frame that is, varies from run to run.
#[derive(Component, Debug)]
pub struct Task<T: Send + 'static>(flume::Receiver<std::thread::Result<T>>);

impl<T: Send + 'static> Task<T> {
    /// The result, once only, if the work has ended. It never waits.
    ///
    /// # Panics
    /// If the work panicked: the panic goes on here, and ends the run with its message.
    pub fn take(&mut self) -> Option<T> {
        self.0.try_recv().ok().map(|outcome| outcome.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}
