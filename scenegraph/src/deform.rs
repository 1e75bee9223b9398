//! Skins and morph targets: each frame's joint matrices and weights, and bounds that hold the result.

use bevy_ecs::prelude::*;
use glam::{DAffine3, DVec3, Vec4};

use crate::asset::Bends;
use crate::components::Palette;
use crate::{Bounds, Deformer, ModelNodes, MorphWeights, Pose};

impl Deformer {
    /// Fills `palette`, and returns the drawer's pose.
    ///
    /// That pose takes the mesh's own bounds to a sphere round the bent mesh, and the palette undoes
    /// it. So cull treats the object like any other, and never drops it while it is in view.
    fn bend(
        &self,
        mesh: Bounds,
        weights: &[f32],
        parent_from_joint: impl Fn(usize) -> DAffine3,
        palette: &mut Vec<Vec4>,
    ) -> Pose {
        let active =
            weights.iter().zip(&self.target_reach).enumerate().filter(|(_, (weight, _))| **weight != 0.0);
        let reach: f32 = active.clone().map(|(_, (weight, reach))| weight.abs() * reach).sum();
        let joints = self.joints.iter().map(|it| (parent_from_joint(it.node) * it.joint_from_mesh, it.moves));
        let joints = joints.chain(self.joints.is_empty().then_some((DAffine3::IDENTITY, Some(mesh))));
        // A vertex is a weighted mean of points in its joints' spheres, so a sphere round them holds it.
        let spheres = joints.clone().filter_map(|(matrix, moves)| {
            let gram = (matrix.matrix3.transpose() * matrix.matrix3).abs();
            let stretch = (gram.x_axis + gram.y_axis + gram.z_axis).max_element().sqrt();
            moves.map(|it| {
                (matrix.transform_point3(it.centre.as_dvec3()), f64::from(it.radius + reach) * stretch)
            })
        });
        let (low, high) = (spheres.clone()).fold((DVec3::MAX, DVec3::MIN), |(low, high), (at, radius)| {
            (low.min(at - radius), high.max(at + radius))
        });
        let centre = low.midpoint(high);
        let radius = spheres.map(|(at, radius)| at.distance(centre) + radius).fold(1e-9, f64::max);
        let scale = radius / f64::from(mesh.radius).max(1e-9);
        let pose = Pose::at(centre - mesh.centre.as_dvec3() * scale).with_scale(scale);

        let stride = 2 * (self.sets + self.target_reach.len());
        palette.clear();
        palette.push(Vec4::new(
            self.sets as f32,
            active.clone().count() as f32,
            stride as f32,
            self.joints.len() as f32,
        ));
        palette.extend(active.map(|(target, (&weight, _))| Vec4::new(target as f32, weight, 0.0, 0.0)));
        let drawer_from_parent = pose.to_affine().inverse();
        for (matrix, _) in joints {
            let matrix = drawer_from_parent * matrix;
            palette.extend(
                [0, 1, 2].map(|row| matrix.matrix3.row(row).extend(matrix.translation[row]).as_vec4()),
            );
        }
        pose
    }
}

pub(crate) fn deform(
    models: Query<&ModelNodes, With<Bends>>,
    mut poses: Query<&mut Pose>,
    mut palettes: Query<&mut Palette>,
    weights: Query<&MorphWeights>,
    (mut file_from_node, mut fresh): (Local<Vec<DAffine3>>, Local<Vec<Vec4>>),
) {
    for model in &models {
        file_from_node.clear();
        for (node, &entity) in model.data.nodes.iter().zip(&model.nodes) {
            let local = poses.get(entity).unwrap_or(&node.pose).to_affine();
            let placed = node.parent.map_or(local, |parent| file_from_node[parent] * local);
            file_from_node.push(placed);
        }
        for deformer in &model.data.deformers {
            let (node, entity) = (&model.data.nodes[deformer.drawer], model.nodes[deformer.drawer]);
            let (Some((mesh, _)), Some(parent), Ok(mut pose), Ok(mut palette)) =
                (&node.drawable, node.parent, poses.get_mut(entity), palettes.get_mut(entity))
            else {
                continue;
            };
            // A node scaled to nothing hides its mesh.
            let parent_from_file =
                Some(file_from_node[parent].inverse()).filter(DAffine3::is_finite).unwrap_or_default();
            let weights = weights.get(model.nodes[deformer.morphed_by]).map_or(&[][..], |weights| &weights.0);
            let joint = |node: usize| parent_from_file * file_from_node[node];
            pose.set_if_neq(deformer.bend(mesh.bounds(), weights, joint, &mut fresh));
            if palette.0 != *fresh {
                palette.0.clone_from(&fresh);
            }
        }
    }
}
