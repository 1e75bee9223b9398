//! One record, and its big-endian fields. Later versions only add to a record's end, so a field may be absent.

use std::borrow::Cow;

use glam::{DAffine3, DVec3, Mat4, Vec2, Vec3};

/// The opcodes that are read.
pub(super) mod op {
    pub const HEADER: u16 = 1;
    pub const GROUP: u16 = 2;
    pub const OBJECT: u16 = 4;
    pub const FACE: u16 = 5;
    pub const PUSH_LEVEL: u16 = 10;
    pub const POP_LEVEL: u16 = 11;
    pub const DOF: u16 = 14;
    pub const PUSH_SUBFACE: u16 = 19;
    pub const POP_SUBFACE: u16 = 20;
    pub const PUSH_EXTENSION: u16 = 21;
    pub const POP_EXTENSION: u16 = 22;
    pub const CONTINUATION: u16 = 23;
    pub const COLOR_PALETTE: u16 = 32;
    pub const LONG_ID: u16 = 33;
    pub const MATRIX: u16 = 49;
    pub const VECTOR: u16 = 50;
    pub const MULTITEXTURE: u16 = 52;
    pub const UV_LIST: u16 = 53;
    pub const BSP: u16 = 55;
    pub const REPLICATE: u16 = 60;
    pub const INSTANCE_REFERENCE: u16 = 61;
    pub const INSTANCE_DEFINITION: u16 = 62;
    pub const EXTERNAL_REFERENCE: u16 = 63;
    pub const TEXTURE_PALETTE: u16 = 64;
    pub const OLD_MATERIAL_PALETTE: u16 = 66;
    pub const VERTEX_PALETTE: u16 = 67;
    pub const VERTEX: u16 = 68;
    pub const VERTEX_WITH_NORMAL: u16 = 69;
    pub const VERTEX_WITH_NORMAL_AND_UV: u16 = 70;
    pub const VERTEX_WITH_UV: u16 = 71;
    pub const VERTEX_LIST: u16 = 72;
    pub const LOD: u16 = 73;
    pub const MESH: u16 = 84;
    pub const LOCAL_VERTEX_POOL: u16 = 85;
    pub const MESH_PRIMITIVE: u16 = 86;
    pub const ROAD_SEGMENT: u16 = 87;
    pub const MORPH_VERTEX_LIST: u16 = 89;
    pub const SOUND: u16 = 91;
    pub const ROAD_PATH: u16 = 92;
    pub const GENERAL_MATRIX: u16 = 94;
    pub const TEXT: u16 = 95;
    pub const SWITCH: u16 = 96;
    pub const CLIP_REGION: u16 = 98;
    pub const EXTENSION: u16 = 100;
    pub const LIGHT_SOURCE: u16 = 101;
    pub const LIGHT_POINT: u16 = 111;
    pub const MATERIAL_PALETTE: u16 = 113;
    pub const CAT: u16 = 115;
    pub const PUSH_ATTRIBUTE: u16 = 122;
    pub const POP_ATTRIBUTE: u16 = 123;
    pub const CURVE: u16 = 126;
    pub const ROAD_CONSTRUCTION: u16 = 127;
    pub const LIGHT_APPEARANCE_PALETTE: u16 = 128;
    pub const LIGHT_ANIMATION_PALETTE: u16 = 129;
    pub const INDEXED_LIGHT_POINT: u16 = 130;
    pub const LIGHT_POINT_SYSTEM: u16 = 131;
    pub const INDEXED_STRING: u16 = 132;
    pub const EXTENDED_MATERIAL: u16 = 135;
    pub const EXTENDED_DIFFUSE: u16 = 137;
    pub const EXTENDED_SPECULAR: u16 = 138;
    pub const EXTENDED_EMISSIVE: u16 = 139;
    pub const EXTENDED_ALPHA: u16 = 140;
}

#[derive(Clone, Debug)]
pub(super) struct Record<'a> {
    /// Where it starts in its file.
    pub offset: usize,
    /// From its opcode on, with what its continuations add. There are at least four.
    pub bytes: Cow<'a, [u8]>,
}

macro_rules! fields {
    ($($kind:ident),*) => {$(
        #[inline]
        pub fn $kind(&self, at: usize) -> Option<$kind> {
            Some($kind::from_be_bytes(*self.bytes.get(at..)?.first_chunk()?))
        }
    )*};
}

impl Record<'_> {
    fields!(u8, u16, i16, u32, i32, f32, f64);

    #[inline]
    pub fn opcode(&self) -> u16 {
        self.u16(0).unwrap_or(0)
    }

    /// A flag of the word at `at`, whose bits count from the left.
    #[inline]
    pub fn flag(&self, at: usize, bit: u32) -> bool {
        self.u32(at).is_some_and(|word| word << bit >> 31 != 0)
    }

    /// One that is absent or not finite is 0.
    pub fn number(&self, at: usize) -> f32 {
        self.f32(at).filter(|it| it.is_finite()).unwrap_or(0.0)
    }

    /// Likewise, in double precision.
    pub fn double(&self, at: usize) -> f64 {
        self.f64(at).filter(|it| it.is_finite()).unwrap_or(0.0)
    }

    /// An index that is negative for none.
    #[inline]
    pub fn index(&self, at: usize) -> Option<i32> {
        self.i16(at).filter(|&it| it >= 0).map(i32::from)
    }

    #[inline]
    pub fn uv(&self, at: usize) -> Vec2 {
        // The file's v points up, and ours down.
        Vec2::new(self.number(at), 1.0 - self.number(at + 4))
    }

    #[inline]
    pub fn vec3(&self, at: usize) -> Vec3 {
        Vec3::new(self.number(at), self.number(at + 4), self.number(at + 8))
    }

    #[inline]
    pub fn point(&self, at: usize) -> DVec3 {
        DVec3::new(self.double(at), self.double(at + 8), self.double(at + 16))
    }

    /// Red, green, blue and alpha.
    #[inline]
    pub fn packed_color(&self, at: usize) -> Option<[u8; 4]> {
        self.u32(at).map(u32::to_le_bytes)
    }

    /// Of a matrix record.
    pub fn matrix(&self) -> DAffine3 {
        DAffine3::from_mat4(
            Mat4::from_cols_array(&std::array::from_fn(|at| self.number(4 + 4 * at))).as_dmat4(),
        )
    }

    /// Up to its first zero.
    pub fn text(&self, at: usize, most_bytes: usize) -> Cow<'_, str> {
        let bytes = self.bytes.get(at..).unwrap_or_default();
        String::from_utf8_lossy(
            bytes[..bytes.len().min(most_bytes)].split(|&it| it == 0).next().unwrap_or_default(),
        )
    }

    /// Words a fault in it.
    pub fn fault(&self, why: impl std::fmt::Display) -> String {
        format!("offset {}: {why}", self.offset)
    }

    pub fn into_owned(self) -> Record<'static> {
        Record { offset: self.offset, bytes: self.bytes.into_owned().into() }
    }
}
