//! What a path leads to, where the standard library cannot tell.

use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

/// The same for all paths to a file, through any symbolic or hard links.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileIdentity {
    device: u64,
    inode: u64,
}

impl FileIdentity {
    /// `None` if nothing is there.
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().map(|it| Self { device: it.dev(), inode: it.ino() })
    }
}

/// Whether a hard link gives the file another name.
pub fn has_other_names(path: &Path) -> io::Result<bool> {
    Ok(path.metadata()?.nlink() > 1)
}

/// Whether it is a device such as `/dev/null`, which many writers can share.
pub fn is_device(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.file_type().is_char_device())
}
