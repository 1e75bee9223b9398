//! The bulk of the master's assets, named by hash and kept in a temporary file for nodes to fetch.
//!
//! It holds only assets that are alive, and a request names an id and never a path.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use eyepoint_frame::{Actors, ChannelReceiver};
use eyepoint_platform::{Placement, give_way};
use eyepoint_scenegraph::{AssetId, Bricks, Content, Error, ErrorKind};
use eyepoint_streaming::Data;
use parking_lot::Mutex;
use positioned_io::{RandomAccessFile, ReadAt, WriteAt};
use range_alloc::RangeAllocator;
use rustc_hash::FxHashMap;
use serde_bytes::ByteBuf;

use super::wire::{self, ASSET_PIECE_BYTES, MOST_FETCHES, Request, Served};
use crate::replica::{Listing, Payload, Want};

#[derive(Clone)]
enum Item {
    Awaited,
    Stored([u8; 32], Range<u64>),
    Paged(Arc<dyn Bricks>),
}

struct ServedAssets {
    items: FxHashMap<AssetId, Item>,
    room: RangeAllocator<u64>,
}

pub(crate) struct AssetServer {
    served: Mutex<ServedAssets>,
    file: RandomAccessFile,
}

/// Those that one node is fetching, so that each is read once and not for every piece.
#[derive(Default)]
pub(super) struct RecentBricks(VecDeque<(Want, ByteBuf)>);

impl RecentBricks {
    fn get(&mut self, want: Want, read: impl FnOnce() -> Option<ByteBuf>) -> Option<&[u8]> {
        let kept = self.0.iter().position(|it| it.0 == want).and_then(|place| self.0.remove(place));
        self.0.truncate(MOST_FETCHES);
        self.0.push_front(kept.or_else(|| Some((want, read()?)))?);
        Some(&self.0[0].1)
    }
}

fn cannot_write(cause: impl std::fmt::Display) -> String {
    format!(
        "cannot keep assets for the nodes in {}: {cause}; set TMPDIR to a folder with room",
        std::env::temp_dir().display()
    )
}

impl AssetServer {
    /// It stores what comes through `mailbox`.
    pub fn start(mailbox: ChannelReceiver<(AssetId, Data)>, actors: &mut Actors) -> Result<Arc<Self>, Error> {
        let served = Mutex::new(ServedAssets {
            items: FxHashMap::default(),
            room: RangeAllocator::new(0..u64::MAX / 2),
        });
        let file = tempfile::tempfile().and_then(RandomAccessFile::try_new);
        let asset_server =
            Arc::new(Self { served, file: file.map_err(|it| ErrorKind::Output.error(cannot_write(it)))? });
        let own = asset_server.clone();
        actors.spawn("asset server".into(), Placement::default(), move |_| {
            give_way();
            mailbox
                .until_closed()
                .try_for_each(|(id, data)| own.store(id, &data))
                .map_err(|why| ErrorKind::Output.error(why))
        })?;
        Ok(asset_server)
    }

    pub(super) fn expect(&self, id: AssetId, content: &Content, listing: &Listing) {
        let item = match (content, listing) {
            (Content::Paged(bricks), _) => Item::Paged(bricks.clone()),
            (_, Listing::Bulk) => Item::Awaited,
            _ => return,
        };
        self.served.lock().items.insert(id, item);
    }

    pub(super) fn discard(&self, id: AssetId) {
        let mut served = self.served.lock();
        if let Some(Item::Stored(_, place)) = served.items.remove(&id) {
            served.room.free_range(place);
        }
    }

    fn item(&self, id: AssetId) -> Option<Item> {
        self.served.lock().items.get(&id).cloned()
    }

    fn store(&self, id: AssetId, data: &Data) -> Result<(), String> {
        let Some(Item::Awaited) = self.item(id) else { return Ok(()) };
        puffin::profile_scope!("store asset");
        let bytes = wire::compress(&wire::encode(&match data {
            Data::Mesh(mesh) => Payload::Mesh(&**mesh),
            Data::Image(image) => Payload::Image(&**image),
        }));
        let place = self
            .served
            .lock()
            .room
            .allocate_range(bytes.len() as u64)
            .map_err(|_| cannot_write("it is full"))?;
        (&self.file).write_all_at(place.start, &bytes).map_err(cannot_write)?;
        let (hash, mut served) = (blake3::hash(&bytes).into(), self.served.lock());
        match served.items.get_mut(&id) {
            Some(item) => *item = Item::Stored(hash, place),
            None => served.room.free_range(place),
        }
        Ok(())
    }

    /// It may read from disk. If the asset goes meanwhile, the node finds that its hash is wrong.
    pub(super) fn serve(&self, Request(want, from): Request, recent: &mut RecentBricks) -> Served {
        let (Want::Bulk(id) | Want::Brick(id, _)) = want;
        let piece = |length: u64, from: u64| {
            from.min(length)..from.saturating_add(ASSET_PIECE_BYTES as u64).min(length)
        };
        match (self.item(id), want, from) {
            (Some(Item::Awaited), ..) => Served::NotYet,
            (Some(Item::Stored(hash, place)), Want::Bulk(_), None) => {
                Served::Named(hash, place.end - place.start)
            }
            (Some(Item::Stored(_, place)), Want::Bulk(_), Some(from)) => {
                let piece = piece(place.end - place.start, from);
                let mut bytes = ByteBuf::from(vec![0; (piece.end - piece.start) as usize]);
                self.file
                    .read_exact_at(place.start + piece.start, &mut bytes)
                    .map_or(Served::Gone, |()| Served::Piece(bytes))
            }
            (Some(Item::Paged(bricks)), Want::Brick(_, key), _) if bricks.layout().has(key) => {
                let Some(bytes) = recent.get(want, || Some(wire::compress(&bricks.read(key).ok()?))) else {
                    return Served::Gone;
                };
                match from.map(|from| piece(bytes.len() as u64, from)) {
                    None => Served::Named(blake3::hash(bytes).into(), bytes.len() as u64),
                    Some(piece) => {
                        Served::Piece(ByteBuf::from(&bytes[piece.start as usize..piece.end as usize]))
                    }
                }
            }
            _ => Served::Gone,
        }
    }
}
