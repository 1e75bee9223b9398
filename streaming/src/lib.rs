//! Eyepoint's decoders, and the actors that move data to and from the GPU.
//!
//! This crate is internal; programs use `eyepoint`. It opens no windows and makes no GL calls of
//! its own. Each actor is a value whose `handle` the runtime calls on a thread that it started.

mod capture;
mod gltf;
mod upload;
mod whole_file;

pub use capture::{CaptureActor, CaptureRequest};
pub use gltf::{ModelFacts, read_model};
pub use upload::{Residency, UploadActor, UploadRequest};
pub use whole_file::WholeFile;
