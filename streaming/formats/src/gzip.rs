//! Gzip. Files that were gzipped for a web server keep their names.

use std::borrow::Cow;
use std::io::{BufRead, ErrorKind, Read};

use flate2::bufread::MultiGzDecoder;

const MOST_BYTES: u64 = if cfg!(fuzzing) { 1 << 20 } else { 512 << 20 };

pub(crate) fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b, 8])
}

/// Reads all of a stream's members, as `gunzip` does.
pub(crate) fn decoder(stream: impl BufRead) -> impl Read {
    MultiGzDecoder::new(stream)
}

/// What the bytes hold, whether or not they are gzipped.
pub(crate) fn expand(bytes: Cow<'_, [u8]>) -> Result<Cow<'_, [u8]>, String> {
    if is_gzip(&bytes) { inflate(&bytes).map(Cow::Owned) } else { Ok(bytes) }
}

/// As [`expand`], for a buffer, whose own first bytes may look like gzip's by chance.
pub(crate) fn expand_buffer(bytes: Vec<u8>, declared_bytes: usize) -> Result<Vec<u8>, String> {
    match is_gzip(&bytes).then(|| inflate(&bytes)) {
        Some(Err(why)) if bytes.len() < declared_bytes => Err(why),
        Some(Ok(expanded)) => Ok(expanded),
        _ => Ok(bytes),
    }
}

fn inflate(bytes: &[u8]) -> Result<Vec<u8>, String> {
    let decoder = || decoder(bytes).take(MOST_BYTES + 1);
    let admit = |read: std::io::Result<u64>| match read {
        Ok(..=MOST_BYTES) => Ok(()),
        Ok(_) => {
            Err(format!("its gzip data expands to over the limit of {} MiB; divide it", MOST_BYTES >> 20))
        }
        Err(cause) => Err(match cause.kind() {
            ErrorKind::UnexpectedEof => "its gzip data is cut off; copy it again".into(),
            ErrorKind::OutOfMemory => format!("cannot read it: {cause}"),
            _ => format!("its gzip data is damaged: {cause}; copy it again"),
        }),
    };
    // The last word is its size, unless it is cut off. A run that keeps nothing tells which.
    if bytes.last_chunk().is_some_and(|&it| u64::from(u32::from_le_bytes(it)) > MOST_BYTES) {
        admit(std::io::copy(&mut decoder(), &mut std::io::sink()))?;
    }
    let mut expanded = Vec::new();
    admit(decoder().read_to_end(&mut expanded).map(|it| it as u64)).map(|()| expanded)
}
