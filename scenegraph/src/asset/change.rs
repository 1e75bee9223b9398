//! What the asset store tells the streaming actors.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::{
    AlphaUse, AssetId, Bricks, Compression, FrameQueue, Image, MaterialInfo, MeshData, ModelRequest,
    ModelSource, PackedMesh, ShaderText, Status, TextureData, TextureShape, VideoOptions,
};

/// Work for a loader thread.
pub struct Job {
    /// The greater goes first. For a tile it is the error on screen, in pixels, for as long as the tile is missing.
    pub urgency: f32,
    /// What to do.
    pub work: Box<dyn FnOnce(JobContext) + Send>,
}

/// What a loader thread gives a [`Job`].
pub struct JobContext {
    /// The compressed textures that every GPU takes.
    pub compression: Option<Compression>,
    /// The way to residency, for the assets that the job makes.
    pub direct: DirectSender,
}

/// Takes a new asset straight to residency, with no wait for the frame loop.
#[derive(Clone)]
pub struct DirectSender(pub Arc<dyn Fn(Box<NewAsset>) + Send + Sync>);

impl std::fmt::Debug for DirectSender {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("DirectSender")
    }
}

/// What the streaming actors must do, in the order that it happened.
pub enum AssetChange {
    /// There is a new asset. A material's textures came earlier.
    Add(Box<NewAsset>),
    /// Read a model file.
    Load(Box<ModelRequest>),
    /// Run this on a loader.
    Job(Job),
    /// The model whose first asset has this id is read, or cancelled, or has this fault.
    Loaded(AssetId, Option<String>),
    /// Keep these resident until the `Unpin` of the same number.
    Pin(u64, Vec<Range<AssetId>>),
    /// Ends a `Pin`.
    Unpin(u64),
    /// These will be needed soon.
    Preload(Vec<Range<AssetId>>),
    /// Keep this mesh's shape in RAM.
    KeepGeometry(AssetId),
    /// The last handle is gone. Lists already made may still name the asset.
    Release(AssetId),
}

/// An asset on its way to the streaming actors.
pub struct NewAsset {
    /// Its name in display lists.
    pub id: AssetId,
    /// What its handles read.
    pub status: Arc<Status>,
    /// What it is.
    pub content: Content,
    /// Where to get it again.
    pub origin: Origin,
    /// Whether residency has it already, from a [`DirectSender`]. This is then only a notice for the outputs, and a
    /// mesh's or a texture's content is `Unread`.
    pub is_notice: bool,
}

impl NewAsset {
    /// What the outputs must hear of it, if it can go to residency before they do.
    pub(super) fn notice(&self) -> Option<Self> {
        let content = match &self.content {
            Content::Mesh(_) | Content::Packed(_) | Content::Texture(_) | Content::Image(_) => {
                Content::Unread
            }
            Content::Material(info) => Content::Material(info.clone()),
            _ => return None,
        };
        Some(Self { id: self.id, status: self.status.clone(), content, origin: Origin::App, is_notice: true })
    }
}

/// What an asset is made of.
pub enum Content {
    /// A mesh as an app gives it.
    Mesh(MeshData),
    /// A mesh as the GPU takes it.
    Packed(PackedMesh),
    /// A texture as an app gives it.
    Texture(TextureData),
    /// A texture as the GPU takes it.
    Image(Image),
    /// A texture that must first be fetched from its origin.
    Unread,
    /// A material.
    Material(Box<MaterialInfo>),
    /// A user's shader.
    Shader(ShaderText),
    /// A texture that passes write.
    Target(TextureShape),
    /// A texture or mesh that the app feeds.
    Stream(Arc<dyn FrameQueue>),
    /// A texture that a decoder feeds.
    Video(Arc<dyn FrameQueue>, PathBuf, VideoOptions),
    /// A volume or image that is paged brick by brick.
    Paged(Arc<dyn Bricks>),
}

/// Where an asset's data can be had again, once it has left RAM.
#[derive(Clone)]
pub enum Origin {
    /// Nowhere, so it must be kept.
    App,
    /// From the app's function.
    Remade(Arc<dyn Fn() -> Result<Content, String> + Send + Sync>),
    /// From an image file.
    #[expect(missing_docs, reason = "as in `Assets::load_texture` and `Image::for_alpha`")]
    File { path: PathBuf, is_srgb: bool, alpha: AlphaUse },
    /// From the model that it is a part of.
    Model(Arc<ModelSource>),
}
