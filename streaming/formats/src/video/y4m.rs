//! Reads YUV4MPEG2. A frame's planes lie in the file just as the GPU takes them, so they are read
//! straight into a pixel buffer.

use std::io::{BufRead, BufReader, ErrorKind, Read};

use eyepoint_scenegraph::{FrameLayout, YuvLayout};
use glam::UVec2;

use super::{Frames, Header, check_size, usual_luma_weights};

const LONGEST_LINE: u64 = 1024;

pub(super) struct Y4m<R> {
    input: BufReader<R>,
    line: Vec<u8>,
    frames_read: u64,
}

impl<R: Read> Y4m<R> {
    /// Without `luma_weights`, they follow from the size.
    pub fn open(input: BufReader<R>, luma_weights: Option<[f32; 2]>) -> Result<(Header, Self), String> {
        let mut stream = Self { input, line: Vec::new(), frames_read: 0 };
        stream.next_line()?;
        let text = String::from_utf8_lossy(&stream.line);
        let fields = text
            .strip_prefix("YUV4MPEG2 ")
            .ok_or("it does not start with `YUV4MPEG2`; convert it with ffmpeg")?;
        let field = |key: &str| fields.split_whitespace().find_map(|field| field.strip_prefix(key));
        let side = |key| {
            field(key)
                .and_then(|text| text.parse().ok())
                .ok_or_else(|| format!("its header has no sound `{key}`"))
        };
        let size_px = check_size(UVec2::new(side("W")?, side("H")?))?;
        let ratio = field("F").and_then(|text| text.split_once(':'));
        let rate_hz = ratio
            .and_then(|(count, seconds)| Some(count.parse::<f64>().ok()? / seconds.parse::<f64>().ok()?));

        let color = field("C").unwrap_or("420jpeg");
        let unknown =
            || format!("its colour format `C{color}` is not read; convert it with `ffmpeg -pix_fmt yuv420p`");
        let families = [
            ("420", Some([2, 2])),
            ("422", Some([2, 1])),
            ("444", Some([1, 1])),
            ("411", Some([4, 1])),
            ("mono", None),
        ];
        let (variant, step) = families
            .iter()
            .find_map(|(name, step)| Some((color.strip_prefix(name)?, *step)))
            .ok_or_else(unknown)?;
        let bits = match variant {
            "" | "jpeg" | "mpeg2" | "paldv" => 8,
            _ => variant
                .trim_start_matches('p')
                .parse()
                .ok()
                .filter(|bits| (9..=16).contains(bits))
                .ok_or_else(unknown)?,
        };
        let layout = YuvLayout {
            size_px,
            chroma_step: step.map(UVec2::from),
            is_left_sited: !["420jpeg", "420"].contains(&color),
            bits,
            is_full_range: field("XCOLORRANGE=").map_or(step.is_none(), |range| range == "FULL"),
            luma_weights: luma_weights.unwrap_or(usual_luma_weights(size_px)),
        };
        let header = Header {
            layout: FrameLayout::Yuv(layout),
            size_px,
            rate_hz: rate_hz.filter(|rate| rate.is_normal() && *rate > 0.0),
        };
        Ok((header, stream))
    }

    fn next_line(&mut self) -> Result<(), String> {
        self.line.clear();
        (&mut self.input)
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut self.line)
            .map(drop)
            .map_err(|cause| cause.to_string())
    }
}

impl<R: Read> Frames for Y4m<R> {
    fn has_more(&mut self) -> Result<bool, String> {
        self.input.fill_buf().map(|rest| !rest.is_empty()).map_err(|cause| cause.to_string())
    }

    fn read(&mut self, into: &mut [u8]) -> Result<bool, String> {
        self.next_line()?;
        self.frames_read += 1;
        if !self.line.starts_with(b"FRAME") && self.has_more()? {
            return Err(format!(
                "frame {} is damaged: it does not start with `FRAME`; copy it again",
                self.frames_read
            ));
        }
        match self.input.read_exact(into) {
            // A recording that was cut short ends at its last whole frame.
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => Ok(false),
            outcome => outcome
                .map(|()| true)
                .map_err(|cause| format!("cannot read frame {}: {cause}", self.frames_read)),
        }
    }
}
