//! The links' part in each frame, live or from a recording.

use std::sync::Arc;
use std::time::Duration;

use bevy_ecs::prelude::*;
use eyepoint_frame::{Changes, Exit, FrameNotes, NextFrame, Options, Stepping};
use eyepoint_profiling::{HostRecord, Span, Stopwatch, now_s};
use eyepoint_scenegraph::{Error, ErrorKind, Frame, Views};

use super::cadence::Cadence;
use super::peer::Peer;
use super::reception::{Reception, SAME_FRAME_S, Times};
use super::recording::{MOST_LINKS, Writer};
use super::replay::{Body, Replay};
use super::socket::{Batch, MOST_BYTES, MOST_DATAGRAMS, Socket};
use super::{HostState, Link, Protocol};

/// A run with a fixed step has no retrace to make, so it can wait this long.
const FIXED_STEP_PATIENCE_S: f64 = 1.0;
const MOST_PATIENCE_S: f64 = 0.1;
/// More than this from a host on its own clock is left for the wait before the next frame, so that a late burst
/// cannot stretch Pre-Cull, and with it every frame's lead.
const MOST_LATE_BYTES: usize = 16 << 10;

/// By name.
type Actors = Vec<(&'static str, Body)>;

struct Live {
    socket: Socket,
    peer: Peer,
    cadence: Cadence,
    batch: Batch,
    message: Vec<u8>,
    writer: Option<Arc<Writer>>,
    wait: Span,
}

enum Source {
    Live(Box<Live>),
    Replay(Replay),
}

struct Session {
    reception: Reception,
    source: Source,
    stepping: Stepping,
    is_taken_late: bool,
}

/// All of a run's links, in the order in which they were added.
#[derive(Default)]
pub(crate) struct Sessions {
    all: Vec<Session>,
    /// They share one recording.
    writer: Option<Arc<Writer>>,
    /// Whether the run ends with its replay.
    ends_with_replay: bool,
}

impl Sessions {
    /// Returns the actors to start.
    pub fn open(
        &mut self,
        link: &Link,
        protocol: Box<dyn Protocol>,
        options: &Options,
        world: &mut World,
    ) -> Result<Actors, Error> {
        let invalid = |why: &str| ErrorKind::InvalidArgument.error(why);
        link.check().map_err(|why| invalid(&why))?;
        if self.all.iter().any(|it| it.reception.is_host && link.is_host) {
            return Err(invalid(
                "a run can have one link to a host; make any other with `Link::beside_the_host`",
            ));
        } else if self.all.len() == MOST_LINKS
            || self.all.iter().any(|it| it.reception.protocol.name() == protocol.name())
        {
            return Err(invalid("a run can have 16 links, each with a protocol of another name"));
        }
        let (mut link, mut actors) = (link.clone(), Actors::new());
        let source = match (&options.replay, &options.record_host) {
            (Some(_), Some(_)) => {
                return Err(invalid("a run cannot both replay a host and record one; choose one"));
            }
            (Some(path), None) => {
                let (replay, read) = Replay::open(path, protocol.name(), &link, self.all.is_empty())
                    .map_err(|why| ErrorKind::of_file(path).error(why))?;
                actors.push(("replay", read));
                self.ends_with_replay = options.frames.is_none();
                Source::Replay(replay)
            }
            (None, path) => {
                let (socket, drain) = Socket::bind(&link).map_err(|why| ErrorKind::Network.error(why))?;
                link.listen.set_port(socket.address().unwrap_or(link.listen).port());
                actors.push(("host socket", Box::new(drain)));
                if let Some(writer) = &self.writer {
                    writer.add_link(protocol.name());
                } else if let Some(path) = path {
                    let (writer, write) = Writer::create(path, protocol.name(), world.resource());
                    self.writer = Some(writer.into());
                    actors.push(("host recorder", Box::new(write)));
                }
                let (cadence, (batch, message, wait)) = (Cadence::new(link.synchronous), Default::default());
                Source::Live(Box::new(Live {
                    socket,
                    peer: Peer::new(&link),
                    cadence,
                    batch,
                    message,
                    writer: self.writer.clone(),
                    wait,
                }))
            }
        };
        let reception = Reception::new(&link, protocol, world);
        if let Source::Live(_) = source {
            log::info!("{}: listening on {}", reception.subject, link.listen);
            if let Some(reply) =
                link.reply.filter(|it| it.ip().is_unspecified() && link.synchronous != Some(false))
            {
                log::info!(
                    "{}: one on another machine is answered once it has spoken; if it waits to be asked, give `reply = \"ADDRESS:{}\"`",
                    reception.subject,
                    reply.port()
                );
            }
        }
        self.all.push(Session {
            reception,
            source,
            stepping: Stepping::of(options),
            is_taken_late: link.is_taken_late,
        });
        Ok(actors)
    }

    pub fn has_late_link(&self) -> bool {
        self.all.iter().any(|it| it.is_taken_late)
    }

    fn replays(&self) -> impl Iterator<Item = &Replay> + Clone {
        self.all
            .iter()
            .filter_map(|it| if let Source::Replay(replay) = &it.source { Some(replay) } else { None })
    }

    /// Fails the run if what is replayed has nothing for any link.
    pub fn start(&mut self, world: &mut World, _: NextFrame) {
        if let Some(why) = self
            .replays()
            .next()
            .and_then(|it| it.mismatch.as_ref())
            .filter(|_| self.replays().all(|it| it.mismatch.is_some()))
        {
            world.resource_mut::<Exit>().fail(ErrorKind::InvalidFile.error(why));
        }
    }

    pub fn take_early(&mut self, world: &mut World, frame: NextFrame) {
        self.all.iter_mut().for_each(|it| it.take_early(world, frame));
    }

    pub fn ask(&mut self, world: &mut World, frame: NextFrame) {
        self.all.iter_mut().for_each(|it| it.ask(world, frame.period_s));
    }

    pub fn take(&mut self, world: &mut World, frame: NextFrame) {
        self.all.iter_mut().for_each(|it| it.take(world, frame));
        if let Some(writer) = &self.writer {
            world.resource::<Changes>().made.iter().for_each(|it| writer.add_change(frame.time_s, it));
        }
        if self.ends_with_replay && self.replays().all(Replay::has_ended) {
            world.resource_mut::<Exit>().request();
        }
    }

    /// The frame's record has the host's times, and the counts of all.
    pub fn pose(&mut self, world: &mut World, _: NextFrame) {
        puffin::profile_scope!("host's entities");
        let mut sum = HostRecord::default();
        for Session { reception, .. } in &mut self.all {
            let own = reception.pose(world);
            let other;
            (sum, other) = if reception.is_host { (own, sum) } else { (sum, own) };
            (sum.early_s, sum.datagrams) = (sum.early_s + other.early_s, sum.datagrams + other.datagrams);
            (sum.refused, sum.skipped) =
                (sum.refused.saturating_add(other.refused), sum.skipped.saturating_add(other.skipped));
        }
        world.resource_mut::<FrameNotes>().host = Some(sum);
    }

    pub fn take_late(&mut self, world: &mut World, frame: NextFrame) {
        for session in
            self.all.iter_mut().filter(|it| it.is_taken_late && matches!(it.source, Source::Live(_)))
        {
            session.take(world, frame);
            session.reception.protocol.update(world);
        }
        // That makes their cameras be fixed again.
        drop(world.resource_mut::<Views>().iter_mut());
    }

    pub fn finish_frame(&mut self, world: &mut World, _: NextFrame) {
        self.all.iter_mut().for_each(|it| it.reception.protocol.finish_frame(world));
    }
}

impl Session {
    /// Sends the frame's message, and gives a synchronous host some time to answer.
    pub fn ask(&mut self, world: &World, period_s: f64) {
        let Self {
            reception: Reception { protocol, following, status, .. }, source: Source::Live(live), ..
        } = self
        else {
            return;
        };
        puffin::profile_scope!("host's answer");
        let (stopwatch, frame) = (Stopwatch::start(), world.resource::<Frame>());
        live.message.clear();
        protocol.write_message(&mut live.message);
        if let Some(reply) = live.peer.reply().filter(|_| !live.message.is_empty()) {
            let is_live = status.state == HostState::Live;
            live.cadence.ask(now_s());
            if let Err(cause) = live.socket.send(&live.message, reply) {
                following.warnings.add(frame.time_s, format_args!("cannot send to {reply}: {cause}"));
            }
            let is_declared = live.cadence.is_declared();
            if live.cadence.is_synchronous() && (is_live || is_declared && self.stepping.waits_for_data()) {
                // Less than a frame, or a host on its own clock would always seem to answer.
                let patience_s =
                    (frame.delta_s.max(period_s) * if is_declared { 1.0 } else { 0.5 }).min(MOST_PATIENCE_S);
                let patience_s =
                    if self.stepping.waits_for_data() { FIXED_STEP_PATIENCE_S } else { patience_s };
                live.socket.wait_for(Duration::from_secs_f64(patience_s), |received, bytes| {
                    live.peer.check(received.sender, received.arrival_s).is_ok() && protocol.is_answer(bytes)
                });
            }
        }
        live.wait = stopwatch.stop();
    }

    /// Whether datagrams may come between frames.
    fn hears_early(&self) -> bool {
        matches!(&self.source, Source::Live(live) if self.stepping.follows_clock() && !live.cadence.is_synchronous())
    }

    /// Applies the datagrams of a host on its own clock while the app thread waits, so that they cost Pre-Cull nothing.
    pub fn take_early(&mut self, world: &mut World, frame: NextFrame) {
        let (true, Source::Live(live)) = (self.hears_early(), &mut self.source) else { return };
        world.resource_mut::<FrameNotes>().is_polling = true;
        let start_s = now_s();
        live.deliver(&mut self.reception, world, frame, true, usize::MAX);
        self.reception.following.record.early_s += now_s() - start_s;
    }

    /// Applies the rest, as Pre-Cull begins.
    pub fn take(&mut self, world: &mut World, frame: NextFrame) {
        let most_bytes = if self.hears_early() { MOST_LATE_BYTES } else { usize::MAX };
        match &mut self.source {
            Source::Live(live) => {
                let now = NextFrame { wake_s: now_s(), ..frame };
                live.deliver(&mut self.reception, world, now, self.stepping.follows_clock(), most_bytes);
            }
            Source::Replay(replay) => {
                replay.deliver(&mut self.reception, world, frame.time_s, self.stepping.waits_for_data())
            }
        }
    }
}

impl Live {
    /// Unless the run `is_timed` by the clock, datagrams arrive at the frame that takes them.
    fn deliver(
        &mut self,
        reception: &mut Reception,
        world: &mut World,
        frame: NextFrame,
        is_timed: bool,
        most_bytes: usize,
    ) {
        self.socket.collect(&mut self.batch, most_bytes);
        puffin::profile_scope_if!(self.batch.iter().len() > 0, "host's datagrams");
        let after_the_last_s = (world.resource::<Frame>().time_s + 2.0 * SAME_FRAME_S).min(frame.time_s);
        for (received, bytes) in self.batch.iter() {
            if let Err(why) = self.peer.check(received.sender, received.arrival_s) {
                let (count, sender) = (bytes.len(), received.sender);
                reception
                    .following
                    .warnings
                    .add(frame.time_s, format_args!("refused {count} bytes from {sender}: {why}"));
                reception.following.record.refused += 1;
                continue;
            }
            let is_synchronous = self.cadence.is_synchronous();
            let age_s =
                if is_synchronous || !is_timed { 0.0 } else { (frame.wake_s - received.arrival_s).max(0.0) };
            let times = Times {
                arrival_s: frame.time_s + if is_timed { received.arrival_s - frame.display_s } else { 0.0 },
                due_s: (frame.time_s - age_s).max(after_the_last_s),
                is_synchronous,
                ends_silence: reception.status.state == HostState::Quiet,
            };
            if reception.take(world, bytes, times, received.sender) {
                self.peer.heed(received.sender, received.arrival_s);
                self.cadence.hear(received.arrival_s);
                if is_synchronous && !self.cadence.is_synchronous() {
                    log::info!(
                        "{} host: it keeps its own time, so frames do not wait for it",
                        reception.protocol.name()
                    );
                }
                reception.following.record.arrival_s = Some(received.arrival_s);
                self.writer.iter().for_each(|writer| writer.add(reception.following.link, times, bytes));
            }
        }
        let following = &mut reception.following;
        if self.batch.dropped > 0 {
            let (count, most_mib) = (self.batch.dropped, MOST_BYTES >> 20);
            following.warnings.add(frame.time_s, format_args!("dropped {count} datagrams beyond the limit of {MOST_DATAGRAMS}, or {most_mib} MiB, a frame"));
        }
        following.record.refused = following.record.refused.saturating_add(self.batch.dropped);
        following.record.wait = self.wait;
        reception.status.is_synchronous = self.cadence.is_synchronous();
    }
}
