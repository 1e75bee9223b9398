//! What a master tells its nodes of its assets: all but the bulk, which they fetch.

use std::ops::Range;

use eyepoint_scenegraph::{
    AssetId, BrickLayout, Content, FrameLayout, MaterialRecord, ShaderText, TextureShape,
};
use serde::{Deserialize, Serialize};

/// A change among the master's assets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum News {
    /// There is a new one. A material's textures and shader came earlier.
    Add(AssetId, Listing),
    /// No frame to come names it.
    Release(AssetId),
    /// As in [`AssetChange`](eyepoint_scenegraph::AssetChange).
    Pin(u64, Vec<Range<AssetId>>),
    /// Likewise.
    Unpin(u64),
}

/// One asset.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Listing {
    /// A mesh or a still texture.
    Bulk,
    /// A material.
    Material(Box<MaterialRecord>),
    /// A user's shader.
    Shader(ShaderText),
    /// A texture that passes write.
    Target(TextureShape),
    /// A stream or a video. The layout of a video is not known at first.
    Stream(Option<FrameLayout>),
    /// A volume or image in bricks.
    Paged(BrickLayout),
}

impl Listing {
    /// How an asset with this content is listed.
    pub fn of(content: &Content) -> Self {
        match content {
            Content::Mesh(_)
            | Content::Packed(_)
            | Content::Texture(_)
            | Content::Image(_)
            | Content::Unread => Self::Bulk,
            Content::Material(info) => Self::Material(Box::new(MaterialRecord::of(&info.data))),
            Content::Shader(text) => Self::Shader(text.clone()),
            Content::Target(shape) => Self::Target(*shape),
            Content::Stream(queue) => Self::Stream(queue.layout()),
            Content::Video(..) => Self::Stream(None),
            Content::Paged(bricks) => Self::Paged(bricks.layout()),
        }
    }
}
