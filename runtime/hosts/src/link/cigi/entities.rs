//! The host's entities: their lives, their hierarchy and their places.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use eyepoint_scenegraph::{Articulated, Articulation, Attitude, Clamp, Earth, Hidden, Model, Pose};
use glam::DAffine3;
use rustc_hash::FxHashMap;

use super::animations::{Animations, is_play};
use super::by_id::ById;
use super::placement::{Placement, Rates};
use super::wire::{Fault, Packet, on_the_earth};
use super::{NAME, Outcome};
use crate::link::motion::Motion;
use crate::link::{Datagram, HostEntity};

const MOST_GENERATIONS: usize = 32;
const MOST_CHILDREN: usize = 1024;
/// Rates are followed no more often than this, however fast the host speaks.
const RATE_STEP_S: f64 = 0.008;
pub(super) const UNKNOWN: Fault = "there is no such entity; expected an Entity Control for it first";

/// What an entity type looks like.
#[derive(Clone)]
pub struct EntityType {
    /// Its model.
    pub model: Model,
    /// How that model's nodes move.
    pub articulation: Arc<Articulation>,
}

/// All of an Entity Control but the pose. It seldom changes.
#[derive(Clone, Copy, PartialEq)]
struct Settings {
    kind: u16,
    parent: Option<u16>,
    is_active: bool,
    inherits_alpha: bool,
    alpha: u8,
    /// 0 for none, 1 for height, 2 for attitude too.
    clamp: u8,
    /// Direction, looping and state.
    animation: u8,
}

const PLAIN: Settings = Settings {
    kind: 0,
    parent: None,
    is_active: true,
    inherits_alpha: false,
    alpha: 255,
    clamp: 0,
    animation: 0,
};

struct Record {
    entity: Entity,
    settings: Settings,
    placement: Placement,
    smooths: bool,
    /// When the last message was due that started its animation.
    played_s: f64,
    /// Of the longest line of descendants.
    generations: u8,
    children: Vec<u16>,
}

pub(super) struct Entities {
    pub ownship: u16,
    pub animations: Animations,
    records: ById<Record>,
    rates: FxHashMap<u16, Rates>,
    rates_followed_s: f64,
    aboard: Vec<Entity>,
    /// The scene's model for the ownship wins over its type's.
    ownship_has_model: bool,
    /// `None` for a type that has been named as unknown.
    types: FxHashMap<u16, Option<EntityType>>,
    earth: Earth,
    has_new_alphas: bool,
    /// Overrides each entity's own flag.
    pub smooths: Option<bool>,
}

impl Entities {
    pub fn new(ownship: u16, aboard: Vec<Entity>, types: Vec<(u16, EntityType)>, world: &mut World) -> Self {
        let mut new = Self {
            ownship,
            animations: Animations::default(),
            records: ById::default(),
            rates: FxHashMap::default(),
            rates_followed_s: f64::MIN,
            ownship_has_model: world.get::<Model>(aboard[0]).is_some(),
            aboard,
            types: types.into_iter().map(|(kind, it)| (kind, Some(it))).collect(),
            earth: world.resource::<Earth>().clone(),
            has_new_alphas: false,
            smooths: None,
        };
        new.create(ownship, world);
        new
    }

    pub fn entity(&self, id: u16) -> Result<Entity, Fault> {
        self.records.get(id).map(|it| it.entity).ok_or(UNKNOWN)
    }

    pub fn parent(&self, id: u16) -> Option<u16> {
        self.records.get(id)?.settings.parent
    }

    /// The entities whose models take an id's parts and components. The ownship's include its cab.
    pub fn with_models(&self, id: u16) -> Result<&[Entity], Fault> {
        let record = self.records.get(id).ok_or(UNKNOWN)?;
        Ok(if id == self.ownship { &self.aboard } else { std::slice::from_ref(&record.entity) })
    }

    /// In about the order of their making.
    pub fn ids(&self) -> impl Iterator<Item = u16> {
        self.records.iter().map(|it| it.0)
    }

    /// The place of the ownship or of what carries it, and whether its altitude counts from the ground.
    pub fn ownship_place(&self) -> ([f64; 3], bool) {
        let top = &self.records[self.line(self.ownship).last().unwrap_or(self.ownship)];
        (top.placement.position, top.settings.clamp != 0)
    }

    /// An entity, and then its ancestors.
    fn line(&self, id: u16) -> impl Iterator<Item = u16> {
        std::iter::successors(Some(id), |&it| self.parent(it))
    }

    fn create(&mut self, id: u16, world: &mut World) {
        let entity = if id == self.ownship { self.aboard[0] } else { world.spawn(Pose::IDENTITY).id() };
        let _ = world.get_entity_mut(entity).map(|mut it| it.insert(HostEntity { id, kind: 0 }).id());
        let (placement, children) = Default::default();
        self.records.insert(
            id,
            Record {
                entity,
                settings: PLAIN,
                placement,
                smooths: false,
                played_s: f64::MIN,
                generations: 0,
                children,
            },
        );
    }

    pub fn reset(&mut self, world: &mut World) {
        let ids: Vec<_> = self.ids().collect();
        ids.into_iter().for_each(|id| self.destroy(id, world));

        self.rates.shrink_to_fit();
    }

    /// The ownship stays where it is, since it carries the cab.
    fn destroy(&mut self, id: u16, world: &mut World) {
        while let Some(&child) = self.records.get(id).and_then(|it| it.children.last()) {
            self.destroy(child, world);
        }
        let Some(&Record { entity, settings, .. }) = self.records.get(id) else { return };
        self.rates.remove(&id);
        self.animations.forget(id);
        if id == self.ownship {
            let outwards = |pose: DAffine3, id: u16| {
                world.get::<Pose>(self.records[id].entity).map_or(pose, |it| it.to_affine() * pose)
            };
            let pose = Pose::from_affine(self.line(id).fold(DAffine3::IDENTITY, outwards));
            world
                .get_entity_mut(entity)
                .into_iter()
                .for_each(|mut it| _ = it.remove::<Motion>().insert(pose));
            self.animate(id, PLAIN.animation, true, world);
            self.settle(id, PLAIN, world).placement = Placement::of(pose, Some(&self.earth));
            self.aboard
                .iter()
                .for_each(|&it| world.get_mut::<Articulated>(it).into_iter().for_each(|mut it| it.reset()));
        } else {
            self.relink(id, settings.parent, None);
            self.records.remove(id);
            let _ = world.try_despawn(entity);
        }
    }

    #[inline]
    pub fn control(&mut self, packet: Packet, datagram: &mut Datagram, world: &mut World) -> Outcome {
        let (id, turn) = (packet.u16(2), datagram.turn());
        match packet.bits(4, 0, 2) {
            2 if turn.is_early => return Ok(()),
            2 => {
                self.destroy(id, world);
                return Ok(());
            }
            3 => return Err("its state is 3; expected 0, 1 or 2".into()),
            _ => {}
        }
        let parent = packet.bit(4, 2).then(|| packet.u16(10));
        let settings = Settings {
            kind: packet.u16(8),
            parent,
            is_active: packet.bit(4, 0),
            inherits_alpha: packet.bit(4, 4),
            alpha: packet.u8(6),
            clamp: if parent.is_some() { 0 } else { packet.bits(4, 5, 2) },
            animation: packet.bits(5, 0, 4),
        };
        let placement = Placement {
            position: packet.position(24, parent.is_none())?,
            attitude_deg: [packet.f32(20)?, packet.f32(16)?, packet.f32(12)?],
        };
        let mut has_jumped = false;
        let record = match self.records.get_mut(id) {
            Some(record) if record.settings == settings => record,
            // An earlier message may yet destroy its old or new parent, or move its old model's parts.
            Some(Record { settings: old, .. })
                if turn.is_early && (old.parent, old.kind) != (parent, settings.kind) =>
            {
                return Ok(());
            }
            old => {
                let old = old.map(|it| it.settings);
                if let Some(parent) = parent.filter(|_| old.is_none_or(|it| it.parent != parent)) {
                    self.check_attachment(id, parent)?;
                }
                if old.is_none() {
                    self.create(id, world);
                }
                has_jumped = old.is_none_or(|it| (it.parent, it.clamp) != (parent, settings.clamp));
                self.settle(id, Settings { animation: old.unwrap_or(PLAIN).animation, ..settings }, world)
            }
        };
        (record.placement, record.smooths) = (placement, packet.bit(5, 4));
        if record.settings.animation != settings.animation || is_play(settings.animation) {
            let may_restart = !turn.is_repeat || datagram.due_s() > record.played_s;
            record.played_s = record.played_s.max(datagram.due_s());
            self.animate(id, settings.animation, may_restart, world);
        }
        self.show(id, has_jumped, datagram, world);
        Ok(())
    }

    fn animate(&mut self, id: u16, new: u8, may_restart: bool, world: &mut World) {
        let record = self.records.get_mut(id).expect("the entity exists");
        let old = std::mem::replace(&mut record.settings.animation, new);
        if let Some(mut entity) =
            world.get_entity_mut(record.entity).ok().filter(|_| old != new || is_play(new))
        {
            self.animations.set(id, &mut entity, [old, new], may_restart);
        }
    }

    pub fn slide(&mut self, packet: Packet, datagram: &mut Datagram, world: &mut World) -> Outcome {
        let (record, yaw_deg) = (self.records.get_mut(packet.u16(2)).ok_or(UNKNOWN)?, packet.f32(4)?);
        if record.settings.parent.is_some() {
            return Err("the entity is attached; expected one with no parent".into());
        }
        record.placement.position =
            on_the_earth([packet.f64(8)?, packet.f64(16)?, record.placement.position[2]])?;
        record.placement.attitude_deg[0] = yaw_deg;
        self.show(packet.u16(2), false, datagram, world);
        Ok(())
    }

    #[inline]
    fn show(&mut self, id: u16, has_jumped: bool, datagram: &mut Datagram, world: &mut World) {
        let Record { entity, settings, mut placement, smooths, .. } = self.records[id];
        if settings.clamp != 0 {
            let mut clamp = Clamp::above(placement.position[2]);
            clamp.floats = true;
            if settings.clamp > 1 {
                let [yaw, pitch, roll] = placement.attitude_deg;
                (clamp.follows_slope, clamp.tilt, placement.attitude_deg) =
                    (true, Attitude::deg(0.0, pitch, roll).rotation(), [yaw, 0.0, 0.0]);
            }
            world.get_mut::<Clamp>(entity).into_iter().for_each(|mut it| *it = clamp);
        }
        let rates = if self.rates.is_empty() { None } else { self.rates.get_mut(&id) };
        let has_rates = rates.map(|it| it.since_s = datagram.instant_s()).is_some();
        let pose = placement.pose(settings.parent.is_none().then_some(&self.earth));
        if !has_jumped && (has_rates || self.smooths.unwrap_or(smooths)) {
            datagram.place(world, entity, pose);
        } else {
            datagram.jump(world, entity, pose);
        }
    }

    pub fn set_rates(&mut self, packet: Packet, minor: u8, datagram: &mut Datagram) -> Outcome {
        let id = packet.u16(2);
        self.entity(id)?;
        let (linear, angular_deg) = (
            [packet.f32(8)?, packet.f32(12)?, packet.f32(16)?],
            [packet.f32(28)?, packet.f32(24)?, packet.f32(20)?],
        );
        // An entity that stops is placed once more, or its prediction would carry on.
        let since_s = self.rates.get(&id).map_or_else(|| datagram.instant_s(), |it| it.since_s);
        if [linear, angular_deg] != [[0.0; 3]; 2] || self.rates.contains_key(&id) {
            // The choice of axes is new in 3.2.
            let are_in_own_axes = minor < 2 || packet.bit(5, 1);
            self.rates.insert(id, Rates { linear, angular_deg, are_in_own_axes, since_s });
        }
        Ok(())
    }

    /// Moves each entity that has rates to this message's instant, as if the host had.
    pub fn follow_rates(&mut self, datagram: &mut Datagram, world: &mut World) {
        if self.rates.is_empty() || (datagram.due_s() - self.rates_followed_s).abs() < RATE_STEP_S {
            return;
        }
        let (instant_s, mut all) = (datagram.instant_s(), std::mem::take(&mut self.rates));
        let smooths = self.smooths.replace(true);
        self.rates_followed_s = datagram.due_s();
        all.retain(|&id, rates| {
            let record = self.records.get_mut(id).expect("rates end with their entity");
            // A message that was overtaken must not have the same stretch flown twice.
            if (0.0..1.0).contains(&(rates.since_s - instant_s)) && rates.since_s != instant_s {
                return true;
            }
            let step_s = (instant_s - std::mem::replace(&mut rates.since_s, instant_s)).clamp(0.0, 1.0);
            record.placement.advance(rates, step_s, record.settings.parent.is_none());
            self.show(id, false, datagram, world);
            [rates.linear, rates.angular_deg] != [[0.0; 3]; 2]
        });
        (self.rates, self.smooths) = (all, smooths);
    }

    fn check_attachment(&self, id: u16, parent: u16) -> Result<(), Fault> {
        let siblings = self
            .records
            .get(parent)
            .ok_or("its parent does not exist; expected the parent's Entity Control first")?
            .children
            .len();
        let below = self.records.get(id).map_or(0, |it| usize::from(it.generations));
        if self.line(parent).any(|it| it == id) {
            Err("it would be its own ancestor; expected a parent that is not below it")
        } else if self.line(parent).count() + below >= MOST_GENERATIONS || siblings >= MOST_CHILDREN {
            Err("its family is too large; expected at most 32 generations, and 1,024 children a parent")
        } else {
            Ok(())
        }
    }

    fn relink(&mut self, id: u16, old: Option<u16>, new: Option<u16>) {
        for (parent, joins) in [(old, false), (new, true)] {
            let Some(record) = parent.and_then(|it| self.records.get_mut(it)) else { continue };
            if joins {
                record.children.push(id)
            } else {
                record.children.retain(|&it| it != id)
            }
            let mut next = parent;
            while let Some(id) = next {
                let generations = self.records[id]
                    .children
                    .iter()
                    .map(|&it| self.records[it].generations + 1)
                    .max()
                    .unwrap_or(0);
                let record = self.records.get_mut(id).expect("it was just read");
                let has_changed = std::mem::replace(&mut record.generations, generations) != generations;
                next = record.settings.parent.filter(|_| has_changed);
            }
        }
    }

    fn settle(&mut self, id: u16, new: Settings, world: &mut World) -> &mut Record {
        let Record { entity, settings: old, .. } = self.records[id];
        if old.parent != new.parent {
            self.relink(id, old.parent, new.parent);
        }
        self.has_new_alphas |= (old.alpha, old.inherits_alpha, old.parent, old.kind)
            != (new.alpha, new.inherits_alpha, new.parent, new.kind);
        // An app may have despawned it.
        let parent = new.parent.map(|it| self.records[it].entity).filter(|&it| world.get_entity(it).is_ok());
        if let Ok(mut entity) = world.get_entity_mut(entity) {
            if old.parent != new.parent {
                set(&mut entity, parent.map(ChildOf));
            }
            if old.is_active != new.is_active {
                set(&mut entity, (!new.is_active).then_some(Hidden));
            }
            if old.clamp != new.clamp {
                set(&mut entity, (new.clamp != 0).then(Clamp::default));
            }
            if old.kind != new.kind {
                entity.insert(HostEntity { id, kind: new.kind });
                if id != self.ownship || !self.ownship_has_model {
                    set(
                        &mut entity,
                        self.look_up(new.kind)
                            .map(|it| (it.model.clone(), Articulated::new(it.articulation.clone()))),
                    );
                }
            }
        }
        let record = self.records.get_mut(id).expect("it was just read");
        record.settings = new;
        record
    }

    fn look_up(&mut self, kind: u16) -> Option<&EntityType> {
        let is_named = kind != 0 && self.types.values().filter(|it| it.is_none()).take(100).count() < 100;
        if is_named && !self.types.contains_key(&kind) {
            log::warn!(
                "{NAME} host: entity type {kind} is not drawn; give a model `entity_types = [{kind}]`"
            );
            self.types.insert(kind, None);
        }
        self.types.get(&kind)?.as_ref()
    }

    pub fn update(&mut self, world: &mut World) {
        self.earth.clone_from(&world.get_resource_or_init::<Earth>());
        if !std::mem::take(&mut self.has_new_alphas) {
            return;
        }
        for (id, record) in self.records.iter() {
            let inherited = |&id: &u16| self.parent(id).filter(|_| self.records[id].settings.inherits_alpha);
            let alpha = std::iter::successors(Some(id), inherited)
                .map(|it| f32::from(self.records[it].settings.alpha) / 255.0)
                .product();
            world
                .get_mut::<Articulated>(record.entity)
                .filter(|it| it.alpha != alpha)
                .into_iter()
                .for_each(|mut it| it.alpha = alpha);
        }
    }
}

fn set<T: Bundle>(entity: &mut EntityWorldMut, wanted: Option<T>) {
    match wanted {
        Some(bundle) => entity.insert(bundle),
        None => entity.remove::<T>(),
    };
}
