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

/// The fate of one window's frame.
#[derive(Clone, Copy, Debug)]
pub struct Presented {
    /// The window's place among those that were opened.
    pub window: usize,
    /// The frame's number.
    pub frame: u64,
    /// `None` if it was never shown.
    pub time_s: Option<f64>,
    /// The output's retrace count, if it keeps one.
    pub count: Option<u64>,
}
