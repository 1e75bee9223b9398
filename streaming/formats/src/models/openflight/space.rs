//! Where a record's coordinates end up. Transforms are applied as a file is read, so that faces can be merged.

use std::sync::Arc;

use eyepoint_scenegraph::{LodFade, Pose};
use glam::{DAffine3, DMat3, DVec3};

use super::projection::Projection;

/// What a node of the file takes from those above it.
#[derive(Clone)]
pub(super) struct Space {
    /// The place of the model's node that holds what is made here.
    pub holder: usize,
    /// From a record's coordinates to metres: on the map if there is a projection, and otherwise in the holder's axes.
    pub transform: DAffine3,
    pub projection: Option<Arc<Projection>>,
    /// The holder's origin, after both.
    pub origin: DVec3,
    /// Its centre is in the holder's axes.
    pub fade: Option<LodFade>,
    pub decal_level: u8,
    pub is_under_lod: bool,
    /// An object's flags.
    pub is_unlit: bool,
    pub is_faceted: bool,
    /// A light point system's.
    pub brightness: f32,
}

/// The pose of a transform, and what that leaves of it to be applied first: shear, mostly.
pub(super) fn split(transform: DAffine3) -> (Pose, DAffine3) {
    let pose = Pose::from_affine(transform);
    match pose.to_affine().inverse() * transform {
        rest if rest.is_finite() => (pose, rest),
        _ => (Pose::at(transform.translation), DAffine3::from_mat3(transform.matrix3)),
    }
}

impl Space {
    pub fn new(transform: DAffine3) -> Self {
        let (projection, origin, fade, decal_level, is_under_lod, is_unlit, is_faceted) = Default::default();
        Self {
            holder: 0,
            transform,
            projection,
            origin,
            fade,
            decal_level,
            is_under_lod,
            is_unlit,
            is_faceted,
            brightness: 1.0,
        }
    }

    pub fn through(&self, matrix: DAffine3) -> Self {
        Self { transform: self.transform * matrix, ..self.clone() }
    }

    /// In the holder's axes.
    #[inline]
    pub fn point(&self, point: DVec3) -> DVec3 {
        let point_m = self.transform.transform_point3(point);
        self.projection.as_ref().map_or(point_m, |it| it.to_level(point_m)) - self.origin
    }

    /// To the holder's axes, for directions near a point.
    pub fn linear_at(&self, point: DVec3) -> DMat3 {
        let bend = |it: &Arc<Projection>| {
            it.axes_at(self.transform.transform_point3(point)) * self.transform.matrix3
        };
        self.projection.as_ref().map_or(self.transform.matrix3, bend)
    }

    /// To the holder's axes, for something that is not bent with the map. It is exact at `point`.
    pub fn rigid_at(&self, point: DVec3) -> DAffine3 {
        DAffine3::from_mat3_translation(self.linear_at(point), self.point(point))
            * DAffine3::from_translation(-point)
    }

    /// That of a new node, which is at `position` in the holder and has the same axes.
    pub fn shifted(&self, holder: usize, position: DVec3) -> Self {
        let fade = self.fade.map(|it| LodFade { centre: it.centre - position.as_vec3(), ..it });
        Self { holder, origin: self.origin + position, fade, ..self.clone() }
    }

    /// That of a new node with a `pose` of its own, in whose axes records are placed by `transform`.
    pub fn within(&self, holder: usize, pose: Pose, transform: DAffine3) -> Self {
        let centre = |it: LodFade| pose.to_affine().inverse().transform_point3(it.centre.into()).as_vec3();
        let fade =
            self.fade.map(|it| LodFade { centre: centre(it), ..it }).filter(|it| it.centre.is_finite());
        Self { holder, transform, projection: None, origin: DVec3::ZERO, fade, ..self.clone() }
    }
}
