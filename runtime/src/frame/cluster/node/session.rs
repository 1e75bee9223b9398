//! A node's Pre-Cull: it applies the master's changes for a frame, and holds cull until they are complete.

use std::sync::Arc;
use std::time::Duration;

use eyepoint_profiling::{Stopwatch, now_s};
use eyepoint_scenegraph::replica::Replica;
use eyepoint_scenegraph::{AssetId, CullIndex, DisplayList, Portion, PreCullStage, SubViewKind};
use eyepoint_streaming::Ticket;
use glam::Vec2;

use super::ack::{FrameAck, ReturnedPicture};
use super::cache::Cache;
use super::decoder::{Drawing, OrderDecoder};
use super::uplink::Uplink;
use crate::frame::actors::{Halt, POLL_INTERVAL};
use crate::frame::cluster::net::Lane;
use crate::frame::cluster::wire::{self, MOST_ORDER_BYTES, NodeLayout, Order, Up};
use crate::frame::each_window;
use crate::frame::frame_loop::{FrameLoop, running};
use crate::frame::inject::Stage;
use crate::frame::stages::Packet;
use crate::platform::Placement;
use crate::timing::Plan;
use crate::{Color, Frame, Input};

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

impl FrameLoop {
    /// Carries out a master's orders until its session ends, and then forgets its scene.
    pub(super) fn follow(&mut self, uplink: &Arc<Uplink>, cache: Arc<Cache>) -> Result<(), Halt> {
        let name = self.rig.here.map(|node| self.rig.cluster.nodes[node].name.clone()).unwrap_or_default();
        log::info!("joined the master on {}", wire::printable(&uplink.welcome.machine));
        uplink.report(self.for_the_master.0.clone(), self.progress.clone());
        let (own, faults, own_name) = (uplink.clone(), self.faults.clone(), name.clone());
        let fetch = Arc::new(move |want| {
            faults.strike(Stage::Fetch, &own_name, 0);
            cache.fetch(want, &own)
        });
        let ((returned_pictures, to_send), own) = (flume::unbounded::<ReturnedPicture>(), uplink.clone());
        self.actors.spawn("picture sender".into(), Placement::default(), move |_| {
            to_send.iter().for_each(|returned| returned.send(&own));
            Ok(())
        })?;
        let (mut session, mut layout) =
            (NodeSession { uplink, decoder: OrderDecoder::new(&self.stage, fetch), returned_pictures }, None);
        let why = loop {
            if let Some(why) = uplink.has_ended() {
                break why;
            }
            self.idle(Duration::ZERO)?;
            if let Some(new) = Some(self.layout()).filter(|new| layout.as_ref() != Some(new)) {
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

    /// Answers the desktop and the actors, waiting up to `patience` for them.
    pub(super) fn idle(&mut self, patience: Duration) -> Result<(), Halt> {
        self.collect(patience)?;
        self.pump_events()?;
        self.stage.world.resource_mut::<Input>().begin_frame();
        self.layouts.take_edit(&mut self.rig, &mut self.stage);
        self.forward_assets()
    }

    fn own_windows(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        each_window(self.rig.windows_on(self.rig.here))
    }

    fn layout(&self) -> NodeLayout {
        let layouts = self.own_windows().map(|window| &self.layouts.windows[window]);
        NodeLayout {
            sizes_px: layouts.clone().map(|layout| layout.size_px).collect(),
            shadows: layouts.clone().find_map(|layout| layout.effects.shadows),
            compression: self.for_the_master.1,
            renderer: self.frame_stats.setup.renderer.clone(),
        }
    }

    fn apply_order(&mut self, bytes: &[u8], came_s: f64, session: &mut NodeSession) -> Result<(), Failure> {
        puffin::profile_scope!("apply");
        let (stopwatch, fixed_step) = (Stopwatch::start(), self.options.fixed_step);
        let order = wire::decompress(bytes, MOST_ORDER_BYTES).and_then(|bytes| wire::decode(&bytes));
        let mut order: Order = order.ok_or(Failure::Bad("an order is garbled"))?;
        let progress = self.own_windows().next().map(|window| self.progress[window].clone());
        let applying =
            progress.as_ref().map(|it| it.enter(order.frame, crate::Stage::Apply, 0, stopwatch.started()));
        self.stage.world.resource_mut::<Frame>().time_s = order.time_s;
        running(&mut self.handles)?.streaming_client.hurry(fixed_step || !order.is_locked);
        self.change_scene(|replica, stage, index| {
            session.decoder.take_scene(&mut order, replica, stage, index)
        })?
        .map_err(Failure::Bad)?;
        let own = self.rig.windows_on(self.rig.here);
        let mut drawings =
            session.decoder.take_drawings(&order, &self.layouts.windows, own).map_err(Failure::Bad)?;
        for drawing in drawings.iter().filter(|it| self.rig.windows[it.window].part_of.is_some()) {
            if self.layouts.windows[drawing.window].size_px != drawing.size_px {
                self.layouts.resize(&self.rig, drawing.window, drawing.size_px);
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
            order.is_locked && !fixed_step,
            drawings.len(),
            apply,
        );
        let offset_s = session.uplink.clock().offset_s;
        // No order may keep a stage asleep for longer than the slowest rate would.
        let [cull_s, dispatch_s, swap_s] =
            order.due_s.map(|due_s| if fixed_step { 0.0 } else { (due_s + offset_s).min(came_s + 30.0) });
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
                let packet = self.load_packet(drawing)?;
                (packet.frame, packet.time_s, packet.plan) = (order.frame, order.time_s, plan);
                (packet.tickets, packet.ack, packet.is_held) = (tickets, Some(ack.clone()), order.is_held);
            }
        }
        Ok(self.dispatch()?)
    }

    /// Runs `change`, and commits what it did.
    fn change_scene<T>(
        &mut self,
        change: impl FnOnce(&mut Replica, &mut PreCullStage, &mut CullIndex) -> T,
    ) -> Result<T, Halt> {
        let (mut index, fixed_step) = (self.wait_for_index()?, self.options.fixed_step);
        let outcome = change(&mut self.replica, &mut self.stage, &mut index);
        self.stage.commit(&mut index, fixed_step);
        running(&mut self.handles)?
            .cell_builder
            .settle(&mut index, fixed_step.then_some(&mut self.actors))?;
        drop(index);
        // The master has kept each asset until the last frame that names it was drawn, so none need be kept here.
        self.forward_assets()?;
        self.in_flight.frames_begun += 1;
        self.forward_assets().map(|()| outcome)
    }

    fn take_streams(&mut self, order: &Order, session: &NodeSession) -> Result<(), Failure> {
        for (id, layout, bytes, extent) in &order.streams {
            session.decoder.mirror.feed(*id, *layout, bytes, *extent).map_err(Failure::Bad)?;
        }
        if !order.streams.is_empty() {
            self.wait_for_streams()?;
        }
        running(&mut self.handles)?.streaming_client.stream_picker.advance(order.time_s, |_, _| false);
        Ok(())
    }

    /// False if a live frame has waited too long for its assets.
    fn wait_for_the_scene(
        &mut self,
        order: &Order,
        drawings: &mut [Drawing],
        session: &mut NodeSession,
    ) -> Result<bool, Halt> {
        if self.options.fixed_step {
            return self.wait_for_the_needs_of(drawings).map(|()| true);
        }
        let owes_pictures = order.is_held && drawings.iter().any(|it| !it.reads.is_empty());
        let deadline_s = if owes_pictures { f64::INFINITY } else { now_s() + MOST_WAIT_S };
        let mut lacking = order.needed.clone();
        self.wait_until(|_| {
            lacking.retain(|&id| !session.decoder.mirror.holds(id));
            session.report_assets();
            Ok(lacking.is_empty() || now_s() > deadline_s || session.uplink.has_ended().is_some())
        })?;
        Ok(lacking.is_empty())
    }

    /// As a master's `wait_for_needs`, with the lists that it has sent.
    fn wait_for_the_needs_of(&mut self, drawings: &mut [Drawing]) -> Result<(), Halt> {
        self.wait_for_assets()?;
        if running(&mut self.handles)?.streaming_client.status.wants_needs {
            self.wait_for_frames()?;
        }
        let (streaming_client, culls) =
            (&mut running(&mut self.handles)?.streaming_client, self.rig.culls_here());
        for Drawing { window, lists, work, .. } in drawings {
            let Some(mut needs) = streaming_client.blank_needs(self.stage.world.resource::<Frame>().time_s)
            else {
                break;
            };
            work.panels().iter().for_each(|(_, drawing)| needs.add_drawing(drawing));
            for (sub_view, list) in self.layouts.windows[*window].sub_views.iter().zip(lists) {
                if culls && matches!(sub_view.kind, SubViewKind::Face { .. }) {
                    self.preview_cull.0.cull(&self.index.read(), list);
                }
                needs.add(list);
            }
            streaming_client.report(*window, needs);
        }
        self.wait_for_assets()
    }

    /// Adds a window's packet to `outgoing`.
    fn load_packet(&mut self, drawing: Drawing) -> Result<&mut Packet, Halt> {
        let mut packet = loop {
            match running(&mut self.handles)?.render_threads.take(drawing.window) {
                Some(packet) => break packet,
                None => self.collect(POLL_INTERVAL)?,
            };
        };
        (packet.lists, packet.work, packet.record) = (drawing.lists, drawing.work, Default::default());
        packet.layout = self.layouts.windows[drawing.window].clone();
        packet.lists.resize_with(packet.layout.sub_views.len(), DisplayList::default);
        packet.index = self.rig.culls_here().then(|| self.index.read_arc());
        Ok(self.outgoing.push_mut(packet))
    }

    /// Frees all that a master sent, since the next will use the same ids, and says on each screen why it is dark.
    fn forget(&mut self, session: NodeSession, name: &str) -> Result<(), Halt> {
        self.wait_for_frames()?;
        drop(session);
        self.change_scene(|replica, stage, _| replica.clear(&mut stage.world))?;
        running(&mut self.handles)?.streaming_client.hurry(true);
        self.wait_for_assets()?;
        running(&mut self.handles)?.streaming_client.stream_picker.picks.clear();
        for window in self.own_windows() {
            let layout = self.layouts.windows[window].clone();
            let notice = |sub_view| {
                let mut list = DisplayList::default();
                self.stage.stamp(sub_view, &mut list);
                list.background = Some(Color::BLACK);
                if !self.options.headless {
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
            self.load_packet(Drawing {
                window,
                size_px: layout.size_px,
                lists,
                work: Default::default(),
                reads: Vec::new(),
            })?
            .plan = Plan::default();
        }
        self.dispatch()?;
        self.actors.join(now_s() + 1.0, |name| name == "picture sender");
        Ok(())
    }
}
