//! The words on the alignment grid: each view's name, and the angles of the lines.

use bevy_ecs::prelude::*;
use eyepoint_scenegraph::{Attitude, Color, Overlay, Views};
use glam::{DVec3, Vec2};

const LABEL_EVERY_DEG: usize = 30;

pub(super) fn label_pattern(views: Res<Views>, mut overlay: ResMut<Overlay>) {
    for view in views.iter() {
        let (size, mut canvas) = (view.size_px().as_vec2(), overlay.on(view));
        let height = (size.min_element() / 36.0).max(10.0);
        for heading in (0..360).step_by(LABEL_EVERY_DEG) {
            for pitch in (-60..=60).step_by(LABEL_EVERY_DEG) {
                let direction = Attitude::deg(heading.into(), pitch.into(), 0.0).rotation() * DVec3::NEG_Z;
                if let Some(at) = view.pixel_of(direction) {
                    canvas.text(
                        at + height / 4.0,
                        height,
                        Color::WHITE,
                        format_args!("{heading:03} {pitch:+}"),
                    );
                }
            }
        }
        let plate = Vec2::new(view.name().chars().count() as f32 * 0.55 + 0.6, 1.0) * 3.0 * height;
        let corner = (size - plate) / 2.0 - Vec2::Y * plate.y;
        canvas.rectangle(corner, plate, Color::BLACK.with_alpha(0.8));
        canvas.text(corner + Vec2::X * height, plate.y, Color::WHITE, view.name());
    }
}
