//! Works out the warp-and-blend meshes of `rigs/dome.toml`, as a calibration tool would measure them.
//!
//! The dome has a radius of 1 and the eye at its centre. Five projectors on its rim each light the far
//! side, and a sixth lights the top. The five are alike, so one mesh serves them all.

use std::fmt::Write;
use std::path::PathBuf;

use eyepoint::math::DVec2;
use eyepoint::prelude::*;

const ASPECT: f64 = 1.6;
const GAMMA: f64 = 2.2;
const NODES: [u32; 2] = [49, 31];

/// A projector or a view: where it is, where it points, and the tangents of its half angles.
struct Beam(Pose, DVec2);

impl Beam {
    fn on_rim(heading_deg: f64) -> Self {
        let position = Attitude::deg(heading_deg, 0.0, 0.0).rotation() * DVec3::new(0.0, -0.1, 0.9);
        Self(Pose::at(position).with_attitude_deg(heading_deg, 14.0, 0.0), DVec2::new(ASPECT, 1.0) * 0.3)
    }

    fn upward() -> Self {
        Self(Pose::xyz(0.0, -0.1, 0.0).with_attitude_deg(0.0, 90.0, 0.0), DVec2::new(ASPECT, 1.0))
    }

    fn view(pitch_deg: f64, half_deg: [f64; 2]) -> Self {
        Self(
            Pose::IDENTITY.with_attitude_deg(0.0, pitch_deg, 0.0),
            half_deg.map(|it| it.to_radians().tan()).into(),
        )
    }

    /// The point of the dome that a place in its picture, from −1 to 1, falls on.
    fn cast(&self, place: DVec2) -> DVec3 {
        let (from, way) = (self.0.position, (self.0.rotation * (place * self.1).extend(-1.0)).normalize());
        from + way * ((from.dot(way).powi(2) + 1.0 - from.length_squared()).sqrt() - from.dot(way))
    }

    fn place_of(&self, point: DVec3) -> DVec2 {
        let seen = self.0.rotation.inverse() * (point - self.0.position);
        seen.truncate() / (-seen.z).max(1e-9) / self.1
    }
}

/// How strongly each projector claims a point: the first on the rim, the other four, and then the top one.
fn claims(point: DVec3) -> [f64; 6] {
    std::array::from_fn(|at| match at {
        5 => (1.0 - (Beam::upward().place_of(point) * DVec2::new(ASPECT, 1.0)).length()).max(0.0).powi(2),
        _ => (1.0 - Beam::on_rim(72.0 * at as f64).place_of(point).abs())
            .max(DVec2::ZERO)
            .element_product()
            .powi(2),
    })
}

/// In Paul Bourke's format, whose intensity multiplies the signal and not the light.
fn mesh(projector: &Beam, which: usize, view: &Beam) -> Result<String, std::fmt::Error> {
    let [across, up] = NODES;
    let mut text = format!("2\n{across} {up}\n");
    for node in 0..across * up {
        let place = DVec2::new(
            f64::from(node % across) / f64::from(across - 1),
            f64::from(node / across) / f64::from(up - 1),
        ) * 2.0
            - 1.0;
        let point = projector.cast(place);
        let (claims, source) = (claims(point), view.place_of(point) / 2.0 + 0.5);
        // The dome ends a little below the horizon.
        let on_dome = (point.y / 0.03 + 5.0).clamp(0.0, 1.0);
        let intensity = (on_dome * claims[which] / claims.iter().sum::<f64>().max(1e-300)).powf(1.0 / GAMMA);
        writeln!(
            text,
            "{:.4} {:.4} {:.4} {:.4} {intensity:.3}",
            place.x * ASPECT,
            place.y,
            source.x,
            source.y
        )?;
    }
    Ok(text)
}

pub fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("give the folder to write the meshes to")?);
    std::fs::write(
        folder.join("dome-rim.data"),
        mesh(&Beam::on_rim(0.0), 0, &Beam::view(22.0, [59.0, 50.0]))?,
    )?;
    std::fs::write(folder.join("dome-top.data"), mesh(&Beam::upward(), 5, &Beam::view(90.0, [50.0, 50.0]))?)?;
    Ok(())
}
