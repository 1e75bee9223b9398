//! A node's Pre-Cull: it applies the master's changes for a frame, and holds cull until they are complete.

use std::sync::Arc;
use std::time::Duration;

use eyepoint_frame::inject::Stage;
use eyepoint_frame::{Drawing, DrivenLoop, Halt, OutputContext, POLL_INTERVAL, Plan, each_window};
use eyepoint_platform::Placement;
use eyepoint_profiling::{Stopwatch, now_s};
use eyepoint_scenegraph::{AssetId, Color, DisplayList, Portion};
use eyepoint_streaming::Ticket;
use glam::Vec2;

use super::ack::{FrameAck, ReturnedPicture};
use super::cache::Cache;
use super::decoder::OrderDecoder;
use super::uplink::Uplink;
use crate::net::Lane;
use crate::replica::Replica;
use crate::wire;
use crate::wire::{MOST_ORDER_BYTES, NodeLayout, Order, Up};

/// While assets are on their way, it looks this often for those that have come.
const LOOK_FOR_ASSETS: Duration = Duration::from_millis(2);
/// A live frame that still lacks assets after this long is left out, so that a newer one is drawn.
const MOST_WAIT_S: f64 = 0.5;

/// Why an order was not carried out.
enum Failure {
    Bad(&'static str),
    Halt(Halt),
}

impl From<Halt> for Failure {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

/// One session.
struct NodeSession<'a> {
    uplink: &'a Arc<Uplink>,
    decoder: OrderDecoder,
    returned_pictures: flume::Sender<ReturnedPicture>,
}

impl NodeSession<'_> {
    fn report_assets(&mut self) {
        // On the wire, an id can take more bytes than in memory.
        for arrivals in
            self.decoder.mirror.take_arrivals().chunks(wire::PIECE_BYTES / size_of::<AssetId>() / 2)
        {
            self.uplink.send(Lane::Frames, &Up::Holds(arrivals.to_vec()));
        }
    }
}

/// A node's windows, which stay open from one master to the next.
pub(super) struct NodeLoop {
    pub driven: DrivenLoop,
    replica: Replica,
}

impl NodeLoop {
    pub fn new(driven: DrivenLoop) -> Self {
        Self { driven, replica: Replica::default() }
    }

    /// Carries out a master's orders until its session ends, and then forgets its scene.
    pub(super) fn follow(&mut self, uplink: &Arc<Uplink>, cache: Arc<Cache>) -> Result<(), Halt> {
        let name = self
            .driven
            .rig()
            .here
            .map(|node| self.driven.rig().cluster.nodes[node].name.clone())
            .unwrap_or_default();
        log::info!("joined the master on {}", wire::printable(&uplink.welcome.machine));
        let retraces = self.driven.parts()?.remote.retraces_out.clone();
        uplink.report(retraces, self.driven.progress().to_vec());
        let (own, faults, own_name) = (uplink.clone(), self.driven.faults().clone(), name.clone());
        let fetch = Arc::new(move |want| {
            faults.strike(Stage::Fetch, &own_name, 0);
            cache.fetch(want, &own)
        });
        let ((returned_pictures, to_send), own) = (flume::unbounded::<ReturnedPicture>(), uplink.clone());
        self.driven.parts()?.actors.spawn("picture sender".into(), Placement::default(), move |_| {
            to_send.iter().for_each(|returned| returned.send(&own));
            Ok(())
        })?;
        let (mut session, mut layout) = (
            NodeSession {
                uplink,
                decoder: OrderDecoder::new(self.driven.parts()?.context.stage, fetch),
                returned_pictures,
            },
            None,
        );
        let why = loop {
            if let Some(why) = uplink.has_ended() {
                break why;
            }
            self.driven.idle(Duration::ZERO)?;
            if let Some(new) = Some(self.layout()?).filter(|new| layout.as_ref() != Some(new)) {
                uplink.send(Lane::Frames, &Up::NodeLayout(layout.insert(new).clone()));
            }
            session.report_assets();
            let patience = if session.decoder.mirror.is_awaiting() { LOOK_FOR_ASSETS } else { POLL_INTERVAL };
            match uplink
                .orders
                .1
                .recv_timeout(patience)
                .map_or(Ok(()), |(bytes, came_s)| self.apply_order(&bytes, came_s, &mut session))
            {
                Ok(()) => {}
                Err(Failure::Bad(why)) => {
                    uplink.send(Lane::Heartbeat, &Up::Leaving(why.into()));
                    uplink.end(why);
                }
                Err(Failure::Halt(halt)) => return Err(halt),
            }
        };
        log::warn!("{why}");
        self.forget(session, &name)
    }

    fn own_windows(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        each_window(self.driven.rig().windows_on(self.driven.rig().here))
    }

    fn layout(&mut self) -> Result<NodeLayout, Halt> {
        let compression = self.driven.parts()?.remote.compression;
        let layouts = self.own_windows().map(|window| &self.driven.layouts().windows[window]);
        Ok(NodeLayout {
            sizes_px: layouts.clone().map(|layout| layout.size_px).collect(),
            shadows: layouts.clone().find_map(|layout| layout.effects.shadows),
            compression,
            renderer: self.driven.renderer().into(),
        })
    }

    fn apply_order(&mut self, bytes: &[u8], came_s: f64, session: &mut NodeSession) -> Result<(), Failure> {
        puffin::profile_scope!("apply");
        let (stopwatch, stepping) = (Stopwatch::start(), self.driven.stepping());
        let order = wire::decompress(bytes, MOST_ORDER_BYTES).and_then(|bytes| wire::decode(&bytes));
        let mut order: Order = order.ok_or(Failure::Bad("an order is garbled"))?;
        let progress = self.own_windows().next().map(|window| self.driven.progress()[window].clone());
        let applying = progress
            .as_ref()
            .map(|it| it.enter(order.frame, eyepoint_profiling::Stage::Apply, 0, stopwatch.started()));
        self.driven.begin_frame(order.time_s, !order.is_locked)?;
        // The master has kept each asset until the last frame that names it was drawn, so none need be kept here.
        self.driven
            .change_scene(|stage, index| {
                session.decoder.take_scene(&mut order, &mut self.replica, stage, index)
            })?
            .map_err(Failure::Bad)?;
        let OutputContext { rig, layouts, .. } = self.driven.parts()?.context;
        let own = rig.windows_on(rig.here);
        let mut drawings = session.decoder.take_drawings(&order, own).map_err(Failure::Bad)?;
        for drawing in &drawings {
            let layout = &layouts.windows[drawing.window];
            // A window on a screen has a size of its own.
            let size_px =
                if rig.windows[drawing.window].part_of.is_some() { drawing.size_px } else { layout.size_px };
            if (layout.size_px, &layout.placements) != (size_px, &drawing.placements) {
                layouts.arrange(rig, drawing.window, size_px, drawing.placements.clone());
            }
        }
        self.take_streams(&order, session)?;
        let is_complete = order.is_whole && self.wait_for_the_scene(&order, &mut drawings, session)?;
        let mut apply = stopwatch.stop();
        drop(applying);
        apply.start_s = came_s;
        let ack = FrameAck::new(
            session.uplink,
            order.serial,
            order.is_locked && stepping.follows_clock(),
            drawings.len(),
            apply,
        );
        let offset_s = session.uplink.clock().offset_s;
        // No order may keep a stage asleep for longer than the slowest rate would.
        let [cull_s, dispatch_s, swap_s] =
            order.due_s.map(|due_s| stepping.due_s((due_s + offset_s).min(came_s + 30.0)));
        let (plan, mut reads) = (Plan { cull_s, dispatch_s, swap_s, ..Plan::default() }, 0);
        for drawing in drawings {
            let rows = drawing.lists.iter().find_map(|list| match list.portion {
                Portion::Rows { start, end, .. } => Some(start..end),
                _ => None,
            });
            let tickets = drawing.reads.iter().map(|&place| {
                let (ticket, readback) = Ticket::single(order.frame, order.time_s);
                // If the picture sender has failed, it says so itself.
                let _ = session.returned_pictures.send(ReturnedPicture {
                    name: (order.serial, reads),
                    readback,
                    rows: rows.clone(),
                });
                reads += 1;
                (place, ticket)
            });
            let tickets = tickets.collect();
            if is_complete {
                let packet = self.driven.load_packet(drawing)?;
                (packet.frame, packet.time_s, packet.plan) = (order.frame, order.time_s, plan);
                (packet.tickets, packet.barrier, packet.is_held) =
                    (tickets, Some(ack.clone() as _), order.is_held);
            }
        }
        Ok(self.driven.dispatch()?)
    }

    fn take_streams(&mut self, order: &Order, session: &NodeSession) -> Result<(), Failure> {
        for (id, layout, bytes, extent) in &order.streams {
            session.decoder.mirror.feed(*id, *layout, bytes, *extent).map_err(Failure::Bad)?;
        }
        Ok(self.driven.advance_streams(!order.streams.is_empty())?)
    }

    /// False if a live frame has waited too long for its assets.
    fn wait_for_the_scene(
        &mut self,
        order: &Order,
        drawings: &mut [Drawing],
        session: &mut NodeSession,
    ) -> Result<bool, Halt> {
        if self.driven.stepping().waits_for_data() {
            return self.driven.wait_for_needs(drawings).map(|()| true);
        }
        let owes_pictures = order.is_held && drawings.iter().any(|it| !it.reads.is_empty());
        let deadline_s = if owes_pictures { f64::INFINITY } else { now_s() + MOST_WAIT_S };
        let mut lacking = order.needed.clone();
        self.driven.wait_until(|| {
            lacking.retain(|&id| !session.decoder.mirror.holds(id));
            session.report_assets();
            lacking.is_empty() || now_s() > deadline_s || session.uplink.has_ended().is_some()
        })?;
        Ok(lacking.is_empty())
    }

    /// Frees all that a master sent, since the next will use the same ids, and says on each screen why it is dark.
    fn forget(&mut self, session: NodeSession, name: &str) -> Result<(), Halt> {
        self.driven.wait_for_frames()?;
        drop(session);
        self.driven.change_scene(|stage, _| self.replica.clear(&mut stage.world))?;
        self.driven.wait_for_releases()?;
        for window in self.own_windows() {
            let headless = self.driven.options().headless;
            let OutputContext { rig, stage, layouts, .. } = self.driven.parts()?.context;
            layouts.arrange(rig, window, layouts.windows[window].size_px, rig.placements(window));
            let layout = layouts.windows[window].clone();
            let notice = |sub_view| {
                let mut list = DisplayList::default();
                stage.stamp(sub_view, &mut list);
                list.background = Some(Color::BLACK);
                if !headless {
                    list.overlay.canvas().text(
                        Vec2::splat(16.0),
                        16.0,
                        Color::srgb(128, 128, 128),
                        format_args!("{name}: waiting for the master"),
                    );
                }
                list
            };
            let lists = layout.sub_views.iter().map(notice).collect();
            self.driven
                .load_packet(Drawing {
                    window,
                    size_px: layout.size_px,
                    placements: layout.placements.clone(),
                    lists,
                    work: Default::default(),
                    reads: Vec::new(),
                })?
                .plan = Plan::default();
        }
        self.driven.dispatch()?;
        self.driven.parts()?.actors.join(now_s() + 1.0, |name| name == "picture sender");
        Ok(())
    }
}
