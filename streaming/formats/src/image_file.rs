//! Decodes PNG, JPEG, WebP, KTX2, SGI, TGA, DDS and BMP as textures.

use std::io::Cursor;
use std::path::Path;

use eyepoint_scenegraph::{AlphaUse, Compression, Image, Packing, PixelFormat, TextureData};
use eyepoint_streaming::TextureSettings;
use glam::UVec2;
use image::{
    ColorType, DynamicImage, ImageBuffer, ImageDecoder, ImageError, ImageFormat, ImageReader, ImageResult,
};

use crate::sgi::Sgi;

const MOST_SIDE_PX: u32 = if cfg!(fuzzing) { 512 } else { TextureData::MAX_SIDE_PX };
const KTX2_MARK: &[u8] = b"\xabKTX 20\xbb";

/// Refuses a size before any memory is taken for it. `spend` may refuse its bytes too.
fn admit(size_px: UVec2, spend: impl FnOnce(u64) -> Result<(), String>) -> Result<(), String> {
    let (UVec2 { x: width, y: height }, most) = (size_px, MOST_SIDE_PX);
    if size_px.min_element() == 0 || size_px.max_element() > most {
        return Err(format!(
            "it is {width}×{height}, but each side must be 1 to {most} pixels; scale it down"
        ));
    }
    spend(u64::from(width) * u64::from(height) * 4)
}

/// Zeros, or an error if the system has no room for them.
pub(crate) fn zeros(bytes: usize) -> Result<Vec<u8>, String> {
    bytemuck::try_zeroed_vec(bytes)
        .map_err(|()| format!("there is no memory for its {} MB; scale it down", bytes >> 20))
}

fn word(bytes: &[u8], at: usize) -> u32 {
    bytes.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |word| u32::from_le_bytes(*word))
}

fn unsound(name: &str, cause: ImageError) -> String {
    format!("it is not a sound {name}: {cause}")
}

/// With the name of its format. Images are known by their content, since modellers often misname them.
fn decoder_for(bytes: &[u8]) -> Result<(&'static str, Box<dyn ImageDecoder + '_>), String> {
    fn boxed<'a>(decoder: ImageResult<impl ImageDecoder + 'a>) -> ImageResult<Box<dyn ImageDecoder + 'a>> {
        Ok(Box::new(decoder?))
    }
    let (cursor, of) = (Cursor::new(bytes), |format| {
        boxed(ImageReader::with_format(Cursor::new(bytes), format).into_decoder())
    });
    let (name, decoder) = match bytes {
        [b'D', b'D', b'S', b' ', ..] => ("DDS", boxed(image_extras::dds::DdsDecoder::new(cursor))),
        [b'B', b'M', ..] => ("BMP", of(ImageFormat::Bmp)),
        // It has no mark, but its second and third bytes have few values.
        [_, 0 | 1, 1..=3 | 9..=11, ..] => ("TGA", of(ImageFormat::Tga)),
        _ => ("PNG, JPEG or WebP", image::guess_format(bytes).and_then(of)),
    };
    decoder.map(|it| (name, it)).map_err(|cause| unsound(name, cause))
}

/// The size that a file's header claims.
fn claimed_px(bytes: &[u8]) -> Option<UVec2> {
    if bytes.starts_with(KTX2_MARK) {
        return Some(UVec2::new(word(bytes, 20), word(bytes, 24)));
    }
    let of_sgi = Sgi::open(bytes).map(|it| UVec2::new(it.width as u32, it.height as u32));
    of_sgi.or_else(|| decoder_for(bytes).ok().map(|it| it.1.dimensions().into()))
}

/// As [`admit`], for the size in a file's header. A damaged header is left for the decoder to refuse.
pub(crate) fn admit_header(
    bytes: &[u8],
    spend: impl FnOnce(u64) -> Result<(), String>,
) -> Result<(), String> {
    claimed_px(bytes).filter(|it| it.min_element() > 0).map_or(Ok(()), |size_px| admit(size_px, spend))
}

/// What [`decode_pixels`] would give, going by the header. It is 0 for a file that it would refuse at once.
pub(crate) fn decoded_bytes(bytes: &[u8]) -> u64 {
    let size_px =
        claimed_px(bytes).filter(|it| !bytes.starts_with(KTX2_MARK) && it.max_element() <= MOST_SIDE_PX);
    size_px.map_or(0, |it| it.as_u64vec2().element_product() * 4)
}

/// Any image but a KTX2 file, as colours.
pub(crate) fn decode_pixels(
    bytes: &[u8],
    spend: impl FnOnce(u64) -> Result<(), String>,
) -> Result<TextureData, String> {
    if let Some(sgi) = Sgi::open(bytes) {
        let size_px = UVec2::new(sgi.width as u32, sgi.height as u32);
        admit(size_px, spend)?;
        let mut rgba = zeros(4 * sgi.width * sgi.height)?;
        return sgi.decode(&mut rgba).map(|()| TextureData::srgb(size_px.x, size_px.y, rgba));
    }
    let (name, decoder) = decoder_for(bytes)?;
    let unreadable = |cause| unsound(name, cause);
    let (width, height) = decoder.dimensions();
    admit(UVec2::new(width, height), spend)?;
    let (color, mut raw) = (decoder.color_type(), zeros(decoder.total_bytes() as usize)?);
    let pixels = if let ColorType::Rgb8 | ColorType::Rgba8 = color {
        decoder.read_image(&mut raw).map_err(unreadable)?;
        match color {
            ColorType::Rgb8 => ImageBuffer::from_raw(width, height, raw).map(DynamicImage::ImageRgb8),
            _ => ImageBuffer::from_raw(width, height, raw).map(DynamicImage::ImageRgba8),
        }
        .expect("it was sized by the decoder")
    } else {
        drop(raw);
        DynamicImage::from_decoder(decoder).map_err(unreadable)?
    };
    let mut data = TextureData::srgb(width, height, pixels.into_rgba8().into_raw());
    // Many programs write these with a fourth byte that they leave at 0.
    if ["TGA", "BMP"].contains(&name) && data.rgba.iter().skip(3).step_by(4).all(|&it| it == 0) {
        data.rgba.iter_mut().skip(3).step_by(4).for_each(|it| *it = u8::MAX);
    }
    Ok(data)
}

pub(crate) fn read_texture(path: &Path, settings: TextureSettings) -> Result<Image, String> {
    decode_image(&crate::read_plain_file(path)?, settings.is_srgb, settings.alpha, settings.compression)
}

/// A texture and its mipmaps. A KTX2 file that has them all keeps them, and stays compressed if
/// there is a `compression`, unless it is a cut-out: those need mipmaps made for their cutoff.
pub(crate) fn decode_image(
    bytes: &[u8],
    is_srgb: bool,
    alpha: AlphaUse,
    compression: Option<Compression>,
) -> Result<Image, String> {
    puffin::profile_scope!("decode image");
    let finish = |mut data: TextureData| {
        data.is_srgb = is_srgb;
        Image::for_alpha(data, alpha)
    };
    if !bytes.starts_with(KTX2_MARK) {
        return decode_pixels(bytes, |_| Ok(())).map(finish);
    }
    with_feature!(
        "compressed-models",
        transcode(bytes, TextureSettings { is_srgb, alpha, compression }, finish)
    )
}

#[cfg(feature = "compressed-models")]
fn transcode(
    bytes: &[u8],
    TextureSettings { is_srgb, alpha, compression }: TextureSettings,
    finish: impl Fn(TextureData) -> Image,
) -> Result<Image, String> {
    use basisu::{DecodeFlags, TargetFormat, Transcoder};
    let unreadable = |cause| {
        format!("it is not a sound KTX2 file of Basis Universal: {cause:?}; encode it as ETC1S or UASTC")
    };
    // The transcoder takes at its word the size to which each level expands.
    let word = |at: usize| u64::from(word(bytes, at));
    let (size_px, claimed_levels) =
        (UVec2::new(word(20) as u32, word(24) as u32), word(40).clamp(1, 32) as usize);
    admit(size_px, |_| Ok(()))?;
    let most = size_px.map(|side| side.div_ceil(4)).as_u64vec2().element_product() * 16;
    if (0..claimed_levels).any(|level| word(96 + 24 * level) > most || word(100 + 24 * level) > 0) {
        return Err("a level claims more data than one 2D image of its size has; export it again".into());
    }
    let transcoder = Transcoder::new(bytes).map_err(unreadable)?;
    let level =
        |level: u32, format| transcoder.transcode(level, format, DecodeFlags::NONE).map_err(unreadable);
    let levels = size_px.max_element().ilog2() + 1;
    let lacks_levels = transcoder.level_count() != levels;
    if lacks_levels || matches!(alpha, AlphaUse::Cut { .. }) {
        let finest = TextureData::srgb(size_px.x, size_px.y, level(0, TargetFormat::Rgba32)?);
        if lacks_levels || !finest.is_opaque() {
            return Ok(finish(finest));
        }
    }
    let plain = Packing::Plain(if is_srgb { PixelFormat::Srgba8 } else { PixelFormat::Rgba8 });
    let (format, packing) = match compression {
        Some(family @ Compression::Bc7) => (TargetFormat::Bc7Rgba, Packing::Compressed { family, is_srgb }),
        Some(family) => (TargetFormat::Etc2Rgba, Packing::Compressed { family, is_srgb }),
        None => (TargetFormat::Rgba32, plain),
    };
    let levels = (0..levels).map(|at| level(at, format)).collect::<Result<_, _>>()?;
    Ok(Image { size_px, packing, levels })
}
