//! What blended projectors let through where they overlap, found by trying directions one by one.

use std::collections::BTreeMap;

use eyepoint_scenegraph::{CorrectionData, ViewSetup};
use glam::{DMat3, DVec3, UVec2, Vec2};

use super::warp_index::{WarpIndex, WarpPoint};
use super::{Compositing, ViewRig};

/// Directions tried in each view, and in all of them together.
const MOST_SAMPLES_A_VIEW: usize = 8192;
const MOST_SAMPLES: usize = 1 << 16;
/// No screen has more projectors near one point, and the time would grow with the square of their number.
const MOST_NEIGHBOURS: usize = 16;
/// An overlap that fewer directions fall in is a sliver or a corner.
pub(super) const LEAST_SAMPLES: usize = 32;
/// A mask this near to black or white is not fading.
const MARGIN: f32 = 0.02;
/// Eyepoints farther apart see a screen in different directions.
const SAME_EYE_M: f64 = 0.01;

/// One projector's part in a direction.
#[derive(Clone, Copy)]
pub(super) struct Share {
    pub view: usize,
    /// The blend mask's value.
    pub mask: f32,
    /// The share of light that the mesh's intensity leaves.
    pub gain: f32,
}

impl Share {
    fn strength(&self) -> f32 {
        self.mask * self.gain
    }

    pub fn is_lit(&self) -> bool {
        self.strength() > MARGIN
    }
}

/// A direction that two or more projectors reach, with the strongest first.
pub(super) struct Sample(pub Vec<Share>);

impl Sample {
    /// The share of white that they give together, with each view's mask at `gamma(view)`.
    pub fn light(&self, gamma: impl Fn(usize) -> f32) -> f32 {
        self.0.iter().map(|it| it.gain * it.mask.powf(gamma(it.view))).sum()
    }
}

/// A view with a blend mask, or with a mesh that blends.
struct Blended<'a> {
    view: usize,
    setup: ViewSetup,
    cab_from_screen: DMat3,
    screen_from_cab: DMat3,
    correction: &'a CorrectionData,
    index: WarpIndex<'a>,
    x_scale: f32,
    /// The window whose picture it shows, if it does not draw its own.
    shown: Option<usize>,
}

impl<'a> Blended<'a> {
    fn of(view: usize, rig: &'a ViewRig, window_px: UVec2) -> Option<Self> {
        let correction = rig.correction.as_deref().filter(|it| is_blended(it))?;
        let setup = rig.setup(window_px);
        let size_px = setup.place_px()[1].as_vec2();
        let cab_from_screen = setup.cab_from_screen(DVec3::ZERO);
        Some(Self {
            view,
            setup,
            cab_from_screen,
            screen_from_cab: cab_from_screen.inverse(),
            correction,
            index: WarpIndex::new(&correction.mesh)?,
            x_scale: if correction.levels.spans_aspect { size_px.y / size_px.x } else { 1.0 },
            shown: rig.composite.as_ref().filter(|it| it.kind == Compositing::Mosaic).map(|it| it.sources[0]),
        })
    }

    /// Whether a direction is the same point of a screen in both.
    fn has_the_eye_of(&self, other: &Self) -> bool {
        let (own, its) = (&self.setup, &other.setup);
        (&own.eye, own.mirror, own.has_scene, self.shown)
            == (&its.eye, its.mirror, its.has_scene, other.shown)
            && own.offset_m.distance(its.offset_m) < SAME_EYE_M
    }

    /// None if the point is off the projector.
    fn share_at(&self, point: WarpPoint) -> Option<Share> {
        let place = point.position * Vec2::new(self.x_scale, -1.0) / 2.0 + 0.5;
        (place == place.clamp(Vec2::ZERO, Vec2::ONE)).then(|| Share {
            view: self.view,
            mask: self.correction.masks[0].as_ref().map_or(1.0, |mask| mask.at(place)),
            gain: point.gain.max(0.0).powf(self.correction.levels.gamma),
        })
    }

    /// The place in its picture, if the warp may show it.
    fn source_of(&self, direction: DVec3) -> Option<Vec2> {
        let point = self.setup.lens.point(self.screen_from_cab * direction)?.as_vec2();
        Some(point * Vec2::new(0.5, -0.5) + 0.5).filter(|&source| self.index.bounds_hold(source))
    }

    fn direction_of(&self, source: Vec2) -> Option<DVec3> {
        let point = Some((source - 0.5) * Vec2::new(2.0, -2.0)).filter(|it| it.abs().max_element() <= 1.0)?;
        Some(self.cab_from_screen * self.setup.lens.ray(point.as_dvec2())?)
    }
}

pub(super) fn is_blended(correction: &CorrectionData) -> bool {
    let mesh = &correction.mesh;
    correction.masks[0].is_some()
        || mesh.indices.iter().any(|&node| mesh.colors[node as usize].to_linear()[1] < 1.0)
}

/// The directions in which blended views overlap, but for those that are dark or are left whole to one of them.
/// They follow from the rig's files alone, so each node finds the same. `window_px` gives a window's size.
pub(super) fn sample(views: &[ViewRig], window_px: impl Fn(usize) -> UVec2) -> Vec<Sample> {
    let blended: Vec<_> = views
        .iter()
        .enumerate()
        .filter_map(|(at, view)| Blended::of(at, view, window_px(view.window)))
        .collect();
    let count = (MOST_SAMPLES / blended.len().max(1)).min(MOST_SAMPLES_A_VIEW);
    let mut samples = Vec::new();
    for own in &blended {
        let others: Vec<_> =
            blended.iter().filter(|it| it.view != own.view && it.has_the_eye_of(own)).collect();
        let sample = |point: WarpPoint| {
            let (share, direction) = (own.share_at(point)?, own.direction_of(point.source)?);
            let near =
                others.iter().filter_map(|it| Some((it, it.source_of(direction)?))).take(MOST_NEIGHBOURS);
            let mut shares: Vec<_> =
                near.filter_map(|(it, source)| it.share_at(it.index.find(source)?)).chain([share]).collect();
            shares.sort_by(|a, b| b.strength().total_cmp(&a.strength()).then(a.view.cmp(&b.view)));
            let [first, second] = *shares.first_chunk::<2>()?;
            (second.is_lit() || first.is_lit() && first.strength() < 1.0 - MARGIN).then_some(Sample(shares))
        };
        samples.extend(own.index.spread(if others.is_empty() { 0 } else { count }).filter_map(sample));
    }
    samples
}

/// For each two views that are the strongest in enough samples: the least and the most light there, leaving out the
/// darkest and the brightest tenth, in which a screen's edge may lie.
pub(super) fn light_by_pair(samples: &[Sample], gamma: impl Fn(usize) -> f32) -> Vec<([usize; 2], [f32; 2])> {
    let mut pairs = BTreeMap::<_, Vec<_>>::new();
    for sample in samples {
        let [a, b] = [0, 1].map(|at| sample.0[at].view);
        pairs.entry([a.min(b), a.max(b)]).or_default().push(sample.light(&gamma));
    }
    let range = |(pair, mut sums): ([usize; 2], Vec<f32>)| {
        sums.sort_by(f32::total_cmp);
        (pair, [sums[sums.len() / 10], sums[sums.len() * 9 / 10]])
    };
    pairs.into_iter().filter(|it| it.1.len() >= LEAST_SAMPLES).map(range).collect()
}
