//! Video as a texture.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use glam::UVec2;
use serde::{Deserialize, Serialize};

use super::{Assets, Content, FrameLayout, FrameQueue, Origin, Pacing, Texture, TextureKind};

/// How a video plays. By default it loops at its own rate, from the frame that loads it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct VideoOptions {
    /// The [`Frame::time_s`](crate::Frame::time_s) of its first frame, which also shows until then.
    pub start_s: Option<f64>,
    /// Replaces the file's rate. An image sequence has none, and otherwise plays at 30 Hz.
    pub rate_hz: Option<f64>,
    /// Stays on the last frame instead of looping.
    pub once: bool,
    /// Ignores time and skips nothing: each drawn frame takes the next one. For processing.
    pub every_frame: bool,
}

impl VideoOptions {
    /// Every frame, once.
    pub fn for_processing() -> Self {
        Self { once: true, every_frame: true, ..Self::default() }
    }
}

/// A handle to a playing video.
#[derive(Clone, Debug)]
pub struct Video {
    texture: Texture,
    queue: Arc<dyn FrameQueue>,
}

impl Video {
    /// For materials and passes.
    pub fn texture(&self) -> Texture {
        self.texture.clone()
    }

    /// Its width and height, once it has been opened.
    pub fn size_px(&self) -> Option<UVec2> {
        match self.queue.layout()? {
            FrameLayout::Yuv(video) => Some(video.size_px),
            FrameLayout::Texture(shape) => Some(shape.size_px.truncate()),
            FrameLayout::Mesh { .. } => None,
        }
    }

    /// The frames a second at which it plays, once it has been opened.
    pub fn rate_hz(&self) -> Option<f64> {
        self.queue.rate_hz()
    }

    /// Whether it plays [`once`](VideoOptions::once) and has shown its last frame, or has failed.
    pub fn has_ended(&self) -> bool {
        self.queue.has_played_out()
    }
}

impl Assets {
    /// Starts playing a Y4M file, a folder of numbered PNG or JPEG files, or any other file that the
    /// `ffmpeg` program reads. One that cannot be read gives [`Texture::error`] and a placeholder.
    pub fn load_video(&mut self, path: impl AsRef<Path>, options: VideoOptions) -> Video {
        self.files.insert(path.as_ref().to_owned());
        let pacing = if options.every_frame { Pacing::EveryFrame } else { Pacing::Timed };
        let queue = self.frame_queue(None, pacing);
        let lease =
            self.announce(Content::Video(queue.clone(), path.as_ref().to_owned(), options), Origin::App);
        Video { texture: Texture::new(lease, TextureKind::Stream { is_3d: false }), queue }
    }
}

/// Planar video: luma, then blue and red chroma if it has colour.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct YuvLayout {
    /// Of the luma plane.
    pub size_px: UVec2,
    /// How many pixels share a chroma sample, across and down. `None` for grey.
    pub chroma_step: Option<UVec2>,
    /// Whether chroma samples lie on the first of those pixels across, and not in their middle.
    pub is_left_sited: bool,
    /// Above 8, a sample is two bytes, low first.
    pub bits: u32,
    /// Whether black is 0 and not 16.
    pub is_full_range: bool,
    /// The shares of red and blue in luma.
    pub luma_weights: [f32; 2],
}

impl YuvLayout {
    /// Each plane's size, and its place in a frame.
    pub fn planes(&self) -> impl Iterator<Item = (UVec2, Range<usize>)> {
        let chroma = self.chroma_step.map(|step| (self.size_px + step - 1) / step);
        let sample_bytes = self.bits.div_ceil(8) as usize;
        [Some(self.size_px), chroma, chroma].into_iter().flatten().scan(0, move |end, size| {
            let start = std::mem::replace(end, *end + size.as_usizevec2().element_product() * sample_bytes);
            Some((size, start..*end))
        })
    }
}
