//! What colours come out, against sums done by hand.

use eyepoint::math::Affine2;
use eyepoint::prelude::*;
use eyepoint::{TextureMap, Topology};

use crate::support::*;

fn studio() -> Studio {
    let mut studio = Studio::new("window.main.size = [64, 64]\nview.main.fov_deg = 90");
    studio.app.spawn(Eye);
    studio
}

const AHEAD: Pose = Pose::xyz(0.0, 0.0, -1.0);

/// A wall that fills the view, with the sun behind the viewer at this azimuth and 30° up.
fn wall(sun_azimuth_deg: f64, shape: MeshData, look: impl FnOnce(&mut Assets) -> MaterialData) -> RgbImage {
    let mut studio = studio();
    let mut sun = Sun::default();
    (sun.azimuth_deg, sun.elevation_deg) = (sun_azimuth_deg, 30.0);
    let look = look(studio.app.insert_resource(sun).assets());
    studio.add(shape, look, AHEAD);
    studio.step(1);
    studio.picture(0)
}

fn card() -> MeshData {
    MeshData::card(2.0, 2.0)
}

fn light(picture: &RgbImage) -> f32 {
    Color::srgb(middle(picture)[1], 0, 0).to_linear()[0]
}

#[test]
fn textures_are_srgb_upright_and_exact() {
    let colors = [[200, 30, 7], [12, 128, 250], [90, 90, 90], [255, 255, 0]];
    let picture = wall(180.0, card(), |assets| {
        let rgba = colors.iter().flat_map(|color| [color[0], color[1], color[2], 255]).collect();
        let mut map = TextureMap::from(assets.add_texture(TextureData::srgb(2, 2, rgba)).unwrap());
        map.nearest = true;
        flat(WHITE).with_texture(map)
    });
    for ((x, y), color) in [(8, 8), (56, 8), (8, 56), (56, 56)].into_iter().zip(colors) {
        assert_color(picture.get_pixel(x, y).0, color, 1);
    }
}

#[test]
fn a_texture_larger_than_the_staging_ring_arrives_whole() {
    let picture = wall(180.0, card(), |assets| {
        let rgba = (0..1501 * 1280).flat_map(|at| [(at / 1501 / 80 * 16) as u8, 0, 0, 255]).collect();
        flat(WHITE).with_texture(assets.add_texture(TextureData::srgb(1501, 1280, rgba)).unwrap())
    });
    (0..16).for_each(|band| assert_color(picture.get_pixel(32, band * 4 + 2).0, [band as u8 * 16, 0, 0], 4));
}

#[test]
fn mipmaps_and_blending_average_in_linear_light() {
    // Half of white's light is 188 in sRGB, not 128.
    let checks = wall(180.0, card(), |assets| {
        let squares = TextureData::from_fn(64, 64, |x, y| [Color::BLACK, Color::WHITE][(x + y) as usize % 2]);
        let mut map = TextureMap::from(assets.add_texture(squares).unwrap());
        map.transform = Affine2::from_scale(Vec2::splat(7.3));
        flat(WHITE).with_texture(map)
    });
    checks.pixels().for_each(|pixel| assert_color(pixel.0, [188; 3], 2));
    let glass = wall(180.0, card(), |_| {
        MaterialData::unlit(Color::WHITE.with_alpha(0.5)).with_alpha_mode(AlphaMode::Blend)
    });
    assert_color(middle(&glass), [188; 3], 1);
}

#[test]
fn alpha_is_cut_or_ignored_as_the_mode_says() {
    let with = |mode| {
        middle(&wall(180.0, card(), |_| {
            MaterialData::unlit(Color::WHITE.with_alpha(0.4)).with_alpha_mode(mode)
        }))
    };
    assert_eq!(
        [AlphaMode::Opaque, AlphaMode::Mask(0.3), AlphaMode::Mask(0.5)].map(with),
        [WHITE, WHITE, BLACK]
    );
}

#[test]
fn msaa_smooths_edges_unless_it_is_off() {
    let partial_pixels = |rig: &str| {
        let mut studio = Studio::new(&format!("{rig}\nwindow.main.size = [64, 64]"));
        studio.app.spawn(Eye);
        studio.add(MeshData::card(0.5, 0.5), flat(WHITE), AHEAD.with_attitude_deg(0.0, 0.0, 20.0));
        studio.step(1);
        let picture = studio.picture(0);
        64 * 64 - count(&picture, WHITE) - count(&picture, BLACK)
    };
    assert!(partial_pixels("") > 50);
    assert_eq!(partial_pixels("graphics.msaa = 1"), 0);
}

#[test]
fn anisotropy_keeps_a_slanted_texture_sharp() {
    let contrast = |anisotropy: u32| {
        let picture = {
            let mut studio =
                Studio::new(&format!("graphics.anisotropy = {anisotropy}\nwindow.main.size = [64, 64]"));
            studio.app.spawn(Eye);
            let stripes =
                TextureData::from_fn(128, 128, |x, _| [Color::BLACK, Color::WHITE][x as usize / 8 % 2]);
            let look = flat(WHITE).with_texture(studio.app.assets().add_texture(stripes).unwrap());
            studio.add(MeshData::card(1.2, 1.2 / 8.0), look, AHEAD);
            studio.step(1);
            studio.picture(0)
        };
        let row = (4..60).map(|x| picture.get_pixel(x, 32)[0]);
        row.clone().max().unwrap() - row.min().unwrap()
    };
    assert!(contrast(16) > 150 && contrast(1) < 60, "{} and {}", contrast(16), contrast(1));
}

#[test]
fn sunlight_follows_the_cosine() {
    let [behind, square, slanted] = [0.0, 180.0, 240.0]
        .map(|azimuth| light(&wall(azimuth, card(), |_| MaterialData::matt(Color::linear(0.5, 0.5, 0.5)))));
    assert!(
        behind > 0.05 && ((slanted - behind) / (square - behind) - 0.5).abs() < 0.02,
        "{behind}, {square}, {slanted}"
    );
}

#[test]
fn a_normal_map_tilts_the_surface_with_or_without_tangents() {
    let lit = |normal: [u8; 4], has_tangents: bool| {
        let mut shape = card();
        shape.tangents = vec![eyepoint::math::Vec4::new(1.0, 0.0, 0.0, 1.0); 4 * usize::from(has_tangents)];
        // The sun is up and to the right.
        light(&wall(120.0, shape, |assets| {
            let mut look = MaterialData::matt(Color::linear(0.4, 0.4, 0.4));
            look.normal_map =
                Some(assets.add_texture(TextureData::linear(1, 1, normal.to_vec())).unwrap().into());
            look
        }))
    };
    for has_tangents in [true, false] {
        let [level, right, up] = [[128, 128, 255, 255], [192, 128, 238, 255], [128, 192, 238, 255]]
            .map(|normal| lit(normal, has_tangents));
        assert!(right > level + 0.08 && up > level + 0.05, "{level}, {right}, {up}");
    }
}

#[test]
fn a_smooth_metal_glints_only_towards_the_mirror_direction() {
    let picture =
        wall(180.0, card(), |_| MaterialData::matt(Color::linear(0.5, 0.5, 0.5)).with_finish(1.0, 0.08));
    // The sun is 30° up, so its image lies 32 tan 30° pixels above the middle.
    let glint =
        RgbImage::from_fn(64, 64, |x, y| if picture.get_pixel(x, y)[1] > 245 { WHITE } else { BLACK }.into());
    assert!(
        centroid(&glint, 0).distance([32.0, 13.5].into()) < 1.0 && count(&glint, WHITE) < 100,
        "{}",
        centroid(&glint, 0)
    );
}

#[test]
fn haze_leaves_five_percent_at_the_visibility() {
    let mut studio = studio();
    let mut environment = Environment::plain(Color::BLACK);
    environment.visibility_m = 800.0;
    studio.app.insert_resource(environment);
    studio.add(MeshData::card(400.0, 400.0), flat(WHITE), Pose::xyz(0.0, 0.0, -800.0));
    studio.step(1);
    assert!((light(&studio.picture(0)) - 0.05).abs() < 0.003);
}

#[test]
fn backs_are_culled_whatever_the_mirroring() {
    let mut mirrored = AHEAD;
    mirrored.scale.x = -1.0;
    let turned = AHEAD.with_attitude_deg(180.0, 0.0, 0.0);
    for (pose, double_sided, wanted) in
        [(mirrored, false, WHITE), (turned, false, BLACK), (turned, true, WHITE)]
    {
        for view in ["", "view.main.mirror = true"] {
            let mut studio = Studio::new(&format!("window.main.size = [16, 16]\n{view}"));
            studio.app.spawn(Eye);
            let mut look = flat(WHITE);
            look.double_sided = double_sided;
            studio.add(card(), look, pose);
            studio.step(1);
            assert_eq!(middle(&studio.picture(0)), wanted);
        }
    }
}

#[test]
fn lines_and_points_are_drawn() {
    let ends = vec![Vec3::new(-0.5, 0.3, 0.0), Vec3::new(0.5, 0.3, 0.0)];
    for topology in [Topology::Lines, Topology::Points] {
        let picture =
            wall(0.0, MeshData::new(topology, ends.clone(), vec![0, 1]), |_| MaterialData::default());
        assert!(centroid(&picture, 0).distance([32.0, 22.4].into()) < 0.6, "{topology:?}");
    }
}

#[test]
fn the_overlay_draws_lines_and_text_for_one_frame() {
    let mut studio = studio();
    studio.app.add_systems(PreCull, |frame: Res<Frame>, views: Res<Views>, mut overlay: ResMut<Overlay>| {
        if frame.number == 0 {
            let mut canvas = overlay.on(views.front());
            canvas.line(Vec2::new(10.0, 50.0), Vec2::new(40.0, 50.0), 2.0, Color::srgb(255, 0, 0));
            canvas.text_centred(Vec2::new(36.0, 20.0), 32.0, Color::srgb(0, 255, 0), " H");
            canvas.text(Vec2::new(0.6, 4.0), 32.0, Color::srgb(0, 0, 255), "P");
        }
    });
    studio.step(2);
    let picture = studio.picture(0);
    assert_eq!((count(&picture, RED), centroid(&picture, 0)), (60, [25.0, 50.0].into()));
    assert!(centroid(&picture, 1).distance([44.0, 20.0].into()) < 2.0);
    // `P` is at the edge of the font's texture, and must get no solid bar down its left side.
    assert_eq!(picture.enumerate_pixels().filter(|(x, _, pixel)| *x == 0 && pixel[2] > 0).count(), 0);
    assert_eq!(count(&studio.picture(1), BLACK), 64 * 64);
}

#[test]
fn a_ktx2_texture_stays_compressed_and_shows_its_own_mipmaps() {
    let desk = Desk::new();
    desk.write("it.ktx2", ktx2(64, [RED, GREEN, GREEN, GREEN, BLUE, BLUE, BLUE]));
    let mut studio = Studio::new(
        "window.main.size = [64, 64]\nview.main.fov_deg = 90\ngraphics.compressed_textures = true",
    );
    let texture = studio.app.assets().load_texture(desk.path("it.ktx2"), true);
    let card = studio.add(MeshData::card(2.0, 2.0), flat(WHITE).with_texture(texture), ());
    studio.app.spawn(Eye);
    for z_m in [-0.5, -4.0, -20.0] {
        studio.edit(card).insert(Pose::xyz(0.0, 0.0, z_m));
        studio.step(1);
    }
    // Four bytes a pixel would be 16 kB.
    let bytes = studio.app.world().resource::<Streaming>().gpu_bytes;
    // The plain GL 3.3 of `./dev test` has no texture storage, so there it is expanded.
    let is_plain = std::env::var("EYEPOINT_TEST_DRIVER").is_ok_and(|driver| driver.starts_with("3.3"));
    assert_eq!(bytes < 6000, !is_plain, "{bytes}");
    (0..)
        .zip([RED, GREEN, BLUE])
        .for_each(|(frame, color)| assert_color(middle(&studio.picture(frame)), color, 8));
}
