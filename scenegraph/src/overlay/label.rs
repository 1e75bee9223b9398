//! Text that follows an entity.

use bevy_ecs::prelude::*;
use glam::{DVec3, Vec2};

use super::Overlay;
use super::canvas::text_size;
use crate::world_poses::MAX_DEPTH;
use crate::{Color, Hidden, Layers, LodRange, Pose, Switch, ViewFrame, Views, WorldPoses};

/// Text that follows its entity, in every view that would draw a mesh on that entity.
///
/// It keeps its size on the screen, and nothing in the scene hides it. Nearer labels cover farther ones, and what
/// systems draw on the [`Overlay`] covers them all.
#[derive(Component, Clone, Debug, PartialEq)]
#[require(Pose)]
#[non_exhaustive]
pub struct Label {
    /// As [`Canvas::text`](crate::Canvas::text) takes it.
    pub text: String,
    /// White by default.
    pub color: Color,
    /// A plate behind the text. There is none by default.
    pub background: Option<Color>,
    /// Of one line; 16 by default.
    pub height_px: f32,
    /// The point that it follows, in the entity's axes.
    pub offset_m: DVec3,
    /// From that point's pixel to the middle of the text, right and down.
    pub offset_px: Vec2,
    /// It is shown from this distance from the eye.
    pub near_m: f64,
    /// It is shown up to this distance, whatever the view's zoom.
    pub far_m: f64,
    /// If given, only views that also draw one of these layers show it.
    pub layers: Option<Layers>,
}

impl Label {
    /// White text on the entity's origin, at any distance.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            color: Color::WHITE,
            background: None,
            height_px: 16.0,
            offset_m: DVec3::ZERO,
            offset_px: Vec2::ZERO,
            near_m: 0.0,
            far_m: f64::INFINITY,
            layers: None,
        }
    }

    /// In another colour.
    pub fn with_color(self, color: Color) -> Self {
        Self { color, ..self }
    }

    /// On a plate.
    pub fn with_background(self, color: Color) -> Self {
        Self { background: Some(color), ..self }
    }

    /// With lines of another height.
    pub fn with_height_px(self, height_px: f32) -> Self {
        Self { height_px, ..self }
    }

    /// Following another point of the entity.
    pub fn with_offset_m(self, offset_m: DVec3) -> Self {
        Self { offset_m, ..self }
    }

    /// Moved on the screen, right and down.
    pub fn with_offset_px(self, offset_px: Vec2) -> Self {
        Self { offset_px, ..self }
    }

    /// Shown only between two distances from the eye.
    pub fn with_range_m(self, near_m: f64, far_m: f64) -> Self {
        Self { near_m, far_m, ..self }
    }

    /// Shown only in views that draw one of these layers.
    pub fn with_layers(self, layers: Layers) -> Self {
        Self { layers: Some(layers), ..self }
    }
}

type Visibility<'a> = (Option<&'a ChildOf>, Has<Hidden>, Option<&'a Layers>, Option<&'a LodRange>);
type Switches<'w, 's> = Query<'w, 's, (&'static Switch, &'static Children)>;

/// By the rules that the commit and cull apply to a mesh.
fn is_drawn(
    mut entity: Entity,
    view: &ViewFrame,
    (nodes, switches, poses): (&Query<Visibility>, &Switches, &WorldPoses),
) -> bool {
    let mut layers = None;
    for _ in 0..MAX_DEPTH {
        let Ok((parent, false, own_layers, range)) = nodes.get(entity) else { return false };
        let is_in = |range: &LodRange| {
            let range_m = poses.get(entity).map_or(f64::NAN, |pose| pose.position.distance(view.lod_origin));
            (range.near_m..range.far_m).contains(&(range_m / view.lod_scale))
        };
        if !range.is_none_or(is_in) {
            return false;
        }
        layers = layers.or(own_layers.copied());
        let Some(parent) = parent.map(ChildOf::parent) else { break };
        if let Ok((switch, children)) = switches.get(parent)
            && switch.selected.and_then(|place| children.get(place)) != Some(&entity)
        {
            return false;
        }
        entity = parent;
    }
    layers.unwrap_or_default().0 & view.layers.0 != 0
}

/// Runs when cameras and poses are final, so a label never lags its entity.
pub(crate) fn draw_labels(
    (views, mut overlay): (Res<Views>, ResMut<Overlay>),
    labels: Query<(Entity, &Label)>,
    (nodes, switches, poses): (Query<Visibility>, Switches, WorldPoses),
    mut seen: Local<Vec<(f64, Entity, Vec2)>>,
) {
    for view in views.iter().filter(|view| view.shows_scene() && !labels.is_empty()) {
        let camera = view.camera();
        seen.clear();
        // Room for all, so that one which comes into view allocates nothing here.
        seen.reserve(labels.iter().len());
        seen.extend(labels.iter().filter_map(|(entity, label)| {
            let point = poses.get(entity)?.to_affine().transform_point3(label.offset_m);
            let (pixel, range_m) =
                (camera.project(point)? + label.offset_px, point.distance(camera.position()));
            let is_shown = (label.near_m..label.far_m).contains(&range_m)
                && label.layers.is_none_or(|layers| layers.0 & view.frame.layers.0 != 0)
                && camera.has_in_range(point)
                && is_drawn(entity, &view.frame, (&nodes, &switches, &poses));
            is_shown.then_some((range_m, entity, pixel))
        }));
        seen.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let mut canvas = Overlay::list_of(&mut overlay.labels, view).canvas();
        for &(_, entity, pixel) in &*seen {
            let Ok((_, label)) = labels.get(entity) else { continue };
            let size = text_size(label.height_px, &label.text);
            if let Some(color) = label.background.filter(|_| !label.text.is_empty()) {
                let plate = size + Vec2::X * label.height_px / 2.0;
                canvas.rectangle(pixel - plate / 2.0, plate, color);
            }
            canvas.text(pixel - size / 2.0, label.height_px, label.color, &label.text);
        }
    }
}
