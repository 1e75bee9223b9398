//! The upload actor: one a GPU. It fills the residency table that the draw actors read.
//!
//! It runs on a thread and in a context of its own, or between the frames of a draw actor.

mod receipt;
mod shaders;
mod table;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use eyepoint_render::{
    Device, Fence, RenderError, Resident, Retired, SharedPrograms, Upload, UploadSetup, Uploader,
};
pub use receipt::Receipt;
pub use shaders::{GpuRequest, ShaderActor};
pub use table::GpuTable;

/// How long finished uploads wait for others to share their fence.
const BATCH_TIME: Duration = Duration::from_millis(8);

/// From the shader actor, which waits if the mailbox is full.
pub enum UploadRequest {
    /// The receipt is dropped once the change is published.
    Change(Upload, Option<Arc<Receipt>>),
    /// From a stream that has a new frame, or from the frame loop. It is not sent to a full mailbox.
    Wake,
    /// What follows is for a new share group, which starts with these.
    Renew(Box<SharedPrograms>),
}

/// How fast assets may go up. Streams are exempt, since the app paces those.
#[derive(Debug)]
pub struct Pace {
    /// The cap.
    pub bytes_a_frame: u64,
    /// Counts the frame loop's frames.
    pub frame: AtomicU64,
    /// Set while the frame loop waits for uploads, when no limit would spare a frame.
    pub is_hurried: AtomicBool,
}

/// Uploads assets and streams, publishes them, and frees them after their last frame.
pub struct UploadActor {
    uploader: Uploader,
    setup: UploadSetup,
    /// Set from a loss until it has [resumed](Self::resume). Meanwhile it drops what it is sent.
    is_lost: bool,
    renewal: Option<SharedPrograms>,
    table: GpuTable,
    pace: Arc<Pace>,
    mailbox: flume::Receiver<UploadRequest>,
    /// For streams to wake it by, if it has a thread to wake.
    waker: Option<flume::WeakSender<UploadRequest>>,
    /// Taken from the mailbox, and not yet begun.
    next: Option<UploadRequest>,
    /// The receipt of the upload that has begun.
    current: Option<Option<Arc<Receipt>>>,
    /// The frame for which bytes were last counted, and how many.
    spent: (u64, u64),
    batch: Option<Fence>,
    receipts: Vec<Arc<Receipt>>,
    /// Oldest first: a replaced table, the memory that it was the last to name, and who waits for that.
    graveyard: VecDeque<(Weak<Resident>, Retired, Vec<Arc<Receipt>>)>,
}

/// What an upload actor is made from, on the thread that will run it.
pub struct UploadParts {
    /// From the shader actor.
    pub basics: SharedPrograms,
    /// How it works.
    pub setup: UploadSetup,
    /// Where it publishes.
    pub table: GpuTable,
    /// The cap on assets.
    pub pace: Arc<Pace>,
    /// What it is sent.
    pub mailbox: flume::Receiver<UploadRequest>,
    /// The same mailbox, if it has a thread of its own.
    pub waker: Option<flume::WeakSender<UploadRequest>>,
}

impl UploadActor {
    /// Every later call must be given the same device, and it must be dropped before its context.
    pub fn new(device: &Device, parts: UploadParts) -> Result<Self, RenderError> {
        let UploadParts { basics, setup, table, pace, mailbox, waker } = parts;
        Ok(Self {
            uploader: Uploader::new(device, basics, setup)?,
            setup,
            is_lost: false,
            renewal: None,
            table,
            pace,
            mailbox,
            waker,
            next: None,
            current: None,
            spent: (0, 0),
            batch: None,
            receipts: Vec::new(),
            graveyard: VecDeque::new(),
        })
    }

    /// Gives up its context, and drops what it is sent until there is a new share group.
    pub fn give_up(&mut self) {
        self.uploader.end_streams();
        (self.is_lost, self.current, self.batch) = (true, None, None);
        self.receipts.clear();
        self.graveyard.clear();
        while self.renewal.is_none()
            && let Some(request) = self.next.take().or_else(|| self.mailbox.try_recv().ok())
        {
            if let UploadRequest::Renew(basics) = request {
                self.renewal = Some(*basics);
            }
        }
    }

    /// Whether its thread must join the new share group, and call [`resume`](Self::resume).
    pub fn awaits_context(&self) -> bool {
        self.renewal.is_some()
    }

    /// Starts again from nothing, with the device that later calls will be given.
    pub fn resume(&mut self, device: &Device) -> Result<(), RenderError> {
        let Some(basics) = self.renewal.take() else { return Ok(()) };
        let table = Uploader::first_table(basics);
        // Otherwise that group has been lost too, and another renewal is on its way.
        if table.generation() == device.generation {
            let resumed = Uploader::new(device, basics, self.setup).map(|uploader| {
                (self.uploader, self.is_lost) = (uploader, false);
                self.table.replace(table);
            });
            self.unless_lost(device, resumed)?;
        }
        Ok(())
    }

    fn unless_lost(&mut self, device: &Device, outcome: Result<(), RenderError>) -> Result<(), RenderError> {
        if let Err(error) = outcome {
            self.table.note_loss(device, error)?;
            self.is_lost = true;
        }
        if self.is_lost {
            self.give_up();
        }
        Ok(())
    }

    /// Sleeps until there may be work. False once the mailbox has closed.
    pub fn wait(&mut self) -> bool {
        // A new frame lifts the cap, and frees what the last one held.
        if self.current.is_some() || self.next.is_some() {
            std::thread::sleep(Duration::from_millis(1));
        } else if self.graveyard.is_empty() {
            self.next = self.mailbox.recv().ok();
        } else {
            self.next = self.mailbox.recv_timeout(Duration::from_millis(1)).ok();
        }
        !self.is_dismissed()
    }

    /// Whether the mailbox has closed.
    pub fn is_dismissed(&self) -> bool {
        self.mailbox.is_disconnected()
    }

    /// On its own thread: issues and lands one batch. False if there was nothing to do.
    pub fn run_batch(&mut self, device: &Device) -> Result<bool, RenderError> {
        puffin::profile_scope!("upload");
        let start = Instant::now();
        self.issue(device, |_, frames| frames == 0 && start.elapsed() < BATCH_TIME)?;
        let has_worked = self.batch.is_some();
        self.land(device).map(|()| has_worked)
    }

    /// On a draw thread: issues what fits in `budget` without waiting for the GPU, or with no
    /// budget, all that the cap allows.
    pub fn issue_within(&mut self, device: &Device, budget: Option<Duration>) -> Result<(), RenderError> {
        let (start, budget) =
            (Instant::now(), budget.filter(|_| !self.pace.is_hurried.load(Ordering::Relaxed)));
        self.issue(device, |uploader, _| {
            budget.is_none_or(|budget| start.elapsed() < budget && uploader.has_room(device))
        })
    }

    /// Streams and assets take turns, a slice each, while `goes_on` given how many frames are complete.
    fn issue(
        &mut self,
        device: &Device,
        goes_on: impl Fn(&Uploader, u32) -> bool,
    ) -> Result<(), RenderError> {
        let issued = if self.is_lost { Ok(()) } else { self.issue_batch(device, goes_on) };
        self.unless_lost(device, issued)
    }

    fn issue_batch(
        &mut self,
        device: &Device,
        goes_on: impl Fn(&Uploader, u32) -> bool,
    ) -> Result<(), RenderError> {
        let (mut has_worked, mut frames, sent_before) = (false, 0, self.uploader.bytes_sent());
        loop {
            let streamed = self.uploader.step_streams(device)?;
            frames += u32::from(streamed == Some(true));
            let is_busy = self.step_assets(device)? || streamed.is_some();
            has_worked |= is_busy;
            if !is_busy || self.is_lost || !goes_on(&self.uploader, frames) {
                break;
            }
        }
        self.batch = has_worked.then(|| self.uploader.seal(device)).transpose()?;
        self.table.note_bytes_sent(self.uploader.bytes_sent() - sent_before);
        Ok(())
    }

    /// False if there is nothing to do, or this frame's cap is spent.
    fn step_assets(&mut self, device: &Device) -> Result<bool, RenderError> {
        let frame = self.pace.frame.load(Ordering::Relaxed);
        if self.spent.0 != frame || self.pace.is_hurried.load(Ordering::Relaxed) {
            self.spent = (frame, 0);
        }
        while self.current.is_none() {
            match self.next.take().or_else(|| self.mailbox.try_recv().ok()) {
                None => return Ok(false),
                // The frame that it tells of may have come since the streams were last asked.
                Some(UploadRequest::Wake) if self.uploader.has_frames(device) => return Ok(true),
                Some(UploadRequest::Wake) => {}
                Some(UploadRequest::Renew(basics)) => {
                    (self.is_lost, self.renewal) = (true, Some(*basics));
                    return Ok(false);
                }
                Some(UploadRequest::Change(upload, receipt)) => {
                    if let (Upload::Stream(_, ring), Some(waker)) = (&upload, self.waker.clone()) {
                        ring.on_submit(move || {
                            drop(waker.upgrade().map(|it| it.try_send(UploadRequest::Wake)))
                        });
                    }
                    self.uploader.begin(device, upload)?;
                    self.current = Some(receipt);
                }
            }
        }
        let is_cancelled =
            self.current.iter().flatten().any(|receipt| receipt.is_cancelled()) && self.uploader.abandon();
        if !is_cancelled && self.spent.1 >= self.pace.bytes_a_frame {
            return Ok(false);
        }
        let before = self.uploader.bytes_sent();
        if self.uploader.step(device)? {
            self.receipts.extend(self.current.take().flatten());
        }
        self.spent.1 += self.uploader.bytes_sent() - before;
        Ok(true)
    }

    /// Waits for the batch that was issued, publishes it, and frees what no frame uses any more.
    pub fn land(&mut self, device: &Device) -> Result<(), RenderError> {
        let landed = self.land_batch(device);
        self.unless_lost(device, landed)
    }

    fn land_batch(&mut self, device: &Device) -> Result<(), RenderError> {
        if let Some(batch) = self.batch.take() {
            if let Some((table, retired)) = self.uploader.land(device, batch)? {
                let waiting = self.receipts.extract_if(.., |receipt| receipt.waits_for_memory).collect();
                self.graveyard.push_back((Arc::downgrade(&self.table.replace(table)), retired, waiting));
            }
            self.uploader.announce_frames();
            self.receipts.clear();
        }
        while let Some((table, retired, _)) = self.graveyard.front_mut()
            && table.strong_count() == 0
            && self.uploader.free(device, retired)
        {
            self.graveyard.pop_front();
        }
        Ok(())
    }
}
