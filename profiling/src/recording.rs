//! Frame records inside a puffin file.
//!
//! puffin keeps at most 127 bytes with a scope. A record is therefore packed with postcard, spelt
//! in base64, and cut across scopes of no length on a thread of its own, where viewers pass it by.
//! The first character of each scope says what the text belongs to.

use std::io::{BufReader, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD as BASE64;
use puffin::{FrameData, GlobalProfiler, NanoSecond, ScopeDetails, ScopeId, StreamInfo, ThreadInfo};

use crate::puffin_frame::read_frame;
use crate::{Bar, FrameRecord, GpuPass, Setup, Stage, for_each_bar, lane_names, now_s, version_3};

pub(crate) const MAGIC: &[u8; 4] = b"PUF0";
const VERSION: u8 = 4;
const THREAD: &str = "frame records";
const SETUP: char = 'S';
const RECORD: char = 'R';
/// Begins a scope that goes on with the text of the one before.
const MORE: char = '+';
/// So that any stretch saved from a live viewer can be reported on.
const RECORDS_BETWEEN_SETUPS: u64 = 256;

fn register(profiler: &mut GlobalProfiler, name: &str) -> ScopeId {
    profiler.register_user_scopes(&[ScopeDetails::from_scope_name(name.to_owned())])[0]
}

fn add_scope(stream: &mut StreamInfo, id: ScopeId, data: &str, start_ns: NanoSecond, end_ns: NanoSecond) {
    let (offset, _) = stream.stream.begin_scope(|| start_ns, id, data);
    stream.stream.end_scope(offset, end_ns);
    (stream.num_scopes, stream.depth) = (stream.num_scopes + 1, 1);
    stream.range_ns = (stream.range_ns.0.min(start_ns), stream.range_ns.1.max(end_ns));
}

/// Collects records for the next puffin frame.
pub(crate) struct Packer {
    scope: ScopeId,
    stream: StreamInfo,
    bytes: Vec<u8>,
    text: String,
    piece: String,
    packed: u64,
}

impl Packer {
    pub fn new(profiler: &mut GlobalProfiler) -> Self {
        let (stream, bytes, text, piece) = Default::default();
        Self { scope: register(profiler, "frame record"), stream, bytes, text, piece, packed: 0 }
    }

    pub fn add(&mut self, setup: &Setup, record: &FrameRecord, at_ns: NanoSecond) {
        if self.packed.is_multiple_of(RECORDS_BETWEEN_SETUPS) {
            self.pack(SETUP, setup, at_ns);
        }
        self.pack(RECORD, record, at_ns);
        self.packed += 1;
    }

    pub fn repeat_setup(&mut self) {
        self.packed = 0;
    }

    fn pack(&mut self, mut kind: char, value: &impl serde::Serialize, at_ns: NanoSecond) {
        self.bytes.clear();
        postcard::to_io(&(VERSION, value), &mut self.bytes).expect("plain data packs into memory");
        self.text.clear();
        BASE64.encode_string(&self.bytes, &mut self.text);
        for start in (0..self.text.len()).step_by(126) {
            self.piece.clear();
            self.piece.push(std::mem::replace(&mut kind, MORE));
            self.piece.push_str(&self.text[start..self.text.len().min(start + 126)]);
            add_scope(&mut self.stream, self.scope, &self.piece, at_ns, at_ns);
        }
    }

    pub fn hand_to(&mut self, profiler: &mut GlobalProfiler) {
        if self.stream.num_scopes > 0 {
            let thread = ThreadInfo { start_time_ns: Some(NanoSecond::MAX), name: THREAD.into() };
            profiler.report_user_scopes(thread, &self.stream.as_stream_into_ref());
            self.stream.clear();
        }
    }
}

/// Turns records into scopes, on a thread for each lane.
pub(crate) struct Lanes {
    streams: Vec<(String, StreamInfo)>,
    scopes: [Option<ScopeId>; Stage::Apply as usize + 1],
    pass_scopes: [Option<ScopeId>; GpuPass::ALL.len()],
    offset_ns: NanoSecond,
}

impl Lanes {
    pub fn new(setup: &Setup) -> Self {
        let streams = lane_names(setup).into_iter().map(|name| (name, StreamInfo::default())).collect();
        Self {
            streams,
            scopes: Default::default(),
            pass_scopes: Default::default(),
            offset_ns: puffin::now_ns() - (now_s() * 1e9) as NanoSecond,
        }
    }

    fn ns(&self, time_s: f64) -> NanoSecond {
        self.offset_ns.saturating_add((time_s * 1e9) as NanoSecond)
    }

    pub fn report(
        &mut self,
        setup: &Setup,
        record: &FrameRecord,
        profiler: &mut GlobalProfiler,
        is_wanted: impl Fn(&Bar) -> bool,
    ) {
        for_each_bar(setup, record, |bar| {
            if is_wanted(&bar) {
                let id = match bar.pass {
                    Some(pass) => *self.pass_scopes[pass as usize]
                        .get_or_insert_with(|| register(profiler, &format!("{pass} pass"))),
                    None => *self.scopes[bar.stage as usize]
                        .get_or_insert_with(|| register(profiler, &bar.stage.to_string())),
                };
                // A stall is in the record of every frame that it lasts through, and must not stretch them all.
                let start_s = bar.span.start_s.max(record.wake_s.min(bar.span.end_s));
                let (start_ns, end_ns) = (self.ns(start_s), self.ns(bar.span.end_s));
                add_scope(&mut self.streams[bar.lane].1, id, bar.place, start_ns, end_ns);
            }
        });
        for ((name, stream), order) in
            self.streams.iter_mut().zip(0..).filter(|((_, it), _)| it.num_scopes > 0)
        {
            let thread = ThreadInfo { start_time_ns: Some(order), name: name.clone() };
            profiler.report_user_scopes(thread, &stream.as_stream_into_ref());
            stream.clear();
        }
    }
}

/// Writes a puffin file from records alone, with a scope for each stage.
pub fn write_recording(
    setup: &Setup,
    records: &[FrameRecord],
    mut out: &mut dyn Write,
) -> std::io::Result<()> {
    let mut profiler = GlobalProfiler::default();
    let (frames, made) = flume::unbounded();
    profiler.add_sink(Box::new(move |frame| drop(frames.send(frame))));
    let mut packer = Packer::new(&mut profiler);
    let mut lanes = Lanes::new(setup);
    out.write_all(MAGIC)?;
    for record in records {
        lanes.report(setup, record, &mut profiler, |_| true);
        packer.add(setup, record, lanes.ns(record.wake_s));
        packer.hand_to(&mut profiler);
        profiler.new_frame();
        made.try_iter()
            .try_for_each(|frame| frame.write_into(None, &mut out))
            .map_err(std::io::Error::other)?;
    }
    Ok(())
}

/// Passes each record of a puffin file to `visit`. Returns the run's set-up, and whether the file
/// was whole; one that is cut short or damaged is read as far as it goes.
pub fn read_recording(
    path: &Path,
    mut visit: impl FnMut(&Setup, FrameRecord),
) -> Result<(Setup, bool), String> {
    let name = path.display();
    let mut file = BufReader::new(
        std::fs::File::open(path).map_err(|cause| format!("{name}: cannot read it: {cause}"))?,
    );
    let mut magic = [0; 4];
    if file.read_exact(&mut magic).is_err() || &magic != MAGIC {
        return Err(format!(
            "{name}: it is not a puffin recording; make one with `eyepoint run --profile FILE.puffin`"
        ));
    }
    let (mut setup, mut is_whole) = (None::<Setup>, true);
    while is_whole {
        let Some(items) = read_frame(&mut file).transpose() else { break };
        // puffin can panic on a damaged stream of scopes.
        let items = items.ok().and_then(|frame| catch_unwind(AssertUnwindSafe(|| unpack(&frame))).ok()?);
        is_whole = items.is_some();
        for (kind, bytes) in items.into_iter().flatten() {
            let Some((&version, packed)) = bytes.split_first() else { continue };
            if !(version_3::VERSION..=VERSION).contains(&version) {
                let remedy = if version > VERSION { "upgrade Eyepoint" } else { "record it again" };
                return Err(format!(
                    "{name}: its records are of version {version}, and this release reads {} to {VERSION}; {remedy}",
                    version_3::VERSION
                ));
            }
            let is_old = version == version_3::VERSION;
            is_whole &= match (kind, &setup) {
                (SETUP, _) => {
                    let read = if is_old { version_3::setup(packed) } else { postcard::from_bytes(packed) };
                    read.map(|read| setup = Some(read)).is_ok()
                }
                (RECORD, Some(setup)) => {
                    let read = if is_old { version_3::record(packed) } else { postcard::from_bytes(packed) };
                    read.map(|record| visit(setup, record)).is_ok()
                }
                _ => true,
            };
        }
    }
    let setup = setup.ok_or_else(|| format!("{name}: it holds no Eyepoint frame records; it is another program's, or ends before its first frame"))?;
    Ok((setup, is_whole))
}

/// Each item's kind and bytes, or `None` if the frame is damaged.
fn unpack(frame: &FrameData) -> Option<Vec<(char, Vec<u8>)>> {
    let mut items: Vec<(char, String)> = Vec::new();
    for (_, thread) in
        frame.unpacked().ok()?.thread_streams.iter().filter(|(thread, _)| thread.name == THREAD)
    {
        for scope in puffin::Reader::from_start(&thread.stream) {
            let mut characters = scope.ok()?.record.data.chars();
            match (characters.next()?, items.last_mut()) {
                (MORE, Some((_, text))) => text.push_str(characters.as_str()),
                (kind, _) => items.push((kind, characters.as_str().to_owned())),
            }
        }
    }
    items.into_iter().map(|(kind, text)| Some((kind, BASE64.decode(text).ok()?))).collect()
}
