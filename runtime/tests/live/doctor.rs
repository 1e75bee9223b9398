//! `eyepoint doctor` on real display servers.

use serde_json::Value;

use crate::servers::Server;
use crate::support::*;
use crate::take_turn;
use crate::timing::is_nearer_50_than_60;

fn findings(server: &Server) -> Value {
    serde_json::from_str::<Value>(&server.run("doctor --json").succeeded().stdout).unwrap()["findings"].take()
}

fn rate_hz(found: &Value) -> f64 {
    let text = found["timing_source"]["found"].as_str().unwrap();
    text.strip_prefix("reported, at ").expect(text).split(' ').next().unwrap().parse().unwrap()
}

#[test]
fn on_x11_it_measures_the_retraces() {
    let _turn = take_turn();
    let found = findings(&Server::xvfb("-screen 0 320x200x24 -fakescreenfps 50"));
    assert!(is_nearer_50_than_60(rate_hz(&found)), "{found}");
    assert_mentions(&found["monitors"].to_string(), &["320×200"]);
    assert_mentions(&found["window_gpu"].to_string(), &["llvmpipe"]);
    assert_eq!(found["swap_groups"]["ok"], false);
}

#[test]
fn on_wayland_it_lists_the_monitors_and_gets_feedback() {
    let _turn = take_turn();
    let found = findings(&Server::weston());
    assert_eq!(found["monitors"]["found"].as_str().unwrap().matches("320×180").count(), 3, "{found}");
    assert!(rate_hz(&found) > 0.0, "{found}");
}
