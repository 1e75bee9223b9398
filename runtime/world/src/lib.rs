//! The real world: terrain, tilesets, the geoid and runways.

pub mod flight_controls;
mod paging;
mod plugin;
pub mod procedural;
mod runway;
mod terrain;
mod tiles;
mod tileset;

use std::path::Path;

use bevy_ecs::prelude::*;
use eyepoint_formats::elevation;
use eyepoint_formats::tileset::{self as files, TilesetFacts};
use eyepoint_scenegraph::{
    BoundingSphere, Earth, Error, ErrorKind, Geodetic, PlacedFootprint, Pose, TextureData,
};
pub use plugin::WorldPlugin;
pub use runway::Runway;
use terrain::Elevation;
pub use terrain::{Quadtree, TerrainFacts};
pub use tiles::Tiles;

/// Reads sea level from a GeoTIFF or `.gtx` grid such as PROJ's, or from `WW15MGH.DAC`. Insert the result as a
/// resource. Where the grid has no height, sea level is the built-in EGM96's.
///
/// # Errors
/// If the file cannot be read, or is none of those.
pub fn load_geoid(path: impl AsRef<Path>) -> Result<Earth, Error> {
    elevation::read_geoid(path.as_ref()).map_err(|why| ErrorKind::of_file(&path).error(why))
}

/// The ground of a round [`Earth`]. As a resource, it is paged in round each eye, and answers
/// [`Surroundings`](eyepoint_scenegraph::Surroundings).
#[derive(Resource, Clone)]
pub struct Terrain(Elevation);

impl std::fmt::Debug for Terrain {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("Terrain").field(&self.0.corners()).finish()
    }
}

impl Terrain {
    /// Reads the header of an SRTM, DTED or GeoTIFF file, or those of all in a folder and below it. Where
    /// files overlap, the finest wins.
    ///
    /// # Errors
    /// If a file is cut off, has the wrong size or has an unknown coordinate system.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Elevation::open(path.as_ref()).map(Self).map_err(|why| ErrorKind::of_file(&path).error(why))
    }

    /// From heights above sea level, in rows of `columns` from the north. The outermost lie on the sides of
    /// the area between two opposite corners.
    ///
    /// # Errors
    /// If they do not make at least two whole rows of two, or the area is empty.
    pub fn from_heights(corners: [Geodetic; 2], columns: u32, heights_m: Vec<f32>) -> Result<Self, Error> {
        Elevation::from_heights(corners, columns, heights_m)
            .map(Self)
            .map_err(|why| ErrorKind::InvalidArgument.error(format!("a terrain's heights: {why}")))
    }

    /// Draped with a GeoTIFF, or a folder of them. Elsewhere its colour comes from height and slope.
    ///
    /// # Errors
    /// As [`open`](Self::open), or if a file is not grey, RGB or of a palette.
    pub fn with_imagery(mut self, path: impl AsRef<Path>) -> Result<Self, Error> {
        self.0.open_imagery(path.as_ref()).map(|()| self).map_err(|why| ErrorKind::of_file(&path).error(why))
    }

    /// Draped with a picture, north up, that fills the area between two opposite corners.
    ///
    /// # Errors
    /// If its pixels do not match its size, or the area is empty.
    pub fn with_image(mut self, corners: [Geodetic; 2], image: &TextureData) -> Result<Self, Error> {
        self.0
            .set_image(corners, image)
            .map(|()| self)
            .map_err(|why| ErrorKind::InvalidArgument.error(format!("a terrain's image: {why}")))
    }

    /// With another limit than 2 pixels on how far the drawn ground is from the true one.
    pub fn with_error_px(mut self, error_px: f64) -> Self {
        self.0.error_px = error_px.max(0.1);
        self
    }

    /// With woods up to this altitude, where there is no imagery. By default it follows from the latitude.
    pub fn with_tree_line_m(mut self, altitude_m: f64) -> Self {
        self.0.tree_line_m = Some(altitude_m).filter(|it| it.is_finite());
        self
    }

    /// For files whose heights are above the ellipsoid, and not above sea level, but which do not say so.
    pub fn with_ellipsoidal_heights(mut self) -> Self {
        self.0.is_ellipsoidal = true;
        self
    }

    /// The south-west and north-east corners of all its data.
    pub fn corners(&self) -> [Geodetic; 2] {
        self.0.corners()
    }

    /// A place that has data, near the middle of it all, and how far that place's file reaches from south to north.
    pub fn centre(&self) -> (Geodetic, f64) {
        self.0.heart()
    }

    /// The ground as a geoid and some footprints shape it, outside any app.
    pub fn shaped(&self, earth: Earth, footprints: Vec<PlacedFootprint>) -> Quadtree {
        Quadtree::new(&self.0, earth, footprints)
    }

    /// Reads every sample, for what `eyepoint check` says of it.
    ///
    /// # Errors
    /// If a file cannot be read.
    pub fn facts(&self) -> Result<TerrainFacts, Error> {
        self.0.facts().map_err(|why| ErrorKind::InvalidFile.error(why))
    }

    /// The height above the built-in sea level, with no footprints. It waits for the file, so it is not for systems.
    ///
    /// # Errors
    /// On a void, outside the data, or if the file cannot be read.
    pub fn read_height_m(&self, latitude_deg: f64, longitude_deg: f64) -> Result<f64, Error> {
        let (place, [low, high]) =
            (format!("latitude {latitude_deg}, longitude {longitude_deg}"), self.0.corners());
        match self.0.height_m(latitude_deg, longitude_deg).map_err(|why| ErrorKind::InvalidFile.error(why))? {
            Some((height_m, false)) => Ok(height_m),
            Some((_, true)) => Err(ErrorKind::NoData.error(format!("{place} is a void: the data has no height there"))),
            None => Err(ErrorKind::NoData.error(format!(
                "{place} is outside the data, which lies within latitudes {:.4} to {:.4} and longitudes {:.4} to {:.4}",
                low.latitude_deg, high.latitude_deg, low.longitude_deg, high.longitude_deg
            ))),
        }
    }
}

/// A 3D Tiles tileset. On an entity, it is paged in round each eye, and answers
/// [`Surroundings`](eyepoint_scenegraph::Surroundings).
///
/// One with Earth-centred coordinates needs no [`Pose`], and makes the world round. Any other is put
/// where its entity is when it is first shown, with its +Z up and its +Y north.
#[derive(Component, Clone)]
#[require(Pose)]
pub struct Tileset(files::Tileset);

impl std::fmt::Debug for Tileset {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("Tileset").field(&self.0.sphere()).finish()
    }
}

impl Tileset {
    /// Reads a `tileset.json`, gzipped or not, or the one in a folder, but none of its tiles.
    ///
    /// # Errors
    /// If it cannot be read or is not valid.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        files::Tileset::open(path.as_ref()).map(Self).map_err(|why| ErrorKind::of_file(&path).error(why))
    }

    /// With another limit than 16 pixels on a tile's geometric error.
    pub fn with_error_px(mut self, error_px: f64) -> Self {
        self.0.error_px = error_px.max(0.1);
        self
    }

    /// It holds all of it, in its own coordinates.
    pub fn sphere(&self) -> BoundingSphere {
        self.0.sphere()
    }

    /// Whether its coordinates are Earth-centred.
    pub fn is_on_the_earth(&self) -> bool {
        self.0.is_on_the_earth()
    }

    /// Reads every tile, for what `eyepoint check` says of it.
    ///
    /// # Errors
    /// If a file is damaged. One that is not there is only listed.
    pub fn facts(&self) -> Result<TilesetFacts, Error> {
        self.0.facts().map_err(|why| ErrorKind::InvalidFile.error(why))
    }

    /// Its files, as an input that no output may replace.
    pub fn as_input(&self) -> eyepoint_frame::output_files::Input {
        let own = self.0.clone();
        eyepoint_frame::output_files::Input::Tiled(
            own.path().to_owned(),
            std::sync::Arc::new(move |most_bytes| own.named_files(most_bytes)),
        )
    }

    /// Takes its coordinates to its entity's.
    pub fn entity_from_tileset(&self) -> glam::DAffine3 {
        glam::DAffine3::from_rotation_x(if self.0.is_on_the_earth() {
            0.0
        } else {
            -std::f64::consts::FRAC_PI_2
        })
    }
}
