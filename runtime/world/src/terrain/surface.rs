//! The one true ground: the finest file's triangles, raised by the geoid and shaped by footprints.
//! Tiles approach it, and queries are answered from it.

use std::sync::Arc;

use eyepoint_formats::elevation::{Area, Place, geodetic};
use eyepoint_scenegraph::{BoundingSphere, Earth, Geodetic, PlacedFootprint, Segment};
use glam::{DAffine3, DVec2, DVec3, FloatExt, Vec3Swizzles, Vec4};

use super::mosaic::{Absent, Mosaic, Probe};
use super::sheet::on_triangles;

/// A footprint, ready to be applied.
pub(super) struct Edit {
    pub placed_footprint: PlacedFootprint,
    local_from_world: DAffine3,
    /// Both hold all that it changes.
    pub area: Area,
    pub sphere: BoundingSphere,
}

impl Edit {
    pub fn new(placed_footprint: PlacedFootprint) -> Self {
        let corners = placed_footprint
            .footprint
            .outline_m
            .iter()
            .map(|it| placed_footprint.world_from_local.transform_point3(DVec3::new(it.x, 0.0, it.y)));
        let (sphere, scale) = (
            BoundingSphere::around(corners.clone()),
            placed_footprint.world_from_local.matrix3.x_axis.length(),
        );
        let margin_m = placed_footprint.footprint.margin_m.max(0.0) * scale + 1.0;
        let place = |position: DVec3| {
            DVec2::new(Geodetic::of(position).longitude_deg, Geodetic::of(position).latitude_deg)
        };
        let middle = Area { low: place(sphere.centre), high: place(sphere.centre) };
        let Area { low, high } = Area::around(corners.map(|it| middle.unwrapped(place(it))));
        let margin_deg =
            (1.1 * margin_m / geodetic(middle.low, 0.0).metres_a_degree()).min(DVec2::splat(180.0));
        Self {
            local_from_world: placed_footprint.world_from_local.inverse(),
            area: Area { low: low - margin_deg, high: high + margin_deg },
            sphere: BoundingSphere { radius_m: sphere.radius_m + margin_m, ..sphere },
            placed_footprint,
        }
    }

    /// The height of its plane at a place, and how far outside its outline that is. Inside, it is 0.
    pub fn meet(&self, place: Place) -> (f64, f64) {
        let foot = geodetic(place, 0.0);
        let (start, up) = (
            self.local_from_world.transform_point3(foot.position()),
            self.local_from_world.matrix3 * foot.up(),
        );
        let (height_m, outline) = (-start.y / up.y, &self.placed_footprint.footprint.outline_m);
        let (point, mut is_inside, mut nearest) = ((start + up * height_m).xz(), false, f64::INFINITY);
        for (&a, &b) in outline.iter().zip(outline.iter().cycle().skip(1)) {
            is_inside ^= (a.y > point.y) != (b.y > point.y)
                && point.x < a.x + (b.x - a.x) * (point.y - a.y) / (b.y - a.y);
            nearest = nearest
                .min(Segment { from: a.extend(0.0), to: b.extend(0.0) }.distance_squared(point.extend(0.0)));
        }
        (height_m, if is_inside { 0.0 } else { nearest.sqrt() })
    }

    fn is_covered(&self, place: Place) -> bool {
        let [from, to] = [12_000.0, -12_000.0].map(|height_m| geodetic(place, height_m).position());
        let shapes = &self.placed_footprint.shapes;
        shapes.is_empty()
            || shapes.iter().any(|(local_from_world, shape)| {
                shape.cross(&Segment { from, to }, local_from_world).is_some()
            })
    }
}

/// The ground at one place.
#[derive(Clone, Copy, Debug)]
pub(super) struct Spot {
    /// Above the ellipsoid.
    pub height_m: f64,
    /// What the geoid has added to the file's height.
    pub lift_m: f64,
    pub is_void: bool,
    pub is_cut: bool,
    /// From 0, where no footprint flattens it, to 1.
    pub flatness: f64,
    /// The raster that it comes from, and its place in that grid.
    pub source: (usize, DVec2),
}

pub(super) struct Surface {
    pub heights: Arc<Mosaic<f32>>,
    pub imagery: Arc<Mosaic<[u8; 4]>>,
    pub earth: Earth,
    /// Whether heights are above the ellipsoid already, in files that do not say.
    pub is_ellipsoidal: bool,
    pub edits: Vec<Edit>,
}

impl Probe<'_, f32> {
    /// A file's own height, and whether that is a filled void.
    #[inline]
    fn in_raster(&mut self, number: usize, at: DVec2) -> Result<Option<(f64, bool)>, Absent> {
        Ok(self.sheet(number, at)?.map(|(sheet, at)| sheet.height(at)).filter(|it| !it.0.is_nan()))
    }

    /// Beyond a raster's outermost samples, a cell takes its outer corners from the rasters there that share its datum.
    fn on_the_border(&mut self, number: usize, at: DVec2) -> Result<f64, Absent> {
        let (mosaic, mut heights_m) = (self.mosaic, [0.0; 4]);
        let raster = &mosaic.rasters[number];
        for (height_m, step) in heights_m.iter_mut().zip([DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::ONE]) {
            let corner = at.floor() + step;
            let others = raster
                .place_of(corner)
                .filter(|_| !raster.covers(corner))
                .into_iter()
                .flat_map(|it| mosaic.covering(it))
                .filter(|it| {
                    (mosaic.rasters[it.0].is_ellipsoidal == Some(true))
                        == (raster.is_ellipsoidal == Some(true))
                });
            for (number, at) in others.chain([(number, corner)]) {
                if let Some(found) = self.in_raster(number, at)? {
                    *height_m = found.0;
                    break;
                }
            }
        }
        Ok(on_triangles(heights_m, at.fract_gl()))
    }

    /// From the finest file that has a height there, or else the finest that has a filled void.
    #[inline]
    pub fn spot(&mut self, place: Place) -> Result<Option<Spot>, Absent> {
        let (mosaic, mut filled) = (self.mosaic, None);
        for (number, at) in mosaic.covering(place) {
            let Some((mut height_m, is_void)) = self.in_raster(number, at)? else { continue };
            if at.min_element() < -1e-6
                || at.cmpgt((mosaic.rasters[number].header.size - 1).as_dvec2() + 1e-6).any()
            {
                height_m = self.on_the_border(number, at)?;
            }
            let spot =
                Spot { height_m, lift_m: 0.0, is_void, is_cut: false, flatness: 0.0, source: (number, at) };
            if !is_void {
                return Ok(Some(spot));
            }
            filled.get_or_insert(spot);
        }
        Ok(filled)
    }
}

impl Probe<'_, [u8; 4]> {
    /// Finer pictures over coarser ones. It must be a probe that waits.
    pub fn color(&mut self, place: Place) -> Vec4 {
        let mut sum = Vec4::ZERO;
        for (number, at) in self.mosaic.covering(place) {
            if sum.w < 254.5
                && let Ok(Some((sheet, at))) = self.sheet(number, at)
            {
                sum += sheet.color(at) * (1.0 - sum.w / 255.0);
            }
        }
        sum
    }
}

impl Surface {
    #[inline]
    pub fn spot(&self, probe: &mut Probe<f32>, place: Place) -> Result<Option<Spot>, Absent> {
        let Some(mut spot) = probe.spot(place)? else { return Ok(None) };
        if !self.heights.rasters[spot.source.0].is_ellipsoidal.unwrap_or(self.is_ellipsoidal) {
            spot.lift_m = self.earth.sea_level_m(place.y, place.x);
            spot.height_m += spot.lift_m;
        }
        for edit in self.edits.iter().filter(|edit| edit.area.contains(place)) {
            let (footprint, (plane_m, outside_m)) = (&edit.placed_footprint.footprint, edit.meet(place));
            spot.is_cut |= footprint.cuts && outside_m == 0.0 && edit.is_covered(place);
            // One footprint's margin must not bury the inside of another.
            if footprint.flattens && plane_m.is_finite() && (spot.flatness < 1.0 || outside_m == 0.0) {
                let nearness = (1.0 - outside_m / footprint.margin_m.max(1e-3)).max(0.0);
                let weight = nearness * nearness * (3.0 - 2.0 * nearness);
                (spot.height_m, spot.flatness) =
                    (spot.height_m.lerp(plane_m, weight), spot.flatness.max(weight));
                spot.is_void &= weight < 1.0;
            }
        }
        Ok(Some(spot))
    }
}
