//! The records of all meshes and still textures, and the sums of what they take.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use eyepoint_render::Upload;
use eyepoint_scenegraph::{AssetId, Image, Origin, PackedMesh, Status};
use rustc_hash::FxHashMap;

use super::choice::choose;
use super::gpus::Gpus;
use super::record::{Data, Move, Record, Shape};

#[derive(Default)]
pub(super) struct Catalog {
    records: BTreeMap<AssetId, Record>,
    pub pins: FxHashMap<u64, Vec<Range<AssetId>>>,
    /// Those that may need a move.
    pub todo: Vec<AssetId>,
    seen: Vec<AssetId>,
    /// Those that are to give memory up, but may first need a coarser copy to be read.
    shrinking: Vec<AssetId>,
    round: u64,
    /// On the GPU as sent; if all were whole there; and in RAM.
    pub gpu_bytes: u64,
    whole_bytes: u64,
    pub ram_bytes: u64,
    /// The part of `whole_bytes` that is not of tiles.
    pub untiled_bytes: u64,
    pub evictions: u64,
    /// Whether anything is, or must be, less than whole.
    pub is_pressed: bool,
    pub exports: Option<flume::Sender<(AssetId, Data)>>,
    /// The exports of assets that the outputs have not heard of yet, which they would throw away.
    unannounced: FxHashMap<AssetId, Option<Data>>,
}

impl Catalog {
    /// Changes a record, keeping the sums.
    fn edit<T>(&mut self, id: AssetId, change: impl FnOnce(&mut Record) -> T) -> Option<T> {
        let record = self.records.get_mut(&id)?;
        let sums = |it: &Record| {
            let whole = it.shape.cost(it.whole());
            [it.gpu_bytes, whole, it.ram_bytes(), if it.tile_urgency.is_none() { whole } else { 0 }]
        };
        let (before, outcome) = (sums(record), change(record));
        for ((sum, before), after) in
            [&mut self.gpu_bytes, &mut self.whole_bytes, &mut self.ram_bytes, &mut self.untiled_bytes]
                .into_iter()
                .zip(before)
                .zip(sums(record))
        {
            *sum = *sum - before + after;
        }
        Some(outcome)
    }

    pub fn add(&mut self, id: AssetId, status: Arc<Status>, origin: Origin, tile_urgency: Option<f32>) {
        self.records.insert(id, Record { tile_urgency, ..Record::new(status, origin, self.round) });
        self.todo.push(id);
        if tile_urgency.is_some() && self.exports.is_some() {
            self.unannounced.insert(id, None);
        }
    }

    /// The outputs have heard of a tile's asset.
    pub fn note_announced(&mut self, id: AssetId) {
        self.unannounced.remove(&id).flatten().inspect(|data| self.export(id, data));
    }

    fn export(&mut self, id: AssetId, data: &Data) {
        match self.unannounced.get_mut(&id) {
            Some(held) => *held = Some(data.clone()),
            // If that actor has failed, it says so itself.
            None => drop(self.exports.as_ref().map(|exports| exports.send((id, data.clone())))),
        }
    }

    /// Gives a record its data. False if it is not what was there before.
    pub fn supply(&mut self, id: AssetId, data: Data, max_texture_px: u32) -> bool {
        let shape = Shape::of(&data, max_texture_px);
        self.export(id, &data);
        self.todo.push(id);
        let supplied = self.edit(id, |record| {
            if !record.is_read() {
                if let Some((_, side_px)) = shape.floor.filter(|_| shape.finest > 0) {
                    log::warn!(
                        "a texture of {side_px} pixels a side is shown at {}, for this GPU's limit",
                        side_px >> shape.finest
                    );
                }
                (record.wanted, record.shape) = (Some(shape.finest), shape.clone());
            }
            record.is_busy = false;
            record.data = Some(data).filter(|_| record.shape == shape);
            record.data.is_some()
        });
        supplied.unwrap_or(true)
    }

    /// Replaces what cannot be read by a placeholder, for good.
    pub fn give_up(&mut self, id: AssetId, why: &str) {
        let data = self.edit(id, |record| {
            record.status.error.get_or_init(|| why.to_owned());
            let data = match std::mem::take(&mut record.shape).bounds {
                Some(bounds) => Data::Mesh(Arc::new(PackedMesh::placeholder(bounds))),
                None => Data::Image(Arc::new(Image::placeholder())),
            };
            (record.origin, record.held, record.wanted, record.data) = (Origin::App, None, None, None);
            data
        });
        data.map(|data| self.supply(id, data, u32::MAX));
    }

    pub fn origin(&self, id: AssetId) -> Option<&Origin> {
        self.records.get(&id).map(|record| &record.origin)
    }

    /// Whether its data has been read before.
    pub fn was_read(&self, id: AssetId) -> bool {
        self.records.get(&id).is_some_and(Record::is_read)
    }

    /// Returns the GPU memory that it held.
    pub fn remove(&mut self, id: AssetId) -> u64 {
        let blank = Record::new(Arc::default(), Origin::App, 0);
        let held = self.edit(id, |record| std::mem::replace(record, blank).gpu_bytes);
        self.records.remove(&id);
        held.unwrap_or(0)
    }

    /// For GPUs that hold nothing any more.
    pub fn forget_uploads(&mut self) {
        self.records.values_mut().for_each(|record| (record.held, record.gpu_bytes) = (None, 0));
        self.gpu_bytes = 0;
        self.todo.extend(self.records.keys());
    }

    pub fn preload(&mut self, ids: Range<AssetId>) {
        self.round += 1;
        self.records
            .range_mut(ids)
            .for_each(|(_, record)| (record.is_preloading, record.wanted_in) = (true, self.round));
    }

    pub fn keep_geometry(&mut self, id: AssetId) {
        self.records.entry(id).and_modify(|record| record.keeps_geometry = true);
        self.todo.push(id);
    }

    /// Replaces what is known of the picture's needs.
    pub fn see(&mut self, needs: impl Iterator<Item = (AssetId, f32)>) {
        self.round += 1;
        for id in self.seen.drain(..) {
            self.records.entry(id).and_modify(|record| record.need_px = 0.0);
        }
        for (id, size_px) in needs {
            if let Some(record) = self.records.get_mut(&id) {
                self.seen.extend((record.need_px == 0.0).then_some(id));
                (record.need_px, record.wanted_in) = (record.need_px.max(size_px), self.round);
            }
        }
    }

    /// Decides what is wanted, and returns the bytes that the picture needs beyond `budget`.
    pub fn plan(&mut self, budget: u64) -> u64 {
        if !self.is_pressed && self.whole_bytes <= budget {
            return 0;
        }
        if !self.is_pressed {
            // Nobody has been asking what is in view, so what is there already must stay for now.
            self.round += 1;
            self.records
                .values_mut()
                .filter(|record| !record.is_preloading)
                .for_each(|record| record.wanted_in = self.round);
        }
        self.records.values_mut().for_each(|record| record.is_pinned = false);
        for ids in self.pins.values().flatten() {
            self.records.range_mut(ids.clone()).for_each(|(_, record)| record.is_pinned = true);
        }
        let lacking = choose(&mut self.records.values_mut().collect::<Vec<_>>(), budget);
        self.is_pressed = self.records.values().any(|record| record.wanted != record.whole());
        self.todo
            .extend(self.records.iter().filter(|(_, record)| record.held != record.wanted).map(|it| *it.0));
        self.shrinking.clone_from(&self.todo);
        lacking
    }

    pub fn note_uploaded(&mut self, id: AssetId) -> bool {
        let Some(record) = self.records.get_mut(&id) else { return false };
        record.is_busy = false;
        record.status.set(record.presence());
        self.todo.push(id);
        true
    }

    /// Sends the most urgent moves that there is room for. Returns what must be read, most urgent
    /// first, each with whether it is in view.
    pub fn work(&mut self, gpus: &mut Gpus, budget: u64) -> Vec<(AssetId, bool)> {
        let mut todo = std::mem::take(&mut self.todo);
        todo.sort_unstable();
        todo.dedup();
        todo.retain(|id| self.records.get(id).is_some_and(|record| !record.is_busy));
        todo.sort_by_cached_key(|id| std::cmp::Reverse(self.records[id].urgency()));
        self.shrinking.retain(|id| self.records.get(id).is_some_and(Record::must_shrink));
        let is_shrinking = !self.shrinking.is_empty();
        let (mut to_read, mut evictions) = (Vec::new(), 0);
        todo.retain(|&id| {
            let used = self.gpu_bytes + gpus.bytes_to_free;
            let stays = self.edit(id, |record| {
                if let (Some(Data::Mesh(mesh)), true) = (&record.data, record.keeps_geometry) {
                    record.status.shape.get_or_init(|| Arc::new(eyepoint_scenegraph::Shape::of(mesh)));
                }
                match record.next_move() {
                    None => rest(record),
                    Some(Move::Read) => to_read.push((id, record.need_px > 0.0 || record.is_pinned)),
                    Some(Move::Evict) => {
                        evictions += 1;
                        send(record, id, None, gpus);
                    }
                    Some(Move::Upload(level)) => {
                        let grows = record.shape.cost(Some(level)).saturating_sub(record.gpu_bytes);
                        let waits_for_room =
                            grows > 0 && used + grows > budget && (is_shrinking || gpus.bytes_to_free > 0);
                        if gpus.have_room() && !waits_for_room {
                            send(record, id, Some(level), gpus);
                        }
                    }
                }
                !record.is_busy && record.next_move().is_some()
            });
            stays == Some(true)
        });
        (self.todo, self.evictions) = (todo, self.evictions + evictions);
        to_read
    }

    /// Marks it as being read, and returns the RAM that it will take.
    pub fn begin_reading(&mut self, id: AssetId) -> u64 {
        self.edit(id, |record| {
            record.is_busy = true;
            record.shape.bytes_from.first().copied()
        })
        .flatten()
        .unwrap_or(0)
    }
}

/// For a record that is as it is wanted.
fn rest(record: &mut Record) {
    record.status.set(record.presence());
    record.is_preloading = false;
    if !matches!(record.origin, Origin::App) {
        record.data = None;
    }
}

/// Uploads a level, or with none, evicts.
fn send(record: &mut Record, id: AssetId, level: Option<usize>, gpus: &mut Gpus) {
    let (shape, old_bytes) = (&record.shape, record.gpu_bytes);
    let freed_bytes = old_bytes.saturating_sub(shape.cost(shape.least()));
    (record.held, record.is_busy) = (level.or(shape.least()), true);
    record.gpu_bytes = shape.cost(record.held);
    match (level, &record.data) {
        (Some(level), Some(data)) => {
            gpus.send(data.upload(id, level), Some(id), shape.bytes_from[level], freed_bytes)
        }
        _ => {
            record.status.set(record.presence());
            gpus.send(Upload::Evict(id), Some(id), 0, freed_bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use eyepoint_scenegraph::{AssetChange, MeshData, asset_store};

    use super::*;
    use crate::GpuRequest;

    /// A catalog of one mesh for each urgency, with their ids.
    fn tiles(urgencies: &[f32], exports: Option<flume::Sender<(AssetId, Data)>>) -> (Catalog, Vec<AssetId>) {
        let (mut catalog, (mut assets, changes)) = (Catalog { exports, ..Catalog::default() }, asset_store());
        let add = |&urgency: &f32| {
            assets.add_mesh(MeshData::card(1.0, 1.0)).unwrap();
            let Some(AssetChange::Add(new)) = changes.drain().next() else { panic!("it was not added") };
            catalog.add(new.id, new.status, new.origin, Some(urgency));
            catalog.supply(new.id, Data::of(new.content).unwrap(), u32::MAX);
            new.id
        };
        let ids = urgencies.iter().map(add).collect();
        (catalog, ids)
    }

    #[test]
    fn the_most_urgent_tile_is_uploaded_first() {
        let ((mut catalog, ids), (gpu, requests)) = (tiles(&[2.0, 30.0, 0.5, 7.0], None), flume::unbounded());
        catalog.work(&mut Gpus::new(vec![gpu], flume::unbounded().0.downgrade(), 1 << 20), u64::MAX);
        let id_of =
            |request| if let GpuRequest::Upload(Upload::Mesh(id, _), _) = request { Some(id) } else { None };
        assert_eq!(requests.drain().filter_map(id_of).collect::<Vec<_>>(), [1, 3, 0, 2].map(|at| ids[at]));
    }

    #[test]
    fn a_tile_is_exported_only_once_the_outputs_have_heard_of_it() {
        let (exports, exported) = flume::unbounded();
        let (mut catalog, ids) = tiles(&[1.0, 1.0], Some(exports));
        assert!(exported.is_empty());
        catalog.note_announced(ids[1]);
        assert_eq!(exported.drain().map(|it| it.0).collect::<Vec<_>>(), [ids[1]]);
    }
}
