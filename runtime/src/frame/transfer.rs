//! The host's side of the loader, upload and tile-building actors. It never blocks on them, except
//! in a run that waits for loads.

use std::collections::VecDeque;
use std::time::Duration;

use eyepoint_render::Capabilities;
use eyepoint_scenegraph::{AssetChange, AssetId, BuildJob, BuiltTiles, CullIndex, ModelRequest};
use eyepoint_streaming::{Residency, UploadActor, UploadRequest, read_model};

use super::actors::{Actors, Halt, LOOK_ROUND};
use super::inject::{Faults, Stage};
use crate::platform::{Placement, Seat};
use crate::{Error, Model};

const MAILBOX: usize = 4096;

/// An actor's mailbox, and what waits for room in it: no resource message is ever dropped.
struct Outbox<T> {
    mailbox: flume::Sender<T>,
    backlog: VecDeque<T>,
}

impl<T> Outbox<T> {
    fn new() -> (Self, flume::Receiver<T>) {
        let (mailbox, receiver) = flume::bounded(MAILBOX);
        (Self { mailbox, backlog: VecDeque::new() }, receiver)
    }

    fn flush(&mut self) {
        while let Some(message) = self.backlog.pop_front() {
            if let Err(refused) = self.mailbox.try_send(message) {
                return self.backlog.push_front(refused.into_inner());
            }
        }
    }
}

pub(super) struct Transfer {
    changes: flume::Receiver<AssetChange>,
    /// One for each GPU.
    uploads: Vec<Outbox<UploadRequest>>,
    residencies: Vec<Residency>,
    /// How many meshes, textures and materials have been forwarded.
    pub assets_forwarded: u64,
    loads: Outbox<ModelRequest>,
    loaded: flume::Receiver<Model>,
    loads_out: usize,
    /// Whether a model that cannot be read ends the run.
    pub loads_are_essential: bool,
    /// Each with the first frame that cannot name it.
    releases: VecDeque<(u64, AssetId)>,
    jobs: flume::Sender<BuildJob>,
    built: flume::Receiver<BuiltTiles>,
}

impl Transfer {
    pub fn start(changes: flume::Receiver<AssetChange>, actors: &mut Actors) -> Result<Self, Error> {
        let (loads, requests) = Outbox::<ModelRequest>::new();
        let (finished, loaded) = flume::bounded(MAILBOX);
        actors.spawn("loader".into(), Placement::default(), move |_| {
            for request in requests.iter().take_while(|_| !finished.is_disconnected()) {
                let _ = finished
                    .send(request.fulfil(|path, assets| read_model(path, assets).map(|(model, _)| model)));
            }
            Ok(())
        })?;
        let ((jobs, to_build), (done, built)) = (flume::bounded::<BuildJob>(1), flume::bounded(1));
        actors.spawn("tile builder".into(), Placement::default(), move |_| {
            to_build.iter().for_each(|job| drop(done.send(job.run())));
            Ok(())
        })?;
        Ok(Self {
            changes,
            uploads: Vec::new(),
            residencies: Vec::new(),
            assets_forwarded: 0,
            loads,
            loaded,
            loads_out: 0,
            loads_are_essential: false,
            releases: VecDeque::new(),
            jobs,
            built,
        })
    }

    /// Starts a GPU's upload actor.
    pub fn add_gpu(
        &mut self,
        name: String,
        seat: Seat,
        anisotropy: impl FnOnce(&Capabilities) -> f32 + Send + 'static,
        faults: Faults,
        actors: &mut Actors,
    ) -> Result<(Residency, Capabilities), Halt> {
        let (outbox, requests) = Outbox::new();
        self.uploads.push(outbox);
        let (started, start) = flume::bounded(1);
        actors.spawn(name, Placement::default(), move |pulse| {
            let (_context, device) = seat.enter()?;
            let capabilities = device.capabilities.clone();
            let mut actor = pulse
                .busy(|| UploadActor::new(device, anisotropy(&capabilities)))
                .map_err(|error| error.to_string())?;
            let _ = started.send((actor.residency(), capabilities));
            for batch in 0.. {
                let first = match actor.has_memory_to_free() {
                    true => requests.recv_timeout(LOOK_ROUND).ok().or(Some(UploadRequest::Tick)),
                    false => requests.recv().ok(),
                };
                if requests.is_disconnected() {
                    break;
                }
                let handle = || {
                    faults.strike(Stage::Upload, "", batch);
                    actor.handle(first.into_iter().chain(requests.try_iter()))
                };
                pulse.busy(handle).map_err(|error| error.to_string())?;
            }
            Ok(())
        })?;
        actors.wait(&start).inspect(|(residency, _)| self.residencies.push(residency.clone()))
    }

    /// Passes on what the app and the loader have made or dropped, and hears what has loaded.
    pub fn forward(&mut self, frame: u64, oldest_open_frame: u64) -> Result<(), Error> {
        // Before the changes, so that all the assets of a model heard of here are among them.
        while let Ok(model) = self.loaded.try_recv() {
            self.note_loaded(&model)?;
        }
        for _ in 0..self.changes.len() {
            match self.changes.try_recv() {
                Ok(AssetChange::Mesh(id, data)) => self.upload(data, |data| UploadRequest::Mesh(id, data)),
                Ok(AssetChange::Texture(id, data)) => {
                    self.upload(data, |data| UploadRequest::Texture(id, data))
                }
                Ok(AssetChange::Material(id, data)) => {
                    self.upload(data, |data| UploadRequest::Material(id, data))
                }
                Ok(AssetChange::Release(id)) => self.releases.push_back((frame + 1, id)),
                Ok(AssetChange::Load(request)) => {
                    self.loads.backlog.push_back(request);
                    self.loads_out += 1;
                }
                Err(_) => break,
            }
        }
        while let Some((_, id)) =
            self.releases.pop_front_if(|(unnamed_from, _)| *unnamed_from <= oldest_open_frame)
        {
            self.uploads.iter_mut().for_each(|outbox| outbox.backlog.push_back(UploadRequest::Release(id)));
        }
        self.loads.flush();
        self.uploads.iter_mut().for_each(Outbox::flush);
        Ok(())
    }

    fn upload<T: Clone>(&mut self, data: T, request: impl Fn(T) -> UploadRequest) {
        for (data, outbox) in std::iter::repeat_n(data, self.uploads.len()).zip(&mut self.uploads) {
            outbox.backlog.push_back(request(data));
        }
        self.assets_forwarded += 1;
    }

    fn note_loaded(&mut self, model: &Model) -> Result<(), Error> {
        self.loads_out -= 1;
        match model.error() {
            Some(error) if self.loads_are_essential => return Err(Error::new(error)),
            Some(error) => log::warn!("{error}"),
            None => {}
        }
        Ok(())
    }

    /// Wakes the upload actors, so that a viewer that connects late has their lanes even when they are idle.
    pub fn tick(&self) {
        self.uploads.iter().for_each(|outbox| drop(outbox.mailbox.try_send(UploadRequest::Tick)));
    }

    /// Waits for one model. False if none is being read.
    pub fn wait_for_a_load(&mut self, actors: &mut Actors) -> Result<bool, Halt> {
        if self.loads_out == 0 {
            return Ok(false);
        }
        self.note_loaded(&actors.wait(&self.loaded)?)?;
        Ok(true)
    }

    /// How many of those forwarded every GPU can draw.
    pub fn assets_uploaded(&self) -> u64 {
        self.residencies.iter().map(Residency::assets_published).min().unwrap_or(0)
    }

    /// Waits until everything forwarded so far is drawable.
    pub fn wait_for_uploads(&mut self, actors: &mut Actors) -> Result<(), Halt> {
        if self.assets_uploaded() < self.assets_forwarded {
            for outbox in &mut self.uploads {
                let (reply, answer) = flume::bounded(1);
                outbox.backlog.push_back(UploadRequest::Barrier(reply));
                outbox.flush();
                while !outbox.backlog.is_empty() {
                    actors.check()?;
                    std::thread::sleep(Duration::from_millis(1));
                    outbox.flush();
                }
                actors.wait(&answer)?;
            }
        }
        Ok(())
    }

    /// Lets still objects settle into tiles. With `actors`, it waits for them to be built.
    pub fn settle_tiles(&mut self, index: &mut CullIndex, actors: Option<&mut Actors>) -> Result<(), Halt> {
        if let Ok(built) = self.built.try_recv() {
            index.offer(built);
        }
        if let Some(job) = index.settle() {
            // If the builder has failed, it says so itself.
            let _ = self.jobs.try_send(job);
            if let Some(actors) = actors {
                index.offer(actors.wait(&self.built)?);
                index.install_all();
            }
        }
        Ok(())
    }
}
