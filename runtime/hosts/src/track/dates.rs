//! Dates and times of day, as loggers and spreadsheets spell them.

pub(super) const DAY_S: f64 = 86_400.0;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// In hours ahead of UTC.
const ZONES: [(&[&str], f64); 9] = [
    (&["z", "utc", "gmt", "zulu"], 0.0),
    (&["bst", "cet"], 1.0),
    (&["cest", "eet"], 2.0),
    (&["eest"], 3.0),
    (&["edt"], -4.0),
    (&["est", "cdt"], -5.0),
    (&["cst", "mdt"], -6.0),
    (&["mst", "pdt"], -7.0),
    (&["pst"], -8.0),
];

pub(super) fn named_zone_s(word: &str) -> Option<f64> {
    ZONES.iter().find(|it| it.0.contains(&word)).map(|it| it.1 * 3600.0)
}

/// From `+02:00`, `-0530`, `5.5`, `utc+2` or a name, in small letters.
pub(super) fn zone_s(text: &str) -> Option<f64> {
    let offset = || {
        let text = text.trim_start_matches("utc").trim_start_matches("gmt").replace(' ', "");
        let (sign, size) =
            (if text.starts_with('-') { -1.0 } else { 1.0 }, text.trim_start_matches(['+', '-']));
        let is_packed = size.len() == 4 && size.bytes().all(|it| it.is_ascii_digit());
        let (hours, minutes) =
            if is_packed { size.split_at(2) } else { size.split_once(':').unwrap_or((size, "0")) };
        let hours = hours.parse::<f64>().ok()? + f64::from(minutes.parse::<u8>().ok()?) / 60.0;
        (hours < 24.0).then_some(sign * hours * 3600.0)
    };
    named_zone_s(text).or_else(offset)
}

pub(super) fn full_year(two_digits: u32) -> u32 {
    two_digits + if two_digits < 70 { 2000 } else { 1900 }
}

/// When a day starts, in seconds since 1970.
pub(super) fn midnight_s(year: u32, month: u32, day: u32) -> Option<f64> {
    let date = chrono::NaiveDate::from_ymd_opt(year.try_into().ok()?, month, day)?;
    Some(date.and_time(chrono::NaiveTime::MIN).and_utc().timestamp() as f64)
}

/// Makes times of day rise through midnight.
#[derive(Default)]
pub(super) struct DayRollover(Option<(f64, f64)>);

impl DayRollover {
    pub fn count_on(&mut self, clock_s: f64) -> f64 {
        let (last_s, mut days_s) = self.0.unwrap_or((clock_s, 0.0));
        if clock_s < last_s - DAY_S / 2.0 {
            days_s += DAY_S;
        } else if days_s > 0.0 && clock_s > last_s + DAY_S - 60.0 {
            // A stray row from just before midnight.
            days_s -= DAY_S;
        }
        if clock_s.is_finite() {
            self.0 = Some((clock_s, days_s));
        }
        clock_s + days_s
    }
}

/// A date, a time of day, or both.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Stamp {
    /// Its midnight if the day is before the month, and if the month is first. Both are `None` with no date.
    pub midnights_s: [Option<f64>; 2],
    pub clock_s: Option<f64>,
    pub zone_s: Option<f64>,
}

impl Stamp {
    pub fn parse(text: &str) -> Option<Self> {
        if text.len() > 64 {
            return None;
        }
        let text = unpacked(text.to_lowercase());
        let Some(colon) = text.find(':') else {
            return Some(Self { midnights_s: date(&text)?, ..Self::default() }).filter(Self::has_date);
        };
        let (before, rest) =
            text.split_at(text[..colon].trim_end_matches(|it: char| it.is_ascii_digit()).len());
        let (clock, after) = rest.split_at(
            rest.find(|it: char| !it.is_ascii_digit() && !":.,".contains(it)).unwrap_or(rest.len()),
        );
        let (mut stamp, after) =
            (Self { midnights_s: date(before)?, ..Self::default() }, after.replace(".m.", "m"));
        let half = ["am", "pm"].iter().position(|it| after.trim().starts_with(it));
        let zone = after.trim()[if half.is_some() { 2 } else { 0 }..].trim();
        if !zone.is_empty() {
            stamp.zone_s = Some(zone_s(zone)?);
        }
        let part = |it: &str| it.replace(',', ".").parse::<f64>().ok().filter(|it| (0.0..1e4).contains(it));
        let is_of_a_day = stamp.has_date() || half.is_some() || stamp.zone_s.is_some();
        let [hours, minutes, seconds] = match clock.split(':').map(part).collect::<Option<Vec<_>>>()?[..] {
            [hours, minutes, seconds] => [hours, minutes, seconds],
            [hours, minutes] if is_of_a_day => [hours, minutes, 0.0],
            [minutes, seconds] if clock.contains(['.', ',']) => [0.0, minutes, seconds],
            _ => return None,
        };
        if is_of_a_day && (hours > 24.0 || minutes >= 60.0 || seconds >= 61.0) {
            return None;
        }
        let hours = half.map_or(hours, |half| hours % 12.0 + 12.0 * half as f64);
        Some(Self { clock_s: Some(hours * 3600.0 + minutes * 60.0 + seconds), ..stamp })
    }

    pub fn has_date(&self) -> bool {
        self.midnights_s != [None; 2]
    }

    /// If it is whole, and can be read in only one way. With no zone it is UTC.
    pub fn unix_s(&self) -> Option<f64> {
        let midnight_s = match self.midnights_s {
            [Some(first), Some(second)] => (first == second).then_some(first),
            [first, second] => first.or(second),
        };
        Some(midnight_s? + self.clock_s? - self.zone_s.unwrap_or(0.0))
    }
}

/// Puts colons into `20260621t183005z`.
fn unpacked(mut text: String) -> String {
    let is_packed =
        |(at, byte): (usize, &u8)| if at == 8 { b"t_ ".contains(byte) } else { byte.is_ascii_digit() };
    if text.as_bytes().get(..15).is_some_and(|it| it.iter().enumerate().all(is_packed)) {
        text.insert(13, ':');
        text.insert(11, ':');
    }
    text
}

/// As [`Stamp::midnights_s`], or `None` if it is something other than a date or nothing.
fn date(text: &str) -> Option<[Option<f64>; 2]> {
    let place_in =
        |names: &[&str], word: &str| names.iter().position(|it| word.len() >= 3 && it.starts_with(word));
    let words = text.split(|it: char| !it.is_alphanumeric()).filter(|it| !matches!(*it, "" | "t" | "at"));
    let words: Vec<_> = words.filter(|it| place_in(&WEEKDAYS, it).is_none()).collect();
    let number = |word: &str| word.trim_end_matches('t').parse::<u32>().ok();
    let year = |word: &str| match word.trim_end_matches('t').len() {
        2 => number(word).map(full_year),
        4 => number(word),
        _ => None,
    };
    let month = |word: &str| place_in(&MONTHS, word).map(|it| it as u32 + 1);
    let only = |year: u32, month: u32, day: u32| midnight_s(year, month, day).map(|it| [Some(it); 2]);
    match words[..] {
        // A sign is no part of a time of day.
        [] => (!text.contains('-')).then_some([None; 2]),
        [packed] => number(packed)
            .filter(|it| (19_000_000..22_000_000).contains(it))
            .and_then(|it| only(it / 10_000, it / 100 % 100, it % 100)),
        [first, day, last] if month(first).is_some() => only(year(last)?, month(first)?, number(day)?),
        [first, middle, day] if first.len() == 4 => {
            only(year(first)?, month(middle).or(number(middle))?, number(day)?)
        }
        [day, middle, last] if month(middle).is_some() => only(year(last)?, month(middle)?, number(day)?),
        [first, second, last] => {
            let (first, second, year) = (number(first)?, number(second)?, year(last)?);
            let day_first = midnight_s(year, second, first);
            // Nobody who parts a date with dots puts the month first, unless it can be nothing else.
            let month_first =
                midnight_s(year, first, second).filter(|_| !text.contains('.') || day_first.is_none());
            Some([day_first, month_first]).filter(|it| *it != [None; 2])
        }
        _ => None,
    }
}
