//! Turns changed poses into transforms, on the workers.

use bevy_ecs::prelude::*;
use bevy_ecs::query::{ArchetypeFilter, QueryFilter};
use glam::DAffine3;

use super::changes::{Changes, changed_tables};
use crate::simd::Simd;
use crate::{Pose, Workers};

/// One entity's arithmetic is a long chain in which each step waits for the last. So this many are converted
/// before any is visited, which lets the CPU work on several at once.
const BATCH: usize = 16;

/// Visits each entity once, from any thread. `visit` must be `#[inline(always)]`.
#[inline]
pub(super) fn for_each_transform<F: QueryFilter + ArchetypeFilter>(
    (workers, simd): (&Workers, Simd),
    query: &Changes<Pose, F>,
    visit: impl Fn(Entity, &DAffine3) + Sync,
) {
    for table in changed_tables(query) {
        workers.split(table.len(), |range| {
            simd.run(
                #[inline(always)]
                || {
                    let (mut batch, mut count) = ([(Entity::PLACEHOLDER, DAffine3::IDENTITY); BATCH], 0);
                    table.for_each_changed(
                        range,
                        #[inline(always)]
                        |entity, pose| {
                            batch[count % BATCH] = (entity, pose.drawn_affine());
                            count += 1;
                            if count.is_multiple_of(BATCH) {
                                for (entity, transform) in &batch {
                                    visit(*entity, transform);
                                }
                            }
                        },
                    );
                    for (entity, transform) in &batch[..count % BATCH] {
                        visit(*entity, transform);
                    }
                },
            )
        });
    }
}
