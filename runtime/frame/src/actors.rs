//! Starts actors, and turns their errors, panics and stalls into errors that name them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::JoinHandle;
use std::time::Duration;

use eyepoint_platform::{Interrupt, Placement};
use eyepoint_profiling::now_s;
use eyepoint_scenegraph::{Error, ErrorKind};
use parking_lot::Mutex;

use super::watchdog::{Heartbeat, Piece, StarvationMeter};

/// No wait on the app thread lasts longer than this without a poll of the desktop and the actors.
pub const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Why the frame loop stops in mid-stride.
#[derive(Debug)]
pub enum Halt {
    /// A window was closed, or a signal or a key asked for the end.
    Asked,
    /// Something has gone wrong.
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// The watchdog looks this often, or four times within its limit.
const LOOK_FOR_HANGS_S: f64 = 0.25;
/// Once the run has failed or been told to end, the app's thread has this long to come out of the driver.
const TIME_TO_COME_BACK_S: f64 = 1.0;

struct Running {
    name: String,
    thread: JoinHandle<()>,
    heartbeat: Arc<Heartbeat>,
    piece: Piece,
}

/// Closes the outputs in place of the app's thread. It is false if that thread has come back after all.
type EmergencyClose = Box<dyn Fn(&ActorThreads) -> bool + Send>;

/// What the app's thread shares with the watchdog's.
#[derive(Default)]
pub struct ActorThreads {
    running: Mutex<Vec<Running>>,
    /// The first fault; later ones are usually its consequences.
    fault: OnceLock<Error>,
    /// For the stages that the app's thread runs itself, under `threads = "serial"`.
    pub own_heartbeat: Heartbeat,
    interrupt: Mutex<Weak<Interrupt>>,
    emergency_close: Mutex<Option<EmergencyClose>>,
}

/// The run's threads, and the watchdog that looks after them.
pub struct Actors {
    pub(crate) threads: Arc<ActorThreads>,
    /// Dropping it ends the watchdog.
    watchdog: Option<flume::Sender<()>>,
    pub(crate) interrupt: Option<Arc<Interrupt>>,
}

/// Runs `work`, and words a panic in it as a fault of `who`.
pub fn guarded<T>(who: &str, work: impl FnOnce() -> T) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message =
            panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
        ErrorKind::Panic.error(format!("{who} panicked: {}", message.unwrap_or("it gave no message")))
    })
}

impl Actors {
    pub(crate) fn new(watchdog_s: f64) -> Result<Self, Error> {
        let (threads, (watchdog, stop)) = (Arc::<ActorThreads>::default(), flume::bounded(0));
        let watched = threads.clone();
        std::thread::Builder::new()
            .name("watchdog".into())
            .spawn(move || watched.watch(watchdog_s, &stop))
            .map_err(|cause| ErrorKind::System.error(format!("cannot start the watchdog: {cause}")))?;
        Ok(Self { threads, watchdog: Some(watchdog), interrupt: None })
    }

    pub(crate) fn catch_signals(&mut self) {
        *self.threads.interrupt.lock() = Arc::downgrade(self.interrupt.insert(Arc::new(Interrupt::catch())));
    }

    pub(crate) fn set_emergency_close(
        &self,
        emergency_close: impl Fn(&ActorThreads) -> bool + Send + 'static,
    ) {
        *self.threads.emergency_close.lock() = Some(Box::new(emergency_close));
    }

    pub(crate) fn stop_watching(&mut self) {
        (self.watchdog, *self.threads.emergency_close.lock()) = (None, None);
    }

    /// Starts a thread, which should end when its mailbox closes. An error or a panic in it ends the run, and the
    /// watchdog times what it does in [`Heartbeat::busy`].
    pub fn spawn(
        &mut self,
        name: String,
        placement: Placement,
        body: impl FnOnce(&Heartbeat) -> Result<(), Error> + Send + 'static,
    ) -> Result<(), Error> {
        let heartbeat = Arc::<Heartbeat>::default();
        let (threads, own_heartbeat, who) =
            (self.threads.clone(), heartbeat.clone(), format!("actor `{name}`"));
        let run = move || {
            let outcome = guarded(&who, || {
                placement
                    .apply()
                    .map_err(|why| ErrorKind::System.error(why))
                    .and_then(|()| body(&own_heartbeat))
            });
            if let Err(error) =
                outcome.and_then(|ended| ended.map_err(|error| error.within(format_args!("{who} failed"))))
            {
                threads.fault.get_or_init(|| error);
            }
        };
        let thread = std::thread::Builder::new().name(name.clone()).spawn(run);
        let thread = thread
            .map_err(|cause| ErrorKind::System.error(format!("cannot start actor `{name}`: {cause}")))?;
        self.threads.running.lock().push(Running { name, thread, heartbeat, piece: Piece::default() });
        Ok(())
    }

    pub(crate) fn fault(&self) -> Result<(), Error> {
        self.threads.fault.get().cloned().map_or(Ok(()), Err)
    }

    pub(crate) fn check(&self) -> Result<(), Halt> {
        self.fault()?;
        if self.interrupt.as_ref().is_some_and(|it| it.came()) { Err(Halt::Asked) } else { Ok(()) }
    }

    /// Waits for an actor's answer, for as long as all is well.
    pub(crate) fn wait<T>(&self, answers: &flume::Receiver<T>) -> Result<T, Halt> {
        loop {
            match answers.recv_timeout(POLL_INTERVAL) {
                Ok(answer) => return Ok(answer),
                // It is unwinding, and its fault is about to be posted.
                Err(flume::RecvTimeoutError::Disconnected) => std::thread::sleep(Duration::from_millis(1)),
                Err(flume::RecvTimeoutError::Timeout) => {}
            }
            self.check()?;
        }
    }

    /// Waits until `deadline_s` for the actors whose names are `chosen` to end, and names those that did not.
    pub fn join(&self, deadline_s: f64, chosen: impl Fn(&str) -> bool) -> Vec<String> {
        self.threads.join(deadline_s, chosen)
    }
}

impl ActorThreads {
    /// Waits until `deadline_s` for the chosen actors to end, and names those that did not.
    pub fn join(&self, deadline_s: f64, chosen: impl Fn(&str) -> bool) -> Vec<String> {
        let is_running = |actor: &Running| chosen(&actor.name) && !actor.thread.is_finished();
        while self.running.lock().iter().any(is_running) && now_s() < deadline_s {
            std::thread::sleep(Duration::from_millis(1));
        }
        let mut left = Vec::new();
        for actor in self.running.lock().extract_if(.., |actor| chosen(&actor.name)) {
            if actor.thread.is_finished() {
                // Its panics were caught on its own thread.
                let _ = actor.thread.join();
            } else {
                log::debug!("actor `{}` did not end in time, and is left behind", actor.name);
                left.push(actor.name);
            }
        }
        left
    }

    /// The watchdog's body.
    fn watch(&self, limit_s: f64, stop: &flume::Receiver<()>) {
        let interval_s = LOOK_FOR_HANGS_S.min(limit_s / 4.0);
        let (mut own, mut starvation, mut looked_s, mut ending_s) =
            (Piece::default(), StarvationMeter::default(), now_s(), 0.0);
        let stalled = |who: &str| {
            let remedy = "if its work is meant to take so long, raise `watchdog_s` in the rig's [timing]";
            self.fault.get_or_init(|| {
                ErrorKind::Stall.error(format!("{who} has stalled for {limit_s} s; {remedy}"))
            });
        };
        while !stop.is_disconnected() {
            std::thread::sleep(Duration::from_secs_f64(interval_s));
            // Time in which it did not look, as in a suspend or a debugger, is held against nobody.
            let elapsed_s = (now_s() - std::mem::replace(&mut looked_s, now_s())).min(2.0 * interval_s);
            let (own_goes_on, mut running) =
                (own.follow(&self.own_heartbeat, elapsed_s), self.running.lock());
            let going_on =
                running.iter_mut().filter_map(|it| it.piece.follow(&it.heartbeat, elapsed_s).then_some(()));
            let goes_on = going_on.count() > 0 || own_goes_on;
            starvation.grant(goes_on, running.iter_mut().map(|it| &mut it.piece).chain([&mut own]));
            if let Some(actor) = running.iter().find(|it| it.piece.has_hung(limit_s)) {
                stalled(&format!("actor `{}`", actor.name));
            }
            drop(running);
            if own.has_hung(limit_s) {
                stalled("cull or draw, on the app's own thread,");
            }
            let is_ending =
                self.fault.get().is_some() || self.interrupt.lock().upgrade().is_some_and(|it| it.came());
            ending_s = if is_ending && own_goes_on { ending_s + elapsed_s } else { 0.0 };
            if ending_s > TIME_TO_COME_BACK_S {
                self.end_process();
            }
        }
    }

    /// No call can return an error on a thread that is stuck in the driver, so the process itself ends.
    fn end_process(&self) {
        if self.emergency_close.lock().as_ref().is_none_or(|emergency_close| emergency_close(self)) {
            self.fault.get().inspect(|fault| log::error!("{fault}"));
            eyepoint_platform::exit_at_once(self.fault.get().is_some());
        }
    }
}
