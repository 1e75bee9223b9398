//! A folder of numbered pictures as a video.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use eyepoint_scenegraph::{FrameLayout, PixelFormat, TextureData, TextureShape};
use glam::UVec2;

use super::{Frames, Header, MOST_PIXELS};
use crate::image_file::decode_pixels;
use crate::{IMAGE_EXTENSIONS, extension_of, read_plain_file};

pub(super) struct Sequence {
    files: VecDeque<PathBuf>,
    size_px: UVec2,
}

fn decode(path: &Path) -> Result<TextureData, String> {
    let admit = |bytes: u64| match bytes / 4 <= u64::from(MOST_PIXELS) {
        true => Ok(()),
        false => Err("it is over a video's limit of 8192² pixels in all; scale it".to_owned()),
    };
    let pixels = read_plain_file(path).and_then(|bytes| decode_pixels(&bytes, admit));
    pixels.map_err(|why| format!("{}: {why}", path.file_name().unwrap_or_default().display()))
}

/// A folder's pictures, in no order.
pub(crate) fn pictures_in(folder: &Path) -> Result<Vec<PathBuf>, String> {
    let entries = std::fs::read_dir(folder).map_err(|cause| format!("cannot read it: {cause}"))?;
    // macOS leaves a hidden twin beside each file on other systems' disks.
    let shown = entries.flatten().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    Ok(shown
        .map(|entry| entry.path())
        .filter(|path| IMAGE_EXTENSIONS.contains(&extension_of(path).as_str()))
        .collect())
}

impl Sequence {
    pub fn open(folder: &Path) -> Result<(Header, Self), String> {
        let mut files = pictures_in(folder)?;
        // By the last number in the name, so that 9 comes before 10.
        files.sort_by_cached_key(|path| {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let digits =
                stem.split(|it: char| !it.is_ascii_digit()).rfind(|run| !run.is_empty()).unwrap_or("");
            let (before, after) = stem.rsplit_once(digits).unwrap_or_default();
            (before.to_lowercase(), digits.parse::<u128>().ok(), after.to_owned())
        });
        let size_px = decode(files.first().ok_or("it holds no PNG or JPEG files")?)?.size_px;
        let shape = TextureShape::new_2d(size_px.x, size_px.y, PixelFormat::Srgba8).with_mipmaps();
        Ok((
            Header { layout: FrameLayout::Texture(shape), size_px, rate_hz: None },
            Self { files: files.into(), size_px },
        ))
    }
}

impl Frames for Sequence {
    fn has_more(&mut self) -> Result<bool, String> {
        Ok(!self.files.is_empty())
    }

    fn read(&mut self, into: &mut [u8]) -> Result<bool, String> {
        let Some(path) = self.files.pop_front() else { return Ok(false) };
        let pixels = decode(&path)?;
        if pixels.size_px != self.size_px {
            let (name, size_px) = (path.file_name().unwrap_or_default().display(), pixels.size_px);
            return Err(format!(
                "{name} is {size_px} pixels, but the first is {}; make them alike",
                self.size_px
            ));
        }
        into.copy_from_slice(&pixels.rgba);
        Ok(true)
    }

    fn try_skip(&mut self) -> bool {
        self.files.len() > 1 && self.files.pop_front().is_some()
    }
}
