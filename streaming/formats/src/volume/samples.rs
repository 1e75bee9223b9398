//! A volume's samples, in order, from however many files and in whatever encoding.

use std::io::{BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;

use eyepoint_scenegraph::SampleType;

use super::Description;
use crate::open_plain_file;
use crate::pyramid::MOST_DEFLATION;

const BUFFER_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Raw,
    Gzip,
    Text,
}

pub(super) fn bytes_of(sample: SampleType) -> usize {
    match sample {
        SampleType::U8 | SampleType::I8 => 1,
        SampleType::U16 | SampleType::I16 => 2,
        SampleType::F64 => 8,
        _ => 4,
    }
}

pub(super) struct Samples<'a> {
    found: &'a Description,
    per_file: u64,
    done: u64,
    input: Box<dyn BufRead>,
    scratch: Vec<u8>,
}

fn about(path: &Path, why: impl std::fmt::Display) -> String {
    format!("its data in {}: {why}", path.file_name().unwrap_or_default().display())
}

impl<'a> Samples<'a> {
    /// Refuses at once if the files are too short for `count` samples.
    pub fn open(found: &'a Description, count: u64) -> Result<Self, String> {
        let per_file = count / found.files.len() as u64;
        if per_file * found.files.len() as u64 != count || !per_file.is_multiple_of(found.size.x.into()) {
            return Err(format!(
                "its rows do not divide among its {} data files; check `sizes`",
                found.files.len()
            ));
        }
        let least = match found.encoding {
            Encoding::Raw => per_file * bytes_of(found.sample) as u64,
            Encoding::Gzip => per_file * bytes_of(found.sample) as u64 / MOST_DEFLATION,
            Encoding::Text => per_file,
        };
        for (path, offset) in &found.files {
            let there = open_plain_file(path).map_err(|why| about(path, why))?.1.saturating_sub(*offset);
            if there < least {
                return Err(about(
                    path,
                    format!("it is cut off: {there} bytes cannot hold {per_file} samples; copy it again"),
                ));
            }
        }
        Ok(Self { found, per_file, done: 0, input: Box::new(std::io::empty()), scratch: Vec::new() })
    }

    fn open_file(&self, path: &Path, offset: u64) -> std::io::Result<Box<dyn BufRead>> {
        let (found, mut file) =
            (self.found, BufReader::with_capacity(BUFFER_BYTES, std::fs::File::open(path)?));
        file.seek(SeekFrom::Start(offset))?;
        for _ in 0..found.lines_to_skip {
            if file.skip_until(b'\n')? == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
        }
        if found.bytes_to_skip.is_none() {
            file.seek(SeekFrom::End(-(self.per_file as i64) * bytes_of(found.sample) as i64))?;
        }
        let mut input: Box<dyn BufRead> = match found.encoding {
            Encoding::Gzip => Box::new(BufReader::with_capacity(BUFFER_BYTES, crate::gzip::decoder(file))),
            _ => Box::new(file),
        };
        std::io::copy(&mut (&mut input).take(found.bytes_to_skip.unwrap_or(0)), &mut std::io::sink())?;
        Ok(input)
    }

    /// Gives the next row to `each`.
    pub fn read(&mut self, count: usize, each: impl FnMut(f32)) -> Result<(), String> {
        let (path, offset) = &self.found.files[(self.done / self.per_file) as usize];
        let read = || {
            if self.done.is_multiple_of(self.per_file) {
                self.input = self.open_file(path, *offset)?;
            }
            if self.found.encoding == Encoding::Text {
                self.read_text(count, each)
            } else {
                self.read_binary(count, each)
            }
        };
        let outcome = read();
        let (row, rows) = (self.done % self.per_file / count as u64 + 1, self.per_file / count as u64);
        self.done += count as u64;
        outcome.map_err(|cause| match cause.kind() {
            ErrorKind::UnexpectedEof => {
                about(path, format!("it is cut off in row {row} of {rows}; copy it again"))
            }
            _ => about(path, format!("row {row}: {cause}")),
        })
    }

    fn read_binary(&mut self, count: usize, mut each: impl FnMut(f32)) -> std::io::Result<()> {
        let width = bytes_of(self.found.sample);
        self.scratch.resize(count * width, 0);
        self.input.read_exact(&mut self.scratch)?;
        if self.found.big_endian {
            self.scratch.chunks_exact_mut(width).for_each(<[u8]>::reverse);
        }
        macro_rules! each_as {
            ($kind:ty) => {
                self.scratch
                    .as_chunks()
                    .0
                    .iter()
                    .for_each(|&bytes| each(<$kind>::from_le_bytes(bytes) as f32))
            };
        }
        match self.found.sample {
            SampleType::U8 => each_as!(u8),
            SampleType::I8 => each_as!(i8),
            SampleType::U16 => each_as!(u16),
            SampleType::I16 => each_as!(i16),
            SampleType::U32 => each_as!(u32),
            SampleType::I32 => each_as!(i32),
            SampleType::F64 => each_as!(f64),
            _ => each_as!(f32),
        }
        Ok(())
    }

    fn read_text(&mut self, count: usize, mut each: impl FnMut(f32)) -> std::io::Result<()> {
        const LONGEST_NUMBER: usize = 64;
        let is_gap = |byte: &std::io::Result<u8>| {
            byte.as_ref().is_ok_and(|byte| byte.is_ascii_whitespace() || *byte == b',')
        };
        for _ in 0..count {
            self.scratch.clear();
            for byte in (&mut self.input)
                .bytes()
                .skip_while(is_gap)
                .take_while(|byte| !is_gap(byte))
                .take(LONGEST_NUMBER)
            {
                self.scratch.push(byte?);
            }
            let word = String::from_utf8_lossy(&self.scratch);
            match word.parse() {
                Ok(value) => each(value),
                Err(_) if word.is_empty() => return Err(ErrorKind::UnexpectedEof.into()),
                Err(_) => return Err(std::io::Error::other(format!("`{word}` is not a number; correct it"))),
            }
        }
        Ok(())
    }
}
