//! Keeps attributes that are not finite from harming the rest of a mesh.

use eyepoint_scenegraph::{MeshData, Topology};
use glam::Vec3;

/// The warning for a mesh that has any.
pub(super) const NOT_FINITE: &str = "some vertices have values that are not finite numbers; those are replaced, or left out if they are positions";

/// Leaves out what has a corner at no finite position, and gives a vertex with no direction for a normal
/// that of its triangles. Packing replaces the other attributes.
pub(super) fn mend(mesh: &mut MeshData) {
    let corners = match mesh.topology {
        Topology::Triangles => 3,
        Topology::Lines => 2,
        _ => 1,
    };
    if !mesh.positions.iter().all(|it| it.is_finite()) {
        let is_placed = |indices: &&[u32]| indices.iter().all(|&it| mesh.positions[it as usize].is_finite());
        mesh.indices = mesh.indices.chunks(corners).filter(is_placed).flatten().copied().collect();
        // The others stay, since a skin's vertices go by their order, but they add nothing to the bounds.
        let inside = mesh.positions.iter().copied().find(|it| it.is_finite()).unwrap_or_default();
        mesh.positions.iter_mut().filter(|it| !it.is_finite()).for_each(|it| *it = inside);
        // Faceting would renumber the vertices.
        mesh.normals.resize(if corners == 3 { mesh.positions.len() } else { mesh.normals.len() }, Vec3::ZERO);
    }
    let lacks_direction = |normal: &Vec3| normal.try_normalize().is_none();
    if corners == 3 && mesh.normals.iter().any(lacks_direction) {
        let mut sums = vec![Vec3::ZERO; mesh.normals.len()];
        for triangle in mesh.indices.as_chunks::<3>().0 {
            let [a, b, c] = triangle.map(|index| mesh.positions[index as usize]);
            triangle.iter().for_each(|&index| sums[index as usize] += (b - a).cross(c - a));
        }
        for (normal, sum) in mesh.normals.iter_mut().zip(sums).filter(|it| lacks_direction(it.0)) {
            *normal = sum.normalize_or(Vec3::Y);
        }
    }
}
