//! OpenFlight's levels of detail, switches, DOFs and flip-books.

use super::*;

/// A turret at x = 2 whose heading is limited to 100° each way, and a switch with named masks.
pub fn vehicle(it: &mut Document) {
    it.add(Record::dof("turret", at(2.0, 0.0)).with(248, [-100.0, 100.0]).with(376, flags([5])));
    // The muzzle is 4 m ahead of the pivot.
    let muzzle =
        [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]].map(|[y, z]| DVec3::new(2.0, 4.0 + y, z));
    it.children(|it| _ = it.add(Record::face(RED).with(18, 1_u8)).corners(muzzle));
    it.add(Record::new(96, 16).with(4, "damage").and([1, 3, 1]).and([0b00, 0b01, 0b11]));
    for (mask, name) in [(1, "whole"), (2, "Burning")] {
        it.add(Record::new(132, 24).with(4, mask).with(8, name));
    }
    it.children(|it| _ = it.card(GREEN, -4.0, 4.0).card(BLUE, 0.0, 4.0));
}

#[test]
fn dofs_turn_about_their_pivots_within_their_limits_and_masks_choose_children() {
    let desk = Desk::new();
    desk.flt("it.flt", vehicle);
    let (mut studio, owner, _) = desk.studio("it.flt");
    studio.step(1);
    for (heading_deg, mask) in [(90.0, 2), (-90.0, 0), (100.0, 0), (150.0, 0)] {
        let mut turret = studio.node(owner, "turret");
        turret.insert(turret.get::<Dof>().unwrap().pose(DVec3::ZERO, Attitude::deg(heading_deg, 0.0, 0.0)));
        studio.node(owner, "damage").get_mut::<SwitchMasks>().unwrap().selected = mask;
        studio.step(1);
    }
    let [saved, right, left, limit, past] = [0, 1, 2, 3, 4].map(|it| studio.picture(it));
    assert_shows(&saved, &[(-4.0, 4.0, GREEN), (0.0, 4.0, BLACK)]);
    assert_shows(&right, &[(6.0, 0.0, RED), (-4.0, 4.0, GREEN), (0.0, 4.0, BLUE)]);
    assert_shows(&left, &[(-2.0, 0.0, RED), (-4.0, 4.0, BLACK)]);
    assert!(limit == past && count(&limit, RED) > 50);
    assert_mentions(
        &desk.run("check it.flt --tree").succeeded().stdout,
        &[
            "\"turret\": DOF, heading -100° to 100°, at [2, 0, 0]",
            "set to 1 of the masks 0, 1 \"whole\", 2 \"Burning\"",
        ],
    );
}

#[test]
fn a_scene_chooses_a_mask_by_name_and_is_told_the_names() {
    let desk = Desk::new();
    let scene = |mask: &str| {
        let model =
            format!("model.it = {{ file = 'it.flt', switches = [{{ node = 'damage', mask = {mask} }}] }}");
        let entities = "entity = [{ model = 'it' }, { eye = true, position_m = [0, 0, 10] }]";
        desk.write(
            "scene.toml",
            format!("version = 1\nenvironment.background = [0, 0, 0]\n{model}\n{entities}"),
        )
    };
    desk.flt("it.flt", vehicle);
    let mut studio = Studio::new(RIG);
    studio.app.add_scene(Scene::load(scene("'burning'").path("scene.toml")).unwrap());
    studio.step(1);
    assert_shows(&studio.picture(0), &[(0.0, 4.0, BLUE)]);
    for mask in ["'sunk'", "3"] {
        scene(mask).run("check scene.toml").failed_with(&[
            "scene.toml:3",
            "no such mask",
            "2 or \"Burning\"",
        ]);
    }
}

#[test]
fn levels_are_chosen_by_the_range_to_their_centres_and_dissolve_without_a_hole() {
    let desk = Desk::new();
    desk.flt("it.flt", |it| {
        // The centre is 90 m behind the cards.
        for (range, transition, color) in [([0.0, 104.0], 2.0, RED), ([104.0, 110.0], 0.0, GREEN)] {
            it.add(Record::lod(range, DVec3::Y * 90.0).with(64, transition))
                .children(|it| _ = it.card(color, 0.0, 0.0));
        }
    });
    let (mut studio, _, eye) = desk.studio("it.flt");
    for range_m in [10.0, 13.0, 15.0, 21.0] {
        studio.edit(eye).insert(Pose::at(DVec3::Z * range_m));
        studio.step(1);
    }
    let [near, between, far, gone] =
        [0, 1, 2, 3].map(|it| studio.picture(it)).map(|it| [RED, GREEN].map(|color| count(&it, color)));
    assert_eq!([near, far, gone], [[400, 0], [0, 196], [0, 0]]);
    assert!(between[0] + between[1] == 256 && between[0].abs_diff(128) < 20, "{between:?}");
}

#[test]
fn a_flip_book_swings_through_its_children() {
    let desk = Desk::new();
    desk.flt("it.flt", |it| {
        it.add(Record::group("flag").with(16, flags([1, 2])).with(36, 8.0_f32 / 60.0));
        it.children(|it| [RED, GREEN, BLUE].map(|color| _ = it.card(color, 0.0, 0.0)));
    });
    let (mut studio, owner, _) = desk.studio("it.flt");
    studio.edit(owner).insert(Animation::all());
    studio.step(12);
    assert_eq!(
        [1, 3, 5, 7, 9, 11].map(|it| middle(&studio.picture(it))),
        [RED, GREEN, BLUE, GREEN, RED, GREEN]
    );
}

#[test]
fn the_kept_scene_with_parts_and_masks_opens() {
    let check = eyepoint::check(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kept/scene-v1-parts.toml"));
    assert!(check.error().is_none(), "{check}");
}
