//! What the readers of GPX and KML share. They build no tree, since a track may have millions of points.

use eyepoint_formats::xml::Tag;
pub(super) use eyepoint_formats::xml::{Step, root_name};

use super::dates::Stamp;
use super::rows::{Ending, shown, within};

const MOST_DEPTH: usize = 64;

/// As [`eyepoint_formats::xml::walk`].
pub(super) fn walk(
    bytes: &[u8],
    visit: impl FnMut(Step, u32, &[String]) -> Result<(), String>,
) -> Result<Ending, String> {
    Ok(eyepoint_formats::xml::walk(bytes, MOST_DEPTH, visit)?.map_or(Ending::Whole, Ending::Cut))
}

/// The name of the element so many levels above the last, or nothing.
pub(super) fn above(path: &[String], levels: usize) -> &str {
    path.iter().rev().nth(levels).map_or("", String::as_str)
}

/// Empty if it has none.
pub(super) fn attribute(tag: Tag, name: &str) -> String {
    tag.attribute(name).unwrap_or_default()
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
