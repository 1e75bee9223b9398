//! Cull, draw and swap for one window. Every processing model runs these same functions.

use std::sync::Arc;

use eyepoint_platform::{Current, PendingContext};
use eyepoint_profiling::{NodeRecord, Started, Stopwatch, ViewRecord, WindowRecord, now_s, sleep_until};
use eyepoint_render::{DrawCounts, PlanInputs, RenderError, Renderer, Showing, WindowFrame, WindowSetup};
use eyepoint_scenegraph::{CullIndex, Culler, DisplayList, FrameWork, Place, Simd, SubViewKind};
use eyepoint_streaming::{ReadRequest, Ticket};
use parking_lot::{ArcRwLockReadGuard, RawRwLock};

use super::inject::{Faults, Stage};
use super::inline_transfers::{InlineTransfers, TransferSetup};
use super::lock::FrameLock;
use super::progress::Progress;
use super::watchdog::Heartbeat;
use crate::timing::Plan;

/// One window's frame. It goes from the frame loop through cull and draw, and back to be used again.
#[derive(Default)]
pub struct Packet {
    /// Its window's place in the rig.
    pub window: usize,
    /// Where its stages say that they are.
    pub progress: Arc<Progress>,
    /// The frame's number.
    pub frame: u64,
    /// When its stages are due.
    pub plan: Plan,
    /// Its window's size and sub-views.
    pub layout: Arc<WindowSetup>,
    /// Taken by the frame loop before the packet leaves, so that the next commit waits for this cull.
    pub index: Option<ArcRwLockReadGuard<RawRwLock, CullIndex>>,
    /// The windows that swap this frame together.
    pub partners: u64,
    /// Set if it carries no frame, and only lets the draw actor get on with transfers.
    pub is_transfer_only: bool,
    /// Set if its window has a readback that may drop no picture.
    pub is_held: bool,
    /// Set if it is held, and has a picture to give.
    pub owes_picture: bool,
    /// The frame's time.
    pub time_s: f64,
    /// Its passes, panels and streams.
    pub work: FrameWork,
    /// On the streams' frames that it shows.
    pub holds: Vec<Showing>,
    /// The pictures that are to be read back from it.
    pub tickets: Vec<(Place, Ticket)>,
    /// One for each of the layout's sub-views.
    pub lists: Vec<DisplayList>,
    /// The plan that it was drawn with.
    pub plan_inputs: Option<Arc<PlanInputs>>,
    /// These two have one item for each of the window's views.
    pub counts: Vec<DrawCounts>,
    /// Each view's times and counts.
    pub views: Vec<ViewRecord>,
    /// Its window's times.
    pub record: WindowRecord,
    /// On the master, for a node's window: that node and its part in the frame.
    pub node: Option<(usize, NodeRecord)>,
    /// On a node: what holds its swap back for the other machines.
    pub barrier: Option<Arc<dyn SwapBarrier>>,
}

/// Makes a frame's windows swap with those of other machines. Their draw threads call it.
pub trait SwapBarrier: Send + Sync {
    /// The GPU has finished one of the windows.
    fn arrive(&self);

    /// Returns when that window may swap.
    fn wait_for_the_others(&self);

    /// That window has swapped, and its packet has its times.
    fn report(&self, packet: &Packet);
}

impl Packet {
    /// Takes a layout, with room for each of its views and sub-views.
    pub(crate) fn lay_out(&mut self, layout: &Arc<WindowSetup>) {
        self.layout = layout.clone();
        self.lists.resize_with(layout.sub_views.len(), DisplayList::default);
        self.counts.resize(layout.viewports.len(), DrawCounts::default());
        self.views.resize(layout.viewports.len(), ViewRecord::default());
    }

    /// Each view's record, with its place among all views.
    pub(crate) fn view_records(&self) -> impl Iterator<Item = (usize, &ViewRecord)> {
        self.layout.placements.iter().map(|it| it.view).zip(&self.views)
    }

    /// Plans for a place to be read back, and with a ticket, reads it in this frame.
    pub fn read(&mut self, place: Place, ticket: Option<Ticket>) {
        match self.work.reads.iter_mut().find(|read| read.0 == place) {
            Some(read) => read.1 |= ticket.is_some(),
            None => self.work.reads.push((place, ticket.is_some())),
        }
        self.tickets.extend(ticket.map(|ticket| (place, ticket)));
    }
}

/// Culls one window's sub-views.
pub struct CullStage {
    /// By sub-view, since each keeps what it learnt from its last frame.
    pub cullers: Vec<Culler>,
    pub(crate) pool: Option<Arc<rayon::ThreadPool>>,
    /// False on a node that is sent its lists.
    pub culls: bool,
    pub(crate) faults: Faults,
}

impl CullStage {
    /// Another with the same workers.
    pub fn fresh(&self) -> Self {
        Self { cullers: Vec::new(), pool: self.pool.clone(), culls: self.culls, faults: self.faults.clone() }
    }

    /// Waits until the packet's cull is due, and fills its lists.
    pub fn cull(&mut self, packet: &mut Packet, heartbeat: &Heartbeat) {
        if packet.is_transfer_only || !self.culls {
            return;
        }
        sleep_until(packet.plan.cull_s);
        let index = packet.index.take().expect("the frame loop gives each packet the index");
        self.cullers.resize_with(packet.lists.len(), || Culler::new(Simd::best(), self.pool.clone()));
        let mut sub_views =
            packet.layout.sub_views.iter().zip(&mut self.cullers).zip(&mut packet.lists).peekable();
        for (at, (viewport, record)) in packet.layout.viewports.iter().zip(&mut packet.views).enumerate() {
            puffin::profile_scope!("cull", &*viewport.name);
            let (stopwatch, mut used_workers) = (Stopwatch::start(), false);
            record.visible = 0;
            heartbeat.busy(|| {
                let _stage = packet.progress.enter(
                    packet.frame,
                    eyepoint_profiling::Stage::Cull,
                    packet.layout.placements[at].view,
                    stopwatch.started(),
                );
                self.faults.strike(Stage::Cull, &viewport.name, packet.frame);
                while let Some(((sub_view, culler), list)) =
                    sub_views.next_if(|((sub_view, _), _)| sub_view.viewport == at)
                {
                    match sub_view.kind {
                        SubViewKind::Blank => list.empty(),
                        _ => used_workers |= culler.cull(&index, list),
                    }
                    if let SubViewKind::Face { .. } = sub_view.kind {
                        record.visible += list.references().len() as u32;
                    }
                }
            });
            record.cull = stopwatch.stop();
            if used_workers {
                // This thread slept while they worked for it.
                record.cull.cpu_s = record.cull.duration_s();
            }
        }
    }
}

/// What a draw stage is made from, on the thread that will run it.
pub(super) struct DrawSetup {
    pub name: Arc<str>,
    pub pending_context: PendingContext,
    pub vsync: bool,
    /// Whether a swap that waits for retrace never ends in a hidden window, as on Wayland.
    pub blocks_when_hidden: bool,
    pub joins_swap_group: bool,
    pub window: usize,
    pub inline_transfers: TransferSetup,
    pub faults: Faults,
}

/// The context is declared last of the three, so that it outlives what uses it.
pub(super) struct DrawStage {
    inline_transfers: InlineTransfers,
    renderer: Renderer,
    context: Current,
    name: Arc<str>,
    faults: Faults,
    pub has_swap_group: bool,
    in_swap_group: bool,
    vsync: bool,
    blocks_when_hidden: bool,
    frames_drawn: u64,
}

impl DrawStage {
    pub fn new(setup: DrawSetup) -> Result<Self, String> {
        let DrawSetup {
            name,
            pending_context,
            vsync,
            blocks_when_hidden,
            joins_swap_group,
            window,
            inline_transfers,
            faults,
        } = setup;
        let (context, device) = pending_context.enter()?;
        context.set_vsync(vsync);
        let in_swap_group = joins_swap_group && context.set_swap_group(true);
        let inline_transfers = InlineTransfers::new(&device, inline_transfers)?;
        let renderer = Renderer::new(device, window, context.has_window())?;
        Ok(Self {
            inline_transfers,
            renderer,
            context,
            name,
            faults,
            has_swap_group: in_swap_group,
            in_swap_group,
            vsync,
            blocks_when_hidden,
            frames_drawn: 0,
        })
    }

    /// Makes its context current again, on a thread that draws several windows.
    fn resume(&self) -> Result<(), String> {
        self.context.resume()
    }

    /// Does the transfers that a frame would, without one.
    fn run_transfers(&mut self) -> Result<(), String> {
        self.resume()?;
        self.inline_transfers.before(self.renderer.device())?;
        Ok(self.inline_transfers.after(self.renderer.device(), std::iter::empty())?)
    }

    /// Dispatches the frame and waits for the GPU to finish it.
    pub fn draw(&mut self, packet: &mut Packet, heartbeat: &Heartbeat) -> Result<(), String> {
        if packet.is_transfer_only {
            return heartbeat.busy(|| self.run_transfers());
        }
        sleep_until(packet.plan.dispatch_s);
        self.frames_drawn += 1;
        // Drivers finish their shaders in the first draws.
        heartbeat.busy_compiling(self.frames_drawn <= 2, || {
            self.resume().and_then(|()| Ok(self.draw_now(packet)?))
        })?;
        packet.record.gpu_done_s = now_s();
        for (record, counts) in packet.views.iter_mut().zip(&packet.counts) {
            (record.draw_calls, record.state_changes) = (counts.draw_calls, counts.state_changes);
        }
        Ok(())
    }

    fn draw_now(&mut self, packet: &mut Packet) -> Result<(), RenderError> {
        puffin::profile_scope!("draw", &*self.name);
        let (stopwatch, progress) = (Stopwatch::start(), packet.progress.clone());
        let stage = progress.enter(packet.frame, eyepoint_profiling::Stage::Dispatch, 0, stopwatch.started());
        let resident = self.inline_transfers.before(self.renderer.device())?;
        let fence = {
            puffin::profile_scope!("dispatch");
            self.faults.strike(Stage::Draw, &self.name, packet.frame);
            self.context.resize(packet.layout.size_px);
            let frame = WindowFrame {
                setup: &packet.layout,
                lists: &packet.lists,
                work: &packet.work,
                resident: &resident,
            };
            packet.plan_inputs = Some(self.renderer.draw(frame, &mut packet.counts)?);
            self.renderer.device().fence()?
        };
        packet.record.dispatch = stopwatch.stop();
        drop(stage);
        let _stage = progress.enter(
            packet.frame,
            eyepoint_profiling::Stage::Gpu,
            0,
            Started::at(packet.record.dispatch.end_s),
        );
        {
            puffin::profile_scope!("wait for GPU");
            self.renderer.device().wait(fence)?;
        }
        // Only now may others overwrite what the frame read, and read what it wrote.
        drop(resident);
        packet.holds.clear();
        let read = |(place, ticket)| Some(ReadRequest { snapshot: self.renderer.lend(place)?, ticket });
        self.inline_transfers.after(self.renderer.device(), packet.tickets.drain(..).filter_map(read))
    }

    /// A swap is timed by the watchdog only with a `heartbeat`, since the run can go on without a window that is stuck in one.
    pub fn swap(
        &mut self,
        packet: &mut Packet,
        lock: Option<&FrameLock>,
        heartbeat: Option<&Heartbeat>,
    ) -> Result<(), String> {
        if packet.is_transfer_only {
            return Ok(());
        }
        packet.barrier.as_ref().inspect(|barrier| barrier.arrive());
        sleep_until(packet.plan.swap_s);
        puffin::profile_scope!("frame lock and swap", &*self.name);
        packet.barrier.as_ref().inspect(|barrier| barrier.wait_for_the_others());
        let (window, frame, partners) = (packet.window, packet.frame, packet.partners);
        let mut swap_now = |lock_is_whole: bool| {
            self.context.resume()?;
            if packet.is_held && self.blocks_when_hidden && std::mem::take(&mut self.vsync) {
                // Its pictures must go on while it is hidden, and the compositor's feedback paces it anyway.
                self.context.set_vsync(false);
            }
            // The driver would make this swap wait for a window that has left the lock.
            if self.has_swap_group
                && std::mem::replace(&mut self.in_swap_group, lock_is_whole) != lock_is_whole
            {
                self.context.set_swap_group(lock_is_whole);
            }
            puffin::profile_scope!("swap");
            let stopwatch = Stopwatch::start();
            let _stage =
                packet.progress.enter(frame, eyepoint_profiling::Stage::Swap, 0, stopwatch.started());
            self.faults.strike(Stage::Swap, &self.name, frame);
            match self.blocks_when_hidden && self.vsync {
                true => packet.progress.with_compositor(|| self.context.swap(frame)),
                false => self.context.swap(frame),
            }?;
            packet.record.swap = stopwatch.stop();
            packet.record.drawn = true;
            Ok::<_, String>(())
        };
        let mut swap = |lock_is_whole| match heartbeat {
            Some(heartbeat) => heartbeat.busy(|| swap_now(lock_is_whole)),
            None => swap_now(lock_is_whole),
        };
        match lock {
            Some(lock) => lock.swap_together(1 << window, frame, partners, swap),
            None => swap(true),
        }?;
        packet.barrier.take().inspect(|barrier| barrier.report(packet));
        Ok(())
    }
}

impl Drop for DrawStage {
    fn drop(&mut self) {
        // The last frame's pictures may still be in pixel buffers.
        if !std::thread::panicking() && self.resume().is_ok() {
            let _ = self.inline_transfers.after(self.renderer.device(), std::iter::empty());
        }
    }
}
