//! Runs `city` and its peers in turn, several times over, and prints their medians side by side.
//! `./dev bench` builds the peers and starts it under an X server, which OpenSceneGraph needs.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Parser;
use serde_json::Value;

/// Enough to reach frame 100, whose visible counts are compared.
const FRAMES: u32 = 110;
const MEMORY_FRAMES: u32 = 12;

/// Compares Eyepoint with OpenSceneGraph and a brute-force loop.
#[derive(Parser)]
struct Arguments {
    /// The folder with the built peers.
    #[arg(long)]
    peers: PathBuf,
    /// The sizes to run.
    #[arg(long, value_delimiter = ',', default_value = "10000,100000,1000000")]
    objects: Vec<u32>,
    /// The share of boxes that move.
    #[arg(long, default_value_t = 0.1)]
    moving: f64,
    /// How many times each program runs.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
}

/// The null driver does a driver's CPU work and draws nothing, but it leaks, so memory is measured without it.
fn run(program: &Path, objects: u32, moving: f64, null_driver: bool) -> Result<Value, Box<dyn Error>> {
    let frames = if null_driver { FRAMES } else { MEMORY_FRAMES };
    let mut command = Command::new(program);
    command.args(format!("--objects {objects} --frames {frames} --moving {moving} --json").split(' '));
    let output = command.env("GALLIUM_NOOP", if null_driver { "1" } else { "0" }).output();
    let output = output.map_err(|cause| format!("cannot run {}: {cause}", program.display()))?;
    let failure = |_| {
        format!(
            "{} failed ({}): {}",
            program.display(),
            output.status,
            String::from_utf8_lossy(&output.stderr)
        )
    };
    Ok(serde_json::from_slice(&output.stdout).map_err(failure)?)
}

fn median(runs: &[Value], key: &str) -> f64 {
    let mut values: Vec<_> = runs.iter().map(|run| run[key].as_f64().unwrap_or(f64::NAN)).collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result<(), Box<dyn Error>> {
    let Arguments { peers, objects, moving, rounds } = Arguments::parse();
    let programs = [
        ("Eyepoint", std::env::current_exe()?.with_file_name("city")),
        ("OpenSceneGraph", peers.join("openscenegraph")),
        ("brute force", peers.join("brute_force")),
    ];
    println!(
        "Median ms on Mesa's null driver, with {moving} of the boxes moving. Memory is the peak when really drawing.\n"
    );
    println!(
        "| Objects | Program | Update | Cull + sort | Dispatch | Frame CPU | × Eyepoint's | Memory, MB | Visible in frame 100 |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    for count in objects {
        let mut runs = [const { Vec::new() }; 3];
        for _ in 0..rounds {
            for ((_, program), runs) in programs.iter().zip(&mut runs) {
                runs.push(run(program, count, moving, true)?);
            }
        }
        for ((name, program), own) in programs.iter().zip(&runs) {
            let [update, cull, dispatch, frame] =
                ["update_ms", "cull_ms", "dispatch_ms", "frame_cpu_ms"].map(|key| median(own, key));
            let ratio = frame / median(&runs[0], "frame_cpu_ms");
            let (memory, visible) =
                (median(&[run(program, count, moving, false)?], "rss_mb"), &own[0]["visible"]["100"]);
            println!(
                "| {count} | {name} | {update:.3} | {cull:.2} | {dispatch:.2} | {frame:.2} | {ratio:.1} | {memory} | {visible} |"
            );
        }
    }
    Ok(())
}
