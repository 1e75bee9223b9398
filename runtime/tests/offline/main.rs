//! Tests with real GL but no display and no clock.

mod bad_input;
mod faults;
mod pictures {
    //! These run once on each kind of driver.
    mod geometry;
    mod scene;
    mod shading;
}
mod samples;
#[path = "../support/mod.rs"]
mod support;
