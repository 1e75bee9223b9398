//! Puts assets on the GPU: fill a pixel buffer, copy, fence, flush, wait, publish.

mod materials;
mod meshes;
mod staging;

use eyepoint_scenegraph::{AssetId, MaterialInfo, MeshData, TextureData};
use glow::HasContext;
use rustc_hash::FxHashMap;

pub(crate) use materials::MaterialBlock;
pub(crate) use meshes::Vertex;

use crate::device::Format;
use crate::draw::glyph_atlas;
use crate::program::{Shader, compile};
use crate::resident::BuiltIn;
use crate::{Device, RenderError, Resident};
use materials::Materials;
use meshes::{Allocation, Arenas};
use staging::{STAGING_BYTES, Staging};

/// GPU memory that later tables do not name, but earlier ones may.
#[derive(Debug)]
pub struct Retired(Memory);

#[derive(Debug)]
enum Memory {
    Mesh(Allocation),
    Texture(glow::Texture),
    Block((glow::Buffer, i32)),
}

/// Owns every GL object that the share group's contexts have in common.
pub struct Uploader {
    device: Device,
    staging: Staging,
    arenas: Arenas,
    materials: Materials,
    allocations: FxHashMap<AssetId, Allocation>,
    textures: FxHashMap<AssetId, glow::Texture>,
    /// The next table to publish.
    table: Resident,
}

impl Uploader {
    /// Also prepares the built-in shaders and the font.
    pub fn new(device: Device, anisotropy: f32) -> Result<Self, RenderError> {
        let mut staging = Staging::new(&device)?;
        let built_in = BuiltIn {
            sky: compile(&device, Shader::Sky)?,
            overlay: compile(&device, Shader::Overlay)?,
            glyphs: upload_texture(&device, &mut staging, &glyph_atlas())?,
        };
        Ok(Self {
            device,
            staging,
            arenas: Arenas::default(),
            materials: Materials::new(anisotropy),
            allocations: FxHashMap::default(),
            textures: FxHashMap::default(),
            table: Resident { meshes: FxHashMap::default(), materials: FxHashMap::default(), built_in },
        })
    }

    /// The longest side of a texture on this GPU.
    pub fn max_texture_px(&self) -> u32 {
        self.device.capabilities.max_texture_px
    }

    /// How many bytes have gone through the pixel buffers.
    pub fn bytes_sent(&self) -> u64 {
        self.staging.bytes_sent
    }

    /// How many materials' shaders have been compiled.
    pub fn shaders_compiled(&self) -> u64 {
        self.materials.shaders_compiled
    }

    /// Uploads a mesh.
    pub fn add_mesh(&mut self, id: AssetId, data: MeshData) -> Result<(), RenderError> {
        if !data.indices.is_empty() {
            let (mesh, allocation) = self.arenas.upload(&self.device, &mut self.staging, data)?;
            self.table.meshes.insert(id, mesh);
            self.allocations.insert(id, allocation);
        }
        Ok(())
    }

    /// Uploads a texture and makes its mipmaps.
    pub fn add_texture(&mut self, id: AssetId, data: &TextureData) -> Result<(), RenderError> {
        self.textures.insert(id, upload_texture(&self.device, &mut self.staging, data)?);
        Ok(())
    }

    /// Uploads a material, and compiles its shader if no other has needed it.
    pub fn add_material(&mut self, id: AssetId, info: &MaterialInfo) -> Result<(), RenderError> {
        let material = self.materials.upload(&self.device, &mut self.staging, info, &self.textures)?;
        self.table.materials.insert(id, material);
        Ok(())
    }

    /// Leaves an asset out of later tables.
    pub fn retire(&mut self, id: AssetId) -> Option<Retired> {
        self.table.meshes.remove(&id);
        let memory = (self.allocations.remove(&id).map(Memory::Mesh))
            .or_else(|| self.textures.remove(&id).map(Memory::Texture))
            .or_else(|| self.table.materials.remove(&id).map(|material| Memory::Block(material.block)));
        memory.map(Retired)
    }

    /// Call only once no table that named it is held.
    pub fn free(&mut self, retired: Retired) {
        match retired.0 {
            Memory::Mesh(allocation) => self.arenas.free(&self.device, allocation),
            // SAFETY: takes no pointers.
            Memory::Texture(texture) => unsafe { self.device.gl.delete_texture(texture) },
            Memory::Block(block) => self.materials.free_blocks.push(block),
        }
    }

    /// Waits until the GPU has everything added so far, and returns the table that names it.
    pub fn publish(&mut self) -> Result<Resident, RenderError> {
        self.device.wait(self.device.fence()?)?;
        self.device.check("uploading")?;
        Ok(self.table.clone())
    }
}

fn upload_texture(
    device: &Device,
    staging: &mut Staging,
    data: &TextureData,
) -> Result<glow::Texture, RenderError> {
    let format = if data.is_srgb { Format::SRGB } else { Format::LINEAR };
    let texture = device.new_texture(format, data.size_px.x, data.size_px.y)?;
    let (gl, width) = (&device.gl, data.size_px.x as i32);
    let row_bytes = data.size_px.x as usize * 4;
    let rows_per_slice = STAGING_BYTES / row_bytes;
    for (slice, top) in data.rgba.chunks(rows_per_slice * row_bytes).zip((0..).step_by(rows_per_slice)) {
        // SAFETY: the source is the bound pixel buffer, whose range GL checks.
        staging.send(device, slice, |offset| unsafe {
            let (rows, source) =
                ((slice.len() / row_bytes) as i32, glow::PixelUnpackData::BufferOffset(offset as u32));
            gl.tex_sub_image_2d(
                glow::TEXTURE_2D,
                0,
                0,
                top,
                width,
                rows,
                glow::RGBA,
                glow::UNSIGNED_BYTE,
                source,
            );
        })?;
    }
    // SAFETY: takes no pointers.
    unsafe {
        gl.tex_parameter_i32(glow::TEXTURE_2D, glow::TEXTURE_MIN_FILTER, glow::LINEAR_MIPMAP_LINEAR as i32);
        gl.tex_parameter_i32(glow::TEXTURE_2D, glow::TEXTURE_MAG_FILTER, glow::LINEAR as i32);
        gl.generate_mipmap(glow::TEXTURE_2D);
        gl.bind_texture(glow::TEXTURE_2D, None);
    }
    Ok(texture)
}
