//! Takes the place of `net.rs` in a build without the `cluster` feature. No link can be opened.

use std::convert::Infallible;
use std::time::Duration;

use crate::rig::Cluster;

#[derive(Clone, Copy)]
pub(super) enum Lane {
    Heartbeat,
    Barrier,
    Frames,
    Pictures,
}

#[derive(Clone)]
pub(super) struct Net(Infallible);

pub(super) enum Watch {}

pub(super) enum Question {}

impl Question {
    pub fn bytes(&self) -> Vec<u8> {
        match *self {}
    }

    pub fn answer(self, _: Vec<u8>) {}
}

impl Net {
    pub fn open(_: &Cluster, _: Option<&str>) -> Result<Self, String> {
        Err("the rig has nodes, but this build has no `cluster` feature; build it with its default features"
            .into())
    }

    pub fn send(&self, _: &str, _: Lane, _: Vec<u8>) {}

    pub fn listen(&self, _: String, _: impl Fn(&[u8])) -> Result<(), String> {
        match self.0 {}
    }

    pub fn watch(&self, _: String, _: impl Fn()) -> Result<Watch, String> {
        match self.0 {}
    }

    pub fn serve(&self, _: String, _: impl Fn(Question)) -> Result<(), String> {
        match self.0 {}
    }

    pub fn ask(&self, _: &str, _: Vec<u8>, _: Duration, _: impl Fn() -> bool) -> Option<Vec<u8>> {
        match self.0 {}
    }

    pub fn close(&self, _: impl FnOnce()) {}
}
