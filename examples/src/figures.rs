//! What the benchmarks measure with.

/// The value that has this share of the others below it, to three decimals.
pub fn percentile(mut values: Vec<f64>, share: f64) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get((values.len() as f64 * share) as usize).map(|it| (it * 1e3).round() / 1e3)
}

/// One of the sizes in this process's status, such as `VmRSS:`.
pub fn megabytes(key: &str) -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some((status.split_once(key)?.1.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0).round())
}
