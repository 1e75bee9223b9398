//! Portable float maps. Calibration tools write the top row first, though images have the bottom one.

use eyepoint_streaming::calibration::{Node, Warp, WarpEye, WarpMaps, share_of};
use glam::{UVec2, Vec2, Vec3};

/// How little a stereo grid's halves differ on average, as a share of the screen.
const ALIKE: f32 = 0.05;

#[derive(Debug)]
pub(super) struct Grid {
    pub size: UVec2,
    pub values: Vec<Vec3>,
}

impl Grid {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let (mut rest, mut words) = (bytes, [""; 4]);
        for word in &mut words {
            rest = rest.trim_ascii_start();
            let length = rest.iter().take(64).take_while(|byte| !byte.is_ascii_whitespace()).count();
            (*word, rest) = (str::from_utf8(&rest[..length]).unwrap_or_default(), &rest[length..]);
        }
        let ("PF", Ok(width @ 2..), Ok(height @ 2..), Ok(scale)) =
            (words[0], words[1].parse::<u32>(), words[2].parse::<u32>(), words[3].parse::<f32>())
        else {
            return Err("its header is not `PF`, a width and a height of at least 2, and a scale; export a three-channel PFM".into());
        };
        let (wanted, found) = (u128::from(width) * u128::from(height) * 12, rest.len().saturating_sub(1));
        if (found as u128) < wanted {
            return Err(format!(
                "it is cut short: {width}×{height} nodes take {wanted} bytes, but it has {found}; copy or export it again"
            ));
        }
        // The header ends in one byte, or in CRLF. The data's first byte may look like either.
        let data =
            &rest[1 + usize::from(rest.starts_with(b"\r\n") && found as u128 > wanted)..][..wanted as usize];
        let float = if scale < 0.0 { f32::from_le_bytes } else { f32::from_be_bytes };
        let values = data
            .as_chunks::<4>()
            .0
            .as_chunks::<3>()
            .0
            .iter()
            .map(|node| Vec3::from(node.map(float)))
            .collect();
        Ok(Self { size: UVec2::new(width, height), values })
    }

    pub fn at(&self, at: UVec2) -> Vec3 {
        self.values[at.y as usize * self.size.x as usize + at.x as usize]
    }

    fn has_alike_halves(&self) -> bool {
        let half = self.size.x as usize / 2;
        let pairs =
            self.values.chunks(self.size.x as usize).flat_map(|row| row[..half].iter().zip(&row[half..]));
        let apart =
            pairs.map(|(left, right)| left.truncate().distance(right.truncate())).filter(|it| it.is_finite());
        let (sum, count) = apart.fold((0.0, 0.0), |(sum, count), it| (sum + f64::from(it), count + 1.0));
        // In a single grid the first half ends where the second begins; in a pair it jumps back.
        let middle = self.size.y / 2;
        let jump = self.at(UVec2::new(half as u32 - 1, middle)) - self.at(UVec2::new(half as u32, middle));
        let joins = jump.truncate().length() < ALIKE;
        self.size.x.is_multiple_of(2) && half >= 2 && sum < f64::from(ALIKE) * count && !joins
    }

    /// As a file of its own, whose y is up.
    pub fn into_warp(self, maps: Option<WarpMaps>, eye: WarpEye) -> Result<Warp, String> {
        let is_stereo = eye != WarpEye::Mono && (eye != WarpEye::Detect || self.has_alike_halves());
        if is_stereo && (self.size.x < 4 || self.size.x % 2 == 1) {
            return Err(format!(
                "it is {} nodes wide, so it has no two halves; remove `warp_eye`",
                self.size.x
            ));
        }
        let grid = self.size / UVec2::new(1 + u32::from(is_stereo), 1);
        let first = UVec2::new(if eye == WarpEye::Right { grid.x } else { 0 }, 0);
        let value = |at: UVec2| Vec2::new(self.at(first + at).x, 1.0 - self.at(first + at).y);
        let warp = match maps.unwrap_or(if is_stereo { WarpMaps::Targets } else { WarpMaps::Sources }) {
            WarpMaps::Sources => {
                Warp::of_grid(grid, "sources", |at| Node::new(share_of(at.as_vec2(), grid), value(at)))
            }
            WarpMaps::Targets => {
                let meaning = if is_stereo { "targets, for two eyes side by side" } else { "targets" };
                Warp::of_grid(grid, meaning, |at| Node::new(value(at), (at.as_vec2() + 0.5) / grid.as_vec2()))
            }
        };
        warp.map(|warp| Warp { grid: self.size, ..warp })
    }
}
