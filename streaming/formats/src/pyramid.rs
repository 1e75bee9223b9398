//! Cuts a volume or image into a pyramid of bricks in a temporary file, as it streams past.
//!
//! Only two slices a level are in memory. An image's slices are its rows.

use std::fs::File;
use std::path::{Path, PathBuf};

use eyepoint_scenegraph::{BrickKey, BrickLayout, Bricks, Image, PixelFormat};
use glam::{UVec2, UVec3};
use half::f16;
use positioned_io::{ReadAt, WriteAt};

/// As they are stored, before borders and coarser levels.
pub(crate) const MOST_BYTES: u64 = if cfg!(fuzzing) { 1 << 20 } else { 64 << 30 };
/// Deflate shrinks nothing further than this.
pub(crate) const MOST_DEFLATION: u64 = 1040;

pub(crate) struct Pyramid {
    source: PathBuf,
    layout: BrickLayout,
    file: File,
    /// By level: how many slices it has had, and the last if that awaits its partner.
    progress: Vec<(u32, Option<Vec<u8>>)>,
    step: u32,
}

fn no_room(cause: std::io::Error) -> String {
    let folder = std::env::temp_dir();
    format!("cannot keep its bricks in {}: {cause}; make room there, or set TMPDIR", folder.display())
}

/// Stores a volume's sample.
pub(crate) fn encode(format: PixelFormat, value: f32, into: &mut Vec<u8>) {
    match format {
        PixelFormat::R8 => into.push((value + 0.5) as u8),
        PixelFormat::R16F => into.extend(f16::from_f32(value).to_ne_bytes()),
        _ => into.extend(value.to_ne_bytes()),
    }
}

fn decode(sample: &[u8]) -> f32 {
    match *sample {
        [byte] => byte.into(),
        [a, b] => f16::from_ne_bytes([a, b]).to_f32(),
        _ => bytemuck::pod_read_unaligned(sample),
    }
}

impl Pyramid {
    pub fn new(source: &Path, layout: BrickLayout) -> Result<Self, String> {
        let (file, progress) =
            (tempfile::tempfile().map_err(no_room)?, vec![(0, None); layout.levels() as usize]);
        Ok(Self { source: source.to_owned(), layout, file, progress, step: 0 })
    }

    /// Swaps an image's y and z, so that slices follow one another along z. Its own inverse.
    fn upright(&self, at: UVec3) -> UVec3 {
        if self.layout.is_flat { UVec3::new(at.x, at.z, at.y) } else { at }
    }

    /// Adds the next slice of the finest level, or after a time step's last, the next step's first.
    pub fn push(&mut self, mut slice: Vec<u8>) -> Result<(), String> {
        for level in 0..self.layout.levels() {
            let (size, z) = (self.upright(self.layout.size_of(level)), self.progress[level as usize].0);
            self.write(level, z, &slice).map_err(no_room)?;
            let (count, waiting) = &mut self.progress[level as usize];
            *count = (z + 1) % size.z;
            if z % 2 == 0 && z + 1 < size.z {
                *waiting = Some(slice);
                return Ok(());
            }
            let first = waiting.take();
            slice = self.halve(size.truncate(), first.as_ref().unwrap_or(&slice), &slice);
        }
        self.step += u32::from(self.progress[0].0 == 0);
        Ok(())
    }

    fn halve(&self, size: UVec2, first: &[u8], second: &[u8]) -> Vec<u8> {
        let (format, half) = (self.layout.format, (size + 1) / 2);
        if self.layout.is_flat {
            let [one, two] = [first, second].map(|row| &row[row.len() - 4 * (size.x as usize % 2)..]);
            return Image::halve(&[first, one, second, two].concat(), UVec2::new(half.x * 2, 2), true);
        }
        let mut halved = Vec::with_capacity(half.element_product() as usize * format.bytes());
        for at in (0..half.y).flat_map(|y| (0..half.x).map(move |x| UVec2::new(x, y) * 2)) {
            let mut sum = 0.0;
            for from in
                [UVec2::ZERO, UVec2::X, UVec2::Y, UVec2::ONE].map(|offset| (at + offset).min(size - 1))
            {
                let place = (from.y * size.x + from.x) as usize * format.bytes();
                sum += [first, second]
                    .iter()
                    .map(|slice| decode(&slice[place..place + format.bytes()]) / 8.0)
                    .sum::<f32>();
            }
            encode(format, sum, &mut halved);
        }
        halved
    }

    /// Writes a slice into each brick that holds it, as a part or as a border. Beyond the edges, the
    /// edge repeats for as far as a filter can reach.
    fn write(&mut self, level: u32, z: u32, slice: &[u8]) -> std::io::Result<()> {
        let (layout, texel) = (self.layout, self.layout.format.bytes());
        let [size, grid, cell] =
            [layout.size_of(level), layout.grid(level), layout.cell()].map(|it| self.upright(it));
        let side = layout.side;
        // Counted with the first border as 0.
        let layers = (z + u32::from(z > 0))..=(z + 1 + u32::from(z + 1 == size.z));
        let mut patch = Vec::new();
        for brick in (0..grid.y).flat_map(|y| (0..grid.x).map(move |x| UVec2::new(x, y))) {
            patch.clear();
            let (first, end) = (brick.x * side, ((brick.x + 1) * side).min(size.x));
            for y in (0..cell.y).map(|row| (brick.y * side + row).clamp(1, size.y) - 1) {
                let texels = |x: u32, count: u32| {
                    &slice[(y * size.x + x) as usize * texel..][..count as usize * texel]
                };
                patch.extend_from_slice(texels(first.max(1) - 1, 1));
                patch.extend_from_slice(texels(first, end - first));
                (end - first..=side).for_each(|_| patch.extend_from_slice(texels(end.min(size.x - 1), 1)));
            }
            for layer in layers.clone() {
                for depth in (layer.max(2) - 2) / side..=(layer / side).min(grid.z - 1) {
                    let key = BrickKey { step: self.step, level, at: self.upright(brick.extend(depth)) };
                    let within = u64::from(layer - depth * side) * patch.len() as u64;
                    self.file
                        .write_all_at(layout.number(key) * layout.brick_bytes() as u64 + within, &patch)?;
                }
            }
        }
        Ok(())
    }

    /// Call it after the last slice.
    pub fn finish(self) -> Result<Self, String> {
        let bricks = self.layout.bricks_before(self.layout.levels()) * u64::from(self.layout.steps);
        self.file.set_len(bricks * self.layout.brick_bytes() as u64).map_err(no_room).map(|()| self)
    }
}

impl Bricks for Pyramid {
    fn layout(&self) -> BrickLayout {
        self.layout
    }

    fn read(&self, key: BrickKey) -> Result<Vec<u8>, String> {
        let mut brick = vec![0; self.layout.brick_bytes()];
        let read =
            self.file.read_exact_at(self.layout.number(key) * self.layout.brick_bytes() as u64, &mut brick);
        read.map(|()| brick)
            .map_err(|cause| format!("{}: cannot read its bricks back: {cause}", self.source.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_voxel_and_border_of_every_level_matches_brute_force() {
        for size in [UVec3::new(70, 33, 65), UVec3::new(32, 1, 64), UVec3::new(5, 97, 1)] {
            let layout = BrickLayout { steps: 2, ..BrickLayout::new(size, false, PixelFormat::R32F) };
            fn truth(layout: &BrickLayout, step: u32, level: u32, at: UVec3) -> f32 {
                let at = at.min(layout.size_of(level) - 1);
                let child = |corner: u32| {
                    truth(layout, step, level - 1, at * 2 + (UVec3::splat(corner) >> UVec3::new(0, 1, 2)) % 2)
                };
                if level == 0 {
                    (at.dot(UVec3::new(1, 7, 31)) % 64 + step) as f32
                } else {
                    (0..8).map(child).sum::<f32>() / 8.0
                }
            }
            let all = |size: UVec3| {
                (0..size.element_product())
                    .map(move |n| UVec3::new(n % size.x, n / size.x % size.y, n / size.x / size.y))
            };
            let mut pyramid = Pyramid::new(Path::new(""), layout).unwrap();
            for (step, z) in (0..2).flat_map(|step| (0..size.z).map(move |z| (step, z))) {
                let slice =
                    all(size.with_z(1)).flat_map(|at| truth(&layout, step, 0, at.with_z(z)).to_ne_bytes());
                pyramid.push(slice.collect()).unwrap();
            }
            let pyramid = pyramid.finish().unwrap();
            for (step, level) in (0..2).flat_map(|step| (0..layout.levels()).map(move |level| (step, level)))
            {
                for at in all(layout.grid(level)) {
                    let brick = pyramid.read(BrickKey { step, level, at }).unwrap();
                    for (within, stored) in all(layout.cell()).zip(brick.chunks(4)) {
                        let padded = at * layout.side + within;
                        if padded.cmple(layout.size_of(level) + 1).all() {
                            assert_eq!(
                                decode(stored),
                                truth(&layout, step, level, padded.max(UVec3::ONE) - 1),
                                "{size} {level} {padded}"
                            );
                        }
                    }
                }
            }
        }
    }
}
