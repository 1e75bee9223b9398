//! The readbacks that are open, and the actors that write some of them to files.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use eyepoint_platform::Placement;
use eyepoint_profiling::now_s;
use eyepoint_scenegraph::{Error, ErrorKind, PassQueue, Source};
use eyepoint_streaming::{Readback, ReadbackSender, Room, WhenSlow};
use parking_lot::Mutex;

use super::actors::Actors;
use super::start_streaming::DormantReader;
use crate::output_files::Sink;
use crate::packet::Packet;

/// How the names of the actors that write pictures to files begin.
pub(super) const WRITER: &str = "readback writer";

struct Open {
    source: Source,
    when_slow: WhenSlow,
    every: u64,
    sender: Arc<ReadbackSender>,
    /// The file or folder, if it goes to one.
    path: Option<PathBuf>,
}

/// Every readback that has not ended. A window that has hung still has its tickets, which would keep them open for ever.
#[derive(Clone, Default)]
pub(super) struct OpenReadbacks(Arc<Mutex<Vec<Weak<ReadbackSender>>>>);

impl OpenReadbacks {
    fn add(&self, sender: &Arc<ReadbackSender>) {
        let mut all = self.0.lock();
        all.retain(|it| it.strong_count() > 0);
        all.push(Arc::downgrade(sender));
    }

    /// Waits until `deadline_s` for the pictures that are on their way, and then lets the consumers finish.
    pub fn close(&self, deadline_s: f64) {
        for sender in self.0.lock().drain(..).filter_map(|it| it.upgrade()) {
            while sender.in_flight() > 0 && now_s() < deadline_s {
                std::thread::sleep(Duration::from_millis(1));
            }
            sender.close();
        }
    }
}

pub(super) struct Readbacks {
    open: Vec<Open>,
    pub all: OpenReadbacks,
    dormant: Vec<DormantReader>,
    /// The window that runs the passes that no view depends on.
    pub lead: usize,
}

pub(crate) fn name_of(source: &Source) -> String {
    match source {
        Source::Window(name) | Source::View(name) => name.to_string(),
        Source::Depth(name) => format!("{name}-depth"),
        _ => "target".into(),
    }
}

impl Readbacks {
    pub fn new(dormant: Vec<DormantReader>, lead: usize) -> Self {
        Self { open: Vec::new(), all: OpenReadbacks::default(), dormant, lead }
    }

    pub fn start_readers(&mut self, actors: &mut Actors) -> Result<(), Error> {
        self.dormant.drain(..).try_for_each(|reader| reader.start(actors))
    }

    pub fn open(
        &mut self,
        source: Source,
        when_slow: WhenSlow,
        actors: &mut Actors,
    ) -> Result<Readback, Error> {
        self.start_readers(actors)?;
        let (sender, readback) = ReadbackSender::new();
        self.all.add(&sender);
        self.open.push(Open { source, when_slow, every: 1, sender, path: None });
        Ok(readback)
    }

    pub fn save(
        &mut self,
        source: Source,
        sink: Sink,
        when_slow: WhenSlow,
        display_hz: f64,
        actors: &mut Actors,
    ) -> Result<(), Error> {
        let (name, path) = (name_of(&source), sink.output.path().to_owned());
        let (every, mut writer) =
            (sink.every(), sink.writer(&source, display_hz).map_err(|why| ErrorKind::Output.error(why))?);
        let pictures = self.open(source, when_slow, actors)?;
        self.open
            .last_mut()
            .into_iter()
            .for_each(|open| (open.every, open.path) = (every, Some(path.clone())));
        actors.spawn(format!("{WRITER} {name}"), Placement::default(), move |heartbeat| {
            while let Some(picture) = pictures.take() {
                if writer.may_write().map_err(|why| ErrorKind::Output.error(why))? {
                    heartbeat.busy(|| writer.add(&picture)).map_err(|why| ErrorKind::Output.error(why))?;
                }
            }
            writer.finish().map_err(|why| ErrorKind::Output.error(why))
        })
    }

    /// A source that the next frame must wait for, and why. One that drops is waited for only while
    /// the GPU is reading, and only if the run `waits_for_gpu`.
    pub fn blocker(&self, waits_for_gpu: bool) -> Option<(&Source, Room)> {
        self.open.iter().map(|open| (open, open.sender.room())).find_map(|(open, room)| {
            let holds = open.when_slow == WhenSlow::Hold;
            (room == Room::Untaken && holds || room == Room::Reading && (holds || waits_for_gpu))
                .then_some((&open.source, room))
        })
    }

    /// The windows whose pictures of this frame may not be dropped.
    pub fn held_windows(&self, frame: u64, passes: &PassQueue) -> u64 {
        let is_held = |open: &&Open| open.when_slow == WhenSlow::Hold && frame.is_multiple_of(open.every);
        let homes = self.open.iter().filter(is_held).filter_map(|open| passes.locate(&open.source).ok()?);
        homes.fold(0, |windows, (home, _)| windows | 1 << home.unwrap_or(self.lead))
    }

    pub fn are_delivered(&self) -> bool {
        self.open.iter().all(|open| open.sender.in_flight() == 0)
    }

    /// Asks this frame's packets for the pictures that are due.
    /// No picture is due from a window that is `resting`, between the frames of a rate of its own.
    pub fn issue(
        &mut self,
        frame: u64,
        time_s: f64,
        passes: &PassQueue,
        resting: u64,
        packets: &mut [Packet],
    ) {
        self.open.retain(|open| !open.sender.is_closed());
        for Open { source, when_slow, every, sender, .. } in &self.open {
            // Its view may be hidden or removed.
            let Ok(Some((home, place))) = passes.locate(source) else { continue };
            let window = home.unwrap_or(self.lead);
            let is_due =
                frame.is_multiple_of(*every) && passes.is_fresh(source) && resting >> window & 1 == 0;
            let mut packet = packets.iter_mut().find(|packet| packet.window == window);
            let is_read =
                is_due && packet.is_some() && (*when_slow == WhenSlow::Hold || sender.room() == Room::Free);
            if is_due && !is_read {
                sender.note_dropped();
            }
            if let Some(packet) = &mut packet {
                packet.is_held |= *when_slow == WhenSlow::Hold;
                packet.read(place, is_read.then(|| sender.ticket(frame, time_s)));
            }
        }
    }

    /// How many pictures the open readbacks have dropped.
    pub fn dropped(&self) -> u64 {
        self.open.iter().map(|open| open.sender.dropped()).sum()
    }

    pub fn warn_of_drops(&self) {
        for (path, dropped) in self
            .open
            .iter()
            .filter_map(|open| Some((open.path.as_ref()?, open.sender.dropped())))
            .filter(|it| it.1 > 0)
        {
            log::warn!("{}: {dropped} pictures were dropped", path.display());
        }
    }
}

pub(super) fn describe(source: &Source) -> String {
    format!("the readback of `{}`", name_of(source))
}
