//! What fits a view's picture to a projector: a warp, a blend mask and a black level.

use glam::{UVec2, Vec2, Vec3};

use crate::{Asset, AssetError, AssetId, Assets, Mesh, MeshData, Pin, Presence, Texture, TextureData};

/// The numbers of a correction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Levels {
    /// The projector's light is its signal to this power.
    pub gamma: f32,
    /// The share of light that a mask lets through is its value to this power.
    pub mask_gamma: f32,
    /// The same for the mask that says where black is lifted, if it has a gamma of its own.
    pub black_gamma: Option<f32>,
    /// The share of white that black is lifted to.
    pub black_level: f32,
    /// Whether the mesh's x is in half heights of the viewport, and not in half widths.
    pub spans_aspect: bool,
}

/// A mask of 8 or 16 bits. GLES 3.0 has no texture of 16-bit fractions, so their two bytes are kept apart.
#[derive(Clone, Debug, PartialEq)]
pub struct ProjectorMask {
    /// The only byte of each value, or the high one.
    pub high: TextureData,
    /// The low bytes, in a texture of the same size.
    pub low: Option<TextureData>,
}

impl ProjectorMask {
    /// The brightest channel of a pixel, from 0 to 1.
    fn of_pixel(&self, pixel: usize) -> f32 {
        let low = self.low.as_ref().unwrap_or(&self.high);
        let values =
            (4 * pixel..4 * pixel + 3).map(|at| u16::from_be_bytes([self.high.rgba[at], low.rgba[at]]));
        f32::from(values.fold(0, u16::max)) / 65_535.0
    }

    /// Its brightest channel at a place from 0 to 1 with y down, filtered as it is when drawn.
    pub fn at(&self, place: Vec2) -> f32 {
        let size_px = self.high.size_px;
        let at = (place * size_px.as_vec2() - 0.5).max(Vec2::ZERO);
        let value = |x: u32, y: u32| {
            let pixel = at.as_uvec2().saturating_add(UVec2::new(x, y)).min(size_px - 1);
            self.of_pixel((pixel.y * size_px.x + pixel.x) as usize)
        };
        let [upper, lower] = [0, 1].map(|y| value(0, y) + (value(1, y) - value(0, y)) * at.x.fract());
        upper + (lower - upper) * at.y.fract()
    }

    /// Its greatest value.
    pub fn peak(&self) -> f32 {
        (0..self.high.rgba.len() / 4).map(|pixel| self.of_pixel(pixel)).fold(0.0, f32::max)
    }
}

/// A correction as it is read.
#[derive(Clone, Debug, PartialEq)]
pub struct CorrectionData {
    /// Positions are from −1 to 1 with y up, coordinates are places in the picture, and colours
    /// multiply the signal.
    pub mesh: MeshData,
    /// Over the viewport: the blend mask, and where black is lifted.
    pub masks: [Option<ProjectorMask>; 2],
    /// Its numbers.
    pub levels: Levels,
}

impl CorrectionData {
    /// Takes a place in a viewport of this size to the place in the picture that it shows, or else the other way.
    /// Both are from 0 to 1, with y down. Where triangles overlap, the last is the one that is seen.
    pub(crate) fn map(&self, place: Vec2, viewport_px: UVec2, is_to_picture: bool) -> Option<Vec2> {
        let x_scale =
            if self.levels.spans_aspect { viewport_px.y as f32 / viewport_px.x as f32 } else { 1.0 };
        let ends = |node: u32| {
            let shown = self.mesh.positions[node as usize].truncate() * Vec2::new(x_scale, -1.0) / 2.0 + 0.5;
            let source = self.mesh.uvs[node as usize];
            if is_to_picture { (shown - place, source) } else { (source - place, shown) }
        };
        self.mesh.indices.as_chunks::<3>().0.iter().rev().find_map(|triangle| {
            let [(a, to_a), (b, to_b), (c, to_c)] = triangle.map(ends);
            let areas = Vec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b));
            let weights = areas / areas.element_sum();
            (weights.is_finite() && weights.min_element() >= -1e-4)
                .then(|| to_a * weights.x + to_b * weights.y + to_c * weights.z)
        })
    }
}

/// A correction as draw takes it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "as in `CorrectionData`")]
pub struct CorrectionIds {
    pub mesh: AssetId,
    /// The high bytes of the two masks, and then their low bytes.
    pub masks: [Option<AssetId>; 4],
    pub levels: Levels,
}

/// Keeps a correction on the GPU.
#[derive(Debug)]
pub struct Correction {
    /// For the window's layout.
    pub ids: CorrectionIds,
    mesh: Mesh,
    masks: Vec<Texture>,
    _pins: Vec<Pin>,
}

impl Correction {
    /// Starts its upload.
    pub fn new(assets: &mut Assets, data: CorrectionData) -> Result<Self, AssetError> {
        let mesh = assets.add_mesh(data.mesh)?;
        let [(blend, blend_low), (black, black_low)] =
            data.masks.map(|mask| mask.map_or((None, None), |it| (Some(it.high), it.low)));
        let mut add = |bytes: Option<TextureData>| bytes.map(|it| assets.add_texture(it)).transpose();
        let masks = [add(blend)?, add(black)?, add(blend_low)?, add(black_low)?];
        let ids = CorrectionIds {
            mesh: mesh.id(),
            masks: masks.each_ref().map(|it| it.as_ref().map(Texture::id)),
            levels: data.levels,
        };
        let masks: Vec<_> = masks.into_iter().flatten().collect();
        Ok(Self { ids, _pins: masks.iter().map(Asset::pin).chain([mesh.pin()]).collect(), mesh, masks })
    }

    /// Whether all of it has been uploaded.
    pub fn is_whole(&self) -> bool {
        self.mesh.is(Presence::Whole) && self.masks.iter().all(|mask| mask.status().is(Presence::Whole))
    }
}
