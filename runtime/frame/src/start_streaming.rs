//! Starts the actors that load, compile, upload and read back.

use std::sync::Arc;

use eyepoint_platform::{Displays, PendingContext, Placement, give_way};
use eyepoint_render::{Capabilities, PlanInputs, UploadSetup};
use eyepoint_scenegraph::{AssetChange, AssetId, Compression, Error, ErrorKind};
use eyepoint_streaming::{
    Budget, Data, GpuRequest, GpuTable, LOADERS, LoadJob, Pace, ReadRequest, ReadbackActor, ResidencyActor,
    ResidencyParts, ShaderActor, TileBudget, UploadActor, UploadParts, UploadRequest,
};

use super::actors::{Actors, Halt};
use super::inject::{Faults, Stage};
use super::streaming_client::StreamingChannels;
use crate::TransferMethod;
use crate::rig::Rig;

const MAILBOX: usize = 4096;
const DEFAULT_ANISOTROPY: f32 = 8.0;

/// One share group's actors.
pub(super) struct Gpu {
    pub table: GpuTable,
    pub capabilities: Capabilities,
    /// What textures are decoded to, for all GPUs alike.
    pub compression: Option<Compression>,
    /// For one of its draw actors to take, if uploads have no thread of their own.
    pub inline_upload: Option<UploadParts>,
    /// The readback actor's mailbox, and that actor until a readback needs it to run.
    pub readback: Option<(flume::Sender<ReadRequest>, Option<DormantReader>)>,
    requests: flume::Sender<GpuRequest>,
    waker: flume::WeakSender<UploadRequest>,
}

/// A readback actor that has not been started, since most runs read nothing back.
pub(super) struct DormantReader {
    name: String,
    pending_context: PendingContext,
    requests: flume::Receiver<ReadRequest>,
    table: GpuTable,
}

fn graphics_error(why: String) -> Error {
    ErrorKind::Graphics.error(why)
}

impl DormantReader {
    pub fn start(self, actors: &mut Actors) -> Result<(), Error> {
        let Self { name, pending_context, requests, table } = self;
        actors.spawn(name, Placement::default(), move |heartbeat| {
            let (mut context, mut device) = pending_context.enter().map_err(graphics_error)?;
            let mut actor = None;
            for request in &requests {
                if request.generation > device.generation {
                    (actor, device) = (None, context.rejoin().map_err(graphics_error)?);
                }
                let read = || {
                    let actor = match &mut actor {
                        Some(actor) => actor,
                        none => none.insert(ReadbackActor::new(&device)?),
                    };
                    if request.generation == device.generation {
                        actor.begin(&device, request)?;
                    }
                    // While more wait, one copy is left running behind the one that is taken.
                    actor.finish(&device, requests.len().min(1))
                };
                heartbeat
                    .busy(read)
                    .or_else(|error| table.note_loss(&device, error).map(|()| actor = None))?;
            }
            Ok(())
        })
    }
}

/// What the render targets of a GPU's windows take.
fn target_bytes(rig: &Rig, displays: &Displays, gpu: usize, driver: &Capabilities, fixed_step: bool) -> u64 {
    let own =
        displays.windows.iter().enumerate().filter(|(_, it)| it.group == gpu && it.pending_context.is_some());
    let of_window = |(window, opened): (usize, &eyepoint_platform::Opened)| {
        let effects = rig.graphics.effects(driver, fixed_step);
        let layout = rig.layout(window, opened.size_px, rig.placements(window), effects, |_| None);
        PlanInputs::of_rig(&layout, &[]).map_or(0, |plan| plan.traffic().memory_bytes)
    };
    own.map(of_window).sum()
}

/// It sets the rig's GPU budget, if that is left to the driver.
pub(super) fn start_streaming(
    (rig, fixed_step): (&mut Rig, bool),
    displays: &Displays,
    changes: flume::Receiver<AssetChange>,
    exports: Option<flume::Sender<(AssetId, Data)>>,
    faults: &Faults,
    actors: &mut Actors,
) -> Result<(Vec<Gpu>, StreamingChannels), Halt> {
    let pace = Arc::new(Pace {
        bytes_a_frame: rig.transfer.bytes_a_frame,
        frame: 0.into(),
        is_hurried: true.into(),
    });
    let gpus = (0..displays.group_count())
        .map(|gpu| start_gpu(gpu, (rig, fixed_step), displays, &pace, faults, actors));
    let mut gpus = gpus.collect::<Result<Vec<_>, _>>()?;
    let (all, mut transfer) = (gpus.iter().map(|gpu| &gpu.capabilities), rig.transfer);
    transfer.fit_to(all.clone().enumerate().map(|(gpu, driver)| {
        (
            driver.memory_bytes,
            driver.memory_bytes.map_or(0, |_| target_bytes(rig, displays, gpu, driver, fixed_step)),
        )
    }));
    rig.transfer = transfer;
    // A software renderer decodes a compressed texture again for every sample.
    let compresses = rig.graphics.compressed_textures.unwrap_or(all.clone().all(|gpu| !gpu.is_software));
    let compression = gpus[0].capabilities.compression;
    let budget = Budget {
        gpu_bytes: transfer.gpu_bytes,
        ram_bytes: transfer.ram_bytes,
        bytes_a_frame: transfer.bytes_a_frame,
        max_texture_px: all.clone().map(|gpu| gpu.max_texture_px).fold(u32::MAX, u32::min),
        max_3d_px: all.clone().map(|gpu| gpu.max_3d_px).fold(u32::MAX, u32::min),
        windows: rig.windows.len(),
        compression: compression
            .filter(|_| compresses && all.clone().all(|gpu| gpu.compression == compression)),
    };

    gpus.iter_mut().for_each(|gpu| gpu.compression = budget.compression);
    let (jobs, to_load) = flume::bounded::<LoadJob>(LOADERS);
    for (loader, to_load) in std::iter::repeat_n(to_load, LOADERS).enumerate() {
        actors.spawn(format!("loader {loader}"), Placement::default(), move |_| {
            give_way();
            to_load.iter().for_each(LoadJob::run);
            Ok(())
        })?;
    }
    let ((residency, mailbox), (said, heard)) = (flume::unbounded(), flume::unbounded());
    // The actor keeps one for each window, and the frame loop fills the other.
    let (spent_needs, spare_needs) = flume::bounded(2 * rig.windows.len());
    (0..2 * rig.windows.len()).for_each(|_| drop(spent_needs.send(Box::default())));
    let uploads = gpus.iter().map(|gpu| gpu.waker.clone()).collect();
    let tile_budget = TileBudget::default();
    let parts = ResidencyParts {
        budget,
        loaders: rig.loaders.clone(),
        cached_bytes: tile_budget.cached_bytes(),
        mailbox: (residency.downgrade(), mailbox),
        gpus: gpus.iter().map(|gpu| gpu.requests.clone()).collect(),
        jobs,
        faults: said,
        spare_needs: spent_needs,
        status: Arc::default(),
        app_thread: std::thread::current(),
        exports,
    };
    let lines = StreamingChannels {
        changes,
        residency,
        faults: heard,
        spare_needs,
        status: parts.status.clone(),
        pace,
        uploads,
        tables: gpus.iter().map(|gpu| gpu.table.clone()).collect(),
        tile_budget,
    };
    actors.spawn("residency".into(), Placement::default(), move |_| {
        ResidencyActor::new(parts).run();
        Ok(())
    })?;
    Ok((gpus, lines))
}

fn start_gpu(
    gpu: usize,
    (rig, fixed_step): (&Rig, bool),
    displays: &Displays,
    pace: &Arc<Pace>,
    faults: &Faults,
    actors: &mut Actors,
) -> Result<Gpu, Halt> {
    let gpus = displays.group_count();
    let name = |kind: &str| if gpus > 1 { format!("{kind} {gpu}") } else { kind.to_owned() };
    let ((requests, to_compile), (uploads, mailbox)) = (flume::bounded(MAILBOX), flume::bounded(MAILBOX));
    let (waker, (started, start), pending_context, windows) =
        (uploads.downgrade(), flume::bounded(1), displays.pending_context(gpu)?, rig.windows.len());
    let graphics = rig.graphics;
    actors.spawn(name("shaders"), Placement::default(), move |heartbeat| {
        let (mut context, device) = pending_context.enter().map_err(graphics_error)?;
        let capabilities = device.capabilities.clone();
        let mut actor = heartbeat.busy_compiling(true, || {
            // With a fixed step, the pictures after a loss would lack what had not come back yet.
            ShaderActor::new(device, windows, graphics.has_shadows(&capabilities), !fixed_step, uploads)
        })?;
        let _ = started.send((actor.basics, actor.table.clone(), capabilities));
        for request in to_compile.iter().take_while(|_| !to_compile.is_disconnected()) {
            let prepared = heartbeat.busy_compiling(true, || match request {
                GpuRequest::Renew => {
                    Ok::<_, Error>(actor.renew(context.restart_group().map_err(graphics_error)?)?)
                }
                request => Ok(actor.prepare(request)?),
            })?;
            actor.pass_on(prepared);
        }
        Ok(())
    })?;
    let (basics, table, capabilities) = actors.wait(&start)?;

    // llvmpipe's anisotropic filter takes tens of seconds over a runway seen from the cockpit.
    let anisotropy =
        rig.graphics.anisotropy.unwrap_or(if capabilities.is_software { 1.0 } else { DEFAULT_ANISOTROPY });
    let setup = UploadSetup { gpu, gpus, is_direct: rig.transfer.upload == TransferMethod::Sync, anisotropy };
    let mut inline_upload =
        Some(UploadParts { basics, setup, table: table.clone(), pace: pace.clone(), mailbox, waker: None });
    if let Some(parts) = inline_upload.take_if(|_| rig.transfer.upload == TransferMethod::Threaded) {
        let (parts, pending_context, faults) = (
            UploadParts { waker: Some(waker.clone()), ..parts },
            displays.pending_context(gpu)?,
            faults.clone(),
        );
        actors.spawn(name("upload"), Placement::default(), move |heartbeat| {
            let (mut context, mut device) = pending_context.enter().map_err(graphics_error)?;
            let (mut actor, mut batch, mut is_busy) = (UploadActor::new(&device, parts)?, 0, false);
            while is_busy && !actor.is_dismissed() || actor.wait() {
                is_busy = heartbeat.busy(|| {
                    faults.strike(Stage::Upload, "", batch);
                    actor.run_batch(&device)
                })?;
                batch += u64::from(is_busy);
                if actor.awaits_context() {
                    device = context.rejoin().map_err(graphics_error)?;
                    actor.resume(&device)?;
                }
            }
            Ok(())
        })?;
    }
    let mut readback = None;
    if rig.transfer.readback == TransferMethod::Threaded {
        let (sender, requests) = flume::unbounded();
        readback = Some((
            sender,
            Some(DormantReader {
                name: name("readback"),
                pending_context: displays.pending_context(gpu)?,
                requests,
                table: table.clone(),
            }),
        ));
    }
    Ok(Gpu { table, capabilities, compression: None, inline_upload, readback, requests, waker })
}
