//! Queries against a tileset's finest tiles, whether or not they are drawn.

use std::sync::Arc;

use eyepoint_scenegraph::{Answer, Crossing, Intake, ModelKind, ModelSource, QuerySource, Segment, Struck};

use super::PlacedTileset;
use super::cache::Shapes;
use super::tree::{Family, Node};

enum Outcome {
    Searched,
    Pending,
    /// So its parent stands in for it.
    Unreadable,
}

impl PlacedTileset {
    pub(super) fn read_shapes(&self, node: &Node, family: &Family) -> Shapes {
        let mut shapes = Vec::new();
        for content in &family.contents {
            let (mut intake, _) =
                Intake::apart(ModelSource::alone(&content.path, ModelKind::Tile), Some(Vec::new()));
            intake.keeps_shapes = true;
            let pieces = self.read_content(node, content, &mut intake, None)?;
            shapes.extend(
                pieces.filter_map(|(placed, (mesh, _))| {
                    Some((placed.inverse(), mesh.shape().known()?.clone()))
                }),
            );
        }
        Some(shapes.into())
    }

    fn search(&self, node: &Arc<Node>, segment: &Segment, best: &mut Option<Crossing>) -> Outcome {
        if segment.distance_squared(node.sphere.centre) > node.sphere.radius_m.powi(2)
            || !node.volume.may_meet(segment)
        {
            return Outcome::Searched;
        }
        let found;
        let family = match node.listed_family() {
            Some(family) => family,
            None => {
                let Some(family) = self.family_now(node) else { return Outcome::Pending };
                let Some(family) = family else { return Outcome::Unreadable };
                found = family;
                &found
            }
        };
        let (mut finer, mut is_pending, mut is_whole) = (*best, false, true);
        for child in &family.children {
            match self.search(child, segment, &mut finer) {
                Outcome::Searched => {}
                Outcome::Pending => is_pending = true,
                Outcome::Unreadable => is_whole = false,
            }
        }
        let is_replaced = !node.inherited.adds && !family.children.is_empty() && is_whole;
        if is_replaced || node.inherited.adds || family.contents.is_empty() {
            *best = finer;
        }
        if !is_replaced && !family.contents.is_empty() {
            let Some(shapes) = self.shapes_now(node) else { return Outcome::Pending };
            let Some(shapes) = shapes else { return Outcome::Unreadable };
            let crossings = shapes
                .iter()
                .filter_map(|(mesh_from_tileset, shape)| shape.cross(segment, mesh_from_tileset));
            *best = crossings.chain(*best).min_by(|a, b| a.share.total_cmp(&b.share));
        }
        match (is_pending, is_whole || !family.contents.is_empty()) {
            (true, _) => Outcome::Pending,
            (_, true) => Outcome::Searched,
            _ => Outcome::Unreadable,
        }
    }
}

impl QuerySource for PlacedTileset {
    fn cross(&self, segment: &Segment) -> Answer<Option<(Crossing, Struck)>> {
        let (tileset_from_world, mut best) = (self.tileset_from_world, None);
        if let Outcome::Pending =
            self.search(&self.tileset.root, &segment.transformed(&tileset_from_world), &mut best)
        {
            return Answer::Pending;
        }
        let in_world = |it: Crossing| Crossing {
            normal: (tileset_from_world.matrix3.transpose() * it.normal).normalize(),
            ..it
        };
        Answer::Known(best.map(|it| (in_world(it), Struck::Tileset(self.entity))))
    }
}
