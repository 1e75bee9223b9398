//! The points of a pnts file, plain or compressed with Draco.

use draco_core::{DataType, DecodeLimits, DecoderBuffer, PointCloud, PointCloudDecoder};
use eyepoint_scenegraph::{Color, MaterialData, MeshData, Topology};
use glam::{DVec3, Vec3};
use serde_json::Value;

use super::table::Table;
use super::tree::DRACO;

/// The points, their look, and the centre that they are relative to.
pub(super) fn read(table: &Table) -> Result<(MeshData, MaterialData, DVec3), String> {
    let draco = Draco::decode(table)?;
    let compressed = |key: &str| draco.as_ref().map_or(Ok(None), |it| it.vectors(key));
    let (centre, positions) = match compressed("POSITION")? {
        Some((positions, _)) => (table.vector("RTC_CENTER")?.unwrap_or_default(), positions),
        None => table.positions()?,
    };
    let colors = match compressed("RGBA")?.map_or_else(|| compressed("RGB"), |it| Ok(Some(it)))? {
        Some((colors, kind)) => {
            let full_scale = match kind {
                DataType::Float32 | DataType::Float64 => 1.0,
                DataType::Uint16 => 65_535.0,
                _ => 255.0,
            };
            let bytes = colors.into_iter().map(|it| (it * (255.0 / full_scale) + 0.5).as_u8vec3());
            Some(bytes.map(|it| Color::srgb(it.x, it.y, it.z)).collect())
        }
        None => plain_colors(table)?,
    };
    if let Some(count) = colors.as_ref().map(Vec::len).filter(|&it| it != positions.len()) {
        return Err(format!("it has {} points but {count} colours; export it again", positions.len()));
    }
    let [red, green, blue] =
        [0, 1, 2].map(|at| table.json["CONSTANT_RGBA"][at].as_u64().unwrap_or(169) as u8);
    let look =
        MaterialData::unlit(if colors.is_some() { Color::WHITE } else { Color::srgb(red, green, blue) });
    let indices = (0..positions.len() as u32).collect();
    let mut data = MeshData::new(Topology::Points, positions, indices);
    data.colors = colors.unwrap_or_default();
    Ok((data, look, centre))
}

fn plain_colors(table: &Table) -> Result<Option<Vec<Color>>, String> {
    let packed = |it: [u8; 2]| {
        let [red, green, blue] = [(11, 31), (5, 63), (0, 31)]
            .map(|(shift, most)| ((u16::from_le_bytes(it) >> shift & most) * 255 / most) as u8);
        Color::srgb(red, green, blue)
    };
    Ok(table
        .each("RGBA", |[red, green, blue, _]| Color::srgb(red, green, blue))?
        .or(table.each("RGB", |[red, green, blue]| Color::srgb(red, green, blue))?)
        .or(table.each("RGB565", packed)?))
}

/// The properties that a feature table keeps in Draco data. Others may lie beside it, as they are.
struct Draco<'a> {
    cloud: PointCloud,
    /// Each property's attribute.
    ids: &'a Value,
}

impl<'a> Draco<'a> {
    fn decode(table: &'a Table) -> Result<Option<Self>, String> {
        let keys = &table.json["extensions"][DRACO];
        if !keys.is_object() {
            return Ok(None);
        }
        let length =
            keys["byteLength"].as_u64().ok_or("its Draco keys have no `byteLength`; export it again")?;
        let bytes = table.binary.get(keys["byteOffset"].as_u64().unwrap_or(0) as usize..);
        let bytes = bytes
            .and_then(|it| it.get(..length as usize))
            .ok_or("its Draco data runs past the end of its feature table; copy it again")?;
        // An encoder may merge points that coincide, so there can be fewer than the table says.
        let limits = match cfg!(fuzzing) {
            true => DecodeLimits::fuzzing(),
            false => DecodeLimits::default().with_max_points(table.count as u64),
        };
        let mut cloud = PointCloud::new();
        PointCloudDecoder::new()
            .decode(&mut DecoderBuffer::new(bytes).with_limits(limits), &mut cloud)
            .map_err(|cause| format!("its Draco data is damaged: {cause}; export it again"))?;
        Ok(Some(Self { cloud, ids: &keys["properties"] }))
    }

    /// The first three numbers of a property for each point, and the type that they were stored as.
    fn vectors(&self, key: &str) -> Result<Option<(Vec<Vec3>, DataType)>, String> {
        let Some(id) = self.ids[key].as_u64() else { return Ok(None) };
        let attribute = u32::try_from(id).ok().and_then(|id| self.cloud.attribute_by_unique_id(id));
        let attribute = attribute
            .ok_or_else(|| format!("its Draco data has no attribute {id} for `{key}`; export it again"))?;
        let values = attribute.read_f32s(self.cloud.num_points(), 3);
        Ok(Some((
            values.as_chunks().0.iter().copied().map(Vec3::from_array).collect(),
            attribute.data_type(),
        )))
    }
}
