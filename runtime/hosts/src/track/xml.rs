//! Walks through XML without building its tree, since a track may have millions of points.

use quick_xml::Reader;
use quick_xml::errors::{Error, SyntaxError};
use quick_xml::events::{BytesStart, Event};

use super::dates::Stamp;
use super::rows::{Ending, shown, within};

const MOST_DEPTH: usize = 64;

pub(super) enum Step<'a> {
    Open(&'a BytesStart<'a>),
    /// With the text since the last tag, trimmed.
    Close(&'a str),
}

fn name_of(tag: &BytesStart) -> String {
    String::from_utf8_lossy(tag.local_name().as_ref()).to_lowercase()
}

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// `None` if it is not XML.
pub(super) fn root_name(top: &[u8]) -> Option<String> {
    let mut reader = Reader::from_reader(without_bom(top));
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) | Event::Empty(tag) => return Some(name_of(&tag)),
            Event::Text(text) if text.trim_ascii().is_empty() => {}
            Event::Decl(_) | Event::Comment(_) | Event::PI(_) | Event::DocType(_) => {}
            _ => return None,
        }
    }
}

/// Gives `visit` each step, its line, and the names from the root down to its element, in small letters
/// and without prefixes. Entities are never expanded.
pub(super) fn walk(
    bytes: &[u8],
    mut visit: impl FnMut(Step, u32, &[String]) -> Result<(), String>,
) -> Result<Ending, String> {
    let bytes = without_bom(bytes);
    let mut reader = Reader::from_reader(bytes);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let (mut path, mut text, mut line, mut counted) = (Vec::new(), Vec::new(), 1, 0);
    loop {
        let event = reader.read_event();
        let position = (reader.buffer_position() as usize).clamp(counted, bytes.len());
        line += bytes[counted..position].iter().filter(|&&it| it == b'\n').count() as u32;
        counted = position;
        match event {
            Ok(Event::Start(_)) if path.len() == MOST_DEPTH => {
                return Err(format!(
                    "line {line} nests more than {MOST_DEPTH} deep; export the track by itself"
                ));
            }
            Ok(Event::Start(tag)) => {
                path.push(name_of(&tag));
                text.clear();
                visit(Step::Open(&tag), line, &path)?;
            }
            Ok(Event::End(_)) => {
                visit(Step::Close(String::from_utf8_lossy(&text).trim()), line, &path)?;
                path.pop();
                text.clear();
            }
            Ok(Event::Text(part)) => text.extend_from_slice(&part),
            Ok(Event::CData(part)) => text.extend_from_slice(&part),
            Ok(Event::GeneralRef(_)) => text.push(b' '),
            Ok(Event::Eof) if path.is_empty() => return Ok(Ending::Whole),
            Ok(Event::Eof) => return Ok(Ending::Cut(line)),
            Ok(_) => {}
            // Other faults of syntax are all something left open at the end of the file.
            Err(Error::Syntax(cause))
                if cause != SyntaxError::InvalidBangMarkup || !bytes[counted..].contains(&b'>') =>
            {
                return Ok(Ending::Cut(line));
            }
            Err(cause) => return Err(format!("line {line} is not sound XML: {cause}; export it again")),
        }
    }
}

/// The name of the element so many levels above the last, or nothing.
pub(super) fn above(path: &[String], levels: usize) -> &str {
    path.iter().rev().nth(levels).map_or("", String::as_str)
}

/// Empty if it has none.
pub(super) fn attribute(tag: &BytesStart, name: &str) -> String {
    let mut all = tag.attributes();
    let found = all
        .with_checks(false)
        .map_while(Result::ok)
        .find(|it| it.key.as_ref().eq_ignore_ascii_case(name.as_bytes()));
    found.map_or(String::new(), |it| String::from_utf8_lossy(&it.value).trim().to_owned())
}

/// NaN for a blank.
pub(super) fn number(text: &str, most: f64, line: u32, name: &str) -> Result<f64, String> {
    match text.replace(',', ".").parse::<f64>() {
        Ok(value) if !value.is_nan() => within(value, most, line, name, text),
        Err(_) if !text.is_empty() => {
            Err(format!("line {line}: `{name}` is `{}`; give a number", shown(text)))
        }
        _ => Ok(f64::NAN),
    }
}

/// NaN for a blank.
pub(super) fn unix_s(text: &str, line: u32, name: &str) -> Result<f64, String> {
    match Stamp::parse(text).and_then(|it| it.unix_s()) {
        Some(unix_s) => Ok(unix_s),
        None if text.is_empty() => Ok(f64::NAN),
        None => Err(format!(
            "line {line}: `{name}` is `{}`; give a time such as 2026-06-21T18:30:05Z",
            shown(text)
        )),
    }
}
