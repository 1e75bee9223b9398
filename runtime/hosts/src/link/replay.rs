//! Gives a link its datagrams from a recording or a capture.

use std::path::Path;

use bevy_ecs::prelude::*;
use eyepoint_frame::Changes;

use super::Link;
use super::reception::{Reception, SAME_FRAME_S};
use super::recording::{Entry, Reader, shortened};

/// An actor's.
pub(super) type Body = Box<dyn FnOnce() -> Result<(), String> + Send>;

pub(super) struct Replay {
    entries: flume::Receiver<Entry>,
    next: Option<Entry>,
    /// If the file has nothing for this link: what it holds instead.
    pub mismatch: Option<String>,
}

impl Replay {
    /// Each link reads the file by itself. The instructor's changes go with one that `takes_changes`.
    pub fn open(
        path: &Path,
        protocol: &str,
        _link: &Link,
        takes_changes: bool,
    ) -> Result<(Self, Body), String> {
        let (name, (ahead, entries)) = (path.display().to_string(), flume::bounded(1024));
        let mismatch = |held: &str| {
            format!(
                "{name}: it holds {held} traffic, but the host here is {protocol:?}; replay it with its own scene"
            )
        };
        let warn = {
            let name = name.clone();
            move |fault: Option<String>| {
                fault.into_iter().for_each(|it| log::warn!("{name}: {it}, and is replayed as far as that"))
            }
        };
        #[cfg(feature = "captures")]
        if super::capture::is_at(path) {
            let flow = super::capture::Flow::find(path, protocol, _link)?;
            let mismatch = flow.others().map(|it| mismatch(&it));
            let (next, path) = (flow.first(), path.to_owned());
            let read = move || flow.read_on(&path, |it| ahead.send(it).is_ok()).map(warn);
            return Ok((Self { entries, next, mismatch }, Box::new(read)));
        }
        let (mut reader, wanted) = (Reader::open(path)?, shortened(protocol).to_owned());
        let next_own = move |reader: &mut Reader<_>| loop {
            match reader.next().filter(|_| reader.fault.is_none())? {
                Entry::Datagram(.., link) if reader.protocols[usize::from(link)] != wanted => {}
                Entry::Change(..) if !takes_changes => {}
                own => return Some(own),
            }
        };
        let next = next_own(&mut reader);
        let is_held = reader.protocols.iter().any(|it| it == shortened(protocol));
        let mismatch = (!is_held).then(|| mismatch(&format!("{:?}", reader.protocols.join(", "))));
        if is_held && next.is_none() && reader.fault.is_none() && reader.protocols.len() == 1 {
            log::warn!("{name}: it is empty, since no host was heard while it was recorded");
        }
        let read = move || {
            if reader.fault.is_some()
                || std::iter::from_fn(|| next_own(&mut reader)).all(|it| ahead.send(it).is_ok())
            {
                warn(reader.fault.filter(|_| takes_changes));
            }
            Ok(())
        };
        Ok((Self { entries, next, mismatch }, Box::new(read)))
    }

    pub fn deliver(&mut self, reception: &mut Reception, world: &mut World, time_s: f64, waits: bool) {
        loop {
            self.next = self
                .next
                .take()
                .or_else(|| if waits { self.entries.recv().ok() } else { self.entries.try_recv().ok() });
            match self.next.take_if(|it| it.due_s() <= time_s + SAME_FRAME_S) {
                None => break,
                Some(Entry::Change(_, text)) => world.resource_mut::<Changes>().replayed.push(text),
                Some(Entry::Datagram(times, bytes, _)) => {
                    reception.take(world, &bytes, times, "the recording");
                    reception.status.is_synchronous = times.is_synchronous;
                }
            }
        }
        reception.is_known_live = match &self.next {
            // It says nothing of the host.
            Some(Entry::Change(..)) => reception.is_known_live,
            Some(Entry::Datagram(times, ..)) => !times.ends_silence,
            None => false,
        };
    }

    pub fn has_ended(&self) -> bool {
        self.next.is_none() && self.entries.is_disconnected() && self.entries.is_empty()
    }
}
