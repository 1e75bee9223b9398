use std::ffi::OsString;
use std::path::Path;

use bevy_ecs::message::MessageRegistry;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use bevy_ecs::system::ScheduleSystem;

use crate::frame::{FrameLoop, Halt, name_of};
use crate::outputs::{Files, Frames, Gate, Input, Kind, Output, Sink, inputs_of_rig, outputs_of_run};
use crate::{
    Assets, Error, Link, Model, Options, PassPlan, Protocol, Readback, Rig, Scene, Source, Stats, Streaming,
    Texture, Tileset, WhenSlow,
};

/// A run counts as started after these, even if it is still loading.
const MOST_STARTING_FRAMES: u32 = 600;

/// Lets a system end the run.
#[derive(Resource, Debug, Default)]
pub struct Exit {
    pub(crate) requested: bool,
}

impl Exit {
    /// Makes this frame the last.
    pub fn request(&mut self) {
        self.requested = true;
    }
}

/// A world, the systems that move it, and the windows that show it.
///
/// The thread that makes it is the app thread: systems run there. All of a process's windows must
/// be opened from one thread.
pub struct App {
    frame_loop: FrameLoop,
    has_fixed_step: bool,
    files: Files,
    gate: Gate,
    /// As its options have it.
    most_frames: Option<u64>,
    /// For so many more frames, a file that is still being read can fail the start.
    starting_frames: u32,
    /// How the run has ended, once it has.
    end: Option<Result<(), Error>>,
}

impl App {
    /// Opens the rig's windows.
    ///
    /// # Errors
    /// If there is no display, a monitor is missing, or the driver lacks GL 3.3 and GLES 3.0.
    pub fn new(rig: Rig) -> Result<Self, Error> {
        Self::with_options(rig, Options::default())
    }

    /// As [`new`](Self::new), but perhaps headless, or with outputs.
    ///
    /// If the program has set no `log` logger, this sets one that writes to stderr.
    ///
    /// # Errors
    /// As `new`, or if an output cannot be written, is an input or another output, or holds something of another
    /// kind. No output is touched until the first frame has been made, and by then the files that the app has
    /// begun to load count as inputs too.
    pub fn with_options(rig: Rig, options: Options) -> Result<Self, Error> {
        Self::with_inputs(rig, options, Vec::new())
    }

    /// With the `inputs` that are known before anything is opened.
    pub(crate) fn with_inputs(rig: Rig, options: Options, inputs: Vec<Input>) -> Result<Self, Error> {
        crate::cli::log_to_stderr();
        let has_fixed_step = options.fixed_step;
        let (mut files, outputs) = (Files::default(), outputs_of_run(&rig, &options)?);
        files.add_inputs(
            inputs.into_iter().chain(inputs_of_rig(&rig)).chain(options.replay.clone().map(Input::Plain)),
        );
        let claim = files.examine(outputs.iter().map(|it| it.1.clone()).collect())?;
        // Only a headless run ends for a bad file, and one with a fixed step has read all by its first frame.
        let starting_frames = if options.headless && !options.fixed_step { MOST_STARTING_FRAMES } else { 1 };
        let (most_frames, when_slow) = (options.frames, options.when_slow);
        let frame_loop = FrameLoop::start(rig, options).map_err(|halt| match halt {
            Halt::Failed(error) => error,
            Halt::Asked => Error::new("the start was interrupted"),
        })?;
        let gate = frame_loop.stage.world.resource::<Gate>().clone();
        files.accept(claim, &gate);
        let mut app =
            Self { frame_loop, has_fixed_step, files, gate, most_frames, starting_frames, end: None };
        for (window, output) in outputs.into_iter().filter_map(|(window, output)| Some((window?, output))) {
            let sink = Sink { output, rate_hz: None, gate: app.gate.clone() };
            app.frame_loop.save(Source::window(&window), sink, when_slow)?;
        }
        Ok(app)
    }

    /// Takes the rig and options from the command line, with the flags of `eyepoint run`.
    /// On `--help` or bad usage, it prints the usage and exits.
    ///
    /// # Errors
    /// As [`Rig::load`] and [`with_options`](Self::with_options).
    pub fn from_args() -> Result<Self, Error> {
        Self::from_flags(std::env::args_os().skip(1), Rig::default())
    }

    /// As [`from_args`](Self::from_args), but from these flags, and with `rig` unless they name another. A program
    /// with flags of its own passes on the rest.
    ///
    /// # Errors
    /// As `from_args`.
    pub fn from_flags(flags: impl IntoIterator<Item = impl Into<OsString>>, rig: Rig) -> Result<Self, Error> {
        crate::cli::app_from_flags(flags.into_iter().map(Into::into).collect(), rig)
    }

    /// The scene.
    pub fn world(&self) -> &World {
        &self.frame_loop.stage.world
    }

    /// The scene, to change before or between frames. Leave Eyepoint's own resources in it.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.frame_loop.stage.world
    }

    /// Adds an entity.
    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.world_mut().spawn(bundle).id()
    }

    /// Adds or replaces a resource, such as the [`Sun`](crate::Sun).
    pub fn insert_resource(&mut self, resource: impl Resource) -> &mut Self {
        self.world_mut().insert_resource(resource);
        self
    }

    /// Adds systems to a schedule. [`PreCull`](crate::PreCull) is the one that runs each frame.
    pub fn add_systems<M>(
        &mut self,
        schedule: impl ScheduleLabel,
        systems: impl IntoScheduleConfigs<ScheduleSystem, M>,
    ) -> &mut Self {
        self.world_mut().resource_mut::<Schedules>().add_systems(schedule, systems);
        self
    }

    /// Lets systems write and read messages of this type. Each is kept for two frames.
    pub fn add_message<M: Message>(&mut self) -> &mut Self {
        if !self.world().contains_resource::<Messages<M>>() {
            MessageRegistry::register_message::<M>(self.world_mut());
        }
        self
    }

    /// Adds the entities and systems of a scene file, a model shown by itself, or the built-in flight.
    ///
    /// If its host's link cannot be opened, the run ends, and [`run`](Self::run) or [`step`](Self::step) says why.
    pub fn add_scene(&mut self, scene: Scene) -> &mut Self {
        if let (Err(error), None) = (scene.add_to(self), &self.end) {
            self.end_with(Err(error.into()));
        }
        self
    }

    /// Listens for a host that speaks a protocol of the app's own, or replays one as [`Options::replay`] says.
    /// It adds the [`HostStatus`](crate::HostStatus) resource.
    ///
    /// # Errors
    /// If the port is in use, a field is out of range, a recording cannot be opened, or there is a link already.
    pub fn add_link(&mut self, link: &Link, protocol: impl Protocol) -> Result<(), Error> {
        self.frame_loop.add_link(link, Box::new(protocol))
    }

    /// Where meshes, textures and materials are made. Systems use `ResMut<Assets>`.
    pub fn assets(&mut self) -> &mut Assets {
        self.world_mut().resource_mut::<Assets>().into_inner()
    }

    /// Starts reading a file as [`Assets::load_model`] does, and returns at once.
    ///
    /// A file that cannot be read gives a warning, a placeholder and [`Model::error`], and ends a headless run.
    pub fn load_model(&mut self, path: impl AsRef<Path>) -> Model {
        self.assets().load_model(path)
    }

    /// A texture that holds a view's picture, with its passes and overlay: for a mirror or a sensor's
    /// display. An `offscreen` view's is this frame's. Any other view's is in its own window only, and
    /// views before it there see the last frame's.
    ///
    /// # Errors
    /// If the rig has no such view.
    pub fn view_texture(&mut self, view: &str) -> Result<Texture, Error> {
        self.frame_loop.view_texture(view)
    }

    pub(crate) fn has_fixed_step(&self) -> bool {
        self.has_fixed_step
    }

    pub(crate) fn has_shadows(&self) -> bool {
        self.frame_loop.has_shadows()
    }

    /// The passes of the last frame that each window has drawn, this app's own among them.
    pub fn passes(&self) -> PassPlan {
        self.frame_loop.pass_plan()
    }

    /// Brings back a source's pictures from the next frame on: a view's or window's in every frame,
    /// and a target's in those that write it.
    ///
    /// # Errors
    /// If the rig has no such view or window, or the texture is not a target.
    pub fn read_back(&mut self, source: impl Into<Source>, when_slow: WhenSlow) -> Result<Readback, Error> {
        self.frame_loop.read_back(source.into(), when_slow)
    }

    /// As [`read_back`](Self::read_back), but to PNG files named for the source and the frame. Depth
    /// is saved as 16 bits of centimetres, and a target's floats from 0 to 1 as 16 bits. An earlier run's pictures of
    /// that source are removed from the folder.
    ///
    /// # Errors
    /// As `read_back`, or if the folder cannot be made, or a picture would replace an input or a file that no run
    /// has captured. A later failure to write ends the run.
    pub fn save_pictures(
        &mut self,
        source: impl Into<Source>,
        folder: impl AsRef<Path>,
        when_slow: WhenSlow,
    ) -> Result<(), Error> {
        let source = source.into();
        let frames = Frames::new(folder.as_ref(), &name_of(&source), 1, self.most_frames);
        self.save(source, Output::Frames(frames, false), None, when_slow)
    }

    /// As [`read_back`](Self::read_back), but to a video. With `rate_hz`, each picture is one frame of
    /// it; without, it has the display's rate and keeps true time. Any kind but Y4M needs `ffmpeg`. A video that
    /// is there already is kept under a numbered name.
    ///
    /// # Errors
    /// As `read_back`, or if the file cannot be written, is an input or another output, or holds anything but a
    /// video. A later failure to write ends the run.
    pub fn save_video(
        &mut self,
        source: impl Into<Source>,
        path: impl AsRef<Path>,
        rate_hz: Option<f64>,
        when_slow: WhenSlow,
    ) -> Result<(), Error> {
        self.save(source.into(), Output::File(path.as_ref().to_owned(), Kind::Video), rate_hz, when_slow)
    }

    fn save(
        &mut self,
        source: Source,
        output: Output,
        rate_hz: Option<f64>,
        when_slow: WhenSlow,
    ) -> Result<(), Error> {
        self.note_inputs();
        let claim = self.files.examine(vec![output.clone()])?;
        self.frame_loop.save(source, Sink { output, rate_hz, gate: self.gate.clone() }, when_slow)?;
        self.files.accept(claim, &self.gate);
        Ok(())
    }

    fn note_inputs(&mut self) {
        let world = &mut self.frame_loop.stage.world;
        let tilesets: Vec<_> = world.query::<&Tileset>().iter(world).cloned().map(Input::Tileset).collect();
        let shown = world.resource::<Assets>().files().cloned().map(Input::Shown);
        self.files.add_inputs(shown.chain(tilesets));
    }

    /// A frame of the run's start. Once that has gone well, the outputs may replace what earlier runs have left.
    fn starting_frame(&mut self) -> Result<(), Halt> {
        if self.gate.has_frame() {
            self.frame_loop.frame()?;
        } else {
            // Most inputs are known beforehand, when looking at them delays no frame.
            self.examine_new_inputs()?;
            self.frame_loop.frame()?;
            self.examine_new_inputs()?;
            self.gate.note_frame();
        }
        let has_loaded = self.world().resource::<Streaming>().is_idle;
        self.starting_frames = if has_loaded { 0 } else { self.starting_frames - 1 };
        if self.starting_frames == 0 {
            self.gate.note_started();
        }
        Ok(())
    }

    fn examine_new_inputs(&mut self) -> Result<(), Error> {
        self.note_inputs();
        self.files.examine_new_inputs()
    }

    /// Waits for all that has been begun, without making a frame: files are read, assets uploaded,
    /// frames drawn and pictures read back.
    ///
    /// # Errors
    /// As [`run`](Self::run). An error ends the run.
    pub fn flush(&mut self) -> Result<(), Error> {
        if self.end.is_none()
            && let Err(halt) = self.frame_loop.flush()
        {
            self.end_with(Err(halt));
        }
        self.end.clone().unwrap_or(Ok(()))
    }

    /// Runs frames until a window is closed, Esc or Ctrl-C is pressed, a system asks to
    /// [`Exit`], or [`Options::frames`] have been made.
    ///
    /// # Errors
    /// If a system or an actor fails, panics or stalls. The message names it.
    pub fn run(mut self) -> Result<(), Error> {
        self.frame_loop.catch_signals();
        while self.step()? {}
        Ok(())
    }

    /// Waits until the next frame is due, runs its Pre-Cull and hands it to cull and draw. For a
    /// program that owns its loop; signals are left to that program.
    ///
    /// Returns false once the run has ended, and then its outputs are closed.
    ///
    /// # Errors
    /// As [`run`](Self::run). An error ends the run.
    pub fn step(&mut self) -> Result<bool, Error> {
        if self.end.is_none() {
            let outcome = match self.frame_loop.is_complete() {
                true => Ok(()),
                false if self.starting_frames > 0 => self.starting_frame(),
                false => self.frame_loop.frame(),
            };
            match outcome {
                Ok(()) if !self.frame_loop.is_complete() => return Ok(true),
                outcome => self.end_with(outcome),
            }
        }
        self.end.clone().unwrap_or(Ok(())).map(|()| false)
    }

    fn end_with(&mut self, outcome: Result<(), Halt>) {
        if !matches!(outcome, Err(Halt::Failed(_))) {
            self.gate.note_started();
        }
        let closed = self.frame_loop.close(outcome.is_err());
        self.end = Some(if let Err(Halt::Failed(error)) = outcome { Err(error) } else { closed });
    }

    /// The summary of the frames shown so far.
    pub fn stats(&self) -> Stats {
        self.frame_loop.stats()
    }

    /// Ends a run that [`step`](Self::step) drove: finishes its frames and closes its outputs.
    /// The world and its [`FrameLog`](crate::FrameLog) can still be read. Dropping the app also
    /// ends the run, but can only log an error.
    ///
    /// # Errors
    /// If the run failed, or an output could not be written.
    pub fn finish(&mut self) -> Result<Stats, Error> {
        if self.end.is_none() {
            self.end_with(Ok(()));
        }
        self.end.clone().unwrap_or(Ok(())).map(|()| self.stats())
    }
}

impl Drop for App {
    fn drop(&mut self) {
        self.gate.note_started();
        if let Err(error) = self.frame_loop.close(std::thread::panicking()) {
            log::error!("{error}");
        }
    }
}
