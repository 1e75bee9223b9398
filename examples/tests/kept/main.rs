//! What an earlier release's manual and examples show must still compile and work.
//!
//! The programs are modules of this one binary, since a link for each would cost minutes.

// The programs import their shared modules by this name.
extern crate self as eyepoint_examples;

mod names;
#[rustfmt::skip]
#[path = "1206bb5/mod.rs"]
mod programs;
mod runs;

use programs::{cigi, glb};

/// Names the program that this binary is to be, in place of the tests.
const PROGRAM: &str = "EYEPOINT_KEPT_PROGRAM";

/// The programs read their own arguments, which the test harness would refuse, so they start before it does.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_THE_HARNESS: extern "C" fn() = run_program_if_asked;

extern "C" fn run_program_if_asked() {
    if let Ok(name) = std::env::var(PROGRAM) {
        std::process::exit(i32::from(!programs::run(&name)));
    }
}
