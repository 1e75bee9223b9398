//! Sends changes to every GPU, and hears when all have made them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use eyepoint_render::Upload;
use eyepoint_scenegraph::{AssetId, ShaderText};

use super::{Event, Message};
use crate::{GpuRequest, Receipt};

/// Few enough that what becomes urgent does not wait long behind what was sent before.
const MOST_OUT: usize = 1024;

/// What a change was.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The asset that waits for it.
    pub(super) id: Option<AssetId>,
    pub(super) sent_bytes: u64,
    pub(super) freed_bytes: u64,
    pub(super) fault: Option<String>,
}

pub(super) struct Gpus {
    mailboxes: Vec<flume::Sender<GpuRequest>>,
    home: flume::WeakSender<Message>,
    most_bytes_out: u64,
    /// Changes sent and not yet done, with their bytes up and their bytes to be freed.
    pub out: usize,
    bytes_out: u64,
    pub bytes_to_free: u64,
    /// Of large uploads that are out, the flags that cancel them.
    cancellers: Vec<(AssetId, Arc<AtomicBool>)>,
}

impl Gpus {
    pub fn new(
        mailboxes: Vec<flume::Sender<GpuRequest>>,
        home: flume::WeakSender<Message>,
        bytes_a_frame: u64,
    ) -> Self {
        Self {
            mailboxes,
            home,
            most_bytes_out: 2 * bytes_a_frame,
            out: 0,
            bytes_out: 0,
            bytes_to_free: 0,
            cancellers: Vec::new(),
        }
    }

    pub fn have_room(&self) -> bool {
        self.out < MOST_OUT && self.bytes_out < self.most_bytes_out
    }

    fn post(
        &mut self,
        outcome: Outcome,
        waits_for_memory: bool,
        request: impl Fn(Arc<Receipt>) -> GpuRequest,
    ) {
        self.out += 1;
        self.bytes_out += outcome.sent_bytes;
        self.bytes_to_free += outcome.freed_bytes;
        let canceller =
            outcome.id.filter(|_| outcome.sent_bytes > 1 << 20).map(|id| (id, Arc::<AtomicBool>::default()));
        let cancelled = canceller.as_ref().map(|it| it.1.clone());
        self.cancellers.extend(canceller);
        let home = self.home.clone();
        let report = move |fault| Message::post(&home, Event::Done(Outcome { fault, ..outcome.clone() }));
        let receipt = Arc::new(Receipt::new(cancelled, waits_for_memory, report));
        // An actor that has failed says so itself.
        self.mailboxes.iter().for_each(|mailbox| drop(mailbox.send(request(receipt.clone()))));
    }

    pub fn send(&mut self, upload: Upload, id: Option<AssetId>, sent_bytes: u64, freed_bytes: u64) {
        let waits_for_memory = freed_bytes > 0 || matches!(upload, Upload::PageTable(..));
        let outcome = Outcome { id, sent_bytes, freed_bytes, fault: None };
        self.post(outcome, waits_for_memory, |receipt| GpuRequest::Upload(upload.clone(), receipt));
    }

    pub fn compile(&mut self, id: AssetId, text: Arc<ShaderText>) {
        self.post(Outcome { id: Some(id), ..Outcome::default() }, false, |receipt| {
            GpuRequest::Shader(id, text.clone(), receipt)
        });
    }

    /// Has every GPU's share group made again. All that is sent after this goes to the new ones.
    pub fn renew(&self) {
        self.mailboxes.iter().for_each(|mailbox| drop(mailbox.send(GpuRequest::Renew)));
    }

    /// Stops what is left of an asset's upload.
    pub fn cancel(&self, id: AssetId) {
        self.cancellers.iter().filter(|it| it.0 == id).for_each(|it| it.1.store(true, Ordering::Relaxed));
    }

    pub fn note_done(&mut self, outcome: &Outcome) {
        self.out -= 1;
        self.bytes_out -= outcome.sent_bytes;
        self.bytes_to_free -= outcome.freed_bytes;
        self.cancellers.retain(|it| Some(it.0) != outcome.id);
    }
}
