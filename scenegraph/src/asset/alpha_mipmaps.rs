//! Mipmaps for a texture whose alpha is cut or blended.
//!
//! Filtering mixes a texel with its neighbours, so clear texels are given the colour of those that show.
//! Below its finest level, a cut-out's alpha is the share of each texel that passes the cutoff.

use glam::{UVec2, Vec3, Vec4};

use super::image::LIGHT;
use super::{AlphaMode, Image, MaterialData, Packing, PixelFormat, TextureData};

/// Lossy compression leaves this much alpha in texels that were clear.
const NEARLY_CLEAR: u8 = 4;

type Texel = [u8; 4];

/// What a material does with its base-colour map's alpha.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AlphaUse {
    /// The colours do not depend on it.
    Ignored,
    /// It is opacity.
    Blended,
    /// The surface is cut away by it.
    Cut {
        /// The least alpha of the texture that shows.
        cutoff: f32,
        /// As in [`TextureMap`](super::TextureMap).
        nearest: bool,
    },
}

impl AlphaUse {
    /// For a material whose base-colour map is, or will be, magnified by `nearest` or not.
    pub fn of(material: &MaterialData, nearest: bool) -> Self {
        match material.alpha {
            AlphaMode::Mask(cutoff) if cutoff > 0.0 => {
                Self::Cut { cutoff: cutoff / material.base_color.to_linear()[3].max(1e-6), nearest }
            }
            AlphaMode::Blend | AlphaMode::Additive => Self::Blended,
            _ => Self::Ignored,
        }
    }
}

impl Image {
    /// As [`new`](Self::new), with mipmaps that suit this use of its alpha.
    pub fn for_alpha(data: TextureData, alpha: AlphaUse) -> Self {
        if alpha == AlphaUse::Ignored || data.is_opaque() {
            return Self::new(data);
        }
        puffin::profile_scope!("make mipmaps");
        let TextureData { size_px, rgba, is_srgb } = data;
        let format = if is_srgb { PixelFormat::Srgba8 } else { PixelFormat::Rgba8 };
        let mut image = Self { size_px, packing: Packing::Plain(format), levels: vec![rgba] };
        let last = size_px.max_element().ilog2() as usize;
        for level in 0..last {
            let (texels, size) = (image.levels[level].as_chunks().0, image.size_of(level));
            let halved = match alpha {
                AlphaUse::Cut { cutoff, nearest } if level == 0 => halve(texels, size, is_srgb, |x, y| {
                    share_passing(texels, size, [x, y], cutoff * 255.0, nearest)
                }),
                _ => {
                    halve(texels, size, is_srgb, |x, y| f32::from(texels[y * size.x as usize + x][3]) / 255.0)
                }
            };
            image.levels.push(halved);
        }
        let most_clear = match alpha {
            AlphaUse::Cut { cutoff, .. } => NEARLY_CLEAR.min((cutoff * 255.0 - 1.0) as u8),
            _ => 0,
        };
        for level in (0..last).rev() {
            let sizes = [image.size_of(level), image.size_of(level + 1)];
            let (finer, coarser) = image.levels.split_at_mut(level + 1);
            let (texels, most) = (finer[level].as_chunks_mut().0, if level == 0 { most_clear } else { 0 });
            color_clear_texels(texels, coarser[0].as_chunks().0, sizes, most);
        }
        image
    }
}

/// The share of a texel in which alpha, filtered as it is from close by, is at least `cutoff`.
fn share_passing(texels: &[Texel], size: UVec2, [x, y]: [usize; 2], cutoff: f32, nearest: bool) -> f32 {
    // Each has a row and a column of its own, so that level and upright edges are found to a quarter.
    const SAMPLES: [[f32; 2]; 4] = [[-0.375, -0.125], [0.125, -0.375], [0.375, 0.125], [-0.125, 0.375]];
    let (width, height) = (size.x as usize, size.y as usize);
    let alpha = |x: usize, y: usize| f32::from(texels[y * width + x][3]);
    let beside = |at: usize, offset: f32, count: usize| match offset < 0.0 {
        true => at.saturating_sub(1),
        false => (at + 1).min(count - 1),
    };
    let passes = |&&[across, down]: &&[f32; 2]| {
        let (other_x, other_y) = (beside(x, across, width), beside(y, down, height));
        let in_row = |y: usize| alpha(x, y) + (alpha(other_x, y) - alpha(x, y)) * across.abs();
        let own = in_row(y);
        own + (in_row(other_y) - own) * down.abs() >= cutoff
    };
    if nearest {
        f32::from(alpha(x, y) >= cutoff)
    } else {
        SAMPLES.iter().filter(passes).count() as f32 / 4.0
    }
}

/// The texels of a side of `from` that lie in texel `at` of the next level, each with its share of that.
fn taps(at: u32, from: u32) -> impl Iterator<Item = (usize, f32)> {
    let shares = match from {
        1 => [1.0, 0.0, 0.0],
        _ if from.is_multiple_of(2) => [0.5, 0.5, 0.0],
        _ => [from / 2 - at, from / 2, at + 1].map(|part| part as f32 / from as f32),
    };
    (2 * at as usize..).zip(shares).filter(|tap| tap.1 > 0.0)
}

/// The next level. Each texel's colour counts by how much of it `shows`, and alpha is the mean of that.
fn halve(texels: &[Texel], from: UVec2, is_srgb: bool, shows: impl Fn(usize, usize) -> f32) -> Vec<u8> {
    let (to, (decode, encode)) = ((from / 2).max(UVec2::ONE), &*LIGHT);
    let light = |byte: u8| if is_srgb { decode[usize::from(byte)] as f32 } else { byte.into() };
    let byte =
        |light: f32| if is_srgb { encode[usize::from((light + 0.5) as u16)] } else { (light + 0.5) as u8 };
    let mut halved = Vec::with_capacity(to.element_product() as usize * 4);
    for y in 0..to.y {
        for x in 0..to.x {
            let mut sum = Vec4::ZERO;
            for (row, down) in taps(y, from.y) {
                for (column, across) in taps(x, from.x) {
                    let [red, green, blue, _] = texels[row * from.x as usize + column];
                    let color = Vec3::new(light(red), light(green), light(blue));
                    sum += color.extend(1.0) * (shows(column, row) * across * down);
                }
            }
            let color = sum.truncate() / sum.w.max(1e-12);
            halved.extend([byte(color.x), byte(color.y), byte(color.z), (sum.w * 255.0 + 0.5) as u8]);
        }
    }
    halved
}

/// Gives each clear texel the colour of its neighbours that show, or else of the `coarser` level there.
fn color_clear_texels(
    texels: &mut [Texel],
    coarser: &[Texel],
    [size, coarser_size]: [UVec2; 2],
    most_clear: u8,
) {
    let (width, height) = (size.x as usize, size.y as usize);
    for y in 0..height {
        for x in 0..width {
            if texels[y * width + x][3] > most_clear {
                continue;
            }
            let (mut sums, mut weight) = ([0; 3], 0);
            for row in y.saturating_sub(1)..(y + 2).min(height) {
                for texel in &texels[row * width..][x.saturating_sub(1)..(x + 2).min(width)] {
                    if texel[3] > most_clear {
                        sums =
                            std::array::from_fn(|at| sums[at] + u32::from(texel[at]) * u32::from(texel[3]));
                        weight += u32::from(texel[3]);
                    }
                }
            }
            let above = (UVec2::new(x as u32, y as u32) / 2).min(coarser_size - 1);
            let above = coarser[(above.y * coarser_size.x + above.x) as usize];
            for (channel, sum) in sums.into_iter().enumerate() {
                texels[y * width + x][channel] =
                    sum.checked_div(weight).map_or(above[channel], |it| it as u8);
            }
        }
    }
}
