//! Still objects: cells of pages of objects, and the job that builds them off the frame path.

use std::ops::Range;
use std::sync::Arc;

use glam::DVec3;

use super::set_layout::{SetLayout, SetSource};
use super::sets::Garbage;
use super::{GateId, Mask, Spheres};
use crate::radix::radix_sort;
use crate::simd::LANES;
use crate::{INSTANCES_PER_PAGE, InstancePage};

pub(crate) const PAGES_PER_CELL: usize = 32;
pub(crate) const INSTANCES_PER_TILE: usize = PAGES_PER_CELL * INSTANCES_PER_PAGE;
/// With fewer objects a batch than this, going by batch is no quicker than going by object.
const FEWEST_A_BATCH: usize = 6;

/// An axis-aligned box in the world.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub centre: DVec3,
    pub half_size: DVec3,
}

impl Extent {
    pub(super) fn around(parts: impl Iterator<Item = (DVec3, DVec3)>) -> Self {
        let (low, high) = parts.fold((DVec3::MAX, DVec3::MIN), |(low, high), (centre, half_size)| {
            (low.min(centre - half_size), high.max(centre + half_size))
        });
        Self { centre: low.midpoint(high), half_size: (high - low) / 2.0 }
    }

    /// Writes a world sphere at a place among a page's, which are relative to this centre.
    #[inline]
    pub(super) fn store(&self, (centre, radius): (DVec3, f32), spheres: &mut [Spheres], place: usize) {
        // Cull adds these f32 centres to an f32 offset; both round by a share of the page's size.
        let slack = self.half_size.element_sum() as f32 * 1e-6;
        spheres[place / LANES].set(place % LANES, (centre - self.centre).as_vec3(), radius + slack);
    }
}

pub(crate) struct Page {
    pub extent: Extent,
    /// No object is drawn from further than `lod_spread_m + lod_far_m × scale` from the centre.
    pub lod_spread_m: f64,
    pub lod_far_m: f64,
    /// The objects that have not left, and how many they are. What follows is stale for the rest.
    pub present: Mask,
    pub live: usize,
    /// Relative to the extent's centre.
    pub spheres: Vec<Spheres>,
    pub batches: Vec<u32>,
    /// Empty if no object has one.
    pub gates: Vec<GateId>,
    pub data: Arc<InstancePage>,
}

/// A cell's objects in order of batch.
pub(crate) struct Sorted {
    /// Each is its page's place in the cell × `INSTANCES_PER_PAGE` + its place in that page.
    /// Padding follows, so that 32 can be read from any.
    pub places: Vec<u16>,
    /// Each batch, and where it starts and ends in `places`.
    spans: Vec<(u32, [u16; 2])>,
}

impl Sorted {
    #[inline(always)]
    pub fn spans(&self) -> impl Iterator<Item = (u32, Range<usize>)> {
        self.spans.iter().map(|&(batch, [start, end])| (batch, start.into()..end.into()))
    }
}

pub(crate) struct Cell<P = u32> {
    pub extent: Extent,
    /// Once it is installed, places in the index's pages.
    pub pages: Vec<P>,
    /// `None` if too few objects share a batch for that to help.
    pub sorted: Option<Sorted>,
    /// How many objects it was built with.
    pub built: usize,
}

/// A page that has yet to be given its instances, which no job copies. With them are their slots.
pub(super) type Draft = (Page, Vec<u32>);

pub(super) struct Entry {
    pub centre: DVec3,
    pub radius: f32,
    pub slot: u32,
    pub batch: u32,
    pub gate: GateId,
    /// From the sphere's centre to its gate's origin, and that gate's far range.
    pub gate_offset_m: f32,
    pub gate_far_m: f32,
}

/// Objects that have come to rest, and instance sets to sort. Run it on any thread.
pub struct BuildJob {
    pub(super) entries: Vec<Entry>,
    /// Each with its slot.
    pub(super) sets: Vec<(u32, SetSource)>,
    pub(super) garbage: Garbage,
}

/// What a [`BuildJob`] made, for [`CullIndex::offer`](super::CullIndex::offer).
pub struct BuiltCells {
    pub(super) cells: Vec<Cell<Draft>>,
    pub(super) sets: Vec<(u32, SetLayout)>,
}

impl BuildJob {
    /// Groups the objects by nearness.
    pub fn run(mut self) -> BuiltCells {
        puffin::profile_scope!("build tiles");
        drop(self.garbage);
        // Objects with a last range get pages of their own, which distance alone can then skip.
        let is_ranged = |entry: &Entry| entry.gate_far_m.is_finite();
        let centre = |entry: &Entry| entry.centre;
        self.entries.sort_unstable_by_key(is_ranged);
        let (mut cells, blank) = (Vec::new(), InstancePage::new(Vec::new()));
        for entries in self.entries.chunk_by_mut(|a, b| is_ranged(a) == is_ranged(b)) {
            split(entries, INSTANCES_PER_TILE, centre, &mut |in_tile| {
                let mut pages = Vec::new();
                split(in_tile, INSTANCES_PER_PAGE, centre, &mut |in_page| {
                    pages.push(draft(in_page, blank.clone()))
                });
                let extent =
                    Extent::around(pages.iter().map(|(page, _)| (page.extent.centre, page.extent.half_size)));
                cells.push(Cell { extent, pages, sorted: sort(in_tile), built: in_tile.len() });
            });
        }
        let sets = self.sets.into_iter().map(|(slot, source)| (slot, SetLayout::sorted(source)));
        BuiltCells { cells, sets: sets.collect() }
    }
}

fn draft(entries: &[Entry], data: Arc<InstancePage>) -> Draft {
    let extent =
        Extent::around(entries.iter().map(|entry| (entry.centre, DVec3::splat(entry.radius.into()))));
    let mut spheres = vec![Spheres::EMPTY; entries.len().div_ceil(LANES)];
    for (place, entry) in entries.iter().enumerate() {
        extent.store((entry.centre, entry.radius), &mut spheres, place);
    }
    let spread = |entry: &Entry| entry.centre.distance(extent.centre) + f64::from(entry.gate_offset_m);
    let is_gated = entries.iter().any(|entry| entry.gate != GateId::NONE);
    let page = Page {
        extent,
        lod_spread_m: entries.iter().map(spread).fold(0.0, f64::max),
        lod_far_m: entries.iter().map(|entry| f64::from(entry.gate_far_m)).fold(0.0, f64::max),
        present: Mask::default(),
        live: 0,
        spheres,
        batches: entries.iter().map(|entry| entry.batch).collect(),
        gates: entries.iter().filter(|_| is_gated).map(|entry| entry.gate).collect(),
        data,
    };
    (page, entries.iter().map(|entry| entry.slot).collect())
}

/// `entries` are in the order of their pages, of which only the last is not full.
fn sort(entries: &[Entry]) -> Option<Sorted> {
    let mut order: Vec<_> = entries.iter().map(|entry| u64::from(entry.batch)).zip(0_u16..).collect();
    radix_sort(&mut order, &mut Vec::new());
    let mut end = 0;
    let span = |same: &[(u64, u16)]| {
        end += same.len() as u16;
        (same[0].0 as u32, [end - same.len() as u16, end])
    };
    let spans: Vec<_> = order.chunk_by(|a, b| a.0 == b.0).map(span).collect();
    let places = order.iter().map(|&(_, place)| place).chain([0; 32]).collect();
    (spans.len() * FEWEST_A_BATCH <= entries.len()).then_some(Sorted { places, spans })
}

/// Halves `entries` across their longest side until each part has at most `most`.
pub(super) fn split<T>(
    entries: &mut [T],
    most: usize,
    centre: impl Fn(&T) -> DVec3 + Copy,
    visit: &mut dyn FnMut(&mut [T]),
) {
    if entries.len() > most {
        // A sample finds the longest side well enough, and spares a pass.
        let sample = entries.iter().step_by((entries.len() / 200) | 1);
        let axis = Extent::around(sample.map(|entry| (centre(entry), DVec3::ZERO))).half_size.max_position();
        // Cutting at a multiple of `most` fills every part but the last.
        let cut = entries.len().div_ceil(most) / 2 * most;
        entries.select_nth_unstable_by(cut, |a, b| {
            centre(a).as_ref()[axis].total_cmp(&centre(b).as_ref()[axis])
        });
        let (low, high) = entries.split_at_mut(cut);
        split(low, most, centre, visit);
        split(high, most, centre, visit);
    } else if !entries.is_empty() {
        visit(entries);
    }
}
