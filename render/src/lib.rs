//! Every OpenGL call in Eyepoint: the device, shaders, uploads, passes and readback.
//!
//! This crate is internal; programs use `eyepoint`. It has no ECS, reads no files and starts no
//! threads. Each of [`Uploader`], [`Renderer`] and [`Reader`] owns a [`Device`] on its own thread,
//! and all of them share one GL share group.
//!
//! All `unsafe` GL calls rest on the invariant of [`Device::new`]: the context is current on the
//! calling thread. Each block states what more it needs.

mod device;
mod draw;
mod passes;
mod program;
mod readback;
mod resident;
mod upload;

pub use device::{Capabilities, Device, Fence, RenderError};
pub use draw::{DrawCounts, Renderer, Viewport, WindowSetup};
pub use readback::{Picture, Reader, Snapshot};
pub use resident::Resident;
pub use upload::{Retired, Uploader};
