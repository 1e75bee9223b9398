//! Textures and meshes that an app feeds, from any thread.

use std::sync::Arc;

use super::{
    AssetError, Assets, Bounds, Content, FrameLayout, FrameQueue, Mesh, MeshData, Origin, Pacing, Texture,
    TextureKind, TextureShape, Topology, Vertex,
};

/// What a stream does when frames come faster than they are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delivery {
    /// Each is shown, in order, and the sender waits for room.
    EveryFrame,
    /// The newest is shown, and those that it overtook are counted as dropped.
    LatestWins,
}

/// Why a frame was not sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StreamError {
    /// There is no room until another frame has been drawn.
    #[error("the stream is full; send again after the next frame, or from a thread that can wait")]
    Full,
    /// The run has ended.
    #[error("the stream's app has ended")]
    Ended,
    /// The frame does not fit the stream.
    #[error("{0}")]
    Unfit(String),
}

/// Feeds a 2D or 3D texture. Clones feed the same one.
///
/// All windows show the same frame of it at once. Nothing that uses it is drawn before its first.
#[derive(Clone, Debug)]
pub struct TextureStream {
    texture: Texture,
    queue: Arc<dyn FrameQueue>,
}

impl TextureStream {
    /// For materials, volumes and passes.
    pub fn texture(&self) -> Texture {
        self.texture.clone()
    }

    /// Sends a frame, waiting for room.
    ///
    /// # Errors
    /// If the length is wrong or the run has ended. On the app's own thread, which alone can make
    /// room, a full stream is an error too.
    pub fn send(&self, pixels: &[u8]) -> Result<(), StreamError> {
        match self.queue.layout().map_or(0, |layout| layout.bytes()) {
            bytes if bytes == pixels.len() => self.send_with(|room| room.copy_from_slice(pixels)),
            bytes => Err(StreamError::Unfit(format!(
                "the stream's frames are {bytes} bytes, not {}",
                pixels.len()
            ))),
        }
    }

    /// As [`send`](Self::send), but `fill` writes the frame in place, usually straight into a
    /// mapped pixel buffer. It must write every byte, and should read none.
    ///
    /// # Errors
    /// As `send`.
    pub fn send_with(&self, fill: impl FnOnce(&mut [u8])) -> Result<(), StreamError> {
        send(&*self.queue, true, 0, fill)
    }

    /// As [`send_with`](Self::send_with), but it never waits: for use in systems.
    ///
    /// # Errors
    /// If the stream is full, and then `fill` is not called; or if the run has ended.
    pub fn try_send_with(&self, fill: impl FnOnce(&mut [u8])) -> Result<(), StreamError> {
        send(&*self.queue, false, 0, fill)
    }

    /// How many frames were overtaken before they were shown.
    pub fn dropped(&self) -> u64 {
        self.queue.dropped()
    }
}

fn send(
    queue: &dyn FrameQueue,
    may_wait: bool,
    extent: u32,
    fill: impl FnOnce(&mut [u8]),
) -> Result<(), StreamError> {
    puffin::profile_scope!("send frame");
    let mut fill = Some(fill);
    queue.send(may_wait, extent, &mut |room| fill.take().into_iter().for_each(|fill| fill(room)))
}

/// Feeds a mesh that changes with time. Clones feed the same one.
#[derive(Clone, Debug)]
pub struct MeshStream {
    mesh: Mesh,
    queue: Arc<dyn FrameQueue>,
}

impl MeshStream {
    /// For entities.
    pub fn mesh(&self) -> Mesh {
        self.mesh.clone()
    }

    /// Sends a frame, waiting for room. Without normals it is not lit.
    ///
    /// # Errors
    /// If the data is not valid, or is larger than the stream or outside its bounds; and as
    /// [`TextureStream::send`].
    pub fn send(&self, data: &MeshData) -> Result<(), StreamError> {
        self.offer(data, true)
    }

    /// As [`send`](Self::send), but it never waits: for use in systems.
    ///
    /// # Errors
    /// As `send`, or if the stream is full.
    pub fn try_send(&self, data: &MeshData) -> Result<(), StreamError> {
        self.offer(data, false)
    }

    /// How many frames were overtaken before they were shown.
    pub fn dropped(&self) -> u64 {
        self.queue.dropped()
    }

    fn offer(&self, data: &MeshData, may_wait: bool) -> Result<(), StreamError> {
        let Some(FrameLayout::Mesh { topology, vertices, indices }) = self.queue.layout() else {
            unreachable!("a mesh stream is made with a mesh's layout")
        };
        let (taken, allowed) = (data.checked_bounds().map_err(StreamError::Unfit)?, self.mesh.bounds());
        if data.topology != topology || data.positions.len() > vertices || data.indices.len() > indices {
            return Err(StreamError::Unfit(format!(
                "the stream takes {topology:?} of up to {vertices} vertices and {indices} indices, not {:?} of {} and {}",
                data.topology,
                data.positions.len(),
                data.indices.len()
            )));
        }
        let reach = (taken.centre - allowed.centre).abs() + taken.half_size;
        if !data.positions.is_empty() && reach.cmpgt(allowed.half_size + allowed.radius * 1e-5).any() {
            let advice = "so it could be culled while in view; make the stream with larger ones";
            return Err(StreamError::Unfit(format!(
                "the mesh reaches outside its stream's bounds, {advice}"
            )));
        }
        send(&*self.queue, may_wait, data.indices.len() as u32, |room| {
            let (for_vertices, for_indices) = room.split_at_mut(vertices * size_of::<Vertex>());
            let places = for_vertices.chunks_exact_mut(size_of::<Vertex>()).take(data.positions.len());
            for (place, room) in places.enumerate() {
                room.copy_from_slice(bytemuck::bytes_of(&Vertex::of(data, place)));
            }
            for_indices[..size_of_val(&data.indices[..])]
                .copy_from_slice(bytemuck::cast_slice(&data.indices));
        })
    }
}

impl Assets {
    fn stream_queue(&self, layout: FrameLayout, delivery: Delivery) -> Arc<dyn FrameQueue> {
        let pacing = match delivery {
            Delivery::EveryFrame => Pacing::EveryFrame,
            Delivery::LatestWins => Pacing::LatestWins,
        };
        self.frame_queue(Some(layout), pacing)
    }

    /// Adds a texture that the app feeds.
    ///
    /// # Errors
    /// If a side is 0 or too long, or a frame is over 1 GiB.
    pub fn add_texture_stream(
        &mut self,
        shape: TextureShape,
        delivery: Delivery,
    ) -> Result<TextureStream, AssetError> {
        shape.check().map_err(AssetError)?;
        let queue = self.stream_queue(FrameLayout::Texture(shape), delivery);
        let lease = self.announce(Content::Stream(queue.clone()), Origin::App);
        Ok(TextureStream {
            texture: Texture::shaped(lease, TextureKind::Stream { is_3d: shape.is_3d }, shape),
            queue,
        })
    }

    /// Adds a mesh that the app feeds. No frame may have more vertices or indices than these, or
    /// reach outside `bounds`, by which it is culled.
    ///
    /// # Errors
    /// If a count is 0 or over 16 million, or the bounds are not finite.
    pub fn add_mesh_stream(
        &mut self,
        topology: Topology,
        vertices: usize,
        indices: usize,
        bounds: Bounds,
        delivery: Delivery,
    ) -> Result<MeshStream, AssetError> {
        const MOST: usize = 1 << 24;
        if ![vertices, indices].iter().all(|count| (1..=MOST).contains(count)) || !bounds.radius.is_finite() {
            return Err(AssetError(format!(
                "a mesh stream needs 1 to {MOST} vertices and indices, and finite bounds"
            )));
        }
        let queue = self.stream_queue(FrameLayout::Mesh { topology, vertices, indices }, delivery);
        let lease = self.announce(Content::Stream(queue.clone()), Origin::App);
        Ok(MeshStream { mesh: Mesh::new(lease, bounds, false), queue })
    }
}
