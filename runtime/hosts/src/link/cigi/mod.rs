//! CIGI 3.0 to 3.3: modes, and which part takes each packet. `docs/cigi.md` says what is assumed.

mod animations;
mod budget;
mod by_id;
mod database;
mod entities;
mod lights;
mod outbox;
mod ownship_watch;
mod parts;
mod placement;
mod requests;
mod responses;
mod sensors;
mod sights;
mod views;
mod weather;
mod wire;

use std::collections::HashSet;
use std::io::Write;

use bevy_ecs::prelude::*;
use database::Database;
use entities::Entities;
pub use entities::EntityType;
use eyepoint_profiling::now_s;
use eyepoint_scenegraph::{Frame, Pose};
pub use lights::LightComponent;
use outbox::Outbox;
use ownship_watch::OwnshipWatch;
use requests::Requests;
use responses::Responder;
use sensors::Sensors;
use views::HostViews;
use weather::Weather;
use wire::{Fault, Outgoing, Packet};

use super::{Datagram, Protocol};

/// The protocol's name, in messages and recordings.
pub const NAME: &str = "CIGI";
const TICKS_A_SECOND: f64 = 1e5;
const STANDBY: u8 = 0;
const DEBUG: u8 = 2;
const MOST_MESSAGES_A_FRAME: usize = 16;

pub(super) fn is_likely(bytes: &[u8]) -> bool {
    matches!(bytes, [1, 16 | 24, 3, ..])
}

/// What a scene gives the host to work with.
pub struct Stage {
    /// The id of the entity that carries the cab.
    pub ownship: u16,
    /// The ownship, and then what the scene attaches to it.
    pub aboard: Vec<Entity>,
    /// Relative to the ownship.
    pub eye: Pose,
    /// The entity types, each with its number.
    pub types: Vec<(u16, EntityType)>,
    /// The lights that it can dim.
    pub lights: Vec<LightComponent>,
    /// Whether entities are smoothed whatever the host's extrapolation flags say.
    pub always_smooths: bool,
}

/// Why a packet did not do all that it asked.
enum Shortfall {
    Faulty(Fault),
    /// The rest of it was applied.
    Unsupported(&'static str),
}

impl From<Fault> for Shortfall {
    fn from(fault: Fault) -> Self {
        Self::Faulty(fault)
    }
}

type Outcome = Result<(), Shortfall>;

/// How the host speaks, and so how it is spoken to.
#[derive(Clone, Copy, PartialEq)]
struct Dialect {
    is_big_endian: bool,
    minor: u8,
}

/// The image generator's end of CIGI 3.3.
pub struct Cigi {
    mode: u8,
    frame: u32,
    database: Database,
    /// The host's last timestamp, and the same without its wraps.
    ticks: (u32, i64),
    always_smooths: bool,
    entities: Entities,
    lights: Vec<LightComponent>,
    views: HostViews,
    sensors: Sensors,
    weather: Weather,
    requests: Requests,
    responder: Responder,
    outbox: Outbox,
    ownship_watch: OwnshipWatch,
    /// Whether the log has said that packets come in this Reset/Standby, and that requests are falling behind.
    has_named_standby: bool,
    has_named_backlog: bool,
    messages: Vec<(u8, &'static str, &'static str)>,
    named: HashSet<(u8, &'static str)>,
}

impl Cigi {
    /// Ready for a host's first message.
    pub fn new(stage: Stage, world: &mut World) -> Self {
        world.init_resource::<eyepoint_scenegraph::Earth>();

        Self {
            mode: STANDBY,
            frame: 0,
            database: Database::default(),
            ticks: (0, 0),
            always_smooths: stage.always_smooths,
            entities: Entities::new(stage.ownship, stage.aboard, stage.types, world),
            lights: stage.lights,
            views: HostViews::new(stage.eye, stage.ownship, world),
            sensors: Sensors::new(world),
            weather: Weather::default(),
            requests: Requests::default(),
            responder: Responder::new(world),
            outbox: Outbox::new(Dialect { is_big_endian: true, minor: 3 }),
            ownship_watch: OwnshipWatch::default(),
            has_named_standby: false,
            has_named_backlog: false,
            messages: Vec::new(),
            named: HashSet::new(),
        }
    }

    fn reset(&mut self, world: &mut World) {
        self.entities.reset(world);
        self.lights.iter().for_each(|it| it.reset(world));
        self.views.reset();
        self.sensors.reset(world);
        self.weather.reset(world);
        self.requests.clear();
        self.outbox.clear();
        (self.ownship_watch, self.has_named_standby) = Default::default();
    }

    /// Gives the message's number and time.
    fn stamp(&mut self, packet: Packet, datagram: &mut Datagram) {
        datagram.set_sequence(packet.u32(8));
        if packet.bit(4, 2) {
            let ticks = packet.u32(12);
            self.ticks =
                (ticks, self.ticks.1.wrapping_add(i64::from(ticks.wrapping_sub(self.ticks.0) as i32)));
            datagram.set_host_time_s(self.ticks.1 as f64 / TICKS_A_SECOND);
        }
    }

    fn control(&mut self, packet: Packet, datagram: &mut Datagram, world: &mut World) {
        let dialect = Dialect { is_big_endian: packet.is_big_endian, minor: packet.bits(4, 4, 4).min(3) };
        if std::mem::replace(&mut self.outbox.dialect, dialect) != dialect {
            self.outbox.clear();
        }
        (self.responder.host_frame, self.responder.awaits_messages) =
            (packet.u32(8), datagram.follows_a_gap());
        let (mode, turn) = (packet.bits(4, 0, 2), datagram.turn());
        if !turn.is_repeat {
            self.database.hear(packet.u8(3).cast_signed());
        }
        if mode != STANDBY {
            self.mode = mode;
        } else if !turn.is_early && std::mem::replace(&mut self.mode, mode) != STANDBY {
            self.reset(world);
        }
        // The flags are new in 3.3.
        self.entities.smooths = if self.always_smooths || dialect.minor < 3 {
            Some(true)
        } else {
            (!packet.bit(4, 3)).then_some(false)
        };
    }

    #[inline]
    fn apply(&mut self, packet: Packet, datagram: &mut Datagram, world: &mut World) -> Outcome {
        match packet.u8(0) {
            1 => Err("it is the second in its message; expected one".into()),
            2 => {
                self.ownship_watch.hear(packet.u16(2) == self.entities.ownship, datagram.due_s());
                self.entities.control(packet, datagram, world)
            }
            3 => self.entities.slide(packet, datagram, world),
            4 | 5 if packet.bits(6, 0, 6) == 0 => parts::set_component(packet, &self.entities, world),
            4 | 5 => lights::set(&self.lights, packet, world),
            6 => parts::control(packet, &self.entities, datagram.due_s(), world),
            7 => parts::control_two(packet, &self.entities, datagram.due_s(), world),
            8 if packet.bit(5, 0) => parts::set_rates(packet, &self.entities, datagram.due_s(), world),
            8 => self.entities.set_rates(packet, self.outbox.dialect.minor, datagram),
            9 => self.weather.celestial_sphere(packet, datagram.due_s(), world),
            10 => self.weather.atmosphere(packet, world),
            12 => self.weather.layer(packet, world),
            16 => {
                self.views.control(packet, &self.entities, world)?;
                self.ownship_watch.hear(true, datagram.due_s());
                Ok(())
            }
            17 => self.sensors.control(packet, world),
            21 => self.views.define(packet, world),
            24..=27 => Ok(self.requests.add(packet, datagram.turn().is_repeat)?),
            _ => Err(Shortfall::Unsupported("this kind")),
        }
    }

    fn skip_in_standby(&mut self, packet: Packet, datagram: &mut Datagram) {
        datagram.count_skipped();
        if !std::mem::replace(&mut self.has_named_standby, true) {
            log::warn!(
                "{NAME} host: {} came in Reset/Standby, where all but IG Control is skipped; set the IG Mode to Operate first",
                packet.name()
            );
        }
    }

    fn report(&mut self, packet: Packet, shortfall: Shortfall, datagram: &mut Datagram) {
        let (opcode, name) = (packet.u8(0), packet.name());
        let turn = datagram.turn();
        let text = match shortfall {
            // What it refers to may be in the message that is missing.
            Shortfall::Faulty(_) if turn.is_early => return,
            Shortfall::Unsupported(_) if turn.is_repeat => return,
            Shortfall::Faulty(fault) => {
                datagram.warn(format_args!("ignored {name} for id {}: {fault}", packet.u16(2)));
                fault
            }
            Shortfall::Unsupported(what) => {
                datagram.count_skipped();
                if !self.named.insert((opcode, what)) {
                    return;
                }
                log::warn!("{NAME} host: {name} (opcode {opcode}): {what} is not supported, and is skipped");
                "not supported"
            }
        };
        if self.mode == DEBUG && self.messages.len() < MOST_MESSAGES_A_FRAME {
            self.messages.push((opcode, name, text));
        }
    }
}

impl Protocol for Cigi {
    fn name(&self) -> &str {
        NAME
    }

    fn receive(&mut self, datagram: &mut Datagram, world: &mut World) -> Result<(), String> {
        let first = Packet::leading(datagram.bytes())?;
        let packets = first.all(datagram.bytes())?;
        if first.bits(4, 0, 2) > DEBUG {
            return Err("it asks for Offline Maintenance; expected Reset/Standby, Operate or Debug".into());
        }
        self.stamp(first, datagram);
        let Some(turn) = datagram.take_turn() else { return Ok(()) };
        self.control(first, datagram, world);
        if first.bits(4, 0, 2) == STANDBY {
            packets.skip(1).filter(|_| !turn.is_repeat).for_each(|it| self.skip_in_standby(it, datagram));
            return Ok(());
        }
        self.entities.follow_rates(datagram, world);
        for packet in packets.skip(1) {
            if let Err(shortfall) = self.apply(packet, datagram, world) {
                self.report(packet, shortfall, datagram);
            }
        }
        Ok(())
    }

    fn update(&mut self, world: &mut World) {
        self.entities.update(world);
        self.views.steer(&self.entities, world);
        self.weather.update(|world| self.responder.ownship_altitude_m(&self.entities, world), world);
        self.ownship_watch.update(&self.entities, world.resource::<Frame>().time_s);
    }

    fn finish_frame(&mut self, world: &mut World) {
        self.entities.animations.notify(world, &mut self.outbox);
        let mut answers = self.responder.begin(world, &self.entities, &self.views, &mut self.outbox);
        if !self.requests.serve(&mut answers) && !std::mem::replace(&mut self.has_named_backlog, true) {
            log::info!(
                "{NAME} host: its periodic requests are more than one frame can answer, so they take turns"
            );
        }
    }

    fn write_message(&mut self, message: &mut Vec<u8>) {
        let Dialect { is_big_endian, minor } = self.outbox.dialect;
        self.frame = self.frame.wrapping_add(1);
        let mut start = Outgoing::start(message, is_big_endian, 101, if minor >= 2 { 24 } else { 16 });
        let ticks = (now_s() * TICKS_A_SECOND) as u64 as u32;
        start
            .bytes(2, &[3, self.database.report().cast_unsigned(), 0, self.mode | 1 << 2 | minor << 4])
            .u16(6, 0x8000)
            .u32(8, self.frame)
            .u32(12, ticks);
        if minor >= 2 {
            start.u32(16, self.responder.host_frame);
        }
        for (opcode, name, fault) in self.messages.drain(..) {
            let mut buffer = [0; 99];
            let mut rest = &mut buffer[..];
            // What does not fit is cut off.
            let _ = write!(rest, "{name}: {}", fault.split(';').next().unwrap_or_default());
            let length = 99 - rest.len();
            Outgoing::start(message, is_big_endian, 117, (length + 5).next_multiple_of(8) as u8)
                .u16(2, opcode.into())
                .bytes(4, &buffer[..length]);
        }
        self.outbox.send(message);
    }

    fn is_answer(&self, bytes: &[u8]) -> bool {
        let Ok(first) = Packet::leading(bytes) else { return false };
        // A host that does not echo the frame number at all sends 0.
        [self.frame, 0].contains(&first.u32(if first.bits(4, 4, 4) >= 2 { 16 } else { 8 }))
    }
}
