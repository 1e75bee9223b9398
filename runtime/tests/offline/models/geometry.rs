//! OpenFlight's shapes, and the ways in which they are placed.

use super::*;

#[test]
fn faces_of_any_shape_and_each_primitive_cover_their_area() {
    let desk = Desk::new();
    desk.flt("it.flt", |it| {
        // A fan from its first corner would fill the notch of this U.
        let notched = [(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)];
        it.add(Record::face(RED)).corners(notched.map(|(x, z)| at(f64::from(x) - 8.0, z.into())));
        let orders = [[0, 1, 3, 2], [0, 1, 2, 3], [3, 0, 2, 1], [0, 1, 2, 3]];
        for (kind, order) in (1..).zip(orders) {
            it.add(Record::mesh(GREEN)).add(Record::pool(&square(3.0 * f64::from(kind) - 5.0, 1.0)));
            it.children(|it| _ = it.add(Record::primitive(kind, &order)));
        }
        // It faces away, so it is drawn only if it is two-sided.
        it.add(Record::face(BLUE)).corners(square(-4.0, -4.0).into_iter().rev());
        it.add(Record::face(YELLOW).with(18, 1_u8)).corners(square(0.0, -4.0).into_iter().rev());
        it.add(Record::face(WHITE).with(18, 3_u8)).corners([at(-5.0, 6.05), at(5.0, 6.05)]);
        it.add(Record::face(BLUE).with(44, flags([2, 3, 5]))).corners(square(4.0, -4.0));
    });
    let picture = desk.picture("it.flt");
    assert_eq!([RED, GREEN, BLUE, YELLOW].map(|it| count(&picture, it)), [700, 1600, 0, 400]);
    assert!(count(&picture, WHITE).abs_diff(100) <= 1);
}

#[test]
fn records_run_on_into_their_continuations() {
    let desk = Desk::new();
    desk.flt("it.flt", |it| {
        let vertices: Vec<Vertex> = (0..40_002)
            .map(|it| at(f64::from(it / 2) / 2000.0 - 5.0, f64::from(1 - it % 2)).into())
            .collect();
        it.add(Record::mesh(RED)).add(Record::pool(&vertices));
        it.children(|it| _ = it.add(Record::primitive(1, &Vec::from_iter(0..40_002))));
    });
    assert_eq!(desk.facts("it.flt")["triangles_stored"], 40_000);
    assert_eq!(desk.judged("it.flt")["triangles"], 40_000);
    assert_eq!(count(&desk.picture("it.flt"), RED), 1000);
}

#[test]
fn subfaces_lie_on_their_faces() {
    let desk = Desk::new();
    desk.flt("it.flt", |it| {
        let subface = |it: &mut Document, color, x| _ = it.add(Record::new(19, 4)).card(color, x, 0.0);
        it.card(RED, 0.0, 0.0);
        subface(it, GREEN, 0.5);
        subface(it, BLUE, 1.0);
        it.add(Record::new(20, 4)).add(Record::new(20, 4));
    });
    let picture = desk.picture("it.flt");
    assert_eq!([RED, GREEN, BLUE].map(|it| count(&picture, it)), [100, 100, 400]);
}

#[test]
fn instances_replicates_and_matrices_place_their_copies_in_the_headers_units() {
    let desk = Desk::new();
    let add = |it: &mut Document| {
        it.add(Record::new(62, 8).with(6, 7_u16)).children(|it| _ = it.card(RED, 0.0, 0.0));
        for x in [-6.0, 6.0] {
            it.add(Record::group("copy")).add(moved(x, 6.0));
            it.children(|it| _ = it.add(Record::new(61, 8).with(6, 7_u16)));
        }
        it.add(Record::group("row")).add(moved(3.0, 0.0)).add(Record::new(60, 8).with(4, 3_i16));
        it.children(|it| _ = it.card(GREEN, -6.0, 0.0));
        // A mirror turns the corners' order round, and the face must still be seen from its front.
        it.add(Record::group("mirror")).add(Record::matrix(DMat4::from_scale(DVec3::new(-1.0, 1.0, 1.0))));
        it.children(|it| _ = it.card(BLUE, 4.0, -4.0));
    };
    desk.flt("metres.flt", add).flt("feet.flt", |it| add(it.set(62, 4_u8)));
    let picture = desk.picture("metres.flt");
    assert_eq!([RED, GREEN, BLUE].map(|it| count(&picture, it)), [800, 1600, 400]);
    assert_shows(&picture, &[(-6.0, 6.0, RED), (-6.0, 0.0, GREEN), (3.0, 0.0, GREEN), (-4.0, -4.0, BLUE)]);
    assert_near(&desk.facts("feet.flt")["size_m"], [14.0 * 0.3048, 12.0 * 0.3048, 0.0], 1e-3);
    assert_near(&desk.judged("feet.flt")["size"], [14.0 * 0.3048, 0.0, 12.0 * 0.3048], 1e-3);
}

#[test]
fn billboards_turn_to_the_eye() {
    let desk = Desk::new();
    desk.flt("it.flt", |it| {
        for (template, color, x) in [(0_u8, RED, 0.0), (2, GREEN, 0.0), (4, BLUE, 3.0)] {
            it.add(Record::face(color).with(25, template)).corners(square(x, 0.0));
        }
    });
    let (mut studio, _, eye) = desk.studio("it.flt");
    studio.edit(eye).insert(Pose::at(DVec3::X * 10.0).turned_deg(-90.0, 0.0, 0.0));
    studio.step(1);
    let picture = studio.picture(0);
    assert_eq!([RED, GREEN, BLUE].map(|it| count(&picture, it)), [0, 400, 400]);
    assert_shows(&picture, &[(3.0, 0.0, BLUE)]);
}

#[test]
fn thousands_of_faces_in_objects_of_their_own_become_a_mesh_for_each_state() {
    let desk = Desk::new();
    desk.flt("it.flt", |it| {
        for number in 0..3000_u16 {
            it.add(Record::new(4, 28).with(4, &*format!("o{number}"))).children(|it| {
                let face = Record::face([number as u8, 0, 0]).with(18, (number % 2) as u8);
                it.add(face).corners(square(f64::from(number) / 1000.0, 0.0));
            });
        }
    });
    let (mut studio, ..) = desk.studio("it.flt");
    studio.step(1);
    let world = studio.app.world_mut();
    assert_eq!(world.query::<&Mesh>().iter(world).count(), 2);
    assert_eq!(desk.facts("it.flt")["triangles_stored"], 6000);
}
