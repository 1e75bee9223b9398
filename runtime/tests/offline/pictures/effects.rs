//! Shadows, exposure, views in textures and 2D drawing.

use eyepoint::prelude::*;

use crate::support::*;

/// Looks straight down from 20 m, with north up, at a slab 6 m above white ground.
fn slab(rig: &str, eye_east_m: f64) -> Studio {
    let mut studio = Studio::new(&format!(
        "graphics.shadows = true\ngraphics.shadow_px = 512\ngraphics.shadow_range_m = 400\n{rig}"
    ));
    let mut sun = Sun::default();
    (sun.azimuth_deg, sun.elevation_deg) = (180.0, 45.0);
    studio
        .app
        .insert_resource(sun)
        .spawn((Eye, Pose::xyz(eye_east_m, 20.0, 0.0).with_attitude_deg(0.0, -90.0, 0.0)));
    studio.add(MeshData::plane(400.0, 400.0), MaterialData::matt(Color::srgb(170, 170, 170)), Pose::IDENTITY);
    studio.add(
        MeshData::cuboid(Vec3::new(10.0, 0.02, 4.0)),
        MaterialData::matt(Color::srgb(200, 0, 0)),
        Pose::xyz(0.0, 6.0, 0.0),
    );
    studio.step(1);
    studio
}

#[test]
fn a_shadow_falls_where_the_sun_says_and_holds_still_while_the_eye_moves() {
    // A pixel is 0.2 m of ground. The shadow is 10 m by 4 m, and its middle 6 m north.
    const RIG: &str = "window.main.size = [200, 200]\nview.main.fov_deg = 90";
    let [picture, moved] = [0.0, 0.6].map(|east_m| slab(RIG, east_m).picture(0));
    let lit = picture.get_pixel(100, 150)[1];
    let is_dark = |x: u32, y: u32| picture.get_pixel(x, y)[1] < lit - 40;
    assert!([(100, 70), (78, 63), (121, 63), (78, 77), (121, 77)].iter().all(|&(x, y)| is_dark(x, y)));
    assert!([(100, 56), (100, 83), (71, 70), (128, 70)].iter().all(|&(x, y)| !is_dark(x, y)));
    assert!(
        picture.rows().skip(130).flatten().all(|pixel| pixel[1].abs_diff(lit) < 12),
        "the ground shades itself"
    );
    (60..140).for_each(|x| {
        (55..82).for_each(|y| assert_color(moved.get_pixel(x - 3, y).0, picture.get_pixel(x, y).0, 4))
    });
}

#[test]
fn shadows_and_exposure_have_no_step_at_a_seam() {
    // The right view is turned away, and sees none of the red slab's west half.
    let half = |name: &str, heading: i32| {
        format!(
            "window.{name}.size = [150, 300]\nview.{name} = {{ heading_deg = {heading}, fov_deg = {{ left = 20, right = 20, up = 36, down = 36 }} }}\n"
        )
    };
    let mut studio = slab(&(half("left", -20) + &half("right", 20)), 1.0);
    let [left, right] = ["left", "right"].map(|name| studio.picture_of(name, 0));
    let greens: Vec<_> = (0..300).map(|y| left.get_pixel(149, y)[1]).collect();
    assert!(greens[20] > greens[90] + 40, "the seam must cross the shadow: {greens:?}");
    // The slab itself lies across the middle rows, and its edges are not level in either view.
    let ground = (0..115).chain(185..300);
    ground.for_each(|y| assert_color(left.get_pixel(149, y).0, right.get_pixel(0, y).0, 3));
}

#[test]
fn windows_share_their_cascades_and_keep_those_in_which_nothing_has_changed() {
    let rig =
        "window.a.size = [100, 100]\nwindow.b.size = [100, 100]\nview.a.fov_deg = 90\nview.b.fov_deg = 90";
    let mut studio = slab(rig, 0.0);
    // A window that ran a frame ahead would replace the cascades that the other has yet to use.
    let step = |studio: &mut Studio| {
        studio.app.flush().unwrap();
        studio.step(1);
    };
    (0..7).for_each(|_| step(&mut studio));
    let post = studio.add(
        MeshData::cuboid(Vec3::splat(3.0)),
        MaterialData::matt(Color::WHITE),
        Pose::xyz(-12.0, 5.0, 9.0),
    );
    step(&mut studio);
    studio.edit(post).insert(Pose::xyz(12.0, 5.0, 9.0));
    step(&mut studio);
    for window in ["a", "b"] {
        // A pixel is 0.4 m of ground, and the shadow falls 5 m north.
        let shadows = [7, 8, 9].map(|frame| {
            let picture = studio.picture_of(window, frame);
            [20, 80].map(|x| picture[(x, 60)][1] < picture[(50, 80)][1] - 40)
        });
        assert_eq!(shadows, [[false, false], [true, false], [false, true]]);
    }
    let log = studio.app.world().resource::<eyepoint::FrameLog>();
    // Each object takes one call in the scene, and more where it is drawn into cascades.
    let drew = |view: &&eyepoint::ViewRecord| view.draw_calls > view.visible;
    let drawings: Vec<_> = log.iter().map(|frame| frame.views.iter().filter(drew).count()).collect();
    assert_eq!([0, 7, 8, 9].map(|frame| drawings[frame]), [1, 0, 1, 1], "{drawings:?}");
}

#[test]
fn a_stop_doubles_dim_light_and_bright_light_is_not_clipped() {
    let light = |hdr: bool, stops: f64| {
        let mut studio = Studio::new(&format!("graphics.hdr = {hdr}\nwindow.main.size = [8, 8]"));
        studio.app.world_mut().resource_mut::<Exposure>().stops = stops;
        studio.app.spawn((Eye, Pose::xyz(0.0, 5.0, 0.0).with_attitude_deg(0.0, -90.0, 0.0)));
        studio.add(
            MeshData::plane(99.0, 99.0),
            MaterialData::matt(Color::linear(0.2, 0.2, 0.2)),
            Pose::IDENTITY,
        );
        studio.step(1);
        Color::srgb(middle(&studio.picture(0))[1], 0, 0).to_linear()[0]
    };
    for hdr in [true, false] {
        let [dim, doubled, bright, brighter] = [0.0, 1.0, 3.0, 4.0].map(|stops| light(hdr, stops));
        assert!(
            (doubled / dim - 2.0).abs() < 0.25 && bright < brighter && bright < 0.99,
            "{dim} {doubled} {bright} {brighter}"
        );
    }
}

#[test]
fn a_mirror_shows_this_frame_of_what_is_behind_in_every_window() {
    let mut studio = Studio::new(
        "window.a.size = [32, 32]\nwindow.b.size = [32, 32]\nview.rear = { offscreen = true, size = [16, 16], heading_deg = 180, mirror = true }",
    );
    studio.app.spawn(Eye);
    let rear = studio.app.view_texture("rear").unwrap();
    studio.add(MeshData::card(1.1, 1.1), flat(WHITE).with_texture(rear), Pose::xyz(0.0, 0.0, -1.0));
    let follower = studio.add(MeshData::sphere(1.0, 12), flat(RED), Pose::xyz(1.4, 1.4, 5.0));
    studio.step(1);
    studio.edit(follower).insert(Pose::xyz(-1.4, -1.4, 5.0));
    studio.step(1);
    for window in ["a", "b"] {
        for (frame, [upper_right, lower_left]) in (0..).zip([[RED, BLACK], [BLACK, RED]]) {
            let picture = studio.picture_of(window, frame);
            assert_color(picture.get_pixel(23, 8).0, upper_right, 2);
            assert_color(picture.get_pixel(8, 23).0, lower_left, 2);
        }
    }
}

#[test]
fn a_drawing_is_the_same_over_a_view_in_a_window_of_its_own_and_on_a_material() {
    let mut studio = Studio::new(
        "graphics.msaa = 1\nwindow.main.size = [64, 64]\nwindow.panel.size = [64, 64]\nwindow.card.size = [64, 64]\nview.panel.scene = false\nview.card = { heading_deg = 180, fov_deg = 90 }",
    );
    studio.app.spawn(Eye);
    let halves =
        TextureData::from_fn(
            8,
            8,
            |x, _| if x < 4 { Color::srgb(255, 0, 0) } else { Color::srgb(0, 0, 255) },
        );
    let image = studio.app.assets().add_texture(halves).unwrap();
    let target = studio.app.assets().add_target(TextureShape::new_2d(64, 64, PixelFormat::Srgba8)).unwrap();
    studio.add(
        MeshData::card(2.0, 2.0),
        flat(WHITE).with_texture(target.clone()),
        Pose::xyz(0.0, 0.0, 1.0).with_attitude_deg(180.0, 0.0, 0.0),
    );
    let draw = move |mut canvas: eyepoint::Canvas| {
        // An L, which is concave, and an image whose red half is turned to the top and cut to a circle.
        canvas.polygon(
            [(2, 2), (12, 2), (12, 12), (22, 12), (22, 22), (2, 22)]
                .map(|(x, y)| Vec2::new(x as f32, y as f32)),
            Color::srgb(0, 255, 0),
        );
        canvas.clipped(Vec2::splat(30.0), Vec2::splat(30.0), 15.0).turned(Vec2::splat(45.0), 90.0).image(
            &image,
            Vec2::splat(-20.0),
            Vec2::splat(40.0),
            Color::WHITE,
        );
        canvas.text(Vec2::new(30.0, 4.0), 16.0, Color::WHITE, "ALT");
    };
    studio.app.add_systems(PreCull, move |views: Res<Views>, mut overlay: ResMut<Overlay>| {
        ["main", "panel"].into_iter().for_each(|name| draw(overlay.on(views.get(name).unwrap())));
        draw(overlay.on_target(&target));
    });
    studio.step(1);
    let [main, panel, card] = ["main", "panel", "card"].map(|name| studio.picture_of(name, 0));
    assert_eq!(
        [(6, 6), (18, 18), (18, 6), (45, 34), (45, 56), (32, 32), (62, 45)]
            .map(|(x, y)| main.get_pixel(x, y).0),
        [GREEN, GREEN, BLACK, RED, BLUE, BLACK, BLACK]
    );
    let area = |channel: usize, rows: std::ops::Range<u32>, columns: std::ops::Range<u32>| {
        rows.flat_map(|y| columns.clone().map(move |x| (x, y)))
            .map(|(x, y)| Color::srgb(main.get_pixel(x, y)[channel], 0, 0).to_linear()[0])
            .sum::<f32>()
    };
    let (ell, disc) = (area(1, 0..26, 0..26), area(0, 26..64, 26..64) + area(2, 26..64, 26..64));
    assert!(
        (ell - 300.0).abs() < 6.0 && (disc - 706.9).abs() < 10.0 && area(0, 0..24, 28..64) > 20.0,
        "{ell} {disc}"
    );
    for other in [panel, card] {
        main.pixels().zip(other.pixels()).for_each(|(wanted, got)| assert_color(got.0, wanted.0, 6));
    }
}
