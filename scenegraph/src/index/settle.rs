//! Moves objects that have come to rest into cells, and rebuilds cells that have thinned out.

use super::cells::{Cell, Draft, Entry};
use super::{BuildJob, BuiltCells, CullIndex, Home, NO_BATCH};
use crate::InstancePage;

/// Fewer objects than this are culled faster where they are.
const FEWEST_WORTH_A_JOB: usize = 256;
/// Bounds the frame time spent on copying old cells into a job, and on installing new ones.
const OBJECTS_PER_FRAME: usize = 16_384;
const FRAMES_BETWEEN_LOOKS: u32 = 4;

#[derive(Default)]
pub(super) struct Settling {
    /// False until the first frame has been committed.
    pub has_begun: bool,
    pub tiles_thinned: bool,
    job_is_out: bool,
    arrived: Vec<Cell<Draft>>,
    free_pages: Vec<u32>,
}

impl CullIndex {
    /// Call after each commit. It installs a frame's share of the cells on offer, and returns the
    /// next job if one is due. Only one job is out at a time.
    pub fn settle(&mut self) -> Option<BuildJob> {
        if !std::mem::replace(&mut self.settling.has_begun, true) {
            // Nothing is on show yet, and every buffer downstream would grow to hold the whole scene as movers.
            let built = self.next_job(true)?.run();
            self.offer(built);
            self.install_all();
            return None;
        }
        // Each install saves a test in every later frame, so a great many movers earn a larger share.
        self.install(OBJECTS_PER_FRAME.max(self.movers.live() / 8));
        if self.settling.job_is_out {
            return None;
        }
        let is_due = self.frame.is_multiple_of(FRAMES_BETWEEN_LOOKS) && self.settling.arrived.is_empty();
        if is_due {
            self.tidy();
        }
        let job = self.next_job(is_due);
        self.settling.job_is_out = job.is_some();
        job
    }

    /// Sets go in any frame, since a large one is not shown until it is back.
    fn next_job(&mut self, takes_objects: bool) -> Option<BuildJob> {
        let entries = takes_objects.then(|| self.gather()).flatten();
        let (sets, garbage) = (self.sets.take_due(self.frame), std::mem::take(&mut self.sets.garbage));
        let has_work = entries.is_some() || !sets.is_empty() || !garbage.is_empty();
        has_work.then(|| BuildJob { entries: entries.unwrap_or_default(), sets, garbage })
    }

    /// Hands back a job's result, to be installed over the next frames.
    pub fn offer(&mut self, built: BuiltCells) {
        self.settling.job_is_out = false;
        self.settling.arrived.extend(built.cells);
        built.sets.into_iter().for_each(|(slot, layout)| self.sets.install(slot, layout));
    }

    /// Installs everything on offer now, for runs in which a frame may take its time.
    pub fn install_all(&mut self) {
        self.install(usize::MAX);
        self.tidy();
    }

    fn install(&mut self, mut budget: usize) {
        while budget > 0
            && let Some(Cell { extent, pages, sorted, built }) = self.settling.arrived.pop()
        {
            budget = budget.saturating_sub(built);
            let pages = pages.into_iter().map(|draft| self.install_page(draft)).collect();
            self.cells.push(Cell { extent, pages, sorted, built });
            self.settling.tiles_thinned = true;
        }
    }

    fn install_page(&mut self, (mut page, slots): Draft) -> u32 {
        let page_place = self.settling.free_pages.pop().unwrap_or_else(|| {
            self.pages.push(None);
            self.pages.len() as u32 - 1
        });
        let take = |(place, slot): (usize, u32)| {
            let home = self.home(slot);
            // One that changed or went while the job ran is left out.
            let Some((&instance, ..)) = self.object_at(home).filter(|_| home.has(Home::IN_JOB)) else {
                return bytemuck::Zeroable::zeroed();
            };
            self.vacate(home);
            self.homes[slot as usize] = Home::in_page(page_place as usize, place);
            page.present.set(place, true);
            page.live += 1;
            instance
        };
        page.data = InstancePage::new(slots.into_iter().enumerate().map(take).collect());
        self.pages[page_place as usize] = Some(page);
        page_place
    }

    fn live_in(&self, cell: &Cell) -> usize {
        cell.pages.iter().map(|&page| self.page(page).live).sum()
    }

    fn tidy(&mut self) {
        let homes = &mut self.homes;
        self.movers.compact(|slot, place| homes[slot as usize] = Home::mover(place));
        if self.settling.tiles_thinned {
            let mut cells = std::mem::take(&mut self.cells);
            cells.retain(|cell| {
                let is_empty = self.live_in(cell) == 0;
                for &page in cell.pages.iter().filter(|_| is_empty) {
                    self.pages[page as usize] = None;
                    self.settling.free_pages.push(page);
                }
                !is_empty
            });
            self.cells = cells;
        }
    }

    fn gather(&mut self) -> Option<Vec<Entry>> {
        let frame = self.frame;
        let is_still = |(&settles_at, &batch): (&u32, &u32)| {
            (frame.wrapping_sub(settles_at) < u32::MAX / 2) & (batch != NO_BATCH)
        };
        let movers = || self.movers.settles_at.iter().zip(&self.movers.batches);
        let still = movers().filter(|&mover| is_still(mover)).count();
        let is_sparse =
            |cell: &Cell| cell.built >= 4 * FEWEST_WORTH_A_JOB && self.live_in(cell) * 2 < cell.built;
        let is_due =
            still >= FEWEST_WORTH_A_JOB || (self.settling.tiles_thinned && self.cells.iter().any(is_sparse));
        if !is_due {
            self.settling.tiles_thinned = false;
            return None;
        }
        let mut slots = Vec::with_capacity(still);
        let still_instances =
            self.movers.instances.iter().zip(movers()).filter(|&(_, mover)| is_still(mover));
        slots.extend(still_instances.map(|(instance, _)| instance.slot()));
        // Small cells merge with a job of their own size, so that a trickle of arrivals makes few
        // cells and each object is rebuilt only a logarithmic number of times.
        for cell in &self.cells {
            let live = self.live_in(cell);
            let fits = slots.len() - still + live <= OBJECTS_PER_FRAME;
            if fits && (is_sparse(cell) || live <= slots.len().min(OBJECTS_PER_FRAME / 2)) {
                for page in cell.pages.iter().map(|&page| self.page(page)) {
                    page.present.for_each(|place| slots.push(page.data.instances[place].slot()));
                }
            }
        }
        Some(slots.into_iter().map(|slot| self.lend(slot)).collect())
    }

    fn lend(&mut self, slot: u32) -> Entry {
        self.homes[slot as usize].0 |= Home::IN_JOB;
        let (instance, batch, gate) = self.object_at(self.home(slot)).expect("the slot was just found");
        let (centre, radius) = instance.sphere(&self.batches.table[batch as usize].bounds);
        let (gate_offset_m, gate_far_m) = self.gates.get(gate).map_or((0.0, f32::INFINITY), |gate| {
            ((gate.origin.distance(centre) as f32).next_up(), (gate.reach_m() as f32).next_up())
        });
        Entry { centre, radius, slot, batch, gate, gate_offset_m, gate_far_m }
    }
}
