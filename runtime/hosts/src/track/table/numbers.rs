//! Numbers as loggers and spreadsheets spell them.

use super::columns::Quantity;

/// What loggers and spreadsheets write for a value that they lack, besides nothing and dashes.
const BLANKS: [&str; 8] = ["nan", "-nan", "na", "n/a", "#n/a", "null", "none", "unknown_date_time"];

pub(super) fn is_blank(cell: &str) -> bool {
    cell.bytes().all(|it| it == b'-') || BLANKS.iter().any(|it| it.eq_ignore_ascii_case(cell))
}

/// The decimal mark that a cell must be using, if it could not be using the other.
pub(super) fn evident_mark(cell: &[u8]) -> Option<u8> {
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

pub(super) fn number(cell: &str, mark: char) -> Option<f64> {
    let grouped = || {
        let (whole, fraction) = cell.split_once(mark).unwrap_or((cell, ""));
        let mut groups = whole.split(['.', ',', ' ', '\'', '’', '\u{a0}', '\u{202f}']);
        let first = groups.next()?.replace('−', "-");
        let whole = groups.try_fold(first, |digits, group| (group.len() == 3).then(|| digits + group))?;
        if fraction.is_empty() { whole } else { format!("{whole}.{fraction}") }.parse().ok()
    };
    cell.parse().ok().filter(|_| mark == '.').or_else(grouped).filter(|it: &f64| it.is_finite())
}

/// A number, with the factor of its unit if the cell has one, as `3000 ft` and `45°30'N` do.
pub(super) fn measure(cell: &str, quantity: Quantity, mark: char) -> Option<(f64, Option<f64>)> {
    let with_unit = || {
        let (digits, unit) = cell.split_at(cell.trim_end_matches(|it: char| !it.is_ascii_digit()).len());
        let unit = unit.trim().to_lowercase().replace('°', "deg");
        Some((number(digits, mark)?, Some(quantity.factor(&unit)?)))
    };
    let in_parts = || match quantity {
        Quantity::Latitude => Some((angle_deg(cell, ['N', 'S'], mark)?, Some(1.0))),
        Quantity::Longitude => Some((angle_deg(cell, ['E', 'W'], mark)?, Some(1.0))),
        _ => None,
    };
    number(cell, mark).map(|it| (it, None)).or_else(with_unit).or_else(in_parts)
}

/// Degrees, and perhaps minutes and seconds, with a sign or the letter of a side.
fn angle_deg(cell: &str, sides: [char; 2], mark: char) -> Option<f64> {
    let sign = if cell.contains([sides[1], '-', '−']) { -1.0 } else { 1.0 };
    let size = cell.trim_matches(sides).trim_start_matches(['+', '-', '−']);
    let mut parts = size.split(['°', 'º', '\'', '′', '"', '″', ':', ' ']).filter(|it| !it.is_empty());
    let mut angle_deg = number(parts.next()?, mark)?;
    for (part, share) in parts.by_ref().take(2).zip([60.0, 3600.0]) {
        angle_deg += number(part, mark).filter(|it| (0.0..=60.0).contains(it))? / share;
    }
    parts.next().is_none().then_some(sign * angle_deg)
}
