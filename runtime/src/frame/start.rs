//! Opens the windows and starts the actors.

use std::sync::Arc;

use bevy_ecs::schedule::{Schedule, Schedules};
use eyepoint_profiling::{Profiler, Setup};
use eyepoint_scenegraph::{PassQueue, PreCullStage, asset_store};

use super::actors::{Actors, Halt};
use super::cell_builder::CellBuilder;
use super::cluster::{AssetServer, Master, MasterParts, Ticks};
use super::compositor::Compositor;
use super::frame_loop::{ActorHandles, FrameLoop, Unlockable};
use super::frame_stats::FrameStats;
use super::in_flight::FramesInFlight;
use super::inject::Faults;
use super::inline_transfers::{TransferSetup, TransferTimes};
use super::lanes_overlay::draw_lanes;
use super::layouts::Layouts;
use super::log::FrameLog;
use super::pacer::Pacer;
use super::pattern::label_pattern;
use super::progress::Progress;
use super::readbacks::Readbacks;
use super::recorder::Recorder;
use super::render_threads::RenderThreads;
use super::stages::{CullStage, DrawSetup};
use super::start_streaming::{Gpu, start_streaming};
use super::streaming_client::StreamingClient;
use crate::TransferMethod;
use crate::outputs::Gate;
use crate::platform::{self, Controllers, Placement};
use crate::rig::Mode;
use crate::track::follow_tracks;
use crate::{Error, Exit, Input, Options, PreCull, Rig, Streaming, Tasks, Threads};

/// The frame log is sized for at least this rate, since the true one is not yet known.
const LOGGED_RATE_HZ: f64 = 60.0;

impl FrameLoop {
    pub fn start(mut rig: Rig, options: Options) -> Result<Self, Halt> {
        let as_written = rig.clone();
        rig.timing.threads = options.threads.unwrap_or(rig.timing.threads);
        rig.timing.phase = options.phase.unwrap_or(rig.timing.phase);
        rig.timing.threads.check_cpus(&rig.windows)?;
        let (is_master, is_composed) = (
            rig.here.is_none() && !rig.cluster.nodes.is_empty(),
            rig.views.iter().any(|it| it.composite.is_some()),
        );
        if is_master && rig.windows_on(None) == 0 || is_composed && options.fixed_step {
            // No draw actor would be free to upload.
            rig.transfer.upload = TransferMethod::Threaded;
        }
        let faults = Faults::from_environment(&rig)?;
        let mut displays = platform::open(&rig, options.headless)?;

        let mut actors = Actors::new(rig.timing.watchdog_s)?;
        let (mut assets, changes) = asset_store();
        if rig.here.is_some() {
            assets.stand_aside();
        }
        let (asset_server, exports) = is_master.then(|| AssetServer::start(&mut actors)).transpose()?.unzip();
        let (mut gpus, lines) = start_streaming(&rig, &displays, changes, exports, &faults, &mut actors)?;
        let (streaming_client, cell_builder) = (
            StreamingClient::new(lines, options.headless && rig.here.is_none()),
            CellBuilder::start(&mut actors)?,
        );
        let ticks = Ticks::divert(&rig, &mut displays.windows, options.headless);
        let compression = if is_master { gpus[0].compression } else { gpus[0].capabilities.compression };
        let capabilities = &gpus[0].capabilities;
        let depth = if capabilities.supports_clip_control { "reversed" } else { "logarithmic" };
        let renderer = format!("{}; {}; {depth} depth", capabilities.renderer, capabilities.version);
        // A node's master says it.
        if rig.here.is_none() {
            log::info!("drawing with {renderer}");
        }
        if capabilities.is_software
            && rig.here.is_none()
            && !options.fixed_step
            && rig.graphics.samples.is_none()
        {
            log::info!(
                "that is a software renderer, so MSAA, HDR, shadows and anisotropy are off unless the rig's [graphics] sets them"
            );
        }

        let pacer = Pacer::new(
            &rig,
            &mut displays.windows,
            options.fixed_step,
            options.headless,
            capabilities.is_software,
        );
        let has_feedback = displays.desktop.as_ref().is_some_and(|desktop| desktop.reports_frames());
        let progress: Vec<_> =
            displays.windows.iter().map(|it| Progress::new(it.is_unmapped.clone())).collect();
        let sizes: Vec<_> = displays.windows.iter().map(|window| window.size_px).collect();
        let layout = |window: &platform::Opened| {
            let effects = rig.graphics.effects(&gpus[window.group].capabilities, options.fixed_step);
            (window.size_px, eyepoint_render::Effects { wrong_discard: faults.wrong_discard, ..effects })
        };
        let mut layouts = Layouts::new(&rig, displays.windows.iter().map(layout), &mut assets)?;
        if !options.fixed_step {
            let most_px = gpus.iter().map(|gpu| gpu.capabilities.max_texture_px).fold(u32::MAX, u32::min);
            layouts.watch(&as_written, assets.share(), most_px, &mut actors)?;
        }
        let (windows, transfer_times) =
            (std::mem::take(&mut displays.windows), Arc::<TransferTimes>::default());
        let pool = start_cull_workers(&rig)?;
        let stages = make_stages(&rig, windows, &mut gpus, (&transfer_times, &pool), &faults, has_feedback);
        let dormant = gpus.iter_mut().filter_map(|gpu| gpu.readback.as_mut()?.1.take()).collect();
        let lead = (0..)
            .zip(&rig.windows)
            .min_by_key(|(_, it)| (it.node.is_some(), it.part_of.is_some(), !it.locked));
        let mut readbacks = Readbacks::new(dormant, lead.map_or(0, |it| it.0));
        if is_composed || rig.here.is_some() {
            readbacks.start_readers(&mut actors)?;
        }
        let render_threads = RenderThreads::start(
            &rig,
            stages,
            &progress,
            !(options.fixed_step && options.headless),
            &mut actors,
        )?;

        let setup = Arc::new(describe(&rig, renderer, render_threads.swap_groups));
        let recorder = Recorder::start(&rig.recorder, setup.clone(), &mut actors)?;

        let mut stage =
            PreCullStage::new(assets, rig.views.iter().map(|view| view.setup(sizes[view.window])).collect());
        let cull =
            || CullStage { cullers: Vec::new(), pool: pool.clone(), culls: true, faults: faults.clone() };
        let master = asset_server.map(|asset_server| {
            let parts = MasterParts {
                asset_server,
                ticks: ticks.to_pacer,
                compression,
                render_threads: &render_threads,
                cull: &cull,
            };
            Master::start(&rig, &options, parts, &mut stage, &mut actors)
        });
        let (master, compositor) =
            (master.transpose()?, Compositor::start(&rig, &mut stage.world, &mut actors)?);
        let logged = (rig.recorder.seconds * LOGGED_RATE_HZ.max(1.0 / pacer.period_s())) as usize;
        stage.world.insert_resource(FrameLog::new(logged, setup.clone()));
        stage.world.insert_resource(Input { window_names: setup.windows.clone(), ..Input::default() });
        stage.world.insert_resource(Tasks::new()?);
        stage.world.init_resource::<Exit>();
        stage.world.resource_mut::<Schedules>().add_systems(PreCull, draw_lanes);
        if options.pattern {
            stage.has_pattern = true;
            stage.world.resource_mut::<Schedules>().add_systems(PreCull, label_pattern);
        }
        stage.world.init_resource::<Streaming>();
        let names = |(place, window): (usize, &crate::rig::WindowRig)| {
            // What is asked of a divided view is asked of the window that shows it.
            let name = |(at, view): (usize, &crate::rig::ViewRig)| {
                if window.part_of == Some(at) { &window.name } else { &view.name }.clone()
            };
            (window.name.clone(), rig.views_of(place).map(name).collect())
        };
        let desktop = displays.desktop.take();
        let index = stage.world.resource::<eyepoint_scenegraph::QuerySources>().index.clone();
        let paging =
            crate::world::Paging::new(&mut stage.world, rig.transfer.gpu_bytes, rig.transfer.ram_bytes);
        let mut steering = Schedule::default();
        steering.add_systems(follow_tracks);
        let (controllers, watch) =
            (!options.fixed_step && rig.here.is_none()).then(Controllers::start).unzip();
        watch.map_or(Ok(()), |watch| {
            actors.spawn("controllers".into(), Placement::default(), |_| {
                watch();
                Ok(())
            })
        })?;
        let gate = stage.world.get_resource_or_init::<Gate>();
        let profile = options.profile.as_deref().map(|path| gate.profile_file(path));
        // Last, since only `close` lets its writer go.
        let profiler = Profiler::start(profile, options.serve_profile.as_deref()).map_err(Error::new)?;
        Ok(Self {
            link: None,
            replica: Default::default(),
            controllers,
            steering,
            passes: PassQueue::new(&mut stage.world, rig.windows.iter().enumerate().map(names).collect()),
            preview_cull: Default::default(),
            transfer_times,
            for_the_master: (ticks.to_master, compression),
            stage,
            index,
            paging,
            layouts,
            in_flight: unlockable(FramesInFlight::new(&rig, has_feedback)),
            frame_stats: unlockable(FrameStats::new(setup, profiler, gpus.into_iter().map(|gpu| gpu.table))),
            progress,
            between_frames: None,
            system_clock: Default::default(),
            outgoing: Vec::with_capacity(rig.windows.len()),
            handles: Some(ActorHandles {
                render_threads,
                streaming_client,
                readbacks,
                cell_builder,
                recorder,
                compositor,
                master,
            }),
            pacer: unlockable(pacer),
            actors,
            desktop,
            faults,
            rig,
            options,
        })
    }
}

fn unlockable<T>(value: T) -> Unlockable<T> {
    Arc::new(parking_lot::Mutex::new(value)).lock_arc()
}

pub(super) fn describe(rig: &Rig, renderer: String, windows_in_swap_group: usize) -> Setup {
    let frame_lock = match rig.windows.iter().filter(|window| window.locked).count() {
        1 => "none",
        locked if locked == windows_in_swap_group => "hardware",
        _ => "software",
    };
    let (threads, phase) = (rig.timing.threads.word(), rig.timing.phase.word());
    if rig.here.is_none() {
        log::info!("timing: {threads} + {phase}; frame lock: {frame_lock}");
    }
    let label = |name: &str, node: Option<usize>| {
        Some(format!("{name} on node {}", rig.cluster.nodes[node?].name).into())
    };
    let culler = |window: usize| {
        rig.windows[window].node.filter(|&node| rig.cluster.nodes[node].mode == Mode::Replica)
    };
    let views = rig
        .views
        .iter()
        .map(|view| label(&view.name, culler(view.window).filter(|_| view.composite.is_none())));
    Setup {
        renderer,
        threads: threads.into(),
        phase: phase.into(),
        frame_lock: frame_lock.into(),
        views: rig.views.iter().map(|view| view.name.as_str().into()).collect(),
        windows: rig.windows.iter().map(|window| window.name.as_str().into()).collect(),
        nodes: rig.cluster.nodes.iter().map(|node| node.name.as_str().into()).collect(),
        on_nodes: views.chain(rig.windows.iter().map(|window| label(&window.name, window.node))).collect(),
        roles: super::misses::roles(rig).collect(),
    }
}

fn start_cull_workers(rig: &Rig) -> Result<Option<Arc<rayon::ThreadPool>>, Error> {
    // Each window's cull has a thread already, so workers help only where there are cores to spare.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let unpinned = Placement { cpu: None, realtime: rig.timing.realtime };
    let pool = (rig.timing.threads != Threads::Serial
        && cores > rig.windows_on(rig.here).count_ones() as usize)
        .then(|| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(cores)
                // Without a CPU to pin to, it cannot fail.
                .start_handler(move |_| drop(unpinned.apply()))
                .thread_name(|at| format!("cull worker {at}"))
                .build()
        })
        .transpose()
        .map_err(|cause| Error::new(format!("cannot start the cull workers: {cause}")))?
        .map(Arc::new);
    Ok(pool)
}

/// `None` for a window that another machine draws.
fn make_stages(
    rig: &Rig,
    windows: Vec<platform::Opened>,
    gpus: &mut [Gpu],
    (times, pool): (&Arc<TransferTimes>, &Option<Arc<rayon::ThreadPool>>),
    faults: &Faults,
    has_feedback: bool,
) -> Vec<Option<(CullStage, DrawSetup)>> {
    // A locked window draws every frame, so one of those does its GPU's uploads if a draw actor must.
    let has_locked = |group| {
        windows.iter().zip(&rig.windows).any(|(opened, window)| {
            opened.pending_context.is_some() && opened.group == group && window.locked
        })
    };
    let may_upload: Vec<_> = windows
        .iter()
        .zip(&rig.windows)
        .map(|(opened, window)| window.locked || !has_locked(opened.group))
        .collect();
    let last_on_screen = rig.windows.iter().rposition(|it| it.node == rig.here && it.part_of.is_none());
    let culls = rig.culls_here();
    let stages = |(window, opened): (usize, platform::Opened)| {
        let gpu = &mut gpus[opened.group];
        // A cull that the rig pins stays on its CPU.
        let pool = pool.clone().filter(|_| rig.windows[window].cpus.is_empty());
        let draw = DrawSetup {
            name: rig.windows[window].name.as_str().into(),
            pending_context: opened.pending_context?,
            // One thread that waited in each swap would lose a frame for every window. On Wayland
            // it would wait for ever in a hidden one, and feedback paces it anyway.
            vsync: rig.timing.threads != Threads::Serial || Some(window) == last_on_screen && !has_feedback,
            blocks_when_hidden: has_feedback,
            joins_swap_group: rig.windows[window].locked && rig.timing.threads != Threads::Serial,
            window,
            inline_transfers: TransferSetup {
                transfer: rig.transfer,
                table: gpu.table.clone(),
                upload: gpu.inline_upload.take_if(|_| may_upload[window]),
                readback: gpu.readback.as_ref().map(|readback| readback.0.clone()),
                times: times.clone(),
            },
            faults: faults.clone(),
        };
        Some((CullStage { cullers: Vec::new(), pool, culls, faults: faults.clone() }, draw))
    };
    windows.into_iter().enumerate().map(stages).collect()
}
