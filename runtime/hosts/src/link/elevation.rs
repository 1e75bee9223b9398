//! The ground's height that JSBSim is sent, so that it can land anywhere.

use std::io::Write;

use super::ground::STANDING_M;
use super::native_fdm::{FOOT_M, State};

/// How fast the host's ground is moved to ours under an aircraft that may be standing on it.
const CREEP_M_S: f64 = 0.05;
/// The clearance above this height is used up, too, over this time.
const CLEAR_M: f64 = 30.0;
const CLOSING_S: f64 = 5.0;
/// After this long with no message, our ground may have changed by more than struts can take.
const STALE_S: f64 = 0.5;

/// A ground that stepped under the wheels would drop the aircraft or throw it up. So what is sent starts from the
/// host's own ground, takes the shape of ours at once, and closes the gap between the two slowly.
#[derive(Debug, Default)]
pub(super) struct ElevationReply {
    /// When the last was worked out, and how far ours was above it.
    gap: Option<(f64, f64)>,
    unsent_m: Option<f64>,
}

impl ElevationReply {
    /// Makes the next message start from the host's own ground.
    pub fn restart(&mut self) {
        *self = Self::default();
    }

    /// `ours_m` is our ground under the aircraft, in the host's altitudes.
    pub fn prepare(&mut self, state: &State, time_s: f64, ours_m: f64) {
        let altitude_m = state.place[2];
        let gap_m = match self.gap.filter(|it| time_s - it.0 < STALE_S) {
            Some((last_s, gap_m)) => {
                let clearance_m = altitude_m - (ours_m - gap_m);
                let most_m =
                    (CREEP_M_S + (clearance_m - CLEAR_M).max(0.0) / CLOSING_S) * (time_s - last_s).max(0.0);
                gap_m - gap_m.clamp(-most_m, most_m)
            }
            None => {
                let is_low = |theirs_m: f64| altitude_m - theirs_m.max(ours_m) < STANDING_M;
                // A height of 0 is a word that is not filled in.
                state.ground_m().filter(|&it| it != altitude_m && is_low(it)).map_or(0.0, |it| ours_m - it)
            }
        };
        (self.gap, self.unsent_m) = (Some((time_s, gap_m)), Some(ours_m - gap_m));
    }

    /// For an `<input type="QTJSBSIM">`: a timestamp, and then its one property, in feet.
    pub fn write(&mut self, message: &mut Vec<u8>) {
        // JSBSim drops what is stamped earlier than the last, which a constant stamp never is, even in our next run.
        if let Some(altitude_m) = self.unsent_m.take() {
            write!(message, "0,{:.4}", altitude_m / FOOT_M).expect("a vector takes all");
        }
    }
}
