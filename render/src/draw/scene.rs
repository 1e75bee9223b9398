//! The scene pass: executes one display list.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use eyepoint_scenegraph::{AssetId, DisplayList, DrawClass, Features, Run, Topology};
use glow::HasContext;

use super::DrawCounts;
use super::instances::Instances;
use super::per_frame_buffer::PerFrameBuffer;
use super::state::{Cover, StateCache};
use super::stock::Stock;
use super::throttle::Throttle;
use super::view_block::ViewBlock;
use crate::plan::Part;
use crate::program::VIEW_BLOCK;
use crate::resident::Buffers;
use crate::variants::{as_caster, in_clear_air};
use crate::{Device, RenderError};

const REFERENCE_LOCATION: u32 = 5;
/// Of `a_data` in `place.glsl`.
const DATA_LOCATION: u32 = 7;

/// GL's `DrawElementsIndirectCommand`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Command {
    index_count: u32,
    instance_count: u32,
    first_index: u32,
    base_vertex: u32,
    first_instance: u32,
}

/// What consecutive commands must share to be one call.
#[derive(Clone, Copy)]
struct Shared {
    material: AssetId,
    buffers: Buffers,
    topology: Topology,
    features: Features,
    class: DrawClass,
    mirrored: bool,
    /// A run with instance data is a call of its own.
    first_data: Option<u32>,
}

pub(super) struct ScenePass {
    instances: Instances,
    vertex_array: glow::VertexArray,
    sky: Cover,
    block: PerFrameBuffer,
    references: PerFrameBuffer,
    instance_data: PerFrameBuffer,
    indirect: PerFrameBuffer,
    commands: Vec<Command>,
    calls: Vec<(Shared, Range<usize>)>,
}

impl ScenePass {
    pub fn new(device: &Device) -> Result<Self, RenderError> {
        let gl = &device.gl;
        // SAFETY: the attribute points into the buffer bound just before it.
        unsafe {
            let (vertex_array, references) = (gl.create_vertex_array()?, PerFrameBuffer::new(gl)?);
            gl.bind_vertex_array(Some(vertex_array));
            (0..=REFERENCE_LOCATION).for_each(|location| gl.enable_vertex_attrib_array(location));
            gl.bind_buffer(glow::ARRAY_BUFFER, Some(references.buffer));
            gl.vertex_attrib_pointer_i32(REFERENCE_LOCATION, 1, glow::UNSIGNED_INT, 4, 0);
            gl.vertex_attrib_divisor(REFERENCE_LOCATION, 1);
            gl.vertex_attrib_divisor(DATA_LOCATION, 1);
            Ok(Self {
                instances: Instances::new(),
                vertex_array,
                sky: Cover::new(device)?,
                block: PerFrameBuffer::new(gl)?,
                references,
                instance_data: PerFrameBuffer::new(gl)?,
                indirect: PerFrameBuffer::new(gl)?,
                commands: Vec::new(),
                calls: Vec::new(),
            })
        }
    }

    pub fn set_block(&mut self, device: &Device, values: &ViewBlock) {
        self.block.fill(device, glow::UNIFORM_BUFFER, bytemuck::bytes_of(values));
    }

    pub fn bind_block(&self, gl: &glow::Context) {
        // SAFETY: takes no pointers.
        unsafe { gl.bind_buffer_base(glow::UNIFORM_BUFFER, VIEW_BLOCK, Some(self.block.buffer)) };
    }

    /// Draws into the bound framebuffer. What is not yet resident is left out.
    pub fn draw(
        &mut self,
        device: &Device,
        state: &mut StateCache,
        list: &DisplayList,
        stock: Stock,
        part: Part,
        counts: &mut DrawCounts,
    ) -> Result<(), RenderError> {
        let gl = &device.gl;
        self.bind_block(gl);
        // For the blended part these are filled again, since another face may have come between.
        self.instances.prepare(device, list)?;
        self.group_runs(list, stock, part);
        self.references.fill(device, glow::ARRAY_BUFFER, bytemuck::cast_slice(list.references()));
        if !list.instance_data.is_empty() {
            self.instance_data.fill(device, glow::ARRAY_BUFFER, bytemuck::cast_slice(&list.instance_data));
        }
        if device.capabilities.supports_multi_draw {
            self.indirect.fill(device, glow::DRAW_INDIRECT_BUFFER, bytemuck::cast_slice(&self.commands));
        }
        let (opaque, rest) =
            self.calls.split_at(self.calls.partition_point(|call| call.0.class == DrawClass::Opaque));
        let cover = |state: &mut StateCache, class: DrawClass, program: glow::Program| {
            state.class(class, Features::UNLIT);
            state.depth_test(class == DrawClass::Opaque);
            state.program(program);
            state.faces(true, false);
            self.sky.draw_as_set(gl);
            1
        };
        counts.draw_calls += self.issue(device, state, opaque, list, stock)?;
        // After the opaque objects, so that only uncovered pixels are shaded.
        if list.background.is_none() && matches!(part, Part::All | Part::Solid) {
            counts.draw_calls += cover(state, DrawClass::Opaque, stock.resident.built_in.sky);
        }
        counts.draw_calls += self.issue(device, state, rest, list, stock)?;
        if list.has_pattern && matches!(part, Part::All | Part::Blended) {
            counts.draw_calls += cover(state, DrawClass::Blended, stock.resident.built_in.pattern);
        }
        Ok(())
    }

    fn group_runs(&mut self, list: &DisplayList, stock: Stock, part: Part) {
        self.commands.clear();
        self.calls.clear();
        for run in &list.runs {
            let streamed;
            let mesh = match stock.resident.meshes.get(&run.mesh) {
                Some(mesh) => mesh,
                None => {
                    let Some(frame) = stock.mesh(run.mesh) else { continue };
                    streamed = frame;
                    &streamed
                }
            };
            let Run { material, class, mirrored, first_data, .. } = *run;
            // A placeholder does not bend.
            let is_rigid = run.features.has(Features::DEFORMED) && mesh.buffers.deformation.is_none();
            let features = if is_rigid { run.features.without(Features::DEFORMED) } else { run.features };
            let features = match part {
                Part::All => Some(features),
                Part::Solid | Part::Blended => {
                    Some(features).filter(|_| (class == DrawClass::Blended) == (part == Part::Blended))
                }
                Part::Casters => as_caster(features).filter(|_| mesh.topology == Topology::Triangles),
            };
            let Some(features) = features else { continue };
            // There can be thousands of runs, so nothing large is copied or compared for each.
            let joins = |last: &Shared| {
                (last.material, last.buffers.vertices, last.buffers.indices)
                    == (material, mesh.buffers.vertices, mesh.buffers.indices)
                    && (last.topology, last.features, last.class, last.mirrored)
                        == (mesh.topology, features, class, mirrored)
                    && last.first_data.or(first_data).is_none()
            };
            let place = self.commands.len();
            match self.calls.last_mut() {
                Some((last, commands)) if joins(last) => commands.end += 1,
                _ => {
                    let (buffers, topology) = (mesh.buffers, mesh.topology);
                    self.calls.push((
                        Shared { material, buffers, topology, features, class, mirrored, first_data },
                        place..place + 1,
                    ));
                }
            }
            self.commands.push(Command {
                index_count: mesh.index_count,
                instance_count: run.count,
                first_index: mesh.first_index,
                base_vertex: 0,
                first_instance: run.first,
            });
        }
    }

    /// Returns how many GL draw calls it made.
    fn issue(
        &self,
        device: &Device,
        state: &mut StateCache,
        calls: &[(Shared, Range<usize>)],
        list: &DisplayList,
        stock: Stock,
    ) -> Result<u32, RenderError> {
        let (gl, view_is_mirrored) = (&device.gl, list.view.is_mirrored());
        let (mut made, mut throttle) = (0, Throttle::default());
        // SAFETY: takes no pointers.
        unsafe { gl.bind_vertex_array(Some(self.vertex_array)) };
        state.forget_buffers();
        for (shared, commands) in calls {
            let Some(material) = stock.resident.materials.get(&shared.material) else { continue };
            let features =
                if list.ambience.is_clear() { in_clear_air(shared.features) } else { shared.features };
            let Some(()) = state.material(device, material, features, stock) else { continue };
            // A volume is drawn by its back faces, so that the eye can enter it, and finds its own depth.
            let is_volume = shared.features.has(Features::VOLUME);
            state.class(shared.class, shared.features);
            state.depth_test(!is_volume);
            state.faces(
                material.double_sided && !is_volume || list.view.is_parallel,
                shared.mirrored ^ view_is_mirrored ^ is_volume,
            );
            state.buffers(shared.buffers);
            let indices = |it: &Command| u64::from(it.index_count) * u64::from(it.instance_count);
            throttle.before(device, || self.commands[commands.clone()].iter().map(indices).sum())?;
            let mode = match shared.topology {
                Topology::Points => glow::POINTS,
                Topology::Lines => glow::LINES,
                _ => glow::TRIANGLES,
            };
            if let Some(first_data) = shared.first_data {
                self.draw_with_data(gl, mode, self.commands[commands.start], first_data);
                made += 1;
                continue;
            }
            // SAFETY: offsets point into the bound buffers. A mesh's indices were checked against
            // its vertices when it was added, and each run lies within the list's references.
            unsafe {
                if features.has(Features::CUSTOM) {
                    gl.vertex_attrib_4_f32(DATA_LOCATION, 0.0, 0.0, 0.0, 0.0);
                }
                if let Some(multi_draw) = device.multi_draw_elements_indirect {
                    let offset = std::ptr::without_provenance(commands.start * size_of::<Command>());
                    multi_draw(mode, glow::UNSIGNED_INT, offset, commands.len() as i32, 0);
                    made += 1;
                    continue;
                }
                gl.bind_buffer(glow::ARRAY_BUFFER, Some(self.references.buffer));
                for command in &self.commands[commands.clone()] {
                    let [count, instances, first_index, _, first] = bytemuck::cast::<_, [i32; 5]>(*command);
                    gl.vertex_attrib_pointer_i32(REFERENCE_LOCATION, 1, glow::UNSIGNED_INT, 4, first * 4);
                    gl.draw_elements_instanced(mode, count, glow::UNSIGNED_INT, first_index * 4, instances);
                    made += 1;
                }
            }
        }
        throttle.end(device)?;
        Ok(made)
    }

    /// A run's references and its data start at different places, which one base instance cannot express.
    fn draw_with_data(&self, gl: &glow::Context, mode: u32, command: Command, first_data: u32) {
        let [count, instances, first_index, _, first] = bytemuck::cast::<_, [i32; 5]>(command);
        // SAFETY: as for any run, and the run also lies within the list's instance data.
        unsafe {
            gl.bind_buffer(glow::ARRAY_BUFFER, Some(self.instance_data.buffer));
            gl.vertex_attrib_pointer_f32(DATA_LOCATION, 4, glow::FLOAT, false, 16, first_data as i32 * 16);
            gl.enable_vertex_attrib_array(DATA_LOCATION);
            gl.bind_buffer(glow::ARRAY_BUFFER, Some(self.references.buffer));
            gl.vertex_attrib_pointer_i32(REFERENCE_LOCATION, 1, glow::UNSIGNED_INT, 4, first * 4);
            gl.draw_elements_instanced(mode, count, glow::UNSIGNED_INT, first_index * 4, instances);
            gl.vertex_attrib_pointer_i32(REFERENCE_LOCATION, 1, glow::UNSIGNED_INT, 4, 0);
            gl.disable_vertex_attrib_array(DATA_LOCATION);
        }
    }
}
