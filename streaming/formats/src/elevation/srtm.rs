//! SRTM `.hgt` and DTED: one-degree grids of big-endian 16-bit heights.

use std::path::Path;

use glam::{DAffine2, DVec2, UVec2};
use positioned_io::ReadAt;

use super::raster::{Header, Raster, Window};
use crate::open_plain_file;

/// A whole 3″ file is one read.
const SHEET_CELLS: u32 = 1200;
const DTED_HEADER_BYTES: u64 = 3428;
/// A DTED column has this many bytes before its heights, and after them.
const DTED_FRAME_BYTES: (usize, usize) = (8, 4);
const DTED_VERTICAL_DATUM: std::ops::Range<usize> = 221..224;

fn read_at(path: &Path, offset: u64, count: usize) -> Result<Vec<u8>, String> {
    let mut bytes = vec![0; count];
    let read = open_plain_file(path)?.0.read_exact_at(offset, &mut bytes);
    read.map(|()| bytes).map_err(|cause| format!("cannot read it: {cause}; copy it again"))
}

/// The south-west corner that a name gives if it starts as `N44W072.hgt` does.
fn corner_of(name: &str) -> Option<DVec2> {
    let name = name.get(..7)?.to_ascii_uppercase();
    let number = |text: &str, signs: [char; 2]| {
        let digits = text.strip_prefix(signs).filter(|it| it.bytes().all(|it| it.is_ascii_digit()))?;
        Some(digits.parse::<f64>().ok()? * if text.starts_with(signs[0]) { 1.0 } else { -1.0 })
    };
    let corner = DVec2::new(number(name.get(3..)?, ['E', 'W'])?, number(name.get(..3)?, ['N', 'S'])?);
    ((-180.0..180.0).contains(&corner.x) && (-90.0..90.0).contains(&corner.y)).then_some(corner)
}

/// Its name and its length say all, so nothing is read.
pub(super) fn open_hgt(path: &Path) -> Result<Header<f32>, String> {
    let (name, own_path) = (path.file_name().unwrap_or_default().to_string_lossy(), path.to_owned());
    hgt_header(&name, open_plain_file(path)?.1, move |offset, count| read_at(&own_path, offset, count))
}

/// `read` gives so many bytes from an offset.
pub(super) fn hgt_header(
    name: &str,
    length: u64,
    read: impl Fn(u64, usize) -> Result<Vec<u8>, String> + Send + Sync + 'static,
) -> Result<Header<f32>, String> {
    let corner = (name.char_indices().find_map(|(at, _)| corner_of(&name[at..])))
        .ok_or("its name must give its south-west corner, as N44W072.hgt does; rename it")?;
    let sizes = [(1201, 1201), (3601, 3601), (1801, 3601), (601, 1201), (7201, 7201)];
    let size = sizes.into_iter().map(UVec2::from).find(|it| 2 * u64::from(it.element_product()) == length).ok_or_else(|| {
        format!("it has {length} bytes, but an .hgt file has 2884802 (3″) or 25934402 (1″), so it is cut off or the wrong size; copy or unzip it again")
    })?;
    let read = move |window: Window| {
        let row_bytes = 2 * size.x as usize;
        let bytes = read(u64::from(window.corner.y) * row_bytes as u64, window.size.y as usize * row_bytes)?;
        Ok(bytes.as_chunks().0.iter().map(|&pair| f32::from(i16::from_be_bytes(pair))).collect())
    };
    Ok(Header {
        size,
        map_from_grid: DAffine2::from_scale_angle_translation(
            DVec2::new(1.0, -1.0) / (size - 1).as_dvec2(),
            0.0,
            corner + DVec2::Y,
        ),
        projection: None,
        border: 0.0,
        sheet_cells: UVec2::new(size.x.next_multiple_of(16), SHEET_CELLS),
        read: Box::new(read),
    })
}

pub(super) fn open_dted(path: &Path) -> Result<Raster<f32>, String> {
    let (length, name, path) = (open_plain_file(path)?.1, path.to_owned(), path.to_owned());
    let label = read_at(&path, 0, DTED_VERTICAL_DATUM.end)
        .map_err(|_| "it is cut off within its header; copy it again")?;
    let number = |from: usize, count: usize| {
        str::from_utf8(&label[from..from + count]).ok()?.trim().parse::<u32>().ok()
    };
    let angle = |from: usize| {
        let seconds = number(from, 3)? * 3600 + number(from + 3, 2)? * 60 + number(from + 5, 2)?;
        Some(f64::from(seconds) / if b"SWsw".contains(&label[from + 7]) { -3600.0 } else { 3600.0 })
    };
    let fields = || {
        let spacing_deg = UVec2::new(number(20, 4)?, number(24, 4)?).as_dvec2() / 36_000.0;
        Some((DVec2::new(angle(4)?, angle(12)?), spacing_deg, UVec2::new(number(47, 4)?, number(51, 4)?)))
    };
    let (corner, spacing_deg, size) = fields()
        .filter(|_| label.starts_with(b"UHL"))
        .ok_or("it does not start with a sound DTED header (UHL); copy it again")?;
    let column_bytes = DTED_FRAME_BYTES.0 + 2 * size.y as usize + DTED_FRAME_BYTES.1;
    let wanted = DTED_HEADER_BYTES + u64::from(size.x) * column_bytes as u64;
    if length < wanted {
        return Err(format!("it is cut off: {length} of {wanted} bytes; copy it again"));
    }
    let read = move |window: Window| {
        let start = DTED_HEADER_BYTES + u64::from(window.corner.x) * column_bytes as u64;
        let bytes = read_at(&path, start, window.size.x as usize * column_bytes)?;
        if let Some(column) = bytes.chunks(column_bytes).position(|column| column[0] != 0xaa) {
            return Err(format!("column {} is damaged; copy it again", window.corner.x as usize + column));
        }
        // Columns run from the south, and heights are a sign and a magnitude.
        let height = |at: UVec2| {
            let place = (at.x - window.corner.x) as usize * column_bytes
                + DTED_FRAME_BYTES.0
                + 2 * (size.y - 1 - at.y) as usize;
            let word = u16::from_be_bytes([bytes[place], bytes[place + 1]]);
            f32::from(word & 0x7fff) * if word >> 15 == 0 { 1.0 } else { -1.0 }
        };
        Ok(window.places().map(height).collect())
    };
    let north_west = corner + DVec2::Y * spacing_deg * (f64::from(size.y) - 1.0);
    let header = Header {
        size,
        map_from_grid: DAffine2::from_scale_angle_translation(
            spacing_deg * DVec2::new(1.0, -1.0),
            0.0,
            north_west,
        ),
        projection: None,
        border: 0.0,
        sheet_cells: UVec2::new(SHEET_CELLS, size.y.next_multiple_of(16)),
        read: Box::new(read),
    };
    let mut raster = Raster::new(name, header)?;
    raster.is_ellipsoidal = matches!(&label[DTED_VERTICAL_DATUM], b"MSL" | b"E96" | b"E08").then_some(false);
    Ok(raster)
}
