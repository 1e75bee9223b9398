//! Each sort of failure has its kind, and keeps its message.

use eyepoint::prelude::*;
use eyepoint::{Datagram, Error, ErrorKind, Link, Protocol};

use crate::support::*;

#[track_caller]
fn assert_kind<T>(outcome: Result<T, Error>, kind: ErrorKind, words: &str) {
    let error = outcome.err().expect("it should fail");
    assert_eq!(error.kind(), kind, "{error}");
    assert_mentions(&error.to_string(), &[words]);
}

fn app_with(options: Options) -> Result<App, Error> {
    let mut app = App::with_options(Rig::parse("version = 1\nwindow.main.size = [8, 8]")?, options)?;
    app.spawn(Eye);
    Ok(app)
}

#[test]
fn a_missing_file_is_told_from_a_bad_one() {
    let desk = Desk::new();
    type Load = fn(&std::path::Path) -> Result<(), Error>;
    let loads: [(&str, Load); 6] = [
        ("rig.toml", |path| Rig::load(path).map(drop)),
        ("scene.toml", |path| Scene::load(path).map(drop)),
        ("track.csv", |path| Track::load(path).map(drop)),
        ("N10E020.hgt", |path| Terrain::open(path).map(drop)),
        ("tileset.json", |path| Tileset::open(path).map(drop)),
        ("geoid.gtx", |path| eyepoint::load_geoid(path).map(drop)),
    ];
    for (name, load) in loads {
        assert_kind(load(&desk.path(name)), ErrorKind::NotFound, name);
        assert_kind(load(&desk.write(name, "nonsense").path(name)), ErrorKind::InvalidFile, name);
    }
}

#[test]
fn a_run_says_what_sort_of_thing_has_failed() -> Result<(), Error> {
    struct Deaf;
    impl Protocol for Deaf {
        fn name(&self) -> &str {
            "deaf"
        }

        fn receive(&mut self, _: &mut Datagram, _: &mut World) -> Result<(), String> {
            Ok(())
        }
    }
    let (desk, mut app) = (Desk::new(), app_with(Options::offline())?);
    assert_kind(app.view_texture("none"), ErrorKind::InvalidArgument, "none");
    let taken = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    assert_kind(app.add_link(&Link::on_port(port), Deaf), ErrorKind::Network, &port.to_string());
    app.add_systems(PreCull, || -> () { panic!("on purpose") });
    assert_kind(app.step(), ErrorKind::Panic, "on purpose");
    drop(app);

    let mut app = app_with(Options::offline())?;
    app.add_systems(PreCull, |mut exit: ResMut<Exit>| exit.fail(Error::new("out of fuel")));
    assert_kind(app.run(), ErrorKind::App, "out of fuel");

    let mut options = Options::offline();
    options.stats = Some(desk.write("notes.txt", "mine").path("notes.txt"));
    assert_kind(app_with(options), ErrorKind::Output, "notes.txt");
    Ok(())
}
