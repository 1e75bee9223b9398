//! A node's end of one session: its heartbeat, its estimate of the master's clock, and the barrier.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use eyepoint_frame::{ChannelReceiver, Progress, WindowState};
use eyepoint_platform::Tick;
use eyepoint_profiling::now_s;
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::net::{Lane, Net, Watch};
use crate::wire;
use crate::wire::{Down, MOST_FETCHES, MOST_ORDER_BYTES, PIECES_A_RECEIPT, Request, Served, Up, Welcome};

const HEARTBEAT: Duration = Duration::from_millis(40);
/// Counted in beats and not in time, so that a node that was frozen does not blame its master.
const MOST_UNANSWERED: u32 = 50;
/// Few enough that the clocks drift by only microseconds meanwhile.
const CLOCK_SAMPLES: usize = 64;
/// More than the master has packets for.
const MOST_ORDERS: usize = 256;
const TIME_TO_SERVE: Duration = Duration::from_secs(30);

/// One round trip, and how far this clock was ahead of the master's if both ways took equally long.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Clock {
    pub round_trip_s: f64,
    pub offset_s: f64,
}

#[derive(Default)]
struct State {
    go_through: u64,
    /// What has come of the next order, and how many pieces have in all.
    order: Vec<u8>,
    pieces: u64,
    fetches: usize,
    unanswered: u32,
    samples: VecDeque<Clock>,
    ticks: Vec<(usize, ChannelReceiver<Tick>)>,
    progress: Vec<Arc<Progress>>,
    /// Why the session has ended.
    end: Option<&'static str>,
}

impl State {
    fn sample(&mut self, asked_s: f64, master_s: f64) {
        let now_s = now_s();
        let sample = Clock { round_trip_s: now_s - asked_s, offset_s: asked_s.midpoint(now_s) - master_s };
        self.samples.extend(Some(sample).filter(|it| it.round_trip_s >= 0.0 && it.offset_s.is_finite()));
        self.samples.drain(..self.samples.len().saturating_sub(CLOCK_SAMPLES));
    }

    /// The quickest trip had the least room to be lopsided.
    fn clock(&self) -> Clock {
        self.samples
            .iter()
            .copied()
            .min_by(|a, b| a.round_trip_s.total_cmp(&b.round_trip_s))
            .unwrap_or_default()
    }
}

/// Passes what the master sends to the present session.
pub(super) struct SessionRouter {
    node: usize,
    uplink: Arc<Mutex<Option<Arc<Uplink>>>>,
    _link: Watch,
}

impl SessionRouter {
    pub fn open(net: &Net, node: usize) -> Result<Arc<Self>, String> {
        let uplink = Arc::<Mutex<Option<Arc<Uplink>>>>::default();
        let own = Arc::downgrade(&uplink);
        let link = net.watch(wire::key("up", node), move || {
            own.upgrade()
                .and_then(|it| it.lock().clone())
                .inspect(|it| it.end("the master has gone, or the connection to it was cut"));
        })?;
        let router = Arc::new(Self { node, uplink, _link: link });
        let own = Arc::downgrade(&router);
        net.listen(wire::key("down", node), move |bytes| {
            if let Some(uplink) = own.upgrade().and_then(|it| it.uplink.lock().clone())
                && let Some((session, message)) = wire::decode::<(u32, Down)>(bytes)
                && session == uplink.welcome.session
            {
                uplink.hear(message);
            }
        })?;
        Ok(router)
    }

    pub fn connect(&self, net: &Net, welcome: Welcome, asked_s: f64) -> Arc<Uplink> {
        let mut state = State::default();
        state.sample(asked_s, welcome.master_s);
        let keys = ["up", "assets"].map(|kind| wire::key(kind, self.node));
        let uplink = Arc::new(Uplink {
            welcome,
            orders: flume::bounded(MOST_ORDERS),
            net: net.clone(),
            keys,
            state: Mutex::new(state),
            changed: Condvar::new(),
        });
        *self.uplink.lock() = Some(uplink.clone());
        let own = uplink.clone();
        std::thread::spawn(move || own.beat());
        uplink
    }
}

/// With when it came.
type Arrival = (Vec<u8>, f64);

pub(super) struct Uplink {
    pub welcome: Welcome,
    pub orders: (flume::Sender<Arrival>, flume::Receiver<Arrival>),
    net: Net,
    keys: [String; 2],
    state: Mutex<State>,
    changed: Condvar,
}

impl Uplink {
    pub fn send(&self, lane: Lane, message: &Up) {
        if self.has_ended().is_none() {
            self.net.send(&self.keys[0], lane, wire::encode(&(self.welcome.session, message)));
        }
    }

    /// Runs `fetch`, which asks one question at a time, when few enough others are running.
    pub fn in_turn<T>(&self, fetch: impl FnOnce() -> T) -> T {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| state.fetches >= MOST_FETCHES);
        state.fetches += 1;
        let fetched = MutexGuard::unlocked(&mut state, fetch);
        state.fetches -= 1;
        self.changed.notify_all();
        fetched
    }

    /// `None` if the question or its answer was lost.
    pub fn ask(&self, request: Request) -> Option<Served> {
        let question = wire::encode(&(self.welcome.session, request));
        wire::decode(&self.net.ask(&self.keys[1], question, TIME_TO_SERVE, || self.has_ended().is_none())?)
    }

    pub fn clock(&self) -> Clock {
        self.state.lock().clock()
    }

    pub fn has_ended(&self) -> Option<&'static str> {
        self.state.lock().end
    }

    pub fn end(&self, why: &'static str) {
        self.state.lock().end.get_or_insert(why);
        self.changed.notify_all();
    }

    /// These retraces, and how these windows stand, go with each heartbeat from now on.
    pub fn report(&self, ticks: Vec<(usize, ChannelReceiver<Tick>)>, progress: Vec<Arc<Progress>>) {
        let mut state = self.state.lock();
        (state.ticks, state.progress) = (ticks, progress);
    }

    pub fn wait_for_go(&self, serial: u64) {
        self.changed
            .wait_while(&mut self.state.lock(), |state| state.go_through < serial && state.end.is_none());
    }

    fn hear(&self, message: Down) {
        match message {
            Down::Order { piece, is_last } => self.take_piece(&piece, is_last),
            Down::Go(serial) => {
                self.state.lock().go_through = serial;
                self.changed.notify_all();
            }
            Down::Pong { asked_s, master_s } => {
                let mut state = self.state.lock();
                state.unanswered = 0;
                state.sample(asked_s, master_s);
            }
            Down::Dismissed => self.end("the master has given this node up"),
            Down::Farewell => self.end("the master has ended its run"),
        }
    }

    fn take_piece(&self, piece: &[u8], is_last: bool) {
        let mut state = self.state.lock();
        if state.order.len() + piece.len() > MOST_ORDER_BYTES {
            drop(state);
            return self.end("a frame with its streams is over the limit of 1 GiB");
        }
        state.order.extend_from_slice(piece);
        state.pieces += 1;
        let (order, pieces) = (is_last.then(|| std::mem::take(&mut state.order)), state.pieces);
        drop(state);
        // One that is dropped leaves a gap, which ends the session.
        order.into_iter().for_each(|order| drop(self.orders.0.try_send((order, now_s()))));
        if pieces.is_multiple_of(PIECES_A_RECEIPT) {
            self.send(Lane::Barrier, &Up::Receipt(pieces));
        }
    }

    fn beat(&self) {
        while self.has_ended().is_none() {
            let mut state = self.state.lock();
            let offset_s = state.clock().offset_s;
            let heard =
                state.ticks.iter().flat_map(|(window, ticks)| ticks.waiting().map(|tick| (*window, tick)));
            let ticks = heard
                .map(|(window, tick)| (window, Tick { time_s: tick.time_s - offset_s, ..tick }))
                .collect();
            let states = state.progress.iter().map(|it| it.state()).enumerate();
            let mut states: Vec<_> = states.filter(|it| it.1 != WindowState::default()).collect();
            for span in states.iter_mut().flat_map(|it| &mut it.1.stall).map(|stall| &mut stall.span) {
                (span.start_s, span.end_s) = (span.start_s - offset_s, span.end_s - offset_s);
            }
            state.unanswered += 1;
            let is_forsaken = state.unanswered > MOST_UNANSWERED;
            drop(state);
            if is_forsaken {
                self.end("the master is silent: it has died or frozen, or the link is down");
            }
            self.send(Lane::Heartbeat, &Up::Ping { asked_s: now_s(), ticks, states });
            std::thread::sleep(HEARTBEAT);
        }
    }
}
