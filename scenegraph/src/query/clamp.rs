//! Keeps entities on the ground.

use std::sync::atomic::Ordering;

use bevy_ecs::prelude::*;
use glam::{DMat3, DQuat, DVec2, DVec3};

use super::{Ground, Hit, Surroundings};
use crate::{Answer, Mesh, ModelNodes, Pose};

/// Ground this far above an entity's own level is still its ground, so that it can climb.
const STEP_M: f64 = 2.0;

/// Keeps an entity with no parent on the ground, after the app's systems have moved it. Where the
/// ground is not known, it is left as it is.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[require(Pose)]
#[non_exhaustive]
pub struct Clamp {
    /// From the ground up to its origin.
    pub offset_m: f64,
    /// Whether it also tilts with the ground. It keeps its heading.
    pub follows_slope: bool,
    /// Across and along: how far apart the four wheels are that it stands on. With zero, it stands on one point.
    pub wheels_m: DVec2,
    /// Turns it from the slope. Its pose must be written afresh in each frame.
    pub tilt: DQuat,
    /// Whether it rests on the level sea where no data covers the place.
    pub floats: bool,
}

impl Clamp {
    /// With its attitude left alone.
    pub const fn above(offset_m: f64) -> Self {
        Self { offset_m, follows_slope: false, wheels_m: DVec2::ZERO, tilt: DQuat::IDENTITY, floats: false }
    }

    /// Tilted with the ground, as a vehicle is.
    pub const fn on_slope(offset_m: f64) -> Self {
        Self { follows_slope: true, ..Self::above(offset_m) }
    }

    /// Resting on four wheels round its origin, which rides more smoothly than the slope of one triangle.
    pub const fn on_wheels(offset_m: f64, track_m: f64, wheelbase_m: f64) -> Self {
        Self { wheels_m: DVec2::new(track_m, wheelbase_m), ..Self::on_slope(offset_m) }
    }

    /// The point of the ground under `from`, and the ground's normal there.
    fn support(
        &self,
        from: DVec3,
        up: DVec3,
        nose: DVec3,
        mut ground_below: impl FnMut(DVec3) -> Option<Hit>,
    ) -> Option<(DVec3, DVec3)> {
        let Some(right) = nose.cross(up).try_normalize().filter(|_| self.wheels_m.min_element() > 0.0) else {
            return ground_below(from).map(|hit| (hit.position, hit.normal));
        };
        let (across, along) = (right * self.wheels_m.x / 2.0, up.cross(right) * self.wheels_m.y / 2.0);
        let wheels = [along - across, along + across, -along - across, across - along];
        let [Some(front_left), Some(front_right), Some(rear_left), Some(rear_right)] =
            wheels.map(|it| Some(ground_below(from + it)?.position))
        else {
            return None;
        };
        let normal = (front_right - rear_left).cross(front_left - rear_right).try_normalize()?;
        let middle = (front_left + front_right + rear_left + rear_right) / 4.0;
        Some((from + up * (middle - from).dot(up), normal))
    }
}

pub(crate) fn clamp_to_ground(
    mut clamped: Query<(Entity, &Clamp, &mut Pose), Without<ChildOf>>,
    children: Query<Entity, (Added<Clamp>, With<ChildOf>)>,
    surroundings: Surroundings,
) {
    for child in &children {
        log::warn!("entity {child} has a parent, so its `Clamp` does nothing; clamp the topmost one");
    }
    let waits = &surroundings.query_sources.clamps_wait;
    waits.store(false, Ordering::Relaxed);
    for (entity, clamp, mut pose) in &mut clamped {
        let up = surroundings.level(pose.position).up();
        let feet = pose.position + up * (STEP_M - clamp.offset_m);
        let ground_below = |position| {
            let answer = surroundings.ground_below(position, Some(entity));
            waits.fetch_or(answer == Answer::Pending, Ordering::Relaxed);
            let is_at_sea = clamp.floats && answer == Answer::NoData && position.is_finite();
            answer.known().or_else(|| is_at_sea.then(|| surroundings.sea_at(position)))
        };
        let Some((ground, normal)) = clamp.support(feet, up, pose.forward(), ground_below) else { continue };
        let mut wanted = Pose { position: ground + up * clamp.offset_m, ..*pose };
        if let Some(back) =
            up.cross(pose.forward()).cross(normal).try_normalize().filter(|_| clamp.follows_slope)
        {
            wanted.rotation =
                DQuat::from_mat3(&DMat3::from_cols(back.cross(normal), normal, -back)) * clamp.tilt;
        }
        // What is at rest is left untouched, so that it costs the commit nothing.
        if wanted.position.distance(pose.position) > 1e-4
            || wanted.rotation.dot(pose.rotation).abs() < 1.0 - 1e-10
        {
            *pose = wanted;
        }
    }
}

type NewGround = (With<Ground>, Or<(Added<Ground>, Added<ModelNodes>, Changed<Mesh>, Changed<Children>)>);

/// Sends for the triangles of new ground before anything asks for them.
pub(crate) fn keep_ground_geometry(
    new: Query<Entity, NewGround>,
    children: Query<&Children>,
    meshes: Query<&Mesh>,
) {
    for top in &new {
        // The limit ends a cycle of parents.
        let all = children.iter_descendants(top).take(1 << 22).chain([top]);
        all.filter_map(|entity| meshes.get(entity).ok()).for_each(Mesh::keep_geometry);
    }
}
