//! The built-in flight. All of it is generated here, through the public API.

mod aircraft;
mod airfield;
mod land;
mod pilot;
mod sights;
mod town;
mod trees;

use eyepoint::prelude::*;
use land::Land;
pub(crate) use sights::Sight;

const SUN: Sun = Sun::deg(232.0, 31.0);

pub(crate) fn add_to(app: &mut App) {
    let land = Land::generate();
    let mut environment = Environment::default();
    environment.clouds[0] = Some(CloudLayer::new(2300.0, 2900.0, 0.18));
    app.insert_resource(SUN).insert_resource(environment);

    // What stands on the airfield's level is placed in its axes.
    let site = app.spawn(land::pose_at(Vec3::ZERO));
    land.add_to(app);
    airfield::add_to(app, site);
    town::add_to(app, site);
    trees::add_to(app, &land);
    let wingman = aircraft::spawn(app, Color::srgb(200, 32, 28));
    pilot::add_to(app, site, wingman);
}
