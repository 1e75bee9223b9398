use std::collections::VecDeque;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use eyepoint_profiling::{FrameRecord, Setup};

/// The records of the last frames, in bounded memory.
///
/// A frame's record arrives once it has been shown, which is a few Pre-Culls after its own, or once its windows have
/// been given up for it. The rig's `[recorder] seconds` says how far back the log reaches.
#[derive(Resource, Debug)]
pub struct FrameLog {
    records: VecDeque<FrameRecord>,
    /// Allocated beforehand, so that logging a frame allocates nothing.
    blanks: Vec<FrameRecord>,
    pub(super) setup: Arc<Setup>,
}

impl FrameLog {
    pub(super) fn new(capacity: usize, setup: Arc<Setup>) -> Self {
        let blanks = (0..capacity)
            .map(|_| blank_record(setup.views.len(), setup.windows.len(), setup.nodes.len()))
            .collect();
        Self { records: VecDeque::with_capacity(capacity), blanks, setup }
    }

    /// Oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &FrameRecord> + Clone {
        self.records.iter()
    }

    /// The names of a record's `views`: the rig's, and then all that the app has added. A view has zeros in a frame
    /// that did not draw it.
    pub fn view_names(&self) -> impl Iterator<Item = &str> {
        self.setup.views.iter().map(|name| &**name)
    }

    /// The names of a record's `windows`.
    pub fn window_names(&self) -> impl Iterator<Item = &str> {
        self.setup.windows.iter().map(|name| &**name)
    }

    /// The names of a record's `nodes`.
    pub fn node_names(&self) -> impl Iterator<Item = &str> {
        self.setup.nodes.iter().map(|name| &**name)
    }

    /// For a run whose views have changed.
    pub(super) fn follow(&mut self, setup: Arc<Setup>) {
        if setup.views.len() != self.setup.views.len() {
            let records = self.records.iter_mut().chain(&mut self.blanks);
            records.for_each(|record| record.views.resize(setup.views.len(), Default::default()));
        }
        self.setup = setup;
    }

    /// Takes a record, and gives back an old one to be filled again.
    pub(super) fn exchange(&mut self, record: FrameRecord) -> FrameRecord {
        let old = self.blanks.pop().or_else(|| self.records.pop_front()).unwrap_or_default();
        self.records.push_back(record);
        old
    }
}

pub(super) fn blank_record(views: usize, windows: usize, nodes: usize) -> FrameRecord {
    let mut record = FrameRecord::default();
    record.views.resize(views, Default::default());
    record.windows.resize(windows, Default::default());
    record.nodes.resize(nodes, Default::default());
    record.other_blames.reserve(windows + 1);
    record
}
