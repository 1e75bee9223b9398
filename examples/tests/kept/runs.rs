//! Runs each kept program briefly, and looks at what it draws or prints.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use eyepoint::HostEntity;
use eyepoint::prelude::*;
use image::RgbImage;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

const RIG: &str = "version = 1\nwindow.main.size = [160, 90]\n";
const CAPTURE: &str = "--rig rig.toml --headless --capture .";
/// Where only figures are checked, Mesa's null driver saves the time of drawing.
const NULL_DRIVER: (&str, &str) = ("GALLIUM_NOOP", "1");

/// A scratch folder with a `rig.toml`, in which programs run.
struct Folder(tempfile::TempDir);

impl Folder {
    fn with_rig(rig: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("rig.toml", rig);
        folder
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    fn picture(&self, window: &str, frame: u32) -> RgbImage {
        image::load_from_memory(&self.read(&format!("{window}-{frame:06}.png"))).unwrap().into_rgb8()
    }

    /// `line` is a program's name and its arguments.
    fn command(&self, line: &str) -> Command {
        let (mut words, mut command) = (line.split(' '), Command::new(std::env::current_exe().unwrap()));
        command.env(crate::PROGRAM, words.next().unwrap()).args(words).current_dir(&self.0);
        command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        command
    }

    fn run(&self, line: &str) -> String {
        printed(&mut self.command(line))
    }

    fn figures(&self, line: &str, variable: (&str, &str)) -> Value {
        serde_json::from_str(&printed(self.command(line).envs([variable]))).unwrap()
    }

    /// Starts an X server whose pixels are in the file `Xvfb_screen0`, and gives its display.
    fn xvfb(&self) -> (Process, String) {
        let arguments = "-displayfd 1 -nolisten tcp -noreset -screen 0 160x90x24 -fbdir".split(' ');
        let mut server = Process::start(Command::new("Xvfb").args(arguments).arg(self.0.path()));
        let display = format!(":{}", server.lines().next().unwrap());
        (server, display)
    }
}

fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// It ends with the test.
struct Process(Child);

impl Process {
    fn start(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::piped()).spawn().unwrap())
    }

    fn lines(&mut self) -> impl Iterator<Item = String> + use<> {
        BufReader::new(self.0.stdout.take().unwrap()).lines().map(Result::unwrap)
    }

    /// Says whether it ended well.
    fn stop(&mut self) -> bool {
        if self.0.try_wait().unwrap().is_none() {
            kill_process(Pid::from_child(&self.0), Signal::TERM).unwrap();
        }
        self.0.wait().unwrap().success()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}

/// 0 for red, 1 for green and 2 for blue.
fn strongest(picture: &RgbImage, x: u32, y: u32) -> usize {
    (0..3).max_by_key(|&channel| picture[(x, y)][channel]).unwrap()
}

#[test]
fn smallest_spins_an_orange_box_between_sky_and_grass() {
    let folder = Folder::with_rig(&format!("{RIG}timing.rate_hz = 2"));
    folder.run(&format!("smallest {CAPTURE} --frames 2"));
    let [first, second] = [0, 1].map(|frame| folder.picture("main", frame));
    assert_eq!([5, 42, 85].map(|y| strongest(&first, 80, y)), [2, 0, 1]);
    assert!(first != second);
}

#[test]
fn the_front_page_shows_its_model_in_a_window_until_it_is_stopped() {
    let folder = Folder::with_rig(RIG);
    let red_box = MeshData::cuboid(Vec3::splat(20.0)).colored(Color::srgb(255, 0, 0));
    folder.write("c172.glb", crate::glb::glb(&[("box", Vec3::ZERO, red_box)]));
    let (_server, display) = folder.xvfb();
    let (mut program, start) =
        (Process::start(folder.command("front_page").env("DISPLAY", display)), Instant::now());
    let reds = || {
        let screen = folder.read("Xvfb_screen0");
        let pixels = screen.rchunks(4).take(160 * 90);
        pixels.filter(|bgr| bgr[2] > 40 && bgr[2] / 2 > bgr[0].max(bgr[1])).count()
    };
    while reds() < 200 {
        assert!(program.0.try_wait().unwrap().is_none() && start.elapsed().as_secs() < 120);
        std::thread::sleep(Duration::from_millis(50));
    }
    assert!(program.stop());
}

#[test]
fn formation_flies_blue_jets_under_a_label() {
    let folder = Folder::with_rig("version = 1\nwindow.main.size = [320, 180]");
    folder.run(&format!("formation {CAPTURE} --frames 1"));
    let picture = folder.picture("main", 0);
    let blues =
        picture.pixels().filter(|it| it[2] > 60 && it[2] / 2 > it[0] && it[2] / 3 * 2 > it[1]).count();
    let whites = picture.pixels().take(320 * 30).filter(|it| it.0.iter().all(|&it| it > 240)).count();
    assert!(blues > 50 && whites > 50, "{blues} {whites}");
}

#[test]
fn the_cockpits_mirror_shows_what_its_view_sees() {
    // The mirror is 0.35 m right, 0.25 m up and 1 m ahead, and the focal length is 80 px.
    let seen = [60, -60].map(|pitch_deg| {
        let rear = format!("{{ offscreen = true, size = [16, 4], fov_deg = 5, pitch_deg = {pitch_deg} }}");
        let folder = Folder::with_rig(&format!("{RIG}view.main.fov_deg = 90\nview.rear = {rear}"));
        folder.run(&format!("cockpit {CAPTURE} --frames 1"));
        strongest(&folder.picture("main", 0), 108, 25)
    });
    assert!(seen[0] == 2 && seen[1] != 2, "{seen:?}");
}

#[test]
fn driving_fills_its_screens() {
    let rig = include_str!("1206bb5/rigs/driving.toml");
    let folder = Folder::with_rig(&rig.replace("[640, 360]", "[64, 36]").replace("shadows = true", ""));
    folder.run(&format!("driving {CAPTURE} --frames 1 --stats stats.json"));
    let stats: Value = serde_json::from_slice(&folder.read("stats.json")).unwrap();
    for view in ["left", "centre", "right", "mirror"] {
        assert!(stats["views"][view]["visible"].as_u64().unwrap() > 20, "{stats}");
    }
}

#[test]
fn own_protocol_shows_what_a_recording_places() {
    let (folder, mut recording) = (Folder::with_rig(RIG), b"EYEHOST\0\x01\0\0\0\x04text".to_vec());
    for (time_s, text) in [(0.0_f64, "0 eye 0 30 0 0"), (0.02, "1 ball 0 30 -9 0")] {
        let time = time_s.to_le_bytes();
        recording.extend([&time[..], &time, &[0, text.len() as u8, 0], text.as_bytes()].concat());
    }
    folder.write("text.rec", recording);
    folder.run(&format!("own_protocol {CAPTURE} --replay text.rec"));
    let [empty, before, with_ball] = [0, 1, 2].map(|frame| folder.picture("main", frame));
    assert!(empty == before && before[(80, 45)] != with_ball[(80, 45)]);
}

#[test]
fn heat_matches_the_cpu() {
    let said = Folder::with_rig("").run("heat --size 150 --subdomain 64 --sweeps 1 --check");
    assert!(said.contains("the greatest difference"), "{said}");
}

#[test]
fn video_filter_runs_a_shader_on_each_frame() {
    let folder = Folder::with_rig("");
    let frame = |levels: [u8; 2]| [&b"FRAME\n"[..], &levels, &[128; 4]].concat();
    let header = b"YUV4MPEG2 W2 H1 F25:1 C444\n".to_vec();
    folder.write("in.y4m", [header, frame([50, 200]), frame([90, 120])].concat());
    folder.write(
        "flip.glsl",
        "uniform sampler2D image; vec4 shade(vec2 uv) { return texture(image, 1.0 - uv); }",
    );
    folder.run("video_filter in.y4m out.y4m --shader flip.glsl");
    let out = folder.read("out.y4m");
    let got = &out[out.iter().position(|&it| it == b'\n').unwrap() + 1..];
    let wanted = [frame([200, 50]), frame([120, 90])].concat();
    assert!(got.len() == wanted.len() && got.iter().zip(wanted).all(|(a, b)| a.abs_diff(b) <= 2), "{got:?}");
}

#[test]
fn city_sees_what_geometry_says_it_must() {
    let figures = Folder::with_rig("").figures("city --objects 10000 --frames 11 --json", NULL_DRIVER);
    // Boxes with a corner in the frustum, and bounding spheres that touch it.
    for (view, (must, may)) in [(1708, 1733), (1435, 1479), (1711, 1739)].into_iter().enumerate() {
        assert!(
            (must..=may * 105 / 100).contains(&figures["visible"]["0"][view].as_u64().unwrap()),
            "{figures}"
        );
    }
}

#[test]
fn models_and_dome_meshes_make_files_that_open() {
    let folder = Folder::with_rig("");
    folder.run("models .");
    folder.run("dome_meshes .");
    for name in ["trainer.glb", "cockpit.glb", "dome-rim.data", "dome-top.data"] {
        let check = eyepoint::check(folder.0.path().join(name));
        assert!(check.error().is_none(), "{check}");
    }
}

#[test]
fn cigi_host_places_its_formation_and_is_answered() {
    let folder = Folder::with_rig("");
    let mut host = Process::start(&mut folder.command("cigi_host --listen 127.0.0.1:0 --frames 5"));
    let mut said = host.lines();
    let reply = said.next().unwrap().rsplit(' ').next().unwrap().to_owned();
    folder.write("N44W072.hgt", 700_i16.to_be_bytes().repeat(1201 * 1201));
    let link = format!("{{ protocol = 'cigi', listen = 0, reply = '{reply}', synchronous = true }}");
    folder.write("scene.toml", format!("version = 1\nterrain.elevation = 'N44W072.hgt'\nhost = {link}"));
    let rig = Rig::parse("version = 1\nwindow.main.size = [8, 8]").unwrap();
    let mut app = App::with_options(rig, Options::offline()).unwrap();
    app.add_scene(Scene::load(folder.0.path().join("scene.toml")).unwrap());
    let mut counts = Vec::new();
    while host.0.try_wait().unwrap().is_none() {
        assert!(app.step().unwrap() && counts.len() < 60);
        counts.push(app.world_mut().query::<&HostEntity>().iter(app.world()).count());
    }
    assert!(host.stop() && counts.contains(&501), "{counts:?}");
    assert!(said.any(|line| line.contains("the ground is 700.00 m high")));
}

#[test]
fn the_hosts_benchmark_hears_its_host() {
    let figures =
        Folder::with_rig("").figures("hosts --case entities --entities 9 --seconds 0.2", NULL_DRIVER);
    assert!(figures["datagrams_applied"].as_u64().unwrap() > 0, "{figures}");
}

#[test]
fn the_paging_benchmark_finds_the_ground() {
    let folder = Folder::with_rig("");
    folder.write("N44W072.hgt", 700_i16.to_be_bytes().repeat(1201 * 1201));
    let figures = folder.figures("paging --over . --in-steps --seconds 5", NULL_DRIVER);
    assert!(figures["heights_a_second"].as_f64().unwrap() > 0.0 && figures["reads"] != 0, "{figures}");
}

#[test]
fn the_cluster_benchmark_prints_its_table() {
    let said = Folder::with_rig("").run("cluster --nodes 0 --objects 9 --movers 3 --frames 2");
    assert!(said.contains("\n| 0 |  | 0 | "), "{said}");
}

#[test]
fn the_timing_benchmark_sees_its_cubes() {
    let folder = Folder::with_rig("");
    let (_server, display) = folder.xvfb();
    let stats = folder.figures("timing --seconds 1 --one phase='late'", ("DISPLAY", &display));
    assert_eq!(stats["views"]["main"]["visible"], json!(21), "{stats}");
}

#[test]
fn the_transfer_benchmark_measures_each_case() {
    let line = "transfer --processing-ms 1 --rounds 1 --seconds 0.01 --json";
    let figures = Folder::with_rig("").figures(line, NULL_DRIVER);
    let results = figures["results"].as_array().unwrap();
    assert!(results.len() == 24 && results.iter().all(|it| it["rate_hz"].as_f64() > Some(0.0)), "{figures}");
}
