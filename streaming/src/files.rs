//! Opens the files that loaders read.

use std::fs::File;
use std::io::Read;
use std::path::{Component, Path};

/// Of a file that is read whole.
const MOST_BYTES: u64 = 4 << 30;

/// A decoder that panics on a damaged file costs that file, and not the run.
pub fn survive<T>(decode: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode));
    outcome.unwrap_or_else(|_| Err("reading it failed with a panic; it may be damaged".into()))
}

/// In lower case.
pub fn extension_of(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// With its length. A pipe or a device could keep us waiting for ever, so those are refused.
pub fn open_plain_file(path: &Path) -> Result<(File, u64), String> {
    let is_scratch =
        || path.starts_with(std::env::temp_dir()) && !path.components().any(|it| it == Component::ParentDir);
    if cfg!(fuzzing) && !is_scratch() {
        return Err("a fuzzer reads only the files that it wrote".into());
    }
    let unreadable = |cause| format!("cannot read it: {cause}");
    let found = std::fs::metadata(path).map_err(unreadable)?;
    if !found.is_file() {
        return Err("cannot read it: it is not a plain file".into());
    }
    File::open(path).map(|file| (file, found.len())).map_err(unreadable)
}

/// All of a plain file, of up to 4 GiB.
pub fn read_plain_file(path: &Path) -> Result<Vec<u8>, String> {
    let ((mut file, length), mut bytes) = (open_plain_file(path)?, Vec::new());
    if length > MOST_BYTES {
        return Err(format!("it is over the limit of {} GiB; split it", MOST_BYTES >> 30));
    }
    file.read_to_end(&mut bytes).map(|_| bytes).map_err(|cause| format!("cannot read it: {cause}"))
}

/// The folder that holds a path, which for a bare name is `.`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// Words a failure to write an output.
pub fn cannot_write(path: &Path, cause: std::io::Error) -> String {
    format!(
        "{}: cannot write it: {cause}; check that its folder exists, is writable and has room",
        path.display()
    )
}
