//! Reads KML: its `gx:Track` elements, or else its placemarks that have a point and a time.

use super::rows::{
    self, Datum, HeadingKind, MOST_LATITUDE_DEG, MOST_LONGITUDE_DEG, MOST_VALUE, Recording, Row,
};
use super::xml::{self, Step, above};

/// An `altitudeMode`.
#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    /// KML would clamp it, but a writer that gives altitudes means them.
    #[default]
    Unstated,
    Clamped,
    Relative,
    Absolute,
}

/// The lists of a `gx:Track`, or the one point of a placemark.
#[derive(Default)]
struct Lists {
    mode: Mode,
    times_s: Vec<f64>,
    points: Vec<Row>,
    attitudes_deg: [Vec<f64>; 3],
}

impl Lists {
    fn rows(self, part: u32) -> impl Iterator<Item = (Row, Mode)> {
        let Self { mode, times_s, points, attitudes_deg } = self;
        points.into_iter().zip(times_s).enumerate().map(move |(at, (mut row, unix_s))| {
            row.set_date(unix_s);
            row.attitude_deg = attitudes_deg.each_ref().map(|it| it.get(at).copied().unwrap_or(f64::NAN));
            (Row { part, ..row }, mode)
        })
    }

    fn longest(&self) -> usize {
        self.attitudes_deg.iter().map(Vec::len).fold(self.times_s.len().max(self.points.len()), usize::max)
    }
}

/// Writers part these with spaces or with commas, whichever element it is.
fn three(text: &str, mosts: [f64; 3], line: u32, name: &str) -> Result<[f64; 3], String> {
    let mut parts = text.split(|it: char| it == ',' || it.is_whitespace()).filter(|it| !it.is_empty());
    let [first, second, third] = mosts.map(|most| xml::number(parts.next().unwrap_or(""), most, line, name));
    match parts.next() {
        None => Ok([first?, second?, third?]),
        Some(_) => Err(format!("line {line}: `{name}` has more than three numbers; use decimal points")),
    }
}

fn point(text: &str, line: u32, name: &str) -> Result<Row, String> {
    let [longitude_deg, latitude_deg, altitude_m] =
        three(text, [MOST_LONGITUDE_DEG, MOST_LATITUDE_DEG, MOST_VALUE], line, name)?;
    Ok(Row { place: [latitude_deg, longitude_deg], altitude_m, ..Row::blank(line) })
}

#[derive(Default)]
struct Reading {
    track: Lists,
    placemark: Lists,
    /// That of the `gx:MultiTrack` that is open.
    shared_mode: Mode,
    /// Which angle the open `gx:SimpleArrayData` holds.
    array: Option<usize>,
    parts: u32,
    has_lines: bool,
    of_tracks: Vec<(Row, Mode)>,
    of_placemarks: Vec<(Row, Mode)>,
}

impl Reading {
    fn end_track(&mut self) {
        self.parts += 1;
        self.of_tracks.extend(std::mem::take(&mut self.track).rows(self.parts));
    }

    fn close(&mut self, text: &str, line: u32, path: &[String]) -> Result<(), String> {
        let name = above(path, 0);
        match (above(path, 1), name) {
            (parent, "altitudemode") => {
                let mode = match text.to_lowercase() {
                    text if text.starts_with("clamp") => Mode::Clamped,
                    text if text.starts_with("relative") => Mode::Relative,
                    _ => Mode::Absolute,
                };
                match parent {
                    "track" => self.track.mode = mode,
                    "multitrack" => self.shared_mode = mode,
                    "point" => self.placemark.mode = mode,
                    _ => {}
                }
            }
            ("track", "when") => self.track.times_s.push(xml::unix_s(text, line, name)?),
            ("track", "coord") => self.track.points.push(point(text, line, name)?),
            ("track", "angles") => {
                // A model's tilt and roll turn the other way from pitch and bank.
                let [heading, tilt, roll] = three(text, [MOST_VALUE; 3], line, name)?;
                let lists = self.track.attitudes_deg.iter_mut();
                lists.zip([heading, -tilt, -roll]).for_each(|(list, angle_deg)| list.push(angle_deg));
            }
            ("simplearraydata", "value") => {
                if let Some(angle) = self.array {
                    let angle_deg = xml::number(text, 360.0, line, name).unwrap_or(f64::NAN);
                    self.track.attitudes_deg[angle].push(angle_deg);
                }
            }
            (_, "track") if self.track.times_s.len() != self.track.points.len() => {
                return Err(format!(
                    "line {line}: the track that ends here has {} `when` but {} `gx:coord`; give each place a time",
                    self.track.times_s.len(),
                    self.track.points.len()
                ));
            }
            (_, "track") => self.end_track(),
            (_, "multitrack") => self.shared_mode = Mode::Unstated,
            ("timestamp", "when") | ("timespan", "begin") if above(path, 2) == "placemark" => {
                // A mark may be dated by its year or day alone, and is then no part of a track.
                self.placemark.times_s = xml::unix_s(text, line, name).into_iter().collect();
            }
            ("point", "coordinates") => self.placemark.points = vec![point(text, line, name)?],
            (_, "linestring") => self.has_lines = true,
            (_, "placemark") => self.of_placemarks.extend(std::mem::take(&mut self.placemark).rows(0)),
            _ => {}
        }
        rows::check_count(self.of_tracks.len() + self.of_placemarks.len() + self.track.longest())
    }
}

pub(super) fn read(bytes: &[u8]) -> Result<Recording, String> {
    let mut reading = Reading::default();
    let ending = xml::walk(bytes, |step, line, path| {
        match (step, above(path, 0)) {
            (Step::Close(text), _) => return reading.close(text, line, path),
            (Step::Open(_), "track") => reading.track.mode = reading.shared_mode,
            (Step::Open(tag), "simplearraydata") => {
                reading.array = match xml::attribute(tag, "name").to_lowercase().as_str() {
                    "heading" => Some(0),
                    "pitch" => Some(1),
                    "roll" | "bank" => Some(2),
                    _ => None,
                };
                if let Some(angle) = reading.array {
                    reading.track.attitudes_deg[angle].clear();
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    // What is left of one that was cut short.
    reading.end_track();
    let (found, place) = match reading {
        Reading { of_tracks, .. } if !of_tracks.is_empty() => (of_tracks, "gx:coord"),
        Reading { mut of_placemarks, has_lines, .. } if of_placemarks.len() > 2 * usize::from(has_lines) => {
            of_placemarks.sort_by(|a, b| a.0.time_s.total_cmp(&b.0.time_s));
            (of_placemarks, "coordinates")
        }
        // Two marks beside a line are its ends.
        Reading { has_lines: true, .. } => {
            return Err(
                "its path is a `LineString`, which has no times; export it as a `gx:Track`, or as GPX".into(),
            );
        }
        _ => return Err(
            "it has no whole `gx:Track`, and no placemarks with a point and a time; export it with its times"
                .into(),
        ),
    };
    let named = Recording::named(["when", place, place, "altitude"]);
    Ok(with_rows(Recording { ending, columns: vec!["when".into(), place.into()], ..named }, &found))
}

/// Brings the rows' altitudes to one datum.
fn with_rows(mut recording: Recording, found: &[(Row, Mode)]) -> Recording {
    let is_absolute = |(row, mode): &(Row, Mode)| {
        *mode == Mode::Absolute || *mode == Mode::Unstated && row.altitude_m.abs() > 0.0
    };
    let (has_absolute, has_relative) =
        (found.iter().any(is_absolute), found.iter().any(|it| it.1 == Mode::Relative));
    let is_given = [0, 1, 2].map(|angle| found.iter().any(|it| it.0.attitude_deg[angle].abs() > 0.0));
    let settled = |&(mut row, mode): &(Row, Mode)| {
        row.altitude_m = match mode {
            _ if !has_absolute && !has_relative => f64::NAN,
            Mode::Relative if has_absolute => f64::NAN,
            Mode::Clamped => 0.0,
            _ => row.altitude_m,
        };
        // Writers that know no attitude give zeros.
        row.attitude_deg = [0, 1, 2].map(|it| if is_given[it] { row.attitude_deg[it] } else { f64::NAN });
        row
    };
    recording.rows = found.iter().map(settled).collect();
    recording.datum = if has_absolute { Datum::SeaLevel } else { Datum::Ground };
    (recording.zero_is_ground, recording.heading) = (has_absolute, HeadingKind::Course);
    recording
}
