//! A node's copies of its master's assets, under the master's ids.

use std::sync::Arc;
use std::time::{Duration, Instant};

use eyepoint_render::Ring;
use eyepoint_scenegraph::{
    AssetId, Assets, Bounds, BrickKey, BrickLayout, Bricks, Content, ForeignAsset, ForeignAssets,
    FrameLayout, FrameQueue, Image, Material, Mesh, Origin, Pacing, PackedMesh, Pin, Presence,
};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Listing, News, Sound};

/// A texture that is still coarse after this long is short of room, and is waited for no more.
const TIME_TO_SHARPEN: Duration = Duration::from_secs(1);

/// Something that a node fetches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Want {
    /// A [`Payload`].
    Bulk(AssetId),
    /// The texels of one brick.
    Brick(AssetId, BrickKey),
}

/// Gives the bytes on a loader's thread, or `None` if the master has them no longer.
pub type Fetch = Arc<dyn Fn(Want) -> Option<Vec<u8>> + Send + Sync>;

/// The bulk of an asset.
#[derive(Debug, Serialize, Deserialize)]
pub enum Payload<M = PackedMesh, I = Image> {
    /// Of a mesh.
    Mesh(M),
    /// Of a still texture.
    Image(I),
}

impl Payload {
    /// It is checked as far as GL's safety needs.
    pub fn read(bytes: &[u8]) -> Result<Content, String> {
        match postcard::from_bytes::<Self>(bytes) {
            Ok(Self::Mesh(mesh)) if mesh.is_sound() => Ok(Content::Packed(mesh)),
            Ok(Self::Image(image)) if image.is_sound() => Ok(Content::Image(image)),
            _ => Err("the master sent a mesh or texture that is not valid".into()),
        }
    }
}

struct FetchedBricks(AssetId, BrickLayout, Fetch);

impl Bricks for FetchedBricks {
    fn layout(&self) -> BrickLayout {
        self.1
    }

    fn read(&self, key: BrickKey) -> Result<Vec<u8>, String> {
        let texels = self.2(Want::Brick(self.0, key)).unwrap_or_else(|| vec![0; self.1.brick_bytes()]);
        Some(texels)
            .filter(|it| it.len() == self.1.brick_bytes())
            .ok_or_else(|| "the master sent a brick of the wrong size".into())
    }
}

/// Keeps each asset until the master releases it, whatever handles there are.
pub struct Mirror {
    store: ForeignAssets,
    assets: FxHashMap<AssetId, ForeignAsset>,
    streams: FxHashMap<AssetId, Arc<Ring>>,
    /// By the master's number.
    pins: FxHashMap<u64, Pin>,
    /// Those that the master has not been told are here, each with since when it has been drawable.
    awaited: Vec<(AssetId, Option<Instant>)>,
    fetch: Fetch,
}

impl Mirror {
    /// With no assets. It must be used on the app thread.
    pub fn new(store: &Assets, fetch: Fetch) -> Self {
        let (assets, streams, pins, awaited) = Default::default();
        Self { store: ForeignAssets::new(store), assets, streams, pins, awaited, fetch }
    }

    /// An error says what is wrong with the news.
    pub fn hear(&mut self, news: News) -> Result<(), &'static str> {
        match news {
            News::Add(id, listing) => self.add(id, listing)?,
            News::Release(id) => drop((self.assets.remove(&id), self.streams.remove(&id))),
            News::Pin(number, ids) => {
                drop(self.pins.insert(number, self.store.pin(ids).ok_or("a pin's ids run backwards")?))
            }
            News::Unpin(number) => drop(self.pins.remove(&number)),
        }
        Ok(())
    }

    fn add(&mut self, id: AssetId, listing: Listing) -> Result<(), &'static str> {
        const TAKEN: &str = "an asset's id is taken";
        if self.assets.contains_key(&id) {
            return Err(TAKEN);
        }
        let (fetch, add) = (self.fetch.clone(), |content| self.store.add(id, content, Origin::App));
        let asset = match listing {
            Listing::Bulk => {
                let read = move || {
                    fetch(Want::Bulk(id))
                        .map_or_else(|| Ok(Content::Image(Image::placeholder())), |it| Payload::read(&it))
                };
                self.store.add(id, Content::Unread, Origin::Remade(Arc::new(read)))
            }
            Listing::Material(record) => self.store.add_material(id, &record, |id| self.assets.get(&id)),
            Listing::Shader(text) => add(Content::Shader(text)),
            Listing::Target(shape) if shape.is_sound() && !shape.is_3d => add(Content::Target(shape)),
            Listing::Stream(layout) if layout.is_none_or(|it| it.is_sound()) => {
                let ring = Ring::new(layout, Pacing::EveryFrame, std::thread::current());
                ring.end();
                self.streams.insert(id, ring.clone());
                add(Content::Stream(ring))
            }
            Listing::Paged(layout) if layout.is_sound() => {
                add(Content::Paged(Arc::new(FetchedBricks(id, layout, fetch))))
            }
            _ => return Err("an asset's size is impossible"),
        };
        self.assets.insert(id, asset.ok_or(TAKEN)?);
        self.awaited.push((id, None));
        Ok(())
    }

    pub fn handles(
        &mut self,
        mesh: AssetId,
        bounds: Bounds,
        deforms: bool,
        material: AssetId,
    ) -> Option<(Mesh, Material)> {
        let material = self.assets.get(&material)?.material()?;
        Some((self.assets.get_mut(&mesh)?.mesh(bounds, deforms)?, material))
    }

    /// Gives a stream its next frame. `extent` is a mesh's index count.
    pub fn feed(
        &self,
        id: AssetId,
        layout: FrameLayout,
        bytes: &[u8],
        extent: u32,
    ) -> Result<(), &'static str> {
        let ring = self.streams.get(&id).ok_or("a frame is for no stream")?;
        if !(layout, bytes, extent).is_sound() || *ring.layout.get_or_init(|| layout) != layout {
            return Err("a frame does not fit its stream");
        }
        ring.send(true, extent, &mut |room| room.copy_from_slice(bytes)).map_err(|_| "a stream has no room")
    }

    /// Whether any asset has yet to be named by [`take_arrivals`](Self::take_arrivals).
    pub fn is_awaiting(&self) -> bool {
        !self.awaited.is_empty()
    }

    /// Whether an asset has had its first turn to go up.
    pub fn holds(&self, id: AssetId) -> bool {
        self.assets.get(&id).is_none_or(|it| it.status().is(Presence::Absent))
    }

    /// The assets that have come up as far as they will since the last call.
    pub fn take_arrivals(&mut self) -> Vec<AssetId> {
        let has_come = |(id, since): &mut (AssetId, Option<Instant>)| match self
            .assets
            .get(id)
            .map(ForeignAsset::status)
        {
            Some(status) if !status.is(Presence::Whole) => {
                status.is(Presence::Absent)
                    && since.get_or_insert_with(Instant::now).elapsed() > TIME_TO_SHARPEN
            }
            _ => true,
        };
        self.awaited.extract_if(.., has_come).map(|(id, _)| id).collect()
    }
}
