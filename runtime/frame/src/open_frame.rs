//! What is known of a frame until its record is closed.

use eyepoint_profiling::{BlameContext, FrameRecord};

use crate::timing::Plan;

/// A frame that is on its way.
pub(super) struct OpenFrame {
    pub record: FrameRecord,
    pub plan: Plan,
    pub blame_context: BlameContext,
    /// The windows that were locked when it began, and stayed so.
    pub partners: u64,
    /// The windows that still have its packets.
    pub out: u64,
    /// The windows whose feedback is still to come.
    pub unreported: u64,
    /// When the last partner was shown, as the display system reports.
    pub reported_s: Option<f64>,
    /// When its partners were seen to be done.
    pub done_s: Option<f64>,
}
