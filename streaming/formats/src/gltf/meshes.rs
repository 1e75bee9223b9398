use std::sync::Arc;

use eyepoint_scenegraph::{Color, Intake, Material, Mesh, MeshData, Topology};
use glam::{Vec4, Vec4Swizzles};
use gltf::json::mesh::{Mode, Semantic};
use gltf::json::validation::Checked;
use rustc_hash::FxHashMap;

use super::accessor::Accessor;
use super::deformation::{self, Bending};
use super::document::Document;
use super::materials::Materials;
use super::textures::IMAGES_SHARE;
use super::{Fault, each, mending, valid, variants};

/// A vertex with every attribute, in memory and packed for the GPU.
const VERTEX_BYTES: usize = 120;

pub(super) struct Primitive {
    pub drawable: (Mesh, Material),
    /// What it draws instead in some material variants.
    pub variants: Option<Arc<FxHashMap<usize, (Mesh, Material)>>>,
    pub triangles: u64,
    pub bending: Bending,
}

pub(super) fn read(
    document: &Document,
    materials: &Materials,
    variant_names: &[String],
    intake: &mut Intake,
) -> Result<Vec<Vec<Primitive>>, Fault> {
    let (start, mut done) = (if document.root.images.is_empty() { 0.0 } else { IMAGES_SHARE }, 0.0);
    each(&document.root.meshes, "mesh", |mesh| {
        intake.progress(start + (1.0 - start) * done / document.root.meshes.len() as f32)?;
        done += 1.0;
        each(&mesh.primitives, "primitive", |primitive| {
            let look = materials.get(primitive.material.map(|index| index.value()))?;
            let (mesh, triangles, bending) = add_mesh(document, primitive, look.uv_sets, intake)?;
            let mut meshes = FxHashMap::from_iter([(look.uv_sets, mesh.clone())]);
            let mut variants = FxHashMap::default();
            for mapping in variants::mappings(primitive, variant_names)? {
                let look = materials.get(Some(mapping.material))?;
                let mesh = match meshes.get(&look.uv_sets) {
                    Some(mesh) => mesh.clone(),
                    None => add_mesh(document, primitive, look.uv_sets, intake)?.0,
                };
                meshes.insert(look.uv_sets, mesh.clone());
                variants
                    .extend(mapping.variants.iter().map(|&it| (it, (mesh.clone(), look.material.clone()))));
            }
            let variants = (!variants.is_empty()).then(|| Arc::new(variants));
            Ok(Primitive { drawable: (mesh, look.material.clone()), variants, triangles, bending })
        })
    })
}

/// Also gives its number of triangles.
fn add_mesh(
    document: &Document,
    primitive: &gltf::json::mesh::Primitive,
    uv_sets: [u32; 2],
    intake: &mut Intake,
) -> Result<(Mesh, u64, Bending), Fault> {
    let (mut data, used) = geometry(document, primitive, uv_sets)?;
    mending::mend(&mut data);
    let triangles = if data.topology == Topology::Triangles { data.indices.len() as u64 / 3 } else { 0 };
    let (deformation, bending) = deformation::read(document, primitive, &used, &data.positions)?;
    Ok((intake.add_deformed_mesh(data, deformation)?, triangles, bending))
}

/// Also gives, for each of its vertices, the one in the file that it is.
fn geometry(
    document: &Document,
    primitive: &gltf::json::mesh::Primitive,
    uv_sets: [u32; 2],
) -> Result<(MeshData, Vec<u32>), Fault> {
    let open = |semantic: Semantic, widths: &[usize]| {
        let index = primitive.attributes.get(&Checked::Valid(semantic));
        index.map(|index| Accessor::open(document, index.value(), widths)).transpose()
    };
    // glTF asks that a primitive without positions be skipped.
    let Some(vertex_count) = open(Semantic::Positions, &[3])?.map(|positions| positions.count) else {
        return Ok(Default::default());
    };
    let listed = primitive.indices.map(|index| Accessor::open(document, index.value(), &[1])).transpose()?;
    let index_count = listed.as_ref().map_or(vertex_count, |listed| listed.count);
    // A strip makes three indices of each.
    document.spend(index_count as u64, 4 * size_of::<u32>())?;
    let (mode, has_normals) = (valid(&primitive.mode, "mode")?, open(Semantic::Normals, &[3])?.is_some());
    // Where the number of vertices is known already, too many are refused before any is read.
    let least_vertices = match mode {
        Mode::Triangles if !has_normals => index_count / 3 * 3,
        Mode::TriangleStrip | Mode::TriangleFan if !has_normals => index_count.saturating_sub(2) * 3,
        _ if listed.is_none() => index_count.saturating_sub(2),
        _ => 0,
    };
    document.left_after(least_vertices as u64, VERTEX_BYTES)?;
    let order: Vec<u32> =
        (0..index_count).map(|at| listed.as_ref().map_or(at as u32, |listed| listed.integer(at))).collect();
    if let Some(index) = order.iter().find(|&&index| index as usize >= vertex_count) {
        return Err(format!(
            "index {index} is out of range: it has {vertex_count} vertices; export it again"
        ));
    }
    let (topology, mut indices) = assemble(mode, order);

    let used: Vec<u32> = if topology == Topology::Triangles && !has_normals {
        // Flat shading gives each corner its own vertex.
        let corners = (0..indices.len() as u32).collect();
        std::mem::replace(&mut indices, corners)
    } else if vertex_count > indices.len() {
        // Primitives may share one large set of vertices, and each then takes only those that it uses.
        let mut used = indices.clone();
        used.sort_unstable();
        used.dedup();
        indices.iter_mut().for_each(|index| *index = used.partition_point(|other| other < index) as u32);
        used
    } else {
        (0..vertex_count as u32).collect()
    };
    document.spend(used.len() as u64, VERTEX_BYTES)?;

    let column = |semantic: Semantic, widths: &[usize]| match open(semantic.clone(), widths)? {
        Some(values) if values.count < vertex_count => {
            Err(format!("it has {vertex_count} positions but {} of {}", values.count, semantic.to_string()))
        }
        Some(values) => {
            let values: Vec<_> = used.iter().map(|&vertex| values.vector(vertex as usize)).collect();
            if !values.iter().all(|value| value.is_finite()) {
                document.warnings.warn(mending::NOT_FINITE);
            }
            Ok(values)
        }
        None => Ok(Vec::new()),
    };
    fn convert<T>(values: Vec<Vec4>, each: impl Fn(Vec4) -> T) -> Vec<T> {
        values.into_iter().map(each).collect()
    }
    let mut mesh = MeshData::new(topology, convert(column(Semantic::Positions, &[3])?, Vec4::xyz), indices);
    mesh.normals = convert(column(Semantic::Normals, &[3])?, Vec4::xyz);
    mesh.tangents = column(Semantic::Tangents, &[4])?;
    mesh.uvs = convert(column(Semantic::TexCoords(uv_sets[0]), &[2])?, Vec4::xy);
    mesh.second_uvs = convert(column(Semantic::TexCoords(uv_sets[1]), &[2])?, Vec4::xy);
    mesh.colors =
        convert(column(Semantic::Colors(0), &[3, 4])?, |c| Color::linear(c.x, c.y, c.z).with_alpha(c.w));
    Ok((mesh, used))
}

/// Spells strips, fans and loops out as lists. A last, incomplete primitive is dropped, as in GL.
fn assemble(mode: Mode, mut order: Vec<u32>) -> (Topology, Vec<u32>) {
    match mode {
        Mode::Points => (Topology::Points, order),
        Mode::Lines => (Topology::Lines, order.as_chunks::<2>().0.concat()),
        Mode::Triangles => (Topology::Triangles, order.as_chunks::<3>().0.concat()),
        Mode::LineLoop | Mode::LineStrip => {
            order.extend(order.first().copied().filter(|_| mode == Mode::LineLoop));
            (Topology::Lines, order.windows(2).flatten().copied().collect())
        }
        Mode::TriangleStrip => {
            let triangle = |(at, w): (usize, &[u32])| [w[0], w[1 + at % 2], w[2 - at % 2]];
            (Topology::Triangles, order.windows(3).enumerate().flat_map(triangle).collect())
        }
        Mode::TriangleFan => {
            (Topology::Triangles, order.windows(3).flat_map(|w| [w[1], w[2], order[0]]).collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modes_follow_the_specification() {
        let of = |mode| assemble(mode, vec![5, 6, 7, 8]).1;
        assert_eq!(of(Mode::TriangleStrip), [5, 6, 7, 6, 8, 7]);
        assert_eq!(of(Mode::TriangleFan), [6, 7, 5, 7, 8, 5]);
        assert_eq!(of(Mode::LineLoop), [5, 6, 6, 7, 7, 8, 8, 5]);
        assert_eq!(of(Mode::LineStrip), [5, 6, 6, 7, 7, 8]);
        assert_eq!(of(Mode::Triangles), [5, 6, 7]);
    }
}
