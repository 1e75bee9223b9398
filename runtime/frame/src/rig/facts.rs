//! What `check` says of calibrations, and of how a rig's projectors blend.

use std::path::Path;

use eyepoint_scenegraph::ProjectorMask;
use eyepoint_streaming::Loaders;
use eyepoint_streaming::calibration::{Frustum, Region, Warp};
use glam::UVec2;
use serde_json::{Value, json};

use super::blend_gamma::{self, gamma_of};
use super::projector::Calibrations;
use super::schema::ViewKeys;
use super::{Rig, ViewRig, overlaps};
use crate::spanned::Spanned;
use crate::toml_file::TomlFile;

/// How far from 1 the light in an overlap may be.
const MOST_ERROR: f32 = 0.08;

fn rounded(value: f32) -> f64 {
    (f64::from(value) * 100.0).round() / 100.0
}

/// None if no view is blended.
fn blend_facts(views: &[ViewRig], window_px: impl Fn(usize) -> UVec2) -> Option<Value> {
    views.iter().find(|view| view.correction.as_deref().is_some_and(overlaps::is_blended))?;
    let mask = |view: &ViewRig| {
        Some(
            json!({ "view": view.name, "gamma": rounded(gamma_of(view)), "gamma_from": view.blend_gamma_from? }),
        )
    };
    let pairs = overlaps::light_by_pair(&overlaps::sample(views, window_px), |view| gamma_of(&views[view]));
    let error = |light: &[f32; 2]| (1.0 - light[0]).max(light[1] - 1.0);
    let worst = pairs.iter().max_by(|a, b| error(&a.1).total_cmp(&error(&b.1)));
    let names = |pair: &[usize; 2]| pair.map(|view| views[view].name.as_str());
    let overlaps =
        pairs.iter().map(|(pair, light)| json!({ "views": names(pair), "light": light.map(rounded) }));
    let mut facts = json!({
        "masks": views.iter().filter_map(mask).collect::<Vec<_>>(),
        "overlaps": overlaps.collect::<Vec<_>>(),
        "sums_to_one": worst.map(|it| error(&it.1) <= MOST_ERROR),
    });
    if let Some((pair, light)) = worst.filter(|it| error(&it.1) > MOST_ERROR) {
        let ([a, b], [least, most]) = (names(pair), light.map(|it| it * 100.0));
        facts["warning"] = format!(
            "the masks do not sum to 1: the overlap of `{a}` and `{b}` gets {least:.0}% to {most:.0}% of the light; check `blend_gamma`, and that each mask belongs to its view's warp and frustum"
        )
        .into();
    }
    Some(facts)
}

impl Rig {
    /// None if no view is blended.
    pub fn blend_facts(&self) -> Option<Value> {
        blend_facts(&self.views, |window| self.windows[window].size_px)
    }
}

/// The views of a rig that names each blended region and says no more. Only the first 2D buffer's are among them,
/// since the file does not say where buffers lie.
fn views_of(regions: Vec<Region>, loaders: &Loaders) -> Vec<ViewRig> {
    let (file, keys, mut paths) = (TomlFile::new("", ""), ViewKeys::default(), Vec::new());
    let mut calibrations = Calibrations::new(&file, Path::new(""), loaders, &mut paths);
    let is_placed = |region: &Region| match region.warp.as_ref().and_then(|it| it.buffer) {
        Some(buffer) => buffer.place == 0,
        None => region.frustum.is_some() && region.screen_with_no_eye.is_none(),
    };
    let view = |region: Region| {
        let name = Spanned::new(0..0, region.id.clone());
        let projector =
            calibrations.projector_of(&name, &keys, Region { ignored: Vec::new(), ..region }).ok()?;
        ViewRig::read(&file, &name, &keys, 0, projector).ok()
    };
    regions.into_iter().filter(|it| it.blend.is_some() && is_placed(it)).filter_map(view).collect()
}

fn warp_facts(warp: &Warp) -> Value {
    json!({ "grid": warp.grid.to_array(), "read_as": warp.meaning })
}

fn region_facts(region: &Region) -> Value {
    let size = |(mask, _): &(ProjectorMask, _)| mask.high.size_px.to_array();
    let bits = |(mask, _): &(ProjectorMask, _)| if mask.low.is_some() { 16 } else { 8 };
    let warp = region.warp.as_ref();
    json!({
        "id": region.id,
        "size_px": region.size_px.to_array(),
        "buffer_px": warp.and_then(|it| it.buffer).map(|it| it.size_px.to_array()),
        "frustum": region.frustum,
        "warp": warp.map(warp_facts),
        "interpolation": warp.map(|_| region.interpolation),
        "needs_offset": region.screen_with_no_eye.is_some().then_some(true),
        "blend_px": region.blend.as_ref().map(size),
        "blend_bits": region.blend.as_ref().map(bits),
        "black_mask_px": region.black_mask.as_ref().map(size),
        "black_mask_bits": region.black_mask.as_ref().map(bits),
        "ignored": (!region.ignored.is_empty()).then_some(&region.ignored),
        "refused": region.refusal,
    })
}

/// What a calibration file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CalibrationKind {
    /// Several projectors.
    Regions,
    /// One projector's warp.
    Warp,
    /// One projector's frustum.
    Frustum,
}

impl CalibrationKind {
    /// By the loader that claims it.
    pub fn of(path: &Path, loaders: &Loaders) -> Option<Self> {
        (loaders.find::<Vec<Region>>(path).map(|_| Self::Regions))
            .or_else(|| loaders.find::<Warp>(path).map(|_| Self::Warp))
            .or_else(|| loaders.find::<Frustum>(path).map(|_| Self::Frustum))
    }

    /// What such a file holds, as `eyepoint check` prints it.
    pub fn facts(self, path: &Path, loaders: &Loaders) -> Result<Value, String> {
        Ok(match self {
            Self::Regions => {
                let regions = loaders.load::<Vec<Region>>(path, &mut Vec::new())?;
                let mut facts = json!({ "regions": regions.iter().map(region_facts).collect::<Vec<_>>() });
                // A region's warp fills its viewport, whatever the size.
                let (mut views, window_px) = (views_of(regions, loaders), |_| UVec2::ONE);
                blend_gamma::choose(&mut views, window_px);
                if let Some(blend) = blend_facts(&views, window_px) {
                    facts["blend"] = blend;
                }
                facts
            }
            Self::Warp => warp_facts(&loaders.load::<Warp>(path, &mut Default::default())?),
            Self::Frustum => json!({ "frustum": loaders.load::<Frustum>(path, &mut ())? }),
        })
    }
}
