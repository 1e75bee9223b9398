//! Sends puffin frames to a file and to live viewers.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use puffin::{FrameData, FrameSinkId, GlobalProfiler};

use crate::lanes::is_on_a_node;
use crate::recording::{Lanes, MAGIC, Packer};
use crate::{FrameRecord, Setup};

/// A minute of frames at 60 Hz: how far the disk may fall behind before frames are left out.
const BACKLOG_FRAMES: usize = 3600;
const WRITE_INTERVAL: Duration = Duration::from_millis(50);
const SERVER_CLOSING_TIME: Duration = Duration::from_millis(100);
/// How long the end of a run waits for a file that takes nothing, such as a pipe that nobody reads.
const FILE_CLOSING_TIME: Duration = Duration::from_secs(10);

/// Where a profile is recorded. Both functions are called on the writer's own thread.
pub struct ProfileFile {
    /// For messages.
    pub path: PathBuf,
    /// It may wait. With `None`, nothing is recorded.
    pub open: Box<dyn FnOnce() -> Result<Option<File>, String> + Send>,
    /// Is told why, if the recording ends early.
    pub on_failure: Box<dyn FnOnce(String) + Send>,
}

struct Writer {
    path: PathBuf,
    sink: FrameSinkId,
    /// It hears of each write, and closes when the writer ends.
    progress: flume::Receiver<()>,
}

/// Turns puffin's scopes on while it has somewhere to send them.
#[derive(Default)]
pub struct Profiler {
    file: Option<Writer>,
    server: Option<puffin_http::Server>,
    packer: Option<Packer>,
    /// For the work that no thread of ours does: the GPU's, and that of a cluster's nodes.
    lanes: Option<Lanes>,
}

impl Profiler {
    /// Starts recording to `file` and serving on `address`, where they are given.
    pub fn start(file: Option<ProfileFile>, address: Option<&str>) -> Result<Self, String> {
        let mut profiler = Self::default();
        if let Some(address) = address {
            let refused =
                |cause| format!("cannot serve the profile on {address}: {cause:#}; choose another HOST:PORT");
            profiler.server = Some(puffin_http::Server::new(address).map_err(refused)?);
            log::info!("serving the profile: puffin_viewer --url {address}");
        }
        profiler.file = file.map(record_to).transpose()?;
        if profiler.file.is_some() || profiler.is_serving() {
            puffin::set_scopes_on(true);
            // Scopes that an earlier run in this process declared are not declared again.
            GlobalProfiler::lock().emit_scope_snapshot();
            profiler.packer = Some(Packer::new(&mut GlobalProfiler::lock()));
        }
        Ok(profiler)
    }

    /// Whether viewers can connect.
    pub fn is_serving(&self) -> bool {
        self.server.is_some()
    }

    /// For a run whose views have changed: the next record goes with its set-up.
    pub fn follow_setup(&mut self) {
        self.packer.iter_mut().for_each(Packer::repeat_setup);
        self.lanes = None;
    }

    /// Puts a frame's record in the next puffin frame.
    pub fn add_record(&mut self, setup: &Setup, record: &FrameRecord) {
        if let Some(packer) = &mut self.packer {
            packer.add(setup, record, puffin::now_ns());
            if !setup.nodes.is_empty() || record.windows.iter().any(|it| it.passes.total_s() > 0.0) {
                let lanes = self.lanes.get_or_insert_with(|| Lanes::new(setup));
                lanes.report(setup, record, &mut GlobalProfiler::lock(), |bar| {
                    bar.pass.is_some() || is_on_a_node(setup, bar.lane)
                });
            }
        }
    }

    /// Sends the scopes that have ended as one puffin frame.
    pub fn end_frame(&mut self) {
        if let Some(packer) = &mut self.packer {
            let mut global = GlobalProfiler::lock();
            packer.hand_to(&mut global);
            global.new_frame();
        }
    }

    /// Sends the last scopes and closes the file.
    pub fn finish(&mut self) -> Result<(), String> {
        self.end_frame();
        if self.packer.take().is_some() {
            puffin::set_scopes_on(false);
        }
        if let Some(server) = self.server.take() {
            // Closing waits for every viewer to read, and one that has hung never does.
            let (closed, wait) = flume::bounded::<()>(0);
            std::thread::spawn(move || drop((server, closed)));
            let _ = wait.recv_timeout(SERVER_CLOSING_TIME);
        }
        let Some(Writer { path, sink, progress }) = self.file.take() else { return Ok(()) };
        GlobalProfiler::lock().remove_sink(sink);
        loop {
            match progress.recv_timeout(FILE_CLOSING_TIME) {
                Ok(()) => {}
                Err(flume::RecvTimeoutError::Disconnected) => return Ok(()),
                Err(flume::RecvTimeoutError::Timeout) => {
                    return Err(format!(
                        "{}: it has taken nothing for {FILE_CLOSING_TIME:?}, so the profile is not complete",
                        path.display()
                    ));
                }
            }
        }
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        if let Err(error) = self.finish() {
            log::error!("{error}");
        }
    }
}

fn record_to(ProfileFile { path, open, on_failure }: ProfileFile) -> Result<Writer, String> {
    let ((frames, backlog), (wrote, progress)) = (flume::bounded(BACKLOG_FRAMES), flume::bounded(1));
    let name = path.display().to_string();
    let write = move || {
        let failure = |cause| {
            format!("{name}: cannot write the profile: {cause}; check that its folder exists and has room")
        };
        let outcome = open().and_then(|file| {
            file.map_or(Ok(()), |file| write_frames(file, &backlog, &wrote).map_err(failure))
        });
        outcome.unwrap_or_else(on_failure);
    };
    let writer = std::thread::Builder::new().name("profile writer".into()).spawn(write);
    writer.map_err(|cause| format!("cannot start the profile writer: {cause}"))?;
    let is_behind = AtomicBool::new(false);
    let sink = GlobalProfiler::lock().add_sink(Box::new(move |frame| match frames.try_send(frame) {
        Err(flume::TrySendError::Full(frame)) if !is_behind.swap(true, Ordering::Relaxed) => {
            log::warn!("the profile has gaps from frame {} on: its disk is too slow", frame.frame_index());
        }
        _ => {}
    }));
    Ok(Writer { path, sink, progress })
}

/// Each write is of whole frames, so that a run that is killed leaves a file that opens.
fn write_frames(
    mut file: File,
    backlog: &flume::Receiver<Arc<FrameData>>,
    wrote: &flume::Sender<()>,
) -> std::io::Result<()> {
    file.write_all(MAGIC)?;
    let (mut bytes, mut whole_length) = (Vec::new(), file.metadata()?.len());
    while let Ok(first) = backlog.recv() {
        // Waking for every frame would cost more than all the rest of profiling.
        std::thread::sleep(WRITE_INTERVAL);
        bytes.clear();
        for frame in [first].into_iter().chain(backlog.drain()) {
            frame.write_into(None, &mut bytes).map_err(std::io::Error::other)?;
        }
        // Half a frame would make puffin refuse all of them.
        file.write_all(&bytes).inspect_err(|_| drop(file.set_len(whole_length)))?;
        whole_length += bytes.len() as u64;
        let _ = wrote.try_send(());
    }
    Ok(())
}
