//! Which objects of a page, or of a page's worth of movers, a view sees.

use super::frustum::Frustum;
use super::groups::ListedPage;
use super::spheres::Source;
use crate::index::{GateId, Mask};
use crate::simd::{LANES, Simd};
use crate::{CullIndex, INSTANCES_PER_PAGE, ViewFrame};

/// One view's look at the index.
#[derive(Clone, Copy)]
pub(super) struct Sight<'a> {
    pub index: &'a CullIndex,
    pub view: &'a ViewFrame,
    pub frustum: &'a Frustum,
    pub simd: Simd,
}

impl Sight<'_> {
    pub fn of_page(&self, ListedPage { place, is_whole, .. }: ListedPage) -> Mask {
        let page = self.index.page(place);
        if is_whole {
            return page.present;
        }
        let offset = (page.extent.centre - self.frustum.apex).as_vec3();
        let inside = self.inside(Source::Page { spheres: &page.spheres, offset });
        self.admitted(inside.and(page.present), &page.gates)
    }

    pub fn of_movers(&self, first: usize) -> Mask {
        let movers = &self.index.movers;
        let inside = self
            .inside(Source::Movers { spheres: &movers.spheres[first / LANES..], apex: self.frustum.apex });
        self.admitted(inside, if self.index.gates.is_empty() { &[] } else { &movers.gates[first..] })
    }

    pub fn inside(&self, source: Source) -> Mask {
        let mut blocks = [0; INSTANCES_PER_PAGE / LANES];
        source.test(self.simd, &self.frustum.planes, &mut blocks);
        Mask(bytemuck::cast::<_, [u64; _]>(blocks.map(u16::to_le)).map(u64::from_le))
    }

    fn admitted(&self, mut mask: Mask, gates: &[GateId]) -> Mask {
        if !gates.is_empty() {
            mask.for_each(|place| mask.set(place, self.index.gates.admits(gates[place], self.view)));
        }
        mask
    }
}
