//! The two passes over objects, on one thread's share of a view.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use glam::Vec4;

use super::groups::{Group, Groups};
use super::sweep::{Output, Seen};
use super::tally::Tally;
use super::visible::Sight;
use crate::index::Mask;
use crate::simd::prefetch;
use crate::{INSTANCES_PER_PAGE, Instance, MOVER_BIT};

#[derive(Default)]
pub(super) struct Chunk {
    pub groups: Range<usize>,
    pub tally: Tally,
    pub mover_count: usize,
    pub first_mover: usize,
    /// The movers that are copies with data, by their places in the list.
    pub copy_data: Vec<(usize, Vec4)>,
    /// One for each group that is not a cell, and one for each that is.
    masks: Vec<Mask>,
    seen: Vec<Seen>,
}

impl Chunk {
    pub fn count(&mut self, groups: &Groups, sight: Sight) {
        let mut cells = 0;
        self.mover_count = 0;
        self.masks.clear();
        for &group in &groups.all[self.groups.clone()] {
            let (mask, batches) = match group {
                Group::Movers { first } => {
                    let mask = sight.of_movers(first);
                    self.mover_count += mask.count();
                    (mask, &sight.index.movers.batches[first..])
                }
                Group::Page(page) => (sight.of_page(page), &sight.index.page(page.place).batches[..]),
                Group::Cell(sweep) => {
                    self.seen.resize_with(self.seen.len().max(cells + 1), || Seen::NONE);
                    self.seen[cells].find(&groups.sweeps[sweep], sight);
                    self.seen[cells].count(&groups.sweeps[sweep], sight, &mut self.tally);
                    cells += 1;
                    continue;
                }
                Group::Copies(found) => {
                    let (found, mask) = (&groups.copies[found], sight.of_copies(&groups.copies[found]));
                    self.mover_count += if found.listed.is_none() { mask.count() } else { 0 };
                    for (batch, own) in found.by_batch(sight.index, mask) {
                        self.tally.add(batch, own.count() as u32);
                    }
                    self.masks.push(mask);
                    continue;
                }
            };
            mask.for_each(|place| self.tally.add(batches[place], 1));
            self.masks.push(mask);
        }
    }

    /// Writes each visible object's reference at its batch's cursor, and copies out the movers.
    pub fn scatter(
        &mut self,
        groups: &Groups,
        sight: Sight,
        references: &[AtomicU32],
        movers: &mut [Instance],
    ) {
        const COUNTED: &str = "the first pass went through the same groups";
        let (index, cursors, ends) = (sight.index, self.tally.counts.as_mut_slice(), &self.tally.ends);
        let put = |cursor: &mut u32, reference: usize| {
            references[*cursor as usize].store(reference as u32, Ordering::Relaxed);
            *cursor += 1;
        };
        let (mut masks, mut seen, mut copied) = (self.masks.iter(), self.seen.iter(), 0);
        for &group in &groups.all[self.groups.clone()] {
            match group {
                Group::Movers { first } => {
                    let (batches, instances) =
                        (&index.movers.batches[first..], &index.movers.instances[first..]);
                    masks.next().expect(COUNTED).for_each(|place| {
                        // Neighbours are mostly seen together.
                        prefetch(instances, place + 32);
                        prefetch(movers, copied + 32);
                        movers[copied] = instances[place];
                        put(
                            &mut cursors[batches[place] as usize],
                            MOVER_BIT as usize | (self.first_mover + copied),
                        );
                        copied += 1;
                    });
                }
                Group::Page(page) => {
                    let (batches, first) =
                        (&index.page(page.place).batches[..], page.listed as usize * INSTANCES_PER_PAGE);
                    masks
                        .next()
                        .expect(COUNTED)
                        .for_each(|place| put(&mut cursors[batches[place] as usize], first + place));
                }
                Group::Cell(sweep) => {
                    let output = Output { cursors, ends, references };
                    seen.next().expect(COUNTED).scatter(&groups.sweeps[sweep], sight, output)
                }
                Group::Copies(found) => {
                    let found = &groups.copies[found];
                    let page = &found.in_index(index).1.data;
                    for (batch, own) in found.by_batch(index, *masks.next().expect(COUNTED)) {
                        let mut cursor = cursors[batch as usize];
                        match found.listed.map(|listed| listed as usize * INSTANCES_PER_PAGE) {
                            Some(first) => own.for_each(|place| put(&mut cursor, first + place)),
                            None => own.for_each(|place| {
                                movers[copied] = page.instances[place];
                                self.copy_data.extend(
                                    page.copy_data.get(place).map(|&it| (self.first_mover + copied, it)),
                                );
                                put(&mut cursor, MOVER_BIT as usize | (self.first_mover + copied));
                                copied += 1;
                            }),
                        }
                        cursors[batch as usize] = cursor;
                    }
                }
            }
        }
    }
}
