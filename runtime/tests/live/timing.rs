//! The frame's place against a real retrace clock. These check order and attribution, not speed.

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

/// Tells the rate of a server's retraces from the rate that its monitor claims.
pub fn is_nearer_50_than_60(rate_hz: f64) -> bool {
    (rate_hz - 50.0).abs() < (rate_hz - 60.0).abs()
}

#[test]
fn a_slow_draw_shows_in_latency_and_misses() {
    let _turn = take_turn();
    let server = Server::xvfb("-screen 0 320x200x24");
    let stats = stats_of(&server, SMALL, "--frames 30", "draw=50ms");
    assert_eq!((&stats["timing_source"], number(&stats, "/frames")), (&"reported".into(), 30.0));
    // No machine sleeps for less than it is asked to.
    assert!(number(&stats, "/latency_ms/p50") > 50.0 && number(&stats, "/missed") > 0.0, "{stats}");
    assert!(stats["late"].as_array().unwrap().iter().any(|it| it["stage"] == "draw"), "{stats}");
}

#[test]
fn the_true_rate_is_followed_whatever_the_monitor_claims_and_can_be_divided() {
    let _turn = take_turn();
    let server = Server::xvfb("-screen 0 320x200x24 -fakescreenfps 50");
    let stats = stats_of(&server, &format!("timing.rate_hz = 25\n{SMALL}"), "--frames 40", "");
    assert!(is_nearer_50_than_60(1e3 / number(&stats, "/period_ms")), "{stats}");
    // Load can only plan them further apart.
    let frames = records(&server.desk.path("run.puffin"));
    let retraces_apart = frames.windows(2).map(|it| (it[1].retrace_s - it[0].retrace_s) / it[1].period_s);
    assert!(median(retraces_apart).round() >= 2.0, "{stats}");
}
