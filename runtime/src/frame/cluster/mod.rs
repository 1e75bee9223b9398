//! One rig on several machines.
//!
//! The master makes a packet for every window, as it does alone. Those of a node's windows go down that
//! node's line as an order, and come back with the node's times in them. So the scheduler, the frame
//! lock, the records and readback treat all windows alike.
//!
//! ```text
//! master: host ─► pack ─► send ══ order ══► node: agent ─► cull ─► draw ─► swap
//!         frame lock ◄─► barrier ◄═ ready, go ═════════════════════════╝      ║
//!         host ◄──────────────── done, pictures ══════════════════════════════╝
//!         library ─► serve ═════ assets, on request ══► cache ─► loaders
//! ```

mod admission;
mod asset_server;
mod connection;
#[cfg(any(fuzzing, test))]
pub(crate) mod fuzzing;
#[cfg(feature = "cluster")]
mod keys;
mod manifest;
mod master;
#[cfg_attr(not(feature = "cluster"), path = "no_net.rs")]
mod net;
mod node;
mod pack;
#[cfg(feature = "cluster")]
mod secret;
mod supervisor;
mod ticks;
#[cfg(feature = "cluster")]
mod tunnel;
mod wire;

pub(super) use asset_server::AssetServer;
pub(super) use master::{Master, MasterParts};
pub(super) use node::FrameAck;
pub use node::run_node;
pub(crate) use supervisor::LIFELINE;
pub(super) use ticks::Ticks;
