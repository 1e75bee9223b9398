//! Turns a loaded model into entities.

use std::sync::Arc;

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use glam::DQuat;
use rustc_hash::FxHashMap;

use crate::components::Palette;
use crate::{
    Assets, Cab, Dof, Ground, Hidden, Lamp, Material, Model, ModelData, ModelNode, MorphWeights, NodeKind,
    Pose, Switch,
};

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

    /// What they were made from. [`tree`](Self::tree) has its nodes in the same order.
    pub fn data(&self) -> &Arc<ModelData> {
        &self.data
    }

    /// Spawns a paged file's nodes below the node that refers to it.
    pub fn spawn(commands: &mut Commands, owner: Entity, data: &Arc<ModelData>) {
        Self::spawn_with(commands, owner, data, (DQuat::IDENTITY, None), Material::clone);
    }

    /// Undoes [`spawn`](Self::spawn).
    pub fn despawn(&self, commands: &mut Commands, owner: Entity) {
        commands.entity(self.root).try_despawn();
        commands.entity(owner).try_remove::<(ModelNodes, Bends, HasPagedLevels)>();
    }

    fn spawn_with(
        commands: &mut Commands,
        owner: Entity,
        data: &Arc<ModelData>,
        (entity_from_file, variant): (DQuat, Option<usize>),
        mut dress: impl FnMut(&Material) -> Material,
    ) {
        let root = commands.spawn((Pose::IDENTITY.with_rotation(entity_from_file), ChildOf(owner))).id();
        let mut nodes = Vec::with_capacity(data.nodes.len());
        for node in &data.nodes {
            let place = (node.pose, ChildOf(node.parent.map_or(root, |place| nodes[place])));
            let mut entity = match node.drawable_in(variant) {
                Some((mesh, material)) => commands.spawn((place, mesh.clone(), dress(material))),
                None => commands.spawn(place),
            };
            furnish(&mut entity, node);
            nodes.push(entity.id());
        }
        for deformer in &data.deformers {
            commands.entity(nodes[deformer.drawer]).insert(Palette::default());
            commands.entity(owner).insert(Bends);
        }
        if data.is_ground {
            commands.entity(root).insert(Ground);
        }
        if !data.paged_levels().is_empty() {
            commands.entity(owner).insert(HasPagedLevels);
        }
        commands.entity(owner).insert(ModelNodes { root, nodes, data: data.clone() });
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

fn furnish(entity: &mut EntityCommands, node: &ModelNode) {
    if let Some(name) = &node.name {
        entity.insert(Name::new(name.clone()));
    }
    if node.is_hidden {
        entity.insert(Hidden);
    }
    if let Some(range) = node.range {
        entity.insert(range);
    }
    match node.lamp {
        Some(Lamp::Point(light)) => _ = entity.insert(light),
        Some(Lamp::Spot(light)) => _ = entity.insert(light),
        None => {}
    }
    match &node.kind {
        NodeKind::Dof(dof) => _ = entity.insert(Dof::clone(dof)),
        NodeKind::Switch(masks) => _ = entity.insert(masks.clone()),
        &NodeKind::FlipBook(first) => _ = entity.insert(Switch::showing(first)),
        &NodeKind::Billboard(mode) => _ = entity.insert(mode),
        NodeKind::Plain | NodeKind::LightPoints(_) | NodeKind::Reference(_) => {}
    }
    if !node.weights.is_empty() {
        entity.insert(MorphWeights(node.weights.clone()));
    }
}

pub(crate) fn spawn_nodes(
    mut commands: Commands,
    mut assets: ResMut<Assets>,
    waiting: Query<(Entity, &Model, Has<Cab>), Without<ModelNodes>>,
) {
    for (owner, model, is_cab) in &waiting {
        let Some(data) = model.data() else { continue };
        let mut clear_looks = FxHashMap::default();
        let dress = |material: &Material| {
            let clear = || {
                let mut look = material.data().clone();
                look.takes_haze = false;
                assets.add_material(look)
            };
            if is_cab { clear_looks.entry(material.id()).or_insert_with(clear) } else { material }.clone()
        };
        ModelNodes::spawn_with(
            &mut commands,
            owner,
            data,
            (model.entity_from_file(), model.variant()),
            dress,
        );
    }
}
pub(crate) fn discard_nodes(mut world: DeferredWorld, context: HookContext) {
    let (entities, mut commands) = world.entities_and_commands();
    if let Some(nodes) = entities.get(context.entity).ok().and_then(|it| it.get::<ModelNodes>()) {
        nodes.despawn(&mut commands, context.entity);
    }
}

/// Marks the models that have skins or morph targets, so that the others cost nothing.
#[derive(Component)]
pub(crate) struct Bends;

/// Beside [`ModelNodes`] that have paged levels, until a pager has taken them on.
#[derive(Component)]
pub struct HasPagedLevels;
