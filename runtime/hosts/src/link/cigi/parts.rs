//! An entity's articulated parts and components, which move and switch its model's nodes.

use bevy_ecs::prelude::*;
use eyepoint_scenegraph::{Articulated, Part};

use super::Outcome;
use super::entities::Entities;
use super::wire::Packet;

fn change(
    id: u16,
    part: u8,
    entities: &Entities,
    time_s: f64,
    world: &mut World,
    change: impl Fn(&mut Part),
) -> Outcome {
    let mut is_known = false;
    for &entity in entities.with_models(id)? {
        if let Some(part) =
            world.get_mut::<Articulated>(entity).and_then(|it| it.into_inner().part_mut(part, time_s))
        {
            change(part);
            is_known = true;
        }
    }
    if is_known {
        Ok(())
    } else {
        Err("its model has no such part; expected one of the model's `parts`".into())
    }
}

pub(super) fn control(packet: Packet, entities: &Entities, time_s: f64, world: &mut World) -> Outcome {
    let values = packet.enabled(1)?;
    change(packet.u16(2), packet.u8(4), entities, time_s, world, |part| {
        part.is_shown = packet.bit(5, 0);
        part.values = std::array::from_fn(|at| values[at].unwrap_or(part.values[at]));
    })
}

pub(super) fn control_two(packet: Packet, entities: &Entities, time_s: f64, world: &mut World) -> Outcome {
    let mut control = |half: u8| {
        // Here yaw comes before roll.
        let Some(&at) =
            usize::from(packet.bits(6, 3 * half, 3)).checked_sub(1).and_then(|it| [0, 1, 2, 5, 4, 3].get(it))
        else {
            return Ok(());
        };
        let value = packet.f32(8 + 4 * usize::from(half))?;
        change(packet.u16(2), packet.u8(4 + usize::from(half)), entities, time_s, world, |part| {
            (part.is_shown, part.values[at]) = (packet.bit(6, 6 + half), value);
        })
    };
    control(0).and(control(1))
}

pub(super) fn set_rates(packet: Packet, entities: &Entities, time_s: f64, world: &mut World) -> Outcome {
    let mut rates = [0.0; 6];
    for (rate, at) in rates.iter_mut().zip((8..).step_by(4)) {
        *rate = packet.f32(at)?;
    }
    change(packet.u16(2), packet.u8(4), entities, time_s, world, |part| part.rates = rates)
}

pub(super) fn set_component(packet: Packet, entities: &Entities, world: &mut World) -> Outcome {
    let set = |&entity: &Entity| {
        world
            .get_mut::<Articulated>(entity)
            .is_some_and(|mut it| it.set_component(packet.u16(2), packet.u8(7)))
    };
    match entities.with_models(packet.u16(4))?.iter().map(set).filter(|&it| it).count() {
        0 => Err("the entity's model has no such component; expected the `component` of one of its switches"
            .into()),
        _ => Ok(()),
    }
}
