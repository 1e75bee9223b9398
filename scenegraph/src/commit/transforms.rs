//! Turns changed poses into transforms, sixteen at a time.

use bevy_ecs::prelude::*;
use bevy_ecs::query::{ArchetypeFilter, QueryFilter};
use glam::{DQuat, DVec3};

use super::changes::{Changes, for_each_changed};
use crate::Pose;
use crate::index::Transforms;
use crate::simd::{LANES, Lanes, Simd};

/// `visit` is given up to sixteen entities, and their transforms in the lanes of the same places.
#[inline]
pub(super) fn for_each_sixteen<F: QueryFilter + ArchetypeFilter>(
    simd: Simd,
    query: &Changes<Pose, F>,
    mut visit: impl FnMut(&[Entity], &Transforms),
) {
    let (mut entities, mut count) = ([Entity::PLACEHOLDER; LANES], 0);
    let (mut poses, mut transforms) = (Lanes::default(), Transforms::default());
    let mut flush = |entities: &[Entity], poses: &Lanes<f64, 10>| {
        convert(simd, poses, &mut transforms);
        visit(entities, &transforms);
    };
    for_each_changed(query, |entity, &Pose { position: at, rotation: turn, scale }| {
        entities[count % LANES] = entity;
        poses.set(count, [at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w, scale.x, scale.y, scale.z]);
        count += 1;
        if count.is_multiple_of(LANES) {
            flush(&entities, &poses);
        }
    });
    flush(&entities[..count % LANES], &poses);
}

fn convert(simd: Simd, poses: &Lanes<f64, 10>, transforms: &mut Transforms) {
    simd.run(
        #[inline(always)]
        || convert_each(poses, transforms),
    );
}

#[inline(always)]
fn convert_each(poses: &Lanes<f64, 10>, transforms: &mut Transforms) {
    for lane in 0..LANES {
        let [x, y, z, i, j, k, w, wide, high, long] = poses.get(lane);
        let pose = Pose {
            position: DVec3::new(x, y, z),
            rotation: DQuat::from_xyzw(i, j, k, w),
            scale: DVec3::new(wide, high, long),
        };
        transforms.set(lane, pose.drawn_affine().to_cols_array());
    }
}
