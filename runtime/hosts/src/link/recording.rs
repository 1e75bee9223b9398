//! Host traffic in a file. `docs/replay.md` has the format.

use std::fs::File;
use std::io::{BufReader, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use eyepoint_frame::output_files::{Gate, Kind};
use eyepoint_streaming::cannot_write;
use parking_lot::Mutex;

use super::reception::Times;

const MAGIC: &[u8; 8] = Kind::HOST_RECORDING_MAGIC;
const VERSION: u32 = 2;
/// The flags of an entry that is an instructor's change, and no datagram. Version 1 has none.
const CHANGE: u8 = 4;
/// The flags of an entry that names another link's protocol. The top four bits of a datagram's flags are its link's place.
const LINK: u8 = 5;
pub(super) const MOST_LINKS: usize = 16;
/// What a killed run can lose.
const BETWEEN_WRITES: Duration = Duration::from_millis(100);
const MOST_UNWRITTEN_BYTES: usize = 256 << 20;
/// A longer silence means that the file is damaged.
const LONGEST_SILENCE_S: f64 = 7.0 * 86_400.0;

/// One entry of a recording.
pub(crate) enum Entry {
    /// With its link's place.
    Datagram(Times, Vec<u8>, u8),
    /// With the time of the frame that made it.
    Change(f64, String),
}

impl Entry {
    pub fn due_s(&self) -> f64 {
        match self {
            Self::Datagram(times, ..) => times.due_s,
            Self::Change(due_s, _) => *due_s,
        }
    }
}

/// A protocol's name as a recording has it.
pub(super) fn shortened(protocol: &str) -> &str {
    &protocol[..protocol.floor_char_boundary(255)]
}

/// Dropping it makes its actor write the rest, and end. A recording that fails ends by itself, and the run goes on.
pub(super) struct Writer {
    /// `None` once the recording has ended.
    unwritten: Arc<Mutex<Option<Vec<u8>>>>,
    path: PathBuf,
    gate: Gate,
    _open: flume::Sender<()>,
}

impl Writer {
    /// Also returns the actor's body, which opens the file once the run has started.
    pub fn create(
        path: &Path,
        protocol: &str,
        gate: &Gate,
    ) -> (Self, impl FnOnce() -> Result<(), String> + use<>) {
        let protocol = shortened(protocol);
        let header =
            [&MAGIC[..], &VERSION.to_le_bytes(), &[protocol.len() as u8], protocol.as_bytes()].concat();
        let (unwritten, (open, closed)) = (Arc::new(Mutex::new(Some(Vec::new()))), flume::bounded::<()>(0));
        let writer =
            Self { unwritten: unwritten.clone(), path: path.to_owned(), gate: gate.clone(), _open: open };
        let (path, gate) = (path.to_owned(), gate.clone());
        let body = move || {
            let write = || {
                let Some(mut file) = gate.open_file(&path, Kind::HostRecording)? else { return Ok(()) };
                let (mut bytes, mut is_open) = (header, true);
                loop {
                    file.write_all(&bytes).map_err(|cause| cannot_write(&path, cause))?;
                    if !is_open {
                        return Ok(());
                    }
                    is_open = closed.recv_timeout(BETWEEN_WRITES) == Err(flume::RecvTimeoutError::Timeout);
                    bytes.clear();
                    unwritten.lock().iter_mut().for_each(|unwritten| std::mem::swap(&mut bytes, unwritten));
                }
            };
            let outcome = write();
            let was_recording = unwritten.lock().take().is_some();
            if let (Err(why), true) = (outcome, was_recording) {
                gate.note_failure(why);
            }
            Ok(())
        };
        (writer, body)
    }

    pub fn add_link(&self, protocol: &str) {
        self.add_entry([0.0; 2], LINK, shortened(protocol).as_bytes());
    }

    pub fn add(&self, link: u8, times: Times, bytes: &[u8]) {
        self.add_entry(
            [times.arrival_s, times.due_s],
            u8::from(times.is_synchronous) | u8::from(times.ends_silence) << 1 | link << 4,
            bytes,
        );
    }

    pub fn add_change(&self, due_s: f64, text: &str) {
        self.add_entry([due_s; 2], CHANGE, text.as_bytes());
    }

    fn add_entry(&self, [arrival_s, due_s]: [f64; 2], flags: u8, bytes: &[u8]) {
        let mut unwritten = self.unwritten.lock();
        if unwritten.take_if(|it| it.len() > MOST_UNWRITTEN_BYTES).is_some() {
            let (name, most_mib) = (self.path.display(), MOST_UNWRITTEN_BYTES >> 20);
            self.gate.note_failure(format!("{name}: it is {most_mib} MiB behind; record to a faster disk"));
        }
        let Some(out) = &mut *unwritten else { return };
        out.extend(arrival_s.to_le_bytes());
        out.extend(due_s.to_le_bytes());
        out.push(flags);
        out.extend((bytes.len() as u16).to_le_bytes());
        out.extend_from_slice(bytes);
    }
}

/// How many bytes the datagrams of a recording have, as far as it can be read.
#[cfg(fuzzing)]
pub fn datagram_bytes(recording: &[u8]) -> usize {
    Reader::new(recording)
        .into_iter()
        .flatten()
        .map(|it| if let Entry::Datagram(_, bytes, _) = it { bytes.len() } else { 0 })
        .sum()
}

/// Yields each entry, until the file ends or is damaged.
pub(crate) struct Reader<R> {
    input: R,
    /// Of the links so far.
    pub protocols: Vec<String>,
    last_due_s: f64,
    /// Why it stopped early, if it did.
    pub fault: Option<String>,
}

impl Reader<BufReader<File>> {
    pub fn open(path: &Path) -> Result<Self, String> {
        let file = File::open(path).map_err(|cause| format!("cannot read it: {cause}"));
        file.and_then(|it| Self::new(BufReader::new(it))).map_err(|why| format!("{}: {why}", path.display()))
    }
}

fn array<const N: usize>(input: &mut impl Read) -> std::io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map(|()| bytes)
}

fn vector(input: &mut impl Read, length: usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    input.read_exact(&mut bytes).map(|()| bytes)
}

impl<R: std::io::BufRead> Reader<R> {
    pub fn new(mut input: R) -> Result<Self, String> {
        if array(&mut input).ok().as_ref() != Some(MAGIC) {
            return Err(
                "it is not a recording of a host; make one with `eyepoint run SCENE --record-host FILE`, or give a pcap capture"
                    .into(),
            );
        }
        let cut = |_| "it ends within its header; record it again".to_owned();
        let version = array(&mut input).map(u32::from_le_bytes).map_err(cut)?;
        if !(1..=VERSION).contains(&version) {
            return Err(format!(
                "it is of version {version}, and this release reads up to {VERSION}; upgrade Eyepoint"
            ));
        }
        let name = array(&mut input).and_then(|[length]| vector(&mut input, length.into())).map_err(cut)?;
        Ok(Self {
            input,
            protocols: vec![String::from_utf8_lossy(&name).into_owned()],
            last_due_s: 0.0,
            fault: None,
        })
    }

    fn read(&mut self) -> std::io::Result<Option<Entry>> {
        let input = &mut self.input;
        if input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let (arrival_s, due_s) = (f64::from_le_bytes(array(input)?), f64::from_le_bytes(array(input)?));
        let ([flags], length) = (array(input)?, u16::from_le_bytes(array(input)?));
        let is_near = |time_s: f64| (time_s - self.last_due_s).abs() < LONGEST_SILENCE_S;
        if flags == LINK && self.protocols.len() < MOST_LINKS {
            self.protocols.push(String::from_utf8_lossy(&vector(input, length.into())?).into_owned());
            return self.read();
        }
        let is_known = flags == CHANGE || flags & 12 == 0 && usize::from(flags >> 4) < self.protocols.len();
        if !(is_near(arrival_s) && is_near(due_s) && is_known) {
            return Err(ErrorKind::InvalidData.into());
        }
        let bytes = vector(input, length.into())?;
        self.last_due_s = due_s;
        Ok(Some(match flags {
            CHANGE => Entry::Change(due_s, String::from_utf8(bytes).map_err(|_| ErrorKind::InvalidData)?),
            _ => Entry::Datagram(
                Times { arrival_s, due_s, is_synchronous: flags & 1 != 0, ends_silence: flags & 2 != 0 },
                bytes,
                flags >> 4,
            ),
        }))
    }
}

impl<R: std::io::BufRead> Iterator for Reader<R> {
    type Item = Entry;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().unwrap_or_else(|cause| {
            let what = match cause.kind() {
                ErrorKind::UnexpectedEof => "it is cut short".into(),
                ErrorKind::InvalidData => "it is damaged".into(),
                _ => format!("it cannot be read ({cause})"),
            };
            self.fault = Some(format!("{what} after {:.2} s", self.last_due_s));
            None
        })
    }
}

/// For `eyepoint check`.
pub fn facts(path: &Path) -> Result<serde_json::Value, String> {
    let mut reader = Reader::open(path)?;
    let (mut datagrams, mut changes) = (0, 0);
    reader
        .by_ref()
        .for_each(|it| *if let Entry::Change(..) = it { &mut changes } else { &mut datagrams } += 1);
    let seconds = (reader.last_due_s * 1e3).round() / 1e3;
    Ok(
        serde_json::json!({ "protocol": reader.protocols.join(", "), "datagrams": datagrams, "changes": changes, "seconds": seconds, "whole": reader.fault.is_none() }),
    )
}
