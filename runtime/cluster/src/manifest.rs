//! The master's roll of its assets: what each node has been told of, and what it still lacks.

use std::collections::BTreeMap;
use std::sync::Arc;

use eyepoint_profiling::now_s;
use eyepoint_scenegraph::{AssetChange, AssetId, Presence, Status};
use rustc_hash::FxHashMap;

use super::asset_server::AssetServer;
use crate::replica::{Listing, News};

/// An asset that the master has had for this long is shown, whoever lacks it.
const MOST_WITHHELD_S: f64 = 5.0;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Asset(AssetId),
    Pin(u64),
}

struct Awaited {
    status: Arc<Status>,
    /// One bit for each node.
    lacking: u64,
    is_withheld: bool,
    here_since_s: Option<f64>,
}

/// How far one node has been told. However long it is away, this is no larger than the manifest.
#[derive(Default)]
struct Reader {
    told: u64,
    endings: Vec<News>,
}

pub(super) struct AssetManifest {
    asset_server: Arc<AssetServer>,
    /// What is alive, in the order that it came.
    entries: BTreeMap<u64, (News, Option<Arc<Status>>)>,
    numbers: FxHashMap<Name, u64>,
    count: u64,
    readers: Vec<Option<Reader>>,
    awaited: FxHashMap<AssetId, Awaited>,
    /// The nodes that an asset must reach before the master counts it as drawable.
    pub heeded: u64,
}

impl AssetManifest {
    pub fn new(asset_server: Arc<AssetServer>, nodes: usize) -> Self {
        let (entries, numbers, awaited) = Default::default();
        Self {
            asset_server,
            entries,
            numbers,
            count: 0,
            readers: (0..nodes).map(|_| None).collect(),
            awaited,
            heeded: 0,
        }
    }

    pub fn hear(&mut self, change: &AssetChange) {
        match change {
            AssetChange::Add(new) => {
                let listing = Listing::of(&new.content);
                self.asset_server.expect(new.id, &new.content, &listing);
                self.enter(Name::Asset(new.id), News::Add(new.id, listing), Some(new.status.clone()));
                let lacking =
                    (0..).zip(&self.readers).filter(|it| it.1.is_some()).map(|(node, _)| 1 << node).sum();
                let is_withheld = lacking & self.heeded != 0;
                new.status.withhold(is_withheld);
                self.awaited.insert(
                    new.id,
                    Awaited { status: new.status.clone(), lacking, is_withheld, here_since_s: None },
                );
            }
            &AssetChange::Release(id) => {
                self.asset_server.discard(id);
                self.awaited.remove(&id);
                self.strike(Name::Asset(id), News::Release(id));
            }
            AssetChange::Pin(number, ids) => {
                self.enter(Name::Pin(*number), News::Pin(*number, ids.clone()), None)
            }
            &AssetChange::Unpin(number) => self.strike(Name::Pin(number), News::Unpin(number)),
            _ => {}
        }
    }

    fn enter(&mut self, name: Name, news: News, status: Option<Arc<Status>>) {
        self.numbers.insert(name, self.count);
        self.entries.insert(self.count, (news, status));
        self.count += 1;
    }

    fn strike(&mut self, name: Name, ending: News) {
        let Some(number) = self.numbers.remove(&name) else { return };
        self.entries.remove(&number);
        self.readers
            .iter_mut()
            .flatten()
            .filter(|it| number < it.told)
            .for_each(|it| it.endings.push(ending.clone()));
    }

    pub fn join(&mut self, node: usize) {
        self.readers[node] = Some(Reader::default());
        for entry in self.entries.values() {
            if let (News::Add(id, _), Some(status)) = entry {
                let new =
                    || Awaited { status: status.clone(), lacking: 0, is_withheld: false, here_since_s: None };
                self.awaited.entry(*id).or_insert_with(new).lacking |= 1 << node;
            }
        }
    }

    pub fn leave(&mut self, node: usize) {
        self.readers[node] = None;
        self.awaited.values_mut().for_each(|it| it.lacking &= !(1 << node));
    }

    pub fn note_held(&mut self, node: usize, id: AssetId) {
        self.awaited.entry(id).and_modify(|it| it.lacking &= !(1 << node));
    }

    /// What a node has not been told yet.
    pub fn news_for(&mut self, node: usize) -> Vec<News> {
        let Some(reader) = &mut self.readers[node] else { return Vec::new() };
        let new = self.entries.range(std::mem::replace(&mut reader.told, self.count)..);
        reader.endings.drain(..).chain(new.map(|(_, (news, _))| news.clone())).collect()
    }

    /// What a node must have before it draws, or its picture would have holes.
    pub fn needed_by(&self, node: usize) -> Vec<AssetId> {
        self.awaited
            .iter()
            .filter(|(_, it)| it.lacking >> node & 1 != 0 && it.status.is(Presence::Absent))
            .map(|it| *it.0)
            .collect()
    }

    /// Lets the master show what has reached the nodes. Returns those that it gave up waiting for.
    pub fn settle(&mut self) -> u64 {
        let (now_s, mut overdue) = (now_s(), 0);
        self.awaited.retain(|_, it| {
            let is_overdue = |it: &mut Awaited| {
                it.status.is_here(Presence::Absent)
                    && now_s - *it.here_since_s.get_or_insert(now_s) > MOST_WITHHELD_S
            };
            if it.is_withheld && (it.lacking & self.heeded == 0 || is_overdue(it)) {
                overdue |= it.lacking & self.heeded;
                it.is_withheld = false;
                it.status.withhold(false);
            }
            it.lacking != 0
        });
        overdue
    }
}
