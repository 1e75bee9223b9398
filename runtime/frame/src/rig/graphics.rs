//! The `[graphics]` table, and the effects that it gives on some driver.

use eyepoint_platform::Api;
use eyepoint_render::{Capabilities, Effects, PassTimes, Policy};
use eyepoint_scenegraph::Error;

use super::schema::GraphicsKeys;
use crate::toml_file::TomlFile;

const DEFAULT_SAMPLES: u32 = 4;

pub(super) const APIS: [(&str, Api); 3] = [("gl", Api::Gl), ("gles", Api::Gles), ("glx", Api::Glx)];

pub(super) const POLICIES: [(&str, Policy); 3] =
    [("planned", Policy::Planned), ("garbage", Policy::Garbage), ("naive", Policy::Naive)];

/// `None` leaves a choice to the runtime, which knows the GPU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Graphics {
    pub api: Option<Api>,
    pub samples: Option<u32>,
    pub anisotropy: Option<f32>,
    pub compressed_textures: Option<bool>,
    pub hdr: Option<bool>,
    pub shadows: Option<bool>,
    pub occlusion: Option<bool>,
    pub pass_times: PassTimes,
    shadow_px: u32,
    shadow_range_m: f64,
    policy: Policy,
}

impl Graphics {
    pub(super) fn read(file: &TomlFile, keys: &GraphicsKeys) -> Result<Self, Error> {
        let samples = keys.msaa.as_ref().map(|msaa| match *msaa.get_ref() {
            samples @ (0 | 1 | 2 | 4 | 8 | 16) => Ok(samples.max(1) as u32),
            _ => Err(file.error(msaa, format!("`msaa` is {msaa}; give 1 (off), 2, 4, 8 or 16"))),
        });
        Ok(Self {
            api: file.word(&keys.api, "api", &APIS)?,
            samples: samples.transpose()?,
            compressed_textures: keys.compressed_textures,
            anisotropy: file.number(&keys.anisotropy, "anisotropy", 1.0..=16.0)?.map(|most| most as f32),
            hdr: keys.hdr,
            shadows: keys.shadows,
            occlusion: keys.occlusion,
            pass_times: file.word(&keys.pass_times, "pass_times", &PassTimes::WORDS)?.unwrap_or_default(),
            shadow_px: file.number(&keys.shadow_px, "shadow_px", 64.0..=8192.0)?.unwrap_or(2048.0) as u32,
            shadow_range_m: file
                .number(&keys.shadow_range_m, "shadow_range_m", 1.0..=100_000.0)?
                .unwrap_or(1500.0),
            policy: file.word(&keys.passes, "passes", &POLICIES)?.unwrap_or_default(),
        })
    }

    /// What a GPU that lacks nothing draws with.
    pub fn effects_on_a_gpu(&self, resolves_in_tile: bool) -> Effects {
        Effects {
            samples: self.samples.unwrap_or(DEFAULT_SAMPLES),
            is_hdr: self.hdr.unwrap_or(true),
            resolves_in_tile,
            shadows: self.shadows.unwrap_or(true).then_some((self.shadow_px, self.shadow_range_m)),
            pass_times: self.pass_times,
            primes_programs: false,
            probes_tiles: false,
            policy: self.policy,
            wrong_discard: None,
        }
    }

    pub fn has_shadows(&self, driver: &Capabilities) -> bool {
        self.shadows.unwrap_or(!driver.is_software)
    }

    /// MSAA and HDR would each halve a software renderer's rate, which matters only in real time.
    pub fn effects(&self, driver: &Capabilities, fixed_step: bool) -> Effects {
        let (mut effects, spares_the_cpu) =
            (self.effects_on_a_gpu(driver.supports_in_tile_resolve), driver.is_software && !fixed_step);
        let wanted = self.samples.unwrap_or(if spares_the_cpu { 1 } else { DEFAULT_SAMPLES });
        // Some GLES drivers cannot multisample floats, and smooth edges matter more.
        let keeps_msaa = wanted == 1 || driver.samples_up_to(wanted, true) > 1;
        effects.is_hdr = self.hdr.unwrap_or(!spares_the_cpu && keeps_msaa) && driver.supports_hdr;
        effects.samples = driver.samples_up_to(wanted, effects.is_hdr);
        // llvmpipe takes a good part of a second over each program, and keeps it only for the textures that it met.
        effects.primes_programs = !fixed_step && !driver.is_software;
        // With MSAA, llvmpipe shades even what fails the depth test. A GPU does not, and would be stalled by the wait.
        effects.probes_tiles = driver.is_software
            && driver.supports_clip_control
            && effects.samples > 1
            && self.occlusion != Some(false);
        if self.hdr == Some(true) && !driver.supports_hdr {
            log::warn!("this driver cannot draw in floats, so `hdr` is off");
        }
        effects.shadows = effects.shadows.filter(|_| self.has_shadows(driver));
        effects
    }
}
