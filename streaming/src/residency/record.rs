//! What is known of one mesh or still texture: the things that can be evicted.

use std::sync::Arc;

use eyepoint_render::Upload;
use eyepoint_scenegraph::{AssetId, Bounds, Content, Image, Origin, PackedMesh, Presence, Status};

/// A texture keeps a copy of at most this size on the GPU, so that there is always something to draw.
const FLOOR_BYTES: u64 = 32 << 10;
/// A texture larger than this comes up in stages, each sixteen times the last.
const ONE_STAGE_BYTES: u64 = 2 << 20;

/// An asset as the GPU takes it.
#[derive(Clone)]
pub enum Data {
    /// A mesh.
    Mesh(Arc<PackedMesh>),
    /// A still texture.
    Image(Arc<Image>),
}

impl Data {
    /// `None` for anything but a mesh or a still texture.
    pub fn of(content: Content) -> Option<Self> {
        Some(match content {
            Content::Mesh(data) => Self::Mesh(Arc::new(PackedMesh::new(data))),
            Content::Packed(mesh) => Self::Mesh(Arc::new(mesh)),
            Content::Texture(data) => Self::Image(Arc::new(Image::new(data))),
            Content::Image(image) => Self::Image(Arc::new(image)),
            _ => return None,
        })
    }

    pub(super) fn upload(&self, id: AssetId, level: usize) -> Upload {
        match self {
            Self::Mesh(mesh) => Upload::Mesh(id, mesh.clone()),
            Self::Image(image) => Upload::Texture(id, image.clone(), level),
        }
    }
}

/// An asset's sizes. A mesh has one level.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Shape {
    /// By level: its bytes with all coarser ones. Empty until a texture has been read.
    pub bytes_from: Vec<u64>,
    /// The finest level that the GPU can hold.
    pub finest: usize,
    /// A texture's level that is never evicted, and the longest side of its level 0.
    pub floor: Option<(usize, u32)>,
    pub bounds: Option<Bounds>,
}

impl Shape {
    pub fn of(data: &Data, max_texture_px: u32) -> Self {
        let image = match data {
            Data::Mesh(mesh) => {
                return Self {
                    bytes_from: vec![mesh.bytes() as u64],
                    bounds: Some(mesh.bounds()),
                    ..Self::default()
                };
            }
            Data::Image(image) => image,
        };
        let levels = 0..image.levels.len();
        let bytes_from: Vec<u64> = levels
            .clone()
            .map(|level| image.levels[level..].iter().map(|it| it.len() as u64).sum())
            .collect();
        let first = |test: &dyn Fn(usize) -> bool| {
            levels.clone().find(|&level| test(level)).unwrap_or(levels.end - 1)
        };
        let finest = first(&|level| image.size_of(level).max_element() <= max_texture_px);
        let floor = first(&|level| level >= finest && bytes_from[level] <= FLOOR_BYTES);
        Self { bytes_from, finest, floor: Some((floor, image.size_px.max_element())), bounds: None }
    }

    /// The level that is left when it is evicted.
    pub fn least(&self) -> Option<usize> {
        self.floor.map(|(level, _)| level)
    }

    /// GPU memory with this level up.
    pub fn cost(&self, level: Option<usize>) -> u64 {
        let bytes = |level: Option<usize>| level.map_or(0, |level| self.bytes_from[level]);
        bytes(level) + if level == self.least() { 0 } else { bytes(self.least()) }
    }
}

/// What a record needs next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Move {
    Read,
    Upload(usize),
    Evict,
}

pub(super) struct Record {
    pub status: Arc<Status>,
    pub origin: Origin,
    pub shape: Shape,
    pub data: Option<Data>,
    /// The level that has been sent to the GPUs, what it takes there, and the level that is wanted.
    pub held: Option<usize>,
    pub gpu_bytes: u64,
    pub wanted: Option<usize>,
    /// Whether a loader or an upload actor has work of it in hand.
    pub is_busy: bool,
    /// Whether it is wanted whole although unseen, as a new asset is.
    pub is_preloading: bool,
    pub is_pinned: bool,
    pub keeps_geometry: bool,
    /// How many pixels it spans now, or 0; and the round in which it was last seen or asked for.
    pub need_px: f32,
    pub wanted_in: u64,
    /// If it is of a tile: how urgent that was, which orders uploads until it is in view.
    pub tile_urgency: Option<f32>,
}

impl Record {
    pub fn new(status: Arc<Status>, origin: Origin, round: u64) -> Self {
        Self {
            status,
            origin,
            shape: Shape::default(),
            data: None,
            held: None,
            gpu_bytes: 0,
            wanted: None,
            is_busy: false,
            is_preloading: true,
            is_pinned: false,
            keeps_geometry: false,
            need_px: 0.0,
            wanted_in: round,
            tile_urgency: None,
        }
    }

    pub fn is_read(&self) -> bool {
        !self.shape.bytes_from.is_empty()
    }

    /// The finest level, once it is known.
    pub fn whole(&self) -> Option<usize> {
        self.is_read().then_some(self.shape.finest)
    }

    pub fn ram_bytes(&self) -> u64 {
        let geometry = self.status.shape.get().map_or(0, |it| it.bytes());
        geometry as u64 + self.data.as_ref().map_or(0, |_| self.shape.bytes_from[0])
    }

    pub fn presence(&self) -> Presence {
        match self.held {
            None => Presence::Absent,
            held if held == self.whole() => Presence::Whole,
            _ => Presence::Coarse,
        }
    }

    pub fn next_move(&self) -> Option<Move> {
        let lacks_geometry = self.keeps_geometry && self.status.shape.get().is_none();
        let level = match (self.held, self.wanted) {
            _ if !self.is_read() => return Some(Move::Read),
            (held, wanted) if held == wanted => return lacks_geometry.then_some(Move::Read),
            (Some(_), wanted) if wanted == self.shape.least() => return Some(Move::Evict),
            (None, wanted) => self.shape.least().or(wanted)?,
            (Some(held), wanted) => {
                let (wanted, most) = (wanted?, ONE_STAGE_BYTES.max(self.shape.bytes_from[held] * 17));
                (wanted..held).find(|&level| self.shape.bytes_from[level] <= most).unwrap_or(wanted)
            }
        };
        Some(if self.data.is_some() { Move::Upload(level) } else { Move::Read })
    }

    /// Screen pixels for each texel of a level. A mesh outranks any texture, since it has no stand-in.
    pub fn worth(&self, level: usize) -> f32 {
        let need_px = if self.is_pinned { 1e20 } else { self.need_px };
        self.shape.floor.map_or(need_px * 1e9, |(_, side_px)| need_px / (side_px >> level).max(1) as f32)
    }

    pub fn must_shrink(&self) -> bool {
        self.held.is_some_and(|held| self.wanted.is_none_or(|wanted| wanted > held))
    }

    /// The higher goes first: making room, then what lets something be drawn at all, then detail.
    pub fn urgency(&self) -> (u8, u32, u32) {
        let worth = self.worth(self.held.unwrap_or(0)).to_bits();
        let of_tile = self.tile_urgency.unwrap_or(f32::INFINITY).to_bits();
        match self.held {
            _ if self.must_shrink() => (3, 0, 0),
            None if self.shape.floor.is_some() => (2, worth, of_tile),
            _ => (1, worth, of_tile),
        }
    }
}
