//! Draw and swap for one window. Every processing model runs this same code.

use std::sync::Arc;

use eyepoint_platform::{Current, PendingContext};
use eyepoint_profiling::{Started, Stopwatch, now_s, sleep_until};
use eyepoint_render::{RenderError, Renderer, WindowFrame};
use eyepoint_streaming::{GpuTable, ReadRequest};

use crate::inject::{Faults, Stage};
use crate::inline_transfers::{InlineTransfers, TransferSetup};
use crate::lock::FrameLock;
use crate::packet::Packet;
use crate::watchdog::Heartbeat;

/// What a draw stage is made from, on the thread that will run it.
pub(super) struct DrawSetup {
    pub name: Arc<str>,
    pub pending_context: PendingContext,
    pub vsync: bool,
    /// Whether a swap that waits for retrace never ends in a hidden window, as on Wayland.
    pub blocks_when_hidden: bool,
    pub joins_swap_group: bool,
    pub binds_swap_barrier: bool,
    pub window: usize,
    pub inline_transfers: TransferSetup,
    pub faults: Faults,
}

/// The context is declared last of the three, so that it outlives what uses it.
pub(super) struct DrawStage {
    inline_transfers: InlineTransfers,
    renderer: Renderer,
    context: Current,
    table: GpuTable,
    /// Set from a loss of its context until it has another. It draws and swaps nothing meanwhile.
    is_lost: bool,
    window: usize,
    name: Arc<str>,
    faults: Faults,
    has_swap_barrier: bool,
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
            binds_swap_barrier,
            window,
            inline_transfers,
            faults,
        } = setup;
        let (context, device) = pending_context.enter()?;
        context.set_vsync(vsync);
        let in_swap_group = joins_swap_group && context.set_swap_group(true);
        let has_swap_barrier = in_swap_group && binds_swap_barrier && context.set_swap_barrier(true);
        if has_swap_barrier {
            log::info!("window `{name}` swaps with the other machines through its sync card's barrier");
        }
        let table = inline_transfers.table.clone();
        let inline_transfers = InlineTransfers::new(&device, inline_transfers)?;
        let renderer = Renderer::new(device, window, context.has_window())?;
        Ok(Self {
            inline_transfers,
            renderer,
            context,
            table,
            is_lost: false,
            window,
            has_swap_barrier,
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

    /// Runs `work` if its context is sound and is of the latest share group, which it joins first if it can.
    fn with_context(&mut self, work: impl FnOnce(&mut Self) -> Result<(), String>) -> Result<(), String> {
        if self.is_lost {
            self.inline_transfers.give_up();
        }
        if self.inline_transfers.awaits_context()
            || self.table.generation() > self.renderer.device().generation
        {
            let device = self.context.rejoin()?;
            self.context.set_vsync(self.vsync);
            let transfers = self.inline_transfers.resume(&device);
            match transfers
                .or_else(|error| self.table.note_loss(&device, error))
                .map(|()| device.is_lost())?
            {
                true => self.is_lost = true,
                false => {
                    self.renderer = Renderer::new(device, self.window, self.context.has_window())?;
                    (self.is_lost, self.frames_drawn) = (false, 0);
                }
            }
        }
        if self.is_lost {
            return Ok(());
        }
        let outcome = self.resume().and_then(|()| work(self));
        self.unless_lost(outcome)
    }

    fn unless_lost(&mut self, outcome: Result<(), String>) -> Result<(), String> {
        outcome.or_else(|why| self.table.note_loss(self.renderer.device(), why).map(|()| self.is_lost = true))
    }

    /// Does the transfers that a frame would, without one.
    fn run_transfers(&mut self) -> Result<(), String> {
        self.inline_transfers.before(self.renderer.device())?;
        Ok(self.inline_transfers.after(self.renderer.device(), std::iter::empty())?)
    }

    /// Dispatches the frame and waits for the GPU to finish it.
    pub fn draw(&mut self, packet: &mut Packet, heartbeat: &Heartbeat) -> Result<(), String> {
        if packet.is_transfer_only {
            return heartbeat.busy(|| self.with_context(Self::run_transfers));
        }
        sleep_until(packet.plan.dispatch_s);
        self.frames_drawn += 1;
        // Drivers finish their shaders in the first draws.
        heartbeat.busy_compiling(self.frames_drawn <= 2 || self.is_lost, || {
            self.with_context(|own| Ok(own.draw_now(packet)?))
        })?;
        // A frame that was lost has no pictures to give.
        packet.tickets.clear();
        packet.holds.clear();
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
        let generation = self.renderer.device().generation;
        if resident.generation() != generation {
            return Ok(());
        }
        let frame = WindowFrame {
            setup: &packet.layout,
            lists: &packet.lists,
            work: &packet.work,
            resident: &resident,
        };
        let fence = {
            puffin::profile_scope!("dispatch");
            self.faults.strike(Stage::Draw, &self.name, packet.frame);
            self.context.resize(packet.layout.size_px);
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
        packet.record.passes = self.renderer.end_frame()?;
        let done_s = now_s();
        self.renderer.present(frame)?;
        let presenting_s = now_s() - done_s;
        let (listed, occluded) = (
            packet.layout.viewports.iter().flat_map(|it| &packet.lists[it.lists()]),
            packet.views.iter().map(|it| it.occluded).sum::<u32>(),
        );
        let drawn = listed.map(|list| list.references().len() as u32).sum::<u32>().saturating_sub(occluded);
        packet.last_draw = Some((done_s - packet.record.dispatch.start_s, [drawn, occluded]));
        // Only now may others overwrite what the frame read, and read what it wrote.
        drop(resident);
        packet.holds.clear();
        let read =
            |(place, ticket)| Some(ReadRequest { snapshot: self.renderer.lend(place)?, generation, ticket });
        self.inline_transfers.after(self.renderer.device(), packet.tickets.drain(..).filter_map(read))?;
        // Reads on this thread are part of the frame's work, but a wait for the window is not.
        packet.record.gpu_done_s = now_s() - presenting_s;
        Ok(())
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
            if packet.record.gpu_done_s == 0.0 {
                return Ok(());
            }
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
        let swapped = match lock {
            Some(lock) => lock.swap_together(1 << window, frame, partners, swap),
            None => swap(true),
        };
        self.unless_lost(swapped)?;
        packet.barrier.take().inspect(|barrier| barrier.report(packet));
        Ok(())
    }
}

impl Drop for DrawStage {
    fn drop(&mut self) {
        // The last frame's pictures may still be in pixel buffers.
        if !std::thread::panicking() && !self.is_lost && self.resume().is_ok() {
            if self.has_swap_barrier {
                self.context.set_swap_barrier(false);
            }
            let _ = self.inline_transfers.after(self.renderer.device(), std::iter::empty());
        }
    }
}
