//! Projectors' calibrations, as loaders give them to a rig.

mod warp;

use std::path::PathBuf;
use std::sync::Arc;

use eyepoint_scenegraph::ProjectorMask;
use glam::{DVec3, UVec2};
pub use warp::{Buffer, Node, Warp, WarpEye, WarpMaps, share_of};

use crate::Loadable;

/// In the terms of a rig's view.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
#[expect(missing_docs, reason = "these are the rig's keys, and the edges are measured outwards")]
pub struct Frustum {
    pub heading_deg: f64,
    pub pitch_deg: f64,
    pub roll_deg: f64,
    pub left_deg: f64,
    pub right_deg: f64,
    pub up_deg: f64,
    pub down_deg: f64,
    pub offset_m: [f64; 3],
}

impl Frustum {
    /// From a file's angles, in which down is negative, and so is left unless it would then pass right.
    pub fn from_angles(
        [heading_deg, pitch_deg, roll_deg]: [f64; 3],
        [left, right_deg, down, up_deg]: [f64; 4],
        offset_m: DVec3,
    ) -> Self {
        let outward = |first: f64, second: f64| if first < second { -first } else { first };
        let (left_deg, down_deg) = (outward(left, right_deg), outward(down, up_deg));
        Self {
            heading_deg,
            pitch_deg,
            roll_deg,
            left_deg,
            right_deg,
            up_deg,
            down_deg,
            offset_m: offset_m.into(),
        }
    }
}

/// For each place on a projector, the point of the screen that it lights.
pub trait Screen: std::fmt::Debug + Send + Sync {
    /// The frustum from `eye_m`, in the cab's axes, that just holds the points, and the warp of its picture.
    fn seen_from(&self, eye_m: DVec3) -> Result<(Frustum, Warp), String>;
}

/// One projector.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Region {
    pub id: String,
    pub size_px: UVec2,
    pub frustum: Option<Frustum>,
    pub warp: Option<Warp>,
    /// The word for how the warp runs between its nodes.
    pub interpolation: &'static str,
    /// If the file measures the screen from some other place and gives no eyepoint. The warp is then from that place.
    pub screen_with_no_eye: Option<Arc<dyn Screen>>,
    /// With the gamma that it is encoded in, if the file says.
    pub blend: Option<(ProjectorMask, Option<f32>)>,
    /// The beta map, likewise.
    pub black_mask: Option<(ProjectorMask, Option<f32>)>,
    /// What the file says of it that is not applied.
    pub ignored: Vec<String>,
    /// Why no view can take its frustum, though the file's other regions are sound.
    pub refusal: Option<&'static str>,
}

/// The context gathers each other file that is read for it, even one that cannot be.
impl Loadable for Vec<Region> {
    type Context = Vec<PathBuf>;
    const NOUN: &'static str = "calibration";
}

/// The context is what the rig says of the file.
impl Loadable for Warp {
    type Context = (Option<WarpMaps>, WarpEye);
    const NOUN: &'static str = "warp";
}

impl Loadable for Frustum {
    type Context = ();
    const NOUN: &'static str = "frustum";
}

impl Loadable for ProjectorMask {
    type Context = ();
    const NOUN: &'static str = "mask";
}
