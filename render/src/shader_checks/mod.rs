//! Our shaders, before two compilers that are not the test driver's: Khronos's reference, and Mesa's for AMD GPUs.

use std::path::Path;
use std::process::Command;

use eyepoint_scenegraph::{Features, March};

use crate::device::Dialect;
use crate::program::{Shader, ToneMap, source_of};
use crate::variants::{Air, as_caster};

const GPU: Dialect =
    Dialect { is_embedded: false, has_log_depth: false, has_sample_mask: true, cloud_slices: 8 };
const STAGES: [(&str, &str); 2] = [("VERTEX", "vert"), ("FRAGMENT", "frag")];

fn all_of(flags: &[Features]) -> Features {
    flags.iter().fold(Features::default(), |all, &it| all.with(it))
}

fn terrain() -> Features {
    all_of(&[Features::TERRAIN, Features::NORMAL_MAP, Features::BASE_COLOR_MAP])
}

fn pbr() -> Features {
    use Features as F;
    all_of(&[
        F::GLOSSY,
        F::BASE_COLOR_MAP,
        F::METALLIC_ROUGHNESS_MAP,
        F::NORMAL_MAP,
        F::OCCLUSION_MAP,
        F::EMISSIVE_MAP,
    ])
}

/// Every flag, alone and with those that its code meets, in every kind of air.
fn shaders() -> Vec<Shader> {
    use Features as F;
    let cut_out = all_of(&[F::MASK, F::COVERAGE, F::BASE_COLOR_MAP]);
    let surfaces = [
        F::default(),
        F::UNLIT,
        F::MASK,
        all_of(&[F::WEATHERED, F::DECAL, F::BASE_COLOR_MAP]),
        pbr(),
        terrain(),
        terrain().with(F::MASK),
        all_of(&[terrain(), F::EMISSIVE_MAP, F::WATER, F::TERRAIN_SHADOW]),
        cut_out,
        cut_out.with(F::UNLIT),
        all_of(&[pbr(), cut_out, F::DEFORMED]),
        all_of(&[pbr(), F::OPTICS, F::GLASS, F::BLEND]),
        all_of(&[F::DECAL, F::BLEND, F::PREMULTIPLIED, F::BASE_COLOR_MAP]),
        all_of(&[F::ADDITIVE, F::BLEND, F::UNLIT]),
        all_of(&[F::PAGED, F::UNLIT]),
        all_of(&[F::VOLUME, F::BLEND, F::UNLIT, F::BASE_COLOR_MAP]),
        all_of(&[F::VOLUME, F::PAGED, F::BLEND, F::UNLIT, F::BASE_COLOR_MAP]),
        all_of(&[F::LIGHTS, F::BLEND, F::UNLIT]),
    ];
    let surface = |features, air| Shader::Surface { features, air, has_shadows: true };
    let mut all = vec![
        Shader::Cloud(March::Plain),
        Shader::Cloud(March::General),
        Shader::Cloud(March::Storm),
        Shader::Stars,
        Shader::Bolt,
        Shader::Precipitation,
        Shader::Beams,
        Shader::Particles(Air::Haze),
        Shader::Particles(Air::Any),
        Shader::TerrainProbe,
        Shader::Overlay,
        Shader::DepthInMetres,
        Shader::Video,
        Shader::WarpBlend,
        Shader::Stereo { is_anaglyph: false },
        Shader::Stereo { is_anaglyph: true },
        Shader::Pattern,
    ];
    all.extend(
        [ToneMap::PixelForPixel, ToneMap::Resampled, ToneMap::OfDepth, ToneMap::Sensor].map(Shader::ToneMap),
    );
    for air in Air::ALL {
        all.extend(surfaces.map(|features| surface(features, air.of_surface(features))));
        all.extend([false, true].map(|has_moon| Shader::Sky { air, has_moon }));
    }
    all.extend(surfaces.into_iter().filter_map(as_caster).map(|features| surface(features, Air::None)));
    all
}

fn run(command: &mut Command, folder: &Path) -> String {
    let output = command.current_dir(folder).output().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{command:?}: {said}{}", String::from_utf8_lossy(&output.stderr));
    said.into_owned()
}

/// The reference compiler has sample masks only in later versions than their extensions' specifications ask for.
fn preamble(dialect: Dialect, stage: &str) -> String {
    let own = dialect.preamble(stage);
    if dialect.has_sample_mask {
        own.replace("330 core", "400 core").replace("300 es", "310 es")
    } else {
        own
    }
}

#[test]
#[ignore = "needs the programs that `./dev test` installs"]
fn the_reference_compiler_takes_every_variant() {
    let oldest = Dialect { has_log_depth: true, has_sample_mask: false, cloud_slices: 4, ..GPU };
    for dialect in
        [GPU, oldest, Dialect { is_embedded: true, ..oldest }, Dialect { is_embedded: true, ..GPU }]
    {
        let (folder, mut command) = (tempfile::tempdir().unwrap(), Command::new("glslangValidator"));
        for (number, shader) in shaders().into_iter().enumerate() {
            for (stage, extension) in STAGES {
                let name = format!("{number}.{extension}");
                std::fs::write(
                    folder.path().join(&name),
                    preamble(dialect, stage) + &source_of(dialect, shader),
                )
                .unwrap();
                command.arg(name);
            }
        }
        run(&mut command, folder.path());
    }
}

/// With the bindings that `instructions.c` declares.
fn for_vulkan(source: &str) -> String {
    let mut samplers = 2..;
    let line = |line: &str| match line.starts_with("uniform ") {
        true => format!("layout(binding = {}) {line}\n", samplers.next().unwrap()),
        false => format!("{line}\n"),
    };
    let source: String = source.lines().map(line).collect();
    let source = source.replace("std140) uniform View", "std140, binding = 0) uniform View");
    source
        .replace("std140) uniform Material", "std140, binding = 1) uniform Material")
        .replace("gl_VertexID", "gl_VertexIndex")
}

/// With `--nocapture` it prints the counts.
#[test]
#[ignore = "needs the programs that `./dev test` installs"]
fn surfaces_keep_to_their_budget_of_instructions_on_an_amd_gpu() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::fs::write(folder.join("count.c"), include_str!("instructions.c")).unwrap();
    run(Command::new("cc").args("-Wall -Werror count.c -o count -lvulkan".split(' ')), folder);
    let count = |features: Features, air: Air| {
        let source = for_vulkan(&source_of(GPU, Shader::Surface { features, air, has_shadows: true }));
        for (stage, extension) in STAGES {
            std::fs::write(
                folder.join(format!("it.{extension}")),
                format!("#version 450\n#define {stage}\n{source}"),
            )
            .unwrap();
        }
        run(
            Command::new("glslangValidator").args("-V -l --auto-map-locations it.vert it.frag".split(' ')),
            folder,
        );
        let driver = format!("/usr/share/vulkan/icd.d/radeon_icd.{}.json", std::env::consts::ARCH);
        let mut command = Command::new(folder.join("count"));
        command.env("RADV_FORCE_FAMILY", "navi21").env("VK_ICD_FILENAMES", driver);
        run(&mut command, folder).trim().parse::<u32>().unwrap()
    };
    let counts = [("terrain", terrain(), 930), ("PBR", pbr(), 1010), ("matt", Features::default(), 700)].map(
        |(name, features, most)| {
            let [clear, in_weather] = [Air::Haze, Air::Any].map(|air| count(features, air));
            println!("{name}: {clear} instructions in clear air, and {in_weather} in weather");
            clear < in_weather && in_weather <= most
        },
    );
    assert_eq!(counts, [true; 3]);
}
