//! Meshes as the GPU takes them.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3, Vec4};
use serde::{Deserialize, Serialize};

use super::{Bounds, Geometry, MeshData, Topology};
use crate::Color;

/// One vertex. Integers are normalised.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
#[expect(missing_docs, reason = "as in `MeshData`")]
pub struct Vertex {
    pub position: Vec3,
    pub normal: [i16; 4],
    pub tangent: [i8; 4],
    pub uvs: [Vec2; 2],
    pub color: [u16; 4],
}

impl Vertex {
    pub(super) fn of(mesh: &MeshData, place: usize) -> Self {
        let normal = mesh.normals.get(place).copied().unwrap_or_default().normalize_or_zero();
        // A value that is not finite would spread over every triangle that the vertex is in.
        let tangent = mesh.tangents.get(place).copied().filter(|it| it.is_finite()).unwrap_or_default();
        let color = mesh.colors.get(place).copied().unwrap_or(Color::WHITE);
        let finite_or = |value: f32, blank: f32| if value.is_finite() { value } else { blank };
        let uv = |uvs: &Vec<Vec2>| uvs.get(place).copied().unwrap_or_default().map(|it| finite_or(it, 0.0));
        Self {
            position: mesh.positions[place],
            normal: normal.extend(0.0).to_array().map(|value| (value * 32_767.0).round() as i16),
            tangent: tangent.to_array().map(|value| (value * 127.0).round() as i8),
            uvs: [&mesh.uvs, &mesh.second_uvs].map(uv),
            color: color.to_linear().map(|value| (finite_or(value, 1.0) * 65_535.0).round() as u16),
        }
    }
}

/// A mesh, ready to upload.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct PackedMesh {
    /// What the indices describe.
    pub topology: Topology,
    /// The vertices.
    #[serde(with = "crate::serde_pod")]
    pub vertices: Vec<Vertex>,
    /// Places in `vertices`.
    #[serde(with = "crate::serde_pod")]
    pub indices: Vec<u32>,
    /// Empty, or for each vertex what [`Deformer`](crate::Deformer) describes.
    #[serde(with = "crate::serde_pod")]
    pub deformation: Vec<Vec4>,
}

impl PackedMesh {
    /// The data must have been checked. Triangles without normals get flat ones.
    pub fn new(mut data: MeshData) -> Self {
        if data.normals.is_empty() {
            data = data.faceted();
        }
        let vertices = (0..data.positions.len()).map(|place| Vertex::of(&data, place)).collect();
        Self { topology: data.topology, vertices, indices: data.indices, deformation: Vec::new() }
    }

    /// Stands in for a mesh that cannot be read again.
    pub fn placeholder(bounds: Bounds) -> Self {
        Self::new(MeshData::cuboid(bounds.half_size * 2.0).translated(bounds.centre).colored(Color::MAGENTA))
    }

    /// Its size, in RAM and on the GPU alike.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.vertices[..]) + size_of_val(&self.indices[..]) + size_of_val(&self.deformation[..])
    }

    /// The space that its vertices take up.
    pub fn bounds(&self) -> Bounds {
        Bounds::around(self.vertices.iter().map(|vertex| vertex.position))
    }

    /// Its shape alone.
    pub fn geometry(&self) -> Geometry {
        let positions = self.vertices.iter().map(|vertex| vertex.position).collect();
        Geometry { topology: self.topology, positions, indices: self.indices.clone() }
    }
}
