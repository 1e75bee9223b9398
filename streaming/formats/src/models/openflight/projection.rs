//! From a database's map to level axes at one place on the round Earth: +X east, +Y north and +Z up.

use eyepoint_scenegraph::{Earth, Geodetic, Site};
use glam::{DAffine3, DMat3, DVec2, DVec3, Vec3Swizzles};
use proj4rs::Proj;

use super::document::record_at;
use super::record::{Record, op};

/// The start of a file, which is searched for a point that shows how its coordinates are meant.
pub(super) const START_BYTES: usize = 4 << 20;

/// The metres in one of a file's units.
pub(super) fn unit_m(header: &Record) -> Result<f64, String> {
    match header.u8(62).unwrap_or(0) {
        0 => Ok(1.0),
        1 => Ok(1000.0),
        4 => Ok(0.3048),
        5 => Ok(0.0254),
        8 => Ok(1852.0),
        other => {
            Err(header
                .fault(format!("its unit, number {other}, is not one of OpenFlight's; save it in metres")))
        }
    }
}

enum Map {
    /// A degree is as long everywhere as at the origin.
    Flat(DVec2),
    /// A degree of longitude is as long as at each point's own latitude.
    Trapezoidal(DVec2),
    /// It is round already, in level axes at the origin.
    Round,
    /// With the projection, and WGS84.
    Projected(Box<[Proj; 2]>),
    /// Its x and y are degrees, which have been taken for so many metres.
    Geodetic(f64),
    Geocentric,
}

pub(super) struct Projection {
    map: Map,
    /// What is added to a point of the file, to make it one of the map.
    offset: DVec3,
    /// A longitude and a latitude.
    origin_deg: DVec2,
    pub site: Site,
    level_from_earth: DAffine3,
}

/// The first vertex, LOD centre or placement that is not at the origin.
fn first_point(start: &[u8]) -> DVec3 {
    let mut offset = 0;
    while let Some(rest) = start.get(offset..).filter(|it| !it.is_empty()) {
        // A vertex palette may run on past the start, so its vertices are gone through one by one.
        if rest.starts_with(&[0, op::VERTEX_PALETTE as u8, 0, 8]) {
            offset += 8;
            continue;
        }
        let Ok(record) = record_at(start, offset) else { break };
        let point = match record.opcode() {
            op::VERTEX..=op::VERTEX_WITH_UV => record.point(8),
            op::LOCAL_VERTEX_POOL => record.point(12),
            op::LOD => record.point(40),
            op::MATRIX => record.matrix().translation,
            _ => DVec3::ZERO,
        };
        if point.xy() != DVec2::ZERO {
            return point;
        }
        offset += record.bytes.len();
    }
    DVec3::ZERO
}

fn datum(header: &Record) -> String {
    match header.i32(268).unwrap_or(0) {
        1 => "+ellps=WGS72 +towgs84=0,0,4.5".into(),
        2 => "+ellps=bessel".into(),
        3 => "+ellps=clrk66".into(),
        4 => "+ellps=clrk66 +towgs84=-8,160,176".into(),
        -1 if header.double(316) > 0.0 => format!("+a={} +b={}", header.double(308), header.double(316)),
        _ => "+ellps=WGS84".into(),
    }
}

impl Projection {
    /// `None` if the header gives no place on the Earth. `start` is the file's first [`START_BYTES`].
    pub fn of(header: &Record, start: &[u8]) -> Result<Option<Self>, String> {
        let place_at = |at: usize| DVec2::new(header.double(at + 8), header.double(at));
        let (origin_deg, corner_deg, unit_m) = (place_at(220), place_at(188), unit_m(header)?);
        let (kind, zone, has_origin) =
            (header.i32(92).unwrap_or(0), header.i16(276).unwrap_or(0), origin_deg != DVec2::ZERO);
        let delta = DVec3::new(header.double(148), header.double(156), header.double(284)) * unit_m;
        let first = first_point(&start[..start.len().min(START_BYTES)]) * unit_m + delta;
        if !(has_origin
            || kind == 4 && zone != 0 && first != DVec3::ZERO
            || kind == 5
            || kind == 6 && first.length() > 6e6)
        {
            return Ok(None);
        }
        let unusable = |why: &dyn std::fmt::Display| {
            header.fault(format!("its place on the Earth cannot be used: {why}; correct its header"))
        };
        if origin_deg.y.abs() > 90.0 || origin_deg.x.abs() > 360.0 {
            return Err(unusable(&format_args!(
                "latitude {}, longitude {} is no place",
                origin_deg.y, origin_deg.x
            )));
        }
        let origin = Geodetic::deg(origin_deg.y, origin_deg.x, 0.0);
        let projected = |words: String| {
            let own = Proj::from_proj_string(&format!("{words} {}", datum(header)))
                .map_err(|why| unusable(&why))?;
            let wgs84 = Proj::from_proj_string("+proj=longlat +datum=WGS84").map_err(|why| unusable(&why))?;
            // The origin is in the map's own datum.
            let degrees = Proj::from_proj_string(&format!("+proj=longlat {}", datum(header)))
                .map_err(|why| unusable(&why))?;
            let at = proj4rs::adaptors::transform_xy(
                &degrees,
                &own,
                origin_deg.x.to_radians(),
                origin_deg.y.to_radians(),
            );
            Ok::<_, String>((
                Map::Projected(Box::new([own, wgs84])),
                DVec2::from(at.unwrap_or_default()).extend(0.0),
            ))
        };
        let (map, origin_on_map) = match kind {
            0 => (Map::Flat(origin.metres_a_degree()), DVec3::ZERO),
            1 => (Map::Trapezoidal(origin.metres_a_degree()), DVec3::ZERO),
            2 => (Map::Round, DVec3::ZERO),
            3 => {
                let (upper, lower, DVec2 { x, y }) = (header.double(236), header.double(244), origin_deg);
                projected(format!("+proj=lcc +lat_1={lower} +lat_2={upper} +lat_0={y} +lon_0={x}"))?
            }
            4 => {
                let of_origin = ((origin_deg.x + 180.0).rem_euclid(360.0) / 6.0) as u16 + 1;
                let is_south =
                    zone < 0 || zone == 0 && origin_deg.y < 0.0 || corner_deg.y < 0.0 && !has_origin;
                let zone = if zone == 0 { of_origin } else { zone.unsigned_abs() };
                projected(format!("+proj=utm +zone={zone}{}", if is_south { " +south" } else { "" }))?
            }
            5 => (Map::Geodetic(unit_m), origin_deg.extend(0.0) * unit_m),
            6 => (Map::Geocentric, origin.position()),
            other => {
                return Err(unusable(&format_args!(
                    "its projection, number {other}, is not one of OpenFlight's"
                )));
            }
        };
        // Some tools store the map's own coordinates, and others count from the origin.
        let counts_from_origin = has_origin && first.length() <= first.distance(origin_on_map);
        let offset = delta + if counts_from_origin { origin_on_map } else { DVec3::ZERO };
        let site = Site { origin, is_ellipsoidal: kind == 6 };
        let mut projection = Self { map, offset, origin_deg, site, level_from_earth: DAffine3::IDENTITY };
        if !has_origin {
            let place = Geodetic::of(projection.to_earth(first - delta));
            if !place.position().is_finite() {
                return Err(unusable(&"its coordinates are off its map"));
            }
            projection.site.origin = Geodetic::deg(place.latitude_deg, place.longitude_deg, 0.0);
        }
        let upright = DAffine3::from_rotation_x(std::f64::consts::FRAC_PI_2);
        projection.level_from_earth = upright * projection.site.pose(&Earth::default()).to_affine().inverse();
        Ok(Some(projection))
    }

    fn to_earth(&self, point_m: DVec3) -> DVec3 {
        let point = point_m + self.offset;
        let place_deg = match &self.map {
            Map::Flat(metres_a_degree) => self.origin_deg + point.xy() / metres_a_degree,
            Map::Trapezoidal(metres_a_degree) => {
                let latitude_deg = self.origin_deg.y + point.y / metres_a_degree.y;
                DVec2::new(
                    self.origin_deg.x + point.x / Geodetic::deg(latitude_deg, 0.0, 0.0).metres_a_degree().x,
                    latitude_deg,
                )
            }
            Map::Round => return self.level_from_earth.inverse().transform_point3(point),
            Map::Projected(systems) => {
                let place = proj4rs::adaptors::transform_xy(&systems[0], &systems[1], point.x, point.y);
                place.map_or(DVec2::NAN, |it| DVec2::from(it).map(f64::to_degrees))
            }
            Map::Geodetic(unit_m) => point.xy() / *unit_m,
            Map::Geocentric => return point,
        };
        if !(place_deg.y.abs() <= 90.0 && place_deg.x.is_finite()) {
            return DVec3::NAN;
        }
        let sea_level_m = Earth::default().sea_level_m(place_deg.y, place_deg.x);
        Geodetic::deg(place_deg.y, place_deg.x, point.z + sea_level_m).position()
    }

    /// From a point of the file, once it is in metres. It is not finite if that is off the map.
    pub fn to_level(&self, point_m: DVec3) -> DVec3 {
        self.level_from_earth.transform_point3(self.to_earth(point_m))
    }

    /// About how far on the ground a step of 1 in x or y of [`to_level`](Self::to_level)'s point goes.
    pub fn metres_a_unit(&self) -> f64 {
        if let Map::Geodetic(unit_m) = self.map { 111_000.0 / unit_m } else { 1.0 }
    }

    /// How something that stands at a point is turned and stretched.
    pub fn axes_at(&self, point_m: DVec3) -> DMat3 {
        let (at, is_in_degrees) = (self.to_level(point_m), matches!(self.map, Map::Geodetic(_)));
        let step = 1.0 / self.metres_a_unit();
        let [east, north, up] = DVec3::AXES.map(|axis| (self.to_level(point_m + axis * step) - at) / step);
        let [x_scale, y_scale] = [east, north].map(|it| if is_in_degrees { 1.0 } else { it.length() });
        let (up, y) = (up.normalize(), up.cross(east).normalize());
        DMat3::from_cols(y.cross(up) * x_scale, y * y_scale, up)
    }
}
