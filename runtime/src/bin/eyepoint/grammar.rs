//! The commands and their arguments.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Parser, ValueEnum, ValueHint};
use clap_complete::Shell;
use eyepoint::RunFlags;

/// A scene-graph runtime for simulator visuals.
#[derive(Parser)]
#[command(name = "eyepoint", version)]
pub(super) enum Command {
    /// Show a scene file, terrain, airports, a map, a tileset, a track, a model, a volume, an image, a video or the built-in flight
    Run {
        /// The file to show, or several of elevation, imagery, land cover, airports and maps [default: the built-in flight]
        scene: Vec<PathBuf>,
        #[command(flatten)]
        flags: Box<RunFlags>,
    },
    /// Validate rigs, calibrations, recordings, captures, weather reports, scenes and what they show with no display, and say what they hold
    Check {
        #[arg(required = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
        files: Vec<PathBuf>,
        /// Print one JSON array, with an object for each file
        #[arg(long)]
        json: bool,
        /// Also print each model's nodes, with their names and kinds
        #[arg(long, conflicts_with = "json")]
        tree: bool,
        /// Draw the directions that a rig shows; give one rig
        #[arg(long, value_name = "FILE.svg", value_hint = ValueHint::FilePath)]
        coverage: Option<PathBuf>,
    },
    /// Print a rig's passes, their loads and stores, and a model of their memory traffic
    Passes {
        /// The windows and views [default: one window named `main`]
        #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
        rig: Option<PathBuf>,
        /// How the driver resolves MSAA
        #[arg(long, value_name = "MODE", default_value = "blit", ignore_case = true, value_parser = PossibleValuesParser::new(["blit", "in-tile"]).map(|it| it.eq_ignore_ascii_case("in-tile")), action = clap::ArgAction::Set)]
        resolve: bool,
        /// Plan as if this view's depth were read back
        #[arg(long, value_name = "VIEW", value_hint = ValueHint::Other)]
        read_depth: Vec<String>,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Print the ground's height in metres above sea level: a scene's as it is drawn, or that of elevation files
    Height {
        /// A scene file, an OpenFlight database, an elevation file, or a folder of elevation files
        terrain: PathBuf,
        /// Degrees north
        #[arg(allow_negative_numbers = true, value_parser = degrees(90.0))]
        lat: f64,
        /// Degrees east
        #[arg(allow_negative_numbers = true, value_parser = degrees(360.0))]
        lon: f64,
    },
    /// Run one node of a cluster, for one master after another
    #[cfg(feature = "cluster")]
    Node(crate::node::NodeFlags),
    /// Make a cluster's TLS keys, in the folder that its rig names
    #[cfg(feature = "cluster")]
    Keys {
        /// The cluster's rig
        #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
        rig: PathBuf,
    },
    /// List the monitors
    Monitors {
        /// Print a starter rig for them instead
        #[arg(long)]
        rig: bool,
    },
    /// Measure the three transfer methods on this GPU, and recommend one each way
    Transfer {
        /// A rig whose `api`, and whose first window's `gpu`, to measure
        #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
        rig: Option<PathBuf>,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Draw five scenes on a rig for about a minute, and print figures for a bug report
    Bench(crate::bench::BenchFlags),
    /// Make an HTML page of a recording's phases, latency and late frames
    Report {
        #[arg(value_name = "FILE.puffin", value_hint = ValueHint::FilePath)]
        recording: PathBuf,
        /// A second recording, to compare it with
        #[arg(value_name = "OTHER.puffin", value_hint = ValueHint::FilePath)]
        other: Option<PathBuf>,
        /// The page [default: the recording's name, ending in .html]
        #[arg(short, long, value_name = "FILE.html", value_hint = ValueHint::FilePath)]
        output: Option<PathBuf>,
    },
    /// Try this machine's GPU, display, timing and tools, and say what each lack costs
    Doctor {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Print the JSON Schema of rig or scene files, for an editor
    Schema {
        /// The kind of file
        #[arg(ignore_case = true)]
        kind: SchemaKind,
    },
    /// Print a shell's completions for this command
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum SchemaKind {
    Rig,
    Scene,
}

fn degrees(most: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |typed| {
        let number = typed.trim_end_matches(',').parse().ok().filter(|it: &f64| it.abs() <= most);
        number.ok_or_else(|| {
            format!("give degrees from -{most} to {most} with a decimal point; south and west are negative")
        })
    }
}
