//! Meshes that turn with a billboard above them, which is their pivot.
//!
//! Such a mesh is stored as its pivot, enlarged until the mesh's own sphere holds the mesh however it is
//! turned. So it is culled like any billboard, and only those that are seen are turned.

use glam::{DAffine3, DMat3, DVec3};

use crate::{Billboard, Bounds, Instance, ViewFrame};

/// How one mesh hangs from its pivot.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    mode: Billboard,
    pivot_from_local: DAffine3,
    /// Enlarges the pivot. It is negative if the mesh is mirrored, so that the stored record is too.
    scale: f64,
    /// The turned record's.
    tag: u32,
}

impl Turn {
    /// `tag` is the mesh's own. `None` if the pivot is scaled to nothing.
    pub fn new(mode: Billboard, pivot_from_local: DAffine3, mesh: &Bounds, tag: u32) -> Option<Self> {
        let own = Instance::new(&pivot_from_local, tag)?;
        let (centre, radius) = own.sphere(mesh);
        let scale = ((centre.length() + f64::from(radius)) / f64::from(Instance::reach(mesh))).max(1e-6);
        let scale = if own.is_mirrored() { -scale } else { scale };
        let tag = if own.is_billboard() { tag } else { Instance::turned_tag(tag) };
        Some(Self { mode, pivot_from_local, scale, tag })
    }

    /// The transform to store.
    pub fn stored(&self, world_from_pivot: DAffine3) -> DAffine3 {
        DAffine3 { matrix3: world_from_pivot.matrix3 * self.scale, ..world_from_pivot }
    }

    /// The record to draw in a view. It turns the pivot as `place.glsl` turns a billboard.
    pub fn facing(&self, stored: &Instance, view: &ViewFrame) -> Option<Instance> {
        let DAffine3 { matrix3, translation } = stored.world_from_local();
        let linear @ DMat3 { x_axis: x, y_axis: y, z_axis: z } = matrix3 / self.scale;
        let up = y.normalize_or(DVec3::Y);
        let front = match view.is_parallel {
            true => -view.world_from_screen.z_axis,
            false => (view.lod_origin - translation).normalize_or(z.normalize_or(DVec3::Z)),
        };
        let right = up.cross(front).normalize_or(x.normalize_or(DVec3::X));
        let (up, front) = match self.mode {
            Billboard::Upright => (up, right.cross(up)),
            Billboard::Facing => (front.cross(right), front),
        };
        let width = x.length().copysign(linear.determinant());
        let matrix3 = DMat3::from_cols(right * width, up * y.length(), front * z.length());
        Instance::new(&(DAffine3 { matrix3, translation } * self.pivot_from_local), self.tag)
    }
}
