//! Writes a readback's pictures to their output.

use std::path::PathBuf;

use eyepoint_platform::{is_stream, open_in_place};
use eyepoint_scenegraph::Source;
use eyepoint_streaming::{Picture, VideoFile, VideoWriter, cannot_write, write_png};

use super::{Frames, Gate, Output, WholeFile};

/// In a PNG of depth, the brightest of 16 bits, so that one step is a centimetre.
const DEPTH_FULL_SCALE_M: f32 = 655.35;

/// Where a readback's pictures go.
pub(crate) struct Sink {
    pub output: Output,
    /// A video's. Without one, it has the display's and keeps true time.
    pub rate_hz: Option<f64>,
    pub gate: Gate,
}

enum Format {
    Png { frames: Frames, is_target: bool },
    Video(VideoWriter, PathBuf),
}

pub(crate) struct PictureWriter {
    format: Format,
    gate: Gate,
    has_passed: bool,
}

impl Sink {
    /// It takes one frame in so many.
    pub fn every(&self) -> u64 {
        if let Output::Frames(frames, _) = &self.output { frames.every } else { 1 }
    }

    pub fn writer(self, source: &Source, display_hz: f64) -> Result<PictureWriter, String> {
        let Self { output, rate_hz, gate } = self;
        let format = match output {
            Output::Frames(frames, _) => {
                Format::Png { frames, is_target: matches!(source, Source::Texture(_)) }
            }
            Output::File(path, _) => {
                WholeFile::create(&path)?;
                let file = VideoFile { path: path.clone(), is_stream: is_stream(&path), open: open_in_place };
                Format::Video(VideoWriter::new(file, rate_hz.unwrap_or(display_hz), rate_hz.is_none())?, path)
            }
        };
        Ok(PictureWriter { format, gate, has_passed: false })
    }
}

impl PictureWriter {
    /// At the first picture, it waits at the gate. False if the run has failed at its start.
    pub fn may_write(&mut self) -> Result<bool, String> {
        if !self.has_passed && self.gate.wait_for_frame() {
            match &self.format {
                Format::Video(_, path) => {
                    self.gate.keep_earlier(path).map_err(|cause| cannot_write(path, cause))?
                }
                Format::Png { .. } => self.gate.earlier_frames().start()?,
            }
            self.has_passed = true;
        }
        Ok(self.has_passed)
    }

    pub fn add(&mut self, picture: &Picture) -> Result<(), String> {
        match &mut self.format {
            Format::Video(video, _) => video.add(picture),
            Format::Png { frames, is_target } => {
                self.gate.earlier_frames().make_room(&frames.real_path(picture.frame()))?;
                let full_scale = if *is_target { 1.0 } else { DEPTH_FULL_SCALE_M };
                WholeFile::create(&frames.path(picture.frame()))?
                    .finish(|file| write_png(picture, &frames.name, *is_target, full_scale, file))
            }
        }
    }

    pub fn finish(self) -> Result<(), String> {
        if let Format::Video(video, _) = self.format { video.finish() } else { Ok(()) }
    }
}
