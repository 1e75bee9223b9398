//! Instance records on the GPU: each frame's movers, and below them a cache of still pages.

use eyepoint_scenegraph::{DisplayList, INSTANCES_PER_PAGE, Instance};
use glam::{UVec2, UVec3};
use rustc_hash::FxHashMap;

use crate::program::unit;
use crate::texture::{Format, GpuTexture, Region, Texels};
use crate::{Device, RenderError};

const TEXELS_PER_INSTANCE: usize = size_of::<Instance>() / Format::FOUR_WORDS.bytes;
const PAGE_TEXELS: usize = INSTANCES_PER_PAGE * TEXELS_PER_INSTANCE;
/// As in `place.glsl`.
const PAGE_ROWS_WIDTH: usize = 256;

/// A texture that grows, read by texel.
struct Table {
    unit: u32,
    format: Format,
    width: usize,
    rows: usize,
    texture: Option<GpuTexture>,
}

impl Table {
    fn new(unit: u32, format: Format, width: usize) -> Self {
        Self { unit, format, width, rows: 0, texture: None }
    }

    /// Binds it with room for `rows`. True if it had to be made anew, empty.
    fn bind(&mut self, device: &Device, rows: usize) -> Result<bool, RenderError> {
        let most = device.capabilities.max_texture_px as usize;
        if rows > most {
            let limit = most * INSTANCES_PER_PAGE;
            return Err(format!(
                "a view sees more than the {limit} objects that this GPU can hold; use `LodRange`"
            )
            .into());
        }
        let grows = rows.max(1) > self.rows;
        if grows {
            self.texture.take().inspect(|old| old.delete(&device.gl));
            self.rows = (rows + rows / 2 + 1).min(most);
            self.texture =
                Some(GpuTexture::flat(device, self.format, UVec2::new(self.width as u32, self.rows as u32))?);
        }
        self.texture.inspect(|texture| texture.bind(&device.gl, self.unit));
        Ok(grows)
    }

    /// Writes from the start of `row` on.
    fn write(&self, device: &Device, row: usize, texels: &[u8]) {
        let size = UVec3::new(self.width as u32, (self.rows - row) as u32, 1);
        let (region, mut done) = (Region { level: 0, origin: UVec3::Y * row as u32, size }, 0);
        while let Some(texture) = self.texture.filter(|_| done < texels.len()) {
            let (part, bytes) = region.slice(self.format, done, texels.len() - done);
            texture.write(&device.gl, part, Texels::Memory(&texels[done..][..bytes]));
            done += bytes;
        }
    }

    /// Binds it, and replaces its content from the start.
    fn fill(&mut self, device: &Device, texels: &[u8]) -> Result<(), RenderError> {
        self.bind(device, texels.len().div_ceil(self.width * self.format.bytes))?;
        self.write(device, 0, texels);
        Ok(())
    }
}

/// One view's instances. Draw waits for each frame's fence, so no frame overwrites what the GPU
/// still reads.
pub(super) struct Instances {
    records: Table,
    /// How many of its rows are for movers.
    mover_rows: usize,
    page_rows: Table,
    palettes: Table,
    row_of_page: FxHashMap<u64, u32>,
    /// By row after those: its page, and the frame in which that was last seen.
    tenants: Vec<Option<(u64, u64)>>,
    /// The search for a row goes round, so the page evicted is one of the longest resident.
    hand: usize,
    frame: u64,
    listed_rows: Vec<u32>,
}

impl Instances {
    pub fn new() -> Self {
        Self {
            records: Table::new(unit::INSTANCES, Format::FOUR_WORDS, PAGE_TEXELS),
            mover_rows: 0,
            page_rows: Table::new(unit::PAGE_ROWS, Format::WORD, PAGE_ROWS_WIDTH),
            palettes: Table::new(unit::PALETTES, Format::FOUR_WORDS, PAGE_TEXELS),
            row_of_page: FxHashMap::default(),
            tenants: Vec::new(),
            hand: 0,
            frame: 0,
            listed_rows: Vec::new(),
        }
    }

    /// Makes the movers of `list` readable by the vertex shader, and each of its pages that `is_drawn`.
    pub fn prepare(
        &mut self,
        device: &Device,
        list: &DisplayList,
        is_drawn: impl Fn(usize) -> bool,
    ) -> Result<(), RenderError> {
        const ABSENT: u32 = u32::MAX;
        self.frame += 1;
        let (mover_rows, pages) = (
            list.movers().len().div_ceil(INSTANCES_PER_PAGE),
            (0..list.pages.len()).filter(|&it| is_drawn(it)).count(),
        );
        let movers_grow = mover_rows > self.mover_rows;
        if movers_grow {
            self.mover_rows = mover_rows + mover_rows / 4;
        }
        if self.records.bind(device, self.mover_rows + pages)? || movers_grow {
            self.row_of_page.clear();
            // Twice the need, so that the map tidies its tombstones in place and never grows.
            self.row_of_page.reserve(self.records.rows * 2);
            self.tenants.clear();
            self.tenants.resize(self.records.rows - self.mover_rows, None);
            self.hand = 0;
        }
        self.listed_rows.clear();
        for (place, page) in list.pages.iter().enumerate() {
            if !is_drawn(place) {
                self.listed_rows.push(0);
                continue;
            }
            let row = self.row_of_page.get(&page.id).copied();
            row.inspect(|&row| self.tenants[row as usize] = Some((page.id, self.frame)));
            self.listed_rows.push(row.unwrap_or(ABSENT));
        }
        for (page, row) in list.pages.iter().zip(&mut self.listed_rows).filter(|(_, row)| **row == ABSENT) {
            while self.tenants[self.hand].is_some_and(|(_, seen)| seen == self.frame) {
                self.hand = (self.hand + 1) % self.tenants.len();
            }
            if let Some((evicted, _)) = self.tenants[self.hand].replace((page.id, self.frame)) {
                self.row_of_page.remove(&evicted);
            }
            *row = self.hand as u32;
            self.row_of_page.insert(page.id, *row);
            self.records.write(device, self.mover_rows + self.hand, bytemuck::cast_slice(&page.instances));
        }
        if !list.palettes.is_empty() {
            self.palettes.fill(device, bytemuck::cast_slice(&list.palettes))?;
        }
        self.listed_rows.iter_mut().for_each(|row| *row += self.mover_rows as u32);
        self.records.write(device, 0, bytemuck::cast_slice(list.movers()));
        self.page_rows.fill(device, bytemuck::cast_slice(&self.listed_rows))
    }
}
