//! Notes the changes that the commit cannot find by their ticks.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;

/// Entities whose change leaves no tick behind: removals, despawns and reparenting.
#[derive(Resource, Default)]
pub(crate) struct Touched(pub Vec<Entity>);

pub(crate) fn note_removal(mut world: DeferredWorld, context: HookContext) {
    if let Some(mut touched) = world.get_resource_mut::<Touched>() {
        touched.0.push(context.entity);
    }
}

/// Watches the ECS's own components, which cannot be given our hook.
pub(crate) fn watch_hierarchy(world: &mut World) {
    world.init_resource::<Touched>();
    world.add_observer(|on: On<Insert<(ChildOf, Disabled)>>, mut list: ResMut<Touched>| {
        list.0.push(on.entity)
    });
    world.add_observer(|on: On<Remove<(ChildOf, Disabled)>>, mut list: ResMut<Touched>| {
        list.0.push(on.entity)
    });
}
