//! What entities do to the terrain under them.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use glam::{DAffine3, DVec2, DVec3, Vec3Swizzles};

use super::Ground;
use crate::{Answer, Mesh, Model, ModelNodes, Pose, Shape, WorldPoses};

/// Flattens the terrain under an entity, or cuts a hole in it, for pictures and queries alike. The
/// entity counts as [`Ground`].
///
/// The terrain is built again whenever one comes, goes or moves, so keep them still.
#[derive(Component, Clone, Debug, PartialEq)]
#[require(Pose, Ground)]
#[non_exhaustive]
pub struct Footprint {
    /// A polygon, as x and z in the entity's axes. If it is empty, the entity's own meshes or model are
    /// used: what they cover is cut, and their convex outline is flattened.
    pub outline_m: Vec<DVec2>,
    /// Whether the terrain is laid in the plane where the entity's y is 0.
    pub flattens: bool,
    /// Whether the terrain is taken away.
    pub cuts: bool,
    /// Outside the outline, flattening eases off over this distance.
    pub margin_m: f64,
}

impl Footprint {
    /// One that flattens, with a margin of 100 m.
    pub const fn flatten(outline_m: Vec<DVec2>) -> Self {
        Self { outline_m, flattens: true, cuts: false, margin_m: 100.0 }
    }

    /// One that cuts a hole.
    pub const fn cut(outline_m: Vec<DVec2>) -> Self {
        Self { outline_m, flattens: false, cuts: true, margin_m: 100.0 }
    }
}

/// A [`Footprint`] in its place, with its outline worked out.
#[derive(Debug)]
pub struct PlacedFootprint {
    /// Its outline has at least three corners.
    pub footprint: Footprint,
    /// Its entity's pose.
    pub world_from_local: DAffine3,
    /// If the outline came from meshes: each, with the transform from the world to it.
    pub shapes: Vec<(DAffine3, Arc<Shape>)>,
}

/// Finds all footprints.
#[derive(SystemParam)]
pub struct Footprints<'w, 's> {
    all: Query<'w, 's, (Entity, &'static Footprint)>,
    parts: Query<'w, 's, (Option<&'static Mesh>, Has<Model>, Has<ModelNodes>)>,
    models: Query<'w, 's, &'static Model>,
    children: Query<'w, 's, &'static Children>,
    poses: WorldPoses<'w, 's>,
}

impl Footprints<'_, '_> {
    fn placed(&self) -> impl Iterator<Item = (Entity, &Footprint, Pose)> {
        let placed = self.all.iter().filter_map(|(entity, it)| Some((entity, it, self.poses.get(entity)?)));
        placed.filter(|it| it.2.to_affine().inverse().is_finite())
    }

    /// Whether they are as `known` has them.
    pub fn are(&self, known: &[(Footprint, Pose)]) -> bool {
        self.placed().map(|it| (it.1, it.2)).eq(known.iter().map(|it| (&it.0, it.1)))
    }

    /// What [`are`](Self::are) compares with, and the imprints. `None` while a model's triangles are to come.
    #[expect(clippy::type_complexity, reason = "it is used in one place")]
    pub fn resolve(&self) -> Option<(Vec<(Footprint, Pose)>, Vec<PlacedFootprint>)> {
        let mut placed_footprints = Vec::new();
        for (entity, footprint, pose) in self.placed() {
            let mut placed_footprint = PlacedFootprint {
                footprint: footprint.clone(),
                world_from_local: pose.to_affine(),
                shapes: Vec::new(),
            };
            if footprint.outline_m.is_empty() {
                placed_footprint.footprint.outline_m = self.paged_outline(entity).unwrap_or_default();
            }
            if placed_footprint.footprint.outline_m.is_empty() {
                placed_footprint.shapes = self.shapes_of(entity)?;
                let points = placed_footprint.shapes.iter().flat_map(|(mesh_from_world, shape)| {
                    let local_from_mesh = (*mesh_from_world * pose.to_affine()).inverse();
                    shape
                        .geometry
                        .positions
                        .iter()
                        .map(move |it| local_from_mesh.transform_point3(DVec3::from(*it)).xz())
                });
                placed_footprint.footprint.outline_m = convex_hull(points.collect());
            }
            let outline = &placed_footprint.footprint.outline_m;
            if outline.len() >= 3 && outline.iter().all(|it| it.is_finite()) {
                placed_footprints.push(placed_footprint);
            } else {
                log::warn!(
                    "the footprint of entity {entity} is left out: give it a mesh, or an outline of three or more finite corners"
                );
            }
        }
        Some((self.placed().map(|it| (it.1.clone(), it.2)).collect(), placed_footprints))
    }

    /// That of a database whose tiles are paged, and so cannot be measured.
    fn paged_outline(&self, entity: Entity) -> Option<Vec<DVec2>> {
        let model = self.models.get(entity).ok()?;
        Some(model.data()?.outline.iter().map(|&it| (model.entity_from_file() * it).xz()).collect())
    }

    fn shapes_of(&self, top: Entity) -> Option<Vec<(DAffine3, Arc<Shape>)>> {
        let (mut shapes, mut is_whole) = (Vec::new(), true);
        for entity in self.children.iter_descendants(top).chain([top]) {
            let (mesh, has_model, has_nodes) = self.parts.get(entity).ok()?;
            is_whole &= has_nodes || !has_model;
            match mesh.map(Mesh::shape) {
                Some(Answer::Known(shape)) => {
                    shapes.push((self.poses.get(entity)?.to_affine().inverse(), shape.clone()))
                }
                Some(Answer::Pending) => is_whole = false,
                _ => {}
            }
        }
        is_whole.then_some(shapes)
    }
}

/// Andrew's monotone chain.
fn convex_hull(mut points: Vec<DVec2>) -> Vec<DVec2> {
    points.sort_unstable_by(|a, b| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y)));
    let mut hull: Vec<DVec2> = Vec::new();
    for _ in 0..2 {
        let start = hull.len();
        for &point in &points {
            while matches!(hull[start..], [.., a, b] if (b - a).perp_dot(point - a) <= 0.0) {
                hull.pop();
            }
            hull.push(point);
        }
        hull.pop();
        points.reverse();
    }
    hull
}
