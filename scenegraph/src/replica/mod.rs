//! The scene as it travels from a master to its nodes.
//!
//! A replica node is sent the entities that changed, and commits and culls for itself. A remote-draw
//! node is sent display lists. All that is read here is checked as far as cull and GL need it to be.

mod entities;
mod lists;
pub(crate) mod packed;
mod sets;
mod sound;

pub use entities::Replica;
pub(crate) use entities::{Change, Look, Record};
pub use lists::{ListReader, ListWriter};
pub use sets::SetWriter;
pub use sound::Sound;

pub use crate::commit::{Backlog, Journal};

/// The targets that are drawn on in this frame, each with its drawing.
pub fn panels_of(overlay: &crate::Overlay) -> impl Iterator<Item = (crate::AssetId, &crate::OverlayList)> {
    overlay.by_target.iter().map(|(target, drawing)| (target.id(), drawing))
}

/// What a texture is called in display lists.
pub fn id_of(texture: &crate::Texture) -> crate::AssetId {
    texture.id()
}
