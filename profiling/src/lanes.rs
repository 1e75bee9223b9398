//! A frame as bars in lanes, for the report, the live overlay and saved recordings.

use crate::{FrameRecord, GpuPass, Setup, Span, Stage, span_between};

/// One stage of one frame.
#[derive(Clone, Copy, Debug)]
pub struct Bar<'a> {
    /// A place in [`lane_names`].
    pub lane: usize,
    /// The frame whose stage it is, which for a stall may be an earlier one.
    pub frame: u64,
    /// What ran.
    pub stage: Stage,
    /// For the GPU, if its passes are timed.
    pub pass: Option<GpuPass>,
    /// The view or window, or nothing.
    pub place: &'a str,
    /// When, and how.
    pub span: Span,
}

/// The app thread, each view's cull, each window's draw, each window's GPU work, and each node's intake.
pub fn lane_names(setup: &Setup) -> Vec<String> {
    let mut names = vec!["Pre-Cull".to_owned()];
    names.extend(setup.view_labels().map(|name| format!("cull {name}")));
    for kind in ["draw", "GPU"] {
        names.extend(setup.window_labels().map(|name| format!("{kind} {name}")));
    }
    names.extend(setup.nodes.iter().map(|name| format!("node {name}")));
    names
}

/// Whether a lane's work is done by a node, so that none of this process's threads shows it.
pub(crate) fn is_on_a_node(setup: &Setup, lane: usize) -> bool {
    let windows = setup.on_nodes.iter().skip(setup.views.len());
    lane > 0
        && !setup.nodes.is_empty()
        && setup.on_nodes.iter().chain(windows).nth(lane - 1).is_none_or(Option::is_some)
}

/// Visits the stages that ran in `frame`, and those of earlier frames that its windows were held in.
pub fn for_each_bar<'a>(setup: &'a Setup, frame: &FrameRecord, mut visit: impl FnMut(Bar<'a>)) {
    let (first_window, windows) = (1 + setup.views.len(), setup.windows.len());
    // A stall whose frame came back in time is among the record's own stages.
    for stall in frame.stalls().filter(|stall| stall.frame != frame.number || !stall.is_over) {
        let (first, names) = match stall.stage {
            Stage::Cull => (1, &setup.views),
            Stage::Dispatch | Stage::Swap => (first_window, &setup.windows),
            Stage::Gpu => (first_window + windows, &setup.windows),
            Stage::Network | Stage::Apply => (first_window + 2 * windows, &setup.nodes),
            _ => continue,
        };
        if let Some(place) = names.get(stall.place) {
            visit(Bar {
                lane: first + stall.place,
                frame: stall.frame,
                stage: stall.stage,
                pass: None,
                place,
                span: stall.span,
            });
        }
    }
    for ((window, place), lane) in frame.windows.iter().zip(&setup.windows).zip(first_window + windows..) {
        // Only the end of the GPU's work is known, so its passes are laid end to end before that.
        let mut start_s = window.gpu_done_s - window.passes.total_s();
        for (pass, took_s) in window.passes.iter() {
            let span = span_between(start_s, start_s + took_s);
            visit(Bar { lane, frame: frame.number, stage: Stage::Gpu, pass: Some(pass), place, span });
            start_s = span.end_s;
        }
    }
    let mut bar = |lane: usize, stage: Stage, place: &'a str, span: Span| {
        if span.end_s > 0.0 {
            visit(Bar { lane, frame: frame.number, stage, pass: None, place, span });
        }
    };
    bar(0, Stage::Host, "", frame.host.unwrap_or_default().wait);
    bar(0, Stage::Systems, "", frame.systems);
    bar(0, Stage::Commit, "", frame.commit);
    for ((view, name), lane) in frame.views.iter().zip(&setup.views).zip(1..) {
        bar(lane, Stage::Cull, name, view.cull);
    }

    for ((window, name), lane) in frame.windows.iter().zip(&setup.windows).zip(first_window..) {
        bar(lane, Stage::Dispatch, name, window.dispatch);
        bar(lane, Stage::FrameLock, name, span_between(window.gpu_done_s, window.swap.start_s));
        bar(lane, Stage::Swap, name, window.swap);
        if window.passes.total_s() == 0.0 {
            // The GPU may start on the first command.
            bar(lane + windows, Stage::Gpu, name, span_between(window.dispatch.start_s, window.gpu_done_s));
        }
    }
    for ((node, name), lane) in frame.nodes.iter().zip(&setup.nodes).zip(first_window + 2 * windows..) {
        bar(lane, Stage::Network, name, node.network);
        bar(lane, Stage::Apply, name, node.apply);
    }
}
