//! Gives datagrams to a protocol, wherever they come from, and keeps count of how they came.

use std::fmt::Display;

use bevy_ecs::prelude::*;
use eyepoint_profiling::HostRecord;
use eyepoint_scenegraph::Frame;

use super::clock::HostClock;
use super::losses::Losses;
use super::motion::{Horizon, Movers, pose_all};
use super::order::Order;
use super::status::{RateLimitedLog, show_banner};
use super::{Datagram, HostState, HostStatus, Link, LinkStatuses, Protocol, Smoothing};

/// Times since it must be finite in f32.
const LONG_AGO_S: f64 = -1e9;

/// A replay's frames fall on the recorded ones only to within rounding.
pub(super) const SAME_FRAME_S: f64 = 0.0001;

/// A limit is often a whole number of frames, and rounding must not decide on which side of it a frame falls.
pub(super) fn is_over(wait_s: f64, limit_s: f64) -> bool {
    wait_s > limit_s + SAME_FRAME_S
}

/// All that is known of a datagram besides its bytes, in the frames' time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Times {
    pub arrival_s: f64,
    /// Frames from this time on show it.
    pub due_s: f64,
    pub is_synchronous: bool,
    /// Whether the frame before had found the host quiet.
    pub ends_silence: bool,
}

/// The host's clock and its faults.
pub(super) struct Following {
    /// Its place among the run's links.
    pub link: u8,
    /// Whether it has placed anything.
    pub has_movers: bool,
    pub smoothing: Smoothing,
    pub horizon: Horizon,
    pub warnings: RateLimitedLog,
    /// Of this frame so far.
    pub record: HostRecord,
    pub order: Order,
    losses: Losses,
    clock: HostClock,
    /// The clock's latest instant. A synchronous host's is not used, but still tells of loss.
    recovered_s: f64,
    last_arrival_s: Option<f64>,
    /// The last few times between the host's frames.
    steps_s: [f64; 5],
}

impl Following {
    /// Returns the datagram's instant.
    pub fn hear(&mut self, times: Times, host_time_s: Option<f64>, sequence: Option<u32>) -> f64 {
        let recovered_s = self.clock.instant_s(times.arrival_s, host_time_s, sequence);
        if self.clock.is_too_slow() && !times.is_synchronous {
            self.warnings.add(
                times.due_s,
                "its timestamps run at under a fifth of real time, and are ignored; check their unit",
            );
        }
        let instant_s = if times.is_synchronous { times.due_s } else { recovered_s };
        let step_s = recovered_s - self.recovered_s;
        sequence.inspect(|&it| self.losses.hear(it, times.due_s));
        if let Some(last_s) = self.last_arrival_s.replace(times.arrival_s) {
            self.record.gap_s = self.record.gap_s.max(times.arrival_s - last_s);
            let mut sorted_s = self.steps_s;
            let usual_s = *sorted_s.select_nth_unstable_by(2, f64::total_cmp).1;
            let is_counted_by_time = sequence.is_none() && self.clock.is_settled();
            let steps = if is_counted_by_time { (step_s / usual_s).round() } else { 1.0 };
            // A greater leap is a host that has started again.
            self.record.lost +=
                if (2.0..=1000.0).contains(&steps) && step_s < 1.0 { steps as u32 - 1 } else { 0 };
            if step_s > 0.0 {
                self.steps_s.rotate_left(1);
                self.steps_s[4] = step_s;
            }
        }
        // One that was overtaken on the way moves nothing back.
        let was_overtaken =
            (-0.25..0.0).contains(&step_s) && recovered_s < times.arrival_s && !times.is_synchronous;
        if !was_overtaken {
            (self.horizon.heard_s, self.recovered_s) = (instant_s, recovered_s);
        }
        self.horizon.due_s = times.due_s;
        instant_s
    }
}

pub(crate) struct Reception {
    pub(super) protocol: Box<dyn Protocol>,
    pub(super) following: Following,
    pub(super) status: HostStatus,
    /// What the log calls it.
    pub(super) subject: String,
    pub(super) is_host: bool,
    has_banner: bool,
    /// In a replay: the recorded run did not find the host quiet here, however long its frames took.
    pub(super) is_known_live: bool,
    movers: Movers,
    /// Limits the lines about the host's coming and going.
    news: RateLimitedLog,
    /// The message that is being applied again.
    repeated: Vec<u8>,
}

impl Reception {
    pub fn new(link: &Link, protocol: Box<dyn Protocol>, world: &mut World) -> Self {
        let (status, subject) = (
            HostStatus::waiting_on(link.listen),
            format!("{}{}", protocol.name(), if link.is_host { " host" } else { "" }),
        );
        if link.is_host {
            world.insert_resource(status.clone());
        }
        let all = &mut world.get_resource_or_init::<LinkStatuses>().into_inner().0;
        all.push((protocol.name().to_owned(), status.clone()));
        let following = Following {
            link: all.len() as u8 - 1,
            has_movers: false,
            smoothing: link.smoothing,
            horizon: Horizon { heard_s: LONG_AGO_S, due_s: LONG_AGO_S, limit_s: link.prediction_limit_s },
            warnings: RateLimitedLog::new(&subject, log::Level::Warn),
            record: HostRecord::default(),
            order: Order::default(),
            losses: Losses::default(),
            clock: HostClock::default(),
            recovered_s: f64::MIN,
            last_arrival_s: None,
            steps_s: [f64::INFINITY; 5],
        };
        let news = RateLimitedLog::new(&subject, log::Level::Info);
        Self {
            protocol,
            following,
            status,
            subject,
            is_host: link.is_host,
            has_banner: link.banner,
            is_known_live: false,
            movers: QueryState::new(world),
            news,
            repeated: Vec::new(),
        }
    }

    /// False if the protocol refuses it.
    pub fn take(&mut self, world: &mut World, bytes: &[u8], times: Times, sender: impl Display) -> bool {
        self.repeat(world, times.due_s, false);
        let mut datagram = Datagram::new(bytes, times, &mut self.following);
        match self.protocol.receive(&mut datagram, world) {
            Ok(()) => {
                // The many senders of an exercise have no one clock to recover.
                if self.is_host {
                    datagram.instant_s();
                }
                (self.following.horizon.due_s, self.following.last_arrival_s) =
                    (times.due_s, Some(times.arrival_s));
                self.following.record.datagrams += 1;
                self.repeat(world, times.due_s, false);
                true
            }
            Err(why) => {
                datagram.warn(format_args!("refused {} bytes from {sender}: {why}", bytes.len()));
                self.following.record.refused += 1;
                false
            }
        }
    }

    /// Applies again the messages that came before their turn.
    fn repeat(&mut self, world: &mut World, time_s: f64, is_frame: bool) {
        while let Some((turn, times, instant_s)) =
            self.following.order.next_repeat(time_s, is_frame, &mut self.repeated)
        {
            let mut datagram =
                Datagram::repeated(&self.repeated, times, turn, instant_s, &mut self.following);
            // It has been accepted once.
            let _ = self.protocol.receive(&mut datagram, world);
        }
    }

    /// Call in each frame, after its datagrams.
    pub fn pose(&mut self, world: &mut World) -> HostRecord {
        let time_s = world.resource::<Frame>().time_s;
        self.repeat(world, time_s, true);
        let following = &mut self.following;
        following.record.lost += following.losses.take_overdue(time_s);
        self.protocol.update(world);
        if following.has_movers {
            pose_all(
                &mut self.movers,
                world,
                (following.link, time_s),
                &following.horizon,
                following.smoothing,
            );
        }
        let (mut record, silence_s) =
            (std::mem::take(&mut following.record), time_s - following.horizon.due_s);
        let state = match following.last_arrival_s {
            None => HostState::Waiting,
            Some(_) if is_over(silence_s, following.horizon.limit_s) && !self.is_known_live => {
                HostState::Quiet
            }
            Some(_) => HostState::Live,
        };
        let status = &mut self.status;
        match (std::mem::replace(&mut status.state, state), state) {
            (HostState::Waiting, HostState::Live) => log::info!("{}: heard", self.subject),
            _ if !self.is_host => {}
            (HostState::Live, HostState::Quiet) => {
                record.gap_s = record.gap_s.max(silence_s);
                self.news.add(time_s, "gone quiet, so the picture holds still");
            }
            (HostState::Quiet, HostState::Live) => self.news.add(time_s, "heard again"),
            _ => {}
        }
        status.count(&record);
        world.resource_mut::<LinkStatuses>().0[usize::from(following.link)].1.clone_from(status);
        if self.is_host {
            world.resource_mut::<HostStatus>().clone_from(status);
        }
        if self.has_banner {
            show_banner(world, &self.subject, state);
        }
        record
    }
}
