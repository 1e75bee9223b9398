//! Keeps the bricks that a volume or large image needs in its atlas.
//!
//! The page table is words. The first eight are the size (three), a brick's side, the count of levels,
//! the bias as a float, and two spare. Sixteen more say where each level's entries start. An entry
//! names the finest resident brick at or above its own: the cell's x, y and z in 8, 8 and 11 bits, and
//! then that brick's level.
//!
//! A cell is filled again only after a table that does not name it has replaced all that did.

use std::sync::Arc;

use eyepoint_render::Upload;
use eyepoint_scenegraph::{AssetId, BrickKey, BrickLayout, Bricks, PagedInView, TextureShape};
use glam::UVec3;
use rustc_hash::{FxHashMap, FxHashSet};

use super::gpus::Gpus;
use super::select::{Brick, places, select};

const HEADER_WORDS: usize = 24;
const MOST_ATLAS_BYTES: u64 = 1 << 30;
/// Enough for two time steps of a few levels each.
const LEAST_CELLS: u64 = 24;
const BRICKS_A_JOB: usize = 8;

pub(super) struct Pager {
    id: AssetId,
    pub bricks: Arc<dyn Bricks>,
    layout: BrickLayout,
    pub atlas_bytes: u64,
    cells: usize,
    free: Vec<UVec3>,
    /// Cells that the next table will leave out, and those that the table on its way leaves out.
    leaving: Vec<UVec3>,
    left: Option<Vec<UVec3>>,
    /// With the round in which each was last wanted.
    resident: FxHashMap<BrickKey, (UVec3, u64)>,
    reading: FxHashMap<BrickKey, UVec3>,
    wanted: Vec<Brick>,
    bias: f32,
    round: u64,
    /// Time steps: the one whose time it is, the one in the table, and one being fetched to replace it.
    due: u32,
    shown: u32,
    coming: Option<u32>,
    table_is_stale: bool,
    has_failed: bool,
}

impl Pager {
    /// Makes an atlas of about `share_bytes`, or less if that holds it all.
    pub fn new(
        id: AssetId,
        bricks: Arc<dyn Bricks>,
        share_bytes: u64,
        max_3d_px: u32,
        gpus: &mut Gpus,
    ) -> Self {
        let layout = bricks.layout();
        let all = layout.bricks_before(layout.levels()) * u64::from(layout.steps.min(2));
        let count = (share_bytes.min(MOST_ATLAS_BYTES) / layout.brick_bytes() as u64)
            .max(LEAST_CELLS)
            .min(all) as f64;
        let most = (UVec3::splat(max_3d_px) / layout.cell()).clamp(UVec3::ONE, UVec3::new(255, 255, 2047));
        let x = (count.cbrt().ceil() as u32).min(most.x);
        let y = ((count / f64::from(x)).sqrt().ceil() as u32).min(most.y);
        let grid = UVec3::new(x, y, ((count / f64::from(x * y)).ceil() as u32).min(most.z));
        let size = grid * layout.cell();
        let shape = TextureShape::new_3d(size.x, size.y, size.z, layout.format);
        gpus.send(Upload::Atlas(id, shape), None, 0, 0);
        let mut pager = Self {
            id,
            bricks,
            layout,
            atlas_bytes: shape.bytes() as u64,
            cells: grid.element_product() as usize,
            free: places(grid).collect(),
            leaving: Vec::new(),
            left: None,
            resident: FxHashMap::default(),
            reading: FxHashMap::default(),
            wanted: Vec::new(),
            bias: 0.0,
            round: 0,
            due: 0,
            shown: 0,
            coming: None,
            table_is_stale: false,
            has_failed: false,
        };
        pager.aim(&[], 0.0);
        pager
    }

    /// Takes in where it is seen from, and when.
    pub fn aim(&mut self, sightings: &[PagedInView], time_s: f64) {
        let (layout, room) = (self.layout, self.cells / self.layout.steps.min(2) as usize);
        let (mut wanted, bias) = select(&layout, sightings, room);
        // If there is room for all, nothing need arrive late when the eye turns.
        if layout.bricks_before(layout.levels()) <= room as u64
            && (layout.steps == 1 || !sightings.is_empty())
        {
            let seen: FxHashSet<_> = wanted.iter().copied().collect();
            let all = (0..layout.levels())
                .rev()
                .flat_map(|level| places(layout.grid(level)).map(move |at| (level, at)));
            wanted.extend(all.filter(|brick| !seen.contains(brick)));
        }
        self.table_is_stale |= bias != self.bias;
        (self.wanted, self.bias, self.round) = (wanted, bias, self.round + 1);
        self.due = ((time_s * layout.rate_hz + 1e-6).floor() as i64).rem_euclid(layout.steps.into()) as u32;
        for key in keys(&self.wanted, self.shown) {
            self.resident.entry(key).and_modify(|cell| cell.1 = self.round);
        }
    }

    fn is_complete(&self, step: u32) -> bool {
        keys(&self.wanted, step).all(|key| self.resident.contains_key(&key))
    }

    /// The time step to fetch. A new one is shown only when it is whole, and then the next is fetched early.
    fn goal(&mut self) -> u32 {
        while let Some(step) = self.coming.take().or((self.due != self.shown).then_some(self.due)) {
            if !self.is_complete(step) {
                return *self.coming.insert(step);
            }
            (self.shown, self.table_is_stale) = (step, true);
        }
        (self.shown + u32::from(self.is_complete(self.shown))) % self.layout.steps
    }

    /// Some bricks to read, for which it has reserved cells. If it has none free, it makes room.
    pub fn next_reads(&mut self) -> Vec<BrickKey> {
        let goal = self.goal();
        let is_missing = |key: &BrickKey| !self.resident.contains_key(key) && !self.reading.contains_key(key);
        let mut missing: Vec<_> =
            keys(&self.wanted, goal).filter(is_missing).filter(|_| !self.has_failed).collect();
        let on_their_way = self.free.len() + self.leaving.len() + self.left.as_ref().map_or(0, Vec::len);
        if missing.len() > on_their_way {
            let kept: FxHashSet<_> = keys(&self.wanted, goal).chain(keys(&self.wanted, self.shown)).collect();
            let mut spare: Vec<_> = self
                .resident
                .iter()
                .filter(|it| !kept.contains(it.0))
                .map(|(key, cell)| (cell.1, *key))
                .collect();
            spare.sort_unstable_by_key(|&(round, key)| (round, key.level));
            for (_, key) in spare.into_iter().take(missing.len() - on_their_way) {
                self.leaving.extend(self.resident.remove(&key).map(|cell| cell.0));
                self.table_is_stale = true;
            }
        }
        missing.truncate(BRICKS_A_JOB.min(self.free.len()));
        self.reading.extend(missing.iter().filter_map(|&key| Some((key, self.free.pop()?))));
        missing
    }

    /// Uploads a brick that was read. After an error it makes do with what it has.
    pub fn arrive(
        &mut self,
        key: BrickKey,
        texels: Result<Vec<u8>, String>,
        gpus: &mut Gpus,
    ) -> Result<(), String> {
        let Some(cell) = self.reading.remove(&key) else { return Ok(()) };
        let (texels, size) = (texels.inspect_err(|_| self.has_failed = true)?, self.layout.cell());
        let bytes = texels.len() as u64;
        gpus.send(
            Upload::Brick { id: self.id, origin: cell * size, size, texels: Arc::new(texels) },
            None,
            bytes,
            0,
        );
        self.resident.insert(key, (cell, self.round));
        self.table_is_stale |= key.step == self.shown;
        Ok(())
    }

    /// Sends a new table if one is due and none is on its way.
    pub fn publish(&mut self, gpus: &mut Gpus) {
        self.goal();
        if self.table_is_stale
            && self.left.is_none()
            && let Some(words) = self.table()
        {
            let bytes = size_of_val(&words[..]) as u64;
            gpus.send(Upload::PageTable(self.id, Arc::new(words)), Some(self.id), bytes, 0);
            (self.left, self.table_is_stale) = (Some(std::mem::take(&mut self.leaving)), false);
        }
    }

    /// The last table sent is now the only one in use.
    pub fn note_published(&mut self) {
        self.free.extend(self.left.take().into_iter().flatten());
    }

    /// `None` until the coarsest brick is resident.
    fn table(&self) -> Option<Vec<u32>> {
        let (layout, levels) = (&self.layout, self.layout.levels());
        let place =
            |level: u32, at: UVec3| HEADER_WORDS + layout.number(BrickKey { step: 0, level, at }) as usize;
        let mut words = vec![0; HEADER_WORDS + layout.bricks_before(levels) as usize];
        words[..6].copy_from_slice(&[
            layout.size.x,
            layout.size.y,
            layout.size.z,
            layout.side,
            levels,
            self.bias.to_bits(),
        ]);
        for level in (0..levels).rev() {
            let (start, above, coarser) =
                (place(level, UVec3::ZERO), place(level + 1, UVec3::ZERO), layout.grid(level + 1));
            words[8 + level as usize] = start as u32;
            for (entry, at) in (start..).zip(places(layout.grid(level))) {
                words[entry] = match self.resident.get(&BrickKey { step: self.shown, level, at }) {
                    Some((cell, _)) => cell.x | cell.y << 8 | cell.z << 16 | level << 27,
                    None => *words
                        .get(above + ((at.z / 2 * coarser.y + at.y / 2) * coarser.x + at.x / 2) as usize)?,
                };
            }
        }
        Some(words)
    }
}

fn keys(bricks: &[Brick], step: u32) -> impl Iterator<Item = BrickKey> {
    bricks.iter().map(move |&(level, at)| BrickKey { step, level, at })
}
