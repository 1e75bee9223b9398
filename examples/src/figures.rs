//! What the benchmarks measure with.

use std::process::Command;

use eyepoint::extend::profiling::{process_cpu_s, thread_cpu_s};

/// A benchmark ends on any error.
pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// The value that has this share of the others below it, to three decimals.
pub fn percentile(mut values: Vec<f64>, share: f64) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get((values.len() as f64 * share) as usize).map(|it| (it * 1e3).round() / 1e3)
}

/// One of the sizes in this process's status, such as `VmRSS:`. Only Linux gives them.
pub fn megabytes(key: &str) -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some((status.split_once(key)?.1.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0).round())
}

/// What all of this process's threads have used so far.
pub fn process_cpu_ms() -> f64 {
    process_cpu_s() * 1e3
}

/// What the calling thread has used so far.
pub fn thread_cpu_ms() -> f64 {
    thread_cpu_s() * 1e3
}

/// The JSON that a program prints, on Mesa's null driver or on one that draws.
///
/// # Errors
/// With what it said, if it prints none.
pub fn figures_of(program: &mut Command, is_null: bool) -> Outcome<serde_json::Value> {
    let output = program.env("GALLIUM_NOOP", if is_null { "1" } else { "0" }).output()?;
    Ok(serde_json::from_slice(&output.stdout)
        .map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())?)
}

/// A rig's keys for three views of 60°, side by side.
pub fn three_windows(size_px: [u32; 2]) -> String {
    let window = |(name, heading_deg)| {
        format!(
            "window.{name}.size = {size_px:?}\nview.{name} = {{ heading_deg = {heading_deg}, fov_deg = 60 }}\n"
        )
    };
    [("left", -60), ("centre", 0), ("right", 60)].map(window).concat()
}
