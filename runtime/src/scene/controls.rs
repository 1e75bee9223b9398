//! Eyes for looking round a scene or a model that brings no motion of its own.

use eyepoint_frame::prelude::*;

use crate::{App, Tileset};

/// A model shown by itself is scaled to this, which suits the default near plane whatever its units.
const SHOWN_RADIUS_M: f64 = 10.0;
const DEGREES_PER_PIXEL: f64 = 0.25;
const KEY_TURN_DEG_PER_S: f64 = 60.0;

/// Circles what it frames, once that has loaded.
#[derive(Component)]
struct Orbit {
    subjects: Vec<Entity>,
    /// Whether the one subject is to be resized.
    resizes: bool,
    /// The centre, and the range at which everything fits.
    framing: Option<(DVec3, f64)>,
    attitude: Attitude,
}

#[derive(Component)]
struct FreeFlight;

pub(super) fn show_alone(app: &mut App, model: Entity) {
    let mut sun = Sun::default();
    (sun.azimuth_deg, sun.elevation_deg) = (20.0, 50.0);
    app.insert_resource(sun).insert_resource(Environment::plain(Color::srgb(58, 66, 80)));
    add_orbit(app, vec![model], true);
}

pub(super) fn add_orbit(app: &mut App, subjects: Vec<Entity>, resizes: bool) {
    // Facing south, and so towards the front of a model that faces north.
    let attitude = Attitude::deg(155.0, -20.0, 0.0);
    app.spawn((Eye, Orbit { subjects, resizes, framing: None, attitude }));
    app.add_systems(PreCull, (frame_subjects, orbit).chain());
}

pub(super) fn let_roam(app: &mut App, eye: Entity) {
    app.world_mut().entity_mut(eye).insert(FreeFlight);
    app.add_systems(PreCull, roam);
}

/// Right and up, from the arrow keys and from dragging.
fn turn_deg(input: &Input, frame: &Frame) -> (f64, f64) {
    let drag =
        if input.mouse_held(MouseButton::Left) { input.motion_px().as_dvec2() } else { Default::default() };
    let by_key = |negative, positive| input.key_axis(negative, positive) * KEY_TURN_DEG_PER_S * frame.delta_s;
    (
        by_key(Key::Left, Key::Right) + drag.x * DEGREES_PER_PIXEL,
        by_key(Key::Down, Key::Up) - drag.y * DEGREES_PER_PIXEL,
    )
}

fn frame_subjects(
    mut orbit: Single<&mut Orbit>,
    views: Res<Views>,
    (models, tilesets): (Query<&Model>, Query<&Tileset>),
    mut poses: ParamSet<(WorldPoses, Query<&mut Pose>)>,
) {
    if orbit.framing.is_some() {
        return;
    }
    let sphere = |&entity: &Entity| {
        let pose = poses.p0().get(entity)?;
        let (centre, radius_m) = match tilesets.get(entity) {
            Ok(tileset) => (
                tileset.entity_from_tileset().transform_point3(tileset.sphere().centre),
                tileset.sphere().radius_m,
            ),
            Err(_) => models.get(entity).ok()?.bounds().map(|it| (it.centre.as_dvec3(), it.radius.into()))?,
        };
        Some((pose.to_affine().transform_point3(centre), radius_m * pose.scale.abs().max_element()))
    };
    let Some(spheres) = orbit.subjects.iter().map(sphere).collect::<Option<Vec<_>>>() else { return };
    let (low, high) = spheres.iter().fold((DVec3::MAX, DVec3::MIN), |(low, high), &(at, radius)| {
        (low.min(at - radius), high.max(at + radius))
    });
    let mut centre = low.midpoint(high);
    let mut radius_m = spheres.iter().map(|(at, radius)| at.distance(centre) + radius).fold(1e-9, f64::max);
    if orbit.resizes
        && let Ok(mut pose) = poses.p1().get_mut(orbit.subjects[0])
    {
        let scale = SHOWN_RADIUS_M / radius_m;
        *pose = Pose::at(-centre * scale).with_scale(scale);
        (centre, radius_m) = (DVec3::ZERO, SHOWN_RADIUS_M);
    }
    let narrowest_deg = views.front().fov_deg().min_element();
    orbit.framing = Some((centre, radius_m * 1.02 / (narrowest_deg / 2.0).to_radians().sin()));
}

/// From the level axes at a position to the world's.
fn level_at(position: DVec3, earth: Option<&Earth>) -> DQuat {
    DQuat::from_mat3(&eyepoint_scenegraph::Level::at(position, earth).world_from_level)
}

fn orbit(
    eye: Single<(&mut Orbit, &mut Pose)>,
    earth: Option<Res<Earth>>,
    input: Res<Input>,
    frame: Res<Frame>,
) {
    let (mut orbit, mut pose) = eye.into_inner();
    let (right_deg, up_deg) = turn_deg(&input, &frame);
    orbit.attitude.heading_deg += right_deg;
    orbit.attitude.pitch_deg = (orbit.attitude.pitch_deg + up_deg).clamp(-90.0, 90.0);
    pose.rotation =
        level_at(orbit.framing.unwrap_or_default().0, earth.as_deref()) * orbit.attitude.rotation();
    if let Some((centre, range_m)) = &mut orbit.framing {
        *range_m *= (-0.1 * f64::from(input.scroll()) - input.key_axis(Key::S, Key::W) * frame.delta_s).exp();
        pose.position = *centre - pose.forward() * *range_m;
    }
}

fn roam(
    eye: Single<(&mut Pose, Has<ChildOf>), With<FreeFlight>>,
    earth: Option<Res<Earth>>,
    input: Res<Input>,
    frame: Res<Frame>,
) {
    let (mut pose, has_parent) = eye.into_inner();
    let level = level_at(pose.position, earth.as_deref().filter(|_| !has_parent));
    let (right_deg, up_deg) = turn_deg(&input, &frame);
    if (right_deg, up_deg) != (0.0, 0.0) {
        let old = pose.with_rotation(level.inverse() * pose.rotation).attitude();
        let pitch_deg = (old.pitch_deg + up_deg).clamp(-89.0, 89.0);
        pose.rotation =
            level * Attitude::deg(old.heading_deg + right_deg, pitch_deg, old.roll_deg).rotation();
    }
    let way = pose.forward() * input.key_axis(Key::S, Key::W)
        + pose.right() * input.key_axis(Key::A, Key::D)
        + level * DVec3::Y * input.key_axis(Key::Q, Key::E);
    let speed_m_per_s = if input.held(Key::ShiftLeft) { 200.0 } else { 15.0 };
    pose.position += way * speed_m_per_s * frame.delta_s;
}
