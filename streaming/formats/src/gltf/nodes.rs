use eyepoint_scenegraph::{Deformer, ModelNode, Pose};
use glam::{Mat4, Quat, Vec3, Vec4};
use gltf::json::Node;

use super::accessor::Accessor;
use super::deformation::Bending;
use super::document::Document;
use super::meshes::Primitive;
use super::{Fault, each, pick};

const MOST_DEPTH: usize = 512;
/// A node, and the entity and instance that it becomes.
const NODE_BYTES: usize = 512;

/// The default scene, flattened with parents first.
#[derive(Default)]
pub(super) struct Tree {
    pub nodes: Vec<ModelNode>,
    /// By the file's node index; `None` for a node outside the scene.
    pub place_of_node: Vec<Option<usize>>,
    pub triangles: u64,
    pub deformers: Vec<Deformer>,
}

/// A deformer that waits until all joints have their places.
struct Unbound<'a> {
    bending: &'a Bending,
    /// The node that draws it, and the one whose weights apply.
    places: (usize, usize),
    skin: Option<usize>,
}

pub(super) fn read(document: &Document, meshes: &[Vec<Primitive>]) -> Result<Tree, Fault> {
    let root = &document.root;
    let parents = parents_of(&root.nodes)?;
    let tops: Vec<usize> =
        match root.scene.map(|scene| scene.value()).or((!root.scenes.is_empty()).then_some(0)) {
            Some(scene) => {
                pick(&root.scenes, scene, "scene")?.nodes.iter().map(|node| node.value()).collect()
            }
            None => (0..root.nodes.len()).filter(|&node| parents[node].is_none()).collect(),
        };
    let mut tree = Tree { place_of_node: vec![None; root.nodes.len()], ..Tree::default() };
    let mut stack: Vec<_> = tops.into_iter().rev().map(|node| (node, None, 1)).collect();
    let mut unbound = Vec::new();
    while let Some((index, parent, depth)) = stack.pop() {
        let node = pick(&root.nodes, index, "node").map_err(|fault| format!("the scene: {fault}"))?;
        let place = tree.nodes.len();
        if tree.place_of_node[index].replace(place).is_some() {
            return Err(format!("node {index} is in the scene twice; give each use a node of its own"));
        } else if depth > MOST_DEPTH {
            return Err(format!(
                "node {index} is nested deeper than the limit of {MOST_DEPTH}; flatten the model"
            ));
        }
        tree.add(document, node, parent, meshes, &mut unbound)
            .map_err(|fault| format!("node {index}: {fault}"))?;
        tree.nodes[place].pose.position = document.places[index];
        stack.extend(
            node.children.iter().flatten().rev().map(|child| (child.value(), Some(place), depth + 1)),
        );
    }
    let bind = |it: &Unbound| it.bending.deformer(document, it.places, it.skin, &tree.place_of_node);
    tree.deformers = unbound.iter().map(bind).collect::<Result<_, _>>()?;
    Ok(tree)
}

/// Each node's parent, once the nodes are known to form trees.
fn parents_of(nodes: &[Node]) -> Result<Vec<Option<usize>>, Fault> {
    let children = each(nodes, "node", |node| {
        let checked =
            |child: &gltf::json::Index<Node>| pick(nodes, child.value(), "child node").map(|_| child.value());
        node.children.iter().flatten().map(checked).collect::<Result<Vec<_>, _>>()
    })?;
    // Peeling off nodes that have no parent left leaves the cycles, and what hangs from them.
    let mut parents = vec![Vec::new(); nodes.len()];
    for (parent, child) in
        children.iter().enumerate().flat_map(|(at, all)| all.iter().map(move |&child| (at, child)))
    {
        parents[child].push(parent);
    }
    let mut waiting: Vec<_> = parents.iter().map(Vec::len).collect();
    let mut free: Vec<_> = (0..nodes.len()).filter(|&node| waiting[node] == 0).collect();
    while let Some(node) = free.pop() {
        for &child in &children[node] {
            waiting[child] -= 1;
            free.extend((waiting[child] == 0).then_some(child));
        }
    }
    if let Some(mut node) = waiting.iter().position(|&count| count > 0) {
        let mut seen = vec![false; nodes.len()];
        while !std::mem::replace(&mut seen[node], true) {
            node = parents[node].iter().copied().find(|&parent| waiting[parent] > 0).unwrap_or(node);
        }
        return Err(format!(
            "node {node} is its own ancestor: the nodes form a cycle; correct their `children`"
        ));
    }
    Ok(parents.into_iter().map(|all| all.first().copied()).collect())
}

impl Tree {
    fn add<'a>(
        &mut self,
        document: &Document,
        node: &Node,
        parent: Option<usize>,
        meshes: &'a [Vec<Primitive>],
        unbound: &mut Vec<Unbound<'a>>,
    ) -> Result<(), Fault> {
        let place = self.push(parent, node_pose(node)?);
        self.nodes[place].name = node.name.clone();
        let visibility = node.extensions.as_ref().and_then(|all| all.others.get("KHR_node_visibility"));
        self.nodes[place].is_hidden = visibility.is_some_and(|it| it["visible"] == false);
        self.nodes[place].lamp = super::lights::of_node(document, node);
        let Some(mesh) = node.mesh else { return Ok(()) };
        let primitives = pick(meshes, mesh.value(), "mesh")?;
        let targets = primitives.iter().map(|it| it.bending.target_reach.len()).max().unwrap_or(0);
        let weights = node.weights.as_ref().or(document.root.meshes[mesh.value()].weights.as_ref());
        document.spend(targets as u64, size_of::<f32>())?;
        self.nodes[place].weights =
            weights.into_iter().flatten().copied().chain(std::iter::repeat(0.0)).take(targets).collect();
        let instances = instances(document, node)?;
        document
            .spend((instances.as_ref().map_or(1, Vec::len) * (primitives.len() + 1)) as u64, NODE_BYTES)?;
        let holders = match instances {
            Some(poses) => poses.into_iter().map(|pose| self.push(Some(place), pose)).collect(),
            None => vec![place],
        };
        for holder in holders {
            for primitive in primitives {
                // An entity draws one mesh, so several primitives become children. So does one that
                // bends, since its pose is set in each frame.
                let bending = &primitive.bending;
                let drawer = if primitives.len() == 1 && bending.is_rigid() {
                    holder
                } else {
                    self.push(Some(holder), Pose::IDENTITY)
                };
                if !bending.is_rigid() {
                    document.spend(bending.target_reach.len() as u64, size_of::<f32>())?;
                    unbound.push(Unbound {
                        bending,
                        places: (drawer, place),
                        skin: node.skin.map(|skin| skin.value()),
                    });
                }
                self.nodes[drawer].drawable = Some(primitive.drawable.clone());
                self.nodes[drawer].variants = primitive.variants.clone();
                self.triangles += primitive.triangles;
            }
        }
        Ok(())
    }

    fn push(&mut self, parent: Option<usize>, pose: Pose) -> usize {
        self.nodes.push(ModelNode { parent, pose, ..ModelNode::default() });
        self.nodes.len() - 1
    }
}

fn pose(scale: Vec3, rotation: Vec4, position: Vec3) -> Result<Pose, Fault> {
    if !(scale.is_finite() && position.is_finite()) {
        return Err("its transform is not finite".into());
    }
    // A matrix of zero scale has no rotation to recover.
    let mut pose = Pose::at(position.as_dvec3())
        .with_rotation(Quat::from_vec4(rotation.normalize_or(Vec4::W)).as_dquat());
    pose.scale = scale.as_dvec3();
    Ok(pose)
}

fn node_pose(node: &Node) -> Result<Pose, Fault> {
    match &node.matrix {
        Some(matrix) => {
            let (scale, rotation, position) = Mat4::from_cols_array(matrix).to_scale_rotation_translation();
            pose(scale, rotation.into(), position)
        }
        None => pose(
            node.scale.map_or(Vec3::ONE, Vec3::from),
            node.rotation.unwrap_or_default().0.into(),
            node.translation.unwrap_or_default().into(),
        ),
    }
}

/// The poses that `EXT_mesh_gpu_instancing` gives, if the node uses it.
fn instances(document: &Document, node: &Node) -> Result<Option<Vec<Pose>>, Fault> {
    let Some(extension) = node.extensions.as_ref().and_then(|all| all.others.get("EXT_mesh_gpu_instancing"))
    else {
        return Ok(None);
    };
    let column = |name: &str, width: usize| match extension["attributes"][name].as_u64() {
        Some(index) => {
            let values = Accessor::open(document, index as usize, &[width])?;
            // Each becomes a node, so too many are refused before any is read.
            document.left_after(values.count as u64, NODE_BYTES)?;
            values.vectors(document)
        }
        None => Ok(Vec::new()),
    };
    let (scales, rotations, positions) =
        (column("SCALE", 3)?, column("ROTATION", 4)?, column("TRANSLATION", 3)?);
    let count = scales.len().max(rotations.len()).max(positions.len());
    document.spend(count as u64, size_of::<Pose>())?;
    let instance = |at: usize| {
        let value = |column: &[Vec4], default: Vec4| column.get(at).copied().unwrap_or(default);
        pose(
            value(&scales, Vec4::ONE).truncate(),
            value(&rotations, Vec4::W),
            value(&positions, Vec4::ZERO).truncate(),
        )
    };
    let poses: Vec<_> = (0..count).flat_map(instance).collect();
    if poses.len() < count {
        document.warnings.warn("some instances have transforms that are not finite, and are left out");
    }
    Ok(Some(poses))
}
