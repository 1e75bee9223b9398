//! The stages of a frame, and what a late one can be blamed on.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::GpuPass;

/// A step on a frame's way to the screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Stage {
    /// The app thread's wake-up, or the app's own work between two calls of `step`.
    Wake,
    /// Input and the Pre-Cull systems.
    Systems,
    /// Copying changes into the cull index.
    Commit,
    /// A view's cull and sort.
    Cull,
    /// Issuing a window's GL commands.
    Dispatch,
    /// The GPU's work on a window, after dispatch.
    Gpu,
    /// A window's swap.
    Swap,
    /// Waiting for the other windows; or a window was behind, in no stage that is known.
    FrameLock,
    /// Every stage was in time, but the display system showed the frame late.
    Display,
    /// Waiting for a synchronous host's answer.
    Host,
    /// A frame's way to a node.
    Network,
    /// A node's applying a frame's changes.
    Apply,
    /// A node is silent, or has not joined.
    Absence,
    /// Waiting for the consumer of a readback that may drop no picture.
    Readback,
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let names = [
            "wake-up",
            "Pre-Cull",
            "commit",
            "cull",
            "draw",
            "GPU",
            "swap",
            "frame lock",
            "display system",
            "host",
            "network",
            "apply",
            "absence",
            "readback",
        ];
        formatter.write_str(names[*self as usize])
    }
}

/// What a stage's thread was doing with the time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Cause {
    /// Working.
    Busy,
    /// Ready to work, while something else had the CPU.
    Preempted,
    /// Asleep, or waiting for a lock, a driver or a file.
    Blocked,
    /// Waiting for memory to be read from disk.
    Paging,
    /// Waiting for a compositor that does not show its window.
    Hidden,
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(["busy", "preempted", "blocked", "paging", "hidden"][*self as usize])
    }
}

/// Why a frame was late. `Display` gives it in a few words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Blame {
    /// The stage that overran.
    pub stage: Stage,
    /// The system, view, window or node in which it did, if the stage has several.
    pub place: Option<Arc<str>>,
    /// What its thread was doing.
    pub cause: Cause,
    /// How long it took, from when it could have started.
    pub took_s: f64,
    /// How long it usually takes.
    pub usual_s: f64,
    /// How many frames it cost.
    pub missed: u32,
    /// Whether only windows that the rig leaves unlocked missed them.
    pub is_unlocked: bool,
    /// If the GPU overran and passes are timed: the one that did most.
    pub pass: Option<GpuPass>,
}

impl Blame {
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        (self.stage, &self.place, self.cause, self.is_unlocked, self.pass)
            == (other.stage, &other.place, other.cause, other.is_unlocked, other.pass)
    }
}

impl fmt::Display for Blame {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.place {
            Some(place) => write!(formatter, "{} of {place}, {}", self.stage, self.cause),
            None => write!(formatter, "{}, {}", self.stage, self.cause),
        }?;
        self.pass.map_or(Ok(()), |pass| write!(formatter, " in the {pass} pass"))
    }
}

/// A running median: it takes a small step towards each sample, so a stall barely moves it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usual(f64);

impl Usual {
    pub(crate) fn seconds(self) -> f64 {
        self.0
    }

    /// Returns what was usual before this sample.
    pub fn follow(&mut self, sample_s: f64) -> f64 {
        let (before_s, step_s) = (self.0, (self.0 * 0.05).max(50e-6));
        self.0 += (sample_s - before_s).clamp(-step_s, step_s);
        before_s
    }
}
