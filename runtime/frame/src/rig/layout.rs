//! Lays a window's views out, and says what must be culled for them.

use eyepoint_render::{Effects, Viewport, WindowSetup};
use eyepoint_scenegraph::{CASCADES, CorrectionIds, SubView, SubViewKind, ViewSetup};
use glam::UVec2;

use super::{Compositing, Rig};

/// How much farther each cascade reaches than the last.
const CASCADE_RATIO: f64 = 4.0;

impl Rig {
    /// `correction` gives a view's, by its place among all views.
    pub fn layout(
        &self,
        window: usize,
        size_px: UVec2,
        effects: Effects,
        correction: impl Fn(usize) -> Option<CorrectionIds>,
    ) -> WindowSetup {
        let is_merged_by_depth = self.windows[window]
            .part_of
            .and_then(|view| self.views[view].composite.as_ref())
            .is_some_and(|it| it.kind == Compositing::SortLast);
        // An edge's samples would be blended with the background, and not with what other parts draw there.
        let effects = Effects { samples: if is_merged_by_depth { 1 } else { effects.samples }, ..effects };
        let mut layout = WindowSetup { size_px, effects, ..WindowSetup::default() };
        let mut shadowed: Vec<(ViewSetup, usize)> = Vec::new();
        for (viewport, (view, rig)) in self.views_of(window).enumerate() {
            let part = (self.windows[window].part_of == Some(view)).then(|| rig.as_part());
            let rig = part.as_ref().unwrap_or(rig);
            let (mut setup, sub_views) = (rig.setup(size_px), &mut layout.sub_views);
            setup.has_scene &= rig.composite.is_none();
            let first_list = sub_views.len();
            let (faces, atlas_px) =
                if setup.has_scene { setup.lens.faces(setup.size_px) } else { (Vec::new(), setup.size_px) };
            let kinds = faces
                .iter()
                .enumerate()
                .map(|(at, face)| SubViewKind::Face { rays: face.rays(), is_first: at == 0 });
            sub_views.extend(
                kinds.chain(faces.is_empty().then_some(SubViewKind::Blank)).map(|kind| SubView {
                    view,
                    viewport,
                    kind,
                }),
            );
            let first_cascade = effects.shadows.filter(|_| setup.has_scene).map(|(side_px, range_m)| {
                let sees_the_same = |other: &ViewSetup| {
                    (&other.eye, &other.lod_group, other.layers)
                        == (&setup.eye, &setup.lod_group, setup.layers)
                };
                shadowed.iter().find(|(other, _)| sees_the_same(other)).map(|it| it.1).unwrap_or_else(|| {
                    let radii_m =
                        (0..CASCADES as i32).rev().map(|nearer| range_m / CASCADE_RATIO.powi(nearer));
                    sub_views.extend(radii_m.map(|radius_m| SubView {
                        view,
                        viewport,
                        kind: SubViewKind::Cascade { radius_m, side_px },
                    }));
                    shadowed.push((setup.clone(), sub_views.len() - CASCADES));
                    sub_views.len() - CASCADES
                })
            });
            layout.viewports.push(Viewport {
                name: rig.name.as_str().into(),
                size_px: setup.size_px,
                place_px: (!rig.is_offscreen).then(|| rig.place_px(size_px)),
                lens: setup.lens,
                faces,
                atlas_px,
                first_list,
                first_cascade,
                correction: correction(view).filter(|_| part.is_none()),
            });
        }
        layout
    }
}
