//! Turns changed poses into transforms, on the workers.

use bevy_ecs::prelude::*;
use bevy_ecs::query::{ArchetypeFilter, QueryFilter};

use super::changes::{Changes, changed_tables};
use crate::lanes::{Transforms, WIDTH};
use crate::simd::Simd;
use crate::{Pose, Workers};

/// Visits each entity once, from any thread, with up to seven others. `visit` must be `#[inline(always)]`.
/// `prefetch` is told of each a little sooner.
#[inline]
pub(super) fn for_each_transform<F: QueryFilter + ArchetypeFilter>(
    (workers, simd): (&Workers, Simd),
    query: &Changes<Pose, F>,
    prefetch: impl Fn(Entity) + Sync,
    visit: impl Fn(&[Entity], &Transforms) + Sync,
) {
    for table in changed_tables(query) {
        workers.split(table.len(), |range| {
            simd.run(
                #[inline(always)]
                || {
                    let (mut entities, mut poses) = ([Entity::PLACEHOLDER; WIDTH], [&Pose::IDENTITY; WIDTH]);
                    let mut count = 0;
                    table.for_each_changed(
                        range,
                        #[inline(always)]
                        |entity, pose| {
                            (entities[count % WIDTH], poses[count % WIDTH]) = (entity, pose);
                            prefetch(entity);
                            count += 1;
                            if count.is_multiple_of(WIDTH) {
                                visit(&entities, &Transforms::of_poses(&poses));
                            }
                        },
                    );
                    if !count.is_multiple_of(WIDTH) {
                        visit(&entities[..count % WIDTH], &Transforms::of_poses(&poses));
                    }
                },
            )
        });
    }
}
