//! Zip archives, whose stated lengths are never trusted.

use std::io::{self, Read, Seek};

use zip::ZipArchive;

/// All the Earth's land is some 26,000 files of elevation.
const MOST_FILES: usize = 1 << 16;

/// An archive whose directory has been read.
pub struct Archive<R>(ZipArchive<R>);

fn damaged(cause: impl std::fmt::Display) -> String {
    format!("it is a cut off or damaged archive ({cause}); copy or download it again")
}

impl<R: Read + Seek> Archive<R> {
    /// Reads its directory.
    pub fn open(mut file: R) -> Result<Self, String> {
        let mut start = [0; 2];
        if file.read_exact(&mut start).is_err() || &start != b"PK" {
            return Err("it is not a zip archive; if it is a web page, the download needed a login".into());
        }
        match ZipArchive::new(file).map_err(damaged)? {
            all if all.len() > MOST_FILES => {
                Err(format!("it holds over the limit of {MOST_FILES} files; unzip it"))
            }
            all => Ok(Self(all)),
        }
    }

    /// Its files' paths, in order, but for the hidden twins that macOS adds.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let is_twin = |path: &str| path.split(['/', '\\']).any(|it| it == "__MACOSX" || it.starts_with("._"));
        self.0.file_names().filter(move |path| !is_twin(path))
    }

    /// The length that a file states.
    pub fn length_of(&mut self, name: &str) -> Result<u64, String> {
        Ok(self.member(name)?.0)
    }

    /// All of a file. Hold its [stated length](Self::length_of) to a limit first.
    pub fn read(&mut self, name: &str) -> Result<Vec<u8>, String> {
        let (length, stream) = self.member(name)?;
        part_of(stream, length, 0, length)
    }

    /// Some bytes of a file.
    pub fn read_part(&mut self, name: &str, offset: u64, count: u64) -> Result<Vec<u8>, String> {
        let (length, stream) = self.member(name)?;
        part_of(stream, length, offset, count)
    }

    fn member(&mut self, name: &str) -> Result<(u64, impl Read), String> {
        match self.0.by_name(name) {
            Ok(member) => Ok((member.size(), member)),
            Err(cause @ zip::result::ZipError::UnsupportedArchive(_)) => Err(format!("{cause}; unzip it")),
            Err(cause) => Err(damaged(cause)),
        }
    }
}

/// Some bytes of a stream of `length`. It is read to its end, since only there does its checksum show any damage.
pub(crate) fn part_of(stream: impl Read, length: u64, offset: u64, count: u64) -> Result<Vec<u8>, String> {
    let (mut stream, mut bytes) = (stream.take(length.saturating_add(1)), Vec::new());
    io::copy(&mut stream.by_ref().take(offset), &mut io::sink())
        .and_then(|_| stream.by_ref().take(count).read_to_end(&mut bytes))
        .and_then(|_| io::copy(&mut stream, &mut io::sink()))
        .map_err(damaged)?;
    match stream.limit() == 1 && bytes.len() as u64 == count {
        true => Ok(bytes),
        false => Err(damaged("a file in it is not of the length that it states")),
    }
}
