//! Chooses the gamma of blend masks that state none, by which makes their overlaps sum to 1.

use std::sync::Arc;

use glam::UVec2;

use super::ViewRig;
use super::overlaps::{self, LEAST_SAMPLES, Sample};
use super::projector::GammaFrom;

/// A mask holds either the share of light, or what multiplies the signal.
const GAMMAS: [f32; 2] = [1.0, 2.2];
/// The chosen one must leave half of the overlap this near to 1, and be twice as near as the other.
const MOST_ERROR: f32 = 0.15;

pub(super) fn gamma_of(view: &ViewRig) -> f32 {
    view.correction.as_ref().map_or(1.0, |it| it.levels.mask_gamma)
}

/// Views whose masks fade into each other get one gamma, since one tool made them.
pub(super) fn choose(views: &mut [ViewRig], window_px: impl Fn(usize) -> UVec2) {
    let is_open: Vec<_> = views.iter().map(|it| it.blend_gamma_from == Some(GammaFrom::Default)).collect();
    if !is_open.contains(&true) {
        return;
    }
    let samples: Vec<_> =
        overlaps::sample(views, window_px).into_iter().filter(|it| it.0[1].is_lit()).collect();
    let open_in = |sample: &Sample| -> Vec<usize> {
        sample.0.iter().filter(|it| it.is_lit() && is_open[it.view]).map(|it| it.view).collect()
    };
    let mut groups: Vec<_> = (0..views.len()).collect();
    for open in samples.iter().map(open_in) {
        for &view in &open {
            let (from, into) = (groups[view], groups[open[0]]);
            if from != into {
                groups.iter_mut().filter(|it| **it == from).for_each(|it| *it = into);
            }
        }
    }
    for group in (0..views.len()).filter(|&view| is_open[view] && groups[view] == view) {
        let own: Vec<_> = samples
            .iter()
            .filter(|it| open_in(it).first().is_some_and(|&view| groups[view] == group))
            .collect();
        let median_error = |gamma: f32| {
            let with = |view: usize| if groups[view] == group { gamma } else { gamma_of(&views[view]) };
            let mut errors: Vec<_> = own.iter().map(|it| (it.light(with) - 1.0).abs()).collect();
            errors.sort_by(f32::total_cmp);
            errors[errors.len() / 2]
        };
        let errors = (own.len() >= LEAST_SAMPLES).then(|| GAMMAS.map(median_error));
        let chosen =
            errors.and_then(|it| (0..2).find(|&at| it[at] < MOST_ERROR && 2.0 * it[at] < it[1 - at]));
        let mut names = Vec::new();
        for (view, _) in views.iter_mut().zip(&groups).filter(|it| *it.1 == group) {
            names.push(format!("`{}`", view.name));
            if let (Some(at), Some(correction)) = (chosen, &mut view.correction) {
                Arc::make_mut(correction).levels.mask_gamma = GAMMAS[at];
                view.blend_gamma_from = Some(GammaFrom::Overlaps);
            }
        }
        let why = match (chosen, errors) {
            (Some(_), _) => "which makes the overlaps sum to 1",
            (None, Some(_)) => "since the overlaps do not tell 1 from 2.2",
            (None, None) => "since there is no overlap with another blend to tell it by",
        };
        log::info!("`blend_gamma` is {} for {}, {why}", GAMMAS[chosen.unwrap_or(0)], names.join(", "));
    }
}
