//! How a decoder adds a file's assets, on the first reading and on later ones.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::{Arc, Weak};

use glam::Vec4;

use super::material::Special;
use super::model::ModelFile;
use super::{
    AssetChange, AssetId, Assets, Bricks, Content, Geometry, IDS_A_LOAD, Image, Material, MaterialData, Mesh,
    MeshData, ModelKind, ModelSource, Origin, PackedMesh, Texture, TextureKind, TransferFunction,
};
use crate::{AlphaMode, Color, Shape};

/// Reading a file again gives its assets the same ids, since they are numbered in order.
#[derive(Debug)]
pub struct Intake {
    /// For what needs nothing special.
    pub assets: Assets,
    source: Arc<ModelSource>,
    /// On the first reading, the model that waits.
    file: Option<Weak<ModelFile>>,
    /// On a later reading, the assets that are wanted, in order.
    only: Option<Vec<AssetId>>,
    /// Whether each mesh is given its shape, for queries.
    pub keeps_shapes: bool,
    /// What its meshes and textures take so far.
    pub bytes: u64,
}

impl Intake {
    pub(super) fn first(assets: Assets, source: Arc<ModelSource>, file: Weak<ModelFile>) -> Self {
        Self { assets, source, file: Some(file), only: None, keeps_shapes: false, bytes: 0 }
    }

    /// For a reading that no model waits for. Its assets go to the queue that is returned; those not
    /// in `only` may be left unread.
    pub fn apart(
        source: Arc<ModelSource>,
        only: Option<Vec<AssetId>>,
    ) -> (Self, flume::Receiver<AssetChange>) {
        let (changes, queue) = flume::unbounded();
        let assets = Assets::counting_from(source.ids.start.0, changes, std::thread::current());
        (Self { assets, source, file: None, only, keeps_shapes: false, bytes: 0 }, queue)
    }

    /// For the first reading of one of a tile's `parts`. It takes its share of the store's ids.
    pub fn for_tile(assets: &mut Assets, path: &Path, kind: ModelKind, parts: usize) -> Self {
        let (first, count) = (assets.next_id, IDS_A_LOAD / parts as u64);
        assets.next_id += count;
        let source = Arc::new(ModelSource {
            path: path.to_owned(),
            kind,
            ids: AssetId(first)..AssetId(first + count),
        });
        let assets = Assets::counting_from(first, assets.changes.clone(), assets.app_thread.clone());
        Self { assets, source, file: None, only: None, keeps_shapes: false, bytes: 0 }
    }

    /// What is being read.
    pub fn source(&self) -> Arc<ModelSource> {
        self.source.clone()
    }

    /// Whether the file has been read before, and is read now only for assets that were evicted.
    pub fn is_rereading(&self) -> bool {
        self.only.is_some()
    }

    /// Notes the share that has been read. An error means that nobody wants the rest.
    pub fn progress(&self, share: f32) -> Result<(), String> {
        let Some(file) = &self.file else { return Ok(()) };
        let file = file.upgrade().filter(|_| !self.assets.changes.is_disconnected());
        file.map(|file| file.set_progress(share)).ok_or_else(|| "the load was cancelled".into())
    }

    fn add(&mut self, make: impl FnOnce() -> Result<Content, String>) -> Result<super::Lease, String> {
        let next = AssetId(self.assets.next_id);
        let is_wanted = self.only.as_ref().is_none_or(|only| only.binary_search(&next).is_ok());
        let content = if is_wanted { make()? } else { Content::Unread };
        self.bytes += match &content {
            Content::Packed(mesh) => mesh.bytes(),
            Content::Image(image) => image.levels.iter().map(Vec::len).sum(),
            _ => 0,
        } as u64;
        Ok(self.assets.announce(content, Origin::Model(self.source.clone())))
    }

    /// Adds a mesh. One with a `deformation` and without normals must have a vertex for each index.
    pub fn add_mesh(&mut self, data: MeshData, deformation: Vec<Vec4>) -> Result<Mesh, String> {
        let (bounds, deforms) = (data.checked_bounds()?, !deformation.is_empty());
        let geometry = || Geometry {
            topology: data.topology,
            positions: data.positions.clone(),
            indices: data.indices.clone(),
        };
        let shape = self.keeps_shapes.then(|| Arc::new(Shape::new(geometry())));
        let lease = self.add(|| Ok(Content::Packed(PackedMesh { deformation, ..PackedMesh::new(data) })))?;
        shape.map(|shape| lease.status.shape.set(shape));
        Ok(Mesh::new(lease, bounds, deforms))
    }

    /// Adds a texture, decoding it only if it is wanted.
    pub fn add_image(&mut self, decode: impl FnOnce() -> Result<Image, String>) -> Result<Texture, String> {
        Ok(Texture::new(self.add(|| decode().map(Content::Image))?, TextureKind::Still))
    }

    /// For a texture that [`add_image`](Self::add_image) could not decode. A later reading does not try
    /// to, and so would otherwise number the assets after it differently.
    pub fn skip_image(&mut self) {
        self.assets.next_id += 1;
    }

    fn add_paged(&mut self, bricks: Arc<dyn Bricks>) -> Texture {
        Texture::new(self.assets.announce(Content::Paged(bricks), Origin::App), TextureKind::Paged)
    }

    /// A cube of 1 m that shows a pyramid, whose voxels are its `values` times `stored_per_value`.
    pub fn add_paged_volume(
        &mut self,
        bricks: Arc<dyn Bricks>,
        transfer: Option<TransferFunction>,
        values: RangeInclusive<f32>,
        stored_per_value: f32,
    ) -> Result<(Mesh, Material), String> {
        let voxels = bricks.layout().size.max_element();
        let transfer = transfer.unwrap_or_else(|| TransferFunction::spanning(values, voxels));
        let field = self.add_paged(bricks);
        self.assets.volume(field, &transfer, stored_per_value).map_err(|error| error.0)
    }

    /// The material of a card of 1 m by 1 m that shows a flat pyramid.
    pub fn add_paged_image(&mut self, bricks: Arc<dyn Bricks>, has_alpha: bool) -> Material {
        let alpha = if has_alpha { AlphaMode::Blend } else { AlphaMode::Opaque };
        let mut data = MaterialData::unlit(Color::WHITE).with_alpha_mode(alpha);
        (data.double_sided, data.special) = (true, Some(Special::PagedImage(self.add_paged(bricks))));
        self.assets.add_material(data)
    }
}
