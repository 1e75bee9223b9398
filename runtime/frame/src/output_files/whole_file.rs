use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use eyepoint_platform::{is_stream, open_in_place, real_path};
use eyepoint_streaming::{cannot_write, folder_of};
use tempfile::NamedTempFile;

/// An output that appears whole or not at all: it is written beside its place, then renamed.
///
/// `tempfile` does that. `atomic-write-file` would also wait for the disk twice, for every captured frame.
pub struct WholeFile {
    path: PathBuf,
    /// `None` for a stream, such as `/dev/stdout`, which a rename would replace.
    draft: Option<NamedTempFile>,
}

impl WholeFile {
    /// Fails now if the place cannot be written to.
    pub fn create(path: &Path) -> Result<Self, String> {
        if is_stream(path) {
            return Ok(Self { path: path.to_owned(), draft: None });
        } else if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(cannot_write(path, io::ErrorKind::IsADirectory.into()));
        }
        // Through a link, the file that it points to is replaced.
        let real = real_path(path);
        let open = |at: &Path| std::fs::File::create_new(at);
        let draft = tempfile::Builder::new().suffix(".part").make_in(folder_of(&real), open);
        let draft = draft.map_err(|cause| cannot_write(path, cause))?;
        if let Ok(earlier) = real.metadata() {
            // Some file systems have no permissions to keep.
            let _ = draft.as_file().set_permissions(earlier.permissions());
        }
        Ok(Self { draft: Some(draft), path: real })
    }

    /// Writes the content and puts the file in its place.
    pub fn finish(self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), String> {
        let write = |file: &std::fs::File| {
            let mut writer = BufWriter::new(file);
            fill(&mut writer).and_then(|()| writer.flush())
        };
        let outcome = match self.draft {
            Some(draft) => {
                write(draft.as_file()).and_then(|()| draft.persist(&self.path).map(drop).map_err(Into::into))
            }
            None => open_in_place(&self.path).and_then(|file| write(&file)),
        };
        outcome.map_err(|cause| cannot_write(&self.path, cause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_keeps_the_old_file_and_leaves_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.txt");
        WholeFile::create(&path).unwrap().finish(|out| out.write_all(b"old")).unwrap();
        let fail =
            |out: &mut dyn Write| out.write_all(&[0; 100_000]).and(Err(io::ErrorKind::StorageFull.into()));
        assert!(WholeFile::create(&path).unwrap().finish(fail).unwrap_err().contains("out.txt"));
        assert_eq!(std::fs::read(&path).unwrap(), b"old");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
