//! Reads a video through the `ffmpeg` and `ffprobe` programs.

use std::path::Path;
use std::process::{ChildStdout, Stdio};

use eyepoint_streaming::video::{BT_601, BT_709, BT_2020, Program};

use super::y4m::Y4m;
use super::{Frames, Header};

/// Any video, as `ffmpeg` decodes it to Y4M.
pub(super) struct Decoded {
    ffmpeg: Program,
    stream: Y4m<ChildStdout>,
}

impl Decoded {
    pub fn open(path: &Path, loops: bool) -> Result<(Header, Self), String> {
        // A playlist could otherwise make it fetch from the network.
        let command = |name: &str| {
            let mut command = Program::command(name);
            command.args(["-protocol_whitelist", "file"]).stdout(Stdio::piped());
            command
        };
        let asked =
            "-select_streams v:0 -show_entries stream=width,pix_fmt,color_space -of default=nw=1".split(' ');
        let mut ffprobe = Program::start(command("ffprobe").args(asked).arg(Program::file_url(path)))?;
        let facts = std::io::read_to_string(ffprobe.output()).unwrap_or_default();
        ffprobe.finish()?;
        let fact = |key: &str| facts.lines().find_map(|line| line.strip_prefix(key));
        // Y4M does not say which matrix it uses. ffmpeg converts anything that is not YUV with BT.601.
        let luma_weights =
            match (fact("pix_fmt=").ok_or("it holds no video")?.contains("yuv"), fact("color_space=")) {
                (false, _) | (_, Some("bt470bg" | "smpte170m")) => Some(BT_601),
                (_, Some("bt709")) => Some(BT_709),
                (_, Some("bt2020nc")) => Some(BT_2020),
                _ => None,
            };
        // ffmpeg 5 cuts a byte off each row of deep, subsampled chroma if the width is odd.
        let is_even = fact("width=").is_some_and(|width| width.ends_with(['0', '2', '4', '6', '8']));
        let deep = if is_even { "yuv420p10le|yuv422p10le|" } else { "" };
        let formats = &format!("format=yuv420p|yuv422p|yuv444p|gray|{deep}yuv444p10le");
        let mut ffmpeg = command("ffmpeg");
        ffmpeg
            .args(["-nostdin", "-stream_loop", if loops { "-1" } else { "0" }, "-i"])
            .arg(Program::file_url(path));
        let mut ffmpeg = Program::start(ffmpeg.args([
            "-map",
            "0:v:0",
            "-vf",
            formats,
            "-strict",
            "-1",
            "-f",
            "yuv4mpegpipe",
            "pipe:1",
        ]))?;
        match Y4m::open(ffmpeg.output(), luma_weights) {
            Ok((header, stream)) => Ok((header, Self { ffmpeg, stream })),
            Err(why) => ffmpeg.finish().and(Err(why)),
        }
    }
}

impl Frames for Decoded {
    fn has_more(&mut self) -> Result<bool, String> {
        if self.stream.has_more()? { Ok(true) } else { self.ffmpeg.finish().map(|()| false) }
    }

    fn read(&mut self, into: &mut [u8]) -> Result<bool, String> {
        self.stream.read(into)
    }
}
