//! An object's placement as the GPU reads it, and the arithmetic that makes and bounds it.

use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DVec3, IVec3, Mat3, Vec3, Vec4};

use crate::{Billboard, Bounds};

/// Whole metres must fit an `i32`.
const FARTHEST_M: f64 = 2.0e9;

/// One object's placement, as the vertex shader reads it.
///
/// The position is whole metres plus a fraction. The shader subtracts the eye's whole metres as
/// integers, which is exact, so one record serves every eye and can stay on the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Instance {
    /// xyz: a column of the linear transform. w: one coordinate of the position's fraction.
    columns: [Vec4; 3],
    whole_m: IVec3,
    /// Bits 0..2: the billboard mode, or 3 if cull turns it with a billboard above. Bits 2..32: the entity's slot.
    tag: u32,
}

const _: () = assert!(size_of::<Instance>() == 64);

/// An instance's transform in plain scalars. Nothing here branches, so that loops over many vectorise.
#[derive(Clone, Copy)]
pub(crate) struct Rounded {
    pub linear: Mat3,
    pub fraction: Vec3,
    pub whole_m: IVec3,
}

#[inline(always)]
fn greater<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

impl Rounded {
    /// Also says whether the transform is finite and near enough.
    #[inline(always)]
    pub fn new(world_from_local: &DAffine3) -> (Self, bool) {
        let ((whole_m, fraction), linear) =
            (Instance::split(world_from_local.translation), world_from_local.matrix3.as_mat3());
        let sum = (linear.x_axis + linear.y_axis + linear.z_axis + fraction).element_sum();
        let away = world_from_local.translation.abs();
        let is_usable = (sum.abs() < f32::INFINITY) & (greater(greater(away.x, away.y), away.z) < FARTHEST_M);
        (Self { linear, fraction, whole_m }, is_usable)
    }

    #[inline(always)]
    pub fn is_mirrored(&self) -> bool {
        self.linear.determinant() < 0.0
    }

    /// A world sphere that holds a local one, with room for f32 rounding.
    #[inline(always)]
    pub fn sphere(&self, [x, y, z, radius]: [f32; 4]) -> (DVec3, f32) {
        // Gershgorin's bound on the largest stretch: exact without shear, and safe with it.
        let Mat3 { x_axis: a, y_axis: b, z_axis: c } = self.linear;
        let (ab, bc, ca) = (a.dot(b).abs(), b.dot(c).abs(), c.dot(a).abs());
        let stretch = greater(greater(a.dot(a) + ab + ca, b.dot(b) + ab + bc), c.dot(c) + bc + ca).sqrt();
        let offset = a * x + b * y + c * z + self.fraction;
        let slack = offset.abs().element_sum() * 1e-6;
        (self.whole_m.as_dvec3() + offset.as_dvec3(), radius * stretch * (1.0 + 1e-5) + slack)
    }

    /// As an instance has them.
    #[inline(always)]
    pub fn columns(&self) -> [[f32; 4]; 3] {
        let (Mat3 { x_axis: a, y_axis: b, z_axis: c }, fraction) = (self.linear, self.fraction);
        [[a.x, a.y, a.z, fraction.x], [b.x, b.y, b.z, fraction.y], [c.x, c.y, c.z, fraction.z]]
    }
}

impl Instance {
    /// Splits a position as instances store it.
    #[inline(always)]
    pub fn split(position: DVec3) -> (IVec3, Vec3) {
        // At this size an f64's last bit is one metre, so its low bits are the nearest integer.
        const CARRIER: f64 = 1.5 * (1_u64 << 52) as f64;
        let carried = position + CARRIER;
        let whole_m =
            IVec3::new(carried.x.to_bits() as i32, carried.y.to_bits() as i32, carried.z.to_bits() as i32);
        (whole_m, (position - (carried - CARRIER)).as_vec3())
    }

    pub(crate) fn tag_for(slot: u32, billboard: Option<Billboard>) -> u32 {
        let mode = match billboard {
            None => 0,
            Some(Billboard::Upright) => 1,
            Some(Billboard::Facing) => 2,
        };
        slot << 2 | mode
    }

    /// The tag of an object that cull turns.
    pub(crate) fn turned_tag(tag: u32) -> u32 {
        tag | 3
    }

    /// `None` if the transform is not finite or lies too far out.
    #[inline]
    pub(crate) fn new(world_from_local: &DAffine3, tag: u32) -> Option<Self> {
        let (rounded, is_usable) = Rounded::new(world_from_local);
        is_usable.then(|| Self::from_parts(rounded.columns().map(Vec4::from_array), rounded.whole_m, tag))
    }

    #[inline]
    pub(crate) fn from_parts(columns: [Vec4; 3], whole_m: IVec3, tag: u32) -> Self {
        Self { columns, whole_m, tag }
    }

    #[inline]
    pub(crate) fn tag(&self) -> u32 {
        self.tag
    }

    /// The index of the entity that it draws.
    #[inline]
    pub fn slot(&self) -> u32 {
        self.tag >> 2
    }

    pub(crate) fn with_slot(self, slot: u32) -> Self {
        Self { tag: slot << 2 | self.tag & 3, ..self }
    }

    #[inline]
    pub(crate) fn is_billboard(&self) -> bool {
        self.tag & 3 != 0
    }

    #[inline]
    pub(crate) fn rounded(&self) -> Rounded {
        let [x, y, z] = self.columns;
        let linear = Mat3::from_cols(x.truncate(), y.truncate(), z.truncate());
        Rounded { linear, fraction: Vec3::new(x.w, y.w, z.w), whole_m: self.whole_m }
    }

    /// The transform that it holds.
    pub fn world_from_local(&self) -> DAffine3 {
        let Rounded { linear, fraction, whole_m } = self.rounded();
        DAffine3::from_mat3_translation(linear.as_dmat3(), whole_m.as_dvec3() + fraction.as_dvec3())
    }

    /// The radius about its origin that holds a mesh. It is never 0, so that a scale can enlarge it.
    #[inline]
    pub(crate) fn reach(mesh: &Bounds) -> f32 {
        greater(mesh.radius + mesh.centre.length(), 1e-3)
    }

    /// A number made from the transform alone.
    pub(crate) fn hash(&self) -> u32 {
        let words = &bytemuck::cast_ref::<_, [u32; 16]>(self)[..15];
        words.iter().fold(0, |hash: u32, word| (hash.rotate_left(15) ^ word).wrapping_mul(0x9e37_79b9))
    }

    /// The centre and radius of a local sphere that holds the mesh.
    #[inline]
    pub(crate) fn local_sphere(&self, mesh: &Bounds) -> [f32; 4] {
        match self.is_billboard() {
            // It may be turned any way about its origin.
            true => [0.0, 0.0, 0.0, Self::reach(mesh)],
            false => mesh.centre.extend(mesh.radius).to_array(),
        }
    }

    /// A world sphere that holds the mesh.
    #[inline]
    pub(crate) fn sphere(&self, mesh: &Bounds) -> (DVec3, f32) {
        self.rounded().sphere(self.local_sphere(mesh))
    }
}
