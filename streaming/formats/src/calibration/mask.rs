//! Blend and black masks, with all the bits that their files have.

use std::io::Cursor;

use eyepoint_scenegraph::{ProjectorMask, TextureData};
use image::{ImageDecoder, ImageReader};

use crate::image_file::{decode_pixels, decoded_bytes, zeros};

/// A decoder, if the file has 16 bits a channel and is of a size that is allowed.
fn deep_decoder(file: &[u8]) -> Option<impl ImageDecoder> {
    let decoder =
        ImageReader::with_format(Cursor::new(file), image::guess_format(file).ok()?).into_decoder().ok()?;
    let color = decoder.color_type();
    (color.bytes_per_pixel() == 2 * color.channel_count() && decoded_bytes(file) > 0).then_some(decoder)
}

/// What [`decode`] would give, going by the header.
pub(super) fn bytes_decoded(file: &[u8]) -> u64 {
    decoded_bytes(file) * if deep_decoder(file).is_some() { 2 } else { 1 }
}

pub(super) fn decode(file: &[u8]) -> Result<ProjectorMask, String> {
    let Some(decoder) = deep_decoder(file) else {
        let mut high = decode_pixels(file, |_| Ok(()))?;
        high.is_srgb = false;
        return Ok(ProjectorMask { high, low: None });
    };
    let ((width, height), color) = (decoder.dimensions(), decoder.color_type());
    let mut raw = zeros(decoder.total_bytes() as usize)?;
    decoder.read_image(&mut raw).map_err(|cause| format!("it is not a sound PNG: {cause}"))?;
    let channels = if color.has_color() { [0, 1, 2] } else { [0; 3] };
    let plane = |byte: usize| {
        let mut rgba = zeros(width as usize * height as usize * 4)?;
        let pixels = raw.as_chunks::<2>().0.chunks(color.channel_count().into());
        for (into, pixel) in rgba.as_chunks_mut::<4>().0.iter_mut().zip(pixels) {
            let [red, green, blue] = channels.map(|at| u16::from_ne_bytes(pixel[at]).to_be_bytes()[byte]);
            *into = [red, green, blue, u8::MAX];
        }
        Ok::<_, String>(TextureData::linear(width, height, rgba))
    };
    Ok(ProjectorMask { high: plane(0)?, low: Some(plane(1)?) })
}
