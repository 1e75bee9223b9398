//! The threads that share a frame's work: apps' systems, the commit and cull.

use std::ops::Range;
use std::sync::Arc;

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{ArchetypeFilter, ContiguousQueryData};
use parking_lot::Mutex;
use rayon::ThreadPool;

use self::sealed::Columns;

/// Waking a thread costs about as much as moving a thousand entities, and its cache is cold.
const FEWEST_TO_SHARE: usize = 16_384;
const CHUNK: usize = 2048;

/// The frame's worker threads, on which a system can go through a large query.
///
/// They are the threads that the commit and cull use. For work that takes longer than a frame, use `Tasks`.
#[derive(Resource, Clone, Debug, Default)]
pub struct Workers(Option<Arc<ThreadPool>>);

impl Workers {
    pub(crate) fn new(pool: Option<Arc<ThreadPool>>) -> Self {
        Self(pool)
    }

    /// Calls `visit` for each entity of a query, in no fixed order, and returns when all are done.
    ///
    /// It is given plain references. Every component that the query borrows mutably counts as changed, so leave out
    /// the entities that stay still. A table of under 16,384 entities is gone through on the calling thread.
    ///
    /// # Panics
    /// If a component of the query is stored in a sparse set, or if `visit` panics.
    #[inline]
    pub fn for_each<'w, D: ParallelData, F: ArchetypeFilter>(
        &self,
        query: &'w mut Query<D, F>,
        visit: impl Fn(<D::Columns<'w> as Columns>::Row) + Sync,
    ) {
        for table in query
            .contiguous_iter_mut()
            .expect("`Workers::for_each` takes only components that are stored in tables")
        {
            let mut rest = D::columns(table);
            let count = rest.count();
            let chunks = std::iter::from_fn(move || {
                Some(rest.count().min(CHUNK)).filter(|&it| it > 0).map(|it| rest.split_off(it))
            });
            self.share(count, chunks, |chunk| chunk.rows().for_each(&visit));
        }
    }

    /// Calls `work` with ranges that together make up `0..count`.
    #[inline]
    pub(crate) fn split(&self, count: usize, work: impl Fn(Range<usize>) + Sync) {
        self.share(count, (0..count).step_by(CHUNK).map(|start| start..count.min(start + CHUNK)), work);
    }

    /// The calling thread works too, so that nothing waits for a worker to wake.
    fn share<T>(&self, count: usize, chunks: impl Iterator<Item = T> + Send, work: impl Fn(T) + Sync) {
        let Some(pool) = self.0.as_ref().filter(|_| count >= FEWEST_TO_SHARE) else {
            return chunks.for_each(work);
        };
        let chunks = Mutex::new(chunks);
        let drain = || std::iter::from_fn(|| chunks.lock().next()).for_each(&work);
        pool.in_place_scope(|scope| {
            (1..pool.current_num_threads().min(count / (FEWEST_TO_SHARE / 2)))
                .for_each(|_| scope.spawn(|_| drain()));
            drain();
        });
    }
}

/// What [`Workers::for_each`] can go through: `Entity`, `&T`, `&mut T`, and tuples of up to six of those.
pub trait ParallelData: ContiguousQueryData {
    /// One table's slices.
    type Columns<'w>: Columns;

    /// Takes them, and marks the mutable ones as changed.
    fn columns<'w>(table: Self::Contiguous<'w, '_>) -> Self::Columns<'w>;
}

mod sealed {
    /// Slices of one length.
    pub trait Columns: Send {
        type Row;

        fn count(&self) -> usize;
        /// Takes so many rows from the start.
        fn split_off(&mut self, count: usize) -> Self;
        fn rows(self) -> impl Iterator<Item = Self::Row>;
    }
}

impl<'w, T: Sync> Columns for &'w [T] {
    type Row = &'w T;

    fn count(&self) -> usize {
        self.len()
    }

    fn split_off(&mut self, count: usize) -> Self {
        <[T]>::split_off(self, ..count).unwrap_or_default()
    }

    fn rows(self) -> impl Iterator<Item = Self::Row> {
        self.iter()
    }
}

impl<'w, T: Send> Columns for &'w mut [T] {
    type Row = &'w mut T;

    fn count(&self) -> usize {
        self.len()
    }

    fn split_off(&mut self, count: usize) -> Self {
        <[T]>::split_off_mut(self, ..count).unwrap_or_default()
    }

    fn rows(self) -> impl Iterator<Item = Self::Row> {
        self.iter_mut()
    }
}

impl ParallelData for Entity {
    type Columns<'w> = &'w [Entity];

    fn columns<'w>(table: Self::Contiguous<'w, '_>) -> Self::Columns<'w> {
        table
    }
}

impl<T: Component> ParallelData for &T {
    type Columns<'w> = &'w [T];

    fn columns<'w>(table: Self::Contiguous<'w, '_>) -> Self::Columns<'w> {
        table
    }
}

impl<T: Component<Mutability = Mutable>> ParallelData for &mut T {
    type Columns<'w> = &'w mut [T];

    fn columns<'w>(table: Self::Contiguous<'w, '_>) -> Self::Columns<'w> {
        ContiguousMut::split(table).0
    }
}

macro_rules! tuples {
    ($(($first:ident $(, $name:ident $at:tt)*))*) => {$(
        impl<$first: Columns, $($name: Columns),*> Columns for ($first, $($name,)*) {
            type Row = ($first::Row, $($name::Row,)*);

            fn count(&self) -> usize {
                self.0.count()
            }

            fn split_off(&mut self, count: usize) -> Self {
                (self.0.split_off(count), $(self.$at.split_off(count),)*)
            }

            fn rows(self) -> impl Iterator<Item = Self::Row> {
                let mut all = (self.0.rows(), $(self.$at.rows(),)*);
                std::iter::from_fn(move || Some((all.0.next()?, $(all.$at.next()?,)*)))
            }
        }

        impl<$first: ParallelData, $($name: ParallelData),*> ParallelData for ($first, $($name,)*) {
            type Columns<'w> = ($first::Columns<'w>, $($name::Columns<'w>,)*);

            fn columns<'w>(table: Self::Contiguous<'w, '_>) -> Self::Columns<'w> {
                ($first::columns(table.0), $($name::columns(table.$at),)*)
            }
        }
    )*};
}

tuples!((A, B 1) (A, B 1, C 2) (A, B 1, C 2, D 3) (A, B 1, C 2, D 3, E 4) (A, B 1, C 2, D 3, E 4, F 5));
