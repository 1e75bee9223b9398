//! Apps' own materials, instance data and additive blending, against figures worked out by hand.

use eyepoint::math::{IVec2, Mat3};
use eyepoint::prelude::*;
use eyepoint::{FrameLog, TextureMap, Wrap};
use serde_json::json;

use crate::support::*;

/// At 10 m from the eye, a metre is five pixels.
const RIG: &str = "timing.rate_hz = 2\nwindow.main.size = [100, 100]\nview.main.fov_deg = 90\n";
const AHEAD: Pose = Pose::xyz(0.0, 0.0, -10.0);

fn studio() -> Studio {
    let mut studio = Studio::new(RIG);
    studio.app.spawn(Eye);
    studio
}

fn with_code(studio: &mut Studio, look: MaterialData, source: &str) -> MaterialData {
    look.with_shader(&studio.app.assets().add_material_shader("own.glsl", source))
}

#[track_caller]
fn assert_light(picture: &RgbImage, [x, y]: [u32; 2], wanted: [f32; 3]) {
    let [red, green, blue] = picture.get_pixel(x, y).0;
    let got = Vec3::from_slice(&Color::srgb(red, green, blue).to_linear());
    assert!(got.abs_diff_eq(wanted.into(), 0.012), "got {got}, wanted {wanted:?} at {x}, {y}");
}

#[test]
fn vertices_move_with_time_and_the_margin_keeps_them_from_being_culled() {
    let mut studio = studio();
    let source =
        "uniform float speed; void vertex(inout Vertex v) { v.position.x += speed * v.time_s - v.origin.x; }";
    let look = with_code(&mut studio, flat(RED), source).with_uniform("speed", 4.0);
    // Both stand far outside the view, and the shader brings them back.
    studio.add(
        MeshData::card(2.0, 2.0),
        look.clone().with_bounds_margin_m(50.0),
        Pose::xyz(40.0, 2.0, -10.0),
    );
    studio.add(MeshData::card(2.0, 2.0), look, Pose::xyz(40.0, -2.0, -10.0));
    studio.step(3);
    for (frame, x) in [(0, 50.0), (1, 60.0), (2, 70.0)] {
        let picture = studio.picture(frame);
        assert!(centroid(&picture, 0).distance([x, 40.0].into()) < 0.05, "{}", centroid(&picture, 0));
        assert_eq!(count(&picture, RED), 100);
    }
}

#[test]
fn each_material_has_its_own_uniforms_and_samplers_whatever_they_are_named() {
    let mut studio = studio();
    // `noise`, `shade`, `exposure`, `View` and `MASK` are names in the built-in shader too.
    let source = "
        uniform float exposure; uniform vec3 MASK; // uniform float unset;
        uniform highp float after; uniform ivec2 View; /* uniform int unset; */
        uniform mat3 turn; uniform bool is_on; uniform sampler2D noise, source;
        vec3 shade(vec2 uv) { return texture(noise, uv * 2.0).rgb + texture(source, uv + fwidth(uv) * 0.0).rgb; }
        void vertex(inout Vertex v) { v.extra.x = exposure * after; }
        void surface(inout Surface s) {
            if (s.position.y < -2.0) discard;
            s.color.rgb = s.uv.y < 0.5 ? shade(s.uv) : turn * MASK * s.extra.x * float(is_on) / float(View.y - View.x);
        }";
    let halves = TextureData::from_fn(2, 1, |x, _| Color::linear(x as f32, 0.0, 0.0));
    let mut halves = TextureMap::from(studio.app.assets().add_texture(halves).unwrap());
    (halves.nearest, halves.wrap) = (true, [Wrap::Repeat; 2]);
    let blue = studio.app.assets().add_texture(TextureData::srgb(1, 1, vec![0, 0, 255, 255])).unwrap();
    let look = with_code(&mut studio, flat(WHITE), source)
        .with_uniform("MASK", Vec3::new(0.1, 0.2, 0.4))
        .with_uniform("after", 3.0)
        .with_uniform("View", IVec2::new(-2, 4))
        .with_uniform("turn", Mat3::from_cols(Vec3::Y, Vec3::Z, Vec3::X))
        .with_uniform("is_on", true)
        .with_sampler("source", blue)
        .with_sampler("noise", halves);
    for (x_m, exposure) in [(-5.0, 2.0), (5.0, 1.0)] {
        let look = look.clone().with_uniform("exposure", exposure);
        studio.add(MeshData::card(8.0, 8.0), look, Pose::xyz(x_m, 0.0, -10.0));
    }
    studio.step(1);
    let picture = studio.picture(0);
    assert_light(&picture, [25, 55], [0.4, 0.1, 0.2]);
    assert_light(&picture, [75, 55], [0.2, 0.05, 0.1]);
    assert_eq!(picture.get_pixel(75, 65).0, BLACK);
    assert_eq!(
        [10, 20, 30, 40].map(|x| picture.get_pixel(x, 40).0),
        [BLUE, [255, 0, 255], BLUE, [255, 0, 255]]
    );
}

#[test]
fn a_surface_is_lit_and_hazed_as_the_built_in_material_with_the_same_values() {
    let mut studio = studio();
    let mut environment = Environment::default();
    environment.visibility_m = 60.0;
    studio.app.insert_resource(environment);
    let [paint, glow] = [Color::linear(0.5, 0.25, 0.125), Color::linear(0.0, 0.125, 0.0)];
    let source = "void surface(inout Surface s) {
        s.color.rgb = vec3(0.5, 0.25, 0.125); s.emissive.g = 0.125; s.metallic = 0.5; s.roughness = 0.25;
    }";
    let own = with_code(&mut studio, MaterialData::default(), source);
    let upwards = with_code(
        &mut studio,
        MaterialData::matt(paint),
        "void surface(inout Surface s) { s.normal = s.up * 3.0; }",
    );
    let (ball, mut level) = (MeshData::sphere(5.0, 16), MeshData::card(9.0, 9.0));
    level.normals.fill(Vec3::Y);
    let entity = studio.app.spawn(AHEAD);
    for (shape, look) in [
        (ball.clone(), MaterialData::matt(paint).with_emissive(glow).with_finish(0.5, 0.25)),
        (ball, own),
        (level, MaterialData::matt(paint)),
        (MeshData::card(9.0, 9.0), upwards),
    ] {
        let look = studio.look(shape, look);
        studio.edit(entity).insert(look);
        studio.step(1);
    }
    let pictures = [0, 1, 2, 3].map(|frame| studio.picture(frame));
    for pair in pictures.chunks(2) {
        pair[0].pixels().zip(pair[1].pixels()).for_each(|(wanted, got)| assert_color(got.0, wanted.0, 1));
    }
    assert_ne!(middle(&pictures[0]), middle(&pictures[2]));
}

#[test]
fn a_shadow_follows_the_moved_vertices_and_the_cut() {
    let mut studio = Studio::new(&format!(
        "{RIG}graphics.shadows = true\ngraphics.shadow_px = 512\ngraphics.shadow_range_m = 400"
    ));
    // From 20 m up, with north up, a pixel is 0.4 m of ground. The sun is in the south, 45° high.
    studio.app.insert_resource(Sun::deg(180.0, 45.0));
    studio.app.spawn((Eye, Pose::xyz(0.0, 20.0, 0.0).with_attitude_deg(0.0, -90.0, 0.0)));
    let ground = with_code(
        &mut studio,
        MaterialData::default(),
        "void surface(inout Surface s) { s.color.rgb *= 0.4; }",
    );
    studio.add(MeshData::plane(400.0, 400.0), ground, ());
    let source = "
        void vertex(inout Vertex v) { v.position.y += v.data.x; }
        void surface(inout Surface s) { s.color.a = step(s.data.y, abs(s.position.x)); }";
    let slab = with_code(&mut studio, MaterialData::default(), source).with_alpha_mode(AlphaMode::Mask(0.5));
    studio.add(
        MeshData::plane(16.0, 4.0),
        slab.with_bounds_margin_m(8.0),
        InstanceData(Vec4::new(8.0, 2.0, 0.0, 0.0)),
    );
    studio.step(1);
    // So the shadow is from 6 m to 10 m north, and from 2 m to 8 m either side.
    let picture = studio.picture(0);
    let lit = picture.get_pixel(50, 90)[1];
    let is_dark = |(x, y): (u32, u32)| picture.get_pixel(x, y)[1] < lit - 40;
    assert_eq!([(32, 27), (42, 32), (57, 27), (67, 32)].map(is_dark), [true; 4]);
    assert_eq!([(50, 30), (27, 30), (72, 30), (60, 22), (60, 38)].map(is_dark), [false; 5]);
    assert_color(middle(&picture), picture.get_pixel(50, 90).0, 2);
    assert!(picture.get_pixel(70, 50)[1] > lit + 20, "the slab is whiter than the ground");
}

#[test]
fn a_textured_cut_out_is_cut_by_its_map_and_by_its_shader() {
    let mut studio = studio();
    let top_half = TextureData::from_fn(8, 8, |_, y| Color::WHITE.with_alpha(f32::from(y < 4)));
    let mut map = TextureMap::from(studio.app.assets().add_texture(top_half).unwrap());
    (map.nearest, map.wrap) = (true, [Wrap::Clamp; 2]);
    let look = flat(GREEN).with_texture(map).with_alpha_mode(AlphaMode::Mask(0.5));
    let look =
        with_code(&mut studio, look, "void surface(inout Surface s) { s.color.a *= step(0.5, s.uv.x); }");
    studio.add(MeshData::card(8.0, 8.0), look, AHEAD);
    studio.step(1);
    let picture = studio.picture(0);
    assert_eq!((count(&picture, GREEN), picture.get_pixel(60, 40).0), (400, GREEN));
}

#[test]
fn instance_data_reaches_both_stages_in_one_call_and_can_change_or_go() {
    let mut studio = studio();
    let source = "
        void vertex(inout Vertex v) { v.position.y += v.data.w; }
        void surface(inout Surface s) { s.color.rgb = s.data.rgb + vec3(0.0, 0.0, 0.25); }";
    let look = with_code(&mut studio, flat(WHITE), source).with_bounds_margin_m(4.0);
    let look = studio.look(MeshData::card(1.0, 1.0), look);
    let cards = [-4.0, 0.0, 4.0].map(|x_m| studio.app.spawn((look.clone(), Pose::xyz(x_m, 0.0, -10.0))));
    // Enough that they all settle into pages. The plain card's run is drawn before theirs.
    (0..2000).for_each(|_| _ = studio.app.spawn((look.clone(), Pose::xyz(8.0, -8.0, -10.0))));
    studio.add(MeshData::card(1.0, 1.0), flat(GREEN), Pose::xyz(-8.0, -8.0, -10.0));
    studio.edit(cards[0]).insert(InstanceData(Vec4::new(0.5, 0.0, 0.0, 2.0)));
    studio.edit(cards[2]).insert(InstanceData(Vec4::new(0.0, 0.5, 0.0, -4.0)));
    studio.step(3);
    studio.edit(cards[0]).get_mut::<InstanceData>().unwrap().0 = Vec4::new(0.25, 0.5, 0.0, 4.0);
    studio.edit(cards[2]).remove::<InstanceData>();
    studio.step(1);
    studio.edit(cards[0]).despawn();
    studio.step(1);
    let [first, changed, last] = [0, 3, 4].map(|frame| studio.picture(frame));
    let plain = [0.0, 0.0, 0.25];
    for (picture, pixel, wanted) in [
        (&first, [30, 40], [0.5, 0.0, 0.25]),
        (&first, [50, 50], plain),
        (&first, [70, 70], [0.0, 0.5, 0.25]),
        (&first, [10, 90], [0.0, 1.0, 0.0]),
        (&changed, [30, 30], [0.25, 0.5, 0.25]),
        (&changed, [70, 50], plain),
        (&last, [50, 50], plain),
    ] {
        assert_light(picture, pixel, wanted);
    }
    assert!(studio.app.world().resource::<FrameLog>().iter().all(|frame| frame.views[0].draw_calls == 2));
}

#[test]
fn a_morphed_mesh_takes_a_shader_too() {
    let (desk, mut gltf, mut studio) = (Desk::new(), triangle_gltf(), studio());
    let shift = add_floats(&mut gltf, "VEC3", &[2.0, 0.0, 0.0].repeat(3));
    gltf["meshes"][0]["primitives"][0]["targets"] = json!([{"POSITION": shift}]);
    gltf["meshes"][0]["weights"] = json!([1.0]);
    let look =
        with_code(&mut studio, flat(GREEN), "void vertex(inout Vertex v) { v.position.y += v.data.x; }");
    let look = studio.app.assets().add_material(look);
    let model = studio.app.load_model(desk.write("it.gltf", gltf.to_string()).path("it.gltf"));
    studio.app.spawn((model.with_forward(eyepoint::Axis::NegZ), AHEAD));
    studio.step(1);
    let world = studio.app.world_mut();
    let drawer = world.query_filtered::<Entity, With<Mesh>>().single(world).unwrap();
    studio.edit(drawer).insert((look, InstanceData(Vec4::X * 4.0)));
    studio.step(1);
    let centre = centroid(&studio.picture(1), 1);
    assert!(centre.distance([60.0, 30.0].into()) < 0.4, "{centre}");
}

#[test]
fn additive_light_is_added_and_haze_only_dims_it() {
    for hdr in [false, true] {
        let mut studio = Studio::new(&format!("{RIG}graphics.hdr = {hdr}"));
        let mut environment = Environment::plain(Color::linear(0.1, 0.2, 0.3));
        studio.app.insert_resource(environment).spawn(Eye);
        let flame = MaterialData::unlit(Color::linear(0.4, 0.2, 0.0).with_alpha(0.5));
        for x_m in [0.0, 3.0] {
            let flame = flame.clone().with_alpha_mode(AlphaMode::Additive);
            studio.add(MeshData::card(4.0, 4.0), flame, Pose::xyz(x_m, 0.0, -10.0));
        }
        studio.step(1);
        // A twentieth of the light passes through the visibility, and so half through this share of it.
        environment.visibility_m = 10.0 * 20_f64.log2();
        studio.app.insert_resource(environment);
        studio.step(1);
        let [clear, hazy] = [0, 1].map(|frame| studio.picture(frame));
        assert_light(&clear, [50, 50], [0.3, 0.3, 0.3]);
        assert_light(&clear, [57, 50], [0.5, 0.4, 0.3]);
        assert_light(&hazy, [50, 50], [0.2, 0.25, 0.3]);
    }
}

#[test]
fn a_fault_names_the_file_and_the_line() {
    const USES_IT: &str = "\nvoid surface(inout Surface s) { s.color.rg = vec2(gain); }";
    let nine_samplers = format!("uniform sampler2D a, b, c, d, e, f, g, h, i;{USES_IT}");
    let cases = [
        (
            "/* one\ntwo */ uniform float gain;\nvoid vertex(inout Vertex v) {\nv.uv = gian; }",
            ["own.glsl:4: ", "gian"],
        ),
        (&format!("\nuniform float gain, other;{USES_IT}"), ["own.glsl:2: ", "with_uniform(\"other\""]),
        (
            &format!("uniform vec2 gain;{USES_IT}"),
            ["own.glsl:1: ", "takes 2 numbers, but a material gives 1"],
        ),
        (
            &format!("uniform float gain;\nuniform sampler2D map;{USES_IT}"),
            ["own.glsl:2: ", "with_sampler(\"map\""],
        ),
        (&format!("\n\nuniform float gain[2];{USES_IT}"), ["own.glsl:3: ", "single numbers"]),
        (&nine_samplers, ["own.glsl:1: ", "at most 8 samplers"]),
        ("vec4 shade(vec2 uv) { return vec4(1.0); } uniform", ["own.glsl:1: ", "cannot set"]),
        ("vec4 shade(vec2 uv) { return vec4(1.0); } /*", ["own.glsl: ", "void surface(inout Surface s)"]),
    ];
    for (source, parts) in cases {
        let mut studio = studio();
        let look = with_code(&mut studio, flat(WHITE), source).with_uniform("gain", 1.0);
        studio.add(MeshData::card(1.0, 1.0), look, AHEAD);
        let error = studio.app.step().and_then(|_| studio.app.finish()).unwrap_err().to_string();
        assert_mentions(&error, &parts);
    }
}
