use bevy_ecs::prelude::*;

/// The frame being made. All views share it.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Frame {
    /// Counts from 0.
    pub number: u64,
    /// When this frame is predicted to be shown, counted from the first one. Pose the world for
    /// this instant. It keeps true time when frames are missed.
    pub time_s: f64,
    /// Since the previous frame's `time_s`; 0 in the first frame.
    pub delta_s: f64,
}
