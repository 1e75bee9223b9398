//! 2D drawing: over a view, or into a texture.

mod canvas;
mod label;
mod list;

use bevy_ecs::prelude::*;
pub use canvas::Canvas;
pub use label::Label;
pub(crate) use label::draw_labels;
pub use list::{GLYPH_CELLS, OverlayBatch, OverlayList, OverlayVertex};

use crate::asset::TextureKind;
use crate::{Texture, View};

/// Lines, text, shapes and images for a HUD or an instrument panel. It is emptied before each Pre-Cull.
#[derive(Resource, Debug)]
pub struct Overlay {
    /// These two are by view, as far as any has been drawn on.
    by_view: Vec<OverlayList>,
    labels: Vec<OverlayList>,
    pub(crate) by_target: Vec<(Texture, OverlayList)>,
    spares: Vec<OverlayList>,
    has_warned: bool,
}

impl Overlay {
    pub(crate) fn new() -> Self {
        let (by_view, labels, by_target, spares) = Default::default();
        Self { by_view, labels, by_target, spares, has_warned: false }
    }

    fn list_of<'a>(lists: &'a mut Vec<OverlayList>, view: &View) -> &'a mut OverlayList {
        lists.resize_with(lists.len().max(view.place + 1), OverlayList::default);
        &mut lists[view.place]
    }

    /// Adds all that is drawn over the view at this place to `list`.
    pub(crate) fn append_to(&self, view: usize, list: &mut OverlayList) {
        [&self.labels, &self.by_view]
            .iter()
            .filter_map(|lists| lists.get(view))
            .for_each(|it| list.append(it));
    }

    /// The drawing surface of one of this app's views.
    pub fn on(&mut self, view: &View) -> Canvas<'_> {
        Self::list_of(&mut self.by_view, view).canvas()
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

    /// What has been drawn on textures in this frame.
    pub fn on_targets(&self) -> impl Iterator<Item = &OverlayList> {
        self.by_target.iter().map(|(_, drawing)| drawing)
    }

    /// The targets that are drawn on in this frame, each with its drawing.
    pub fn targets(&self) -> impl Iterator<Item = (&Texture, &OverlayList)> {
        self.by_target.iter().map(|(target, drawing)| (target, drawing))
    }

    pub(crate) fn clear(&mut self) {
        self.spares.extend(self.by_target.drain(..).rev().map(|(_, list)| list));
        self.by_view.iter_mut().chain(&mut self.labels).chain(&mut self.spares).for_each(OverlayList::clear);
    }
}
