//! An app's material, its instance data and point lights give the same pixels on both kinds of node.

use eyepoint::prelude::*;

use crate::support::*;

const FRAMES: u64 = 5;
const WINDOWS: [&str; 2] = ["copy", "thin"];
const RIG: &str = "timing.rate_hz = 4\ngraphics.shadows = true\ngraphics.shadow_px = 128
window.copy.size = [96, 64]\nwindow.thin.size = [96, 64]\nview.copy = {}\nview.thin.heading_deg = 5\n";
const SOURCE: &str = "
    uniform float height_m; uniform sampler2D stripes;
    void vertex(inout Vertex v) { v.position.y += height_m * sin(v.time_s + v.data.w); }
    void surface(inout Surface s) { s.color.rgb = (s.data.rgb + 0.1) * texture(stripes, s.uv).rgb; }";

fn pictures(nodes: &str) -> Vec<RgbImage> {
    let mut studio = Studio::new(&format!("{RIG}{nodes}"));
    studio.app.insert_resource(Environment::default()).spawn((Eye, Pose::xyz(0.0, 3.0, 12.0)));
    studio.app.spawn((PointLight::new(Color::linear(1.0, 0.2, 0.0), 200_000.0), Pose::xyz(0.0, 2.0, 3.0)));
    studio.add(MeshData::plane(50.0, 50.0), MaterialData::matt(Color::srgb(120, 120, 120)), ());
    let stripes = TextureData::from_fn(4, 1, |x, _| Color::linear(1.0, (x % 2) as f32, 1.0));
    let look = MaterialData::default()
        .with_shader(&studio.app.assets().add_material_shader("bob.glsl", SOURCE))
        .with_uniform("height_m", 2.0)
        .with_sampler("stripes", studio.app.assets().add_texture(stripes).unwrap())
        .with_bounds_margin_m(2.0);
    let looks = [look.clone(), look.with_alpha_mode(AlphaMode::Additive)]
        .map(|look| studio.look(MeshData::cuboid(Vec3::ONE), look));
    let boxes = [0, 1, 2, 3, 4, 5].map(|place: u8| {
        let (look, place) = (looks[usize::from(place % 3 == 2)].clone(), f32::from(place));
        let data = InstanceData(Vec4::new(place / 5.0, 0.5, 0.0, place));
        studio.app.spawn((look, data, Pose::xyz(f64::from(place) * 1.5 - 4.0, 3.0, 0.0)))
    });
    for frame in 0..FRAMES as usize {
        studio.step(1);
        studio.edit(boxes[5]).get_mut::<InstanceData>().unwrap().0.z += 0.2;
        studio.edit(boxes[frame]).remove::<InstanceData>();
    }
    WINDOWS
        .iter()
        .flat_map(|window| (0..FRAMES).map(move |frame| (window, frame)))
        .map(|(window, frame)| studio.picture_of(window, frame))
        .collect()
}

#[test]
fn replicas_and_remote_draw_nodes_match_one_machine() {
    let alone = pictures("");
    let on_nodes = pictures(
        "node.a.cache_mb = 0\nnode.b = { mode = 'remote-draw', cache_mb = 0 }\nwindow.copy.node = 'a'\nwindow.thin.node = 'b'",
    );
    assert!(alone.windows(2).all(|pair| pair[0] != pair[1]));
    let differences =
        alone.iter().zip(&on_nodes).map(|(a, b)| a.pixels().zip(b.pixels()).filter(|(a, b)| a != b).count());
    assert_eq!(differences.collect::<Vec<_>>(), [0; 2 * FRAMES as usize]);
}
