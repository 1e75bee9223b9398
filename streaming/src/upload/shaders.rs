//! The shader actor: one a GPU. Uploads pass through it, so that no other thread ever compiles.

use std::sync::Arc;

use eyepoint_render::{Compiler, Device, Prepared, RenderError, SharedPrograms, Upload, Uploader};
use eyepoint_scenegraph::{AssetId, ShaderText};

use super::{GpuTable, Receipt, UploadRequest};

/// From the residency actor, which waits if the mailbox is full.
pub enum GpuRequest {
    /// Passed on, after any programs that it needs.
    Upload(Upload, Arc<Receipt>),
    /// Compile a user's shader. A fault in it goes in the receipt.
    Shader(AssetId, Arc<ShaderText>, Arc<Receipt>),
    /// The share group is lost, and what follows is for a new one. The actor's thread must make that, and call
    /// [`ShaderActor::renew`].
    Renew,
}

/// Compiles programs and sends them to the upload actor to be published.
pub struct ShaderActor {
    device: Device,
    compiler: Compiler,
    windows: usize,
    has_shadows: bool,
    uploads: flume::Sender<UploadRequest>,
    /// What the upload actor starts from.
    pub basics: SharedPrograms,
    /// Where that publishes.
    pub table: GpuTable,
}

impl ShaderActor {
    /// Makes the built-in shaders, for a rig of so many windows.
    pub fn new(
        device: Device,
        windows: usize,
        has_shadows: bool,
        survives_loss: bool,
        uploads: flume::Sender<UploadRequest>,
    ) -> Result<Self, RenderError> {
        let basics = Compiler::basics(&device)?;
        let table = GpuTable::new(Uploader::first_table(basics), survives_loss);
        Ok(Self {
            device,
            compiler: Compiler::new(has_shadows),
            windows,
            has_shadows,
            uploads,
            basics,
            table,
        })
    }

    /// Starts afresh in a new share group, and returns what to [`pass_on`](Self::pass_on).
    pub fn renew(&mut self, device: Device) -> Result<Vec<UploadRequest>, RenderError> {
        (self.device, self.compiler) = (device, Compiler::new(self.has_shadows));
        let renewal =
            Compiler::basics(&self.device).map(|basics| vec![UploadRequest::Renew(Box::new(basics))]);
        self.unless_lost(renewal)
    }

    /// Compiles what a request needs, and returns what to [`pass_on`](Self::pass_on).
    pub fn prepare(&mut self, request: GpuRequest) -> Result<Vec<UploadRequest>, RenderError> {
        let prepared = self.compile(request);
        self.unless_lost(prepared)
    }

    /// What is dropped for a loss is sent again after it.
    fn unless_lost(
        &self,
        outcome: Result<Vec<UploadRequest>, RenderError>,
    ) -> Result<Vec<UploadRequest>, RenderError> {
        outcome.or_else(|error| self.table.note_loss(&self.device, error).map(|()| Vec::new()))
    }

    fn compile(&mut self, request: GpuRequest) -> Result<Vec<UploadRequest>, RenderError> {
        let program = |compiled, receipt| {
            self.table.note_shader();
            UploadRequest::Change(Upload::Program(compiled), receipt)
        };
        Ok(match request {
            GpuRequest::Upload(upload, receipt) => {
                let Prepared { programs, upload, fault } = self.compiler.prepare(&self.device, upload)?;
                fault.into_iter().for_each(|why| receipt.fail(why));
                let programs = programs.into_iter().map(|it| program(it, None));
                programs.chain([UploadRequest::Change(upload, Some(receipt))]).collect()
            }
            GpuRequest::Renew => Vec::new(),
            GpuRequest::Shader(id, text, receipt) => {
                match self.compiler.user_shader(&self.device, id, &text, self.windows)? {
                    Ok(compiled) => Vec::from_iter(compiled.map(|it| program(it, Some(receipt)))),
                    Err(why) => {
                        receipt.fail(why);
                        Vec::new()
                    }
                }
            }
        })
    }

    /// Waits for room in the upload actor's mailbox. If that actor has failed, it says so itself.
    pub fn pass_on(&self, requests: Vec<UploadRequest>) {
        requests.into_iter().for_each(|request| drop(self.uploads.send(request)));
    }
}
