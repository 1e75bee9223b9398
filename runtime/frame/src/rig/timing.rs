//! The `[timing]` table: the processing model and its settings.

use eyepoint_scenegraph::{Error, ErrorKind};

use super::schema::TimingKeys;
use super::window::WindowRig;
use crate::toml_file::TomlFile;

/// Which thread runs which stage. All choices give the same pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Threads {
    /// One thread: Pre-Cull, then cull and draw of each window in turn.
    Serial,
    /// Pre-Cull on the app thread, and one cull-and-draw thread a window.
    Paired,
    /// Cull and draw are separate actors that swap two display lists a view.
    #[default]
    Split,
    /// Pre-Cull, cull and draw each get a whole frame and overlap: two more frames of latency.
    Pipelined,
}

/// When the frame starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// At retrace. The latency is one frame, and the GPU gets what is left of it.
    Aligned,
    /// Just before retrace, so that dispatch begins on it. The latency is under two frames.
    #[default]
    Staggered,
    /// As late as lets the GPU finish before the next retrace. The latency is under one frame.
    Late,
}

impl Threads {
    /// Each with its spelling in a rig.
    pub const WORDS: [(&str, Self); 4] = [
        ("serial", Self::Serial),
        ("paired", Self::Paired),
        ("split", Self::Split),
        ("pipelined", Self::Pipelined),
    ];

    /// As a rig spells it.
    pub fn word(self) -> &'static str {
        Self::WORDS[self as usize].0
    }

    fn threads_a_window(self) -> usize {
        match self {
            Self::Serial => 0,
            Self::Paired => 1,
            Self::Split | Self::Pipelined => 2,
        }
    }

    /// Refuses a window whose `cpu` list is for another model.
    pub(crate) fn check_cpus(self, windows: &[WindowRig]) -> Result<(), Error> {
        let wanted = self.threads_a_window();
        let Some(window) = windows.iter().find(|window| ![0, wanted].contains(&window.cpus.len())) else {
            return Ok(());
        };
        let remedy = ["remove its `cpu`", "give one CPU", "give two CPUs, for cull and draw"][wanted];
        let (place, name, cpus, word) = (&window.place, &window.name, &window.cpus, self.word());
        Err(ErrorKind::InvalidFile.error(format!(
            "{place}: window `{name}` has `cpu = {cpus:?}`, which disagrees with `threads = \"{word}\"`; {remedy}"
        )))
    }
}

impl Phase {
    /// Each with its spelling in a rig.
    pub const WORDS: [(&str, Self); 3] =
        [("aligned", Self::Aligned), ("staggered", Self::Staggered), ("late", Self::Late)];

    /// As a rig spells it.
    pub fn word(self) -> &'static str {
        Self::WORDS[self as usize].0
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Timing {
    pub threads: Threads,
    pub phase: Phase,
    pub rate_hz: Option<f64>,
    /// The window whose retrace paces the frame.
    pub sync: usize,
    pub fixed_lead_s: Option<f64>,
    pub lock_deadline_s: f64,
    pub watchdog_s: f64,
    /// Below 1, the load manager may shorten LOD ranges to this share.
    pub min_lod_scale: f64,
    /// Likewise for the width and height at which scenes are drawn.
    pub min_resolution_scale: f64,
    pub swap_barrier: bool,
    pub app_cpu: Option<u16>,
    pub realtime: bool,
}

impl Timing {
    pub(super) fn read(file: &TomlFile, keys: &TimingKeys, windows: &[WindowRig]) -> Result<Self, Error> {
        let implied = match windows.iter().find(|window| !window.cpus.is_empty()) {
            Some(window) if window.cpus.len() == 1 => Threads::Paired,
            _ => Threads::default(),
        };
        let threads = file.word(&keys.threads, "threads", &Threads::WORDS)?.unwrap_or(implied);
        threads.check_cpus(windows)?;
        let sync = match &keys.sync {
            Some(name) => {
                match file.lookup(name, "window", windows.iter().map(|window| window.name.as_str()))? {
                    sync if windows[sync].locked => sync,
                    _ => {
                        return Err(file.error(
                            name,
                            format!("window `{name}` has `lock = false`; pace by a locked one"),
                        ));
                    }
                }
            }
            None => windows.iter().position(|window| window.locked).ok_or_else(|| {
                ErrorKind::InvalidFile.error(format!(
                    "{}: every window has `lock = false`; leave one locked, to pace the frame",
                    windows[0].place
                ))
            })?,
        };
        let app_cpu = keys.cpu.as_ref().map(|cpus| match cpus.get_ref().0[..] {
            [cpu] => Ok(cpu),
            _ => Err(file.error(cpus, "the app has one thread; give one CPU")),
        });
        Ok(Self {
            threads,
            phase: file.word(&keys.phase, "phase", &Phase::WORDS)?.unwrap_or_default(),
            rate_hz: file.number(&keys.rate_hz, "rate_hz", 0.1..=1000.0)?,
            sync,
            fixed_lead_s: file.number(&keys.lead_ms, "lead_ms", 0.0..=1000.0)?.map(|ms| ms / 1e3),
            lock_deadline_s: file
                .number(&keys.lock_deadline_ms, "lock_deadline_ms", 1.0..=10_000.0)?
                .unwrap_or(100.0)
                / 1e3,
            watchdog_s: file.number(&keys.watchdog_s, "watchdog_s", 0.1..=86_400.0)?.unwrap_or(30.0),
            min_lod_scale: file.number(&keys.min_lod_scale, "min_lod_scale", 0.01..=1.0)?.unwrap_or(1.0),
            min_resolution_scale: file
                .number(&keys.min_resolution_scale, "min_resolution_scale", 0.25..=1.0)?
                .unwrap_or(1.0),
            swap_barrier: keys.swap_barrier,
            app_cpu: app_cpu.transpose()?,
            realtime: keys.realtime,
        })
    }
}
