//! Cull, draw and swap for one window. Every processing model runs these same functions.

use std::sync::Arc;

use eyepoint_profiling::{Stopwatch, now_s, sleep_until};
use eyepoint_render::{DrawCounts, Renderer, Snapshot, WindowSetup};
use eyepoint_scenegraph::{CullIndex, Culler, DisplayList};
use eyepoint_streaming::{CaptureRequest, Residency};
use parking_lot::{ArcRwLockReadGuard, RawRwLock};

use super::actors::Pulse;
use super::inject::{Faults, Stage};
use super::lock::FrameLock;
use crate::platform::{Current, Seat};
use crate::timing::Plan;
use crate::{ViewRecord, WindowRecord};

/// One is being read while the next is drawn.
const SNAPSHOTS: usize = 2;

/// One window's frame. It goes from the host through cull and draw, and back to be used again.
#[derive(Default)]
pub(super) struct Packet {
    pub window: usize,
    pub frame: u64,
    pub plan: Plan,
    pub layout: Arc<WindowSetup>,
    /// Taken by the host before the packet leaves, so that the next commit waits for this cull.
    pub index: Option<ArcRwLockReadGuard<RawRwLock, CullIndex>>,
    /// The windows that swap this frame together.
    pub partners: u64,
    pub capture: bool,
    /// These three have one item for each of the window's views.
    pub lists: Vec<DisplayList>,
    pub counts: Vec<DrawCounts>,
    pub views: Vec<ViewRecord>,
    pub record: WindowRecord,
}

pub(super) struct CullStage {
    /// With each view's name.
    pub cullers: Vec<(String, Culler)>,
    pub faults: Faults,
}

impl CullStage {
    pub fn cull(&mut self, packet: &mut Packet, pulse: &Pulse) {
        sleep_until(packet.plan.cull_s);
        let index = packet.index.take().expect("the host gives each packet the index");
        for (((name, culler), list), record) in
            self.cullers.iter_mut().zip(&mut packet.lists).zip(&mut packet.views)
        {
            puffin::profile_scope!("cull", name.as_str());
            let stopwatch = Stopwatch::start();
            let used_workers = pulse.busy(|| {
                self.faults.strike(Stage::Cull, name, packet.frame);
                culler.cull(&index, list)
            });
            record.cull = stopwatch.stop();
            if used_workers {
                // This thread slept while they worked for it.
                record.cull.cpu_s = record.cull.duration_s();
            }
            record.visible = list.references().len() as u32;
        }
    }
}

/// What a draw stage is made from, on the thread that will run it.
pub(super) struct DrawSetup {
    pub name: Arc<str>,
    pub seat: Seat,
    pub samples: u32,
    pub vsync: bool,
    pub joins_swap_group: bool,
    pub residency: Residency,
    pub captures: Option<flume::Sender<CaptureRequest>>,
    pub faults: Faults,
}

/// The renderer is declared first, so that it goes before its context.
pub(super) struct DrawStage {
    renderer: Renderer,
    context: Current,
    name: Arc<str>,
    residency: Residency,
    captures: Option<flume::Sender<CaptureRequest>>,
    snapshots: (flume::Sender<Snapshot>, flume::Receiver<Snapshot>),
    faults: Faults,
    pub has_swap_group: bool,
    in_swap_group: bool,
}

impl DrawStage {
    pub fn new(setup: DrawSetup) -> Result<Self, String> {
        let DrawSetup { name, seat, samples, vsync, joins_swap_group, residency, captures, faults } = setup;
        let (context, device) = seat.enter()?;
        context.set_vsync(vsync);
        let in_swap_group = joins_swap_group && context.set_swap_group(true);
        let renderer =
            Renderer::new(device, samples, context.has_window()).map_err(|error| error.to_string())?;
        let snapshots = flume::bounded(SNAPSHOTS);
        (0..SNAPSHOTS).for_each(|_| drop(snapshots.0.send(Snapshot::default())));
        Ok(Self {
            renderer,
            context,
            name,
            residency,
            captures,
            snapshots,
            faults,
            has_swap_group: in_swap_group,
            in_swap_group,
        })
    }

    /// Makes its context current again, on a thread that draws several windows.
    pub fn resume(&self) -> Result<(), String> {
        self.context.resume()
    }

    /// Dispatches the frame and waits for the GPU to finish it.
    pub fn draw(&mut self, packet: &mut Packet, pulse: &Pulse) -> Result<(), String> {
        sleep_until(packet.plan.dispatch_s);
        self.resume()?;
        puffin::profile_scope!("draw", &*self.name);
        let stopwatch = Stopwatch::start();
        let captures = self.captures.as_ref().filter(|_| packet.capture);
        let mut snapshot = captures.map(|captures| self.free_snapshot(captures)).transpose()?;
        let resident = self.residency.latest();
        let drawn = pulse.busy(|| {
            let fence = {
                puffin::profile_scope!("dispatch");
                self.faults.strike(Stage::Draw, &self.name, packet.frame);
                self.context.resize(packet.layout.size_px);
                self.renderer.lay_out(&packet.layout)?;
                self.renderer.draw(&packet.lists, &resident, &mut packet.counts, snapshot.as_mut())?;
                self.renderer.device().fence()?
            };
            packet.record.dispatch = stopwatch.stop();
            puffin::profile_scope!("wait for GPU");
            self.renderer.device().wait(fence)
        });
        drawn.map_err(|error| error.to_string())?;
        packet.record.gpu_done_s = now_s();
        for (record, counts) in packet.views.iter_mut().zip(&packet.counts) {
            (record.draw_calls, record.state_changes) = (counts.draw_calls, counts.state_changes);
        }
        if let (Some(captures), Some(snapshot)) = (captures, snapshot) {
            let (window, back) = (self.name.clone(), self.snapshots.0.clone());
            // If the readback actor has failed, it says so itself.
            let _ = captures.send(CaptureRequest { window, frame: packet.frame, snapshot, back });
        }
        Ok(())
    }

    /// Capture loses no frame, so it holds the run back when the disk is slow.
    fn free_snapshot(&self, captures: &flume::Sender<CaptureRequest>) -> Result<Snapshot, String> {
        loop {
            match self.snapshots.1.recv_timeout(super::actors::LOOK_ROUND * 5) {
                Ok(snapshot) => return Ok(snapshot),
                Err(_) if captures.is_disconnected() => return Err("the readback actor has ended".into()),
                Err(_) => {}
            }
        }
    }

    pub fn swap(&mut self, packet: &mut Packet, lock: Option<&FrameLock>) -> Result<(), String> {
        sleep_until(packet.plan.swap_s);
        puffin::profile_scope!("frame lock and swap", &*self.name);
        let (window, frame, partners) = (packet.window, packet.frame, packet.partners);
        let mut swap = |lock_is_whole: bool| {
            // The driver would make this swap wait for a window that has left the lock.
            if self.has_swap_group
                && std::mem::replace(&mut self.in_swap_group, lock_is_whole) != lock_is_whole
            {
                self.context.set_swap_group(lock_is_whole);
            }
            puffin::profile_scope!("swap");
            let stopwatch = Stopwatch::start();
            self.faults.strike(Stage::Swap, &self.name, frame);
            self.context.swap(frame)?;
            packet.record.swap = stopwatch.stop();
            packet.record.drawn = true;
            Ok(())
        };
        match lock {
            Some(lock) => lock.swap_together(window, frame, partners, swap),
            None => swap(true),
        }
    }
}
