//! Meshes, split by material, with their skins and blend shapes.

use eyepoint_scenegraph::{Bounds, Color, Deformer, Intake, Joint, Mesh, MeshData, Topology};
use glam::{DAffine3, Vec2, Vec3, Vec4};
use rustc_hash::FxHashMap;

use super::{affine, vector};
use crate::models::{MOST_VERTICES, too_many};

/// As for glTF.
const MOST_TEXELS: usize = 2048 * 8192;
/// Of a vertex's joints, the weightiest are kept.
const MOST_SETS: usize = 2;

/// What one material draws of a mesh.
pub(super) struct Part {
    pub mesh: Mesh,
    /// A place in its node's materials.
    pub material: usize,
    sets: usize,
    /// By cluster, and then for the mesh's own node: what holds the vertices that it moves.
    moved: Vec<Option<Bounds>>,
    target_reach: Vec<f32>,
}

/// Its morph targets.
pub(super) fn channels(mesh: &ufbx::Mesh) -> impl Iterator<Item = (&ufbx::BlendChannel, &ufbx::BlendShape)> {
    let all = mesh.blend_deformers.iter().flat_map(|it| it.channels.iter());
    all.filter_map(|channel| Some((&**channel, &**channel.target_shape.as_ref()?)))
}

fn skin(mesh: &ufbx::Mesh) -> Option<&ufbx::SkinDeformer> {
    mesh.skin_deformers.as_ref().first().map(|it| &**it).filter(|it| it.max_weights_per_vertex > 0)
}

/// With the file's vertex that each of its own comes from.
fn geometry(mesh: &ufbx::Mesh, topology: Topology, corners: &[u32]) -> (MeshData, Vec<usize>) {
    let (mut data, mut sources, mut places) =
        (MeshData::new(topology, Vec::new(), Vec::new()), Vec::new(), FxHashMap::default());
    let has_normals = mesh.vertex_normal.exists && topology == Topology::Triangles;
    for corner in corners.iter().map(|&it| it as usize) {
        let uv = |set: usize| {
            let all = mesh.uv_sets.as_ref().get(set).map(|it| &it.vertex_uv).filter(|it| it.exists);
            all.map(|it| Vec2::new(it[corner].x as f32, 1.0 - it[corner].y as f32))
        };
        let normal = if has_normals { vector(mesh.vertex_normal[corner]).as_vec3() } else { Vec3::ZERO };
        let color = mesh.vertex_color.exists.then(|| mesh.vertex_color[corner]);
        let color = color.map(|it| Vec3::new(it.x as f32, it.y as f32, it.z as f32));
        let (vertex, uvs) = (mesh.vertex_indices[corner] as usize, [uv(0), uv(1)]);
        let bits: [u32; 6] = bytemuck::cast([normal, color.unwrap_or_default()]);
        let key = (vertex, bits, bytemuck::cast::<_, [u32; 4]>(uvs.map(Option::unwrap_or_default)));
        let place = *places.entry(key).or_insert_with(|| {
            data.positions.push(vector(mesh.vertices[vertex]).as_vec3());
            data.normals.push(normal);
            data.uvs.extend(uvs[0]);
            data.second_uvs.extend(uvs[1]);
            data.colors.extend(color.map(|it| Color::linear(it.x, it.y, it.z)));
            sources.push(vertex);
            sources.len() as u32 - 1
        });
        data.indices.push(place);
    }
    (data, sources)
}

fn part(
    mesh: &ufbx::Mesh,
    material: usize,
    (data, sources): (MeshData, Vec<usize>),
    intake: &mut Intake,
) -> Result<Part, String> {
    let (skin, shapes) = (skin(mesh), Vec::from_iter(channels(mesh).map(|it| it.1)));
    let sets = skin.map_or(0, |it| it.max_weights_per_vertex.div_ceil(4).min(MOST_SETS));
    if 2 * (sets + shapes.len()) * sources.len() > MOST_TEXELS {
        return Err(format!(
            "the mesh `{}` has over the limit of 8 million pairs of a vertex and a blend shape; split it",
            mesh.element.name
        ));
    }
    let mut boxes = vec![None::<(Vec3, Vec3)>; skin.map_or(0, |it| it.clusters.len() + 1)];
    let (mut texels, mut target_reach) = (Vec::new(), vec![0.0_f32; shapes.len()]);
    for (&vertex, &position) in sources.iter().zip(&data.positions) {
        if let Some(skin) = skin {
            let own = skin
                .vertices
                .as_ref()
                .get(vertex)
                .map(|it| &skin.weights.as_ref()[it.weight_begin as usize..][..it.num_weights as usize]);
            let own =
                own.into_iter().flatten().filter(|it| it.weight > 0.0 && it.weight < 1e9).take(4 * sets);
            let total: f64 = own.clone().map(|it| it.weight).sum();
            // A vertex that no bone moves follows the mesh's own node.
            let weights = own.map(|it| (it.cluster_index as usize, it.weight / total));
            let first = texels.len();
            texels.resize(first + 2 * sets, Vec4::ZERO);
            for (at, (joint, weight)) in
                weights.chain((total == 0.0).then_some((skin.clusters.len(), 1.0))).enumerate()
            {
                texels[first + at / 4 * 2][at % 4] = joint as f32;
                texels[first + at / 4 * 2 + 1][at % 4] = weight as f32;
                let (low, high) = boxes[joint].unwrap_or((position, position));
                boxes[joint] = Some((low.min(position), high.max(position)));
            }
        }
        for (shape, reach) in shapes.iter().zip(&mut target_reach) {
            let offset = vector(ufbx::get_blend_shape_vertex_offset(shape, vertex)).as_vec3();
            let offset = if offset.is_finite() { offset } else { Vec3::ZERO };
            *reach = reach.max(offset.length());
            texels.extend([offset.extend(0.0), Vec4::ZERO]);
        }
    }
    let moved = boxes.into_iter().map(|it| it.map(|(low, high)| Bounds::between(low, high))).collect();
    let made = intake
        .add_deformed_mesh(data, texels)
        .map_err(|why| format!("the mesh `{}`: {why}", mesh.element.name))?;
    Ok(Part { mesh: made, material, sets, moved, target_reach })
}

/// `vertices` counts those of the whole model.
pub(super) fn read(
    mesh: &ufbx::Mesh,
    vertices: &mut usize,
    intake: &mut Intake,
) -> Result<Vec<Part>, String> {
    let (mut parts, mut of_face) = (Vec::new(), vec![0; 3 * mesh.max_face_triangles]);
    for own in mesh.material_parts.iter() {
        let mut corners = [Vec::new(), Vec::new(), Vec::new()];
        for face in own.face_indices.iter().map(|&it| mesh.faces[it as usize]) {
            match face.num_indices {
                0 => {}
                count @ (1 | 2) => {
                    corners[count as usize - 1].extend(face.index_begin..face.index_begin + count)
                }
                _ => {
                    let triangles = mesh.triangulate_face(&mut of_face, face) as usize;
                    corners[2].extend(&of_face[..3 * triangles]);
                }
            }
        }
        let kinds = [Topology::Points, Topology::Lines, Topology::Triangles].into_iter().zip(corners);
        for (topology, corners) in kinds.filter(|it| !it.1.is_empty()) {
            let geometry = geometry(mesh, topology, &corners);
            *vertices += geometry.1.len();
            if *vertices > MOST_VERTICES {
                return Err(too_many("vertices", MOST_VERTICES));
            }
            parts.push(part(mesh, own.index as usize, geometry, intake)?);
        }
    }
    Ok(parts)
}

impl Part {
    /// How it bends, if it does, when the node at `drawer` draws it for the one at `owner`.
    pub fn deformer(&self, mesh: &ufbx::Mesh, drawer: usize, owner: usize) -> Option<Deformer> {
        let clusters = skin(mesh).into_iter().flat_map(|it| it.clusters.iter());
        let bones = clusters.map(|it| {
            it.bone_node.as_ref().map(|bone| (bone.element.typed_id as usize, affine(&it.geometry_to_bone)))
        });
        let joint = |(bone, &moves): (Option<(usize, DAffine3)>, _)| {
            let (node, joint_from_mesh) =
                bone.filter(|it| it.1.is_finite()).unwrap_or((owner, DAffine3::IDENTITY));
            Joint { node, joint_from_mesh, moves }
        };
        let joints = bones.chain([None]).zip(&self.moved).map(joint).collect();
        let target_reach = self.target_reach.clone();
        self.mesh.deforms().then_some(Deformer {
            drawer,
            morphed_by: owner,
            sets: self.sets,
            joints,
            target_reach,
        })
    }
}
