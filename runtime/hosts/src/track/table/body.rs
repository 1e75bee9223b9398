//! The cells below a table's header, gathered by column.

use csv::ByteRecord;

use super::super::rows::{self, Ending, shown};
use super::columns::Quantity;
use super::header::{Column, Header, cell, records};
use super::numbers::{evident_mark, is_blank, measure};

/// A column's cells that are not blank.
pub(super) struct Cells {
    pub column: Column,
    text: String,
    /// For each, its row and where it ends in `text`.
    ends: Vec<(u32, u32)>,
}

impl Cells {
    fn new(column: Column) -> Self {
        Self { column, text: String::new(), ends: Vec::new() }
    }

    fn push(&mut self, row: usize, cell: &str) {
        // `none` says something about a fix.
        if !is_blank(cell) || self.quantity() == Quantity::FixQuality && cell.eq_ignore_ascii_case("none") {
            self.text.push_str(cell);
            self.ends.push((row as u32, self.text.len() as u32));
        }
    }

    /// Each with its row.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &str)> {
        let starts = [0].into_iter().chain(self.ends.iter().map(|it| it.1));
        starts
            .zip(&self.ends)
            .map(|(start, &(row, end))| (row as usize, &self.text[start as usize..end as usize]))
    }

    pub fn quantity(&self) -> Quantity {
        self.column.meaning.quantity
    }

    /// Whether a cell is a number with one decimal mark or the other.
    pub fn is_number(&self, cell: &str) -> bool {
        ['.', ','].into_iter().any(|mark| measure(cell, self.quantity(), mark).is_some())
    }

    /// The latitudes and longitudes of a column of positions.
    pub fn halves(&self) -> [Self; 2] {
        let mut halves = [Quantity::Latitude, Quantity::Longitude].map(|quantity| {
            let mut column = self.column.clone();
            column.meaning.quantity = quantity;
            Self::new(column)
        });
        for (row, cell) in self.iter() {
            let cell = cell.trim_matches(['(', ')', '[', ']']);
            let pair =
                [";", ", ", ",", " "].into_iter().find_map(|it| cell.split_once(it)).unwrap_or((cell, ""));
            halves[0].push(row, pair.0.trim());
            halves[1].push(row, pair.1.trim());
        }
        halves
    }
}

pub(super) struct Body {
    /// Each row's.
    pub lines: Vec<u32>,
    /// In the header's order.
    pub columns: Vec<Cells>,
    pub ending: Ending,
    /// The last row, if the file ends in the middle of its line.
    open_row: Option<usize>,
}

/// A spreadsheet's `#REF!` is not one.
fn is_comment(record: &ByteRecord) -> bool {
    let start = record.as_slice();
    start.starts_with(if record.len() == 1 { b"#" } else { b"# " })
        || start.starts_with(b"#airframe_info")
        || start.starts_with(b"#yyy")
}

impl Body {
    pub fn read(bytes: &[u8], header: &Header) -> Result<Self, String> {
        let columns = header.columns.iter().cloned().map(Cells::new).collect();
        let mut body = Self { lines: Vec::new(), columns, ending: Ending::Whole, open_row: None };
        let mut places: Vec<_> = header.columns.iter().map(|it| it.place).collect();
        let (mut width, mut before) = (header.width, None::<ByteRecord>);
        let mut all =
            records(bytes, header.separator).skip(header.height).filter(|it| !is_comment(&it.1)).peekable();
        while let Some((line, record)) = all.next() {
            let place_of =
                |it: &Column| record.iter().position(|cell| cell.trim_ascii() == it.name.as_bytes());
            // Joined logs repeat their header, and X-Plane writes another when its columns change.
            if header
                .columns
                .iter()
                .find(|it| it.meaning.quantity == header.place[0])
                .and_then(place_of)
                .is_some()
            {
                places = header.columns.iter().map(|it| place_of(it).unwrap_or(usize::MAX)).collect();
                (width, before) = (record.len(), None);
                continue;
            }
            if record.iter().skip(width).any(|it| !it.trim_ascii().is_empty()) {
                return Err(format!(
                    "line {line} has more cells than the header; use decimal points, or `;` between cells"
                ));
            }
            if all.peek().is_none() {
                let is_open = !bytes.ends_with(b"\n") && !bytes.ends_with(b"\r");
                body.ending =
                    before.as_ref().map_or(Ending::Whole, |it| ending(line, &record, it, &places, is_open));
                body.open_row = (is_open && before.is_some()).then_some(body.lines.len());
                if matches!(body.ending, Ending::Cut(_)) {
                    break;
                }
            }
            for (cells, &place) in body.columns.iter_mut().zip(&places) {
                cells.push(
                    body.lines.len(),
                    String::from_utf8_lossy(record.get(place).unwrap_or_default()).trim(),
                );
            }
            body.lines.push(line);
            rows::check_count(body.lines.len())?;
            before = Some(record);
        }
        Ok(body)
    }

    /// The best first.
    pub fn all(&self, quantity: Quantity) -> impl Iterator<Item = &Cells> {
        self.columns.iter().filter(move |it| it.quantity() == quantity)
    }

    /// The best that holds a number, or else the best that holds anything, which will give the error.
    pub fn best(&self, quantity: Quantity) -> Option<&Cells> {
        let with_number = self.all(quantity).find(|cells| cells.iter().any(|it| cells.is_number(it.1)));
        with_number.or_else(|| self.all(quantity).find(|it| !it.ends.is_empty()))
    }

    /// What a cell that cannot be read comes to: nothing if it was cut short, and otherwise an error.
    pub fn unreadable(&self, cells: &Cells, row: usize, cell: &str, remedy: &str) -> Result<(), String> {
        match self.open_row == Some(row) {
            true => Ok(()),
            false => Err(format!(
                "line {}: `{}` is `{}`; {remedy}",
                self.lines[row],
                cells.column.label,
                shown(cell)
            )),
        }
    }

    pub fn decimal_mark<'a>(&self, used: impl Iterator<Item = &'a Cells>) -> Result<char, String> {
        // The first line that shows each mark, and the first cell that could have either.
        let (mut firsts, mut unclear) = ([None::<u32>; 2], None::<(u32, &str)>);
        for cells in used {
            for (row, cell) in cells.iter() {
                let line = self.lines[row];
                let first = match evident_mark(cell.as_bytes()) {
                    Some(mark) => &mut firsts[usize::from(mark == b',')],
                    None if cell.contains(',')
                        && unclear.is_none_or(|it| line < it.0)
                        && cells.is_number(cell) =>
                    {
                        unclear = Some((line, cell));
                        continue;
                    }
                    None => continue,
                };
                if first.is_none_or(|it| line < it) && cells.is_number(cell) {
                    *first = Some(line);
                }
            }
        }
        match (firsts, unclear) {
            ([Some(point), Some(comma)], _) => Err(format!(
                "line {point} has `.` for its decimal mark, but line {comma} has `,`; use one throughout"
            )),
            ([None, None], Some((line, cell))) => Err(format!(
                "line {line}: the comma in `{}` could mark decimals or thousands; use decimal points",
                shown(cell)
            )),
            ([_, comma], _) => Ok(if comma.is_some() { ',' } else { '.' }),
        }
    }
}

/// Judges the last row by the one before. `is_open` is whether no line break follows it.
fn ending(line: u32, last: &ByteRecord, before: &ByteRecord, places: &[usize], is_open: bool) -> Ending {
    let end = last.len() - 1;
    let is_lost = |&place: &usize| {
        (place > end || is_open && place == end && cell(last, end).is_empty())
            && !cell(before, place).is_empty()
    };
    if places.iter().any(is_lost) {
        Ending::Cut(line)
    } else if is_open && places.contains(&end) && cell(last, end).len() < cell(before, end).len() {
        Ending::Doubtful(line)
    } else {
        Ending::Whole
    }
}
