//! A protocol of the app's own: lines of text that name a vehicle and say where it is.
//!
//! ```sh
//! echo "12.5 eye 0 30 0 0
//! 12.5 ball 0 28 -20 45" > /dev/udp/127.0.0.1/5600
//! ```
//!
//! Smoothing, `--record-host`, `--replay` and the report's charts all work with it.

use std::collections::HashMap;

use eyepoint::prelude::*;
use eyepoint::{Datagram, Link, Protocol};

const MOST_VEHICLES: usize = 1000;

struct Lines {
    vehicles: HashMap<String, Entity>,
    shape: Mesh,
}

fn parse(line: &str) -> Option<(f64, &str, Pose)> {
    let mut words = line.split_whitespace();
    let (time_s, name) = (words.next()?.parse().ok()?, words.next()?);
    let mut number = || words.next()?.parse().ok();
    Some((time_s, name, Pose::xyz(number()?, number()?, number()?).with_attitude_deg(number()?, 0.0, 0.0)))
}

impl Protocol for Lines {
    fn name(&self) -> &str {
        "text"
    }

    fn receive(&mut self, datagram: &mut Datagram, world: &mut World) -> Result<(), String> {
        let text = str::from_utf8(datagram.bytes()).map_err(|_| "it is binary; expected text")?;
        if let Some(line) = text.lines().find(|line| parse(line).is_none()) {
            return Err(format!("it has the line {line:.80?}; expected TIME NAME X Y Z HEADING"));
        }
        for (time_s, name, pose) in text.lines().filter_map(parse) {
            if !self.vehicles.contains_key(name) && self.vehicles.len() < MOST_VEHICLES {
                self.vehicles.insert(name.into(), world.spawn(self.shape.clone()).id());
            }
            datagram.set_host_time_s(time_s);
            match self.vehicles.get(name) {
                Some(&entity) => datagram.place(world, entity, pose),
                None => datagram.warn(format_args!("there are over {MOST_VEHICLES} vehicles")),
            }
        }
        Ok(())
    }
}

pub fn main() -> Result<(), eyepoint::Error> {
    let mut app = App::from_args()?;
    let (shape, ground) = (
        app.assets().add_mesh(MeshData::cuboid(Vec3::splat(2.0)))?,
        app.assets().add_mesh(MeshData::plane(2e4, 2e4))?,
    );
    let grass = app.assets().add_material(MaterialData::matt(Color::srgb(86, 112, 62)));
    app.spawn((ground, grass));
    let vehicles = HashMap::from([("eye".into(), app.spawn((Eye, Pose::xyz(0.0, 30.0, 0.0))))]);
    app.add_link(&Link::on_port(5600), Lines { vehicles, shape })?;
    app.run()
}
