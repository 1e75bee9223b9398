//! Packs meshes into shared buffers, so that one call can draw many.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use eyepoint_scenegraph::{Color, MeshData, Topology};
use glam::{Vec2, Vec3};
use glow::HasContext;
use range_alloc::RangeAllocator;

use super::staging::{STAGING_BYTES, Staging, new_buffer};
use crate::resident::{Buffers, GpuMesh};
use crate::{Device, RenderError};

/// Each further arena is twice the size, up to a limit, so that a small scene stays small.
const FIRST_ARENA_VERTICES: u32 = 1 << 14;
const MOST_DOUBLINGS: usize = 5;
const INDICES_PER_VERTEX: u32 = 4;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Vertex {
    position: Vec3,
    normal: [i16; 4],
    tangent: [i8; 4],
    uvs: [Vec2; 2],
    color: [u16; 4],
}

impl Vertex {
    /// By location: components, type and offset. Integers are normalised.
    pub const ATTRIBUTES: [(i32, u32, usize); 5] = [
        (3, glow::FLOAT, std::mem::offset_of!(Self, position)),
        (4, glow::SHORT, std::mem::offset_of!(Self, normal)),
        (4, glow::BYTE, std::mem::offset_of!(Self, tangent)),
        (4, glow::FLOAT, std::mem::offset_of!(Self, uvs)),
        (4, glow::UNSIGNED_SHORT, std::mem::offset_of!(Self, color)),
    ];

    fn of(mesh: &MeshData, place: usize) -> Self {
        let normal = mesh.normals.get(place).copied().unwrap_or_default().normalize_or_zero();
        let tangent = mesh.tangents.get(place).copied().unwrap_or_default();
        let color = mesh.colors.get(place).copied().unwrap_or(Color::WHITE);
        Self {
            position: mesh.positions[place],
            normal: normal.extend(0.0).to_array().map(|value| (value * 32_767.0).round() as i16),
            tangent: tangent.to_array().map(|value| (value * 127.0).round() as i8),
            uvs: [&mesh.uvs, &mesh.second_uvs].map(|uvs| uvs.get(place).copied().unwrap_or_default()),
            color: color.to_linear().map(|value| (value * 65_535.0).round() as u16),
        }
    }
}

struct Arena {
    buffers: Buffers,
    vertices: RangeAllocator<u32>,
    indices: RangeAllocator<u32>,
}

impl Arena {
    fn allocate(&mut self, vertex_count: u32, index_count: u32) -> Option<Allocation> {
        let vertices = self.vertices.allocate_range(vertex_count).ok()?;
        let Ok(indices) = self.indices.allocate_range(index_count) else {
            self.vertices.free_range(vertices);
            return None;
        };
        Some(Allocation { buffers: self.buffers, vertices, indices })
    }
}

#[derive(Debug)]
pub(super) struct Allocation {
    buffers: Buffers,
    vertices: Range<u32>,
    indices: Range<u32>,
}

#[derive(Default)]
pub(super) struct Arenas(Vec<Arena>);

impl Arenas {
    /// The mesh must have at least one index.
    pub fn upload(
        &mut self,
        device: &Device,
        staging: &mut Staging,
        mut mesh: MeshData,
    ) -> Result<(GpuMesh, Allocation), RenderError> {
        if mesh.normals.is_empty() {
            mesh = mesh.faceted();
        }
        let place = self.allocate(device, mesh.positions.len() as u32, mesh.indices.len() as u32)?;
        let per_slice = STAGING_BYTES / size_of::<Vertex>();
        let mut packed = Vec::new();
        for first in (0..mesh.positions.len()).step_by(per_slice) {
            packed.clear();
            packed
                .extend((first..mesh.positions.len().min(first + per_slice)).map(|at| Vertex::of(&mesh, at)));
            let offset = (place.vertices.start as usize + first) * size_of::<Vertex>();
            staging.fill(device, place.buffers.vertices, offset, bytemuck::cast_slice(&packed))?;
        }
        // GLES 3.0 has no base vertex.
        mesh.indices.iter_mut().for_each(|index| *index += place.vertices.start);
        staging.fill(
            device,
            place.buffers.indices,
            place.indices.start as usize * 4,
            bytemuck::cast_slice(&mesh.indices),
        )?;
        let mode = match mesh.topology {
            Topology::Points => glow::POINTS,
            Topology::Lines => glow::LINES,
            _ => glow::TRIANGLES,
        };
        let (first_index, index_count) = (place.indices.start, mesh.indices.len() as u32);
        Ok((GpuMesh { buffers: place.buffers, mode, first_index, index_count }, place))
    }

    fn allocate(
        &mut self,
        device: &Device,
        vertex_count: u32,
        index_count: u32,
    ) -> Result<Allocation, RenderError> {
        if let Some(place) =
            self.0.iter_mut().rev().find_map(|arena| arena.allocate(vertex_count, index_count))
        {
            return Ok(place);
        }
        let usual = FIRST_ARENA_VERTICES << self.0.len().min(MOST_DOUBLINGS);
        let (vertices, indices) = (vertex_count.max(usual), index_count.max(usual * INDICES_PER_VERTEX));
        let buffer = |bytes: usize| new_buffer(device, glow::COPY_WRITE_BUFFER, bytes, glow::STATIC_DRAW);
        let mut arena = Arena {
            buffers: Buffers {
                vertices: buffer(vertices as usize * size_of::<Vertex>())?,
                indices: buffer(indices as usize * 4)?,
            },
            vertices: RangeAllocator::new(0..vertices),
            indices: RangeAllocator::new(0..indices),
        };
        let place = arena.allocate(vertex_count, index_count).expect("the arena was sized for it");
        self.0.push(arena);
        Ok(place)
    }

    pub fn free(&mut self, device: &Device, place: Allocation) {
        let at = self
            .0
            .iter()
            .position(|arena| arena.buffers == place.buffers)
            .expect("arenas outlive their meshes");
        self.0[at].vertices.free_range(place.vertices);
        self.0[at].indices.free_range(place.indices);
        if self.0[at].vertices.is_empty() {
            self.0.remove(at);
            // SAFETY: no mesh is left in them, and each was freed only after its last frame.
            unsafe {
                device.gl.delete_buffer(place.buffers.vertices);
                device.gl.delete_buffer(place.buffers.indices);
            }
        }
    }
}
