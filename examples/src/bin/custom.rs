//! Extends Eyepoint three ways: a plugin adds a loader for a format of its own, and a material with its own shader.
//!
//! Try it with `--rig examples/rigs/cluster.toml`. The nodes have none of this code, and draw the same pixels.

use std::path::Path;

use eyepoint::prelude::*;
use eyepoint::{Error, Intake, LoadError, Loader, ModelData};

/// Stripes of colour, a wicker basket, and an envelope that ripples and glows when its burner is lit.
const FABRIC: &str = "
uniform float ripple_m;

void vertex(inout Vertex v) {
    float envelope = smoothstep(3.0, 8.0, v.position.y);
    v.position += v.normal * ripple_m * envelope * sin(v.position.y + 3.14159265 * v.time_s);
}

void surface(inout Surface s) {
    float gore = floor(8.0 * atan(s.position.x, s.position.z) / 3.14159265);
    vec3 stripe = 0.5 + 0.48 * cos(0.785398 * gore + vec3(0.0, 2.1, 4.2));
    s.color.rgb = s.position.y < 2.9 ? vec3(0.2, 0.1, 0.04) : stripe * stripe;
    float burner = smoothstep(0.6, 0.9, sin(1.57079633 * s.time_s));
    s.emissive = s.color.rgb * vec3(1.0, 0.6, 0.2) * burner * (1.0 - smoothstep(3.0, 14.0, s.position.y));
}";

/// Reads a `.lathe` file: an outline that is turned round the Y axis, with a radius and a height on each line.
struct LatheLoader {
    look: MaterialData,
}

impl Loader for LatheLoader {
    fn extensions(&self) -> &[&str] {
        &["lathe"]
    }

    fn load(&self, path: &Path, intake: &mut Intake) -> Result<ModelData, LoadError> {
        let mut outline = Vec::new();
        for (line, number) in std::fs::read_to_string(path)?.lines().zip(1..) {
            let words = line.split('#').next().unwrap_or_default().split_whitespace();
            match words.map(str::parse).collect::<Result<Vec<f32>, _>>().as_deref() {
                Ok(&[]) => {}
                Ok(&[radius_m, height_m]) => outline.push(Vec2::new(radius_m, height_m)),
                _ => return Err(format!("line {number}: give a radius and a height").into()),
            }
        }
        let mesh = intake.add_mesh(MeshData::lathe(&outline, 48))?;
        Ok(ModelData::single(Pose::IDENTITY, (mesh, intake.add_material(self.look.clone()))))
    }
}

/// Where a balloon was at time 0.
#[derive(Component)]
struct Balloon(DVec3);

/// Fills the sky ahead with balloons.
struct Festival {
    balloons: u32,
}

impl Plugin for Festival {
    fn build(self, app: &mut AppBuilder) -> Result<(), Error> {
        let shader = app.assets().add_material_shader("fabric", FABRIC);
        let look = MaterialData::matt(Color::WHITE).with_shader(&shader).with_uniform("ripple_m", 0.15);
        app.add_loader(LatheLoader { look: look.with_bounds_margin_m(0.15) });

        let model = app.assets().load_model(concat!(env!("CARGO_MANIFEST_DIR"), "/models/balloon.lathe"));
        for number in (0..self.balloons).map(f64::from) {
            let (range_m, bearing_rad) = (90.0 + 22.0 * number, (number * 2.4).sin() * 1.4);
            let height_m = 12.0 + range_m * 0.09 * (1.0 + (number * 1.7).sin());
            let start = DVec3::new(range_m * bearing_rad.sin(), height_m, -range_m * bearing_rad.cos());
            app.spawn((model.clone(), Balloon(start)));
        }
        app.add_systems(FrameSet::Pose, drift);
        Ok(())
    }
}

fn drift(frame: Res<Frame>, mut balloons: Query<(&Balloon, &mut Pose)>) {
    for (&Balloon(start), mut pose) in &mut balloons {
        let swing = DVec3::new(20.0, 4.0, 0.0) * (frame.time_s / 15.0 + start.x).sin();
        *pose = Pose::at(start + swing).with_attitude_deg(3.0 * frame.time_s + start.z, 0.0, 0.0);
    }
}

fn main() -> Result<(), Error> {
    let mut app = App::from_args()?;
    let field = app.assets().add_mesh(MeshData::plane(100_000.0, 100_000.0))?;
    let grass = app.assets().add_material(MaterialData::matt(Color::srgb(90, 130, 60)));
    app.spawn((field, grass));
    app.spawn((Pose::xyz(0.0, 25.0, 0.0).with_attitude_deg(0.0, 4.0, 0.0), Eye));
    app.spawn((Pose::xyz(0.0, 150.0, 200.0).with_attitude_deg(0.0, -12.0, 0.0), Eye, Name::new("chase")));
    app.add_plugin(Festival { balloons: 60 })?;
    app.run()
}
