//! A window's frame as an ordered list of passes, each declaring what it reads and writes.
//!
//! Nothing here calls GL. What must be cleared and what may be discarded follows from the
//! declarations.

use glam::UVec2;

use crate::{Viewport, WindowSetup};

/// A place in [`Plan::targets`].
pub(crate) type TargetId = usize;

/// An offscreen colour image, with or without depth.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Target {
    pub name: String,
    pub size_px: UVec2,
    pub samples: u32,
    pub has_depth: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Attachment {
    Color(TargetId),
    Depth(TargetId),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Work {
    Scene {
        view: usize,
        into: TargetId,
    },
    Overlay {
        view: usize,
        into: TargetId,
    },
    /// Copies colour, resolving its samples, to a place counted from the bottom left.
    Copy {
        from: TargetId,
        into: TargetId,
        at_px: UVec2,
    },
    /// Hands the picture to the window and to capture.
    Output {
        from: TargetId,
    },
}

impl Work {
    fn reads(self) -> Vec<Attachment> {
        match self {
            Self::Scene { .. } => Vec::new(),
            Self::Overlay { into: from, .. } | Self::Copy { from, .. } | Self::Output { from } => {
                vec![Attachment::Color(from)]
            }
        }
    }

    fn writes(self) -> Vec<Attachment> {
        match self {
            Self::Scene { into, .. } => vec![Attachment::Color(into), Attachment::Depth(into)],
            Self::Overlay { into, .. } | Self::Copy { into, .. } => vec![Attachment::Color(into)],
            Self::Output { .. } => Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pass {
    pub work: Work,
    /// Written here first, and not surely all over.
    pub clear_before: Vec<Attachment>,
    /// Not used again in this frame.
    pub discard_after: Vec<Attachment>,
}

#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub targets: Vec<Target>,
    pub passes: Vec<Pass>,
}

impl Plan {
    /// The standard frame: for each view its scene, overlay and resolve, then the composed output.
    pub fn for_window(setup: &WindowSetup, samples: u32) -> Result<Self, String> {
        let (mut targets, mut works) = (Vec::new(), Vec::new());
        let mut add = |name: String, size_px: UVec2, samples: u32, has_depth: bool| {
            targets.push(Target { name, size_px, samples, has_depth });
            targets.len() - 1
        };
        let fills_window = matches!(setup.viewports[..], [only] if only.size_px == setup.size_px);
        let mut picture = (!fills_window).then(|| add("window".into(), setup.size_px, 1, false));
        for (view, &Viewport { top_left_px, size_px }) in setup.viewports.iter().enumerate() {
            let mut image = add(format!("view {view}"), size_px, samples, true);
            works.extend([Work::Scene { view, into: image }, Work::Overlay { view, into: image }]);
            // GLES resolves only between equal rectangles, so resolving and placing are two copies.
            if samples > 1 {
                let resolved = add(format!("view {view} resolved"), size_px, 1, false);
                works.push(Work::Copy { from: image, into: resolved, at_px: UVec2::ZERO });
                image = resolved;
            }
            let at_px = UVec2::new(top_left_px.x, setup.size_px.y.saturating_sub(top_left_px.y + size_px.y));
            match picture {
                Some(into) => works.push(Work::Copy { from: image, into, at_px }),
                None => picture = Some(image),
            }
        }
        works.extend(picture.map(|from| Work::Output { from }));
        Self::infer(targets, &works)
    }

    fn infer(targets: Vec<Target>, works: &[Work]) -> Result<Self, String> {
        let mut passes = Vec::new();
        let mut written = Vec::new();
        for (place, &work) in works.iter().enumerate() {
            if let Some(attachment) = work.reads().iter().find(|read| !written.contains(*read)) {
                let (Attachment::Color(id) | Attachment::Depth(id)) = *attachment;
                return Err(format!(
                    "pass {work:?} reads {:?}, which no earlier pass writes",
                    targets[id].name
                ));
            }
            let covers = matches!(work, Work::Copy { from, into, .. } if targets[from].size_px == targets[into].size_px);
            let clear_before =
                work.writes().into_iter().filter(|it| !covers && !written.contains(it)).collect();
            written.extend(work.writes());
            let is_used_later = |it: &Attachment| {
                works[place + 1..]
                    .iter()
                    .any(|later| later.reads().contains(it) || later.writes().contains(it))
            };
            let mut discard_after = [work.reads(), work.writes()].concat();
            discard_after.dedup();
            discard_after.retain(|it| !is_used_later(it));
            passes.push(Pass { work, clear_before, discard_after });
        }
        Ok(Self { targets, passes })
    }
}

#[cfg(test)]
mod tests {
    use super::Attachment::{Color, Depth};
    use super::*;

    fn actions(viewports: &[[u32; 4]], samples: u32) -> Vec<(Vec<Attachment>, Vec<Attachment>)> {
        let viewport =
            |&[x, y, w, h]: &[u32; 4]| Viewport { top_left_px: UVec2::new(x, y), size_px: UVec2::new(w, h) };
        let setup =
            WindowSetup { size_px: UVec2::new(8, 4), viewports: viewports.iter().map(viewport).collect() };
        let passes = Plan::for_window(&setup, samples).unwrap().passes;
        passes.into_iter().map(|pass| (pass.clear_before, pass.discard_after)).collect()
    }

    #[test]
    fn depth_and_samples_are_discarded_at_their_last_use() {
        let expected = [
            (vec![Color(0), Depth(0)], vec![Depth(0)]),
            (vec![], vec![]),
            (vec![], vec![Color(0)]),
            (vec![], vec![Color(1)]),
        ];
        assert_eq!(actions(&[[0, 0, 8, 4]], 4), expected);
    }

    #[test]
    fn a_partly_covered_window_is_cleared_once() {
        let clears =
            actions(&[[0, 0, 3, 4], [5, 0, 3, 4]], 1).into_iter().map(|pass| pass.0.contains(&Color(0)));
        assert_eq!(clears.collect::<Vec<_>>(), [false, false, true, false, false, false, false]);
    }

    #[test]
    fn reading_what_nothing_wrote_names_pass_and_target() {
        let target = Target { name: "mirror".into(), size_px: UVec2::ONE, samples: 1, has_depth: false };
        let error = Plan::infer(vec![target], &[Work::Output { from: 0 }]).unwrap_err();
        assert!(error.contains("Output") && error.contains("mirror"), "{error}");
    }
}
