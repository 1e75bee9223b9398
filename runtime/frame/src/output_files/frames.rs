//! One source's numbered pictures in a folder, and what is there before them.

use std::path::{Path, PathBuf};

use eyepoint_platform::{is_stream, real_path};
use eyepoint_streaming::{Author, author_of_png, folder_of};

use super::earlier_frames::Fate;

/// `FOLDER/NAME-000000.png` and so on.
#[derive(Clone)]
pub struct Frames {
    pub folder: PathBuf,
    /// The same for all paths to it.
    real_folder: PathBuf,
    pub name: String,
    pub every: u64,
    /// The run's length, if that is known.
    count: Option<u64>,
}

/// The source and number in a file name such as `main-000012.png`.
fn parse(file_name: &str) -> Option<(&str, u64)> {
    let (name, digits) = file_name.strip_suffix(".png")?.rsplit_once('-')?;
    digits.parse().ok().filter(|number| format!("{number:06}") == digits).map(|number| (name, number))
}

/// Whether a file is a frame just as a run left it.
pub(super) fn is_ours(path: &Path) -> bool {
    let name = path.file_name().and_then(|it| parse(it.to_str()?));
    name.is_some_and(|(name, _)| author(path, name) == Author::Eyepoint)
}

fn author(path: &Path, name: &str) -> Author {
    // No run makes a link or protects a frame.
    let is_as_left = path.symlink_metadata().is_ok_and(|it| it.is_file() && !it.permissions().readonly());
    if is_as_left { author_of_png(path, name) } else { Author::Another }
}

impl Frames {
    pub fn new(folder: &Path, name: &str, every: u64, count: Option<u64>) -> Self {
        // A window's name may have a slash in it.
        let (folder, name) = match name.rsplit_once('/') {
            Some((inner, name)) => (folder.join(inner), name),
            None => (folder.to_owned(), name),
        };
        Self { real_folder: real_path(&folder), folder, name: name.to_owned(), every: every.max(1), count }
    }

    pub fn path(&self, frame: u64) -> PathBuf {
        self.folder.join(self.file_name(frame))
    }

    /// As `find_earlier` lists it.
    pub(super) fn real_path(&self, frame: u64) -> PathBuf {
        self.real_folder.join(self.file_name(frame))
    }

    fn file_name(&self, frame: u64) -> String {
        format!("{}-{frame:06}.png", self.name)
    }

    /// Whether a path, with its links followed, is named as one of them.
    pub(super) fn include(&self, real: &Path) -> bool {
        real.file_name().and_then(|it| parse(it.to_str()?)).is_some_and(|(name, _)| name == self.name)
            && super::FileId::of(folder_of(real)) == super::FileId::of(&self.folder)
    }

    /// What earlier runs have left in the way. If it `clears_the_folder`, that includes other sources' frames.
    pub(super) fn find_earlier(&self, clears_the_folder: bool) -> Result<Vec<(PathBuf, Fate)>, String> {
        if !self.folder.is_dir() {
            return Ok(Vec::new());
        }
        let unreadable =
            |cause| format!("{}: cannot read the capture folder: {cause}", self.folder.display());
        let mut earlier = Vec::new();
        for entry in self.folder.read_dir().map_err(unreadable)? {
            let file_name = entry.map_err(unreadable)?.file_name();
            let Some((name, number)) = file_name.to_str().and_then(parse) else { continue };
            let (path, is_own) = (self.folder.join(&file_name), name == self.name);
            if !is_own && !clears_the_folder {
                continue;
            }
            let is_due = number.is_multiple_of(self.every) && self.count.is_none_or(|count| number < count);
            let is_at_stake = || {
                path.is_symlink() && !is_stream(&path)
                    || path.is_dir()
                    || path.metadata().is_ok_and(|it| it.len() > 0)
            };
            match author(&path, name) {
                Author::Eyepoint => earlier.push((self.real_folder.join(&file_name), Fate::Removed)),
                Author::PerhapsEyepoint if is_own => {
                    earlier.push((self.real_folder.join(&file_name), Fate::Moved))
                }
                _ if is_own && is_due && is_at_stake() => {
                    return Err(format!(
                        "{}: a frame would replace it, and it is not one as Eyepoint left it; move it, or capture to another folder",
                        path.display()
                    ));
                }
                _ => {}
            }
        }
        Ok(earlier)
    }
}
