//! One image of a TIFF file, and how chosen rows and columns of it are read. The `tiff` crate decodes.

use std::io::Read;
use std::path::{Path, PathBuf};

use glam::UVec2;
use positioned_io::ReadAt;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::{ByteOrder, Tag};

use super::chunk::{Chunk, Number};
use super::source::Source;
use super::{LARGE_SAMPLES, lerc};
use crate::open_plain_file;

const MOST_SIDE: u32 = if cfg!(fuzzing) { 256 } else { 1 << 20 };
/// Of a strip or tile, decoded, with all its bands.
pub(super) const MOST_CHUNK_BYTES: u64 = if cfg!(fuzzing) { 1 << 20 } else { 256 << 20 };
const MOST_IMAGES: usize = 64;
/// Chunks that are at most this far apart are read together.
const MOST_GAP_BYTES: u64 = 1024;

/// The values of `PhotometricInterpretation`.
pub(super) mod photometric {
    pub const WHITE_IS_ZERO: u16 = 0;
    pub const BLACK_IS_ZERO: u16 = 1;
    pub const PALETTE: u16 = 3;
    pub const YCBCR: u16 = 6;
}

mod compression {
    pub const NONE: u16 = 1;
    pub const JPEG: u16 = 7;
    pub const LERC: u16 = 34_887;
    /// Those two, LZW, Deflate under both its numbers, PackBits, Zstandard and WebP.
    pub const DECODED: [u16; 8] = [NONE, JPEG, 5, 8, 32_946, 32_773, 50_000, 50_001];
}

pub(super) type Tiff = Decoder<Source>;

fn is_cut_off(error: &tiff::TiffError) -> bool {
    matches!(error, tiff::TiffError::IoError(cause) if cause.kind() == std::io::ErrorKind::UnexpectedEof)
}

pub(super) fn reword(error: impl Into<tiff::TiffError>) -> String {
    match error.into() {
        error if is_cut_off(&error) => "it is cut off; copy it again".into(),
        tiff::TiffError::LimitsExceeded => {
            "a strip or tile of it is over the limit of 256 MiB; rewrite it with `gdal_translate -of COG`"
                .into()
        }
        other => format!("{other}; copy it again, or rewrite it with `gdal_translate -of COG`"),
    }
}

fn start_with(path: &Path, grey_at: Option<u64>) -> Result<Tiff, String> {
    let (source, mut limits) = (Source::new(open_plain_file(path)?, grey_at), Limits::default());
    limits.ifd_value_size = 64 << 20;
    Ok(Decoder::new(source).map_err(reword)?.with_limits(limits))
}

/// At its first image.
pub(super) fn start(path: &Path) -> Result<Tiff, String> {
    start_with(path, None)
}

pub(super) fn whole_numbers<T: TryFrom<u64>>(tiff: &mut Tiff, tag: Tag) -> Result<Vec<T>, String> {
    tiff.find_tag_unsigned_vec(tag).map(Option::unwrap_or_default).map_err(reword)
}

pub(super) fn numbers(tiff: &mut Tiff, tag: Tag) -> Result<Vec<f64>, String> {
    tiff.find_tag(tag).and_then(|it| it.map_or(Ok(Vec::new()), |it| it.into_f64_vec())).map_err(reword)
}

/// As bytes, since not every writer's text is UTF-8.
pub(super) fn text(tiff: &mut Tiff, tag: Tag) -> Result<Vec<u8>, String> {
    let count = tiff.image_ifd().find_entry(tag).map_or(0, |it| it.count());
    if count > tiff.inner().length {
        return Err("it is cut off; copy it again".into());
    }
    let mut bytes = vec![0; count.min(super::metadata::MOST_BYTES) as usize];
    tiff.image_ifd().find_tag_bytes(tag, &mut bytes, 0).map_err(reword)?;
    bytes.truncate(bytes.iter().rposition(|&it| it != 0).map_or(0, |last| last + 1));
    Ok(bytes)
}

/// Where each strip or tile starts, and its length.
fn extents(tiff: &mut Tiff) -> Result<Vec<(u64, u64)>, String> {
    let mut list = |[of_strips, of_tiles]: [Tag; 2]| {
        Ok::<_, String>([whole_numbers::<u64>(tiff, of_strips)?, whole_numbers(tiff, of_tiles)?].concat())
    };
    let starts = list([Tag::StripOffsets, Tag::TileOffsets])?;
    Ok(starts.into_iter().zip(list([Tag::StripByteCounts, Tag::TileByteCounts])?).collect())
}

/// Gives each extent the end of the unbroken stretch that it and those after it make. Writers store chunks in any order.
fn with_reaches(extents: Vec<(u64, u64)>) -> impl Iterator<Item = ((u64, u64), u64)> {
    let end = |extent: &(u64, u64)| extent.0.saturating_add(extent.1);
    let stretches = extents.chunk_by(|a, b| b.0.checked_sub(end(a)).is_some_and(|gap| gap <= MOST_GAP_BYTES));
    let reaches: Vec<_> =
        stretches.flat_map(|it| std::iter::repeat_n(end(&it[it.len() - 1]), it.len())).collect();
    extents.into_iter().zip(reaches)
}

/// Where the low byte of the present image's photometric interpretation is.
fn photometric_at(tiff: &mut Tiff) -> std::io::Result<Option<u64>> {
    const BIG_TIFF: u16 = 43;
    const SHORT: u16 = 3;
    let Some(directory) = tiff.ifd_pointer() else { return Ok(None) };
    tiff.goto_offset_u64(2)?;
    let is_big = tiff.read_short()? == BIG_TIFF;
    tiff.goto_offset_u64(directory.0)?;
    let (count, head, entry, value) =
        if is_big { (tiff.read_long8()?, 8, 20, 12) } else { (tiff.read_short()?.into(), 2, 12, 8) };
    for at in (0..count).map(|number| directory.0 + head + number * entry) {
        tiff.goto_offset_u64(at)?;
        if tiff.read_short()? == Tag::PhotometricInterpretation.to_u16() {
            let low = if tiff.read_short()? == SHORT { 1 } else { 3 };
            return Ok(Some(at + value + if tiff.byte_order() == ByteOrder::BigEndian { low } else { 0 }));
        }
    }
    Ok(None)
}

/// The columns and the rows to read, each in order.
pub(super) type Lines = [Vec<u32>; 2];

#[derive(Clone)]
pub(super) struct Image {
    path: PathBuf,
    /// Its place among the file's images.
    index: usize,
    pub is_overview: bool,
    pub is_mask: bool,
    pub size: UVec2,
    pub bands: usize,
    pub bits: u16,
    format: u16,
    pub photometric: u16,
    grey_at: Option<u64>,
    compression: u16,
    is_planar: bool,
    /// Of a strip or tile, which may overhang.
    chunk_size: UVec2,
    /// Whether it is large and in uncompressed strips, so that any part of any row can be read alone.
    is_raw: bool,
}

impl Image {
    /// A file's first image, and its overviews and masks. `tiff` must be at the first.
    pub fn all(tiff: &mut Tiff, path: &Path) -> Result<Vec<Self>, String> {
        let mut images = vec![Self::new(tiff, path, 0)?];
        for index in 1..MOST_IMAGES {
            match tiff.more_images().then(|| tiff.next_image()) {
                Some(Ok(())) => {}
                Some(Err(error)) if is_cut_off(&error) => return Err(reword(error)),
                _ => break,
            }
            match Self::new(tiff, path, index)? {
                image if image.is_overview || image.is_mask => images.push(image),
                // What follows belongs to another page.
                _ => break,
            }
        }
        Ok(images)
    }

    fn new(tiff: &mut Tiff, path: &Path, index: usize) -> Result<Self, String> {
        let (extents, length) = (extents(tiff)?, tiff.inner().length);
        let end = extents.iter().map(|it| it.0.saturating_add(it.1)).max().unwrap_or(0);
        if end > length {
            return Err(format!("it is cut off: {length} of {end} bytes; copy it again"));
        }
        let mut first = |tag, default: u16| {
            Ok::<_, String>(whole_numbers(tiff, tag)?.first().copied().unwrap_or(default))
        };
        let (kind, photometric) = (first(Tag::NewSubfileType, 0)?, first(Tag::PhotometricInterpretation, 1)?);
        let has_predictor = first(Tag::Predictor, 1)? != 1;
        let mut image = Self {
            path: path.to_owned(),
            index,
            is_overview: kind & 1 != 0,
            is_mask: kind & 4 != 0,
            bands: first(Tag::SamplesPerPixel, 1)?.into(),
            bits: first(Tag::BitsPerSample, 1)?,
            format: first(Tag::SampleFormat, 1)?,
            photometric,
            compression: first(Tag::Compression, compression::NONE)?,
            is_planar: first(Tag::PlanarConfiguration, 1)? == 2,
            size: tiff.dimensions().map_err(reword)?.into(),
            chunk_size: UVec2::from(tiff.chunk_dimensions()).max(UVec2::ONE),
            grey_at: match photometric {
                photometric::BLACK_IS_ZERO | photometric::YCBCR => None,
                _ => photometric_at(tiff).map_err(reword)?,
            },
            is_raw: false,
        };
        let strips = image.size.y.div_ceil(image.chunk_size.y);
        let is_whole = |(number, extent): (u32, &(u64, u64))| {
            let rows = image.chunk_size.y.min(image.size.y - number % strips * image.chunk_size.y);
            extent.1 / u64::from(rows) >= image.row_bytes(image.size.x) as u64
        };
        image.is_raw = image.samples() > LARGE_SAMPLES
            && image.compression == compression::NONE
            && image.chunk_size.x == image.size.x
            && image.bits >= 8
            && !has_predictor
            && (0..).zip(&extents).all(is_whole);
        Ok(image)
    }

    pub fn samples(&self) -> u64 {
        self.size.as_u64vec2().element_product()
    }

    pub fn number(&self) -> Result<Number, String> {
        Number::of(self.format, self.bits)
    }

    /// How many bands each strip or tile holds.
    fn depth(&self) -> usize {
        if self.is_planar { 1 } else { self.bands }
    }

    fn row_bytes(&self, width: u32) -> usize {
        (width as usize * self.depth() * usize::from(self.bits)).div_ceil(8)
    }

    /// Whether reading part of a row costs as much as all of it.
    pub fn has_whole_rows(&self) -> bool {
        self.chunk_size.x >= self.size.x && !self.is_raw
    }

    /// How many rows must be read to get one.
    pub fn rows_at_once(&self) -> u32 {
        if self.is_raw { 1 } else { self.chunk_size.y }
    }

    /// Says why it cannot be read, if its header shows that.
    pub fn check(&self) -> Result<(), String> {
        let UVec2 { x, y } = self.size;
        if self.size.max_element() > MOST_SIDE {
            return Err(format!("it is {x}×{y}, over the limit of {MOST_SIDE} a side; divide it"));
        }
        // The decoder has this limit too, but never sees a chunk that a sparse file leaves out.
        let chunk_samples = self.chunk_size.min(self.size).as_u64vec2().element_product();
        if !self.is_raw
            && chunk_samples * self.bands as u64 > MOST_CHUNK_BYTES / u64::from(self.bits.div_ceil(8))
        {
            return Err(reword(tiff::TiffError::LimitsExceeded));
        }
        let name = match self.compression {
            code if code == compression::LERC || compression::DECODED.contains(&code) => {
                return self.number().map(drop);
            }
            2..=4 => "CCITT fax".to_owned(),
            6 => "old-style JPEG".to_owned(),
            33_003..=33_005 | 34_712 => "JPEG 2000".to_owned(),
            34_925 => "LZMA".to_owned(),
            50_002 | 52_546 => "JPEG XL".to_owned(),
            code => format!("number {code}"),
        };
        Err(format!("its compression, {name}, cannot be read; rewrite it with `gdal_translate -of COG`"))
    }

    /// Gives `take` runs of samples, each with the place of its first among all that are read, counted in rows.
    /// A sample is a number for each of `bands`. Where a sparse file leaves them out, they are `absent`.
    pub fn read(
        &self,
        bands: &[usize],
        [columns, rows]: &Lines,
        absent: f32,
        mut take: impl FnMut(usize, &[f32]),
    ) -> Result<(), String> {
        let (chunk_size, number) = (self.chunk_size.min(self.size), self.number()?);
        let chunks = (self.size - 1) / chunk_size + 1;
        let runs: Vec<_> = columns.chunk_by(|a, b| a / chunk_size.x == b / chunk_size.x).collect();
        let rows_at_once = self.rows_at_once();
        let mut tiff = start_with(&self.path, self.grey_at)?;
        if self.index > 0 {
            tiff.seek_to_image(self.index).map_err(reword)?;
        }
        let (extents, mut values, mut first_row) = (extents(&mut tiff)?, Vec::new(), 0);
        let planes = if self.is_planar { bands } else { &[0][..] };
        let index_of = |plane: usize, at: UVec2| {
            (plane * chunks.y as usize + at.y as usize) * chunks.x as usize + at.x as usize
        };
        let row_runs: Vec<_> = rows.chunk_by(|a, b| a / rows_at_once == b / rows_at_once).collect();
        let starts = row_runs.iter().flat_map(|rows| runs.iter().map(|run| UVec2::new(run[0], rows[0])));
        let wanted =
            starts.flat_map(|start| planes.iter().map(move |&plane| index_of(plane, start / chunk_size)));
        let wanted = wanted.map(|index| extents.get(index).copied()).collect::<Option<Vec<_>>>();
        let mut wanted = with_reaches(wanted.ok_or("it has changed since it was opened")?);
        for rows in row_runs {
            let mut first_column = 0;
            for run in &runs {
                let start = UVec2::new(run[0], rows[0]);
                let at = start / chunk_size;
                let chunk = |&plane: &usize| {
                    let (extent, reach) = wanted.next().expect("they are visited in the same order");
                    let index = index_of(plane, at);
                    tiff.inner().wanted_until = reach;
                    match extent.1 {
                        0 => Ok(None),
                        _ if self.is_raw => {
                            self.raw_row(&mut tiff, extent.0, start, run[run.len() - 1], number).map(Some)
                        }
                        _ => self.chunk(&mut tiff, index, extent, at * chunk_size, number).map(Some),
                    }
                };
                let planes = planes.iter().map(chunk).collect::<Result<Vec<_>, String>>()?;
                for (place, &row) in (first_row..).zip(rows) {
                    values.clear();
                    values.resize(run.len() * bands.len(), absent);
                    for (slot, &band) in bands.iter().enumerate() {
                        let (plane, band) = if self.is_planar { (slot, 0) } else { (0, band) };
                        if let Some(chunk) = &planes[plane] {
                            chunk.pick(row, run, band, values[slot..].iter_mut().step_by(bands.len()));
                        }
                    }
                    take(place * columns.len() + first_column, &values);
                }
                first_column += run.len();
            }
            first_row += rows.len();
        }
        Ok(())
    }

    /// From `corner` to column `last`, out of the strip that starts at `offset`.
    fn raw_row(
        &self,
        tiff: &mut Tiff,
        offset: u64,
        corner: UVec2,
        last: u32,
        number: Number,
    ) -> Result<Chunk, String> {
        let skipped =
            (corner.y % self.chunk_size.y) as usize * self.row_bytes(self.size.x) + self.row_bytes(corner.x);
        let mut bytes = vec![0; self.row_bytes(last + 1 - corner.x)];
        tiff.inner().file.read_exact_at(offset + skipped as u64, &mut bytes).map_err(reword)?;
        if (tiff.byte_order() == ByteOrder::BigEndian) != cfg!(target_endian = "big") {
            bytes.chunks_exact_mut(usize::from(self.bits / 8)).for_each(<[u8]>::reverse);
        }
        Ok(Chunk { corner, row_bytes: bytes.len(), depth: self.depth(), number, bytes })
    }

    fn chunk(
        &self,
        tiff: &mut Tiff,
        index: usize,
        (offset, length): (u64, u64),
        corner: UVec2,
        number: Number,
    ) -> Result<Chunk, String> {
        let (size, depth) = (self.chunk_size.min(self.size - corner), self.depth());
        let damaged = |why: String| format!("strip or tile {index} is damaged: {why}; copy it again");
        if self.compression == compression::LERC {
            if length > MOST_CHUNK_BYTES {
                return Err(reword(tiff::TiffError::LimitsExceeded));
            }
            let mut bytes = vec![0; length as usize];
            tiff.goto_offset_u64(offset)
                .and_then(|()| tiff.inner().read_exact(&mut bytes))
                .map_err(reword)?;
            return lerc::decode(bytes, corner, size, depth).map_err(damaged);
        }
        let length = tiff.image_chunk_buffer_layout(index as u32).map_err(reword)?.len;
        let (row_bytes, mut bytes) = (self.row_bytes(size.x), Vec::new());
        if length as u64 > MOST_CHUNK_BYTES {
            return Err(reword(tiff::TiffError::LimitsExceeded));
        }
        bytes.resize(length.max(row_bytes * size.y as usize), 0);
        tiff.read_chunk_bytes(index as u32, &mut bytes[..length])
            .map_err(|cause| damaged(cause.to_string()))?;
        Ok(Chunk { corner, row_bytes, depth, number, bytes })
    }
}
