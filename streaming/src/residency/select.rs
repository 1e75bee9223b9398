//! Which bricks of a pyramid some views need.

use eyepoint_scenegraph::{BrickLayout, PagedInView};
use glam::{DMat3, DVec3, UVec3};

/// A brick's level and its place in that level's grid.
pub(super) type Brick = (u32, UVec3);

/// Each step costs a volume about a sixth of its sharpness.
const BIAS_STEP: f32 = 0.25;
/// Lighting looks a little way beyond what is in view.
const MARGIN_VOXELS: f64 = 2.0;

/// Every place in a grid, x first.
pub(super) fn places(grid: UVec3) -> impl Iterator<Item = UVec3> {
    (0..grid.element_product())
        .map(move |at| UVec3::new(at % grid.x, at / grid.x % grid.y, at / grid.x / grid.y))
}

/// A sighting, in the coordinates of the finest level's voxels.
struct Eye {
    /// From a voxel to its place relative to the apex, and on to clip x, y and w.
    offset_m: DVec3,
    axes_m: DMat3,
    clip_from_world: DMat3,
    apex: DVec3,
    near_m: f64,
    /// Times a range, it gives the finest voxels that a pixel spans there.
    voxels_per_m: f64,
}

impl Eye {
    fn new(layout: &BrickLayout, sighting: &PagedInView) -> Self {
        // A volume fills a cube about the origin, and an image hangs from the top left of a card.
        let (corner, signs) = match layout.is_flat {
            true => (DVec3::new(-0.5, 0.5, 0.0), DVec3::new(1.0, -1.0, 1e-6)),
            false => (DVec3::splat(-0.5), DVec3::ONE),
        };
        let (view, placed) = (&sighting.view, sighting.world_from_local);
        let axes_m = placed.matrix3 * DMat3::from_diagonal(signs / layout.size.as_dvec3());
        let offset_m = placed.transform_point3(corner) - view.apex;
        let voxel_m = [0, 1, 2].map(|axis| axes_m.col(axis).length()).into_iter().fold(0.0, f64::max);
        let voxel_m = if layout.is_flat { voxel_m * 2.0 } else { voxel_m };
        let (clip_from_world, apex) = (view.world_from_screen.inverse(), axes_m.inverse() * -offset_m);
        Self {
            offset_m,
            axes_m,
            clip_from_world,
            apex,
            near_m: view.near_m,
            voxels_per_m: view.pixel_rad / voxel_m,
        }
    }

    /// The finest level that any pixel asks for within a box, as in `paged.glsl`. `None` out of view.
    fn level_in(&self, low: DVec3, high: DVec3) -> Option<f64> {
        let corners = [0, 1, 2, 3, 4, 5, 6, 7].map(|corner| {
            let voxel = DVec3::select([1, 2, 4].map(|bit| corner & bit != 0).into(), high, low);
            self.clip_from_world * (self.axes_m * voxel + self.offset_m)
        });
        let planes =
            [DVec3::X, DVec3::NEG_X, DVec3::Y, DVec3::NEG_Y, DVec3::ZERO].map(|side| side + DVec3::Z);
        let is_outside = planes.iter().any(|plane| corners.iter().all(|corner| corner.dot(*plane) < 0.0));
        let range_m = (self.axes_m * self.apex.max(low).min(high) + self.offset_m).length().max(self.near_m);
        (!is_outside).then(|| (range_m * self.voxels_per_m).log2())
    }
}

/// The bricks that the views need, coarsest first, and the bias that keeps them to `most`.
pub(super) fn select(layout: &BrickLayout, sightings: &[PagedInView], most: usize) -> (Vec<Brick>, f32) {
    let eyes: Vec<_> = sightings.iter().map(|sighting| Eye::new(layout, sighting)).collect();
    let level_in = |(level, at): Brick| {
        let (side, margin) = (f64::from(layout.side << level), MARGIN_VOXELS * f64::from(1 << level));
        let (low, high) = (
            at.as_dvec3() * side - margin,
            ((at + 1).as_dvec3() * side).min(layout.size.as_dvec3()) + margin,
        );
        eyes.iter().filter_map(|eye| eye.level_in(low, high)).reduce(f64::min)
    };
    let root = (layout.levels() - 1, UVec3::ZERO);
    let mut bias = 0.0;
    loop {
        let (mut wanted, mut next) = (vec![(root, level_in(root))], 0);
        while let Some(&((level, at), finest)) = wanted.get(next).filter(|_| wanted.len() <= most) {
            if level > 0 && finest.is_some_and(|finest| finest + f64::from(bias) < f64::from(level)) {
                let children = places(UVec3::splat(2))
                    .map(|corner| at * 2 + corner)
                    .filter(|it| it.cmplt(layout.grid(level - 1)).all());
                wanted.extend(
                    children
                        .map(|at| ((level - 1, at), level_in((level - 1, at))))
                        .filter(|it| it.1.is_some()),
                );
            }
            next += 1;
        }
        // The limit is for a pose so degenerate that no bias helps.
        if wanted.len() <= most || bias > 64.0 {
            return (wanted.into_iter().take(most).map(|it| it.0).collect(), bias);
        }
        bias += BIAS_STEP;
    }
}
