//! The `eyepoint` command.

fn main() {
    eyepoint::cli::main();
}
