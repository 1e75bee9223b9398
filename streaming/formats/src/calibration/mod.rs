//! Reads projectors' calibrations: warps, masks and frusta.

mod archive;
mod bourke;
mod frustum;
mod interpolation;
mod mask;
mod mpcdi;
mod pfm;
mod screen;
mod xml;

use std::io::Read;
use std::path::{Path, PathBuf};

use eyepoint_scenegraph::ProjectorMask;
use eyepoint_streaming::calibration::{Frustum, Region, Warp, WarpEye, WarpMaps};
use screen::ScreenPoints;

use crate::{extension_of, open_plain_file};

/// Of a file, or of all that an archive expands to. Forty 4K projectors with a warp node a pixel fit.
const MOST_BYTES: u64 = if cfg!(fuzzing) { 16 << 20 } else { 4 << 30 };
/// Of a file of text.
const MOST_TEXT_BYTES: u64 = 64 << 20;

fn read_bytes(path: &Path, most: u64) -> Result<Vec<u8>, String> {
    let ((mut file, length), mut bytes) = (open_plain_file(path)?, Vec::new());
    if length > most {
        return Err(format!("it is over the limit of {} MiB; export it with a coarser grid", most >> 20));
    }
    file.read_to_end(&mut bytes).map(|_| bytes).map_err(|cause| format!("cannot read it: {cause}"))
}

fn as_text(bytes: &[u8]) -> Result<&str, String> {
    let text = str::from_utf8(bytes).map_err(|cause| format!("{cause}; save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}'))
}

/// With their numbers from 1. A carriage return by itself ends one too.
fn lines_of(text: &str) -> impl Iterator<Item = (u32, &str)> {
    (1..).zip(text.lines().flat_map(|line| line.split('\r')))
}

/// A PFM or a mesh in Paul Bourke's format.
pub fn read_warp(path: &Path, maps: Option<WarpMaps>, eye: WarpEye) -> Result<Warp, String> {
    match extension_of(path).as_str() {
        "pfm" => pfm::Grid::parse(&read_bytes(path, MOST_BYTES)?)?.into_warp(maps, eye),
        _ => bourke::parse(as_text(&read_bytes(path, MOST_TEXT_BYTES)?)?),
    }
}

/// A PNG or JPEG, as numbers and not as colours.
pub fn read_mask(path: &Path) -> Result<ProjectorMask, String> {
    mask::decode(&read_bytes(path, MOST_BYTES)?)
}

/// A table of one frustum, as DomeProjection exports it.
pub fn read_frustum(path: &Path) -> Result<Frustum, String> {
    frustum::parse_table(as_text(&read_bytes(path, MOST_TEXT_BYTES)?)?)
}

/// An archive, or bare XML with its files beside it. Each of those is added to `tried`, even if it cannot be read.
pub fn read_mpcdi(path: &Path, tried: &mut Vec<PathBuf>) -> Result<Vec<Region>, String> {
    mpcdi::read(path, tried)
}
