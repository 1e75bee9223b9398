//! The master's end of the link to one node, which its frame loop, its actors and the network's threads share.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use eyepoint_frame::{ChannelSender, FrameLock, Packet, WindowState};
use eyepoint_platform::Tick;
use eyepoint_profiling::{NodeRecord, Span, now_s};
use eyepoint_scenegraph::AssetId;
use eyepoint_streaming::Ticket;
use parking_lot::{Condvar, Mutex};

use super::asset_server::{AssetServer, RecentBricks};
use super::net::{Lane, Net, Question};
use super::wire::{
    self, Done, Down, MOST_PICTURE_BYTES, MOST_PIECES_UNHEARD, NodeLayout, PIECE_BYTES, PackedPicture,
    PictureName, Up,
};

/// More than a node that works has unanswered. What comes beyond these is dropped.
const MOST_CHORES: usize = 256;
const MOST_HOLDS: usize = 1 << 22;

/// An order that its node has not yet answered.
pub(super) struct Flight {
    pub serial: u64,
    pub packets: Vec<Packet>,
    pub record: NodeRecord,
}

/// From a node's greeting until it leaves or is given up.
pub(super) struct Session {
    pub id: u32,
    pub machine: String,
    pub heard_s: f64,
    /// These two wait for the frame loop to take them.
    pub layout: Option<NodeLayout>,
    pub holds: Vec<AssetId>,
    pub flights: VecDeque<Flight>,
    /// From its last heartbeat.
    pub states: Vec<(usize, WindowState)>,
    /// The pictures that it owes, each with what has come of it.
    pub tickets: Vec<(PictureName, Ticket, Vec<u8>)>,
    pieces_sent: u64,
    pieces_heard: u64,
}

/// What may take long, and so is not done on the network's threads.
enum DeferredWork {
    Serve(Question),
    Deliver(Ticket, PackedPicture),
    Stop,
}

/// A session, a serial number, and that order's frame and partners. `None` ends the actor.
type Readiness = Option<(u32, u64, u64, u64)>;

pub(super) struct NodeConnection {
    pub node: usize,
    pub name: String,
    pub windows: u64,
    pub session: Mutex<Option<Session>>,
    /// Set when the run ends, so that a node is not told that it was given up.
    pub has_closed: AtomicBool,
    /// A receipt has come, or the session has ended.
    has_room: Condvar,
    net: Net,
    key: String,
    returns: ChannelSender<Packet>,
    ticks: Vec<(usize, ChannelSender<Tick>)>,
    readiness: (flume::Sender<Readiness>, flume::Receiver<Readiness>),
    deferred: (flume::Sender<DeferredWork>, flume::Receiver<DeferredWork>),
}

/// A span that a node reports, held to what is possible.
fn span_within(mut span: Span, first_s: f64, last_s: f64) -> Span {
    span.start_s = span.start_s.max(first_s).min(last_s);
    span.end_s = span.end_s.max(span.start_s).min(last_s);
    span.cpu_s = span.cpu_s.max(0.0).min(span.duration_s());
    span
}

impl NodeConnection {
    pub fn open(
        net: &Net,
        (node, name): (usize, &str),
        windows: u64,
        returns: ChannelSender<Packet>,
        ticks: Vec<(usize, ChannelSender<Tick>)>,
    ) -> Result<Arc<Self>, String> {
        let connection = Arc::new(Self {
            node,
            name: name.to_owned(),
            windows,
            session: Mutex::new(None),
            has_closed: AtomicBool::new(false),
            has_room: Condvar::new(),
            net: net.clone(),
            key: wire::key("down", node),
            returns,
            ticks,
            readiness: flume::bounded(MOST_CHORES),
            deferred: flume::bounded(MOST_CHORES),
        });
        let (own, deferred) = (Arc::downgrade(&connection), connection.deferred.0.clone());
        net.listen(wire::key("up", node), move |bytes| {
            drop(own.upgrade().inspect(|connection| connection.hear(bytes)))
        })?;
        net.serve(wire::key("assets", node), move |question| {
            drop(deferred.try_send(DeferredWork::Serve(question)))
        })?;
        Ok(connection)
    }

    pub fn send(&self, session: u32, lane: Lane, message: &Down) {
        self.net.send(&self.key, lane, wire::encode(&(session, message)));
    }

    /// Waits while the node is behind with its receipts, and gives up if the session ends.
    pub fn send_order(&self, session: u32, order: &[u8]) {
        for (left, piece) in (0..order.len().div_ceil(PIECE_BYTES)).rev().zip(order.chunks(PIECE_BYTES)) {
            let mut guard = self.session.lock();
            let is_choked =
                |it: &Session| it.id == session && it.pieces_sent - it.pieces_heard >= MOST_PIECES_UNHEARD;
            self.has_room.wait_while(&mut guard, |it| it.as_ref().is_some_and(is_choked));
            let Some(open) = guard.as_mut().filter(|it| it.id == session) else { return };
            open.pieces_sent += 1;
            drop(guard);
            self.send(
                session,
                Lane::Frames,
                &Down::Order { piece: piece.to_vec().into(), is_last: left == 0 },
            );
        }
    }

    pub fn session_id(&self) -> Option<u32> {
        self.session.lock().as_ref().map(|it| it.id)
    }

    /// Starts a session in place of any other.
    pub fn begin(&self, machine: String) -> u32 {
        let (id, (layout, holds, flights, tickets)) = (fastrand::u32(..), Default::default());
        let old = self.session.lock().replace(Session {
            id,
            machine,
            heard_s: now_s(),
            layout,
            holds,
            flights,
            states: Vec::new(),
            tickets,
            pieces_sent: 0,
            pieces_heard: 0,
        });
        self.wind_up(old);
        id
    }

    pub fn end(&self, session: u32) {
        let old = self.session.lock().take_if(|it| it.id == session);
        self.wind_up(old);
    }

    fn wind_up(&self, old: Option<Session>) {
        self.has_room.notify_all();
        old.into_iter().flat_map(|it| it.flights).for_each(|flight| self.give_back(flight.packets));
    }

    pub fn give_back(&self, packets: Vec<Packet>) {
        // There is room for every packet, and nobody listens once the run has ended.
        packets.into_iter().for_each(|packet| self.returns.offer(packet));
    }

    fn hear(&self, bytes: &[u8]) {
        let Some((id, message)) = wire::decode::<(u32, Up)>(bytes) else { return };
        let mut guard = self.session.lock();
        let Some(session) = guard.as_mut().filter(|it| it.id == id) else {
            drop(guard);
            if matches!(message, Up::Ping { .. }) && !self.has_closed.load(Ordering::Relaxed) {
                self.send(id, Lane::Heartbeat, &Down::Dismissed);
            }
            return;
        };
        session.heard_s = now_s();
        match message {
            Up::Ping { asked_s, ticks, mut states } => {
                for span in states.iter_mut().flat_map(|it| &mut it.1.stall).map(|stall| &mut stall.span) {
                    *span = span_within(*span, 0.0, session.heard_s);
                }
                session.states = states;
                drop(guard);
                self.send(id, Lane::Heartbeat, &Down::Pong { asked_s, master_s: now_s() });
                for (window, tick) in
                    ticks.into_iter().filter(|(_, tick)| (tick.time_s - now_s()).abs() < 10.0)
                {
                    self.ticks.iter().filter(|it| it.0 == window).for_each(|it| it.1.offer(tick));
                }
            }
            Up::NodeLayout(layout) => session.layout = Some(layout),
            Up::Holds(ids) => session.holds.extend(ids.into_iter().take(MOST_HOLDS - session.holds.len())),
            Up::Ready(serial) => {
                let first = session.flights.iter().find(|it| it.serial == serial).map(|it| &it.packets[0]);
                first.inspect(|it| _ = self.readiness.0.try_send(Some((id, serial, it.frame, it.partners))));
            }
            Up::Done(done) => {
                let place = session.flights.iter().position(|it| it.serial == done.serial);
                place
                    .and_then(|place| session.flights.remove(place))
                    .into_iter()
                    .for_each(|flight| self.land(flight, &done));
            }
            Up::Piece(name, piece) => {
                let owed = session
                    .tickets
                    .iter_mut()
                    .filter(|it| it.0 == name && it.2.len() + piece.len() <= MOST_PICTURE_BYTES);
                owed.for_each(|it| it.2.extend_from_slice(&piece));
            }
            Up::Picture(name, picture) => {
                let ticket = session.tickets.extract_if(.., |it| it.0 == name).next();
                if let Some(((_, ticket, compressed), (size_px, format))) = ticket.zip(picture) {
                    let picture = PackedPicture { size_px, format, compressed };
                    let _ = self.deferred.0.try_send(DeferredWork::Deliver(ticket, picture));
                }
            }
            Up::Receipt(pieces) => {
                session.pieces_heard = pieces.min(session.pieces_sent);
                self.has_room.notify_all();
            }
            Up::Leaving(why) => {
                drop(guard);
                log::warn!("node `{}` leaves: {}", self.name, wire::printable(&why));
                self.end(id);
            }
        }
    }

    /// Puts a node's times in its packets. They are held to what is possible, since the scheduler learns from them.
    fn land(&self, Flight { mut packets, mut record, .. }: Flight, done: &Done) {
        let (sent_s, now_s) = (record.network.start_s, now_s());
        let held = |time_s: f64| time_s.max(sent_s).min(now_s);
        let span = |span: Span| span_within(span, sent_s, now_s);
        (record.apply, record.clock_offset_s, record.round_trip_s) =
            (span(done.apply), done.clock_offset_s, done.round_trip_s);
        record.network.end_s = record.apply.start_s;
        for packet in &mut packets {
            packet.node = Some((self.node, record));
            let Some(&(_, mut drawn, ref views)) = done.windows.iter().find(|it| it.0 == packet.window)
            else {
                continue;
            };
            (drawn.dispatch, drawn.swap, drawn.gpu_done_s) =
                (span(drawn.dispatch), span(drawn.swap), held(drawn.gpu_done_s));
            packet.record = drawn;
            for (view, theirs) in packet.views.iter_mut().zip(views) {
                (view.draw_calls, view.state_changes) = (theirs.draw_calls, theirs.state_changes);
                // A remote-draw node has not culled.
                if theirs.cull.end_s != 0.0 {
                    (view.cull, view.visible) = (span(theirs.cull), theirs.visible);
                }
            }
        }
        self.give_back(packets);
    }

    /// The body of the actor that stands for the node in the frame lock.
    pub fn keep_barrier(&self, lock: &FrameLock) {
        while let Ok(Some((session, serial, frame, partners))) = self.readiness.1.recv() {
            lock.swap_together(self.windows, frame, partners, |_| {
                self.send(session, Lane::Barrier, &Down::Go(serial))
            });
        }
    }

    /// The body of the actor that serves assets and unpacks pictures.
    pub fn do_deferred_work(&self, asset_server: &AssetServer) {
        let mut bricks = RecentBricks::default();
        for work in &self.deferred.1 {
            match work {
                DeferredWork::Serve(question) => {
                    if let Some((id, request)) = wire::decode(&question.bytes())
                        && Some(id) == self.session_id()
                    {
                        question.answer(wire::encode(&asset_server.serve(request, &mut bricks)));
                    }
                }
                DeferredWork::Deliver(ticket, picture) => {
                    puffin::profile_scope!("unpack picture");
                    if let Some(bytes) = picture.unpack() {
                        ticket.deliver_copy(picture.size_px, picture.format, bytes);
                    }
                }
                DeferredWork::Stop => return,
            }
        }
    }

    /// Ends its actors.
    pub fn stop(&self) {
        self.readiness.1.drain();
        self.deferred.1.drain();
        let _ = (self.readiness.0.try_send(None), self.deferred.0.try_send(DeferredWork::Stop));
    }
}
