//! Holds every writer back until the run has started, so that one that fails at start replaces nothing.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bevy_ecs::resource::Resource;
use eyepoint_platform::{has_other_names, is_stream, open_in_place, real_path};
use eyepoint_profiling::ProfileFile;
use eyepoint_scenegraph::{Error, ErrorKind};
use eyepoint_streaming::cannot_write;
use parking_lot::Mutex;

use super::earlier_frames::EarlierFrames;
use super::{Kind, WholeFile, numbered_names, vacant_name};

/// Whether there is something to lose.
fn has_content(path: &Path) -> bool {
    !is_stream(path) && path.metadata().is_ok_and(|it| it.len() > 0)
}

#[derive(Default)]
struct Shared {
    /// Each is false if the run has ended before that.
    has_frame: OnceLock<bool>,
    has_started: OnceLock<bool>,
    /// The real paths of the run's own files.
    reserved: Mutex<Vec<PathBuf>>,
    earlier_frames: EarlierFrames,
    /// Of the first recording that ended early.
    failure: OnceLock<String>,
}

/// What the writers of one run share.
#[derive(Resource, Clone, Default)]
pub struct Gate(Arc<Shared>);

impl Gate {
    /// No earlier recording is given one of these names.
    pub(super) fn reserve(&self, real_paths: impl Iterator<Item = PathBuf>) {
        self.0.reserved.lock().extend(real_paths);
    }

    pub(super) fn earlier_frames(&self) -> &EarlierFrames {
        &self.0.earlier_frames
    }

    pub(crate) fn has_frame(&self) -> bool {
        self.0.has_frame.get() == Some(&true)
    }

    /// Lets pictures be written, and files that replace nothing.
    pub fn note_frame(&self) {
        self.0.has_frame.get_or_init(|| true);
    }

    /// Lets the rest be written, if there has been a frame.
    pub fn note_started(&self) {
        self.0.has_started.get_or_init(|| self.has_frame());
    }

    /// Sends away the writers that are still waiting.
    pub fn shut(&self) {
        self.0.has_frame.get_or_init(|| false);
        self.0.has_started.get_or_init(|| false);
    }

    /// False if there will be none.
    pub(super) fn wait_for_frame(&self) -> bool {
        *self.0.has_frame.wait()
    }

    /// Gives a video or a host's recording that is in the way a numbered name.
    pub(super) fn keep_earlier(&self, path: &Path) -> io::Result<()> {
        if !has_content(path) {
            return Ok(());
        }
        let (real, reserved) = (real_path(path), self.0.reserved.lock().clone());
        let kept = numbered_names(&real).find(|it| !reserved.contains(it)).unwrap_or_default();
        // Taken first, since a rename would replace what another run has just put there.
        File::create_new(&kept)?;
        std::fs::rename(&real, &kept).inspect_err(|_| drop(std::fs::remove_file(&kept)))?;
        log::info!("the earlier {} is kept as {}", path.display(), kept.display());
        Ok(())
    }

    /// Opens a profile or a host's recording, on its writer's own thread. `None` if the run has failed at start.
    pub fn open_file(&self, path: &Path, kind: Kind) -> Result<Option<File>, String> {
        if !self.wait_for_frame() || has_content(path) && !self.0.has_started.wait() {
            return Ok(None);
        }
        let open = || {
            if kind != Kind::Profile || has_content(path) && !kind.is_in(path)? {
                self.keep_earlier(path)?;
            } else if has_content(path) && has_other_names(path)? {
                // Its other name may be a backup.
                std::fs::remove_file(real_path(path))?;
            }
            open_in_place(path)
        };
        open().map(Some).map_err(|cause| cannot_write(path, cause))
    }

    pub(crate) fn profile_file(&self, path: &Path) -> ProfileFile {
        let (opener, reporter, own_path) = (self.clone(), self.clone(), path.to_owned());
        ProfileFile {
            path: path.to_owned(),
            open: Box::new(move || opener.open_file(&own_path, Kind::Profile)),
            on_failure: Box::new(move |why| reporter.note_failure(why)),
        }
    }

    /// Writes the run's summary. That of a run that failed at start takes no other's place.
    pub fn write_stats(&self, path: &Path, json: &str) -> Result<(), String> {
        if self.0.has_started.get() != Some(&true) && path.exists() && !is_stream(path) {
            return Ok(());
        }
        let is_taken = has_content(path) && !Kind::Stats.is_in(path).unwrap_or(false);
        let place = if is_taken { vacant_name(path.to_owned()) } else { path.to_owned() };
        if is_taken {
            let (wanted, place) = (path.display(), place.display());
            log::warn!("{wanted}: another file was put there during the run, so the stats go to {place}");
        }
        WholeFile::create(&place)?.finish(|file| writeln!(file, "{json}"))
    }

    /// Says at once that a recording has ended, and keeps that for the run's outcome.
    pub fn note_failure(&self, why: String) {
        log::error!("{why}; that recording ends here, and the run goes on");
        self.0.failure.get_or_init(|| why);
    }

    /// Waits for the last of the earlier frames to go.
    pub fn outcome(&self) -> Result<(), Error> {
        let cleared = self.0.earlier_frames.finish();
        self.0.failure.get().cloned().map_or(cleared, Err).map_err(|why| ErrorKind::Output.error(why))
    }
}
