//! Paul Bourke's warp meshes: a type, the grid's size, and then `x y u v intensity` for each node.

use eyepoint_streaming::calibration::{Node, Warp};
use glam::{UVec2, Vec2};

const POLAR: f32 = 1.0;
const RECTANGULAR: f32 = 2.0;

pub(super) fn parse(text: &str) -> Result<Warp, String> {
    let words = |line: &str| {
        line.split(|it: char| it.is_whitespace() || it == ',' || it == ';')
            .filter(|word| !word.is_empty())
            .map(str::parse)
            .collect()
    };
    let mut lines = super::lines_of(text)
        .map(|(number, line)| (number, words(line)))
        .filter(|(_, row): &(u32, Result<Vec<f32>, _>)| row.as_ref().ok().is_none_or(|row| !row.is_empty()));
    let mut next = |count: usize, form: &str| match lines.next() {
        Some((_, Ok(row))) if row.len() == count => Ok(row),
        Some((number, _)) => {
            Err(format!("line {number} is not {form}, in numbers with decimal points; export the mesh again"))
        }
        None => Err(format!("it is cut short before {form}; copy or export it again")),
    };
    let kind = next(1, "the mesh's type")?[0];
    let size = Vec2::from_slice(&next(2, "the nodes across and down")?);
    if ![POLAR, RECTANGULAR].contains(&kind) || !size.cmpge(Vec2::splat(2.0)).all() || size != size.round() {
        return Err(
            "it must begin with the type, 1 or 2, and a grid of at least 2 by 2; export the mesh again"
                .into(),
        );
    }
    let size = size.as_uvec2();
    let rows = (0..size.as_u64vec2().element_product()).map(|_| next(5, "a node's `x y u v intensity`"));
    let rows = rows.collect::<Result<Vec<_>, _>>()?;
    if let Some((number, _)) = lines.next() {
        return Err(format!(
            "line {number} is past the {}×{} nodes that it declares; correct its second line",
            size.x, size.y
        ));
    }
    // A polar mesh closes on itself.
    let warp = Warp::of_grid(size + UVec2::X * u32::from(kind == POLAR), "mesh", |at| {
        let row = &rows[(at.y * size.x + at.x % size.x) as usize];
        Node { screen: Vec2::new(row[0], row[1]), source: Vec2::new(row[2], 1.0 - row[3]), gain: row[4] }
    });
    warp.map(|warp| Warp { grid: size, spans_aspect: true, ..warp })
}
