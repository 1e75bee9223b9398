//! The frame's place against a real retrace clock. These check medians and relations, not speed.

use serde_json::Value;

use crate::servers::Server;
use crate::support::*;
use crate::take_turn;

pub fn stats_of(server: &Server, rig: &str, flags: &str, fault: &str) -> Value {
    server.desk.write("rig.toml", format!("version = 1\n{rig}"));
    let mut command = server
        .command(&format!("run light.toml --rig rig.toml --stats stats.json --profile run.puffin {flags}"));
    Process::start(command.env("EYEPOINT_INJECT", fault)).end().succeeded();
    server.desk.json("stats.json")
}

pub fn number(stats: &Value, pointer: &str) -> f64 {
    stats.pointer(pointer).and_then(Value::as_f64).unwrap_or_else(|| panic!("no {pointer} in {stats}"))
}

pub const SMALL: &str = "window.main.size = [64, 64]";

#[test]
fn pre_cull_starts_before_retrace_and_a_slow_draw_shows_in_latency_and_misses() {
    let _turn = take_turn();
    let server = Server::xvfb("-screen 0 320x200x24");
    let light = stats_of(&server, SMALL, "--frames 120", "");
    assert_eq!((&light["timing_source"], number(&light, "/frames")), (&"reported".into(), 120.0));
    let period_ms = number(&light, "/period_ms");
    assert!((period_ms - 16.667).abs() < 0.05, "{light}");
    assert!(number(&light, "/lead_ms/p50") > 0.3, "{light}");
    assert!((period_ms..2.0 * period_ms).contains(&number(&light, "/latency_ms/p50")), "{light}");

    // 25 ms spans two retraces: each frame is shown one later, and every other one is missed.
    let slow = stats_of(&server, SMALL, "--frames 60", "draw=25ms");
    assert!((2.0 * period_ms..3.0 * period_ms).contains(&number(&slow, "/latency_ms/p50")), "{slow}");
    assert!((50.0..90.0).contains(&number(&slow, "/missed")), "{slow}");
}

#[test]
fn the_true_rate_is_followed_whatever_the_monitor_claims_and_can_be_divided() {
    let _turn = take_turn();
    let server = Server::xvfb("-screen 0 320x200x24 -fakescreenfps 50");
    let stats = stats_of(&server, &format!("timing.rate_hz = 25\n{SMALL}"), "--frames 40", "");
    assert!(
        (number(&stats, "/period_ms") - 20.0).abs() < 0.06 && number(&stats, "/missed") < 10.0,
        "{stats}"
    );
    assert!((40.0..60.0).contains(&number(&stats, "/latency_ms/p50")), "{stats}");
}
