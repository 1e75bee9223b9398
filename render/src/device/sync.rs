//! Fences.

use std::time::{Duration, Instant};

use glow::HasContext;

use crate::{Device, RenderError};

/// No frame or upload takes this long, even in software.
const GPU_PATIENCE: Duration = Duration::from_secs(60);
const SLICE_NS: i32 = 100_000_000;
/// Between looks at a fence, on a driver that would spin.
const POLL_INTERVAL: Duration = Duration::from_micros(100);

/// A point in one context's commands, which any context of the share group can wait for.
#[derive(Debug)]
#[must_use = "a fence is deleted only by waiting for it"]
pub struct Fence(glow::Fence);

// SAFETY: the pointer is an opaque name, valid in every context of the share group.
unsafe impl Send for Fence {}

impl Device {
    /// Marks the end of the commands given so far, and flushes: another context could otherwise
    /// wait for ever on a fence that never reached the GPU.
    pub fn fence(&self) -> Result<Fence, RenderError> {
        // SAFETY: takes no pointers.
        unsafe {
            let sync = self.gl.fence_sync(glow::SYNC_GPU_COMMANDS_COMPLETE, 0)?;
            if sync.0.is_null() {
                self.check("setting a fence")?;
            }
            self.gl.flush();
            Ok(Fence(sync))
        }
    }

    /// Sleeps until the GPU has passed a fence of this share group.
    pub fn wait(&self, fence: Fence) -> Result<(), RenderError> {
        let outcome = self.sleep_until_passed(&fence);
        // SAFETY: a `Fence` names a live sync object, and is consumed as that is deleted.
        unsafe { self.gl.delete_sync(fence.0) };
        outcome
    }

    fn sleep_until_passed(&self, fence: &Fence) -> Result<(), RenderError> {
        let (start, spins) = (Instant::now(), self.capabilities.spins);
        let status = loop {
            // SAFETY: a `Fence` names a live sync object.
            match unsafe { self.gl.client_wait_sync(fence.0, 0, if spins { 0 } else { SLICE_NS }) } {
                glow::TIMEOUT_EXPIRED if start.elapsed() < GPU_PATIENCE => {}
                status => break status,
            }
            if spins {
                std::thread::sleep(POLL_INTERVAL);
            }
        };
        // Every fence of a lost context counts as passed.
        self.check_alive()?;
        match status {
            glow::ALREADY_SIGNALED | glow::CONDITION_SATISFIED => Ok(()),
            _ => Err(RenderError("the GPU stopped answering; see the system log for a driver fault".into())),
        }
    }

    /// Makes this context's next commands follow another's fence. Only a software renderer waits here.
    pub(crate) fn order_after(&self, fence: &Fence) -> Result<(), RenderError> {
        if self.capabilities.is_software {
            return self.sleep_until_passed(fence);
        }
        // SAFETY: a `Fence` names a live sync object.
        unsafe { self.gl.wait_sync(fence.0, 0, glow::TIMEOUT_IGNORED) };
        Ok(())
    }

    /// Sleeps until the GPU has done all that this context has asked.
    pub fn finish(&self) -> Result<(), RenderError> {
        self.wait(self.fence()?)
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn has_passed(&self, fence: &Fence) -> bool {
        // SAFETY: a `Fence` names a live sync object.
        unsafe { self.gl.client_wait_sync(fence.0, 0, 0) != glow::TIMEOUT_EXPIRED }
    }
}
