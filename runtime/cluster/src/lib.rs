//! One rig on several machines, and views that are composited from other windows.
//!
//! The master makes a packet for every window, as it does alone. Those of a node's windows go down that
//! node's connection as an order, and come back with the node's times in them. So the scheduler, the frame
//! lock, the records and readback treat all windows alike.
//!
//! ```text
//! master: frame loop ─► pack ─► send ══ order ══► node: apply ─► cull ─► draw ─► swap
//!         frame lock ◄─► barrier ◄═══════ ready, go ═════════════════════════╝      ║
//!         frame loop ◄─────────────────── done, pictures ═══════════════════════════╝
//!         asset server ─► serve ═════ assets, on request ══► cache ─► loaders
//! ```

mod admission;
mod asset_server;
mod compositor;
mod connection;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod keys;
mod manifest;
mod master;
mod net;
mod node;
mod pack;
mod password;
mod plugin;
mod replica;
mod secret;
mod supervisor;
mod tunnel;
mod wire;

pub use keys::make_keys;
pub use node::run_node;
pub use plugin::ClusterPlugin;
pub use supervisor::LIFELINE;
