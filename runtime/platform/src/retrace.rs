use eyepoint_profiling::TimingSource;

/// One retrace.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Tick {
    /// When it was, on the clock of frame records.
    pub time_s: f64,
    /// The display's own count, if it keeps one.
    pub count: Option<u64>,
    /// Who reported it.
    pub source: TimingSource,
}
