//! Finds the groups of objects that a view may see, near to far.

use super::frustum::{Frustum, Overlap};
use super::sets::{self, FoundCopies};
use crate::index::PAGES_PER_CELL;
use crate::radix::radix_sort;
use crate::{CullIndex, DisplayList, INSTANCES_PER_PAGE};

/// A cell's own order knows nothing of the eye, so these pages, which hide the most, go before any.
const NEAREST_PAGES: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct ListedPage {
    /// Its place in the index, and in the list.
    pub place: u32,
    pub listed: u32,
    /// Its objects need no test.
    pub is_whole: bool,
}

/// A cell of which so much is in view that it is quicker to go through its ready-sorted objects.
pub(super) struct Sweep {
    pub cell: usize,
    /// In the cell's order.
    pub pages: [Option<ListedPage>; PAGES_PER_CELL],
}

#[derive(Clone, Copy)]
pub(super) enum Group {
    /// A page's worth, from this one on.
    Movers {
        first: usize,
    },
    Page(ListedPage),
    /// By its place among the sweeps.
    Cell(usize),
    /// A page of an instance set, by its place among those found.
    Copies(usize),
}

impl Group {
    /// Roughly what it costs, in pages.
    pub fn weight(&self) -> usize {
        if let Self::Cell(_) = self { PAGES_PER_CELL / 4 } else { 1 }
    }
}

#[derive(Clone, Copy, Default)]
struct Found {
    place: u32,
    is_whole: bool,
    place_in_tile: u8,
    sweep: Option<u32>,
    /// If so, its place is among the copies that were found.
    is_copies: bool,
}

#[derive(Default)]
pub(super) struct Groups {
    pub all: Vec<Group>,
    pub sweeps: Vec<Sweep>,
    pub copies: Vec<FoundCopies>,
    /// With a key of their range.
    found: [Vec<(u64, Found)>; 2],
}

impl Groups {
    /// Also lists the pages in `list`.
    pub fn find(&mut self, index: &CullIndex, frustum: &Frustum, list: &mut DisplayList) {
        self.find_pages(index, frustum, list);
        // Movers first: they tend to be near, and to hide what is behind them.
        let movers = (0..index.movers.batches.len()).step_by(INSTANCES_PER_PAGE);
        self.all.clear();
        self.all.extend(movers.map(|first| Group::Movers { first }));
        list.pages.clear();
        for &(_, Found { place, is_whole, place_in_tile, sweep, is_copies }) in &self.found[0] {
            if is_copies {
                let copies = &mut self.copies[place as usize];
                let (set, page) = copies.in_index(index);
                copies.listed = set.layout.is_sorted.then_some(list.pages.len() as u32);
                list.pages.extend(copies.listed.map(|_| page.data.clone()));
                self.all.push(Group::Copies(place as usize));
                continue;
            }
            let page = ListedPage { place, listed: list.pages.len() as u32, is_whole };
            match sweep.filter(|_| list.pages.len() >= NEAREST_PAGES) {
                None => self.all.push(Group::Page(page)),
                Some(sweep) => {
                    let pages = &mut self.sweeps[sweep as usize].pages;
                    if pages.iter().all(Option::is_none) {
                        self.all.push(Group::Cell(sweep as usize));
                    }
                    pages[usize::from(place_in_tile)] = Some(page);
                }
            }
            list.pages.push(index.page(place).data.clone());
        }
    }

    fn find_pages(&mut self, index: &CullIndex, frustum: &Frustum, list: &DisplayList) {
        let [found, spare] = &mut self.found;
        found.clear();
        self.sweeps.clear();
        let coarse = |range_m: f64| u64::from((range_m as f32).to_bits() >> 20);
        for (tile_place, cell) in index.cells.iter().enumerate() {
            let (tile_overlap, first) = (frustum.overlap(&cell.extent), found.len());
            if tile_overlap == Overlap::Outside {
                continue;
            }
            for (place_in_tile, &place) in (0..).zip(&cell.pages) {
                let page = index.page(place);
                let overlap = match tile_overlap {
                    Overlap::Inside => Overlap::Inside,
                    _ => frustum.overlap(&page.extent),
                };
                let range_m = page.extent.centre.distance(list.view.lod_origin);
                let in_reach = range_m <= page.lod_spread_m + page.lod_far_m * list.view.lod_scale;
                if overlap != Overlap::Outside && in_reach && page.live > 0 {
                    let is_whole = overlap == Overlap::Inside && page.gates.is_empty();
                    found.push((
                        coarse(range_m),
                        Found { place, is_whole, place_in_tile, ..Found::default() },
                    ));
                }
            }
            // A sweep reads all of a cell's objects, but each at a quarter of the cost.
            if cell.sorted.is_some() && (found.len() - first) * 4 > cell.pages.len() {
                found[first..].iter_mut().for_each(|it| it.1.sweep = Some(self.sweeps.len() as u32));
                self.sweeps.push(Sweep { cell: tile_place, pages: [None; PAGES_PER_CELL] });
            }
        }
        self.copies.clear();
        sets::find(index, frustum, &list.view, |copies, range_m| {
            let place = self.copies.len() as u32;
            found.push((coarse(range_m), Found { place, is_copies: true, ..Found::default() }));
            self.copies.push(copies);
        });
        radix_sort(found, spare);
    }
}
