//! What a node owes its master for one order: word that it is ready, its times, and its pictures.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use eyepoint_frame::{Packet, SwapBarrier};
use eyepoint_profiling::Span;
use eyepoint_streaming::Readback;
use parking_lot::Mutex;

use super::uplink::Uplink;
use crate::net::Lane;
use crate::wire;
use crate::wire::{Done, PIECE_BYTES, PictureName, Up};

/// An order's packets share it. When the last lets go, drawn or not, the master is answered.
pub(super) struct FrameAck {
    uplink: Arc<Uplink>,
    serial: u64,
    has_barrier: bool,
    undrawn: AtomicUsize,
    done: Mutex<Done>,
}

impl FrameAck {
    pub(super) fn new(
        uplink: &Arc<Uplink>,
        serial: u64,
        has_barrier: bool,
        windows: usize,
        apply: Span,
    ) -> Arc<Self> {
        let done = Mutex::new(Done { serial, apply, ..Done::default() });
        Arc::new(Self { uplink: uplink.clone(), serial, has_barrier, undrawn: windows.into(), done })
    }
}

impl SwapBarrier for FrameAck {
    fn arrive(&self) {
        if self.undrawn.fetch_sub(1, Ordering::AcqRel) == 1 && self.has_barrier {
            self.uplink.send(Lane::Barrier, &Up::Ready(self.serial));
        }
    }

    fn wait_for_the_others(&self) {
        if self.has_barrier {
            self.uplink.wait_for_go(self.serial);
        }
    }

    fn report(&self, packet: &Packet) {
        self.done.lock().windows.push((packet.window, packet.record, packet.views.clone()));
    }
}

impl Drop for FrameAck {
    fn drop(&mut self) {
        let (mut done, clock) = (std::mem::take(self.done.get_mut()), self.uplink.clock());
        let shift = |span: &mut Span| {
            (span.start_s, span.end_s) = (span.start_s - clock.offset_s, span.end_s - clock.offset_s)
        };
        shift(&mut done.apply);
        for (_, window, views) in &mut done.windows {
            window.gpu_done_s -= clock.offset_s;
            let culls = views.iter_mut().map(|view| &mut view.cull).filter(|cull| cull.end_s != 0.0);
            culls.chain([&mut window.dispatch, &mut window.swap]).for_each(shift);
        }
        (done.clock_offset_s, done.round_trip_s) = (clock.offset_s, clock.round_trip_s);
        self.uplink.send(Lane::Frames, &Up::Done(done));
    }
}

/// One picture on its way from the readback actor to the master.
pub(super) struct ReturnedPicture {
    pub name: PictureName,
    pub readback: Readback,
    /// Of a region, only these are sent.
    pub rows: Option<Range<u32>>,
}

impl ReturnedPicture {
    pub fn send(self, uplink: &Uplink) {
        let picture = self.readback.take().and_then(|picture| {
            puffin::profile_scope!("pack picture");
            let (size_px, format) = (picture.size_px(), picture.format());
            let (rows, row_bytes) = (self.rows.unwrap_or(0..size_px.y), size_px.x as usize * format.bytes());
            let bytes =
                picture.bytes().get(rows.start as usize * row_bytes..rows.end as usize * row_bytes)?;
            for piece in wire::compress(bytes).chunks(PIECE_BYTES) {
                uplink.send(Lane::Pictures, &Up::Piece(self.name, piece.to_vec().into()));
            }
            Some((size_px.with_y(rows.end - rows.start), format))
        });
        uplink.send(Lane::Pictures, &Up::Picture(self.name, picture));
    }
}
