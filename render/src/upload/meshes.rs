//! Packs small meshes into shared buffers, so that one call can draw many.

use std::ops::Range;

use eyepoint_scenegraph::{PackedMesh, Vertex};
use glam::UVec2;
use glow::HasContext;
use range_alloc::RangeAllocator;

use super::staging::new_buffer;
use crate::resident::Buffers;
use crate::texture::GpuTexture;
use crate::{Device, RenderError};

/// Each further arena is twice the size, up to a limit, so that a small scene stays small.
const FIRST_ARENA_VERTICES: u32 = 1 << 14;
const MOST_DOUBLINGS: usize = 4;
const INDICES_PER_VERTEX: u32 = 4;
/// A mesh this large gains nothing from sharing a call, and evicting it should free its memory.
const ALONE_FROM_BYTES: usize = 512 << 10;
/// As in `place.glsl`.
const DEFORMATION_WIDTH: u32 = 2048;

impl Buffers {
    pub(super) fn new(device: &Device, vertices: usize, indices: usize) -> Result<Self, RenderError> {
        let buffer = |bytes: usize| new_buffer(device, bytes, glow::STATIC_DRAW);
        Ok(Self {
            vertices: buffer(vertices * size_of::<Vertex>())?,
            indices: buffer(indices * 4)?,
            deformation: None,
        })
    }

    /// Call only once no frame in flight uses them.
    pub(super) fn delete(self, gl: &glow::Context) {
        self.deformation_texture().inspect(|texture| texture.delete(gl));
        // SAFETY: takes no pointers.
        [self.vertices, self.indices].into_iter().for_each(|buffer| unsafe { gl.delete_buffer(buffer) });
    }
}

pub(super) fn deformation_size(mesh: &PackedMesh) -> UVec2 {
    let texels = mesh.deformation.len() as u32;
    UVec2::new(texels.min(DEFORMATION_WIDTH), texels.div_ceil(DEFORMATION_WIDTH))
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

#[derive(Clone, Debug)]
pub(super) struct Allocation {
    pub buffers: Buffers,
    pub vertices: Range<u32>,
    pub indices: Range<u32>,
}

#[derive(Default)]
pub(super) struct Arenas(Vec<Arena>);

impl Arenas {
    /// The mesh must have at least one index.
    pub fn allocate(&mut self, device: &Device, mesh: &PackedMesh) -> Result<Allocation, RenderError> {
        let (vertex_count, index_count) = (mesh.vertices.len() as u32, mesh.indices.len() as u32);
        if mesh.bytes() >= ALONE_FROM_BYTES || !mesh.deformation.is_empty() {
            let mut buffers = Buffers::new(device, mesh.vertices.len(), mesh.indices.len())?;
            if !mesh.deformation.is_empty() {
                buffers.deformation =
                    Some(GpuTexture::flat(device, Buffers::DEFORMATION_FORMAT, deformation_size(mesh))?.name);
            }
            return Ok(Allocation { buffers, vertices: 0..vertex_count, indices: 0..index_count });
        }
        if let Some(place) = self.0.iter_mut().find_map(|arena| arena.allocate(vertex_count, index_count)) {
            return Ok(place);
        }
        let vertices = FIRST_ARENA_VERTICES << self.0.len().min(MOST_DOUBLINGS);
        let indices = index_count.max(vertices * INDICES_PER_VERTEX);
        let mut arena = Arena {
            buffers: Buffers::new(device, vertices as usize, indices as usize)?,
            vertices: RangeAllocator::new(0..vertices),
            indices: RangeAllocator::new(0..indices),
        };
        let place = arena.allocate(vertex_count, index_count).expect("the arena was sized for it");
        self.0.push(arena);
        Ok(place)
    }

    /// Call only once no frame in flight uses it.
    pub fn free(&mut self, device: &Device, place: Allocation) {
        if let Some(at) = self.0.iter().position(|arena| arena.buffers == place.buffers) {
            self.0[at].vertices.free_range(place.vertices);
            self.0[at].indices.free_range(place.indices);
            if !self.0[at].vertices.is_empty() {
                return;
            }
            self.0.remove(at);
        }
        place.buffers.delete(&device.gl);
    }
}
