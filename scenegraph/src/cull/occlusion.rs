//! Occlusion culling: finds the objects of a display list that can change no pixel.
//!
//! They are taken from near to far. Each is tested against the simple solids before it, and is then drawn among
//! those if it is one. Nothing is kept from the last frame, so it is right however the eye moves.

use std::ops::Range;

use glam::{IVec3, Mat3A, Vec3, Vec3A, Vec4};

use super::depth_grid::{DepthGrid, Patch, Raster, Solid};
use crate::radix::radix_sort_by;
use crate::{Bounds, DisplayList, Hull, INSTANCES_PER_PAGE, Instance, MOVER_BIT, Run, Unoccluded};

/// A run's part in occlusion culling.
#[derive(Clone, Copy, Debug)]
pub enum Role<'a> {
    /// It is always drawn.
    Exempt,
    /// It can be hidden, by its bounds.
    Occludee,
    /// It can be hidden, and can hide.
    Occluder(&'a Hull),
}

struct RunShape {
    planes: Range<usize>,
    slack_m: f32,
    is_occluder: bool,
}

#[derive(Clone, Copy)]
struct Candidate {
    patch: Patch,
    /// Its place among the list's references, and its run's among the runs.
    place: u32,
    run: u32,
}

/// One view's working memory.
#[derive(Default)]
pub struct OcclusionCuller {
    grid: DepthGrid,
    planes: Vec<Vec4>,
    shapes: Vec<RunShape>,
    candidates: Vec<Candidate>,
    /// Places among the candidates, from near to far.
    order: [Vec<u32>; 2],
    /// By reference.
    is_kept: Vec<bool>,
}

/// Relative to an apex that has been [split](Instance::split), as the vertex shader works it out.
#[inline]
fn placement(instance: &Instance, (whole_m, fraction_m): (IVec3, Vec3)) -> (Mat3A, Vec3A) {
    let (linear, own_whole_m, own_fraction_m) = instance.parts();
    (linear, own_whole_m.wrapping_sub(whole_m).as_vec3a() + (own_fraction_m - Vec3A::from(fraction_m)))
}

fn planes_of(Bounds { centre, half_size, .. }: Bounds) -> impl Iterator<Item = Vec4> {
    Vec3::AXES
        .into_iter()
        .flat_map(|axis| [axis, -axis])
        .map(move |normal| normal.extend(normal.dot(centre) + normal.abs().dot(half_size)))
}

impl OcclusionCuller {
    /// Gives `list` its [`unoccluded`](DisplayList::unoccluded) objects, and returns how many are left out.
    pub fn cull<'a>(
        &mut self,
        list: &mut DisplayList,
        raster: Raster,
        role_of: impl Fn(&Run) -> Role<'a>,
    ) -> usize {
        self.grid.clear(&list.view, raster);
        self.gather(list, role_of);
        let ([order, spare], apex) = (&mut self.order, Instance::split(list.view.apex));
        order.clear();
        order.extend(0..self.candidates.len() as u32);
        // Two bytes of the depth's bits order it to within a hundredth.
        radix_sort_by(order, spare, |&at| {
            u64::from(!self.candidates[at as usize].patch.nearest.to_bits() >> 16)
        });
        for Candidate { patch, place, run } in order.iter().map(|&at| self.candidates[at as usize]) {
            if self.grid.hides(patch) {
                continue;
            }
            let (instance, shape) =
                (list.instance(list.reference_store[place as usize]), &self.shapes[run as usize]);
            let (linear, origin) = placement(instance, apex);
            let solid =
                Solid { planes: &self.planes[shape.planes.clone()], slack_m: shape.slack_m, linear, origin };
            let is_kept = instance.is_billboard() || self.grid.may_show(&solid, patch);
            self.is_kept[place as usize] = is_kept;
            if is_kept && shape.is_occluder && !instance.is_billboard() {
                self.grid.draw(&solid, patch);
            }
        }
        self.list_what_is_left(list)
    }

    fn gather<'a>(&mut self, list: &DisplayList, role_of: impl Fn(&Run) -> Role<'a>) {
        let (candidates, apex) = (&mut self.candidates, Instance::split(list.view.apex));
        candidates.clear();
        candidates.reserve(list.references().len());
        self.planes.clear();
        self.shapes.clear();
        self.is_kept.clear();
        self.is_kept.resize(list.references().len(), false);
        for (number, run) in (0..).zip(&list.runs) {
            let (role, first_plane, places) =
                (role_of(run), self.planes.len(), run.first as usize..(run.first + run.count) as usize);
            match role {
                Role::Exempt => self.is_kept[places.clone()].fill(true),
                Role::Occludee => self.planes.extend(planes_of(run.bounds)),
                Role::Occluder(hull) => self.planes.extend(&hull.planes),
            }
            let hull = if let Role::Occluder(hull) = role { Some(hull) } else { None };
            let slack_m = hull.map_or(0.0, |hull| hull.slack_m);
            self.shapes.push(RunShape {
                planes: first_plane..self.planes.len(),
                slack_m,
                is_occluder: hull.is_some(),
            });
            for place in places.filter(|_| !matches!(role, Role::Exempt)) {
                let instance = list.instance(list.reference_store[place]);
                let (linear, origin) = placement(instance, apex);
                let patch = match instance.is_billboard() {
                    false => self.grid.patch_of(&run.bounds, linear, origin),
                    true => {
                        let reach = Vec3::splat(instance.sphere(&run.bounds).1);
                        self.grid.patch_of(&Bounds::between(-reach, reach), Mat3A::IDENTITY, origin)
                    }
                };
                candidates.extend(patch.map(|patch| Candidate { patch, place: place as u32, run: number }));
            }
        }
    }

    fn list_what_is_left(&self, list: &mut DisplayList) -> usize {
        let Unoccluded { references, counts, pages, occluders } = &mut list.unoccluded;
        [&mut *references, counts, occluders].into_iter().for_each(Vec::clear);
        references.reserve(list.reference_count);
        pages.clear();
        pages.resize(list.pages.len(), false);
        for ((number, run), shape) in (0..).zip(&list.runs).zip(&self.shapes) {
            let (places, first) = (run.first as usize..(run.first + run.count) as usize, references.len());
            references
                .extend(places.filter(|&place| self.is_kept[place]).map(|place| list.reference_store[place]));
            counts.push((references.len() - first) as u32);
            occluders.extend((shape.is_occluder && references.len() > first).then_some(number));
        }
        references
            .iter()
            .filter(|&it| it & MOVER_BIT == 0)
            .for_each(|&it| pages[it as usize / INSTANCES_PER_PAGE] = true);
        list.is_occlusion_culled = true;
        list.reference_count - references.len()
    }
}
