//! Other people's models, against OpenSceneGraph and Assimp.

use super::*;

const MAGENTA: [u8; 3] = [255, 0, 255];
const BRIDGE: &str = "openflight/cdb/GTModel/500_GTModelGeometry/A_Culture/L_Misc_Feature/015_Building/D500_S001_T001_AL015_000_coronado_bridge.flt";
const NESTED: &str = "openflight/nested_references2/db/1/12/123/1234/1234.flt";

fn sample(file: &str) -> String {
    shared("data").join(file).display().to_string()
}

/// After its first frame.
fn on_magenta(rig: &str, file: &str, eye: Pose) -> Studio {
    let mut studio = Studio::new(rig);
    let model = studio.app.load_model(sample(file));
    studio.app.insert_resource(Environment::plain(Color::srgb(255, 0, 255))).spawn((model, Pose::IDENTITY));
    studio.app.spawn((Eye, eye));
    studio.step(1);
    studio
}

#[test]
#[ignore = "needs EYEPOINT_SHARED"]
fn each_sample_has_its_triangles_and_size_and_shows() {
    let desk = Desk::new();
    // Sizes are across, up and along.
    for (file, triangles, size_m) in [
        ("openflight/tank/tank.FLT", 2623, [3.72, 3.237, 11.482]),
        ("openflight/ddg/ddg-51.flt", 10_870, [1000.0, 974.788, 1000.0]),
        (BRIDGE, 1676, [2108.392, 94.875, 1668.415]),
        (NESTED, 8, [0.37, 0.12, 0.0]),
        ("openflight/exported/t80u/t80u.flt", 4779, [3.554, 2.551, 8.849]),
        ("openflight/exported/uh-1n/uh-1n.flt", 1390, [20.14, 5.514, 20.937]),
        ("openflight/exported/articulation/articulation.flt", 84, [2.043, 1.764, 4.0]),
        ("models/ac/Cessna172_blue.ac", 2897, [11.012, 2.714, 8.686]),
        ("models/ac/windsock.ac", 244, [4.154, 6.476, 0.9]),
        ("models/obj/blender_279_ball_0_obj.obj", 80, [1.902, 2.0, 2.0]),
        // It was saved in mid-stride, and Assimp measures it without its skin.
        ("models/fbx/maya_kenney_character_7700_binary.fbx", 1604, [1.492, 3.63, 2.214]),
        ("models/fbx/blender_279_sausage_6100_ascii.fbx", 576, [1.938, 5.909, 1.938]),
        ("models/fbx/blender_293_embedded_textures_7400_binary.fbx", 12, [2.0; 3]),
    ] {
        let facts = desk.facts(&sample(file));
        assert_eq!(facts["triangles_stored"], triangles, "{file}");
        assert_near(&facts["size_m"], size_m, 0.003);
        let eye = Pose::at(DVec3::new(0.0, 0.3, 1.5) * DVec3::from(size_m).length());
        assert!(count(&on_magenta(RIG, file, eye).picture(0), MAGENTA) < 200 * 200 - 10, "{file}");
    }
}

/// Of the pixels that either draws on, the share that both do. OpenSceneGraph blends the edges that we cut at a half.
fn agreement(ours: &RgbImage, theirs: &RgbImage) -> f64 {
    let is_drawn = |it: &image::Rgb<u8>, least| (0..3).any(|at| it[at].abs_diff(MAGENTA[at]) >= least);
    let pairs = || ours.pixels().zip(theirs.pixels()).map(|(a, b)| (is_drawn(a, 4), is_drawn(b, 127)));
    let either = pairs().filter(|it| it.0 || it.1).count();
    assert!((500..150_000).contains(&either), "{either} pixels are drawn");
    pairs().filter(|it| it.0 && it.1).count() as f64 / either as f64
}

#[test]
#[ignore = "needs EYEPOINT_SHARED"]
fn outlines_agree_with_openscenegraphs_at_two_ranges_and_with_dofs_turned() {
    let (desk, upright) = (Desk::new(), |it: DVec3| DVec3::new(it.x, it.z, -it.y));
    for (file, target, width_m, ranges_m) in [
        ("openflight/tank/tank.FLT", [0.0, 2.0, 1.5], 12.0, [20.0, 150.0]),
        ("openflight/ddg/ddg-51.flt", [0.0; 3], 2000.0, [2500.0, 9000.0]),
        (BRIDGE, [0.0, 0.0, 30.0], 800.0, [2000.0, 5000.0]),
        (NESTED, [0.18, 0.0, 0.06], 0.4, [2.0, 4.0]),
        ("openflight/exported/t80u/t80u.flt", [0.0, 1.0, 1.0], 11.0, [20.0, 150.0]),
        ("openflight/exported/uh-1n/uh-1n.flt", [0.0, 0.0, 2.0], 20.0, [30.0, 150.0]),
        ("openflight/exported/articulation/articulation.flt", [0.0, 0.0, 1.0], 6.0, [20.0, 150.0]),
    ] {
        let (target, mut arguments, mut ours) =
            (DVec3::from(target), vec!["draw".into(), sample(file)], Vec::new());
        for range_m in ranges_m {
            let from = target + DVec3::new(0.6, -0.64, 0.48) * range_m;
            // A narrower view would be a magnifier, which stretches our ranges.
            let fov_deg = (2.0 * f64::atan2(width_m / 2.0, range_m).to_degrees()).max(7.0);
            let rig = RIG.replace("200", "400").replace("90", &format!("{fov_deg}\nview.main.near_m = 1"));
            let mut studio = on_magenta(&rig, file, Pose::at(upright(from)).looking_at(upright(target)));
            let has_dofs = file.contains("t80u") || file.contains("articulation");
            let turns_deg = &[(0.0, 0.0), (40.0, 0.0), (0.0, 15.0)][..if has_dofs { 3 } else { 1 }];
            for &(yaw_deg, pitch_deg) in turns_deg {
                let points = [from, target].map(|it| format!("{} {} {}", it.x, it.y, it.z)).join(" ");
                arguments
                    .push(format!("{}.png {fov_deg} {points} {yaw_deg} {pitch_deg}", arguments.len() - 2));
                let world = studio.app.world_mut();
                for (dof, mut pose) in world.query::<(&Dof, &mut Pose)>().iter_mut(world) {
                    *pose = dof.pose(dof.modelled().0, Attitude::deg(-yaw_deg, pitch_deg, 0.0));
                }
                studio.step(1);
            }
            ours.extend((1..=turns_deg.len() as u64).map(|it| studio.picture(it)));
        }
        openscenegraph(&desk, &arguments.iter().map(String::as_str).collect::<Vec<_>>());
        for (number, ours) in ours.iter().enumerate() {
            let share = agreement(ours, &open(&desk.path(&format!("{number}.png"))));
            println!("{share:.4} of picture {number} of {file}");
            assert!(share >= 0.99);
        }
    }
}

#[test]
#[ignore = "needs EYEPOINT_SHARED"]
fn an_fbx_skin_follows_its_animation_and_an_embedded_texture_is_drawn() {
    let file = "models/fbx/maya_kenney_character_7700_binary.fbx";
    let mut studio = on_magenta(RIG, file, Pose::xyz(4.0, 1.8, 0.0).turned_deg(-90.0, 0.0, 0.0));
    let world = studio.app.world_mut();
    let owner = world.query_filtered::<Entity, With<Model>>().single(world).unwrap();
    studio.edit(owner).insert(Animation::all());
    studio.step(10);
    let [first, later] = [1, 10].map(|it| studio.picture(it));
    // The legs move, and the body stays where it is.
    assert!((0.5..0.95).contains(&agreement(&first, &later)), "{}", agreement(&first, &later));

    let file = "models/fbx/blender_293_embedded_textures_7400_binary.fbx";
    let cube = on_magenta(RIG, file, Pose::xyz(0.0, 0.0, 3.0)).picture(0);
    // One flat face fills this part, so only a texture can vary it.
    let greens: Vec<_> = (60..140).map(|x| cube.get_pixel(x, 75)[1]).collect();
    assert!(greens.iter().max().unwrap() - greens.iter().min().unwrap() > 20, "{greens:?}");
}
