//! The kinds of pass that the GPU's time is counted by.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A kind of pass. They are in the order in which a view goes through them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum GpuPass {
    /// The sun's shadow cascades.
    Shadows,
    /// The march through cloud and fog.
    Cloud,
    /// Clearing a view, and its opaque objects and cut-outs.
    Opaque,
    /// Tiles of terrain.
    Terrain,
    /// The sky.
    Sky,
    /// Decals, light points, volumes and all else that is blended.
    Blended,
    /// Averaging MSAA's samples.
    Resolve,
    /// Tone mapping, bending to a lens, and scaling up.
    ToneMap,
    /// The app's own passes.
    App,
    /// 2D drawing.
    Overlay,
    /// A projector's warp and blend.
    Warp,
    /// Copies: to the window, to textures and for readback.
    Copy,
}

impl GpuPass {
    pub(crate) const ALL: [Self; 12] = [
        Self::Shadows,
        Self::Cloud,
        Self::Opaque,
        Self::Terrain,
        Self::Sky,
        Self::Blended,
        Self::Resolve,
        Self::ToneMap,
        Self::App,
        Self::Overlay,
        Self::Warp,
        Self::Copy,
    ];

    /// Its key in [`Stats`](crate::Stats).
    pub fn name(self) -> &'static str {
        [
            "shadows", "cloud", "opaque", "terrain", "sky", "blended", "resolve", "tone_map", "app",
            "overlay", "warp", "copy",
        ][self as usize]
    }

    /// The sRGB colour that the report and the overlay show it in.
    pub fn color(self) -> [u8; 3] {
        let colors = [
            0x4a4a68,
            0xb9a6dd,
            0x8a5bd1,
            0x6b8e3a,
            0x62b4e8,
            0xd9a441,
            0x5d3a9b,
            0xc77dd6,
            0xd6568a,
            0x3aa6a0,
            0xa0522d,
            0x9b93b5_u32,
        ];
        let [_, color @ ..] = colors[self as usize].to_be_bytes();
        color
    }
}

impl fmt::Display for GpuPass {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(if *self == Self::ToneMap { "tone map" } else { self.name() })
    }
}

/// The GPU's time on one window's frame, by kind of pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GpuTimes([u32; GpuPass::ALL.len()]);

impl GpuTimes {
    /// It is 0 if there was no such pass, or if passes are not timed.
    pub fn seconds(&self, pass: GpuPass) -> f64 {
        f64::from(self.0[pass as usize]) * 1e-6
    }

    /// Each pass that took any time, with its seconds.
    pub fn iter(&self) -> impl Iterator<Item = (GpuPass, f64)> + Clone + use<> {
        let times = *self;
        GpuPass::ALL.into_iter().map(move |pass| (pass, times.seconds(pass))).filter(|it| it.1 > 0.0)
    }

    /// Of all passes.
    pub fn total_s(&self) -> f64 {
        self.0.iter().map(|&it| f64::from(it) * 1e-6).sum()
    }

    /// Adds to a pass's time. It is kept in whole microseconds, which pack small.
    pub fn add(&mut self, pass: GpuPass, seconds: f64) {
        self.0[pass as usize] = self.0[pass as usize].saturating_add((seconds * 1e6).round() as u32);
    }
}
