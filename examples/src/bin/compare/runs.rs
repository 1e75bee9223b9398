//! Runs programs on a scene in turn, and refuses the figures of one that sees the wrong objects.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::Outcome;

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub scene: &'static str,
    pub objects: u32,
    pub moving: f64,
    pub views: u32,
    /// On llvmpipe or a GPU, and not the null driver, which does a driver's CPU work and draws nothing.
    pub is_drawn: bool,
}

impl Case {
    pub const fn city(objects: u32) -> Self {
        Self { scene: "city", objects, moving: 0.1, views: 3, is_drawn: false }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Program {
    Eyepoint,
    /// An earlier release.
    Baseline,
    /// With a threading model.
    Osg(&'static str),
    Bevy,
    BruteForce,
    Truth,
}

pub fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

/// A program's runs of one case.
#[derive(Default)]
pub struct Runs(Vec<Value>);

impl Runs {
    pub fn median_of(&self, figure: impl Fn(&dyn Fn(&str) -> f64) -> f64) -> f64 {
        let of_run = |run: &Value| figure(&|key| run[key].as_f64().unwrap_or(f64::NAN));
        median(self.0.iter().map(of_run).collect()).unwrap_or(f64::NAN)
    }

    pub fn median(&self, key: &str) -> f64 {
        self.median_of(|run| run(key))
    }
}

pub struct Bench {
    pub peers: PathBuf,
    pub baseline: Option<PathBuf>,
    pub rounds: u32,
}

/// The first ten are not timed. Slow frames are steady ones, so fewer of them do.
fn frames(program: Program, case: Case) -> u32 {
    let is_large = case.objects >= 1_000_000;
    match program {
        _ if case.is_drawn && is_large => 12,
        _ if case.is_drawn => 30,
        Program::Osg(_) if case.objects > 1_000_000 => 13,
        Program::Osg(_) if is_large => 20,
        Program::Eyepoint | Program::Baseline if case.objects <= 1_000_000 => 510,
        _ => 110,
    }
}

impl Bench {
    pub fn run(&self, program: Program, case: Case) -> Outcome<Value> {
        let mut command = Command::new(match program {
            Program::Eyepoint => std::env::current_exe()?.with_file_name("city"),
            Program::Baseline => self.baseline.as_ref().ok_or("this needs --baseline")?.join("city"),
            Program::Osg(_) => self.peers.join("openscenegraph"),
            Program::Bevy => self.peers.join("bin/bevy-peer"),
            Program::BruteForce => self.peers.join("brute_force"),
            Program::Truth => self.peers.join("truth"),
        });
        let (Case { scene, objects, moving, views, is_drawn }, frames) = (case, frames(program, case));
        let flags = format!(
            "--scene {scene} --objects {objects} --moving {moving} --views {views} --frames {frames} --json"
        );
        command.args(flags.split(' ')).env("GALLIUM_NOOP", if is_drawn { "0" } else { "1" });
        if let Program::Osg(model) = program {
            command.args(["--threading", model]);
        }
        eprintln!("{program:?} {flags}");
        let output = command.output().map_err(|cause| format!("cannot run {command:?}: {cause}"))?;
        let log = String::from_utf8_lossy(&output.stderr);
        Ok(serde_json::from_slice(&output.stdout)
            .map_err(|_| format!("{command:?} failed ({}): {log}", output.status))?)
    }

    pub fn measure<const N: usize>(
        &self,
        case: Case,
        programs: [Program; N],
        rounds: u32,
    ) -> Outcome<[Runs; N]> {
        let (truth, mut all) = (self.run(Program::Truth, case)?, programs.map(|_| Runs::default()));
        for _ in 0..rounds {
            for (program, runs) in programs.into_iter().zip(&mut all) {
                let run = self.run(program, case)?;
                // Its threaded models give no counts, but cull as the single-threaded one does.
                let counts = !matches!(program, Program::Osg(model) if model != "single");
                if counts && !sees_rightly(&run["visible"], &truth, case.views) {
                    return Err(
                        format!("in {case:?}, {program:?} sees {}, against {truth}", run["visible"]).into()
                    );
                }
                runs.0.push(run);
            }
        }
        Ok(all)
    }
}

fn sees_rightly(visible: &Value, truth: &Value, views: u32) -> bool {
    let is_right = |frame: &str, view: usize| {
        let [seen, must, may] =
            [visible, &truth["must"], &truth["may"]].map(|it| it[frame][view].as_f64().unwrap_or(f64::NAN));
        must <= seen && seen <= 1.05 * may
    };
    let frames = ["0", "100"].into_iter().filter(|&frame| frame == "0" || visible.get(frame).is_some());
    frames.into_iter().all(|frame| (0..views as usize).all(|view| is_right(frame, view)))
}
