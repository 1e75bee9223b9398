//! The bytes of a TIFF file, as its decoder sees them.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use positioned_io::ReadAt;

use super::image::photometric;

const HEADER_READ_BYTES: u64 = 64 << 10;
const MOST_READ_BYTES: u64 = 1 << 20;

/// Keeps its buffer across the decoder's seeks, so that neighbouring chunks cost one read.
pub(super) struct Source {
    pub file: File,
    pub length: u64,
    /// What lies between here and this place is wanted, so it may be read ahead.
    pub wanted_until: u64,
    /// The decoder refuses palettes and masks, and drops a colour image's further bands. So this byte, the image's
    /// photometric interpretation, reads as plain grey, and the decoder hands over all numbers as they are.
    grey_at: Option<u64>,
    position: u64,
    buffer: Vec<u8>,
    buffer_at: u64,
}

impl Source {
    pub fn new((file, length): (File, u64), grey_at: Option<u64>) -> Self {
        Self { file, length, wanted_until: 0, grey_at, position: 0, buffer: Vec::new(), buffer_at: 0 }
    }

    fn place_in_buffer(&self, position: u64) -> Option<usize> {
        position.checked_sub(self.buffer_at).filter(|&it| it < self.buffer.len() as u64).map(|it| it as usize)
    }
}

impl Read for Source {
    fn read(&mut self, into: &mut [u8]) -> std::io::Result<usize> {
        if self.place_in_buffer(self.position).is_none() {
            let wanted = self.wanted_until.checked_sub(self.position).filter(|&it| it > 0);
            let count = wanted.unwrap_or(HEADER_READ_BYTES).min(MOST_READ_BYTES);
            self.buffer.resize(count.min(self.length.saturating_sub(self.position)) as usize, 0);
            self.buffer_at = self.position;
            self.file.read_exact_at(self.position, &mut self.buffer).inspect_err(|_| self.buffer.clear())?;
            if let Some(at) = self.grey_at.and_then(|it| self.place_in_buffer(it)) {
                self.buffer[at] = photometric::BLACK_IS_ZERO as u8;
            }
        }
        let count = (&self.buffer[(self.position - self.buffer_at) as usize..]).read(into)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Source {
    fn seek(&mut self, to: SeekFrom) -> std::io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(place) => place,
            SeekFrom::Current(step) => self.position.saturating_add_signed(step),
            SeekFrom::End(step) => self.length.saturating_add_signed(step),
        };
        Ok(self.position)
    }
}
