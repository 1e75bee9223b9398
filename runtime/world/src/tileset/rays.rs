//! Queries against a tileset's finest tiles, whether or not they are drawn.

use std::sync::Arc;

use eyepoint_formats::tileset::{Family, Node};
use eyepoint_scenegraph::{Answer, Crossing, QuerySource, Segment, Struck};

use super::PlacedTileset;
use super::cache::Shapes;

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
            let read = node.read_shapes(content).inspect_err(|why| self.report_content(content, why)).ok()?;
            shapes.extend(read.into_iter().map(|(placed, shape)| (placed.inverse(), shape)));
        }
        Some(shapes.into())
    }

    fn search(&self, node: &Arc<Node>, segment: &Segment, best: &mut Option<Crossing>) -> Outcome {
        if !node.may_meet(segment) {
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
        let is_replaced = !node.adds() && !family.children.is_empty() && is_whole;
        if is_replaced || node.adds() || family.contents.is_empty() {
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
