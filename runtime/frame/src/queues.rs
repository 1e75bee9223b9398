//! Keeps count of each window's packets, and of the windows that are in the frame lock.

use std::sync::Arc;
use std::time::Duration;

use super::channel::ChannelSender;
use super::each_window;
use super::lock::FrameLock;
use super::progress::Progress;
use crate::Threads;
use crate::packet::Packet;
use crate::rig::Rig;

/// The far ends of the mailboxes of a window's cull and draw actors.
pub(crate) type Mailboxes = [flume::Receiver<Packet>; 2];

struct WindowQueue {
    name: String,
    free: Vec<Packet>,
    /// So that a frame that a stalled window has not begun can be taken back.
    mailboxes: Option<Mailboxes>,
    /// Whether it is drawn here, and the rig wants it in the frame lock.
    wants_lock: bool,
    /// Whether transfers wait for its draw actor.
    runs_transfers: bool,
    /// Whether its last frame was in time, in a pipeline, where a window is never idle.
    keeps_up_in_a_pipeline: bool,
    /// How many of its packets are out with a picture that may not be dropped.
    pictures_owed: usize,
}

/// The packets of all windows, whichever output draws them.
pub struct WindowQueues {
    queues: Vec<WindowQueue>,
    /// Has room for every packet, so no actor waits to return one.
    returns: (flume::Sender<Packet>, flume::Receiver<Packet>),
    pub(crate) packets_a_window: usize,
    /// `None` when every window must draw every frame, however long that takes.
    lock: Option<Arc<FrameLock>>,
    /// The windows that the frame loop waits for.
    members: u64,
    /// How long the last locked window took over its frame.
    usual_s: f64,
    /// The windows that must draw the next frame, in the lock or not, since their pictures may not be dropped.
    pub(crate) held: u64,
    is_pipelined: bool,
}

impl WindowQueues {
    pub(crate) fn new(rig: &Rig, progress: &[Arc<Progress>], has_deadline: bool) -> Self {
        let (threads, windows) = (rig.timing.threads, rig.windows.len());
        // Double buffering; a pipeline holds one more frame, between Pre-Cull and cull.
        let packets_a_window = if threads == Threads::Pipelined { 3 } else { 2 };
        // A node's windows are held by its master's lock.
        let has_lock = has_deadline
            && rig.here.is_none()
            && (threads != Threads::Serial || !rig.cluster.nodes.is_empty());
        let wants_lock = |window: usize| rig.windows[window].locked || !has_lock;
        let all: u64 = (0..windows).filter(|&window| wants_lock(window)).map(|window| 1 << window).sum();
        let members = all & rig.windows_on(rig.here);
        let deadline = Duration::from_secs_f64(rig.timing.lock_deadline_s);
        let queue = |window: usize| {
            let packet = |_| Packet { window, progress: progress[window].clone(), ..Packet::default() };
            WindowQueue {
                name: rig.windows[window].name.clone(),
                free: (0..packets_a_window).map(packet).collect(),
                mailboxes: None,
                wants_lock: members >> window & 1 != 0,
                runs_transfers: false,
                keeps_up_in_a_pipeline: false,
                pictures_owed: 0,
            }
        };
        Self {
            queues: (0..windows).map(queue).collect(),
            returns: flume::bounded(windows * packets_a_window),
            packets_a_window,
            lock: has_lock.then(|| Arc::new(FrameLock::new(all, members, windows, deadline))),
            members,
            usual_s: 0.0,
            held: 0,
            is_pipelined: threads == Threads::Pipelined,
        }
    }

    pub(crate) fn attach(&mut self, window: usize, mailboxes: Option<Mailboxes>, runs_transfers: bool) {
        (self.queues[window].mailboxes, self.queues[window].runs_transfers) = (mailboxes, runs_transfers);
    }

    /// Where packets come back, drawn or not. It has room for them all.
    pub fn returns(&self) -> ChannelSender<Packet> {
        ChannelSender(self.returns.0.clone())
    }

    /// The lock that windows swap by, unless every window must draw every frame.
    pub fn lock(&self) -> Option<&Arc<FrameLock>> {
        self.lock.as_ref()
    }

    /// Adds a packet with no frame for each idle draw actor that has transfers to get on with.
    pub(crate) fn take_for_transfers(&mut self, packets: &mut Vec<Packet>) {
        let idle =
            self.queues.iter_mut().filter(|it| it.runs_transfers && it.free.len() == self.packets_a_window);
        packets.extend(idle.filter_map(|it| it.free.pop()).map(|it| Packet { is_transfer_only: true, ..it }));
    }

    /// Notes whether a packet that is going to this machine's threads must come back with a picture.
    pub(crate) fn note_submitted(&mut self, packet: &mut Packet) {
        packet.owes_picture = packet.is_held && !packet.tickets.is_empty();
        self.queues[packet.window].pictures_owed += usize::from(packet.owes_picture);
    }

    /// The windows that the frame loop waits for and paces by: those in the frame lock.
    pub fn members(&self) -> u64 {
        self.members
    }

    /// Whether each of those, and each that is held, has a free set of lists.
    pub(crate) fn is_ready(&self) -> bool {
        each_window(self.members | self.held).all(|window| !self.queues[window].free.is_empty())
    }

    pub(crate) fn is_idle(&self) -> bool {
        each_window(self.members).all(|window| self.queues[window].free.len() == self.packets_a_window)
            && self.queues.iter().all(|queue| queue.pictures_owed == 0)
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

    /// Whether a window has a packet for the next frame.
    pub fn can_take(&self, window: usize) -> bool {
        let queue = &self.queues[window];
        let may_queue = (self.members | self.held) >> window & 1 != 0 || queue.keeps_up_in_a_pipeline;
        queue.free.len() == self.packets_a_window || !queue.free.is_empty() && may_queue
    }

    /// Lists for a window's next frame. One outside the lock gets them only when it is idle, so
    /// that it draws the latest frame at its own pace.
    pub(crate) fn take(&mut self, window: usize) -> Option<Packet> {
        self.can_take(window).then(|| self.queues[window].free.pop())?
    }

    /// A packet that has come back, waiting up to `patience` for one. Give it to `put_back`.
    pub(crate) fn returned(&mut self, patience: Duration) -> Option<Packet> {
        self.note_leavers();
        if patience.is_zero() {
            self.returns.1.try_recv().ok()
        } else {
            self.returns.1.recv_timeout(patience).ok()
        }
    }

    pub(crate) fn put_back(&mut self, mut packet: Packet) {
        // A frame that was taken back undrawn still has these.
        packet.holds.clear();
        packet.tickets.clear();
        (packet.index, packet.barrier) = (None, None);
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
            if let Some([unculled, undrawn]) = &queue.mailboxes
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

impl Drop for WindowQueues {
    fn drop(&mut self) {
        self.lock.as_ref().inspect(|lock| lock.dissolve());
    }
}
