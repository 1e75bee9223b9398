//! The assets that are never evicted: materials, shaders, targets, streams and paged textures.

use std::path::PathBuf;
use std::sync::Arc;

use eyepoint_render::{Ring, SLOTS, Upload};
use eyepoint_scenegraph::{
    AssetId, Content, FrameLayout, FrameQueue, NewAsset, ShaderText, Status, TextureShape, VideoOptions,
};
use rustc_hash::FxHashMap;

use super::gpus::Gpus;
use super::load::LoadSetup;
use super::pager::Pager;
use super::{Budget, Event, Message};
use crate::{survive, video};

/// A paged texture's atlas takes up to this fraction of what the other fixtures leave of the budget.
const ATLASES_A_BUDGET: u64 = 4;

#[derive(Default)]
pub(super) struct PermanentAssets {
    pub statuses: FxHashMap<AssetId, Arc<Status>>,
    /// By material.
    pub textures: FxHashMap<AssetId, Vec<AssetId>>,
    pub pagers: FxHashMap<AssetId, Pager>,
    rings: FxHashMap<AssetId, Arc<Ring>>,
    target_bytes: FxHashMap<AssetId, u64>,
    /// What was sent, to be sent again after a loss.
    shaders: FxHashMap<AssetId, Arc<ShaderText>>,
    uploads: FxHashMap<AssetId, Upload>,
}

impl PermanentAssets {
    pub fn add(&mut self, new: NewAsset, budget: &Budget, gpus: &mut Gpus, setup: &LoadSetup) {
        let NewAsset { id, status, content, .. } = new;
        self.statuses.insert(id, status.clone());
        let upload = match content {
            Content::Material(info) => {
                self.textures.insert(id, info.textures().collect());
                Upload::Material(id, info)
            }
            Content::Shader(text) => {
                return gpus.compile(id, self.shaders.entry(id).or_insert(Arc::new(text)).clone());
            }
            Content::Target(shape) => {
                // Each window writes one image while it reads another.
                self.target_bytes.insert(id, (2 * budget.windows * with_mipmaps(&shape)) as u64);
                Upload::Target(id, shape)
            }
            Content::Stream(queue) => {
                Upload::Stream(id, self.rings.entry(id).or_insert(Ring::of(&queue)).clone())
            }
            Content::Video(queue, path, options) => {
                let ring = Ring::of(&queue);
                start_video(ring.clone(), path, options, budget.max_texture_px, status, setup.clone());
                Upload::Stream(id, self.rings.entry(id).or_insert(ring).clone())
            }
            Content::Paged(bricks) => {
                let share_bytes = budget.gpu_bytes.saturating_sub(self.bytes()) / ATLASES_A_BUDGET;
                self.pagers.insert(id, Pager::new(id, bricks, share_bytes, budget.max_3d_px, gpus));
                return;
            }
            _ => unreachable!("meshes and still textures have records"),
        };
        gpus.send(self.uploads.entry(id).or_insert(upload).clone(), Some(id), 0, 0);
    }

    /// For GPUs that hold nothing any more. Shaders go before the materials that name them.
    pub fn send_again(&mut self, budget: &Budget, gpus: &mut Gpus) {
        self.shaders.iter().for_each(|(&id, text)| gpus.compile(id, text.clone()));
        self.uploads.iter().for_each(|(&id, upload)| gpus.send(upload.clone(), Some(id), 0, 0));
        for (&id, pager) in &mut self.pagers {
            *pager = Pager::new(id, pager.bricks.clone(), pager.atlas_bytes, budget.max_3d_px, gpus);
        }
    }

    pub fn release(&mut self, id: AssetId) {
        self.statuses.remove(&id);
        self.textures.remove(&id);
        self.pagers.remove(&id);
        self.shaders.remove(&id);
        self.uploads.remove(&id);
        self.target_bytes.remove(&id);
        self.rings.remove(&id).inspect(|ring| ring.close());
    }

    /// What they take of the GPU's budget.
    pub fn bytes(&self) -> u64 {
        let slot_bytes = |layout: &FrameLayout| match layout {
            FrameLayout::Yuv(video) => layout.bytes() + video.size_px.element_product() as usize * 16 / 3,
            // A pixel buffer, and what it is copied to.
            FrameLayout::Texture(shape) => shape.bytes() + with_mipmaps(shape),
            _ => 2 * layout.bytes(),
        };
        let streams = self
            .rings
            .values()
            .filter_map(|ring| ring.layout.get())
            .map(|layout| (SLOTS * slot_bytes(layout)) as u64);
        streams
            .chain(self.target_bytes.values().copied())
            .chain(self.pagers.values().map(|it| it.atlas_bytes))
            .sum()
    }
}

fn with_mipmaps(shape: &TextureShape) -> usize {
    shape.bytes() + if shape.mipmaps { shape.bytes() / 3 } else { 0 }
}

/// The thread ends with the video, or when its ring is closed.
fn start_video(
    ring: Arc<Ring>,
    path: PathBuf,
    options: VideoOptions,
    most_px: u32,
    status: Arc<Status>,
    LoadSetup { loaders, results: home, .. }: LoadSetup,
) {
    let (own_ring, own_home, name) = (ring.clone(), home.clone(), path.display().to_string());
    let play = move || {
        if let Err(why) = survive(|| {
            video::play(&loaders, &ring, &path, options, most_px, || Message::post(&home, Event::Resized))
        }) {
            let why = status.error.get_or_init(|| format!("{}: {why}", path.display()));
            Message::post(&home, Event::Fault(why.clone()));
            video::show_placeholder(&ring);
        }
        ring.end();
    };
    if let Err(cause) = std::thread::Builder::new().name("video".into()).spawn(play) {
        Message::post(&own_home, Event::Fault(format!("{name}: cannot start its decoder: {cause}")));
        own_ring.end();
    }
}
