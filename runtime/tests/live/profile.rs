//! puffin's own reader and client see every stage.

use std::net::TcpListener;

use rustix::process::Signal;

use crate::support::*;
use crate::take_turn;

fn has_every_stage(view: &puffin::FrameView) -> bool {
    let wanted = [
        ("Pre-Cull", ""),
        ("cull", "left"),
        ("cull", "inset"),
        ("cull", "b"),
        ("draw", "a"),
        ("draw", "b"),
        ("upload", ""),
    ];
    let found = scopes(view);
    wanted.iter().all(|(name, data)| found.contains(&(name.to_string(), data.to_string())))
}

#[test]
fn a_live_client_and_the_file_of_a_killed_run_show_every_stage() {
    let _turn = take_turn();
    let desk = Desk::new().with_light_scene();
    desk.write("rig.toml", "version = 1\nwindow.a.size = [32, 32]\nwindow.b.size = [32, 32]\nview.left.window = 'a'\nview.inset.window = 'a'");
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let arguments =
        format!("run light.toml --rig rig.toml --headless --profile run.puffin --serve-profile {address}");
    desk.run(&arguments).failed_with(&["cannot serve the profile", &address]);
    drop(taken);

    let run = Process::start(&mut desk.command(&arguments));
    let client = puffin_http::Client::new(address);
    eventually("live frames", || {
        let view = client.frame_view();
        (view.all_uniq().count() > 20 && has_every_stage(&view)).then_some(())
    });
    run.signal(Signal::KILL);
    run.end();
    assert!(has_every_stage(&read_profile(&desk.path("run.puffin"))));
}
