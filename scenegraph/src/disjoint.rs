//! A slice whose items several threads write, each item from one thread.

use std::marker::PhantomData;
use std::ptr::NonNull;

pub(crate) struct Disjoint<'a, T>(NonNull<[T]>, PhantomData<&'a mut [T]>);

// SAFETY: it gives only pointers, whose users promise that no two threads meet in one place.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    pub fn new(items: &'a mut [T]) -> Self {
        Self(NonNull::from(items), PhantomData)
    }

    /// A pointer that is valid while `self` lives, or `None` past the end.
    #[inline]
    pub fn get(&self, place: usize) -> Option<*mut T> {
        (place < self.0.len()).then(|| self.0.as_ptr().cast::<T>().wrapping_add(place))
    }

    #[inline]
    pub fn prefetch(&self, place: usize) {
        crate::simd::prefetch_at(self.0.as_ptr().cast::<T>().wrapping_add(place));
    }
}
