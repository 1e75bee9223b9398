//! Well-known text of versions 1 and 2, and Esri's form of it, as citations and side files hold it.

use super::epsg::{self, Datum, plain};
use super::method::{Method, Parameters};
use super::{Crs, Vertical};

const MOST_DEPTH: usize = 16;
const MOST_BYTES: usize = 1 << 20;
const PROJECTED: &[&str] = &["PROJCS", "PROJCRS", "PROJECTEDCRS"];
const GEOGRAPHIC: &[&str] = &["GEOGCS", "GEOGCRS", "GEODCRS", "BASEGEOGCRS", "BASEGEODCRS", "GEOGRAPHICCRS"];
const VERTICAL: &[&str] = &["VERT_CS", "VERTCS", "VERTCRS", "VERTICALCRS"];
const UNIT: &[&str] = &["UNIT", "LENGTHUNIT", "ANGLEUNIT"];

/// `KEYWORD[value, …, CHILD[…], …]`. The root has no keyword.
#[derive(Default)]
pub(in crate::elevation) struct Wkt {
    keyword: String,
    values: Vec<String>,
    children: Vec<Self>,
}

impl Wkt {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MOST_BYTES {
            return Err("its coordinate system's text is over the limit of 1 MiB".into());
        }
        let (mut parents, mut node, mut word, mut is_quoted) =
            (Vec::new(), Self::default(), String::new(), false);
        for letter in text.chars() {
            match letter {
                '"' => is_quoted = !is_quoted,
                _ if is_quoted => word.push(letter),
                '[' | '(' if parents.len() == MOST_DEPTH => {
                    return Err(format!("its coordinate system's text is nested over {MOST_DEPTH} deep"));
                }
                '[' | '(' => {
                    let child = Self { keyword: std::mem::take(&mut word).to_uppercase(), ..Self::default() };
                    parents.push(std::mem::replace(&mut node, child));
                }
                ',' | ']' | ')' => {
                    if !word.is_empty() || node.values.is_empty() {
                        node.values.push(std::mem::take(&mut word));
                    }
                    if letter != ','
                        && let Some(parent) = parents.pop()
                    {
                        let child = std::mem::replace(&mut node, parent);
                        node.children.push(child);
                    }
                }
                _ if letter.is_ascii_graphic() => word.push(letter),
                _ => {}
            }
        }
        match parents.is_empty() && !node.children.is_empty() {
            true => Ok(node),
            false => Err("its coordinate system's text is cut off, or is not WKT".into()),
        }
    }

    fn all<'a>(&'a self, keywords: &'a [&str]) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(|it| keywords.contains(&it.keyword.as_str()))
    }

    fn child<'a>(&'a self, keywords: &'a [&str]) -> Option<&'a Self> {
        self.all(keywords).next()
    }

    /// At any depth.
    fn find(&self, keywords: &[&str]) -> Option<&Self> {
        self.children
            .iter()
            .find_map(|it| if keywords.contains(&it.keyword.as_str()) { Some(it) } else { it.find(keywords) })
    }

    fn name(&self) -> &str {
        self.values.first().map_or("", String::as_str)
    }

    fn number(&self, at: usize) -> Option<f64> {
        self.values.get(at)?.parse().ok()
    }

    fn code(&self) -> Option<u16> {
        self.all(&["AUTHORITY", "ID"])
            .find(|it| it.name().eq_ignore_ascii_case("EPSG"))?
            .values
            .get(1)?
            .parse()
            .ok()
    }

    /// Its metres or radians. Version 2 may give it for each axis.
    fn unit(&self) -> Option<f64> {
        self.child(UNIT).or_else(|| self.child(&["AXIS"])?.child(UNIT))?.number(1)
    }

    fn geographic(&self) -> Result<Crs, String> {
        let unit = self.unit().map_or(1.0, super::degrees_in);
        if let Some(Ok(crs)) = self.code().map(Crs::of_geographic_code) {
            return Ok(Crs { unit, ..crs });
        }
        let stated = || {
            let node = self.child(&["DATUM", "ENSEMBLE", "GEODETICDATUM"])?;
            let (shape, meridian) = (node.child(&["SPHEROID", "ELLIPSOID"])?, self.child(&["PRIMEM"]));
            let major_m = shape.number(1)? * shape.unit().unwrap_or(1.0);
            let meridian_deg =
                meridian.and_then(|it| Some(it.number(1)? * it.unit().map_or(1.0, super::degrees_in)));
            let shift =
                node.child(&["TOWGS84"]).map(|it| Vec::from_iter((0..8).map_while(|at| it.number(at))));
            Some(Datum {
                code: node
                    .code()
                    .and_then(Datum::of_code)
                    .or_else(|| Datum::named(node.name()))
                    .and_then(|it| it.code),
                axes_m: [major_m, super::minor_axis_m(major_m, shape.number(2)?)],
                meridian_deg: meridian_deg.unwrap_or(0.0),
                own_shift: shift.as_deref().and_then(super::shift_of),
            })
        };
        Ok(Crs {
            projection: None,
            unit,
            datum: stated().ok_or("its coordinate system names no datum or ellipsoid")?,
        })
    }

    fn parameters(&self, unit_m: f64, unit_deg: f64) -> Parameters {
        let mut given = Parameters::default();
        for node in self.child(&["CONVERSION"]).unwrap_or(self).all(&["PARAMETER"]) {
            let (name, degrees) = (plain(node.name()), node.unit().map_or(unit_deg, super::degrees_in));
            let has = |parts: &[&str]| parts.iter().any(|it| name.contains(it));
            let (field, unit) = match () {
                () if has(&["easting"]) => (&mut given.easting, node.unit().unwrap_or(unit_m)),
                () if has(&["northing"]) => (&mut given.northing, node.unit().unwrap_or(unit_m)),
                () if has(&["scalefactor"]) => (&mut given.scale, 1.0),
                () if has(&["parallel2", "2ndstandard"]) => (&mut given.parallels[1], degrees),
                () if has(&["parallel"]) => (&mut given.parallels[0], degrees),
                () if has(&["azimuth", "colatitude"]) => (&mut given.azimuth, degrees),
                () if has(&["rectified", "planerotation"]) => (&mut given.grid_angle, degrees),
                () if has(&["longitude", "centralmeridian"]) => (&mut given.longitude, degrees),
                () if has(&["latitude"]) => (&mut given.latitude, degrees),
                () => continue,
            };
            *field = node.number(1).map(|it| it * unit);
        }
        given
    }

    pub fn crs(&self) -> Result<Crs, String> {
        let base = self
            .find(GEOGRAPHIC)
            .ok_or("its coordinate system is a local one, with no place on the Earth")?;
        let Some(node) = self.find(PROJECTED) else { return base.geographic() };
        if let Some(Ok(crs)) = node.code().map(Crs::of_projected_code) {
            return Ok(crs);
        }
        let (base, unit) = (base.geographic()?, node.unit().unwrap_or(1.0));
        let method =
            node.find(&["PROJECTION", "METHOD"]).ok_or("its coordinate system names no projection")?;
        // GDAL's version 1 calls the web's Mercator a plain one, and adds PROJ's words for it.
        let is_web =
            node.all(&["EXTENSION"]).flat_map(|it| &it.values).any(|it| it.contains("+nadgrids=@null"));
        let method = Method::named(if is_web { "Pseudo-Mercator" } else { method.name() })?;
        Ok(Crs { projection: Some(method.words(&node.parameters(unit, base.unit))), unit, datum: base.datum })
    }

    pub fn vertical(&self) -> Vertical {
        let is_of_the_ellipsoid = |node: &&Self| plain(node.name()).contains("ellipsoid");
        let Some(node) = self.find(VERTICAL) else {
            let system = self.find(PROJECTED).or(self.find(GEOGRAPHIC));
            let axis = system.and_then(|it| it.all(&["AXIS"]).find(is_of_the_ellipsoid));
            let is_3d =
                system.and_then(Self::code).and_then(epsg::geographic).is_some_and(|it| it.has_height);
            return Vertical {
                unit_m: axis.and_then(Self::unit),
                is_ellipsoidal: (is_3d || axis.is_some()).then_some(true),
            };
        };
        let is_down = node.all(&["AXIS"]).flat_map(|it| &it.values).any(|it| it.eq_ignore_ascii_case("down"))
            || node.all(&["PARAMETER"]).any(|it| it.name() == "Direction" && it.number(1) == Some(-1.0));
        // Esri gives a geodetic datum for ellipsoidal heights, and version 1 a datum of type 2002.
        let datum = node.child(&["VERT_DATUM", "VDATUM"]);
        let is_ellipsoidal = node.child(&["DATUM"]).is_some()
            || datum.is_some_and(|it| it.number(1) == Some(2002.0) || is_of_the_ellipsoid(&it));
        let is_unknown = !is_ellipsoidal && datum.is_none_or(|it| plain(it.name()).starts_with("unknown"));
        Vertical {
            unit_m: node.unit().map(|it| if is_down { -it } else { it }),
            is_ellipsoidal: (!is_unknown).then_some(is_ellipsoidal),
        }
    }
}
