//! The upload actor: one a GPU. It fills the residency table that the draw actors read.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use eyepoint_render::{Device, RenderError, Resident, Retired, Uploader};
use eyepoint_scenegraph::{AssetId, MaterialInfo, MeshData, TextureData};
use glam::UVec2;
use image::imageops::{FilterType, resize};

/// How long finished uploads wait for others to share their fence.
const BATCH_TIME: Duration = Duration::from_millis(8);

/// From the host, which keeps what does not fit in the mailbox for its next frame.
#[derive(Debug)]
pub enum UploadRequest {
    /// Make a mesh drawable.
    Mesh(AssetId, Box<MeshData>),
    /// Make a texture usable by later materials.
    Texture(AssetId, TextureData),
    /// Make a material drawable.
    Material(AssetId, Box<MaterialInfo>),
    /// No display list that is still to be drawn names this asset.
    Release(AssetId),
    /// Answered once everything sent before it is drawable.
    Barrier(flume::Sender<()>),
    /// A frame has passed, so memory that earlier ones held may be free.
    Tick,
}

/// The latest published table. The lock is held only to copy or swap the pointer.
#[derive(Clone)]
pub struct Residency(Arc<Shared>);

struct Shared {
    table: Mutex<Arc<Resident>>,
    assets_published: AtomicU64,
    bytes_sent: AtomicU64,
    shaders_compiled: AtomicU64,
}

impl Residency {
    /// Hold it until the GPU has finished with what it names.
    pub fn latest(&self) -> Arc<Resident> {
        self.0.table.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// How many meshes, textures and materials have been published, in the order that they came.
    pub fn assets_published(&self) -> u64 {
        self.0.assets_published.load(Ordering::Acquire)
    }

    /// The bytes uploaded and the shaders compiled so far.
    pub fn totals(&self) -> [u64; 2] {
        [&self.0.bytes_sent, &self.0.shaders_compiled].map(|total| total.load(Ordering::Relaxed))
    }

    fn replace(&self, table: Resident) -> Arc<Resident> {
        let table = Arc::new(table);
        std::mem::replace(&mut self.0.table.lock().unwrap_or_else(PoisonError::into_inner), table)
    }
}

/// Uploads assets, publishes them, and frees them after their last frame.
pub struct UploadActor {
    uploader: Uploader,
    residency: Residency,
    /// Oldest first: a replaced table, and the memory that it was the last to name.
    graveyard: VecDeque<(Weak<Resident>, Vec<Retired>)>,
}

impl UploadActor {
    /// Publishes a first table, with the built-in shaders.
    pub fn new(device: Device, anisotropy: f32) -> Result<Self, RenderError> {
        let mut uploader = Uploader::new(device, anisotropy)?;
        let table = Mutex::new(Arc::new(uploader.publish()?));
        let residency = Residency(Arc::new(Shared {
            table,
            assets_published: 0.into(),
            bytes_sent: 0.into(),
            shaders_compiled: 0.into(),
        }));
        Ok(Self { uploader, residency, graveyard: VecDeque::new() })
    }

    /// Where draw actors find what it has published.
    pub fn residency(&self) -> Residency {
        self.residency.clone()
    }

    /// Whether memory waits for a frame to end, so that it should be sent a `Tick` soon.
    pub fn has_memory_to_free(&self) -> bool {
        !self.graveyard.is_empty()
    }

    /// Handles as many of `requests` as make one batch, and at least one.
    pub fn handle(&mut self, requests: impl Iterator<Item = UploadRequest>) -> Result<(), RenderError> {
        puffin::profile_scope!("upload");
        let start = Instant::now();
        let (mut changed, mut added, mut retired, mut barrier) = (false, 0, Vec::new(), None);
        for request in requests {
            changed |= !matches!(request, UploadRequest::Barrier(_) | UploadRequest::Tick);
            added += u64::from(matches!(
                request,
                UploadRequest::Mesh(..) | UploadRequest::Texture(..) | UploadRequest::Material(..)
            ));
            match request {
                UploadRequest::Mesh(id, data) => self.uploader.add_mesh(id, *data)?,
                UploadRequest::Texture(id, data) => {
                    let data = shrink_to_fit(data, self.uploader.max_texture_px());
                    self.uploader.add_texture(id, &data)?;
                }
                UploadRequest::Material(id, info) => self.uploader.add_material(id, &info)?,
                UploadRequest::Release(id) => retired.extend(self.uploader.retire(id)),
                UploadRequest::Barrier(reply) => barrier = Some(reply),
                UploadRequest::Tick => {}
            }
            self.residency.0.bytes_sent.store(self.uploader.bytes_sent(), Ordering::Relaxed);
            self.residency.0.shaders_compiled.store(self.uploader.shaders_compiled(), Ordering::Relaxed);
            if barrier.is_some() || start.elapsed() > BATCH_TIME {
                break;
            }
        }
        if changed {
            let replaced = self.residency.replace(self.uploader.publish()?);
            self.residency.0.assets_published.fetch_add(added, Ordering::Release);
            self.graveyard.push_back((Arc::downgrade(&replaced), retired));
        }
        while let Some((_, memory)) = self.graveyard.pop_front_if(|(table, _)| table.strong_count() == 0) {
            memory.into_iter().for_each(|retired| self.uploader.free(retired));
        }
        if let Some(reply) = barrier {
            // The host may have given up waiting.
            let _ = reply.send(());
        }
        Ok(())
    }
}

fn shrink_to_fit(mut data: TextureData, most_px: u32) -> TextureData {
    let (old, new) = (data.size_px, data.size_px.min(UVec2::splat(most_px)));
    if new != old {
        log::warn!("a {}×{} texture is shown at {}×{}, this GPU's limit", old.x, old.y, new.x, new.y);
        let image =
            image::RgbaImage::from_raw(old.x, old.y, data.rgba).expect("its size was checked when added");
        (data.rgba, data.size_px) = (resize(&image, new.x, new.y, FilterType::Triangle).into_raw(), new);
    }
    data
}
