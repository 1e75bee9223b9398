//! Programs whose column names leave out a unit or a datum, or mean something else than they say.

/// What a writer is known by.
pub(super) struct Signs<'a> {
    /// The header's names, in small letters and up to any bracket.
    pub stems: &'a [String],
    /// Whether a line above the header has a cell `Tail Number`.
    pub names_a_tail_number: bool,
    /// Whether the first latitude is a whole number.
    pub has_whole_latitude: bool,
}

impl Signs<'_> {
    fn have(&self, stems: &[&str]) -> bool {
        // ArduPilot puts the message's name first if it exports several.
        stems.iter().all(|stem| self.stems.iter().any(|it| it.trim_start_matches("gps.") == *stem))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Writer {
    is: fn(&Signs) -> bool,
    /// Its names, each with one that says it all, or with nothing for a column to pass over. Of several with
    /// the same full name, the first that the file has is taken.
    names: &'static [(&'static str, &'static str)],
    /// Whether its time starts again for each flight in a file.
    pub restarts: bool,
    pub zero_is_ground: bool,
    pub doubts_variation: bool,
}

const ANY: Writer =
    Writer { is: |_| true, names: &[], restarts: false, zero_is_ground: false, doubts_variation: false };

const GARMIN: Writer = Writer {
    is: |it| it.have(&["lcl date"]) || it.have(&["utcofst"]) || it.have(&["gndspd", "trk"]),
    names: &[
        ("altmsl", "alt msl ft"),
        ("altgps", "alt gps ft"),
        ("altb", "alt baro ft"),
        ("altind", "alt indicated ft"),
        ("altp", "alt pressure ft"),
        ("hdg", "heading magnetic"),
    ],
    ..ANY
};
const DYNON: Writer = Writer {
    is: |it| it.have(&["session time", "gps fix quality"]),
    names: &[("session time", "session time s"), ("system time", "")],
    restarts: true,
    doubts_variation: true,
    ..ANY
};
const FOREFLIGHT: Writer = Writer {
    is: |it| it.names_a_tail_number && it.have(&["timestamp", "altitude", "course"]),
    names: &[("altitude", "alt msl ft")],
    ..ANY
};
const FLIGHTRADAR24: Writer = Writer {
    is: |it| it.have(&["position", "altitude", "direction"]),
    names: &[("altitude", "alt ft"), ("direction", "heading overground")],
    zero_is_ground: true,
    ..ANY
};
const FLIGHTAWARE: Writer = Writer {
    is: |it| it.have(&["course", "kts"]),
    names: &[("feet", "alt ft"), ("meters", "alt m"), ("metres", "altitude m")],
    ..ANY
};
const X_PLANE: Writer = Writer {
    is: |it| it.stems.iter().any(|it| it.ends_with(",_time") || it == "__lat,__deg"),
    names: &[
        // The simulation's own time stands still in a pause.
        ("_totl,_time", "time s"),
        ("missn,_time", "time s"),
        ("_real,_time", "time s"),
        ("_zulu,_time", "zulu time h"),
        ("local,_time", ""),
        ("___cg,ftmsl", "alt msl ft"),
        ("p-alt,ftmsl", "alt baro ft"),
        ("__alt,__ind", "alt indicated ft"),
        ("_gear,ftagl", "alt agl ft"),
        ("hding,_true", "heading true"),
        ("hding,__mag", "heading magnetic"),
    ],
    restarts: true,
    ..ANY
};
const LITCHI: Writer = Writer {
    is: |it| it.have(&["datetime", "altitude"]) && (it.have(&["isflying"]) || it.have(&["ultrasonicheight"])),
    names: &[("altitude", "alt relative")],
    ..ANY
};
/// DJI's records as PhantomHelp and its like export them.
const DJI: Writer =
    Writer { is: |it| it.have(&["osd.latitude"]), names: &[("osd.height", "alt relative")], ..ANY };
const ARDUPILOT_GPS: Writer = Writer {
    is: |it| it.have(&["nsats", "gcrs"]),
    // Its yaw is 0 unless there are two aerials.
    names: &[
        ("yaw", ""),
        ("gps.yaw", ""),
        ("status", "fix type"),
        ("alt", "alt msl m"),
        ("gps.alt", "alt gps m"),
    ],
    ..ANY
};
const ARDUPILOT: Writer =
    Writer { is: |it| it.have(&["timeus", "lng"]), names: &[("alt", "alt msl m")], ..ANY };
const MAVLINK: Writer = Writer {
    is: |it| {
        it.has_whole_latitude
            && (it.have(&["relative_alt", "hdg"]) || it.have(&["satellites_visible", "cog"]))
    },
    names: &[
        ("lat", "lat e7"),
        ("lon", "lon e7"),
        ("alt", "alt msl mm"),
        ("relative_alt", "alt relative mm"),
        ("hdg", "heading cdeg"),
        ("yaw", ""),
    ],
    ..ANY
};
/// PX4's topics, as `ulog2csv` writes them. Older receivers' topics hold whole numbers.
const PX4_OLD_GPS: Writer = Writer {
    is: |it| it.has_whole_latitude && it.have(&["s_variance_m_s"]),
    names: &[
        ("timestamp", "time us"),
        ("lat", "lat e7"),
        ("lon", "lon e7"),
        ("alt", "alt msl mm"),
        ("alt_ellipsoid", "alt ellipsoid mm"),
        ("heading", "heading rad"),
    ],
    ..ANY
};
const PX4_LOCAL: Writer = Writer {
    is: |it| it.have(&["timestamp", "xy_valid"]),
    names: &[
        ("timestamp", "time us"),
        ("x", "north m"),
        ("y", "east m"),
        ("z", "down m"),
        ("heading", "heading rad"),
        ("yaw", "yaw rad"),
    ],
    ..ANY
};
const PX4: Writer = Writer {
    is: |it| {
        it.have(&["timestamp", "eph", "epv"]) && (it.have(&["s_variance_m_s"]) || it.have(&["terrain_alt"]))
    },
    names: &[("timestamp", "time us"), ("alt", "alt msl m"), ("heading", "heading rad"), ("yaw", "yaw rad")],
    ..ANY
};

const WRITERS: [Writer; 14] = [
    GARMIN,
    DYNON,
    FOREFLIGHT,
    FLIGHTRADAR24,
    FLIGHTAWARE,
    X_PLANE,
    LITCHI,
    DJI,
    ARDUPILOT_GPS,
    ARDUPILOT,
    MAVLINK,
    PX4_OLD_GPS,
    PX4_LOCAL,
    PX4,
];

impl Writer {
    pub fn of(signs: &Signs) -> Self {
        WRITERS.into_iter().find(|it| (it.is)(signs)).unwrap_or(ANY)
    }

    /// Its names with their full names, for this file.
    pub fn full_names(&self, signs: &Signs) -> Vec<(&'static str, &'static str)> {
        let settled = |(at, &(stem, full_name)): (usize, &(&'static str, &'static str))| {
            let has_better = self.names[..at].iter().any(|it| it.1 == full_name && signs.have(&[it.0]));
            (stem, if has_better { "" } else { full_name })
        };
        self.names.iter().enumerate().map(settled).collect()
    }
}
