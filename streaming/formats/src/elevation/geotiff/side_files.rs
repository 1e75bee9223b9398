//! The files that lie beside a GeoTIFF and say more about it.

use std::path::{Path, PathBuf};

use super::metadata::MOST_BYTES;

fn in_either_case(endings: &[&str], with: impl Fn(&str) -> PathBuf) -> Option<PathBuf> {
    endings.iter().flat_map(|it| [with(it), with(&it.to_uppercase())]).find(|it| it.is_file())
}

/// Such as `a.tif.msk`, for `a.tif`.
pub(super) fn added(path: &Path, ending: &str) -> Option<PathBuf> {
    in_either_case(&[ending], |it| path.with_added_extension(it))
}

/// Such as `a.prj`, for `a.tif`.
pub(super) fn replaced(path: &Path, endings: &[&str]) -> Option<PathBuf> {
    in_either_case(endings, |it| path.with_extension(it))
}

/// Puts a side file's name before what is wrong with it.
pub(super) fn blame(path: &Path) -> impl Fn(String) -> String {
    move |why| format!("{}, beside it: {why}", path.file_name().unwrap_or_default().display())
}

pub(super) fn parse<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T, String> {
    let read = || {
        if crate::open_plain_file(path)?.1 > MOST_BYTES {
            return Err(format!("it is over the limit of {} MiB", MOST_BYTES >> 20));
        }
        parse(String::from_utf8_lossy(&crate::read_plain_file(path)?).trim_start_matches('\u{feff}'))
    };
    read().map_err(|why| blame(path)(format!("{why}; mend it, or take it away")))
}
