//! The planes of a mesh that is a simple solid, by which it can hide other things.

use glam::{Vec3, Vec4};

use super::{PackedMesh, Topology};

/// More would cost more to rasterise than they save.
const MOST_PLANES: usize = 12;
const MOST_TRIANGLES: usize = 48;
/// How far a vertex may lie off its face's plane, as a share of the mesh's reach from its origin.
const FLATNESS: f32 = 1e-5;

/// A mesh that is closed, convex and opaque, with its fronts outwards: a box, a prism or a gabled house.
#[derive(Debug)]
pub struct Hull {
    /// Each is an outward unit normal and its dot product with the face's points.
    pub(crate) planes: Vec<Vec4>,
    /// How far the mesh may lie from them.
    pub(crate) slack_m: f32,
}

impl Hull {
    /// `None` for any other mesh.
    pub fn of(mesh: &PackedMesh) -> Option<Self> {
        let is_simple = mesh.topology == Topology::Triangles
            && (12..=3 * MOST_TRIANGLES).contains(&mesh.indices.len())
            && mesh.deformation.is_empty()
            && mesh.vertices.iter().all(|vertex| vertex.color[3] == u16::MAX);
        let indices = Some(&mesh.indices).filter(|_| is_simple)?;
        let corners: Vec<_> = indices.iter().map(|&index| mesh.vertices[index as usize].position).collect();
        let slack_m = corners.iter().map(|it| it.length()).fold(0.0, f32::max) * FLATNESS;
        let (mut planes, triangles) = (Vec::<Vec4>::new(), corners.as_chunks::<3>().0);
        let height = |plane: &Vec4, point: &Vec3| plane.truncate().dot(*point) - plane.w;
        for triangle @ &[a, b, c] in triangles {
            let normal = (b - a).cross(c - a).try_normalize()?;
            let holds_it = |plane: &Vec4| {
                plane.truncate().dot(normal) > 0.0
                    && triangle.iter().all(|it| height(plane, it).abs() <= slack_m)
            };
            if !planes.iter().any(holds_it) {
                let plane = normal.extend(normal.dot(a));
                if planes.len() == MOST_PLANES || corners.iter().any(|it| height(&plane, it) > slack_m) {
                    return None;
                }
                planes.push(plane);
            }
        }
        (planes.len() >= 4 && is_closed(triangles)).then_some(Self { planes, slack_m })
    }
}

/// Whether each edge is also gone along the other way, so that no ray slips between triangles.
fn is_closed(triangles: &[[Vec3; 3]]) -> bool {
    let edges = |ends: [usize; 2]| {
        // Adding zero makes both zeros alike.
        let edge = |triangle: &[Vec3; 3], side: usize| {
            ends.map(|end| (triangle[(side + end) % 3] + 0.0).to_array().map(f32::to_bits))
        };
        let mut all: Vec<_> = triangles.iter().flat_map(|it| [0, 1, 2].map(|side| edge(it, side))).collect();
        all.sort_unstable();
        all
    };
    edges([0, 1]) == edges([1, 0])
}

#[cfg(test)]
mod tests {
    use glam::Affine3A;

    use super::*;
    use crate::MeshData;

    #[test]
    fn only_a_closed_convex_solid_that_faces_outwards_has_one() {
        let planes = |mesh: MeshData| Hull::of(&PackedMesh::new(mesh)).map(|hull| hull.planes.len());
        let cube = || MeshData::cuboid(Vec3::new(1.0, 2.0, 3.0));
        let edited = |edit: fn(&mut MeshData)| {
            let mut mesh = cube();
            edit(&mut mesh);
            planes(mesh)
        };
        assert_eq!(planes(cube().transformed(Affine3A::from_rotation_x(0.3))), Some(6));
        assert_eq!(edited(|open| open.indices.truncate(30)), None);
        assert_eq!(edited(|inside_out| inside_out.indices.reverse()), None);
        assert_eq!(
            edited(|dented| dented
                .positions
                .iter_mut()
                .filter(|it| it.min_element() > 0.0)
                .for_each(|it| *it *= 0.1)),
            None
        );
        assert_eq!(planes(cube().colored(crate::Color::WHITE.with_alpha(0.5))), None);
        assert_eq!(planes(MeshData::card(1.0, 1.0)), None);
    }
}
