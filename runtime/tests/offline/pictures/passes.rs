//! With garbage in all that the planner gives up, every picture must equal the naive plan's.

use eyepoint::prelude::*;

use crate::support::*;

const SHADERS: [&str; 5] = [
    "vec4 shade(vec2 uv) { return vec4(uv, 0.5, 1.0); }",
    "vec4 shade(vec2 uv) { if (uv.x > uv.y) discard; return vec4(0.2, uv, 1.0); }",
    "uniform sampler2D picture; vec4 shade(vec2 uv) { return texture(picture, uv.yx * 0.9).gbra; }",
    "uniform sampler2D depth; vec4 shade(vec2 uv) { if (texture(depth, uv).r > 6.0) discard; return vec4(1, 0, 1, 1); }",
    "uniform sampler2D picture, depth; vec4 shade(vec2 uv) { return vec4(texture(picture, uv).rg, min(texture(depth, uv).r / 20.0, 1.0), 1); }",
];

/// The bytes of the window's pictures and of some intermediate ones, over three frames of a random rig and passes.
fn pictures(seed: u64, policy: &str) -> Vec<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(seed);
    let (msaa, hdr, shadows) = ([1, 4][random.usize(..2)], random.bool(), random.u8(..4) == 0);
    let mut rig = format!(
        "graphics.msaa = {msaa}\ngraphics.hdr = {hdr}\ngraphics.shadows = {shadows}\ngraphics.shadow_px = 64\ngraphics.passes = '{policy}'\nwindow.main.size = [{}, 40]\n",
        random.u32(40..70)
    );
    let names = &["a", "b", "c"][..random.usize(1..=3)];
    for (place, name) in names.iter().enumerate() {
        let placings = [
            "",
            "viewport = [0, 0, 0.5, 1]",
            "viewport = [0.5, 0, 0.5, 1]",
            "viewport = [0.2, 0.3, 0.5, 0.4]",
            "size = [31, 23]",
            "offscreen = true\nsize = [24, 24]",
        ];
        let placing = placings[random.usize(..placings.len() - usize::from(place == 0))];
        let lens = ["flat", "flat", "flat", "fisheye", "cylinder"][random.usize(..5)];
        rig += &format!("[view.{name}]\nheading_deg = {}\nprojection = '{lens}'\n{placing}\n", place * 10);
    }
    let mut studio = Studio::new(&rig);
    studio.app.spawn(Eye);
    let ball = studio.add(
        MeshData::sphere(1.0, 12),
        MaterialData::matt(Color::srgb(220, 160, 40)),
        Pose::xyz(0.0, 0.0, -5.0),
    );
    studio.add(MeshData::plane(9.0, 9.0), MaterialData::matt(Color::WHITE), Pose::xyz(0.0, -1.5, -7.0));
    let glass =
        MaterialData::unlit(Color::linear(0.0, 0.4, 1.0).with_alpha(0.5)).with_alpha_mode(AlphaMode::Blend);
    studio.add(MeshData::card(1.0, 3.0), glass, Pose::xyz(0.7, 0.0, -3.0));
    if random.u8(..3) == 0 {
        studio.app.insert_resource(Environment::default());
    }
    if random.bool() {
        studio.app.add_systems(PreCull, |views: Res<Views>, mut overlay: ResMut<Overlay>| {
            views
                .iter()
                .for_each(|view| overlay.on(view).disc(Vec2::splat(9.0), 7.0, Color::WHITE.with_alpha(0.6)));
        });
    }
    let target = studio.app.assets().add_target(TextureShape::new_2d(17, 9, PixelFormat::Srgba8)).unwrap();
    let mut sources = vec![Source::window("main")];
    for _ in 0..random.usize(..5) {
        let (source, [to, from, depth]) =
            (SHADERS[random.usize(..SHADERS.len())], [(); 3].map(|()| names[random.usize(..names.len())]));
        let output = if random.u8(..4) == 0 { Source::from(&target) } else { Source::view(to) };
        let mut pass = Pass::new(&studio.app.assets().add_shader("random", source), output.clone());
        for (sampler, input) in [("picture", Source::view(from)), ("depth", Source::depth(depth))] {
            pass = if source.contains(sampler) { pass.reading(sampler, input) } else { pass };
        }
        studio.app.spawn(pass);
        sources.extend(matches!(output, Source::Texture(_)).then_some(output));
    }
    sources.extend(
        names
            .iter()
            .flat_map(|name| [Source::view(name), Source::depth(name)])
            .filter(|_| random.u8(..3) == 0),
    );
    let readbacks: Vec<_> =
        sources.into_iter().map(|it| studio.app.read_back(it, WhenSlow::Hold).unwrap()).collect();
    for step in 0..3 {
        studio.edit(ball).insert(Pose::xyz(f64::from(step) - 1.0, 0.0, -5.0));
        studio.step(1);
    }
    studio.app.finish().unwrap();
    let all: Vec<_> = readbacks
        .iter()
        .flat_map(|it| std::iter::from_fn(|| it.take()))
        .map(|it| it.bytes().to_vec())
        .collect();
    assert_eq!(all.len(), 3 * readbacks.len());
    all
}

#[test]
fn garbage_never_reaches_a_picture() {
    for seed in 0..24 {
        assert!(pictures(seed, "garbage") == pictures(seed, "naive"), "seed {seed}");
    }
}

#[test]
fn it_does_after_a_wrong_discard() {
    if desk_if_alone().is_some() {
        return assert!((0..3).all(|seed| pictures(seed, "garbage") != pictures(seed, "naive")));
    }
    Desk::new().run_alone(&[("EYEPOINT_INJECT", &"discard=0")]);
}

#[test]
fn an_apps_passes_are_planned_and_one_that_nothing_reads_is_dropped() {
    let mut studio = Studio::new(
        "graphics.shadows = false\nwindow.main.size = [8, 8]\nview.main = {}\nview.unseen = { offscreen = true, size = [8, 8] }",
    );
    studio.app.spawn(Eye);
    let depth_ends = |studio: &mut Studio| {
        studio.step(2);
        studio.app.flush().unwrap();
        let plan: serde_json::Value = serde_json::from_str(&studio.app.passes().to_json()).unwrap();
        assert_mentions(&plan["windows"]["main"]["dropped"].to_string(), &["scene unseen"]);
        let depth = &plan["windows"]["main"]["passes"][0]["attachments"][1];
        assert_eq!(depth["attachment"], "main depth");
        depth["end"].clone()
    };
    assert_eq!(depth_ends(&mut studio), "discard");
    let shader = studio.app.assets().add_shader("near", SHADERS[3]);
    studio.app.spawn(Pass::new(&shader, Source::view("main")).reading("depth", Source::depth("main")));
    assert_eq!(depth_ends(&mut studio), "store");
}

#[test]
fn reading_what_nothing_wrote_names_the_pass_and_the_attachment() {
    let mut studio = Studio::new("window.main.size = [8, 8]\nview.panel.scene = false");
    let shader = studio.app.assets().add_shader("outline", SHADERS[3]);
    studio.app.spawn(Pass::new(&shader, Source::view("panel")).reading("depth", Source::depth("panel")));
    let error = studio.app.step().and_then(|_| studio.app.finish()).unwrap_err();
    assert_mentions(&error.to_string(), &["outline", "panel depth"]);
}
