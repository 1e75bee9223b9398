//! Download, process, read back: runs a shader over every frame of a video, and saves the result.
//!
//! While the GPU filters one frame, the next is decoded and uploaded, and the last is read back and encoded.

use std::path::PathBuf;

use clap::Parser;
use eyepoint::prelude::*;

/// Draws edges in ink over paler colours.
const INK: &str = "
uniform sampler2D image;

float brightness(vec2 uv, int right, int down) {
    return sqrt(dot(texture(image, uv + vec2(right, down) / size_px).rgb, vec3(0.2126, 0.7152, 0.0722)));
}

vec4 shade(vec2 uv) {
    vec2 slope = vec2(0.0);
    for (int along = -1; along <= 1; ++along) {
        float weight = along == 0 ? 2.0 : 1.0;
        slope.x += weight * (brightness(uv, 1, along) - brightness(uv, -1, along));
        slope.y += weight * (brightness(uv, along, 1) - brightness(uv, along, -1));
    }
    vec3 paper = mix(texture(image, uv).rgb, vec3(1.0), 0.2);
    return vec4(paper * (1.0 - smoothstep(0.1, 0.5, length(slope))), 1.0);
}";

/// Filters a video on the GPU.
#[derive(Parser)]
struct Arguments {
    /// A video, or a folder of numbered pictures.
    input: PathBuf,
    /// A video. Any kind but .y4m needs the ffmpeg program.
    output: PathBuf,
    /// A GLSL file that defines `vec4 shade(vec2 uv)` and reads `uniform sampler2D image`.
    #[arg(long)]
    shader: Option<PathBuf>,
}

pub fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Arguments { input, output, shader } = Arguments::parse();
    if output.canonicalize().is_ok_and(|output| input.canonicalize().is_ok_and(|input| input == output)) {
        return Err("the output would overwrite the input; give it another name".into());
    }
    let mut app =
        App::with_options(Rig::parse("version = 1\nwindow.main.size = [1, 1]")?, Options::offline())?;
    app.spawn(Eye);
    let video = app.assets().load_video(&input, VideoOptions::for_processing());
    let shader = match shader {
        None => app.assets().add_shader("ink", INK),
        Some(path) => {
            let source =
                std::fs::read_to_string(&path).map_err(|cause| format!("{}: {cause}", path.display()))?;
            app.assets().add_shader(path.display().to_string(), source)
        }
    };
    app.flush()?;

    let size_px = video.size_px().ok_or("the video did not open")?;
    let result = app.assets().add_target(TextureShape::new_2d(size_px.x, size_px.y, PixelFormat::Srgba8))?;
    app.spawn(Pass::new(&shader, &result).reading("image", video.texture()).on_new_input());
    app.save_video(&result, &output, video.rate_hz(), WhenSlow::Hold)?;
    while !video.has_ended() && app.step()? {}
    app.finish()?;
    Ok(())
}
