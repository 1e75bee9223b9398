//! The pass planner. Nothing here calls GL.
//!
//! A frame is an ordered list of steps, each declaring what it reads and writes. How each attachment
//! starts and ends, which steps share a pass and which attachments share memory all follow from that.

mod frame;
#[cfg(test)]
mod tests;
mod traffic;

use eyepoint_scenegraph::PixelFormat;
pub(crate) use frame::{Demand, Part, Work};
use glam::UVec2;
pub use traffic::{ActionLine, PassLine, PlanInputs, Traffic};

/// A place in [`Plan::attachments`].
pub(crate) type AttachmentId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Color(PixelFormat),
    Depth,
    Shadows,
    /// A cloud table of so many slices.
    Cloud(u32),
}

impl Kind {
    /// Whether its step keeps its own memory, and starts and ends it itself.
    pub fn is_self_managed(self) -> bool {
        matches!(self, Self::Shadows | Self::Cloud(_))
    }
}

/// What memory an attachment needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Storage {
    pub kind: Kind,
    pub size_px: UVec2,
    pub samples: u32,
    /// Whether its samples exist only in the tile, and are resolved as that is stored.
    pub in_tile: bool,
}

impl Storage {
    pub fn plain(kind: Kind, size_px: UVec2) -> Self {
        Self { kind, size_px, samples: 1, in_tile: false }
    }

    pub fn stored_samples(self) -> u32 {
        if self.in_tile { 1 } else { self.samples }
    }
}

/// An image that lives within one frame.
#[derive(Clone, Debug)]
pub(crate) struct Attachment {
    pub name: String,
    pub storage: Storage,
    /// Whether it has a uniform value, a background, wherever nothing has been drawn.
    pub has_background: bool,
}

/// How a step uses an attachment that it is bound to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// It surely writes every sample, and looks at none: no depth test, scissor, write mask,
    /// discard or blending.
    Replaces,
    /// It may write some samples, and old content lives on in the rest or in the result.
    Amends,
    /// It only tests against it.
    Tests,
}

#[derive(Clone, Debug)]
pub(crate) struct Step<W> {
    pub name: String,
    pub work: W,
    pub bound: Vec<(AttachmentId, Effect)>,
    /// What it samples or copies from, and so may read at any pixel.
    pub reads: Vec<AttachmentId>,
    /// Whether its result leaves the frame: to the window, a readback or a lasting texture.
    pub is_output: bool,
    /// A copy is not drawn in a pass, so it merges with nothing.
    pub is_copy: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    /// Earlier content is needed. With the step that wrote it last.
    Load(usize),
    Clear,
    DontCare,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    /// With the first later step that needs it.
    Store(usize),
    Discard,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Action {
    pub attachment: AttachmentId,
    pub start: Start,
    pub end: End,
}

/// Steps that run with one framebuffer bound throughout.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pass {
    /// Places in [`Plan::steps`].
    pub steps: Vec<usize>,
    pub actions: Vec<Action>,
    /// What it reads for the last time.
    pub spent: Vec<AttachmentId>,
}

#[derive(Clone, Debug)]
pub(crate) struct Plan<W> {
    pub attachments: Vec<Attachment>,
    /// All that were declared. One that no pass lists was dropped, since nothing needs its result.
    pub steps: Vec<Step<W>>,
    pub passes: Vec<Pass>,
    /// The memory to allocate, and by attachment its place there.
    pub storages: Vec<Storage>,
    pub homes: Vec<Option<usize>>,
}

impl<W> Step<W> {
    fn effect_on(&self, attachment: AttachmentId) -> Option<Effect> {
        self.bound.iter().find(|bound| bound.0 == attachment).map(|bound| bound.1)
    }

    fn writes(&self, attachment: AttachmentId) -> bool {
        self.effect_on(attachment).is_some_and(|effect| effect != Effect::Tests)
    }

    fn needs(&self, attachment: AttachmentId) -> bool {
        self.reads.contains(&attachment)
            || self.effect_on(attachment).is_some_and(|effect| effect != Effect::Replaces)
    }

    fn touches(&self) -> impl Iterator<Item = AttachmentId> + Clone {
        self.bound.iter().map(|bound| bound.0).chain(self.reads.iter().copied())
    }
}

impl<W> Plan<W> {
    /// A naive plan drops no step and shares no memory.
    pub fn new(attachments: Vec<Attachment>, steps: Vec<Step<W>>, is_naive: bool) -> Result<Self, String> {
        let homes = vec![None; attachments.len()];
        let mut plan = Self { attachments, steps, passes: Vec::new(), storages: Vec::new(), homes };
        plan.check()?;
        let groups =
            plan.merge(&if is_naive { (0..plan.steps.len()).collect() } else { plan.needed_steps() });
        plan.passes = (0..groups.len()).map(|group| plan.infer(&groups, group)).collect();
        plan.find_homes(is_naive);
        Ok(plan)
    }

    /// Turns the store at this place among all into a discard, to show that a test would notice.
    pub fn discard_wrongly(&mut self, store: usize) {
        let actions = self.passes.iter_mut().flat_map(|pass| &mut pass.actions);
        actions
            .filter(|action| action.end != End::Discard)
            .filter(|action| !self.attachments[action.attachment].storage.kind.is_self_managed())
            .nth(store)
            .into_iter()
            .for_each(|action| action.end = End::Discard);
    }

    fn check(&self) -> Result<(), String> {
        let mut is_written = vec![false; self.attachments.len()];
        for step in &self.steps {
            let is_blank = |&id: &AttachmentId| {
                !is_written[id]
                    && step.needs(id)
                    && (step.reads.contains(&id) || !self.attachments[id].has_background)
            };
            let (pass, name) = (&step.name, |id: AttachmentId| &self.attachments[id].name);
            if let Some(id) = step.touches().find(is_blank) {
                return Err(format!("pass `{pass}` reads `{}`, which no earlier pass writes", name(id)));
            } else if let Some(&id) = step.reads.iter().find(|&&id| step.effect_on(id).is_some()) {
                return Err(format!(
                    "pass `{pass}` samples `{}` while it draws to it; read a copy",
                    name(id)
                ));
            }
            step.bound.iter().for_each(|&(id, _)| is_written[id] |= step.writes(id));
        }
        Ok(())
    }

    /// The steps that an output depends on, in order.
    fn needed_steps(&self) -> Vec<usize> {
        let mut is_wanted = vec![false; self.attachments.len()];
        let mut needed = Vec::new();
        for (place, step) in self.steps.iter().enumerate().rev() {
            if step.is_output || step.touches().any(|id| step.writes(id) && is_wanted[id]) {
                step.touches().for_each(|id| is_wanted[id] = step.needs(id));
                needed.push(place);
            }
        }
        needed.reverse();
        needed
    }

    /// A step joins the pass before it if it draws to the same attachments, or to some of them, and
    /// neither samples what the other draws to.
    fn merge(&self, needed: &[usize]) -> Vec<Vec<usize>> {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for &place in needed {
            let step = &self.steps[place];
            let joins = |group: &&mut Vec<usize>| {
                let first = &self.steps[group[0]];
                let is_bound = |id: AttachmentId| first.effect_on(id).is_some();
                !(first.is_copy || step.is_copy || step.bound.is_empty())
                    && step.bound.iter().all(|bound| is_bound(bound.0))
                    && !step.reads.iter().any(|&id| is_bound(id))
            };
            match groups.last_mut().filter(joins) {
                Some(group) => group.push(place),
                None => groups.push(vec![place]),
            }
        }
        groups
    }

    fn infer(&self, groups: &[Vec<usize>], group: usize) -> Pass {
        let (own, step) = (&groups[group], |place: &usize| &self.steps[*place]);
        let end = |id: AttachmentId| {
            // An untouched background is simply cleared again.
            let is_blank = !groups[..=group].iter().flatten().any(|it| step(it).writes(id));
            let next =
                groups[group + 1..].iter().flatten().find(|it| step(it).touches().any(|other| other == id));
            next.filter(|it| step(it).needs(id) && !is_blank)
                .map_or(End::Discard, |&reader| End::Store(reader))
        };
        let action = |&(attachment, effect): &(AttachmentId, Effect)| {
            let writer = groups[..group].iter().flatten().rfind(|it| step(it).writes(attachment));
            let start = match (effect, writer) {
                (Effect::Replaces, _) => Start::DontCare,
                (_, Some(&writer)) => Start::Load(writer),
                (_, None) => Start::Clear,
            };
            Action { attachment, start, end: end(attachment) }
        };
        let mut spent: Vec<_> = own
            .iter()
            .flat_map(|it| &step(it).reads)
            .copied()
            .filter(|&id| end(id) == End::Discard)
            .collect();
        spent.sort_unstable();
        spent.dedup();
        Pass { steps: own.clone(), actions: step(&own[0]).bound.iter().map(action).collect(), spent }
    }

    /// Attachments of one kind and size whose lives do not overlap get the same memory.
    fn find_homes(&mut self, is_naive: bool) {
        let touched = |pass: &Pass| {
            pass.steps.iter().flat_map(|&place| self.steps[place].touches()).collect::<Vec<_>>()
        };
        let touched: Vec<_> = self.passes.iter().map(touched).collect();
        let mut taken_until: Vec<usize> = Vec::new();
        for (pass, id) in
            touched.iter().enumerate().flat_map(|(pass, all)| all.iter().map(move |&id| (pass, id)))
        {
            if self.homes[id].is_none() {
                let storage = self.attachments[id].storage;
                let free = (0..self.storages.len())
                    .find(|&home| !is_naive && self.storages[home] == storage && taken_until[home] < pass);
                let home = free.unwrap_or_else(|| {
                    self.storages.push(storage);
                    taken_until.push(0);
                    self.storages.len() - 1
                });
                taken_until[home] = touched.iter().rposition(|all| all.contains(&id)).unwrap_or(pass);
                self.homes[id] = Some(home);
            }
        }
    }
}
