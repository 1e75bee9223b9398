//! Occlusion culling never changes a pixel.

use eyepoint::prelude::*;
use eyepoint::{FrameLog, FrameRecord};
use fastrand::Rng;

use crate::support::*;

fn anywhere(random: &mut Rng, reach_m: f64) -> Pose {
    let mut within = |reach: f64| (random.f64() * 2.0 - 1.0) * reach;
    // Far from the origin, where single precision would show.
    Pose::xyz(4e6 + within(reach_m), within(12.0), within(reach_m)).with_attitude_deg(
        within(180.0),
        within(25.0),
        within(25.0),
    )
}

/// What hides, what only seems to, and what is thinner than a pixel.
fn clutter(studio: &mut Studio) -> Vec<Entity> {
    let mut random = Rng::with_seed(5);
    let holes = TextureData::from_fn(4, 4, |x, y| Color::WHITE.with_alpha(((x + y) % 2) as f32));
    let holes = studio.app.assets().add_texture(holes).unwrap();
    let mut lidless = MeshData::cuboid(Vec3::splat(7.0));
    lidless.indices.truncate(30);
    let shapes = [
        MeshData::cuboid(Vec3::new(6.0, 14.0, 6.0)),
        MeshData::cuboid(Vec3::new(16.0, 9.0, 0.1)),
        MeshData::cuboid(Vec3::new(0.1, 9.0, 0.1)),
        MeshData::sphere(2.0, 6),
        MeshData::card(7.0, 7.0),
        lidless,
    ];
    let meshes = shapes.map(|shape| studio.app.assets().add_mesh(shape).unwrap());
    let material = |kind: u8| {
        let mut look = flat([kind * 15, 255 - kind * 15, 40 + kind % 4 * 60]);
        match kind {
            0 => (look.alpha, look.base_color_map) = (AlphaMode::Mask(0.5), Some(holes.clone().into())),
            1 => (look.base_color, look.alpha) = (Color::WHITE.with_alpha(0.5), AlphaMode::Blend),
            2 => look.double_sided = true,
            _ => {}
        }
        studio.app.assets().add_material(look)
    };
    let materials: Vec<_> = (0..16).map(material).collect();
    let spawn = |number: usize| {
        let mut pose = anywhere(&mut random, 110.0);
        pose.scale.x = [1.0, -1.0, 0.3, 2.0][random.usize(..4)];
        let entity = studio.app.spawn((
            pose,
            meshes[random.usize(..9).saturating_sub(3)].clone(),
            materials[random.usize(..16)].clone(),
        ));
        number.is_multiple_of(23).then(|| _ = studio.edit(entity).insert(Billboard::Upright));
        entity
    };
    (0..900).map(spawn).collect()
}

/// Steps two apps that differ only in `occlusion`, and shows `tally` their records.
fn compare<T>(
    rig: &str,
    frames: u64,
    build: impl Fn(&mut Studio) -> T,
    change: impl Fn(&mut Studio, &T, u64) -> Pose,
    mut tally: impl FnMut([&FrameRecord; 2]),
) {
    let mut both = [true, false].map(|is_on| {
        let mut studio =
            Studio::uncaptured(&format!("graphics.occlusion = {is_on}\ngraphics.shadows = false\n{rig}"));
        let (made, eye) = (build(&mut studio), studio.app.spawn(Eye));
        let pictures = studio.app.read_back(Source::view("main"), WhenSlow::Hold).unwrap();
        (studio, made, eye, pictures)
    });
    for frame in 0..frames {
        let [with, without] = both.each_mut().map(|(studio, made, eye, pictures)| {
            let pose = change(studio, made, frame);
            studio.edit(*eye).insert(pose);
            studio.step(1);
            studio.app.flush().unwrap();
            pictures.take().unwrap()
        });
        assert!(with.bytes() == without.bytes(), "eye {frame} of {rig}");
        tally(both.each_ref().map(|it| it.0.app.world().resource::<FrameLog>().iter().next_back().unwrap()));
    }
}

#[test]
fn a_thousand_random_eyes_see_the_same_with_and_without_it() {
    let is_first_driver = std::env::var_os("EYEPOINT_TEST_DRIVER").is_none();
    // The last picture is so large that a cell of the depth grid has several pixels.
    for (samples, size, eyes) in [(1, [96, 54], 600), (4, [97, 55], 380), (1, [640, 360], 20)] {
        let change = |studio: &mut Studio, things: &Vec<Entity>, frame: u64| {
            let mut random = Rng::with_seed(frame + size[0] * 1000);
            things[..30]
                .iter()
                .for_each(|&thing| _ = studio.edit(thing).insert(anywhere(&mut random, 110.0)));
            anywhere(&mut random, 70.0)
        };
        let rig = format!(
            "graphics.msaa = {samples}\nwindow.main.size = {size:?}\nview.main = {{ fov_deg = 100, near_m = 1, far_m = 170 }}"
        );
        let [mut visible, mut occluded] = [0; 2];
        compare(&rig, if is_first_driver { eyes } else { eyes / 10 }, clutter, change, |[with, without]| {
            assert_eq!((with.views[0].visible, 0), (without.views[0].visible, without.views[0].occluded));
            (visible, occluded) = (visible + with.views[0].visible, occluded + with.views[0].occluded);
        });
        assert!(
            occluded > visible / 5 || !is_first_driver && samples > 1,
            "{occluded} of {visible} in {rig}"
        );
    }
}

#[test]
fn terrain_behind_a_ridge_looks_the_same_with_and_without_it() {
    let desk = Desk::new();
    desk.hgt("N44W072.hgt", hills_m);
    let build = |studio: &mut Studio| {
        _ = studio.app.insert_resource(Terrain::open(desk.path("N44W072.hgt")).unwrap())
    };
    let change = |_: &mut Studio, (): &(), frame: u64| {
        above_sea(44.5, -71.5, hills_m(44.5, -71.5) + 30.0).turned_deg(frame as f64 * 100.0, 0.0, 0.0)
    };
    let mut calls = [0; 2];
    compare("graphics.msaa = 4\nwindow.main.size = [200, 100]", 3, build, change, |records| {
        calls = [0, 1].map(|at| calls[at] + records[at].views[0].draw_calls);
    });
    // Only a software driver with clip control is helped by it.
    assert!(calls[0] < calls[1] || std::env::var_os("EYEPOINT_TEST_DRIVER").is_some(), "{calls:?}");
}
