//! Frame CPU against the size of the job, on logarithmic axes.

use std::fmt::{Error, Write};

const PROGRAMS: [(&str, &str); 2] = [("Eyepoint", "#1668c4"), ("OpenSceneGraph", "#c4571a")];
const PANEL_PX: usize = 420;

pub struct Point {
    pub count: u32,
    pub label: String,
    /// Of each program.
    pub times_ms: [f64; 2],
}

fn height_px(time_ms: f64) -> f64 {
    225.0 - 45.0 * time_ms.log10()
}

fn panel(svg: &mut String, title: &str, points: &[Point]) -> Result<(), Error> {
    let [low, high] = [&points[0], &points[points.len() - 1]].map(|point| f64::from(point.count).ln());
    let across_px = |point: &Point| 90.0 + 280.0 * (f64::from(point.count).ln() - low) / (high - low);
    for time_ms in [0.1, 1.0, 10.0, 100.0, 1000.0, 10_000.0] {
        let y = height_px(time_ms);
        write!(svg, r##"<path d="M70 {y}H395" stroke="#ddd"/>"##)?;
        writeln!(svg, r#"<text x="64" y="{}" text-anchor="end">{time_ms} ms</text>"#, y + 4.0)?;
    }
    writeln!(svg, r#"<text x="230" y="310" font-weight="bold">{title}</text>"#)?;
    for point in points {
        writeln!(svg, r#"<text x="{:.0}" y="290">{}</text>"#, across_px(point), point.label)?;
    }
    for (program, (name, color)) in PROGRAMS.into_iter().enumerate() {
        let places: Vec<_> =
            points.iter().map(|it| (across_px(it), height_px(it.times_ms[program]))).collect();
        let line: String = places.iter().map(|(x, y)| format!("{x:.0},{y:.0} ")).collect();
        writeln!(svg, r#"<polyline points="{line}" fill="none" stroke="{color}" stroke-width="2"/>"#)?;
        for (x, y) in &places {
            write!(svg, r#"<circle cx="{x:.0}" cy="{y:.0}" r="3" fill="{color}"/>"#)?;
        }
        let (x, y) = places[places.len() / 2];
        writeln!(
            svg,
            r#"<text x="{x:.0}" y="{:.0}" text-anchor="end" fill="{color}">{name}</text>"#,
            y - 10.0
        )?;
    }
    Ok(())
}

pub fn svg(panels: &[(&str, Vec<Point>)]) -> Result<String, Error> {
    let width_px = panels.len() * PANEL_PX;
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width_px}" height="325" font-family="sans-serif" font-size="12" text-anchor="middle">
<rect width="100%" height="100%" fill="white"/>
<text x="50%" y="22" font-size="14">CPU time a frame, on Mesa's null driver; lower is better</text>
"#
    );
    for (place, (title, points)) in panels.iter().enumerate() {
        writeln!(svg, r#"<g transform="translate({})">"#, place * PANEL_PX)?;
        panel(&mut svg, title, points)?;
        svg += "</g>\n";
    }
    Ok(svg + "</svg>\n")
}
