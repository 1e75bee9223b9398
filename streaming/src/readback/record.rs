//! Saves pictures as a video: Y4M by itself, which is also what a stream with no extension gets, and any other kind through `ffmpeg`.
//!
//! The file is written in place, in a form that still opens if the run is cut short.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

use eyepoint_scenegraph::PixelFormat;
use glam::{UVec2, Vec3};

use super::Picture;
use crate::video::{EXTENSIONS, Program, usual_luma_weights};
use crate::{cannot_write, extension_of};

enum Output {
    /// With its length up to the last whole frame.
    Y4m(File, u64),
    Ffmpeg(Program),
}

/// Where a video goes.
pub struct VideoFile {
    /// Its name, whose extension chooses the format.
    pub path: PathBuf,
    /// Whether it is a pipe or a device.
    pub is_stream: bool,
    /// Opens it at the first picture, unless `ffmpeg` does.
    pub open: fn(&Path) -> std::io::Result<File>,
}

/// Writes one video.
pub struct VideoWriter {
    file: VideoFile,
    is_y4m: bool,
    rate_hz: f64,
    keeps_time: bool,
    /// From the first picture on: where it goes, its size and its time.
    open: Option<(Output, UVec2, f64)>,
    /// The last frame, as the output takes it.
    frame: Vec<u8>,
    frames: u64,
    /// Frames of true time that were not filled, and the recent time to write one.
    unfilled: u64,
    write_s: f64,
}

impl VideoWriter {
    /// Fails now if there is no way to encode it. If it `keeps_time`, a picture is repeated over frames
    /// that were missed or dropped; otherwise each picture is one frame.
    pub fn new(file: VideoFile, rate_hz: f64, keeps_time: bool) -> Result<Self, String> {
        let path = &file.path;
        if !(0.001..=1000.0).contains(&rate_hz) {
            return Err(format!("{}: its rate is {rate_hz} Hz; give 0.001 to 1,000", path.display()));
        }
        let extension = extension_of(path);
        let is_pattern = !EXTENSIONS.contains(&extension.as_str()) && path.to_string_lossy().contains('%');
        if is_pattern || ["m3u8", "mpd"].contains(&extension.as_str()) {
            return Err(format!(
                "{}: ffmpeg would write many files for that name, over any that are there; record one file, or capture pictures",
                path.display()
            ));
        }
        let is_y4m = extension == "y4m" || extension.is_empty() && file.is_stream;
        if !is_y4m {
            Program::start(Program::command("ffmpeg").arg("-version").stdout(Stdio::null()))
                .and_then(|mut ffmpeg| ffmpeg.finish())
                .map_err(|why| format!("{}: {why}", path.display()))?;
        }
        Ok(Self {
            file,
            is_y4m,
            rate_hz,
            keeps_time,
            open: None,
            frame: Vec::new(),
            frames: 0,
            unfilled: 0,
            write_s: 0.0,
        })
    }

    fn start(&self, size_px: UVec2) -> Result<Output, String> {
        let (UVec2 { x: width, y: height }, path) = (size_px, &self.file.path);
        // Thousandths, or the NTSC family's true ratio.
        let ntsc = self.rate_hz * 1.001;
        let is_ntsc = (ntsc - ntsc.round()).abs() < 1e-3 && ntsc > 20.0;
        let (count, seconds) =
            if is_ntsc { (ntsc.round() * 1000.0, 1001) } else { ((self.rate_hz * 1000.0).round(), 1000) };
        if self.is_y4m {
            let header =
                format!("YUV4MPEG2 W{width} H{height} F{count}:{seconds} Ip A1:1 C444 XCOLORRANGE=LIMITED\n");
            let start = |mut file: File| {
                file.write_all(header.as_bytes())?;
                let length = file.metadata()?.len();
                Ok(Output::Y4m(file, length))
            };
            return (self.file.open)(path).and_then(start).map_err(|cause| cannot_write(path, cause));
        }
        let mut command = Program::command("ffmpeg");
        command.args(
            format!("-y -f rawvideo -pix_fmt rgba -s {width}x{height} -r {count}/{seconds} -i pipe:0")
                .split(' '),
        );
        // Players expect 4:2:0, which needs even sides.
        command.args(["-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709,format=yuv420p"]);
        command.args("-colorspace bt709 -flush_packets 1".split(' '));
        if ["mp4", "m4v", "mov"].contains(&extension_of(path).as_str()) {
            command.args("-movflags +empty_moov+default_base_moof -frag_duration 500000".split(' '));
        }
        let ffmpeg = Program::start(command.arg(Program::file_url(path)).stdin(Stdio::piped()));
        ffmpeg.map(Output::Ffmpeg).map_err(|why| format!("{}: {why}", path.display()))
    }

    /// Adds a picture. One of another size than the first is cropped or padded.
    pub fn add(&mut self, picture: &Picture) -> Result<(), String> {
        puffin::profile_scope!("write video");
        if !matches!(picture.format, PixelFormat::Srgba8 | PixelFormat::Rgba8) {
            return Err(format!(
                "{}: a video takes only pictures of four bytes a pixel",
                self.file.path.display()
            ));
        }
        let (output, size_px, first_s) = match self.open.take() {
            Some(open) => open,
            None => (self.start(picture.size_px)?, picture.size_px, picture.time_s),
        };
        self.open = Some((output, size_px, first_s));
        if self.keeps_time {
            self.fill_gap(((picture.time_s - first_s) * self.rate_hz).round() as u64)?;
        }
        let rows = picture
            .bytes
            .as_chunks::<4>()
            .0
            .chunks(picture.size_px.x as usize)
            .chain(std::iter::repeat(&[][..]));
        let pixels = rows
            .take(size_px.y as usize)
            .flat_map(|row| row.iter().chain(std::iter::repeat(&[0; 4])).take(size_px.x as usize));
        self.frame.clear();
        if self.is_y4m {
            encode_y4m(pixels, size_px, &mut self.frame);
        } else {
            pixels.for_each(|pixel| self.frame.extend_from_slice(pixel));
        }
        self.write_frame()
    }

    /// Repeats the last frame until `due` frames have passed. A writer with no time to spare does not,
    /// since each repeat would widen the next gap.
    fn fill_gap(&mut self, due: u64) -> Result<(), String> {
        const LONGEST_GAP_S: f64 = 10.0;
        let gap = |writer: &Self| due.saturating_sub(writer.frames + writer.unfilled);
        while gap(self) > 0
            && self.write_s * self.rate_hz < 0.5
            && gap(self) as f64 <= LONGEST_GAP_S * self.rate_hz
        {
            self.write_frame()?;
        }
        self.unfilled += gap(self);
        Ok(())
    }

    fn write_frame(&mut self) -> Result<(), String> {
        let start = Instant::now();
        let written = match &mut self.open {
            Some((Output::Y4m(file, whole), ..)) => {
                let written = file.write_all(&self.frame).inspect(|()| *whole += self.frame.len() as u64);
                written
                    .inspect_err(|_| drop(file.set_len(*whole)))
                    .map_err(|cause| cannot_write(&self.file.path, cause))
            }
            Some((Output::Ffmpeg(ffmpeg), ..)) => {
                ffmpeg.feed(&self.frame).map_err(|why| format!("{}: {why}", self.file.path.display()))
            }
            None => Ok(()),
        };
        // The first frame also waits for the encoder to start.
        self.write_s +=
            (start.elapsed().as_secs_f64() - self.write_s) * if self.frames == 0 { 0.0 } else { 0.1 };
        self.frames += 1;
        written
    }

    /// Waits for the encoder to end.
    pub fn finish(self) -> Result<(), String> {
        if self.unfilled > 0 {
            let lost_s = self.unfilled as f64 / self.rate_hz;
            log::warn!(
                "{}: it is {lost_s:.1} s shorter than the run, since it could not be written as fast",
                self.file.path.display()
            );
        }
        match self.open {
            Some((Output::Ffmpeg(mut ffmpeg), ..)) => {
                ffmpeg.finish().map_err(|why| format!("{}: {why}", self.file.path.display()))
            }
            _ => Ok(()),
        }
    }
}

fn encode_y4m<'a>(pixels: impl Iterator<Item = &'a [u8; 4]>, size_px: UVec2, frame: &mut Vec<u8>) {
    const MARK: &[u8] = b"FRAME\n";
    let ([red, blue], plane) = (usual_luma_weights(size_px), size_px.element_product() as usize);
    frame.extend_from_slice(MARK);
    frame.resize(MARK.len() + 3 * plane, 0);
    for (place, &[r, g, b, _]) in (MARK.len()..).zip(pixels) {
        let rgb = Vec3::new(r.into(), g.into(), b.into()) / 255.0;
        let luma = rgb.dot(Vec3::new(red, 1.0 - red - blue, blue));
        frame[place] = (16.5 + 219.0 * luma) as u8;
        frame[place + plane] = (128.5 + 112.0 * (rgb.z - luma) / (1.0 - blue)) as u8;
        frame[place + 2 * plane] = (128.5 + 112.0 * (rgb.x - luma) / (1.0 - red)) as u8;
    }
}
