//! The readback actor: from a window's snapshot to a PNG file.

use std::path::PathBuf;
use std::sync::Arc;

use eyepoint_render::{Device, Picture, Reader, Snapshot};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};

use crate::WholeFile;

/// From a draw actor.
pub struct CaptureRequest {
    /// Names the file.
    pub window: Arc<str>,
    /// Numbers the file.
    pub frame: u64,
    /// Filled, with its fence.
    pub snapshot: Snapshot,
    /// Where the snapshot goes once it has been read. It has room for all of the window's.
    pub back: flume::Sender<Snapshot>,
}

/// Writes `WINDOW-000000.png` and so on.
pub struct CaptureActor {
    reader: Reader,
    folder: PathBuf,
    picture: Picture,
}

impl CaptureActor {
    /// `folder` must exist.
    pub fn new(device: Device, folder: PathBuf) -> Result<Self, String> {
        Ok(Self {
            reader: Reader::new(device).map_err(|error| error.to_string())?,
            folder,
            picture: Picture::default(),
        })
    }

    /// Reads one picture back and saves it.
    pub fn handle(&mut self, mut request: CaptureRequest) -> Result<(), String> {
        {
            puffin::profile_scope!("readback", &*request.window);
            self.reader.read(&mut request.snapshot, &mut self.picture).map_err(|error| error.to_string())?;
            // The window may have closed.
            let _ = request.back.send(request.snapshot);
        }
        puffin::profile_scope!("write PNG", &*request.window);
        let Picture { size_px, rgb } = &self.picture;
        WholeFile::create(&self.folder.join(format!("{}-{:06}.png", request.window, request.frame)))?.finish(
            |file| {
                PngEncoder::new_with_quality(file, CompressionType::Fast, FilterType::Adaptive)
                    .write_image(rgb, size_px.x, size_px.y, ExtendedColorType::Rgb8)
                    .map_err(std::io::Error::other)
            },
        )
    }
}
