//! Eyes for looking round a scene or a model that brings no motion of its own.

use eyepoint_frame::prelude::*;

use super::tour;
use crate::{App, Axis, Tileset};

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
    app.add_systems(PreCull, (tour_database, frame_subjects, orbit, tour::fly).chain());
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

/// A database cannot be seen whole from within its ranges, so it is flown over instead.
fn tour_database(
    mut commands: Commands,
    eye: Single<(Entity, &mut Orbit, &mut Pose)>,
    mut models: Query<(&Model, &mut Pose), Without<Orbit>>,
    earth: Option<Res<Earth>>,
) {
    let (eye, mut orbit, mut eye_pose) = eye.into_inner();
    let is_database =
        |it: &Entity| models.get(*it).is_ok_and(|it| it.0.data().is_some_and(|it| it.is_ground));
    let Some(database) = orbit.subjects.iter().copied().find(is_database).filter(|_| orbit.framing.is_none())
    else {
        return;
    };
    let Ok((model, mut pose)) = models.get_mut(database) else { return };
    let (Some(data), Some(bounds)) = (model.data(), model.bounds()) else { return };
    let mut earth = earth.as_deref().cloned();
    if orbit.resizes {
        commands.insert_resource(Environment::default());
        commands.insert_resource(Sun::default());
        if let Some(site) = model.site() {
            *pose = site.pose(earth.get_or_insert_default());
            commands.init_resource::<Earth>();
        }
    }
    let farthest_m = data.paged_levels().last().map_or(f64::INFINITY, |it| it.far_m);
    let reach_m = (f64::from(bounds.radius).max(500.0) * pose.scale.x).min(farthest_m / 2.0).min(5000.0);
    let centre = pose.to_affine().transform_point3(bounds.centre.as_dvec3());
    let level = level_at(centre, earth.as_ref());
    let position = centre
        + level
            * DVec3::new(
                0.0,
                f64::from(bounds.half_size.y).min(reach_m / 2.0) + reach_m / 5.0,
                reach_m * 0.7,
            );
    *eye_pose = Pose::at(position).with_rotation(level).turned_deg(0.0, -6.0, 0.0);
    orbit.framing = Some((centre, reach_m));
    commands.entity(eye).remove::<Orbit>().insert(tour::Tour::new(false));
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
        // OpenFlight's vehicles face north, but its signs and cards face south and have no backs.
        let is_card = |it: &Model| {
            let half = it.bounds().unwrap_or_default().half_size;
            it.data().is_some_and(|it| it.forward == Axis::PosY) && half.z < half.max_element() / 10.0
        };
        if models.get(orbit.subjects[0]).is_ok_and(is_card) {
            orbit.attitude.heading_deg -= 180.0;
        }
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
