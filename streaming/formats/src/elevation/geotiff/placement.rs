//! Where a GeoTIFF lies. As in GDAL, an `.aux.xml` file comes first, then its own tags, then a world file.

use std::path::Path;
use std::sync::Arc;

use glam::{DAffine2, DVec2, UVec2};
use tiff::tags::Tag;

use super::image::{Tiff, numbers, text, whole_numbers};
use super::metadata::Metadata;
use super::side_files;
use crate::elevation::MapProjection;
use crate::elevation::crs::{Crs, GeoKeys, Vertical, Wkt};

const TO_WGS84: &str = "convert it with `gdalwarp -t_srs EPSG:4326`";

pub(super) struct Tags {
    keys: GeoKeys,
    matrix: Vec<f64>,
    scale: Vec<f64>,
    tie: Vec<f64>,
}

pub(super) struct Placement {
    /// From pixels, whose corners are whole numbers.
    pub map_from_corners: DAffine2,
    pub projection: Option<Arc<dyn MapProjection>>,
    pub is_in_feet: bool,
    pub vertical: Vertical,
    /// The scale and the offset of heights, if the tie point gives them.
    pub stretch: Option<(f64, f64)>,
}

/// Its six numbers are for pixels' centres.
fn world_file(text: &str) -> Result<DAffine2, String> {
    let numbers = text.split_whitespace().take(6).map(|it| it.replace(',', ".").parse().ok());
    let six: Option<[f64; 6]> = numbers.collect::<Option<Vec<_>>>().and_then(|it| it.try_into().ok());
    let map_from_centres = DAffine2::from_cols_array(&six.ok_or("it is not six numbers, one on each line")?);
    Ok(map_from_centres * DAffine2::from_translation(DVec2::splat(-0.5)))
}

impl Tags {
    pub fn read(tiff: &mut Tiff) -> Result<Self, String> {
        let keys = GeoKeys {
            directory: whole_numbers(tiff, Tag::GeoKeyDirectoryTag)?,
            doubles: numbers(tiff, Tag::GeoDoubleParamsTag)?,
            text: text(tiff, Tag::GeoAsciiParamsTag)?,
        };
        let [matrix, scale, tie] =
            [Tag::ModelTransformationTag, Tag::ModelPixelScaleTag, Tag::ModelTiepointTag]
                .map(|tag| numbers(tiff, tag));
        Ok(Self { keys, matrix: matrix?, scale: scale?, tie: tie? })
    }

    fn map_from_corners(&self, path: &Path, metadata: &Metadata) -> Result<DAffine2, String> {
        let map_from_pixels = match (metadata.transform, &self.matrix[..], &self.scale[..], &self.tie[..]) {
            (Some([x, a, b, y, c, d]), ..) => return Ok(DAffine2::from_cols_array(&[a, c, b, d, x, y])),
            (_, &[a, b, _, x, c, d, _, y, ..], ..) => DAffine2::from_cols_array(&[a, c, b, d, x, y]),
            (.., &[across, down, ..], &[column, row, _, x, y, ..]) => {
                DAffine2::from_cols_array(&[across, 0.0, 0.0, -down, x - column * across, y + row * down])
            }
            _ => {
                return match side_files::replaced(path, &["tfw", "tifw", "tiffw", "wld"]) {
                    Some(side) => side_files::parse(&side, world_file),
                    None if self.tie.is_empty() => Err("it does not say where it lies; give it a world file, or corners with `gdal_translate -a_ullr`".into()),
                    None => Err(format!("it says where it lies only by control points; {TO_WGS84}")),
                };
            }
        };
        let corner = if self.keys.pixels_are_points() { -0.5 } else { 0.0 };
        Ok(map_from_pixels * DAffine2::from_translation(DVec2::splat(corner)))
    }

    fn systems(&self, path: &Path, metadata: &Metadata) -> Result<(Crs, Vertical), String> {
        let (own, mut wkt) = (self.keys.crs(), metadata.wkt.as_deref().map(Wkt::parse));
        if wkt.is_none()
            && !matches!(own, Some(Ok(_)))
            && let Some(side) = side_files::replaced(path, &["prj"])
        {
            wkt = Some(side_files::parse(&side, Wkt::parse));
        }
        let vertical =
            wkt.iter().flatten().next().map(Wkt::vertical).unwrap_or_default().or(self.keys.vertical());
        let ways = [wkt.map(|it| it?.crs()), own].into_iter().flatten();
        match ways.min_by_key(|it| it.as_ref().map_or(2, |crs| u8::from(!crs.has_known_datum()))) {
            None => Err("it has no coordinate system; give it one with `gdal_translate -a_srs`".into()),
            Some(crs) => Ok((crs.map_err(|why| format!("{why}; {TO_WGS84}"))?, vertical)),
        }
    }

    pub fn place(&self, path: &Path, metadata: &Metadata, size: UVec2) -> Result<Placement, String> {
        let (crs, vertical) = self.systems(path, metadata)?;
        let map_from_corners =
            DAffine2::from_scale(DVec2::splat(crs.unit())) * self.map_from_corners(path, metadata)?;
        let projection = crs.projection_near(map_from_corners.transform_point2(size.as_dvec2() / 2.0));
        if !crs.has_known_datum() {
            let what = "its datum is unknown and is taken as WGS84, so it may lie some hundred metres off";
            super::warn(path, "datum", &format!("{what}; name its system with `gdal_translate -a_srs`"));
        }
        // With no vertical system, writers put anything in the third place.
        let own = self.keys.vertical();
        let stretch = match (&self.scale[..], &self.tie[..]) {
            (&[_, _, scale, ..], &[_, _, raw, _, _, height, ..])
                if scale != 0.0 && own.is_ellipsoidal.is_some() =>
            {
                Some((scale, height - raw * scale))
            }
            _ => None,
        };
        Ok(Placement {
            map_from_corners,
            projection: projection.map_err(|why| format!("{why}; {TO_WGS84}"))?.map(|it| Arc::new(it) as _),
            is_in_feet: crs.is_in_feet(),
            vertical,
            stretch,
        })
    }
}
