//! Residency, the pager, the actors that move data to and from the GPU, and the traits of loaders and tile sources.
//!
//! This crate is internal; programs use `eyepoint`. It reads no format, opens no windows and makes no GL calls of
//! its own. Each actor is a value that the runtime drives on a thread that it started; only a video
//! gets a thread from here.
//!
//! ```text
//! host ─► residency ─► shaders ─► upload ─► (table) ─► draw ─► readback ─► consumer
//!           ▲   ▼                   ▲
//!          loaders               streams, videos
//! ```

pub mod calibration;
mod files;
mod loader;
mod paging;
mod readback;
mod residency;
mod status;
mod upload;
pub mod video;

pub use files::{cannot_write, extension_of, folder_of, open_plain_file, read_plain_file, survive};
pub use loader::{Facts, LoadError, Loadable, Loader, Loaders, TextureSettings};
pub use paging::{FilePager, HAND_OVER, Pager, Progress, Tile, TileBudget, TileSource, Viewers};
pub use readback::{
    Author, Picture, ReadRequest, Readback, ReadbackActor, ReadbackSender, Room, Ticket, VideoFile,
    VideoWriter, WhenSlow, author_of_png, write_png,
};
pub use residency::{
    Budget, Data, LOADERS, LoadJob, Message, ResidencyActor, ResidencyParts, ResidencyStatus,
};
pub use status::Streaming;
pub use upload::{GpuRequest, GpuTable, Pace, Receipt, ShaderActor, UploadActor, UploadParts, UploadRequest};
