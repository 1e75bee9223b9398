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
    /// Whether `gpu_bytes` is only what holds if the driver does not say how much memory it has.
    pub asks_driver: bool,
    pub ram_bytes: u64,
    pub bytes_a_frame: u64,
    pub pbo_budget: Duration,
}

/// The share of a GPU's memory that we take. The rest is for the desktop, the driver and other programs.
const SHARE_OF_MEMORY: f64 = 0.75;
const LEAST_GPU_BYTES: u64 = 256 << 20;

impl Transfer {
    /// Takes each GPU's memory, if it is known, and what its windows' targets need. All GPUs hold the same assets.
    pub(crate) fn fit_to(&mut self, gpus: impl Iterator<Item = (Option<u64>, u64)>) {
        let room = |(memory_bytes, target_bytes): (Option<u64>, u64)| match memory_bytes {
            Some(bytes) => {
                ((bytes as f64 * SHARE_OF_MEMORY) as u64).saturating_sub(target_bytes).max(LEAST_GPU_BYTES)
            }
            None => self.gpu_bytes,
        };
        self.gpu_bytes = gpus.map(room).min().filter(|_| self.asks_driver).unwrap_or(self.gpu_bytes);
    }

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
            asks_driver: keys.gpu_budget_mb.is_none(),
            ram_bytes: bytes(&keys.ram_budget_mb, "ram_budget_mb", 1.0, 2048.0)?,
            bytes_a_frame: bytes(&keys.upload_mb_per_frame, "upload_mb_per_frame", 1.0, 16.0)?,
            pbo_budget: Duration::from_secs_f64(
                file.number(&keys.pbo_budget_ms, "pbo_budget_ms", 0.1..=1000.0)?.unwrap_or(2.0) / 1e3,
            ),
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::rig::Rig;

    #[test]
    fn the_default_budget_is_what_the_smallest_gpu_has_left() {
        let budget_mb = |keys: &str, gpus: &[(Option<u64>, u64)]| {
            let mut transfer = Rig::parse(&format!("version = 1\n{keys}")).unwrap().transfer;
            transfer.fit_to(
                gpus.iter().map(|&(memory_mb, targets_mb)| (memory_mb.map(|it| it << 20), targets_mb << 20)),
            );
            transfer.gpu_bytes >> 20
        };
        assert_eq!(budget_mb("", &[(Some(12_288), 1900), (Some(8192), 100)]), 6044);
        assert_eq!(budget_mb("", &[(Some(2048), 1900)]), 256);
        assert_eq!(budget_mb("", &[(None, 1900)]), 2048);
        assert_eq!(budget_mb("transfer.gpu_budget_mb = 99", &[(Some(8192), 0)]), 99);
    }
}
