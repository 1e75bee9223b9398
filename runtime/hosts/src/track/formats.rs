//! Tells a track's format from its content, and reads it.

use std::io::{Cursor, Read};
use std::path::Path;

use eyepoint_formats::zip_archive::Archive;

use super::rows::Recording;
use super::{gpx, igc, kml, table};

const MOST_BYTES: u64 = if cfg!(fuzzing) { 4 << 20 } else { 512 << 20 };
/// A format shows itself, and a table's header stands, this far down at most.
const TOP_BYTES: usize = 1 << 16;

enum Format {
    Gpx,
    Kml,
    Kmz,
    Igc,
}

/// Whole lines only, or a header that is cut could be read as another.
fn top_lines(bytes: &[u8]) -> &[u8] {
    match bytes.split_at_checked(TOP_BYTES) {
        Some((top, [_, ..])) => &top[..top.iter().rposition(|it| b"\r\n".contains(it)).unwrap_or(0)],
        _ => bytes,
    }
}

/// `None` for a table.
fn format_of(bytes: &[u8]) -> Option<Format> {
    match super::xml::root_name(&bytes[..bytes.len().min(TOP_BYTES)]).as_deref() {
        Some("gpx") => Some(Format::Gpx),
        Some("kml" | "document") => Some(Format::Kml),
        _ if bytes.starts_with(b"PK\x03\x04") => Some(Format::Kmz),
        _ => igc::is_igc(top_lines(bytes)).then_some(Format::Igc),
    }
}

/// Whether a file that starts so holds a track. An archive is not looked into.
pub(super) fn recognises(start: &[u8]) -> bool {
    match format_of(start) {
        Some(format) => !matches!(format, Format::Kmz),
        None => table::has_header(top_lines(start)),
    }
}

fn over_the_limit() -> String {
    format!("it is over the limit of {} MiB; thin its rows", MOST_BYTES >> 20)
}

pub(super) fn read_file(path: &Path) -> Result<Vec<u8>, String> {
    let unreadable = |cause| format!("cannot read it: {cause}");
    let (file, mut bytes) = (std::fs::File::open(path).map_err(unreadable)?, Vec::new());
    if file.metadata().map_err(unreadable)?.len() > MOST_BYTES
        || file.take(MOST_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 > MOST_BYTES
    {
        return Err(over_the_limit());
    }
    Ok(bytes)
}

pub(super) fn read(bytes: &[u8]) -> Result<Recording, String> {
    // A logger that loses power leaves the rest of its last block as zeros.
    let text = &bytes[..bytes.iter().rposition(|&it| it != 0 && it != 0x1a).map_or(0, |at| at + 1)];
    match format_of(bytes) {
        Some(Format::Gpx) => gpx::read(text),
        Some(Format::Kml) => kml::read(text),
        Some(Format::Kmz) => read_kmz(bytes),
        Some(Format::Igc) => igc::read(text),
        None if text.trim_ascii().is_empty() => Err("it is empty; export it again".into()),
        None if top_lines(text).starts_with(b"FMT,") => Err("it is ArduPilot's own log, which mixes many kinds of row; export one with `mavlogdump.py --format csv --types POS`".into()),
        None => table::read(text, top_lines(text)),
    }
}

/// The first KML file in it that holds a track.
fn read_kmz(bytes: &[u8]) -> Result<Recording, String> {
    let mut archive = Archive::open(Cursor::new(bytes))?;
    let (mut bytes_left, mut first_fault) = (MOST_BYTES, None);
    let names: Vec<_> =
        archive.names().filter(|it| it.to_lowercase().ends_with(".kml")).map(String::from).collect();
    for name in names {
        let left = bytes_left.checked_sub(archive.length_of(&name)?);
        bytes_left = left.ok_or_else(|| format!("expanded, {}", over_the_limit()))?;
        let text = archive.read(&name)?;
        match kml::read(&text) {
            Ok(recording) => return Ok(recording),
            Err(why) => first_fault = first_fault.or(Some(format!("{}: {why}", super::rows::shown(&name)))),
        }
    }
    Err(first_fault
        .unwrap_or_else(|| "it is an archive with no .kml file; unpack it, and give the track".into()))
}
