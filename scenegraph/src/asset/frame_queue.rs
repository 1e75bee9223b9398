//! What a stream's handle knows of the queue that takes its frames to the GPU. The renderer has the queue.

use std::any::Any;
use std::sync::Arc;
use std::thread::Thread;

use serde::{Deserialize, Serialize};

use super::{AssetId, Assets, StreamError, TextureShape, Topology, Vertex, YuvLayout};

/// What a frame's bytes mean.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum FrameLayout {
    /// Pixels.
    Texture(TextureShape),
    /// Planes of video, which the GPU turns into colours.
    Yuv(YuvLayout),
    /// Room for so many vertices, and then for so many indices.
    #[expect(missing_docs, reason = "described on the variant")]
    Mesh { topology: Topology, vertices: usize, indices: usize },
}

impl FrameLayout {
    /// The size of one frame.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Texture(shape) => shape.bytes(),
            Self::Yuv(layout) => layout.planes().map(|(_, bytes)| bytes.end).last().unwrap_or(0),
            Self::Mesh { vertices, indices, .. } => {
                vertices * size_of::<Vertex>() + indices * size_of::<u32>()
            }
        }
    }
}

/// Which frame the frame loop shows next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pacing {
    /// The oldest.
    EveryFrame,
    /// The newest.
    LatestWins,
    /// The newest whose time has come.
    Timed,
}

/// The frame of a stream that one frame shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StreamPick {
    /// The stream.
    pub id: AssetId,
    /// Its place in the ring.
    pub slot: usize,
    /// Counts the frames sent, from 1.
    pub sequence: u64,
    /// A mesh's index count.
    pub extent: u32,
}

/// The frames of one stream or video.
pub trait FrameQueue: Any + std::fmt::Debug + Send + Sync {
    /// What its frames are. A video's is known once it has been opened.
    fn layout(&self) -> Option<FrameLayout>;
    /// A video's frames a second, once it has been opened.
    fn rate_hz(&self) -> Option<f64>;
    /// Has `fill` write a frame that is due at once, if there is room. `extent` is a mesh's index count.
    fn send(&self, may_wait: bool, extent: u32, fill: &mut dyn FnMut(&mut [u8])) -> Result<(), StreamError>;
    /// How many frames were never shown.
    fn dropped(&self) -> u64;
    /// Whether the decoder has ended, and its last frame has been shown.
    fn has_played_out(&self) -> bool;
    /// Nothing more will be shown.
    fn close(&self);
}

/// Makes a queue, given the app thread. Without a layout, a decoder feeds it.
pub type MakeFrameQueue = fn(Option<FrameLayout>, Pacing, Thread) -> Arc<dyn FrameQueue>;

/// The queue of a store that nothing draws from, as when a file is only checked.
#[derive(Debug)]
pub(super) struct Undrawn(pub Option<FrameLayout>);

impl FrameQueue for Undrawn {
    fn layout(&self) -> Option<FrameLayout> {
        self.0
    }

    fn rate_hz(&self) -> Option<f64> {
        None
    }

    fn send(&self, _: bool, _: u32, _: &mut dyn FnMut(&mut [u8])) -> Result<(), StreamError> {
        Err(StreamError::Ended)
    }

    fn dropped(&self) -> u64 {
        0
    }

    fn has_played_out(&self) -> bool {
        true
    }

    fn close(&self) {}
}

impl Assets {
    /// Says what queues its streams and videos have from now on. Until then, they take no frames.
    pub fn queue_frames_with(&mut self, make: MakeFrameQueue) {
        self.make_frame_queue = make;
    }

    pub(super) fn frame_queue(&self, layout: Option<FrameLayout>, pacing: Pacing) -> Arc<dyn FrameQueue> {
        (self.make_frame_queue)(layout, pacing, self.app_thread.clone())
    }
}
