//! Tells a track's format from its content, and reads it.

use std::io::{Cursor, Read};
use std::path::Path;

use super::rows::Recording;
use super::{gpx, igc, kml, table};

const MOST_BYTES: u64 = if cfg!(fuzzing) { 4 << 20 } else { 512 << 20 };
/// A format shows itself, and a table's header stands, this far down at most.
const TOP_BYTES: usize = 1 << 16;

/// Files with these endings can be nothing else.
pub const EXTENSIONS: [&str; 6] = ["tsv", "txt", "gpx", "igc", "kml", "kmz"];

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

/// Whether a file holds a track, whatever its name. An archive is not looked into.
pub fn is_in(path: &Path) -> bool {
    let mut top = Vec::new();
    let read = |file: std::fs::File| file.take(TOP_BYTES as u64 + 1).read_to_end(&mut top);
    path.is_file()
        && std::fs::File::open(path).and_then(read).is_ok()
        && match format_of(&top) {
            Some(format) => !matches!(format, Format::Kmz),
            None => table::has_header(top_lines(&top)),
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
    let damaged = |cause: &dyn std::fmt::Display| format!("it is a damaged archive: {cause}; copy it again");
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|it| damaged(&it))?;
    let (mut bytes_left, mut first_fault) = (MOST_BYTES, None);
    for index in 0..archive.len() {
        let name = archive.name_for_index(index).unwrap_or_default().to_owned();
        if !name.to_lowercase().ends_with(".kml") || name.starts_with("__MACOSX/") {
            continue;
        }
        let (member, mut text) = (archive.by_index(index).map_err(|it| damaged(&it))?, Vec::new());
        let length = member.size();
        bytes_left =
            bytes_left.checked_sub(length).ok_or_else(|| format!("expanded, {}", over_the_limit()))?;
        // The extra byte reaches the checksum, or shows that the length is false.
        if member.take(length + 1).read_to_end(&mut text).map_err(|it| damaged(&it))? as u64 != length {
            return Err(damaged(&"a file in it is not of its stated length"));
        }
        match kml::read(&text) {
            Ok(recording) => return Ok(recording),
            Err(why) => first_fault = first_fault.or(Some(format!("{}: {why}", super::rows::shown(&name)))),
        }
    }
    Err(first_fault
        .unwrap_or_else(|| "it is an archive with no .kml file; unpack it, and give the track".into()))
}
