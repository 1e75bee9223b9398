//! Our own ground and runways, under a host's aircraft.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemState;
use eyepoint_frame::Stepping;
use eyepoint_scenegraph::{
    Answer, Earth, Geodetic, Pavement, Pose, QuerySources, RunwaySurface, Surroundings,
};
use glam::DVec3;

/// A runway farther away than this does not count.
pub(super) const REACH_M: f64 = 1000.0;
/// This near the pavement, the ground is in its plane on every side.
pub(super) const GRADED_M: f64 = 30.0;

/// 1 up to the first bound and 0 from the second, with no crease at either.
pub(super) fn fade(value: f64, [from, to]: [f64; 2]) -> f64 {
    let share = ((to - value) / (to - from)).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

pub(super) struct Survey {
    ownship: Entity,
    /// A run with a fixed step waits for terrain, so that its frames do not depend on the disk.
    waits: bool,
    /// Datagrams can come before the first frame has put the scenery in place.
    pub has_scenery: bool,
    runways: QueryState<(&'static Pavement, &'static Pose)>,
    surroundings: SystemState<Surroundings<'static, 'static>>,
}

impl Survey {
    pub fn new(ownship: Entity, world: &mut World) -> Self {
        let waits = world.resource::<Stepping>().waits_for_data();
        let (runways, surroundings) = (QueryState::new(world), SystemState::new(world));
        Self { ownship, waits, has_scenery: false, runways, surroundings }
    }

    /// The runways within reach as one surface, which on each pavement is that runway's.
    pub fn runway(&mut self, world: &World, place: Geodetic) -> Option<RunwaySurface> {
        let mut sum = RunwaySurface { distance_m: REACH_M, height_m: 0.0, normal: DVec3::ZERO };
        let mut total = 0.0;
        for surface in self.runways.iter(world).filter_map(|(it, pose)| it.surface_at(pose, place, REACH_M)) {
            let weight = fade(surface.distance_m, [0.0, REACH_M]) / (surface.distance_m.powi(2) + 4.0);
            sum.distance_m = sum.distance_m.min(surface.distance_m);
            sum.height_m += surface.height_m * weight;
            sum.normal += surface.normal * weight;
            total += weight;
        }
        (total > 0.0).then(|| RunwaySurface {
            height_m: sum.height_m / total,
            normal: sum.normal / total,
            ..sum
        })
    }

    /// The altitude of the first ground below a place, or from underground of the topmost.
    pub fn ground_altitude_m(&mut self, world: &World, place: Geodetic) -> Answer<f64> {
        let Geodetic { latitude_deg, longitude_deg, .. } = place;
        if let Some(runway) = self.runway(world, place).filter(|it| it.distance_m <= GRADED_M) {
            let sea_level_m = world.resource::<Earth>().sea_level_m(latitude_deg, longitude_deg);
            return Answer::Known(runway.height_m - sea_level_m);
        }
        if !self.has_scenery {
            return Answer::Pending;
        }
        world
            .resource::<QuerySources>()
            .terrain
            .iter()
            .filter(|_| self.waits)
            .for_each(|it| it.load_at(place));
        let surroundings = self.surroundings.get(world).expect("it needs only Eyepoint's own resources");
        surroundings.ground_below(place.position(), Some(self.ownship)).map(|it| it.altitude_m)
    }
}
