//! The manual's rigs and scenes, through the readers, and its links. `examples/tests/manual.rs` has its Rust.

use std::path::Path;

use crate::models::behaviour::vehicle;
use crate::support::*;

/// What a block that is only part of a file takes for granted, by a text that only it has.
const SURROUNDINGS: [(&str, &str); 6] = [
    (
        "lights = \"10/28\"",
        "[[runway]]\nname = '10/28'\nwidth_m = 30\nthresholds_deg = [[45, 0], [45, 0.02]]",
    ),
    ("start = \"ssh", "[window.left]\nnode = 'ig2'"),
    ("model = \"cockpit\"", "[host]\nprotocol = 'native-fdm'\n[model.cockpit]\nfile = 'trainer.glb'"),
    ("control = \"rudder\"", "[host]\nprotocol = 'native-fdm'"),
    ("[view.rear]", "[view.main]"),
    ("#:schema", "[window.main]"),
];

#[test]
fn every_rig_and_scene_passes_the_check() {
    let (desk, root) = (Desk::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    desk.write("flight.csv", "t,lat,lon,alt\n0,10,20,500\n9,10.01,20,500");
    std::fs::copy(root.join("examples/scenes/trainer.glb"), desk.path("trainer.glb")).unwrap();
    desk.flt("tank.flt", vehicle).flt("master.flt", vehicle).flt("library/tree.flt", vehicle);
    for (sample, name) in [("field.dat", "apt.dat"), ("town.osm", "town.osm.pbf")] {
        std::fs::copy(root.join("runtime/tests/kept").join(sample), desk.path(name)).unwrap();
    }
    desk.hgt("N10E020.hgt", |_, _| 100.0);
    let pages = root.join("docs").read_dir().unwrap().map(|it| it.unwrap().path());
    let text: String = pages
        .filter(|it| it.extension() == Some("md".as_ref()))
        .map(|it| std::fs::read_to_string(it).unwrap())
        .collect();
    let blocks = text.split("```toml").skip(1).map(|rest| rest.split("```").next().unwrap());
    let blocks: Vec<_> = blocks.filter(|it| !it.contains("[dependencies]")).collect();
    let mut arguments = String::from("check");
    for (number, block) in blocks.iter().enumerate() {
        let version = if block.contains("version = 1") { "" } else { "version = 1" };
        let rest = SURROUNDINGS.iter().find(|it| block.contains(it.0)).map_or("", |it| it.1);
        desk.write(&format!("{number}.toml"), format!("{version}{block}{rest}"));
        arguments += &format!(" {number}.toml");
    }
    assert!(blocks.len() >= 12);
    desk.run(&arguments).succeeded();
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let pages = [root.join("docs"), root].into_iter().flat_map(|it| it.read_dir().unwrap());
    let pages = pages.map(|it| it.unwrap().path()).filter(|it| it.extension() == Some("md".as_ref()));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    };
    let (mut count, mut broken) = (0, Vec::new());
    for page in pages {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|it| !it.starts_with("http")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_it = |text: String| text.lines().any(|it| it.starts_with('#') && anchor(it) == wanted);
            count += 1;
            if !(file.exists() && (wanted.is_empty() || std::fs::read_to_string(file).is_ok_and(has_it))) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(count > 500 && broken.is_empty(), "of {count}: {broken:#?}");
}
