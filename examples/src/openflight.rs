//! Writes OpenFlight 16.1, for the tests and benchmarks that need what no public file has.
//! The offsets are those of the specification's tables.

use eyepoint::math::{DMat4, DVec3, Vec2, Vec3};

/// The longest record whose length is a multiple of four.
const LONGEST_RECORD: usize = 65_532;

/// A value that a record can hold.
pub trait Field {
    /// As the file stores it.
    fn bytes(self) -> Vec<u8>;
}

macro_rules! big_endian {
    ($($kind:ty),*) => {$(
        impl Field for $kind {
            fn bytes(self) -> Vec<u8> {
                self.to_be_bytes().into()
            }
        }
    )*};
}
big_endian!(u8, u16, i16, u32, i32, f32, f64);

impl Field for &str {
    fn bytes(self) -> Vec<u8> {
        self.into()
    }
}

impl<T: Field, const N: usize> Field for [T; N] {
    fn bytes(self) -> Vec<u8> {
        self.into_iter().flat_map(T::bytes).collect()
    }
}

/// The word with these flags, which count from the left.
pub fn flags<const N: usize>(bits: [u32; N]) -> u32 {
    bits.iter().map(|bit| 1 << (31 - bit)).sum()
}

/// One record, of any length.
#[derive(Clone)]
pub struct Record(Vec<u8>);

impl Record {
    /// Its fields are all zero.
    pub fn new(opcode: u16, length: usize) -> Self {
        Self(vec![0; length]).with(0, opcode)
    }

    /// Sets the field at an offset, and grows if that is past its end.
    pub fn with(mut self, at: usize, field: impl Field) -> Self {
        let bytes = field.bytes();
        self.0.resize(self.0.len().max(at + bytes.len()), 0);
        self.0[at..at + bytes.len()].copy_from_slice(&bytes);
        self
    }

    /// Adds a field at its end.
    pub fn and(mut self, field: impl Field) -> Self {
        self.0.extend(field.bytes());
        self
    }

    /// A name has up to seven letters.
    pub fn group(name: &str) -> Self {
        Self::new(2, 44).with(4, name)
    }

    /// One-sided, unlit, and with no texture or material.
    pub fn face(color: [u8; 3]) -> Self {
        Self::surface(5, 0, color)
    }

    /// Likewise. Its fields are four bytes further on than a face's.
    pub fn mesh(color: [u8; 3]) -> Self {
        Self::surface(84, 4, color)
    }

    fn surface(opcode: u16, at: usize, [red, green, blue]: [u8; 3]) -> Self {
        Self::new(opcode, at + 80)
            .with(at + 26, [-1_i16; 3])
            .with(at + 44, flags([2, 3]))
            .with(at + 56, [u8::MAX, blue, green, red])
            .with(at + 64, -1_i16)
            .with(at + 68, [-1_i32; 2])
            .with(at + 78, -1_i16)
    }

    /// Its children are drawn between two distances from a centre.
    pub fn lod([near, far]: [f64; 2], centre: DVec3) -> Self {
        Self::new(73, 80).with(16, [far, near]).with(36, flags([2])).with(40, centre.to_array())
    }

    /// With no limits, and the axes of the records round it.
    pub fn dof(name: &str, pivot: DVec3) -> Self {
        let frame = [pivot, pivot + DVec3::X, pivot + DVec3::Y].map(|it| it.to_array());
        let unscaled = |dof: Self, at| dof.with(at, [1.0_f64; 3]);
        [280, 312, 344].into_iter().fold(Self::new(14, 384).with(4, name).with(16, frame), unscaled)
    }

    /// The file keeps its own palettes.
    pub fn reference(file: &str) -> Self {
        Self::new(63, 216).with(4, file).with(208, flags([0, 1, 2, 3, 4, 5, 6, 7]))
    }

    /// It follows the node that it moves.
    pub fn matrix(matrix: DMat4) -> Self {
        Self::new(49, 4).and(matrix.as_mat4().to_cols_array())
    }

    /// An entry of the texture palette.
    pub fn texture(index: i32, file: &str) -> Self {
        Self::new(64, 216).with(4, file).with(204, index)
    }

    /// Of a mesh: 1 is a triangle strip, 2 a fan, 3 a strip of quadrilaterals and 4 a polygon.
    pub fn primitive(kind: u16, indices: &[u16]) -> Self {
        indices.iter().fold(Self::new(86, 4).and([kind, 2]).and(indices.len() as u32), |all, &it| all.and(it))
    }

    /// A mesh's own vertices.
    pub fn pool(vertices: &[Vertex]) -> Self {
        let add = |pool: Self, it: &Vertex| {
            pool.and(it.position.to_array()).and(it.normal.to_array()).and(it.uv.to_array())
        };
        vertices.iter().fold(Self::new(85, 4).and(vertices.len() as u32).and(flags([0, 3, 4])), add)
    }

    /// What is too long for it goes into continuation records.
    fn write(&self, file: &mut Vec<u8>) {
        let (mut opcode, mut rest) = ([self.0[0], self.0[1]], &self.0[4..]);
        loop {
            let part;
            (part, rest) = rest.split_at(rest.len().min(LONGEST_RECORD - 4));
            file.extend(opcode.into_iter().chain((part.len() as u16 + 4).to_be_bytes()));
            file.extend(part);
            opcode = 23_u16.to_be_bytes();
            if rest.is_empty() {
                return;
            }
        }
    }
}

/// A corner of a face, or a light point.
#[derive(Clone, Copy, Default)]
pub struct Vertex {
    /// With +Z up.
    pub position: DVec3,
    /// For a light point, its direction.
    pub normal: Vec3,
    /// With v up.
    pub uv: Vec2,
    /// Red, green and blue.
    pub color: Option<[u8; 3]>,
}

impl From<DVec3> for Vertex {
    fn from(position: DVec3) -> Self {
        Self { position, ..Self::default() }
    }
}

/// A file that is being written.
pub struct Document {
    header: Record,
    palettes: Vec<u8>,
    vertices: Vec<u8>,
    nodes: Vec<u8>,
}

impl Default for Document {
    /// In metres, and with no place on the Earth.
    fn default() -> Self {
        let header = Record::new(1, 324).with(4, "db").with(12, 1610).with(126, 1_u16).with(128, 100);
        Self { header, palettes: Vec::new(), vertices: Vec::new(), nodes: Vec::new() }
    }
}

impl Document {
    /// Sets a field of the header.
    pub fn set(&mut self, at: usize, field: impl Field) -> &mut Self {
        self.header = self.header.clone().with(at, field);
        self
    }

    /// Adds a palette's record.
    pub fn palette(&mut self, record: Record) -> &mut Self {
        record.write(&mut self.palettes);
        self
    }

    /// Adds a node, or what belongs to the last one.
    pub fn add(&mut self, record: Record) -> &mut Self {
        record.write(&mut self.nodes);
        self
    }

    /// Gives the last node its children.
    pub fn children<T>(&mut self, add: impl FnOnce(&mut Self) -> T) -> &mut Self {
        add(self.add(Record::new(10, 4)));
        self.add(Record::new(11, 4))
    }

    /// Adds a vertex to the palette, in the shortest record that holds it, and returns its offset.
    pub fn vertex(&mut self, Vertex { position, normal, uv, color }: Vertex) -> u32 {
        let (has_normal, has_uv) = (normal != Vec3::ZERO, uv != Vec2::ZERO);
        let opcode = [[68, 71], [69, 70]][usize::from(has_normal)][usize::from(has_uv)];
        let flag: u16 = if color.is_some() { 0x1000 } else { 0x2000 };
        let mut record = Record::new(opcode, 6).and(flag).and(position.to_array());
        record = if has_normal { record.and(normal.to_array()) } else { record };
        record = if has_uv { record.and(uv.to_array()) } else { record };
        let [red, green, blue] = color.unwrap_or_default();
        record = record.and([u8::MAX, blue, green, red]).and(0);
        let offset = 8 + self.vertices.len() as u32;
        if has_normal { record.and(0) } else { record }.write(&mut self.vertices);
        offset
    }

    /// Gives the last face or light point vertices that are in the palette.
    pub fn list(&mut self, offsets: &[u32]) -> &mut Self {
        self.children(|it| _ = it.add(offsets.iter().fold(Record::new(72, 4), |list, &it| list.and(it))))
    }

    /// Gives the last face or light point vertices of its own.
    pub fn corners(&mut self, vertices: impl IntoIterator<Item = impl Into<Vertex>>) -> &mut Self {
        let offsets: Vec<_> = vertices.into_iter().map(|it| self.vertex(it.into())).collect();
        self.list(&offsets)
    }

    /// The whole file.
    pub fn bytes(&self) -> Vec<u8> {
        let mut file = Vec::new();
        self.header.write(&mut file);
        file.extend(&self.palettes);
        Record::new(67, 4).and(8 + self.vertices.len() as u32).write(&mut file);
        [&file[..], &self.vertices, &[0, 10, 0, 4], &self.nodes, &[0, 11, 0, 4]].concat()
    }
}
