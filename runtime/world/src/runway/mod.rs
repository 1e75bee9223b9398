//! A runway from its two thresholds: pavement, markings, lights, and level ground round it.

mod lights;
mod markings;

use eyepoint_frame::prelude::*;
use eyepoint_scenegraph::{Error, ErrorKind, Level, LightPoint, Pavement};
use glam::{DMat3, DVec2};

use crate::Terrain;
use crate::procedural::noise::grain;
use crate::procedural::{asphalt, material, mesh, painted, patch, shaded};

/// Beside the pavement, and beyond its ends, the ground is level for this far.
const STRIP_M: f64 = 60.0;

/// For `App::add_runway`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Runway {
    /// The middle of each end, in the world. It runs straight between them, so it may slope.
    pub thresholds: [DVec3; 2],
    /// From 5 to 200 m.
    pub width_m: f64,
    /// What is painted at each end, such as `09L` and `27R`. By default, it is the true heading in tens.
    pub numbers: Option<[String; 2]>,
    /// Whether each end has 900 m of approach lights.
    pub approach_lights: [bool; 2],
    /// The glide path that the PAPI at each end shows.
    pub papi_deg: [Option<f64>; 2],
    /// Multiplies every light's candela.
    pub brightness: f32,
}

impl Runway {
    /// With approach lights and a 3° PAPI at both ends.
    pub fn new(thresholds: [DVec3; 2], width_m: f64) -> Self {
        Self {
            thresholds,
            width_m,
            numbers: None,
            approach_lights: [true; 2],
            papi_deg: [Some(3.0); 2],
            brightness: 1.0,
        }
    }

    fn length_m(&self) -> f64 {
        self.thresholds[0].distance(self.thresholds[1])
    }

    /// The asphalt has shoulders, and goes on past each threshold.
    pub fn pavement(&self) -> Pavement {
        Pavement { half_m: DVec2::new(self.width_m / 2.0 + 3.0, self.length_m() / 2.0 + 30.0) }
    }

    /// Says which field is out of range.
    pub fn check(&self, earth: Option<&Earth>) -> Result<(), String> {
        let (length_m, is_number) = (self.length_m(), |it: &String| {
            (1..=3).contains(&it.len()) && it.chars().all(markings::can_paint)
        });
        let slope =
            (self.thresholds[1] - self.thresholds[0]).dot(Level::at(self.thresholds[0], earth).up()).abs()
                / length_m;
        if !(100.0..=20_000.0).contains(&length_m) {
            Err(format!("a runway's thresholds are {length_m:.0} m apart; give 100 m to 20 km"))
        } else if slope > 0.25 {
            Err(format!("a runway slopes by {:.0}%; give thresholds within 25% of level", slope * 100.0))
        } else if !(5.0..=200.0).contains(&self.width_m) {
            Err(format!("a runway is {} m wide; give 5 to 200", self.width_m))
        } else if self.papi_deg.iter().flatten().any(|it| !(1.0..=15.0).contains(it)) {
            Err("a runway's PAPI must show 1° to 15°".into())
        } else if !self.numbers.iter().flatten().all(is_number) {
            Err("a runway's numbers must be up to three of 0 to 9, L, C and R, as in 09L and 27R".into())
        } else {
            Ok(())
        }
    }

    /// At its middle, facing its second threshold, and what it does to the ground.
    pub fn site(&self, earth: Option<&Earth>) -> (Pose, Footprint) {
        let [first, second] = self.thresholds;
        let (middle, back) = (first.midpoint(second), (first - second).normalize());
        let right = Level::at(middle, earth).up().cross(back).normalize();
        let pose = Pose::at(middle).with_rotation(DQuat::from_mat3(&DMat3::from_cols(
            right,
            back.cross(right),
            back,
        )));
        let (side_m, end_m) = (self.width_m / 2.0 + STRIP_M, self.length_m() / 2.0 + STRIP_M);
        let end = |has_lights: bool, sign: f64| {
            let far_m = end_m + if has_lights { f64::from(lights::APPROACH_M) } else { 0.0 };
            [(side_m, end_m), (25.0, far_m), (-25.0, far_m), (-side_m, end_m)]
                .map(|it| DVec2::from(it) * sign)
        };
        let mut footprint = Footprint::flatten(
            [end(self.approach_lights[0], 1.0), end(self.approach_lights[1], -1.0)].concat(),
        );
        footprint.margin_m = 200.0;
        (pose, footprint)
    }
}

impl Runway {
    /// Spawns its pavement, markings and lights, and returns their parent.
    pub fn spawn(&self, app: &mut AppBuilder) -> Result<Entity, Error> {
        if app.world().contains_resource::<Terrain>() {
            app.world_mut().init_resource::<Earth>();
        }
        let earth = app.world().get_resource::<Earth>().cloned();
        self.check(earth.as_ref()).map_err(|why| ErrorKind::InvalidArgument.error(why))?;
        let (pose, footprint) = self.site(earth.as_ref());
        let entity = app.spawn((pose, footprint, self.pavement()));
        let paved_m = self.pavement().half_m.as_vec2() * 2.0;
        let (half_m, width_m) = (self.length_m() as f32 / 2.0, self.width_m as f32);
        let level_at =
            |position: DVec3| DQuat::from_mat3(&Level::at(position, earth.as_ref()).world_from_level);
        let heading_deg =
            pose.with_rotation(level_at(pose.position).inverse() * pose.rotation).attitude().heading_deg;
        let tens = |turn_deg: f64| {
            format!("{:02}", (((heading_deg + turn_deg) / 10.0).round() as u32 + 35) % 36 + 1)
        };
        let numbers = self.numbers.clone().unwrap_or_else(|| [0.0, 180.0].map(tens));

        let grass = painted(app, 24.0, markings::grass);
        let worn = painted(app, 9.0, |at| shaded(Color::srgb(238, 238, 232), 0.72 + 0.4 * grain(at, 128, 7)));
        let layers = [
            (patch(0.0, 0.0, width_m + 2.0 * STRIP_M as f32 - 20.0, 2.0 * (half_m + STRIP_M as f32)), grass),
            (patch(0.0, 0.0, paved_m.x, paved_m.y), asphalt(app)),
            (markings::paint(half_m, width_m, &numbers), worn),
            (
                markings::tyre_marks(half_m),
                MaterialData::matt(Color::srgb(30, 30, 32)).with_alpha_mode(AlphaMode::Blend),
            ),
        ];
        for (level, (shape, look)) in [1, 3, 4, 5].into_iter().zip(layers) {
            let parts = (mesh(app, shape), material(app, look.with_decal_level(level)), ChildOf(entity));
            app.spawn(parts);
        }

        let glow = material(app, MaterialData::lights(self.brightness));
        let mut add = |name: &'static str, local: Pose, lights: Vec<LightPoint>| {
            let lights = app.assets().add_lights(&lights).expect("the runway has been checked");
            app.spawn((Name::new(name), local, lights, glow.clone(), ChildOf(entity)));
        };
        for (end, turn_deg) in [0.0, 180.0].into_iter().enumerate() {
            // Each end's lights are laid out from its threshold, facing down the self.
            let turned = Pose::IDENTITY.with_attitude_deg(turn_deg, 0.0, 0.0);
            let threshold = Pose::at(turned.forward() * -f64::from(half_m)).with_rotation(turned.rotation);
            add("runway lights", threshold, lights::runway(2.0 * half_m, width_m));
            if self.approach_lights[end] {
                add("approach lights", threshold, lights::approach());
            }
            if let Some(path_deg) = self.papi_deg[end] {
                // Its angles count from the true horizon, however the runway slopes.
                let local = threshold.position
                    + threshold.forward() * lights::papi_range_m(path_deg).min(half_m.into());
                let level = Pose::IDENTITY.with_rotation(level_at(pose.to_affine().transform_point3(local)));
                let rotation =
                    pose.rotation.inverse() * level.turned_deg(heading_deg + turn_deg, 0.0, 0.0).rotation;
                add("papi", Pose::at(local).with_rotation(rotation), lights::papi(width_m, path_deg as f32));
            }
        }
        Ok(entity)
    }
}
