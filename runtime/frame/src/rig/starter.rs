//! Writes a first rig for the monitors at hand.

use std::fmt::Write;

use eyepoint_platform::Monitor;
use glam::DVec2;

/// What a 16:9 monitor spans when three or fewer stand in a row.
const USUAL_FOV_DEG: f64 = 60.0;

pub(super) fn starter_text(monitors: &[Monitor]) -> String {
    let rows = rows(monitors);
    let aspect = |monitor: &Monitor| f64::from(monitor.size_px.x) / f64::from(monitor.size_px.y.max(1));
    let longest_row = rows.iter().map(Vec::len).max().unwrap_or(1);
    // Every monitor spans the same height, so that the picture runs on across each seam.
    let half_height = (USUAL_FOV_DEG.min(360.0 / longest_row as f64) / 2.0).to_radians().tan() * 9.0 / 16.0;
    let fov_deg = |aspect: f64| 2.0 * (half_height * aspect).atan().to_degrees();
    let count = rows.iter().map(Vec::len).sum::<usize>();
    let (mut tables, mut names, mut choices) = (String::new(), Vec::new(), Vec::new());
    let is_one_window = count > 1 && monitors.iter().any(|monitor| !monitor.flips_alone);
    let corner_px = monitors.iter().map(|it| it.position_px.as_dvec2()).fold(DVec2::MAX, DVec2::min);
    let whole_px = monitors
        .iter()
        .map(|it| it.position_px.as_dvec2() + it.size_px.as_dvec2())
        .fold(DVec2::MIN, DVec2::max)
        - corner_px;
    for (row_place, row) in rows.iter().enumerate() {
        let pitch_deg = (rows.len() / 2) as f64 * fov_deg(1.0) - row_place as f64 * fov_deg(1.0);
        let mut edge_deg = -row.iter().map(|(_, monitor)| fov_deg(aspect(monitor))).sum::<f64>() / 2.0;
        for &(number, monitor) in row {
            let name = match (count, rows.len()) {
                (1, _) => "main".to_owned(),
                (2, 1) => ["left", "right"][names.len()].to_owned(),
                (3, 1) => ["left", "centre", "right"][names.len()].to_owned(),
                _ => format!("monitor{number}"),
            };
            let is_unique = monitors.iter().filter(|other| other.name == monitor.name).count() == 1;
            let choice = if is_unique {
                toml::Value::from(monitor.name.as_str()).to_string()
            } else {
                number.to_string()
            };
            let width_deg = fov_deg(aspect(monitor));
            let tidy = |angle_deg: f64| (angle_deg * 1e3).round() / 1e3 + 0.0;
            let (heading, pitch, fov) = (tidy(edge_deg + width_deg / 2.0), tidy(pitch_deg), tidy(width_deg));
            let ([left, top], [width, height]) = (
                ((monitor.position_px.as_dvec2() - corner_px) / whole_px).to_array(),
                (monitor.size_px.as_dvec2() / whole_px).to_array(),
            );
            let placing = match is_one_window {
                true => format!("[view.{name}]\nviewport = [{left}, {top}, {width}, {height}]"),
                false => format!("[window.{name}]\nmonitor = {choice}\n\n[view.{name}]\nwindow = \"{name}\""),
            };
            let _ = write!(
                tables,
                "\n{placing}\nheading_deg = {heading}\npitch_deg = {pitch}\nfov_deg = {fov}\n"
            );
            choices.push(choice);
            edge_deg += width_deg;
            names.push(name);
        }
    }
    let sync = match names.get(names.len() / 2) {
        Some(_) if is_one_window => format!(
            "\n# This driver can swap without tearing only a window that covers every monitor.\n[window.main]\nmonitors = [{}]\n",
            choices.join(", ")
        ),
        name => name.map(|name| format!("sync = \"{name}\"\n")).unwrap_or_default(),
    };
    format!(
        "# A starter rig: the monitors stand edge to edge, each facing the eye.\n\
         # For bezels and true angles, replace a view's angles with its measured `corners_m`.\n\
         version = 1\n\n[timing]\nthreads = \"split\"\nphase = \"staggered\"\n{sync}{tables}"
    )
}

/// The monitors with their numbers, in rows from the top and left to right, less any clones.
fn rows(monitors: &[Monitor]) -> Vec<Vec<(usize, &Monitor)>> {
    let mut sorted: Vec<_> = monitors.iter().enumerate().collect();
    sorted.sort_by_key(|(_, monitor)| (monitor.position_px.y, monitor.position_px.x));
    sorted.dedup_by_key(|(_, monitor)| monitor.position_px);
    let mut rows: Vec<Vec<(usize, &Monitor)>> = Vec::new();
    for (number, monitor) in sorted {
        let reaches =
            |above: &Monitor| monitor.position_px.y < above.position_px.y + above.size_px.y as i32 * 3 / 4;
        match rows.last_mut() {
            Some(row) if reaches(row[0].1) => row.push((number, monitor)),
            _ => rows.push(vec![(number, monitor)]),
        }
    }
    rows.iter_mut().for_each(|row| row.sort_by_key(|(_, monitor)| monitor.position_px.x));
    rows
}
