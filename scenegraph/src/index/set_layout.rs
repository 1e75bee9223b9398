//! An instance set's copies as cull reads them: placed in the world, in pages and cells with bounds.

use std::ops::Range;
use std::sync::Arc;

use glam::{DAffine3, DVec3, Vec4};

use super::cells::{INSTANCES_PER_TILE, split};
use super::{Extent, Mask, PAGES_PER_CELL, Spheres};
use crate::simd::LANES;
use crate::{Bounds, INSTANCES_PER_PAGE, Instance, InstancePage, InstanceSet};

/// What places a copy's mesh, apart from the copy's own pose.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct SetPlacement {
    pub world_from_set: DAffine3,
    /// `None` for the mesh of the set's own entity, which saves a product.
    pub copy_from_local: Option<DAffine3>,
    /// Every copy's.
    pub tag: u32,
}

/// All that a layout is made from.
#[derive(Clone, Default)]
pub(super) struct SetSource {
    pub copies: InstanceSet,
    pub placement: SetPlacement,
    pub bounds: Bounds,
    /// Counts up over all the sets of an index.
    pub version: u64,
}

/// What holds some copies: one box for their meshes, and the corners of another for their origins.
#[derive(Clone, Copy)]
pub(crate) struct SetBounds {
    pub extent: Extent,
    origins: [DVec3; 2],
}

impl SetBounds {
    fn around(
        extents: impl Iterator<Item = (DVec3, DVec3)>,
        origins: impl Iterator<Item = DVec3>,
    ) -> Option<Self> {
        let origins = origins.map(|it| [it; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
        Some(Self { extent: Extent::around(extents), origins })
    }

    /// Whether any origin, and whether every one, may be at a squared distance within `span` from `eye`.
    /// It rounds as the test of one origin does, so the two never disagree.
    pub fn any_and_all_within(&self, span: &Range<f64>, eye: DVec3) -> (bool, bool) {
        let [low, high] = self.origins.map(|corner| corner - eye);
        let nearest = low.max(-high).max(DVec3::ZERO).length_squared();
        let farthest = low.abs().max(high.abs()).length_squared();
        (nearest < span.end && farthest >= span.start, nearest >= span.start && farthest < span.end)
    }
}

/// Up to a page's worth of copies.
pub(crate) struct SetPage {
    /// `None` if no copy can be drawn.
    pub bounds: Option<SetBounds>,
    /// The copies that can be drawn, and those of them that reverse the winding.
    pub present: Mask,
    pub mirrored: Mask,
    /// Relative to the extent's centre.
    pub spheres: Vec<Spheres>,
    /// Where ranges count from.
    pub origins: Vec<DVec3>,
    pub data: Arc<InstancePage>,
}

impl Default for SetPage {
    fn default() -> Self {
        let (bounds, present, mirrored, spheres, origins) = Default::default();
        Self { bounds, present, mirrored, spheres, origins, data: InstancePage::new(Vec::new()) }
    }
}

impl SetPage {
    /// `numbers` are places among the set's poses.
    fn fill(&mut self, source: &SetSource, numbers: impl ExactSizeIterator<Item = usize>) {
        let (SetPlacement { world_from_set, copy_from_local, tag }, count) =
            (source.placement, numbers.len());
        let data = Arc::get_mut(&mut self.data).expect("lists hold only the pages of sorted layouts");
        let mut spheres = [(DVec3::ZERO, 0.0); INSTANCES_PER_PAGE];
        let (poses, given) = (source.copies.poses(), source.copies.data());
        data.instances.resize(count, bytemuck::Zeroable::zeroed());
        data.copy_data.resize(if given.is_empty() { 0 } else { count }, Vec4::ZERO);
        self.origins.resize(count, DVec3::ZERO);
        (self.present, self.mirrored) = Default::default();
        for (place, number) in numbers.enumerate() {
            if let Some(own) = data.copy_data.get_mut(place) {
                *own = given.get(number).map_or(Vec4::ZERO, |it| it.0);
            }
            let world_from_copy = world_from_set * poses[number].drawn_affine();
            let world_from_local = copy_from_local.map_or(world_from_copy, |it| world_from_copy * it);
            if let Some(instance) = Instance::new(&world_from_local, tag) {
                self.present.set(place, true);
                self.mirrored.set(place, instance.is_mirrored());
                (data.instances[place], self.origins[place]) = (instance, world_from_copy.translation);
                spheres[place] = instance.sphere(&source.bounds);
            }
        }
        let places = (0..count).filter(|&place| self.present.has(place));
        self.bounds = SetBounds::around(
            places.clone().map(|place| (spheres[place].0, DVec3::splat(spheres[place].1.into()))),
            places.clone().map(|place| self.origins[place]),
        );
        self.spheres.resize(count.div_ceil(LANES), Spheres::EMPTY);
        if let Some(SetBounds { extent, .. }) = self.bounds {
            places.for_each(|place| extent.store(spheres[place], &mut self.spheres, place));
        }
    }
}

#[derive(Default)]
pub(crate) struct SetLayout {
    pub(super) source: SetSource,
    /// Sorted copies lie with their neighbours, and their pages stay on the GPU. Others lie as they were
    /// given, and are drawn as movers are.
    pub is_sorted: bool,
    pages: Vec<SetPage>,
    cells: Vec<Option<SetBounds>>,
}

impl SetLayout {
    /// Groups the copies by nearness, which is too slow for the frame path.
    pub(super) fn sorted(source: SetSource) -> Self {
        puffin::profile_scope!("sort instance set");
        let mut order: Vec<_> = source.copies.poses().iter().map(|pose| pose.position).zip(0..).collect();
        order.retain(|(position, _)| position.is_finite());
        let (mut pages, position) = (Vec::new(), |copy: &(DVec3, usize)| copy.0);
        split(&mut order, INSTANCES_PER_TILE, position, &mut |in_cell| {
            split(in_cell, INSTANCES_PER_PAGE, position, &mut |in_page| {
                pages.push_mut(SetPage::default()).fill(&source, in_page.iter().map(|copy| copy.1));
            });
        });
        let mut layout = Self { source, is_sorted: true, pages, cells: Vec::new() };
        layout.bound_cells();
        layout
    }

    /// Places the copies anew, in the memory that it has. It must not be sorted.
    pub(super) fn refill(&mut self, source: SetSource) {
        let count = source.copies.poses().len();
        self.pages.resize_with(count.div_ceil(INSTANCES_PER_PAGE), SetPage::default);
        for (page, first) in self.pages.iter_mut().zip((0..).step_by(INSTANCES_PER_PAGE)) {
            page.fill(&source, first..count.min(first + INSTANCES_PER_PAGE));
        }
        self.source = source;
        self.bound_cells();
    }

    fn bound_cells(&mut self) {
        self.cells.clear();
        self.cells.extend(self.pages.chunks(PAGES_PER_CELL).map(|pages| {
            let all = pages.iter().flat_map(|page| &page.bounds);
            let extents = all.clone().map(|it| (it.extent.centre, it.extent.half_size));
            SetBounds::around(extents, all.flat_map(|it| it.origins))
        }));
    }

    /// How many copies cannot be drawn.
    pub(super) fn faults(&self) -> usize {
        self.source.copies.poses().len() - self.pages.iter().map(|page| page.present.count()).sum::<usize>()
    }

    pub fn page(&self, place: usize) -> &SetPage {
        &self.pages[place]
    }

    /// The place and bounds of each page that passes `test`, in a cell that passes it too.
    pub fn pages_where(
        &self,
        test: impl Fn(&SetBounds) -> bool + Copy,
    ) -> impl Iterator<Item = (usize, &SetBounds)> {
        let cells = self.cells.iter().enumerate().filter(move |(_, it)| it.as_ref().is_some_and(test));
        cells
            .flat_map(|(cell, _)| cell * PAGES_PER_CELL..self.pages.len().min((cell + 1) * PAGES_PER_CELL))
            .filter_map(move |place| Some((place, self.pages[place].bounds.as_ref().filter(|it| test(it))?)))
    }
}
