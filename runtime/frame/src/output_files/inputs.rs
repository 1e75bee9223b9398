//! What a run reads, and whether an output would write over any of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use eyepoint_platform::{FileIdentity, real_path};
use eyepoint_streaming::{Loaders, folder_of};
use rustc_hash::FxHashMap;

/// A tileset can be of any size, so no more is searched of one that is kept apart from the outputs.
const MOST_TILE_BYTES: u64 = 32 << 20;

/// The same for all paths to a file, through any symbolic or hard links.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum FileId {
    Present(FileIdentity),
    Absent(PathBuf),
}

impl FileId {
    pub fn of(path: &Path) -> Self {
        FileIdentity::of(path).map_or_else(|| Self::Absent(real_path(path)), Self::Present)
    }
}

/// A file or folder that a run reads.
#[derive(Clone)]
pub enum Input {
    /// A file that names no other, or whose others are inputs in their own right.
    Plain(PathBuf),
    /// A model, volume, image or video.
    Shown(PathBuf),
    /// The top file of a tree of tiles, and a search for the files that it names, which reads at most so many bytes.
    Tiled(PathBuf, Arc<dyn Fn(u64) -> Vec<PathBuf> + Send + Sync>),
}

impl Input {
    /// Where it is.
    pub fn path(&self) -> &Path {
        match self {
            Self::Plain(path) | Self::Shown(path) | Self::Tiled(path, _) => path,
        }
    }

    /// Refuses if it is one of some outputs' files.
    pub(super) fn keep_from(&self, written: &FxHashMap<FileId, PathBuf>) -> Result<(), String> {
        let is_picture_folder = matches!(self, Self::Shown(_));
        match written.get(&FileId::of(self.path())) {
            Some(output) if is_picture_folder || !output.is_dir() => Err(refusal(output, self.path())),
            _ => Ok(()),
        }
    }

    /// Refuses if it names one of the files that outputs would replace.
    pub(super) fn keep_named_from(
        &self,
        loaders: &Loaders,
        replaced: &FxHashMap<FileId, PathBuf>,
    ) -> Result<(), String> {
        let named = match self {
            _ if replaced.is_empty() => Vec::new(),
            Self::Plain(_) => Vec::new(),
            Self::Shown(path) => loaders.named_files(path),
            Self::Tiled(path, named_files) => {
                // Of the kinds that are replaced, a tile can show only a picture.
                let mut pictures =
                    replaced.values().filter(|it| it.extension().is_some_and(|it| it == "png"));
                let Some(picture) = pictures.next() else { return Ok(()) };
                let is_inside = real_path(picture).starts_with(real_path(folder_of(path)));
                named_files(if is_inside { u64::MAX } else { MOST_TILE_BYTES })
            }
        };
        let clash = named.iter().find_map(|input| Some(refusal(replaced.get(&FileId::of(input))?, input)));
        clash.map_or(Ok(()), Err)
    }
}

fn refusal(output: &Path, input: &Path) -> String {
    let alias = if output == input { String::new() } else { format!(", as {}", input.display()) };
    format!(
        "{}: it is an input{alias}, so it cannot be an output too; give the output another name",
        output.display()
    )
}
