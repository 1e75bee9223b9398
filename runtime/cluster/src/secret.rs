//! The secret of a cluster on loopback whose rig names no keys. Whoever has it can sign itself a certificate.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use eyepoint_platform::{STATE_FOLDER_VARIABLE, create_private_folder, open_private_file, state_folder};
use rcgen::KeyPair;

/// The user's own, which is made if there is none yet.
pub(super) fn of_user() -> Result<KeyPair, String> {
    let folder = state_folder().ok_or_else(|| {
        format!("this user has no home folder for the cluster's secret; set {STATE_FOLDER_VARIABLE}")
    })?;
    let path = folder.join("loopback.key");
    if !path.exists() {
        make(&folder, &path).map_err(|cause| {
            format!(
                "{}: cannot write the cluster's secret: {cause}; set {STATE_FOLDER_VARIABLE} to a folder of your own, for the master and its nodes",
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
    create_private_folder(folder)?;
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
    Ok(KeyPair::from_pem(&io::read_to_string(open_private_file(path)?)?).map_err(|_| "it is damaged")?)
}
