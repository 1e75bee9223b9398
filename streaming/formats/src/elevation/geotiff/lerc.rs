//! LERC strips and tiles, as libtiff wraps them. The `lerc-reader` crate decodes.

use std::io::Read;

use glam::UVec2;

use super::chunk::{Chunk, Number};
use super::image::MOST_CHUNK_BYTES;

const ZSTANDARD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

fn unwrapped(bytes: Vec<u8>) -> std::io::Result<Vec<u8>> {
    let mut blob = Vec::new();
    if bytes.starts_with(b"Lerc2") {
        return Ok(bytes);
    } else if bytes.starts_with(&ZSTANDARD_MAGIC) {
        zstd::Decoder::with_buffer(&bytes[..])?.take(MOST_CHUNK_BYTES).read_to_end(&mut blob)?;
    } else {
        flate2::read::ZlibDecoder::new(&bytes[..]).take(MOST_CHUNK_BYTES).read_to_end(&mut blob)?;
    }
    Ok(blob)
}

/// The `size` samples of `depth` bands that lie in the image. What LERC's own mask leaves out is NaN.
pub(super) fn decode(bytes: Vec<u8>, corner: UVec2, size: UVec2, depth: usize) -> Result<Chunk, String> {
    let blob = unwrapped(bytes).map_err(|cause| cause.to_string())?;
    if !blob.starts_with(b"Lerc2") {
        return Err("it is not LERC".into());
    }
    let info = lerc_reader::inspect_first(&blob).map_err(|cause| cause.to_string())?;
    let (width, own_depth) = (info.width as usize, info.depth as usize);
    let count = u128::from(info.width) * u128::from(info.height) * depth as u128;
    if info.width < size.x
        || info.height < size.y
        || own_depth > depth
        || count > u128::from(MOST_CHUNK_BYTES / 4)
    {
        return Err(format!(
            "it has {}×{} samples of {own_depth} bands, which is wrong or over the limit",
            info.width, info.height
        ));
    }
    let first = lerc_reader::decode_first_to_f64(&blob).map_err(|cause| cause.to_string())?;
    // Bands whose voids differ are a blob each, which has a mask of its own or shares the last.
    let (mut rest, mut parts) = (&blob[..], vec![first]);
    while own_depth == 1 && parts.len() < depth {
        let last = &parts[parts.len() - 1];
        rest = rest.get(last.info.blob_size..).unwrap_or_default();
        if !rest.starts_with(b"Lerc2") {
            break;
        }
        let next = match &last.mask {
            Some(mask) => lerc_reader::inspect_first_with_mask(rest, mask),
            None => lerc_reader::inspect_first(rest),
        };
        if !next.is_ok_and(|it| (it.width, it.height, it.depth) == (info.width, info.height, 1)) {
            return Err("its bands differ in size".into());
        }
        let next = match &last.mask {
            Some(mask) => lerc_reader::decode_first_to_f64_with_mask(rest, mask),
            None => lerc_reader::decode_first_to_f64(rest),
        };
        parts.push(next.map_err(|cause| cause.to_string())?);
    }
    if parts.len() * own_depth + 1 < depth {
        return Err("it has too few bands".into());
    }
    let mut bytes = Vec::with_capacity(4 * size.x as usize * size.y as usize * depth);
    for at in (0..size.y as usize).flat_map(|row| row * width..row * width + size.x as usize) {
        for part in &parts {
            let is_valid = part.mask.as_ref().is_none_or(|it| it[at] != 0);
            for &value in &part.pixels[at * own_depth..][..own_depth] {
                bytes.extend(if is_valid { value as f32 } else { f32::NAN }.to_ne_bytes());
            }
        }
        // An alpha band that is all or nothing is stored as the mask.
        if parts.len() * own_depth < depth {
            bytes.extend(255_f32.to_ne_bytes());
        }
    }
    Ok(Chunk { corner, row_bytes: 4 * size.x as usize * depth, depth, number: Number::F32, bytes })
}
