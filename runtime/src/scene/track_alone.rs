//! A track shown by itself.

use eyepoint_frame::prelude::*;
use eyepoint_world::procedural::{material, mesh};

use crate::{App, Topology, Track};

const MOST_RUNGS: f64 = 20_000.0;
/// The ladder hangs this far below the eye, and is twice as wide.
const DROP_M: f64 = 6.0;

/// With no terrain, a ladder along the track shows the motion.
pub(crate) fn fly_alone(app: &mut App, mut track: Track) {
    let (earth, duration_s) = (Earth::default(), track.duration_s());
    let (origin, rungs) =
        (track.pose_at(0.0, &earth).position, (duration_s * 2.0).clamp(1.0, MOST_RUNGS) as u32);
    let ends = (0..=rungs).flat_map(|rung| {
        let pose = track.pose_at(duration_s * f64::from(rung) / f64::from(rungs), &earth);
        [-DROP_M, DROP_M]
            .map(|side_m| (pose.position - origin + pose.right() * side_m - pose.up() * DROP_M).as_vec3())
    });
    let lines = (0..rungs).flat_map(|rung| [0, 1, 0, 2, 1, 3].map(|it| 2 * rung + it));
    let ladder = mesh(app, MeshData::new(Topology::Lines, ends.collect(), lines.collect()));
    let look = material(app, MaterialData::unlit(Color::srgb(255, 214, 64)));
    let mut environment = Environment::default();
    environment.clouds[0] = Some(CloudLayer::new(3200.0, 3800.0, 0.18));
    app.insert_resource(environment).spawn((Pose::at(origin), ladder, look));
    track.start_unix_s().filter(|_| track.is_geodetic()).map(|it| app.insert_resource(Calendar::at(it)));
    track.looping = true;
    // With no terrain, the ground is at sea level.
    let lift_m = if track.has_altitudes() && !track.depends_on_ground() { 0.0 } else { 2.0 };
    app.spawn((track, children![(Eye, Pose::xyz(0.0, lift_m, 0.0))]));
}
