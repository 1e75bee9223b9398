//! The header and feature table that b3dm, i3dm and pnts share.

use glam::{DVec3, Vec2, Vec3};
use serde_json::Value;

/// Of instances or points in one file.
const MOST_FEATURES: u64 = 1 << 26;

pub(super) fn cut_off() -> String {
    "it is cut off or its lengths are wrong; copy it again".into()
}

/// The header's word at a place.
pub(super) fn word(bytes: &[u8], place: usize) -> Result<usize, String> {
    bytes.as_chunks().0.get(place).map(|&it| u32::from_le_bytes(it) as usize).ok_or_else(cut_off)
}

pub(super) struct Table<'a> {
    pub json: Value,
    pub binary: &'a [u8],
    /// How many features it has.
    pub count: usize,
}

impl<'a> Table<'a> {
    /// The table, and what follows the batch table. `count_key` names its number of features.
    pub fn split(bytes: &'a [u8], header_words: usize, count_key: &str) -> Result<(Self, &'a [u8]), String> {
        let mut rest = bytes.get(4 * header_words..word(bytes, 2)?).ok_or_else(cut_off)?;
        let mut take = |place: usize| rest.split_off(..word(bytes, place)?).ok_or_else(cut_off);
        let (text, binary, _, _) = (take(3)?.trim_ascii_end(), take(4)?, take(5)?, take(6)?);
        let text = &text[..text.iter().rposition(|&it| it != 0).map_or(0, |last| last + 1)];
        let json = if text.is_empty() { Ok(Value::Null) } else { serde_json::from_slice(text) };
        let json = json.map_err(|cause| format!("its feature table is not valid: {cause}"))?;
        match json[count_key].as_u64().unwrap_or(0) {
            count @ 0..=MOST_FEATURES => Ok((Self { json, binary, count: count as usize }, rest)),
            count => {
                Err(format!("its `{count_key}` is {count}, over the limit of {MOST_FEATURES}; divide it"))
            }
        }
    }

    fn records<const BYTES: usize>(
        &self,
        key: &str,
        count: usize,
    ) -> Result<Option<&'a [[u8; BYTES]]>, String> {
        let Some(offset) = self.json[key]["byteOffset"].as_u64() else { return Ok(None) };
        let records = self.binary.get(offset as usize..).and_then(|it| it.as_chunks().0.get(..count));
        records
            .map(Some)
            .ok_or_else(|| format!("its `{key}` runs past the end of its feature table; copy it again"))
    }

    /// A property of every feature, if it has that one.
    pub fn each<const BYTES: usize, T>(
        &self,
        key: &str,
        read: impl Fn([u8; BYTES]) -> T,
    ) -> Result<Option<Vec<T>>, String> {
        Ok(self.records(key, self.count)?.map(|all| all.iter().copied().map(read).collect()))
    }

    /// A property of the whole file.
    pub fn vector(&self, key: &str) -> Result<Option<DVec3>, String> {
        let stored = self.records(key, 1)?.map(|it| floats(it[0]).as_dvec3());
        Ok(stored
            .or_else(|| <[f64; 3] as serde::Deserialize>::deserialize(&self.json[key]).ok().map(DVec3::from)))
    }

    /// Each feature's position, relative to the vector that comes with them.
    pub fn positions(&self) -> Result<(DVec3, Vec<Vec3>), String> {
        let centre = self.vector("RTC_CENTER")?.unwrap_or_default();
        if let Some(positions) = self.each("POSITION", floats)? {
            return Ok((centre, positions));
        }
        let volume = self.vector("QUANTIZED_VOLUME_OFFSET")?.zip(self.vector("QUANTIZED_VOLUME_SCALE")?);
        let (offset, scale) = volume.ok_or("it has no `POSITION`, and no quantised volume")?;
        let read = |it: [u8; 6]| {
            Vec3::from_array([0, 1, 2].map(|axis| u16::from_le_bytes(it.as_chunks().0[axis]).into()))
                * scale.as_vec3()
                / 65_535.0
        };
        Ok((
            centre + offset,
            self.each("POSITION_QUANTIZED", read)?.ok_or("it has no `POSITION` or `POSITION_QUANTIZED`")?,
        ))
    }
}

pub(super) fn floats(bytes: [u8; 12]) -> Vec3 {
    Vec3::from_array([0, 1, 2].map(|axis| f32::from_le_bytes(bytes.as_chunks().0[axis])))
}

/// A unit vector from two shares of an unfolded octahedron.
pub(super) fn from_octahedron(shares: Vec2) -> Vec3 {
    let flat = shares * 2.0 - 1.0;
    let z = 1.0 - flat.abs().element_sum();
    (flat - flat.signum() * (-z).max(0.0)).extend(z).normalize()
}
