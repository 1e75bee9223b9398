//! 2D drawing: over a view, or into a texture.

mod canvas;
mod list;

use bevy_ecs::prelude::*;
pub use canvas::Canvas;
pub use list::{GLYPH_CELLS, OverlayBatch, OverlayList, OverlayVertex};

use crate::asset::TextureKind;
use crate::{Texture, View};

/// Lines, text, shapes and images for a HUD or an instrument panel. It is emptied before each Pre-Cull.
#[derive(Resource, Debug)]
pub struct Overlay {
    pub(crate) by_view: Vec<OverlayList>,
    pub(crate) by_target: Vec<(Texture, OverlayList)>,
    spares: Vec<OverlayList>,
    has_warned: bool,
}

impl Overlay {
    pub(crate) fn new(views: usize) -> Self {
        Self {
            by_view: (0..views).map(|_| OverlayList::default()).collect(),
            by_target: Vec::new(),
            spares: Vec::new(),
            has_warned: false,
        }
    }

    /// The drawing surface of one of this app's views.
    pub fn on(&mut self, view: &View) -> Canvas<'_> {
        self.by_view[view.place].canvas()
    }

    /// The drawing surface of a texture from [`Assets::add_target`](crate::Assets::add_target), to show
    /// on a material. Any other texture is left alone, with one warning.
    ///
    /// In a frame that asks for it, the target starts clear, so use
    /// [`AlphaMode::Premultiplied`](crate::AlphaMode::Premultiplied) to see through it. In other frames
    /// it keeps its content.
    pub fn on_target(&mut self, target: &Texture) -> Canvas<'_> {
        if !matches!(target.kind(), TextureKind::Target) && !std::mem::replace(&mut self.has_warned, true) {
            log::warn!(
                "`Overlay::on_target` draws nothing on this texture; make one with `Assets::add_target`"
            );
        }
        let place =
            self.by_target.iter().position(|(known, _)| known.id() == target.id()).unwrap_or_else(|| {
                self.by_target.push((target.clone(), self.spares.pop().unwrap_or_default()));
                self.by_target.len() - 1
            });
        self.by_target[place].1.canvas()
    }

    #[doc(hidden)]
    pub fn on_targets(&self) -> impl Iterator<Item = &OverlayList> {
        self.by_target.iter().map(|(_, drawing)| drawing)
    }

    /// The targets that are drawn on in this frame, each with its drawing.
    pub fn targets(&self) -> impl Iterator<Item = (&Texture, &OverlayList)> {
        self.by_target.iter().map(|(target, drawing)| (target, drawing))
    }

    pub(crate) fn clear(&mut self) {
        self.spares.extend(self.by_target.drain(..).rev().map(|(_, list)| list));
        self.by_view.iter_mut().chain(&mut self.spares).for_each(OverlayList::clear);
    }
}
