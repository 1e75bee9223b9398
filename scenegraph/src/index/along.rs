//! Finds the objects that a segment may meet.

use glam::DVec3;

use super::{CullIndex, Extent, GateId};
use crate::simd::LANES;
use crate::{DrawClass, Features, Instance, Mesh, Segment};

impl CullIndex {
    /// Whether a commit has filled it.
    pub(crate) fn has_begun(&self) -> bool {
        self.frame > 0
    }

    /// Visits each solid object whose sphere the segment meets, at its finest level of detail. What is
    /// see-through, turns to face the eye or bends is not solid.
    pub(crate) fn along(&self, segment: &Segment, mut visit: impl FnMut(&Instance, &Mesh)) {
        let meets =
            |centre: DVec3, radius: f32| segment.distance_squared(centre) <= f64::from(radius).powi(2);
        let mut consider = |instance: &Instance, batch: u32, gate: GateId| {
            let look = &self.batches.table[batch as usize];
            let is_solid = look.class != DrawClass::Blended
                && !look.features.has(Features::DEFORMED)
                && !instance.is_billboard();
            if is_solid && self.gates.is_finest(gate) {
                self.batches.handles(batch).inspect(|(mesh, _)| visit(instance, mesh));
            }
        };
        let movers = &self.movers;
        for (place, instance) in movers.instances.iter().enumerate() {
            let (block, lane) = (&movers.spheres[place / LANES], place % LANES);
            if meets(DVec3::from_array(block.centre.each_ref().map(|axis| axis[lane])), block.radius[lane]) {
                consider(instance, movers.batches[place], movers.gates[place]);
            }
        }
        let enters = |it: &Extent| segment.meets_box(it.centre - it.half_size, it.centre + it.half_size, 1.0);
        let pages = self.tiles.iter().filter(|tile| enters(&tile.extent)).flat_map(|tile| &tile.pages);
        for page in pages.map(|&page| self.page(page)).filter(|page| enters(&page.extent)) {
            page.present.for_each(|place| {
                let (centre, radius) = page.spheres[place / LANES].get(place % LANES);
                if meets(page.extent.centre + centre.as_dvec3(), radius) {
                    consider(
                        &page.data.instances[place],
                        page.batches[place],
                        page.gates.get(place).copied().unwrap_or(GateId::NONE),
                    );
                }
            });
        }
    }
}
