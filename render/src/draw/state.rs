//! The state cache: a GL call is made only when it changes something.

use eyepoint_scenegraph::{DrawClass, Features};
use glow::HasContext;

use crate::program::MATERIAL_BLOCK;
use crate::resident::{Buffers, GpuMaterial};
use crate::upload::{MaterialBlock, Vertex};

/// It starts each pass knowing nothing. That also binds every shared object afresh in each frame,
/// which GL requires before a context may see another's changes to it.
pub(super) struct StateCache<'a> {
    gl: &'a glow::Context,
    depth_is_reversed: bool,
    class: Option<DrawClass>,
    program: Option<glow::Program>,
    block: Option<(glow::Buffer, i32)>,
    textures: [Option<glow::Texture>; Features::MAPS],
    samplers: [Option<glow::Sampler>; Features::MAPS],
    double_sided: Option<bool>,
    clockwise: Option<bool>,
    buffers: Option<Buffers>,
    pub changes: u32,
}

/// Switches a GL capability.
pub(super) fn set(gl: &glow::Context, capability: u32, on: bool) {
    // SAFETY: takes no pointers.
    unsafe { if on { gl.enable(capability) } else { gl.disable(capability) } }
}

fn differs<T: PartialEq>(known: &mut Option<T>, wanted: T, changes: &mut u32) -> bool {
    let differs = known.as_ref() != Some(&wanted);
    *known = Some(wanted);
    *changes += u32::from(differs);
    differs
}

impl<'a> StateCache<'a> {
    pub fn new(gl: &'a glow::Context, depth_is_reversed: bool) -> Self {
        Self {
            gl,
            depth_is_reversed,
            class: None,
            program: None,
            block: None,
            textures: Default::default(),
            samplers: Default::default(),
            double_sided: None,
            clockwise: None,
            buffers: None,
            changes: 0,
        }
    }

    pub fn class(&mut self, class: DrawClass) {
        if differs(&mut self.class, class, &mut self.changes) {
            set(self.gl, glow::BLEND, class != DrawClass::Opaque);
            // With logarithmic depth the shader applies the slope term itself.
            set(self.gl, glow::POLYGON_OFFSET_FILL, class == DrawClass::Decal && self.depth_is_reversed);
            // SAFETY: takes no pointers.
            unsafe { self.gl.depth_mask(class == DrawClass::Opaque) };
        }
    }

    pub fn program(&mut self, program: glow::Program) {
        if differs(&mut self.program, program, &mut self.changes) {
            // SAFETY: takes no pointers.
            unsafe { self.gl.use_program(Some(program)) };
        }
    }

    pub fn faces(&mut self, double_sided: bool, clockwise: bool) {
        if differs(&mut self.double_sided, double_sided, &mut self.changes) {
            set(self.gl, glow::CULL_FACE, !double_sided);
        }
        if differs(&mut self.clockwise, clockwise, &mut self.changes) {
            // SAFETY: takes no pointers.
            unsafe { self.gl.front_face(if clockwise { glow::CW } else { glow::CCW }) };
        }
    }

    pub fn material(&mut self, material: &GpuMaterial) {
        self.program(material.program);
        // SAFETY: takes no pointers, and the held table keeps these objects alive.
        unsafe {
            if differs(&mut self.block, material.block, &mut self.changes) {
                let ((buffer, offset), size) = (material.block, size_of::<MaterialBlock>() as i32);
                self.gl.bind_buffer_range(glow::UNIFORM_BUFFER, MATERIAL_BLOCK, Some(buffer), offset, size);
            }
            for (unit, map) in material.maps.iter().enumerate() {
                let Some((texture, sampler)) = *map else { continue };
                if differs(&mut self.textures[unit], texture, &mut self.changes) {
                    self.gl.active_texture(glow::TEXTURE0 + unit as u32);
                    self.gl.bind_texture(glow::TEXTURE_2D, Some(texture));
                }
                if differs(&mut self.samplers[unit], sampler, &mut self.changes) {
                    self.gl.bind_sampler(unit as u32, Some(sampler));
                }
            }
        }
    }

    pub fn buffers(&mut self, buffers: Buffers) {
        if differs(&mut self.buffers, buffers, &mut self.changes) {
            // SAFETY: the offsets point into the bound buffer, which holds `Vertex` records.
            unsafe {
                self.gl.bind_buffer(glow::ELEMENT_ARRAY_BUFFER, Some(buffers.indices));
                self.gl.bind_buffer(glow::ARRAY_BUFFER, Some(buffers.vertices));
                for (location, (size, scalar, offset)) in (0..).zip(Vertex::ATTRIBUTES) {
                    let stride = size_of::<Vertex>() as i32;
                    self.gl.vertex_attrib_pointer_f32(
                        location,
                        size,
                        scalar,
                        scalar != glow::FLOAT,
                        stride,
                        offset as i32,
                    );
                }
            }
        }
    }
}
