//! The scene as it travels from a master to its nodes.
//!
//! A replica node is sent the entities that changed, and commits and culls for itself. A remote-draw
//! node is sent display lists. All that is read here is checked as far as cull and GL need it to be.

mod entities;
mod journal;
mod listing;
mod lists;
mod mirror;
mod sets;
mod sound;
#[cfg(test)]
mod tests;

pub(crate) use entities::Replica;
pub(crate) use journal::{Backlog, Journal};
pub(crate) use listing::{Listing, News};
pub(crate) use lists::{ListReader, ListWriter};
pub(crate) use mirror::{Fetch, Mirror, Payload, Want};
pub(crate) use sets::SetWriter;
pub(crate) use sound::Sound;
