//! Users' shaders: compiling them, wording their errors, and giving them their values.

use std::sync::Arc;

use eyepoint_scenegraph::{ShaderText, Uniform, parts_of};
use glow::HasContext;
use rustc_hash::FxHashSet;

use crate::Device;
use crate::program::link;

const MOST_BYTES: usize = 1 << 20;
/// GL promises this many to a fragment shader.
const MOST_SAMPLERS: usize = 16;

/// Our own part of the fragment shader. It comes first, so that no mistake in the user's can reach it.
const PROLOGUE: &str = "
uniform vec2 size_px;
uniform bool eyepoint_rows_rise;
layout(location = 0) out vec4 eyepoint_color;
ivec2 pixel;
vec4 shade(vec2 uv);
void main() {
    vec2 eyepoint_at = vec2(gl_FragCoord.x, eyepoint_rows_rise ? size_px.y - gl_FragCoord.y : gl_FragCoord.y);
    pixel = ivec2(eyepoint_at);
    eyepoint_color = shade(eyepoint_at / size_px);
}
#line 1
";

#[derive(Debug)]
pub(crate) struct Declared {
    pub name: String,
    pub kind: u32,
    location: glow::UniformLocation,
}

/// Plain uniforms belong to the program, so each window has a copy of its own.
#[derive(Debug)]
pub(crate) struct UserProgram {
    pub name: String,
    /// Whether it may leave a pixel as it was.
    pub discards: bool,
    pub by_window: Vec<(glow::Program, Vec<Declared>)>,
}

impl UserProgram {
    pub fn new(device: &Device, text: &ShaderText, windows: usize) -> Result<Self, String> {
        let name = &text.name;
        let source = plain_source(text)?;
        let copy = |_| {
            let program = link(device, include_str!("shaders/cover.glsl"), &format!("{PROLOGUE}{source}"));
            let program = program.map_err(|log| reword(name, &log))?;
            Ok((program, declarations(device, program).map_err(|why| format!("{name}: {why}"))?))
        };
        let discards =
            source.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').any(|word| word == "discard");
        Ok(Self {
            name: name.clone(),
            discards,
            by_window: (0..windows).map(copy).collect::<Result<_, String>>()?,
        })
    }
}

/// The text as any driver takes it, with its lines where they were.
pub(crate) fn plain_source(text: &ShaderText) -> Result<String, String> {
    let name = &text.name;
    if text.source.len() > MOST_BYTES {
        return Err(format!("{name}: the shader is over the limit of 1 MiB; put its data in a texture"));
    }
    let is_version = |line: &&str| line.trim_start().starts_with("#version");
    let lines = text
        .source
        .trim_start_matches('\u{feff}')
        .lines()
        .map(|line| if is_version(&line) { "" } else { line });
    // Some drivers refuse other characters even in comments, and a NUL would end the source.
    Ok(lines
        .flat_map(|line| line.chars().chain(['\n']))
        .map(|it| if it.is_ascii() && it != '\0' { it } else { '?' })
        .collect())
}

/// How many numbers a uniform of this type takes, or 0 for a sampler.
fn width(kind: u32) -> Option<usize> {
    Some(match kind {
        glow::SAMPLER_2D | glow::SAMPLER_3D => 0,
        glow::FLOAT | glow::INT | glow::UNSIGNED_INT | glow::BOOL => 1,
        glow::FLOAT_VEC2 | glow::INT_VEC2 => 2,
        glow::FLOAT_VEC3 | glow::INT_VEC3 => 3,
        glow::FLOAT_VEC4 | glow::INT_VEC4 => 4,
        glow::FLOAT_MAT3 => 9,
        glow::FLOAT_MAT4 => 16,
        _ => return None,
    })
}

/// The uniforms that a program uses, with each sampler bound to the unit of its place among them.
fn declarations(device: &Device, program: glow::Program) -> Result<Vec<Declared>, String> {
    let (gl, mut all, mut samplers) = (&device.gl, Vec::new(), 0);
    // SAFETY: takes no pointers.
    unsafe {
        gl.use_program(Some(program));
        for found in (0..gl.get_active_uniforms(program)).filter_map(|at| gl.get_active_uniform(program, at))
        {
            let location =
                gl.get_uniform_location(program, &found.name).filter(|_| !found.name.contains('['));
            let (Some(location), Some(width)) = (location, width(found.utype)) else {
                let name = found.name;
                return Err(format!(
                    "a pass cannot set `{name}`; use single numbers, vectors, matrices and samplers"
                ));
            };
            if width == 0 {
                gl.uniform_1_i32(Some(&location), samplers as i32);
                samplers += 1;
            }
            all.push(Declared { name: found.name, kind: found.utype, location });
        }
        gl.use_program(None);
    }
    if samplers > MOST_SAMPLERS {
        Err(format!("it has over {MOST_SAMPLERS} samplers; divide it"))
    } else {
        Ok(all)
    }
}

impl Declared {
    pub fn is_sampler(&self) -> bool {
        width(self.kind) == Some(0)
    }

    /// Sets it in the program that is in use.
    pub fn set(
        &self,
        gl: &glow::Context,
        values: &[(Arc<str>, Uniform)],
        built_in: [(&str, Uniform); 2],
    ) -> Result<(), String> {
        let name = &self.name;
        let mut given =
            built_in.iter().map(|it| (it.0, &it.1)).chain(values.iter().map(|it| (&*it.0, &it.1)));
        let (_, value) = (given.find(|it| it.0 == name))
            .ok_or_else(|| format!("its pass gives no value for `{name}`; add `.with(\"{name}\", …)`"))?;
        let (parts, wanted) = (parts_of(value), width(self.kind).unwrap_or(0));
        if parts.len() != wanted {
            return Err(format!("`{name}` takes {wanted} numbers, but its pass gives {}", parts.len()));
        }
        let (at, part) = (Some(&self.location), |place: usize| parts.get(place).copied().unwrap_or(0.0));
        let floats: [f32; 16] = std::array::from_fn(|place| part(place) as f32);
        let [x, y, z, w] = std::array::from_fn(|place| part(place) as i32);
        // SAFETY: each slice is one value of the uniform's type.
        unsafe {
            match self.kind {
                glow::FLOAT => gl.uniform_1_f32(at, floats[0]),
                glow::FLOAT_VEC2 => gl.uniform_2_f32_slice(at, &floats[..2]),
                glow::FLOAT_VEC3 => gl.uniform_3_f32_slice(at, &floats[..3]),
                glow::FLOAT_VEC4 => gl.uniform_4_f32_slice(at, &floats[..4]),
                glow::FLOAT_MAT3 => gl.uniform_matrix_3_f32_slice(at, false, &floats[..9]),
                glow::FLOAT_MAT4 => gl.uniform_matrix_4_f32_slice(at, false, &floats),
                glow::UNSIGNED_INT => gl.uniform_1_u32(at, part(0) as u32),
                glow::INT_VEC2 => gl.uniform_2_i32(at, x, y),
                glow::INT_VEC3 => gl.uniform_3_i32(at, x, y, z),
                glow::INT_VEC4 => gl.uniform_4_i32(at, x, y, z, w),
                _ => gl.uniform_1_i32(at, x),
            }
        }
        Ok(())
    }
}

/// Turns each line of a driver's log into `name:line: message`.
pub(crate) fn reword(name: &str, log: &str) -> String {
    let line = |text: &str| {
        // Mesa writes `0:12(5): …`, NVIDIA `0(12) : …`, and others `ERROR: 0:12: …`.
        let place = text.trim_start_matches("ERROR: ").trim_start_matches("WARNING: ");
        let rest = place.strip_prefix("0:").or_else(|| place.strip_prefix("0("));
        let number =
            rest.and_then(|rest| rest.split(|it: char| !it.is_ascii_digit()).next()?.parse::<u32>().ok());
        match (number, rest.and_then(|rest| rest.split_once(": "))) {
            (Some(number), Some((_, message))) => format!("{name}:{number}: {message}"),
            _ if text.contains("shade") && !text.contains("shader") => {
                format!("{name}: {text}; define `vec4 shade(vec2 uv)`")
            }
            _ => format!("{name}: {text}"),
        }
    };
    // Both stages of a material may report the same mistake.
    let mut said = FxHashSet::default();
    let lines = log.lines().filter(|text| !text.trim().is_empty() && said.insert(*text));
    lines.take(10).map(line).collect::<Vec<_>>().join("\n")
}

/// Reads a text both as a shader and as a driver's log.
#[cfg(fuzzing)]
pub fn fuzz_shader_text(text: &str) {
    let source = plain_source(&ShaderText { name: "it".into(), source: text.into(), is_material: false });
    assert!(source.into_iter().all(|it| it.is_ascii() && !it.contains('\0')));
    assert!(reword("it", text).lines().all(|line| line.starts_with("it:")));
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_vendors_log_gives_the_line() {
        for log in ["0:12(5): error: no x", "0(12) : error: no x", "ERROR: 0:12: error: no x\n"] {
            assert_eq!(super::reword("blur.glsl", log), "blur.glsl:12: error: no x");
        }
    }
}
