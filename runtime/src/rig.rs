//! The rig as programs see it. What it holds is in the frame crate.

use std::path::Path;

use eyepoint_frame::output_files;
use eyepoint_frame::output_files::{inputs_of_rig, whole_file};
use eyepoint_frame::rig::Coverage;

use crate::{Error, ErrorKind, Loaders, Monitor, PassPlan, PlanOptions, default_loaders};

/// Windows, views and timing, as a rig file describes them.
///
/// The default is one 1280×720 window named `main`, with one view 60° wide.
#[derive(Clone, Debug, PartialEq)]
pub struct Rig(pub(crate) eyepoint_frame::rig::Rig);

impl Default for Rig {
    fn default() -> Self {
        Self::parse("version = 1").expect("every key has a valid default")
    }
}

impl Rig {
    /// Reads a rig file and its calibration files. A live run reloads its views when any of them changes.
    ///
    /// # Errors
    /// If it cannot be read or is not valid. The message gives the line and a remedy.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load_with(path, &default_loaders())
    }

    /// As [`load`](Self::load), but these loaders read its calibrations, and an app of it starts with them.
    ///
    /// # Errors
    /// As `load`.
    pub fn load_with(path: impl AsRef<Path>, loaders: &Loaders) -> Result<Self, Error> {
        eyepoint_frame::rig::Rig::load(path, loaders).map(Self)
    }

    /// Reads the text of a rig file.
    ///
    /// # Errors
    /// If it is not valid.
    pub fn parse(text: &str) -> Result<Self, Error> {
        eyepoint_frame::rig::Rig::parse_with(text, &default_loaders()).map(Self)
    }

    /// As [`load`](Self::load), as if the file at `path` held `text`.
    ///
    /// # Errors
    /// As `load`.
    pub fn parse_at(text: &str, path: impl AsRef<Path>) -> Result<Self, Error> {
        eyepoint_frame::rig::Rig::parse_at(text, path.as_ref(), &default_loaders()).map(Self)
    }

    /// The text of a rig that fills `monitors`, as if they stood edge to edge round the eye.
    pub fn starter_text(monitors: &[Monitor]) -> String {
        eyepoint_frame::rig::Rig::starter_text(monitors)
    }

    /// The JSON Schema of rig files, for editors.
    pub fn json_schema() -> String {
        eyepoint_frame::rig::Rig::json_schema()
    }

    /// All that it says, as plugins see it.
    pub fn settings(&self) -> &eyepoint_frame::rig::Rig {
        &self.0
    }

    /// The passes that a GPU would draw this rig with. It needs no display.
    ///
    /// [`App::passes`](crate::App::passes) has an app's own passes too.
    ///
    /// # Errors
    /// If `options` name a view that the rig lacks, or that has no depth.
    pub fn passes(&self, options: &PlanOptions) -> Result<PassPlan, Error> {
        self.0.passes(options)
    }

    /// Writes an SVG map of the headings and pitches that its views out of the window show.
    ///
    /// # Errors
    /// If the file cannot be written, or would replace anything but such a map.
    pub fn draw_coverage(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let mut svg = String::new();
        Coverage::of(&self.0).write_svg(&mut svg).expect("a string takes any text");
        whole_file(path.as_ref(), output_files::Kind::Coverage, inputs_of_rig(&self.0))?
            .finish(|out| out.write_all(svg.as_bytes()))
            .map_err(|why| ErrorKind::Output.error(why))
    }

    /// Makes the TLS keys of the master and every node in the folder that `keys` names, and returns it.
    ///
    /// # Errors
    /// If the rig names no such folder, or that has files in it already or cannot be written.
    #[cfg(feature = "cluster")]
    pub fn make_keys(&self) -> Result<std::path::PathBuf, Error> {
        eyepoint_cluster::make_keys(&self.0)
    }
}

/// Runs the rig's node of that name, as `eyepoint node` does, until a signal comes or a window is closed.
///
/// Its windows open when it has found its master. They are offscreen if it or the master is `headless`.
///
/// # Errors
/// If the rig has no such node, its first master refuses it, or its windows cannot be opened or drawn.
#[cfg(feature = "cluster")]
pub fn run_node(rig: Rig, name: &str, headless: bool) -> Result<(), Error> {
    crate::logger::log_to_stderr();
    eyepoint_cluster::run_node(rig.0, name, headless)
}
