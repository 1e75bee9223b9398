//! Point lights and glTF's lights, against the inverse square and the cosine law.

use eyepoint::prelude::*;
use serde_json::json;

use crate::support::*;

/// At the wall, a metre is five pixels.
const RIG: &str = "window.main.size = [101, 101]\nview.main.fov_deg = 90.57";

/// A white wall 10 m ahead, in the dark. The exposure is that of noon, so 100,000 lux would show as 1.
fn wall(rig: &str) -> Studio {
    let (mut studio, mut exposure) = (Studio::new(rig), Exposure::default());
    exposure.adapts = false;
    studio.app.insert_resource(Sun::deg(0.0, -30.0)).insert_resource(exposure).spawn(Eye);
    studio.add(MeshData::card(99.0, 99.0), MaterialData::default(), Pose::xyz(0.0, 0.0, -10.0));
    studio
}

/// `x_m` and `y_m` are on the wall.
#[track_caller]
fn assert_light(picture: &RgbImage, [x_m, y_m]: [i32; 2], wanted: [f32; 3]) {
    let [red, green, blue] = picture.get_pixel((50 + 5 * x_m) as u32, (50 - 5 * y_m) as u32).0;
    let got = Vec3::from_slice(&Color::srgb(red, green, blue).to_linear());
    assert!(got.abs_diff_eq(wanted.into(), 0.008), "got {got}, wanted {wanted:?}");
}

#[test]
fn a_point_light_falls_off_with_distance_slant_and_range_and_is_hidden_with_its_parent() {
    let mut studio = wall(RIG);
    let (light, parent) = (
        PointLight::new(Color::linear(1.0, 0.5, 0.0), 800_000.0),
        studio.app.spawn(Pose::xyz(0.0, 0.0, -6.0)),
    );
    let lamp = studio.app.spawn((light, ChildOf(parent)));
    studio.step(1);
    studio.edit(lamp).insert(light.with_range_m(5.0));
    studio.step(1);
    studio.edit(parent).insert(Switch::showing(1));
    studio.step(1);
    studio.edit(parent).insert((Switch::showing(0), Hidden));
    studio.step(1);
    let [free, ranged, switched, hidden] = [0, 1, 2, 3].map(|frame| studio.picture(frame));
    // 8 / 4², and 8 / 5² × 4 / 5.
    assert_light(&free, [0, 0], [0.5, 0.25, 0.0]);
    assert_light(&free, [3, 0], [0.256, 0.128, 0.0]);
    // Times 1 − (4 / 5)⁴.
    assert_light(&ranged, [0, 0], [0.295, 0.148, 0.0]);
    assert_light(&ranged, [0, 3], [0.0; 3]);
    assert_eq!([switched, hidden].map(|picture| count(&picture, BLACK)), [101 * 101; 2]);
}

#[test]
fn of_many_lights_the_brightest_are_lit_and_alike_on_both_sides_of_a_seam() {
    let half = |name: &str, heading: i32| {
        format!("window.{name}.size = [60, 60]\nview.{name} = {{ heading_deg = {heading}, fov_deg = 40 }}\n")
    };
    let mut studio = wall(&(half("left", -20) + &half("right", 20)));
    // The weak ones are nearer, and are all in the right view.
    for place in 0..30 {
        studio.app.spawn((PointLight::new(Color::WHITE, 1.0), Pose::xyz(1.0, f64::from(place) * 0.01, -3.0)));
    }
    for _ in 0..11 {
        studio.app.spawn((PointLight::new(Color::WHITE, 100_000.0), Pose::xyz(-3.0, 0.0, -6.0)));
    }
    studio.step(1);
    let [left, right] = ["left", "right"].map(|name| studio.picture_of(name, 0));
    // 11 / 5² × 4 / 5 is 0.352, which is 160 in sRGB.
    assert_color(left.get_pixel(59, 30).0, [160; 3], 2);
    (0..60).for_each(|y| assert_color(left.get_pixel(59, y).0, right.get_pixel(0, y).0, 3));
}

#[test]
fn a_gltfs_point_and_spot_lights_shine_from_their_nodes() {
    let (desk, mut studio) = (Desk::new(), wall(RIG));
    let node = |light: u32, x: f32| json!({"translation": [x, 0, 0], "extensions": {"KHR_lights_punctual": {"light": light}}});
    let gltf = json!({
        "asset": {"version": "2.0"},
        "extensionsUsed": ["KHR_lights_punctual"],
        "extensions": {"KHR_lights_punctual": {"lights": [
            {"type": "point", "color": [1, 0, 0], "intensity": 800_000, "range": 5},
            {"type": "spot", "color": [0, 0, 1], "intensity": 800_000, "spot": {"innerConeAngle": 0.66, "outerConeAngle": 0.75}},
        ]}},
        "nodes": [node(0, -5.0), node(1, 5.0), node(7, 0.0)],
    });
    let model = studio.app.load_model(desk.write("it.gltf", gltf.to_string()).path("it.gltf"));
    studio.app.spawn((model.with_forward(eyepoint::Axis::NegZ), Pose::xyz(0.0, 0.0, -6.0)));
    studio.step(1);
    let picture = studio.picture(0);
    assert_light(&picture, [-5, 0], [0.295, 0.0, 0.0]);
    assert_light(&picture, [5, 0], [0.0, 0.0, 0.5]);
    // These are 0.64 and 0.79 radians off the spot's axis.
    assert_light(&picture, [5, 3], [0.0, 0.0, 0.256]);
    assert_light(&picture, [5, 4], [0.0; 3]);
}
