//! The patterns that clouds and the ground's detail are made from.

use eyepoint_scenegraph::{Image, TextureData};
use glam::{FloatExt, UVec2, Vec2};

use crate::texture::{Format, GpuTexture, Region, Texels};
use crate::{Device, RenderError};

const SIDE: usize = 256;
/// For each channel: how many cells its coarsest and finest octaves have across, and how much each
/// octave weighs against the one before.
const CHANNELS: [(usize, usize, f32); 4] = [(16, 128, 0.5), (8, 128, 0.6), (8, 128, 0.55), (64, 128, 0.9)];

/// Gradient noise that tiles, with each channel's values spread evenly, so that a threshold covers a known share.
pub(crate) fn noise() -> TextureData {
    let (mut random, mut rgba) = (fastrand::Rng::with_seed(1), vec![0; 4 * SIDE * SIDE]);
    for (channel, (coarsest, finest, persistence)) in CHANNELS.into_iter().enumerate() {
        let mut sums = vec![0.0_f32; SIDE * SIDE];
        for octave in 0..=(finest / coarsest).ilog2() {
            let (cells, weight) = (coarsest << octave, persistence.powi(octave as i32));
            let slopes: Vec<_> = (0..cells * cells)
                .map(|_| Vec2::new(random.f32() - 0.5, random.f32() - 0.5) * weight)
                .collect();
            let size = SIDE / cells;
            for (at, sum) in sums.iter_mut().enumerate() {
                let (x, y) = (at % SIDE, at / SIDE);
                let within =
                    (Vec2::new((x & (size - 1)) as f32, (y & (size - 1)) as f32) + 0.5) / size as f32;
                let (column, row) = (x >> size.ilog2(), y >> size.ilog2());
                let corner = |right: usize, down: usize| {
                    slopes[((row + down) & (cells - 1)) * cells + ((column + right) & (cells - 1))]
                        .dot(within - Vec2::new(right as f32, down as f32))
                };
                let eased = within * within * (3.0 - 2.0 * within);
                *sum += corner(0, 0)
                    .lerp(corner(1, 0), eased.x)
                    .lerp(corner(0, 1).lerp(corner(1, 1), eased.x), eased.y);
            }
        }
        let mut ranked: Vec<_> = sums.iter().map(|sum| (sum + 8.0).to_bits()).zip(0_u32..).collect();
        ranked.sort_unstable_by_key(|it| it.0);
        (0..).zip(ranked).for_each(|(rank, (_, at))| rgba[4 * at as usize + channel] = (rank / SIDE) as u8);
    }
    TextureData::linear(SIDE as u32, SIDE as u32, rgba)
}

/// The first pattern, with its change over a texel along each axis. It is in floats, since a march through bytes
/// would show their steps as terraces.
pub(crate) fn upload_heaps(device: &Device, noise: &Image) -> Result<GpuTexture, RenderError> {
    let value = |x: usize, y: usize| f32::from(noise.levels[0][4 * (y % SIDE * SIDE + x % SIDE)]) / 255.0;
    let texel = |at: usize| {
        let (x, y) = (at % SIDE + SIDE, at / SIDE + SIDE);
        [
            value(x, y),
            (value(x + 1, y) - value(x - 1, y)) / 2.0,
            (value(x, y + 1) - value(x, y - 1)) / 2.0,
            0.0,
        ]
    };
    let (texels, size_px): (Vec<_>, _) = ((0..SIDE * SIDE).map(texel).collect(), UVec2::splat(SIDE as u32));
    let texture = GpuTexture::flat(device, Format::HALVES_FROM_FLOATS, size_px)?;
    texture.write(
        &device.gl,
        Region::whole(0, size_px.extend(1)),
        Texels::Memory(bytemuck::cast_slice(&texels)),
    );
    Ok(texture)
}
