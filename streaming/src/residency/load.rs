//! What the loader threads do: all reading of files, and all decoding.

use std::sync::Arc;

use eyepoint_scenegraph::{
    AssetChange, AssetId, BrickKey, Bricks, Compression, Content, DirectSender, Intake, Job, JobContext,
    ModelRequest, NewAsset, Origin,
};

use super::record::Data;
use super::{Event, Message};
use crate::{Loaders, TextureSettings, survive};

/// How many loader threads there are. They mostly wait for storage, so they need no core each.
pub const LOADERS: usize = 4;

pub(super) enum Work {
    Model(Box<ModelRequest>),
    Job(Job),
    /// These assets, in order, all from this origin.
    Assets(Origin, Vec<AssetId>),
    Bricks(AssetId, Arc<dyn Bricks>, Vec<BrickKey>),
}

/// From the residency actor, only when a loader is free.
pub struct LoadJob {
    pub(super) work: Work,
    pub(super) setup: LoadSetup,
}

/// What all jobs have in common.
#[derive(Clone)]
pub(super) struct LoadSetup {
    pub loaders: Loaders,
    pub compression: Option<Compression>,
    pub results: flume::WeakSender<Message>,
    /// Whether other machines must have an asset too, before it counts as drawable.
    pub has_nodes: bool,
}

pub enum Loaded {
    Job,
    /// An asset that is missing from the data could not be read.
    Assets(Vec<AssetId>, Result<Vec<(AssetId, Data)>, String>),
    Bricks(AssetId, Vec<(BrickKey, Result<Vec<u8>, String>)>),
}

impl LoadJob {
    /// Does the work, and reports to the residency actor.
    pub fn run(self) {
        let Self { work, setup: LoadSetup { loaders, compression, results, has_nodes } } = self;
        let loaded = match work {
            Work::Model(request) => {
                return request.fulfil(|intake| {
                    intake.compression = compression;
                    loaders.load_model(intake)
                });
            }
            Work::Job(Job { urgency, work }) => {
                let results = results.clone();
                let send = move |new: Box<NewAsset>| {
                    // It may be uploaded before the outputs hear of it. The frame loop lifts this when they do.
                    new.status.withhold(has_nodes);
                    Message::post(&results, Event::Made(new, urgency));
                };
                work(JobContext { compression, direct: DirectSender(Arc::new(send)) });
                Loaded::Job
            }
            Work::Assets(origin, ids) => {
                let data = read_assets(&loaders, &origin, &ids, compression);
                Loaded::Assets(ids, data)
            }
            Work::Bricks(id, bricks, keys) => {
                puffin::profile_scope!("read bricks");
                Loaded::Bricks(id, keys.into_iter().map(|key| (key, bricks.read(key))).collect())
            }
        };
        Message::post(&results, Event::Loaded(loaded));
    }
}

fn read_assets(
    loaders: &Loaders,
    origin: &Origin,
    ids: &[AssetId],
    compression: Option<Compression>,
) -> Result<Vec<(AssetId, Data)>, String> {
    let content = match origin {
        Origin::App => return Ok(Vec::new()),
        Origin::Remade(make) => {
            survive(|| make()).map_err(|why| format!("an asset's `make` function: {why}"))?
        }
        &Origin::File { ref path, is_srgb, alpha } => {
            Content::Image(loaders.load(path, &mut TextureSettings { is_srgb, alpha, compression })?)
        }
        Origin::Model(source) => {
            let (mut intake, changes) = Intake::apart(source.clone(), Some(ids.to_vec()));
            intake.compression = compression;
            loaders.load_model(&mut intake)?;
            let added = changes
                .drain()
                .filter_map(|change| if let AssetChange::Add(new) = change { Some(new) } else { None });
            return Ok(added.filter_map(|new| Some((new.id, Data::of(new.content)?))).collect());
        }
    };
    Ok(ids.iter().copied().zip(Data::of(content)).collect())
}
