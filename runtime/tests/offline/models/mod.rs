//! OpenFlight, FBX, OBJ and AC3D.

mod bad_files;
pub mod behaviour;
mod databases;
mod geometry;
mod light_points;
mod looks;
mod other_formats;
mod references;
mod samples;
#[path = "../../../../examples/src/openflight.rs"]
pub mod writer;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use eyepoint::math::DMat4;
use eyepoint::prelude::*;
use serde_json::Value;
use writer::{Document, Record, Vertex, flags};

use crate::support::*;

/// From 10 m, a metre is 10 pixels.
const RIG: &str = "window.main.size = [200, 200]\nview.main.fov_deg = 90\ngraphics.hdr = false\ngraphics.shadows = false\ngraphics.msaa = 1";
const YELLOW: [u8; 3] = [255, 255, 0];

/// Runs `profiling/peers/openflight.cpp`, and returns what it prints.
fn openscenegraph(desk: &Desk, arguments: &[&str]) -> String {
    static PEER: LazyLock<PathBuf> = LazyLock::new(|| {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../profiling/peers/openflight.cpp");
        let peer = Path::new(env!("CARGO_TARGET_TMPDIR")).join("openflight");
        let libraries = "-losgViewer -losgSim -losgDB -losgGA -losgUtil -losg -lOpenThreads".split(' ');
        let mut compile = Command::new("g++");
        assert!(
            compile.args(["-std=c++17", source, "-o"]).arg(&peer).args(libraries).status().unwrap().success()
        );
        peer
    });
    let mut command = Command::new("env");
    command.args(["xvfb-run", "-a"].into_iter().filter(|_| arguments[0] == "draw"));
    let output = command.arg(&*PEER).args(arguments).current_dir(desk.path("")).output().unwrap();
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && !complaints.contains("Unknown record"), "{complaints}");
    String::from_utf8(output.stdout).unwrap()
}

impl Desk {
    pub fn flt<T>(&self, name: &str, add: impl FnOnce(&mut Document) -> T) -> &Self {
        let mut document = Document::default();
        add(&mut document);
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        self.write(name, document.bytes())
    }

    fn facts(&self, file: &str) -> Value {
        serde_json::from_str::<Value>(&self.run(&format!("check --json {file}")).succeeded().stdout).unwrap()
            [0]
        .take()
    }

    fn judged(&self, file: &str) -> Value {
        serde_json::from_str(&openscenegraph(self, &["describe", file])).unwrap()
    }

    /// A model at the origin, and an eye 10 m south of it.
    fn studio(&self, file: &str) -> (Studio, Entity, Entity) {
        let mut studio = Studio::new(RIG);
        let model = studio.app.load_model(self.path(file));
        let (owner, eye) =
            (studio.app.spawn((model, Pose::IDENTITY)), studio.app.spawn((Eye, Pose::at(DVec3::Z * 10.0))));
        (studio, owner, eye)
    }

    fn picture(&self, file: &str) -> RgbImage {
        let (mut studio, ..) = self.studio(file);
        studio.step(1);
        studio.picture(0)
    }
}

impl Studio {
    fn node(&mut self, owner: Entity, name: &str) -> EntityWorldMut<'_> {
        let node = self.app.world().get::<ModelNodes>(owner).unwrap().find(name).expect(name);
        self.edit(node)
    }
}

/// A point of the plane that faces the eye.
fn at(x: f64, z: f64) -> DVec3 {
    DVec3::new(x, 0.0, z)
}

fn moved(x: f64, z: f64) -> Record {
    Record::matrix(DMat4::from_translation(at(x, z)))
}

/// The corners of a square of 2 m that faces the eye, with a whole texture on it.
fn square(x: f64, z: f64) -> [Vertex; 4] {
    [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]].map(|[u, v]: [f32; 2]| Vertex {
        uv: Vec2::new(u, v),
        normal: Vec3::NEG_Y,
        ..at(x - 1.0 + 2.0 * f64::from(u), z - 1.0 + 2.0 * f64::from(v)).into()
    })
}

impl Document {
    fn card(&mut self, color: [u8; 3], x: f64, z: f64) -> &mut Self {
        self.add(Record::face(color)).corners(square(x, z))
    }
}

fn color_at(picture: &RgbImage, x: f64, z: f64) -> [u8; 3] {
    picture.get_pixel((100.0 + x * 10.0) as u32, (100.0 - z * 10.0) as u32).0
}

#[track_caller]
fn assert_shows(picture: &RgbImage, places: &[(f64, f64, [u8; 3])]) {
    for &(x, z, wanted) in places {
        let got = color_at(picture, x, z);
        assert!((0..3).all(|it| got[it].abs_diff(wanted[it]) <= 3), "({x}, {z}) is {got:?}, not {wanted:?}");
    }
}

#[track_caller]
fn assert_near(got: &Value, wanted: [f64; 3], tolerance: f64) {
    let point: DVec3 = serde_json::from_value(got.clone()).unwrap();
    assert!(point.abs_diff_eq(wanted.into(), tolerance), "got {point}, wanted {wanted:?}");
}
