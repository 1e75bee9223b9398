//! Compiles the built-in shaders.
//!
//! Programs are shared between contexts, and so are their plain uniforms. All values therefore
//! come from uniform blocks, whose bindings belong to each context.

use eyepoint_scenegraph::Features;
use glow::HasContext;

use crate::{Device, RenderError};

pub(crate) const VIEW_BLOCK: u32 = 0;
pub(crate) const MATERIAL_BLOCK: u32 = 1;

/// Texture units. A material's maps take the first five.
pub(crate) mod unit {
    pub const STILLS: u32 = 5;
    pub const MOVERS: u32 = 6;
    pub const PAGE_ROWS: u32 = 7;
    pub const GLYPHS: u32 = 8;
    /// No shader reads it, so textures can be made and filled here.
    pub const SCRATCH: u32 = 9;
}

/// In the order of the units.
const SAMPLERS: [&str; 9] = [
    "base_color_map",
    "metallic_roughness_map",
    "normal_map",
    "occlusion_map",
    "emissive_map",
    "stills",
    "movers",
    "page_rows",
    "glyphs",
];

#[derive(Clone, Copy, Debug)]
pub(crate) enum Shader {
    Surface(Features),
    Sky,
    Overlay,
}

pub(crate) fn compile(device: &Device, shader: Shader) -> Result<glow::Program, RenderError> {
    puffin::profile_scope!("compile shader");
    let (body, mut symbols) = match shader {
        Shader::Surface(features) => (include_str!("shaders/surface.glsl"), features.names().collect()),
        Shader::Sky => (include_str!("shaders/sky.glsl"), Vec::new()),
        Shader::Overlay => (include_str!("shaders/overlay.glsl"), Vec::new()),
    };
    if !device.capabilities.supports_clip_control {
        symbols.push("LOG_DEPTH");
    }
    let version = if device.capabilities.is_embedded { "300 es" } else { "330 core" };
    let defines: String = symbols.iter().map(|symbol| format!("#define {symbol}\n")).collect();
    let common = include_str!("shaders/view.glsl");
    let gl = &device.gl;
    // SAFETY: every name used here is made here.
    unsafe {
        let program = gl.create_program()?;
        let mut log = String::new();
        for (kind, stage) in [(glow::VERTEX_SHADER, "VERTEX"), (glow::FRAGMENT_SHADER, "FRAGMENT")] {
            let object = gl.create_shader(kind)?;
            gl.shader_source(
                object,
                &format!("#version {version}\n#define {stage}\n{defines}{common}\n#line 1\n{body}"),
            );
            gl.compile_shader(object);
            log += &gl.get_shader_info_log(object);
            gl.attach_shader(program, object);
            gl.delete_shader(object);
        }
        gl.link_program(program);
        if !gl.get_program_link_status(program) {
            log += &gl.get_program_info_log(program);
            return Err(
                format!("{} refused the shader {shader:?}: {log}", device.capabilities.renderer).into()
            );
        }
        for (name, binding) in [("View", VIEW_BLOCK), ("Material", MATERIAL_BLOCK)] {
            if let Some(block) = gl.get_uniform_block_index(program, name) {
                gl.uniform_block_binding(program, block, binding);
            }
        }
        gl.use_program(Some(program));
        for (unit, name) in (0..).zip(SAMPLERS) {
            gl.uniform_1_i32(gl.get_uniform_location(program, name).as_ref(), unit);
        }
        gl.use_program(None);
        Ok(program)
    }
}
