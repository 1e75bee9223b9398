//! FlightGear's native-FDM stream, versions 24 and 25: one big-endian struct a datagram.

use bevy_ecs::prelude::*;
use eyepoint_scenegraph::{Answer, Articulated, CONTROLS, Earth, Frame, Geodetic};
use glam::DVec3;

use super::elevation::ElevationReply;
use super::ground::HostGround;
use super::motion::Motion;
use super::survey::Survey;
use super::{Datagram, Link, Protocol};

/// The protocol's name, in messages and recordings.
pub const NAME: &str = "native-FDM";
const EXPECTED: &str = "expected 408 bytes of version 24, or 552 of version 25";
pub(super) const FOOT_M: f64 = 0.3048;
/// FlightGear sends a height above ground of this or less when it knows none.
const UNKNOWN_M: f64 = -9000.0;
const MOST_LEAD_S: f64 = 0.25;
/// Below this speed, positions say little about time, and errors in time matter little.
const LEAST_M_PER_S: f64 = 2.0;
/// Once positions have disagreed with velocities, they must agree this often to count again.
const PROBATION: u32 = 50;

#[derive(Debug, PartialEq)]
pub(super) struct State {
    /// Latitude, longitude and altitude.
    pub place: [f64; 3],
    /// Heading, pitch and roll.
    pub attitude_deg: [f64; 3],
    /// East, up and south.
    pub velocity: DVec3,
    /// Over the host's own ground.
    pub above_ground_m: Option<f64>,
    /// Whether some wheel has weight on it, and its strut is compressed.
    pub is_on_wheels: bool,
    /// In the order of `CONTROLS`.
    pub controls: [f32; CONTROLS.len()],
}

impl State {
    /// The altitude of the host's own ground.
    pub fn ground_m(&self) -> Option<f64> {
        self.above_ground_m.map(|it| self.place[2] - it)
    }
}

pub(super) fn is_likely(bytes: &[u8]) -> bool {
    matches!(bytes, [0, 0, 0, 24 | 25, ..])
}

pub(super) fn decode(bytes: &[u8]) -> Result<State, String> {
    let version = bytes.first_chunk().map(|it| u32::from_be_bytes(*it));
    // Version 25 has more about fuel, before the wheels.
    let shift = match (version, bytes.len()) {
        (Some(24), 408) => 0,
        (Some(25), 552) => 144,
        (Some(version), _) if matches!(version.swap_bytes(), 24 | 25) => {
            return Err(format!(
                "it is version {} in little-endian order; expected big-endian",
                version.swap_bytes()
            ));
        }
        _ if super::cigi::is_likely(bytes) => return Err(format!("it looks like CIGI; {EXPECTED}")),
        (Some(version), _) => return Err(format!("its version is {version}; {EXPECTED}")),
        (None, _) => return Err(format!("it has no version; {EXPECTED}")),
    };
    let double = |at: usize| f64::from_be_bytes(*bytes[at..].first_chunk().expect("the length is known"));
    let word = |at: usize| u32::from_be_bytes(*bytes[at..].first_chunk().expect("the length is known"));
    let single = |at: usize| f32::from_bits(word(at));
    let place = [double(16).to_degrees(), double(8).to_degrees(), double(24)];
    let attitude_deg = [44, 40, 36].map(|at| f64::from(single(at)).to_degrees());
    let is_sound = place
        .iter()
        .chain(&attitude_deg)
        .zip([90.0 + 1e-9, 360.0, 1e9, 1e6, 1e6, 1e6])
        .all(|(it, most)| it.abs() <= most);
    if !is_sound {
        return Err(format!(
            "its latitude, longitude and altitude are {place:?}, and its attitude {attitude_deg:?}; expected a place on the Earth"
        ));
    }
    let control = |at: usize| single(shift + if at < 10 { 368 + 4 * at } else { 320 + 4 * (at - 10) });
    let velocity = DVec3::new(single(80).into(), (-single(84)).into(), (-single(76)).into()) * FOOT_M;
    let is_loaded = |at: usize| word(shift + 308 + at) != 0 && single(shift + 344 + at) > 0.0;
    Ok(State {
        place,
        attitude_deg,
        velocity: if velocity.length() < 1e6 { velocity } else { DVec3::ZERO },
        above_ground_m: Some(f64::from(single(32))).filter(|&it| it > UNKNOWN_M && it < 1e9),
        is_on_wheels: [0, 4, 8].into_iter().take(word(shift + 304) as usize).any(is_loaded),
        controls: std::array::from_fn(|at| {
            if control(at).is_finite() { control(at).clamp(-2.0, 2.0) } else { 0.0 }
        }),
    })
}

/// The time word means something else to each sender, but the distance flown between two datagrams,
/// over the speed, is the host's own time between them. That tells loss from lateness.
#[derive(Default)]
struct Odometer {
    last: Option<(DVec3, DVec3)>,
    time_s: f64,
    probation: u32,
}

impl Odometer {
    fn host_time_s(&mut self, state: &State) -> Option<f64> {
        let place = Geodetic::deg(state.place[0], state.place[1], state.place[2]);
        let (position, velocity) = (place.position(), place.world_from_level() * state.velocity);
        let Some((last_position, last_velocity)) = self.last.replace((position, velocity)) else {
            return Some(0.0);
        };
        let (step, mean) = (position - last_position, velocity.midpoint(last_velocity));
        let step_s = step.dot(mean) / mean.length_squared();
        if mean.length() > LEAST_M_PER_S
            && step_s.abs() < 1.0
            && step.distance(mean * step_s) <= 0.03 * step.length()
        {
            (self.time_s, self.probation) = (self.time_s + step_s, self.probation.saturating_sub(1));
        } else {
            self.probation = PROBATION;
        }
        (self.probation == 0).then_some(self.time_s)
    }
}

/// FlightGear's native-FDM protocol, as JSBSim sends it too.
pub struct NativeFdm {
    /// The ownship, and then what the scene attaches to it.
    aboard: Vec<Entity>,
    odometer: Odometer,
    survey: Survey,
    ground: HostGround,
    reply: Option<ElevationReply>,
    /// The latest state, its instant and its rise, until it has been replied to.
    unanswered: Option<(State, f64, f64)>,
}

impl NativeFdm {
    /// The first of the entities `aboard` is the ownship.
    pub fn new(aboard: Vec<Entity>, link: &Link, world: &mut World) -> Self {
        world.init_resource::<Earth>();
        Self {
            survey: Survey::new(aboard[0], world),
            aboard,
            odometer: Odometer::default(),
            ground: HostGround::new(link.reply.is_some()),
            reply: link.reply.map(|_| ElevationReply::default()),
            unanswered: None,
        }
    }
}

impl Protocol for NativeFdm {
    fn name(&self) -> &str {
        NAME
    }

    fn receive(&mut self, datagram: &mut Datagram, world: &mut World) -> Result<(), String> {
        let (state, ownship) = (decode(datagram.bytes())?, self.aboard[0]);
        self.odometer.host_time_s(&state).inspect(|&time_s| datagram.set_host_time_s(time_s));
        let earth = world.get_resource_or_init::<Earth>().clone();
        let correction = self.ground.correct(&state, datagram.instant_s(), &mut self.survey, world);
        let [latitude_deg, longitude_deg, altitude_m] = state.place;
        let mut pose = earth
            .flying_deg([latitude_deg, longitude_deg, altitude_m + correction.rise_m], state.attitude_deg);
        pose.rotation = correction.tilt * pose.rotation;
        if correction.is_step {
            datagram.jump(world, ownship, pose);
        } else {
            datagram.place(world, ownship, pose);
        }
        world.get_mut::<Motion>(ownship).into_iter().for_each(|mut it| it.set_floor(correction.floor));
        for &entity in &self.aboard {
            world
                .get_mut::<Articulated>(entity)
                .into_iter()
                .for_each(|mut it| it.controls = Some(state.controls));
        }
        self.reply.iter_mut().filter(|_| correction.is_start).for_each(ElevationReply::restart);
        self.unanswered = Some((state, datagram.instant_s(), correction.rise_m));
        Ok(())
    }

    fn update(&mut self, _: &mut World) {
        self.survey.has_scenery = true;
    }

    fn finish_frame(&mut self, world: &mut World) {
        // JSBSim reads one message a step, so any that it had not asked for would queue up.
        let (Some(reply), Some((state, time_s, rise_m)), Some(latched_m)) =
            (&mut self.reply, self.unanswered.take(), self.ground.latched_m())
        else {
            return;
        };
        let [latitude_deg, longitude_deg, altitude_m] = state.place;
        let shown = world.resource::<Earth>().pose_deg(latitude_deg, longitude_deg, altitude_m + rise_m);
        // The message leaves as the next frame begins, and holds for one more.
        let lead_s = (1.5 * world.resource::<Frame>().delta_s).min(MOST_LEAD_S);
        let ahead = Geodetic::of(shown.position + shown.rotation * state.velocity.with_y(0.0) * lead_s);
        if let Answer::Known(ours_m) = self.survey.ground_altitude_m(world, ahead) {
            reply.prepare(&state, time_s, ours_m - latched_m);
        }
    }

    fn write_message(&mut self, message: &mut Vec<u8>) {
        self.reply.iter_mut().for_each(|it| it.write(message));
    }
}
