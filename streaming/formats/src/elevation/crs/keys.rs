//! GeoTIFF's keys, of versions 1.0 and 1.1.

use super::epsg::{self, Datum};
use super::method::{Method, Parameters};
use super::{Crs, Vertical, Wkt};

const USER_DEFINED: u16 = 32_767;
const GEOGRAPHIC_MODEL: u16 = 2;
const PIXEL_IS_POINT: u16 = 2;
const DOUBLES_TAG: u16 = 34_736;
const TEXT_TAG: u16 = 34_737;

mod key {
    pub const MODEL: u16 = 1024;
    pub const RASTER: u16 = 1025;
    pub const CITATION: u16 = 1026;
    pub const GEOGRAPHIC: u16 = 2048;
    pub const GEOGRAPHIC_CITATION: u16 = 2049;
    pub const DATUM: u16 = 2050;
    pub const MERIDIAN: u16 = 2051;
    pub const ANGULAR_UNITS: u16 = 2054;
    pub const ANGULAR_UNIT_SIZE: u16 = 2055;
    pub const ELLIPSOID: u16 = 2056;
    pub const SEMI_MAJOR_AXIS: u16 = 2057;
    pub const SEMI_MINOR_AXIS: u16 = 2058;
    pub const INVERSE_FLATTENING: u16 = 2059;
    pub const MERIDIAN_LONGITUDE: u16 = 2061;
    pub const TO_WGS84: u16 = 2062;
    pub const PROJECTED: u16 = 3072;
    pub const PROJECTED_CITATION: u16 = 3073;
    pub const ZONE: u16 = 3074;
    pub const METHOD: u16 = 3075;
    pub const LINEAR_UNITS: u16 = 3076;
    pub const LINEAR_UNIT_SIZE: u16 = 3077;
    pub const PARALLELS: [u16; 2] = [3078, 3079];
    // Writers differ on which of the natural origin, the false origin and the centre they give.
    pub const LONGITUDES: [u16; 4] = [3095, 3080, 3084, 3088];
    pub const LATITUDES: [u16; 3] = [3081, 3085, 3089];
    pub const EASTINGS: [u16; 3] = [3082, 3086, 3090];
    pub const NORTHINGS: [u16; 3] = [3083, 3087, 3091];
    pub const SCALES: [u16; 2] = [3092, 3093];
    pub const AZIMUTH: u16 = 3094;
    pub const GRID_ANGLE: u16 = 3096;
    pub const VERTICAL: u16 = 4096;
    pub const VERTICAL_CITATION: u16 = 4097;
    pub const VERTICAL_DATUM: u16 = 4098;
    pub const VERTICAL_UNITS: u16 = 4099;
}

/// The three tags that hold them.
pub(in crate::elevation) struct GeoKeys {
    pub directory: Vec<u16>,
    pub doubles: Vec<f64>,
    pub text: Vec<u8>,
}

impl GeoKeys {
    /// Its count, and its value or where that starts.
    fn entry(&self, key: u16, tag: u16) -> Option<(usize, u16)> {
        let found = self.directory.as_chunks::<4>().0.iter().skip(1).find(|it| it[0] == key && it[1] == tag);
        found.map(|it| (it[2].into(), it[3]))
    }

    fn code(&self, key: u16) -> Option<u16> {
        self.entry(key, 0).map(|it| it.1).filter(|it| ![0, USER_DEFINED].contains(it))
    }

    fn numbers(&self, key: u16) -> Option<&[f64]> {
        let (count, start) = self.entry(key, DOUBLES_TAG)?;
        self.doubles.get(start.into()..)?.get(..count)
    }

    /// That of the first of some keys.
    fn number(&self, keys: &[u16]) -> Option<f64> {
        keys.iter().find_map(|&key| self.numbers(key)?.first().copied())
    }

    fn citation(&self, key: u16) -> String {
        let bytes = self.entry(key, TEXT_TAG).and_then(|(count, start)| {
            self.text.get(start.into()..).map(|rest| &rest[..count.min(rest.len())])
        });
        String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned()
    }

    /// ArcGIS and GDAL put WKT in a citation when the keys cannot say it all.
    fn wkt(&self) -> Option<Wkt> {
        [key::PROJECTED_CITATION, key::CITATION, key::GEOGRAPHIC_CITATION]
            .into_iter()
            .find_map(|key| Wkt::parse(self.citation(key).split_once("ESRI PE String = ")?.1).ok())
    }

    pub fn pixels_are_points(&self) -> bool {
        self.code(key::RASTER) == Some(PIXEL_IS_POINT)
    }

    fn unit_deg(&self) -> Option<f64> {
        let radians = self.code(key::ANGULAR_UNITS).and_then(epsg::unit);
        radians.or(self.number(&[key::ANGULAR_UNIT_SIZE])).map(super::degrees_in)
    }

    fn geographic(&self) -> Result<Crs, String> {
        let by_code = self.code(key::GEOGRAPHIC).map(Crs::of_geographic_code);
        if let Some(Ok(crs)) = by_code {
            return Ok(crs);
        }
        let (unit, citation) = (self.unit_deg().unwrap_or(1.0), self.citation(key::GEOGRAPHIC_CITATION));
        let named = || Datum::named(citation.split('|').find_map(|it| it.strip_prefix("Datum = "))?);
        let known = self.code(key::DATUM).and_then(Datum::of_code).or_else(named);
        let stated_axes_m = self.number(&[key::SEMI_MAJOR_AXIS]).map(|major_m| {
            let minor_m =
                super::minor_axis_m(major_m, self.number(&[key::INVERSE_FLATTENING]).unwrap_or(0.0));
            [major_m, self.number(&[key::SEMI_MINOR_AXIS]).unwrap_or(minor_m)]
        });
        let axes_m = (known.as_ref().map(|it| it.axes_m))
            .or(self.code(key::ELLIPSOID).and_then(epsg::ellipsoid_m))
            .or(stated_axes_m);
        let Some(axes_m) = axes_m else {
            return by_code.unwrap_or(Err("its coordinate system names no datum or ellipsoid".into()));
        };
        let meridian_deg = (self.code(key::MERIDIAN).and_then(epsg::meridian_deg))
            .or(self.number(&[key::MERIDIAN_LONGITUDE]).map(|it| it * unit))
            .or(known.as_ref().map(|it| it.meridian_deg));
        let datum = Datum {
            code: known.and_then(|it| it.code),
            axes_m,
            meridian_deg: meridian_deg.unwrap_or(0.0),
            own_shift: self.numbers(key::TO_WGS84).and_then(super::shift_of),
        };
        Ok(Crs { projection: None, unit, datum })
    }

    fn by_parameters(&self, unit_m: f64) -> Result<Crs, String> {
        let angle = |keys: &[u16]| self.number(keys).map(|it| it * self.unit_deg().unwrap_or(1.0));
        let projection = match (self.code(key::METHOD), self.code(key::ZONE)) {
            (Some(method), _) => Some(Method::of_code(method)?.words(&Parameters {
                latitude: angle(&key::LATITUDES),
                longitude: angle(&key::LONGITUDES),
                parallels: key::PARALLELS.map(|key| angle(&[key])),
                easting: self.number(&key::EASTINGS).map(|it| it * unit_m),
                northing: self.number(&key::NORTHINGS).map(|it| it * unit_m),
                scale: self.number(&key::SCALES),
                azimuth: self.number(&[key::AZIMUTH]),
                grid_angle: self.number(&[key::GRID_ANGLE]),
            })),
            (None, Some(zone)) => {
                let user =
                    epsg::user_of_zone(zone).ok_or(format!("its projection, EPSG:{zone}, is unknown"))?;
                Crs::of_projected_code(user)?.projection
            }
            (None, None) => return Err("its coordinate system names no projection".into()),
        };
        Ok(Crs { projection, unit: unit_m, datum: self.geographic()?.datum })
    }

    /// `None` if they give none.
    pub fn crs(&self) -> Option<Result<Crs, String>> {
        let has = |keys: &[u16]| keys.iter().any(|&key| self.entry(key, 0).is_some());
        let (wkt, is_projected) = (self.wkt(), has(&[key::PROJECTED, key::ZONE, key::METHOD]));
        if wkt.is_none() && !is_projected && !has(&[key::GEOGRAPHIC, key::DATUM, key::ELLIPSOID]) {
            return None;
        }
        let by_wkt = wkt.map(|it| it.crs());
        let model = self.code(key::MODEL);
        if model == Some(GEOGRAPHIC_MODEL) || model.is_none() && !is_projected && by_wkt.is_none() {
            return Some(self.geographic().or_else(|why| by_wkt.unwrap_or(Err(why))));
        }
        let unit_m =
            self.code(key::LINEAR_UNITS).and_then(epsg::unit).or(self.number(&[key::LINEAR_UNIT_SIZE]));
        let by_code = self.code(key::PROJECTED).map(|code| {
            Crs::of_projected_code(code).map(|crs| Crs { unit: unit_m.unwrap_or(crs.unit), ..crs })
        });
        // The WKT has the better projection, but only a name for its datum.
        let with_datum = |crs: Crs| match self.geographic() {
            Ok(own) if crs.datum.code.is_none() && own.has_known_datum() => Crs { datum: own.datum, ..crs },
            _ => crs,
        };
        let ways =
            [by_code, by_wkt.map(|it| it.map(with_datum)), Some(self.by_parameters(unit_m.unwrap_or(1.0)))];
        ways.into_iter().flatten().min_by_key(Result::is_err)
    }

    pub fn vertical(&self) -> Vertical {
        let has_height = |key| self.code(key).and_then(epsg::geographic).is_some_and(|it| it.has_height);
        let (system, datum) = (self.code(key::VERTICAL), self.code(key::VERTICAL_DATUM));
        // Version 1.0 has a code for each ellipsoid, and some writers give a geodetic datum or system.
        let is_ellipsoidal = match (system, datum) {
            (Some(code), _) if epsg::geographic(code).is_some() => has_height(key::VERTICAL).then_some(true),
            (Some(code), _) => Some((5001..=5033).contains(&code)),
            (None, Some(code)) => Some((6001..=6035).contains(&code) || Datum::of_code(code).is_some()),
            (None, None) => {
                let is_cited = self.citation(key::VERTICAL_CITATION).to_lowercase().contains("ellipsoid");
                (is_cited || has_height(key::GEOGRAPHIC)).then_some(true)
            }
        };
        // A system in metres with a unit of feet is how lidar is often labelled. The reverse is a writer's default.
        let (of_system, stated) =
            (system.map(epsg::vertical_unit_m), self.code(key::VERTICAL_UNITS).and_then(epsg::unit));
        let unit_m = match (of_system, stated) {
            (Some(of_system), Some(stated)) if stated != 1.0 => Some(stated.copysign(of_system)),
            _ => of_system.or(stated),
        };
        Vertical { unit_m, is_ellipsoidal }.or(self.wkt().map(|it| it.vertical()).unwrap_or_default())
    }
}
