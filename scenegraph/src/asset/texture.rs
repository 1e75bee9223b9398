use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use glam::{Affine2, UVec2};
use serde::{Deserialize, Serialize};

use super::lease::Claim;
use super::lease::sealed::Claims;
use super::texture_copies::Copies;
use super::{Asset, AssetId, Lease, Presence, Status, TextureShape};
use crate::Color;

/// A handle to a texture: a still image, a stream, a video or a pass's target.
#[derive(Clone, Debug)]
pub struct Texture(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    lease: Lease,
    kind: TextureKind,
    is_on_a_material: AtomicBool,
    /// Whether it has mipmaps, and may have texels that are not opaque.
    averages_alpha: bool,
    copies: Option<Arc<Copies>>,
}

/// A handle that does not keep its texture alive.
pub struct WeakTexture(Weak<Shared>);

impl WeakTexture {
    /// The texture, if it still lives.
    pub fn upgrade(&self) -> Option<Texture> {
        self.0.upgrade().map(Texture)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TextureKind {
    Still,
    Stream { is_3d: bool },
    Target,
    Paged,
}

impl Texture {
    pub(super) fn new(lease: Lease, kind: TextureKind) -> Self {
        Self::with(lease, kind, kind == TextureKind::Still, None)
    }

    /// A stream or a target.
    pub(super) fn shaped(lease: Lease, kind: TextureKind, shape: TextureShape) -> Self {
        Self::with(lease, kind, shape.mipmaps, None)
    }

    /// A still texture that is known to be opaque.
    pub(super) fn opaque(lease: Lease) -> Self {
        Self::with(lease, TextureKind::Still, false, None)
    }

    pub(super) fn one_of(lease: Lease, copies: Arc<Copies>) -> Self {
        Self::with(lease, TextureKind::Still, true, Some(copies))
    }

    fn with(lease: Lease, kind: TextureKind, averages_alpha: bool, copies: Option<Arc<Copies>>) -> Self {
        Self(Arc::new(Shared { lease, kind, is_on_a_material: false.into(), averages_alpha, copies }))
    }

    /// A handle that does not keep it alive.
    pub fn downgrade(&self) -> WeakTexture {
        WeakTexture(Arc::downgrade(&self.0))
    }

    pub(super) fn copies(&self) -> Option<&Arc<Copies>> {
        self.0.copies.as_ref()
    }

    pub(super) fn averages_alpha(&self) -> bool {
        self.0.averages_alpha
    }

    /// Its name in display lists.
    pub fn id(&self) -> AssetId {
        self.0.lease.id
    }

    pub(crate) fn kind(&self) -> TextureKind {
        self.0.kind
    }

    pub(crate) fn status(&self) -> &Status {
        &self.0.lease.status
    }

    pub(crate) fn put_on_a_material(&self) {
        self.0.is_on_a_material.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_on_a_material(&self) -> bool {
        self.0.is_on_a_material.load(Ordering::Relaxed)
    }

    /// Why it shows a placeholder, once that is known.
    pub fn error(&self) -> Option<&str> {
        self.status().error.get().map(String::as_str)
    }
}

impl Claims for Texture {
    fn claim(&self) -> Claim {
        let mut claim = self.0.lease.claim();
        let copies = self.copies().map(|copies| copies.all()).unwrap_or_default();
        claim.ids.extend(copies.iter().map(Texture::id).filter(|&id| id != self.id()).map(AssetId::alone));
        claim
    }
}

impl Asset for Texture {
    fn is_drawable(&self) -> bool {
        self.status().is(Presence::Coarse)
    }
}

/// The pixels of a texture.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextureData {
    /// Width and height.
    pub size_px: UVec2,
    /// Red, green, blue and alpha bytes, in rows from the top.
    pub rgba: Vec<u8>,
    /// True for colours. False for data, such as normals and roughness.
    pub is_srgb: bool,
}

impl TextureData {
    /// The longest side allowed.
    pub const MAX_SIDE_PX: u32 = 16_384;

    /// A colour image.
    pub fn srgb(width_px: u32, height_px: u32, rgba: Vec<u8>) -> Self {
        Self { size_px: UVec2::new(width_px, height_px), rgba, is_srgb: true }
    }

    /// An image whose bytes are data and not colours.
    pub fn linear(width_px: u32, height_px: u32, rgba: Vec<u8>) -> Self {
        Self { is_srgb: false, ..Self::srgb(width_px, height_px, rgba) }
    }

    /// A colour image with `paint(x, y)` at each pixel.
    pub fn from_fn(width_px: u32, height_px: u32, mut paint: impl FnMut(u32, u32) -> Color) -> Self {
        let pixels = (0..height_px).flat_map(|y| (0..width_px).map(move |x| (x, y)));
        Self::srgb(width_px, height_px, pixels.flat_map(|(x, y)| paint(x, y).to_srgb()).collect())
    }

    /// Whether every pixel's alpha is 255.
    pub fn is_opaque(&self) -> bool {
        self.rgba.as_chunks::<4>().0.iter().all(|pixel| pixel[3] == u8::MAX)
    }

    /// Magenta and black squares.
    pub(super) fn placeholder() -> Self {
        Self::from_fn(32, 32, |x, y| if (x / 8 + y / 8) % 2 == 0 { Color::MAGENTA } else { Color::BLACK })
    }

    pub(super) fn check(&self) -> Result<(), String> {
        let UVec2 { x: width, y: height } = self.size_px;
        if self.size_px.min_element() == 0 || self.size_px.max_element() > Self::MAX_SIDE_PX {
            let most = Self::MAX_SIDE_PX;
            return Err(format!("a texture is {width}×{height}, but each side must be 1 to {most} pixels"));
        }
        match width as usize * height as usize * 4 {
            bytes if bytes == self.rgba.len() => Ok(()),
            bytes => Err(format!("a {width}×{height} texture needs {bytes} bytes, not {}", self.rgba.len())),
        }
    }
}

/// What a texture shows outside 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Wrap {
    /// It tiles.
    #[default]
    Repeat,
    /// It tiles, with every other tile flipped.
    Mirror,
    /// Its edge goes on.
    Clamp,
}

/// A texture, and how a material lays it on a mesh.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TextureMap {
    /// The image.
    pub texture: Texture,
    /// Across and down.
    pub wrap: [Wrap; 2],
    /// Shows square pixels when magnified.
    pub nearest: bool,
    /// Reads the mesh's `second_uvs`.
    pub second_uvs: bool,
    /// Applied to the coordinates.
    pub transform: Affine2,
}

impl From<Texture> for TextureMap {
    fn from(texture: Texture) -> Self {
        let transform = Affine2::IDENTITY;
        Self { texture, wrap: [Wrap::Repeat; 2], nearest: false, second_uvs: false, transform }
    }
}
