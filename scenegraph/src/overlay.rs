use std::fmt::{Display, Write};
use std::ops::Range;

use bevy_ecs::prelude::*;
use glam::Vec2;

use crate::{Color, View};

/// Lines and text drawn over the views. It is emptied before each Pre-Cull.
#[derive(Resource, Debug)]
pub struct Overlay {
    pub(crate) by_view: Vec<OverlayList>,
}

impl Overlay {
    /// The drawing surface of one of this app's views.
    pub fn on(&mut self, view: &View) -> Canvas<'_> {
        Canvas(&mut self.by_view[view.place])
    }
}

/// Draws over one view, in pixels from its top left corner. Later items cover earlier ones.
#[derive(Debug)]
pub struct Canvas<'a>(&'a mut OverlayList);

impl Canvas<'_> {
    /// A straight line with square-cut ends.
    pub fn line(&mut self, from: Vec2, to: Vec2, width_px: f32, color: Color) {
        self.0.items.push(OverlayItem::Line { from, to, width_px, color });
    }

    /// Monospaced text, `height_px` a line and half that a character.
    ///
    /// `\n` starts a line, and characters beyond Latin-1 show as `?`. Pass `format_args!` to draw
    /// numbers without allocating.
    pub fn text(&mut self, top_left: Vec2, height_px: f32, color: Color, text: impl Display) {
        let start = self.0.text.len();
        // Writing to a string fails only if the caller's `Display` does; what it wrote is shown.
        let _ = write!(self.0.text, "{text}");
        self.0.items.push(OverlayItem::Text { top_left, height_px, color, span: start..self.0.text.len() });
    }
}

/// One view's overlay as plain data.
#[derive(Debug, Default)]
pub struct OverlayList {
    /// In drawing order.
    pub items: Vec<OverlayItem>,
    /// The characters of all text items.
    pub text: String,
}

impl OverlayList {
    /// Appends to this list.
    pub fn canvas(&mut self) -> Canvas<'_> {
        Canvas(self)
    }

    pub(crate) fn clear(&mut self) {
        self.items.clear();
        self.text.clear();
    }
}

/// What [`Canvas`] records.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the fields are the arguments of the `Canvas` methods")]
pub enum OverlayItem {
    Line { from: Vec2, to: Vec2, width_px: f32, color: Color },
    Text { top_left: Vec2, height_px: f32, color: Color, span: Range<usize> },
}
