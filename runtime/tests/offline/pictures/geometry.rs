//! Where things land, against places worked out on paper.

use eyepoint::math::DVec2;
use eyepoint::prelude::*;

use crate::support::*;

const FAR_AWAY: DVec3 = DVec3::new(4_000_000.3, 3_000_000.7, -4_000_000.1);

fn tan(angle_deg: f64) -> f64 {
    angle_deg.to_radians().tan()
}

/// 100 m away, at a bearing and an elevation.
fn bearing(bearing_deg: f64, elevation_deg: f64) -> DVec3 {
    let ((east, north), (up, level)) =
        (bearing_deg.to_radians().sin_cos(), elevation_deg.to_radians().sin_cos());
    DVec3::new(east * level, up, -north * level) * 100.0
}

/// A marker at `place` in the cab must land on `wanted` in a 400×300 view, wherever the cab is.
#[track_caller]
fn assert_lands(view: &str, head: DVec3, place: DVec3, wanted: [f64; 2]) {
    for cab in [Pose::IDENTITY, Pose::at(FAR_AWAY).with_attitude_deg(130.0, 25.0, -40.0)] {
        let mut studio = Studio::new(&format!("window.main.size = [400, 300]\n[view.main]\n{view}"));
        studio.app.spawn((Eye, cab, Head::at(head)));
        let radius_m = place.distance(head) as f32 * 0.015;
        studio.add(MeshData::sphere(radius_m, 24), flat(RED), Pose::at(cab.position + cab.rotation * place));
        studio.step(1);
        let got = centroid(&studio.picture(0), 0);
        assert!(
            got.distance(wanted.into()) < 0.5,
            "{view}: got {got}, wanted {wanted:?}, with the cab at {}",
            cab.position
        );
    }
}

#[test]
fn a_turned_view() {
    let focal = 200.0 / tan(30.0);
    let wanted = [200.0 + focal * tan(20.0), 150.0 - focal * tan(10.0) / 20_f64.to_radians().cos()];
    assert_lands("heading_deg = -60", DVec3::ZERO, bearing(-40.0, 10.0), wanted);
}

#[test]
fn an_off_axis_view() {
    let x = 400.0 * (tan(35.0) - tan(10.0)) / (tan(50.0) - tan(10.0));
    let y = 300.0 * tan(30.0) / (tan(30.0) + tan(5.0));
    assert_lands(
        "fov_deg = { left = -10, right = 50, up = 30, down = 5 }",
        DVec3::ZERO,
        bearing(35.0, 0.0),
        [x, y],
    );
}

#[test]
fn a_rolled_view() {
    // With the right wing 30° down, the horizon rises to the right.
    let out = 200.0 * tan(20.0) / tan(30.0);
    assert_lands(
        "roll_deg = 30",
        DVec3::ZERO,
        bearing(20.0, 0.0),
        [200.0 + out * 0.75_f64.sqrt(), 150.0 - out * 0.5],
    );
}

#[test]
fn a_view_150_degrees_wide() {
    assert_lands(
        "fov_deg = 150",
        DVec3::ZERO,
        bearing(-70.0, 0.0),
        [200.0 - 200.0 * tan(70.0) / tan(75.0), 150.0],
    );
}

#[test]
fn a_view_straight_down() {
    // North is at the top and east on the right; at 90°, a tangent of 1 is 200 pixels.
    assert_lands(
        "pitch_deg = -90\nfov_deg = 90",
        DVec3::ZERO,
        DVec3::new(30.0, -100.0, -45.0),
        [260.0, 60.0],
    );
}

#[test]
fn a_mirrored_view() {
    assert_lands(
        "heading_deg = 180\nfov_deg = 90\nmirror = true",
        DVec3::ZERO,
        DVec3::new(30.0, 10.0, 100.0),
        [260.0, 130.0],
    );
}

#[test]
fn glass_stays_put_when_the_head_moves() {
    // A millimetre of glass is 0.4 pixels. The line from the head at x = 0.3 to (−0.9, 0.4, −4)
    // crosses z = −1 a quarter of the way along, at (0, 0.1).
    let ahead = "corners_m = { lower_left = [-0.5, -0.375, -1], lower_right = [0.5, -0.375, -1], upper_left = [-0.5, 0.375, -1] }";
    assert_lands(ahead, DVec3::X * 0.3, DVec3::new(-0.9, 0.4, -4.0), [200.0, 110.0]);
    // On a right wall at x = 1, the line to (3.1, −0.8, 1) crosses at y = −0.2 and z = 0.25.
    let right = "corners_m = { lower_left = [1, -0.375, -0.5], lower_right = [1, -0.375, 0.5], upper_left = [1, 0.375, -0.5] }";
    assert_lands(right, DVec3::X * 0.3, DVec3::new(3.1, -0.8, 1.0), [300.0, 230.0]);
}

#[test]
fn an_angular_view_moves_with_the_head_and_its_offset() {
    assert_lands(
        "fov_deg = 90\noffset_m = [0, 0.5, 0]",
        DVec3::X * 0.3,
        DVec3::new(0.0, 0.0, -2.0),
        [170.0, 200.0],
    );
}

#[test]
fn a_wingman_holds_still_at_300_metres_a_second() {
    let mut studio = Studio::new("window.main.size = [400, 300]");
    let eye = studio.app.spawn(Eye);
    let wingman = studio.add(MeshData::sphere(0.3, 24), flat(RED), ());
    // A knob 0.3 m from the eye is a far harder test of the same thing.
    let knob = studio.add(MeshData::sphere(0.01, 24), flat(GREEN), ());
    studio.app.add_systems(PreCull, move |frame: Res<Frame>, mut poses: Query<&mut Pose>| {
        let place = FAR_AWAY + DVec3::new(0.6, 0.0, -0.8) * 300.0 * frame.time_s;
        for (entity, offset) in
            [(eye, DVec3::ZERO), (wingman, DVec3::new(3.1, 0.7, -10.0)), (knob, DVec3::new(-0.1, 0.0, -0.3))]
        {
            poses.get_mut(entity).unwrap().position = place + offset;
        }
    });
    studio.step(30);
    let first = studio.picture(0);
    for (picture, channel) in (1..30)
        .flat_map(|frame| [(frame, 0), (frame, 1)])
        .map(|(frame, channel)| (studio.picture(frame), channel))
    {
        assert!(centroid(&picture, channel).distance(centroid(&first, channel)) < 0.1);
    }
}

#[test]
fn viewports_eyes_and_aim() {
    let mut studio = Studio::new(
        "window.main.size = [400, 200]\n\
         view.pilot = { viewport = [0, 0, 0.5, 1], fov_deg = 90 }\n\
         view.tower = { viewport = [0.5, 0, 0.5, 0.5], fov_deg = 90, eye = 'tower' }",
    );
    studio.app.spawn((Eye, Name::new("tower"), Pose::xyz(1000.0, 0.0, 0.0)));
    studio.app.spawn(Eye);
    studio.add(MeshData::sphere(2.0, 24), flat(RED), Pose::xyz(100.0, 20.0, 0.0));
    studio.add(MeshData::sphere(2.0, 24), flat(GREEN), Pose::xyz(1050.0, 0.0, -100.0));
    studio.app.add_systems(PreCull, |mut views: ResMut<Views>| {
        views.get_mut("pilot").unwrap().aim(Attitude::deg(90.0, 0.0, 0.0).rotation());
        views.get_mut("pilot").unwrap().set_layers(Layers::only(0));
    });
    studio.step(1);
    let mut picture = studio.picture(0);
    assert!(centroid(&picture, 0).distance(DVec2::new(100.0, 80.0)) < 0.5);
    let tower = image::imageops::crop(&mut picture, 200, 0, 200, 200).to_image();
    assert!(centroid(&tower, 1).distance(DVec2::new(150.0, 50.0)) < 0.5);
}

#[test]
fn depth_parts_surfaces_from_a_tenth_of_a_metre_to_200_kilometres() {
    for range_m in [0.101, 3.0, 900.0, 200_000.0] {
        // Whichever is drawn first, the nearer by one part in 20,000 must win.
        for colors in [[RED, GREEN], [GREEN, RED]] {
            let mut studio = Studio::new("window.main.size = [64, 64]");
            studio.app.spawn((Eye, Pose::at(FAR_AWAY)));
            for color in colors {
                let depth_m = if color == GREEN { range_m } else { range_m * 1.00005 };
                studio.add(
                    MeshData::card(2.0, 2.0),
                    flat(color),
                    Pose::at(FAR_AWAY - DVec3::Z * depth_m).with_scale(range_m),
                );
            }
            studio.step(1);
            assert_eq!(count(&studio.picture(0), GREEN), 64 * 64, "at {range_m} m");
        }
    }
}

#[test]
fn paint_always_wins_over_its_surface_but_not_over_what_stands_on_it() {
    let eyes = [(0.5, -1.0), (2.0, -3.0), (2.0, -40.0), (60.0, -3.0), (900.0, -20.0), (3000.0, -90.0)];
    let render = |with_ground: bool| {
        let mut studio = Studio::new("window.main.size = [240, 160]");
        // The paint is made first, so that drawing order cannot be what saves it.
        studio.add(
            MeshData::plane(9.0, 3000.0),
            flat(WHITE).with_decal_level(2),
            Pose::xyz(3.0, 0.0, -1000.0),
        );
        studio.add(
            MeshData::plane(45.0, 3200.0),
            flat(GREEN).with_decal_level(1),
            Pose::xyz(0.0, 0.0, -1000.0),
        );
        if with_ground {
            studio.add(
                MeshData::plane(40_000.0, 40_000.0),
                flat(RED),
                Pose::xyz(170.0, 0.0, 30.0).with_attitude_deg(33.0, 0.0, 0.0),
            );
        }
        studio.add(MeshData::cuboid(Vec3::splat(0.2)), flat(BLUE), Pose::xyz(0.0, 0.1, -2.4));
        let eye = studio.app.spawn(Eye);
        for (height_m, pitch_deg) in eyes {
            studio.edit(eye).insert(Pose::xyz(0.0, height_m, 0.0).with_attitude_deg(4.0, pitch_deg, 7.0));
            studio.step(1);
        }
        (0..eyes.len() as u64).map(|frame| studio.picture(frame)).collect::<Vec<_>>()
    };
    let (with, without) = (render(true), render(false));
    for (with, without) in with.iter().zip(&without) {
        assert!(count(without, GREEN) > 20);
        assert_eq!([count(with, GREEN), count(with, WHITE)], [count(without, GREEN), count(without, WHITE)]);
    }
    assert!(count(&with[2], BLUE) * 10 > count(&without[2], BLUE) * 9 && count(&with[2], BLUE) > 100);
}
