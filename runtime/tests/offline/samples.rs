//! The public glTF samples, against the counts published with them.

use crate::support::*;

/// What each refused sample requires.
const LACKING: [(&str, &str); 5] = [
    ("Fox", "skins"),
    ("AnimatedMorphCube", "morph targets"),
    ("BoxDraco", "KHR_draco_mesh_compression"),
    ("BoxMeshopt", "EXT_meshopt_compression"),
    ("CesiumBalloonKTX2", "KHR_texture_basisu"),
];

#[test]
#[ignore = "needs the shared data: set EYEPOINT_SHARED"]
fn each_sample_has_its_published_counts_and_is_framed_or_is_refused_by_name() {
    let sources = std::fs::read_to_string(shared("data/SOURCES.md")).unwrap();
    let rows: Vec<_> = sources.lines().filter(|line| line.contains(" triangles stored, ")).collect();
    assert!(rows.len() >= 27);
    let desk = Desk::new();
    desk.write("rig.toml", "version = 1\nwindow.main.size = [160, 120]");
    for row in rows {
        let name = row.split('`').nth(1).unwrap();
        let path = shared("data/gltf").join(name);
        let report: serde_json::Value = serde_json::from_str(&eyepoint::check(&path).to_json()).unwrap();
        if let Some((_, feature)) = LACKING.iter().find(|(sample, _)| name.starts_with(sample)) {
            assert_mentions(report["error"].as_str().unwrap(), &[name, feature]);
            continue;
        }
        assert_mentions(
            row,
            &[&format!(
                "| {} triangles stored, {} drawn;",
                report["triangles_stored"], report["triangles_drawn"]
            )],
        );
        Process::start(desk.command("run --rig rig.toml --headless --frames 1 --capture out").arg(&path))
            .end()
            .succeeded();
        let picture = open(&desk.path("out/main-000000.png"));
        let background = picture.get_pixel(0, 0).0;
        let is_edge = |x: u32, y: u32| x == 0 || y == 0 || x == 159 || y == 119;
        assert!(
            picture.enumerate_pixels().all(|(x, y, pixel)| !is_edge(x, y) || pixel.0 == background),
            "{name} is cropped"
        );
        assert!(count(&picture, background) < 160 * 120 - 400, "{name} is too small");
    }
}

#[test]
#[ignore = "needs the shared data: set EYEPOINT_SHARED"]
fn the_self_checking_samples_show_no_red_crosses() {
    for name in ["TextureSettingsTest", "NegativeScaleTest"] {
        let desk = Desk::new();
        let path = shared(&format!("data/gltf/{name}/{name}.glb"));
        Process::start(desk.command("run --headless --frames 1 --capture out").arg(path)).end().succeeded();
        let picture = open(&desk.path("out/main-000000.png"));
        let mostly = |channel: usize| {
            picture
                .pixels()
                .filter(|pixel| (0..3).all(|other| other == channel || pixel[other] < pixel[channel] / 3))
                .count()
        };
        assert!(mostly(0) == 0 && mostly(1) > 200, "{name}: {} red and {} green", mostly(0), mostly(1));
    }
}
