//! Keeps outputs from destroying anything. `docs/outputs.md` has the rules.
//!
//! Each output is examined before it is opened, which may refuse it, and its writer then waits at the `gate`.

mod earlier_frames;
mod frames;
mod gate;
mod inputs;
mod kind;
mod names;
mod of_run;
mod sink;
mod whole_file;

use std::path::{Path, PathBuf};

use earlier_frames::Fate;
use eyepoint_platform::{is_stream, real_path};
use eyepoint_scenegraph::{Error, ErrorKind};
use eyepoint_streaming::{Loaders, cannot_write};
pub(crate) use frames::Frames;
pub use gate::Gate;
use inputs::FileId;
pub use inputs::Input;
pub use kind::Kind;
use names::numbered_names;
pub(crate) use names::vacant_name;
pub use of_run::inputs_of_rig;
pub(crate) use of_run::outputs_of_run;
use rustc_hash::{FxHashMap, FxHashSet};
pub(crate) use sink::Sink;
pub use whole_file::WholeFile;

#[derive(Clone)]
pub(crate) enum Output {
    File(PathBuf, Kind),
    /// With `true`, earlier frames of all sources leave the folder, and not only this one's.
    Frames(Frames, bool),
}

impl Output {
    pub(crate) fn path(&self) -> &Path {
        match self {
            Self::File(path, _) => path,
            Self::Frames(frames, _) => &frames.folder,
        }
    }

    fn is_stream(&self) -> bool {
        matches!(self, Self::File(path, _) if is_stream(path))
    }

    /// Whether one would write over the other.
    fn overlaps(&self, other: &Self) -> bool {
        let is_same_place = FileId::of(self.path()) == FileId::of(other.path());
        match (self, other) {
            (Self::File(..), Self::File(..)) => is_same_place && !(self.is_stream() && other.is_stream()),
            (Self::Frames(one, _), Self::Frames(other, _)) => is_same_place && one.name == other.name,
            (Self::File(path, _), Self::Frames(frames, _))
            | (Self::Frames(frames, _), Self::File(path, _)) => {
                let real = real_path(path);
                real_path(&frames.folder).starts_with(&real) || frames.include(&real)
            }
        }
    }

    /// Refuses what it may not replace, and returns the frames that must be cleared away.
    fn find_earlier(&self) -> Result<Vec<(PathBuf, Fate)>, String> {
        let (path, kind) = match self {
            Self::Frames(frames, clears_the_folder) => return frames.find_earlier(*clears_the_folder),
            Self::File(..) if self.is_stream() => return Ok(Vec::new()),
            Self::File(path, kind) => (path, *kind),
        };
        let (name, unwritable) = (path.display(), |cause| cannot_write(path, cause));
        match path.metadata() {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {}
            Err(cause) => return Err(unwritable(cause)),
            Ok(found) if found.is_dir() => return Err(unwritable(std::io::ErrorKind::IsADirectory.into())),
            Ok(found) if found.len() > 0 && !kind.is_in(path).map_err(unwritable)? => {
                return Err(format!(
                    "{name}: it holds something other than {}, so it is not replaced; give the output another name, or remove the file",
                    kind.noun()
                ));
            }
            Ok(found) if found.permissions().readonly() => {
                return Err(format!("{name}: it is write-protected; give the output another name"));
            }
            Ok(_) => {}
        }
        Ok(Vec::new())
    }

    /// Tried before the run, so that a long one does not end with nowhere to put its figures.
    fn try_writing(&self) -> Result<(), String> {
        match self {
            Self::Frames(frames, _) => WholeFile::create(&frames.path(0)).map(drop),
            Self::File(..) if self.is_stream() => Ok(()),
            // Those are written in place, so their folder may be closed to us.
            Self::File(path, kind)
                if *kind == Kind::Profile && path.exists()
                    || *kind == Kind::HostRecording && path.metadata().is_ok_and(|it| it.len() == 0) =>
            {
                let opened = std::fs::File::options().append(true).open(path);
                opened.map(drop).map_err(|cause| cannot_write(path, cause))
            }
            Self::File(path, _) => WholeFile::create(path).map(drop),
        }
    }
}

/// Outputs that have been examined and may be opened.
#[derive(Default)]
pub(crate) struct Claim {
    outputs: Vec<Output>,
    earlier: Vec<(PathBuf, Fate)>,
    /// The files that are there and would not be left as they are.
    replaced: FxHashMap<FileId, PathBuf>,
}

fn by_id<'a>(paths: impl Iterator<Item = &'a Path>) -> FxHashMap<FileId, PathBuf> {
    paths.map(|path| (FileId::of(path), path.to_owned())).collect()
}

/// A device is left out, since `/dev/tty` can well be read and written.
fn places(outputs: &[Output]) -> FxHashMap<FileId, PathBuf> {
    by_id(outputs.iter().filter(|it| !it.is_stream() || it.path().is_file()).map(Output::path))
}

/// What a run or a command reads and writes.
#[derive(Default)]
pub(crate) struct Files {
    /// They know which files an input names.
    loaders: Loaders,
    inputs: Vec<Input>,
    input_paths: FxHashSet<PathBuf>,
    /// So many of them have been held against all that is claimed.
    examined_inputs: usize,
    claimed: Claim,
}

impl Files {
    pub fn new(loaders: Loaders) -> Self {
        Self { loaders, ..Self::default() }
    }

    pub fn add_inputs(&mut self, inputs: impl IntoIterator<Item = Input>) {
        self.inputs.extend(inputs.into_iter().filter(|it| self.input_paths.insert(it.path().to_owned())));
    }

    /// Refuses if an output that has been accepted would replace an input that was added since.
    pub fn examine_new_inputs(&mut self) -> Result<(), Error> {
        let new = &self.inputs[std::mem::replace(&mut self.examined_inputs, self.inputs.len())..];
        if new.is_empty() || self.claimed.outputs.is_empty() {
            return Ok(());
        }
        let (written, replaced) = (places(&self.claimed.outputs), &self.claimed.replaced);
        let keep = |input: &Input| {
            input.keep_from(&written)?;
            input.keep_from(replaced)?;
            input.keep_named_from(&self.loaders, replaced)
        };
        new.iter().try_for_each(keep).map_err(|why| ErrorKind::Output.error(why))
    }

    /// Refuses outputs that would destroy something. It changes no file, but makes the folders for pictures.
    pub fn examine(&self, outputs: Vec<Output>) -> Result<Claim, Error> {
        self.refuse_or_claim(outputs).map_err(|why| ErrorKind::Output.error(why))
    }

    fn refuse_or_claim(&self, outputs: Vec<Output>) -> Result<Claim, String> {
        if outputs.is_empty() {
            return Ok(Claim::default());
        }
        let written = places(&outputs);
        self.inputs.iter().try_for_each(|input| input.keep_from(&written))?;
        let mut earlier = Vec::new();
        for (place, output) in outputs.iter().enumerate() {
            if let Some(other) =
                self.claimed.outputs.iter().chain(&outputs[..place]).find(|it| it.overlaps(output))
            {
                return Err(format!(
                    "{}: another output of this run, {}, goes to the same file; give each its own",
                    output.path().display(),
                    other.path().display()
                ));
            }
            earlier.extend(output.find_earlier()?);
        }
        let paths = earlier.iter().map(|it| &it.0).chain(written.values());
        let replaced = by_id(paths.map(PathBuf::as_path).filter(|it| it.is_file()));
        for input in self.inputs.iter().filter(|_| !replaced.is_empty()) {
            input.keep_from(&replaced)?;
            input.keep_named_from(&self.loaders, &replaced)?;
        }
        for folder in outputs.iter().filter(|it| matches!(it, Output::Frames(..))).map(Output::path) {
            std::fs::create_dir_all(folder)
                .map_err(|cause| format!("{}: cannot make the capture folder: {cause}", folder.display()))?;
        }
        outputs.iter().try_for_each(Output::try_writing)?;
        Ok(Claim { outputs, earlier, replaced })
    }

    /// For outputs whose writers have been started.
    pub fn accept(&mut self, claim: Claim, gate: &Gate) {
        gate.earlier_frames().add(claim.earlier);
        gate.reserve(claim.outputs.iter().map(|it| real_path(it.path())));
        if self.claimed.outputs.is_empty() {
            self.examined_inputs = self.inputs.len();
        }
        self.claimed.outputs.extend(claim.outputs);
        self.claimed.replaced.extend(claim.replaced);
    }
}

/// The one output of a command, unless it would destroy something.
pub fn whole_file(
    path: &Path,
    kind: Kind,
    inputs: impl IntoIterator<Item = Input>,
) -> Result<WholeFile, Error> {
    let mut files = Files::default();
    files.add_inputs(inputs);
    files.examine(vec![Output::File(path.to_owned(), kind)])?;
    WholeFile::create(path).map_err(|why| ErrorKind::Output.error(why))
}
