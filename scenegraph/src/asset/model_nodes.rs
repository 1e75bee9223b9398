//! Turns a loaded model into entities.

use std::sync::Arc;

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use rustc_hash::FxHashMap;

use crate::components::Palette;
use crate::{Assets, Cab, Hidden, Lamp, Model, ModelData, MorphWeights, Pose};

/// The entities that a [`Model`] became. It appears beside the model once the file has been read.
#[derive(Component, Debug)]
pub struct ModelNodes {
    root: Entity,
    pub(crate) nodes: Vec<Entity>,
    pub(crate) data: Arc<ModelData>,
}

impl ModelNodes {
    /// The first node of that name. Its [`Pose`] is relative to its parent node, in the file's axes.
    pub fn find(&self, name: &str) -> Option<Entity> {
        self.data.by_name.get(name).map(|&place| self.nodes[place])
    }

    /// The entity that turns the file's axes to the model's, and then every node.
    pub fn tree(&self) -> (Entity, &[Entity]) {
        (self.root, &self.nodes)
    }

    /// The first node of that name, its pose in the file, and the scale of the nodes above it.
    pub fn at_rest(&self, name: &str) -> Option<(Entity, Pose, f64)> {
        let (&place, all) = (self.data.by_name.get(name)?, &self.data.nodes);
        let above = std::iter::successors(all[place].parent, |&it| all[it].parent);
        Some((
            self.nodes[place],
            all[place].pose,
            above.map(|it| all[it].pose.scale.abs().max_element()).product(),
        ))
    }

    /// The length of its longest clip, if it has any.
    pub fn duration_s(&self) -> Option<f64> {
        self.data.clips.iter().map(|clip| clip.duration_s).reduce(f64::max)
    }

    /// Every named node.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Entity)> {
        let nodes = self.data.nodes.iter().zip(&self.nodes);
        nodes.filter_map(|(node, &entity)| Some((node.name.as_deref()?, entity)))
    }
}

pub(crate) fn spawn_nodes(
    mut commands: Commands,
    mut assets: ResMut<Assets>,
    waiting: Query<(Entity, &Model, Has<Cab>), Without<ModelNodes>>,
) {
    for (owner, model, is_cab) in &waiting {
        let Some(data) = model.data() else { continue };
        let root =
            commands.spawn((Pose::IDENTITY.with_rotation(model.entity_from_file()), ChildOf(owner))).id();
        let (mut nodes, mut clear_looks) = (Vec::with_capacity(data.nodes.len()), FxHashMap::default());
        let variant = model.variant();
        for node in &data.nodes {
            let parent = node.parent.map_or(root, |place| nodes[place]);
            let mut entity = commands.spawn((node.pose, ChildOf(parent)));
            if let Some(name) = &node.name {
                entity.insert(Name::new(name.clone()));
            }
            if node.is_hidden {
                entity.insert(Hidden);
            }
            match node.lamp {
                Some(Lamp::Point(light)) => _ = entity.insert(light),
                Some(Lamp::Spot(light)) => _ = entity.insert(light),
                None => {}
            }
            if let Some((mesh, material)) = node.drawable_in(variant) {
                let clear = || {
                    let mut look = material.data().clone();
                    look.takes_haze = false;
                    assets.add_material(look)
                };
                let material =
                    if is_cab { clear_looks.entry(material.id()).or_insert_with(clear) } else { material };
                entity.insert((mesh.clone(), material.clone()));
            }
            if !node.weights.is_empty() {
                entity.insert(MorphWeights(node.weights.clone()));
            }
            nodes.push(entity.id());
        }
        for deformer in &data.deformers {
            commands.entity(nodes[deformer.drawer]).insert(Palette::default());
            commands.entity(owner).insert(Bends);
        }
        commands.entity(owner).insert(ModelNodes { root, nodes, data: data.clone() });
    }
}

pub(crate) fn discard_nodes(mut world: DeferredWorld, context: HookContext) {
    if let Some(root) = world.get::<ModelNodes>(context.entity).map(|nodes| nodes.root) {
        let mut commands = world.commands();
        commands.entity(root).try_despawn();
        commands.entity(context.entity).try_remove::<(ModelNodes, Bends)>();
    }
}

/// Marks the models that have skins or morph targets, so that the others cost nothing.
#[derive(Component)]
pub(crate) struct Bends;
