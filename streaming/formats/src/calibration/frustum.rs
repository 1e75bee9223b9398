//! The table that DomeProjection writes a frustum in.

use eyepoint_streaming::calibration::Frustum;
use glam::DVec3;

pub(super) fn parse_table(text: &str) -> Result<Frustum, String> {
    let mut lines = super::lines_of(text)
        .skip_while(|(_, line)| !["heading", "pitch"].iter().all(|name| line.to_lowercase().contains(name)));
    let (_, header) = lines.next().ok_or("no line names the columns `heading`, `pitch`, `bank`, `left`, `right`, `bottom` and `top`; export the frustum again")?;
    let separator = [';', '\t', '|'].into_iter().find(|&it| header.contains(it)).unwrap_or(',');
    let cells = |line: &str| {
        line.split(separator).map(|cell| cell.trim().trim_matches('"').to_lowercase()).collect::<Vec<_>>()
    };
    let mut rows = lines
        .map(|(number, line)| (number, cells(line)))
        .filter(|(_, row)| row.iter().any(|cell| !cell.is_empty()));
    let (names, (number, row)) =
        (cells(header), rows.next().ok_or("it has no row below its header; export the frustum again")?);
    if let Some((second, _)) = rows.next() {
        return Err(format!("line {second} is a second row; keep only the header and one frustum"));
    } else if row[names.len().min(row.len())..].iter().any(|cell| !cell.is_empty()) {
        return Err(format!(
            "line {number} has more cells than the header; use decimal points, or `;` between cells"
        ));
    }
    let column = |name: &str| {
        let place = names
            .iter()
            .position(|it| it == name)
            .ok_or_else(|| format!("it has no column `{name}`; add it"))?;
        let value = row
            .get(place)
            .and_then(|cell| cell.replace(',', ".").replace('−', "-").parse::<f64>().ok())
            .filter(|it| it.is_finite());
        value.ok_or_else(|| format!("line {number}: `{name}` is not a number; give it in degrees"))
    };
    let attitude = [column("heading")?, column("pitch")?, column("bank")?];
    let frustum = Frustum::from_angles(
        attitude,
        [column("left")?, column("right")?, column("bottom")?, column("top")?],
        DVec3::ZERO,
    );
    // In these tables a positive left is outwards, even if it is less than right.
    Ok(Frustum { left_deg: column("left")?.abs(), ..frustum })
}
