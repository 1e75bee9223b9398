//! Finds a table's header, and the units that stand in the rows around it.

use csv::{ByteRecord, ReaderBuilder};

use super::super::rows::shown;
use super::columns::Quantity::*;
use super::columns::{Meaning, Quantity, Tag, Unit};
use super::writers::{Signs, Writer};

/// Of the columns that could give one quantity, only the best are read.
const MOST_RIVALS: usize = 8;
/// The ways to give a place, the best first: its two columns, and those that could be its altitude.
const PLACES: [([Quantity; 2], &[Quantity]); 4] = [
    ([Latitude, Longitude], &[Altitude]),
    ([East, North], &[Altitude, Down]),
    ([X, Z], &[Y]),
    ([Position, Position], &[Altitude]),
];

/// Each that is not empty, with its line.
pub(super) fn records(bytes: &[u8], separator: u8) -> impl Iterator<Item = (u32, ByteRecord)> {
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
        line = (start, line.1 + bytes[line.0..start].iter().filter(|&&it| it == b'\n').count() as u32);
        (line.1, record)
    })
}

pub(super) fn cell(record: &ByteRecord, place: usize) -> String {
    String::from_utf8_lossy(record.get(place).unwrap_or_default()).trim().to_owned()
}

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub place: usize,
    /// As the header has it.
    pub name: String,
    /// With its unit, if that is in the row below.
    pub label: String,
    pub meaning: Meaning,
}

pub(super) struct Header {
    pub separator: u8,
    /// How many records come before the first row.
    pub height: usize,
    /// Its number of cells.
    pub width: usize,
    pub writer: Writer,
    /// Those that could be of use, by quantity and the best first.
    pub columns: Vec<Column>,
    pub place: [Quantity; 2],
    pub altitudes: &'static [Quantity],
}

/// The columns of a line that mean something, from the left.
fn read_names(
    record: &ByteRecord,
    below: Option<&ByteRecord>,
    names_a_tail_number: bool,
) -> (Writer, Vec<Column>) {
    let names: Vec<_> = (0..record.len()).map(|at| cell(record, at)).collect();
    let stem_end = |name: &str| name.find(['(', '[']).unwrap_or(name.len());
    let stems: Vec<_> = names.iter().map(|it| it[..stem_end(it)].trim().to_lowercase()).collect();
    let latitude = stems.iter().position(|it| it == "lat").zip(below).map(|(at, below)| cell(below, at));
    let has_whole_latitude = latitude.is_some_and(|it| it.parse::<i64>().is_ok());
    let signs = Signs { stems: &stems, names_a_tail_number, has_whole_latitude };
    let writer = Writer::of(&signs);
    let full_names = writer.full_names(&signs);
    let column = |(place, name): (usize, &String)| {
        let meaning = match full_names.iter().find(|it| it.0 == stems[place]) {
            None => Meaning::of(name)?,
            Some((_, full_name)) => {
                // What the file says comes before what its writer usually does.
                let mut meaning = Meaning::of(full_name)?;
                match meaning.read_unit(&name[stem_end(name)..]) {
                    Some(found) => meaning.add(found),
                    None if meaning.quantity.is_measured() => meaning.unit = Unit::Unknown,
                    None => {}
                }
                meaning
            }
        };
        Some(Column { place, name: name.clone(), label: shown(name), meaning })
    };
    (writer, names.iter().enumerate().filter_map(column).collect())
}

fn place_of(columns: &[Column]) -> Option<([Quantity; 2], &'static [Quantity])> {
    PLACES
        .into_iter()
        .find(|it| it.0.iter().all(|&it| columns.iter().any(|column| column.meaning.quantity == it)))
}

fn times(columns: &[Column]) -> impl Iterator<Item = &Meaning> {
    columns.iter().map(|it| &it.meaning).filter(|it| it.quantity == Time)
}

/// Whether a line names a time or a place on the Earth, as no calibration's does.
pub fn names_a_time_or_place(line: &str) -> bool {
    line.split([',', ';', '\t', '|'])
        .filter_map(Meaning::of)
        .any(|it| matches!(it.quantity, Time | Latitude | Longitude | East | North) && !it.has(Tag::Date))
}

/// Where a header stands. `Err` says what the likeliest line lacks, if any is likely.
pub(super) fn find(top: &[u8]) -> Result<(u8, usize, Writer, Vec<Column>), Option<String>> {
    let (mut weaker, mut lack) = (None, None);
    for separator in *b",;\t|" {
        let (all, mut names_a_tail_number) = (records(top, separator).collect::<Vec<_>>(), false);
        for (at, (line, record)) in all.iter().enumerate().filter(|it| it.1.1.len() > 1) {
            let (writer, columns) = read_names(record, all.get(at + 1).map(|it| &it.1), names_a_tail_number);
            names_a_tail_number |= record.iter().any(|it| it.eq_ignore_ascii_case(b"tail number"));
            let is_plain = times(&columns).any(|it| !it.has(Tag::Date) && !it.has(Tag::Lesser));
            let has_time = times(&columns).next().is_some();
            match place_of(&columns) {
                Some((place, _)) if is_plain && place[0] != Position => {
                    return Ok((separator, at, writer, columns));
                }
                // A title may give a date and a place, so a plainer header further down is preferred.
                Some(_) if has_time => weaker = weaker.or(Some((separator, at, writer, columns))),
                Some(_) => {
                    lack = Some((0, format!("line {line} names a place but no time")))
                        .into_iter()
                        .chain(lack)
                        .min()
                }
                None if has_time => {
                    lack =
                        lack.or(Some((1, format!("line {line} names a time but no latitude and longitude"))));
                }
                None => {}
            }
        }
    }
    weaker.ok_or(lack.map(|it| it.1))
}

/// What a row says of each column, if it is a row of units. A cell that is no unit gives `None`.
fn units_in(record: &ByteRecord, columns: &[Column]) -> Option<Vec<(usize, String, Option<Meaning>)>> {
    let is_measured =
        |it: &(usize, &Column)| it.1.meaning.quantity.is_measured() && it.1.meaning.unit != Unit::Unknown;
    let cells = columns.iter().enumerate().filter(is_measured).map(|(at, it)| (at, cell(record, it.place)));
    let cells: Vec<_> = cells.filter(|it| !it.1.is_empty()).collect();
    if cells
        .iter()
        .any(|it| it.1.trim_start_matches(['+', '-', '.']).starts_with(|it: char| it.is_ascii_digit()))
    {
        return None;
    }
    let with_unit = |(at, cell): (usize, String)| {
        let found = columns[at].meaning.read_unit(&cell);
        (at, cell, found)
    };
    let found: Vec<_> = cells.into_iter().map(with_unit).collect();
    let sound = found.iter().filter(|it| it.2.is_some()).count();
    (sound > 0 && 2 * sound >= found.len()).then_some(found)
}

/// From a title such as `# altitude in feet` or `Units: ft`.
fn altitude_unit_in(title: &ByteRecord) -> Option<Meaning> {
    (0..title.len()).find_map(|at| {
        let text = cell(title, at).to_lowercase().replace("altitudes", "altitude").replace("units", "unit");
        let text =
            if text.contains("alt") { text.replace("unit", " ") } else { text.replace("unit", "altitude") };
        Meaning::of(&text).filter(|it| it.quantity == Altitude && it.factor().is_some())
    })
}

impl Header {
    pub fn read(bytes: &[u8], top: &[u8]) -> Result<Self, String> {
        let (separator, at, writer, mut columns) = find(top).map_err(|lack| no_header(top, lack))?;
        let (place, altitudes) = place_of(&columns).expect("a header names a place");
        let is_geodetic = matches!(place[0], Latitude | Position);
        columns.retain(|it| match it.meaning.quantity {
            Heading => is_geodetic || !it.meaning.has(Tag::Magnetic),
            Time | Pitch | Roll | UtcOffset | AltitudeUnit => true,
            Variation | NorthOrSouth | EastOrWest | FixQuality | FixType => is_geodetic,
            quantity => place.contains(&quantity) || altitudes.contains(&quantity),
        });
        let around: Vec<_> = records(bytes, separator).take(at + 2).collect();
        let (line, width) = (around[at].0, around[at].1.len());
        let mut header = Self { separator, height: at + 1, width, writer, columns, place, altitudes };
        header.keep_the_best().map_err(|why| format!("line {line}: {why}"))?;
        if let Some((_, above)) = around[..at].last().filter(|it| it.1.len() + 1 >= width) {
            header.take_units(above, false)?;
        }
        if let Some((line, below)) = around.get(at + 1) {
            // Garmin's newer panels give each column a long name and then a short one.
            let names = read_names(below, None, false).1;
            let is_second_header = place_of(&names).is_some() && times(&names).next().is_some();
            if is_second_header
                || header.take_units(below, true).map_err(|why| format!("line {line}: {why}"))?
            {
                header.height += 1;
            }
        }
        if let Some(found) = around[..at].iter().find_map(|it| altitude_unit_in(&it.1)) {
            let is_bare = |it: &&mut Meaning| it.quantity == Altitude && it.unit == Unit::Unstated;
            header
                .columns
                .iter_mut()
                .map(|it| &mut it.meaning)
                .filter(is_bare)
                .for_each(|it| it.unit = found.unit);
        }
        header.keep_the_best().map_err(|why| format!("line {line}: {why}"))?;
        Ok(header)
    }

    /// Whether it is a row of units.
    fn take_units(&mut self, record: &ByteRecord, is_below: bool) -> Result<bool, String> {
        let Some(units) = units_in(record, &self.columns) else { return Ok(false) };
        for (at, cell, found) in units {
            let Column { name, label, meaning, .. } = &mut self.columns[at];
            let own = Meaning::of(name).and_then(|it| it.factor());
            match found {
                Some(found) if own.zip(found.factor()).is_some_and(|(own, other)| own != other) => {
                    if is_below {
                        return Err(format!(
                            "`{label}` has another unit below it, `{}`; keep one",
                            shown(&cell)
                        ));
                    }
                    continue;
                }
                Some(found) => meaning.add(found),
                None if meaning.unit == Unit::Unstated && meaning.quantity != Time => {
                    meaning.unit = Unit::Unknown
                }
                None => continue,
            }
            if (is_below || meaning.unit == Unit::Unknown)
                && own.is_none()
                && cell.contains(char::is_alphabetic)
            {
                *label = format!("{label} {}", shown(&cell));
            }
        }
        Ok(true)
    }

    /// Sorts the columns, and leaves out those with an unknown unit, unless one has no rival.
    fn keep_the_best(&mut self) -> Result<(), String> {
        let is_unknown = |it: &Column| it.meaning.unit == Unit::Unknown;
        self.columns.sort_by_key(|it| (it.meaning.quantity, is_unknown(it), it.meaning.rank(), it.place));
        let mut kept = Vec::new();
        for rivals in self.columns.chunk_by(|a, b| a.meaning.quantity == b.meaning.quantity) {
            let is_sure = |it: &Column| !is_unknown(it) && !it.meaning.has(Tag::Date);
            let is_needed = |it: &&Column| is_unknown(it) && it.meaning.is_plain();
            if let Some(Column { label, meaning, .. }) =
                rivals.iter().find(is_needed).filter(|_| !rivals.iter().any(is_sure))
            {
                let (word, units) = (meaning.quantity.word(), meaning.quantity.unit_words());
                return Err(format!("the unit of `{label}` is not known; give the {word} in one of {units}"));
            }
            kept.extend(rivals.iter().filter(|it| !is_unknown(it)).take(MOST_RIVALS).cloned());
        }
        self.columns = kept;
        Ok(())
    }
}

fn no_header(top: &[u8], lack: Option<String>) -> String {
    match super::super::xml::root_name(top) {
        Some(root) => format!("it is XML, but `{}` and not GPX or KML; export it as one of those", shown(&root)),
        None if top.contains(&0) => "it is not text in UTF-8; save it as CSV in UTF-8, and export a drone's own binary log as CSV first".into(),
        None => format!(
            "no line names the columns of a track, which needs a time and a place{}; start it with a header such as `time_s,lat_deg,lon_deg,alt_m` within its first 64 KiB, and save it as CSV in UTF-8",
            lack.map_or(String::new(), |it| format!(" ({it})"))
        ),
    }
}
