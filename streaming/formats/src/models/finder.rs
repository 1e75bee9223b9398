//! Finds the files that a model names, by names that were typed on another machine.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::folder_of;

/// Where modellers keep textures, within a model's folder or beside it.
const USUAL_FOLDERS: [&str; 7] =
    ["textures", "texture", "images", "..", "../textures", "../texture", "../images"];
/// Of a path's ends that are tried.
const MOST_PARTS: usize = 32;

/// A folder's entries, by their names in lower case.
type Listing = Arc<FxHashMap<String, Vec<OsString>>>;

/// It lists each folder once, so a thousand names cost the disk no more than one.
pub(super) struct Finder {
    /// The top model's folder, and then the search path.
    folders: Vec<PathBuf>,
    listings: Mutex<FxHashMap<PathBuf, Listing>>,
    real_folders: Mutex<FxHashMap<PathBuf, PathBuf>>,
}

impl Finder {
    pub fn new(model: &Path, search_path: &[PathBuf]) -> Self {
        let folders = [folder_of(model).to_owned()].into_iter().chain(search_path.iter().cloned()).collect();
        Self { folders, listings: Mutex::default(), real_folders: Mutex::default() }
    }

    fn listing(&self, folder: &Path) -> Listing {
        let known = self.listings.lock().get(folder).cloned();
        known.unwrap_or_else(|| {
            let mut all = FxHashMap::<_, Vec<_>>::default();
            for name in folder.read_dir().into_iter().flatten().flatten().map(|it| it.file_name()) {
                all.entry(name.to_string_lossy().to_lowercase()).or_default().push(name);
            }
            self.listings.lock().entry(folder.to_owned()).or_insert(all.into()).clone()
        })
    }

    /// Follows `parts` from a folder. Letter case matters only between entries that differ in nothing else.
    fn follow<'a>(&self, folder: &Path, parts: impl IntoIterator<Item = &'a str>) -> Option<PathBuf> {
        parts.into_iter().try_fold(folder.to_owned(), |path, part| {
            if part == ".." {
                return Some(path.join(part));
            }
            let listing = self.listing(&path);
            let alike = listing.get(&part.to_lowercase())?;
            Some(path.join(alike.iter().find(|it| *it == part).or(alike.iter().min())?))
        })
    }

    /// The same for every way to a file through links to folders.
    pub fn real(&self, path: &Path) -> PathBuf {
        let (folder, mut known) = (folder_of(path), self.real_folders.lock());
        let real =
            known.entry(folder.to_owned()).or_insert_with(|| folder.canonicalize().unwrap_or(folder.into()));
        real.join(path.file_name().unwrap_or_default())
    }

    /// The file that `name` means, in a file in `folder`. The longest end of it that is there wins.
    pub fn find(&self, name: &str, folder: &Path) -> Option<PathBuf> {
        let name = name.trim().replace('\\', "/");
        let mut parts: Vec<_> = name.split('/').filter(|it| !["", "."].contains(it)).collect();
        if let Some((_, rest)) = parts.first()?.split_once(':').filter(|it| it.0.len() == 1) {
            parts.splice(..1, Some(rest).filter(|it| !it.is_empty()));
        }
        let folders = || [folder].into_iter().chain(self.folders.iter().map(PathBuf::as_path));
        let in_folders = |parts: Vec<&str>| folders().find_map(|it| self.follow(it, parts.iter().copied()));
        let by_ends = || {
            let starts = parts.len().saturating_sub(MOST_PARTS)..parts.len();
            starts.into_iter().find_map(|start| in_folders(parts[start..].to_vec()))
        };
        let in_usual_folders = || {
            let file = *parts.last()?;
            USUAL_FOLDERS.iter().find_map(|usual| in_folders(usual.split('/').chain([file]).collect()))
        };
        let as_given = Some(PathBuf::from(&name)).filter(|it| it.is_absolute() && it.is_file());
        Some(self.real(&as_given.or_else(by_ends).or_else(in_usual_folders)?))
    }

    /// A file in the folder of another, in any letter case.
    pub fn beside(&self, path: &Path, name: &str) -> Option<PathBuf> {
        self.follow(folder_of(path), [name])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_from_other_machines_are_found() {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().canonicalize().unwrap();
        for file in [
            "db/Tiles/a.flt",
            "db/Tiles/Grass.RGB",
            "db/Maps/grass.rgb",
            "db/Textures/roof.rgb",
            "library/tree.flt",
        ] {
            std::fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            std::fs::write(root.join(file), "").unwrap();
        }
        let finder = Finder::new(&root.join("db/master.flt"), &[root.join("library")]);
        for (name, wanted) in [
            (".\\grass.rgb", Some("db/Tiles/Grass.RGB")),
            ("..\\MAPS\\GRASS.rgb", Some("db/Maps/grass.rgb")),
            ("D:\\work\\db\\maps\\grass.rgb", Some("db/Maps/grass.rgb")),
            ("d:grass.rgb", Some("db/Tiles/Grass.RGB")),
            ("\\\\server\\share\\roof.rgb", Some("db/Textures/roof.rgb")),
            ("/usr/people/someone/tree.flt", Some("library/tree.flt")),
            ("bush.flt", None),
            ("C:", None),
            ("", None),
        ] {
            assert_eq!(finder.find(name, &root.join("db/Tiles")), wanted.map(|it| root.join(it)), "{name}");
        }
    }
}
