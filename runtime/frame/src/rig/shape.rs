//! A view's direction and field, from whichever keys give them.

use eyepoint_scenegraph::{
    Attitude, DEFAULT_FOV_DEG, Error, FieldOfView, NARROWEST_FOV_DEG, Optics, Screen, WIDEST_EDGE_DEG,
};
use glam::{DQuat, DVec3};

use super::projector::Projector;
use super::schema::{Corners, Edges, Fov, ViewKeys};
use crate::spanned::Spanned;
use crate::toml_file::TomlFile;

pub(super) const PROJECTIONS: [(&str, Projection); 3] =
    [("flat", Projection::Flat), ("fisheye", Projection::Fisheye), ("cylinder", Projection::Cylinder)];

#[derive(Clone, Copy)]
pub(super) enum Projection {
    Flat,
    Fisheye,
    Cylinder,
}

/// How a view's own keys move and turn it.
pub(super) fn placement(file: &TomlFile, keys: &ViewKeys) -> Result<(DVec3, DQuat), Error> {
    let offset_m =
        keys.offset_m.as_ref().map_or(Ok(DVec3::ZERO), |offset| file.point_m(offset, "offset_m"))?;
    let direction = Attitude::deg(
        file.angle_deg(&keys.heading_deg, "heading_deg")?,
        file.angle_deg(&keys.pitch_deg, "pitch_deg")?,
        file.angle_deg(&keys.roll_deg, "roll_deg")?,
    );
    Ok((offset_m, direction.rotation()))
}

pub(super) fn shape(
    file: &TomlFile,
    name: &str,
    keys: &ViewKeys,
    offset_m: DVec3,
    projector: &Projector,
) -> Result<FieldOfView, Error> {
    let impossible = |why: String| format!("view `{name}` has an impossible frustum: {why}");
    let projection = file.word(&keys.projection, "projection", &PROJECTIONS)?.unwrap_or(Projection::Flat);
    if let (Some(key), Projection::Fisheye | Projection::Cylinder) = (&keys.projection, projection)
        && (keys.corners_m.is_some() || projector.frustum.is_some())
    {
        return Err(
            file.error(key, "`corners_m` and calibrated frusta are flat; remove them, or `projection`")
        );
    } else if let Some(frustum) =
        projector.frustum.as_ref().filter(|_| keys.fov_deg.is_some() || keys.corners_m.is_some())
    {
        return Err(file.error(frustum, "this file gives the view's field; remove `fov_deg` and `corners_m`"));
    }
    if let Some(corners) = &keys.corners_m {
        if keys.fov_deg.is_some()
            || [&keys.heading_deg, &keys.pitch_deg, &keys.roll_deg].iter().any(|key| key.is_some())
        {
            return Err(file.error(corners, "`corners_m` sets both direction and field; remove `fov_deg`, `heading_deg`, `pitch_deg` and `roll_deg`"));
        }
        let Corners { lower_left, lower_right, upper_left } = corners.get_ref();
        let screen = Screen::from_corners(
            file.point_m(lower_left, "lower_left")?,
            file.point_m(lower_right, "lower_right")?,
            file.point_m(upper_left, "upper_left")?,
        );
        check_glass(&screen, offset_m).map_err(|why| file.error(corners, impossible(why)))?;
        return Ok(FieldOfView::Fixed(Optics::Glass(screen)));
    }
    let (_, direction) = placement(file, keys)?;
    if let Some(frustum) = &projector.frustum {
        // The rig's own angles turn the whole calibration, as for a tilted dome.
        let it = frustum.get_ref();
        let edges = Edges { left: it.left_deg, right: it.right_deg, up: it.up_deg, down: it.down_deg };
        let direction = direction * Attitude::deg(it.heading_deg, it.pitch_deg, it.roll_deg).rotation();
        return angles(&Fov::Edges(edges), direction).map_err(|why| file.error(frustum, impossible(why)));
    }
    let default = Spanned::new(
        0..0,
        Fov::Across(if let Projection::Flat = projection { DEFAULT_FOV_DEG } else { 180.0 }),
    );
    let fov = keys.fov_deg.as_ref().unwrap_or(&default);
    let shape = match projection {
        Projection::Flat => angles(fov.get_ref(), direction),
        curved => curved_angles(curved, fov.get_ref(), direction),
    };
    shape.map_err(|why| file.error(fov, impossible(why)))
}

fn curved_angles(projection: Projection, fov: &Fov, direction: DQuat) -> Result<FieldOfView, String> {
    let spans = |angle_deg: f64| (1.0..=360.0).contains(&angle_deg);
    match (projection, fov) {
        (Projection::Fisheye, &Fov::Across(angle)) if spans(angle) => {
            Ok(FieldOfView::Fisheye(angle.to_radians(), direction))
        }
        (Projection::Fisheye, _) => Err("give a fisheye one `fov_deg`, of 1° to 360°".into()),
        (_, &Fov::Across(angle)) if spans(angle) => {
            Ok(FieldOfView::Cylinder([-angle, angle].map(|it| it.to_radians() / 2.0), None, direction))
        }
        (_, &Fov::Edges(Edges { left, right, up, down }))
            if spans(left + right) && up + down >= 1.0 && up.max(down) <= WIDEST_EDGE_DEG =>
        {
            Ok(FieldOfView::Cylinder(
                [-left, right].map(f64::to_radians),
                Some([-down, up].map(|it| it.to_radians().tan())),
                direction,
            ))
        }
        _ => {
            Err(format!("give a cylinder 1° to 360° across, and edges within {WIDEST_EDGE_DEG}° up and down"))
        }
    }
}

fn angles(fov: &Fov, direction: DQuat) -> Result<FieldOfView, String> {
    let tangent = |angle_deg: f64| angle_deg.to_radians().tan();
    match *fov {
        Fov::Across(angle) if (NARROWEST_FOV_DEG..=2.0 * WIDEST_EDGE_DEG).contains(&angle) => {
            Ok(FieldOfView::Across { tangent: tangent(angle / 2.0), direction })
        }
        Fov::Across(angle) => Err(format!(
            "`fov_deg` is {angle}, but a flat screen spans {NARROWEST_FOV_DEG}° to {}°; use several views for more",
            2.0 * WIDEST_EDGE_DEG
        )),
        Fov::Edges(Edges { left, right, up, down }) => {
            for pair in [[("left", left), ("right", right)], [("up", up), ("down", down)]] {
                if let Some((edge, angle)) =
                    pair.iter().find(|edge| !(-WIDEST_EDGE_DEG..=WIDEST_EDGE_DEG).contains(&edge.1))
                {
                    return Err(format!(
                        "`fov_deg.{edge}` is {angle}, but a flat screen's edge lies within {WIDEST_EDGE_DEG}° of its axis; use several views for more"
                    ));
                }
                let [(first, a), (second, b)] = pair;
                if a + b < NARROWEST_FOV_DEG {
                    return Err(format!(
                        "`fov_deg` has {first} + {second} = {}; each is measured outwards from the axis, so both are usually positive",
                        a + b
                    ));
                }
            }
            let screen = Screen::from_tangents(tangent(left), tangent(right), tangent(down), tangent(up));
            Ok(FieldOfView::Fixed(Optics::Angles(screen.turned(direction))))
        }
    }
}

fn check_glass(screen: &Screen, eye_m: DVec3) -> Result<(), String> {
    if screen.half_right.length().min(screen.half_up.length()) < 1e-4 {
        return Err("two of its `corners_m` are the same point".into());
    }
    let corner_deg = screen.half_right.angle_between(screen.half_up).to_degrees();
    if (corner_deg - 90.0).abs() > 10.0 {
        return Err(format!(
            "its `corners_m` meet at {corner_deg:.0}° at `lower_left`, not at a right angle; measure them again"
        ));
    }
    match (eye_m - screen.centre).dot(screen.normal()) > 0.001 {
        true => Ok(()),
        false => Err("the eye is behind its `corners_m` or in their plane; name left and right as the eye sees them, with −Z ahead".into()),
    }
}
