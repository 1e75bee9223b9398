//! The state cache: a GL call is made only when it changes something.

use std::mem::offset_of;

use eyepoint_scenegraph::{DrawClass, Features, Vertex};
use glow::HasContext;

use super::stock::Stock;
use crate::material_shader::MOST_SAMPLERS;
use crate::program::{MATERIAL_BLOCK, VALUES_BLOCK, unit};
use crate::resident::{Buffers, GpuMaterial, GpuMesh};
use crate::texture::GpuTexture;
use crate::variants::{Air, Variant};
use crate::{Device, RenderError};

/// By location: components, type and offset. Integers are normalised.
const ATTRIBUTES: [(i32, u32, usize); 5] = [
    (3, glow::FLOAT, offset_of!(Vertex, position)),
    (4, glow::SHORT, offset_of!(Vertex, normal)),
    (4, glow::BYTE, offset_of!(Vertex, tangent)),
    (4, glow::FLOAT, offset_of!(Vertex, uvs)),
    (4, glow::UNSIGNED_SHORT, offset_of!(Vertex, color)),
];

/// Of `a_map_is_reduced` in `place.glsl`. It has no array: unlike a uniform, its value belongs to the context.
const MAP_IS_REDUCED_LOCATION: u32 = 6;

const UNITS: usize = unit::CUSTOM as usize + MOST_SAMPLERS;

/// It starts each pass knowing nothing. That also binds every shared object afresh in each frame,
/// which GL requires before a context may see another's changes to it.
pub(super) struct StateCache<'a> {
    gl: &'a glow::Context,
    depth_is_reversed: bool,
    is_hdr: bool,
    class: Option<DrawClass>,
    blend_factors: Option<[u32; 3]>,
    program: Option<glow::Program>,
    block: Option<(glow::Buffer, i32)>,
    depth_test: Option<bool>,
    textures: [Option<glow::Texture>; UNITS],
    samplers: [Option<Option<glow::Sampler>>; UNITS],
    map_is_reduced: Option<bool>,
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

/// Whether colours are encoded as they are written to an sRGB target. GLES always encodes.
pub(crate) fn encode_srgb(device: &Device, on: bool) {
    if !device.capabilities.is_embedded {
        set(&device.gl, glow::FRAMEBUFFER_SRGB, on);
    }
}

/// Covers the viewport: with the one triangle of `cover.glsl`, or with a mesh.
pub(crate) struct Cover(glow::VertexArray, glow::VertexArray);

impl Cover {
    pub fn new(device: &Device) -> Result<Self, RenderError> {
        // SAFETY: takes no pointers.
        unsafe {
            let for_meshes = device.gl.create_vertex_array()?;
            device.gl.bind_vertex_array(Some(for_meshes));
            (0..ATTRIBUTES.len() as u32).for_each(|location| device.gl.enable_vertex_attrib_array(location));
            Ok(Self(device.gl.create_vertex_array()?, for_meshes))
        }
    }

    pub(super) fn draw_mesh(&self, state: &mut StateCache, gl: &glow::Context, mesh: GpuMesh) {
        // SAFETY: the mesh's indices were checked against its vertices when it was added.
        unsafe {
            gl.bind_vertex_array(Some(self.1));
            state.forget_buffers();
            state.buffers(mesh.buffers);
            gl.draw_elements(
                glow::TRIANGLES,
                mesh.index_count as i32,
                glow::UNSIGNED_INT,
                mesh.first_index as i32 * 4,
            );
        }
    }

    /// Replaces every pixel, with the program in use.
    pub fn draw(&self, gl: &glow::Context) {
        self.draw_nth(gl, 0);
    }

    /// Likewise, with vertices numbered as those of the `nth` triangle.
    pub fn draw_nth(&self, gl: &glow::Context, nth: u32) {
        [glow::BLEND, glow::DEPTH_TEST, glow::CULL_FACE]
            .into_iter()
            .for_each(|capability| set(gl, capability, false));
        self.bind(gl);
        // SAFETY: the shader reads no attributes.
        unsafe { gl.draw_arrays(glow::TRIANGLES, 3 * nth as i32, 3) };
    }

    /// Binds a vertex array that has no attributes.
    pub fn bind(&self, gl: &glow::Context) {
        // SAFETY: takes no pointers.
        unsafe { gl.bind_vertex_array(Some(self.0)) };
    }
}

fn differs<T: PartialEq>(known: &mut Option<T>, wanted: T, changes: &mut u32) -> bool {
    let differs = known.as_ref() != Some(&wanted);
    *known = Some(wanted);
    *changes += u32::from(differs);
    differs
}

impl<'a> StateCache<'a> {
    pub fn new(gl: &'a glow::Context, depth_is_reversed: bool, is_hdr: bool) -> Self {
        Self {
            gl,
            depth_is_reversed,
            is_hdr,
            class: None,
            blend_factors: None,
            program: None,
            block: None,
            depth_test: None,
            textures: Default::default(),
            samplers: Default::default(),
            map_is_reduced: None,
            double_sided: None,
            clockwise: None,
            buffers: None,
            changes: 0,
        }
    }

    /// In floats, alpha is the share of a pixel that is tone-mapped, and what is unlit lessens that.
    pub fn class(&mut self, class: DrawClass, features: Features) {
        let factors @ [behind, own_alpha, alpha_behind] = if features.has(Features::ADDITIVE) {
            [glow::ONE, glow::ZERO, glow::ONE]
        } else {
            let is_exact = features.has(Features::UNLIT) && self.is_hdr;
            [
                glow::ONE_MINUS_SRC_ALPHA,
                if is_exact { glow::ZERO } else { glow::ONE },
                glow::ONE_MINUS_SRC_ALPHA,
            ]
        };
        if class != DrawClass::Opaque && differs(&mut self.blend_factors, factors, &mut self.changes) {
            // SAFETY: takes no pointers.
            unsafe { self.gl.blend_func_separate(glow::SRC_ALPHA, behind, own_alpha, alpha_behind) };
        }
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

    pub fn depth_test(&mut self, on: bool) {
        if differs(&mut self.depth_test, on, &mut self.changes) {
            set(self.gl, glow::DEPTH_TEST, on);
        }
    }

    fn texture(&mut self, unit: u32, texture: GpuTexture) {
        if differs(&mut self.textures[unit as usize], texture.name, &mut self.changes) {
            texture.bind(self.gl, unit);
        }
    }

    /// `None` if something that it needs is not there yet.
    pub fn material(
        &mut self,
        device: &Device,
        material: &GpuMaterial,
        (features, air): (Features, Air),
        stock: Stock,
    ) -> Option<()> {
        let custom = material.custom.as_deref();
        self.program(*stock.resident.surfaces.get(&Variant {
            shader: custom.and_then(|it| it.shader),
            features,
            air,
        })?);
        let maps = if features.has(Features::CASTER) { 1 } else { Features::MAPS };
        let maps = (0..).zip(&material.maps[..maps]).filter_map(|(unit, map)| Some((unit, map.as_ref()?)));
        for (unit, &(id, sampler)) in maps.chain((unit::CUSTOM..).zip(custom.map_or(&[][..], |it| &it.maps)))
        {
            let texture = stock.texture(id).filter(|texture| texture.target == glow::TEXTURE_2D)?;
            self.texture(unit, texture);
            if unit == 0
                && features.has(Features::COVERAGE)
                && differs(&mut self.map_is_reduced, texture.is_reduced, &mut self.changes)
            {
                // SAFETY: takes no pointers.
                unsafe { self.gl.vertex_attrib_1_f32(MAP_IS_REDUCED_LOCATION, texture.is_reduced.into()) };
            }
            let sampler = Some(sampler).filter(|_| device.can_filter(texture.format));
            if differs(&mut self.samplers[unit as usize], sampler, &mut self.changes) {
                // SAFETY: takes no pointers.
                unsafe { self.gl.bind_sampler(unit, sampler) };
            }
        }
        if let Some(field) = material.field {
            self.texture(unit::FIELD, stock.texture(field)?);
            if features.has(Features::PAGED) {
                self.texture(unit::PAGE_TABLE, *stock.resident.page_tables.get(&field)?);
            }
        }
        self.block(material);
        Some(())
    }

    pub fn block(&mut self, material: &GpuMaterial) {
        if differs(&mut self.block, material.block, &mut self.changes) {
            let ((buffer, offset), size) = (material.block, material.block_bytes);
            // SAFETY: takes no pointers, and the held table keeps the buffer alive.
            unsafe {
                self.gl.bind_buffer_range(glow::UNIFORM_BUFFER, MATERIAL_BLOCK, Some(buffer), offset, size);
                if let Some(values) = material.custom.as_ref().and_then(|it| it.values) {
                    self.gl.bind_buffer_base(glow::UNIFORM_BUFFER, VALUES_BLOCK, Some(values));
                }
            }
        }
    }

    /// Call it after binding another vertex array, which has buffers of its own.
    pub fn forget_buffers(&mut self) {
        self.buffers = None;
    }

    pub fn buffers(&mut self, buffers: Buffers) {
        if differs(&mut self.buffers, buffers, &mut self.changes) {
            buffers.deformation_texture().inspect(|&texture| self.texture(unit::DEFORMATION, texture));
            // SAFETY: the offsets point into the bound buffer, which holds `Vertex` records.
            unsafe {
                self.gl.bind_buffer(glow::ELEMENT_ARRAY_BUFFER, Some(buffers.indices));
                self.gl.bind_buffer(glow::ARRAY_BUFFER, Some(buffers.vertices));
                for (location, (size, scalar, offset)) in (0..).zip(ATTRIBUTES) {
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
