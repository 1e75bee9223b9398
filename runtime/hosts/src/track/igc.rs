//! Reads IGC, which the flight recorders of gliders and paragliders write.

use std::ops::Range;

use super::dates;
use super::rows::{self, Datum, Ending, HeadingKind, Recording, Row};

/// The length of a B record without its extensions.
const FIX_BYTES: usize = 35;

/// Each with its number.
fn lines(bytes: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    let end = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
    (1..).zip(bytes.split(move |&it| it == end).map(<[u8]>::trim_ascii))
}

fn digits(text: &[u8]) -> Option<u32> {
    let is_plain = (1..=9).contains(&text.len()) && text.iter().all(u8::is_ascii_digit);
    is_plain.then(|| text.iter().fold(0, |sum, it| sum * 10 + u32::from(it - b'0')))
}

fn signed(text: &[u8]) -> Option<f64> {
    std::str::from_utf8(text).ok()?.parse::<i32>().ok().map(f64::from)
}

pub(super) fn is_igc(top: &[u8]) -> bool {
    lines(top).any(|(_, line)| line.starts_with(b"HFDTE") || fix(line, &Extensions::default()).is_some())
}

/// Where the I record says that further fields lie in each B record.
#[derive(Default)]
struct Extensions(Vec<([u8; 3], Range<usize>)>);

impl Extensions {
    fn read(line: &[u8]) -> Self {
        let field = |it: &[u8; 7]| {
            let (first, last) = (digits(&it[..2])? as usize, digits(&it[2..4])? as usize);
            Some(([it[4], it[5], it[6]], first.checked_sub(1)?..last))
        };
        Self(line.get(3..).unwrap_or_default().as_chunks().0.iter().take(99).filter_map(field).collect())
    }

    fn field<'a>(&self, code: &[u8; 3], line: &'a [u8]) -> Option<&'a [u8]> {
        line.get(self.0.iter().find(|it| it.0 == *code)?.1.clone())
    }

    /// Digits that follow the last of another field, as a share of that one.
    fn fraction(&self, code: &[u8; 3], line: &[u8]) -> f64 {
        let share = |text: &[u8]| Some(f64::from(digits(text)?) / 10_f64.powi(text.len() as i32));
        self.field(code, line).and_then(share).unwrap_or(0.0)
    }

    fn has(&self, code: &[u8; 3]) -> bool {
        self.0.iter().any(|it| it.0 == *code)
    }

    fn heading_code(&self) -> &'static [u8; 3] {
        if self.has(b"HDM") && !self.has(b"HDT") { b"HDM" } else { b"HDT" }
    }
}

/// A B record, with its time of day and GNSS altitude, and then its pressure altitude.
fn fix(line: &[u8], extensions: &Extensions) -> Option<(Row, f64)> {
    if line.len() < FIX_BYTES || line[0] != b'B' {
        return None;
    }
    let number = |range: Range<usize>| digits(&line[range]).map(f64::from);
    let angle_deg = |start: usize, end: usize, sides: &[u8; 2], code: &[u8; 3], most: f64| {
        let thousandths = number(end - 5..end)? + extensions.fraction(code, line);
        let sign = [1.0, -1.0][sides.iter().position(|&it| it == line[end])?];
        Some(number(start..end - 5)? + thousandths / 60_000.0).filter(|it| *it <= most).map(|it| it * sign)
    };
    let heading_deg = extensions.field(extensions.heading_code(), line).and_then(digits);
    let row = Row {
        time_s: number(1..3)? * 3600.0
            + number(3..5)? * 60.0
            + number(5..7)?
            + extensions.fraction(b"TDS", line),
        place: [angle_deg(7, 14, b"NS", b"LAD", 90.0)?, angle_deg(15, 23, b"EW", b"LOD", 180.0)?],
        lacks_fix: line[24] == b'V',
        altitude_m: signed(&line[30..35])?,
        attitude_deg: [heading_deg.map_or(f64::NAN, f64::from), f64::NAN, f64::NAN],
        ..Row::blank(0)
    };
    Some((row, signed(&line[25..30])?))
}

/// From `HFDTE010524` or `HFDTEDATE:010524,01`, in which the day is first.
fn midnight_s(line: &[u8]) -> Option<f64> {
    let date = line[line.iter().position(u8::is_ascii_digit)?..].get(..6)?;
    dates::midnight_s(dates::full_year(digits(&date[4..])?), digits(&date[2..4])?, digits(&date[..2])?)
}

pub(super) fn read(bytes: &[u8]) -> Result<Recording, String> {
    let (mut extensions, mut date_s, mut is_ellipsoidal) = (Extensions::default(), None, false);
    let (mut fixes, mut days) = (Vec::<(Row, f64)>::new(), dates::DayRollover::default());
    let mut ending = Ending::Whole;
    for (number, line) in lines(bytes) {
        match line {
            [b'H', _, b'D', b'T', b'E', ..] => date_s = date_s.or(midnight_s(line)),
            [b'H', _, b'A', b'L', b'G', ..] => is_ellipsoidal = line.ends_with(b"ELL"),
            [b'I', ..] if fixes.is_empty() => extensions = Extensions::read(line),
            [b'B', ..] => {
                // One that is damaged is a row with no place, unless it proves to be the last.
                let (mut row, pressure_m) = fix(line, &extensions).unwrap_or((Row::blank(0), f64::NAN));
                ending = if line.len() < FIX_BYTES { Ending::Cut(number) } else { Ending::Whole };
                (row.line, row.time_s) = (number, days.count_on(row.time_s));
                fixes.push((row, pressure_m));
                rows::check_count(fixes.len())?;
            }
            _ => {}
        }
    }
    if ending != Ending::Whole {
        fixes.pop();
    }
    if fixes.iter().all(|it| it.0.time_s.is_nan()) {
        return Err("it has no whole B record, so it holds no fixes; download the flight again".into());
    }
    // A recorder writes zeros for an altitude that it cannot measure.
    let has_gnss = fixes.iter().any(|it| it.0.altitude_m.abs() > 0.0);
    let has_pressure = fixes.iter().any(|it| it.1.abs() > 0.0);
    let altitude = if has_gnss { "GNSS altitude" } else { "pressure altitude" };
    let mut recording =
        Recording { ending, ..Recording::named(["UTC time", "latitude", "longitude", altitude]) };
    if !has_gnss && has_pressure {
        recording.notes.push("it has only pressure altitudes, which are taken as above sea level".into());
    }
    recording.datum = if has_gnss && is_ellipsoidal { Datum::Ellipsoid } else { Datum::SeaLevel };
    if extensions.heading_code() == b"HDM" {
        recording.heading = HeadingKind::Magnetic;
    }
    let finished = |(row, pressure_m): (Row, f64)| Row {
        unix_s: date_s.map_or(f64::NAN, |it| it + row.time_s),
        altitude_m: match (has_gnss, has_pressure) {
            (true, _) => row.altitude_m,
            (false, true) => pressure_m,
            (false, false) => f64::NAN,
        },
        ..row
    };
    recording.rows = fixes.into_iter().map(finished).collect();
    Ok(recording)
}
