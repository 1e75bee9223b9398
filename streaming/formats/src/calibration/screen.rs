//! The points of a screen that a projector lights, and the warp that they give from an eyepoint.

use eyepoint_scenegraph::Attitude;
use eyepoint_streaming::calibration::{Node, Screen, Warp, share_of};
use glam::{DVec2, DVec3, Vec3};

use super::Frustum;
use super::interpolation::Interpolation;
use super::pfm::Grid;

/// For each place on a projector, the point that it lights, in metres and in the cab's axes.
#[derive(Debug)]
pub(super) struct ScreenPoints(pub(super) Grid, pub(super) Interpolation);

/// Each point's tangents to the right and up, or NaN if it is behind.
fn tangents(frustum: Frustum) -> impl Fn(Vec3) -> DVec2 {
    let turn = Attitude::deg(frustum.heading_deg, frustum.pitch_deg, frustum.roll_deg).rotation().inverse();
    move |point| {
        let seen = turn * (point.as_dvec3() - DVec3::from(frustum.offset_m));
        if seen.z < 0.0 { seen.truncate() / -seen.z } else { DVec2::NAN }
    }
}

impl Screen for ScreenPoints {
    fn seen_from(&self, eye_m: DVec3) -> Result<(Frustum, Warp), String> {
        let Self(grid, interpolation) = self;
        // A spline bulges past its nodes.
        let parts =
            if *interpolation == Interpolation::Smooth && grid.size.max_element() <= 64 { 8 } else { 1 };
        let size = (grid.size - 1) * parts + 1;
        let points = (0..size.y).flat_map(|y| {
            (0..size.x)
                .map(move |x| interpolation.sample(grid, glam::UVec2::new(x, y).as_vec2() / parts as f32))
        });
        let ahead: DVec3 =
            points.clone().filter_map(|point| (point.as_dvec3() - eye_m).try_normalize()).sum();
        let attitude =
            [ahead.x.atan2(-ahead.z), ahead.y.atan2(ahead.x.hypot(ahead.z)), 0.0].map(f64::to_degrees);
        let (low, high) = points
            .map(tangents(Frustum::from_angles(attitude, [0.0; 4], eye_m)))
            .filter(|it| it.is_finite())
            .fold((DVec2::MAX, DVec2::MIN), |(low, high), it| (low.min(it), high.max(it)));
        let edges = [low.x, high.x, low.y, high.y].map(|it| it.atan().to_degrees());
        let frustum = Frustum::from_angles(attitude, edges, eye_m);
        Ok((frustum, self.seen_through(frustum)?))
    }
}

impl ScreenPoints {
    /// The warp of a frustum's picture.
    pub(super) fn seen_through(&self, frustum: Frustum) -> Result<Warp, String> {
        let Self(grid, interpolation) = self;
        let corner = |x: f64, y: f64| DVec2::new(x, y).map(|angle| angle.to_radians().tan());
        let (first, last) =
            (corner(-frustum.left_deg, frustum.up_deg), corner(frustum.right_deg, -frustum.down_deg));
        let seen = tangents(frustum);
        Warp::of_interpolated(grid.size, "points", |at| {
            let source = (seen(interpolation.sample(grid, at)) - first) / (last - first);
            Node::new(share_of(at, grid.size), source.as_vec2())
        })
    }
}
