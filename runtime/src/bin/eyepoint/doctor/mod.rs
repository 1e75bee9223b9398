//! `eyepoint doctor`: what this machine gives a run, what each lack costs, and what to do about it.

mod finding;
mod graphics;
mod machine;
mod retrace;

use std::panic::{AssertUnwindSafe, catch_unwind};

use eyepoint::{Error, Monitor, Rig};
pub(super) use finding::Diagnosis;
use finding::Finding;

pub(super) fn examine() -> Diagnosis {
    // The trial run's own account of itself would only repeat the findings.
    if std::env::var_os("RUST_LOG").is_none() {
        log::set_max_level(log::LevelFilter::Warn);
    }
    let monitors = attempt(eyepoint::monitors);
    let mut findings = vec![display(&monitors)];
    let gl = graphics::examine(monitors.is_ok(), &mut findings);
    let can_run = gl.is_some_and(|gpu| retrace::examine(trial_rig(gpu), gpu.is_some(), &mut findings));
    findings.extend(machine::examine(monitors.map_or(0, |all| all.len())));
    Diagnosis { can_run, findings }
}

/// For a window, or for a headless run on that GPU.
fn trial_rig(gpu: Option<u8>) -> Rig {
    Rig::parse(&format!("version = 1\nwindow.doctor = {{ size = [160, 90], gpu = {} }}", gpu.unwrap_or(0)))
        .expect("the number is in range")
}

/// The window library panics if a system library is missing, which is just what is being looked for.
fn attempt<T>(probe: impl FnOnce() -> Result<T, Error>) -> Result<T, String> {
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|panic| log::debug!("{panic}")));
    let outcome = catch_unwind(AssertUnwindSafe(probe));
    std::panic::set_hook(hook);
    let panic = match outcome {
        Ok(outcome) => return outcome.map_err(|error| error.to_string()),
        Err(panic) => panic,
    };
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    let cause = text.and_then(|it| it.lines().next()).unwrap_or("a library failed").replace("; ", ", ");
    Err(format!("{cause}; install the display's client libraries, such as libxkbcommon-x11-0 on Debian"))
}

fn display(monitors: &Result<Vec<Monitor>, String>) -> Finding {
    match monitors {
        Err(why) => Finding::failed("monitors", why, "runs can only be headless"),
        Ok(none) if none.is_empty() => Finding::new("monitors", "the display lists none").lacking(
            "no window can be full screen",
            "connect one, or give windows a `size` and a `position`",
        ),
        Ok(all) => Finding::new("monitors", all.iter().map(super::describe).collect::<Vec<_>>().join("; ")),
    }
}
