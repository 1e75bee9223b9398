//! A model's nodes as text, for `eyepoint check --tree`.

use eyepoint_scenegraph::NodeKind;
use glam::DVec3;

use crate::survey::placements;
use crate::{ModelData, ModelNode};

fn rounded(value: f64) -> f64 {
    (value * 1e3).round() / 1e3 + 0.0
}

fn describe(node: &ModelNode) -> String {
    match &node.kind {
        NodeKind::Dof(dof) => {
            let limited = ["heading", "pitch", "roll"]
                .into_iter()
                .zip(dof.limits_deg())
                .filter(|it| it.1[0].is_finite());
            limited.fold("DOF".into(), |text, (angle, [least, most])| {
                format!("{text}, {angle} {}° to {}°", rounded(least), rounded(most))
            })
        }
        NodeKind::Switch(masks) => {
            let mask = |(number, name): (usize, Option<&str>)| {
                name.map_or(number.to_string(), |it| format!("{number} {it:?}"))
            };
            let all: Vec<_> = masks.names().enumerate().map(mask).collect();
            format!("switch, set to {} of the masks {}", masks.selected, all.join(", "))
        }
        NodeKind::FlipBook(_) => "flip-book".into(),
        NodeKind::Billboard(_) => "billboard".into(),
        NodeKind::LightPoints(count) => format!("{count} light points"),
        NodeKind::Reference(_) => "paged reference".into(),
        _ if let Some(range) = node.range => {
            format!("LOD, {} to {} m", rounded(range.near_m), rounded(range.far_m))
        }
        _ if node.lamp.is_some() => "lamp".into(),
        _ if node.drawable.is_some() => "mesh".into(),
        _ => "group".into(),
    }
}

/// A line for each node that has a name or a kind, below its parent's. Places are right, up and back.
pub(crate) fn text(model: &ModelData) -> String {
    let (nodes, placed) = (model.nodes(), placements(model));
    let mut children = vec![Vec::new(); nodes.len() + 1];
    nodes
        .iter()
        .enumerate()
        .for_each(|(place, node)| children[node.parent.unwrap_or(nodes.len())].push(place));
    let (mut text, mut stack) =
        (String::new(), Vec::from_iter(children[nodes.len()].iter().rev().map(|&it| (it, 1))));
    while let Some((place, depth)) = stack.pop() {
        let node = &nodes[place];
        let is_listed = node.name.is_some() || node.range.is_some() || !matches!(node.kind, NodeKind::Plain);
        if is_listed {
            let name = node.name.as_ref().map(|it| format!("{it:?}: ")).unwrap_or_default();
            let at = (model.entity_from_file(None) * placed[place].translation).map(rounded);
            let at = if at == DVec3::ZERO { String::new() } else { format!(", at {at}") };
            text += &format!("{}{name}{}{at}\n", "  ".repeat(depth), describe(node));
        }
        stack.extend(children[place].iter().rev().map(|&it| (it, depth + usize::from(is_listed))));
    }
    text
}
