//! What is on the GPU and ready to draw.

use eyepoint_scenegraph::{AssetId, Features};
use rustc_hash::FxHashMap;

/// The assets whose uploads have passed their fence.
///
/// A published table never changes. Draw holds one until the GPU has finished the frame, and the
/// uploader deletes nothing that a held table names.
#[derive(Clone, Debug)]
pub struct Resident {
    pub(crate) meshes: FxHashMap<AssetId, GpuMesh>,
    pub(crate) materials: FxHashMap<AssetId, GpuMaterial>,
    pub(crate) built_in: BuiltIn,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct BuiltIn {
    pub sky: glow::Program,
    pub overlay: glow::Program,
    pub glyphs: glow::Texture,
}

/// A vertex buffer and an index buffer that many meshes share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Buffers {
    pub vertices: glow::Buffer,
    pub indices: glow::Buffer,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct GpuMesh {
    pub buffers: Buffers,
    pub mode: u32,
    pub first_index: u32,
    pub index_count: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct GpuMaterial {
    pub program: glow::Program,
    pub block: (glow::Buffer, i32),
    pub maps: [Option<(glow::Texture, glow::Sampler)>; Features::MAPS],
    pub double_sided: bool,
}
