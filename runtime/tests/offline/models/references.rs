//! Finding the files that a model names.

use super::looks::{textured, write_plain};
use super::*;

#[test]
fn files_are_found_as_modellers_leave_them_and_a_missing_one_costs_only_itself() {
    let desk = Desk::new();
    write_plain(&desk, "db/Textures/Red.png", RED);
    write_plain(&desk, "library/blue.png", BLUE);
    desk.flt("db/Parts/Shed.FLT", |it| _ = it.card(GREEN, 0.0, 0.0));
    desk.flt("db/it.flt", |it| {
        let textures = [r"D:\work\db\textures\RED.PNG", "/usr/people/modeller/blue.png", "lost.rgb"];
        for (index, name) in (0..).zip(textures) {
            it.palette(Record::texture(index.into(), name));
            it.add(textured(index)).corners(square(f64::from(index) * 3.0, 4.0));
        }
        let names =
            [r".\parts\shed.flt", r"C:\db\Parts\Shed.flt", "/home/db/PARTS/shed.flt", "gone.flt", "gone.flt"];
        for (place, name) in (0..).zip(names) {
            it.add(Record::reference(name)).add(moved(f64::from(place) * 3.0 - 6.0, 0.0));
        }
    });
    let facts = desk.facts("db/it.flt");
    assert_mentions(&facts["missing"].to_string(), &["blue.png", "lost.rgb", "gone.flt"]);
    // The shed is stored once.
    assert_eq!((facts["missing"].as_array().unwrap().len(), &facts["triangles_stored"]), (3, &8.into()));

    desk.write("rig.toml", format!("version = 1\n{RIG}")).write(
        "scene.toml",
        "version = 1\nenvironment.background = [0, 0, 0]\nmodel.it = { file = 'db/it.flt', search_path = ['library'] }
         entity = [{ model = 'it' }, { eye = true, position_m = [0, 0, 10] }]",
    );
    let log =
        desk.run("run scene.toml --rig rig.toml --headless --frames 2 --capture out").succeeded().stderr;
    assert_eq!(["gone.flt", "lost.rgb", "blue.png"].map(|it| log.matches(it).count()), [1, 1, 0], "{log}");
    let picture = open(&desk.path("out/main-000001.png"));
    assert_shows(&picture, &[(0.0, 4.0, RED), (3.0, 4.0, BLUE)]);
    assert_eq!(count(&picture, GREEN), 1200);
    assert_ne!(color_at(&picture, 6.0, 4.0), BLACK);
}

#[test]
fn a_reference_can_name_one_node_of_a_file_in_other_units() {
    let desk = Desk::new();
    desk.flt("parts.flt", |it| {
        it.set(62, 4_u8).add(Record::group("door")).children(|it| _ = it.card(RED, 0.0, 0.0));
        it.add(Record::group("roof")).children(|it| _ = it.card(GREEN, 5.0, 0.0));
    });
    desk.flt("it.flt", |it| _ = it.add(Record::reference("parts.flt<door>")));
    assert_near(&desk.facts("it.flt")["size_m"], [0.61, 0.61, 0.0], 1e-3);
}
