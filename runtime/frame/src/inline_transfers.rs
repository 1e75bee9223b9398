//! A draw actor's part in transfers. With `threaded` that is only handing over; with `pbo` and `sync`
//! it is all the work.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use eyepoint_render::{Device, RenderError, Resident};
use eyepoint_streaming::{GpuTable, ReadRequest, ReadbackActor, UploadActor, UploadParts};

use crate::TransferMethod;
use crate::rig::Transfer;

/// How long all draw threads have spent on uploads, and on readback.
#[derive(Debug, Default)]
pub(super) struct TransferTimes([AtomicU64; 2]);

impl TransferTimes {
    pub fn seconds(&self) -> [f64; 2] {
        self.0.each_ref().map(|total_ns| total_ns.load(Ordering::Relaxed) as f64 * 1e-9)
    }
}

fn timed<T>(total_ns: &AtomicU64, work: impl FnOnce() -> T) -> T {
    let (start, outcome) = (Instant::now(), work());
    total_ns.fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
    outcome
}

pub(super) struct TransferSetup {
    pub transfer: Transfer,
    pub table: GpuTable,
    /// If this window does its GPU's uploads.
    pub upload: Option<UploadParts>,
    /// If readback has a thread of its own.
    pub readback: Option<flume::Sender<ReadRequest>>,
    pub times: Arc<TransferTimes>,
}

enum Reads {
    Direct(ReadbackActor),
    Buffered(ReadbackActor),
    HandedOver(flume::Sender<ReadRequest>),
}

pub(super) struct InlineTransfers {
    table: GpuTable,
    upload: Option<UploadActor>,
    /// `None` for `sync`.
    upload_budget: Option<Duration>,
    reads: Reads,
    times: Arc<TransferTimes>,
}

impl InlineTransfers {
    pub fn new(device: &Device, setup: TransferSetup) -> Result<Self, RenderError> {
        let TransferSetup { transfer, table, upload, readback, times } = setup;
        let reads = match (readback, transfer.readback) {
            (Some(mailbox), _) => Reads::HandedOver(mailbox),
            (None, TransferMethod::Sync) => Reads::Direct(ReadbackActor::new(device)?),
            (None, _) => Reads::Buffered(ReadbackActor::new(device)?),
        };
        let upload_budget = (transfer.upload == TransferMethod::Pbo).then_some(transfer.pbo_budget);
        Ok(Self {
            table,
            upload: upload.map(|parts| UploadActor::new(device, parts)).transpose()?,
            upload_budget,
            reads,
            times,
        })
    }

    /// For a context that is lost.
    pub fn give_up(&mut self) {
        self.upload.iter_mut().for_each(UploadActor::give_up);
    }

    pub fn awaits_context(&self) -> bool {
        self.upload.as_ref().is_some_and(UploadActor::awaits_context)
    }

    /// Goes on in a new context. The pictures that the old one had begun to read are dropped.
    pub fn resume(&mut self, device: &Device) -> Result<(), RenderError> {
        self.upload.iter_mut().try_for_each(|actor| actor.resume(device))?;
        if let Reads::Direct(actor) | Reads::Buffered(actor) = &mut self.reads {
            *actor = ReadbackActor::new(device)?;
        }
        Ok(())
    }

    /// Before a frame's commands. Returns the table to draw with.
    pub fn before(&mut self, device: &Device) -> Result<Arc<Resident>, RenderError> {
        timed(&self.times.0[0], || {
            if let Some(actor) = &mut self.upload {
                puffin::profile_scope!("upload");
                actor.issue_within(device, self.upload_budget)?;
            }
            Ok(self.table.latest())
        })
    }

    /// After the frame's fence has passed, and with it those of the uploads and reads before it.
    pub fn after(
        &mut self,
        device: &Device,
        reads: impl Iterator<Item = ReadRequest>,
    ) -> Result<(), RenderError> {
        if let Some(actor) = &mut self.upload {
            timed(&self.times.0[0], || actor.land(device))?;
        }
        timed(&self.times.0[1], || {
            if let Reads::Buffered(actor) = &mut self.reads {
                actor.finish(device, 0)?;
            }
            for request in reads {
                match &mut self.reads {
                    Reads::Direct(actor) => actor.read_now(device, request)?,
                    Reads::Buffered(actor) => actor.begin(device, request)?,
                    // If the readback actor has failed, it says so itself.
                    Reads::HandedOver(mailbox) => drop(mailbox.send(request)),
                }
            }
            Ok(())
        })
    }
}
