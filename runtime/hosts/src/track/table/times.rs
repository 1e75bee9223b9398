//! Makes one time and one date for each row, out of whichever columns of counts, clocks and dates a table has.

use std::cmp::Reverse;

use super::super::dates::{self, DAY_S, DayRollover, Stamp};
use super::super::rows::{Recording, shown, within};
use super::body::{Body, Cells};
use super::columns::{Quantity, Tag};
use super::numbers::measure;

const MOST_S: f64 = 1e12;
/// A count in this range is the seconds since 1970: from 2001 to 2096.
const UNIX_S: std::ops::Range<f64> = 1e9..4e9;

/// A count in this range may be a spreadsheet's days since 1899: from 2000 to 2099.
const SERIAL_DAYS: std::ops::Range<f64> = 36_526.0..73_051.0;
const SERIAL_DAY_OF_1970: f64 = 25_569.0;
/// Days that were taken for seconds would move even a walker faster than this.
const MOST_M_PER_S: f64 = 20_000.0;

/// In the order that settles a tie.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Count,
    Dated,
    Clock,
    /// Dates with no time of day.
    Days,
}

#[derive(Clone)]
struct Series<'a> {
    cells: &'a Cells,
    /// The columns that complete it.
    others: Vec<&'a Cells>,
    kind: Kind,
    /// For each row, or NaN.
    seconds: Vec<f64>,
    is_utc: bool,
}

impl Series<'_> {
    fn known(&self) -> impl Iterator<Item = f64> {
        self.seconds.iter().copied().filter(|it| it.is_finite())
    }

    /// On how many rows it moves on. A log may have its newest row first.
    fn steps(&self) -> usize {
        let count =
            |test: fn(&(f64, f64)) -> bool| self.known().zip(self.known().skip(1)).filter(test).count();
        count(|it| it.0 < it.1).max(count(|it| it.0 > it.1))
    }

    fn span_s(&self) -> f64 {
        self.known().fold(f64::MIN, f64::max) - self.known().fold(f64::MAX, f64::min)
    }
}

/// Gives each blank the value before it, or else the first.
fn carried(mut values: Vec<f64>) -> Vec<f64> {
    let mut last = values.iter().copied().find(|it| it.is_finite()).unwrap_or(f64::NAN);
    for value in &mut values {
        last = if value.is_finite() { *value } else { last };
        *value = last;
    }
    values
}

/// 0 if the day is before the month, and 1 if it is after.
fn date_order(cells: &Cells, stamps: &[(usize, Stamp)], body: &Body) -> Result<usize, String> {
    let label = &cells.column.label;
    let misfit =
        |order: usize| stamps.iter().find(|it| it.1.midnights_s[order].is_none()).map(|it| body.lines[it.0]);
    let span_s = |order: usize| {
        let all = || stamps.iter().filter_map(|it| it.1.midnights_s[order]);
        all().fold(f64::MIN, f64::max) - all().fold(f64::MAX, f64::min)
    };
    match (misfit(0), misfit(1), stamps.iter().find(|it| it.1.midnights_s[0] != it.1.midnights_s[1])) {
        (Some(first), Some(second), _) => Err(format!(
            "`{label}` has the month first on line {first}, but the day first on line {second}; give the year first"
        )),
        (Some(_), None, _) => Ok(1),
        (None, Some(_), _) | (None, None, None) => Ok(0),
        _ if cells.column.meaning.has(Tag::DayFirst) => Ok(0),
        _ if cells.column.meaning.has(Tag::MonthFirst) => Ok(1),
        // Midnight moves one reading on by a day, and the other by a month.
        _ if let Some(order) =
            (0..2).find(|&it| span_s(it) <= 7.0 * DAY_S && span_s(1 - it) >= 28.0 * DAY_S) =>
        {
            Ok(order)
        }
        (None, None, Some(&(row, _))) => Err(format!(
            "line {}: `{label}` is `{}`, and no row shows whether the day or the month is first; give the year first, or name it `{label} (dd/mm/yyyy)` or `{label} (mm/dd/yyyy)`",
            body.lines[row],
            shown(cells.iter().find(|it| it.0 == row).map_or("", |it| it.1))
        )),
    }
}

/// Only rows that are wanted are read, since one with no place may hold a remark.
fn read_series<'a>(cells: &'a Cells, body: &Body, wanted: &[bool], mark: char) -> Result<Series<'a>, String> {
    let (meaning, label) = (&cells.column.meaning, &cells.column.label);
    let (mut seconds, mut dated) = (vec![f64::NAN; wanted.len()], Vec::new());
    let (mut rollover, mut kind, mut is_utc) = (DayRollover::default(), None, meaning.zone_s.is_some());
    // Of counts since 1970 with no unit, the size tells the unit.
    let mut counts = cells.iter().filter_map(|it| measure(it.1, Quantity::Time, mark)).map(|it| it.0);
    let first = counts.find(|it| *it != 0.0).unwrap_or(0.0);
    let factors = meaning.factor().map_or(vec![1.0, 1e-3, 1e-6, 1e-9], |it| vec![it]);
    let unix_factor = factors.into_iter().find(|it| UNIX_S.contains(&(first * it)));
    for (row, cell) in cells.iter().filter(|it| wanted[it.0]) {
        let count = measure(cell, Quantity::Time, mark)
            .filter(|it| unix_factor.is_some() || !meaning.has(Tag::Date) || SERIAL_DAYS.contains(&it.0));
        let own_kind = match (count, count.is_none().then(|| Stamp::parse(cell)).flatten()) {
            // A receiver gives 0 until it knows the date.
            (Some((0.0, _)), _) if unix_factor.is_some() => continue,
            (Some((count, factor)), _) => {
                let time_s = count * factor.or(unix_factor).or(meaning.factor()).unwrap_or(1.0);
                seconds[row] = within(time_s, MOST_S, body.lines[row], label, cell)?;
                Kind::Count
            }
            (None, Some(stamp)) => {
                let zone_s = stamp.zone_s.or(meaning.zone_s).filter(|_| stamp.clock_s.is_some());
                let clock_s = stamp.clock_s.unwrap_or(0.0);
                is_utc |= zone_s.is_some();
                seconds[row] = if stamp.has_date() { clock_s } else { rollover.count_on(clock_s) }
                    - zone_s.unwrap_or(0.0);
                if stamp.has_date() {
                    dated.push((row, stamp))
                }
                if stamp.has_date() { Kind::Dated } else { Kind::Clock }
            }
            (None, None) => {
                body.unreadable(
                    cells,
                    row,
                    cell,
                    "give seconds, a time such as 18:30:05, or a date and time with the year first",
                )?;
                continue;
            }
        };
        if (*kind.get_or_insert(own_kind) == Kind::Dated) != (own_kind == Kind::Dated) {
            body.unreadable(
                cells,
                row,
                cell,
                "the first row's is of another kind, so give all as dates with the year first, or none",
            )?;
            seconds[row] = f64::NAN;
            dated.retain(|it| it.0 != row);
        }
    }
    let order = date_order(cells, &dated, body)?;
    dated.iter().for_each(|(row, it)| seconds[*row] += it.midnights_s[order].unwrap_or(f64::NAN));
    let kind = match kind {
        Some(Kind::Dated) if dated.iter().all(|it| it.1.clock_s.is_none()) => Kind::Days,
        Some(Kind::Count) if unix_factor.is_some() => Kind::Dated,
        kind => kind.unwrap_or(Kind::Count),
    };
    Ok(Series { cells, others: Vec::new(), kind, seconds, is_utc: is_utc || unix_factor.is_some() })
}

/// Reads a count as dates, if it is what a spreadsheet makes of them. `length_m` is that of the track.
fn read_serial_days(series: &mut Series, length_m: f64) {
    let meaning = &series.cells.column.meaning;
    if series.kind == Kind::Count
        && meaning.factor().is_none()
        && series.known().all(|it| SERIAL_DAYS.contains(&it))
        && (meaning.has(Tag::Date) || series.span_s() > 0.0 && length_m > MOST_M_PER_S * series.span_s())
    {
        series.kind = if series.known().all(|it| it.fract() == 0.0) { Kind::Days } else { Kind::Dated };
        let zone_s = meaning.zone_s.filter(|_| series.kind == Kind::Dated).unwrap_or(0.0);
        series.seconds.iter_mut().for_each(|it| *it = (*it - SERIAL_DAY_OF_1970) * DAY_S - zone_s);
    }
}

/// Gives a clock its dates. One that the writer does not move on at midnight is moved on here.
fn add_days<'a>(clock: &mut Series<'a>, days: &Series<'a>) {
    let zone_s = clock.cells.column.meaning.zone_s.unwrap_or(0.0);
    let (mut rollover, mut last_day_s) = (DayRollover::default(), f64::NAN);
    for (time_s, day_s) in clock.seconds.iter_mut().zip(carried(days.seconds.clone())) {
        if day_s != last_day_s {
            (rollover, last_day_s) = (DayRollover::default(), day_s);
        }
        *time_s = day_s + rollover.count_on((*time_s + zone_s).rem_euclid(DAY_S)) - zone_s;
    }
    clock.kind = Kind::Dated;
    clock.others.push(days.cells);
}

fn take_off_offsets<'a>(series: &mut Series<'a>, offsets: &'a Cells) {
    let mut zones_s = vec![f64::NAN; series.seconds.len()];
    offsets
        .iter()
        .for_each(|(row, cell)| zones_s[row] = dates::zone_s(&cell.to_lowercase()).unwrap_or(f64::NAN));
    if zones_s.iter().any(|it| it.is_finite()) {
        series.seconds.iter_mut().zip(carried(zones_s)).for_each(|(time_s, zone_s)| *time_s -= zone_s);
        series.is_utc = true;
        series.others.push(offsets);
    }
}

/// Sets the times and dates of the rows that have a place.
pub(super) fn read(body: &Body, mark: char, recording: &mut Recording) -> Result<(), String> {
    let wanted: Vec<_> = recording.rows.iter().map(|it| it.place.iter().all(|it| it.is_finite())).collect();
    let (mut all, mut fault) = (Vec::new(), None);
    for cells in body.all(Quantity::Time) {
        match read_series(cells, body, &wanted, mark) {
            Ok(series) => all.extend(Some(series).filter(|it| it.known().next().is_some())),
            Err(why) => fault = fault.or(Some(why)),
        }
    }
    if all.iter().any(|it| it.known().all(|it| SERIAL_DAYS.contains(&it))) {
        // Rows at 0, 0 may have no fix, and a flat world may be of any size.
        let placed = recording
            .rows
            .iter()
            .filter(|it| !recording.is_flat && it.place[0].abs() + it.place[1].abs() > 0.0);
        let positions: Vec<_> = placed.map(|it| it.position(true)).collect();
        let length_m = positions.windows(2).map(|it| it[0].distance(it[1])).sum();
        all.iter_mut().for_each(|it| read_serial_days(it, length_m));
    }
    let (days, mut all): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| it.kind == Kind::Days);
    let is_alone = all.iter().filter(|it| it.kind == Kind::Clock).count() == 1;
    for series in &mut all {
        // A local date does not go with the time in UTC beside it.
        let fitting = days.iter().find(|it| it.is_utc == series.is_utc).or(days.first().filter(|_| is_alone));
        if let Some(days) = fitting.filter(|_| series.kind == Kind::Clock) {
            add_days(series, days);
        }
        if let Some(offsets) =
            body.best(Quantity::UtcOffset).filter(|_| series.kind != Kind::Count && !series.is_utc)
        {
            take_off_offsets(series, offsets);
        }
    }
    // A count with no unit is not in seconds if a clock disagrees.
    if let Some(span_s) = all
        .iter()
        .filter(|it| it.kind != Kind::Count)
        .map(Series::span_s)
        .reduce(f64::max)
        .filter(|it| *it > 0.0)
    {
        all.retain(|it| {
            it.kind != Kind::Count
                || it.cells.column.meaning.factor().is_some()
                || it.span_s() < 3.0 * span_s + 60.0
        });
    }
    let rank = |it: &&Series| {
        (Reverse(it.steps()), it.cells.column.meaning.has(Tag::Lesser), it.kind, it.cells.column.place)
    };
    let best = match (all.iter().min_by_key(rank), &fault) {
        (Some(best), None) => best,
        (Some(best), Some(_)) if best.steps() > 0 => best,
        (_, Some(why)) => return Err(why.clone()),
        (None, None) => match days.first() {
            Some(days) if days.steps() + 1 < days.known().count() => {
                let label = &days.cells.column.label;
                return Err(format!(
                    "`{label}` gives only dates, and no column gives the time of day; add one named `time`"
                ));
            }
            Some(days) => days,
            None => return Ok(()),
        },
    };
    let is_local = |it: &Series| !it.is_utc && it.cells.column.meaning.has(Tag::Local);
    let dated = all.iter().filter(|it| it.kind == Kind::Dated);
    let dated = dated.min_by_key(|it| (!it.is_utc, is_local(it), !std::ptr::eq(*it, best)));
    for (at, row) in recording.rows.iter_mut().enumerate() {
        (row.time_s, row.unix_s) = (best.seconds[at], dated.map_or(f64::NAN, |it| it.seconds[at]));
    }
    if let Some(why) = fault.filter(|_| dated.is_none()) {
        recording.notes.push(format!("it has no date, since a column was passed over: {why}"));
    }
    (recording.is_local, recording.time_name) =
        (dated.is_some_and(is_local), best.cells.column.label.clone());
    let mut used: Vec<_> =
        [best.cells].into_iter().chain(best.others.iter().copied()).map(|it| &it.column).collect();
    used.sort_by_key(|it| it.place);
    recording.columns.splice(..0, used.into_iter().map(|it| it.label.clone()));
    Ok(())
}
