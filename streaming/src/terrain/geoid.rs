//! Geoid grids: NGA's `WW15MGH.DAC`, and PROJ's `.gtx`.

use std::path::Path;

use eyepoint_scenegraph::{Earth, Geoid};

use crate::{extension_of, read_plain_file};

const DAC_COLUMNS: usize = 1440;
const GTX_HEADER_BYTES: usize = 40;
/// The real one is within 110 m of the ellipsoid.
const MOST_HEIGHT_M: f32 = 1000.0;

/// A round Earth whose sea level is the geoid in a file. An error names the file.
pub fn read_geoid(path: &Path) -> Result<Earth, String> {
    let read = |bytes: Vec<u8>| if extension_of(path) == "gtx" { gtx(&bytes) } else { dac(&bytes) };
    read_plain_file(path).and_then(read).map(Earth::from).map_err(|why| format!("{}: {why}", path.display()))
}

/// Centimetres, in rows from the north.
fn dac(bytes: &[u8]) -> Result<Geoid, String> {
    let wanted = 2 * DAC_COLUMNS * (DAC_COLUMNS / 2 + 1);
    if bytes.len() != wanted {
        return Err(format!(
            "it has {} bytes, but the EGM96 grid WW15MGH.DAC has {wanted}; give that, or a .gtx file",
            bytes.len()
        ));
    }
    let heights_m = bytes.as_chunks().0.iter().map(|&it| f32::from(i16::from_be_bytes(it)) / 100.0).collect();
    Ok(Geoid { west_deg: 0.0, columns: DAC_COLUMNS, heights_m })
}

/// Metres, in rows from the south.
fn gtx(bytes: &[u8]) -> Result<Geoid, String> {
    let (header, body) = bytes
        .split_first_chunk::<GTX_HEADER_BYTES>()
        .ok_or("it is cut off within its header; copy it again")?;
    let [south_deg, west_deg, _, step_deg] =
        std::array::from_fn(|at| f64::from_be_bytes(header.as_chunks().0[at]));
    let [rows, width] = [8, 9].map(|at| u32::from_be_bytes(header.as_chunks().0[at]) as usize);
    let columns = 2 * rows.saturating_sub(1);
    if south_deg != -90.0
        || (columns as f64 * step_deg - 360.0).abs() > 1e-3
        || width < columns
        || !step_deg.is_finite()
        || !(-360.0..=360.0).contains(&west_deg)
    {
        return Err("it does not cover the whole Earth; give a global grid, such as egm96_15.gtx".into());
    } else if body.len() / 4 < rows * width {
        return Err(format!("it is cut off: {} of {} heights; copy it again", body.len() / 4, rows * width));
    }
    let rows = body.as_chunks().0.chunks(width).take(rows).rev();
    let heights_m: Vec<_> = rows.flat_map(|row| &row[..columns]).map(|&it| f32::from_be_bytes(it)).collect();
    match heights_m.iter().find(|it| !(-MOST_HEIGHT_M..=MOST_HEIGHT_M).contains(*it)) {
        Some(height_m) => {
            Err(format!("it has a height of {height_m:e} m, which no geoid has; copy it again"))
        }
        None => Ok(Geoid { west_deg, columns, heights_m }),
    }
}
