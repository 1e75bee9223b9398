//! Saves a picture as PNG, with a mark by which a later run knows it as ours.

use std::borrow::Cow;
use std::io::{self, Read, Write};
use std::path::Path;

use ::png::chunk::ChunkType;
use ::png::{BitDepth, ColorType, Compression, Encoder, Filter};
use eyepoint_scenegraph::PixelFormat;

use super::Picture;
use crate::open_plain_file;

/// A private chunk that holds the name of the picture's source. Its last capital tells an editor not to copy it, so
/// a picture that has been retouched does not pass for ours.
const MARK: [u8; 4] = *b"eyPT";
/// The signature and the header chunk.
const START_BYTES: usize = 33;
/// A chunk's length, type and checksum.
const CHUNK_BYTES: u64 = 12;

/// Who wrote a file that is named as a captured frame is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// It has our mark, with the name that it is filed under.
    Eyepoint,
    /// It is laid out as the frames of releases that set no mark are, but so are some other programs' pictures.
    PerhapsEyepoint,
    /// It is anything else, such as a frame that has been edited or given another name.
    Another,
}

/// Who wrote a file that is filed as a frame of `source`.
pub fn author_of_png(path: &Path, source: &str) -> Author {
    let Ok((file, length)) = open_plain_file(path) else { return Author::Another };
    let mut head = Vec::with_capacity(512);
    if file.take(512).read_to_end(&mut head).is_err() || !head.starts_with(b"\x89PNG") {
        return Author::Another;
    }
    let Some((size, chunk)) = head.get(START_BYTES..).and_then(<[u8]>::split_first_chunk::<4>) else {
        return Author::Another;
    };
    let size = u64::from(u32::from_be_bytes(*size));
    let is_the_only_chunk = START_BYTES as u64 + size + 2 * CHUNK_BYTES == length;
    match chunk.strip_prefix(&MARK) {
        Some(name) if size == source.len() as u64 && name.starts_with(source.as_bytes()) => Author::Eyepoint,
        // That is zlib's header for its fastest level.
        _ if is_the_only_chunk && chunk.starts_with(b"IDAT\x78\x01") => Author::PerhapsEyepoint,
        _ => Author::Another,
    }
}

/// Writes a frame of `source`. Floats become 16 bits: `full_scale` and more is 65,535.
pub fn write_png(
    picture: &Picture,
    source: &str,
    keeps_alpha: bool,
    full_scale: f32,
    file: &mut dyn Write,
) -> io::Result<()> {
    puffin::profile_scope!("write PNG");
    let wide = || {
        picture
            .floats()
            .flat_map(|value| ((value / full_scale * 65_535.0).round() as u16).to_be_bytes())
            .collect()
    };
    let (color, depth, pixels): (_, _, Cow<[u8]>) = match picture.format {
        PixelFormat::R8 => (ColorType::Grayscale, BitDepth::Eight, picture.bytes().into()),
        PixelFormat::R32F => (ColorType::Grayscale, BitDepth::Sixteen, wide()),
        PixelFormat::Rgba32F => (ColorType::Rgba, BitDepth::Sixteen, wide()),
        _ if keeps_alpha => (ColorType::Rgba, BitDepth::Eight, picture.bytes().into()),
        _ => (
            ColorType::Rgb,
            BitDepth::Eight,
            picture.bytes.as_chunks().0.iter().flat_map(|&[r, g, b, _]| [r, g, b]).collect(),
        ),
    };
    let mut encoder = Encoder::new(file, picture.size_px.x, picture.size_px.y);
    encoder.set_color(color);
    encoder.set_depth(depth);
    encoder.set_compression(Compression::Fast);
    encoder.set_filter(Filter::Adaptive);
    let mut writer = encoder.write_header()?;
    writer.write_chunk(ChunkType(MARK), source.as_bytes())?;
    writer.write_image_data(&pixels)?;
    Ok(writer.finish()?)
}
