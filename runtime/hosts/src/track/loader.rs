//! The loader of flight logs.

use std::path::Path;

use eyepoint_formats::with_feature;
use eyepoint_streaming::{LoadError, Loadable, Loader};

use super::Track;

impl Loadable for Track {
    type Context = ();
    const NOUN: &'static str = "track";
}

/// Reads tables, GPX, IGC, KML and KMZ, which it tells apart by their content.
#[derive(Clone, Copy, Debug, Default)]
pub struct FlightLogLoader;

impl Loader<Track> for FlightLogLoader {
    fn extensions(&self) -> &[&str] {
        &["csv", "tsv", "txt", "gpx", "igc", "kml", "kmz", "*"]
    }

    #[cfg(feature = "tracks")]
    fn recognises(&self, start: &[u8]) -> bool {
        super::formats::recognises(start)
    }

    fn load(&self, path: &Path, (): &mut ()) -> Result<Track, LoadError> {
        let track: Track =
            with_feature!("tracks", super::formats::read_file(path).and_then(|it| Track::parse(&it)))?;
        if !track.waypoints.notes.is_empty() {
            log::warn!("{}: {}", path.display(), track.waypoints.notes.join("; "));
        }
        Ok(track)
    }
}
