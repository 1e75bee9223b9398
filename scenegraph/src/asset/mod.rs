//! Immutable assets, and the counted handles that keep them alive.

mod material;
mod mesh;
mod model;
mod shapes;
mod texture;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use bevy_ecs::prelude::*;
use rustc_hash::FxHashMap;

pub use material::{AlphaMode, DrawClass, Features, Material, MaterialData, MaterialInfo};
pub use mesh::{Bounds, Mesh, MeshData, Topology};
pub use model::{Axis, Model, ModelData, ModelNode, ModelRequest};
pub use texture::{Texture, TextureData, TextureMap, Wrap};

use model::ModelFile;

/// Names an asset in display lists. Never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AssetId(pub(crate) u64);

/// Asset data that cannot be drawn.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct AssetError(String);

/// What the streaming actors must do about an asset, in the order that it happened.
#[derive(Debug)]
pub enum AssetChange {
    /// Upload a mesh.
    Mesh(AssetId, Box<MeshData>),
    /// Upload a texture.
    Texture(AssetId, TextureData),
    /// Upload a material. Its textures came earlier.
    Material(AssetId, Box<MaterialInfo>),
    /// Read a model file.
    Load(ModelRequest),
    /// The last handle is gone. Lists already made may still name the asset.
    Release(AssetId),
}

/// The part of a handle that reports its end.
#[derive(Debug)]
struct Lease {
    id: AssetId,
    /// How many assets were queued for upload before it.
    turn: u64,
    changes: flume::Sender<AssetChange>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        // Nobody listens once the app has ended, and then nothing is left to free.
        let _ = self.changes.send(AssetChange::Release(self.id));
    }
}

/// Makes meshes, textures, materials and models.
///
/// Every call returns at once; the asset is drawn from the frame in which its upload ends. It is
/// freed after its last handle is dropped. Handles belong to the app that made them.
#[derive(Resource, Debug)]
pub struct Assets {
    next_id: u64,
    /// How many assets this store and its loads have queued for upload.
    queued: Arc<Mutex<u64>>,
    changes: flume::Sender<AssetChange>,
    models: FxHashMap<PathBuf, Weak<ModelFile>>,
    loads_started: u64,
}

/// An empty store, and the queue in which its changes wait for the streaming actors.
pub fn asset_store() -> (Assets, flume::Receiver<AssetChange>) {
    let (changes, queue) = flume::unbounded();
    (Assets::counting_from(0, Arc::default(), changes), queue)
}

impl Assets {
    fn counting_from(next_id: u64, queued: Arc<Mutex<u64>>, changes: flume::Sender<AssetChange>) -> Self {
        Self { next_id, queued, changes, models: FxHashMap::default(), loads_started: 0 }
    }

    fn announce(&mut self, change: impl FnOnce(AssetId) -> AssetChange) -> Lease {
        let id = AssetId(self.next_id);
        self.next_id += 1;
        let mut queued = self.queued.lock().unwrap_or_else(PoisonError::into_inner);
        let _ = self.changes.send(change(id));
        *queued += 1;
        Lease { id, turn: *queued - 1, changes: self.changes.clone() }
    }

    /// Adds a mesh.
    ///
    /// # Errors
    /// If an index is out of range, an attribute has the wrong length or a position is not finite.
    pub fn add_mesh(&mut self, data: MeshData) -> Result<Mesh, AssetError> {
        let bounds = data.checked_bounds().map_err(AssetError)?;
        Ok(Mesh::new(self.announce(|id| AssetChange::Mesh(id, Box::new(data))), bounds))
    }

    /// Adds a texture. Mipmaps are made for it.
    ///
    /// # Errors
    /// If a side is 0 or over 16,384, or the pixels do not match the size.
    pub fn add_texture(&mut self, data: TextureData) -> Result<Texture, AssetError> {
        data.check().map_err(AssetError)?;
        Ok(Texture::new(self.announce(|id| AssetChange::Texture(id, data))))
    }

    /// Adds a material.
    pub fn add_material(&mut self, data: MaterialData) -> Material {
        let info = Box::new(MaterialInfo::new(data.clone()));
        Material::new(self.announce(|id| AssetChange::Material(id, info)), data)
    }

    /// Starts reading a glTF or GLB file. A file already in use is not read again.
    pub fn load_model(&mut self, path: impl AsRef<Path>) -> Model {
        let path = path.as_ref();
        if let Some(file) = self.models.get(path).and_then(Weak::upgrade) {
            return Model::new(file);
        }
        let file = Arc::new(ModelFile::new(path.to_owned()));
        self.models.insert(path.to_owned(), Arc::downgrade(&file));
        // Each load numbers its assets in a range of its own, so that drawing order does not depend
        // on how threads interleave. The odd step spreads the low bits, which sort keys use.
        self.loads_started += 1;
        let assets = Self::counting_from(
            self.loads_started * ((1 << 40) + 65_537),
            self.queued.clone(),
            self.changes.clone(),
        );
        let _ = self.changes.send(AssetChange::Load(ModelRequest::new(file.clone(), assets)));
        Model::new(file)
    }
}
