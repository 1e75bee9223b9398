//! Plays entities' animations, and tells the host of those that have ended.

use bevy_ecs::prelude::*;
use eyepoint_scenegraph::{Animation, Model, ModelNodes, Playback};
use indexmap::IndexMap;

use super::outbox::Outbox;

const STOP: u8 = 0;
const PLAY: u8 = 2;
const CONTINUE: u8 = 3;

/// Whether the animation bits of an Entity Control say Play, which starts afresh each time that it is sent.
#[inline]
pub(super) fn is_play(bits: u8) -> bool {
    bits >> 2 == PLAY
}

#[derive(Default)]
pub(super) struct Animations {
    /// By id: those that play once, and have not been reported as ended.
    running: IndexMap<u16, Entity>,
}

fn has_ended(playback: &Playback, duration_s: f64) -> bool {
    !playback.looping
        && if playback.speed < 0.0 { playback.time_s <= 0.0 } else { playback.time_s >= duration_s }
}

impl Animations {
    /// From the old and new animation bits of an Entity Control.
    pub fn set(&mut self, id: u16, entity: &mut EntityWorldMut, [old, new]: [u8; 2], may_restart: bool) {
        let (is_backward, loops, state) = (new & 1 != 0, new & 2 != 0, new >> 2);
        let (duration_s, handle) = (entity.get::<ModelNodes>().and_then(ModelNodes::duration_s), entity.id());
        let mut entry = entity.entry::<Animation>().or_insert_with(|| Animation::new([Playback::all()]));
        for playback in entry.get_mut().playbacks_mut() {
            let was_stopped = old >> 2 == STOP
                || playback.speed != 0.0 && duration_s.is_some_and(|it| has_ended(playback, it));
            playback.looping = loops;
            playback.speed = match (state, is_backward) {
                (..PLAY, _) => 0.0,
                (_, true) => -1.0,
                (_, false) => 1.0,
            };
            if state == STOP || may_restart && (state == PLAY || state == CONTINUE && was_stopped) {
                // One that does not loop is held to its end.
                playback.time_s = if is_backward && !loops { f64::MAX } else { 0.0 };
            }
        }
        if state >= PLAY && !loops {
            self.running.insert(id, handle);
        } else {
            self.forget(id);
        }
    }

    pub fn forget(&mut self, id: u16) {
        self.running.swap_remove(&id);
    }

    /// Sends an Animation Stop Notification for each that has played to its end.
    pub fn notify(&mut self, world: &mut World, outbox: &mut Outbox) {
        self.running.retain(|&id, &mut entity| {
            let Some(nodes) = world.get::<ModelNodes>(entity) else {
                return world.get::<Model>(entity).is_some();
            };
            let Some((duration_s, mut animation)) =
                nodes.duration_s().zip(world.get_mut::<Animation>(entity))
            else {
                return false;
            };
            let is_told = outbox.has_room() && animation.playbacks_mut().all(|it| has_ended(it, duration_s));
            if is_told {
                outbox.start(115, 8, id);
            }
            !is_told
        });
    }
}
