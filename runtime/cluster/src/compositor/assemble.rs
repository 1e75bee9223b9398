//! Puts one frame's pictures together, on a compositor's thread.

use std::ops::Range;

use eyepoint_frame::rig::Compositing;
use eyepoint_scenegraph::{PixelFormat, TextureStream};
use eyepoint_streaming::{Picture, Readback};
use glam::UVec2;
use image::{ImageBuffer, Rgba, imageops};

/// Each readback gives one picture, or ends without it if its window misses the frame.
pub(super) struct Part {
    pub colour: Readback,
    pub depth: Option<Readback>,
    pub rows: Range<u32>,
}

pub(super) struct Order {
    pub stream: TextureStream,
    pub size_px: UVec2,
    /// With none, the view goes dark.
    pub parts: Vec<Part>,
}

impl Order {
    /// If a part does not come, the view keeps its last picture, so that it never shows two frames at once.
    pub fn fill(self, kind: Compositing) -> Option<()> {
        let take = |readback: &Readback, format| readback.take().filter(|it| it.format() == format);
        let colours =
            self.parts.iter().map(|it| take(&it.colour, PixelFormat::Srgba8)).collect::<Option<Vec<_>>>()?;
        let depths = self
            .parts
            .iter()
            .flat_map(|it| &it.depth)
            .map(|it| take(it, PixelFormat::R32F))
            .collect::<Option<Vec<_>>>()?;
        puffin::profile_scope!("compose");
        let sent = match kind {
            _ if self.parts.is_empty() => self.stream.send_with(|pixels| pixels.fill(0)),
            Compositing::Mosaic => self.stream.send_with(|pixels| fit(&colours[0], self.size_px, pixels)),
            Compositing::SortFirst => {
                let bands = colours
                    .iter()
                    .zip(&self.parts)
                    .map(|(picture, part)| self.band(picture, &part.rows))
                    .collect::<Option<Vec<_>>>()?;
                self.stream.send_with(|mut pixels| {
                    for band in bands {
                        pixels
                            .split_off_mut(..band.len())
                            .expect("the bands fill the picture")
                            .copy_from_slice(band);
                    }
                })
            }
            Compositing::SortLast if colours.iter().chain(&depths).any(|it| it.size_px() != self.size_px) => {
                return None;
            }
            Compositing::SortLast => self.stream.send_with(|pixels| merge(&colours, &depths, pixels)),
        };
        sent.ok()
    }

    /// A node sends only its rows, and a window of the master's own all of them.
    fn band<'a>(&self, picture: &'a Picture, rows: &Range<u32>) -> Option<&'a [u8]> {
        let row_bytes = self.size_px.x as usize * 4;
        match picture.size_px() {
            size_px if size_px == self.size_px => {
                Some(&picture.bytes()[rows.start as usize * row_bytes..rows.end as usize * row_bytes])
            }
            size_px => (size_px == self.size_px.with_y(rows.end - rows.start)).then(|| picture.bytes()),
        }
    }
}

/// Scales a picture to fit, in the middle of black.
fn fit(picture: &Picture, room_px: UVec2, pixels: &mut [u8]) {
    let from = picture.size_px().as_dvec2();
    let size_px =
        (from * (room_px.as_dvec2() / from).min_element()).round().as_uvec2().clamp(UVec2::ONE, room_px);
    let source = ImageBuffer::<Rgba<u8>, _>::from_raw(from.x as u32, from.y as u32, picture.bytes())
        .expect("a picture's bytes fill it");
    let scaled = (size_px != picture.size_px()).then(|| match size_px.x < picture.size_px().x {
        true => imageops::thumbnail(&source, size_px.x, size_px.y),
        false => imageops::resize(&source, size_px.x, size_px.y, imageops::FilterType::Triangle),
    });
    let (corner, rows) = (
        (room_px - size_px).as_usizevec2() / 2,
        scaled.as_deref().unwrap_or(picture.bytes()).chunks(size_px.x as usize * 4),
    );
    pixels.fill(0);
    for (into, row) in pixels.chunks_mut(room_px.x as usize * 4).skip(corner.y).zip(rows) {
        into[corner.x * 4..][..row.len()].copy_from_slice(row);
    }
}

/// Takes each pixel from the part that is nearest there.
fn merge(colours: &[Picture], depths: &[Picture], pixels: &mut [u8]) {
    let parts: Vec<_> = colours
        .iter()
        .zip(depths)
        .map(|(colour, depth)| (colour.bytes().as_chunks::<4>().0, depth.bytes().as_chunks().0))
        .collect();
    for (at, pixel) in pixels.as_chunks_mut().0.iter_mut().enumerate() {
        // Positive floats order like their bits.
        let nearest = parts.iter().min_by_key(|(_, depth)| u32::from_ne_bytes(depth[at]));
        *pixel = nearest.map_or([0; 4], |(colour, _)| colour[at]);
    }
}
