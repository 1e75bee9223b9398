//! What plugins are added to.

use std::path::Path;

use bevy_ecs::message::MessageRegistry;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use bevy_ecs::system::ScheduleSystem;
use eyepoint_platform::shield_from_interrupt;
use eyepoint_profiling::Stats;
use eyepoint_scenegraph::{Assets, Error, ErrorKind, Source, Texture};
use eyepoint_streaming::video::Program;
use eyepoint_streaming::{Loadable, Loader, Loaders, Readback, Streaming, WhenSlow};

use super::actors::{Actors, Halt};
use super::frame_loop::{FrameLoop, OutputSetup};
use super::readbacks::name_of;
use crate::output_files::{Files, Frames, Gate, Input, Kind, Output, Sink, inputs_of_rig, outputs_of_run};
use crate::rig::Rig;
use crate::{Options, PassPlan};

/// A run counts as started after these, even if it is still loading.
const MOST_STARTING_FRAMES: u32 = 600;

/// A feature that adds its own systems, resources, loaders and outputs to an app. Hosts, the paged world and the
/// cluster are plugins too. A function that takes the builder is one.
pub trait Plugin {
    /// Runs once, when the plugin is added.
    ///
    /// # Errors
    /// If the plugin cannot start. `add_plugin` passes the error on.
    fn build(self, app: &mut AppBuilder) -> Result<(), Error>;
}

impl<Build: FnOnce(&mut AppBuilder) -> Result<(), Error>> Plugin for Build {
    fn build(self, app: &mut AppBuilder) -> Result<(), Error> {
        self(app)
    }
}

/// An app as a [`Plugin`] sees it: the world, the frame loop and the run's files. `App` wraps one, adds the default
/// plugins, and describes the methods that the two share.
pub struct AppBuilder {
    frame_loop: FrameLoop,
    files: Files,
    input_finders: Vec<fn(&mut World) -> Vec<Input>>,
    gate: Gate,
    /// For so many more frames, a file that is still being read can fail the start.
    starting_frames: u32,
    /// How the run has ended, once it has.
    end: Option<Result<(), Error>>,
}

impl AppBuilder {
    /// Opens the rig's windows, with no plugin. No output may replace any of the `inputs`.
    pub fn new(mut rig: Rig, options: Options, inputs: Vec<Input>) -> Result<Self, Error> {
        // A run outlives Ctrl-C to close its outputs, so its encoders and decoders must too.
        Program::prepare_with(shield_from_interrupt);
        // What this app adds must not reach another that is made from a clone of the rig.
        rig.loaders = rig.loaders.duplicate();
        let (mut files, outputs) = (Files::new(rig.loaders.clone()), outputs_of_run(&rig, &options)?);
        files.add_inputs(
            inputs.into_iter().chain(inputs_of_rig(&rig)).chain(options.replay.clone().map(Input::Plain)),
        );
        let claim = files.examine(outputs.iter().map(|it| it.1.clone()).collect())?;
        // Only a headless run ends for a bad file, and one with a fixed step has read all by its first frame.
        let starting_frames = if options.headless && !options.fixed_step { MOST_STARTING_FRAMES } else { 1 };
        let when_slow = options.when_slow;
        let frame_loop = FrameLoop::start(rig, options).map_err(|halt| match halt {
            Halt::Failed(error) => error,
            Halt::Asked => ErrorKind::Interrupted.error("the start was interrupted"),
        })?;
        let gate = frame_loop.stage.world.resource::<Gate>().clone();
        files.accept(claim, &gate);
        let mut app = Self { frame_loop, files, gate, input_finders: Vec::new(), starting_frames, end: None };
        for (window, output) in outputs.into_iter().filter_map(|(window, output)| Some((window?, output))) {
            let sink = Sink { output, rate_hz: None, gate: app.gate.clone() };
            app.frame_loop.save(Source::window(&window), sink, when_slow)?;
        }
        Ok(app)
    }

    /// Builds a plugin into the app.
    pub fn add_plugin(&mut self, plugin: impl Plugin) -> Result<&mut Self, Error> {
        plugin.build(self).map(|()| self)
    }

    /// Adds a reader of a file format. It wins over earlier ones, for the files that are read from now on.
    pub fn add_loader<A: Loadable>(&mut self, loader: impl Loader<A>) -> &mut Self {
        self.loaders().add(loader);
        self
    }

    /// The loaders that it reads files with.
    pub fn loaders(&self) -> &Loaders {
        &self.rig().loaders
    }

    /// Adds something that draws windows, beside this machine's render threads. It must come before the first frame.
    pub fn add_output<O: super::output::Output + 'static>(
        &mut self,
        open: impl FnOnce(OutputSetup) -> Result<O, Error>,
    ) -> Result<(), Error> {
        self.frame_loop.add_output(open)
    }

    /// Adds a function that lists the files that a plugin reads, so that no output replaces one.
    pub fn add_input_finder(&mut self, finder: fn(&mut World) -> Vec<Input>) {
        self.input_finders.push(finder);
    }

    /// The rig that is in force.
    pub fn rig(&self) -> &Rig {
        &self.frame_loop.rig
    }

    /// The run's options.
    pub fn options(&self) -> &Options {
        &self.frame_loop.options
    }

    /// To start threads whose errors, panics and stalls end the run.
    pub fn actors(&mut self) -> &mut Actors {
        &mut self.frame_loop.actors
    }

    /// Whether every window draws shadows.
    pub fn has_shadows(&self) -> bool {
        self.frame_loop.has_shadows()
    }

    /// Whether the run is over.
    pub fn has_ended(&self) -> bool {
        self.frame_loop.has_ended()
    }

    /// Ends the run, unless it has ended. `run` or `step` then returns the error.
    pub fn fail(&mut self, error: Error) {
        if self.end.is_none() {
            self.end_with(Err(error.into()));
        }
    }

    /// The scene.
    pub fn world(&self) -> &World {
        &self.frame_loop.stage.world
    }

    /// The scene, to change before or between frames.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.frame_loop.stage.world
    }

    /// Adds an entity.
    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.world_mut().spawn(bundle).id()
    }

    /// Adds or replaces a resource.
    pub fn insert_resource(&mut self, resource: impl Resource) -> &mut Self {
        self.world_mut().insert_resource(resource);
        self
    }

    /// Adds systems to [`PreCull`](eyepoint_scenegraph::PreCull) or to a [`FrameSet`](eyepoint_scenegraph::FrameSet).
    pub fn add_systems<M>(
        &mut self,
        schedule: impl ScheduleLabel,
        systems: impl IntoScheduleConfigs<ScheduleSystem, M>,
    ) -> &mut Self {
        self.world_mut().resource_mut::<Schedules>().add_systems(schedule, systems);
        self
    }

    /// Lets systems write and read messages of this type.
    pub fn add_message<M: Message>(&mut self) -> &mut Self {
        if !self.world().contains_resource::<Messages<M>>() {
            MessageRegistry::register_message::<M>(self.world_mut());
        }
        self
    }

    /// Where meshes, textures and materials are made.
    pub fn assets(&mut self) -> &mut Assets {
        self.world_mut().resource_mut::<Assets>().into_inner()
    }

    /// A texture that holds a view's picture.
    pub fn view_texture(&mut self, view: &str) -> Result<Texture, Error> {
        self.frame_loop.view_texture(view)
    }

    /// The passes of the last frame that each window has drawn.
    pub fn passes(&self) -> PassPlan {
        self.frame_loop.pass_plan()
    }

    /// Brings back a source's pictures from the next frame on.
    pub fn read_back(&mut self, source: impl Into<Source>, when_slow: WhenSlow) -> Result<Readback, Error> {
        self.frame_loop.read_back(source.into(), when_slow)
    }

    /// Writes a source's pictures to PNG files.
    pub fn save_pictures(
        &mut self,
        source: impl Into<Source>,
        folder: impl AsRef<Path>,
        when_slow: WhenSlow,
    ) -> Result<(), Error> {
        let source = source.into();
        let frames = Frames::new(folder.as_ref(), &name_of(&source), 1, self.options().frames);
        self.save(source, Output::Frames(frames, false), None, when_slow)
    }

    /// Writes a source's pictures to a video.
    pub fn save_video(
        &mut self,
        source: impl Into<Source>,
        path: impl AsRef<Path>,
        rate_hz: Option<f64>,
        when_slow: WhenSlow,
    ) -> Result<(), Error> {
        self.save(source.into(), Output::File(path.as_ref().to_owned(), Kind::Video), rate_hz, when_slow)
    }

    /// Waits for all that has been begun, without making a frame.
    pub fn flush(&mut self) -> Result<(), Error> {
        if self.end.is_none()
            && let Err(halt) = self.frame_loop.flush()
        {
            self.end_with(Err(halt));
        }
        self.end.clone().unwrap_or(Ok(()))
    }

    /// Runs frames until the run ends.
    pub fn run(mut self) -> Result<(), Error> {
        self.frame_loop.actors.catch_signals();
        while self.step()? {}
        Ok(())
    }

    /// Makes one frame. Returns false once the run has ended.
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

    /// The summary of the frames shown so far.
    pub fn stats(&self) -> Stats {
        self.frame_loop.stats()
    }

    /// Ends the run, and closes its outputs.
    pub fn finish(&mut self) -> Result<Stats, Error> {
        if self.end.is_none() {
            self.end_with(Ok(()));
        }
        self.end.clone().unwrap_or(Ok(())).map(|()| self.stats())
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

    fn end_with(&mut self, outcome: Result<(), Halt>) {
        if !matches!(outcome, Err(Halt::Failed(_))) {
            self.gate.note_started();
        }
        let closed = self.frame_loop.close(outcome.is_err());
        self.end = Some(if let Err(Halt::Failed(error)) = outcome { Err(error) } else { closed });
    }

    fn note_inputs(&mut self) {
        let world = &mut self.frame_loop.stage.world;
        self.input_finders.iter().for_each(|find| self.files.add_inputs(find(world)));
        self.files.add_inputs(world.resource::<Assets>().files().cloned().map(Input::Shown));
    }
}

impl Drop for AppBuilder {
    fn drop(&mut self) {
        self.gate.note_started();
        if let Err(error) = self.frame_loop.close(std::thread::panicking()) {
            log::error!("{error}");
        }
    }
}
