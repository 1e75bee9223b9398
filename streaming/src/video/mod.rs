//! Plays a video into a stream's ring, on a thread of its own.

mod ffmpeg;

use std::path::Path;

use eyepoint_render::Ring;
use eyepoint_scenegraph::{FrameLayout, Image, PixelFormat, TextureShape, VideoOptions};
pub use ffmpeg::Program;
use glam::UVec2;

use crate::{Loadable, Loaders};

/// Of the files that `ffmpeg` is trusted to read and write as one video each.
pub const EXTENSIONS: [&str; 14] =
    ["y4m", "mp4", "m4v", "mov", "mkv", "webm", "avi", "mpg", "mpeg", "ts", "ogv", "wmv", "gif", "mxf"];

const DEFAULT_RATE_HZ: f64 = 30.0;

/// The shares of red and blue in luma.
pub const BT_601: [f32; 2] = [0.299, 0.114];
/// Likewise.
pub const BT_709: [f32; 2] = [0.2126, 0.0722];
/// Likewise.
pub const BT_2020: [f32; 2] = [0.2627, 0.0593];

/// What players assume of a video that does not say.
pub fn usual_luma_weights(size_px: UVec2) -> [f32; 2] {
    if size_px.x >= 1280 || size_px.y > 576 { BT_709 } else { BT_601 }
}

/// What is known of a video before any frame is read.
#[derive(Clone, Copy)]
pub struct Header {
    /// How a frame's bytes are laid out.
    pub layout: FrameLayout,
    /// Of a frame.
    pub size_px: UVec2,
    /// If the file says.
    pub rate_hz: Option<f64>,
}

/// A video's frames, in order.
pub trait Frames {
    /// Whether any of another frame is left.
    fn has_more(&mut self) -> Result<bool, String>;

    /// False if there was no whole frame left.
    fn read(&mut self, into: &mut [u8]) -> Result<bool, String>;

    /// Passes over a frame, if that is cheaper than reading it and it is not the last.
    fn try_skip(&mut self) -> bool {
        false
    }
}

/// A video that is ready to be read.
pub struct OpenVideo(pub Header, pub Box<dyn Frames>);

/// The context says whether it will loop. A video that ends is opened again, so a loader need not heed that.
impl Loadable for OpenVideo {
    type Context = bool;
    const NOUN: &'static str = "video";
}

impl OpenVideo {
    /// What it holds, once its first frame has been read.
    pub fn probe(self) -> Result<Header, String> {
        let Self(header, mut frames) = self;
        match frames.has_more()? && frames.read(&mut vec![0; header.layout.bytes()])? {
            true => Ok(header),
            false => Err(NO_FRAME.into()),
        }
    }
}

const NO_FRAME: &str = "it holds no whole frame; copy or export it again";

/// Feeds `ring` until the video or the ring ends. `opened` is called once the layout is known.
pub(crate) fn play(
    loaders: &Loaders,
    ring: &Ring,
    path: &Path,
    options: VideoOptions,
    most_px: u32,
    opened: impl Fn(),
) -> Result<(), String> {
    let mut number = 0;
    loop {
        let OpenVideo(header, mut frames) = loaders.load_unnamed(path, &mut !options.once)?;
        let rate_hz = options.rate_hz.or(header.rate_hz).unwrap_or(DEFAULT_RATE_HZ);
        if !(0.001..=1000.0).contains(&rate_hz) {
            return Err(format!("its rate is {rate_hz} Hz; give 0.001 to 1,000"));
        }
        if header.size_px.max_element() > most_px {
            return Err(format!(
                "it is {} pixels, over this GPU's limit of {most_px} a side; scale it",
                header.size_px
            ));
        }
        ring.rate_hz.get_or_init(|| rate_hz);
        if *ring.layout.get_or_init(|| header.layout) != header.layout {
            return Err("it changed its size or format while it played".into());
        }
        opened();
        // A frame whose time is exactly a display frame's must not be missed by a rounding.
        let due_s = |number: u64| options.start_s.unwrap_or(0.0) + number as f64 / rate_hz - 1e-6;
        let first_of_lap = number;
        while frames.has_more()? {
            let Ok(mut blank) = ring.blank(true) else { return Ok(()) };
            puffin::profile_scope!("decode video");
            let is_late = !options.every_frame && due_s(number + 1) <= ring.time_s();
            if !(is_late && frames.try_skip()) {
                if !frames.read(blank.bytes())? {
                    break;
                }
                let start_s =
                    if options.every_frame || number == 0 { f64::NEG_INFINITY } else { due_s(number) };
                blank.submit(start_s..due_s(number + 1), 0);
            }
            number += 1;
        }
        if number == first_of_lap {
            return Err(NO_FRAME.into());
        } else if options.once {
            return Ok(());
        }
    }
}

/// Shows that a video has failed, from now on.
pub(crate) fn show_placeholder(ring: &Ring) {
    let squares = Image::placeholder();
    let shape = TextureShape::new_2d(squares.size_px.x, squares.size_px.y, PixelFormat::Srgba8);
    let layout = *ring.layout.get_or_init(|| FrameLayout::Texture(shape));
    let Ok(mut blank) = ring.blank(true) else { return };
    match layout {
        // Middling luma with both chromas high is magenta.
        FrameLayout::Yuv(video) => {
            for ((_, plane), level) in video.planes().zip([110_u16, 210, 225]) {
                let sample = (level << (video.bits - 8)).to_le_bytes();
                let sample = &sample[..video.bits.div_ceil(8) as usize];
                blank.bytes()[plane]
                    .iter_mut()
                    .zip(sample.iter().cycle())
                    .for_each(|(byte, &value)| *byte = value);
            }
        }
        _ => blank
            .bytes()
            .iter_mut()
            .zip(squares.levels[0].iter().cycle())
            .for_each(|(byte, &value)| *byte = value),
    }
    blank.submit(f64::NEG_INFINITY..f64::INFINITY, 0);
}
