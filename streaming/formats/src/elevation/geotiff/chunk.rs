//! A decoded strip or tile.

use glam::UVec2;

/// How a number is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Number {
    /// Of so many bits, under 8, packed from the top of each byte.
    Packed(u8),
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

impl Number {
    /// From TIFF's `SampleFormat` and `BitsPerSample`.
    pub fn of(format: u16, bits: u16) -> Result<Self, String> {
        let remedy = "convert it with `gdal_translate -ot Float32 -co NBITS=32`";
        Ok(match (format, bits) {
            (1, 1..8) => Self::Packed(bits as u8),
            (1, 8) => Self::U8,
            (1, 16) => Self::U16,
            (1, 32) => Self::U32,
            (1, 64) => Self::U64,
            (2, 8) => Self::I8,
            (2, 16) => Self::I16,
            (2, 32) => Self::I32,
            (2, 64) => Self::I64,
            (3, 16) => Self::F16,
            (3, 32) => Self::F32,
            (3, 64) => Self::F64,
            (1..=3, _) => {
                return Err(format!("its samples are packed in {bits} bits, which cannot be read; {remedy}"));
            }
            _ => return Err(format!("its samples are complex numbers or of no stated type; {remedy}")),
        })
    }
}

pub(super) struct Chunk {
    /// Its first column and row in the image.
    pub corner: UVec2,
    pub row_bytes: usize,
    /// How many bands it holds.
    pub depth: usize,
    pub number: Number,
    /// In this machine's order.
    pub bytes: Vec<u8>,
}

impl Chunk {
    /// One band of some columns of a row, which count from the image's corner.
    pub fn pick<'a>(&self, row: u32, columns: &[u32], band: usize, into: impl Iterator<Item = &'a mut f32>) {
        let bytes = &self.bytes[(row - self.corner.y) as usize * self.row_bytes..][..self.row_bytes];
        let pairs =
            into.zip(columns.iter().map(|column| (column - self.corner.x) as usize * self.depth + band));
        macro_rules! cast {
            ($kind:ty) => {
                pairs.for_each(|(value, at)| *value = <$kind>::from_ne_bytes(bytes.as_chunks().0[at]) as f32)
            };
        }
        match self.number {
            Number::Packed(bits) => pairs.for_each(|(value, at)| {
                let start = at * usize::from(bits);
                let word =
                    u16::from_be_bytes([bytes[start / 8], bytes.get(start / 8 + 1).copied().unwrap_or(0)]);
                *value = ((word << (start % 8)) >> (16 - bits)).into();
            }),
            Number::U8 => pairs.for_each(|(value, at)| *value = bytes[at].into()),
            Number::U16 => cast!(u16),
            Number::U32 => cast!(u32),
            Number::U64 => cast!(u64),
            Number::I8 => cast!(i8),
            Number::I16 => cast!(i16),
            Number::I32 => cast!(i32),
            Number::I64 => cast!(i64),
            Number::F16 => pairs
                .for_each(|(value, at)| *value = half::f16::from_ne_bytes(bytes.as_chunks().0[at]).into()),
            Number::F32 => pairs.for_each(|(value, at)| *value = f32::from_ne_bytes(bytes.as_chunks().0[at])),
            Number::F64 => cast!(f64),
        }
    }
}
