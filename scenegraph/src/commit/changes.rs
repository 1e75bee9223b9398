//! Finds what changed since the last commit, without visiting what did not.
//!
//! `Changed<T>` would test every entity. A table's summary tick lets us skip it whole, and in a table that did
//! change, the ticks are compared a vector at a time.

use std::ops::Range;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{ArchetypeFilter, QueryFilter};

use crate::simd::prefetch;

const STRIDE: usize = 64;

pub(super) type Changes<'w, 's, T, F = ()> = Query<'w, 's, (Entity, Ref<'static, T>), F>;

/// A table in which some `T` may have been written since the query last ran.
pub(super) struct ChangedTable<'a, T> {
    entities: &'a [Entity],
    values: &'a [T],
    ticks: &'a [Tick],
    now: u32,
    window: u32,
}

impl<'a, T> ChangedTable<'a, T> {
    pub fn len(&self) -> usize {
        self.entities.len()
    }

    #[inline(always)]
    pub fn for_each_changed(&self, range: Range<usize>, mut visit: impl FnMut(Entity, &'a T)) {
        let is_new = |tick: &Tick| self.now.wrapping_sub(tick.get()) < self.window;
        let (entities, values) =
            (self.entities[range.clone()].chunks(STRIDE), self.values[range.clone()].chunks(STRIDE));
        for ((ticks, entities), values) in self.ticks[range].chunks(STRIDE).zip(entities).zip(values) {
            if ticks.iter().fold(false, |any, tick| any | is_new(tick)) {
                for place in 0..ticks.len() {
                    if is_new(&ticks[place]) {
                        prefetch(values, place + STRIDE / 2);
                        visit(entities[place], &values[place]);
                    }
                }
            }
        }
    }
}

pub(super) fn changed_tables<'a, T: Component, F: QueryFilter + ArchetypeFilter>(
    query: &'a Changes<T, F>,
) -> impl Iterator<Item = ChangedTable<'a, T>> {
    query.contiguous_iter().expect("scene components are stored in tables").filter_map(
        |(entities, column)| {
            let now = column.this_run_tick().get();
            let (window, ticks) =
                (now.wrapping_sub(column.last_run_tick().get()), column.changed_ticks_slice());
            let (values, summary) = ContiguousRef::split(column);
            (summary.summary_tick_is_changed() != Some(false)).then_some(ChangedTable {
                entities,
                values,
                ticks,
                now,
                window,
            })
        },
    )
}

/// Visits each `T` written since the query last ran.
#[inline]
pub(super) fn for_each_changed<T: Component, F: QueryFilter + ArchetypeFilter>(
    query: &Changes<T, F>,
    mut visit: impl FnMut(Entity, &T),
) {
    changed_tables(query).for_each(|table| table.for_each_changed(0..table.len(), &mut visit));
}
