//! Reads a track's CSV, as loggers and spreadsheets save it.

use csv::{ByteRecord, ReaderBuilder};

use super::columns::{self, Quantity, Quantity::*};
use crate::scene::unix_s;

/// The header is sought this far down.
const MOST_TITLE_BYTES: usize = 1 << 16;
const DAY_S: f64 = 86_400.0;

#[derive(Clone, Debug)]
struct Column {
    place: usize,
    name: String,
    /// `None` if its unit is not known.
    factor: Option<f64>,
}

/// In seconds, metres and degrees, by quantity. Times rise.
pub(super) struct Table {
    pub rows: Vec<[f64; columns::COUNT]>,
    /// The names of the columns that were used.
    pub names: [Option<String>; columns::COUNT],
    /// Whether times are dates, and so count from 1970.
    pub is_dated: bool,
}

fn records(bytes: &[u8], separator: u8) -> impl Iterator<Item = (u64, ByteRecord)> {
    let mut line = (0, 1);
    let records = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(bytes)
        .into_byte_records();
    records.flatten().filter(|it| !it.as_slice().trim_ascii().is_empty()).map(move |record| {
        // A record's own position is before the empty lines that it follows.
        let start = record.position().map_or(0, |it| it.byte() as usize);
        let start = start + bytes[start..].iter().take_while(|it| b"\r\n".contains(it)).count();
        line = (start, line.1 + bytes[line.0..start].iter().filter(|&&it| it == b'\n').count() as u64);
        (line.1, record)
    })
}

type Header = [Option<Column>; columns::COUNT];

/// `Ok(None)` if this row names no time and place.
fn read_header(record: &ByteRecord) -> Result<Option<Header>, String> {
    let (mut header, mut twins) = (Header::default(), None);
    for (place, name) in record.iter().map(|it| String::from_utf8_lossy(it).trim().to_owned()).enumerate() {
        let Some((quantity, factor)) = columns::meaning(&name) else { continue };
        match &header[quantity as usize] {
            Some(Column { factor: Some(_), .. }) if factor.is_none() => {}
            Some(Column { factor: Some(_), name: first, .. }) => {
                twins = twins.or(Some((quantity, first.clone(), name)))
            }
            _ => header[quantity as usize] = Some(Column { place, name, factor }),
        }
    }
    let has = |all: &[Quantity]| all.iter().all(|&it| header[it as usize].is_some());
    let places: [&[Quantity]; 3] = [&[Latitude, Longitude, Altitude], &[East, North, Altitude], &[X, Z, Y]];
    let Some(place) = places.into_iter().find(|it| has(&it[..2]) && has(&[Time])) else { return Ok(None) };
    let used = [place, &[Time, Heading, Pitch, Roll]].concat();
    if let Some((quantity, first, second)) = twins.filter(|it| used.contains(&it.0)) {
        return Err(format!(
            "both `{first}` and `{second}` could be the {}; rename or remove one",
            quantity.word()
        ));
    }
    let mut kept = Header::default();
    for quantity in used {
        kept[quantity as usize] = header[quantity as usize].take();
        if let Some(Column { name, factor: None, .. }) = &kept[quantity as usize] {
            return Err(format!(
                "the unit of `{name}` is not known; give the {} in one of {}",
                quantity.word(),
                quantity.unit_words()
            ));
        }
    }
    Ok(Some(kept))
}

/// The decimal mark that a cell must be using, if it could not be using the other.
fn evident_mark(cell: &[u8]) -> Option<u8> {
    let last = cell.iter().rposition(|it| b".,".contains(it))?;
    let (mark, other) = (cell[last], b'.' + b',' - cell[last]);
    let before = cell[..last].iter().rev().take_while(|it| it.is_ascii_digit()).count();
    let after = cell[last + 1..].iter().take_while(|it| it.is_ascii_digit()).count();
    match &cell[..last] {
        front if front.contains(&mark) => Some(other),
        front
            if front.contains(&other)
                || after != 3
                || !(1..=3).contains(&before)
                || cell[last - before] == b'0' =>
        {
            Some(mark)
        }
        _ => None,
    }
}

fn number(cell: &str, mark: char) -> Option<f64> {
    let (whole, fraction) = cell.split_once(mark).unwrap_or((cell, ""));
    let mut groups = whole.split(['.', ',', ' ', '\'', '’', '\u{a0}', '\u{202f}']);
    let first = groups.next()?.replace('−', "-");
    let whole = groups.try_fold(first, |digits, group| (group.len() == 3).then(|| digits + group))?;
    let text = if fraction.is_empty() { whole } else { format!("{whole}.{fraction}") };
    text.parse().ok().filter(|it: &f64| it.is_finite())
}

/// From `12:30:05.2`.
fn clock_s(cell: &str) -> Option<f64> {
    let [hours, minutes, seconds] = cell
        .split(':')
        .map(|it| it.parse::<f64>().ok().filter(|it| (0.0..1e4).contains(it)))
        .collect::<Option<Vec<_>>>()?
        .try_into()
        .ok()?;
    Some(hours * 3600.0 + minutes * 60.0 + seconds)
}

/// A spreadsheet's `#REF!` is not one.
fn is_comment(record: &ByteRecord) -> bool {
    record.as_slice().starts_with(if record.len() == 1 { b"#" } else { b"# " })
}

fn has_no_fix(row: &[f64], neighbour: &[f64]) -> bool {
    let off_deg = |it: &[f64]| it[Latitude as usize].abs() + it[Longitude as usize].abs();
    off_deg(row) == 0.0 && off_deg(neighbour) > 5.0
}

struct Body<'a> {
    bytes: &'a [u8],
    separator: u8,
    header: Header,
    header_place: usize,
    /// The header's number of cells.
    width: usize,
}

pub(super) fn read(bytes: &[u8]) -> Result<Table, String> {
    // Whole lines only, or a header that is cut could be read as another.
    let top = match bytes.split_at_checked(MOST_TITLE_BYTES) {
        Some((top, [_, ..])) => &top[..top.iter().rposition(|it| b"\r\n".contains(it)).unwrap_or(0)],
        _ => bytes,
    };
    for separator in *b",;\t|" {
        for (place, (line, record)) in records(top, separator).enumerate() {
            if let Some(header) = read_header(&record).map_err(|why| format!("line {line}: {why}"))? {
                return Body { bytes, separator, header, header_place: place, width: record.len() }.read();
            }
        }
    }
    Err("no line names the columns of a track, which needs a time and a place; start it with a header such as `time_s,lat_deg,lon_deg,alt_m` within its first 64 KiB, and save it as CSV in UTF-8".into())
}

impl Body<'_> {
    fn rows(&self) -> impl Iterator<Item = (u64, ByteRecord)> {
        records(self.bytes, self.separator).skip(self.header_place + 1).filter(|it| !is_comment(&it.1))
    }

    /// The header with the units of the row below it, if that holds nothing else.
    fn with_units_row(&self) -> Option<Header> {
        let (mut header, (_, record)) =
            (self.header.clone(), records(self.bytes, self.separator).nth(self.header_place + 1)?);
        for Column { place, name, factor } in header.iter_mut().flatten() {
            let (cell, (quantity, _)) =
                (String::from_utf8_lossy(record.get(*place).unwrap_or_default()), columns::meaning(name)?);
            let (unit, name_has_unit) =
                (columns::meaning(&format!("{} {cell}", quantity.word()))?.1?, columns::has_unit(name));
            match cell.contains(char::is_alphabetic) {
                true if name_has_unit && *factor != Some(unit) => return None,
                true if !name_has_unit => (*factor, *name) = (Some(unit), format!("{name} {}", cell.trim())),
                _ => {}
            }
        }
        Some(header).filter(|_| record.as_slice().iter().any(u8::is_ascii_alphabetic))
    }

    fn decimal_mark(&self) -> Result<char, String> {
        let (mut evident, mut unclear) = (None::<(u8, u64)>, None);
        for (line, record) in self.rows() {
            if record.iter().skip(self.width).any(|it| !it.trim_ascii().is_empty()) {
                return Err(format!(
                    "line {line} has more cells than the header; use decimal points, or `;` between cells"
                ));
            }
            for cell in self
                .header
                .iter()
                .flatten()
                .filter_map(|it| record.get(it.place))
                .filter(|it| !it.contains(&b':'))
            {
                match (evident_mark(cell), evident) {
                    (Some(mark), Some((other, first))) if mark != other => {
                        return Err(format!(
                            "line {first} has `{}` for its decimal mark, but line {line} has `{}`; use one throughout",
                            other as char, mark as char
                        ));
                    }
                    (Some(mark), _) => evident = evident.or(Some((mark, line))),
                    (None, _) if cell.contains(&b',') => {
                        unclear = unclear.or(Some((line, String::from_utf8_lossy(cell).into_owned())))
                    }
                    (None, _) => {}
                }
            }
        }
        match (evident, unclear) {
            (None, Some((line, cell))) => Err(format!(
                "line {line}: the comma in `{cell}` could mark decimals or thousands; use decimal points"
            )),
            _ => Ok(evident.map_or('.', |it| it.0.into())),
        }
    }

    fn read(mut self) -> Result<Table, String> {
        if let Some(header) = self.with_units_row() {
            (self.header, self.header_place) = (header, self.header_place + 1);
        }
        let (mark, mut rows) = (self.decimal_mark()?, Vec::<[f64; columns::COUNT]>::new());
        let (mut is_dated, mut days_s) = (None, 0.0);
        for (line, record) in self.rows() {
            let mut row = [0.0; columns::COUNT];
            for (quantity, Column { place, name, factor }) in
                self.header.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?)))
            {
                let cell = String::from_utf8_lossy(record.get(*place).unwrap_or_default());
                let (cell, is_time) = (cell.trim(), quantity == Time as usize);
                let (value, is_date) = match number(cell, mark) {
                    Some(number) => (Some(number * factor.unwrap_or(1.0)), false),
                    None if !is_time => (None, false),
                    None if let Some(time_s) = clock_s(&cell.replace(',', ".")) => {
                        let passes_midnight =
                            rows.last().is_some_and(|last| time_s + days_s < last[0] - DAY_S / 2.0);
                        days_s += if passes_midnight { DAY_S } else { 0.0 };
                        (Some(time_s + days_s), false)
                    }
                    None => (unix_s(&cell.replace(',', ".")), true),
                };
                let most = [(Latitude, 90.0), (Longitude, 360.0), (Time, 1e12)]
                    .iter()
                    .find(|it| it.0 as usize == quantity)
                    .map_or(1e9, |it| it.1);
                let shown = &cell[..cell.floor_char_boundary(60)];
                row[quantity] = match value {
                    Some(_) if is_time && *is_dated.get_or_insert(is_date) != is_date => {
                        return Err(format!(
                            "line {line}: `{name}` is `{shown}`, but the first row's is of another kind; give all as dates, or none"
                        ));
                    }
                    Some(value) if value.abs() <= most => value,
                    Some(_) => {
                        return Err(format!(
                            "line {line}: `{name}` is {shown}, which is out of range, beyond ±{most}; check its unit, and its column"
                        ));
                    }
                    None if is_time => {
                        return Err(format!(
                            "line {line}: `{name}` is `{shown}`; give a number, 18:30:05, or a date and time with the year first, such as 2026-06-21T18:30:05Z"
                        ));
                    }
                    None => {
                        return Err(format!(
                            "line {line}: `{name}` is `{shown}`; give a number, with its unit in the header"
                        ));
                    }
                };
            }
            match rows.last() {
                Some(last) if *last == row => {}
                Some(last) if has_no_fix(last, &row) || has_no_fix(&row, last) => {
                    return Err(format!(
                        "line {line}: it leaps to or from latitude 0, longitude 0, which a receiver gives before it has a fix; remove such rows"
                    ));
                }
                Some(last) if row[0] < last[0] + 1e-6 => {
                    return Err(format!(
                        "line {line}: its time is not after that of the row before; sort the rows by time, and give each its own"
                    ));
                }
                _ => rows.push(row),
            }
        }
        if rows.is_empty() {
            return Err("it has no rows below its header; add some".into());
        }
        Ok(Table {
            rows,
            names: self.header.map(|it| it.map(|it| it.name)),
            is_dated: is_dated == Some(true),
        })
    }
}
