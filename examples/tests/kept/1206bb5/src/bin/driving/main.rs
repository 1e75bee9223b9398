//! A driving simulator: a country road with traffic, on three screens, with a mirror and instruments.
//!
//! The car drives itself until a pedal, the wheel or an arrow key is touched. Enter hands it back.

mod cab;
mod car;
mod controls;
mod land;
mod motion;
mod shapes;

use eyepoint::Error;
use eyepoint::prelude::*;

pub fn main() -> Result<(), Error> {
    // Any other rig needs a view named `mirror` too.
    let rig = Rig::parse(include_str!("../../../rigs/driving.toml"))?;
    let mut app = App::from_flags(std::env::args_os().skip(1), rig)?;
    build(&mut app)?;
    app.run()
}

fn build(app: &mut App) -> Result<(), Error> {
    let mut weather = Environment::default();
    weather.visibility_m = 14_000.0;
    weather.clouds[0] = Some(CloudLayer::new(1500.0, 1800.0, 0.3));
    app.insert_resource(weather).insert_resource(Sun::deg(200.0, 36.0));
    land::spawn(app)?;
    cab::spawn(app)?;
    car::spawn_traffic(app)?;
    app.add_systems(PreCull, (controls::read, motion::autopilot, motion::drive, cab::show_state).chain());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_car_keeps_to_the_road_until_the_driver_takes_the_wheel() {
        let rig = "version = 1\ntiming.rate_hz = 10\nwindow.main.size = [8, 8]\nview.main.layers = [1]
            view.mirror = { offscreen = true, size = [8, 8], layers = [1] }";
        let mut app = App::with_options(Rig::parse(rig).unwrap(), Options::offline()).unwrap();
        build(&mut app).unwrap();
        let drive = |app: &mut App, frames, wheel, brake| {
            for (axis, value) in [("wheel", wheel), ("gas", -1.0), ("brake", brake)] {
                app.world_mut().resource_mut::<Input>().simulate_axis("wheel and pedals", axis, value);
            }
            (0..frames).for_each(|_| assert!(app.step().unwrap()));
            let mut own = app.world_mut().query_filtered::<(&Pose, &motion::Vehicle), With<cab::OwnCar>>();
            own.single(app.world()).map(|(pose, car)| (*pose, car.on_autopilot, car.speed_m_s)).unwrap()
        };
        let (before, on_autopilot, _) = drive(&mut app, 100, 0.0, -1.0);
        let (along_m, position) = (land::along_m(before.position.as_vec3()), before.position.as_vec3());
        let off_lane = position - land::point(along_m, motion::LANE_M);
        assert!(
            on_autopilot && along_m > 150.0 && off_lane.length() < 1.5 && off_lane.y.abs() < 0.1,
            "{off_lane}"
        );

        let (after, on_autopilot, speed_m_s) = drive(&mut app, 40, 0.1, 1.0);
        assert!(!on_autopilot && speed_m_s == 0.0 && after.forward().dot(before.right()) > 0.2);
        app.world_mut().resource_mut::<Input>().simulate_key(Key::Enter, true);
        assert!(drive(&mut app, 1, 0.1, -1.0).1);
    }
}
