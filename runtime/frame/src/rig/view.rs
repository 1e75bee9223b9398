//! A `[view.NAME]` table, and the frustum that it gives in a window of some size.

use std::sync::Arc;

use eyepoint_scenegraph::{CorrectionData, Error, HostKeys, Layers, TextureData, ViewSetup};
use eyepoint_streaming::calibration::Buffer;
use glam::{DVec2, DVec3, UVec2};

use super::composite::Composite;
use super::projector::{GammaFrom, Projector};
use super::schema::ViewKeys;
use super::shape::{Shape, placement, shape};
use crate::spanned::Spanned;
use crate::toml_file::TomlFile;

/// A `[view.NAME]` table.
#[derive(Clone, Debug, PartialEq)]
pub struct ViewRig {
    /// Its name.
    pub name: String,
    /// Its window's place in the rig.
    pub window: usize,
    /// Whether it is drawn only to a texture.
    pub is_offscreen: bool,
    /// An offscreen view that names no window is drawn by each, since any may show its texture.
    pub is_in_every_window: bool,
    /// Its warp and blend, for a projector.
    pub correction: Option<Arc<CorrectionData>>,
    /// If it has a blend mask.
    pub blend_gamma_from: Option<GammaFrom>,
    /// If its picture is a 2D buffer that projectors share.
    pub buffer: Option<Buffer>,
    /// If it shows other windows' pictures.
    pub composite: Option<Composite>,
    has_scene: bool,
    /// Without one, its picture has the size of its place.
    size_px: Option<UVec2>,
    /// Top left and bottom right, as shares of the window.
    corners: [DVec2; 2],
    shape: Shape,
    offset_m: DVec3,
    near_m: f64,
    far_m: f64,
    mirror: bool,
    /// The layers that it draws.
    pub layers: Layers,
    /// How a host names it.
    pub host: HostKeys,
    eye: Option<String>,
    lod_group: Option<String>,
}

impl ViewRig {
    pub(super) fn read(
        file: &TomlFile,
        name: &Spanned<String>,
        keys: &ViewKeys,
        window: usize,
        projector: Projector,
    ) -> Result<Self, Error> {
        let (offset_m, turn) = placement(file, keys)?;
        let offset_m = offset_m
            + projector.frustum.as_ref().map_or(DVec3::ZERO, |it| turn * DVec3::from(it.get_ref().offset_m));
        if keys.offscreen && (keys.size.is_none() || keys.viewport.is_some()) {
            return Err(file
                .error(name, format!("view `{name}` is offscreen, so give it a `size` and no `viewport`")));
        }
        let near_m = file.number(&keys.near_m, "near_m", 0.001..=1e6)?.unwrap_or(0.1);
        let far_m = file.number(&keys.far_m, "far_m", 0.01..=1e9)?.unwrap_or(500_000.0);
        if far_m <= near_m {
            return Err(file.error(
                name,
                format!(
                    "view `{name}` has an impossible frustum: set `far_m` ({far_m}) above `near_m` ({near_m})"
                ),
            ));
        }
        let corners = match &keys.viewport {
            Some(list) => viewport(file, list)?,
            None => [DVec2::ZERO, DVec2::ONE],
        };
        let shape = shape(file, name.get_ref(), keys, offset_m, &projector)?;
        let is_curved = matches!(shape, Shape::Fisheye(..) | Shape::Cylinder(..));
        if let Some(key) = keys.host_frustum.as_ref().filter(|it| *it.get_ref() && is_curved) {
            return Err(file.error(key, "a host's frusta are flat; remove `host_frustum`, or `projection`"));
        }
        let is_calibrated = is_curved
            || keys.corners_m.is_some()
            || projector.frustum.is_some()
            || keys.warp.is_some()
            || keys.mpcdi.is_some();
        let takes_frustum = keys.host_frustum.as_ref().map_or(!is_calibrated, |it| *it.get_ref());
        Ok(Self {
            name: name.get_ref().clone(),
            host: HostKeys {
                id: keys.host_id.as_ref().map(|it| *it.get_ref()),
                group: keys.host_group,
                takes_frustum,
            },
            window,
            corners,
            is_offscreen: keys.offscreen,
            is_in_every_window: keys.offscreen && keys.window.is_none(),
            has_scene: keys.scene.unwrap_or(true) && keys.shows.is_none(),
            composite: None,
            size_px: keys.size.as_ref().map(|size| super::window::read_size(file, size)).transpose()?,
            shape,
            correction: projector.correction,
            blend_gamma_from: projector.blend_gamma_from,
            buffer: projector.buffer,
            offset_m,
            near_m,
            far_m,
            mirror: keys.mirror,
            layers: file.layers(&keys.layers)?.unwrap_or(Layers::ALL),
            eye: keys.eye.clone(),
            lod_group: keys.lod_group.clone(),
        })
    }

    /// As one of the windows that it is divided among draws it.
    pub fn as_part(&self) -> Self {
        Self {
            corners: [DVec2::ZERO, DVec2::ONE],
            size_px: None,
            correction: None,
            composite: None,
            ..self.clone()
        }
    }

    /// Its top left corner and size. Both edges are rounded, so that neighbours meet with no gap.
    pub fn place_px(&self, window_px: UVec2) -> [UVec2; 2] {
        let [start, end] = self.corners.map(|corner| (corner * window_px.as_dvec2()).round().as_uvec2());
        let top_left_px = start.min(window_px - 1);
        [top_left_px, end.min(window_px).max(top_left_px + 1) - top_left_px]
    }

    /// The view as the scene graph sees it, in a window of this size.
    pub fn setup(&self, window_px: UVec2) -> ViewSetup {
        let place_px = self.place_px(window_px)[1];
        // Meshes of that kind take a square picture, as a fisheye is.
        let is_square = matches!(self.shape, Shape::Fisheye(..))
            && self.correction.as_ref().is_some_and(|it| it.levels.spans_aspect);
        // A window that draws part of a divided view has no correction, and is as large as the picture.
        let size_px =
            self.size_px.unwrap_or_else(|| match self.buffer.filter(|_| self.correction.is_some()) {
                Some(buffer) => scaled(buffer, place_px),
                None if is_square => UVec2::splat(place_px.max_element()),
                None => place_px,
            });
        let (optics, lens) = self.shape.optics(self.buffer.map_or(size_px, |it| it.size_px));
        ViewSetup {
            name: self.name.clone(),
            eye: self.eye.clone(),
            lod_group: self.lod_group.clone(),
            size_px,
            optics,
            lens,
            offset_m: self.offset_m,
            near_m: self.near_m,
            far_m: self.far_m,
            mirror: self.mirror,
            layers: self.layers,
            has_scene: self.has_scene,
            is_offscreen: self.is_offscreen,
            host: self.host,
        }
    }
}

/// A buffer's size, scaled as the viewport is from its projector's, and held to what a texture can be.
fn scaled(buffer: Buffer, viewport_px: UVec2) -> UVec2 {
    let size_px = buffer.size_px.as_dvec2();
    let scale = (viewport_px.as_dvec2() / buffer.projector_px.as_dvec2()).max_element();
    let scale = scale.min(f64::from(TextureData::MAX_SIDE_PX) / size_px.max_element());
    (size_px * scale).round().as_uvec2().max(UVec2::ONE)
}

fn viewport(file: &TomlFile, list: &Spanned<Vec<f64>>) -> Result<[DVec2; 2], Error> {
    const FORM: &str = "[left, top, width, height] as shares of the window, from 0 to 1";
    let [left, top, width, height] = file.array(list, "viewport", FORM)?;
    // Thirds typed to three places may add up to a little over 1.
    let fits = |start: f64, size: f64| start >= 0.0 && size > 0.0 && start + size <= 1.002;
    match fits(left, width) && fits(top, height) {
        true => Ok([DVec2::new(left, top), DVec2::new(left + width, top + height)]),
        false => Err(file.error(list, format!("`viewport` is empty or leaves the window; give {FORM}"))),
    }
}
