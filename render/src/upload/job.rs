//! One upload, a slice at a time.

use std::sync::Arc;

use eyepoint_scenegraph::{AssetId, Image, MaterialInfo, PackedMesh, TextureShape, Vertex};
use glam::{UVec2, UVec3};

use super::meshes::{Allocation, Arenas, deformation_size};
use super::staging::{Destination, SLICE_BYTES, Staging};
use crate::ring::Ring;
use crate::texture::{Format, GpuTexture, Region, Texels};
use crate::{Bindings, Compiled, Device, RenderError};

/// As in `paged.glsl`.
const PAGE_TABLE_WIDTH: u32 = 1024;

/// A change to what is on a GPU.
#[derive(Clone, Debug)]
pub enum Upload {
    /// Make a mesh drawable.
    Mesh(AssetId, Arc<PackedMesh>),
    /// Put up a texture from this level down, in place of what it had. The first copy of a texture
    /// stays until it is released, and shows whenever it is evicted.
    Texture(AssetId, Arc<Image>, usize),
    /// Make a material drawable.
    Material(AssetId, Box<MaterialInfo>),
    /// What the compiler turns a `Material` into if that has an app's shader.
    CustomMaterial(AssetId, Box<MaterialInfo>, Bindings),
    /// Publish a program.
    Program(Compiled),
    /// Let windows make a target.
    Target(AssetId, TextureShape),
    /// Begin uploading a stream's frames.
    Stream(AssetId, Arc<Ring>),
    /// Make a paged texture's atlas.
    Atlas(AssetId, TextureShape),
    /// Fill a cell of an atlas that no published page table names.
    #[expect(missing_docs, reason = "the cell's place and size are in texels")]
    Brick { id: AssetId, origin: UVec3, size: UVec3, texels: Arc<Vec<u8>> },
    /// Replace a paged texture's table.
    PageTable(AssetId, Arc<Vec<u32>>),
    /// Free a mesh, or all of a texture but its first copy.
    Evict(AssetId),
    /// Free all of an asset. No display list that is still to be drawn names it.
    Release(AssetId),
}

/// The GPU memory that a job fills.
pub(super) enum Room {
    None,
    Mesh(Allocation),
    Texture(GpuTexture),
}

pub(super) struct Job {
    pub upload: Upload,
    pub room: Room,
    part: usize,
    done: usize,
}

fn page_table_size(words: &[u32]) -> UVec2 {
    UVec2::new(PAGE_TABLE_WIDTH, (words.len() as u32).div_ceil(PAGE_TABLE_WIDTH))
}

fn make_levels(device: &Device, image: &Image, finest: usize) -> Result<GpuTexture, RenderError> {
    let levels = (image.levels.len() - finest) as u32;
    let size = image.size_of(finest).extend(1);
    let texture = GpuTexture::new(device, glow::TEXTURE_2D, image.packing.into(), size, levels)?;
    Ok(GpuTexture { is_reduced: finest > 0, ..texture })
}

/// For the few built-in textures.
pub(crate) fn upload_now(device: &Device, image: &Image) -> Result<GpuTexture, RenderError> {
    let texture = make_levels(device, image, 0)?;
    for (level, texels) in image.levels.iter().enumerate() {
        texture.write(
            &device.gl,
            Region::whole(level as u32, image.size_of(level).extend(1)),
            Texels::Memory(texels),
        );
    }
    Ok(texture)
}

impl Job {
    pub fn new(
        device: &Device,
        upload: Upload,
        arenas: &mut Arenas,
        atlas: impl FnOnce(AssetId) -> Option<GpuTexture>,
    ) -> Result<Self, RenderError> {
        let room = match &upload {
            Upload::Mesh(_, mesh) if !mesh.indices.is_empty() => Room::Mesh(arenas.allocate(device, mesh)?),
            Upload::Texture(_, image, finest) => Room::Texture(make_levels(device, image, *finest)?),
            Upload::Atlas(_, shape) => Room::Texture(GpuTexture::shaped(device, *shape)?),
            Upload::Brick { id, .. } => atlas(*id).map_or(Room::None, Room::Texture),
            Upload::PageTable(_, words) => {
                Room::Texture(GpuTexture::flat(device, Format::WORD, page_table_size(words))?)
            }
            _ => Room::None,
        };
        Ok(Self { upload, room, part: 0, done: 0 })
    }

    /// The bytes of the present part and where they go, or `None` after the last.
    fn part(&self) -> Option<(&[u8], Destination)> {
        let whole =
            |texture, level, size: UVec2| Destination::Texture(texture, Region::whole(level, size.extend(1)));
        Some(match (&self.upload, &self.room, self.part) {
            (Upload::Mesh(_, mesh), Room::Mesh(place), 0) => {
                let offset = place.vertices.start as usize * size_of::<Vertex>();
                (bytemuck::cast_slice(&mesh.vertices), Destination::Buffer(place.buffers.vertices, offset))
            }
            (Upload::Mesh(_, mesh), Room::Mesh(place), 1) => {
                let offset = place.indices.start as usize * size_of::<u32>();
                (bytemuck::cast_slice(&mesh.indices), Destination::Buffer(place.buffers.indices, offset))
            }
            (Upload::Mesh(_, mesh), Room::Mesh(place), 2) => (
                bytemuck::cast_slice(&mesh.deformation),
                whole(place.buffers.deformation_texture()?, 0, deformation_size(mesh)),
            ),
            (Upload::Texture(_, image, finest), &Room::Texture(texture), part) => {
                let level = image.levels.len().checked_sub(part + 1).filter(|level| level >= finest)?;
                (&image.levels[level], whole(texture, (level - finest) as u32, image.size_of(level)))
            }
            (Upload::Brick { origin, size, texels, .. }, &Room::Texture(atlas), 0) => {
                (texels, Destination::Texture(atlas, Region { level: 0, origin: *origin, size: *size }))
            }
            (Upload::PageTable(_, words), &Room::Texture(table), 0) => {
                (bytemuck::cast_slice(words), whole(table, 0, page_table_size(words)))
            }
            _ => return None,
        })
    }

    /// Sends one slice. True once all have been sent.
    pub fn step(&mut self, device: &Device, staging: &mut Staging) -> Result<bool, RenderError> {
        let Some((bytes, to)) = self.part() else { return Ok(true) };
        let length = match (&self.upload, &self.room) {
            // GLES 3.0 has no base vertex. A mesh that shares its buffers is less than a slice.
            (Upload::Mesh(_, mesh), Room::Mesh(place)) if self.part == 1 && place.vertices.start > 0 => {
                debug_assert!(bytes.len() <= SLICE_BYTES);
                let moved: Vec<u32> = mesh.indices.iter().map(|index| index + place.vertices.start).collect();
                staging.send_whole(device, bytemuck::cast_slice(&moved), to).map(|()| bytes.len())?
            }
            _ => staging.send(device, bytes, self.done, to)?,
        };
        (self.part, self.done) = match self.done + length {
            done if done < bytes.len() => (self.part, done),
            _ => (self.part + 1, 0),
        };
        Ok(self.part().is_none())
    }
}
