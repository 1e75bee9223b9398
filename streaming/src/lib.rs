//! Eyepoint's decoders, and the actors that move data to and from the GPU.
//!
//! This crate is internal; programs use `eyepoint`. It opens no windows and makes no GL calls of
//! its own. Each actor is a value that the runtime drives on a thread that it started; only a video
//! gets a thread from here.
//!
//! ```text
//! host ─► residency ─► shaders ─► upload ─► (table) ─► draw ─► readback ─► consumer
//!           ▲   ▼                   ▲
//!          loaders               streams, videos
//! ```

#[path = "../formats/src/calibration/mod.rs"]
pub mod calibration;
mod files;
#[path = "../formats/src/gltf/mod.rs"]
mod gltf;
#[path = "../formats/src/gzip.rs"]
mod gzip;
#[path = "../formats/src/image_file.rs"]
mod image_file;
#[path = "../formats/src/large_image.rs"]
mod large_image;
mod named_files;
mod output_path;
#[path = "../formats/src/pyramid.rs"]
mod pyramid;
mod readback;
mod residency;
mod status;
#[path = "../../runtime/world/src/terrain/mod.rs"]
mod terrain;
#[path = "../formats/src/tileset/mod.rs"]
mod tileset;
mod upload;
mod video;
#[path = "../formats/src/volume/mod.rs"]
mod volume;
mod whole_file;

pub use files::{Facts, FileKind, extension_of, read_model};
use files::{open_plain_file, read_plain_file};
pub use gltf::ModelFacts;
pub use named_files::named_files;
pub use output_path::{folder_of, is_stream, numbered_names, open_in_place, real_path, vacant_name};
pub use readback::{
    Author, Picture, ReadRequest, Readback, ReadbackActor, ReadbackSender, Room, Ticket, VideoWriter,
    WhenSlow, author_of_png, save_png,
};
pub use residency::{
    Budget, Data, LOADERS, LoadJob, Message, Receipt, ResidencyActor, ResidencyParts, ResidencyStatus,
};
pub use status::Streaming;
pub use terrain::{Quadtree, Terrain, TerrainFacts, read_geoid};
pub use tileset::{PlacedTileset, Tileset, TilesetFacts};
pub use upload::{GpuRequest, GpuTable, Pace, ShaderActor, UploadActor, UploadParts, UploadRequest};
pub use whole_file::{WholeFile, cannot_write};
