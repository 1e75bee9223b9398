//! What has been read of a placed tileset, for as long as the pager or the queries need it.

use std::sync::Arc;

use eyepoint_formats::tileset::{Family, Node};
use eyepoint_scenegraph::{Assets, Shape};
use glam::DAffine3;
use rustc_hash::FxHashMap;

use super::PlacedTileset;

/// What a query has used is kept for this long.
const KEPT_S: f64 = 30.0;
const SWEEP_EVERY_S: f64 = 1.0;

/// A tile's meshes, each with the transform from the tileset to it. `None` if it cannot be read.
pub(super) type Shapes = Option<Arc<[(DAffine3, Arc<Shape>)]>>;

struct Entry<T> {
    /// It keeps the address, which is the entry's key, from going to another tile.
    _node: Arc<Node>,
    /// With none, it has been sent for.
    value: Option<T>,
    /// By a query.
    used_s: f64,
}

struct Entries<T>(FxHashMap<usize, Entry<T>>);

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<T> Entries<T> {
    /// It calls `on_new` if it has to make one.
    fn of(&mut self, node: &Arc<Node>, on_new: impl FnOnce()) -> &mut Entry<T> {
        self.0.entry(Arc::as_ptr(node).addr()).or_insert_with(|| {
            on_new();
            Entry { _node: node.clone(), value: None, used_s: f64::NEG_INFINITY }
        })
    }
}

#[derive(Default)]
pub(super) struct Cache {
    /// Those that the tiles' own files do not list: from subtrees and external tilesets.
    families: Entries<Result<Arc<Family>, String>>,
    /// With their bytes.
    shapes: Entries<(Shapes, usize)>,
    shape_bytes: usize,
    /// Each with whether its shapes are wanted, and not its family.
    wanted: Vec<(Arc<Node>, bool)>,
    time_s: f64,
    swept_s: f64,
}

impl PlacedTileset {
    /// It may wait for files.
    pub(super) fn read_family(&self, node: &Arc<Node>) -> Result<Arc<Family>, String> {
        if let Some(family) = node.listed_family() {
            return Ok(family.clone());
        }
        let key = Arc::as_ptr(node).addr();
        let known = self.cache.lock().families.0.get(&key).and_then(|it| it.value.clone());
        known.unwrap_or_else(|| {
            let found = node.find_family();
            // Another loader may have been quicker, and its tiles are the ones in use.
            self.cache.lock().families.of(node, || ()).value.get_or_insert_with(|| found.clone()).clone()
        })
    }

    /// For a query. `None` if it has been sent for, and `Some(None)` if it cannot be read.
    pub(super) fn family_now(&self, node: &Arc<Node>) -> Option<Option<Arc<Family>>> {
        let Cache { families, wanted, time_s, .. } = &mut *self.cache.lock();
        let needs_a_file = node.needs_a_file();
        let entry = families.of(node, || wanted.extend(needs_a_file.then(|| (node.clone(), false))));
        entry.used_s = *time_s;
        if entry.value.is_none() && !needs_a_file {
            entry.value = Some(node.find_family());
        }
        entry.value.as_ref().map(|it| it.as_ref().ok().cloned())
    }

    /// For a query. `None` if they have been sent for.
    pub(super) fn shapes_now(&self, node: &Arc<Node>) -> Option<Shapes> {
        let Cache { shapes, wanted, time_s, .. } = &mut *self.cache.lock();
        let entry = shapes.of(node, || wanted.push((node.clone(), true)));
        entry.used_s = *time_s;
        entry.value.as_ref().map(|it| it.0.clone())
    }

    /// Sends for what queries have missed. True if there was any.
    pub fn fetch_wanted(self: &Arc<Self>, assets: &Assets, most_bytes: usize) -> bool {
        let wanted = std::mem::take(&mut self.cache.lock().wanted);
        let fetch = |(node, wants_shapes): (Arc<Node>, bool)| {
            let tileset = self.clone();
            assets.on_a_loader(move || {
                let family = tileset.read_family(&node).inspect_err(|why| tileset.report(why.clone(), false));
                if wants_shapes {
                    let shapes = family.ok().and_then(|it| tileset.read_shapes(&node, &it));
                    tileset.admit(&node, shapes, most_bytes);
                }
            });
        };
        wanted.into_iter().map(fetch).count() > 0
    }

    fn admit(&self, node: &Arc<Node>, shapes: Shapes, most_bytes: usize) {
        // Instances share their shapes.
        let bytes = shapes
            .iter()
            .flat_map(|it| it.iter())
            .map(|it| size_of_val(it) + it.1.bytes() / Arc::strong_count(&it.1))
            .sum();
        // These are freed once the lock has been let go.
        let mut dropped = Vec::new();
        let Cache { shapes: all, shape_bytes, .. } = &mut *self.cache.lock();
        while *shape_bytes + bytes > most_bytes
            && let Some((&oldest, _)) = (all.0.iter().filter(|it| it.1.value.is_some()))
                .min_by(|a, b| a.1.used_s.total_cmp(&b.1.used_s))
            && let Some(Entry { value: Some(held), .. }) = all.0.remove(&oldest)
        {
            *shape_bytes -= held.1;
            dropped.push(held);
        }
        *shape_bytes += bytes;
        all.of(node, || ()).value = Some((shapes, bytes));
    }

    /// What it keeps for queries.
    pub fn cached_bytes(&self) -> usize {
        self.cache.lock().shape_bytes
    }

    /// Frees the tiles that the pager has let go, unless a query has used them lately.
    pub fn free_unused(&self, assets: &Assets, now_s: f64) {
        let Cache { families, shapes, shape_bytes, time_s, swept_s, .. } = &mut *self.cache.lock();
        *time_s = now_s;
        if (now_s - *swept_s).abs() < SWEEP_EVERY_S {
            return;
        }
        *swept_s = now_s;
        let since_s = now_s - KEPT_S;
        let is_let_go =
            |it: &Result<Arc<Family>, String>| it.as_ref().ok().is_none_or(|it| Arc::strong_count(it) == 1);
        let families: Vec<_> = families
            .0
            .extract_if(|_, it| it.used_s < since_s && it.value.as_ref().is_some_and(is_let_go))
            .collect();
        let shapes: Vec<_> = shapes.0.extract_if(|_, it| it.used_s < since_s && it.value.is_some()).collect();
        *shape_bytes -= shapes.iter().filter_map(|it| Some(it.1.value.as_ref()?.1)).sum::<usize>();
        if !families.is_empty() || !shapes.is_empty() {
            // An external tileset can have a great many tiles to free.
            assets.on_a_loader(move || drop((families, shapes)));
        }
    }
}
