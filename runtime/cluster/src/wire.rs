//! The messages between a master and its nodes. A change to any but the greeting needs a new `PROTOCOL`.

use eyepoint_frame::WindowState;
use eyepoint_platform::Tick;
use eyepoint_profiling::{Span, ViewRecord, WindowRecord};
use eyepoint_scenegraph::{AssetId, Compression, FrameLayout, PixelFormat, Place};
use glam::UVec2;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::replica::{News, Want};

pub(super) const PROTOCOL: u32 = 2;
pub(super) const HELLO_KEY: &str = "eyepoint/hello";
pub(super) const MOST_ORDER_BYTES: usize = 1 << 30;
/// Orders and pictures go in pieces, each of which takes one place in a lane's queue on any link.
pub(super) const PIECE_BYTES: usize = 31 << 10;
/// The most that Zenoh allows. The master must never fill a queue: if a link closes while a sender waits
/// for room on it, Zenoh stops sending on all links until that sender gives up.
pub(super) const QUEUE_PLACES: u64 = 16;
/// So it has no more of its orders' pieces on the way than this, and a node owns to them in fours.
pub(super) const MOST_PIECES_UNHEARD: u64 = QUEUE_PLACES - 2;
pub(super) const PIECES_A_RECEIPT: u64 = 4;
/// And a node asks for so much of so many assets at once. An answer's end takes a place too.
pub(super) const ASSET_PIECE_BYTES: usize = 4 * PIECE_BYTES;
pub(super) const MOST_FETCHES: usize = 3;
/// The largest window, and what LZ4 can add to it.
pub(super) const MOST_PICTURE_BYTES: usize = (1 << 30) + (8 << 20);
/// LZ4 can do no better.
const MOST_COMPRESSION: usize = 255;

/// Where one node's traffic of each kind goes.
pub(super) fn key(kind: &str, node: usize) -> String {
    format!("eyepoint/{kind}/{node}")
}

/// One end of a link. It is JSON, and later releases only add to it, so that any two can name each other.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Identity {
    pub protocol: u32,
    pub release: String,
    pub machine: String,
    pub rig_file: String,
    pub rig: String,
    /// Empty for the master.
    pub node: String,
}

/// The answer to a node's [`Identity`], also JSON.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Greeting {
    Welcome(Welcome),
    /// Another process is that node.
    Taken(String),
    Refused(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Welcome {
    /// Goes before each message, so that those of an earlier session are known.
    pub session: u32,
    pub machine: String,
    pub master_s: f64,
    pub headless: bool,
    pub fixed_step: bool,
    pub threads: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Down {
    /// More of a compressed [`Order`].
    Order {
        piece: ByteBuf,
        is_last: bool,
    },
    /// The orders up to this serial number may be swapped.
    Go(u64),
    Pong {
        asked_s: f64,
        master_s: f64,
    },
    /// The master knows of no such session.
    Dismissed,
    /// Its run has ended.
    Farewell,
}

/// Times are on the master's clock, apart from `asked_s`.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Up {
    Ping {
        asked_s: f64,
        ticks: Vec<(usize, Tick)>,
        /// Of the windows that are stalled or hidden.
        states: Vec<(usize, WindowState)>,
    },
    /// First, and whenever a window's size changes.
    NodeLayout(NodeLayout),
    Holds(Vec<AssetId>),
    /// All its windows have drawn the order with this serial number.
    Ready(u64),
    Done(Done),
    /// More of a picture's compressed bytes.
    Piece(PictureName, ByteBuf),
    /// Ends a picture, with its size and format unless it was not drawn.
    Picture(PictureName, Option<(UVec2, PixelFormat)>),
    Leaving(String),
    /// How many pieces of orders have come in this session.
    Receipt(u64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct NodeLayout {
    /// Of its windows, in the rig's order.
    pub sizes_px: Vec<UVec2>,
    pub shadows: Option<(u32, f64)>,
    pub compression: Option<Compression>,
    pub renderer: String,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Done {
    pub serial: u64,
    pub apply: Span,
    pub clock_offset_s: f64,
    pub round_trip_s: f64,
    /// Those that were drawn.
    pub windows: Vec<(usize, WindowRecord, Vec<ViewRecord>)>,
}

/// Its order's serial number, and its place among that order's reads.
pub(super) type PictureName = (u64, usize);

pub(crate) struct PackedPicture {
    pub size_px: UVec2,
    pub format: PixelFormat,
    pub compressed: Vec<u8>,
}

/// One frame, for some or all of a node's windows.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Order {
    /// Counts a session's orders from 1. Each builds on the last.
    pub serial: u64,
    pub frame: u64,
    pub time_s: f64,
    /// When cull, dispatch and swap are due.
    pub due_s: [f64; 3],
    pub is_locked: bool,
    /// Whether its pictures may not be dropped.
    pub is_held: bool,
    /// False while a snapshot is still coming in slices, and then nothing is drawn.
    pub is_whole: bool,
    pub news: Vec<News>,
    /// Assets that the master may be showing, and that this node has not said it holds.
    pub needed: Vec<AssetId>,
    /// For a replica.
    pub entities: ByteBuf,
    /// The streams that have moved on: each with its frame's layout, bytes and extent.
    pub streams: Vec<(AssetId, FrameLayout, ByteBuf, u32)>,
    pub windows: Vec<WindowOrder>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct WindowOrder {
    pub window: usize,
    /// For one that is on no screen.
    pub size_px: UVec2,
    pub reads: Vec<Place>,
    /// A [`Delta`] of its views, its lists without their objects, its work, and its panels.
    pub stamps: ByteBuf,
    /// For a remote-draw node: the news of pages, and a [`Delta`] of the lists' objects.
    pub pages: ByteBuf,
    pub objects: ByteBuf,
}

/// A node's question about an asset: its name, or with an offset, its bytes from there on.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Request(pub Want, pub Option<u64>);

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Served {
    /// The hash and length of its compressed bytes.
    Named([u8; 32], u64),
    Piece(ByteBuf),
    /// The master is still reading it.
    NotYet,
    /// The scene has no such asset.
    Gone,
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("plain data packs into memory")
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}

pub(super) fn compress(bytes: &[u8]) -> ByteBuf {
    ByteBuf::from(lz4_flex::compress_prepend_size(bytes))
}

/// It takes no memory for a size that the bytes cannot hold.
pub(super) fn decompress(bytes: &[u8], most: usize) -> Option<Vec<u8>> {
    let (size, block) = lz4_flex::block::uncompressed_size(bytes).ok()?;
    (size <= most.min(block.len() * MOST_COMPRESSION)).then(|| lz4_flex::decompress(block, size).ok())?
}

impl PackedPicture {
    pub fn unpack(&self) -> Option<Vec<u8>> {
        let bytes = (self.size_px.x as usize * self.size_px.y as usize).checked_mul(self.format.bytes())?;
        decompress(&self.compressed, bytes.min(MOST_PICTURE_BYTES))
            .filter(|it| it.len() == bytes && self.size_px.x > 0)
    }
}

/// Bytes as their difference from the last ones: zeros where they agree, and nothing if all do.
#[derive(Default)]
pub(super) struct Delta(Vec<u8>);

impl Delta {
    /// `new` must not be empty.
    pub fn encode(&mut self, new: Vec<u8>) -> ByteBuf {
        if new == self.0 {
            return ByteBuf::new();
        }
        let mut difference = std::mem::replace(&mut self.0, new);
        mix(&mut difference, &self.0);
        ByteBuf::from(difference)
    }

    pub fn decode(&mut self, difference: &[u8]) -> &[u8] {
        if !difference.is_empty() {
            mix(&mut self.0, difference);
        }
        &self.0
    }
}

fn mix(bytes: &mut Vec<u8>, other: &[u8]) {
    bytes.resize(other.len(), 0);
    bytes.iter_mut().zip(other).for_each(|(byte, other)| *byte ^= other);
}

/// Another machine's words, made safe for a log.
pub(super) fn printable(text: &str) -> String {
    text.chars().take(1000).map(|it| if it.is_control() { ' ' } else { it }).collect()
}
