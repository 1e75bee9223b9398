use std::path::Path;

use eyepoint_streaming::WholeFile;

use crate::Error;

/// Writes one self-contained HTML page about a puffin recording, or comparing it with another.
///
/// A recording that is cut short is read as far as it goes, with a warning.
///
/// # Errors
/// If a file is not an Eyepoint recording, or the page cannot be written.
pub fn report(recording: &Path, compared_with: Option<&Path>, page: &Path) -> Result<(), Error> {
    let recordings: Vec<_> = [recording].into_iter().chain(compared_with).collect();
    if page
        .canonicalize()
        .is_ok_and(|page| recordings.iter().any(|path| path.canonicalize().is_ok_and(|path| path == page)))
    {
        return Err(Error::new(format!(
            "{}: the page would replace its own recording; give it another name",
            page.display()
        )));
    }
    let file = WholeFile::create(page).map_err(Error::new)?;
    let html = eyepoint_profiling::html_report(&recordings).map_err(Error::new)?;
    file.finish(|out| out.write_all(html.as_bytes())).map_err(Error::new)
}
