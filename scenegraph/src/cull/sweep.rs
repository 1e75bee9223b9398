//! The two passes over a cell whose objects are already in order of batch. They cost little for each
//! object, and mostly so much for each batch.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use super::groups::Sweep;
use super::tally::Tally;
use super::visible::Sight;
use crate::INSTANCES_PER_PAGE;
use crate::index::{INSTANCES_PER_TILE, Mask, PAGES_PER_CELL, Sorted};
use crate::simd::Path;

/// By page of the cell: what turns a place in the cell into a reference.
type Shifts = [u32; PAGES_PER_CELL];

/// A bit for each object in the cell's order of batch, and room to read past the last.
pub(super) struct Seen([u8; INSTANCES_PER_TILE / 8 + 8]);

/// Where a chunk's references go. The cursors and the ends are by batch.
pub(super) struct Output<'a> {
    pub cursors: &'a mut [u32],
    pub ends: &'a [u32],
    pub references: &'a [AtomicU32],
}

fn sorted<'a>(sweep: &Sweep, sight: Sight<'a>) -> &'a Sorted {
    sight.index.cells[sweep.cell].sorted.as_ref().expect("only sorted tiles are swept")
}

impl Seen {
    pub const NONE: Self = Self([0; _]);

    pub fn find(&mut self, sweep: &Sweep, sight: Sight) {
        let (sorted, masks) = (
            sorted(sweep, sight),
            sweep.pages.map(|page| page.map_or(Mask::default(), |page| sight.of_page(page)).0),
        );
        if masks.as_flattened().iter().all(|&word| word == u64::MAX) {
            return self.0.fill(u8::MAX);
        }
        sight.simd.run(
            #[inline(always)]
            || {
                let words = masks.as_flattened();
                let bit = |at: u16| (words[usize::from(at) % INSTANCES_PER_TILE / 64] >> (at % 64) & 1) as u8;
                for (bits, places) in self.0.iter_mut().zip(sorted.places.as_chunks::<8>().0) {
                    *bits = places.iter().rev().fold(0, |byte, &place| byte + byte + bit(place));
                }
            },
        );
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
    pub fn scatter(&self, sweep: &Sweep, sight: Sight, output: Output) {
        let shift = |at: usize| sweep.pages[at].map_or(0, |page| page.listed.wrapping_sub(at as u32));
        let shifts: Shifts = std::array::from_fn(|at| shift(at).wrapping_mul(INSTANCES_PER_PAGE as u32));
        let sorted = sorted(sweep, sight);
        match sight.simd.path() {
            // SAFETY: the CPU has what the path names.
            #[cfg(target_arch = "x86_64")]
            Path::Avx512 => unsafe { x86::avx512(self, sorted, shifts, output) },
            // SAFETY: likewise.
            #[cfg(target_arch = "x86_64")]
            Path::Avx2 => unsafe { x86::avx2(self, sorted, shifts, output) },
            _ => self
                .scatter_with(sorted, output, |places, bits, room| one_by_one(places, bits, &shifts, room)),
        }
    }

    /// `write` is given 32 places, which of them are visible, and all the room that their batch has left.
    /// It may spoil what follows its own, since that is yet to be written.
    #[inline(always)]
    fn scatter_with(&self, sorted: &Sorted, output: Output, write: impl Fn(&[u16; 32], u32, &[AtomicU32])) {
        for (batch, span) in sorted.spans() {
            let (cursor, end) = (&mut output.cursors[batch as usize], output.ends[batch as usize]);
            self.for_each_piece(
                span,
                #[inline(always)]
                |start, bits| {
                    // A batch of which nothing is seen has no room.
                    if bits != 0 {
                        let places = sorted.places[start..].first_chunk().expect("the places are padded");
                        write(places, bits, &output.references[*cursor as usize..end as usize]);
                        *cursor += bits.count_ones();
                    }
                },
            );
        }
    }
}

#[inline(always)]
fn one_by_one(places: &[u16; 32], mut bits: u32, shifts: &Shifts, room: &[AtomicU32]) {
    for reference in &room[..bits.count_ones() as usize] {
        let place = places[bits.trailing_zeros() as usize % 32];
        let shift = shifts[usize::from(place) / INSTANCES_PER_PAGE % PAGES_PER_CELL];
        reference.store(shift.wrapping_add(place.into()), Ordering::Relaxed);
        bits &= bits - 1;
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{INSTANCES_PER_PAGE, Output, Seen, Shifts, Sorted, one_by_one};

    const PAGE_BITS: u32 = INSTANCES_PER_PAGE.ilog2();

    /// For each byte, the shuffle that brings the 16-bit lanes of its set bits to the front.
    static PACKINGS: [[u16; 8]; 256] = {
        let (mut packings, mut byte) = ([[0; 8]; 256], 0_usize);
        while byte < 256 {
            let (mut bits, mut lane) = (byte, 0);
            while bits != 0 {
                packings[byte][lane] = 0x0100 + 0x0202 * bits.trailing_zeros() as u16;
                (bits, lane) = (bits & (bits - 1), lane + 1);
            }
            byte += 1;
        }
        packings
    };

    #[target_feature(enable = "avx2,popcnt,bmi1,bmi2")]
    pub fn avx2(seen: &Seen, sorted: &Sorted, shifts: Shifts, output: Output) {
        let quarters: [__m256; 4] = cast(shifts);
        let shifts_of = |places: __m256i| {
            let pages = _mm256_srli_epi32::<{ PAGE_BITS as i32 }>(places);
            let [a, b, c, d] = quarters.map(|quarter| _mm256_permutevar8x32_ps(quarter, pages));
            // A blend goes by the top bit.
            let (eights, sixteens) =
                (cast(_mm256_slli_epi32::<28>(pages)), cast(_mm256_slli_epi32::<27>(pages)));
            cast(_mm256_blendv_ps(_mm256_blendv_ps(a, b, eights), _mm256_blendv_ps(c, d, eights), sixteens))
        };
        seen.scatter_with(sorted, output, |places, mut bits, mut room| {
            // AMD's masked stores are slow, so all eight lanes are written.
            if room.len() < bits.count_ones() as usize + 8 {
                return one_by_one(places, bits, &shifts, room);
            }
            for &eight in places.as_chunks::<8>().0 {
                let packing = cast(PACKINGS[bits as usize % 256]);
                let places = _mm256_cvtepu16_epi32(_mm_shuffle_epi8(cast(eight), packing));
                let references = _mm256_add_epi32(places, shifts_of(places));
                // SAFETY: it writes eight lanes of `room`, which are mutable inside and are this thread's alone.
                unsafe { _mm256_storeu_si256(room[..8].as_ptr().cast_mut().cast(), references) };
                (room, bits) = (&room[(bits as u8).count_ones() as usize..], bits >> 8);
                if bits == 0 {
                    break;
                }
            }
        });
    }

    #[target_feature(enable = "avx512f,popcnt,bmi1,bmi2")]
    pub fn avx512(seen: &Seen, sorted: &Sorted, shifts: Shifts, output: Output) {
        let [low, high]: [__m512i; 2] = cast(shifts);
        seen.scatter_with(sorted, output, |&places, bits, mut room| {
            for (places, bits) in
                cast::<_, [__m256i; 2]>(places).into_iter().zip([bits as u16, (bits >> 16) as u16])
            {
                let places = _mm512_cvtepu16_epi32(places);
                let pages = _mm512_srli_epi32::<PAGE_BITS>(places);
                let all = _mm512_add_epi32(places, _mm512_permutex2var_epi32(low, pages, high));
                let (own, rest) = room.split_at(bits.count_ones() as usize);
                let (filled, packed) =
                    (((1_u32 << own.len()) - 1) as u16, _mm512_maskz_compress_epi32(bits, all));
                // SAFETY: it writes only the lanes of `own`, which are mutable inside and are this thread's alone.
                unsafe { _mm512_mask_storeu_epi32(own.as_ptr().cast_mut().cast(), filled, packed) };
                room = rest;
            }
        });
    }
}
