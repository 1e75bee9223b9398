use std::sync::Arc;
use std::sync::atomic::Ordering;

use bevy_ecs::prelude::*;
use glam::{Affine3A, DAffine3, DVec3, Vec2, Vec3, Vec4};
use serde::{Deserialize, Serialize};

use super::lease::Claim;
use super::lease::sealed::Claims;
use super::{Asset, AssetChange, AssetId, Lease, Presence};
use crate::touched::note_removal;
use crate::{Answer, Color, Pose, Shape};

/// A handle to a mesh. On an entity, it is drawn with the entity's [`Material`](crate::Material),
/// or in matt white if there is none.
#[derive(Component, Clone, Debug)]
#[component(summary_tick, on_remove = note_removal)]
#[require(Pose)]
pub struct Mesh(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    lease: Lease,
    bounds: Bounds,
    deforms: bool,
}

impl Mesh {
    pub(super) fn new(lease: Lease, bounds: Bounds, deforms: bool) -> Self {
        Self(Arc::new(Shared { lease, bounds, deforms }))
    }

    /// Its name in display lists.
    pub fn id(&self) -> AssetId {
        self.0.lease.id
    }

    /// Whether it has a skin or morph targets.
    pub fn deforms(&self) -> bool {
        self.0.deforms
    }

    /// Whether at least so much of it is on every GPU.
    pub fn is(&self, least: Presence) -> bool {
        self.0.lease.status.is(least)
    }

    /// The space that its vertices take up.
    pub fn bounds(&self) -> Bounds {
        self.0.bounds
    }

    /// Asks for [`geometry`](Self::geometry) to be kept in RAM, where it counts against the budget.
    /// A stream has none.
    pub fn keep_geometry(&self) {
        if !self.0.lease.status.keeps_shape.swap(true, Ordering::Relaxed) {
            let _ = self.0.lease.changes.send(AssetChange::KeepGeometry(self.id()));
        }
    }

    /// Its triangles. They are sent for if they are not there.
    pub fn shape(&self) -> Answer<&Arc<Shape>> {
        let status = &self.0.lease.status;
        match status.shape.get() {
            Some(shape) => Answer::Known(shape),
            None if status.is_shapeless.load(Ordering::Relaxed) => Answer::NoData,
            None => {
                self.keep_geometry();
                Answer::Pending
            }
        }
    }

    /// Its shape at rest, for ray queries. It comes a little after [`keep_geometry`](Self::keep_geometry).
    pub fn geometry(&self) -> Option<&Geometry> {
        self.0.lease.status.shape.get().map(|shape| &shape.geometry)
    }
}

impl Claims for Mesh {
    fn claim(&self) -> Claim {
        self.0.lease.claim()
    }
}

impl Asset for Mesh {
    fn is_drawable(&self) -> bool {
        self.is(Presence::Coarse)
    }
}

/// The shape of a mesh, without its looks.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Geometry {
    /// What the indices describe.
    pub topology: Topology,
    /// In metres.
    pub positions: Vec<Vec3>,
    /// Places in `positions`.
    pub indices: Vec<u32>,
}

/// A box, and a sphere about the box's centre, that each hold a mesh or model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bounds {
    /// The centre of both.
    pub centre: Vec3,
    /// Half the box's size along each axis.
    pub half_size: Vec3,
    /// The sphere's radius.
    pub radius: f32,
}

impl Bounds {
    /// A box between two opposite corners.
    pub fn between(corner: Vec3, opposite: Vec3) -> Self {
        Self::around([corner, opposite].into_iter())
    }

    /// The smallest box that holds the points, and the smallest sphere about its centre.
    pub fn around(points: impl Iterator<Item = Vec3> + Clone) -> Self {
        let Some((low, high)) = points.clone().map(|p| (p, p)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        else {
            return Self::default();
        };
        let centre = low.midpoint(high);
        let radius = points.map(|point| point.distance_squared(centre)).fold(0.0, f32::max).sqrt();
        Self { centre, half_size: (high - low) / 2.0, radius }
    }

    /// The box's eight corners, where a transform puts them.
    pub fn corners(self, transform: DAffine3) -> impl Iterator<Item = DVec3> + Clone {
        (0..8).map(move |corner| {
            let side = DVec3::from_array([1, 2, 4].map(|bit| if corner & bit == 0 { -1.0 } else { 1.0 }));
            transform.transform_point3(self.centre.as_dvec3() + self.half_size.as_dvec3() * side)
        })
    }
}

/// What a mesh's indices describe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Topology {
    /// Three a triangle, anticlockwise seen from the front.
    #[default]
    Triangles,
    /// Two a line.
    Lines,
    /// One a point.
    Points,
}

/// The geometry of a mesh. Every attribute is either empty or as long as `positions`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MeshData {
    /// What the indices describe.
    pub topology: Topology,
    /// In metres.
    pub positions: Vec<Vec3>,
    /// Without them, triangles are shaded flat, and lines and points are unlit.
    pub normals: Vec<Vec3>,
    /// For normal maps, with the handedness in w. Without them, they follow from the coordinates.
    pub tangents: Vec<Vec4>,
    /// Texture coordinates, with (0, 0) at an image's top left.
    pub uvs: Vec<Vec2>,
    /// A second set of texture coordinates.
    pub second_uvs: Vec<Vec2>,
    /// They multiply the material's base colour.
    pub colors: Vec<Color>,
    /// Places in `positions`.
    pub indices: Vec<u32>,
}

impl MeshData {
    /// A mesh with positions alone.
    pub fn new(topology: Topology, positions: Vec<Vec3>, indices: Vec<u32>) -> Self {
        Self { topology, positions, indices, ..Self::default() }
    }

    /// With every vertex in one colour.
    pub fn colored(mut self, color: Color) -> Self {
        self.colors = vec![color; self.positions.len()];
        self
    }

    /// Moved by `offset`.
    pub fn translated(self, offset: Vec3) -> Self {
        self.transformed(Affine3A::from_translation(offset))
    }

    /// With `transform` applied. Fronts stay fronts if it mirrors.
    pub fn transformed(mut self, transform: Affine3A) -> Self {
        let for_normals = transform.matrix3.inverse().transpose();
        let handedness = transform.matrix3.determinant().signum();
        for position in &mut self.positions {
            *position = transform.transform_point3(*position);
        }
        for normal in &mut self.normals {
            *normal = (for_normals * *normal).normalize_or_zero();
        }
        for tangent in &mut self.tangents {
            let along = (transform.matrix3 * tangent.truncate()).normalize_or_zero();
            *tangent = along.extend(tangent.w * handedness);
        }
        if handedness < 0.0 && self.topology == Topology::Triangles {
            self.indices.chunks_exact_mut(3).for_each(|triangle| triangle.swap(1, 2));
        }
        self
    }

    /// With each triangle given its own vertices and its own normal.
    ///
    /// # Panics
    /// If an index is out of range.
    pub fn faceted(self) -> Self {
        fn spread<T: Copy>(values: &[T], indices: &[u32]) -> Vec<T> {
            let indices = if values.is_empty() { &[] } else { indices };
            indices.iter().map(|&index| values[index as usize]).collect()
        }
        if self.topology != Topology::Triangles {
            return self;
        }
        let positions = spread(&self.positions, &self.indices);
        let normal = |p: &[Vec3]| (p[1] - p[0]).cross(p[2] - p[0]).normalize_or(Vec3::Y);
        Self {
            topology: self.topology,
            normals: positions.chunks_exact(3).flat_map(|corners| [normal(corners); 3]).collect(),
            tangents: Vec::new(),
            uvs: spread(&self.uvs, &self.indices),
            second_uvs: spread(&self.second_uvs, &self.indices),
            colors: spread(&self.colors, &self.indices),
            indices: (0..positions.len() as u32).collect(),
            positions,
        }
    }

    /// Adds the geometry of a mesh of the same topology. An attribute that only one of them has
    /// is filled in: flat normals, white, or zero.
    ///
    /// # Panics
    /// If flat normals are needed and an index is out of range.
    pub fn append(&mut self, mut other: Self) {
        fn join<T: Copy>(mine: &mut Vec<T>, theirs: &[T], [before, after]: [usize; 2], blank: T) {
            if !(mine.is_empty() && theirs.is_empty()) {
                mine.resize(before, blank);
                mine.extend_from_slice(theirs);
                mine.resize(after, blank);
            }
        }
        match (self.normals.is_empty(), other.normals.is_empty()) {
            (true, false) => *self = std::mem::take(self).faceted(),
            (false, true) => other = other.faceted(),
            _ => {}
        }
        let lengths = [self.positions.len(), self.positions.len() + other.positions.len()];
        self.indices.extend(other.indices.iter().map(|index| index + lengths[0] as u32));
        self.positions.extend_from_slice(&other.positions);
        join(&mut self.normals, &other.normals, lengths, Vec3::ZERO);
        join(&mut self.tangents, &other.tangents, lengths, Vec4::ZERO);
        join(&mut self.uvs, &other.uvs, lengths, Vec2::ZERO);
        join(&mut self.second_uvs, &other.second_uvs, lengths, Vec2::ZERO);
        join(&mut self.colors, &other.colors, lengths, Color::WHITE);
    }

    pub(super) fn checked_bounds(&self) -> Result<Bounds, String> {
        let vertices = self.positions.len();
        let attributes = [
            ("normals", self.normals.len()),
            ("tangents", self.tangents.len()),
            ("uvs", self.uvs.len()),
            ("second_uvs", self.second_uvs.len()),
            ("colors", self.colors.len()),
        ];
        if let Some((name, length)) = attributes.iter().find(|(_, length)| ![0, vertices].contains(length)) {
            return Err(format!(
                "a mesh has {vertices} positions but {length} {name}; give one for each position, or none"
            ));
        }
        if let Some(index) = self.indices.iter().find(|&&index| index as usize >= vertices) {
            return Err(format!("index {index} is out of range: the mesh has {vertices} vertices"));
        }
        let group = match self.topology {
            Topology::Triangles => 3,
            Topology::Lines => 2,
            Topology::Points => 1,
        };
        if !self.indices.len().is_multiple_of(group) {
            return Err(format!(
                "a mesh has {} indices, but needs a multiple of {group}",
                self.indices.len()
            ));
        }
        match self.positions.iter().position(|position| !position.is_finite()) {
            Some(vertex) => Err(format!("the position of vertex {vertex} is not a finite number")),
            None => Ok(Bounds::around(self.positions.iter().copied())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn faults_are_named() {
        let fault = |mesh: MeshData| mesh.checked_bounds().unwrap_err();
        let triangle = |indices| MeshData::new(Topology::Triangles, vec![Vec3::X, Vec3::Y, Vec3::Z], indices);
        assert!(fault(triangle(vec![0, 1, 3])).contains("index 3 is out of range"));
        assert!(fault(triangle(vec![0, 1])).contains("multiple of 3"));
        assert!(fault(MeshData { uvs: vec![Vec2::X], ..triangle(vec![]) }).contains("1 uvs"));
        assert!(fault(triangle(vec![]).translated(Vec3::NAN)).contains("not a finite"));
    }

    #[test]
    fn append_fills_in_missing_attributes() {
        let mut mesh = MeshData::new(Topology::Triangles, vec![Vec3::ZERO, Vec3::X, Vec3::Y], vec![0, 1, 2]);
        mesh.append(MeshData::cuboid(Vec3::ONE).colored(Color::BLACK));
        mesh.checked_bounds().unwrap();
        assert_eq!((mesh.normals[0], mesh.colors[0], mesh.colors[3]), (Vec3::Z, Color::WHITE, Color::BLACK));
        assert_eq!(mesh.indices[3..].iter().min(), Some(&3));
    }
}
