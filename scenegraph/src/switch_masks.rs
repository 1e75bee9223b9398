//! A model's switch, whose masks each show any set of its children.

use std::sync::Arc;

use bevy_ecs::prelude::*;

use crate::Hidden;

/// One state of a switch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SwitchMask {
    /// As its modeller named it.
    pub name: Option<String>,
    /// A bit for each child, from the lowest of the first word.
    pub words: Vec<u32>,
}

/// On a model's switch node: which of its masks says what children are shown.
#[derive(Component, Clone, Debug, PartialEq, Eq)]
pub struct SwitchMasks {
    masks: Arc<[SwitchMask]>,
    /// The mask's number, from 0. One past the end shows no child.
    pub selected: usize,
}

impl SwitchMasks {
    /// With the mask `selected` chosen.
    pub fn new(masks: Vec<SwitchMask>, selected: usize) -> Self {
        Self { masks: masks.into(), selected }
    }

    /// Each mask's name, if it has one.
    pub fn names(&self) -> impl ExactSizeIterator<Item = Option<&str>> {
        self.masks.iter().map(|mask| mask.name.as_deref())
    }

    /// The number of the mask of that name. Letter case matters only between masks that differ in nothing else.
    pub fn find(&self, name: &str) -> Option<usize> {
        let in_any_case = || self.names().position(|it| it.is_some_and(|it| it.eq_ignore_ascii_case(name)));
        self.names().position(|it| it == Some(name)).or_else(in_any_case)
    }

    /// Whether the child at that place is shown.
    pub fn shows(&self, child: usize) -> bool {
        let word = self.masks.get(self.selected).and_then(|mask| mask.words.get(child / 32));
        word.is_some_and(|word| word >> (child % 32) & 1 != 0)
    }
}

pub(crate) fn follow_masks(
    mut commands: Commands,
    switches: Query<(&SwitchMasks, &Children), Changed<SwitchMasks>>,
    hidden: Query<(), With<Hidden>>,
) {
    for (masks, children) in &switches {
        for (place, child) in children.iter().enumerate() {
            match (masks.shows(place), hidden.contains(child)) {
                (true, true) => _ = commands.entity(child).try_remove::<Hidden>(),
                (false, false) => _ = commands.entity(child).try_insert(Hidden),
                _ => {}
            }
        }
    }
}
