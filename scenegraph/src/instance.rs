//! An object's placement as the GPU reads it, and the arithmetic that makes and bounds it.

use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DVec3, IVec3, Mat3A, Mat4, Vec3, Vec3A, Vec3Swizzles, Vec4};

use crate::{Billboard, Bounds};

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

impl Instance {
    /// Whole metres must fit an `i32`.
    pub(crate) const FARTHEST_M: f64 = 2.0e9;
    /// At this size an f64's last bit is one metre, so its low bits are the nearest integer.
    pub(crate) const METRE_CARRIER: f64 = 1.5 * (1_u64 << 52) as f64;

    /// Splits a position as instances store it.
    #[inline(always)]
    pub fn split(position: DVec3) -> (IVec3, Vec3) {
        let carried = position + Self::METRE_CARRIER;
        let whole_m =
            IVec3::new(carried.x.to_bits() as i32, carried.y.to_bits() as i32, carried.z.to_bits() as i32);
        (whole_m, (position - (carried - Self::METRE_CARRIER)).as_vec3())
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
    #[inline(always)]
    pub(crate) fn new(world_from_local: &DAffine3, tag: u32) -> Option<Self> {
        let ((whole_m, fraction), linear) =
            (Self::split(world_from_local.translation), world_from_local.matrix3);
        let column = |axis: DVec3, fraction: f32| axis.as_vec3().extend(fraction);
        let columns @ [x, y, z] = [
            column(linear.x_axis, fraction.x),
            column(linear.y_axis, fraction.y),
            column(linear.z_axis, fraction.z),
        ];
        let is_near = world_from_local.translation.abs().cmplt(DVec3::splat(Self::FARTHEST_M)).all();
        ((x + y + z).is_finite() & is_near).then_some(Self { columns, whole_m, tag })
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

    /// Its linear transform, and its position's whole metres and fraction.
    #[inline(always)]
    pub(crate) fn parts(&self) -> (Mat3A, IVec3, Vec3A) {
        let [x, y, z] = self.columns;
        (
            Mat3A::from_cols(Vec3A::from_vec4(x), Vec3A::from_vec4(y), Vec3A::from_vec4(z)),
            self.whole_m,
            Vec3A::new(x.w, y.w, z.w),
        )
    }

    #[inline(always)]
    pub(crate) fn is_mirrored(&self) -> bool {
        self.parts().0.determinant() < 0.0
    }

    /// The transform that it holds.
    pub fn world_from_local(&self) -> DAffine3 {
        let (linear, whole_m, fraction) = self.parts();
        DAffine3::from_mat3_translation(linear.as_dmat3(), whole_m.as_dvec3() + fraction.as_dvec3())
    }

    /// The radius about its origin that holds a mesh. It is never 0, so that a scale can enlarge it.
    #[inline]
    pub(crate) fn reach(mesh: &Bounds) -> f32 {
        (mesh.radius + mesh.centre.length()).max(1e-3)
    }

    /// A number made from the transform alone.
    pub(crate) fn hash(&self) -> u32 {
        let words = &bytemuck::cast_ref::<_, [u32; 16]>(self)[..15];
        words.iter().fold(0, |hash: u32, word| (hash.rotate_left(15) ^ word).wrapping_mul(0x9e37_79b9))
    }

    /// The centre and radius of a sphere that holds the mesh, in its own axes.
    #[inline(always)]
    pub(crate) fn local_sphere(&self, mesh: &Bounds) -> Vec4 {
        // A billboard may be turned any way about its origin.
        if self.is_billboard() { Vec4::W * Self::reach(mesh) } else { mesh.centre.extend(mesh.radius) }
    }

    /// A world sphere that holds the mesh, with room for f32 rounding.
    #[inline(always)]
    pub(crate) fn sphere(&self, mesh: &Bounds) -> (DVec3, f32) {
        let local = self.local_sphere(mesh);
        let [a, b, c] = self.columns;
        let rows = Mat4::from_cols(a, b, c, Vec4::ZERO).transpose();
        let (x, y, z) =
            (Vec3A::from_vec4(rows.x_axis), Vec3A::from_vec4(rows.y_axis), Vec3A::from_vec4(rows.z_axis));
        // Gershgorin's bound on the largest stretch: exact without shear, and safe with it.
        let shears = (x * x.yzx() + y * y.yzx() + z * z.yzx()).abs();
        let stretch = (x * x + y * y + z * z + shears + shears.zxy()).max_element().sqrt();
        let offset = Vec3A::from_vec4(a * local.x + b * local.y + c * local.z + rows.w_axis);
        let slack = offset.abs().element_sum() * 1e-6;
        (self.whole_m.as_dvec3() + offset.as_dvec3(), local.w * stretch * (1.0 + 1e-5) + slack)
    }
}
