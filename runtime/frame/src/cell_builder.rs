//! The frame loop's side of the actor that builds still objects into cells.

use eyepoint_platform::Placement;
use eyepoint_scenegraph::{BuildJob, BuiltCells, CullIndex, Error};

use super::actors::{Actors, Halt};

pub(super) struct CellBuilder {
    jobs: flume::Sender<BuildJob>,
    built: flume::Receiver<BuiltCells>,
}

impl CellBuilder {
    pub fn start(actors: &mut Actors) -> Result<Self, Error> {
        let ((jobs, to_build), (done, built)) = (flume::bounded::<BuildJob>(1), flume::bounded(1));
        actors.spawn("cell builder".into(), Placement::default(), move |_| {
            to_build.iter().for_each(|job| drop(done.send(job.run())));
            Ok(())
        })?;
        Ok(Self { jobs, built })
    }

    /// Lets still objects settle into cells. With `actors`, it waits for them to be built.
    pub fn settle(&mut self, index: &mut CullIndex, actors: Option<&mut Actors>) -> Result<(), Halt> {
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
