//! A rig's or a running app's passes, with a model of their memory traffic.

use std::fmt;

use eyepoint_render::{PlanInputs, Traffic};
use eyepoint_scenegraph::{AssetId, CorrectionIds, Error, ErrorKind, Place, suggest};
use serde_json::json;

use crate::rig::Rig;

const CAVEAT: &str = "These bytes are an uncompressed model of attachment loads and stores, not a measurement. \
    They leave out texture reads, blending, the copy that presents, and whatever a GPU compresses or caches.";
const ASSUMED_RATE_HZ: f64 = 60.0;

/// Each window's passes: how each attachment starts and ends, and why. `Display` gives it as a table.
#[derive(Clone, Debug)]
pub struct PassPlan {
    pub(crate) windows: Vec<(String, Traffic)>,
    pub(crate) rate_hz: f64,
}

/// What [`Rig::passes`] assumes.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct PlanOptions {
    /// Whether the driver has multisampled render-to-texture.
    pub resolves_in_tile: bool,
    /// The views whose depth is read back.
    pub read_depth: Vec<String>,
}

impl Rig {
    /// The passes that a GPU would draw this rig with. It needs no display.
    ///
    /// `App::passes` has an app's own passes too.
    ///
    /// # Errors
    /// If `options` name a view that the rig lacks, or that has no depth.
    pub fn passes(&self, options: &PlanOptions) -> Result<PassPlan, Error> {
        let names = self.views.iter().map(|view| view.name.as_str());
        if let Some(unknown) =
            options.read_depth.iter().find(|name| !names.clone().any(|view| view == **name))
        {
            return Err(ErrorKind::InvalidArgument
                .error(format!("the rig has no view `{unknown}`; {}", suggest(unknown, names))));
        }
        let correction = |view: usize| {
            Some(CorrectionIds {
                mesh: AssetId::default(),
                masks: [None; 4],
                levels: self.views[view].correction.as_ref()?.levels,
            })
        };
        let plan = |(window, keys): (usize, &crate::rig::WindowRig)| {
            let layout = self.layout(
                window,
                keys.size_px,
                self.placements(window),
                self.graphics.effects_on_a_gpu(options.resolves_in_tile),
                correction,
            );
            // An offscreen view is there to be read.
            let reads = layout.viewports.iter().enumerate().flat_map(|(at, view)| {
                [
                    options.read_depth.iter().any(|name| **name == *view.name).then_some(Place::Depth(at)),
                    view.place_px.is_none().then_some(Place::View(at)),
                ]
            });
            let plan_inputs = PlanInputs::of_rig(&layout, &reads.flatten().collect::<Vec<_>>())
                .map_err(|why| ErrorKind::InvalidArgument.error(why))?;
            Ok((keys.name.clone(), plan_inputs.traffic()))
        };
        let windows = self.windows.iter().enumerate().map(plan).collect::<Result<_, Error>>()?;
        Ok(PassPlan { windows, rate_hz: self.timing.rate_hz.unwrap_or(ASSUMED_RATE_HZ) })
    }
}

impl PassPlan {
    /// What the model says that the plan loads and stores.
    pub fn bytes_per_frame(&self) -> u64 {
        self.windows.iter().map(|(_, it)| it.bytes_per_frame).sum()
    }

    /// The same, if every pass loaded and stored each of its attachments.
    pub fn naive_bytes_per_frame(&self) -> u64 {
        self.windows.iter().map(|(_, it)| it.naive_bytes_per_frame).sum()
    }

    fn per_second(&self, bytes: u64) -> u64 {
        (bytes as f64 * self.rate_hz).round() as u64
    }

    /// One object, as `eyepoint passes --json` prints it.
    pub fn to_json(&self) -> String {
        let (ours, naive) = (self.bytes_per_frame(), self.naive_bytes_per_frame());
        let windows: serde_json::Map<_, _> =
            self.windows.iter().map(|(name, it)| (name.clone(), json!(it))).collect();
        let all = json!({
            "version": 1,
            "note": CAVEAT,
            "rate_hz": self.rate_hz,
            "bytes_per_frame": ours,
            "naive_bytes_per_frame": naive,
            "bytes_per_second": self.per_second(ours),
            "naive_bytes_per_second": self.per_second(naive),
            "windows": windows,
        });
        format!("{all:#}")
    }
}

impl fmt::Display for PassPlan {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (name, window) in &self.windows {
            writeln!(out, "window `{name}`")?;
            for pass in &window.passes {
                writeln!(out, "  {}", pass.steps.join(" + "))?;
                for it in &pass.attachments {
                    let ([width, height], samples) = (it.size_px, it.samples);
                    writeln!(
                        out,
                        "    {}: {width}×{height} {} ×{samples}, {} bytes",
                        it.attachment, it.format, it.bytes
                    )?;
                    writeln!(
                        out,
                        "      start: {:<18}{}\n      end:   {:<18}{}",
                        it.start, it.start_cause, it.end, it.end_cause
                    )?;
                }
            }
            if !window.dropped.is_empty() {
                writeln!(out, "  dropped, since nothing reads them: {}", window.dropped.join(", "))?;
            }
            writeln!(
                out,
                "  attachments take {} bytes, and would take {} unshared\n",
                window.memory_bytes, window.naive_memory_bytes
            )?;
        }
        writeln!(
            out,
            "{:<28}{:>16}{:>28}",
            "",
            "bytes a frame",
            format!("bytes a second at {:.0} Hz", self.rate_hz)
        )?;
        for (name, bytes) in
            [("planned", self.bytes_per_frame()), ("load and store everything", self.naive_bytes_per_frame())]
        {
            writeln!(out, "{name:<28}{bytes:>16}{:>28}", self.per_second(bytes))?;
        }
        write!(out, "\n{CAVEAT}")
    }
}
