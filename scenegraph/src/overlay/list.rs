//! 2D drawing as triangles, whose edges fade over one pixel so that they need no MSAA.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec4};
use serde::{Deserialize, Serialize};

use super::Canvas;
use crate::AssetId;

/// The font's atlas has a cell for each Latin-1 character, this many each way.
pub const GLYPH_CELLS: u32 = 16;
/// A sharper corner is cut short of this many half widths.
const LONGEST_MITRE: f32 = 4.0;

/// Matches `overlay.glsl`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct OverlayVertex {
    pub(super) pixel: Vec2,
    pub(super) uv: Vec2,
    pub(super) color: Vec4,
    /// From the middle of the clip, in its own axes; and its half size, which is 0 if there is none.
    pub(super) in_clip: Vec2,
    pub(super) clip_half: Vec2,
    pub(super) clip_radius: f32,
    /// 0 for a flat colour, 1 for the font, 2 for the batch's image.
    pub(super) paint: f32,
    pub(super) spare: Vec2,
}

/// Vertices that can be drawn by one call.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct OverlayBatch {
    /// The image that they show, if any does.
    pub image: Option<AssetId>,
    /// Where they start. They end where the next batch starts.
    pub first: usize,
}

/// One surface's drawing as plain data.
#[derive(Default, Serialize, Deserialize)]
pub struct OverlayList {
    /// Three a triangle, in drawing order.
    #[serde(with = "crate::serde_pod")]
    pub vertices: Vec<OverlayVertex>,
    /// The first starts at 0.
    pub batches: Vec<OverlayBatch>,
    /// The outline being drawn, in pixels.
    #[serde(skip)]
    pub(super) outline: Vec<Vec2>,
    #[serde(skip)]
    corners: Vec<u32>,
    #[serde(skip)]
    triangulator: earcut::Earcut<f32>,
}

impl std::fmt::Debug for OverlayList {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("OverlayList").field("batches", &self.batches).finish_non_exhaustive()
    }
}

/// The step from an outline's point that lies 1 to the right of both its edges, on a screen whose y is down.
fn mitre(outline: &[Vec2], at: usize, is_closed: bool) -> Vec2 {
    let count = outline.len();
    let normal =
        |from: usize| (outline[(from + 1) % count] - outline[from % count]).normalize_or_zero().perp();
    let (before, after) = match at {
        0 if !is_closed => (normal(0), normal(0)),
        _ if !is_closed && at + 1 == count => (normal(at - 1), normal(at - 1)),
        _ => (normal(at + count - 1), normal(at)),
    };
    ((before + after) / (1.0 + before.dot(after)).max(1e-6)).clamp_length_max(LONGEST_MITRE)
}

impl OverlayList {
    /// Appends to this list.
    pub fn canvas(&mut self) -> Canvas<'_> {
        Canvas::new(self)
    }

    /// Whether each batch lies within the vertices, as GL is told that it does.
    pub fn is_sound(&self) -> bool {
        self.batches.iter().map(|batch| batch.first).chain([self.vertices.len()]).is_sorted()
    }

    /// Leaves it with no drawing.
    pub fn clear(&mut self) {
        self.vertices.clear();
        self.batches.clear();
    }

    /// Takes another's drawing, keeping its own memory.
    pub fn copy_from(&mut self, other: &Self) {
        self.vertices.clone_from(&other.vertices);
        self.batches.clone_from(&other.batches);
    }

    /// Draws another's drawing over its own.
    pub(crate) fn append(&mut self, other: &Self) {
        let start = self.vertices.len();
        self.batches.extend(other.batches.iter().map(|it| OverlayBatch { first: start + it.first, ..*it }));
        self.vertices.extend_from_slice(&other.vertices);
    }

    pub(super) fn begin(&mut self, image: Option<AssetId>) {
        if self.batches.last().is_none_or(|last| image.is_some() && last.image != image) {
            self.batches.push(OverlayBatch { image, first: self.vertices.len() });
        }
    }

    /// Drops repeated points. False if too few are left, or one is not finite.
    fn tidy(&mut self, is_closed: bool) -> bool {
        let is_same = |a: Vec2, b: Vec2| a.distance_squared(b) < 1e-6;
        self.outline.dedup_by(|a, b| is_same(*a, *b));
        if is_closed
            && self.outline.len() > 1
            && is_same(self.outline[0], self.outline[self.outline.len() - 1])
        {
            self.outline.pop();
        }
        self.outline.len() > 1 + usize::from(is_closed) && self.outline.iter().all(|point| point.is_finite())
    }

    /// A strip along the outline, between two distances from it, each with its opacity.
    fn band(
        &mut self,
        is_closed: bool,
        sides: [(f32, f32); 2],
        vertex: &impl Fn(Vec2, f32) -> OverlayVertex,
    ) {
        let count = self.outline.len();
        for from in 0..count - usize::from(!is_closed) {
            let [[a, b], [c, d]] = [from, (from + 1) % count].map(|at| {
                let (point, step) = (self.outline[at], mitre(&self.outline, at, is_closed));
                sides.map(|(distance, opacity)| vertex(point + step * distance, opacity))
            });
            self.vertices.extend([a, b, d, a, d, c]);
        }
    }

    /// Fills the outline, which may be concave. `vertex` is given a pixel and an opacity.
    pub(super) fn fill(&mut self, vertex: impl Fn(Vec2, f32) -> OverlayVertex) {
        if !self.tidy(true) {
            return;
        }
        let first = self.outline[0];
        let inwards = 0.5
            * self
                .outline
                .windows(2)
                .map(|edge| (edge[0] - first).perp_dot(edge[1] - first))
                .sum::<f32>()
                .signum();
        self.triangulator.earcut(self.outline.iter().map(Vec2::to_array), &[], &mut self.corners);
        let inner = |&at: &u32| self.outline[at as usize] + mitre(&self.outline, at as usize, true) * inwards;
        self.vertices.extend(self.corners.iter().map(|at| vertex(inner(at), 1.0)));
        self.band(true, [(inwards, 1.0), (-inwards, 0.0)], &vertex);
    }

    /// Draws along the outline. What is thinner than a pixel is drawn fainter instead.
    pub(super) fn stroke(
        &mut self,
        width_px: f32,
        is_closed: bool,
        vertex: impl Fn(Vec2, f32) -> OverlayVertex,
    ) {
        if self.tidy(is_closed) && width_px > 0.0 {
            let (core, opacity) = ((width_px.max(1.0) - 1.0) / 2.0, width_px.min(1.0));
            let edges = [(-core - 1.0, 0.0), (-core, opacity), (core, opacity), (core + 1.0, 0.0)];
            edges.windows(2).for_each(|pair| self.band(is_closed, [pair[0], pair[1]], &vertex));
        }
    }
}
