//! GeoTIFF heights and imagery. The `tiff` crate decodes; the geo keys are read here.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use glam::{DAffine2, DVec2, UVec2, Vec3};
use tiff::ColorType;
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::Tag;

use super::raster::{Header, Projection, Raster, Window};
use crate::open_plain_file;

/// About how many samples are read at once.
const SHEET_SAMPLES: u32 = 1 << 20;
const MOST_SIDE: u32 = if cfg!(fuzzing) { 256 } else { 1 << 20 };
/// Of a strip or tile, decoded, with all its bands.
const MOST_CHUNK_BYTES: u64 = if cfg!(fuzzing) { 1 << 20 } else { 256 << 20 };
const MOST_IMAGES: usize = 64;

mod key {
    pub const MODEL: u16 = 1024;
    pub const RASTER: u16 = 1025;
    pub const GEOGRAPHIC: u16 = 2048;
    pub const PROJECTED: u16 = 3072;
    pub const VERTICAL_UNITS: u16 = 4099;
}

type Tiff = Decoder<Buffered>;

/// Keeps its buffer across the decoder's seeks, so that neighbouring chunks cost one read.
struct Buffered(BufReader<File>);

impl Read for Buffered {
    fn read(&mut self, into: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(into)
    }
}

impl Seek for Buffered {
    fn seek(&mut self, to: SeekFrom) -> std::io::Result<u64> {
        let SeekFrom::Start(place) = to else { return self.0.seek(to) };
        let step = place.wrapping_sub(self.0.stream_position()?) as i64;
        self.0.seek_relative(step).map(|()| place)
    }
}

/// How a file's numbers become samples.
#[derive(Clone, Copy)]
pub(super) struct Meaning {
    color: ColorType,
    no_data: Option<f32>,
    metres_a_unit: f32,
}

/// What a pixel of a GeoTIFF is read as.
pub(super) trait Pixel: Copy + Default + 'static {
    fn check(color: ColorType) -> Result<(), String>;
    fn of(bands: &[f32], meaning: &Meaning) -> Self;
}

impl Pixel for f32 {
    fn check(color: ColorType) -> Result<(), String> {
        match color {
            ColorType::Gray(8..) | ColorType::Multiband { bit_depth: 8.., num_samples: 2 } => Ok(()),
            _ if color.bit_depth() < 8 => {
                Err("its samples have under 8 bits; convert it with `gdal_translate -ot Int16`".into())
            }
            _ => Err(
                "it has several bands, so it is a picture and not heights; give it as a scene's `imagery`"
                    .into(),
            ),
        }
    }

    fn of(bands: &[f32], meaning: &Meaning) -> Self {
        if Some(bands[0]) == meaning.no_data { Self::NAN } else { bands[0] * meaning.metres_a_unit }
    }
}

/// sRGB, multiplied by alpha.
impl Pixel for [u8; 4] {
    fn check(color: ColorType) -> Result<(), String> {
        match color {
            ColorType::Gray(8) | ColorType::RGB(8) | ColorType::RGBA(8) | ColorType::YCbCr(8) => Ok(()),
            ColorType::Multiband { bit_depth: 8, num_samples: 2.. } => Ok(()),
            _ => {
                Err("imagery must be 8-bit grey or RGB; convert it with `gdal_translate -ot Byte -scale`"
                    .into())
            }
        }
    }

    fn of(bands: &[f32], meaning: &Meaning) -> Self {
        let (rgb, alpha) = match (meaning.color, bands) {
            (ColorType::YCbCr(_), &[luma, blue, red]) => (
                luma + Vec3::new(0.0, -0.344_136, 1.772) * (blue - 128.0)
                    + Vec3::new(1.402, -0.714_136, 0.0) * (red - 128.0),
                255.0,
            ),
            (ColorType::RGBA(_), &[red, green, blue, alpha]) => (Vec3::new(red, green, blue), alpha),
            (_, &[red, green, blue, ..]) => (Vec3::new(red, green, blue), 255.0),
            _ => (Vec3::splat(bands[0]), bands.get(1).copied().unwrap_or(255.0)),
        };
        let alpha = if meaning.no_data.is_some_and(|it| rgb == Vec3::splat(it)) { 0.0 } else { alpha };
        (rgb * alpha / 255.0).extend(alpha).to_array().map(|it| (it + 0.5) as u8)
    }
}

fn reword(error: tiff::TiffError) -> String {
    match error {
        tiff::TiffError::IoError(cause) if cause.kind() == std::io::ErrorKind::UnexpectedEof => {
            "it is cut off; copy it again".into()
        }
        tiff::TiffError::LimitsExceeded => {
            "a strip or tile of it is over the limit of 256 MiB; rewrite it with `gdal_translate -of COG`"
                .into()
        }
        other => format!(
            "{other}; rewrite it with `gdal_translate -of COG`, and `-expand rgb` if it has a palette"
        ),
    }
}

fn start(path: &Path, buffer_bytes: usize) -> Result<(Tiff, u64), String> {
    let ((file, length), mut limits) = (open_plain_file(path)?, Limits::default());
    limits.ifd_value_size = 64 << 20;
    Ok((
        Decoder::new(Buffered(BufReader::with_capacity(buffer_bytes, file)))
            .map_err(reword)?
            .with_limits(limits),
        length,
    ))
}

fn numbers(tiff: &mut Tiff, tag: Tag) -> Result<Vec<f64>, String> {
    tiff.find_tag(tag).and_then(|it| it.map_or(Ok(Vec::new()), |it| it.into_f64_vec())).map_err(reword)
}

pub(super) fn open<S: Pixel>(path: &Path) -> Result<Raster<S>, String> {
    let (mut tiff, length) = start(path, 64 << 10)?;
    let keys =
        tiff.find_tag_unsigned_vec::<u16>(Tag::GeoKeyDirectoryTag).map_err(reword)?.unwrap_or_default();
    let key =
        |wanted: u16| keys.chunks_exact(4).skip(1).find(|it| it[0] == wanted && it[1] == 0).map(|it| it[3]);
    let to_wgs84 = "convert it with `gdalwarp -t_srs EPSG:4326`";
    let code = match key(key::MODEL) {
        Some(2) => key(key::GEOGRAPHIC),
        Some(_) => key(key::PROJECTED),
        None => key(key::PROJECTED).or(key(key::GEOGRAPHIC)),
    };
    let projection = match code {
        None if keys.is_empty() => {
            return Err("it has no coordinate system; give it one with `gdal_translate -a_srs`".into());
        }
        None | Some(32_767) => {
            return Err(format!("its coordinate system is unknown, since it has no EPSG code; {to_wgs84}"));
        }
        // NAD83, ETRS89 and GDA94 are within a metre or two of WGS84.
        Some(4326 | 4979 | 4269 | 4258 | 4283) => None,
        Some(code) => Some(Arc::new(
            Projection::of_epsg(code)
                .ok_or_else(|| format!("its coordinate system, EPSG:{code}, is unknown; {to_wgs84}"))?,
        )),
    };
    let [matrix, scale, tie] = [Tag::ModelTransformationTag, Tag::ModelPixelScaleTag, Tag::ModelTiepointTag]
        .map(|tag| numbers(&mut tiff, tag));
    let map_from_pixels = match (&matrix?[..], &scale?[..], &tie?[..]) {
        (&[a, b, _, x, c, d, _, y, ..], ..) => DAffine2::from_cols_array(&[a, c, b, d, x, y]),
        (_, &[across, down, ..], &[column, row, _, x, y, ..]) => {
            DAffine2::from_cols_array(&[across, 0.0, 0.0, -down, x - column * across, y + row * down])
        }
        _ => return Err(format!("it does not say where it lies, or does so by control points; {to_wgs84}")),
    };
    // Whole numbers are pixels' corners, unless it says that they are points.
    let map_from_corners = map_from_pixels
        * DAffine2::from_translation(DVec2::splat(if key(key::RASTER) == Some(2) { -0.5 } else { 0.0 }));
    let no_data = tiff
        .get_tag_ascii_string(Tag::GdalNodata)
        .ok()
        .and_then(|it| it.trim_matches(['\0', ' ']).parse().ok());
    let metres_a_unit = if matches!(key(key::VERTICAL_UNITS), Some(9002 | 9003)) { 0.3048 } else { 1.0 };
    let meaning = Meaning { color: tiff.colortype().map_err(reword)?, no_data, metres_a_unit };
    S::check(meaning.color)?;

    let (mut rasters, full_size) = (Vec::new(), UVec2::from(tiff.dimensions().map_err(reword)?));
    for image in 0..MOST_IMAGES {
        let size = UVec2::from(tiff.dimensions().map_err(reword)?);
        let is_overview = tiff.find_tag_unsigned::<u32>(Tag::NewSubfileType).map_err(reword)? == Some(1)
            && size.min_element() > 1;
        // An overview is read as the first image is, so it must be of the same kind.
        if image == 0 || is_overview && tiff.colortype().is_ok_and(|it| it == meaning.color) {
            let (path, sheet_cells) =
                (path.to_owned(), check_layout(&mut tiff, size, meaning.color, length)?);
            let scale = full_size.as_dvec2() / size.as_dvec2();
            let map_from_grid =
                map_from_corners * DAffine2::from_scale_angle_translation(scale, 0.0, scale / 2.0);
            let own_path = path.clone();
            let read = Box::new(move |window| read(&own_path, image, &meaning, window));
            rasters.push(Raster::new(
                path,
                Header {
                    size,
                    map_from_grid,
                    projection: projection.clone(),
                    border: 0.5,
                    sheet_cells,
                    read,
                },
            )?);
        }
        // What follows may be a mask, which the decoder refuses.
        if !tiff.more_images() || tiff.next_image().is_err() {
            break;
        }
    }
    let full = rasters.remove(0);
    rasters.sort_by(|a, b| a.spacing_m.total_cmp(&b.spacing_m));
    Ok(full.with_overviews(rasters))
}

/// Returns the cells of a sheet.
fn check_layout(tiff: &mut Tiff, size: UVec2, color: ColorType, length: u64) -> Result<UVec2, String> {
    if size.max_element() > MOST_SIDE {
        return Err(format!("it is {}×{}, over the limit of {MOST_SIDE} a side; divide it", size.x, size.y));
    }
    // The decoder has this limit too, but never sees a chunk that a sparse file leaves out.
    let chunk_samples = UVec2::from(tiff.chunk_dimensions()).min(size).as_u64vec2().element_product();
    if chunk_samples * u64::from(color.num_samples()) * u64::from(color.bit_depth().div_ceil(8))
        > MOST_CHUNK_BYTES
    {
        return Err(reword(tiff::TiffError::LimitsExceeded));
    }
    let mut list = |tags: [Tag; 2]| {
        tags.into_iter().find_map(|tag| tiff.find_tag_unsigned_vec::<u64>(tag).ok()?).unwrap_or_default()
    };
    let (starts, lengths) =
        (list([Tag::StripOffsets, Tag::TileOffsets]), list([Tag::StripByteCounts, Tag::TileByteCounts]));
    let end = starts.iter().zip(lengths).map(|(start, count)| start.saturating_add(count)).max().unwrap_or(0);
    if end > length {
        return Err(format!("it is cut off: {length} of {end} bytes; copy it again"));
    }
    // A sheet's last row and column are in the next chunks, so sheets are several chunks each way.
    let is_small = size.as_u64vec2().element_product() <= 2 * u64::from(SHEET_SAMPLES);
    let across = if is_small || tiff.chunk_dimensions().0 >= size.x { size.x } else { size.x.min(1024) };
    let down = if is_small { size.y } else { SHEET_SAMPLES / across };
    Ok(UVec2::new(across, down.max(1)).map(|it| it.next_multiple_of(16)))
}

fn floats(chunk: DecodingResult) -> Vec<f32> {
    macro_rules! cast {
        ($($kind:ident)*) => {
            match chunk {
                $(DecodingResult::$kind(values) => values.into_iter().map(|it| it as f32).collect(),)*
                DecodingResult::F16(values) => values.into_iter().map(f32::from).collect(),
                DecodingResult::F32(values) => values,
            }
        };
    }
    cast!(U8 U16 U32 U64 I8 I16 I32 I64 F64)
}

fn read<S: Pixel>(path: &Path, image: usize, meaning: &Meaning, window: Window) -> Result<Vec<S>, String> {
    let (mut tiff, _) = start(path, 1 << 20)?;
    if image > 0 {
        tiff.seek_to_image(image).map_err(reword)?;
    }
    let size = UVec2::from(tiff.dimensions().map_err(reword)?);
    let chunk_size = UVec2::from(tiff.chunk_dimensions()).min(size).max(UVec2::ONE);
    let chunks = (size - 1) / chunk_size + 1;
    let is_planar = tiff.find_tag_unsigned::<u16>(Tag::PlanarConfiguration).map_err(reword)? == Some(2);
    let planes = if is_planar { u32::from(meaning.color.num_samples()) } else { 1 };
    let width = usize::from(meaning.color.num_samples()) / planes as usize;
    let absent = vec![meaning.no_data.unwrap_or(0.0); width];
    let lengths = [Tag::StripByteCounts, Tag::TileByteCounts]
        .into_iter()
        .find_map(|tag| tiff.find_tag_unsigned_vec::<u64>(tag).ok()?);
    let (first, last) = (window.corner / chunk_size, (window.corner + window.size - 1) / chunk_size);
    let (mut samples, mut bands) = (vec![S::default(); window.len()], Vec::new());
    for chunk in (Window { corner: first, size: last - first + 1 }).places() {
        let (corner, number) = (chunk * chunk_size, chunk.y * chunks.x + chunk.x);
        let own_size = chunk_size.min(size - corner);
        let count = Window { corner, size: own_size }.len();
        let plane = |plane: u32| match number + plane * chunks.element_product() {
            // A sparse file leaves out chunks that hold no data.
            number if lengths.as_ref().and_then(|it| it.get(number as usize)) == Some(&0) => Ok(None),
            number => match tiff.read_chunk(number).map(floats).map_err(reword)? {
                values if values.len() < count * width => {
                    Err(format!("strip or tile {number} is too short; copy it again"))
                }
                values => {
                    let stride = values.len() / count;
                    Ok(Some((values, stride)))
                }
            },
        };
        let planes = (0..planes).map(plane).collect::<Result<Vec<_>, _>>()?;
        let (from, to) = (corner.max(window.corner), (corner + own_size).min(window.corner + window.size));
        for at in (Window { corner: from, size: to - from }).places() {
            let (own, wanted) = ((at - corner).as_usizevec2(), (at - window.corner).as_usizevec2());
            let place = own.y * own_size.x as usize + own.x;
            bands.clear();
            bands.extend(planes.iter().flat_map(|plane| match plane {
                Some((values, stride)) => &values[place * stride..][..width],
                None => &absent[..],
            }));
            samples[wanted.y * window.size.x as usize + wanted.x] = S::of(&bands, meaning);
        }
    }
    Ok(samples)
}
