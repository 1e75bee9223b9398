//! The files that a run's rig and options name.

use std::path::{Path, PathBuf};

use eyepoint_platform::{is_device, is_stream};
use eyepoint_scenegraph::{Error, ErrorKind};

use super::{Frames, Input, Kind, Output};
use crate::Options;
use crate::rig::Rig;

/// Each with its window, if it is of pictures.
type Outputs = Vec<(Option<String>, Output)>;

/// The rig's own file, and those that it names.
pub fn inputs_of_rig(rig: &Rig) -> impl Iterator<Item = Input> {
    rig.inputs.iter().cloned().map(Input::Plain)
}

pub(crate) fn outputs_of_run(rig: &Rig, options: &Options) -> Result<Outputs, Error> {
    let files = [
        (&options.stats, Kind::Stats),
        (&options.profile, Kind::Profile),
        (&options.record_host, Kind::HostRecording),
    ];
    let mut outputs: Outputs = files
        .into_iter()
        .filter_map(|(path, kind)| Some((None, Output::File(path.clone()?, kind))))
        .collect();
    let windows: Vec<_> = rig.windows.iter().filter(|it| it.part_of.is_none()).map(|it| &it.name).collect();
    for (place, &window) in windows.iter().enumerate() {
        if let Some(folder) = &options.capture {
            let frames = Frames::new(folder, window, options.capture_every, options.frames);
            outputs.push((Some(window.clone()), Output::Frames(frames, place == 0)));
        }
        if let Some(path) = &options.record {
            let path = if windows.len() > 1 { video_of(path, window)? } else { path.clone() };
            outputs.push((Some(window.clone()), Output::File(path, Kind::Video)));
        }
    }
    Ok(outputs)
}

/// For one window of several, `flight.mp4` becomes `flight-left.mp4`.
fn video_of(path: &Path, window: &str) -> Result<PathBuf, Error> {
    if is_stream(path) && path.extension().is_none() {
        return match is_device(path) {
            true => Ok(path.to_owned()),
            false => Err(ErrorKind::Output.error(format!(
                "{}: one stream cannot take the videos of several windows; give a file's name",
                path.display()
            ))),
        };
    }
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{window}"));
    Ok(path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default()))
}
