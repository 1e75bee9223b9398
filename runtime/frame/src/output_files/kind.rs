//! The kinds of file that are written, and how an earlier one of each is known by its content.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use serde::de::IgnoredAny;

/// Each with its offset: Y4M, MP4 and QuickTime, Matroska, AVI, raw and program MPEG, Ogg, ASF, GIF, MXF, FLV, IVF and NUT.
const VIDEO_SIGNATURES: [(usize, &[u8]); 16] = [
    (0, b"YUV4MPEG2"),
    (4, b"ftyp"),
    (4, b"moov"),
    (4, b"mdat"),
    (4, b"wide"),
    (0, b"\x1a\x45\xdf\xa3"),
    (8, b"AVI "),
    (0, b"\0\0\0\x01"),
    (0, b"\0\0\x01\xba"),
    (0, b"OggS"),
    (0, b"\x30\x26\xb2\x75"),
    (0, b"GIF8"),
    (0, b"\x06\x0e\x2b\x34"),
    (0, b"FLV\x01"),
    (0, b"DKIF"),
    (0, b"nut/multimedia"),
];
const HEAD_BYTES: u64 = 4096;

/// A kind of file that is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A run's summary.
    Stats,
    /// A puffin recording.
    Profile,
    /// A host's datagrams.
    HostRecording,
    /// A video.
    Video,
    /// The page about a profile.
    Report,
    /// A rig's coverage map.
    Coverage,
}

impl Kind {
    /// What a host's recording begins with.
    pub const HOST_RECORDING_MAGIC: &[u8; 8] = b"EYEHOST\0";

    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Stats => "a run's stats",
            Self::Profile => "a profile",
            Self::HostRecording => "a host's recording",
            Self::Video => "a video",
            Self::Report => "a report",
            Self::Coverage => "a coverage map",
        }
    }

    /// Whether a plain file holds one.
    pub fn is_in(self, path: &Path) -> io::Result<bool> {
        let mut head = Vec::new();
        File::open(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
        let has =
            |(offset, bytes): (usize, &[u8])| head.get(offset..).is_some_and(|it| it.starts_with(bytes));
        Ok(match self {
            Self::Stats => {
                let keys: BTreeMap<String, IgnoredAny> =
                    serde_json::from_reader(BufReader::new(File::open(path)?)).unwrap_or_default();
                ["version", "renderer", "frames", "missed"].iter().all(|key| keys.contains_key(*key))
            }
            Self::Profile => head.starts_with(b"PUF0"),
            Self::HostRecording => head.starts_with(Self::HOST_RECORDING_MAGIC),
            Self::Video => {
                // MPEG's transport stream has no header, but each of its packets has this byte.
                let has_packets = |first: usize, size: usize| (0..4).all(|at| has((first + at * size, b"G")));
                VIDEO_SIGNATURES.into_iter().any(has) || has_packets(0, 188) || has_packets(4, 192)
            }
            Self::Report => {
                head.starts_with(b"<!doctype html>")
                    && String::from_utf8_lossy(&head).contains("<title>Eyepoint frame report")
            }
            Self::Coverage => {
                head.starts_with(br#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="-44 -16 780 404""#)
            }
        })
    }
}
