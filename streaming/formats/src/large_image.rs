//! Reads an image of any size into a pyramid. A PNG streams through row by row.

use std::io::BufReader;
use std::path::Path;
use std::sync::Arc;

use eyepoint_scenegraph::{BrickLayout, Intake, MeshData, ModelData, PixelFormat, Pose};
use glam::{DVec3, UVec2};
use serde_json::{Value, json};

use crate::image_file::decode_pixels;
use crate::pyramid::{MOST_BYTES, MOST_DEFLATION, Pyramid};
use crate::{open_plain_file, read_plain_file};

const MOST_SIDE_PX: u32 = 1 << 18;

/// An upright card 1 m wide, in an image's proportions.
pub(crate) fn card(size_px: UVec2) -> (Pose, MeshData) {
    let mut pose = Pose::IDENTITY;
    pose.scale = DVec3::new(1.0, f64::from(size_px.y) / f64::from(size_px.x), 1.0);
    (pose, MeshData::card(1.0, 1.0))
}

pub(crate) fn read(path: &Path, intake: &mut Intake) -> Result<(ModelData, Value), String> {
    let (file, file_bytes) = open_plain_file(path)?;
    let mut decoder = png::Decoder::new(BufReader::new(file));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let unsound =
        |cause: png::DecodingError| format!("it is not a sound PNG: {cause}; copy or export it again");
    let (size_px, (pyramid, has_alpha)) =
        match decoder.read_header_info().ok().filter(|header| !header.interlaced) {
            Some(header) => {
                let (size_px, claimed) = (
                    UVec2::from(header.size()),
                    (header.raw_row_length() as u64).saturating_mul(header.height.into()),
                );
                if size_px.max_element() > MOST_SIDE_PX
                    || size_px.as_u64vec2().element_product() > MOST_BYTES / 4
                {
                    return Err(format!(
                        "it is {size_px} pixels, over the limit of {MOST_SIDE_PX} a side or 64 GiB; divide it"
                    ));
                } else if claimed > file_bytes * MOST_DEFLATION {
                    return Err(format!(
                        "it is cut off: {file_bytes} bytes cannot hold {size_px} pixels; copy it again"
                    ));
                }
                let mut reader = decoder.read_info().map_err(unsound)?;
                let channels = reader.output_color_type().0.samples();
                let row = || {
                    let row = reader.next_row().map_err(unsound)?.ok_or("it ends early; copy it again")?;
                    Ok(row.data().chunks_exact(channels).flat_map(to_rgba).collect())
                };
                (size_px, build(path, size_px, intake, row)?)
            }
            None => {
                let pixels = decode_pixels(&read_plain_file(path)?, |_| Ok(()))?;
                let mut rows = pixels.rgba.chunks(pixels.size_px.x as usize * 4);
                (
                    pixels.size_px,
                    build(path, pixels.size_px, intake, || Ok(rows.next().unwrap_or_default().to_vec()))?,
                )
            }
        };
    let (material, (pose, shape)) = (intake.add_paged_image(Arc::new(pyramid), has_alpha), card(size_px));
    let mesh = intake.assets.add_mesh(shape).map_err(|error| error.to_string())?;
    Ok((ModelData::single(pose, (mesh, material)), json!({ "size_px": size_px.to_array() })))
}

fn to_rgba(pixel: &[u8]) -> [u8; 4] {
    match *pixel {
        [red, green, blue, alpha] => [red, green, blue, alpha],
        [red, green, blue] => [red, green, blue, u8::MAX],
        _ => [pixel[0], pixel[0], pixel[0], pixel.get(1).copied().unwrap_or(u8::MAX)],
    }
}

/// Also says whether any pixel is less than opaque.
fn build(
    path: &Path,
    size_px: UVec2,
    intake: &Intake,
    mut next_row: impl FnMut() -> Result<Vec<u8>, String>,
) -> Result<(Pyramid, bool), String> {
    let mut pyramid = Pyramid::new(path, BrickLayout::new(size_px.extend(1), true, PixelFormat::Srgba8))?;
    let mut has_alpha = false;
    for y in 0..size_px.y {
        intake.progress(y as f32 / size_px.y as f32)?;
        let row = next_row()?;
        has_alpha = has_alpha || row.chunks_exact(4).any(|pixel| pixel[3] < u8::MAX);
        pyramid.push(row)?;
    }
    Ok((pyramid.finish()?, has_alpha))
}
