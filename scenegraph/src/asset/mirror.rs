//! A node's copies of its master's assets, under the master's ids.

use std::sync::Arc;
use std::thread::Thread;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::lease::Lease;
use super::{
    AssetChange, AssetId, Assets, BrickKey, BrickLayout, Bricks, Content, FrameLayout, Image, Listing,
    Material, MaterialInfo, MaterialShader, Mesh, NewAsset, News, Origin, Pacing, PackedMesh, Presence, Ring,
    Shader, Status, Texture, TextureKind,
};
use crate::replica::{Look, Sound};

/// A master's ids and pins are below this, and a node's own above.
const OWN_FROM: u64 = 1 << 60;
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

enum Handle {
    /// A mesh's is made when an entity first names it, since its bounds come with that.
    Bulk(Option<Mesh>),
    Stream(Arc<Ring>, Option<Mesh>),
    Material(Material),
    Paged,
    Other,
}

/// Keeps each asset until the master releases it, whatever handles there are.
pub struct Mirror {
    assets: FxHashMap<AssetId, (Arc<Status>, Handle)>,
    pins: FxHashSet<u64>,
    /// Those that the master has not been told are here, each with since when it has been drawable.
    awaited: Vec<(AssetId, Option<Instant>)>,
    fetch: Fetch,
    changes: flume::Sender<AssetChange>,
    /// Where its handles report their ends.
    nowhere: flume::Sender<AssetChange>,
    app_thread: Thread,
}

impl Assets {
    /// Numbers what it makes from now on apart from any master's assets.
    #[doc(hidden)]
    pub fn stand_aside(&mut self) {
        (self.next_id, self.loads_started) = (OWN_FROM, OWN_FROM / super::IDS_A_LOAD);
    }
}

impl Mirror {
    /// With no assets. It sends its changes the way that `store` does.
    pub fn new(store: &Assets, fetch: Fetch) -> Self {
        let (assets, pins, awaited) = Default::default();
        Self {
            assets,
            pins,
            awaited,
            fetch,
            changes: store.changes.clone(),
            nowhere: flume::bounded(0).0,
            app_thread: store.app_thread.clone(),
        }
    }

    fn lease(&self, id: AssetId, status: &Arc<Status>) -> Lease {
        Lease { id, status: status.clone(), changes: self.nowhere.clone() }
    }

    /// An error says what is wrong with the news.
    pub fn hear(&mut self, news: News) -> Result<(), &'static str> {
        let change = match news {
            News::Add(id, listing) => Some(AssetChange::Add(Box::new(self.add(id, listing)?))),
            News::Release(id) => self.assets.remove(&id).map(|_| AssetChange::Release(id)),
            News::Pin(_, ids) if ids.iter().any(|it| it.start > it.end) => {
                return Err("a pin's ids run backwards");
            }
            News::Pin(number, ids) => {
                self.pins.insert(number | OWN_FROM).then_some(AssetChange::Pin(number | OWN_FROM, ids))
            }
            News::Unpin(number) => self.pins.take(&(number | OWN_FROM)).map(AssetChange::Unpin),
        };
        // If the run has ended, nothing needs the asset.
        let _ = change.map(|change| self.changes.send(change));
        Ok(())
    }

    fn add(&mut self, id: AssetId, listing: Listing) -> Result<NewAsset, &'static str> {
        if id.0 >= OWN_FROM || self.assets.contains_key(&id) {
            return Err("an asset's id is taken");
        }
        let (status, fetch, mut origin) = (Arc::<Status>::default(), self.fetch.clone(), Origin::App);
        let (content, handle) = match listing {
            Listing::Bulk => {
                let read = move || {
                    fetch(Want::Bulk(id))
                        .map_or_else(|| Ok(Content::Image(Image::placeholder())), |it| Payload::read(&it))
                };
                origin = Origin::Remade(Arc::new(read));
                (Content::Unread, Handle::Bulk(None))
            }
            Listing::Material(listed) => {
                let texture = |&id: &AssetId| {
                    let (status, handle) = self.assets.get(&id)?;
                    let kind =
                        if let Handle::Paged = handle { TextureKind::Paged } else { TextureKind::Still };
                    Some(Texture::new(self.lease(id, status), kind))
                };
                let shader =
                    |id| Some(MaterialShader(Shader(Arc::new(self.lease(id, &self.assets.get(&id)?.0)))));
                let data = listed.resolve(texture, shader);
                (
                    Content::Material(Box::new(MaterialInfo::new(data.clone()))),
                    Handle::Material(Material::new(self.lease(id, &status), data)),
                )
            }
            Listing::Shader(text) => (Content::Shader(text), Handle::Other),
            Listing::Target(shape) if shape.is_sound() && !shape.is_3d => {
                (Content::Target(shape), Handle::Other)
            }
            Listing::Stream(layout) if layout.is_none_or(|it| it.is_sound()) => {
                let ring = Ring::new(layout, Pacing::EveryFrame, self.app_thread.clone());
                ring.end();
                (Content::Stream(ring.clone()), Handle::Stream(ring, None))
            }
            Listing::Paged(layout) if layout.is_sound() => {
                (Content::Paged(Arc::new(FetchedBricks(id, layout, fetch))), Handle::Paged)
            }
            _ => return Err("an asset's size is impossible"),
        };
        self.assets.insert(id, (status.clone(), handle));
        self.awaited.push((id, None));
        Ok(NewAsset { id, status, content, origin })
    }

    pub(crate) fn handles(&mut self, look: &Look) -> Option<(Mesh, Material)> {
        let Handle::Material(material) = &self.assets.get(&look.material)?.1 else { return None };
        let material = material.clone();
        let (status, Handle::Bulk(mesh) | Handle::Stream(_, mesh)) = self.assets.get_mut(&look.mesh)? else {
            return None;
        };
        let lease = || Lease { id: look.mesh, status: status.clone(), changes: self.nowhere.clone() };
        Some((mesh.get_or_insert_with(|| Mesh::new(lease(), look.bounds, look.deforms)).clone(), material))
    }

    /// Gives a stream its next frame. `extent` is a mesh's index count.
    pub fn feed(
        &self,
        id: AssetId,
        layout: FrameLayout,
        bytes: &[u8],
        extent: u32,
    ) -> Result<(), &'static str> {
        let Some((_, Handle::Stream(ring, _))) = self.assets.get(&id) else {
            return Err("a frame is for no stream");
        };
        if !(layout, bytes, extent).is_sound() || *ring.layout.get_or_init(|| layout) != layout {
            return Err("a frame does not fit its stream");
        }
        let mut blank = ring.blank(true).map_err(|_| "a stream has no room")?;
        blank.bytes().copy_from_slice(bytes);
        blank.submit(f64::NEG_INFINITY..f64::INFINITY, extent);
        Ok(())
    }

    /// Whether any asset has yet to be named by [`take_arrivals`](Self::take_arrivals).
    pub fn is_awaiting(&self) -> bool {
        !self.awaited.is_empty()
    }

    /// Whether an asset has had its first turn to go up.
    pub fn holds(&self, id: AssetId) -> bool {
        self.assets.get(&id).is_none_or(|it| it.0.is(Presence::Absent))
    }

    /// The assets that have come up as far as they will since the last call.
    pub fn take_arrivals(&mut self) -> Vec<AssetId> {
        let has_come = |(id, since): &mut (AssetId, Option<Instant>)| match self.assets.get(id) {
            Some((status, _)) if !status.is(Presence::Whole) => {
                status.is(Presence::Absent)
                    && since.get_or_insert_with(Instant::now).elapsed() > TIME_TO_SHARPEN
            }
            _ => true,
        };
        self.awaited.extract_if(.., has_come).map(|(id, _)| id).collect()
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        let releases = self.assets.drain().map(|(id, _)| AssetChange::Release(id));
        releases
            .chain(self.pins.drain().map(AssetChange::Unpin))
            .for_each(|change| drop(self.changes.send(change)));
    }
}
