//! Stands an aircraft that is on its host's ground on ours.
//!
//! The host's ground is its altitude less its height above ground. Two offsets are added to the altitude: a
//! constant one, for a host that starts on a ground far from ours, and one that fades in near a runway. Both are
//! added to each datagram's pose before it is smoothed, so a replay has them too.

use bevy_ecs::prelude::*;
use eyepoint_scenegraph::{Answer, Earth, Geodetic};
use glam::{DQuat, DVec3, FloatExt};

use super::motion::Floor;
use super::native_fdm::{NAME, State};
use super::status::RateLimitedLog;
use super::survey::{GRADED_M, REACH_M, Survey, fade};

/// A host that starts on a ground farther than this from ours gets a constant offset.
const LATCH_M: f64 = 30.0;
/// No aircraft on its wheels is higher above the ground.
pub(super) const STANDING_M: f64 = 10.0;
/// The runway's offset fades out between these distances from the pavement, and these heights.
const FADE_OUT_M: [f64; 2] = [60.0, REACH_M];
const FADE_UP_M: [f64; 2] = [30.0, 300.0];
/// Beyond these, the ground is not the runway's plane, and the aircraft does not take its slope.
const PLANE_OUT_M: [f64; 2] = [0.0, 50.0];
const PLANE_UP_M: [f64; 2] = [6.0, 30.0];
/// A ground that has changed by more than this is not level.
const LEVEL_M: f64 = 0.1;
/// A host that is this far from where its velocity took it has been put there.
const REPOSITION_M: f64 = 30.0;
/// One that is put somewhere else after this long a silence is a new host.
const NEW_HOST_S: f64 = 3.0;

/// What is done to one datagram's pose.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Correction {
    /// Both offsets.
    pub rise_m: f64,
    /// A turn in the world's axes, from level to the runway's slope.
    pub tilt: DQuat,
    /// Whether the offsets have stepped, so that the step is no motion of the aircraft's.
    pub is_step: bool,
    /// Whether the host has started again, or its constant offset has changed.
    pub is_start: bool,
    pub floor: Option<Floor>,
}

/// Whether the height-above-ground word means anything.
#[derive(Clone, Copy, Debug, Default)]
enum HeightWord {
    #[default]
    Unheard,
    Constant {
        height_m: f64,
        since: DVec3,
    },
    Varies,
}

impl HeightWord {
    /// Gives the height, if it is to be believed.
    fn hear(&mut self, state: &State, position: DVec3) -> Option<f64> {
        let now_m = state.above_ground_m?;
        *self = match *self {
            Self::Unheard => Self::Constant { height_m: now_m, since: position },
            Self::Constant { height_m, .. } if height_m != now_m => Self::Varies,
            same => same,
        };
        match *self {
            // A parked JSBSim's word is constant to the last bit, but its struts show that it has a ground.
            Self::Constant { since, .. } => {
                (state.is_on_wheels && now_m > 0.0 && since.distance(position) < 0.5).then_some(now_m)
            }
            _ => Some(now_m),
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Heard {
    time_s: f64,
    position: DVec3,
    velocity: DVec3,
    ground_m: Option<f64>,
}

impl Heard {
    fn is_reposition_from(&self, last: &Self) -> bool {
        let (step, flown) = (
            self.position - last.position,
            self.velocity.midpoint(last.velocity) * (self.time_s - last.time_s),
        );
        let has_new_ground = self.velocity.length() < 2.0
            && self.ground_m.zip(last.ground_m).is_some_and(|(new, old)| (new - old).abs() > LEVEL_M);
        // One that was paused goes on from where it was.
        has_new_ground || step.length().min(step.distance(flown)) > REPOSITION_M + 0.25 * flown.length()
    }
}

/// The offset near runways, since the host last started.
#[derive(Clone, Copy, Debug, Default)]
struct RunwayOffset {
    /// The host's ground, for as long as that has been level.
    level_m: Option<f64>,
    /// How far the runway was above the host's ground, when the aircraft was last over the pavement.
    measured_m: f64,
    /// The rise in metres, and the tilt as an axis scaled by radians.
    shown: Option<(f64, DVec3)>,
}

/// What is known of the host's ground.
pub(super) struct HostGround {
    /// Whether it is sent our ground's height, which it takes to be level wherever it is.
    is_sent_ours: bool,
    word: HeightWord,
    last: Option<Heard>,
    /// Where it started on its ground, and that ground's altitude, until ours is known there.
    start: Option<(Geodetic, f64)>,
    latched_m: f64,
    runway: RunwayOffset,
    /// Its height above the ground when it stands on its wheels.
    standing_m: Option<f64>,
    rise_m: f64,
    news: RateLimitedLog,
}

impl HostGround {
    pub fn new(is_sent_ours: bool) -> Self {
        let (word, last, start, latched_m, runway, standing_m, rise_m) = Default::default();
        let news = RateLimitedLog::new(NAME, log::Level::Info);
        Self { is_sent_ours, word, last, start, latched_m, runway, standing_m, rise_m, news }
    }

    /// The constant offset, or `None` while it waits for our ground to be read.
    pub fn latched_m(&self) -> Option<f64> {
        self.start.is_none().then_some(self.latched_m)
    }

    /// Call for each datagram, with its instant.
    pub fn correct(&mut self, state: &State, time_s: f64, survey: &mut Survey, world: &World) -> Correction {
        let [latitude_deg, longitude_deg, altitude_m] = state.place;
        let sea_level_m = world.resource::<Earth>().sea_level_m(latitude_deg, longitude_deg);
        let place = Geodetic::deg(latitude_deg, longitude_deg, altitude_m + sea_level_m);
        let (position, velocity) = (place.position(), place.world_from_level() * state.velocity);
        let heard = Heard { time_s, position, velocity, ground_m: state.ground_m() };
        let last = self.last.replace(heard);
        let step_s = last.map_or(0.0, |it| (time_s - it.time_s).max(0.0));
        let is_repositioned = last.is_some_and(|it| heard.is_reposition_from(&it));
        let latched_before_m = self.latched_m;
        if is_repositioned {
            if step_s > NEW_HOST_S {
                (self.word, self.latched_m, self.standing_m) = Default::default();
            } else if let Some((new_m, old_m)) = heard.ground_m.zip(last.and_then(|it| it.ground_m))
                && self.runway.level_m.is_some()
                && (new_m - old_m).abs() > LATCH_M
            {
                // The ground that it was latched for is gone.
                self.latched_m = 0.0;
            }
            (self.start, self.runway) = Default::default();
        }

        let was_believed = self.runway.shown.is_some();
        let height_m = self.word.hear(state, position);
        let mut correction = Correction::default();
        if let Some(height_m) = height_m {
            let ground_m = altitude_m - height_m;
            if !was_believed {
                self.runway.level_m = Some(ground_m);
                self.start = (height_m < STANDING_M).then_some((place, ground_m));
            }
            self.latch(time_s, survey, world);
            // JSBSim measures its altitude and its height along slightly different lines.
            self.runway.level_m.take_if(|it| (ground_m - *it).abs() > LEVEL_M + 1e-5 * height_m.abs());
            self.note_standing(state, height_m);
            correction = self.meet_runway(place, height_m, step_s, survey, world);
        } else {
            (self.start, self.runway) = Default::default();
            if !matches!(self.word, HeightWord::Varies) {
                self.latched_m = 0.0;
            }
        }
        correction.rise_m += self.latched_m;
        correction.is_start = is_repositioned || self.latched_m != latched_before_m;
        correction.is_step = (self.latched_m != latched_before_m || was_believed != height_m.is_some())
            && (correction.rise_m - self.rise_m).abs() > 0.05;
        self.rise_m = correction.rise_m;
        correction
    }

    fn latch(&mut self, time_s: f64, survey: &mut Survey, world: &World) {
        let Some((place, theirs_m)) = self.start else { return };
        let answer = survey.ground_altitude_m(world, place);
        self.start.take_if(|_| answer != Answer::Pending);
        let Answer::Known(ours_m) = answer else { return };
        let off_m = ours_m - theirs_m;
        if off_m.abs() <= LATCH_M {
            self.latched_m = 0.0;
        } else if (off_m - self.latched_m).abs() > LATCH_M {
            self.latched_m = off_m;
            let way = if off_m > 0.0 { "higher" } else { "lower" };
            self.news.add(
                time_s,
                format_args!(
                    "it starts on a ground at {theirs_m:.1} m where ours is at {ours_m:.1} m, so it is shown with a constant offset, {:.1} m {way} than it says",
                    off_m.abs()
                ),
            );
        }
    }

    fn note_standing(&mut self, state: &State, height_m: f64) {
        let speed_m_s = state.velocity.length();
        // At speed, the wings or a landing change the load on the struts.
        let is_settled =
            if state.is_on_wheels { speed_m_s < 5.0 || self.standing_m.is_none() } else { speed_m_s < 0.1 };
        if is_settled && height_m < STANDING_M {
            self.standing_m = Some(height_m);
        }
    }

    /// The part of the correction that fades in near a runway. `place` is as the host sent it.
    fn meet_runway(
        &mut self,
        place: Geodetic,
        height_m: f64,
        step_s: f64,
        survey: &mut Survey,
        world: &World,
    ) -> Correction {
        let (surface, up, runway) = (survey.runway(world, place), place.up(), &mut self.runway);
        let is_level = runway.level_m.is_some();
        let (mut rise_m, mut tilt) = (0.0, DVec3::ZERO);
        if let Some(surface) = surface {
            let (gap_m, over_plane) = (
                surface.height_m - (place.height_m + self.latched_m - height_m),
                fade(surface.distance_m, PLANE_OUT_M),
            );
            // A host's own terrain tells how high its runway is only where the aircraft is over that.
            let share = if is_level { 1.0 } else { over_plane };
            if over_plane == 1.0 {
                runway.measured_m = gap_m;
            }
            rise_m = runway.measured_m.lerp(gap_m, share)
                * fade(surface.distance_m, FADE_OUT_M)
                * fade(height_m, FADE_UP_M);
            // One that has terrain of its own has pitched the aircraft already.
            if is_level || self.is_sent_ours {
                tilt = up.cross(surface.normal) * over_plane * fade(height_m, PLANE_UP_M);
            }
        } else {
            runway.measured_m = 0.0;
        }
        if let Some((last_m, last_tilt)) = runway.shown.filter(|_| !is_level) {
            // The bumps of the host's terrain must not shake an aircraft in the air. The lag is gone by touchdown.
            let lag_s = ((height_m - PLANE_UP_M[0]) / 5.0).clamp(0.1, 3.0);
            let kept = (-step_s / lag_s).exp();
            (rise_m, tilt) = (rise_m.lerp(last_m, kept), tilt.lerp(last_tilt, kept));
        }
        runway.shown = Some((rise_m, tilt));
        let floor = surface.filter(|it| it.distance_m <= GRADED_M).map(|surface| {
            let clearance_m = (height_m - self.standing_m.unwrap_or(0.0)).max(0.0);
            Floor {
                point: place.position() + up * (self.latched_m + rise_m - clearance_m),
                normal: surface.normal,
            }
        });
        Correction { rise_m, tilt: DQuat::from_scaled_axis(tilt), floor, ..Correction::default() }
    }
}
