//! Where each finished frame record goes: to be judged, counted, profiled and logged.

use std::sync::Arc;
use std::time::SystemTime;

use eyepoint_profiling::{BlameAssigner, FrameRecord, Profiler, Setup, Stats, Tally, now_s};
use eyepoint_streaming::GpuTable;

use super::open_frame::OpenFrame;
use super::pacer::Pacer;

pub(super) struct FrameStats {
    pub setup: Arc<Setup>,
    tally: Tally,
    pub profiler: Profiler,
    judge: BlameAssigner,
    /// One for each GPU, with its totals as of the last record.
    uploads: Vec<(GpuTable, [u64; 2])>,
}

impl FrameStats {
    pub fn new(setup: Arc<Setup>, profiler: Profiler, gpus: impl Iterator<Item = GpuTable>) -> Self {
        let uploads = gpus.map(|gpu| (gpu, [0; 2])).collect();
        Self { setup, tally: Tally::default(), profiler, judge: BlameAssigner::default(), uploads }
    }

    /// For a run whose views have changed.
    pub fn follow(&mut self, setup: Arc<Setup>) {
        self.judge.follow(&self.setup, &setup);
        self.profiler.follow_setup();
        self.setup = setup;
    }

    pub fn stats(&self, pacer: &Pacer) -> Stats {
        self.tally.stats(&self.setup, pacer.period_s(), pacer.source, pacer.windows())
    }

    pub fn enter(&mut self, OpenFrame { mut record, blame_context, .. }: OpenFrame) -> FrameRecord {
        let unix_now_s = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        record.unix_time_s = unix_now_s - (now_s() - record.wake_s);
        (record.upload_bytes, record.shader_compiles) = (0, 0);
        for (gpu, totals) in &mut self.uploads {
            let [bytes, compiles] = std::mem::replace(totals, gpu.totals());
            record.upload_bytes += totals[0] - bytes;
            record.shader_compiles += (totals[1] - compiles) as u32;
        }
        self.judge.judge(&self.setup, &mut record, &blame_context);
        self.tally.add(&self.setup, &record);
        self.profiler.add_record(&self.setup, &record);
        record
    }
}
