//! Texture formats, and making and filling textures.

use eyepoint_scenegraph::{Compression, Packing, PixelFormat, TextureShape};
use glam::{UVec2, UVec3};
use glow::HasContext;

use crate::program::unit;
use crate::{Device, RenderError};

/// A texture format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    pub sized: u32,
    /// 0 if it is compressed.
    pub layout: u32,
    pub scalar: u32,
    /// Of a texel, or of a compressed block.
    pub bytes: usize,
}

impl Format {
    pub const WORD: Self = Self::new(glow::R32UI, glow::RED_INTEGER, glow::UNSIGNED_INT, 4);
    pub const FOUR_WORDS: Self = Self::new(glow::RGBA32UI, glow::RGBA_INTEGER, glow::UNSIGNED_INT, 16);
    pub const TWO_BYTES: Self = Self::new(glow::RG8, glow::RG, glow::UNSIGNED_BYTE, 2);
    pub const HALVES_FROM_FLOATS: Self = Self::new(glow::RGBA16F, glow::RGBA, glow::FLOAT, 16);

    pub const fn depth(is_reversed: bool) -> Self {
        let scalar = if is_reversed { glow::FLOAT } else { glow::UNSIGNED_INT };
        Self::new(crate::device::depth_format(is_reversed), glow::DEPTH_COMPONENT, scalar, 4)
    }
    const fn new(sized: u32, layout: u32, scalar: u32, bytes: usize) -> Self {
        Self { sized, layout, scalar, bytes }
    }

    fn is_compressed(self) -> bool {
        self.layout == 0
    }

    fn block_px(self) -> u32 {
        if self.is_compressed() { 4 } else { 1 }
    }
}

impl From<PixelFormat> for Format {
    fn from(format: PixelFormat) -> Self {
        let (sized, layout, scalar) = match format {
            PixelFormat::R8 => (glow::R8, glow::RED, glow::UNSIGNED_BYTE),
            PixelFormat::R16F => (glow::R16F, glow::RED, glow::HALF_FLOAT),
            PixelFormat::R32F => (glow::R32F, glow::RED, glow::FLOAT),
            PixelFormat::Srgba8 => (glow::SRGB8_ALPHA8, glow::RGBA, glow::UNSIGNED_BYTE),
            PixelFormat::Rgba16F => (glow::RGBA16F, glow::RGBA, glow::HALF_FLOAT),
            PixelFormat::Rgba32F => (glow::RGBA32F, glow::RGBA, glow::FLOAT),
            _ => (glow::RGBA8, glow::RGBA, glow::UNSIGNED_BYTE),
        };
        Self::new(sized, layout, scalar, format.bytes())
    }
}

impl From<Packing> for Format {
    fn from(packing: Packing) -> Self {
        let sized = match packing {
            Packing::Plain(format) => return format.into(),
            Packing::Compressed { family: Compression::Bc7, is_srgb: true } => {
                glow::COMPRESSED_SRGB_ALPHA_BPTC_UNORM
            }
            Packing::Compressed { family: Compression::Bc7, .. } => glow::COMPRESSED_RGBA_BPTC_UNORM,
            Packing::Compressed { is_srgb: true, .. } => glow::COMPRESSED_SRGB8_ALPHA8_ETC2_EAC,
            Packing::Compressed { .. } => glow::COMPRESSED_RGBA8_ETC2_EAC,
        };
        Self::new(sized, 0, 0, 16)
    }
}

/// A texture of the share group. Without a sampler, it is filtered where it can be, and clamped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct GpuTexture {
    pub name: glow::Texture,
    /// `TEXTURE_2D`, `TEXTURE_2D_ARRAY` or `TEXTURE_3D`.
    pub target: u32,
    pub format: Format,
    /// Whether its first level is one of its image's mipmaps, since the finer ones are not resident.
    pub is_reduced: bool,
}

/// A box of texels in one level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Region {
    pub level: u32,
    pub origin: UVec3,
    pub size: UVec3,
}

impl Region {
    pub fn whole(level: u32, size: UVec3) -> Self {
        Self { level, origin: UVec3::ZERO, size }
    }

    /// The part that starts `done` bytes into its data and takes at most `most`, and its bytes. It
    /// is whole layers, or else whole rows, or else what is left of a last row.
    pub fn slice(self, format: Format, done: usize, most: usize) -> (Self, usize) {
        let block = format.block_px();
        let row_bytes = self.size.x.div_ceil(block) as usize * format.bytes;
        let rows = self.size.y.div_ceil(block) as usize;
        let (layer, row) = (done / row_bytes / rows, done / row_bytes % rows);
        let origin = self.origin + UVec3::new(0, row as u32 * block, layer as u32);
        let (size, bytes) = match (most / (row_bytes * rows), most / row_bytes) {
            (layers @ 1.., _) if row == 0 => (self.size.with_z(layers as u32), layers * row_bytes * rows),
            (_, 0) => (UVec3::new((most / format.bytes) as u32, 1, 1), most),
            (_, fitting) => {
                let taken = fitting.min(rows - row);
                let height = (taken as u32 * block).min(self.size.y - row as u32 * block);
                (UVec3::new(self.size.x, height, 1), taken * row_bytes)
            }
        };
        (Self { origin, size, ..self }, bytes)
    }
}

/// Where texels are copied from.
#[derive(Clone, Copy)]
pub(crate) enum Texels<'a> {
    Memory(&'a [u8]),
    /// An offset and a length in the bound unpack buffer.
    Buffer(usize, usize),
}

impl GpuTexture {
    /// A 2D texture of one level.
    pub fn flat(device: &Device, format: impl Into<Format>, size_px: UVec2) -> Result<Self, RenderError> {
        Self::new(device, glow::TEXTURE_2D, format.into(), size_px.extend(1), 1)
    }

    pub fn shaped(device: &Device, shape: TextureShape) -> Result<Self, RenderError> {
        let target = if shape.is_3d { glow::TEXTURE_3D } else { glow::TEXTURE_2D };
        let has_mipmaps = shape.mipmaps && device.can_filter(shape.format.into());
        let levels = if has_mipmaps { shape.size_px.max_element().ilog2() + 1 } else { 1 };
        Self::new(device, target, shape.format.into(), shape.size_px, levels)
    }

    /// Its content is undefined. No unpack buffer may be bound.
    pub fn new(
        device: &Device,
        target: u32,
        format: Format,
        size: UVec3,
        levels: u32,
    ) -> Result<Self, RenderError> {
        let (gl, capabilities) = (&device.gl, &device.capabilities);
        let most =
            if target == glow::TEXTURE_3D { capabilities.max_3d_px } else { capabilities.max_texture_px };
        if size.max_element() > most {
            return Err(
                format!("a texture of {size} pixels is over this GPU's limit of {most} a side").into()
            );
        }
        let (shrunk, magnified) = match device.can_filter(format) {
            true if levels > 1 => (glow::LINEAR_MIPMAP_LINEAR, glow::LINEAR),
            true => (glow::LINEAR, glow::LINEAR),
            false => (glow::NEAREST, glow::NEAREST),
        };
        let settings = [
            (glow::TEXTURE_MAX_LEVEL, levels - 1),
            (glow::TEXTURE_MIN_FILTER, shrunk),
            (glow::TEXTURE_MAG_FILTER, magnified),
            (glow::TEXTURE_WRAP_S, glow::CLAMP_TO_EDGE),
            (glow::TEXTURE_WRAP_T, glow::CLAMP_TO_EDGE),
            (glow::TEXTURE_WRAP_R, glow::CLAMP_TO_EDGE),
        ];
        // SAFETY: no pixels are passed. Compressed formats are offered only with texture storage.
        unsafe {
            let texture = Self { name: gl.create_texture()?, target, format, is_reduced: false };
            texture.bind(gl, unit::SCRATCH);
            settings.iter().for_each(|&(name, value)| gl.tex_parameter_i32(target, name, value as i32));
            let Format { sized, layout, scalar, .. } = format;
            if format.is_compressed() {
                gl.tex_storage_2d(target, levels as i32, sized, size.x as i32, size.y as i32);
            }
            for level in (0..levels as i32).filter(|_| !format.is_compressed()) {
                let [x, y, z] = (size >> level).max(UVec3::ONE).as_ivec3().to_array();
                let none = glow::PixelUnpackData::Slice(None);
                match target {
                    glow::TEXTURE_3D | glow::TEXTURE_2D_ARRAY => {
                        gl.tex_image_3d(target, level, sized as i32, x, y, z, 0, layout, scalar, none)
                    }
                    _ => gl.tex_image_2d(target, level, sized as i32, x, y, 0, layout, scalar, none),
                }
            }
            gl.bind_texture(target, None);
            Ok(texture)
        }
    }

    pub fn bind(&self, gl: &glow::Context, unit: u32) {
        // SAFETY: takes no pointers.
        unsafe {
            gl.active_texture(glow::TEXTURE0 + unit);
            gl.bind_texture(self.target, Some(self.name));
        }
    }

    /// Runs `change` with it bound, and unbinds it, since a bound texture outlives its deletion.
    fn edit(&self, gl: &glow::Context, change: impl FnOnce()) {
        self.bind(gl, unit::SCRATCH);
        change();
        // SAFETY: takes no pointers.
        unsafe { gl.bind_texture(self.target, None) };
    }

    /// Copies texels into a region.
    pub fn write(&self, gl: &glow::Context, region: Region, texels: Texels) {
        let (Format { sized, layout, scalar, bytes }, block) = (self.format, self.format.block_px());
        let blocks = UVec3::new(region.size.x.div_ceil(block), region.size.y.div_ceil(block), region.size.z);
        let (plain, compressed, length) = match texels {
            Texels::Memory(data) => (
                glow::PixelUnpackData::Slice(Some(data)),
                glow::CompressedPixelUnpackData::Slice(data),
                data.len(),
            ),
            Texels::Buffer(offset, length) => (
                glow::PixelUnpackData::BufferOffset(offset as u32),
                glow::CompressedPixelUnpackData::BufferRange(offset as u32..(offset + length) as u32),
                length,
            ),
        };
        assert_eq!(blocks.as_usizevec3().element_product() * bytes, length, "a region's data is its size");
        let (target, level) = (self.target, region.level as i32);
        let ([x, y, z], [width, height, depth]) =
            (region.origin.as_ivec3().into(), region.size.as_ivec3().into());
        // SAFETY: the data is as long as the region, as asserted, and the unpack alignment is 1.
        self.edit(gl, || unsafe {
            if self.format.is_compressed() {
                gl.compressed_tex_sub_image_2d(target, level, x, y, width, height, sized, compressed);
            } else if target == glow::TEXTURE_3D {
                gl.tex_sub_image_3d(target, level, x, y, z, width, height, depth, layout, scalar, plain);
            } else {
                gl.tex_sub_image_2d(target, level, x, y, width, height, layout, scalar, plain);
            }
        });
    }

    pub fn make_mipmaps(&self, device: &Device) {
        if device.can_filter(self.format) {
            // SAFETY: takes no pointers.
            self.edit(&device.gl, || unsafe { device.gl.generate_mipmap(self.target) });
        }
    }

    /// Call only once no frame in flight uses it.
    pub fn delete(self, gl: &glow::Context) {
        // SAFETY: takes no pointers.
        unsafe { gl.delete_texture(self.name) };
    }
}

/// Makes a 2D texture the colour of the framebuffer that is bound to `binding`.
pub(crate) fn attach(gl: &glow::Context, binding: u32, texture: Option<GpuTexture>) {
    let name = texture.map(|texture| texture.name);
    // SAFETY: takes no pointers.
    unsafe { gl.framebuffer_texture_2d(binding, glow::COLOR_ATTACHMENT0, glow::TEXTURE_2D, name, 0) };
}

impl Device {
    pub(crate) fn can_filter(&self, format: Format) -> bool {
        let is_exact =
            [glow::RED_INTEGER, glow::RGBA_INTEGER, glow::DEPTH_COMPONENT].contains(&format.layout);
        !is_exact && (format.scalar != glow::FLOAT || self.capabilities.supports_float_filter)
    }
}

/// Empties a unit. A driver takes a texture that is still bound when it is next drawn into for a feedback loop, which is slow.
pub(crate) fn unbind(gl: &glow::Context, unit: u32, target: u32) {
    // SAFETY: takes no pointers.
    unsafe {
        gl.active_texture(glow::TEXTURE0 + unit);
        gl.bind_texture(target, None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_cover_a_region_once_and_in_order() {
        let etc = Format::from(Packing::Compressed { family: Compression::Etc2, is_srgb: false });
        let cases =
            [(Format::WORD, UVec3::new(7, 5, 6), 7 * 5 * 6 * 4), (etc, UVec3::new(9, 10, 1), 3 * 3 * 16)];
        for (format, size, total) in cases {
            for most in [48, 100, 150, 300, 5000] {
                let (mut done, mut texels) = (0, 0);
                while done < total {
                    let (part, bytes) = Region::whole(0, size).slice(format, done, most.min(total - done));
                    assert!(bytes <= most && (part.origin + part.size).cmple(size).all());
                    assert_eq!((part.origin.z * size.y + part.origin.y) * size.x, texels);
                    (done, texels) = (done + bytes, texels + part.size.element_product());
                }
                assert_eq!(texels, size.element_product());
            }
        }
    }
}
