//! A primitive's joints, weights and morph targets, and a node's skin.

use eyepoint_scenegraph::{Bounds, Deformer, Joint};
use glam::{DAffine3, Mat4, Vec3, Vec4};
use gltf::json::mesh::{Primitive, Semantic};
use gltf::json::validation::Checked;

use super::accessor::Accessor;
use super::document::Document;
use super::{Fault, pick};

/// A mesh's deformation fills a texture 2,048 wide, and any GPU takes one 8,192 high.
const MOST_TEXELS: usize = 2048 * 8192;
const MOST_TARGETS: usize = 1024;

/// What a deformer needs to know of its mesh.
#[derive(Clone, Default)]
pub(super) struct Bending {
    pub sets: usize,
    /// By joint number: what holds the vertices that it moves.
    moved: Vec<Option<Bounds>>,
    pub target_reach: Vec<f32>,
}

/// The deformation of the vertices `used`, laid out as [`Deformer`] says. Empty if it has none.
pub(super) fn read(
    document: &Document,
    primitive: &Primitive,
    used: &[u32],
    positions: &[Vec3],
) -> Result<(Vec<Vec4>, Bending), Fault> {
    let attribute = |semantic| primitive.attributes.get(&Checked::Valid(semantic)).copied();
    let sets: Vec<_> = (0..)
        .map_while(|set| attribute(Semantic::Joints(set)).zip(attribute(Semantic::Weights(set))))
        .collect();
    let targets = primitive.targets.as_deref().unwrap_or_default();
    let columns = sets.iter().flat_map(|set| [(Some(set.0), 4), (Some(set.1), 4)]);
    let columns: Vec<_> = columns
        .chain(targets.iter().flat_map(|target| [(target.positions, 3), (target.normals, 3)]))
        .collect();
    let stride = columns.len();
    if stride * used.len() > MOST_TEXELS || targets.len() > MOST_TARGETS {
        return Err(format!(
            "its {} vertices and {} morph targets are over the limit of {MOST_TARGETS} targets or 8 million pairs; split it",
            used.len(),
            targets.len()
        ));
    }
    document.spend((stride * used.len()) as u64, size_of::<Vec4>())?;
    let mut texels = vec![Vec4::ZERO; stride * used.len()];
    for (column, (index, width)) in columns.into_iter().enumerate() {
        let Some(values) =
            index.map(|index| Accessor::open(document, index.value(), &[width])).transpose()?
        else {
            continue;
        };
        for (texel, &vertex) in texels.iter_mut().skip(column).step_by(stride).zip(used) {
            if vertex as usize >= values.count {
                return Err(format!("vertex {vertex} has no joint, weight or morph value; export it again"));
            }
            let value = values.vector(vertex as usize);
            if !value.is_finite() {
                document.warnings.warn(super::mending::NOT_FINITE);
            }
            *texel = Vec4::select(value.is_finite_mask(), value, Vec4::ZERO);
        }
    }
    let mut bending = Bending { sets: sets.len(), moved: Vec::new(), target_reach: vec![0.0; targets.len()] };
    // A joint beyond every skin is kept as the first such, for `joints` to refuse.
    let beyond = document.root.skins.iter().map(|skin| skin.joints.len()).max().unwrap_or(0);
    document.spend((beyond * sets.len().min(1)) as u64, 2 * size_of::<Option<Bounds>>())?;
    let mut boxes: Vec<Option<(Vec3, Vec3)>> = Vec::new();
    for (vertex, &position) in texels.chunks_exact_mut(stride.max(1)).zip(positions) {
        let (skin, morphs) = vertex.split_at_mut(2 * sets.len());
        for (reach, change) in bending.target_reach.iter_mut().zip(morphs.iter().step_by(2)) {
            *reach = reach.max(change.truncate().length());
        }
        // Weights must be a true mean, or the bounds would not hold the vertex.
        let total: f32 =
            skin.iter().skip(1).step_by(2).map(|weights| weights.max(Vec4::ZERO).element_sum()).sum();
        for (set, [joints, weights]) in skin.as_chunks_mut().0.iter_mut().enumerate() {
            *weights = if total > 0.0 {
                weights.max(Vec4::ZERO) / total
            } else {
                Vec4::X * f32::from(u8::from(set == 0))
            };
            *joints = Vec4::select(
                weights.cmpgt(Vec4::ZERO),
                joints.clamp(Vec4::ZERO, Vec4::splat(beyond as f32)),
                Vec4::ZERO,
            );
            for joint in (0..4).filter(|&at| weights[at] > 0.0).map(|at| joints[at] as usize) {
                boxes.resize(boxes.len().max(joint + 1), None);
                boxes[joint] = Some(
                    boxes[joint]
                        .map_or((position, position), |(low, high)| (low.min(position), high.max(position))),
                );
            }
        }
    }
    bending.moved = boxes.into_iter().map(|it| it.map(|(low, high)| Bounds::between(low, high))).collect();
    Ok((texels, bending))
}

impl Bending {
    pub fn is_rigid(&self) -> bool {
        self.sets == 0 && self.target_reach.is_empty()
    }

    /// How the mesh bends when `drawer` draws it for a node that has this `skin`.
    pub fn deformer(
        &self,
        document: &Document,
        (drawer, morphed_by): (usize, usize),
        skin: Option<usize>,
        place_of_node: &[Option<usize>],
    ) -> Result<Deformer, Fault> {
        let joints = skin.filter(|_| self.sets > 0).map(|skin| {
            self.joints(document, skin, place_of_node).map_err(|fault| format!("skin {skin}: {fault}"))
        });
        let joints = joints.transpose()?.unwrap_or_default();
        Ok(Deformer { drawer, morphed_by, sets: self.sets, joints, target_reach: self.target_reach.clone() })
    }

    fn joints(
        &self,
        document: &Document,
        skin: usize,
        place_of_node: &[Option<usize>],
    ) -> Result<Vec<Joint>, Fault> {
        let skin = pick(&document.root.skins, skin, "skin")?;
        let matrices = skin
            .inverse_bind_matrices
            .map(|index| Accessor::open(document, index.value(), &[16]))
            .transpose()?;
        let known = matrices.as_ref().map_or(usize::MAX, |it| it.count).min(skin.joints.len());
        if self.moved.len() > known {
            return Err(format!("a vertex uses a joint beyond its {known}; export it again"));
        }
        document.spend(self.moved.len() as u64, size_of::<Joint>())?;
        let joint = |(number, (node, &moves)): (usize, (&gltf::json::Index<_>, &Option<Bounds>))| {
            let place = pick(place_of_node, node.value(), "node")?
                .ok_or_else(|| format!("its joint, node {node}, is not in the scene"))?;
            let matrix = matrices.as_ref().map_or(Mat4::IDENTITY, |all| all.matrix(number));
            match matrix.is_finite() {
                true => {
                    Ok(Joint { node: place, joint_from_mesh: DAffine3::from_mat4(matrix.as_dmat4()), moves })
                }
                false => Err(format!("the matrix of joint {number} is not finite")),
            }
        };
        skin.joints.iter().zip(&self.moved).enumerate().map(joint).collect()
    }
}
