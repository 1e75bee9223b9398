//! Pixel formats, and textures as the GPU takes them.

use std::sync::LazyLock;

use glam::{UVec2, UVec3};
use serde::{Deserialize, Serialize};

use super::TextureData;
use crate::Color;

/// How a pixel is stored. Numbers wider than a byte are in the machine's byte order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum PixelFormat {
    /// One byte, which shaders see as 0 to 1.
    R8,
    /// One 16-bit float.
    R16F,
    /// One 32-bit float.
    R32F,
    /// Four bytes of data, which shaders see as 0 to 1.
    Rgba8,
    /// Four bytes of sRGB colour and alpha, which shaders see as linear light.
    Srgba8,
    /// Four 16-bit floats.
    Rgba16F,
    /// Four 32-bit floats.
    Rgba32F,
}

impl PixelFormat {
    /// The size of one pixel.
    pub const fn bytes(self) -> usize {
        match self {
            Self::R8 => 1,
            Self::R16F => 2,
            Self::R32F | Self::Rgba8 | Self::Srgba8 => 4,
            Self::Rgba16F => 8,
            Self::Rgba32F => 16,
        }
    }
}

/// The size and format of a stream's frames, or of a pass's target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TextureShape {
    /// Width, height and depth. The depth of a 2D texture is 1.
    pub size_px: UVec3,
    /// Whether shaders read it through a `sampler3D`.
    pub is_3d: bool,
    /// How a pixel is stored.
    pub format: PixelFormat,
    /// Whether the GPU makes mipmaps of each frame, so that it does not shimmer in the distance.
    pub mipmaps: bool,
}

impl TextureShape {
    const MOST_3D_PX: u32 = 2048;
    const MOST_BYTES: usize = 1 << 30;

    /// A 2D texture, in rows from the top with no padding.
    pub const fn new_2d(width_px: u32, height_px: u32, format: PixelFormat) -> Self {
        Self { size_px: UVec3::new(width_px, height_px, 1), is_3d: false, format, mipmaps: false }
    }

    /// A 3D texture, in which x changes fastest and z slowest.
    pub const fn new_3d(width_px: u32, height_px: u32, depth_px: u32, format: PixelFormat) -> Self {
        Self { size_px: UVec3::new(width_px, height_px, depth_px), is_3d: true, format, mipmaps: false }
    }

    /// With [`mipmaps`](Self::mipmaps).
    pub const fn with_mipmaps(self) -> Self {
        Self { mipmaps: true, ..self }
    }

    /// The size of one frame.
    pub fn bytes(&self) -> usize {
        self.size_px.as_usizevec3().element_product() * self.format.bytes()
    }

    /// Checks its size.
    ///
    /// # Errors
    /// If no texture can have it.
    pub fn check(&self) -> Result<(), String> {
        let (size, most) =
            (self.size_px, if self.is_3d { Self::MOST_3D_PX } else { TextureData::MAX_SIDE_PX });
        if size.min_element() == 0 || size.max_element() > most || !self.is_3d && size.z != 1 {
            Err(format!(
                "a texture is {size}, but each side must be 1 to {most} pixels, and a 2D one is 1 deep"
            ))
        } else if self.bytes() > Self::MOST_BYTES {
            Err(format!("a texture of {size} pixels is over the limit of 1 GiB; divide it"))
        } else {
            Ok(())
        }
    }
}

/// A family of 4×4 blocks of 16 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Compression {
    /// What desktop GPUs have.
    Bc7,
    /// What GLES GPUs have.
    Etc2,
}

/// How an image's levels are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Packing {
    /// Pixel by pixel.
    Plain(PixelFormat),
    /// In blocks.
    #[expect(missing_docs, reason = "as in `TextureData`")]
    Compressed { family: Compression, is_srgb: bool },
}

/// A 2D texture and its mipmaps.
#[derive(Debug, Serialize, Deserialize)]
pub struct Image {
    /// Of the finest level.
    pub size_px: UVec2,
    /// How the levels are stored.
    pub packing: Packing,
    /// Finest first, each in rows from the top.
    #[serde(with = "crate::serde_pod::nested")]
    pub levels: Vec<Vec<u8>>,
}

impl Image {
    /// Makes the mipmaps, averaging colours in linear light.
    pub fn new(data: TextureData) -> Self {
        puffin::profile_scope!("make mipmaps");
        let format = if data.is_srgb { PixelFormat::Srgba8 } else { PixelFormat::Rgba8 };
        let mut image =
            Self { size_px: data.size_px, packing: Packing::Plain(format), levels: vec![data.rgba] };
        for level in 0..data.size_px.max_element().ilog2() as usize {
            image.levels.push(Self::halve(&image.levels[level], image.size_of(level), data.is_srgb));
        }
        image
    }

    /// The next level of pixels that are `from` in size.
    pub fn halve(rgba: &[u8], from: UVec2, is_srgb: bool) -> Vec<u8> {
        shrink(rgba, from, (from / 2).max(UVec2::ONE), is_srgb)
    }

    /// Stands in for a texture that cannot be read.
    pub fn placeholder() -> Self {
        Self::new(TextureData::placeholder())
    }

    /// The width and height of a level.
    pub fn size_of(&self, level: usize) -> UVec2 {
        (self.size_px >> level as u32).max(UVec2::ONE)
    }
}

/// From sRGB to 16 bits of linear light, and back.
pub(super) static LIGHT: LazyLock<([u32; 256], Vec<u8>)> = LazyLock::new(|| {
    let decode = |byte: usize| (Color::srgb(byte as u8, 0, 0).to_linear()[0] * 65_535.0).round() as u32;
    let encode = |light: u16| Color::linear(f32::from(light) / 65_535.0, 0.0, 0.0).to_srgb()[0];
    (std::array::from_fn(decode), (0..=u16::MAX).map(encode).collect())
});

fn shrink(rgba: &[u8], from: UVec2, to: UVec2, is_srgb: bool) -> Vec<u8> {
    let (pixels, (decode, encode)) = (rgba.as_chunks::<4>().0, &*LIGHT);
    let colors = if is_srgb { 3 } else { 0 };
    // An odd side takes three pixels into each, so that no edge is lost.
    let taps = |at: u32, from: u32| (2 * at) as usize..(2 * at + 2 + from % 2).min(from) as usize;
    let mut shrunk = Vec::with_capacity(to.element_product() as usize * 4);
    for y in 0..to.y {
        for x in 0..to.x {
            let (rows, columns, mut sums) = (taps(y, from.y), taps(x, from.x), [0; 4]);
            let count = (rows.len() * columns.len()) as u32;
            for pixel in rows.flat_map(|row| &pixels[row * from.x as usize..][columns.clone()]) {
                for (channel, (sum, &byte)) in sums.iter_mut().zip(pixel).enumerate() {
                    *sum += if channel < colors { decode[usize::from(byte)] } else { byte.into() };
                }
            }
            shrunk.extend(std::array::from_fn::<_, 4, _>(|channel| {
                let mean = (sums[channel] + count / 2) / count;
                if channel < colors { encode[mean as usize] } else { mean as u8 }
            }));
        }
    }
    shrunk
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mipmaps_average_light_and_keep_odd_edges() {
        let stripes = [[0, 0, 0, 0], [255; 4]].concat();
        // Half of white's light is 188 in sRGB.
        assert_eq!(Image::new(TextureData::srgb(2, 1, stripes.clone())).levels[1], [188, 188, 188, 128]);
        assert_eq!(Image::new(TextureData::linear(1, 2, stripes)).levels[1], [128; 4]);
        let last_is_lit = TextureData::linear(3, 1, [[0; 4], [0; 4], [255; 4]].concat());
        assert_eq!(Image::new(last_is_lit).levels[1], [85; 4]);
    }
}
