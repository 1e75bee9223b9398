//! Walks through XML without building its tree.
//!
//! A track may have millions of points, be cut short, or use prefixes that it never declares. A crate that builds a
//! strict tree would take many times the file's size for the first, and refuse the other two.

use std::borrow::Cow;

use quick_xml::Reader;
use quick_xml::errors::{Error, SyntaxError};
use quick_xml::escape::{resolve_predefined_entity, unescape};
use quick_xml::events::{BytesStart, Event};

use crate::without_bom;

/// An element's start tag.
#[derive(Clone, Copy)]
pub struct Tag<'a>(&'a BytesStart<'a>);

impl Tag<'_> {
    /// Their names are in small letters, and their values are trimmed.
    pub fn attributes(self) -> impl Iterator<Item = (String, String)> {
        let mut all = self.0.attributes();
        all.with_checks(false);
        all.map_while(Result::ok).map(|it| {
            let raw = String::from_utf8_lossy(&it.value);
            let value = unescape(raw.trim()).unwrap_or(Cow::Borrowed(raw.trim())).into_owned();
            (String::from_utf8_lossy(it.key.as_ref()).to_lowercase(), value)
        })
    }

    /// By its name in small letters.
    pub fn attribute(self, name: &str) -> Option<String> {
        self.attributes().find(|it| it.0 == name).map(|it| it.1)
    }
}

/// What [`walk`] meets.
pub enum Step<'a> {
    /// An element starts.
    Open(Tag<'a>),
    /// An element ends. With the text since the last tag, trimmed.
    Close(&'a str),
}

fn name_of(tag: &BytesStart) -> String {
    String::from_utf8_lossy(tag.local_name().as_ref()).to_lowercase()
}

/// The name of a file's first element, or `None` if it is not XML.
pub fn root_name(top: &[u8]) -> Option<String> {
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

/// Gives `visit` each step, its line, and the names from the root down to its element, in small letters and without
/// prefixes. The file's own entities are never expanded. If the file is cut short, it returns the last line.
pub fn walk(
    bytes: &[u8],
    most_depth: usize,
    mut visit: impl FnMut(Step, u32, &[String]) -> Result<(), String>,
) -> Result<Option<u32>, String> {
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
            Ok(Event::Start(_)) if path.len() == most_depth => {
                return Err(format!("line {line} nests more than {most_depth} deep; export it again"));
            }
            Ok(Event::Start(tag)) => {
                path.push(name_of(&tag));
                text.clear();
                visit(Step::Open(Tag(&tag)), line, &path)?;
            }
            Ok(Event::End(_)) => {
                visit(Step::Close(String::from_utf8_lossy(&text).trim()), line, &path)?;
                path.pop();
                text.clear();
            }
            Ok(Event::Text(part)) => text.extend_from_slice(&part),
            Ok(Event::CData(part)) => text.extend_from_slice(&part),
            Ok(Event::GeneralRef(name)) => {
                let named = || resolve_predefined_entity(str::from_utf8(&name).ok()?)?.chars().next();
                let letter = name.resolve_char_ref().ok().flatten().or_else(named).unwrap_or(' ');
                text.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
            }
            Ok(Event::Eof) => return Ok((!path.is_empty()).then_some(line)),
            Ok(_) => {}
            // Other faults of syntax are all something left open at the end of the file.
            Err(Error::Syntax(cause))
                if cause != SyntaxError::InvalidBangMarkup || !bytes[counted..].contains(&b'>') =>
            {
                return Ok(Some(line));
            }
            Err(cause) => return Err(format!("line {line} is not sound XML: {cause}; export it again")),
        }
    }
}
