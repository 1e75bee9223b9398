//! What every reader of a track gives: its rows as the file has them, and what they are measured from.

use eyepoint_frame::prelude::*;

pub(super) const MOST_ROWS: usize = if cfg!(fuzzing) { 100_000 } else { 20_000_000 };

/// What altitudes are above.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Datum {
    #[default]
    SeaLevel,
    Ellipsoid,
    /// The ground at the first row.
    TakeOff,
    Ground,
}

impl Datum {
    pub fn words(self) -> &'static str {
        match self {
            Self::SeaLevel => "sea level",
            Self::Ellipsoid => "the ellipsoid",
            Self::TakeOff => "take-off",
            Self::Ground => "the ground",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum HeadingKind {
    #[default]
    True,
    Magnetic,
    /// The direction of travel, which implies no level nose.
    Course,
}

/// In seconds, metres and degrees. What the file leaves blank is NaN.
#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub line: u32,
    /// Which of the file's recordings it belongs to.
    pub part: u32,
    pub time_s: f64,
    pub unix_s: f64,
    /// Latitude and longitude, or a flat world's X and Z.
    pub place: [f64; 2],
    pub altitude_m: f64,
    /// Heading, pitch and roll.
    pub attitude_deg: [f64; 3],
    /// How far magnetic north is east of true north.
    pub variation_deg: f64,
    /// Whether the receiver says that it had no fix.
    pub lacks_fix: bool,
    pub is_mended: bool,
}

impl Row {
    pub fn blank(line: u32) -> Self {
        Self {
            line,
            part: 0,
            time_s: f64::NAN,
            unix_s: f64::NAN,
            place: [f64::NAN; 2],
            altitude_m: f64::NAN,
            attitude_deg: [f64::NAN; 3],
            variation_deg: f64::NAN,
            lacks_fix: false,
            is_mended: false,
        }
    }

    pub fn set_date(&mut self, unix_s: f64) {
        (self.time_s, self.unix_s) = (unix_s, unix_s);
    }

    /// With no altitude.
    pub fn position(&self, is_geodetic: bool) -> DVec3 {
        let [first, second] = self.place;
        if is_geodetic {
            Geodetic::deg(first, second, 0.0).position()
        } else {
            DVec3::new(first, 0.0, second)
        }
    }
}

/// How a file that is cut short ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Ending {
    #[default]
    Whole,
    /// The row on this line was cut, and has been left out.
    Cut(u32),
    /// The row on this line may lack the last digits of its last cell.
    Doubtful(u32),
}

#[derive(Debug, Default)]
pub(super) struct Recording {
    pub rows: Vec<Row>,
    pub is_flat: bool,
    pub datum: Datum,
    /// Whether an altitude of 0 stands for the ground, however high that is.
    pub zero_is_ground: bool,
    pub heading: HeadingKind,
    /// Whether the variation may count west as positive.
    pub doubts_variation: bool,
    /// Whether dates are local, in a zone that the file does not give.
    pub is_local: bool,
    /// Whether a time that goes back starts another recording.
    pub restarts: bool,
    pub ending: Ending,
    /// The names of what was used: all, the time's, and the altitude's.
    pub columns: Vec<String>,
    pub time_name: String,
    pub altitude_name: String,
    /// What was taken for granted.
    pub notes: Vec<String>,
}

impl Recording {
    /// For a format that fixes its names.
    pub fn named([time, latitude, longitude, altitude]: [&str; 4]) -> Self {
        Self {
            columns: [time, latitude, longitude, altitude].map(str::to_owned).into(),
            time_name: time.into(),
            altitude_name: altitude.into(),
            ..Self::default()
        }
    }
}

pub(super) fn check_count(rows: usize) -> Result<(), String> {
    match rows <= MOST_ROWS {
        true => Ok(()),
        false => Err(format!("it is over the limit of {MOST_ROWS} rows; thin them")),
    }
}

/// A cell as a message quotes it.
pub(super) fn shown(cell: &str) -> String {
    cell.chars().take(60).map(|it| if it.is_control() { ' ' } else { it }).collect()
}

pub(super) const MOST_LATITUDE_DEG: f64 = 90.0;
pub(super) const MOST_LONGITUDE_DEG: f64 = 360.0;
/// Of other angles, and of lengths.
pub(super) const MOST_VALUE: f64 = 1e9;

pub(super) fn within(value: f64, most: f64, line: u32, name: &str, cell: &str) -> Result<f64, String> {
    match value.abs() <= most {
        true => Ok(value),
        false => Err(format!(
            "line {line}: `{name}` is {}, which is out of range, beyond ±{most}; check its unit, and its column",
            shown(cell)
        )),
    }
}
