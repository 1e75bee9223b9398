//! Splits a file into records, and finds the tree that its pushes and pops describe.

use std::borrow::Cow;

use glam::DAffine3;

use super::record::{Record, op};
use crate::models::MOST_DEPTH;

/// Creator 2.5 wrote a file's last pop with its bytes swapped.
const SWAPPED_POP: [u8; 4] = [11, 0, 4, 0];
/// Its header stores 14.2 so, and 14.1 as 14.
const OLDEST_VERSION: i32 = 14;

/// A primary record. Nodes lie in the order of the file, so its descendants follow it.
#[derive(Clone, Copy)]
struct Entry {
    record: u32,
    /// Past its last ancillary record.
    records_end: u32,
    /// Past its last descendant.
    end: u32,
    is_subface: bool,
}

pub(super) struct Document<'a> {
    /// All but the control records and the vertices.
    records: Vec<Record<'a>>,
    entries: Vec<Entry>,
    /// It starts with its own record, from which vertices' offsets count.
    vertex_palette: Record<'a>,
    /// Why it may have been cut off, though it can be read.
    pub doubt: Option<String>,
}

/// A node of a document.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    document: &'a Document<'a>,
    pub place: usize,
}

fn is_primary(opcode: u16) -> bool {
    use op::*;
    matches!(
        opcode,
        HEADER
            | GROUP
            | OBJECT
            | FACE
            | DOF
            | BSP
            | INSTANCE_REFERENCE
            | INSTANCE_DEFINITION
            | EXTERNAL_REFERENCE
            | VERTEX_LIST
            | LOD
            | MESH
            | MESH_PRIMITIVE
            | ROAD_SEGMENT
            | MORPH_VERTEX_LIST
            | SOUND
            | ROAD_PATH
            | TEXT
            | SWITCH
            | CLIP_REGION
            | EXTENSION
            | LIGHT_SOURCE
            | LIGHT_POINT
            | CAT
            | CURVE
            | ROAD_CONSTRUCTION
            | INDEXED_LIGHT_POINT
            | LIGHT_POINT_SYSTEM
    )
}

/// The record that starts at `offset`, without its continuations. A vertex palette's holds its vertices.
#[inline]
pub(super) fn record_at(file: &[u8], offset: usize) -> Result<Record<'_>, String> {
    let rest = Record { offset, bytes: Cow::Borrowed(&file[offset..]) };
    let length = match (rest.opcode(), rest.u16(2)) {
        (_, Some(length @ 0..4)) => {
            return Err(rest.fault(format!(
                "a record has the length {length}, but none is under 4; export the file again"
            )));
        }
        (op::VERTEX_PALETTE, Some(own)) => rest.u32(4).unwrap_or(u32::MAX).max(own.into()) as usize,
        (_, length) => length.unwrap_or(4).into(),
    };
    let cut = || {
        rest.fault(format!(
            "the file ends {} bytes into a record of {length}, so it is cut off; copy it again",
            rest.bytes.len()
        ))
    };
    Ok(Record { offset, bytes: Cow::Borrowed(file[offset..].get(..length).ok_or_else(cut)?) })
}

pub(super) fn header_of(file: &[u8]) -> Result<Record<'_>, String> {
    if !file.starts_with(&op::HEADER.to_be_bytes()) {
        return Err("offset 0: it does not start with an OpenFlight header; copy or export it again".into());
    }
    let header = record_at(file, 0)?;
    match header.i32(12).unwrap_or(0) {
        ..OLDEST_VERSION => Err(header.fault("it is older than OpenFlight 14; save it in a later version")),
        _ => Ok(header),
    }
}

impl<'a> Document<'a> {
    pub fn parse(file: &'a [u8]) -> Result<Self, String> {
        let vertex_palette = Record { offset: 0, bytes: Cow::Borrowed(&[]) };
        let mut document = Self { records: Vec::new(), entries: Vec::new(), vertex_palette, doubt: None };
        let Self { records, entries, vertex_palette, doubt } = &mut document;
        header_of(file)?;
        // Each open level's parent, and whether it holds subfaces. The latest node is the one that a push opens.
        let (mut levels, mut latest) = (Vec::<(usize, bool)>::new(), 0);
        let (mut offset, mut skipped_levels, mut last_opcode, mut has_pushed) = (0, 0_usize, 0, false);
        // Some tools fill a file's last block with zeros.
        let end = file.iter().rposition(|&it| it != 0).map_or(0, |it| it + 1);
        while offset < file.len() && (offset < end || !levels.is_empty() || !has_pushed) {
            let record = match file[offset..].starts_with(&SWAPPED_POP) {
                true => Record { offset, bytes: Cow::Borrowed(&[0, 11, 0, 4]) },
                false => record_at(file, offset)?,
            };
            offset += record.bytes.len();
            let opcode = record.opcode();
            match opcode {
                op::PUSH_EXTENSION | op::PUSH_ATTRIBUTE => skipped_levels += 1,
                op::POP_EXTENSION | op::POP_ATTRIBUTE => skipped_levels = skipped_levels.saturating_sub(1),
                _ if skipped_levels > 0 => {}
                op::PUSH_LEVEL | op::PUSH_SUBFACE if levels.len() >= MOST_DEPTH => {
                    return Err(record.fault(format!(
                        "its nodes are nested deeper than the limit of {MOST_DEPTH}; flatten it"
                    )));
                }
                op::PUSH_LEVEL | op::PUSH_SUBFACE => {
                    levels.push((latest, opcode == op::PUSH_SUBFACE));
                    has_pushed = true;
                }
                op::POP_LEVEL | op::POP_SUBFACE => {
                    latest = levels.pop().map_or(0, |it| it.0);
                    entries[latest].end = entries.len() as u32;
                }
                op::CONTINUATION => {
                    let last = records.last_mut().expect("the header comes first");
                    last.bytes.to_mut().extend_from_slice(&record.bytes[4..]);
                }
                op::VERTEX_PALETTE => *vertex_palette = record,
                _ => {
                    if is_primary(opcode) {
                        latest = entries.len();
                        let is_subface = levels.last().is_some_and(|it| it.1);
                        entries.push(Entry {
                            record: records.len() as u32,
                            records_end: 0,
                            end: latest as u32 + 1,
                            is_subface,
                        });
                    }
                    records.push(record);
                    entries.last_mut().expect("the header comes first").records_end = records.len() as u32;
                }
            }
            last_opcode = opcode;
        }
        let cut = format!("offset {offset}: the file ends before its nodes do");
        match levels.len() + skipped_levels {
            0 if has_pushed => {}
            1 if last_opcode == op::POP_LEVEL => *doubt = Some(format!("{cut}, so it may be cut off")),
            _ => return Err(format!("{cut}, so it is cut off; copy it again")),
        }
        // The header holds all, whatever the pushes say.
        for place in levels.iter().map(|it| it.0).chain([0]) {
            entries[place].end = entries.len() as u32;
        }
        Ok(document)
    }

    pub fn header(&self) -> Node<'_> {
        Node { document: self, place: 0 }
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> + Clone {
        (0..self.entries.len()).map(|place| Node { document: self, place })
    }

    /// Such as 1570.
    pub fn version(&self) -> i32 {
        let stored = self.records[0].i32(12).unwrap_or(0);
        if stored < 100 { stored * 100 } else { stored }
    }

    pub fn vertex_palette_bytes(&self) -> usize {
        self.vertex_palette.bytes.len()
    }

    /// The vertex that starts so far into the palette, if one does.
    #[inline]
    pub fn vertex(&self, offset: u32) -> Option<Record<'_>> {
        let (palette, offset) = (&self.vertex_palette, offset as usize);
        let (opcode, length) = (palette.u16(offset)?, usize::from(palette.u16(offset + 2)?));
        let bytes = palette.bytes.get(offset..offset + length)?;
        ((op::VERTEX..=op::VERTEX_WITH_UV).contains(&opcode) && length >= 32)
            .then_some(Record { offset: palette.offset + offset, bytes: Cow::Borrowed(bytes) })
    }
}

impl<'a> Node<'a> {
    #[inline]
    fn entry(self) -> Entry {
        self.document.entries[self.place]
    }

    #[inline]
    pub fn record(self) -> &'a Record<'a> {
        &self.document.records[self.entry().record as usize]
    }

    #[inline]
    pub fn opcode(self) -> u16 {
        self.record().opcode()
    }

    pub fn is_subface(self) -> bool {
        self.entry().is_subface
    }

    /// The records that follow its own. The header's are the palettes.
    #[inline]
    pub fn ancillaries(self) -> &'a [Record<'a>] {
        &self.document.records[self.entry().record as usize + 1..self.entry().records_end as usize]
    }

    #[inline]
    pub fn ancillary(self, opcode: u16) -> Option<&'a Record<'a>> {
        self.ancillaries().iter().find(|it| it.opcode() == opcode)
    }

    #[inline]
    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let (document, end) = (self.document, self.entry().end as usize);
        let at = move |place: usize| (place < end).then_some(Self { document, place });
        std::iter::successors(at(self.place + 1), move |it| at(it.entry().end as usize))
    }

    pub fn name(self) -> Cow<'a, str> {
        self.ancillary(op::LONG_ID).map_or_else(|| self.record().text(4, 8), |it| it.text(4, usize::MAX))
    }

    #[inline]
    pub fn matrix(self) -> Option<DAffine3> {
        self.ancillary(op::MATRIX).or_else(|| self.ancillary(op::GENERAL_MATRIX)).map(Record::matrix)
    }
}
