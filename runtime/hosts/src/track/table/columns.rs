//! What a table's column holds, and in which unit, from its name.

use super::super::dates::named_zone_s;
use super::super::rows::Datum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Quantity {
    Time,
    Latitude,
    Longitude,
    Altitude,
    East,
    North,
    Heading,
    Pitch,
    Roll,
    /// Of a flat world's own axes.
    X,
    Y,
    Z,
    Down,
    Variation,
    /// Latitude and longitude in one cell.
    Position,
    NorthOrSouth,
    EastOrWest,
    UtcOffset,
    AltitudeUnit,
    /// 0 or a word for no fix.
    FixQuality,
    /// As MAVLink counts it: under 2 is no fix.
    FixType,
}

use Quantity::*;

/// Names to which other words can be added.
const NAMES: [(Quantity, &[&str]); 13] = [
    (Time, &["time", "t", "timestamp", "seconds", "elapsed", "datetime", "utc", "date", "zulu", "epoch"]),
    (Latitude, &["latitude", "lat"]),
    (Longitude, &["longitude", "lon", "long", "lng"]),
    (Altitude, &["altitude", "alt", "elevation", "ele", "height", "up"]),
    (East, &["east", "easting"]),
    (North, &["north", "northing"]),
    (Heading, &["heading", "hdg", "yaw", "psi"]),
    (Pitch, &["pitch", "theta"]),
    (Roll, &["roll", "bank", "phi"]),
    (X, &["x"]),
    (Y, &["y"]),
    (Z, &["z"]),
    (Down, &["down"]),
];
/// Whole names, with their words run together.
const WHOLE_NAMES: [(Quantity, &[&str]); 8] = [
    (Variation, &["magvar", "magneticvariation", "variation", "magneticdeclination", "declination"]),
    (Position, &["position", "latlon", "latlng", "latlong"]),
    (NorthOrSouth, &["ns"]),
    (EastOrWest, &["ew"]),
    (UtcOffset, &["utcofst", "utcoffset", "timezone", "tz", "tzoffset"]),
    (AltitudeUnit, &["altunit", "altunits", "altitudeunit", "altitudeunits"]),
    (FixQuality, &["fix", "gpsfix", "fixquality", "gpsfixquality", "fixstatus", "gpsfixstatus"]),
    (FixType, &["fixtype", "gpsfixtype"]),
];
/// Other spellings of the words below. A longer one goes before any that it contains.
const PHRASES: &[(&[&str], &str)] = &[
    (&["at drone location", "mean"], ""),
    (&["above sea level", "above sealevel", "sea level", "above msl"], "msl"),
    (&["above ground level", "above ground", "above terrain"], "agl"),
    (&["above takeoff", "above take off", "above home", "above launch", "rel home"], "relative"),
    (&["above ellipsoid", "wgs 84"], "ellipsoid"),
    (&["ascent"], "height relative"),
    (&["altmsl"], "alt msl"),
    (&["altgps", "gpsalt", "geoaltitude"], "alt gps"),
    (&["baroaltitude"], "alt baro"),
    (&["ftmsl"], "ft msl"),
    (&["ftagl"], "ft agl"),
    (&["time stamp"], "timestamp"),
];

/// What a further word in a name says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tag {
    Nothing,
    /// It yields to a column with a plainer name.
    Lesser,
    SeaLevel,
    Gps,
    Ellipsoid,
    Barometric,
    Pressure,
    TakeOff,
    Ground,
    /// A name for an altitude that may be something else, such as the ground's.
    Loose,
    True,
    Magnetic,
    /// Only a known writer's column is taken as one.
    Course,
    Local,
    /// A date, with no word for a time.
    Date,
    DayFirst,
    MonthFirst,
}

/// Words that leave a quantity what it is, with the quantities that they go with. None means any.
const TAGS: &[(Tag, &[Quantity], &[&str])] = &[
    (
        Tag::Nothing,
        &[],
        &["compass", "geodetic", "sim", "date", "utc", "iso", "unix", "angle", "in", "elapsed"],
    ),
    (Tag::True, &[], &["true"]),
    (Tag::Local, &[], &["local", "lcl"]),
    (Tag::SeaLevel, &[], &["msl", "amsl", "asl", "orthometric"]),
    (Tag::Gps, &[], &["gps"]),
    (Tag::Lesser, &[], &["osd", "custom", "att", "pos", "aircraft", "plane"]),
    (Tag::Lesser, &[Latitude, Longitude], &["gnss", "wgs84", "ellipsoid", "decimal"]),
    (
        Tag::Lesser,
        &[Time],
        &["session", "system", "flight", "fly", "update", "boot", "since", "mission", "log"],
    ),
    (Tag::Lesser, &[Time], &["gnss", "zulu", "epoch", "iso8601", "8601", "relative"]),
    (Tag::Gps, &[Altitude], &["gnss", "geo", "geom", "geometric"]),
    (Tag::Ellipsoid, &[Altitude], &["wgs", "wgs84", "ellipsoid", "ellipsoidal", "hae"]),
    (Tag::Barometric, &[Altitude], &["baro", "barometric", "indicated", "ind", "qnh"]),
    (Tag::Pressure, &[Altitude], &["pressure", "press"]),
    (Tag::TakeOff, &[Altitude], &["relative", "rel"]),
    (Tag::Ground, &[Altitude], &["agl"]),
    (Tag::Magnetic, &[Heading], &["mag", "magnetic"]),
    (Tag::Course, &[Heading], &["overground"]),
];
/// Words that make it another quantity, and so are not unknown units.
const OTHERS: &[&str] = &[
    "rate", "agl", "dot", "error", "mag", "magnetic", "cmd", "speed", "velocity", "vel", "accuracy", "zone",
    "trim", "bug", "offset", "valid",
];
/// The words of a pattern such as `yyyy-mm-dd hh:mm:ss`.
const PATTERN_WORDS: &[&str] =
    &["yyyy", "yyy", "yy", "mm", "dd", "hh", "thh", "ss", "sss", "h", "m", "d", "s", "z"];

type Units = &'static [(&'static [&'static str], f64)];
const TIMES: Units = &[
    (&["s", "sec", "secs", "second", "seconds"], 1.0),
    (&["ms", "msec", "millis", "millisecond", "milliseconds"], 1e-3),
    (&["us", "µs", "μs", "usec", "micros", "microsecond", "microseconds"], 1e-6),
    (&["ns", "nanoseconds"], 1e-9),
    (&["min", "minutes"], 60.0),
    (&["h", "hours"], 3600.0),
];
const LENGTHS: Units = &[
    (&["m", "metres", "meters", "metre", "meter", "mt"], 1.0),
    (&["ft", "feet", "foot"], 0.3048),
    (&["km"], 1e3),
    (&["cm"], 0.01),
    (&["mm"], 1e-3),
];
const ANGLES: Units = &[
    (&["deg", "degs", "degree", "degrees"], 1.0),
    (&["rad", "radians"], 180.0 / std::f64::consts::PI),
    (&["cdeg"], 0.01),
    (&["e7"], 1e-7),
];

impl Quantity {
    /// Whether it has a unit.
    pub fn is_measured(self) -> bool {
        (self as usize) < NAMES.len()
    }

    pub fn word(self) -> &'static str {
        NAMES.get(self as usize).map_or("value", |it| it.1[0])
    }

    fn units(self) -> Units {
        match self {
            Time => TIMES,
            Latitude | Longitude | Heading | Pitch | Roll | Variation => ANGLES,
            _ => LENGTHS,
        }
    }

    /// What takes a unit, in small letters, to seconds, metres or degrees.
    pub fn factor(self, unit: &str) -> Option<f64> {
        self.units().iter().find(|it| it.0.contains(&unit)).map(|it| it.1)
    }

    pub fn unit_words(self) -> String {
        self.units().iter().map(|it| it.0[0]).collect::<Vec<_>>().join(", ")
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unit {
    Unstated,
    /// With what takes it to seconds, metres or degrees.
    Known(f64),
    Unknown,
}

#[derive(Clone, Debug)]
pub(super) struct Meaning {
    pub quantity: Quantity,
    pub unit: Unit,
    pub tags: Vec<Tag>,
    /// How far a time is ahead of UTC.
    pub zone_s: Option<f64>,
}

/// Splits at punctuation, and where a capital starts a word, as in `altMsl` and `GPSAltitude`.
fn words(name: &str) -> Vec<String> {
    let (letters, mut text) = (name.chars().collect::<Vec<_>>(), String::new());
    for (at, &letter) in letters.iter().enumerate() {
        let is_small = |at: usize| letters.get(at).is_some_and(|it| it.is_lowercase());
        if letter.is_uppercase() && at > 0 && (is_small(at - 1) || is_small(at + 1) && is_small(at + 2)) {
            text.push(' ');
        }
        text.extend(letter.to_lowercase());
    }
    text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).map(str::to_owned).collect()
}

impl Meaning {
    pub fn of(name: &str) -> Option<Self> {
        if name.len() > 200 || !name.contains(char::is_alphabetic) {
            return None;
        }
        let words = words(name);
        let is_own = |word: &&str| !["deg", "degrees", "hh", "mm", "h"].contains(word);
        let whole: String = words.iter().map(String::as_str).filter(is_own).collect();
        if let Some(&(quantity, _)) = WHOLE_NAMES.iter().find(|it| it.1.contains(&whole.as_str())) {
            return Some(Self { quantity, unit: Unit::Unstated, tags: Vec::new(), zone_s: None });
        }
        let mut text = format!(" {} ", words.join(" "));
        for (phrases, plain) in PHRASES {
            for phrase in *phrases {
                if text.contains(phrase) {
                    text = text.replace(&format!(" {phrase} "), &format!(" {plain} "));
                }
            }
        }
        let words: Vec<_> = text.split_whitespace().collect();
        // `utc` names a time only if no other word names something, so the last that fits is tried first.
        (0..words.len()).rev().find_map(|at| Self::named_at(&words, at))
    }

    /// If that word names a quantity, and only tags come before it.
    fn named_at(words: &[&str], at: usize) -> Option<Self> {
        let quantity = NAMES.iter().find(|it| it.1.contains(&words[at]))?.0;
        let mut meaning = Self { quantity, unit: Unit::Unstated, tags: Vec::new(), zone_s: None };
        let mut rest = Vec::new();
        for (place, &word) in words.iter().enumerate() {
            let fits = |only: &[Quantity]| only.is_empty() || only.contains(&quantity);
            let tag = TAGS.iter().find(|it| fits(it.1) && it.2.contains(&word)).map(|it| it.0);
            let zone_s = named_zone_s(word).filter(|_| quantity == Time);
            meaning.zone_s = meaning.zone_s.or(zone_s);
            match tag {
                Some(tag) => meaning.tags.push(tag),
                None if place == at || zone_s.is_some() => {}
                None if place < at => return None,
                None => rest.push(word),
            }
        }
        if matches!(words[at], "elevation" | "ele" | "height" | "up") {
            meaning.tags.push(Tag::Loose);
        }
        if quantity == Time && words.contains(&"date") && !words.contains(&"time") {
            meaning.tags.push(Tag::Date);
        }
        if quantity == Time && rest.len() > 1 && rest.iter().all(|it| PATTERN_WORDS.contains(it)) {
            match rest[..2] {
                ["dd" | "d", "mm" | "m"] => meaning.tags.push(Tag::DayFirst),
                ["mm" | "m", "dd" | "d"] => meaning.tags.push(Tag::MonthFirst),
                _ => {}
            }
            rest.clear();
        }
        meaning.unit = match rest[..] {
            [] => Unit::Unstated,
            [unit] if !OTHERS.contains(&unit) => quantity.factor(unit).map_or(Unit::Unknown, Unit::Known),
            _ => return None,
        };
        Some(meaning)
    }

    /// What a cell such as `ft msl` says of this quantity, if it is a sound unit or tag.
    pub fn read_unit(&self, cell: &str) -> Option<Self> {
        let found = Self::of(&format!("{} {cell}", self.quantity.word()))?;
        (found.quantity == self.quantity && found.unit != Unit::Unknown).then_some(found)
    }

    /// Takes on what [`read_unit`](Self::read_unit) found.
    pub fn add(&mut self, found: Self) {
        if found.unit != Unit::Unstated {
            self.unit = found.unit;
        }
        self.zone_s = self.zone_s.or(found.zone_s);
        self.tags.retain(|it| *it != Tag::Magnetic || !found.tags.contains(&Tag::True));
        self.tags.extend(found.tags);
    }

    pub fn has(&self, tag: Tag) -> bool {
        self.tags.contains(&tag)
    }

    /// Whether its name leaves no doubt that the track needs it.
    pub fn is_plain(&self) -> bool {
        let lesser = [Tag::Lesser, Tag::Barometric, Tag::Pressure, Tag::Magnetic];
        self.quantity != Down && self.datum() == Datum::SeaLevel && !lesser.iter().any(|&it| self.has(it))
    }

    pub fn factor(&self) -> Option<f64> {
        if let Unit::Known(factor) = self.unit { Some(factor) } else { None }
    }

    pub fn datum(&self) -> Datum {
        match () {
            () if self.has(Tag::TakeOff) => Datum::TakeOff,
            () if self.has(Tag::Ground) => Datum::Ground,
            () if self.has(Tag::Ellipsoid) && !self.has(Tag::SeaLevel) => Datum::Ellipsoid,
            () => Datum::SeaLevel,
        }
    }

    /// Among columns of one quantity, the least is the best. The manual gives this order.
    pub fn rank(&self) -> impl Ord + use<> {
        let kind = match self.datum() {
            Datum::Ground => 6,
            Datum::TakeOff => 5,
            _ if self.has(Tag::Pressure) => 4,
            _ if self.has(Tag::Barometric) || self.has(Tag::Magnetic) => 3,
            Datum::Ellipsoid => 2,
            Datum::SeaLevel => u8::from(self.has(Tag::Loose)),
        };
        let is_altitude = self.quantity == Altitude;
        (
            kind,
            self.has(Tag::Lesser),
            is_altitude && self.unit == Unit::Unstated,
            !self.has(Tag::SeaLevel) && !self.has(Tag::True),
            // A receiver's altitude is the better one, but its heading is only a course.
            self.has(Tag::Gps) != is_altitude,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meaning(name: &str) -> Option<(Quantity, Unit)> {
        Meaning::of(name).map(|it| (it.quantity, it.unit))
    }

    #[test]
    fn names_give_their_quantity_and_unit_and_look_alikes_give_none() {
        for name in ["alt_ft", "Altitude (ft)", "ALT [FT]", "altMslFt", "GPS altitude in feet"] {
            assert_eq!(meaning(name), Some((Altitude, Unit::Known(0.3048))), "{name}");
        }
        assert_eq!(
            ["Date/Time (UTC)", "UTC", "elapsed_ms"].map(meaning),
            [Unit::Unstated, Unit::Unstated, Unit::Known(1e-3)].map(|it| Some((Time, it)))
        );
        assert_eq!(meaning("Lat (°)"), Some((Latitude, Unit::Unstated)));
        assert_eq!(meaning("alt_furlongs"), Some((Altitude, Unit::Unknown)));
        assert_eq!(
            ["roll_rate", "home_latitude", "pitch_deg_s", "airspeed", "", "mag_x"].map(meaning),
            [None; 6]
        );
    }
}
