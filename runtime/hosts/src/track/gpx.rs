//! Reads GPX 1.0 and 1.1.

use super::rows::{self, MOST_LATITUDE_DEG, MOST_LONGITUDE_DEG, MOST_VALUE, Recording, Row};
use super::xml::{self, Step, above};

/// The best first. Routes and waypoints seldom have times.
const POINTS: [&str; 3] = ["trkpt", "rtept", "wpt"];

pub(super) fn read(bytes: &[u8]) -> Result<Recording, String> {
    let (mut lists, mut point, mut part) = (<[Vec<Row>; 3]>::default(), None::<Row>, 0);
    let ending = xml::walk(bytes, |step, line, path| {
        let name = above(path, 0);
        let is_of_point = POINTS.contains(&above(path, 1));
        match (step, POINTS.iter().position(|it| *it == name), &mut point) {
            (Step::Open(tag), Some(_), _) => {
                let angle = |name, most| xml::number(&xml::attribute(tag, name), most, line, name);
                let place = [angle("lat", MOST_LATITUDE_DEG)?, angle("lon", MOST_LONGITUDE_DEG)?];
                point = Some(Row { part, place, ..Row::blank(line) });
            }
            (Step::Open(_), None, _) => part += u32::from(matches!(name, "trk" | "trkseg" | "rte")),
            (Step::Close(_), Some(list), _) => {
                lists[list].extend(point.take());
                rows::check_count(lists.iter().map(Vec::len).sum())?;
            }
            (Step::Close(text), None, Some(row)) => {
                // These are extensions, which no schema fixes, so one that is no number is passed over.
                let angle_deg = || xml::number(text, 360.0, line, name).unwrap_or(f64::NAN);
                match name {
                    "time" if is_of_point => row.set_date(xml::unix_s(text, line, name)?),
                    "ele" if is_of_point => row.altitude_m = xml::number(text, MOST_VALUE, line, name)?,
                    "fix" if is_of_point => row.lacks_fix = text == "none",
                    "heading" => row.attitude_deg[0] = angle_deg(),
                    "pitch" => row.attitude_deg[1] = angle_deg(),
                    "roll" | "bank" => row.attitude_deg[2] = angle_deg(),
                    _ => {}
                }
            }
            (Step::Close(_), None, None) => {}
        }
        Ok(())
    })?;
    let is_empty = lists.iter().all(Vec::is_empty);
    // Timed waypoints beside a track with no times are only marks along it.
    let choices = if lists[0].is_empty() { lists.len() } else { 1 };
    match lists.into_iter().take(choices).find(|rows| rows.iter().any(|it| it.time_s.is_finite())) {
        Some(rows) => Ok(Recording { rows, ending, ..Recording::named(["time", "lat", "lon", "ele"]) }),
        None if is_empty => Err("it has no whole `trkpt`, so it holds no track; export it again".into()),
        None => {
            Err("its points have no `time`, so it is a route and not a track; export it with its times"
                .into())
        }
    }
}
