//! Reads frame records of version 3, which counted misses only for the windows that were in the frame lock.

use std::sync::Arc;

use serde::Deserialize;

use crate::{
    Blame, Cause, FrameRecord, HostRecord, NodeRecord, Setup, Span, Stage, TimingSource, ViewRecord,
    WindowRecord,
};

pub(crate) const VERSION: u8 = 3;

#[derive(Deserialize)]
struct StoredSetup {
    renderer: String,
    threads: String,
    phase: String,
    frame_lock: String,
    views: Vec<Arc<str>>,
    windows: Vec<Arc<str>>,
    nodes: Vec<Arc<str>>,
    on_nodes: Vec<Option<Arc<str>>>,
}

#[derive(Deserialize)]
struct StoredView {
    cull: Span,
    visible: u32,
    draw_calls: u32,
    state_changes: u32,
}

#[derive(Deserialize)]
struct StoredWindow {
    drawn: bool,
    locked: bool,
    left_lock: bool,
    dispatch: Span,
    gpu_done_s: f64,
    swap: Span,
}

#[derive(Deserialize)]
struct StoredBlame {
    stage: Stage,
    place: Option<Arc<str>>,
    cause: Cause,
    took_s: f64,
    usual_s: f64,
}

#[derive(Deserialize)]
struct StoredRecord {
    number: u64,
    unix_time_s: f64,
    period_s: f64,
    timing_source: TimingSource,
    wake_s: f64,
    retrace_s: f64,
    cull_due_s: f64,
    dispatch_due_s: f64,
    swap_due_s: f64,
    systems: Span,
    commit: Span,
    views: Vec<StoredView>,
    windows: Vec<StoredWindow>,
    shown_s: f64,
    shown_is_reported: bool,
    missed: u32,
    blame: Option<StoredBlame>,
    upload_bytes: u64,
    shader_compiles: u32,
    lod_scale: f64,
    host: Option<HostRecord>,
    nodes: Vec<NodeRecord>,
}

pub(crate) fn setup(packed: &[u8]) -> postcard::Result<Setup> {
    let StoredSetup { renderer, threads, phase, frame_lock, views, windows, nodes, on_nodes } =
        postcard::from_bytes(packed)?;
    Ok(Setup { renderer, threads, phase, frame_lock, views, windows, nodes, on_nodes, roles: Vec::new() })
}

pub(crate) fn record(packed: &[u8]) -> postcard::Result<FrameRecord> {
    let old: StoredRecord = postcard::from_bytes(packed)?;
    let window = |StoredWindow { drawn, locked, left_lock, dispatch, gpu_done_s, swap }| {
        let (shown, missed) = (drawn.into(), if locked { old.missed } else { 0 });
        WindowRecord {
            drawn,
            locked,
            left_lock,
            dispatch,
            gpu_done_s,
            passes: Default::default(),
            swap,
            shown,
            missed,
            hidden: 0,
            stall: None,
        }
    };
    let blame = |StoredBlame { stage, place, cause, took_s, usual_s }| Blame {
        stage,
        place,
        cause,
        took_s,
        usual_s,
        missed: old.missed,
        is_unlocked: false,
        pass: None,
    };
    let view = |StoredView { cull, visible, draw_calls, state_changes }| ViewRecord {
        cull,
        visible,
        draw_calls,
        state_changes,
        occluded: 0,
    };
    Ok(FrameRecord {
        number: old.number,
        unix_time_s: old.unix_time_s,
        period_s: old.period_s,
        timing_source: old.timing_source,
        wake_s: old.wake_s,
        retrace_s: old.retrace_s,
        cull_due_s: old.cull_due_s,
        dispatch_due_s: old.dispatch_due_s,
        swap_due_s: old.swap_due_s,
        systems: old.systems,
        commit: old.commit,
        views: old.views.into_iter().map(view).collect(),
        windows: old.windows.into_iter().map(window).collect(),
        shown_s: old.shown_s,
        shown_is_reported: old.shown_is_reported,
        missed: old.missed,
        blame: old.blame.map(blame),
        other_blames: Vec::new(),
        upload_bytes: old.upload_bytes,
        shader_compiles: old.shader_compiles,
        lod_scale: old.lod_scale,
        resolution_scale: 1.0,
        host: old.host,
        nodes: old.nodes,
    })
}
