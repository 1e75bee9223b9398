//! The ground's height at one place, for `eyepoint height`.

use std::path::Path;

use crate::file_kind::Kind;
use crate::scene::SceneFile;
use crate::{Error, ErrorKind, Terrain};

/// The height above sea level of the ground as it is drawn, in a scene file or in elevation files. It waits for the
/// files, so it is not for systems.
///
/// # Errors
/// On a void, outside the data, or if a file cannot be read.
pub fn read_height_m(path: &Path, latitude_deg: f64, longitude_deg: f64) -> Result<f64, Error> {
    let height_m = if eyepoint_streaming::extension_of(path) == "toml" && !path.is_dir() {
        let loaders = crate::default_loaders();
        let Kind::Scene(file) = Kind::of(path, &loaders)? else {
            return Err(ErrorKind::InvalidFile.error(format!(
                "{}: it is not a scene; give a scene file, an elevation file or a folder of them",
                path.display()
            )));
        };
        SceneFile::read(&file, path, &loaders)?.read_ground_m(latitude_deg, longitude_deg)
    } else {
        Terrain::open(path)?.read_height_m(latitude_deg, longitude_deg)
    };
    height_m.map_err(|why| why.within(path.display()))
}
