//! A host moves the parts of models that have their own pivots, and of those that are given them.

use super::*;
use crate::models::behaviour::vehicle;
use crate::models::writer::Record;

/// It is 10 m ahead, and faces away from the eye.
const AHEAD: &str =
    "entity_control entity_state=1 alpha=255 entity_id=1 entity_type=8 attach_state lat_xoff=10";

#[test]
fn a_yaw_of_90_degrees_turns_a_turret_right_and_a_component_chooses_a_mask() {
    let desk = Desk::new();
    desk.flt("tank.flt", vehicle);
    let model = "[model.tank]\nfile = 'tank.flt'\nentity_types = [8]\nparts = [{ id = 1, node = 'turret' }]
        switches = [{ node = 'damage', component = 4 }]";
    let mut it = Session::at(desk, RIG, model, Options::offline());
    let turn = "art_part_control entity_id=1 part_id=1 part_enable yaw_enable";
    let [right, left, limit, past] = it.pictures([
        &format!("{OWNSHIP}; {AHEAD}; {turn} yaw=90"),
        &format!("{turn} yaw=270; short_component_control component_id=4 instance_id=1 component_state=2"),
        &format!("{turn} yaw=100"),
        &format!("{turn} yaw=140"),
    ]);
    assert_red_at(&right, 80.0, 50.0);
    assert_red_at(&left, 40.0, 50.0);
    assert!(count(&right, BLUE) == 0 && count(&left, BLUE) > 60 && limit == past);
}

#[test]
fn a_part_with_no_dof_turns_about_the_pivot_and_axis_that_it_is_given() {
    let desk = Desk::new();
    // From behind, a square of 1 m that is 3 m to the right.
    desk.write("it.mtl", "newmtl red\nKd 0 0 0\nKe 1 0 0").write(
        "it.obj",
        "mtllib it.mtl\no door\nusemtl red\nv -2.5 -0.5 0\nv -3.5 -0.5 0\nv -3.5 0.5 0\nv -2.5 0.5 0\nf 1 2 3 4\nf 4 3 2 1",
    );
    let model = "[model.it]\nfile = 'it.obj'\nentity_types = [8]
        parts = [{ id = 1, node = 'door', pivot_m = [1, 0, 0], axis = [0.5, 1, 0] }]";
    let mut it = Session::at(desk, RIG, model, Options::offline());
    let turn = "art_part_control entity_id=1 part_id=1 part_enable yaw_enable";
    let [shut, open] =
        it.pictures([&format!("{OWNSHIP}; {AHEAD}; {turn} yaw=0"), &format!("{turn} yaw=180")]);
    assert_red_at(&shut, 65.0, 50.0);
    // Half a turn mirrors (2, 0) in the hinge, to (−1.2, 1.6).
    let red: Vec<_> = open.enumerate_pixels().filter(|it| it.2[0] > 128).map(|it| (it.0, it.1)).collect();
    assert!(red.contains(&(49, 42)) && red.len() < 40, "{red:?}");
}

#[test]
fn a_faces_surface_code_is_the_material_that_a_host_is_told() {
    let desk = Desk::new();
    desk.flt("field.flt", |it| {
        let corners =
            [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(|[x, y]| DVec3::new(x, y, 0.5) * 500.0);
        it.set(220, [44.5, -71.5]).add(Record::face(GREEN).with(32, 1234_i16)).corners(corners);
    });
    let mut it = Session::at(
        desk,
        RIG,
        "[model.field]\nfile = 'field.flt'\n[[entity]]\nmodel = 'field'",
        Options::offline(),
    );
    let down = "los_vector_request los_id=2 type=1 source_coord elevation=-90 max_range=5000";
    let answers =
        it.ask(&format!("{OWNSHIP}; hat_hot_request hat_hot_id=1 type=2 coordinate_system; {down}"), 2);
    assert_has(&answers, "hat_hot_ext_response hat_hot_id=1 valid=1 hot=250 material_code=1234", 0.1);
    assert_has(&answers, "3_2_los_ext_response los_id=2 valid=1 range=2750 material_code=1234", 0.1);
}
