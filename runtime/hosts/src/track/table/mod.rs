//! Reads a track's table, as loggers and spreadsheets save it.

mod body;
mod columns;
mod header;
mod numbers;
mod times;
mod writers;

use body::{Body, Cells};
use columns::Quantity::*;
use columns::{Tag, Unit};
use header::Header;
pub use header::names_a_time_or_place;

use super::rows::{self, Datum, HeadingKind, Recording, Row};

/// What Garmin and others write for no fix, without spaces and in small letters.
const NO_FIX: [&str; 7] = ["0", "nosoln", "nofix", "none", "no", "invalid", "false"];

pub(super) fn has_header(top: &[u8]) -> bool {
    header::find(top).is_ok()
}

/// `top` is the part of `bytes` in which the header is sought.
pub(super) fn read(bytes: &[u8], top: &[u8]) -> Result<Recording, String> {
    let header = Header::read(bytes, top)?;
    let body = Body::read(bytes, &header)?;
    let halves = body.best(Position).map(Cells::halves);
    let place = halves.as_ref().map_or(header.place.map(|it| body.best(it)), |it| it.each_ref().map(Some));
    let altitude = header.altitudes.iter().find_map(|&it| body.best(it));
    let [heading, pitch, roll] = [Heading, Pitch, Roll].map(|it| body.best(it));
    let is_magnetic = heading.is_some_and(|it| it.column.meaning.has(Tag::Magnetic));
    let variation = body.best(Variation).filter(|_| is_magnetic);
    let mut used: Vec<_> =
        place.into_iter().chain([altitude, heading, pitch, roll, variation]).flatten().collect();
    used.sort_by_key(|it| it.quantity());
    // A position's comma parts its halves, so their mark need not be that of the rest.
    let is_half = |it: &Cells| halves.is_some() && matches!(it.quantity(), Latitude | Longitude);
    let mark = body.decimal_mark(used.iter().copied().filter(|it| !is_half(it)).chain(body.all(Time)))?;
    let mut recording = Recording {
        rows: body.lines.iter().copied().map(Row::blank).collect(),
        is_flat: !matches!(header.place[0], Latitude | Position),
        zero_is_ground: header.writer.zero_is_ground,
        heading: match heading {
            _ if is_magnetic => HeadingKind::Magnetic,
            Some(it) if it.column.meaning.has(Tag::Course) => HeadingKind::Course,
            _ => HeadingKind::True,
        },
        doubts_variation: header.writer.doubts_variation,
        restarts: header.writer.restarts,
        ending: body.ending,
        columns: used.iter().map(|it| it.column.label.clone()).collect(),
        ..Recording::default()
    };
    recording.columns.dedup();
    // The place comes first, since the other cells of a row that has none are not read.
    used.sort_by_key(|it| !matches!(it.quantity(), Latitude | Longitude | East | North | X | Z));
    let mut has_unit = false;
    for cells in used {
        let mark = if is_half(cells) { body.decimal_mark([cells].into_iter())? } else { mark };
        let found_unit = read_column(&body, cells, mark, &mut recording.rows)?;
        has_unit |= found_unit && cells.quantity() == Altitude;
    }
    read_flags(&body, &mut recording.rows);
    times::read(&body, mark, &mut recording)?;
    if let Some(altitude) = altitude {
        let (name, meaning) = (&altitude.column.label, &altitude.column.meaning);
        recording.altitude_name.clone_from(name);
        recording.datum = Some(meaning.datum())
            .filter(|it| !recording.is_flat || *it != Datum::Ellipsoid)
            .unwrap_or_default();
        if !has_unit && !recording.is_flat {
            recording.notes.push(format!(
                "`{name}` has no unit, and is taken as metres; for feet, name it `{name} (ft)`"
            ));
        }
        if meaning.has(Tag::Pressure) {
            recording.notes.push(format!("`{name}` is a pressure altitude, and is taken as above sea level"));
        }
    }
    Ok(recording)
}

/// Puts a column's values in their rows, and tells whether its unit is stated anywhere.
fn read_column(body: &Body, cells: &Cells, mark: char, rows: &mut [Row]) -> Result<bool, String> {
    let (quantity, label) = (cells.quantity(), &cells.column.label);
    let mut factor = cells.column.meaning.factor();
    if let Some(units) = body
        .best(AltitudeUnit)
        .filter(|_| quantity == Altitude && cells.column.meaning.unit == Unit::Unstated)
    {
        let (row, unit) = units.iter().next().unwrap_or_default();
        factor = quantity.factor(&unit.to_lowercase());
        if factor.is_none() {
            body.unreadable(units, row, unit, &format!("give one of {}", quantity.unit_words()))?;
        }
    }
    let (most, is_place) = match quantity {
        Latitude => (rows::MOST_LATITUDE_DEG, true),
        Longitude => (rows::MOST_LONGITUDE_DEG, true),
        _ => (rows::MOST_VALUE, matches!(quantity, East | North | X | Z)),
    };
    let mut has_unit = factor.is_some();
    for (at, cell) in cells.iter() {
        let row = &mut rows[at];
        if !is_place && row.place.iter().any(|it| it.is_nan()) {
            continue;
        }
        let Some((number, own_factor)) = numbers::measure(cell, quantity, mark) else {
            body.unreadable(cells, at, cell, "give a number, with its unit in the header")?;
            continue;
        };
        has_unit |= own_factor.is_some();
        let value = rows::within(number * own_factor.or(factor).unwrap_or(1.0), most, row.line, label, cell)?;
        match quantity {
            Latitude | East | X => row.place[0] = value,
            Longitude | Z => row.place[1] = value,
            North => row.place[1] = -value,
            Down => row.altitude_m = -value,
            // MAVLink's mark for a heading that it does not know.
            Heading if number == 65_535.0 => {}
            Heading => row.attitude_deg[0] = value,
            Pitch => row.attitude_deg[1] = value,
            Roll => row.attitude_deg[2] = value,
            Variation => row.variation_deg = value,
            _ => row.altitude_m = value,
        }
    }
    Ok(has_unit)
}

/// Hemispheres, and the state of the fix.
fn read_flags(body: &Body, rows: &mut [Row]) {
    for cells in [NorthOrSouth, EastOrWest, FixQuality, FixType].into_iter().filter_map(|it| body.best(it)) {
        for (at, cell) in cells.iter() {
            let (row, word) = (&mut rows[at], cell.to_lowercase().replace([' ', '_', '-'], ""));
            match (cells.quantity(), word.as_str()) {
                (NorthOrSouth, "s") => row.place[0] = -row.place[0].abs(),
                (EastOrWest, "w") => row.place[1] = -row.place[1].abs(),
                (FixType, "1") => row.lacks_fix = true,
                (FixQuality | FixType, word) => row.lacks_fix |= NO_FIX.contains(&word),
                _ => {}
            }
        }
    }
}
