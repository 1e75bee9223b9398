//! The queue in front of the loader threads, and word of how long loads are getting on.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use eyepoint_scenegraph::{AssetId, Job, ModelRequest, Origin};

use super::load::{LOADERS, LoadJob, LoadSetup, Work};

const REPORT_EVERY: Duration = Duration::from_secs(2);

struct Reading {
    /// Its first asset's id.
    key: AssetId,
    path: PathBuf,
    progress: Box<dyn Fn() -> Option<f32> + Send>,
}

pub(super) struct LoadQueue {
    jobs: flume::Sender<LoadJob>,
    pub setup: LoadSetup,
    pub busy: usize,
    pub waiting: VecDeque<ModelRequest>,
    /// The most urgent first, whichever pager it is from. The pagers keep it short.
    pub tiles: VecDeque<Job>,
    reading: Vec<Reading>,
    /// The ids of the models that are being read again.
    rereading: Vec<Range<AssetId>>,
    /// Since there were last none: how many models have been read, and when that was last said.
    done: usize,
    last_report: Instant,
}

impl LoadQueue {
    pub fn new(jobs: flume::Sender<LoadJob>, setup: LoadSetup) -> Self {
        Self {
            jobs,
            setup,
            busy: 0,
            waiting: VecDeque::new(),
            tiles: VecDeque::new(),
            reading: Vec::new(),
            rereading: Vec::new(),
            done: 0,
            last_report: Instant::now(),
        }
    }

    pub fn add_job(&mut self, job: Job) {
        self.tiles.insert(self.tiles.partition_point(|it| it.urgency >= job.urgency), job);
    }

    pub fn have_room(&self) -> bool {
        self.busy < LOADERS
    }

    pub fn start(&mut self, work: Work) {
        self.busy += 1;
        if let Work::Assets(Origin::Model(source), _) = &work {
            self.rereading.push(source.ids.clone());
        }
        // If the loaders have failed, they say so themselves.
        let _ = self.jobs.send(LoadJob { work, setup: self.setup.clone() });
    }

    /// Whether the model that this asset is a part of is being read again.
    pub fn is_rereading(&self, id: AssetId) -> bool {
        self.rereading.iter().any(|ids| ids.contains(&id))
    }

    pub fn note_reread(&mut self, id: AssetId) {
        self.rereading.retain(|ids| !ids.contains(&id));
    }

    /// Starts the next model. One loader is kept from them, since a model may take minutes.
    pub fn start_model(&mut self) -> bool {
        let has_room = self.have_room() && self.reading.len() + 1 < LOADERS;
        let Some(request) = self.waiting.pop_front_if(|_| has_room) else { return false };
        if self.reading.is_empty() && self.done == 0 {
            self.last_report = Instant::now();
        }
        let (key, path) = (request.source.ids.start, request.source.path.clone());
        self.reading.push(Reading { key, path, progress: Box::new(request.watch()) });
        self.start(Work::Model(Box::new(request)));
        true
    }

    pub fn note_model_read(&mut self, key: AssetId) {
        self.busy -= 1;
        self.reading.retain(|it| it.key != key);
        self.done = if self.models() == 0 { 0 } else { self.done + 1 };
    }

    /// How many models are not yet read.
    pub fn models(&self) -> usize {
        self.waiting.len() + self.reading.len()
    }

    /// The share done of the models asked for since there were last none. It is logged now and then.
    pub fn progress(&mut self) -> f32 {
        let Some(first) = self.reading.first() else {
            return if self.waiting.is_empty() { 1.0 } else { 0.0 };
        };
        let done =
            self.done as f32 + self.reading.iter().map(|it| (it.progress)().unwrap_or(1.0)).sum::<f32>();
        let share = done / (self.done + self.models()) as f32;
        if self.last_report.elapsed() > REPORT_EVERY {
            let others =
                if self.models() > 1 { format!(" and {} more", self.models() - 1) } else { String::new() };
            log::info!("loading {}{others}: {:.0}%", first.path.display(), share * 100.0);
            self.last_report = Instant::now();
        }
        share
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_wait_in_order_of_urgency() {
        let results = flume::unbounded().0.downgrade();
        let setup = LoadSetup { loaders: Default::default(), compression: None, results, has_nodes: false };
        let mut queue = LoadQueue::new(flume::unbounded().0, setup);
        for urgency in [3.0, 40.0, 0.0, f32::INFINITY, 5.0] {
            queue.add_job(Job { urgency, work: Box::new(drop) });
        }
        assert!(queue.tiles.iter().map(|it| it.urgency).eq([f32::INFINITY, 40.0, 5.0, 3.0, 0.0]));
    }
}
