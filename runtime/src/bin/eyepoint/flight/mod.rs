//! The built-in flight. All of it is generated here, through the public API.

mod aircraft;
mod airfield;
mod land;
mod pilot;
mod town;
mod trees;

use eyepoint::prelude::*;
use land::Land;

pub(crate) fn add_to(app: &mut App) {
    let land = Land::generate();
    let mut sun = Sun::default();
    (sun.azimuth_deg, sun.elevation_deg) = (232.0, 31.0);
    let mut environment = Environment::default();
    environment.clouds[0] = Some(CloudLayer::new(2300.0, 2900.0, 0.18));
    app.insert_resource(sun).insert_resource(environment);

    // What stands on the airfield's level is placed in its axes.
    let site = app.spawn(land::pose_at(Vec3::ZERO));
    land.add_to(app);
    airfield::add_to(app, site);
    town::add_to(app, site);
    trees::add_to(app, &land);
    let wingman = aircraft::spawn(app, Color::srgb(200, 32, 28));
    pilot::add_to(app, site, wingman);
}
