//! Projections that are given by a method and parameters, put into PROJ's words.

use super::epsg::plain;

/// A method: part of its names in WKT, its GeoTIFF code, and what stands for it below. The first match wins.
const METHODS: [(&[&str], u16, &str); 28] = [
    (&["southori"], 27, "tmerc +axis=wsu"),
    (&["transversemercator", "gausskruger"], 1, "tmerc"),
    (&["swissoblique", "rosenmund"], 5, "somerc"),
    (&["azimuthcenter", "obliquemercatorvariantb", "orthomorphiccenter"], 9815, "omerc"),
    (&["obliquemercator", "rectifiedskew"], 3, "omerc +no_uoff"),
    (&["auxiliarysphere", "pseudomercator"], 0, "webmerc"),
    (&["mercator"], 7, "merc"),
    (&["lambertconformalconic", "lambertconicconformal"], 8, "lcc"),
    (&[], 9, "lcc"),
    (&["lambertazimuthal"], 10, "laea"),
    (&["albers"], 11, "aea"),
    (&["azimuthalequidistant"], 12, "aeqd"),
    (&["equidistantconic"], 13, "eqdc"),
    (&["polarstereographic", "northpole", "southpole"], 15, "polar"),
    (&["obliquestereographic", "doublestereographic"], 16, "sterea"),
    (&["stereographic"], 14, "stere"),
    (&["equirectangular", "equidistantcylindrical", "platecarree"], 17, "eqc"),
    (&["cassini"], 18, "cass"),
    (&["gnomonic"], 19, "gnom"),
    (&["miller"], 20, "mill"),
    (&["orthographic"], 21, "ortho"),
    (&["polyconic"], 22, "poly"),
    (&["robinson"], 23, "robin"),
    (&["sinusoidal"], 24, "sinu"),
    (&["cylindricalequalarea", "behrmann"], 28, "cea"),
    (&["mollweide"], 0, "moll"),
    (&["equalearth"], 0, "eqearth"),
    (&["krovak"], 0, "krovak"),
];

#[derive(Clone, Copy)]
pub(super) struct Method(&'static str);

/// Angles are in degrees, and lengths in metres.
#[derive(Default)]
pub(super) struct Parameters {
    pub latitude: Option<f64>,
    pub longitude: Option<f64>,
    pub parallels: [Option<f64>; 2],
    pub easting: Option<f64>,
    pub northing: Option<f64>,
    pub scale: Option<f64>,
    pub azimuth: Option<f64>,
    pub grid_angle: Option<f64>,
}

impl Method {
    pub fn of_code(code: u16) -> Result<Self, String> {
        let found = METHODS.iter().find(|it| it.1 == code && code != 0);
        found
            .map(|it| Self(it.2))
            .ok_or_else(|| format!("its projection, GeoTIFF's method {code}, is unknown"))
    }

    pub fn named(name: &str) -> Result<Self, String> {
        let letters = plain(name);
        // These contain the name of a method that they are not.
        let is_other = ["twopoint", "laborde", "belgium", "michigan", "westori", "modifiedkrovak", "local"]
            .iter()
            .any(|it| letters.contains(it));
        let found = METHODS.iter().find(|it| !is_other && it.0.iter().any(|part| letters.contains(part)));
        found.map(|it| Self(it.2)).ok_or_else(|| format!("its projection, {name:.80}, is unknown"))
    }

    pub fn words(self, given: &Parameters) -> String {
        let [latitude, longitude, easting, northing] =
            [given.latitude, given.longitude, given.easting, given.northing].map(|it| it.unwrap_or(0.0));
        let (parallel, scale) = (given.parallels[0].unwrap_or(latitude), given.scale.unwrap_or(1.0));
        let azimuth = given.azimuth.unwrap_or(0.0);
        let own = match self.0 {
            "polar" if parallel.abs() < 90.0 => {
                format!("stere +lat_0={} +lat_ts={parallel}", 90_f64.copysign(parallel))
            }
            "polar" => format!("stere +lat_0={parallel} +k_0={scale}"),
            "merc" | "cea" if parallel != 0.0 => format!("{} +lat_ts={parallel}", self.0),
            "eqc" => format!("eqc +lat_0={latitude} +lat_ts={}", given.parallels[0].unwrap_or(0.0)),
            "lcc" | "aea" | "eqdc" => format!(
                "{} +lat_0={latitude} +lat_1={parallel} +lat_2={} +k_0={scale}",
                self.0,
                given.parallels[1].unwrap_or(parallel)
            ),
            "omerc" if azimuth == 90.0 => format!("somerc +lat_0={latitude} +k_0={scale}"),
            "omerc" | "omerc +no_uoff" => format!(
                "{} +lat_0={latitude} +lonc={longitude} +alpha={azimuth} +gamma={} +k_0={scale}",
                self.0,
                given.grid_angle.unwrap_or(azimuth)
            ),
            other => format!("{other} +lat_0={latitude} +k_0={scale}"),
        };
        format!("+proj={own} +lon_0={longitude} +x_0={easting} +y_0={northing}")
    }
}
