//! Tells plugins what each commit found changed.

use bevy_ecs::prelude::*;

use super::Scene;
use super::changes::{Changes, for_each_changed};
use crate::Pose;

/// The entities that the last commit found changed. Insert this resource, and each commit fills it.
///
/// It is for a plugin that keeps a copy of the scene. A change of an ancestor is listed only for that
/// ancestor, and an entity may be listed more than once.
#[derive(Resource, Debug, Default)]
#[non_exhaustive]
pub struct ChangeFeed {
    /// How many commits have filled it.
    pub commits: u64,
    /// Those that were spawned, despawned, or changed in anything that is drawn but their poses. The
    /// children of a changed [`Switch`](crate::Switch) are among them.
    pub changed: Vec<Entity>,
    /// Those whose poses were written, if a pose of theirs can move anything that is drawn.
    pub moved: Vec<(Entity, Pose)>,
}

/// A scene's first frame lists all of it, and that room is given back.
fn empty<T>(list: &mut Vec<T>) {
    list.shrink_to((list.len() * 4).max(1 << 17));
    list.clear();
}

impl ChangeFeed {
    /// Call before the commit empties its list of what was removed.
    pub(super) fn fill(&mut self, scene: &Scene, families: &Changes<Children>) {
        let Self { commits, changed, moved } = self;
        *commits += 1;
        empty(changed);
        empty(moved);
        let mut with_children = |entity: Entity| {
            let children = scene.nodes.get(entity).ok().and_then(|node| node.children);
            changed.extend(children.into_iter().flat_map(|it| it.iter()).chain([entity]));
        };
        scene.touched.0.iter().copied().for_each(&mut with_children);
        for_each_changed(&scene.switches, |entity, _| with_children(entity));
        for_each_changed(&scene.switch_children, |entity, _| with_children(entity));
        scene.for_each_restyled(|entity| changed.push(entity));
        for_each_changed(&scene.palettes, |entity, _| changed.push(entity));
        for_each_changed(&scene.instance_data, |entity, _| changed.push(entity));
        // The pose of an entity that had no children has not been watched.
        for_each_changed(families, |entity, _| changed.push(entity));
        for_each_changed(&scene.linked_poses, |entity, &pose| moved.push((entity, pose)));
        for_each_changed(&scene.lone_poses, |entity, &pose| moved.push((entity, pose)));
    }
}
