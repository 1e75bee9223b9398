//! The `eyepoint` command, as a client of the public API. Not itself API.

mod doctor;
mod node;
mod transfer;

use std::io::Write;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, Parser, ValueEnum, ValueHint};
use clap_complete::Shell;

use crate::scene::SceneFile;
use crate::{App, Color, Environment, Error, Eye, Options, Phase, Pose, Rig, Scene, Threads, WhenSlow};

/// A scene-graph runtime for simulator visuals.
#[derive(Parser)]
#[command(name = "eyepoint", version)]
enum Command {
    /// Show a scene file, terrain, a tileset, a track, a model, a volume, an image, a video or the built-in flight
    Run {
        /// The file to show [default: the built-in flight]
        scene: Option<PathBuf>,
        #[command(flatten)]
        flags: RunFlags,
    },
    /// Validate rigs, calibrations, recordings, scenes and what they show with no display, and say what they hold
    Check {
        #[arg(required = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
        files: Vec<PathBuf>,
        /// Print one JSON array, with an object for each file
        #[arg(long)]
        json: bool,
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
        #[arg(long, value_name = "MODE", default_value = "blit", ignore_case = true, value_parser = one_of(&[("blit", false), ("in-tile", true)]), action = clap::ArgAction::Set)]
        resolve: bool,
        /// Plan as if this view's depth were read back
        #[arg(long, value_name = "VIEW", value_hint = ValueHint::Other)]
        read_depth: Vec<String>,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Print the ground's height in metres, in the files' own vertical datum
    Height {
        /// An elevation file, or a folder of them
        terrain: PathBuf,
        /// Degrees north
        #[arg(allow_negative_numbers = true, value_parser = degrees(90.0))]
        lat: f64,
        /// Degrees east
        #[arg(allow_negative_numbers = true, value_parser = degrees(360.0))]
        lon: f64,
    },
    /// Run one node of a cluster, for one master after another
    Node(node::NodeFlags),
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
enum SchemaKind {
    Rig,
    Scene,
}

#[derive(Args)]
struct RunFlags {
    /// The windows and views [default: one window named `main`]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    rig: Option<PathBuf>,
    /// Draw with no display. With --frames, the time step is fixed and the output repeatable
    #[arg(long)]
    headless: bool,
    /// Stop after N frames
    #[arg(long, value_name = "N", value_hint = ValueHint::Other, value_parser = clap::value_parser!(u64).range(1..))]
    frames: Option<u64>,
    /// Write each window's frames to DIR, as WINDOW-000000.png and so on
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    capture: Option<PathBuf>,
    /// Capture only every Nth frame
    #[arg(long, value_name = "N", value_hint = ValueHint::Other, default_value_t = 1, requires = "capture", value_parser = clap::value_parser!(u64).range(1..))]
    capture_every: u64,
    /// Write a video of each window. Any kind but .y4m needs the ffmpeg program
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    record: Option<PathBuf>,
    /// Record the host's datagrams, with their arrival times
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    record_host: Option<PathBuf>,
    /// Take the host's datagrams from such a recording. With --headless, the time step is fixed
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with = "record_host")]
    replay: Option<PathBuf>,
    /// If --capture or --record cannot keep up: hold the run back, or drop and count frames
    #[arg(long, value_name = "MODE", default_value = "hold", ignore_case = true, value_parser = one_of(&[("hold", WhenSlow::Hold), ("drop", WhenSlow::Drop)]))]
    when_slow: WhenSlow,
    /// Write the run's summary as JSON
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    stats: Option<PathBuf>,
    /// Record a puffin profile
    #[arg(long, value_name = "FILE.puffin", value_hint = ValueHint::FilePath)]
    profile: Option<PathBuf>,
    /// Serve a live profile to puffin_viewer [default: 127.0.0.1:8585]
    #[arg(long, value_name = "ADDR", value_hint = ValueHint::Other, num_args = 0..=1, default_missing_value = "127.0.0.1:8585")]
    serve_profile: Option<String>,
    /// Override the rig's `threads`
    #[arg(long, value_name = "MODE", ignore_case = true, value_parser = one_of(&Threads::WORDS))]
    threads: Option<Threads>,
    /// Override the rig's `phase`
    #[arg(long, value_name = "MODE", ignore_case = true, value_parser = one_of(&Phase::WORDS))]
    phase: Option<Phase>,
    /// Show an alignment grid, fixed in the world, and each view's name
    #[arg(long)]
    pattern: bool,
}

fn one_of<T: Copy + Send + Sync>(words: &'static [(&str, T)]) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(words.iter().map(|word| word.0))
        .try_map(|typed| crate::toml_file::choose(&typed, "MODE", words))
}

fn degrees(most: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |typed| {
        let number = typed.trim_end_matches(',').parse().ok().filter(|it: &f64| it.abs() <= most);
        number.ok_or_else(|| {
            format!("give degrees from -{most} to {most} with a decimal point; south and west are negative")
        })
    }
}

fn rig_or_default(path: Option<PathBuf>) -> Result<Rig, Error> {
    path.map_or_else(|| Ok(Rig::default()), Rig::load)
}

impl RunFlags {
    fn into_app(self) -> Result<App, Error> {
        let Self {
            rig,
            headless,
            record_host,
            replay,
            frames,
            capture,
            capture_every,
            record,
            when_slow,
            stats,
            profile,
            serve_profile,
            threads,
            phase,
            pattern,
        } = self;
        let rig = rig_or_default(rig)?;
        let fixed_step = headless && (frames.is_some() || replay.is_some());
        let options = Options {
            headless,
            frames,
            record_host,
            replay,
            fixed_step,
            capture,
            capture_every,
            record,
            when_slow,
            stats,
            profile,
            serve_profile,
            threads,
            phase,
            pattern,
            ..Options::default()
        };
        App::with_options(rig, options)
    }
}

pub(crate) fn app_from_args() -> Result<App, Error> {
    #[derive(Parser)]
    struct Program {
        #[command(flatten)]
        flags: RunFlags,
    }
    Program::parse().flags.into_app()
}

/// Does nothing if the program has a logger already. `RUST_LOG` chooses the level.
pub(crate) fn log_to_stderr() {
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

/// All commands and flags.
pub fn grammar() -> clap::Command {
    Command::command()
}

/// Runs the command line, and ends the process.
pub fn main() -> ! {
    let command = Command::parse();
    log_to_stderr();
    let succeeded = execute(command).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        false
    });
    // Skips the driver's exit handlers, which can crash under an actor that was left behind.
    signal_hook::low_level::exit(i32::from(!succeeded))
}

fn execute(command: Command) -> Result<bool, Error> {
    match command {
        Command::Run { scene: None, flags } if flags.pattern => {
            let mut app = flags.into_app()?;
            app.insert_resource(Environment::plain(Color::srgb(64, 64, 64))).spawn((Pose::IDENTITY, Eye));
            app.run().map(|()| true)
        }
        Command::Passes { rig, resolve, read_depth, json } => {
            let plan = rig_or_default(rig)?
                .passes(resolve, &read_depth.iter().map(String::as_str).collect::<Vec<_>>())?;
            print(&(if json { plan.to_json() } else { plan.to_string() } + "\n")).map(|()| true)
        }
        Command::Run { scene, flags } => {
            let scene = scene.map_or_else(|| Ok(Scene::built_in_flight()), Scene::load)?;
            let mut app = flags.into_app()?;
            app.add_scene(scene);
            app.run().map(|()| true)
        }
        Command::Check { files, json, coverage } => {
            match (coverage, &files[..]) {
                (Some(svg), [rig]) => Rig::load(rig)?.draw_coverage(svg)?,
                (Some(_), _) => return Err(Error::new("--coverage draws one rig; give only that")),
                (None, _) => {}
            }
            let checks: Vec<_> = files.iter().map(crate::check).collect();
            if json {
                let objects: Vec<_> = checks.iter().map(crate::FileCheck::to_json).collect();
                print(&format!("[\n  {}\n]\n", objects.join(",\n  ")))?;
            }
            for check in checks.iter().filter(|_| !json) {
                match check.error() {
                    Some(error) => eprintln!("error: {error}"),
                    None => print(&format!("{check}\n"))?,
                }
            }
            Ok(checks.iter().all(|check| check.error().is_none()))
        }
        Command::Height { terrain, lat, lon } => {
            let height_m = crate::Terrain::open(&terrain)?
                .read_height_m(lat, lon)
                .map_err(|why| Error::new(format!("{}: {why}", terrain.display())))?;
            print(&format!("{}\n", (height_m * 100.0).round() / 100.0 + 0.0)).map(|()| true)
        }
        Command::Report { recording, other, output } => {
            let page = output.unwrap_or_else(|| recording.with_extension("html"));
            crate::report(&recording, other.as_deref(), &page)?;
            log::info!("wrote {}", page.display());
            Ok(true)
        }
        Command::Transfer { rig, json } => {
            print(&transfer::measure(&rig_or_default(rig)?, json)?).map(|()| true)
        }
        Command::Doctor { json } => {
            let diagnosis = doctor::examine();
            print(&(if json { diagnosis.to_json() } else { diagnosis.to_string() } + "\n"))?;
            Ok(diagnosis.can_run)
        }
        Command::Schema { kind: SchemaKind::Rig } => print(&Rig::json_schema()).map(|()| true),
        Command::Schema { kind: SchemaKind::Scene } => print(&SceneFile::json_schema()).map(|()| true),
        Command::Completions { shell } => {
            // Into memory, since the generator panics if it cannot write.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut grammar(), "eyepoint", &mut script);
            print(&String::from_utf8_lossy(&script)).map(|()| true)
        }
        Command::Node(flags) => flags.run().map(|()| true),
        #[cfg(feature = "cluster")]
        Command::Keys { rig } => {
            let folder = Rig::load(rig)?.make_keys()?;
            log::info!(
                "wrote {}; each node needs authority.pem and its own node-NAME.pem and node-NAME.key from it",
                folder.display()
            );
            Ok(true)
        }
        Command::Monitors { rig: true } => print(&Rig::starter_text(&crate::monitors()?)).map(|()| true),
        Command::Monitors { rig: false } => {
            for (number, monitor) in crate::monitors()?.iter().enumerate() {
                print(&format!("{number}  {}\n", describe(monitor)))?;
            }
            Ok(true)
        }
    }
}

fn describe(monitor: &crate::Monitor) -> String {
    let rate = monitor.rate_hz.map(|rate_hz| format!(", {rate_hz:.2} Hz")).unwrap_or_default();
    let (name, size, at) = (&monitor.name, monitor.size_px, monitor.position_px);
    format!("{name}  {}×{} at {},{}{rate}", size.x, size.y, at.x, at.y)
}

fn print(text: &str) -> Result<(), Error> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot print: {cause}")))
        }
        _ => Ok(()),
    }
}
