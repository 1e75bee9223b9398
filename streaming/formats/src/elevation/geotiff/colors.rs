//! Turns a GeoTIFF's numbers into sRGB, multiplied by alpha.

use std::sync::{Arc, LazyLock};

use glam::{UVec2, Vec3};

use super::chunk::Number;
use super::image::{Image, photometric};
use super::{GeoTiff, Level, Part};
use crate::elevation::raster::{Raster, Window};
use crate::survive;

/// Samples of over 8 bits seldom fill them. White is the least of these that nearly all samples are under: the whole of
/// a reflectance, of so many bits, or of Sentinel's 10,000.
const WHITES: [f32; 9] = [1.0, 255.0, 1023.0, 2047.0, 4095.0, 8191.0, 10_000.0, 16_383.0, 65_535.0];
/// The share of samples that may be brighter than white.
const GLINTS: f64 = 0.005;
/// White is found from so many files, at so many places each way in each.
const SURVEYED_FILES: usize = 8;
const SURVEYED_PLACES: u32 = 6;

type White = LazyLock<f32, Box<dyn FnOnce() -> f32 + Send>>;

/// Which of a file's numbers are its colours.
#[derive(Clone)]
struct Bands {
    /// One or three colours, and any alpha.
    read: Vec<usize>,
    colors: usize,
    no_data: Option<Vec3>,
    scale: f32,
    offset: f32,
}

struct Meaning {
    bands: Bands,
    is_multiplied: bool,
    palette: Vec<Vec3>,
    /// For samples of over 8 bits.
    white: Arc<White>,
}

impl GeoTiff {
    pub fn is_grey(&self) -> bool {
        self.bands().colors == 1 && self.full().photometric != photometric::PALETTE
    }

    /// Whether it has one band of over 8 bits, as elevation has.
    pub fn is_deep_grey(&self) -> bool {
        self.full().bits > 8 && self.is_grey()
    }

    fn bands(&self) -> Bands {
        let (all, alpha) = (&self.metadata.bands, self.alpha.map(|it| it.0));
        let named = ["red", "green", "blue"].map(|name| {
            all.iter().position(|it| it.role == name).or(all.iter().position(|it| it.description == name))
        });
        let colors = match named {
            [Some(red), Some(green), Some(blue)] if self.full().photometric != photometric::YCBCR => {
                vec![red, green, blue]
            }
            _ if alpha.unwrap_or(all.len()) >= 3 && self.full().photometric != photometric::PALETTE => {
                vec![0, 1, 2]
            }
            _ => vec![0],
        };
        let (first, no_data) = (&all[colors[0]], [0, 1, 2].map(|at| all[colors[at % colors.len()]].no_data));
        Bands {
            no_data: no_data[0].map(|red| Vec3::from(no_data.map(|it| it.unwrap_or(red)))),
            scale: first.scale.unwrap_or(1.0) as f32,
            offset: first.offset.unwrap_or(0.0) as f32,
            colors: colors.len(),
            read: colors.into_iter().chain(alpha).collect(),
        }
    }

    fn colors(&self, white: &Arc<White>) -> Result<Raster<[u8; 4]>, String> {
        let kind = self.full().photometric;
        if kind > photometric::PALETTE && kind != photometric::YCBCR {
            return Err("its colours are CMYK, Lab or a mask's; convert it to RGB with `gdal_translate -b 1 -b 2 -b 3`".into());
        }
        // Some writers' palettes run to 255, and not to 65,535.
        let (count, is_narrow) = (self.palette.len() / 3, self.palette.iter().all(|&it| it < 256));
        let entry =
            |at: usize| {
                Vec3::from([0, 1, 2].map(|color| {
                    f32::from(self.palette[color * count + at] >> if is_narrow { 0 } else { 8 })
                }))
            };
        let palette: Vec<_> = (0..count).filter(|_| kind == photometric::PALETTE).map(entry).collect();
        if kind == photometric::PALETTE && palette.is_empty() {
            return Err("its palette is missing; copy it again".into());
        }
        let is_multiplied = self.alpha.is_some_and(|it| it.1);
        let meaning = Meaning { bands: self.bands(), is_multiplied, palette, white: white.clone() };
        self.raster(&self.placement()?, move |level, part| meaning.read(level, part))
    }
}

/// Files that are shown together. Those of over 8 bits share one white, so that no seams show. An error names the file.
pub(in crate::elevation) fn imagery(files: &[GeoTiff]) -> Result<Vec<Raster<[u8; 4]>>, String> {
    let deep: Vec<_> = files.iter().filter(|it| it.full().bits > 8).collect();
    let surveyed: Vec<_> = (deep.iter().step_by(deep.len().div_ceil(SURVEYED_FILES).max(1)))
        .map(|it| (it.levels[it.levels.len() - 1].clone(), it.bands()))
        .collect();
    // It is found by the first loader that needs it, since start-up reads only headers.
    let white = Arc::new(White::new(Box::new(move || white_of(&surveyed))));
    let open =
        |it: &GeoTiff| survive(|| it.colors(&white)).map_err(|why| format!("{}: {why}", it.path.display()));
    files.iter().map(open).collect()
}

fn white_of(files: &[(Arc<Level>, Bands)]) -> f32 {
    const RUN: u32 = 32;
    let mut values = Vec::new();
    for (level, bands) in files {
        let size = level.image.size;
        let lines = [size.x, size.y].map(|side| {
            let starts = (0..SURVEYED_PLACES).map(|at| side * (2 * at + 1) / (2 * SURVEYED_PLACES));
            let mut lines: Vec<_> = starts.flat_map(|start| start..side.min(start + RUN)).collect();
            lines.sort_unstable();
            lines.dedup();
            lines
        });
        let take = |_, run: &[f32]| {
            let colors = run
                .chunks_exact(bands.read.len())
                .filter_map(|it| bands.split(it))
                .filter(|it| it.1 != Some(0.0));
            values.extend(
                colors
                    .map(|it| it.0.max_element())
                    .filter(|&it| it > 0.0)
                    .map(|it| it * bands.scale + bands.offset),
            );
        };
        // A fault is reported when that part of the file is shown.
        _ = survive(|| level.image.read(&bands.read, &lines, 0.0, take));
    }
    values.sort_by(f32::total_cmp);
    let bright = values.get((values.len() as f64 * (1.0 - GLINTS)) as usize).copied().unwrap_or(f32::MAX);
    // Snow and cloud reflect more than a white card does.
    WHITES.into_iter().find(|&it| bright <= it.max(2.0)).unwrap_or(WHITES[WHITES.len() - 1])
}

impl Bands {
    /// A sample's colour and any alpha, as they are stored, unless it has no data.
    #[inline]
    fn split(&self, sample: &[f32]) -> Option<(Vec3, Option<f32>)> {
        let color = if self.colors == 3 { Vec3::from_slice(sample) } else { Vec3::splat(sample[0]) };
        (!color.is_nan() && Some(color) != self.no_data).then(|| (color, sample.get(self.colors).copied()))
    }
}

impl Meaning {
    /// What makes a pixel of each of an image's samples.
    fn painter<'a>(&'a self, image: &'a Image) -> Result<impl Fn(&[f32]) -> [u8; 4] + 'a, String> {
        let is_deep = image.bits > 8 && self.palette.is_empty();
        let white = if is_deep { **self.white } else { f32::from((1_u16 << image.bits.min(8)) - 1) };
        let (scale, offset) = if is_deep { (self.bands.scale, self.bands.offset) } else { (1.0, 0.0) };
        // A scale that leads to a white of 1 gives a reflectance, which is linear.
        let is_linear = white == 1.0 && scale != 1.0;
        let widest_alpha = if image.number()? == Number::I16 { 32_767.0 } else { 65_535.0 };
        let opacity = move |alpha: f32| match alpha {
            256.0.. => alpha / widest_alpha,
            _ => alpha / white.min(255.0),
        };
        let is_ycbcr = image.photometric == photometric::YCBCR;
        Ok(move |sample: &[f32]| {
            let color = |[luma, blue, red]: [f32; 3]| {
                luma + Vec3::new(0.0, -0.344_136, 1.772) * (blue - 128.0)
                    + Vec3::new(1.402, -0.714_136, 0.0) * (red - 128.0)
            };
            let converted = match *sample {
                [luma, blue, red] if is_ycbcr => {
                    Some(color([luma, blue, red]).round().clamp(Vec3::ZERO, Vec3::splat(255.0)).to_array())
                }
                _ => None,
            };
            let Some((color, alpha)) = self.bands.split(converted.as_ref().map_or(sample, |it| &it[..]))
            else {
                return [0; 4];
            };
            let share = || ((color * scale + offset) / white).clamp(Vec3::ZERO, Vec3::ONE);
            let rgb = match image.photometric {
                _ if !self.palette.is_empty() => {
                    self.palette.get(color.x as usize).copied().unwrap_or_default()
                }
                photometric::WHITE_IS_ZERO => (1.0 - share()) * 255.0,
                _ if is_linear => share().powf(1.0 / 2.2) * 255.0,
                _ => share() * 255.0,
            };
            let alpha = alpha.map_or(1.0, |it| opacity(it).clamp(0.0, 1.0));
            let rgb = if self.is_multiplied { rgb.min(Vec3::splat(alpha * 255.0)) } else { rgb * alpha };
            rgb.extend(alpha * 255.0).to_array().map(|it| (it + 0.5) as u8)
        })
    }

    fn read(&self, level: &Level, part: Part) -> Result<Vec<[u8; 4]>, String> {
        let (image, paint) = (&level.image, self.painter(&level.image)?);
        // Each pixel of a thinned copy is the mean of four, or fine patterns would sparkle.
        let taps = if part.grid == image.size { 1 } else { 2 };
        let mut pixels = vec![[0; 4]; part.window.len() * (taps * taps) as usize];
        let take = |start: usize, run: &[f32]| {
            let samples = run.chunks_exact(self.bands.read.len());
            pixels[start..].iter_mut().zip(samples).for_each(|(pixel, sample)| *pixel = paint(sample));
        };
        image.read(&self.bands.read, &part.lines(image, taps), f32::NAN, take)?;
        level.apply_mask(part, taps, &mut pixels, [0; 4])?;
        if taps == 1 {
            return Ok(pixels);
        }
        let row = 2 * part.window.size.x as usize;
        let mean = |at: UVec2| {
            let four =
                [0, 1, row, row + 1].map(|step| pixels[2 * (at.y as usize * row + at.x as usize) + step]);
            [0, 1, 2, 3].map(|band| ((four.iter().map(|it| u16::from(it[band])).sum::<u16>() + 2) / 4) as u8)
        };
        Ok(Window { corner: UVec2::ZERO, ..part.window }.places().map(mean).collect())
    }
}
