//! Users' passes: a shader, what it reads, and what it writes.

mod queue;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bevy_ecs::prelude::*;
pub use queue::{FrameWork, PassJob, PassQueue, Place};

use crate::{Asset, Pin, Shader, Texture, Uniform};

/// An image that a pass reads or writes, or that is read back.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Source {
    /// A texture, a stream or a target. Only a target can be written or read back.
    Texture(Texture),
    /// The picture of the view of this name. Passes see it before its overlay is drawn.
    View(Arc<str>),
    /// That view's depth in metres along its axis, and infinity where nothing opaque was drawn.
    /// It cannot be written.
    Depth(Arc<str>),
    /// The finished picture of the window of this name. It can only be read back.
    Window(Arc<str>),
}

impl Source {
    /// [`Source::View`].
    pub fn view(name: &str) -> Self {
        Self::View(name.into())
    }

    /// [`Source::Depth`].
    pub fn depth(view: &str) -> Self {
        Self::Depth(view.into())
    }

    /// [`Source::Window`].
    pub fn window(name: &str) -> Self {
        Self::Window(name.into())
    }
}

impl From<Texture> for Source {
    fn from(texture: Texture) -> Self {
        Self::Texture(texture)
    }
}

impl From<&Texture> for Source {
    fn from(texture: &Texture) -> Self {
        Self::Texture(texture.clone())
    }
}

/// Runs a [`Shader`] over every pixel of a target or a view, in each frame.
///
/// Passes run in the order in which they were made. Those that depend on no view run before the
/// views are drawn, so materials show their results in the same frame. A pass may read what it
/// writes, and then sees the earlier content. It waits for its shader and inputs to be ready, and
/// [`Hidden`](crate::Hidden) on its entity stops it.
#[derive(Component, Debug)]
pub struct Pass {
    number: u64,
    shader: Shader,
    output: Source,
    inputs: Vec<Input>,
    values: Vec<(Arc<str>, Uniform)>,
    only_on_new_input: bool,
    /// How many times it has been due, and the sum of its inputs' versions when it last was.
    runs: u64,
    inputs_seen: Option<u64>,
}

#[derive(Debug)]
struct Input {
    name: Arc<str>,
    source: Source,
    /// No view's need would keep a texture resident for a pass.
    _pin: Option<Pin>,
}

impl Pass {
    /// A pass that writes a target from [`Assets::add_target`](crate::Assets::add_target), or a view.
    pub fn new(shader: &Shader, output: impl Into<Source>) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Self {
            number: MADE.fetch_add(1, Ordering::Relaxed),
            shader: shader.clone(),
            output: output.into(),
            inputs: Vec::new(),
            values: Vec::new(),
            only_on_new_input: false,
            runs: 0,
            inputs_seen: None,
        }
    }

    /// With `source` behind the shader's `sampler2D` or `sampler3D` of that name. It is filtered
    /// linearly and clamped at its edges; `texelFetch` gives exact pixels.
    pub fn reading(mut self, sampler: &str, source: impl Into<Source>) -> Self {
        let source = source.into();
        let pin = if let Source::Texture(texture) = &source { Some(texture.pin()) } else { None };
        self.inputs.retain(|input| &*input.name != sampler);
        self.inputs.push(Input { name: sampler.into(), source, _pin: pin });
        self
    }

    /// With a value for the shader's `uniform` of that name.
    pub fn with(mut self, uniform: &str, value: impl Into<Uniform>) -> Self {
        self.set(uniform, value);
        self
    }

    /// Changes a value, from this frame on.
    pub fn set(&mut self, uniform: &str, value: impl Into<Uniform>) {
        match self.values.iter_mut().find(|(name, _)| &**name == uniform) {
            Some((_, old)) => *old = value.into(),
            None => self.values.push((uniform.into(), value.into())),
        }
    }

    /// Runs only in frames in which an input is new, so that each frame of a stream gives exactly one
    /// result. A pass that writes a view runs in every frame regardless.
    pub fn on_new_input(self) -> Self {
        Self { only_on_new_input: true, ..self }
    }
}
