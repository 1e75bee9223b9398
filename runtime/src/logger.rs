use std::io::Write;

/// Sends the log to stderr, as an `App` does. It does nothing if the program has a logger already. `RUST_LOG` chooses the level.
pub fn log_to_stderr() {
    let _ = env_logger::Builder::from_env(
        env_logger::Env::new().default_filter_or("warn,winit=error,eyepoint=info"),
    )
    .format(|out, record| match record.level() {
        log::Level::Error => writeln!(out, "error: {}", record.args()),
        log::Level::Warn => writeln!(out, "warning: {}", record.args()),
        _ => writeln!(out, "{}", record.args()),
    })
    .try_init();
}
