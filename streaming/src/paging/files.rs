//! Pages the files that models refer to below their levels of detail, by range.
//!
//! Cull chooses between levels, as it does in any model. The pager decides only which have their files' nodes below
//! them, and lets the next coarser level stand in for one that has not.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemState;
use eyepoint_scenegraph::{
    Animation, Answer, Assets, Crossing, Frame, HasPagedLevels, Hidden, LodRange, ModelData, ModelNodes,
    PagedFile, PagedLevel, QuerySource, QuerySources, Segment, Struck, WorldPoses,
};
use glam::DAffine3;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::file_order::{Order, Shared};
use super::{DROP_AT, LOAD_AT, MOST_JOBS, Viewers};

/// Spawning or despawning this many takes about a third of a millisecond. A file's nodes always come together.
const NODES_A_FRAME: usize = 200;
/// What a query has come near is kept for this long.
const KEPT_S: f64 = 30.0;
/// A query within this many times a level's radius sends for it, so that it is there before the query meets it.
const QUERY_REACH: f64 = 1.5;

/// How one paged level of one model stands.
#[derive(Default)]
struct Level {
    /// While it is wanted, one for each of its files.
    orders: Vec<Arc<Order>>,
    /// How many of those are ready, and then how many have been spawned.
    ready: usize,
    spawned: usize,
    /// Whether it is drawn, and not a coarser level in its place.
    is_shown: bool,
    /// Whether the triangles of its meshes have been sent for.
    keeps_geometry: bool,
    /// Whether a query has come near since the last update.
    is_queried: AtomicBool,
    kept_until_s: f64,
}

/// One model in the world, or one paged file that has paged levels of its own.
struct Placed {
    root: Entity,
    nodes: Vec<Entity>,
    data: Arc<ModelData>,
    file_from_world: DAffine3,
    levels: Vec<Level>,
    /// The files that it lies within, by which one that leads back to itself is known.
    lineage: Vec<Arc<PagedFile>>,
}

/// The models, which queries read between updates.
#[derive(Default)]
struct AllPlaced(RwLock<Vec<Placed>>);

impl QuerySource for AllPlaced {
    fn cross(&self, segment: &Segment) -> Answer<Option<(Crossing, Struck)>> {
        let mut is_pending = false;
        for placed in self.0.read().iter() {
            let segment = segment.transformed(&placed.file_from_world);
            for (plan, level) in placed.data.paged_levels().iter().zip(&placed.levels) {
                let off_m2 = segment.distance_squared(plan.centre);
                if off_m2 < (QUERY_REACH * plan.radius_m).powi(2) {
                    level.is_queried.store(true, Ordering::Relaxed);
                    is_pending |= level.spawned < plan.files.len() && off_m2 < plan.radius_m.powi(2);
                }
            }
        }
        if is_pending { Answer::Pending } else { Answer::Known(None) }
    }
}

impl Placed {
    /// Draws a level, or the next coarser in its place. Those coarser still follow.
    fn set_shown(&mut self, mut at: usize, is_shown: bool, world: &mut World) {
        self.levels[at].is_shown = is_shown;
        while let PagedLevel { node: Some(own), coarser_node: Some(coarser), coarser_level, .. } =
            self.data.paged_levels()[at]
        {
            let (is_shown, Ok(mut entity)) =
                (self.levels[at].is_shown, world.get_entity_mut(self.nodes[own]))
            else {
                return;
            };
            if is_shown == entity.contains::<Hidden>() {
                if is_shown {
                    entity.remove::<Hidden>()
                } else {
                    entity.insert(Hidden)
                };
            }
            let range = if is_shown { self.data.nodes()[coarser].range } else { entity.get().copied() };
            if let (Some(range), Some(mut coarser)) = (range, world.get_mut::<LodRange>(self.nodes[coarser]))
            {
                coarser.near_m = range.near_m;
            }
            let Some(next) = coarser_level else { return };
            at = next;
        }
    }
}

/// What one update may still do, and what it finds.
struct Update<'a> {
    world: &'a mut World,
    nodes_left: usize,
    is_busy: bool,
}

/// Pages the files of every model in a world that has paged levels.
pub struct FilePager {
    models: Arc<AllPlaced>,
    new: QueryState<Entity, With<HasPagedLevels>>,
    poses: SystemState<WorldPoses<'static, 'static>>,
    /// By the address of their file.
    orders: FxHashMap<usize, Weak<Order>>,
    /// The lineage of each paged file that has been spawned and is yet to be followed.
    lineages: FxHashMap<Entity, Vec<Arc<PagedFile>>>,
    shared: Arc<Shared>,
    /// Above 1, the budget has made it divide every range by this.
    thrift: f64,
    /// Each with the share of its range that the nearest eye is at.
    wanted: Vec<(f64, Arc<Order>)>,
    paths: Vec<(Segment, f64)>,
}

impl FilePager {
    /// It does nothing until a model with paged levels is spawned.
    pub fn new(world: &mut World) -> Self {
        let (models, orders, lineages, shared, wanted, paths) = Default::default();
        let (new, poses) = (world.query_filtered(), SystemState::new(world));
        Self { models, new, poses, orders, lineages, shared, thrift: 1.0, wanted, paths }
    }

    /// Whether there is any such model.
    pub fn is_in_use(&self) -> bool {
        !self.models.0.read().is_empty()
    }

    /// What the files that it holds take on the GPU.
    pub fn bytes(&self) -> u64 {
        self.shared.bytes.load(Ordering::Relaxed)
    }

    /// Takes on the models that have been spawned, and lets go of those that have been despawned.
    pub fn follow(&mut self, world: &mut World) {
        let mut models = self.models.0.write();
        models.retain(|it| world.entities().contains(it.root));
        while let Some(owner) = self.new.iter(world).next() {
            let mut entity = world.entity_mut(owner);
            let Some(model) = entity.remove::<HasPagedLevels>().get::<ModelNodes>() else { continue };
            let ((root, nodes), data) = (model.tree(), model.data().clone());
            let levels = data.paged_levels().iter().map(|_| Level::default()).collect();
            let (nodes, lineage) = (nodes.to_vec(), self.lineages.remove(&owner).unwrap_or_default());
            let mut placed = Placed { root, nodes, data, file_from_world: DAffine3::NAN, levels, lineage };
            (0..placed.levels.len()).for_each(|at| placed.set_shown(at, false, world));
            locate(&mut placed, &mut self.poses, world);
            models.push(placed);
            world.resource_mut::<QuerySources>().paged_files = Some(self.models.clone());
        }
    }

    /// Shows what has arrived, drops what is out of range, and sends for the nearest of what is in range. True if
    /// any is still to come. A caller that `waits` is given all that has arrived, however long that takes.
    pub fn update(&mut self, world: &mut World, viewers: &Viewers, budget_bytes: u64, waits: bool) -> bool {
        if !self.is_in_use() {
            return false;
        }
        let (models, &Frame { time_s, delta_s, .. }) = (self.models.clone(), world.resource());
        let mut update =
            Update { world, nodes_left: if waits { usize::MAX } else { NODES_A_FRAME }, is_busy: false };
        for placed in models.0.write().iter_mut() {
            locate(placed, &mut self.poses, update.world);
            // Ranges are in the world's metres, whatever the model's scale.
            let scale = placed.file_from_world.matrix3.x_axis.length();
            self.paths.clear();
            self.paths.extend(
                viewers.paths().map(|(path, by)| (path.transformed(&placed.file_from_world), by * scale)),
            );
            for at in 0..placed.levels.len() {
                let (plan, level) = (&placed.data.paged_levels()[at], &mut placed.levels[at]);
                if std::mem::take(level.is_queried.get_mut()) {
                    level.kept_until_s = time_s + KEPT_S;
                }
                let squared =
                    self.paths.iter().map(|(path, by)| path.distance_squared(plan.centre) / (by * by));
                let share = match level.kept_until_s > time_s || plan.far_m == f64::INFINITY {
                    true => 0.0,
                    false => squared.fold(f64::INFINITY, f64::min).sqrt() * self.thrift / plan.far_m,
                };
                if share < if level.orders.is_empty() { LOAD_AT } else { DROP_AT } {
                    self.bring(placed, at, share, &mut update);
                } else if !level.orders.is_empty() {
                    take_away(placed, at, &mut update);
                }
            }
        }
        let Update { world, mut is_busy, .. } = update;
        self.follow(world);
        // At a low frame rate, the loaders need more to last them until the next frame.
        let frames = if waits { 4.0 } else { (delta_s * 60.0).clamp(1.0, 16.0) };
        let jobs = self.shared.jobs.load(Ordering::Relaxed) as usize;
        let mut room = ((MOST_JOBS as f64 * frames) as usize).saturating_sub(jobs);
        if self.bytes() > budget_bytes && self.thrift < 1e6 {
            (self.thrift, room, is_busy) = (self.thrift * 1.05, 0, true);
        } else if self.bytes() < budget_bytes / 10 * 7 && !is_busy {
            self.thrift = (self.thrift / 1.02).max(1.0);
        }
        self.wanted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut assets = world.resource_mut::<Assets>();
        for (share, order) in self.wanted.drain(..) {
            if room > 0 && !order.is_started.load(Ordering::Relaxed) {
                // A level at the edge of its range is as urgent as a tile that is two pixels off.
                order.start(&mut assets, (2.0 / share.max(1e-3)) as f32);
                room -= 1;
            }
        }
        is_busy
    }

    fn order_for(&mut self, file: &Arc<PagedFile>) -> Arc<Order> {
        if self.orders.len() == self.orders.capacity() {
            self.orders.retain(|_, order| order.strong_count() > 0);
        }
        let known = self.orders.entry(Arc::as_ptr(file).addr()).or_default();
        known.upgrade().unwrap_or_else(|| {
            let order = Arc::new(Order::new(file.clone(), self.shared.clone()));
            *known = Arc::downgrade(&order);
            order
        })
    }

    /// Takes a level that is wanted as far as it can go in this frame.
    fn bring(&mut self, placed: &mut Placed, at: usize, share: f64, update: &mut Update) {
        let (plan, level) = (&placed.data.paged_levels()[at], &mut placed.levels[at]);
        if level.spawned == plan.files.len() {
            let is_queried = level.kept_until_s > update.world.resource::<Frame>().time_s;
            if is_queried && !std::mem::replace(&mut level.keeps_geometry, true) {
                keep_geometry(level);
            }
            return;
        }
        update.is_busy = true;
        if level.orders.is_empty() {
            level.orders.extend(plan.files.iter().map(|it| self.order_for(&it.1)));
        }
        level.ready += level.orders[level.ready..].iter().take_while(|it| it.is_ready()).count();
        if level.ready < plan.files.len() {
            let unstarted =
                level.orders[level.ready..].iter().filter(|it| !it.is_started.load(Ordering::Relaxed));
            return self.wanted.extend(unstarted.take(MOST_JOBS).map(|it| (share, it.clone())));
        }
        while level.spawned < plan.files.len() && update.nodes_left > 0 {
            let (owner, order) = (placed.nodes[plan.files[level.spawned].0], &level.orders[level.spawned]);
            level.spawned += 1;
            if placed.lineage.iter().any(|it| Arc::ptr_eq(it, &order.file)) {
                if self.shared.faulty.lock().insert(order.file.path.clone()) {
                    log::warn!(
                        "{}: it refers to itself by way of other files; remove a reference",
                        order.file.path.display()
                    );
                }
            } else if let Some(data) = order.data().filter(|_| update.world.entities().contains(owner)) {
                update.nodes_left = update.nodes_left.saturating_sub(data.nodes().len() + 1);
                ModelNodes::spawn(&mut update.world.commands(), owner, data);
                update.world.flush();
                if update.world.get::<ModelNodes>(owner).is_some_and(|it| it.duration_s().is_some()) {
                    update.world.entity_mut(owner).insert(Animation::all());
                }
                if !data.paged_levels().is_empty() {
                    self.lineages
                        .insert(owner, placed.lineage.iter().chain([&order.file]).cloned().collect());
                }
            }
        }
        // If nothing of it could be read, the coarser level stays.
        if level.spawned == plan.files.len() && level.orders.iter().any(|it| it.data().is_some()) {
            placed.set_shown(at, true, update.world);
        }
    }
}

fn locate(placed: &mut Placed, poses: &mut SystemState<WorldPoses<'static, 'static>>, world: &World) {
    let pose = poses.get(world).ok().and_then(|it| it.get(placed.root));
    placed.file_from_world = pose.map_or(DAffine3::NAN, |it| it.to_affine().inverse());
}

fn keep_geometry(level: &Level) {
    let nodes = level.orders.iter().filter_map(|it| it.data()).flat_map(|data| data.nodes());
    nodes.filter_map(|it| it.drawable.as_ref()).for_each(|(mesh, _)| mesh.keep_geometry());
}

/// Takes a level that is no longer wanted as far as it can go in this frame.
fn take_away(placed: &mut Placed, at: usize, update: &mut Update) {
    if placed.levels[at].is_shown {
        placed.set_shown(at, false, update.world);
    }
    let (plan, level) = (&placed.data.paged_levels()[at], &mut placed.levels[at]);
    while level.spawned > 0 && update.nodes_left > 0 {
        level.spawned -= 1;
        let owner = placed.nodes[plan.files[level.spawned].0];
        let (entities, mut commands) = update.world.entities_and_commands();
        if let Some(nodes) = entities.get(owner).ok().and_then(|it| it.get::<ModelNodes>()) {
            update.nodes_left = update.nodes_left.saturating_sub(nodes.tree().1.len() + 1);
            nodes.despawn(&mut commands, owner);
        }
        update.world.flush();
    }
    if level.spawned == 0 {
        level.orders.clear();
        (level.ready, level.keeps_geometry) = (0, false);
    }
}
