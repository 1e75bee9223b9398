//! The nodes that draw: faces, meshes, billboards and light points.

use eyepoint_scenegraph::{Billboard, MaterialData, ModelNode, NodeKind, Pose};
use glam::{DAffine3, DMat3, DQuat, DVec3, Vec3};

use super::batches::{Batch, Batches, Shape, read_primitive};
use super::builder::{Builder, File};
use super::document::Node;
use super::lights::{Animation, Appearance};
use super::looks::Attributes;
use super::record::op;
use super::space::Space;
use super::tree::{Lights, PartialTree, Tree, upright};
use super::vertices::{read_lists, read_pool};

/// The light points of a node that are this far from its first become another mesh, so that cull can part them.
const LIGHTS_REACH_M: f64 = 8192.0;

impl Builder<'_> {
    /// A face or a mesh, and its subfaces.
    pub fn surface(
        &mut self,
        file: &mut File,
        partial: &mut PartialTree,
        node: Node,
        space: &Space,
    ) -> Result<(), String> {
        if node.is_subface() {
            let deeper = Space { decal_level: space.decal_level.saturating_add(1), ..space.clone() };
            self.draw(file, partial, node, &deeper)?;
            return self.children(file, partial, node, &deeper);
        }
        self.draw(file, partial, node, space)?;
        match node.children().any(|it| !matches!(it.opcode(), op::VERTEX_LIST | op::MESH_PRIMITIVE)) {
            true => self.children(file, partial, node, space),
            false => Ok(()),
        }
    }

    #[inline(never)]
    fn draw(
        &mut self,
        file: &mut File,
        partial: &mut PartialTree,
        node: Node,
        space: &Space,
    ) -> Result<(), String> {
        let attributes = self.looks.attributes(node, space, &mut file.looks, self.intake);
        self.has_terrain |= attributes.is_terrain;
        match (attributes.draw_type, attributes.template) {
            _ if attributes.is_hidden => Ok(()),
            (8..=10, _) if node.opcode() == op::FACE => {
                read_lists(
                    (file.document, node),
                    &mut file.looks,
                    (attributes.has_vertex_colors, None),
                    &mut self.vertices,
                )?;
                for vertex in &mut self.vertices {
                    vertex.normal = node.ancillary(op::VECTOR).map_or(vertex.normal, |it| it.vec3(4));
                    vertex.color.get_or_insert(attributes.color);
                }
                let appearance = Appearance::of_face(attributes.draw_type, attributes.alternate_color);
                self.add_lights(partial, (&appearance, &Animation::default()), space);
                Ok(())
            }
            (_, 2) => self.billboard(file, partial, (node, &attributes, Billboard::Upright), space),
            (_, 4) => self.billboard(file, partial, (node, &attributes, Billboard::Facing), space),
            _ => self.add_primitives(file, &mut partial.batches, (node, &attributes), space),
        }
    }

    fn add_primitives(
        &mut self,
        file: &mut File,
        batches: &mut Batches,
        (node, attributes): (Node, &Attributes),
        space: &Space,
    ) -> Result<(), String> {
        let (vertices, counters) = (&mut self.vertices, (&mut file.uses[..], &mut self.runs));
        if node.opcode() == op::FACE {
            read_lists(
                (file.document, node),
                &mut file.looks,
                (attributes.has_vertex_colors, attributes.layer),
                vertices,
            )?;
            let shape = Shape::of_face(attributes.draw_type, vertices.len());
            self.made_vertices += batches.add((attributes, space), vertices, [(shape, None)], counters);
        } else if let Some(pool) = node.ancillary(op::LOCAL_VERTEX_POOL) {
            read_pool(pool, &mut file.looks, attributes.layer, vertices)?;
            let read = |it: Node| {
                let mut corners = Vec::new();
                read_primitive(it.record(), attributes.draw_type, vertices.len(), &mut corners)
                    .map(|shape| (shape, corners))
            };
            let primitives: Vec<_> = node
                .children()
                .filter(|it| it.opcode() == op::MESH_PRIMITIVE)
                .map(read)
                .collect::<Result<_, _>>()?;
            self.made_vertices += batches.add(
                (attributes, space),
                vertices,
                primitives.iter().map(|it| (it.0, Some(&it.1[..]))),
                counters,
            );
        }
        Ok(())
    }

    /// It is modelled facing −Y, and turns about the origin of its own records.
    fn billboard(
        &mut self,
        file: &mut File,
        partial: &mut PartialTree,
        (node, attributes, mode): (Node, &Attributes, Billboard),
        space: &Space,
    ) -> Result<(), String> {
        let placed = space.rigid_at(DVec3::ZERO);
        let linear = placed.matrix3;
        let turn = DQuat::from_rotation_arc(DVec3::Z, linear.z_axis.normalize_or(DVec3::Z));
        let pose = Pose::at(placed.translation).with_rotation(turn * upright());
        let scale =
            DMat3::from_diagonal([linear.x_axis, linear.y_axis, linear.z_axis].map(DVec3::length).into());
        let own = space.within(0, pose, DAffine3::from_mat3(DMat3::from_quat(upright().inverse()) * scale));
        let mut batches = Batches::default();
        self.add_primitives(file, &mut batches, (node, attributes), &Space { fade: None, ..own })?;
        for Batch { origin, look, mesh, .. } in
            batches.all.into_iter().filter(|it| !it.mesh.indices.is_empty())
        {
            let mesh = if origin == DVec3::ZERO { mesh } else { mesh.translated(origin.as_vec3()) };
            // A wood is thousands of faces that are the same but for their matrices.
            let colors: Vec<_> = mesh.colors.iter().map(|it| it.to_linear()).collect();
            let (points, uvs) =
                ([&mesh.positions[..], &mesh.normals].concat(), [&mesh.uvs[..], &mesh.second_uvs].concat());
            let key = [
                bytemuck::cast_slice(&points),
                bytemuck::cast_slice(&uvs),
                bytemuck::cast_slice(&colors),
                bytemuck::cast_slice::<_, u8>(&mesh.indices),
            ]
            .concat();
            let mesh = match self.billboards.get(&key) {
                Some(known) => known.clone(),
                None => self
                    .billboards
                    .entry(key)
                    .or_insert(self.intake.add_mesh(mesh).map_err(|why| node.record().fault(why))?)
                    .clone(),
            };
            let drawable = Some((mesh, self.looks.material(look, self.intake)));
            partial.tree.push(
                space.holder,
                ModelNode { pose, drawable, kind: NodeKind::Billboard(mode), ..ModelNode::default() },
            );
        }
        Ok(())
    }

    #[inline(never)]
    pub fn light_point(
        &mut self,
        file: &mut File,
        partial: &mut PartialTree,
        node: Node,
        space: &Space,
    ) -> Result<(), String> {
        let (record, palettes) = (node.record(), &file.looks.palettes);
        let color = |index| palettes.color(index);
        let (appearance, animation) = if record.opcode() == op::LIGHT_POINT {
            (Appearance::read(record, 0, 140, color), Animation::inline(record))
        } else {
            let [look, motion] = [12, 16].map(|at| record.i32(at).unwrap_or(-1));
            let appearance = palettes.light_appearance(look).map(|it| Appearance::read(it, 256, 380, color));
            let animation = palettes.light_animation(motion).map(Animation::of_palette);
            for (palette, index, is_found) in [
                ("light appearance", look, appearance.is_some()),
                ("light animation", motion, animation.is_some()),
            ] {
                if index >= 0 && !is_found {
                    file.looks.warn_of_index(record, palette, index.into());
                }
            }
            (appearance.unwrap_or(Appearance::of_face(8, [0; 4])), animation.unwrap_or_default())
        };
        read_lists((file.document, node), &mut file.looks, (true, None), &mut self.vertices)?;
        self.add_lights(partial, (&appearance, &animation), space);
        Ok(())
    }

    /// One for each of the vertices that have just been read.
    fn add_lights(
        &mut self,
        partial: &mut PartialTree,
        (appearance, animation): (&Appearance, &Animation),
        space: &Space,
    ) {
        for vertex in &self.vertices {
            let position = space.point(vertex.position);
            let is_near =
                |it: &Lights| it.holder == space.holder && it.origin.distance(position) < LIGHTS_REACH_M;
            let place = partial
                .lights
                .iter()
                .rev()
                .take(16)
                .position(is_near)
                .map(|back| partial.lights.len() - 1 - back);
            let place = place.unwrap_or_else(|| {
                partial.lights.push(Lights {
                    holder: space.holder,
                    origin: position,
                    all: Vec::new(),
                    count: 0,
                });
                partial.lights.len() - 1
            });
            let Lights { origin, all, count, .. } = &mut partial.lights[place];
            let direction = if vertex.normal == Vec3::ZERO {
                DVec3::ZERO
            } else {
                space.linear_at(vertex.position) * vertex.normal.as_dvec3()
            };
            let [position, direction] =
                [position - *origin, direction].map(|it| (upright().inverse() * it).as_vec3());
            let before = all.len();
            appearance.add(
                animation,
                (position, direction),
                vertex.color.unwrap_or([u8::MAX; 4]),
                space.brightness,
                all,
            );
            *count += 1;
            self.made_vertices += 4 * (all.len() - before);
            if self.made_vertices > crate::models::MOST_VERTICES {
                return;
            }
        }
    }

    /// Makes the meshes of what has been gathered.
    pub fn finish(&mut self, PartialTree { mut tree, batches, lights }: PartialTree) -> Result<Tree, String> {
        for Batch { holder, origin, look, mesh } in
            batches.all.into_iter().filter(|it| !it.mesh.indices.is_empty())
        {
            let mesh = self
                .intake
                .add_mesh(mesh)
                .map_err(|why| format!("{why}, as it is off the map or too large; export the file again"))?;
            let drawable = Some((mesh, self.looks.material(look, self.intake)));
            match &mut tree.nodes[holder] {
                holder if holder.drawable.is_none() && origin == DVec3::ZERO => holder.drawable = drawable,
                _ => {
                    _ = tree
                        .push(holder, ModelNode { pose: Pose::at(origin), drawable, ..ModelNode::default() })
                }
            }
        }
        for Lights { holder, origin, all, count } in lights {
            let material = self
                .lights_material
                .get_or_insert_with(|| self.intake.add_material(MaterialData::lights(1.0)))
                .clone();
            let (pose, drawable) =
                (Pose::at(origin).with_rotation(upright()), Some((self.intake.add_lights(&all)?, material)));
            tree.push(
                holder,
                ModelNode { pose, drawable, kind: NodeKind::LightPoints(count), ..ModelNode::default() },
            );
        }
        self.made_nodes += tree.nodes.len();
        Ok(tree)
    }
}
