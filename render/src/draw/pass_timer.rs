//! Measures the GPU's time in each kind of pass.

use std::time::Instant;

use eyepoint_profiling::{GpuPass, GpuTimes};
use glow::HasContext;

use crate::{Device, PassTimes, RenderError};

const GPU_DISJOINT_EXT: u32 = 0x8fbb;

#[derive(Default)]
pub(super) struct PassTimer {
    method: PassTimes,
    /// Kept from frame to frame.
    queries: Vec<glow::Query>,
    /// What begins at each of this frame's queries. `None` ends the last.
    marks: Vec<Option<GpuPass>>,
    /// With fences: when the last pass began.
    began: Option<Instant>,
    times: GpuTimes,
}

impl PassTimer {
    pub fn begin_frame(&mut self, device: &Device, method: PassTimes) {
        let is_useless = method == PassTimes::Queries && !device.capabilities.has_timers;
        (self.method, self.began, self.times) =
            (if is_useless { PassTimes::Off } else { method }, None, GpuTimes::default());
        self.marks.clear();
    }

    /// The commands from here on belong to `pass`.
    pub fn mark(&mut self, device: &Device, pass: Option<GpuPass>) -> Result<(), RenderError> {
        let last = self.marks.last().copied().flatten();
        match self.method {
            PassTimes::Off => return Ok(()),
            _ if pass == last => return Ok(()),
            PassTimes::Fences => {
                device.finish()?;
                if let (Some(began), Some(last)) = (self.began.replace(Instant::now()), last) {
                    self.times.add(last, began.elapsed().as_secs_f64());
                }
            }
            // SAFETY: takes no pointers.
            PassTimes::Queries => unsafe {
                if self.queries.len() == self.marks.len() {
                    self.queries.push(device.gl.create_query()?);
                }
                device.gl.query_counter(self.queries[self.marks.len()], glow::TIMESTAMP);
            },
        }
        self.marks.push(pass);
        Ok(())
    }

    /// Call once the frame's fence has passed, so that no query is waited for.
    pub fn collect(&mut self, device: &Device) -> GpuTimes {
        let gl = &device.gl;
        if self.method == PassTimes::Queries {
            // SAFETY: each query has been issued, and GLES is asked only if it has the extension.
            unsafe {
                let times_ns =
                    self.queries.iter().map(|&query| gl.get_query_parameter_u64(query, glow::QUERY_RESULT));
                let mut last: (Option<GpuPass>, u64) = (None, 0);
                for mark in self.marks.iter().copied().zip(times_ns) {
                    if let (Some(pass), start_ns) = std::mem::replace(&mut last, mark) {
                        self.times.add(pass, mark.1.saturating_sub(start_ns) as f64 * 1e-9);
                    }
                }
                // The GPU's clock has jumped, as when it changes its speed.
                if device.capabilities.is_embedded && gl.get_parameter_i32(GPU_DISJOINT_EXT) != 0 {
                    return GpuTimes::default();
                }
            }
        }
        self.times
    }
}
