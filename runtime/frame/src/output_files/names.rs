//! Names for an output whose own is taken.

use std::path::{Path, PathBuf};

/// `flight.1.mp4`, `flight.2.mp4` and so on, but for those that are taken.
pub fn numbered_names(path: &Path) -> impl Iterator<Item = PathBuf> {
    let numbered = |number: u64| {
        let name = path.with_extension(number.to_string());
        path.extension().map_or_else(|| name.clone(), |extension| name.with_added_extension(extension))
    };
    (1..).map(numbered).filter(|name| name.symlink_metadata().is_err())
}

/// The path itself if nothing is there, and otherwise the first of its [`numbered_names`].
pub fn vacant_name(path: PathBuf) -> PathBuf {
    let other = path.symlink_metadata().ok().and_then(|_| numbered_names(&path).next());
    other.unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_is_taken_gives_the_first_free_number() {
        let folder = tempfile::tempdir().unwrap();
        for (name, wanted) in [
            ("a.b.mp4", "a.b.mp4"),
            ("a.b.mp4", "a.b.1.mp4"),
            ("a.b.mp4", "a.b.2.mp4"),
            ("bare", "bare"),
            ("bare", "bare.1"),
        ] {
            let vacant = vacant_name(folder.path().join(name));
            assert_eq!(vacant, folder.path().join(wanted));
            std::fs::File::create_new(vacant).unwrap();
        }
    }
}
