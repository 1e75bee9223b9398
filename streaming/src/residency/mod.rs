//! The residency actor: decides what is read, what is on the GPUs and what is in RAM.
//!
//! It touches no file and no GL itself. Loaders read for it, and upload actors copy for it.

mod catalog;
mod choice;
mod gpus;
mod load;
mod loaders;
mod pager;
mod permanent;
mod record;
mod select;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::Thread;
use std::time::Duration;

use catalog::Catalog;
use eyepoint_render::Upload;
use eyepoint_scenegraph::{
    AssetChange, AssetId, Compression, Content, ModelKind, Needs, NewAsset, Origin, Presence,
};
use gpus::{Gpus, Outcome};
pub use load::{LOADERS, LoadJob};
use load::{LoadSetup, Loaded, Work};
use loaders::LoadQueue;
use parking_lot::Mutex;
use permanent::PermanentAssets;
pub use record::Data;
use rustc_hash::FxHashSet;

use crate::{GpuRequest, Loaders};

/// Each reading of a model parses all of it, so one fetches this much even if RAM is short.
const LEAST_BATCH_BYTES: u64 = 64 << 20;

/// The limits that it works within.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// For each GPU's assets.
    pub gpu_bytes: u64,
    /// For assets' data.
    pub ram_bytes: u64,
    /// The cap on uploads.
    pub bytes_a_frame: u64,
    /// The longest side of a 2D texture on every GPU.
    pub max_texture_px: u32,
    /// Likewise for 3D.
    pub max_3d_px: u32,
    /// How many windows keep copies of the targets.
    pub windows: usize,
    /// What every GPU takes.
    pub compression: Option<Compression>,
}

/// Its mailbox is unbounded, so that the frame loop never waits for it. Only asset changes can pile up there.
pub enum Message {
    /// From the frame loop.
    Change(AssetChange),
    /// From the frame loop: what a window shows. The needs that it replaces go back to be used again.
    Needs(usize, Box<Needs>),
    /// From the frame loop: a GPU has been reset, and has lost all that it held.
    Loss,
    /// From its own helpers.
    Event(Private),
}

/// Only this crate makes one.
pub struct Private(Event);

enum Event {
    Done(Outcome),
    Loaded(Loaded),
    /// An asset of a tile, with that tile's urgency. The frame loop sends a notice of it later.
    Made(Box<NewAsset>, f32),
    /// A stream's size has become known.
    Resized,
    Fault(String),
}

impl Message {
    fn post(mailbox: &flume::WeakSender<Self>, event: Event) {
        // Nobody listens once the run has ended.
        let _ = mailbox.upgrade().map(|mailbox| mailbox.send(Self::Event(Private(event))));
    }
}

/// What it tells the frame loop.
#[derive(Clone, Copy, Debug, Default)]
pub struct ResidencyStatus {
    /// How many of the frame loop's messages it had taken when it last had nothing to upload.
    pub uploaded_through: u64,
    /// Likewise, when it last had nothing at all to do.
    pub settled_through: u64,
    /// Whether it has a use for [`Message::Needs`].
    pub wants_needs: bool,
    /// Files and assets that are on their way.
    pub pending: usize,
    /// The share done of the models being read.
    pub progress: f32,
    /// Taken on each GPU.
    pub gpu_bytes: u64,
    /// What is never evicted takes this much of that.
    pub permanent_bytes: u64,
    /// What the meshes and still textures of all but tiles would take, if they were whole.
    pub untiled_bytes: u64,
    /// Taken by assets' data.
    pub ram_bytes: u64,
    /// So far.
    pub evictions: u64,
}

/// What a residency actor is made from.
pub struct ResidencyParts {
    /// Its limits.
    pub budget: Budget,
    /// Its mailbox. It ends when the frame loop drops the only strong sender.
    pub mailbox: (flume::WeakSender<Message>, flume::Receiver<Message>),
    /// Each GPU's shader actor.
    pub gpus: Vec<flume::Sender<GpuRequest>>,
    /// The loader threads.
    pub jobs: flume::Sender<LoadJob>,
    /// What they read files with.
    pub loaders: Loaders,
    /// What tile sources keep in RAM, which counts against the same budget.
    pub cached_bytes: Arc<AtomicU64>,
    /// Where it says that an asset could not be read, once for each cause.
    pub faults: flume::Sender<String>,
    /// Where used needs go back.
    pub spare_needs: flume::Sender<Box<Needs>>,
    /// Where it publishes.
    pub status: Arc<Mutex<ResidencyStatus>>,
    /// Woken when it has.
    pub app_thread: Thread,
    /// On the master of a cluster, where each mesh and still texture goes when it has been read.
    pub exports: Option<flume::Sender<(AssetId, Data)>>,
}

/// There is one for all GPUs, which hold the same assets.
pub struct ResidencyActor {
    parts: ResidencyParts,
    catalog: Catalog,
    permanent: PermanentAssets,
    gpus: Gpus,
    loaders: LoadQueue,
    /// By window.
    needs: Vec<Option<Box<Needs>>>,
    needs_are_new: bool,
    plan_is_stale: bool,
    /// Set from a loss until all that was sent before it has come back.
    must_renew: bool,
    host_messages: u64,
    said: FxHashSet<String>,
    /// Where files could not be read again, as `home_of` names it.
    lost_homes: FxHashSet<PathBuf>,
    /// Of being over the GPU's budget, and over RAM's.
    has_warned: [bool; 2],
}

impl ResidencyActor {
    /// With no assets.
    pub fn new(mut parts: ResidencyParts) -> Self {
        let home = parts.mailbox.0.clone();
        let mut catalog = Catalog::default();
        catalog.exports = parts.exports.take();
        let setup = LoadSetup {
            loaders: parts.loaders.clone(),
            compression: parts.budget.compression,
            results: home.clone(),
            has_nodes: catalog.exports.is_some(),
        };
        Self {
            catalog,
            permanent: PermanentAssets::default(),
            gpus: Gpus::new(std::mem::take(&mut parts.gpus), home, parts.budget.bytes_a_frame),
            loaders: LoadQueue::new(parts.jobs.clone(), setup),
            needs: Vec::new(),
            needs_are_new: false,
            plan_is_stale: false,
            must_renew: false,
            host_messages: 0,
            said: FxHashSet::default(),
            lost_homes: FxHashSet::default(),
            has_warned: [false; 2],
            parts,
        }
    }

    /// Runs until its mailbox closes.
    pub fn run(mut self) {
        const MOST_A_ROUND: usize = 4096;
        let mailbox = self.parts.mailbox.1.clone();
        loop {
            let first = match self.loaders.models() {
                0 => mailbox.recv().ok(),
                _ => mailbox.recv_timeout(Duration::from_millis(50)).ok(),
            };
            if mailbox.is_disconnected() {
                return;
            }
            puffin::profile_scope!("residency");
            first
                .into_iter()
                .chain(mailbox.try_iter())
                .take(MOST_A_ROUND)
                .for_each(|message| self.take(message));
            if self.must_renew && self.gpus.out == 0 {
                self.must_renew = false;
                self.gpus.renew();
                self.permanent.send_again(&self.parts.budget, &mut self.gpus);
                self.catalog.forget_uploads();
            }
            self.plan();
            let is_uploading = self.must_renew || self.dispatch();
            self.publish(is_uploading);
        }
    }

    fn take(&mut self, message: Message) {
        self.host_messages += u64::from(!matches!(message, Message::Event(_)));
        self.plan_is_stale |= !matches!(
            message,
            Message::Event(Private(Event::Done(_) | Event::Loaded(Loaded::Bricks(..) | Loaded::Job)))
        );
        match message {
            Message::Change(change) => self.change(change),
            Message::Loss => self.must_renew = true,
            Message::Needs(window, needs) => {
                self.needs.resize_with(self.needs.len().max(window + 1), || None);
                let old = self.needs[window].replace(needs);
                let _ = old.map(|old| self.parts.spare_needs.send(old));
                self.needs_are_new = true;
            }
            Message::Event(Private(Event::Done(outcome))) => self.note_done(outcome),
            Message::Event(Private(Event::Loaded(loaded))) => self.note_loaded(loaded),
            Message::Event(Private(Event::Made(new, urgency))) => self.add(*new, Some(urgency)),
            Message::Event(Private(Event::Fault(why))) => self.fault(why),
            Message::Event(Private(Event::Resized)) => {}
        }
    }

    fn change(&mut self, change: AssetChange) {
        match change {
            AssetChange::Add(new) if new.is_notice => self.catalog.note_announced(new.id),
            AssetChange::Add(new) => self.add(*new, None),
            AssetChange::Load(request) => self.loaders.waiting.push_back(*request),
            AssetChange::Job(job) => self.loaders.add_job(job),
            AssetChange::Loaded(key, fault) => {
                self.loaders.note_model_read(key);
                fault.into_iter().for_each(|why| self.fault(why));
            }
            AssetChange::Pin(number, ids) => drop(self.catalog.pins.insert(number, ids)),
            AssetChange::Unpin(number) => drop(self.catalog.pins.remove(&number)),
            AssetChange::Preload(ids) => ids.into_iter().for_each(|ids| self.catalog.preload(ids)),
            AssetChange::KeepGeometry(id) => self.catalog.keep_geometry(id),
            AssetChange::Release(id) => {
                self.permanent.release(id);
                self.gpus.cancel(id);
                self.gpus.send(Upload::Release(id), None, 0, self.catalog.remove(id));
            }
        }
    }

    /// With an urgency if it comes straight from a loader.
    fn add(&mut self, new: NewAsset, urgency: Option<f32>) {
        if let Content::Mesh(_)
        | Content::Packed(_)
        | Content::Texture(_)
        | Content::Image(_)
        | Content::Unread = new.content
        {
            self.catalog.add(new.id, new.status, new.origin, urgency);
            Data::of(new.content)
                .map(|data| self.catalog.supply(new.id, data, self.parts.budget.max_texture_px));
        } else {
            self.permanent.add(new, &self.parts.budget, &mut self.gpus, &self.loaders.setup);
        }
    }

    fn fault(&mut self, why: String) {
        if self.said.insert(why.clone()) {
            let _ = self.parts.faults.send(why);
        }
    }

    fn note_done(&mut self, outcome: Outcome) {
        self.gpus.note_done(&outcome);
        let Some(id) = outcome.id.filter(|&id| !self.catalog.note_uploaded(id)) else { return };
        self.permanent.pagers.entry(id).and_modify(|pager| pager.note_published());
        let Some(status) = self.permanent.statuses.get(&id) else { return };
        match outcome.fault {
            None => status.set(Presence::Whole),
            Some(why) => {
                status.error.get_or_init(|| why.clone());
                status.set(Presence::Absent);
                self.fault(why);
            }
        }
    }

    fn note_loaded(&mut self, loaded: Loaded) {
        self.loaders.busy -= 1;
        match loaded {
            Loaded::Job => {}
            Loaded::Bricks(id, bricks) => {
                for (key, texels) in bricks {
                    if let Some(Err(why)) =
                        self.permanent.pagers.get_mut(&id).map(|it| it.arrive(key, texels, &mut self.gpus))
                    {
                        self.fault(why);
                    }
                }
            }
            Loaded::Assets(ids, data) => {
                self.loaders.note_reread(ids[0]);
                let mut lacking = BTreeSet::from_iter(ids);
                let why = data.as_ref().err().cloned();
                for (id, data) in data.unwrap_or_default() {
                    if lacking.contains(&id)
                        && self.catalog.supply(id, data, self.parts.budget.max_texture_px)
                    {
                        lacking.remove(&id);
                    }
                }
                for id in lacking {
                    let Some(why) = self
                        .catalog
                        .origin(id)
                        .map(|origin| why.clone().unwrap_or_else(|| has_changed(origin)))
                    else {
                        continue;
                    };
                    // Files go missing by the folder or the disk, so the first speaks for its neighbours.
                    let home =
                        self.catalog.origin(id).filter(|_| self.catalog.was_read(id)).and_then(home_of);
                    self.catalog.give_up(id, &why);
                    if home.is_none_or(|home| self.lost_homes.insert(home)) {
                        self.fault(why);
                    }
                }
            }
        }
    }

    fn plan(&mut self) {
        let (needs, textures) = (self.needs.iter().flatten(), &self.permanent.textures);
        if std::mem::take(&mut self.needs_are_new) {
            self.catalog.see(needs.clone().flat_map(|it| &it.seen).flat_map(|need| {
                let parts = textures.get(&need.material).into_iter().flatten().chain([&need.mesh]);
                parts.map(|&id| (id, need.size_px))
            }));
            let time_s = needs.clone().map(|it| it.time_s).fold(0.0, f64::max);
            for (id, pager) in &mut self.permanent.pagers {
                let shows_it =
                    |material: &AssetId| textures.get(material).is_some_and(|all| all.contains(id));
                let sightings = needs.clone().flat_map(|it| &it.paged).filter(|it| shows_it(&it.material));
                pager.aim(&sightings.copied().collect::<Vec<_>>(), time_s);
            }
        }
        if std::mem::take(&mut self.plan_is_stale) {
            let (budget, fixed) = (self.parts.budget.gpu_bytes, self.permanent.bytes());
            let lacking = self.catalog.plan(budget.saturating_sub(fixed)) + fixed.saturating_sub(budget);
            if lacking > 0 && !std::mem::replace(&mut self.has_warned[0], true) {
                log::warn!(
                    "what is in view, pinned or streamed needs {} MB more than the GPU budget, so meshes may be left out; raise `gpu_budget_mb` in the rig's [transfer]",
                    lacking.div_ceil(1 << 20)
                );
            }
        }
    }

    /// Gives the GPUs and the loaders what they have room for. True if uploads are still to end.
    fn dispatch(&mut self) -> bool {
        let Budget { gpu_bytes, ram_bytes, .. } = self.parts.budget;
        let to_read = self.catalog.work(&mut self.gpus, gpu_bytes.saturating_sub(self.permanent.bytes()));
        let is_uploading = self.gpus.out > 0;
        // Data leaves RAM as it goes up. With nothing going up, waiting would free nothing.
        let cached_bytes = self.parts.cached_bytes.load(Ordering::Relaxed);
        let ram_left = ram_bytes.saturating_sub(self.catalog.ram_bytes + cached_bytes);
        let may_read =
            |loaders: &LoadQueue| loaders.have_room() && (ram_left > 0 || !is_uploading && loaders.busy == 0);
        if self.catalog.ram_bytes >= ram_bytes
            && !is_uploading
            && !std::mem::replace(&mut self.has_warned[1], true)
        {
            log::warn!(
                "data that must be kept fills the RAM budget; raise `ram_budget_mb` in the rig's [transfer], or use `add_mesh_with` and `add_texture_with`"
            );
        }
        let (seen, unseen) = to_read.split_at(to_read.iter().rposition(|it| it.1).map_or(0, |last| last + 1));
        let mut started = FxHashSet::default();
        let mut read = |wanted: &[(AssetId, bool)], catalog: &mut Catalog, loaders: &mut LoadQueue| {
            for &(first, _) in wanted {
                let Some(origin) = catalog
                    .origin(first)
                    .filter(|_| {
                        may_read(loaders) && !started.contains(&first) && !loaders.is_rereading(first)
                    })
                    .cloned()
                else {
                    continue;
                };
                // One reading of a model serves all that is wanted of it, as far as RAM allows.
                let is_sibling = |id: &AssetId| {
                    matches!(&origin, Origin::Model(source) if source.ids.contains(id)) && *id != first
                };
                let (mut ids, mut bytes) = (vec![first], catalog.begin_reading(first));
                for id in to_read.iter().map(|it| it.0).filter(is_sibling).filter(|id| !started.contains(id))
                {
                    if bytes < LEAST_BATCH_BYTES.max(ram_left / LOADERS as u64) {
                        bytes += catalog.begin_reading(id);
                        ids.push(id);
                    }
                }
                ids.sort_unstable();
                started.extend(ids.iter().copied());
                loaders.start(Work::Assets(origin, ids));
            }
        };
        read(seen, &mut self.catalog, &mut self.loaders);
        for (&id, pager) in &mut self.permanent.pagers {
            while self.loaders.have_room() && self.gpus.have_room() {
                let keys = pager.next_reads();
                if keys.is_empty() {
                    break;
                }
                self.loaders.start(Work::Bricks(id, pager.bricks.clone(), keys));
            }
            pager.publish(&mut self.gpus);
        }
        while may_read(&self.loaders) && self.loaders.start_model() {}
        while self.loaders.have_room()
            && let Some(job) = self.loaders.tiles.pop_front()
        {
            self.loaders.start(Work::Job(job));
        }
        read(unseen, &mut self.catalog, &mut self.loaders);
        self.gpus.out > 0
    }

    fn publish(&mut self, is_uploading: bool) {
        let pending = self.loaders.waiting.len()
            + self.loaders.tiles.len()
            + self.loaders.busy
            + self.gpus.out
            + self.catalog.todo.len();
        let old = *self.parts.status.lock();
        let new = ResidencyStatus {
            uploaded_through: if is_uploading { old.uploaded_through } else { self.host_messages },
            settled_through: if pending > 0 { old.settled_through } else { self.host_messages },
            wants_needs: self.catalog.is_pressed
                || !self.catalog.todo.is_empty()
                || !self.permanent.pagers.is_empty(),
            pending,
            progress: self.loaders.progress(),
            gpu_bytes: self.catalog.gpu_bytes + self.permanent.bytes(),
            permanent_bytes: self.permanent.bytes(),
            untiled_bytes: self.catalog.untiled_bytes,
            ram_bytes: self.catalog.ram_bytes,
            evictions: self.catalog.evictions,
        };
        *self.parts.status.lock() = new;
        if (new.uploaded_through, new.settled_through) != (old.uploaded_through, old.settled_through) {
            self.parts.app_thread.unpark();
        }
    }
}

/// The folder of an asset's file. All tiles count as one, since a tileset can have any number of folders.
fn home_of(origin: &Origin) -> Option<PathBuf> {
    match origin {
        Origin::Model(source) if matches!(source.kind, ModelKind::Tile(_)) => Some(PathBuf::new()),
        Origin::Model(source) => Some(crate::folder_of(&source.path).to_owned()),
        Origin::File { path, .. } => Some(crate::folder_of(path).to_owned()),
        _ => None,
    }
}

fn has_changed(origin: &Origin) -> String {
    let path = match origin {
        Origin::File { path, .. } => path,
        Origin::Model(source) if source.path.as_os_str().is_empty() => {
            return "a tile came out otherwise than when it was first loaded; its files have changed, or its source does not give the same each time".into();
        }
        Origin::Model(source) => &source.path,
        _ => return "an asset's `make` function gave another size or shape than before; it must give the same each time".into(),
    };
    format!("{}: it has changed since it was first read; load it again", path.display())
}
