//! Wires the stages to threads, and keeps count of each window's display lists.

use std::sync::Arc;
use std::time::Duration;

use super::actors::{ActorThreads, Actors, Halt};
use super::each_window;
use super::lock::FrameLock;
use super::progress::Progress;
use super::stages::{CullStage, DrawSetup, DrawStage, Packet};
use crate::platform::Placement;
use crate::{Error, Rig, Threads, TransferMethod};

type Mailbox = (flume::Sender<Packet>, flume::Receiver<Packet>);

enum Wiring {
    Inline(Box<(CullStage, DrawStage)>),
    /// The mailbox of the window's first actor, and the far end of its draw actor's. The frame loop keeps
    /// those ends so that it can take back a frame that a stalled window has not begun.
    Actors(Mailbox, flume::Receiver<Packet>),
    /// Another machine draws it. On the master, its packets go to that node and come back with the others.
    Elsewhere,
}

struct WindowQueue {
    name: String,
    wiring: Wiring,
    free: Vec<Packet>,
    /// Whether it is drawn here, and the rig wants it in the frame lock.
    wants_lock: bool,
    /// Whether transfers wait for its draw actor.
    runs_transfers: bool,
    /// Whether its last frame was in time, in a pipeline, where a window is never idle.
    keeps_up_in_a_pipeline: bool,
    /// How many of its packets are out with a picture that may not be dropped.
    pictures_owed: usize,
}

pub(super) struct RenderThreads {
    queues: Vec<WindowQueue>,
    /// Has room for every packet, so no actor waits to return one.
    returns: Mailbox,
    packets_a_window: usize,
    /// `None` when every window must draw every frame, however long that takes.
    lock: Option<Arc<FrameLock>>,
    /// The windows that the frame loop waits for.
    members: u64,
    /// How long the last locked window took over its frame.
    usual_s: f64,
    pub swap_groups: usize,
    inline_transfers: Vec<Packet>,
    /// The windows that must draw the next frame, in the lock or not, since their pictures may not be dropped.
    pub held: u64,
    threads: Arc<ActorThreads>,
    is_pipelined: bool,
}

impl RenderThreads {
    pub fn start(
        rig: &Rig,
        stages: Vec<Option<(CullStage, DrawSetup)>>,
        progress: &[Arc<Progress>],
        has_deadline: bool,
        actors: &mut Actors,
    ) -> Result<Self, Halt> {
        let threads = rig.timing.threads;
        // Double buffering; a pipeline holds one more frame, between Pre-Cull and cull.
        let packets_a_window = if threads == Threads::Pipelined { 3 } else { 2 };
        // A node's windows are held by its master's lock.
        let has_lock = has_deadline
            && rig.here.is_none()
            && (threads != Threads::Serial || !rig.cluster.nodes.is_empty());
        let wants_lock = |window: usize| rig.windows[window].locked || !has_lock;
        let all: u64 = (0..stages.len()).filter(|&window| wants_lock(window)).map(|window| 1 << window).sum();
        let members = all & rig.windows_on(rig.here);
        let deadline = Duration::from_secs_f64(rig.timing.lock_deadline_s);
        let mut render_threads = Self {
            queues: Vec::new(),
            returns: flume::bounded(stages.len() * packets_a_window),
            packets_a_window,
            lock: has_lock.then(|| Arc::new(FrameLock::new(all, members, stages.len(), deadline))),
            members,
            usual_s: 0.0,
            swap_groups: 0,
            inline_transfers: Vec::new(),
            held: 0,
            threads: actors.threads.clone(),
            is_pipelined: threads == Threads::Pipelined,
        };
        for (window, stages) in stages.into_iter().enumerate() {
            let views = rig.views_of(window).count();
            let packet = |_| {
                let (counts, views) = (vec![Default::default(); views], vec![Default::default(); views]);
                Packet { window, progress: progress[window].clone(), counts, views, ..Packet::default() }
            };
            let runs_transfers = stages.as_ref().is_some_and(|(_, draw)| {
                draw.inline_transfers.upload.is_some() || rig.transfer.readback == TransferMethod::Pbo
            });
            let wiring = stages.map_or(Ok(Wiring::Elsewhere), |(cull, draw)| {
                render_threads.wire(rig, window, cull, draw, actors)
            })?;
            let (name, free) =
                (rig.windows[window].name.clone(), (0..packets_a_window).map(packet).collect());
            render_threads.queues.push(WindowQueue {
                name,
                wiring,
                free,
                wants_lock: members >> window & 1 != 0,
                runs_transfers,
                keeps_up_in_a_pipeline: false,
                pictures_owed: 0,
            });
        }
        Ok(render_threads)
    }

    fn wire(
        &mut self,
        rig: &Rig,
        window: usize,
        mut cull: CullStage,
        draw: DrawSetup,
        actors: &mut Actors,
    ) -> Result<Wiring, Halt> {
        let (name, cpus) = (&rig.windows[window].name, &rig.windows[window].cpus);
        if rig.timing.threads == Threads::Serial {
            let draw = self.threads.own_heartbeat.busy_compiling(true, || DrawStage::new(draw));
            let draw = draw.map_err(|why| Error::new(format!("window `{name}`: {why}")))?;
            self.swap_groups += usize::from(draw.has_swap_group);
            return Ok(Wiring::Inline(Box::new((cull, draw))));
        }
        let placement = |cpu: Option<&u16>| Placement { cpu: cpu.copied(), realtime: rig.timing.realtime };
        let mailbox: Mailbox = flume::bounded(self.packets_a_window);
        let (mut to_draw, mut paired_cull) = (mailbox.1.clone(), None);
        if rig.timing.threads == Threads::Paired {
            paired_cull = Some(cull);
        } else {
            let (culled, next) = flume::bounded(self.packets_a_window);
            let to_cull = std::mem::replace(&mut to_draw, next);
            actors.spawn(format!("cull {name}"), placement(cpus.first()), move |heartbeat| {
                for mut packet in to_cull {
                    cull.cull(&mut packet, heartbeat);
                    // If the draw actor has failed, it says so itself.
                    let _ = culled.send(packet);
                }
                Ok(())
            })?;
        }
        let undrawn = to_draw.clone();
        let (returns, lock, (started, start)) =
            (self.returns.0.clone(), self.lock.clone(), flume::bounded(1));
        actors.spawn(format!("draw {name}"), placement(cpus.last()), move |heartbeat| {
            let mut draw = heartbeat.busy_compiling(true, || DrawStage::new(draw))?;
            let _ = started.send(draw.has_swap_group);
            // What is still queued when the frame loop has gone is stale.
            for mut packet in to_draw.iter().take_while(|_| !returns.is_disconnected()) {
                if let Some(cull) = &mut paired_cull {
                    cull.cull(&mut packet, heartbeat);
                }
                draw.draw(&mut packet, heartbeat)?;
                let timed = packet.is_held.then_some(heartbeat);
                draw.swap(&mut packet, lock.as_deref(), timed)?;
                let _ = returns.send(packet);
            }
            Ok(())
        })?;
        self.swap_groups += usize::from(actors.wait(&start)?);
        Ok(Wiring::Actors(mailbox, undrawn))
    }

    /// The windows that the frame loop waits for and paces by.
    pub fn members(&self) -> u64 {
        self.members
    }

    /// Whether each of those, and each that is held, has a free set of lists.
    pub fn is_ready(&self) -> bool {
        each_window(self.members | self.held).all(|window| !self.queues[window].free.is_empty())
    }

    pub fn is_idle(&self) -> bool {
        each_window(self.members).all(|window| self.queues[window].free.len() == self.packets_a_window)
            && self.queues.iter().all(|queue| queue.pictures_owed == 0)
    }

    /// Where a node's packets come back, and the lock that it swaps by.
    pub fn ends_for_a_node(&self) -> (flume::Sender<Packet>, Option<Arc<FrameLock>>) {
        (self.returns.0.clone(), self.lock.clone())
    }

    /// Puts a node's windows in the lock, or out of it.
    pub fn set_members(&mut self, windows: u64, are_members: bool) {
        self.members = if are_members { self.members | windows } else { self.members & !windows };
        self.lock
            .as_ref()
            .inspect(|lock| if are_members { lock.rejoin(windows) } else { lock.leave(windows) });
    }

    /// Whether what took so long over a frame could be in the lock without holding the rest back much.
    pub fn would_keep_up(&self, took_s: f64) -> bool {
        self.members == 0
            || self
                .lock
                .as_ref()
                .is_none_or(|lock| took_s - self.usual_s < lock.deadline().as_secs_f64() / 2.0)
    }

    pub fn can_take(&self, window: usize) -> bool {
        let queue = &self.queues[window];
        let may_queue = (self.members | self.held) >> window & 1 != 0 || queue.keeps_up_in_a_pipeline;
        queue.free.len() == self.packets_a_window || !queue.free.is_empty() && may_queue
    }

    /// Lists for a window's next frame. One outside the lock gets them only when it is idle, so
    /// that it draws the latest frame at its own pace.
    pub fn take(&mut self, window: usize) -> Option<Packet> {
        self.can_take(window).then(|| self.queues[window].free.pop())?
    }

    /// Lets idle draw actors get on with their transfers, while the frame loop waits for those.
    pub fn run_idle_transfers(&mut self) -> Result<(), Error> {
        let mut inline_transfers = std::mem::take(&mut self.inline_transfers);
        let idle = self
            .queues
            .iter_mut()
            .filter(|queue| queue.runs_transfers && queue.free.len() == self.packets_a_window);
        inline_transfers.extend(
            idle.filter_map(|queue| queue.free.pop())
                .map(|packet| Packet { is_transfer_only: true, ..packet }),
        );
        let sent = self.dispatch(&mut inline_transfers);
        self.inline_transfers = inline_transfers;
        sent
    }

    /// Starts a frame on its way or, with no actors, does it all now.
    pub fn dispatch(&mut self, packets: &mut Vec<Packet>) -> Result<(), Error> {
        let heartbeat = &self.threads.own_heartbeat;
        for packet in packets.iter_mut() {
            packet.owes_picture = packet.is_held && !packet.tickets.is_empty();
            self.queues[packet.window].pictures_owed += usize::from(packet.owes_picture);
        }
        // Every window is culled before the retrace, and drawn before any is swapped.
        for step in 0..3 {
            if let (2, Some(lock), Some(first)) =
                (step, &self.lock, packets.first().filter(|it| !it.is_transfer_only))
                && let Wiring::Inline(_) = self.queues[first.window].wiring
            {
                lock.swap_together(
                    packets.iter().map(|it| 1 << it.window).sum(),
                    first.frame,
                    first.partners,
                    drop,
                );
            }
            for packet in packets.iter_mut() {
                let queue = &mut self.queues[packet.window];
                let Wiring::Inline(stages) = &mut queue.wiring else { continue };
                let (cull, draw) = &mut **stages;
                let done = match step {
                    0 => {
                        cull.cull(packet, heartbeat);
                        Ok(())
                    }
                    1 => draw.draw(packet, heartbeat),
                    _ => draw.swap(packet, None, Some(heartbeat)),
                };
                done.map_err(|why| Error::new(format!("drawing window `{}` failed: {why}", queue.name)))?;
            }
        }
        for packet in packets.drain(..) {
            let (next, _) = match &self.queues[packet.window].wiring {
                Wiring::Actors(mailbox, _) => mailbox,
                Wiring::Inline(_) | Wiring::Elsewhere => &self.returns,
            };
            next.try_send(packet).expect("a mailbox has room for all of a window's packets");
        }
        Ok(())
    }

    /// A packet that has come back, waiting up to `patience` for one. Give it to `put_back`.
    pub fn returned(&mut self, patience: Duration) -> Option<Packet> {
        self.note_leavers();
        if patience.is_zero() {
            self.returns.1.try_recv().ok()
        } else {
            self.returns.1.recv_timeout(patience).ok()
        }
    }

    pub fn put_back(&mut self, mut packet: Packet) {
        // A frame that was taken back undrawn still has these.
        packet.holds.clear();
        packet.tickets.clear();
        (packet.index, packet.ack) = (None, None);
        let was_drawn = !std::mem::take(&mut packet.is_transfer_only) && packet.record.drawn;
        let (window, queue) = (packet.window, &mut self.queues[packet.window]);
        queue.pictures_owed -= usize::from(std::mem::take(&mut packet.owes_picture));
        queue.keeps_up_in_a_pipeline =
            self.is_pipelined && was_drawn && packet.record.swap.end_s < packet.plan.display_s;
        if let Some(lock) = self.lock.as_ref().filter(|_| was_drawn) {
            let record = &packet.record;
            let took_s = record.gpu_done_s - record.dispatch.start_s + record.swap.duration_s();
            // With no one left to keep up with, only a swap that still hangs keeps it out.
            let excess_s = if self.members == 0 { record.swap.duration_s() } else { took_s - self.usual_s };
            if self.members >> window & 1 != 0 {
                self.usual_s = took_s;
            } else if queue.wants_lock
                && packet.partners >> window & 1 == 0
                && excess_s < lock.deadline().as_secs_f64() / 2.0
            {
                lock.rejoin(1 << window);
                self.members |= 1 << window;
                log::info!("window `{}` is back in the frame lock", queue.name);
            }
        }
        queue.free.push(packet);
    }

    fn note_leavers(&mut self) {
        let Some(members) = self.lock.as_ref().map(|lock| lock.members()) else { return };
        for window in each_window(self.members & !members) {
            let queue = &mut self.queues[window];
            queue.keeps_up_in_a_pipeline = false;
            if !queue.wants_lock {
                continue;
            }
            log::warn!(
                "window `{}` is hidden or stalled, and leaves the frame lock until it keeps up",
                queue.name
            );
            if let Wiring::Actors((_, unculled), undrawn) = &queue.wiring
                && queue.pictures_owed == 0
            {
                // Its hold on the index would stop every later commit, and those on streams their senders.
                for mut packet in undrawn.try_iter().chain(unculled.try_iter()) {
                    packet.index = None;
                    self.returns.0.try_send(packet).expect("there is room for every packet");
                }
            }
        }
        self.members = members;
    }
}

impl Drop for RenderThreads {
    fn drop(&mut self) {
        self.lock.as_ref().inspect(|lock| lock.dissolve());
    }
}
