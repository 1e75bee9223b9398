//! Which nodes are sent a frame, and what each is sent with it.

use eyepoint_frame::{Packet, WindowQueues, each_window};
use eyepoint_profiling::now_s;
use eyepoint_scenegraph::{AssetId, Frame, Overlay, OverlayList, PreCullStage};
use rustc_hash::FxHashMap;

use super::{Joined, Master};
use crate::pack::PendingOrder;
use crate::replica::Journal;
use crate::wire::Order;

/// A live frame takes this many entities of a snapshot, which costs it about a millisecond.
const SNAPSHOT_SLICE: usize = 4096;
/// So that a rate that divides the master's is not put off by a frame's rounding.
const DUE_SLACK_S: f64 = 0.002;

impl Master {
    /// The nodes' windows that are to draw this frame. A node that is behind is sent nothing, so nothing piles up.
    pub fn due(&mut self, queues: &WindowQueues, time_s: f64) -> u64 {
        let mut due = 0;
        for remote in &mut self.nodes {
            let Some(joined) = remote.joined.as_mut().filter(|it| !it.is_silent) else { continue };
            if each_window(remote.connection.windows).all(|window| queues.can_take(window))
                && time_s + DUE_SLACK_S >= joined.next_due_s
            {
                let interval_s = self.stepping.due_s(remote.rig.rate_hz.map_or(0.0, f64::recip));
                joined.next_due_s = (joined.next_due_s + interval_s).max(time_s + interval_s / 2.0);
                due |= remote.connection.windows;
            }
        }
        due
    }

    /// The windows of nodes that are between two frames of a rate of their own.
    pub fn resting_windows(&self, time_s: f64) -> u64 {
        let is_resting = |it: &Joined| !it.is_silent && time_s + DUE_SLACK_S < it.next_due_s;
        self.nodes
            .iter()
            .filter(|it| it.joined.as_ref().is_some_and(is_resting))
            .map(|it| it.connection.windows)
            .sum()
    }

    /// Takes the nodes' packets out of `outgoing`. `shown_in` gives the window of a stream that only one needs.
    pub fn ship(
        &mut self,
        outgoing: &mut Vec<Packet>,
        stage: &mut PreCullStage,
        shown_in: impl Fn(AssetId) -> Option<usize>,
    ) {
        puffin::profile_scope!("ship");
        self.journal.iter_mut().for_each(|journal| journal.note(&stage.world));
        for (node, remote) in self.nodes.iter_mut().enumerate() {
            let mut packets: Vec<_> =
                outgoing.extract_if(.., |it| remote.connection.windows >> it.window & 1 != 0).collect();
            let (Some(joined), Some(first)) = (&mut remote.joined, packets.first()) else {
                remote.connection.give_back(packets);
                continue;
            };
            let (shipped_s, plan, is_held) = (now_s(), first.plan, packets.iter().any(|it| it.is_held));
            let entities = joined.entities(
                stage,
                &mut self.journal,
                &mut self.fresh,
                if is_held { usize::MAX } else { self.stepping.quota(SNAPSHOT_SLICE) },
            );
            let order = Order {
                frame: first.frame,
                time_s: first.time_s,
                due_s: [plan.cull_s, plan.dispatch_s, plan.swap_s],
                is_locked: first.partners & remote.connection.windows != 0,
                is_held,
                is_whole: joined.backlog.as_ref().is_none_or(|backlog| backlog.is_empty()),
                news: self.manifest.news_for(node),
                needed: self.manifest.needed_by(node),
                entities: entities.into(),
                ..Order::default()
            };
            let (picks, holds) = (first.work.picks.clone(), std::mem::take(&mut packets[0].holds));
            let streams = picks.into_iter().zip(holds).filter(|(pick, _)| {
                shown_in(pick.id).is_none_or(|window| packets.iter().any(|it| it.window == window))
                    && joined.sequences.insert(pick.id, pick.sequence) != Some(pick.sequence)
            });
            let streams = streams.collect();
            for packet in &mut packets {
                packet.holds.clear();
                packet.index.take_if(|_| joined.backlog.is_some());
                if joined.last_drawn.is_none() || !order.is_locked {
                    add_missed_panels(packet, &self.panels, joined.last_drawn);
                }
            }
            // If the actor has failed, it says so itself.
            let _ = remote.pending_orders.send(PendingOrder {
                session: joined.session,
                shipped_s,
                order,
                streams,
                packets,
            });
        }
    }

    pub fn end_frame(&mut self, stage: &mut PreCullStage) {
        if let Some(journal) = &mut self.journal {
            journal.note(&stage.world);
            for joined in self.nodes.iter_mut().flat_map(|it| &mut it.joined) {
                if let (Some(backlog), false) = (&mut joined.backlog, std::mem::take(&mut joined.is_current))
                {
                    journal.add_fresh_to(backlog);
                }
            }
            journal.end_frame();
        }
        self.fresh = None;
        for (target, drawing) in stage.world.resource::<Overlay>().targets() {
            let (frame, kept) = self.panels.entry(target.id()).or_default();
            *frame = stage.world.resource::<Frame>().number;
            kept.copy_from(drawing);
        }
        self.release_assets();
    }
}

impl Joined {
    fn entities(
        &mut self,
        stage: &PreCullStage,
        journal: &mut Option<Journal>,
        fresh: &mut Option<Vec<u8>>,
        most: usize,
    ) -> Vec<u8> {
        let mut bytes = match (&mut self.backlog, journal, std::mem::replace(&mut self.is_current, true)) {
            (Some(backlog), Some(journal), false) if backlog.is_empty() => {
                fresh.get_or_insert_with(|| journal.write_fresh(&stage.world)).clone()
            }
            (Some(backlog), Some(journal), false) => {
                journal.add_fresh_to(backlog);
                journal.write_backlog(&stage.world, backlog, most)
            }
            _ => return Vec::new(),
        };
        self.sets.iter_mut().for_each(|sets| sets.write(&stage.world, most, &mut bytes));
        bytes
    }
}

/// A target keeps its drawing, so one that was drawn on in a frame that the node missed is drawn on now.
fn add_missed_panels(
    packet: &mut Packet,
    kept: &FxHashMap<AssetId, (u64, OverlayList)>,
    last_drawn: Option<u64>,
) {
    let present = packet.work.panels();
    let missed = kept
        .iter()
        .filter(|(id, (frame, _))| Some(*frame) > last_drawn && present.iter().all(|it| it.0 != **id));
    let copy = |(&id, drawing): (&AssetId, &OverlayList)| {
        let mut copy = OverlayList::default();
        copy.copy_from(drawing);
        (id, copy)
    };
    let all = missed
        .map(|(id, (_, drawing))| (id, drawing))
        .chain(present.iter().map(|(id, drawing)| (id, drawing)));
    let all = all.map(copy).collect();
    packet.work.set_panels(all);
}
