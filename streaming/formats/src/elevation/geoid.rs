//! Geoid grids: NGA's `WW15MGH.DAC`, and PROJ's `.gtx` and GeoTIFF files.

use std::path::Path;

use eyepoint_scenegraph::{Earth, Geoid};
use glam::DVec2;

use super::geotiff;
use crate::{extension_of, read_plain_file, survive};

const DAC_COLUMNS: usize = 1440;
const GTX_HEADER_BYTES: usize = 40;
const GTX_VOID_M: f32 = -88.8888;
/// The real one is within 110 m of the ellipsoid.
const MOST_HEIGHT_M: f32 = 200.0;
/// Of a GeoTIFF. The whole Earth at every minute of arc is within it.
const MOST_SAMPLES: u64 = if cfg!(fuzzing) { 1 << 16 } else { 1 << 28 };

pub(super) fn read(path: &Path) -> Result<Earth, String> {
    let grid = match extension_of(path).as_str() {
        "tif" | "tiff" => survive(|| tiff(path)),
        "gtx" => read_plain_file(path).and_then(|it| gtx(&it)),
        _ => read_plain_file(path).and_then(|it| dac(&it)),
    };
    grid.and_then(checked).map(Earth::from).map_err(|why| format!("{}: {why}", path.display()))
}

fn checked(geoid: Geoid) -> Result<Geoid, String> {
    if let Some(height_m) = geoid.heights_m.iter().find(|it| it.abs() > MOST_HEIGHT_M) {
        Err(no_geoid_has(*height_m))
    } else if geoid.heights_m.iter().all(|it| it.is_nan()) {
        Err("all of it is void; give a geoid grid, such as us_nga_egm08_25.tif".into())
    } else {
        Ok(geoid)
    }
}

fn no_geoid_has(height_m: f32) -> String {
    format!(
        "it has a height of {height_m:?} m, which no geoid has; give a grid of sea level above the ellipsoid, or copy it again"
    )
}

/// Centimetres, in rows from the north.
fn dac(bytes: &[u8]) -> Result<Geoid, String> {
    let wanted = 2 * DAC_COLUMNS * (DAC_COLUMNS / 2 + 1);
    if bytes.len() != wanted {
        return Err(format!(
            "it has {} bytes, but the EGM96 grid WW15MGH.DAC has {wanted}; give that, or a .gtx or .tif file",
            bytes.len()
        ));
    }
    Ok(Geoid {
        north_west_deg: DVec2::new(0.0, 90.0),
        step_deg: DVec2::splat(360.0 / DAC_COLUMNS as f64),
        columns: DAC_COLUMNS,
        heights_m: bytes.as_chunks().0.iter().map(|&it| f32::from(i16::from_be_bytes(it)) / 100.0).collect(),
    })
}

/// Metres, in rows from the south.
fn gtx(bytes: &[u8]) -> Result<Geoid, String> {
    let (header, body) = bytes
        .split_first_chunk::<GTX_HEADER_BYTES>()
        .ok_or("it is cut off within its header; copy it again")?;
    let [south_deg, west_deg, north_step_deg, east_step_deg] =
        std::array::from_fn(|at| f64::from_be_bytes(header.as_chunks().0[at]));
    let [rows, columns] = [8, 9].map(|at| u32::from_be_bytes(header.as_chunks().0[at]) as usize);
    let step_deg = DVec2::new(east_step_deg, north_step_deg);
    let north_west_deg = DVec2::new(west_deg, south_deg + (rows as f64 - 1.0) * step_deg.y);
    if !(rows.min(columns) >= 2
        && step_deg.to_array().iter().all(|it| (1e-6..=180.0).contains(it))
        && west_deg.abs() <= 360.0
        && south_deg > -91.0
        && north_west_deg.y < 91.0)
    {
        return Err("its header does not put it on the Earth; give a geoid grid, such as egm96_15.gtx".into());
    } else if body.len() / 4 < rows * columns {
        return Err(format!(
            "it is cut off: {} of {} heights; copy it again",
            body.len() / 4,
            rows * columns
        ));
    }
    let stored = body.as_chunks().0.chunks(columns).take(rows).rev().flatten();
    let height_m = |&stored: &[u8; 4]| match f32::from_be_bytes(stored) {
        GTX_VOID_M => Ok(f32::NAN),
        height_m if height_m.is_nan() => Err(no_geoid_has(height_m)),
        height_m => Ok(height_m),
    };
    Ok(Geoid {
        north_west_deg,
        step_deg,
        columns,
        heights_m: stored.map(height_m).collect::<Result<_, _>>()?,
    })
}

/// It is read as elevation is, with its scale, offset and voids.
fn tiff(path: &Path) -> Result<Geoid, String> {
    let raster = geotiff::open(path)?;
    let size = raster.header.size;
    if size.as_u64vec2().element_product() > MOST_SAMPLES {
        return Err(format!(
            "it has {}×{} heights, over the limit of {MOST_SAMPLES} for a geoid; cut it down with `gdal_translate -projwin`",
            size.x, size.y
        ));
    }
    let last = (size - 1).as_dvec2();
    let place =
        |share: DVec2| raster.place_of(last * share).map_or(DVec2::NAN, |it| raster.area.unwrapped(it));
    let (first, span) = (place(DVec2::ZERO), place(DVec2::ONE) - place(DVec2::ZERO));
    let step_deg = span.abs() / last;
    // Another datum shifts the corners unevenly, but by far less than a cell.
    let is_in_line = |share: DVec2| (place(share) - first - span * share).abs().cmplt(step_deg / 4.0).all();
    if !(span.x > 0.0 && [DVec2::X, DVec2::Y, DVec2::splat(0.5)].into_iter().all(is_in_line)) {
        return Err(
            "its rows do not run east along parallels; convert it with `gdalwarp -t_srs EPSG:4326`".into()
        );
    }
    let columns = size.x as usize;
    let mut heights_m = vec![0.0; columns * size.y as usize];
    let read = raster.read_all(|window, values| {
        for (at, height_m) in window.places().zip(values) {
            let row = if span.y < 0.0 { at.y } else { size.y - 1 - at.y };
            heights_m[row as usize * columns + at.x as usize] = height_m;
        }
    });
    // The caller names the file.
    read.map_err(|why| why.replacen(&format!("{}: ", path.display()), "", 1))?;
    Ok(Geoid { north_west_deg: first.with_y(first.y.max(first.y + span.y)), step_deg, columns, heights_m })
}
