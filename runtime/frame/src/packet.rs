//! What goes round between the frame loop, cull and draw.

use std::sync::Arc;

use eyepoint_profiling::{NodeRecord, ViewRecord, WindowRecord};
use eyepoint_render::{DrawCounts, PlanInputs, Showing, WindowSetup};
use eyepoint_scenegraph::{CullIndex, DisplayList, FrameWork, Place};
use eyepoint_streaming::Ticket;
use parking_lot::{ArcRwLockReadGuard, RawRwLock};

use crate::progress::Progress;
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
    /// How long its last frame took to draw, and how many objects were drawn and were occluded in it.
    pub(crate) last_draw: Option<(f64, [u32; 2])>,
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
