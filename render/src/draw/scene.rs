//! The scene pass: executes one display list.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use eyepoint_scenegraph::{AssetId, DisplayList, DrawClass, Sky};
use glow::HasContext;

use super::DrawCounts;
use super::instances::Instances;
use super::state::{StateCache, set};
use crate::resident::Buffers;
use crate::{Device, Fence, RenderError, Resident};

const REFERENCE_LOCATION: u32 = 5;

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
#[derive(Clone, Copy, PartialEq)]
struct Shared {
    material: AssetId,
    buffers: Buffers,
    mode: u32,
    class: DrawClass,
    mirrored: bool,
}

/// A buffer that is filled anew in each frame. Draw has waited for the last frame's fence, so the
/// driver need neither stall nor find new memory.
struct Refilled {
    buffer: glow::Buffer,
    capacity: usize,
}

impl Refilled {
    /// Leaves it bound.
    fn fill(&mut self, gl: &glow::Context, target: u32, bytes: &[u8]) {
        // SAFETY: the slice is copied before the call returns.
        unsafe {
            gl.bind_buffer(target, Some(self.buffer));
            if bytes.len() > self.capacity {
                self.capacity = bytes.len() * 3 / 2;
                gl.buffer_data_size(target, self.capacity as i32, glow::DYNAMIC_DRAW);
            }
            if !bytes.is_empty() {
                gl.buffer_sub_data_u8_slice(target, 0, bytes);
            }
        }
    }
}

/// llvmpipe keeps every triangle in memory until it is rasterised, which for a large frame is more
/// than the whole scene takes. This lets it get at most two slices behind. A GPU is left alone.
#[derive(Default)]
struct Throttle {
    indices: u64,
    behind: Option<Fence>,
}

impl Throttle {
    const SLICE_INDICES: u64 = 50_000;

    fn before(&mut self, device: &Device, commands: &[Command]) -> Result<(), RenderError> {
        if device.capabilities.is_software {
            if self.indices > Self::SLICE_INDICES {
                self.indices = 0;
                self.behind.replace(device.fence()?).map_or(Ok(()), |fence| device.wait(fence))?;
            }
            self.indices += commands
                .iter()
                .map(|it| u64::from(it.index_count) * u64::from(it.instance_count))
                .sum::<u64>();
        }
        Ok(())
    }

    fn end(self, device: &Device) -> Result<(), RenderError> {
        self.behind.map_or(Ok(()), |fence| device.wait(fence))
    }
}

pub(super) struct ScenePass {
    instances: Instances,
    vertex_array: glow::VertexArray,
    /// Has no attributes.
    sky_vertex_array: glow::VertexArray,
    references: Refilled,
    indirect: Refilled,
    commands: Vec<Command>,
    calls: Vec<(Shared, Range<usize>)>,
}

impl ScenePass {
    pub fn new(device: &Device) -> Result<Self, RenderError> {
        let gl = &device.gl;
        // SAFETY: the attribute points into the buffer bound just before it.
        unsafe {
            let (vertex_array, references) = (gl.create_vertex_array()?, gl.create_buffer()?);
            gl.bind_vertex_array(Some(vertex_array));
            (0..=REFERENCE_LOCATION).for_each(|location| gl.enable_vertex_attrib_array(location));
            gl.bind_buffer(glow::ARRAY_BUFFER, Some(references));
            gl.vertex_attrib_pointer_i32(REFERENCE_LOCATION, 1, glow::UNSIGNED_INT, 4, 0);
            gl.vertex_attrib_divisor(REFERENCE_LOCATION, 1);
            Ok(Self {
                instances: Instances::new(),
                vertex_array,
                sky_vertex_array: gl.create_vertex_array()?,
                references: Refilled { buffer: references, capacity: 0 },
                indirect: Refilled { buffer: gl.create_buffer()?, capacity: 0 },
                commands: Vec::new(),
                calls: Vec::new(),
            })
        }
    }

    /// Draws into the bound framebuffer. What is not yet resident is left out.
    pub fn draw(
        &mut self,
        device: &Device,
        list: &DisplayList,
        resident: &Resident,
    ) -> Result<DrawCounts, RenderError> {
        self.instances.prepare(device, list)?;
        self.group_runs(list, resident);
        let gl = &device.gl;
        self.references.fill(gl, glow::ARRAY_BUFFER, bytemuck::cast_slice(list.references()));
        if device.capabilities.supports_multi_draw {
            self.indirect.fill(gl, glow::DRAW_INDIRECT_BUFFER, bytemuck::cast_slice(&self.commands));
        }
        set(gl, glow::DEPTH_TEST, true);
        let mut state = StateCache::new(gl, device.capabilities.supports_clip_control);
        let (opaque, rest) =
            self.calls.split_at(self.calls.partition_point(|call| call.0.class == DrawClass::Opaque));
        let mut draw_calls = self.issue(device, &mut state, opaque, list, resident)?;
        // After the opaque objects, so that only uncovered pixels are shaded.
        if list.environment.sky == Sky::Clear {
            state.class(DrawClass::Opaque);
            state.program(resident.built_in.sky);
            state.faces(true, false);
            // SAFETY: the shader reads no attributes.
            unsafe {
                gl.bind_vertex_array(Some(self.sky_vertex_array));
                gl.draw_arrays(glow::TRIANGLES, 0, 3);
            }
            draw_calls += 1;
        }
        draw_calls += self.issue(device, &mut state, rest, list, resident)?;
        Ok(DrawCounts { draw_calls, state_changes: state.changes })
    }

    fn group_runs(&mut self, list: &DisplayList, resident: &Resident) {
        self.commands.clear();
        self.calls.clear();
        for run in &list.runs {
            let Some(mesh) = resident.meshes.get(&run.mesh) else { continue };
            let (material, class, mirrored) = (run.material, run.class, run.mirrored);
            let shared = Shared { material, buffers: mesh.buffers, mode: mesh.mode, class, mirrored };
            let place = self.commands.len();
            match self.calls.last_mut() {
                Some((last, commands)) if *last == shared => commands.end += 1,
                _ => self.calls.push((shared, place..place + 1)),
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
        resident: &Resident,
    ) -> Result<u32, RenderError> {
        let (gl, view_is_mirrored) = (&device.gl, list.view.is_mirrored());
        let (mut made, mut throttle) = (0, Throttle::default());
        // SAFETY: takes no pointers.
        unsafe { gl.bind_vertex_array(Some(self.vertex_array)) };
        for (shared, commands) in calls {
            let Some(material) = resident.materials.get(&shared.material) else { continue };
            state.class(shared.class);
            state.material(material);
            state.faces(material.double_sided, shared.mirrored != view_is_mirrored);
            state.buffers(shared.buffers);
            throttle.before(device, &self.commands[commands.clone()])?;
            // SAFETY: offsets point into the bound buffers. A mesh's indices were checked against
            // its vertices when it was added, and each run lies within the list's references.
            unsafe {
                if let Some(multi_draw) = device.multi_draw_elements_indirect {
                    let offset = std::ptr::without_provenance(commands.start * size_of::<Command>());
                    multi_draw(shared.mode, glow::UNSIGNED_INT, offset, commands.len() as i32, 0);
                    made += 1;
                    continue;
                }
                gl.bind_buffer(glow::ARRAY_BUFFER, Some(self.references.buffer));
                for command in &self.commands[commands.clone()] {
                    let [count, instances, first_index, _, first] = bytemuck::cast::<_, [i32; 5]>(*command);
                    gl.vertex_attrib_pointer_i32(REFERENCE_LOCATION, 1, glow::UNSIGNED_INT, 4, first * 4);
                    gl.draw_elements_instanced(
                        shared.mode,
                        count,
                        glow::UNSIGNED_INT,
                        first_index * 4,
                        instances,
                    );
                    made += 1;
                }
            }
        }
        throttle.end(device)?;
        Ok(made)
    }
}
