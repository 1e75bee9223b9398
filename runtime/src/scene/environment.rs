//! A scene file's `[environment]`.

use eyepoint_frame::prelude::*;
use eyepoint_frame::spanned::Spanned;
use eyepoint_frame::toml_file::{Given, TomlFile};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{App, Error};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct EnvironmentKeys {
    /// Places the sun, moon and stars, as in 2026-07-15T20:31:00-04:00. With no zone it is UTC.
    #[schemars(with = "Option<String>")]
    time: Given<toml::Value>,
    /// Its seconds for each second of the run. Default: 1.
    #[schemars(range(min = -1_000_000, max = 1_000_000))]
    time_rate: Given<f64>,
    /// Where on the Earth a flat world is, for `time`. Default: 45.
    #[schemars(range(min = -90, max = 90))]
    latitude_deg: Given<f64>,
    /// Where on the Earth a flat world is, for `time`. Default: 0.
    #[schemars(range(min = -360, max = 360))]
    longitude_deg: Given<f64>,
    /// Instead of `time`: clockwise from north. Default: 215.
    #[schemars(range(min = -360, max = 360))]
    sun_azimuth_deg: Given<f64>,
    /// Instead of `time`: above the horizon. Default: 42.
    #[schemars(range(min = -90, max = 90))]
    sun_elevation_deg: Given<f64>,
    /// Each doubles the light.
    #[schemars(range(min = -30, max = 30))]
    exposure_stops: Given<f64>,
    /// The range at which haze leaves 5% of a contrast. Default: 100,000, or no haze with `background`.
    #[schemars(range(min = 1))]
    visibility_m: Given<f64>,
    /// Above it, haze thins. Default: 2,500.
    #[schemars(range(min = -1000, max = 100_000))]
    haze_top_m: Given<f64>,
    /// A flat colour in place of the sky: sRGB [red, green, blue].
    #[schemars(length(equal = 3))]
    background: Given<Vec<u8>>,
    /// Fog on the ground.
    fog: Option<FogKeys>,
    /// Layers of cloud.
    #[schemars(length(max = 3))]
    cloud: Vec<Spanned<CloudKeys>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FogKeys {
    /// The altitude of its top.
    #[schemars(range(min = -1000, max = 100_000))]
    top_m: Spanned<f64>,
    /// The visibility within it.
    #[schemars(range(min = 1, max = 1_000_000))]
    visibility_m: Spanned<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CloudKeys {
    /// The altitude of its base.
    #[schemars(range(min = -1000, max = 100_000))]
    base_m: Spanned<f64>,
    /// The altitude of its top.
    #[schemars(range(min = -1000, max = 100_000))]
    top_m: Spanned<f64>,
    /// The share of the sky that it covers. Default: 1.
    #[schemars(range(min = 0, max = 1))]
    coverage: Given<f64>,
    /// The visibility within it. Default: 100.
    #[schemars(range(min = 1))]
    visibility_m: Given<f64>,
}

#[derive(Debug)]
pub(super) struct Outdoors {
    sun: Sun,
    environment: Environment,
    exposure: Exposure,
    calendar: Option<Calendar>,
}

/// Seconds since 1970 began, from an ISO 8601 date and time. With no zone, it is UTC.
fn unix_s(text: &str) -> Option<f64> {
    let text = text.trim().to_uppercase().replacen(' ', "T", 1).replace(' ', "");
    let zoned = ["%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M%#z"].into_iter().find_map(|form| {
        [&text, &format!("{text}Z")]
            .into_iter()
            .find_map(|text| chrono::DateTime::parse_from_str(text, form).ok())
    });
    zoned.map(|time| time.timestamp_micros() as f64 / 1e6)
}

impl Outdoors {
    pub fn read(file: &TomlFile, keys: &EnvironmentKeys) -> Result<Self, Error> {
        let (mut sun, mut environment, mut exposure) =
            (Sun::default(), Environment::default(), Exposure::default());
        sun.azimuth_deg =
            file.number(&keys.sun_azimuth_deg, "sun_azimuth_deg", -360.0..=360.0)?.unwrap_or(sun.azimuth_deg);
        sun.elevation_deg = file
            .number(&keys.sun_elevation_deg, "sun_elevation_deg", -90.0..=90.0)?
            .unwrap_or(sun.elevation_deg);
        exposure.stops = file.number(&keys.exposure_stops, "exposure_stops", -30.0..=30.0)?.unwrap_or(0.0);
        if let Some(background) = &keys.background {
            environment = Environment::plain(file.color(background, "background")?);
        }
        let visibility = |given: &Given<f64>| file.number(given, "visibility_m", 1.0..=f64::INFINITY);
        let altitude = |given: &Spanned<f64>, key: &str| file.within(given, key, -1000.0..=100_000.0);
        environment.visibility_m = visibility(&keys.visibility_m)?.unwrap_or(environment.visibility_m);
        environment.haze_top_m =
            keys.haze_top_m.as_ref().map_or(Ok(environment.haze_top_m), |it| altitude(it, "haze_top_m"))?;
        if let Some(fog) = &keys.fog {
            environment.fog = Some(CloudLayer::fog(
                altitude(&fog.top_m, "top_m")?,
                file.within(&fog.visibility_m, "visibility_m", 1.0..=1e6)?,
            ));
        }
        if let Some(extra) = keys.cloud.get(environment.clouds.len()) {
            return Err(file.error(
                extra,
                format!("there can be {} cloud layers; remove this one", environment.clouds.len()),
            ));
        }
        for (slot, cloud) in environment.clouds.iter_mut().zip(keys.cloud.iter().map(Spanned::get_ref)) {
            let coverage = file.number(&cloud.coverage, "coverage", 0.0..=1.0)?.unwrap_or(1.0);
            let layer = slot.insert(CloudLayer::new(
                altitude(&cloud.base_m, "base_m")?,
                altitude(&cloud.top_m, "top_m")?,
                coverage,
            ));
            layer.visibility_m = visibility(&cloud.visibility_m)?.unwrap_or(layer.visibility_m);
            if layer.top_m <= layer.base_m {
                return Err(file.error(&cloud.top_m, "the cloud has no depth; set `top_m` above `base_m`"));
            }
        }
        Ok(Self { sun, environment, exposure, calendar: read_calendar(file, keys)? })
    }

    pub fn add_to(&self, app: &mut App) {
        app.insert_resource(self.sun).insert_resource(self.environment).insert_resource(self.exposure);
        self.calendar.map(|calendar| app.insert_resource(calendar));
    }
}

fn read_calendar(file: &TomlFile, keys: &EnvironmentKeys) -> Result<Option<Calendar>, Error> {
    let Some(time) = &keys.time else {
        let stray = keys.time_rate.iter().chain(&keys.latitude_deg).chain(&keys.longitude_deg).next();
        return stray.map_or(Ok(None), |it| {
            Err(file.error(it, "this has no effect without a `time`; add one, such as 2026-06-21T18:30:00Z"))
        });
    };
    if let Some(angle) = keys.sun_azimuth_deg.as_ref().or(keys.sun_elevation_deg.as_ref()) {
        return Err(file.error(angle, "`time` places the sun; remove that, or the sun's angles"));
    }
    let text = time.get_ref().as_str().map_or_else(|| time.get_ref().to_string(), str::to_owned);
    let wrong = || {
        file.error(
            time,
            format!(
                "`time` cannot be {text}; give a date and time, year first, such as 2026-06-21T18:30:00-04:00"
            ),
        )
    };
    let mut calendar = Calendar::at(unix_s(&text).ok_or_else(wrong)?);
    calendar.rate = file.number(&keys.time_rate, "time_rate", -1e6..=1e6)?.unwrap_or(1.0);
    calendar.place.latitude_deg =
        file.number(&keys.latitude_deg, "latitude_deg", -90.0..=90.0)?.unwrap_or(calendar.place.latitude_deg);
    calendar.place.longitude_deg = file.angle_deg(&keys.longitude_deg, "longitude_deg")?;
    Ok(Some(calendar))
}
