//! Opens videos: Y4M, folders of pictures, and whatever `ffmpeg` reads.

mod ffmpeg;
mod sequence;
mod y4m;

use std::io::BufReader;
use std::path::Path;

use eyepoint_scenegraph::{Color, Intake, MaterialData, ModelData, TextureData, VideoOptions, Wrap};
use eyepoint_streaming::video::{Frames, Header, OpenVideo, usual_luma_weights};
use glam::UVec2;
pub(crate) use sequence::pictures_in;
use serde_json::{Value, json};

use crate::{extension_of, large_image, open_plain_file};

const MOST_PIXELS: u32 = 8192 * 8192;

fn check_size(size_px: UVec2) -> Result<UVec2, String> {
    let most = TextureData::MAX_SIDE_PX;
    match size_px.min_element() > 0
        && size_px.max_element() <= most
        && size_px.element_product() <= MOST_PIXELS
    {
        true => Ok(size_px),
        false => Err(format!(
            "it is {}×{}, but the limit is {most} a side and 8192² in all; scale it",
            size_px.x, size_px.y
        )),
    }
}

pub(crate) fn open(path: &Path, loops: bool) -> Result<OpenVideo, String> {
    fn boxed((header, frames): (Header, impl Frames + 'static)) -> OpenVideo {
        OpenVideo(header, Box::new(frames))
    }
    if path.is_dir() {
        return sequence::Sequence::open(path).map(boxed);
    }
    let (file, _) = open_plain_file(path)?;
    match extension_of(path).as_str() {
        "y4m" => y4m::Y4m::open(BufReader::new(file), None).map(boxed),
        _ => ffmpeg::Decoded::open(path, loops).map(boxed),
    }
}

/// On an upright card.
pub(crate) fn read_as_model(path: &Path, intake: &mut Intake) -> Result<(ModelData, Value), String> {
    let (header, assets) = (open(path, false)?.probe()?, &mut intake.assets);
    let mut look = MaterialData::unlit(Color::WHITE)
        .with_texture(assets.load_video(path, VideoOptions::default()).texture());
    look.double_sided = true;
    look.base_color_map.iter_mut().for_each(|map| map.wrap = [Wrap::Clamp; 2]);
    let (pose, shape) = large_image::card(header.size_px);
    let drawable = (assets.add_mesh(shape).map_err(|error| error.to_string())?, assets.add_material(look));
    let facts = json!({ "size_px": header.size_px.to_array(), "rate_hz": header.rate_hz });
    Ok((ModelData::single(pose, drawable), facts))
}
