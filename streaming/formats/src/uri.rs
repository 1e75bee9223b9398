//! The files that other files name.

use std::path::{Path, PathBuf};

/// The file that a relative URI names.
pub(crate) fn beside(folder: &Path, uri: &str) -> Result<PathBuf, String> {
    if uri.contains("://") {
        return Err(format!(
            "{uri:?} is a URL, and only files are read; save it beside the file that names it"
        ));
    }
    // Exporters on Windows write backslashes.
    Ok(folder.join(percent_encoding::percent_decode_str(uri).decode_utf8_lossy().replace('\\', "/")))
}

/// `path`, or if there is no such file, the one whose path differs only in letter case. Files that were made
/// on Windows or macOS often name others so.
pub(crate) fn in_any_case(path: PathBuf) -> Result<PathBuf, String> {
    if path.exists() {
        return Ok(path);
    }
    let mut found = PathBuf::new();
    for part in path.components() {
        if found.join(part).exists() {
            found.push(part);
            continue;
        }
        let wanted = part.as_os_str().to_string_lossy().to_lowercase();
        let entries = Path::new(".").join(&found).read_dir().into_iter().flatten().flatten();
        let mut alike =
            entries.map(|it| it.file_name()).filter(|it| it.to_string_lossy().to_lowercase() == wanted);
        match (alike.next(), alike.next()) {
            (None, _) => return Ok(path.clone()),
            (Some(name), None) => found.push(name),
            (Some(one), Some(other)) => {
                return Err(format!(
                    "{}: it could be {one:?} or {other:?}; name it in its own letter case",
                    path.display()
                ));
            }
        }
    }
    Ok(found)
}
