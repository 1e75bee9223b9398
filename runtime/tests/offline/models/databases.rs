//! Databases: their place on the Earth, and their paging.

use super::*;

/// A level square, with a surface code.
fn ground(it: &mut Document, color: [u8; 3], code: i16, centre: DVec3, side: f64) {
    let corners = [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]];
    it.add(Record::face(color).with(32, code).with(44, flags([0, 2, 3])));
    it.corners(corners.map(|[x, y]| centre + DVec3::new(x, y, 0.0) * side));
}

/// Twelve by twelve tiles of 500 m, round 10.5°N 20.5°E. Within 700 m each is green and 100 m up, and its surface code
/// is its number. From further off it is red and 90 m up.
fn tiles() -> Desk {
    let desk = Desk::new();
    desk.flt("master.flt", |master| {
        master.set(220, [10.5, 20.5]);
        for number in 0..144_i16 {
            let centre =
                DVec3::new(f64::from(number % 12 - 6) * 500.0, f64::from(number / 12 - 6) * 500.0, 100.0);
            desk.flt(&format!("tiles/{number}.flt"), |it| ground(it, GREEN, number, centre, 500.0));
            master.add(Record::group(&format!("g{number}"))).children(|it| {
                it.add(Record::lod([700.0, 1e5], centre))
                    .children(|it| ground(it, RED, 0, centre.with_z(90.0), 500.0));
                it.add(Record::lod([0.0, 700.0], centre));
                it.children(|it| _ = it.add(Record::reference(&format!("tiles\\{number}.flt"))));
            });
        }
    });
    desk
}

fn above_the_tiles(desk: &Desk, scene: &str) -> Studio {
    let eye = "{ eye = true, latitude_deg = 10.5, longitude_deg = 20.5, altitude_m = 400, pitch_deg = -90 }";
    desk.write(
        "scene.toml",
        format!("version = 1\nmodel.db.file = 'master.flt'\n{}", scene.replace("EYE", eye)),
    );
    let mut studio = Studio::new(RIG);
    studio.app.add_scene(Scene::load(desk.path("scene.toml")).unwrap());
    studio
}

#[test]
fn tiles_come_and_go_with_the_eye_and_answer_queries_with_their_surface_codes() {
    let desk = tiles();
    let (facts, judged) = (desk.facts("master.flt"), desk.judged("master.flt"));
    assert_eq!([&facts["triangles_stored"], &facts["lods"], &facts["paged_files"]], [576, 288, 144]);
    assert_eq!([&judged["triangles"], &judged["lods"]], [576, 288]);
    assert_eq!(facts["origin_deg"], judged["origin_deg"]);

    let mut studio =
        above_the_tiles(&desk, "environment.background = [0, 0, 0]\nentity = [{ model = 'db' }, EYE]");
    let mut resident = Vec::new();
    for east_deg in [0.0, 0.01, 0.02, -0.02, 0.2] {
        studio.step(1);
        let world = studio.app.world_mut();
        let mut eye = world.query_filtered::<&mut Pose, With<Eye>>().single_mut(world).unwrap();
        *eye = above_sea(10.5, 20.5 + east_deg, 400.0).turned_deg(0.0, -90.0, 0.0);
        studio.step(3);
        let world = studio.app.world_mut();
        resident.push(world.query::<&Mesh>().iter(world).count() - 144);
    }
    assert!(resident[..4].iter().all(|it| (3..30).contains(it)) && resident[4] == 0, "{resident:?}");
    // The eye is far away, and these are 1,106 m north and 1,094 m west of the origin.
    let hit = studio.ask(|it| it.ground_at_deg(10.51, 20.49)).known().unwrap();
    assert!((hit.altitude_m - 100.0).abs() < 0.02 && hit.surface_code == Some(8 * 12 + 4), "{hit:?}");
    let [from, to] = [(10.49, 300.0), (10.48, 0.0)].map(|(north, up)| above_sea(north, 20.5, up).position);
    let hit = studio.ask(|it| it.line_of_sight(from, to, None)).known().unwrap().unwrap();
    assert_eq!(hit.surface_code, Some(2 * 12 + 6));
    [0, 7, 11, 15].into_iter().for_each(|frame| assert_color(middle(&studio.picture(frame)), GREEN, 40));
}

#[test]
fn a_tile_that_is_missing_or_damaged_leaves_the_coarser_level() {
    let desk = tiles();
    desk.write("tiles/78.flt", "not a database");
    let mut studio =
        above_the_tiles(&desk, "environment.background = [0, 0, 0]\nentity = [{ model = 'db' }, EYE]");
    studio.step(2);
    let picture = studio.picture(1);
    assert_color(middle(&picture), RED, 40);
    assert_color(picture.get_pixel(100, 2).0, GREEN, 40);
    assert_mentions(&desk.facts("master.flt")["warnings"].to_string(), &["78.flt: offset 0"]);
}

#[test]
fn a_database_cuts_the_terrain_that_would_hide_it() {
    let desk = tiles();
    desk.hgt("N10E020.hgt", |_, _| 150.0);
    for (ground, altitude_m) in [("surface", 150.0), ("cut", 100.0)] {
        let scene = format!(
            "terrain.elevation = 'N10E020.hgt'\nentity = [{{ model = 'db', ground = '{ground}' }}, EYE]"
        );
        let mut studio = above_the_tiles(&desk, &scene);
        studio.step(2);
        for (east_deg, wanted_m) in [(20.501, altitude_m), (20.52, altitude_m), (20.6, 150.0)] {
            let got_m = studio.ask(|it| it.ground_at_deg(10.5, east_deg)).known().unwrap().altitude_m;
            assert!((got_m - wanted_m).abs() < 0.05, "{ground} at {east_deg}: {got_m}");
        }
        let [red, green, _] = middle(&studio.picture(1));
        assert_eq!(u16::from(green) > 2 * u16::from(red), ground == "cut", "{red} {green}");
    }
}

#[test]
fn each_projection_puts_a_face_where_proj_does() {
    let desk = Desk::new();
    let project = |system: &str, place: &str| {
        let command = format!("cs2cs -f %.4f +proj=longlat +datum=WGS84 +to {system} +datum=WGS84");
        DVec3::from_slice(&rows(&tool(&desk.path(""), &command, place))[0])
    };
    let lambert = "+proj=lcc +lat_1=33 +lat_2=45 +lat_0=36 +lon_0=-116";
    // The face is 20 m wide, 700 m up, and some 35 km from the origin.
    for (kind, zone, [north_deg, east_deg], system, counts_from_origin) in [
        (0, 0_i16, [36.0, -116.0], "", true),
        (3, 0, [36.0, -116.0], lambert, true),
        (4, 11, [36.0, -116.0], "+proj=utm +zone=11", true),
        (4, 11, [36.0, -116.0], "+proj=utm +zone=11", false),
        (4, -56, [-33.9, 151.2], "+proj=utm +zone=56 +south", false),
        (5, 0, [36.0, -116.0], "", false),
        (6, 0, [36.0, -116.0], "+proj=geocent", false),
    ] {
        let (north, east) = (north_deg + 0.2, east_deg + 0.3);
        let height_m = 700.0 + if kind == 6 { Earth::default().sea_level_m(north, east) } else { 0.0 };
        let corner = |[x, y]: [f64; 2]| match (kind, east + x * 1e-4, north + y * 1e-4) {
            // The lengths of a degree at 36°N.
            (0, east, north) => {
                DVec3::new((east - east_deg) * 90_163.7, (north - north_deg) * 110_959.0, 700.0)
            }
            (5, east, north) => DVec3::new(east, north, 700.0),
            (_, east, north) => {
                let origin = counts_from_origin.then(|| project(system, &format!("{east_deg} {north_deg}")));
                project(system, &format!("{east} {north} {height_m}")) - origin.unwrap_or_default()
            }
        };
        desk.flt("it.flt", |it| {
            it.set(92, kind).set(220, [north_deg, east_deg]).set(236, [45.0, 33.0]).set(276, zone);
            it.add(Record::face(RED))
                .corners([[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(corner));
        });
        let height = |by: f64| desk.run(&format!("height it.flt {} {}", north + by, east - by));
        for by in [-0.9e-4, 0.9e-4] {
            let printed = height(by).succeeded().stdout;
            let got_m: f64 = printed.split_whitespace().next().unwrap().parse().unwrap();
            assert!((got_m - 700.0).abs() < 0.02, "projection {kind}: {printed}");
        }
        assert_eq!(height(1.2e-4).code, Some(1));
    }
}
