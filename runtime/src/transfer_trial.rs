//! Measures the transfer methods on this machine's GPU.

use std::time::Instant;

use glam::UVec2;

use crate::prelude::*;
use crate::{Error, TransferMethod};

const WARM_UP_FRAMES: u32 = 6;
const LEAST_FRAMES: u32 = 8;

/// Work whose length is set by `rounds`, and which no compiler can skip.
const PROCESS: &str = "
uniform sampler2D image;
uniform int rounds;
vec4 shade(vec2 uv) {
    vec4 value = texture(image, uv) + vec4(uv, uv.yx);
    for (int turn = 0; turn < rounds; ++turn) {
        value = fract(value.yzwx * 1.618 + value * value);
    }
    return value;
}";
const ENLARGE: &str =
    "uniform sampler2D image; vec4 shade(vec2 uv) { return texelFetch(image, pixel & 255, 0); }";

/// Which way a [`TransferTrial`] moves its frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransferDirection {
    /// To the GPU.
    Upload,
    /// From it.
    Readback,
    /// Both at once.
    Both,
}

/// What a [`TransferTrial`] measured.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TransferRates {
    /// Frames a second, unpaced.
    pub rate_hz: f64,
    /// The draw thread's time in uploads, for each frame.
    pub draw_upload_ms: f64,
    /// Likewise in readback.
    pub draw_readback_ms: f64,
}

/// Frames of RGBA that stream through the GPU while a shader keeps it busy: the experiment of NVIDIA's
/// "Quadro Dual Copy Engines" paper. It runs headless, on the GPU of a rig's first window.
#[derive(Clone, Debug)]
pub struct TransferTrial {
    rig: Rig,
    size_px: UVec2,
    traffic: TransferDirection,
    rounds: i32,
    renderer: String,
}

impl TransferTrial {
    /// Finds how much work takes the GPU `processing_ms`.
    ///
    /// # Errors
    /// If there is no GL, or frames of that size are too large for it.
    pub fn new(
        rig: &Rig,
        size_px: UVec2,
        processing_ms: f64,
        traffic: TransferDirection,
    ) -> Result<Self, Error> {
        let mut small = Rig::parse(
            "version = 1\nwindow.main.size = [16, 16]\ngraphics = { msaa = 1, hdr = false, shadows = false }",
        )?;
        (small.0.graphics.api, small.0.windows[0].gpu) = (rig.0.graphics.api, rig.0.windows[0].gpu);
        (small.0.transfer.gpu_bytes, small.0.transfer.asks_driver) = (u64::MAX, false);
        let mut trial = Self {
            rig: small,
            size_px,
            traffic: TransferDirection::Upload,
            rounds: 0,
            renderer: String::new(),
        };
        let mut app = trial.start(None)?.0;
        let mut frame_ms = |rounds: i32| {
            let world = app.world_mut();
            world.query::<&mut Pass>().iter_mut(world).for_each(|mut pass| pass.set("rounds", rounds));
            time_frames(&mut app, 0.1, || ()).map(|rates| 1e3 / rates.rate_hz)
        };
        let (idle_ms, mut rounds) = (frame_ms(0)?, 16.0_f64);
        for _ in 0..6 {
            let taken_ms = frame_ms(rounds as i32)? - idle_ms;
            rounds = (rounds * (processing_ms / taken_ms.max(1e-3)).min(16.0)).clamp(1.0, 1e8);
        }
        (trial.traffic, trial.rounds, trial.renderer) = (traffic, rounds as i32, app.finish()?.renderer);
        Ok(trial)
    }

    /// The GL renderer that it runs on.
    pub fn renderer(&self) -> &str {
        &self.renderer
    }

    /// The app, and if there is a producer, a token for each frame that it has sent.
    fn start(&self, method: Option<TransferMethod>) -> Result<(App, Option<flume::Receiver<()>>), Error> {
        let mut rig = self.rig.clone();
        (rig.0.transfer.upload, rig.0.transfer.readback) =
            (method.unwrap_or_default(), method.unwrap_or_default());
        let mut app = App::with_options(rig, Options::offline())?;
        app.insert_resource(Environment::plain(Color::BLACK)).spawn(Eye);
        let (assets, shape) =
            (app.assets(), TextureShape::new_2d(self.size_px.x, self.size_px.y, PixelFormat::Rgba8));
        let (input, frame) =
            (assets.add_texture_stream(shape, Delivery::EveryFrame)?, vec![128; shape.bytes()]);
        let (small, output) = (
            assets.add_target(TextureShape::new_2d(256, 256, PixelFormat::Rgba8))?,
            assets.add_target(shape)?,
        );
        let [process, enlarge] =
            [("process", PROCESS), ("enlarge", ENLARGE)].map(|(name, text)| assets.add_shader(name, text));
        input.send(&frame)?;
        app.spawn(Pass::new(&process, &small).reading("image", input.texture()).with("rounds", self.rounds));
        if self.traffic != TransferDirection::Upload {
            app.spawn(Pass::new(&enlarge, &output).reading("image", &small));
            if let Some(pictures) = method.map(|_| app.read_back(&output, WhenSlow::Hold)).transpose()? {
                std::thread::spawn(move || while pictures.take().is_some() {});
            }
        }
        let tokens = (method.is_some() && self.traffic != TransferDirection::Readback).then(|| {
            let (sent, tokens) = flume::unbounded();
            std::thread::spawn(move || while sent.send(()).is_ok() && input.send(&frame).is_ok() {});
            tokens
        });
        Ok((app, tokens))
    }

    /// Streams for about `seconds` by one method, or with `None`, does the same work without streaming.
    ///
    /// # Errors
    /// If the driver fails.
    pub fn run(&self, method: Option<TransferMethod>, seconds: f64) -> Result<TransferRates, Error> {
        let (mut app, tokens) = self.start(method)?;
        // No frame is drawn without a new one to process.
        time_frames(&mut app, seconds, || _ = tokens.as_ref().map(flume::Receiver::recv))
    }
}

fn time_frames(app: &mut App, seconds: f64, before_each: impl Fn()) -> Result<TransferRates, Error> {
    let step = |app: &mut App| {
        before_each();
        app.step().map(drop)
    };
    (0..WARM_UP_FRAMES).try_for_each(|_| step(app))?;
    let (before, start, mut frames) = (*app.world().resource::<Streaming>(), Instant::now(), 0);
    while frames < LEAST_FRAMES || start.elapsed().as_secs_f64() < seconds {
        step(app)?;
        frames += 1;
    }
    let (after, frames) = (app.world().resource::<Streaming>(), f64::from(frames));
    Ok(TransferRates {
        rate_hz: frames / start.elapsed().as_secs_f64(),
        draw_upload_ms: (after.draw_upload_s - before.draw_upload_s) * 1e3 / frames,
        draw_readback_ms: (after.draw_readback_s - before.draw_readback_s) * 1e3 / frames,
    })
}
