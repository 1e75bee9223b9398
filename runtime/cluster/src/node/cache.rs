//! A node's assets on disk, by the hash of their content, and the fetching of those that it lacks.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::{Duration, SystemTime};

use eyepoint_frame::rig::NodeRig;
use parking_lot::Mutex;

use super::uplink::Uplink;
use crate::replica::Want;
use crate::wire;
use crate::wire::{Request, Served};

const EXTENSION: &str = "eyepoint-asset";
/// A texture of 16,384 pixels a side, with its mipmaps, is 1.4 GiB.
const MOST_ASSET_BYTES: usize = 2 << 30;
const LONGEST_PAUSE: Duration = Duration::from_millis(32);

enum Attempt {
    Fetched(Vec<u8>),
    Gone,
    NotYet,
}

pub(super) struct Cache {
    folder: Option<PathBuf>,
    most_bytes: u64,
    /// What can be written before the folder is looked over again.
    room: Mutex<u64>,
    warning: Once,
}

impl Cache {
    pub fn open(node: &NodeRig) -> Self {
        let folder =
            node.cache.clone().or_else(eyepoint_platform::cache_folder).filter(|_| node.cache_bytes > 0);
        Self { folder, most_bytes: node.cache_bytes, room: Mutex::new(0), warning: Once::new() }
    }

    /// On a loader's thread. `None` once the asset or the session has gone.
    pub fn fetch(&self, want: Want, uplink: &Uplink) -> Option<Vec<u8>> {
        puffin::profile_scope!("fetch");
        let mut pause = Duration::from_millis(1);
        while uplink.has_ended().is_none() {
            let attempt = uplink.in_turn(|| match uplink.ask(Request(want, None)) {
                Some(Served::Named(hash, length)) => {
                    self.get(want, hash.into(), length, uplink).map_or(Attempt::NotYet, Attempt::Fetched)
                }
                Some(Served::Gone) => Attempt::Gone,
                _ => Attempt::NotYet,
            });
            match attempt {
                Attempt::Fetched(bytes) => return wire::decompress(&bytes, MOST_ASSET_BYTES),
                Attempt::Gone => return None,
                Attempt::NotYet => std::thread::sleep(pause),
            }
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
        None
    }

    fn get(&self, want: Want, hash: blake3::Hash, length: u64, uplink: &Uplink) -> Option<Vec<u8>> {
        let path = self.folder.as_ref().map(|folder| folder.join(format!("{hash}.{EXTENSION}")));
        if let Some((path, bytes)) = path
            .as_ref()
            .and_then(|path| Some((path, std::fs::read(path).ok()?)))
            .filter(|it| blake3::hash(&it.1) == hash)
        {
            // Its time says when it was last used. A cache that is read-only is still of use.
            let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
            return Some(bytes);
        }
        let mut bytes = Vec::new();
        while (bytes.len() as u64) < length.min(MOST_ASSET_BYTES as u64) {
            match uplink.ask(Request(want, Some(bytes.len() as u64)))? {
                Served::Piece(piece) if !piece.is_empty() => bytes.extend_from_slice(&piece),
                _ => return None,
            }
        }
        let bytes = Some(bytes).filter(|it| blake3::hash(it) == hash)?;
        if let Some((path, folder)) = path.zip(self.folder.as_ref())
            && let Err(cause) = self.keep(folder, &path, &bytes)
        {
            self.warning.call_once(|| log::warn!("{}: cannot keep assets there, so each run fetches them again: {cause}; set the node's `cache`", folder.display()));
        }
        Some(bytes)
    }

    fn keep(&self, folder: &Path, path: &Path, bytes: &[u8]) -> std::io::Result<()> {
        let (mut room, length) = (self.room.lock(), bytes.len() as u64);
        if *room < length && length <= self.most_bytes / 4 {
            *room = self.most_bytes - trim(folder, self.most_bytes / 4 * 3)?;
        }
        let Some(left) = room.checked_sub(length) else { return Ok(()) };
        *room = left;
        drop(room);
        let mut draft = tempfile::Builder::new().suffix(&format!(".{EXTENSION}")).tempfile_in(folder)?;
        draft.write_all(bytes)?;
        draft.persist(path).map(drop).map_err(|it| it.error)
    }
}

/// Removes assets, least lately used first, and no other file. Returns the bytes that are left.
fn trim(folder: &Path, most_bytes: u64) -> std::io::Result<u64> {
    std::fs::create_dir_all(folder)?;
    let paths = std::fs::read_dir(folder)?
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|it| it == EXTENSION));
    let mut files: Vec<_> = paths
        .filter_map(|path| path.metadata().ok().and_then(|it| Some((it.modified().ok()?, it.len(), path))))
        .collect();
    files.sort_unstable();
    let mut total: u64 = files.iter().map(|it| it.1).sum();
    for (_, length, path) in files {
        if total > most_bytes {
            // Another node on this machine may have removed it first.
            let _ = std::fs::remove_file(path);
            total -= length;
        }
    }
    Ok(total)
}
