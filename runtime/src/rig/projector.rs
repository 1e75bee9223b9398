//! A view's calibration keys, and the files that they name.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use eyepoint_scenegraph::{CorrectionData, Levels};
use eyepoint_streaming::calibration::{self, Frustum, Region, Warp, WarpEye, WarpMaps};

use super::schema::ViewKeys;
use crate::Error;
use crate::spanned::Spanned;
use crate::toml_file::{Given, TomlFile};

const DEFAULT_GAMMA: f64 = 2.2;

pub(super) const WARP_MAPS: [(&str, WarpMaps); 2] =
    [("sources", WarpMaps::Sources), ("targets", WarpMaps::Targets)];

pub(super) const WARP_EYES: [(&str, WarpEye); 3] =
    [("left", WarpEye::Left), ("right", WarpEye::Right), ("mono", WarpEye::Mono)];

/// Reads the files that a rig names.
pub(super) struct Calibrations<'a> {
    file: &'a TomlFile,
    folder: &'a Path,
    archives: HashMap<PathBuf, Vec<Region>>,
    /// Every file that was tried.
    pub paths: &'a mut Vec<PathBuf>,
}

#[derive(Default)]
pub(super) struct Projector {
    /// With the key that gave it.
    pub frustum: Option<Spanned<Frustum>>,
    pub correction: Option<Arc<CorrectionData>>,
}

impl<'a> Calibrations<'a> {
    pub fn new(file: &'a TomlFile, folder: &'a Path, paths: &'a mut Vec<PathBuf>) -> Self {
        Self { file, folder, archives: HashMap::new(), paths }
    }

    fn load<T>(
        &mut self,
        given: &Given<String>,
        read: impl FnOnce(&Path) -> Result<T, String>,
    ) -> Result<Option<T>, Error> {
        let Some(given) = given else { return Ok(None) };
        let path = self.folder.join(given.get_ref());
        self.paths.push(path.clone());
        read(&path).map(Some).map_err(|why| self.file.error(given, why))
    }

    /// The one that `region` names, the only one, or the one named as the view is.
    fn region(&mut self, view: &Spanned<String>, keys: &ViewKeys) -> Result<Option<Region>, Error> {
        let Some(given) = &keys.mpcdi else { return Ok(None) };
        let path = PathBuf::from(given.get_ref());
        if !self.archives.contains_key(&path) {
            let regions = self.load(&keys.mpcdi, calibration::read_mpcdi)?;
            self.archives.insert(path.clone(), regions.unwrap_or_default());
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
        let (frustum, warp, blend, black_mask) = self
            .region(view, keys)?
            .map(|it| (it.frustum, it.warp, it.blend, it.black_mask))
            .unwrap_or_default();
        let maps = file.word(&keys.warp_maps, "warp_maps", &WARP_MAPS)?;
        let eye = file.word(&keys.warp_eye, "warp_eye", &WARP_EYES)?;
        let warp = self
            .load(&keys.warp, |path| calibration::read_warp(path, maps, eye.unwrap_or_default()))?
            .or(warp);
        let (blend, embedded_gamma) =
            self.load(&keys.blend, calibration::read_mask)?.map(|mask| (mask, None)).or(blend).unzip();
        let masks = [blend, self.load(&keys.black_mask, calibration::read_mask)?.or(black_mask)];
        let frustum = self.load(&keys.frustum, calibration::read_frustum)?.or(frustum);
        let frustum = frustum
            .zip(keys.frustum.as_ref().or(keys.mpcdi.as_ref()))
            .map(|(it, key)| Spanned::new(key.span(), it));

        let gamma = file.number(&keys.gamma, "gamma", 0.5..=4.0)?.unwrap_or(DEFAULT_GAMMA) as f32;
        let mask_gamma = file
            .number(&keys.blend_gamma, "blend_gamma", 0.1..=4.0)?
            .map(|it| it as f32)
            .or(embedded_gamma.flatten())
            .unwrap_or(1.0);
        let black_level = file.number(&keys.black_level, "black_level", 0.0..=0.5)?.unwrap_or(0.0) as f32;
        let is_rescaled = keys.size.is_some() && !keys.offscreen;
        if warp.is_none() && masks[0].is_none() && black_level == 0.0 && !is_rescaled {
            return Ok(Projector { frustum, correction: None });
        } else if keys.offscreen {
            return Err(file.error(view, format!("view `{view}` is offscreen, so it has no projector; remove its warp, blend and black level")));
        }
        let Warp { mesh, spans_aspect, .. } = warp.unwrap_or_else(Warp::identity);
        let levels = Levels { gamma, mask_gamma, black_level, spans_aspect };
        Ok(Projector { frustum, correction: Some(Arc::new(CorrectionData { mesh, masks, levels })) })
    }
}
