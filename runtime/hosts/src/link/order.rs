//! Puts a host's numbered messages back in order, without making the picture wait for them.
//!
//! Each message is applied as it comes. When one comes late, those that overtook it are applied again after it.
//! What cannot be undone that way, such as destroying an entity, waits while an earlier message is missing.

use std::collections::VecDeque;

use super::reception::{Times, is_over};

/// A message is waited for, or kept in case an earlier one comes, until more than this many have followed it and
/// this long has passed.
const MOST_OVERTAKERS: usize = 3;
const WAIT_S: f64 = 0.1;
/// The wait ends after this long, however few have followed.
const LONGEST_WAIT_S: f64 = 0.5;
const MOST_KEPT: usize = 1024;
const MOST_KEPT_BYTES: usize = 4 << 20;
/// Beyond this in one frame, messages are applied again only once more, as the frame begins.
const MOST_REPEATED_BYTES: usize = 8 << 20;
/// After this many gaps that nothing came to fill, the host skips numbers or the network only loses them.
const MOST_UNFILLED_GAPS: u8 = 3;
/// A host has started again if its numbers leap farther ahead or behind, or stay behind for this many messages.
pub(super) const MOST_AHEAD: i64 = 1000;
const MOST_BEHIND: i64 = 64;
const MOST_TOO_LATE: u8 = 3;
/// So has one that goes back to a used number after the first of these silences, or goes back at all after the second.
const RESTART_SILENCES_S: [f64; 2] = [0.25, 3.0];

/// How a message is to be applied.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Turn {
    /// An earlier one is missing, so what cannot be undone must wait. It will be applied again.
    pub is_early: bool,
    /// It has been applied before, so what must happen only once has happened.
    pub is_repeat: bool,
}

struct Message {
    /// Its number, without wraps or restarts.
    place: i64,
    bytes: Vec<u8>,
    times: Times,
    instant_s: f64,
}

#[derive(Default)]
pub(super) struct Order {
    /// The latest, by place.
    kept: VecDeque<Message>,
    kept_bytes: usize,
    /// How many of those have been applied in full, and how many since any before them was.
    settled: usize,
    current: usize,
    /// The number of the last of them.
    newest: u32,
    /// The place of the latest that is not kept.
    forgotten: Option<i64>,
    last_due_s: f64,
    unfilled_gaps: u8,
    too_late: u8,
    repeated_bytes: usize,
    spare: Vec<Vec<u8>>,
}

impl Order {
    /// Also returns its instant. `None` if the message is a copy, or too late to be put in its place.
    pub fn admit(
        &mut self,
        number: u32,
        bytes: &[u8],
        times: Times,
        mut instant_s: f64,
    ) -> Option<(Turn, f64)> {
        let place = self.place_of(number, bytes, times.due_s)?;
        let at = self.kept.partition_point(|it| it.place <= place);
        if at == self.kept.len() {
            self.newest = number;
        } else {
            (self.unfilled_gaps, instant_s) = (0, instant_s.max(self.least_instant_s(at, place)));
        }
        let mut copy = self.spare.pop().unwrap_or_default();
        copy.extend_from_slice(bytes);
        self.kept.insert(at, Message { place, bytes: copy, times, instant_s });
        self.kept_bytes += bytes.len();
        self.settled = self.settled.min(at);
        let is_early = self.settled < at || !self.settle(times.due_s);
        self.current = if self.current >= at { at + 1 } else { self.current };
        Some((Turn { is_early, is_repeat: false }, instant_s))
    }

    fn place_of(&mut self, number: u32, bytes: &[u8], due_s: f64) -> Option<i64> {
        let silence_s = due_s - std::mem::replace(&mut self.last_due_s, due_s);
        let Some(newest) = self.kept.back().map(|it| it.place) else { return Some(0) };
        let step = i64::from(number.wrapping_sub(self.newest) as i32);
        let (place, too_late) = (newest + step, std::mem::take(&mut self.too_late) + 1);
        if (0..=MOST_AHEAD).contains(&step) {
            return Some(place);
        }
        let mut alike = self.kept.iter().filter(|it| it.place == place);
        let is_in_reach = self.forgotten.is_none_or(|it| place >= it) && step.abs() <= MOST_AHEAD;
        let is_new = is_in_reach && alike.clone().next().is_none();
        if silence_s > RESTART_SILENCES_S[usize::from(is_new)]
            || !is_in_reach && (step.abs() > MOST_BEHIND || too_late == MOST_TOO_LATE)
        {
            // So far ahead that it is no gap.
            return Some(newest + 4 * MOST_AHEAD);
        }
        self.too_late = if is_in_reach { 0 } else { too_late };
        (is_in_reach && !alike.any(|it| it.bytes == bytes)).then_some(place)
    }

    /// Settles the next message, unless one before it is still waited for.
    fn settle(&mut self, time_s: f64) -> bool {
        let before = self.settled.checked_sub(1).map(|at| self.kept[at].place);
        let follows_a_gap =
            before.is_some_and(|it| (2..=MOST_AHEAD).contains(&(self.kept[self.settled].place - it)));
        if follows_a_gap && self.unfilled_gaps < MOST_UNFILLED_GAPS {
            let waiting = self.kept.range(self.settled..);
            let waited_s = waiting.clone().map(|it| time_s - it.times.due_s).fold(0.0, f64::max);
            let most_s = if waiting.len() > MOST_OVERTAKERS { WAIT_S } else { LONGEST_WAIT_S };
            if !is_over(waited_s, most_s) && !self.is_full() {
                return false;
            }
            self.unfilled_gaps += 1;
        }
        self.settled += 1;
        true
    }

    /// A message's poses must win over those before it, whatever the clock made of their arrivals.
    fn least_instant_s(&self, at: usize, place: i64) -> f64 {
        let before = at.checked_sub(1).map(|it| &self.kept[it]);
        before.filter(|it| place - it.place <= MOST_AHEAD).map_or(f64::MIN, |it| it.instant_s)
    }

    fn is_full(&self) -> bool {
        self.kept.len() > MOST_KEPT || self.kept_bytes > MOST_KEPT_BYTES
    }

    /// Whether an earlier message is waited for.
    pub fn is_waiting(&self) -> bool {
        self.settled < self.kept.len()
    }

    /// The next message to apply again. `bytes` gets a copy of it.
    pub fn next_repeat(
        &mut self,
        time_s: f64,
        is_frame: bool,
        bytes: &mut Vec<u8>,
    ) -> Option<(Turn, Times, f64)> {
        let may_repeat = is_frame || self.repeated_bytes < MOST_REPEATED_BYTES || self.is_full();
        let is_settled = may_repeat && self.is_waiting() && self.settle(time_s);
        if !is_settled && (!may_repeat || self.current == self.kept.len()) {
            self.repeated_bytes = if is_frame { 0 } else { self.repeated_bytes };
            self.forget(time_s);
            return None;
        }
        let at = if is_settled { self.settled - 1 } else { self.current };
        let least_s = self.least_instant_s(at, self.kept[at].place);
        let message = &mut self.kept[at];
        message.instant_s = message.instant_s.max(least_s);
        bytes.clone_from(&message.bytes);
        // Even an empty one takes time.
        (self.current, self.repeated_bytes) = (at + 1, self.repeated_bytes + bytes.len() + 256);
        Some((Turn { is_early: !is_settled, is_repeat: true }, message.times, message.instant_s))
    }

    /// The last that is settled stays, to show whether a gap follows it.
    fn forget(&mut self, time_s: f64) {
        while self.settled > 1
            && (self.is_full()
                || self.settled > MOST_OVERTAKERS + 1 && time_s - self.kept[0].times.due_s > WAIT_S)
            && let Some(Message { place, mut bytes, .. }) = self.kept.pop_front()
        {
            (self.settled, self.current) = (self.settled - 1, self.current - 1);
            (self.forgotten, self.kept_bytes) = (Some(place), self.kept_bytes - bytes.len());
            bytes.clear();
            self.spare.push(bytes);
        }
    }
}
