//! Finds what changed since the last commit, without visiting what did not.

use bevy_ecs::prelude::*;
use bevy_ecs::query::{ArchetypeFilter, QueryFilter};

use crate::simd::prefetch;

pub(super) type Changes<'w, 's, T, F = ()> = Query<'w, 's, (Entity, Ref<'static, T>), F>;

/// Visits each `T` written since the query last ran.
///
/// `Changed<T>` would test every entity. A table's summary tick lets us skip it whole, and in a
/// table that did change, the ticks are compared a vector at a time.
#[inline]
pub(super) fn for_each_changed<T: Component, F: QueryFilter + ArchetypeFilter>(
    query: &Changes<T, F>,
    mut visit: impl FnMut(Entity, &T),
) {
    const STRIDE: usize = 64;
    for (entities, column) in query.contiguous_iter().expect("scene components are stored in tables") {
        let now = column.this_run_tick().get();
        let window = now.wrapping_sub(column.last_run_tick().get());
        let is_new = |tick: &bevy_ecs::change_detection::Tick| now.wrapping_sub(tick.get()) < window;
        let ticks = column.changed_ticks_slice();
        let (values, summary) = ContiguousRef::split(column);
        if summary.summary_tick_is_changed() == Some(false) {
            continue;
        }
        for ((ticks, entities), values) in
            ticks.chunks(STRIDE).zip(entities.chunks(STRIDE)).zip(values.chunks(STRIDE))
        {
            if ticks.iter().fold(false, |any, tick| any | is_new(tick)) {
                for place in (0..ticks.len()).filter(|&place| is_new(&ticks[place])) {
                    prefetch(values, place + STRIDE);
                    visit(entities[place], &values[place]);
                }
            }
        }
    }
}
