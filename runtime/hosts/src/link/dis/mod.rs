//! DIS 6 and 7: which part takes each PDU. `docs/dis.md` says what is assumed.

mod appearance;
mod bursts;
mod entities;
mod pdu;
mod posing;
mod publisher;
mod reckoning;
mod timestamps;

use bevy_ecs::prelude::*;
use bursts::Bursts;
use entities::{Dates, Entities};
use eyepoint_scenegraph::{Answer, Earth, Frame, Pose};
use glam::DVec3;
use pdu::{Body, Id, Pdu};
use posing::{Poser, Reckoned};
use publisher::Publisher;
use reckoning::BODY_FROM_LOCAL;
use rustc_hash::FxHashMap;
use timestamps::SenderClock;

use super::contents::{Contents, DIS as NAME};
use super::exercise::{Exercise, Ride};
use super::{Datagram, Protocol};

const MOST_SENDERS: usize = 4096;
/// In this time every entity that moves has reported.
const RIDE_PATIENCE_S: f64 = 6.0;

/// Counts what a datagram holds. False if it is not sound.
pub(super) fn take_stock(bytes: &[u8], contents: &mut Contents) -> bool {
    let mut all = Vec::new();
    let is_sound = pdu::decode(bytes, &mut all).is_ok();
    for pdu in all.into_iter().filter(|_| is_sound) {
        contents.count(pdu.name);
        if let Body::State(state) = pdu.body {
            contents.entities.insert(state.id);
            contents.dis_types.extend(state.identity.map(|it| it.kind));
        }
    }
    is_sound
}

/// Follows an exercise.
pub struct Dis {
    exercise: Option<u8>,
    /// Whether the log has said that another exercise is heard too.
    has_named_another: bool,
    entities: Entities,
    poser: Poser,
    bursts: Bursts,
    clamps: bool,
    rider: Option<(Entity, Ride)>,
    ridden: Option<Id>,
    /// When the log is to say that what is to be ridden has not been heard.
    ride_overdue_s: Option<f64>,
    has_warned_of_ride: bool,
    publisher: Option<Publisher>,
    /// By site and application.
    clocks: FxHashMap<[u16; 2], SenderClock>,
    pdus: Vec<Pdu>,
    expired: Vec<Id>,
}

impl Dis {
    /// Ready for the first PDU.
    pub fn new(exercise: Exercise, world: &mut World) -> Self {
        world.init_resource::<Earth>();
        let number = exercise.number.or(exercise.published.as_ref().map(|_| 1));
        Self {
            exercise: number,
            has_named_another: exercise.number.is_some(),
            entities: Entities::new(&exercise),
            poser: Poser::new(world),
            bursts: Bursts::default(),
            clamps: exercise.clamps,
            publisher: exercise
                .published
                .zip(number)
                .map(|((ownship, given), number)| Publisher::new(ownship, &given, number)),
            rider: exercise.rider,
            ridden: None,
            ride_overdue_s: None,
            has_warned_of_ride: false,
            clocks: FxHashMap::default(),
            pdus: Vec::new(),
            expired: Vec::new(),
        }
    }

    fn is_ours(&mut self, pdu: &Pdu) -> bool {
        if matches!(pdu.body, Body::State(_)) {
            let ours = *self.exercise.get_or_insert(pdu.exercise);
            if ours != pdu.exercise && !std::mem::replace(&mut self.has_named_another, true) {
                log::warn!(
                    "{NAME}: exercise {} is heard too, and only {ours} is shown; choose one with `exercise`",
                    pdu.exercise
                );
            }
        }
        self.exercise.is_none_or(|it| it == pdu.exercise)
    }

    fn reckoned<'a>(&self, id: Id, world: &'a World) -> Option<&'a Reckoned> {
        world.get(self.entities.entity(id)?)
    }

    /// False if it is passed over.
    fn apply(&mut self, pdu: Pdu, datagram: &mut Datagram, world: &mut World) -> bool {
        let (arrival_s, due_s) = (datagram.arrival_s(), datagram.due_s());
        match pdu.body {
            // A broadcast comes back to its sender.
            Body::State(state) if self.publisher.as_ref().is_some_and(|it| it.id == state.id) => {}
            Body::State(state) => {
                if self.clocks.len() >= MOST_SENDERS {
                    self.clocks.clear();
                }
                let (id, timestamp) = (state.id, pdu.timestamp);
                let instant_s =
                    self.clocks.entry([id[0], id[1]]).or_default().instant_s(timestamp, arrival_s);
                let outcome = self.entities.apply(
                    state,
                    pdu.version,
                    Dates { timestamp, instant_s, arrival_s, due_s },
                    world,
                );
                self.consider_riding(id);
                self.ride_overdue_s.get_or_insert(due_s + RIDE_PATIENCE_S);
                return outcome.inspect_err(|why| datagram.warn(why)) == Ok(true);
            }
            Body::Fire { shooter, position } => {
                // The flash goes with its gun, which may be shown on another ground.
                let shift = self
                    .reckoned(shooter, world)
                    .map_or(DVec3::ZERO, |it| it.pose(due_s).0 - it.course.at(due_s).0);
                self.bursts.fire(position + shift, due_s, world);
            }
            Body::Detonation { target, munition, position, offset, result } => {
                let position = match self.reckoned(target, world).map(|it| it.pose(due_s)) {
                    // A hit on the entity.
                    Some((origin, rotation)) if matches!(result, 1 | 7..=10) && offset.length() < 1e3 => {
                        origin + rotation * BODY_FROM_LOCAL.inverse() * offset
                    }
                    _ if self.clamps
                        && bursts::is_on_the_ground(result)
                        && let Answer::Known([point, ..]) =
                            self.poser.ground(position, result > 13, world) =>
                    {
                        point
                    }
                    _ => position,
                };
                self.bursts.detonate(position, result, due_s, world);
                if self.entities.is_munition(munition) {
                    self.entities.remove(munition, world);
                }
            }
            Body::Other => return false,
        }
        true
    }

    fn consider_riding(&mut self, id: Id) {
        let is_taken = self.ridden.is_some_and(|it| self.entities.entity(it).is_some());
        let Some(((_, ride), marking)) =
            self.rider.as_ref().filter(|_| !is_taken).zip(self.entities.marking(id))
        else {
            return;
        };
        let is_wanted = match ride {
            Ride::Any => !self.entities.is_munition(id),
            Ride::Id(wanted) => *wanted == id,
            // `dis-rs` drops the punctuation at a marking's end.
            Ride::Marking(wanted) => wanted
                .trim_end_matches(|it: char| !it.is_alphanumeric())
                .trim()
                .eq_ignore_ascii_case(marking.trim()),
        };
        if is_wanted {
            log::info!("{NAME}: riding on {}:{}:{}, marked {marking:?}", id[0], id[1], id[2]);
            self.ridden = Some(id);
        }
    }
}

impl Protocol for Dis {
    fn name(&self) -> &str {
        NAME
    }

    fn receive(&mut self, datagram: &mut Datagram, world: &mut World) -> Result<(), String> {
        self.pdus.clear();
        pdu::decode(datagram.bytes(), &mut self.pdus)?;
        let mut pdus = std::mem::take(&mut self.pdus);
        for pdu in pdus.drain(..) {
            if !(self.is_ours(&pdu) && self.apply(pdu, datagram, world)) {
                datagram.count_skipped();
            }
        }
        self.pdus = pdus;
        Ok(())
    }

    fn update(&mut self, world: &mut World) {
        self.poser.pose_all(world, &mut self.expired);
        self.expired.drain(..).for_each(|id| self.entities.remove(id, world));
        self.entities.light(world);
        self.bursts.expire(world.resource::<Frame>().time_s, world);
        if self.ridden.is_none()
            && self.rider.is_some()
            && !self.has_warned_of_ride
            && self.ride_overdue_s.is_some_and(|it| it < world.resource::<Frame>().time_s)
        {
            log::warn!(
                "{NAME}: the entity that `ride` names has not been heard; those that have include {}",
                self.entities.some_names()
            );
            self.has_warned_of_ride = true;
        }
        let ridden = self.ridden.and_then(|id| world.get::<Pose>(self.entities.entity(id)?).copied());
        if let Some((theirs, mut ours)) =
            ridden.zip(self.rider.as_ref().and_then(|it| world.get_mut::<Pose>(it.0)))
        {
            (ours.position, ours.rotation) = (theirs.position, theirs.rotation);
        }
    }

    fn finish_frame(&mut self, world: &mut World) {
        self.publisher.iter_mut().for_each(|it| it.observe(world));
    }

    fn write_message(&mut self, message: &mut Vec<u8>) {
        self.publisher.iter_mut().for_each(|it| it.write(message));
    }
}
