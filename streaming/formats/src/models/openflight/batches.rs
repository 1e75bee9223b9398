//! Merges the faces of each node that look alike into one mesh.

use eyepoint_scenegraph::{MeshData, Topology};
use glam::{DMat3, DVec3, I64Vec3, Vec3};
use rustc_hash::FxHashMap;

use super::looks::{Attributes, Look};
use super::record::Record;
use super::space::Space;
use super::vertices::Vertex;
use crate::models::phong;
use crate::models::polygon::{Triangulator, area_normal, outline, strip};

/// A mesh is made for each cube of this side, within which an f32 is good to a millimetre.
const CELL_M: f64 = 16_384.0;
/// Faces this near the first of their run go into its cell, and their normals are turned as at its place on the Earth.
const RUN_M: f64 = 2048.0;
/// No vertex record is shorter.
const LEAST_VERTEX_BYTES: usize = 32;

/// How a primitive's corners are joined.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    Polygon,
    TriangleStrip,
    TriangleFan,
    QuadStrip,
    Line { is_closed: bool },
    Points,
}

impl Shape {
    pub fn of_face(draw_type: u8, corners: usize) -> Self {
        match (draw_type, corners) {
            (_, 1) => Self::Points,
            (2 | 3, _) | (_, 2) => Self::Line { is_closed: draw_type == 2 },
            _ => Self::Polygon,
        }
    }

    fn topology(self) -> Topology {
        match self {
            Self::Line { .. } => Topology::Lines,
            Self::Points => Topology::Points,
            _ => Topology::Triangles,
        }
    }
}

/// The places in its pool of a mesh primitive's corners, and how they are joined.
pub(super) fn read_primitive(
    record: &Record,
    draw_type: u8,
    pool: usize,
    corners: &mut Vec<u32>,
) -> Result<Shape, String> {
    let (width, count) = (usize::from(record.u16(6).unwrap_or(0)), record.u32(8).unwrap_or(0) as usize);
    corners.clear();
    for at in (0..count).map(|it| 12 + it * width) {
        let index = match width {
            1 => record.u8(at).map(u32::from),
            2 => record.u16(at).map(u32::from),
            4 => record.u32(at),
            _ => None,
        };
        match index.ok_or_else(|| {
            record.fault(format!("a primitive lacks some of its {count} indices; export the file again"))
        })? {
            index if (index as usize) < pool => corners.push(index),
            index => {
                return Err(record.fault(format!(
                    "the vertex index {index} is past its pool of {pool}; export the file again"
                )));
            }
        }
    }
    match record.u16(4) {
        Some(1) => Ok(Shape::TriangleStrip),
        Some(2) => Ok(Shape::TriangleFan),
        Some(3) => Ok(Shape::QuadStrip),
        Some(4) => Ok(Shape::of_face(draw_type, count)),
        _ => Err(record.fault("a primitive is of no kind that OpenFlight has; export the file again")),
    }
}

pub(super) struct Batch {
    pub holder: usize,
    /// In the holder's axes.
    pub origin: DVec3,
    pub look: Look,
    pub mesh: MeshData,
}

/// The last use of one of a palette's vertices.
#[derive(Clone, Copy, Default)]
pub(super) struct Use {
    /// The number of the run of faces, from 1.
    run: u32,
    color: [u8; 4],
    index: u32,
}

/// Notes what a palette's vertices have become, so that faces that share them still do.
pub(super) fn uses_for(palette_bytes: usize) -> Vec<Use> {
    vec![Use::default(); palette_bytes / LEAST_VERTEX_BYTES + 1]
}

/// What consecutive faces mostly have in common.
struct Run {
    key: (usize, Look, Topology),
    space: Space,
    /// Of its first face.
    position: DVec3,
    batch: usize,
    for_normals: DMat3,
    is_mirrored: bool,
    number: u32,
}

#[derive(Default)]
pub(super) struct Batches {
    pub all: Vec<Batch>,
    by_key: FxHashMap<(usize, Look, u8, I64Vec3), usize>,
    run: Option<Run>,
    /// By batch, and the bits of a transform: the number of its runs.
    numbers: FxHashMap<(usize, [u64; 12]), u32>,
    triangulator: Triangulator,
    corners: Vec<u32>,
    /// By place in the vertices that are being added.
    places: Vec<u32>,
}

fn multiplied(a: [u8; 4], b: [u8; 4]) -> [u8; 4] {
    std::array::from_fn(|at| ((u32::from(a[at]) * u32::from(b[at]) + 127) / 255) as u8)
}

/// Whether the vertices' alphas are opacities. Many tools leave them all 0, or write them on a face that is not blended.
fn has_alpha(attributes: &Attributes, vertices: &[Vertex]) -> bool {
    let alphas = || vertices.iter().map(|it| it.color.map_or(u8::MAX, |it| it[3]));
    attributes.has_vertex_colors
        && attributes.template != 0
        && alphas().any(|it| it > 0)
        && alphas().any(|it| it < u8::MAX)
}

impl Batches {
    fn start_run(
        &mut self,
        key @ (holder, look, topology): (usize, Look, Topology),
        space: &Space,
        position: DVec3,
        runs: &mut u32,
    ) {
        let goes_on = |it: &Run| {
            let offset_m = space.transform.transform_vector3(position - it.position);
            let reach_m = space.projection.as_ref().map_or(RUN_M, |it| RUN_M / it.metres_a_unit());
            it.key == key
                && it.space.transform == space.transform
                && it.space.fade == space.fade
                && offset_m.truncate().abs().max_element() < reach_m
        };
        if self.run.as_ref().is_some_and(goes_on) {
            return;
        }
        let cell = (space.point(position) / CELL_M).round().as_i64vec3();
        let origin = cell.as_dvec3() * CELL_M;
        let look = look.with_fade(space.fade, origin);
        let batch = *self.by_key.entry((holder, look, topology as u8, cell)).or_insert_with(|| {
            self.all.push(Batch {
                holder,
                origin,
                look,
                mesh: MeshData::new(topology, Vec::new(), Vec::new()),
            });
            self.all.len() - 1
        });
        let number = *self
            .numbers
            .entry((batch, space.transform.to_cols_array().map(f64::to_bits)))
            .or_insert_with(|| {
                *runs += 1;
                *runs
            });
        let linear = space.linear_at(position);
        let (for_normals, is_mirrored) = (linear.inverse().transpose(), linear.determinant() < 0.0);
        self.run = Some(Run { key, space: space.clone(), position, batch, for_normals, is_mirrored, number });
    }

    /// Adds primitives that share some vertices, and returns how many vertices it has made. `runs` counts those of a
    /// whole reading. With no `corners`, a primitive has all the vertices in order.
    pub fn add<'a>(
        &mut self,
        (attributes, space): (&Attributes, &Space),
        vertices: &[Vertex],
        primitives: impl IntoIterator<Item = (Shape, Option<&'a [u32]>)>,
        (uses, runs): (&mut [Use], &mut u32),
    ) -> usize {
        let (mut look, mut made) = (attributes.look, 0);
        look.is_blended = has_alpha(attributes, vertices);
        self.places.clear();
        self.places.resize(vertices.len(), u32::MAX);
        let mut last_batch = None;
        for (shape, given) in primitives {
            let (count, source) = (given.map_or(vertices.len(), <[_]>::len), |at: usize| {
                given.map_or(at, |it| it[at] as usize)
            });
            if count == 0 {
                continue;
            }
            self.start_run((space.holder, look, shape.topology()), space, vertices[source(0)].position, runs);
            let Some(run) = &self.run else { continue };
            if last_batch.replace(run.batch).is_some_and(|it| it != run.batch) {
                self.places.fill(u32::MAX);
            }
            let Batch { mesh, origin, .. } = &mut self.all[run.batch];
            let lacks_normal = |at| vertices[source(at)].normal == Vec3::ZERO;
            let is_faceted = look.is_lit
                && mesh.topology == Topology::Triangles
                && (space.is_faceted || (0..count).any(lacks_normal));
            let (first_vertex, first_index) = (mesh.positions.len(), mesh.indices.len());
            self.corners.clear();
            for at in (0..count).map(source) {
                let vertex = &vertices[at];
                let mut color =
                    vertex.color.filter(|_| attributes.has_vertex_colors).unwrap_or(attributes.color);
                color[3] = if look.is_blended { color[3] } else { u8::MAX };
                let color = multiplied(color, attributes.diffuse);
                let last_use = vertex
                    .offset
                    .filter(|_| !is_faceted)
                    .map(|it| &mut uses[it as usize / LEAST_VERTEX_BYTES]);
                let known = last_use
                    .as_ref()
                    .filter(|it| it.run == run.number && it.color == color)
                    .map(|it| it.index);
                let index = known
                    .or(Some(self.places[at]).filter(|&it| it != u32::MAX && !is_faceted))
                    .unwrap_or_else(|| {
                        mesh.positions.push((space.point(vertex.position) - *origin).as_vec3());
                        mesh.normals
                            .push((run.for_normals * vertex.normal.as_dvec3()).normalize_or_zero().as_vec3());
                        mesh.uvs.push(vertex.uvs[0]);
                        mesh.second_uvs.extend(look.has_layer().then_some(vertex.uvs[1]));
                        mesh.colors.push(phong::color(color));
                        mesh.positions.len() as u32 - 1
                    });
                last_use.into_iter().for_each(|it| *it = Use { run: run.number, color, index });
                self.places[at] = if is_faceted { u32::MAX } else { index };
                self.corners.push(index);
            }
            join(shape, &self.corners, mesh, &mut self.triangulator);
            if run.is_mirrored && mesh.topology == Topology::Triangles {
                mesh.indices[first_index..].as_chunks_mut::<3>().0.iter_mut().for_each(|it| it.swap(1, 2));
            }
            if is_faceted {
                face_outwards(mesh, first_vertex, first_index);
            }
            made += (mesh.positions.len() - first_vertex).max((mesh.indices.len() - first_index) / 6);
        }
        made
    }
}

fn join(shape: Shape, corners: &[u32], mesh: &mut MeshData, triangulator: &mut Triangulator) {
    let indices = &mut mesh.indices;
    match shape {
        Shape::Polygon => triangulator.cut(&mesh.positions, corners, indices),
        Shape::TriangleStrip => indices.extend(strip(corners)),
        Shape::QuadStrip => indices.extend(strip(&corners[..corners.len() / 2 * 2])),
        Shape::TriangleFan => {
            indices.extend(corners[1..].windows(2).flat_map(|it| [corners[0], it[0], it[1]]))
        }
        Shape::Line { is_closed } => indices.extend(outline(corners, is_closed)),
        Shape::Points => indices.extend(corners),
    }
}

/// Gives the latest primitive's vertices, which are its own, the normals of its triangles.
fn face_outwards(mesh: &mut MeshData, first_vertex: usize, first_index: usize) {
    mesh.normals[first_vertex..].fill(Vec3::ZERO);
    for triangle in mesh.indices[first_index..].as_chunks::<3>().0 {
        let normal = area_normal(triangle.map(|it| mesh.positions[it as usize]));
        triangle.iter().for_each(|&it| mesh.normals[it as usize] += normal);
    }
}
