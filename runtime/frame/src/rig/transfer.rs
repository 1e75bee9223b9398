//! The rig's `[transfer]` table.

use std::time::Duration;

use eyepoint_scenegraph::Error;

use super::schema::TransferKeys;
use crate::toml_file::TomlFile;

/// How data goes to or from the GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransferMethod {
    /// Direct calls on the draw thread.
    Sync,
    /// Pixel buffers on the draw thread, within a time budget.
    Pbo,
    /// Pixel buffers on an actor with a context of its own.
    #[default]
    Threaded,
}

impl TransferMethod {
    /// Each method, with its word in a rig file.
    pub const WORDS: &[(&str, Self)] =
        &[("sync", Self::Sync), ("pbo", Self::Pbo), ("threaded", Self::Threaded)];
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transfer {
    pub upload: TransferMethod,
    pub readback: TransferMethod,
    pub gpu_bytes: u64,
    pub ram_bytes: u64,
    pub bytes_a_frame: u64,
    pub pbo_budget: Duration,
}

impl Transfer {
    pub(super) fn read(file: &TomlFile, keys: &TransferKeys) -> Result<Self, Error> {
        let bytes = |given, key, least_mb: f64, default_mb: f64| {
            Ok::<_, Error>(
                (file.number(given, key, least_mb..=1e7)?.unwrap_or(default_mb) * f64::from(1 << 20)) as u64,
            )
        };
        Ok(Self {
            upload: file.word(&keys.upload, "upload", TransferMethod::WORDS)?.unwrap_or_default(),
            readback: file.word(&keys.readback, "readback", TransferMethod::WORDS)?.unwrap_or_default(),
            gpu_bytes: bytes(&keys.gpu_budget_mb, "gpu_budget_mb", 1.0, 2048.0)?,
            ram_bytes: bytes(&keys.ram_budget_mb, "ram_budget_mb", 1.0, 2048.0)?,
            bytes_a_frame: bytes(&keys.upload_mb_per_frame, "upload_mb_per_frame", 1.0, 16.0)?,
            pbo_budget: Duration::from_secs_f64(
                file.number(&keys.pbo_budget_ms, "pbo_budget_ms", 0.1..=1000.0)?.unwrap_or(2.0) / 1e3,
            ),
        })
    }
}
