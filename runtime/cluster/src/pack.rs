//! The actor that makes one node's packets into orders. It never waits for the network.

use eyepoint_frame::{CullStage, Heartbeat, Packet};
use eyepoint_profiling::{NodeRecord, now_s};
use eyepoint_render::Showing;
use eyepoint_scenegraph::StreamPick;
use rustc_hash::FxHashMap;
use serde_bytes::ByteBuf;

use super::connection::{Flight, NodeConnection};
use super::wire::{self, Delta, Order, WindowOrder};
use crate::replica::ListWriter;

/// From the frame loop. A node's packets bound how many there are.
pub(super) struct PendingOrder {
    pub session: u32,
    pub shipped_s: f64,
    /// All but its serial number, streams and windows.
    pub order: Order,
    pub streams: Vec<(StreamPick, Showing)>,
    pub packets: Vec<Packet>,
}

/// What one session has been sent so far.
#[derive(Default)]
struct Sent {
    session: u32,
    orders: u64,
    lists: ListWriter,
    /// By window: its stamps and its objects.
    deltas: FxHashMap<usize, [Delta; 2]>,
}

pub(super) struct Packer {
    /// For a remote-draw node, by window.
    culls: FxHashMap<usize, CullStage>,
    sent: Sent,
}

impl Packer {
    pub fn new(culls: FxHashMap<usize, CullStage>) -> Self {
        Self { culls, sent: Sent::default() }
    }

    /// Leaves the packets with the line, and returns what to send unless their session has ended.
    pub fn pack(
        &mut self,
        pending_order: PendingOrder,
        connection: &NodeConnection,
        heartbeat: &Heartbeat,
    ) -> Option<(u32, ByteBuf)> {
        let PendingOrder { session, mut shipped_s, mut order, streams, mut packets } = pending_order;
        if self.sent.session != session {
            self.sent = Sent { session, ..Sent::default() };
        }
        for packet in &mut packets {
            packet.views.fill(Default::default());
            if let Some(cull) = self.culls.get_mut(&packet.window) {
                cull.cull(packet, heartbeat);
                shipped_s = now_s();
            }
        }
        puffin::profile_scope!("pack", connection.name.as_str());
        self.sent.orders += 1;
        order.serial = self.sent.orders;
        let copy = |(pick, showing): (StreamPick, Showing)| {
            showing.copy().map(|(layout, bytes)| (pick.id, layout, ByteBuf::from(bytes), pick.extent))
        };
        order.streams = streams.into_iter().filter_map(copy).collect();
        order.windows = packets.iter().map(|packet| self.window_order(packet)).collect();
        let bytes = wire::compress(&wire::encode(&order));
        let mut record = NodeRecord::default();
        (record.locked, record.bytes, record.network.start_s) =
            (order.is_locked, bytes.len() as u64, shipped_s);
        let mut guard = connection.session.lock();
        let Some(open) = guard.as_mut().filter(|it| it.id == session) else {
            connection.give_back(packets);
            return None;
        };
        let tickets = packets.iter_mut().flat_map(|packet| packet.tickets.drain(..));
        open.tickets.extend(
            tickets.enumerate().map(|(place, (_, ticket))| ((order.serial, place), ticket, Vec::new())),
        );
        open.flights.push_back(Flight { serial: order.serial, packets, record });
        Some((session, bytes))
    }

    fn window_order(&mut self, packet: &Packet) -> WindowOrder {
        let [stamps, objects] = self.sent.deltas.entry(packet.window).or_default();
        let mut order = WindowOrder {
            window: packet.window,
            size_px: packet.layout.size_px,
            reads: packet.tickets.iter().map(|&(place, _)| place).collect(),
            stamps: stamps.encode(wire::encode(&(
                &packet.layout.placements,
                &packet.lists,
                &packet.work,
                packet.work.panels(),
            ))),
            ..WindowOrder::default()
        };
        if self.culls.contains_key(&packet.window) {
            let [pages, listed] = self.sent.lists.write(&packet.lists);
            (order.pages, order.objects) = (ByteBuf::from(pages), objects.encode(listed));
        }
        order
    }
}
