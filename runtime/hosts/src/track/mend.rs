//! Mends what loggers leave in their rows, so that each has a place, a later time than the last, and no blanks.

use std::collections::BTreeMap;
use std::fmt;

use super::rows::{Ending, Recording, Row};

/// Times closer than this are the same.
const INSTANT_S: f64 = 1e-6;
/// A leap this far to latitude 0, longitude 0 is a lost fix. No land is nearer to there.
const LEAP_DEG: f64 = 5.0;
/// A doubtful last row is cut if it needs a greater change of speed than this, in each second.
const MOST_M_PER_S2: f64 = 100.0;
/// Rows that share a time and are further apart than this speed allows are of different vehicles.
const MOST_M_PER_S: f64 = 3000.0;

#[derive(Clone, Copy)]
enum Fault {
    NoFix,
    OtherRecording,
    OutOfOrder,
    RepeatedTime,
    Blank,
    Cut,
}

const FAULT_WORDS: [&str; 6] = [
    "skipped with no fix or no time",
    "skipped as part of another recording",
    "skipped as out of order",
    "with a repeated time",
    "with blank cells filled in",
    "skipped as cut short",
];

/// For each fault, how many rows had it and the first one's line.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mended([(usize, u32); FAULT_WORDS.len()]);

impl Mended {
    fn note(&mut self, fault: Fault, line: u32) {
        let (count, first) = &mut self.0[fault as usize];
        (*count, *first) = (*count + 1, if *count == 0 { line } else { line.min(*first) });
    }

    fn keep(&mut self, rows: &mut Vec<Row>, fault: Fault, kept: impl IntoIterator<Item = bool>) {
        let mut kept = kept.into_iter();
        rows.retain(|row| {
            let is_kept = kept.next().unwrap_or(true);
            if !is_kept {
                self.note(fault, row.line);
            }
            is_kept
        });
    }

    pub fn rows(&self) -> usize {
        self.0.iter().map(|it| it.0).sum()
    }
}

impl fmt::Display for Mended {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let each = self.0.iter().zip(FAULT_WORDS).filter(|it| it.0.0 > 0).map(|(&(count, line), words)| {
            format!("{count} {words} ({}line {line})", if count > 1 { "from " } else { "" })
        });
        let rows = if self.rows() == 1 { "row was" } else { "rows were" };
        write!(out, "{} {rows} mended: {}", self.rows(), each.collect::<Vec<_>>().join(", "))
    }
}

/// Leaves at least one row, and counts times from the first. Also gives that one's date.
pub(super) fn mend(recording: &mut Recording) -> Result<(Mended, Option<f64>), String> {
    let (rows, is_geodetic, mut mended) = (&mut recording.rows, !recording.is_flat, Mended::default());
    if rows.is_empty() {
        return Err("it has no rows below its header; add some".into());
    }
    skip_rows_with_no_fix(rows, is_geodetic, &mut mended);
    if rows.is_empty() {
        return Err("none of its rows has both a time and a place, as when a receiver never had a fix; give another log".into());
    }
    match recording.ending {
        Ending::Cut(line) => mended.note(Fault::Cut, line),
        Ending::Doubtful(line)
            if rows[rows.len() - 1].line == line && ends_with_a_leap(rows, is_geodetic) =>
        {
            rows.pop();
            mended.note(Fault::Cut, line);
        }
        _ => {}
    }
    if recording.restarts {
        for at in 1..rows.len() {
            rows[at].part = rows[at - 1].part + u32::from(rows[at].time_s < rows[at - 1].time_s);
        }
    }
    put_in_order(rows, !recording.restarts, &mut mended)?;
    let first_s = rows[0].time_s;
    rows.iter_mut().for_each(|it| it.time_s -= first_s);
    // A zone is about an hour for each 15° of longitude.
    let zone_s = if recording.is_local && is_geodetic { turn_deg(rows[0].place[1]) * 240.0 } else { 0.0 };
    let start_unix_s = rows.iter().map(|it| it.unix_s - it.time_s - zone_s).find(|it| it.is_finite());
    part_repeated_times(rows, is_geodetic, &mut mended)?;
    fill_blanks(rows, &mut mended);
    Ok((mended, start_unix_s))
}

/// The same angle, from −180° to 180°.
fn turn_deg(angle_deg: f64) -> f64 {
    (angle_deg + 180.0).rem_euclid(360.0) - 180.0
}

fn skip_rows_with_no_fix(rows: &mut Vec<Row>, is_geodetic: bool, mended: &mut Mended) {
    let is_whole = |row: &Row| row.time_s.is_finite() && row.place.iter().all(|it| it.is_finite());
    let off_deg = |row: &Row| row.place[0].abs() + row.place[1].abs();
    // A flag that denies every place is not being kept up.
    let trusts_flag = rows.iter().any(|it| is_whole(it) && !it.lacks_fix)
        || rows.iter().all(|it| !is_whole(it) || off_deg(it) == 0.0);
    let kept: Vec<_> = rows.iter().map(|it| is_whole(it) && !(trusts_flag && it.lacks_fix)).collect();
    mended.keep(rows, Fault::NoFix, kept);
    if is_geodetic {
        let (mut kept, mut start) = (vec![true; rows.len()], 0_usize);
        for run in rows.chunk_by(|a, b| off_deg(a) == 0.0 && off_deg(b) == 0.0) {
            let end = start + run.len();
            let neighbours = [start.checked_sub(1).map(|it| &rows[it]), rows.get(end)];
            if off_deg(&run[0]) == 0.0 && neighbours.into_iter().flatten().any(|it| off_deg(it) > LEAP_DEG) {
                kept[start..end].fill(false);
            }
            start = end;
        }
        mended.keep(rows, Fault::NoFix, kept);
    }
}

fn ends_with_a_leap(rows: &[Row], is_geodetic: bool) -> bool {
    let [.., first, second, last] = rows else { return false };
    let velocity = |from: &Row, to: &Row| {
        let climb_m = Some(to.altitude_m - from.altitude_m).filter(|it| it.is_finite()).unwrap_or(0.0);
        let span_s = (to.time_s - from.time_s).abs().max(INSTANT_S);
        (to.position(is_geodetic) - from.position(is_geodetic)).extend(climb_m) / span_s
    };
    let (before_s, last_s) = (second.time_s - first.time_s, last.time_s - second.time_s);
    let change_m_per_s = velocity(first, second).distance(velocity(second, last));
    before_s >= 0.0 && last_s < 0.0 || is_geodetic && change_m_per_s > MOST_M_PER_S2 * last_s.abs().max(1.0)
}

/// `shares_a_clock` is whether the times of different parts can be compared.
fn put_in_order(rows: &mut Vec<Row>, shares_a_clock: bool, mended: &mut Mended) -> Result<(), String> {
    let first_step_back =
        |rows: &[Row]| rows.windows(2).find(|it| it[1].time_s < it[0].time_s).map(|it| it[1].line);
    if first_step_back(rows).is_none() {
        return Ok(());
    } else if shares_a_clock && rows.is_sorted_by(|a, b| a.time_s >= b.time_s) {
        rows.reverse();
        return Ok(());
    }
    join_parts(rows, shares_a_clock, mended);
    let Some(line) = first_step_back(rows) else { return Ok(()) };
    let kept = longest_rising(rows);
    if kept.iter().filter(|it| !**it).count() * 10 > rows.len() {
        return Err(format!(
            "line {line}: its time is not after that of the row before, and over a tenth of the rows are out of order; keep one flight, and sort its rows by time"
        ));
    }
    mended.keep(rows, Fault::OutOfOrder, kept);
    Ok(())
}

/// Keeps the longest part, and those that can go before or after it.
fn join_parts(rows: &mut Vec<Row>, shares_a_clock: bool, mended: &mut Mended) {
    let mut parts: Vec<_> = rows.chunk_by(|a, b| a.part == b.part).collect();
    // A track's shadow on the ground has as many rows as the track.
    parts.sort_by_cached_key(|it| {
        std::cmp::Reverse((it.len(), it.iter().any(|it| it.altitude_m.abs() > 0.0)))
    });
    let mut by_span = BTreeMap::<[i64; 2], &[Row]>::new();
    for part in parts {
        let mut span = [part[0], part[part.len() - 1]].map(|it| (it.time_s / INSTANT_S) as i64);
        span.sort_unstable();
        let overlaps =
            by_span.range(..=span).next_back().is_some_and(|(it, _)| it[1] > span[0] || *it == span)
                || by_span.range(span..).next().is_some_and(|(it, _)| it[0] < span[1]);
        if by_span.is_empty() || shares_a_clock && !overlaps {
            by_span.insert(span, part);
        } else {
            part.iter().for_each(|it| mended.note(Fault::OtherRecording, it.line));
        }
    }
    *rows = by_span.into_values().flatten().copied().collect();
}

/// Marks the most rows that can be kept with no time going back.
fn longest_rising(rows: &[Row]) -> Vec<bool> {
    // For each length, the row that ends such a run soonest.
    let (mut ends, mut previous) = (Vec::<usize>::new(), Vec::with_capacity(rows.len()));
    for (at, row) in rows.iter().enumerate() {
        let length = ends.partition_point(|&it| rows[it].time_s <= row.time_s);
        previous.push(length.checked_sub(1).map(|it| ends[it]));
        match ends.get_mut(length) {
            Some(end) => *end = at,
            None => ends.push(at),
        }
    }
    let mut kept = vec![false; rows.len()];
    std::iter::successors(ends.last().copied(), |&at| previous[at]).for_each(|at| kept[at] = true);
    kept
}

/// Moves rows that repeat a time towards the next time, or leaves them out where there is no room.
fn part_repeated_times(rows: &mut Vec<Row>, is_geodetic: bool, mended: &mut Mended) -> Result<(), String> {
    let is_same_time = |a: &Row, b: &Row| b.time_s < a.time_s + INSTANT_S;
    let values =
        |it: &Row| (it.place.map(f64::to_bits), it.altitude_m.to_bits(), it.attitude_deg.map(f64::to_bits));
    let are_new = rows.windows(2).map(|it| !is_same_time(&it[0], &it[1]) || values(&it[0]) != values(&it[1]));
    let kept: Vec<_> = [true].into_iter().chain(are_new).collect();
    mended.keep(rows, Fault::RepeatedTime, kept);
    let mut gaps_s: Vec<_> = rows
        .windows(2)
        .filter(|it| !is_same_time(&it[0], &it[1]))
        .map(|it| it[1].time_s - it[0].time_s)
        .collect();
    if gaps_s.len() + 1 == rows.len() {
        return Ok(());
    } else if gaps_s.is_empty() {
        return Err(format!(
            "line {}: its time is not after that of the row before, nor is any other; give each row its own",
            rows[1].line
        ));
    }
    // A logger that is faster than its clock writes evenly. Otherwise the distance tells when a row was.
    let (is_even, middle) = (2 * rows.len() > 3 * (gaps_s.len() + 1), (gaps_s.len() - 1) / 2);
    let tick_s = *gaps_s.select_nth_unstable_by(middle, f64::total_cmp).1;
    let leg_m = |it: &[Row]| it[0].position(is_geodetic).distance(it[1].position(is_geodetic));
    let (mut parted, mut start, mut leaps) = (Vec::<Row>::with_capacity(rows.len()), 0, Vec::new());
    for run in rows.chunk_by(is_same_time) {
        parted.push(run[0]);
        let with_next = rows.get(start..=start + run.len()).filter(|_| run.len() > 1);
        start += run.len();
        let Some(with_next) = with_next else {
            run[1..].iter().for_each(|it| mended.note(Fault::RepeatedTime, it.line));
            continue;
        };
        let (next_s, whole_m) = (with_next[run.len()].time_s, with_next.windows(2).map(leg_m).sum::<f64>());
        let (gap_s, mut gone_m) = (next_s - run[0].time_s, 0.0);
        for (at, pair) in (1_u32..).zip(run.windows(2)) {
            gone_m += leg_m(pair);
            let delay_s = if is_even {
                gap_s.min(tick_s) * f64::from(at) / run.len() as f64
            } else {
                gap_s * gone_m / whole_m
            };
            let time_s = run[0].time_s + delay_s;
            if time_s >= parted[parted.len() - 1].time_s + INSTANT_S && time_s + INSTANT_S <= next_s {
                parted.push(Row { time_s, is_mended: true, ..pair[1] });
            }
            leaps.extend((leg_m(pair) * run.len() as f64 > MOST_M_PER_S * gap_s).then_some(pair[1].line));
            mended.note(Fault::RepeatedTime, pair[1].line);
        }
    }
    if leaps.len() * 4 > rows.len() {
        return Err(format!(
            "line {}: rows with the same time are far apart, as if of several vehicles; keep the rows of one",
            leaps[0]
        ));
    }
    *rows = parted;
    Ok(())
}

/// In a straight line between the values on either side, or level before the first and after the last.
fn fill_blanks(rows: &mut [Row], mended: &mut Mended) {
    type Value = fn(&mut Row) -> &mut f64;
    // Each with whether it is an angle, and whether a blank is worth telling of.
    let values: [(Value, bool, bool); 5] = [
        (|it| &mut it.altitude_m, false, true),
        (|it| &mut it.attitude_deg[0], true, true),
        (|it| &mut it.attitude_deg[1], false, true),
        (|it| &mut it.attitude_deg[2], true, true),
        (|it| &mut it.variation_deg, true, false),
    ];
    for (value, is_angle, is_told) in values {
        let (mut before, mut start) = (None::<(f64, f64)>, 0);
        for end in 0..=rows.len() {
            let after = rows.get_mut(end).map(|it| (it.time_s, *value(it)));
            if after.is_some_and(|it| it.1.is_nan()) {
                continue;
            }
            let Some(((from_s, from), (to_s, to))) = before.or(after).zip(after.or(before)) else { break };
            let change = if is_angle { turn_deg(to - from) } else { to - from };
            for row in &mut rows[start..end] {
                *value(row) = from + change * (row.time_s - from_s) / (to_s - from_s).max(INSTANT_S);
                if is_told && !std::mem::replace(&mut row.is_mended, true) {
                    mended.note(Fault::Blank, row.line);
                }
            }
            (before, start) = (after, end + 1);
        }
    }
}
