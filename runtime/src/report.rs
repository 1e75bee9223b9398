use std::path::Path;

use eyepoint_frame::output_files::{Input, Kind, whole_file};

use crate::{Error, ErrorKind};

/// Writes one self-contained HTML page about a puffin recording, or comparing it with another.
///
/// A recording that is cut short is read as far as it goes, with a warning.
///
/// # Errors
/// If a file is not an Eyepoint recording, or the page cannot be written or would replace anything but a report.
pub fn report(recording: &Path, compared_with: Option<&Path>, page: &Path) -> Result<(), Error> {
    let recordings: Vec<_> = [recording].into_iter().chain(compared_with).collect();
    let file = whole_file(page, Kind::Report, recordings.iter().map(|path| Input::Plain(path.into())))?;
    let html = eyepoint_profiling::html_report(&recordings).map_err(|why| {
        ErrorKind::of_file(recordings.iter().find(|it| !it.exists()).unwrap_or(&recording)).error(why)
    })?;
    file.finish(|out| out.write_all(html.as_bytes())).map_err(|why| ErrorKind::Output.error(why))
}
