//! A plan in words, with a model of the memory traffic that its loads and stores cause.

use std::sync::Arc;

use eyepoint_scenegraph::{PixelFormat, Place};
use serde::Serialize;

use super::{Action, Demand, End, Kind, Plan, Start, Storage, Work};
use crate::{Effects, Policy, WindowSetup};

/// How one pass starts and ends one attachment.
#[derive(Clone, Debug, Serialize)]
#[expect(missing_docs, reason = "these are the keys of `passes --json`")]
pub struct ActionLine {
    pub attachment: String,
    pub format: &'static str,
    pub size_px: [u32; 2],
    pub samples: u32,
    pub start: &'static str,
    pub start_cause: String,
    pub end: &'static str,
    pub end_cause: String,
    pub bytes: u64,
}

/// Steps that share a framebuffer.
#[derive(Clone, Debug, Serialize)]
#[expect(missing_docs, reason = "these are the keys of `passes --json`")]
pub struct PassLine {
    pub steps: Vec<String>,
    pub attachments: Vec<ActionLine>,
}

/// One window's plan.
#[derive(Clone, Debug, Serialize)]
#[expect(missing_docs, reason = "these are the keys of `passes --json`")]
pub struct Traffic {
    pub passes: Vec<PassLine>,
    pub dropped: Vec<String>,
    pub bytes_per_frame: u64,
    pub naive_bytes_per_frame: u64,
    pub memory_bytes: u64,
    pub naive_memory_bytes: u64,
}

/// What a window's plan is made from.
#[derive(Debug)]
pub struct PlanInputs {
    pub(crate) setup: WindowSetup,
    pub(crate) demands: Vec<Demand>,
    pub(crate) plan: Plan<Work>,
}

impl Storage {
    /// Uncompressed. A depth sample is four bytes, whether it has 24 bits or 32.
    fn bytes(self) -> u64 {
        let sample_bytes = match self.kind {
            Kind::Color(format) => format.bytes() as u64,
            Kind::Depth | Kind::Shadows => 4,
            Kind::Cloud(slices) => 4 * u64::from(slices),
        };
        self.size_px.as_u64vec2().element_product() * u64::from(self.stored_samples()) * sample_bytes
    }
}

impl PlanInputs {
    /// The plan of a window with no cloud, no volumes and no passes of an app's, in which `reads` are read back.
    pub fn of_rig(setup: &WindowSetup, reads: &[Place]) -> Result<Arc<Self>, String> {
        let demands: Vec<_> = reads.iter().enumerate().map(|(at, &place)| Demand::Read(at, place)).collect();
        Ok(Arc::new(Self {
            plan: Plan::for_window(setup, &demands, |_| String::new())?,
            setup: setup.clone(),
            demands,
        }))
    }

    /// The plan, beside one that loads and stores every attachment of every pass.
    pub fn traffic(&self) -> Traffic {
        let (plan, effects) =
            (&self.plan, Effects { policy: Policy::Naive, resolves_in_tile: false, ..self.setup.effects });
        let naive = Plan::for_window(&WindowSetup { effects, ..self.setup.clone() }, &self.demands, |_| {
            String::new()
        });
        let naive = naive.expect("the same steps have been planned once");
        let line = |pass: &super::Pass| PassLine {
            steps: pass.steps.iter().map(|&step| plan.steps[step].name.clone()).collect(),
            attachments: pass.actions.iter().map(|action| self.describe(action, pass.steps[0])).collect(),
        };
        let passes: Vec<_> = plan.passes.iter().map(line).collect();
        let is_dropped = |step: &usize| !plan.passes.iter().any(|pass| pass.steps.contains(step));
        let everything = naive.passes.iter().flat_map(|pass| &pass.actions);
        Traffic {
            dropped: (0..plan.steps.len())
                .filter(is_dropped)
                .map(|step| plan.steps[step].name.clone())
                .collect(),
            bytes_per_frame: passes.iter().flat_map(|pass| &pass.attachments).map(|line| line.bytes).sum(),
            naive_bytes_per_frame: everything
                .map(|action| 2 * naive.attachments[action.attachment].storage.bytes())
                .sum(),
            memory_bytes: plan.storages.iter().map(|storage| storage.bytes()).sum(),
            naive_memory_bytes: naive.storages.iter().map(|storage| storage.bytes()).sum(),
            passes,
        }
    }

    fn describe(&self, action: &Action, first_step: usize) -> ActionLine {
        let (attachment, step) =
            (&self.plan.attachments[action.attachment], |place: usize| &self.plan.steps[place].name);
        let (start, start_cause) = match action.start {
            Start::Load(writer) => ("load", format!("`{}` wrote it", step(writer))),
            Start::Clear => ("clear", format!("`{}` may leave the background", step(first_step))),
            Start::DontCare => ("don't care", format!("`{}` writes all of it", step(first_step))),
        };
        let (end, end_cause) = match action.end {
            End::Store(reader) if attachment.storage.in_tile => {
                ("resolve and store", format!("`{}` needs it", step(reader)))
            }
            End::Store(reader) => ("store", format!("`{}` needs it", step(reader))),
            End::Discard => ("discard", "nothing reads it".into()),
        };
        let storage = attachment.storage;
        let format = match storage.kind {
            Kind::Depth | Kind::Shadows => "depth32",
            Kind::Color(PixelFormat::Rgba16F) => "RGBA16F",
            Kind::Color(PixelFormat::R32F) => "R32F",
            Kind::Color(_) | Kind::Cloud(_) => "RGBA8",
        };
        let moves = u64::from(matches!(action.start, Start::Load(_))) + u64::from(action.end != End::Discard);
        let (size_px, samples, bytes) = (storage.size_px.into(), storage.samples, moves * storage.bytes());
        ActionLine {
            attachment: attachment.name.clone(),
            format,
            size_px,
            samples,
            start,
            start_cause,
            end,
            end_cause,
            bytes,
        }
    }
}
