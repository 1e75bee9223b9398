//! What a view shows at a pixel, or near it.

use bevy_ecs::prelude::*;
use glam::{BVec3, DAffine3, DMat3, DVec2, DVec3, Vec2, Vec3};

use super::{Filter, Hit, Struck, Surroundings};
use crate::index::Candidate;
use crate::{Answer, Camera, Crossing, Layers, Segment};

/// A curved view's scale at a pixel is measured over this step.
const STEP_PX: f64 = 0.01;
/// A point is in sight unless something lies before this share of the way to it, so that what it rests on does not hide it.
const CLEAR_SHARE: f64 = 1.0 - 1e-4;
/// A wider cone would take in most of the scene.
const MOST_TOLERANCE_PX: f32 = 256.0;

/// The rays within some pixels of one.
struct Cone {
    /// Takes a point to (x · depth, y · depth, depth), with x and y in pixels from the axis.
    cone_from_world: DAffine3,
    /// The most that it widens in a metre.
    spread: f64,
    near_m: f64,
    far_m: f64,
    tolerance_px: f64,
}

/// The point of a mesh that appears nearest to a cone's axis.
#[derive(Clone, Copy)]
struct Nearest {
    off_px: f64,
    /// In the cone's coordinates.
    point: DVec3,
    /// Its triangle, in the mesh's.
    corners: [Vec3; 3],
}

impl Cone {
    fn new(camera: &Camera, pixel: DVec2, tolerance_px: f64) -> Option<Self> {
        let axis = camera.through(pixel)?;
        // At a fisheye's rim, only one side has rays.
        let per_pixel = |way: DVec2| {
            [STEP_PX, -STEP_PX]
                .into_iter()
                .find_map(|step| Some((camera.through(pixel + way * step)? - axis) / step))
        };
        let (right, down) = (per_pixel(DVec2::X)?, per_pixel(DVec2::Y)?);
        let world_from_cone =
            DAffine3::from_mat3_translation(DMat3::from_cols(right, down, axis), camera.position());
        Some(Self {
            cone_from_world: world_from_cone.inverse(),
            spread: tolerance_px * right.length().hypot(down.length()) / axis.length(),
            near_m: camera.frame.near_m,
            far_m: camera.frame.far_m,
            tolerance_px,
        })
    }

    /// False if a box lies wholly outside one of its sides.
    fn may_meet(&self, cone_from_local: &DAffine3, [low, high]: [Vec3; 2]) -> bool {
        let outside = (0..8).map(|corner| {
            let is_high = BVec3::new(corner & 1 != 0, corner & 2 != 0, corner & 4 != 0);
            let DVec3 { x, y, z } =
                cone_from_local.transform_point3(Vec3::select(is_high, high, low).as_dvec3());
            let reach = z * self.tolerance_px;
            let sides = [x > reach, -x > reach, y > reach, -y > reach, z < self.near_m, z > self.far_m];
            sides.into_iter().fold(0, |bits, is_outside| bits << 1 | u8::from(is_outside))
        });
        outside.fold(u8::MAX, |all, bits| all & bits) == 0
    }

    /// An edge's point that appears nearest to the axis, and how far from it.
    fn nearest_on(&self, a: DVec3, b: DVec3) -> Option<(f64, DVec3)> {
        let (near, far) = if a.z < b.z { (a, b) } else { (b, a) };
        if far.z < self.near_m {
            return None;
        }
        let near = if near.z < self.near_m {
            near.lerp(far, (self.near_m - near.z) / (far.z - near.z))
        } else {
            near
        };
        let (from, to) = (near.truncate() / near.z, far.truncate() / far.z);
        let share = (from.dot(from - to) / from.distance_squared(to).max(1e-30)).clamp(0.0, 1.0);
        // On the screen, it is the reciprocal of depth that varies evenly.
        let (pixel, depth_m) = (from.lerp(to, share), 1.0 / ((1.0 - share) / near.z + share / far.z));
        (depth_m <= self.far_m).then(|| (pixel.length(), pixel.extend(1.0) * depth_m))
    }

    /// The axis has missed the mesh, so the nearest point is on an edge.
    fn nearest_of(&self, object: &Candidate, within_px: f64) -> Answer<Option<(DVec3, DVec3, f64)>> {
        let world_from_local = object.instance.world_from_local();
        let (cone_from_local, mut best) = (self.cone_from_world * world_from_local, None::<Nearest>);
        object.mesh.shape().map(|shape| {
            shape.each_triangle(
                object.palette,
                &|bounds| self.may_meet(&cone_from_local, bounds),
                &mut |corners| {
                    let [a, b, c] = corners.map(|it| cone_from_local.transform_point3(it.as_dvec3()));
                    for (off_px, point) in
                        [(a, b), (b, c), (c, a)].into_iter().filter_map(|it| self.nearest_on(it.0, it.1))
                    {
                        if off_px < best.map_or(within_px, |it| it.off_px) {
                            best = Some(Nearest { off_px, point, corners });
                        }
                    }
                },
            );
            best.map(|Nearest { off_px, point, corners }| {
                let [a, b, c] = corners.map(|it| world_from_local.transform_point3(it.as_dvec3()));
                (self.cone_from_world.inverse().transform_point3(point), (b - a).cross(c - a), off_px)
            })
        })
    }
}

impl Surroundings<'_, '_> {
    /// What a camera shows at a pixel, or `None` for the sky. It meets what
    /// [`line_of_sight`](Self::line_of_sight) does, but only in the view's layers and depth range.
    ///
    /// If the pixel shows only sky or ground, the entity that appears nearest to it within `tolerance_px` is taken
    /// instead, unless something hides it there. Terrain, tilesets and [`Ground`](crate::Ground) count as ground.
    /// The tolerance is held to 256 pixels.
    ///
    /// It is `NoData` for a pixel outside the picture. It is `Pending` for a frame or two when it first comes near a
    /// mesh, unless [`Mesh::keep_geometry`](crate::Mesh::keep_geometry) was called before.
    pub fn pick(&self, camera: &Camera, pixel: Vec2, tolerance_px: f32) -> Answer<Option<Hit>> {
        let Some(axis) = camera.ray(pixel).and(camera.through(pixel.as_dvec2())) else {
            return Answer::NoData;
        };
        let (eye, frame) = (camera.position(), &camera.frame);
        let segment = Segment { from: eye + axis * frame.near_m, to: eye + axis * frame.far_m };
        let direct = match self.first_along(segment, Filter::of_layers(frame.layers)) {
            Answer::Pending => return Answer::Pending,
            answer => answer.known().flatten(),
        };
        let is_an_object = |hit: Hit| matches!(hit.struck, Struck::Entity(entity) if !self.is_ground(entity));
        let tolerance_px = tolerance_px.clamp(0.0, MOST_TOLERANCE_PX).into();
        match Cone::new(camera, pixel.as_dvec2(), tolerance_px) {
            Some(cone) if tolerance_px > 0.0 && !direct.is_some_and(is_an_object) => {
                self.nearest_object(&cone, eye, &segment, frame.layers).map(|near| near.or(direct))
            }
            _ => Answer::Known(direct),
        }
    }

    fn nearest_object(&self, cone: &Cone, eye: DVec3, axis: &Segment, layers: Layers) -> Answer<Option<Hit>> {
        let (mut best, mut within_px, mut is_pending) = (None, cone.tolerance_px, false);
        let is_in_sight = |entity: Entity, point: DVec3| {
            let near_share = cone.near_m / cone.cone_from_world.transform_point3(point).z;
            let sight = Segment { from: eye.lerp(point, near_share), to: eye.lerp(point, CLEAR_SHARE) };
            let first = self.first_along(sight, Filter::of_layers(layers));
            (first != Answer::Pending)
                .then(|| first.known().flatten().is_none_or(|hit| hit.struck == Struck::Entity(entity)))
        };
        self.query_sources.index.read().around(
            &Segment { from: eye, ..*axis },
            cone.spread,
            false,
            |object| {
                let is_drawn = object.layers & layers.0 != 0;
                let Some(entity) = self.entity_of(&object).filter(|&it| is_drawn && !self.is_ground(it))
                else {
                    return;
                };
                match cone.nearest_of(&object, within_px) {
                    Answer::Known(Some((point, normal, off_px))) => match is_in_sight(entity, point) {
                        Some(true) => {
                            let normal = (normal * normal.dot(eye - point).signum())
                                .normalize_or((eye - point).normalize());
                            let (sight, crossing) =
                                (Segment { from: point, to: point }, Crossing { share: 0.0, normal });
                            (best, within_px) =
                                (Some(self.hit(&sight, crossing, Struck::Entity(entity))), off_px);
                        }
                        answer => is_pending |= answer.is_none(),
                    },
                    answer => is_pending |= matches!(answer, Answer::Pending),
                }
            },
        );
        if is_pending { Answer::Pending } else { Answer::Known(best) }
    }
}
