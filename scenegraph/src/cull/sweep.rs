//! The two passes over a tile whose objects are already in order of batch. They cost little for each
//! object, and mostly so much for each batch.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use super::groups::Sweep;
use super::tally::Tally;
use super::visible::{Mask, Sight};
use crate::INSTANCES_PER_PAGE;
use crate::index::{INSTANCES_PER_TILE, PAGES_PER_TILE, Sorted};
use crate::simd::Path;

/// By page of the tile: what turns a place in the tile into a reference.
type Shifts = [u32; PAGES_PER_TILE];

/// A bit for each object in the tile's order of batch, and room to read past the last.
pub(super) struct Seen([u8; INSTANCES_PER_TILE / 8 + 8]);

fn sorted<'a>(sweep: &Sweep, sight: Sight<'a>) -> &'a Sorted {
    sight.index.tiles[sweep.tile].sorted.as_ref().expect("only sorted tiles are swept")
}

impl Seen {
    pub const NONE: Self = Self([0; _]);

    pub fn find(&mut self, sweep: &Sweep, sight: Sight) {
        let (sorted, masks) = (
            sorted(sweep, sight),
            sweep.pages.map(|page| page.map_or(Mask::default(), |page| sight.of_page(page)).0),
        );
        let words = masks.as_flattened();
        if words.iter().all(|&word| word == u64::MAX) {
            return self.0.fill(u8::MAX);
        }
        let bit =
            |place: u16| (words[usize::from(place) % INSTANCES_PER_TILE / 64] >> (place % 64) & 1) as u8;
        let byte = |places: &[u16; 8]| places.iter().rev().fold(0, |byte, &place| byte + byte + bit(place));
        self.0.iter_mut().zip(sorted.places.as_chunks().0).for_each(|(bits, places)| *bits = byte(places));
    }

    /// Visits a span of the order in pieces of up to 32: where each starts, and its bits.
    #[inline(always)]
    fn for_each_piece(&self, Range { mut start, end }: Range<usize>, mut visit: impl FnMut(usize, u32)) {
        while start < end {
            let bytes =
                self.0[start % INSTANCES_PER_TILE / 8..].first_chunk().expect("there is room past the last");
            let bits = u64::from_le_bytes(*bytes) >> (start % 8) & ((1 << (end - start).min(32)) - 1);
            visit(start, bits as u32);
            start += 32;
        }
    }

    pub fn count(&self, sweep: &Sweep, sight: Sight, tally: &mut Tally) {
        sight.simd.run(
            #[inline(always)]
            || {
                for (batch, span) in sorted(sweep, sight).spans() {
                    self.for_each_piece(span, |_, bits| tally.add(batch, bits.count_ones()));
                }
            },
        );
    }

    /// Writes each visible object's reference at its batch's cursor.
    pub fn scatter(&self, sweep: &Sweep, sight: Sight, cursors: &mut [u32], references: &[AtomicU32]) {
        let shift = |at: usize| sweep.pages[at].map_or(0, |page| page.listed.wrapping_sub(at as u32));
        let shifts: Shifts = std::array::from_fn(|at| shift(at).wrapping_mul(INSTANCES_PER_PAGE as u32));
        let sorted = sorted(sweep, sight);
        match sight.simd.path() {
            // SAFETY: the CPU has what the path names.
            #[cfg(target_arch = "x86_64")]
            Path::Avx512 => unsafe { self.scatter_with_avx512(sorted, shifts, cursors, references) },
            _ => self.scatter_with(sorted, cursors, references, |places, mut bits, out| {
                for reference in out {
                    let place = places[bits.trailing_zeros() as usize];
                    let shift = shifts[usize::from(place) / INSTANCES_PER_PAGE % PAGES_PER_TILE];
                    reference.store(shift.wrapping_add(place.into()), Ordering::Relaxed);
                    bits &= bits - 1;
                }
            }),
        }
    }

    /// `write` is given 32 places, which of them are visible, and room for exactly those.
    #[inline(always)]
    fn scatter_with(
        &self,
        sorted: &Sorted,
        cursors: &mut [u32],
        references: &[AtomicU32],
        write: impl Fn(&[u16; 32], u32, &[AtomicU32]),
    ) {
        for (batch, span) in sorted.spans() {
            let cursor = &mut cursors[batch as usize];
            self.for_each_piece(
                span,
                #[inline(always)]
                |start, bits| {
                    let places = sorted.places[start..].first_chunk().expect("the places are padded");
                    write(places, bits, &references[*cursor as usize..][..bits.count_ones() as usize]);
                    *cursor += bits.count_ones();
                },
            );
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f,popcnt")]
    fn scatter_with_avx512(
        &self,
        sorted: &Sorted,
        shifts: Shifts,
        cursors: &mut [u32],
        references: &[AtomicU32],
    ) {
        use std::arch::x86_64::*;
        let [low, high]: [__m512i; 2] = bytemuck::cast(shifts);
        self.scatter_with(sorted, cursors, references, |&places, bits, mut out| {
            for (places, bits) in
                bytemuck::cast::<_, [__m256i; 2]>(places).into_iter().zip([bits as u16, (bits >> 16) as u16])
            {
                let places = _mm512_cvtepu16_epi32(places);
                let pages = _mm512_srli_epi32::<{ INSTANCES_PER_PAGE.ilog2() }>(places);
                let all = _mm512_add_epi32(places, _mm512_permutex2var_epi32(low, pages, high));
                let (own, rest) = out.split_at(bits.count_ones() as usize);
                let filled = ((1_u32 << own.len()) - 1) as u16;
                // SAFETY: it writes only the lanes of `own`, which are mutable inside and are this thread's alone.
                unsafe {
                    _mm512_mask_storeu_epi32(
                        own.as_ptr().cast_mut().cast(),
                        filled,
                        _mm512_maskz_compress_epi32(bits, all),
                    )
                };
                out = rest;
            }
        });
    }
}
