//! The loaders that every app starts with.

use eyepoint_hosts::track::FlightLogLoader;

use crate::Loaders;

/// A new registry with Eyepoint's own loaders, to add others to. A file of a family whose cargo feature is off gives
/// an error that names the feature.
pub fn default_loaders() -> Loaders {
    let loaders = Loaders::default();
    eyepoint_formats::add_loaders(&loaders);
    loaders.add(FlightLogLoader);
    loaders
}
