//! Tracks: poses against time, from a CSV file.

mod alone;
mod columns;
mod table;

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use eyepoint_scenegraph::Level;
use glam::{DVec4, Quat};
use serde_json::{Value, json};

pub(crate) use alone::fly_alone;
pub(crate) use columns::names_a_time_or_place;

use crate::Error;
use crate::prelude::*;
use columns::Quantity;

const MOST_BYTES: u64 = 512 << 20;
/// Slower than this, the way that it moves says nothing of the way that it faces.
const LEAST_M_PER_S: f64 = 0.8;
/// Slower than this, noise in the altitude would toss the nose about.
const STEADY_M_PER_S: f64 = 10.0;

#[derive(Clone, Copy, Debug)]
struct Waypoint {
    time_s: f64,
    /// Its place at sea level, and its altitude.
    point: DVec4,
    /// From level and facing north.
    rotation: Quat,
}

#[derive(Debug)]
struct Waypoints {
    all: Vec<Waypoint>,
    is_geodetic: bool,
    has_altitudes: bool,
    start_unix_s: Option<f64>,
    columns: Vec<String>,
    /// What was taken for granted about its altitudes.
    assumption: Option<String>,
}

/// Writes its entity's [`Pose`] before the app's systems, along a smooth curve through a file's rows.
///
/// Before its first row and after its last, it holds still. With latitudes, it makes the world round.
#[derive(Component, Clone, Debug)]
#[require(Pose)]
#[non_exhaustive]
pub struct Track {
    /// The [`Frame::time_s`] of its first row.
    pub start_s: f64,
    /// Whether it starts again at its end.
    pub looping: bool,
    waypoints: Arc<Waypoints>,
}

impl Track {
    /// Reads a CSV of time, position and perhaps attitude. Columns are found by name, with their units.
    /// With no heading, it faces the way that it goes.
    ///
    /// # Errors
    /// If it cannot be read or is not valid. The message gives the line and a remedy.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        let read = std::fs::File::open(path).and_then(|file| Ok((file.metadata()?.len(), file))).and_then(
            |(length, file)| {
                if length > MOST_BYTES {
                    Ok(length)
                } else {
                    file.take(MOST_BYTES + 1).read_to_end(&mut bytes).map(|it| it as u64)
                }
            },
        );
        match read {
            Err(cause) => Err(format!("cannot read it: {cause}")),
            Ok(length) if length > MOST_BYTES => {
                Err(format!("it is over the limit of {} MiB; thin its rows", MOST_BYTES >> 20))
            }
            Ok(_) => Self::parse(&bytes).inspect(|it| {
                it.waypoints.assumption.iter().for_each(|it| log::warn!("{}: {it}", path.display()))
            }),
        }
        .map_err(|why| Error::new(format!("{}: {why}", path.display())))
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, String> {
        use Quantity::*;
        let table = table::read(bytes)?;
        let (has, first_s) =
            (|it: Quantity| table.names[it as usize].is_some(), table.rows[0][Time as usize]);
        let waypoint = |row: &[f64; columns::COUNT]| {
            let of = |it: Quantity| row[it as usize];
            let place = if has(Latitude) {
                Geodetic::deg(of(Latitude), of(Longitude), 0.0).position()
            } else {
                DVec3::new(of(East) + of(X), 0.0, of(Z) - of(North))
            };
            Waypoint {
                time_s: of(Time) - first_s,
                point: place.extend(of(Altitude) + of(Y)),
                rotation: Quat::IDENTITY,
            }
        };
        let mut waypoints = Waypoints {
            all: table.rows.iter().map(waypoint).collect(),
            is_geodetic: has(Latitude),
            has_altitudes: has(Altitude) || has(Y),
            start_unix_s: table.is_dated.then_some(first_s),
            columns: table.names.iter().flatten().cloned().collect(),
            assumption: match &table.names[Altitude as usize] {
                _ if !has(Latitude) => None,
                None => Some("no column is named as an altitude, so it keeps to the ground".into()),
                Some(name) => (!columns::has_unit(name)).then(|| {
                    format!("`{name}` has no unit, and is taken as metres; for feet, name it `{name} (ft)`")
                }),
            },
        };
        let mut way = (0..table.rows.len()).find_map(|at| waypoints.way(at)).unwrap_or_default();
        for (at, row) in table.rows.iter().enumerate() {
            way = if has(Heading) { Attitude::default() } else { waypoints.way(at).unwrap_or(way) };
            let given = |it: Quantity, otherwise: f64| if has(it) { row[it as usize] } else { otherwise };
            waypoints.all[at].rotation =
                Attitude::deg(given(Heading, way.heading_deg), given(Pitch, way.pitch_deg), given(Roll, 0.0))
                    .rotation()
                    .as_quat();
        }
        Ok(Self { start_s: 0.0, looping: false, waypoints: waypoints.into() })
    }

    /// From its first row to its last.
    pub fn duration_s(&self) -> f64 {
        self.waypoints.all.last().map_or(0.0, |it| it.time_s)
    }

    pub(crate) fn is_geodetic(&self) -> bool {
        self.waypoints.is_geodetic
    }

    pub(crate) fn has_altitudes(&self) -> bool {
        self.waypoints.has_altitudes
    }

    pub(crate) fn pose_at(&self, time_s: f64, earth: &Earth) -> Pose {
        let (all, mut time_s) = (&self.waypoints.all, time_s - self.start_s);
        if self.looping && time_s > self.duration_s() {
            time_s %= self.duration_s().max(1e-6);
        }
        let before = all.partition_point(|it| it.time_s <= time_s).saturating_sub(1);
        let after = (before + 1).min(all.len() - 1);
        let (from, to) = (all[before], all[after]);
        let span_s = (to.time_s - from.time_s).max(1e-9);
        let share = ((time_s - from.time_s) / span_s).clamp(0.0, 1.0);
        // A cubic Hermite curve, as the chord and its departure from that.
        let chord = to.point - from.point;
        let [leaving, arriving] = [before, after].map(|at| self.waypoints.velocity(at) * span_s - chord);
        let point = from.point
            + chord * share
            + (leaving * (1.0 - share) - arriving * share) * (share * (1.0 - share));
        let level = self.waypoints.level_pose(point, earth);
        level.with_rotation(
            level.rotation * from.rotation.slerp(to.rotation, share as f32).as_dquat().normalize(),
        )
    }

    /// For `eyepoint check`.
    pub(crate) fn facts(&self) -> Value {
        let Waypoints { all, is_geodetic, columns, .. } = &*self.waypoints;
        let rounded = |value: f64, scale: f64| (value * scale).round() / scale + 0.0;
        let end = |time_s: f64| {
            let pose = self.pose_at(time_s, &Earth::default());
            let (place, attitude) =
                (pose.geodetic(), if *is_geodetic { pose.geodetic_attitude() } else { pose.attitude() });
            let position = match is_geodetic {
                true => [
                    rounded(place.latitude_deg, 1e7),
                    rounded(place.longitude_deg, 1e7),
                    rounded(place.height_m, 1e2),
                ],
                false => pose.position.to_array().map(|it| rounded(it, 1e2)),
            };
            [
                position,
                [attitude.heading_deg, attitude.pitch_deg, attitude.roll_deg]
                    .map(|it| rounded(it, 1e2) % 360.0),
            ]
            .concat()
        };
        let length_m: f64 = all.windows(2).map(|pair| pair[0].point.distance(pair[1].point)).sum();
        let (seconds, first, last) = (rounded(self.duration_s(), 1e3), end(0.0), end(self.duration_s()));
        json!({ "rows": all.len(), "columns": columns, "seconds": seconds, "length_m": rounded(length_m, 1e1), "first": first, "last": last })
    }
}

impl Waypoints {
    fn level_pose(&self, point: DVec4, earth: &Earth) -> Pose {
        match self.is_geodetic.then(|| Geodetic::of(point.truncate())) {
            Some(place) => earth.pose_deg(place.latitude_deg, place.longitude_deg, point.w),
            None => Pose::xyz(point.x, point.w, point.z),
        }
    }

    /// That of the parabola through a waypoint and its neighbours, held down so that a stop is not overrun.
    fn velocity(&self, at: usize) -> DVec4 {
        let leg = |from: usize| {
            let [from, to] = self.all.get(from..from + 2)? else { return None };
            Some(((to.point - from.point) / (to.time_s - from.time_s), to.time_s - from.time_s))
        };
        match (at.checked_sub(1).and_then(leg), leg(at)) {
            (Some((before, before_s)), Some((after, after_s))) => {
                let mut velocity = before
                    .lerp(after, before_s / (before_s + after_s))
                    .clamp_length_max(3.0 * before.length().min(after.length()));
                // Nor may a landing dip below the runway.
                velocity.w = if before.w * after.w > 0.0 {
                    velocity.w.abs().min(3.0 * before.w.abs().min(after.w.abs())).copysign(after.w)
                } else {
                    0.0
                };
                velocity
            }
            (before, after) => before.or(after).map_or(DVec4::ZERO, |it| it.0),
        }
    }

    fn way(&self, at: usize) -> Option<Attitude> {
        let (velocity, earth) = (self.velocity(at), Earth::default());
        let axes =
            Level::at(self.all[at].point.truncate(), self.is_geodetic.then_some(&earth)).world_from_level;
        let level = (axes.transpose() * velocity.truncate()).with_y(0.0);
        (level.length() > LEAST_M_PER_S).then(|| {
            Pose::IDENTITY.looking_at(level.clamp_length_min(STEADY_M_PER_S).with_y(velocity.w)).attitude()
        })
    }
}

pub(crate) fn follow_tracks(
    mut commands: Commands,
    mut followers: Query<(&Track, &mut Pose)>,
    earth: Option<Res<Earth>>,
    frame: Res<Frame>,
) {
    for (track, mut pose) in &mut followers {
        if earth.is_none() && track.is_geodetic() {
            commands.init_resource::<Earth>();
        }
        let mut wanted = track.pose_at(frame.time_s, earth.as_deref().unwrap_or(&Earth::default()));
        wanted.scale = pose.scale;
        pose.set_if_neq(wanted);
    }
}
