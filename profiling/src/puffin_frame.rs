//! Reads one frame of a puffin file. puffin allocates whatever a length claims, so each is checked first.

use std::io::{BufRead, Error, ErrorKind, Read, Result};

use puffin::FrameData;

const MARK: [u8; 4] = *b"PFD4";
const END_MARK: [u8; 4] = [0; 4];
const LZ4: u8 = 1;
/// LZ4 shrinks nothing further than this.
const MOST_COMPRESSION: u64 = 255;
/// A length of one byte, and an empty list.
const NO_SCOPE_NAMES: [u8; 5] = [1, 0, 0, 0, 0];

/// Adds `count` bytes to `frame`, and returns them. Memory is taken only as they arrive.
fn copy<'a>(file: &mut impl Read, count: u64, frame: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    let start = frame.len();
    match file.take(count).read_to_end(frame)? as u64 == count {
        true => Ok(&frame[start..]),
        false => Err(ErrorKind::UnexpectedEof.into()),
    }
}

fn length(bytes: &[u8]) -> Result<u64> {
    bytes.first_chunk().map(|&word| u32::from_le_bytes(word).into()).ok_or(ErrorKind::InvalidData.into())
}

/// `None` at the end. The names of its scopes are left out: records need none, and they hold more lengths.
pub(crate) fn read_frame(file: &mut impl BufRead) -> Result<Option<FrameData>> {
    let mut frame = Vec::new();
    if file.fill_buf()?.is_empty() || copy(file, 4, &mut frame)? == END_MARK {
        return Ok(None);
    } else if frame != MARK {
        return Err(ErrorKind::InvalidData.into());
    }
    let summary_bytes = length(copy(file, 4, &mut frame)?)?;
    copy(file, summary_bytes, &mut frame)?;
    let packed_bytes = length(copy(file, 4, &mut frame)?)?;
    let is_lz4 = copy(file, 1, &mut frame)? == [LZ4];
    let packed = copy(file, packed_bytes, &mut frame)?;
    if is_lz4 && length(packed)? > packed_bytes * MOST_COMPRESSION {
        return Err(ErrorKind::InvalidData.into());
    }
    let mut names = Vec::new();
    let names_bytes = length(copy(file, 4, &mut names)?)?;
    copy(file, names_bytes, &mut names)?;
    frame.extend(NO_SCOPE_NAMES);
    FrameData::read_next(&mut frame.as_slice()).map_err(Error::other)
}
