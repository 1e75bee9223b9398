//! A view's calibration keys, and the files that they name.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use eyepoint_scenegraph::{CorrectionData, Error, Levels, ProjectorMask};
use eyepoint_streaming::calibration::{Buffer, Frustum, Region, Warp, WarpEye, WarpMaps};
use eyepoint_streaming::{Loadable, Loaders};

use super::schema::ViewKeys;
use super::shape::placement;
use crate::spanned::Spanned;
use crate::toml_file::{Given, TomlFile};

const DEFAULT_GAMMA: f64 = 2.2;
const MOST_BLACK_LEVEL: f64 = 0.5;

pub(super) const WARP_MAPS: [(&str, WarpMaps); 2] =
    [("sources", WarpMaps::Sources), ("targets", WarpMaps::Targets)];

pub(super) const WARP_EYES: [(&str, WarpEye); 3] =
    [("left", WarpEye::Left), ("right", WarpEye::Right), ("mono", WarpEye::Mono)];

/// Reads the files that a rig names.
pub(super) struct Calibrations<'a> {
    file: &'a TomlFile,
    folder: &'a Path,
    loaders: &'a Loaders,
    archives: HashMap<PathBuf, Vec<Region>>,
    /// Every file that was tried.
    pub paths: &'a mut Vec<PathBuf>,
}

/// What settled the gamma of a blend mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum GammaFrom {
    Rig,
    Mpcdi,
    Overlaps,
    Default,
}

#[derive(Default)]
pub(super) struct Projector {
    /// With the key that gave it.
    pub frustum: Option<Spanned<Frustum>>,
    pub correction: Option<Arc<CorrectionData>>,
    /// If it has a blend mask.
    pub blend_gamma_from: Option<GammaFrom>,
    pub buffer: Option<Buffer>,
}

impl<'a> Calibrations<'a> {
    pub fn new(
        file: &'a TomlFile,
        folder: &'a Path,
        loaders: &'a Loaders,
        paths: &'a mut Vec<PathBuf>,
    ) -> Self {
        Self { file, folder, loaders, archives: HashMap::new(), paths }
    }

    fn load<T: Loadable>(
        &mut self,
        given: &Given<String>,
        context: &mut T::Context,
    ) -> Result<Option<T>, Error> {
        let Some(given) = given else { return Ok(None) };
        let path = self.folder.join(given.get_ref());
        self.paths.push(path.clone());
        self.loaders.load(&path, context).map(Some).map_err(|why| self.file.error(given, why))
    }

    /// The one that `region` names, the only one, or the one named as the view is.
    fn region(&mut self, view: &Spanned<String>, keys: &ViewKeys) -> Result<Option<Region>, Error> {
        let Some(given) = &keys.mpcdi else { return Ok(None) };
        let path = PathBuf::from(given.get_ref());
        if !self.archives.contains_key(&path) {
            let mut beside = Vec::new();
            let regions = self.load::<Vec<Region>>(&keys.mpcdi, &mut beside);
            self.paths.append(&mut beside);
            self.archives.insert(path.clone(), regions?.unwrap_or_default());
        }
        let regions = &self.archives[&path];
        let place = match (&keys.region, regions.len()) {
            (None, 1) => 0,
            (region, _) => self.file.lookup(
                region.as_ref().unwrap_or(view),
                "region",
                regions.iter().map(|it| it.id.as_str()),
            )?,
        };
        Ok(Some(regions[place].clone()))
    }

    /// Keys that name single files win over what an MPCDI region has.
    pub fn projector(&mut self, view: &Spanned<String>, keys: &ViewKeys) -> Result<Projector, Error> {
        let file = self.file;
        for (key, given, needed, has) in [
            ("region", &keys.region, "mpcdi", &keys.mpcdi),
            ("warp_maps", &keys.warp_maps, "warp", &keys.warp),
            ("warp_eye", &keys.warp_eye, "warp", &keys.warp),
        ] {
            if let (Some(given), None) = (given, has) {
                return Err(file.error(given, format!("`{key}` needs `{needed}`; add that, or remove this")));
            }
        }
        let region = self.region(view, keys)?;
        self.projector_of(view, keys, region.unwrap_or_default())
    }

    /// With a region that has been read already.
    pub fn projector_of(
        &mut self,
        view: &Spanned<String>,
        keys: &ViewKeys,
        mut region: Region,
    ) -> Result<Projector, Error> {
        let (file, key) = (self.file, keys.mpcdi.as_ref().unwrap_or(view));
        let in_region = |why: &str| file.error(key, format!("region `{}`: {why}", region.id));
        if let Some(why) = region.refusal.filter(|_| keys.frustum.is_none()) {
            return Err(in_region(why));
        } else if !region.ignored.is_empty() {
            log::warn!("{}", in_region(&format!("these are ignored: {}", region.ignored.join(", "))));
        }
        if let Some(screen) = region.screen_with_no_eye.as_ref().filter(|_| keys.warp.is_none()) {
            if keys.offset_m.is_some() {
                let (offset_m, turn) = placement(file, keys)?;
                let (frustum, warp) =
                    screen.seen_from(turn.inverse() * offset_m).map_err(|why| in_region(&why))?;
                // The view adds its own offset.
                (region.frustum, region.warp) = (Some(Frustum { offset_m: [0.0; 3], ..frustum }), Some(warp));
            } else {
                log::warn!(
                    "{}",
                    in_region(
                        "its origin is not the eyepoint; give the eye's place from there as `offset_m`"
                    )
                );
            }
        }
        let maps = file.word(&keys.warp_maps, "warp_maps", &WARP_MAPS)?;
        let eye = file.word(&keys.warp_eye, "warp_eye", &WARP_EYES)?;
        let warp = self.load::<Warp>(&keys.warp, &mut (maps, eye.unwrap_or_default()))?.or(region.warp);
        let [(blend, blend_gamma), (black, black_gamma)] = [
            self.load::<ProjectorMask>(&keys.blend, &mut ())?.map(|mask| (mask, None)).or(region.blend),
            self.load::<ProjectorMask>(&keys.black_mask, &mut ())?
                .map(|mask| (mask, None))
                .or(region.black_mask),
        ]
        .map(|it| it.map_or((None, None), |(mask, gamma)| (Some(mask), gamma)));
        let frustum = self.load::<Frustum>(&keys.frustum, &mut ())?.or(region.frustum);
        let frustum = frustum.map(|it| Spanned::new(keys.frustum.as_ref().unwrap_or(key).span(), it));

        let gamma = file.number(&keys.gamma, "gamma", 0.5..=4.0)?.unwrap_or(DEFAULT_GAMMA) as f32;
        let (mask_gamma, black_gamma, from) =
            match (file.number(&keys.blend_gamma, "blend_gamma", 0.1..=4.0)?, blend_gamma) {
                (Some(given), _) => (given as f32, None, GammaFrom::Rig),
                (None, Some(embedded)) => (embedded, black_gamma, GammaFrom::Mpcdi),
                (None, None) => (1.0, black_gamma, GammaFrom::Default),
            };
        let black_level = self.black_level(keys, black.as_ref())?;
        let is_rescaled = keys.size.is_some() && !keys.offscreen;
        if warp.is_none() && blend.is_none() && black_level == 0.0 && !is_rescaled {
            return Ok(Projector { frustum, ..Projector::default() });
        } else if keys.offscreen {
            return Err(file.error(view, format!("view `{view}` is offscreen, so it has no projector; remove its warp, blend and black level")));
        }
        let Warp { mesh, spans_aspect, buffer, .. } = warp.unwrap_or_else(Warp::identity);
        let levels = Levels { gamma, mask_gamma, black_gamma, black_level, spans_aspect };
        Ok(Projector {
            frustum,
            buffer,
            blend_gamma_from: blend.is_some().then_some(from),
            correction: Some(Arc::new(CorrectionData { mesh, masks: [blend, black], levels })),
        })
    }

    /// With no `black_level`, a mask is the lift itself, as MPCDI's beta map is.
    fn black_level(&self, keys: &ViewKeys, mask: Option<&ProjectorMask>) -> Result<f32, Error> {
        let given = self.file.number(&keys.black_level, "black_level", 0.0..=MOST_BLACK_LEVEL)?;
        Ok(match (given, mask, &keys.black_mask) {
            (Some(level), ..) => level as f32,
            (None, Some(mask), Some(key)) if f64::from(mask.peak()) > MOST_BLACK_LEVEL => {
                let why = "this mask is too bright to be the lift itself, so black is not lifted; add a `black_level` for it to scale";
                log::warn!("{}", self.file.error(key, why));
                0.0
            }
            (None, mask, _) => f32::from(mask.is_some()),
        })
    }
}
