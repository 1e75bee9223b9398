//! The two passes over objects, on one thread's share of a view.

use std::sync::atomic::{AtomicU32, Ordering};

use super::frustum::Frustum;
use super::simd::{LANES, Simd, Source};
use crate::index::GateId;
use crate::{CullIndex, INSTANCES_PER_PAGE, Instance, MOVER_BIT, ViewFrame};

const BLOCKS: usize = INSTANCES_PER_PAGE / LANES;

#[derive(Clone, Copy)]
pub(super) enum Objects {
    /// A page, by its place in the index and in the list.
    Page { place: u32, listed: u32 },
    /// A page's worth of movers, from this one on.
    Movers { first: usize },
}

/// Up to a page of objects, and which of them are visible.
pub(super) struct Group {
    objects: Objects,
    /// All are visible, and `masks` is not used.
    whole: bool,
    masks: [u16; BLOCKS],
}

impl Group {
    pub fn new(objects: Objects, whole: bool) -> Self {
        Self { objects, whole, masks: [0; BLOCKS] }
    }

    fn columns<'a>(&self, index: &'a CullIndex) -> (&'a [u32], &'a [GateId]) {
        match self.objects {
            Objects::Page { place, .. } => (&index.page(place).batches, &index.page(place).gates),
            Objects::Movers { first } => {
                let range = first..index.movers.batches.len().min(first + INSTANCES_PER_PAGE);
                let gates = if index.gates.is_empty() { &[] } else { &index.movers.gates[range.clone()] };
                (&index.movers.batches[range], gates)
            }
        }
    }

    #[inline(always)]
    fn for_each_visible(&self, batches: &[u32], mut visit: impl FnMut(usize, usize)) {
        if self.whole {
            batches.iter().enumerate().for_each(|(place, &batch)| visit(place, batch as usize));
            return;
        }
        for (word, &mask) in
            bytemuck::cast::<_, [u64; BLOCKS / 4]>(self.masks.map(u16::to_le)).iter().enumerate()
        {
            let mut bits = u64::from_le(mask);
            while bits != 0 {
                let place = word * 64 + bits.trailing_zeros() as usize;
                visit(place, batches[place] as usize);
                bits &= bits - 1;
            }
        }
    }

    fn test(&mut self, index: &CullIndex, view: &ViewFrame, frustum: &Frustum, simd: Simd) {
        let source = match self.objects {
            Objects::Page { place, .. } => {
                let page = index.page(place);
                Source::Page { spheres: &page.spheres, offset: (page.extent.centre - frustum.apex).as_vec3() }
            }
            Objects::Movers { first } => {
                Source::Movers { spheres: &index.movers.spheres[first / LANES..], apex: frustum.apex }
            }
        };
        simd.test(source, &frustum.planes, &mut self.masks);
        let (batches, gates) = self.columns(index);
        if !gates.is_empty() {
            let mut masks = self.masks;
            self.for_each_visible(batches, |place, _| {
                masks[place / LANES] &=
                    !(u16::from(!index.gates.admits(gates[place], view)) << (place % LANES));
            });
            self.masks = masks;
        }
    }
}

/// One thread's tally. Between frames every count is zero, so a frame costs only what it touches.
#[derive(Default)]
pub(super) struct Chunk {
    /// By batch: first how many are visible, then where the next one goes.
    pub counts: Vec<u32>,
    /// The batches whose count is not zero.
    pub touched: Vec<u32>,
    pub mover_count: usize,
    pub first_mover: usize,
}

impl Chunk {
    pub fn count(
        &mut self,
        groups: &mut [Group],
        index: &CullIndex,
        view: &ViewFrame,
        frustum: &Frustum,
        simd: Simd,
    ) {
        self.mover_count = 0;
        let counts = self.counts.as_mut_slice();
        for group in groups {
            if !group.whole {
                group.test(index, view, frustum, simd);
            }
            if let Objects::Movers { .. } = group.objects {
                self.mover_count += group.masks.iter().map(|mask| mask.count_ones() as usize).sum::<usize>();
            }
            group.for_each_visible(group.columns(index).0, |_, batch| {
                if counts[batch] == 0 {
                    self.touched.push(batch as u32);
                }
                counts[batch] += 1;
            });
        }
    }

    /// Writes each visible object's reference at its batch's cursor, and copies out the movers.
    pub fn scatter(
        &mut self,
        groups: &[Group],
        index: &CullIndex,
        references: &[AtomicU32],
        movers: &mut [Instance],
    ) {
        let cursors = self.counts.as_mut_slice();
        let mut put = |batch: usize, reference: u32| {
            let cursor = cursors[batch];
            references[cursor as usize].store(reference, Ordering::Relaxed);
            cursors[batch] = cursor + 1;
        };
        let mut copied = 0;
        for group in groups {
            let batches = group.columns(index).0;
            match group.objects {
                Objects::Page { listed, .. } => {
                    let first = listed * INSTANCES_PER_PAGE as u32;
                    group.for_each_visible(batches, |place, batch| put(batch, first + place as u32));
                }
                Objects::Movers { first } => group.for_each_visible(batches, |place, batch| {
                    movers[copied] = index.movers.instances[first + place];
                    put(batch, MOVER_BIT | (self.first_mover + copied) as u32);
                    copied += 1;
                }),
            }
        }
    }

    pub fn reset(&mut self) {
        for batch in self.touched.drain(..) {
            self.counts[batch as usize] = 0;
        }
    }
}
