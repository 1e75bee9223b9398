//! Turns a fuzzer's input into files, and sets the process up to read them.

use std::path::PathBuf;
use std::sync::Once;

use rustix::process::{Resource, Rlimit, setrlimit};
use tempfile::TempDir;

/// It stands between the files of one input.
const DIVIDER: &[u8] = b"\n=====\n";
const MOST_MEMORY_BYTES: u64 = 1 << 30;
/// Other projects' decoders, whose panics the product catches and reports as a damaged file.
const GUARDED_CRATES: [&str; 12] = [
    "basisu",
    "dds",
    "draco-core",
    "image-extras",
    "image-webp",
    "lerc-reader",
    "png",
    "proj4rs",
    "puffin",
    "tiff",
    "zip",
    "zune-jpeg",
];

pub(super) struct Scratch(TempDir);

impl Scratch {
    /// Gives the input's parts these names, in order. The last name takes all the rest.
    pub fn of(mut input: &[u8], names: &[&str]) -> Self {
        static PREPARED: Once = Once::new();
        PREPARED.call_once(prepare);
        let scratch = Self(tempfile::tempdir().expect("the temporary folder is writable"));
        for (place, name) in names.iter().enumerate() {
            let end =
                input.windows(DIVIDER.len()).position(|it| it == DIVIDER).filter(|_| place + 1 < names.len());
            scratch.write(name, &input[..end.unwrap_or(input.len())]);
            let Some(end) = end else { break };
            input = &input[end + DIVIDER.len()..];
        }
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        std::fs::write(self.path(name), bytes).expect("the temporary folder has room");
    }

    /// Fills a file out with zeros, for a format that has only one length.
    pub fn pad(&self, name: &str, bytes: u64) {
        let file = std::fs::File::options().write(true).open(self.path(name));
        file.and_then(|file| file.set_len(bytes)).expect("it has been written");
    }
}

fn prepare() {
    // With no sanitizer, libFuzzer does not see memory that is taken but not yet touched.
    let most = Some(MOST_MEMORY_BYTES);
    setrlimit(Resource::Data, Rlimit { current: most, maximum: most }).expect("a limit can be lowered");
    // libFuzzer's hook aborts on any panic. One that is let through still aborts if nothing catches it.
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match panic.location() {
        Some(place) if GUARDED_CRATES.iter().any(|name| place.file().contains(&format!("/{name}-"))) => {
            eprintln!("left to its guard: a panic at {place}");
        }
        _ => abort(panic),
    }));
}
