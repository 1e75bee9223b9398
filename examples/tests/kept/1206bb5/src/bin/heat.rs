//! Heat diffusion on a plate that is larger than the GPU's budget, taken through it in subdomains.
//!
//! Each frame takes one subdomain with a halo of its neighbours, and advances it by as many steps as the
//! halo is wide. Meanwhile the next subdomain goes up and the last comes back.

use std::collections::VecDeque;

use clap::Parser;
use eyepoint::prelude::*;
use eyepoint::{Picture, Readback, TextureStream};

/// Steps a visit, and so the halo's width.
const STEPS: usize = 8;
/// Diffusivity × time step / cell². The explicit scheme is stable up to a quarter.
const RATE: f32 = 0.2;

/// One explicit step. The plate's edges are insulated: beyond one, a cell sees itself.
const DIFFUSE: &str = "
uniform sampler2D heat;
uniform float rate;
// The plate's first and last cells, in this subdomain's pixels.
uniform ivec4 plate;

float at(int right, int down) {
    ivec2 cell = clamp(pixel + ivec2(right, down), max(plate.xy, 0), min(plate.zw, ivec2(size_px) - 1));
    return texelFetch(heat, cell, 0).r;
}

vec4 shade(vec2 uv) {
    return vec4(at(0, 0) + rate * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1) - 4.0 * at(0, 0)));
}";

/// Solves the heat equation on the GPU, a subdomain at a time.
#[derive(Parser)]
struct Arguments {
    /// Cells along a side of the plate.
    #[arg(long, default_value_t = 4096, value_parser = clap::value_parser!(u32).range(1..=65_536))]
    size: u32,
    /// Cells along a side of a subdomain.
    #[arg(long, default_value_t = 496, value_parser = clap::value_parser!(u32).range(1..=8192))]
    subdomain: u32,
    /// How many times to go over the plate, at eight steps each.
    #[arg(long, default_value_t = 4)]
    sweeps: usize,
    /// The GPU's budget.
    #[arg(long, default_value_t = 16)]
    budget_mb: u32,
    /// The transfer method: sync, pbo or threaded.
    #[arg(long, default_value = "threaded", value_parser = ["sync", "pbo", "threaded"])]
    method: String,
    /// Also solve it on the CPU, and fail if the results differ.
    #[arg(long)]
    check: bool,
}

struct Solver {
    app: App,
    input: TextureStream,
    results: Readback,
    size: usize,
    side: usize,
}

impl Solver {
    fn new(arguments: &Arguments) -> Result<Self, eyepoint::Error> {
        let Arguments { method, budget_mb, .. } = arguments;
        let transfer =
            format!("{{ upload = '{method}', readback = '{method}', gpu_budget_mb = {budget_mb} }}");
        let rig = Rig::parse(&format!("version = 1\nwindow.main.size = [1, 1]\ntransfer = {transfer}"))?;
        let mut app = App::with_options(rig, Options::offline())?;
        app.spawn(Eye);
        let padded = arguments.subdomain + 2 * STEPS as u32;
        let (assets, shape) = (app.assets(), TextureShape::new_2d(padded, padded, PixelFormat::R32F));
        let (input, target) =
            (assets.add_texture_stream(shape, Delivery::EveryFrame)?, assets.add_target(shape)?);
        let diffuse = assets.add_shader("diffuse", DIFFUSE);
        for step in 0..STEPS {
            let heat = if step == 0 { input.texture() } else { target.clone() };
            app.spawn(Pass::new(&diffuse, &target).reading("heat", heat).with("rate", RATE));
        }
        let results = app.read_back(&target, WhenSlow::Hold)?;
        Ok(Self { app, input, results, size: arguments.size as usize, side: arguments.subdomain as usize })
    }

    /// Advances the plate by `STEPS`.
    fn sweep(&mut self, old: &[f32]) -> Result<Vec<f32>, eyepoint::Error> {
        let (size, side, mut new, mut sent) = (self.size, self.side, vec![0.0; old.len()], VecDeque::new());
        for (left, top) in
            (0..size).step_by(side).flat_map(|top| (0..size).step_by(side).map(move |left| (left, top)))
        {
            let cell = |start: usize, at: usize| (start + at).saturating_sub(STEPS).min(size - 1);
            self.input.send_with(|room| {
                for (y, row) in room.as_chunks_mut().0.chunks_mut(side + 2 * STEPS).enumerate() {
                    for (x, bytes) in row.iter_mut().enumerate() {
                        *bytes = old[cell(top, y) * size + cell(left, x)].to_ne_bytes();
                    }
                }
            })?;
            let first = eyepoint::math::IVec2::new(left as i32, top as i32).map(|start| STEPS as i32 - start);
            let (plate, world) = (
                first.extend(first.x + size as i32 - 1).extend(first.y + size as i32 - 1),
                self.app.world_mut(),
            );
            world.query::<&mut Pass>().iter_mut(world).for_each(|mut pass| pass.set("plate", plate));
            self.app.step()?;
            sent.push_back((left, top));
            self.take_results(&mut sent, &mut new);
        }
        self.app.flush()?;
        self.take_results(&mut sent, &mut new);
        Ok(new)
    }

    /// Results come in the order that their subdomains were sent.
    fn take_results(&self, sent: &mut VecDeque<(usize, usize)>, plate: &mut [f32]) {
        while let Some(result) = self.results.try_take() {
            let (left, top) = sent.pop_front().expect("each subdomain gives one result");
            self.paste(&result, left, top, plate);
        }
    }

    fn paste(&self, result: &Picture, left: usize, top: usize, plate: &mut [f32]) {
        let rows = result.bytes().as_chunks().0.chunks(self.side + 2 * STEPS).skip(STEPS).take(self.side);
        for (row, plate_row) in rows.zip(plate.chunks_mut(self.size).skip(top)) {
            for (&bytes, cell) in row[STEPS..][..self.side].iter().zip(&mut plate_row[left..]) {
                *cell = f32::from_ne_bytes(bytes);
            }
        }
    }
}

/// The whole plate at once, in double precision.
fn solve_on_cpu(start: &[f32], size: usize, steps: usize) -> Vec<f64> {
    (0..steps).fold(start.iter().map(|&heat| f64::from(heat)).collect(), |old: Vec<f64>, _| {
        let at = |x: usize, y: usize| old[y.min(size - 1) * size + x.min(size - 1)];
        let around = |x: usize, y: usize| {
            at(x.saturating_sub(1), y) + at(x + 1, y) + at(x, y.saturating_sub(1)) + at(x, y + 1)
        };
        (0..size * size)
            .map(|cell| old[cell] + f64::from(RATE) * (around(cell % size, cell / size) - 4.0 * old[cell]))
            .collect()
    })
}

pub fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Arguments::parse();
    let (mut solver, size) = (Solver::new(&arguments)?, arguments.size as usize);
    // Hot and cold patches, whose edges cross those of the subdomains.
    let start: Vec<f32> =
        (0..size * size).map(|cell| ((cell % size / 37 + cell / size / 23 * 2) % 5) as f32 * 25.0).collect();
    let began = std::time::Instant::now();
    let end = (0..arguments.sweeps).try_fold(start.clone(), |plate, _| solver.sweep(&plate))?;
    let (plate_mb, gpu_mb) = (
        (size * size * 4) as f64 / 1048576.0,
        solver.app.world().resource::<Streaming>().gpu_bytes as f64 / 1048576.0,
    );
    let (steps, seconds) = (arguments.sweeps * STEPS, began.elapsed().as_secs_f64());
    println!(
        "{steps} steps on a plate of {plate_mb:.1} MB took {seconds:.2} s, with {gpu_mb:.1} MB on the GPU"
    );
    if arguments.check {
        let errors = solve_on_cpu(&start, size, steps)
            .into_iter()
            .zip(&end)
            .map(|(cpu, &gpu)| (cpu - f64::from(gpu)).abs());
        let worst = errors.max_by(f64::total_cmp).unwrap_or(0.0);
        println!(
            "the greatest difference from the CPU's result is {worst:.1e}, in temperatures from 0 to 100"
        );
        if worst.is_nan() || worst > 1e-3 {
            return Err("the GPU's result is wrong".into());
        }
    }
    Ok(solver.app.finish().map(drop)?)
}
