//! Vertices, from a file's palette and from a mesh's own pool.

use glam::{DVec3, Vec2, Vec3};

use super::document::{Document, Node};
use super::looks::FileLooks;
use super::record::{Record, op};

#[derive(Clone, Copy, Default)]
pub(super) struct Vertex {
    pub position: DVec3,
    /// Zero if it has none.
    pub normal: Vec3,
    /// Of the base texture, and of the layer that is drawn.
    pub uvs: [Vec2; 2],
    pub color: Option<[u8; 4]>,
    /// Where it is in the palette, if all of it is there.
    pub offset: Option<u32>,
}

fn from_palette(record: &Record, file: &mut FileLooks, needs_color: bool) -> Vertex {
    let has_normal = matches!(record.opcode(), op::VERTEX_WITH_NORMAL | op::VERTEX_WITH_NORMAL_AND_UV);
    let has_uv = matches!(record.opcode(), op::VERTEX_WITH_UV | op::VERTEX_WITH_NORMAL_AND_UV);
    let uv_at = 32 + 12 * usize::from(has_normal);
    let color_at = uv_at + 8 * usize::from(has_uv);
    // Its flags are the right half of that word.
    let color = match record.packed_color(color_at) {
        _ if !needs_color || record.flag(4, 16 + 2) => None,
        packed if record.flag(4, 16 + 3) => packed,
        packed => {
            let index =
                if file.version >= 1510 { record.u32(color_at + 4) } else { record.u16(4).map(u32::from) };
            let color = index
                .filter(|&it| file.version >= 1510 || it != u32::from(u16::MAX))
                .and_then(|it| file.color(record, it));
            color.map(|[red, green, blue, _]| [red, green, blue, packed.map_or(u8::MAX, |it| it[3])])
        }
    };
    Vertex {
        position: record.point(8),
        normal: if has_normal { record.vec3(32) } else { Vec3::ZERO },
        uvs: [if has_uv { record.uv(uv_at) } else { Vec2::Y }; 2],
        color,
        offset: None,
    }
}

/// The place of a layer's coordinates among those that a mask gives each vertex, and how many those are.
fn place_of_layer(mask: u32, layer: Option<u32>) -> Option<(usize, usize)> {
    let (mask, layer) = (mask >> 25, layer?);
    (mask >> (6 - layer) & 1 != 0)
        .then_some(((mask >> (7 - layer)).count_ones() as usize, mask.count_ones() as usize))
}

/// Fills `vertices` with those of a face or a light point. A morph vertex is taken as it is from close by.
pub(super) fn read_lists(
    (document, node): (&Document, Node),
    file: &mut FileLooks,
    (needs_color, layer): (bool, Option<u32>),
    vertices: &mut Vec<Vertex>,
) -> Result<(), String> {
    vertices.clear();
    for list in node.children() {
        let (record, shapes) = match list.opcode() {
            op::VERTEX_LIST => (list.record(), 1),
            op::MORPH_VERTEX_LIST => (list.record(), 2),
            _ => continue,
        };
        let uvs = layer
            .and_then(|_| list.ancillary(op::UV_LIST))
            .and_then(|it| Some((it, place_of_layer(it.u32(4)?, layer)?)));
        for (number, offset) in (0..).map_while(|it| Some((it, record.u32(4 + 4 * shapes * it)?))) {
            let stored = document.vertex(offset).ok_or_else(|| {
                let length = document.vertex_palette_bytes();
                record.fault(format!("no vertex starts {offset} bytes into the vertex palette, which has {length}; export the file again"))
            })?;
            let mut vertex = from_palette(&stored, file, needs_color);
            match uvs {
                Some((uvs, (place, layers))) => {
                    vertex.uvs[1] = uvs.uv(8 + 8 * shapes * (number * layers + place))
                }
                None => vertex.offset = Some(offset),
            }
            vertices.push(vertex);
        }
    }
    Ok(())
}

/// Fills `vertices` with those of a local vertex pool.
pub(super) fn read_pool(
    pool: &Record,
    file: &mut FileLooks,
    layer: Option<u32>,
    vertices: &mut Vec<Vertex>,
) -> Result<(), String> {
    let (count, mask) = (pool.u32(4).unwrap_or(0) as usize, pool.u32(8).unwrap_or(0));
    let has = |bit| pool.flag(8, bit);
    let color_at = 24;
    let normal_at = color_at + 4 * usize::from(has(1) || has(2));
    let uv_at = normal_at + 12 * usize::from(has(3));
    let layers_at = uv_at + 8 * usize::from(has(4));
    let stride = layers_at + 8 * (mask << 5 >> 25).count_ones() as usize;
    if count > 0 && (!has(0) || pool.bytes.len() < 12 + count * stride) {
        return Err(pool.fault(format!(
            "a vertex pool lacks the positions of some of its {count} vertices; export the file again"
        )));
    }
    let layer_at = place_of_layer(mask << 5, layer).map(|it| layers_at + 8 * it.0);
    vertices.clear();
    for start in (0..count).map(|it| 12 + it * stride) {
        let indexed = |file: &mut FileLooks| {
            let word = pool.u32(start + color_at)?;
            let [red, green, blue, _] =
                file.color(pool, Some(word & 0xff_ffff).filter(|&it| it != 0xff_ffff)?)?;
            Some([red, green, blue, (word >> 24) as u8])
        };
        let uv = if has(4) { pool.uv(start + uv_at) } else { Vec2::Y };
        vertices.push(Vertex {
            position: pool.point(start),
            normal: if has(3) { pool.vec3(start + normal_at) } else { Vec3::ZERO },
            uvs: [uv, layer_at.map_or(uv, |at| pool.uv(start + at))],
            color: if has(1) {
                indexed(file)
            } else {
                pool.packed_color(start + color_at).filter(|_| has(2))
            },
            offset: None,
        });
    }
    Ok(())
}
