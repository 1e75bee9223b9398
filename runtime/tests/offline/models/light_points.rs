//! No public file has light points, so these are written from the specification, and OpenSceneGraph reads them too.

use super::*;

/// From the left: one all round, one that points at the eye, one that points away and is red behind, one that flashes,
/// and one from the palettes that shows white and then blue.
pub fn lights(it: &mut Document) {
    let light = |x: f64, color, normal| [Vertex { color: Some(color), normal, ..at(x, 0.0).into() }];
    let inline =
        || Record::new(111, 156).with(24, 1e-4_f32).with(56, [1.0_f32, 8.0, 0.5]).with(100, [30.0_f32; 2]);
    it.palette(Record::new(32, 4228).with(136, [255_u8, 0, 0, 255]));
    it.add(inline()).corners(light(-6.0, GREEN, Vec3::ZERO));
    it.add(inline().with(96, 1)).corners(light(-3.0, BLUE, Vec3::NEG_Y));
    it.add(inline().with(96, 2).with(16, 255)).corners(light(0.0, GREEN, Vec3::Y));
    let flashing = inline().with(120, [0.1_f32, 0.0, 0.05]).with(140, flags([9]));
    it.add(flashing).corners(light(3.0, GREEN, Vec3::ZERO));
    it.palette(Record::new(128, 412).with(264, 4).with(280, 1e-4_f32).with(312, [1.0_f32, 8.0, 0.5]));
    let step = |all: Record, color: [u8; 4]| all.and(0).and(0.05_f32).and(color);
    let sequence = Record::new(129, 1336).with(264, 2).with(292, flags([0])).and(2);
    it.palette([[255; 4], [255, 255, 0, 0]].into_iter().fold(sequence, step));
    it.add(Record::new(130, 28).with(12, [4, 2])).corners(light(6.0, WHITE, Vec3::ZERO));
}

#[test]
fn light_points_have_their_colours_directions_and_flashes() {
    let desk = Desk::new();
    let judged = desk.flt("it.flt", lights).judged("it.flt");
    let [all_round, directed, front, back, flashing, indexed] = &judged["lights"].as_array().unwrap()[..]
    else {
        panic!("{judged}")
    };
    assert_near(&all_round["color"], [0.0, 1.0, 0.0], 0.0);
    assert_near(&back["color"], [1.0, 0.0, 0.0], 0.0);
    assert_near(&indexed["position"], [6.0, 0.0, 0.0], 0.0);
    for (light, north) in [(directed, -1.0), (front, 1.0), (back, -1.0)] {
        assert_near(&light["direction"], [0.0, north, 0.0], 0.0);
        assert_eq!(light["width_deg"], 30.0);
    }
    assert_eq!([&flashing["period_s"], &indexed["period_s"]], [0.1, 0.1]);
    assert_eq!(desk.facts("it.flt")["light_points"], 5);

    let (mut studio, _, eye) = desk.studio("it.flt");
    studio.step(6);
    // From 3 m further left, the directed lights are seen from the front and from 17° off.
    studio.edit(eye).insert(Pose::at(DVec3::new(-3.0, 0.0, 10.0)));
    studio.step(1);
    let lit = |picture: &RgbImage| {
        [-6.0, -3.0, 0.0, 3.0, 6.0].map(|x| color_at(picture, x, 0.0).map(|it| u8::from(it > 60) * 255))
    };
    assert_eq!(lit(&studio.picture(1)), [GREEN, BLACK, RED, GREEN, WHITE]);
    assert_eq!(lit(&studio.picture(4)), [GREEN, BLACK, RED, BLACK, BLUE]);
    assert_eq!(lit(&studio.picture(6))[1..4], [GREEN, BLUE, BLACK]);
}
