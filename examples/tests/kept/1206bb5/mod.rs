//! The Rust of release 1206bb5's manual and examples. Never edit these files: if one fails, mend the product.
//!
//! They differ from that release only as modules must: each `main` is `pub`, `driving` says `super::` for `crate::`,
//! and `tests/manual.rs` has lost the test that compared it with the manual. The README's program is `smallest`.

#![allow(clippy::all)]

use std::process::Termination;

#[path = "src/cigi.rs"]
pub mod cigi;
#[path = "src/glb.rs"]
pub mod glb;
#[path = "tests/manual.rs"]
mod manual;

macro_rules! programs {
    ($($name:ident $path:literal)*) => {
        $(#[path = $path] mod $name;)*

        /// Runs a program on this process's arguments, and says whether it succeeded.
        pub fn run(name: &str) -> bool {
            match name {
                $(stringify!($name) => $name::main().report() == ().report(),)*
                _ => panic!("no program is named {name}"),
            }
        }
    };
}

programs! {
    cigi_host "src/bin/cigi_host.rs"
    city "src/bin/city/main.rs"
    cluster "src/bin/cluster.rs"
    cockpit "src/bin/cockpit.rs"
    dome_meshes "src/bin/dome_meshes.rs"
    driving "src/bin/driving/main.rs"
    formation "src/bin/formation.rs"
    front_page "front_page.rs"
    heat "src/bin/heat.rs"
    hosts "src/bin/hosts.rs"
    models "src/bin/models.rs"
    own_protocol "src/bin/own_protocol.rs"
    paging "src/bin/paging.rs"
    smallest "src/bin/smallest.rs"
    timing "src/bin/timing.rs"
    transfer "src/bin/transfer.rs"
    video_filter "src/bin/video_filter.rs"
}
