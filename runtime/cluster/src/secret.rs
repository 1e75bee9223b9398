//! The secret of a cluster on loopback whose rig names no keys. Whoever has it can sign itself a certificate.

use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use rcgen::KeyPair;

/// Any permission for the group or for others.
const SHARED: u32 = 0o077;

/// The user's own, which is made if there is none yet.
pub(super) fn of_user() -> Result<KeyPair, String> {
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let state = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    let state = state.ok_or("this user has no home folder for the cluster's secret; set XDG_STATE_HOME")?;
    let folder = state.join("eyepoint");
    let path = folder.join("loopback.key");
    if !path.exists() {
        make(&folder, &path).map_err(|cause| {
            format!(
                "{}: cannot write the cluster's secret: {cause}; set XDG_STATE_HOME to a folder of your own, for the master and its nodes",
                path.display()
            )
        })?;
    }
    read(&path).map_err(|why| {
        format!(
            "{}: cannot use the cluster's secret: {why}; remove it, and start the master and its nodes again",
            path.display()
        )
    })
}

fn make(folder: &Path, path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    // Only its owner can read a temporary file.
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(KeyPair::generate().map_err(io::Error::other)?.serialize_pem().as_bytes())?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(path) {
        // A master and a node may start at once. Both then take the first that was written.
        Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error),
        _ => Ok(()),
    }
}

fn read(path: &Path) -> Result<KeyPair, Box<dyn std::error::Error>> {
    let file = File::open(path)?;
    let facts = file.metadata()?;
    if facts.uid() != rustix::process::geteuid().as_raw() {
        return Err("it belongs to another user".into());
    } else if facts.mode() & SHARED != 0 {
        return Err("it is open to other users".into());
    }
    Ok(KeyPair::from_pem(&io::read_to_string(file)?).map_err(|_| "it is damaged")?)
}
