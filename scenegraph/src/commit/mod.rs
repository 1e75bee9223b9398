//! The commit: copies what Pre-Cull changed from the ECS world into the cull index.

mod changes;
mod feed;
mod hierarchy;
mod looks;
mod transforms;
mod walk;

use bevy_ecs::prelude::*;
use bevy_ecs::system::{SystemParam, SystemState};
use changes::{Changes, for_each_changed};
pub use feed::ChangeFeed;
use walk::{Nodes, Walker};

use crate::components::Palette;
use crate::simd::Simd;
use crate::touched::{Touched, note_removal, watch_hierarchy};
use crate::{
    Billboard, CullIndex, Hidden, InstanceData, InstanceSet, Layers, LodRange, Material, Mesh, Pose, Switch,
    Workers,
};

/// An object whose pose affects nothing but its own instance.
type Alone = (With<Mesh>, Without<ChildOf>, Without<Children>, Without<LodRange>);
type Linked = Or<(With<ChildOf>, With<Children>, With<LodRange>)>;

#[derive(SystemParam)]
struct Scene<'w, 's> {
    touched: ResMut<'w, Touched>,
    lone_poses: Changes<'w, 's, Pose, Alone>,
    linked_poses: Changes<'w, 's, Pose, Linked>,
    meshes: Changes<'w, 's, Mesh>,
    materials: Changes<'w, 's, Material>,
    layers: Changes<'w, 's, Layers>,
    hidden: Changes<'w, 's, Hidden>,
    ranges: Changes<'w, 's, LodRange>,
    billboards: Changes<'w, 's, Billboard>,
    sets: Changes<'w, 's, InstanceSet>,
    switches: Changes<'w, 's, Switch>,
    switch_children: Changes<'w, 's, Children, With<Switch>>,
    palettes: Changes<'w, 's, Palette>,
    instance_data: Changes<'w, 's, InstanceData>,
    nodes: Nodes<'w, 's>,
}

impl Scene<'_, '_> {
    /// Visits each entity of which more than the pose has changed.
    #[inline]
    fn for_each_restyled(&self, mut visit: impl FnMut(Entity)) {
        for_each_changed(&self.meshes, |entity, _| visit(entity));
        for_each_changed(&self.materials, |entity, _| visit(entity));
        for_each_changed(&self.layers, |entity, _| visit(entity));
        for_each_changed(&self.hidden, |entity, _| visit(entity));
        for_each_changed(&self.ranges, |entity, _| visit(entity));
        for_each_changed(&self.billboards, |entity, _| visit(entity));
        for_each_changed(&self.sets, |entity, _| visit(entity));
        for_each_changed(&self.switches, |entity, _| visit(entity));
        for_each_changed(&self.switch_children, |entity, _| visit(entity));
    }
}

type Feeding<'w, 's> = (Option<ResMut<'w, ChangeFeed>>, Changes<'w, 's, Children>);

pub(crate) struct Committer {
    scene: SystemState<(Scene<'static, 'static>, Feeding<'static, 'static>)>,
    walker: Walker,
    simd: Simd,
    pub workers: Workers,
}

impl Committer {
    pub fn new(world: &mut World, default_material: Material) -> Self {
        watch_hierarchy(world);
        // A group's pose can be removed; a drawn entity's too, if the app insists.
        world.register_component_hooks::<Pose>().on_remove(note_removal);
        Self {
            scene: SystemState::new(world),
            walker: Walker::new(default_material),
            simd: Simd::best(),
            workers: Workers::default(),
        }
    }

    pub fn default_material(&self) -> &Material {
        &self.walker.default_material
    }

    pub fn commit(&mut self, world: &mut World, index: &mut CullIndex, waits_for_assets: bool) {
        let (mut scene, (feed, families)) =
            self.scene.get_mut(world).expect("`Touched` is private, so nothing removes it");
        feed.into_iter().for_each(|mut feed| feed.fill(&scene, &families));
        let walker = &mut self.walker;
        index.begin_frame();
        walker.looks.all_will_arrive = waits_for_assets;
        scene.touched.0.append(&mut walker.looks.waiting);
        // The dead go first, since an entity spawned in this frame may have taken over a slot.
        for entity in scene.touched.0.drain(..) {
            match scene.instance_data.get(entity) {
                Ok((_, data)) => index.instance_data.insert(entity.index_u32(), data.0),
                Err(_) => index.instance_data.remove(&entity.index_u32()),
            };
            if scene.nodes.contains(entity) {
                walker.mark(entity);
            } else {
                walker.forget(entity, index);
            }
        }
        scene.for_each_restyled(|entity| walker.mark(entity));
        for_each_changed(&scene.palettes, |entity, palette| {
            index.palettes.entry(entity.index_u32()).or_default().clone_from(&palette.0);
        });
        for_each_changed(&scene.instance_data, |entity, data| {
            index.instance_data.insert(entity.index_u32(), data.0);
        });
        walker.move_and_place((&self.workers, self.simd), &scene, index);
    }
}
