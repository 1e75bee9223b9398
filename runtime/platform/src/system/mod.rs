//! One module for each system, which export the same names, and the parts that hold their types.

mod contexts;
mod displays;
mod interrupt;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(windows)]
mod windows;

pub use contexts::{Current, PendingContext};
pub use displays::{Displays, Opened};
pub use interrupt::Interrupt;
#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(target_os = "linux")]
use linux::{gl, signals};
#[cfg(windows)]
pub use windows::*;
#[cfg(windows)]
use windows::{gl, signals};
