//! Clears earlier runs' frames out of a folder while this run fills it. There can be too many to wait for.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;

use eyepoint_streaming::{cannot_write, folder_of};
use parking_lot::{Mutex, MutexGuard};

use super::numbered_names;

#[derive(Clone, Copy)]
pub(super) enum Fate {
    Removed,
    /// To a numbered folder, since it cannot be told from another program's picture.
    Moved,
}

#[derive(Default)]
struct Backlog {
    /// By their paths in the real folder.
    frames: BTreeMap<PathBuf, Fate>,
    /// For each folder, the one that its frames are moved to.
    stores: BTreeMap<PathBuf, PathBuf>,
}

impl Backlog {
    /// One that fails stays listed, so that nothing is written over it.
    fn clear(&mut self, path: &Path) -> Result<(), String> {
        let cleared = match self.frames.get(path) {
            // Time has passed since it was listed.
            Some(Fate::Removed) if super::frames::is_ours(path) => std::fs::remove_file(path),
            Some(Fate::Moved) if path.exists() => self.move_aside(path),
            _ => Ok(()),
        };
        cleared.map(|()| _ = self.frames.remove(path)).map_err(|cause| cannot_write(path, cause))
    }

    fn move_aside(&mut self, path: &Path) -> std::io::Result<()> {
        let folder = folder_of(path);
        if !self.stores.contains_key(folder) {
            let store = numbered_names(&folder.join("earlier")).next().unwrap_or_default();
            std::fs::create_dir(&store)?;
            log::info!("the earlier frames are kept in {}", store.display());
            self.stores.insert(folder.to_owned(), store);
        }
        std::fs::rename(path, self.stores[folder].join(path.file_name().unwrap_or_default()))
    }
}

#[derive(Default)]
pub(super) struct EarlierFrames {
    backlog: Arc<Mutex<Backlog>>,
    threads: Mutex<Vec<JoinHandle<Result<(), String>>>>,
}

impl EarlierFrames {
    pub fn add(&self, frames: Vec<(PathBuf, Fate)>) {
        self.backlog.lock().frames.extend(frames);
    }

    /// Starts clearing all that have been added.
    pub fn start(&self) -> Result<(), String> {
        if self.backlog.lock().frames.is_empty() {
            return Ok(());
        }
        let shared = self.backlog.clone();
        let clear_all = move || {
            let mut backlog = shared.lock();
            while let Some(last) = backlog.frames.keys().next_back().cloned() {
                backlog.clear(&last)?;
                MutexGuard::bump(&mut backlog);
            }
            Ok(())
        };
        let thread = std::thread::Builder::new().name("earlier frames".into()).spawn(clear_all);
        self.threads.lock().push(thread.map_err(|cause| format!("cannot start a thread: {cause}"))?);
        Ok(())
    }

    /// Clears one now, if it is still there, so that the new frame of its name is left alone.
    pub fn make_room(&self, path: &Path) -> Result<(), String> {
        self.backlog.lock().clear(path)
    }

    pub fn finish(&self) -> Result<(), String> {
        let threads = std::mem::take(&mut *self.threads.lock());
        let panicked = |_| Err("clearing the earlier frames failed with a panic".into());
        threads.into_iter().try_for_each(|thread| thread.join().unwrap_or_else(panicked))
    }
}
