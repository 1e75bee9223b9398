//! AC3D and OBJ, from files that are worked out by hand.

use super::looks::write_plain;
use super::*;

/// A glowing green fin, which is 2 m long and points along −X, in a group that is 3 m up. Its first surface is an L.
const AC3D: &str = "AC3Db
MATERIAL \"glow\" rgb 0 0 0 amb 0 0 0 emis 0 1 0 spec 0 0 0 shi 0 trans 0
OBJECT world
kids 1
OBJECT group
name \"tail unit\"
loc 0 3 0
kids 1
OBJECT poly
name \"fin\"
data 9
kids 1000
numvert 6
0 0 0
0 0 -2
0 1 -2
0 1 -1
0 4 -1
0 4 0
numsurf 1
SURF 0x20
mat 0
refs 6
0 0 0
1 0 0
2 0 0
3 0 0
4 0 0
5 0 0
kids 0
";

#[test]
fn an_ac3d_model_is_upright_and_faces_forward_however_it_was_saved() {
    let desk = Desk::new();
    let picture = desk.write("it.ac", AC3D).picture("it.ac");
    // With its nose along −X, the file's −Z is its right.
    let green = |x, z| color_at(&picture, x, z)[1] > 200;
    assert!(green(0.5, 6.5) && green(1.5, 3.5) && !green(1.5, 4.5) && !green(-0.5, 3.5));
    let facts = desk.facts("it.ac");
    assert_near(&facts["size_m"], [2.0, 4.0, 0.0], 1e-3);
    for variant in [
        format!("\u{feff}{}", AC3D.replace('\n', "\r\n")),
        AC3D.replace("\nnum", "\n\n\tnum"),
        AC3D.trim_end().into(),
    ] {
        assert_eq!(desk.write("it.ac", variant).facts("it.ac"), facts);
    }
    assert_mentions(
        &desk.run("check it.ac --tree").stdout,
        &["\"tail unit\": group, at [0, 3, 0]", "\"fin\": mesh"],
    );
}

#[test]
fn a_damaged_ac3d_model_is_refused_by_its_line() {
    let desk = Desk::new();
    let deep = format!("AC3Db\n{}", "OBJECT group\nkids 1\n".repeat(100_000));
    for (text, wanted) in [
        (AC3D.replace("5 0 0\nkids", "6 0 0\nkids"), "line 29"),
        (AC3D.replace("numvert 6", "numvert 4000000000"), "line "),
        (AC3D.replace("0 1 -1", "0 one -1"), "line 17"),
        (AC3D[..AC3D.len() - 30].into(), "line "),
        (deep, "limit of 512"),
    ] {
        desk.write("it.ac", text).run_within(512, "check it.ac").0.failed_with(&["it.ac", wanted]);
    }
}

#[test]
fn an_obj_model_has_its_materials_and_their_textures() {
    let desk = Desk::new();
    write_plain(&desk, "Maps/blue.png", BLUE);
    desk.write(
        "It.MTL",
        "newmtl red\r\nKd 1 0 0\r\nnewmtl map\r\nKd 1 1 1\r\nmap_Kd C:\\art\\maps\\Blue.png\r\n",
    );
    let corners = "v 1 0 0\nv 1 2 0\nv 3 2 0\nv 3 0 0\nv -3 0 0\nv -3 2 0\nv -1 2 0\nv -1 0 0\nvt 0 0";
    desk.write("it.obj", format!("mtllib it.mtl\n{corners}\no left\nusemtl red\nf 1 2 3 4\no right\nusemtl map\nf 5/1 6/1 7/1 8/1\n"));
    // Its nose is along +Z, so its +X is on the left from behind.
    let picture = desk.picture("it.obj");
    let ([red, _, not_blue], [not_red, _, blue]) =
        (color_at(&picture, -2.0, 1.0), color_at(&picture, 2.0, 1.0));
    assert!(
        red > 60 && not_blue < red / 2 && blue > 60 && not_red < blue / 2,
        "{red} {not_blue} {not_red} {blue}"
    );
    let triangle = "v 0 0 0\rv 1 0 0\rv 0 1 0\rusemtl \rf 1 2 3";
    assert_eq!(desk.write("old.obj", triangle).facts("old.obj")["triangles_stored"], 1);
    desk.write("old.obj", triangle.replace("1 0 0", "1,5 0 0"))
        .run("check old.obj")
        .failed_with(&["old.obj", "line 2", "1,5"]);
    std::fs::remove_file(desk.path("It.MTL")).unwrap();
    assert_mentions(&desk.facts("it.obj")["missing"].to_string(), &["it.mtl"]);
}
