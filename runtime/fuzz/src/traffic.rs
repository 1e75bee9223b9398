//! Targets for what hosts and clusters send, and for tracks and recordings of them.

use std::sync::Arc;

use eyepoint::{Assets, Earth, Link, Pose, Smoothing, Track};
use eyepoint_hosts::link::cigi::{Cigi, EntityType, Stage};
use eyepoint_hosts::link::dry_run::DryRun;
use eyepoint_hosts::link::native_fdm::NativeFdm;
use eyepoint_hosts::link::recording::datagram_bytes;

/// The input is a byte of settings, and then datagrams, each after a byte of delay and two of length.
fn play(mut input: &[u8], start: impl FnOnce(&Link) -> DryRun) {
    let Some(&settings) = input.split_off_first() else { return };
    let mut link = Link::on_port(0);
    link.smoothing =
        if settings & 1 == 0 { Smoothing::Predict } else { Smoothing::Interpolate { delay_s: 0.05 } };
    let (mut run, mut time_s, lead_s) = (start(&link), 0.0, f64::from(settings >> 1 & 1) * 0.02);
    while let Some(&[delay, low, high]) = input.split_off(..3) {
        let bytes = input
            .split_off(..usize::from(u16::from_le_bytes([low, high])).min(input.len()))
            .unwrap_or_default();
        time_s += f64::from(delay).powi(2) * 1e-4;
        let (_, message) = run.frame(time_s + lead_s, lead_s, [(time_s, bytes)].into_iter());
        assert!(run.pose().position.is_finite() && run.pose().rotation.is_finite() && message.len() < 65_000);
    }
}

/// CIGI messages.
pub fn cigi(input: &[u8]) {
    play(input, |link| {
        DryRun::new(link, |ownship, world| {
            let model = world.resource_mut::<Assets>().load_model("never-read.glb");
            let types = vec![(1, EntityType { model, articulation: Arc::default() })];
            Cigi::new(
                Stage {
                    ownship: 0,
                    aboard: vec![ownship],
                    eye: Pose::IDENTITY,
                    types,
                    lights: Vec::new(),
                    always_smooths: false,
                },
                world,
            )
        })
    });
}

/// Native-FDM datagrams.
pub fn native_fdm(input: &[u8]) {
    play(input, |link| DryRun::new(link, |ownship, world| NativeFdm::new(vec![ownship], link, world)));
}

/// A track, in any of its formats.
pub fn track(input: &[u8]) {
    if let Ok(track) = Track::parse(input) {
        for share in [0.0, 0.3, 0.7, 1.0] {
            let pose = track.pose_at(track.duration_s() * share, &Earth::default());
            assert!(pose.position.is_finite() && pose.rotation.is_finite());
        }
    }
}

/// A recording of a host.
pub fn recording(input: &[u8]) {
    assert!(datagram_bytes(input) <= input.len());
}

/// Messages of a cluster, each after two bytes of length. Each is tried as every kind, and as the next order.
pub fn cluster(input: &[u8]) {
    eyepoint_cluster::fuzzing::decode(input);
}
