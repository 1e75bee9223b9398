//! Decides in each frame which passes are due, and in which windows.

use std::ops::Range;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Pass, Source, Uniform};
use crate::asset::TextureKind;
use crate::{AssetId, Hidden, Overlay, OverlayList, Presence, StreamPick, Texture};

/// A [`Source`], as one window's draw actor knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    /// A texture, stream or target.
    Texture(AssetId),
    /// The picture of the view at this place in the window.
    View(usize),
    /// That view's depth.
    Depth(usize),
    /// The finished picture.
    Window,
}

/// One pass in one frame.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PassJob {
    /// Names the pass.
    pub number: u64,
    /// It is run when this differs from the last frame that the window drew.
    pub version: u64,
    /// Its shader.
    pub shader: AssetId,
    /// What it writes.
    pub output: Place,
    /// Whether it depends on a view, and so follows the scenes.
    pub follows_scenes: bool,
    /// Places in [`FrameWork::inputs`].
    pub inputs: Range<usize>,
    /// Places in [`FrameWork::values`].
    pub values: Range<usize>,
}

/// What a window's frame needs besides its display lists, as plain data. Its buffers are reused.
/// It serialises without its picks and panels.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct FrameWork {
    /// The frame of each stream that has one.
    #[serde(skip)]
    pub picks: Vec<StreamPick>,
    /// In order.
    pub passes: Vec<PassJob>,
    /// The passes' samplers.
    pub inputs: Vec<(Arc<str>, Place)>,
    /// The passes' uniforms.
    pub values: Vec<(Arc<str>, Uniform)>,
    /// What is ever read back from this window, each with whether it is in this frame.
    pub reads: Vec<(Place, bool)>,
    /// The views of this window that go to textures, each with its target.
    pub view_textures: Vec<(usize, AssetId)>,
    /// It keeps its greatest length, and the drawings their memory.
    #[serde(skip)]
    panel_store: Vec<(AssetId, OverlayList)>,
    #[serde(skip)]
    panel_count: usize,
}

impl FrameWork {
    /// The targets that are drawn on in this frame, each with its drawing.
    pub fn panels(&self) -> &[(AssetId, OverlayList)] {
        &self.panel_store[..self.panel_count]
    }

    /// Replaces them. False, and none, if one is not sound.
    pub fn set_panels(&mut self, panels: Vec<(AssetId, OverlayList)>) -> bool {
        let are_sound = panels.iter().all(|(_, drawing)| drawing.is_sound());
        (self.panel_count, self.panel_store) = (if are_sound { panels.len() } else { 0 }, panels);
        are_sound
    }
}

#[derive(Clone, Copy, Default)]
struct Written {
    version: u64,
    frame: u64,
    /// The window of the view that it depends on. Other targets are made alike in every window.
    home: Option<usize>,
    follows_scenes: bool,
    /// Whether a material shows it, or something made from it.
    is_shown: bool,
}

struct Due {
    entity: Entity,
    number: u64,
    home: Option<usize>,
    follows_scenes: bool,
    is_ready: bool,
    is_shown: bool,
}

/// The frame loop's record of the passes and their targets.
pub struct PassQueue {
    /// Of the views that are drawn now, by name: a window, and the view's place there.
    views: Vec<(Arc<str>, (usize, usize))>,
    /// With the views that are hidden or removed.
    view_names: Vec<Arc<str>>,
    windows: Vec<String>,
    /// By view's name.
    view_textures: Vec<(String, Texture)>,
    passes: QueryState<(Entity, &'static mut Pass), Without<Hidden>>,
    targets: FxHashMap<AssetId, Written>,
    order: Vec<Due>,
    frame: u64,
}

impl PassQueue {
    /// For windows of these names.
    pub fn new(world: &mut World, windows: Vec<String>) -> Self {
        Self {
            views: Vec::new(),
            view_names: Vec::new(),
            windows,
            view_textures: Vec::new(),
            passes: world.query_filtered(),
            targets: FxHashMap::default(),
            order: Vec::new(),
            frame: 0,
        }
    }

    /// Takes the names of all views that there are or have been, and by window those that it draws now.
    pub fn set_views(
        &mut self,
        names: &[Arc<str>],
        windows: impl Iterator<Item = impl Iterator<Item = Arc<str>>>,
    ) {
        names.clone_into(&mut self.view_names);
        self.views.clear();
        for (window, drawn) in windows.enumerate() {
            self.views.extend(drawn.enumerate().map(|(place, name)| (name, (window, place))));
        }
    }

    /// Where a source is: the window that alone has it, if any, and its place there. It is `None` for a view that
    /// is not drawn now.
    pub fn locate(&self, source: &Source) -> Result<Option<(Option<usize>, Place)>, String> {
        let view = |name: &Arc<str>, place: fn(usize) -> Place| {
            let mut found = self.views.iter().filter(|view| view.0 == *name).map(|view| view.1);
            match found.next() {
                // An offscreen view is in every window, at one place in all.
                Some((window, at)) => Ok(Some((found.next().is_none().then_some(window), place(at)))),
                None if self.view_names.contains(name) => Ok(None),
                None => Err(format!("the rig has no view `{name}`; choose from {:?}", self.view_names)),
            }
        };
        Ok(match source {
            Source::Texture(it) => {
                Some((self.targets.get(&it.id()).and_then(|it| it.home), Place::Texture(it.id())))
            }
            Source::View(name) => view(name, Place::View)?,
            Source::Depth(name) => view(name, Place::Depth)?,
            Source::Window(name) => match self.windows.iter().position(|window| **window == **name) {
                None => {
                    return Err(format!("the rig has no window `{name}`; choose from {:?}", self.windows));
                }
                window => Some((window, Place::Window)),
            },
        })
    }

    /// The target that a view is copied to in each frame. The first call makes it with `make`.
    pub fn view_texture(
        &mut self,
        view: &str,
        make: impl FnOnce() -> Result<Texture, String>,
    ) -> Result<Texture, String> {
        self.locate(&Source::view(view))?;
        if let Some((_, texture)) = self.view_textures.iter().find(|it| it.0 == view) {
            return Ok(texture.clone());
        }
        make().inspect(|texture| self.view_textures.push((view.to_owned(), texture.clone())))
    }

    /// Why a source cannot be read back, if it cannot.
    pub fn check_readable(&self, source: &Source) -> Result<(), String> {
        match source {
            Source::Texture(texture) if texture.kind() != TextureKind::Target => {
                Err("of textures, only a target can be read back; copy this one into a target with a pass"
                    .into())
            }
            _ => self.locate(source).map(drop),
        }
    }

    /// Whether a source has new content in the frame last scheduled.
    pub fn is_fresh(&self, source: &Source) -> bool {
        let Source::Texture(texture) = source else { return true };
        self.targets.get(&texture.id()).is_some_and(|it| it.version > 0 && it.frame == self.frame)
    }

    /// Forgets a target whose last handle is gone.
    pub fn forget(&mut self, id: AssetId) {
        self.targets.remove(&id);
    }

    /// Whether a pass that reads this stream cannot run yet, and would miss a frame of it. `picks` are
    /// the last frame's.
    pub fn holds_back(&mut self, world: &World, stream: AssetId, picks: &[StreamPick]) -> bool {
        let has_begun = |id: AssetId| picks.iter().any(|pick| pick.id == id);
        let is_to_begin = |texture: &Texture| {
            matches!(texture.kind(), TextureKind::Stream { .. }) && !has_begun(texture.id())
        };
        self.passes.iter(world).any(|(_, pass)| {
            let waits = !pass.is_set_up() || has_begun(stream) && pass.textures().any(is_to_begin);
            waits && pass.shader.error().is_none() && pass.textures().any(|texture| texture.id() == stream)
        })
    }

    /// Works out this frame's passes, given the streams' frames.
    pub fn schedule(&mut self, world: &mut World, picks: &[StreamPick]) -> Result<(), String> {
        self.frame += 1;
        let drawn_on = world.resource::<Overlay>().by_target.iter().map(|it| &it.0);
        let copied =
            self.view_textures.iter().filter(|(name, _)| self.views.iter().any(|view| *view.0 == **name));
        for target in drawn_on.chain(copied.map(|it| &it.1)).filter(|it| it.status().is(Presence::Whole)) {
            let written = self.targets.entry(target.id()).or_default();
            (written.version, written.frame) = (written.version + 1, self.frame);
        }
        let mut order = std::mem::take(&mut self.order);
        order.clear();
        let due = |(entity, pass): (Entity, &Pass)| Due {
            entity,
            number: pass.number,
            home: None,
            follows_scenes: false,
            is_ready: false,
            is_shown: false,
        };
        order.extend(self.passes.iter(world).map(due));
        order.sort_unstable_by_key(|due| due.number);
        for due in &mut order {
            let mut pass = world.get_mut::<Pass>(due.entity).expect("the query found it");
            let pass = pass.bypass_change_detection();
            let home =
                self.home_of(pass).map_err(|why| format!("the pass of entity {}: {why}", due.entity))?;
            let Some(home) = home else { continue };
            due.home = home;
            let Some(version) = self.inputs_version(pass, picks) else { continue };
            let follows = |source: &Source| match source {
                Source::Texture(texture) => {
                    self.targets.get(&texture.id()).is_some_and(|it| it.follows_scenes)
                }
                _ => true,
            };
            due.is_ready = true;
            due.follows_scenes =
                matches!(pass.output, Source::View(_)) || pass.inputs.iter().any(|it| follows(&it.source));
            let is_new = pass.inputs_seen.replace(version) != Some(version)
                || pass.inputs.iter().any(|input| !matches!(input.source, Source::Texture(_)));
            let runs = is_new || !pass.only_on_new_input || !matches!(pass.output, Source::Texture(_));
            pass.runs += u64::from(runs);
            if let Source::Texture(target) = &pass.output {
                let written = self.targets.entry(target.id()).or_default();
                (written.home, written.follows_scenes) = (due.home, due.follows_scenes);
                written.is_shown |= target.is_on_a_material();
                if runs {
                    (written.version, written.frame) = (written.version + 1, self.frame);
                }
            }
        }
        for due in order.iter_mut().rev() {
            let pass = world.get::<Pass>(due.entity).expect("the query found it");
            due.is_shown = match &pass.output {
                Source::Texture(target) => self.targets.get(&target.id()).is_some_and(|it| it.is_shown),
                _ => true,
            };
            // A pass of another window needs its inputs made there too.
            for texture in pass.textures().filter(|_| due.is_shown || due.home.is_some()) {
                self.targets.entry(texture.id()).and_modify(|written| written.is_shown = true);
            }
        }
        self.order = order;
        Ok(())
    }

    /// `None` while one of its views is not drawn.
    fn home_of(&self, pass: &Pass) -> Result<Option<Option<usize>>, String> {
        let mut home = match &pass.output {
            Source::Texture(texture) if texture.kind() == TextureKind::Target => None,
            view @ Source::View(_) => match self.locate(view)? {
                Some((home, _)) => home,
                None => return Ok(None),
            },
            _ => return Err("it can write only a view, or a target from `Assets::add_target`".into()),
        };
        for input in &pass.inputs {
            let Some(found) = self.locate(&input.source)? else { return Ok(None) };
            match (found, home) {
                ((_, Place::Window), _) => {
                    return Err("it cannot read a window; read one of its views".into());
                }
                ((Some(window), _), Some(other)) if window != other => {
                    return Err("it joins views of different windows; put them in one".into());
                }
                ((window, _), _) => home = home.or(window),
            }
        }
        Ok(Some(home))
    }

    /// A number that grows whenever an input changes, or `None` if the pass cannot run yet.
    fn inputs_version(&self, pass: &Pass, picks: &[StreamPick]) -> Option<u64> {
        let is_output =
            |texture: &Texture| matches!(&pass.output, Source::Texture(it) if it.id() == texture.id());
        let version = |texture: &Texture| match texture.kind() {
            TextureKind::Stream { .. } => {
                picks.iter().find(|pick| pick.id == texture.id()).map(|it| it.sequence)
            }
            TextureKind::Target if !is_output(texture) => {
                let version = self.targets.get(&texture.id()).map(|it| it.version).filter(|&it| it > 0);
                version.or((!pass.only_on_new_input).then_some(0))
            }
            _ => Some(0),
        };
        pass.textures().map(version).sum::<Option<u64>>().filter(|_| pass.is_set_up())
    }

    /// Lists the passes that a window runs. The `lead` window also runs those that are only read back.
    pub fn fill(&self, world: &World, window: usize, lead: usize, work: &mut FrameWork) {
        work.passes.clear();
        work.inputs.clear();
        work.values.clear();
        work.view_textures.clear();
        for (name, texture) in &self.view_textures {
            let here = self.views.iter().filter(|view| *view.0 == **name && view.1.0 == window);
            work.view_textures.extend(here.map(|view| (view.1.1, texture.id())));
        }
        let panels = &world.resource::<Overlay>().by_target;
        work.panel_count = panels.len();
        work.panel_store
            .resize_with(work.panel_store.len().max(panels.len()), || (AssetId(0), OverlayList::default()));
        for ((target, drawing), copy) in panels.iter().zip(&mut work.panel_store) {
            copy.0 = target.id();
            copy.1.copy_from(drawing);
        }
        let runs_here = |due: &&Due| {
            due.is_ready && due.home.map_or(due.is_shown || window == lead, |home| home == window)
        };
        let place =
            |source: &Source| self.locate(source).ok().flatten().expect("`schedule` has checked it").1;
        for due in self.order.iter().filter(runs_here) {
            let pass = world.get::<Pass>(due.entity).expect("`schedule` found it in this frame");
            let (first_input, first_value) = (work.inputs.len(), work.values.len());
            work.inputs.extend(pass.inputs.iter().map(|input| (input.name.clone(), place(&input.source))));
            work.values.extend_from_slice(&pass.values);
            work.passes.push(PassJob {
                number: pass.number,
                version: pass.runs,
                shader: pass.shader.id(),
                output: place(&pass.output),
                follows_scenes: due.follows_scenes,
                inputs: first_input..work.inputs.len(),
                values: first_value..work.values.len(),
            });
        }
    }
}

impl Pass {
    fn textures(&self) -> impl Iterator<Item = &Texture> {
        self.inputs
            .iter()
            .filter_map(|input| if let Source::Texture(it) = &input.source { Some(it) } else { None })
    }

    fn is_set_up(&self) -> bool {
        let output = if let Source::Texture(target) = &self.output { Some(target) } else { None };
        self.shader.is_ready()
            && self.textures().chain(output).all(|texture| texture.status().is(Presence::Whole))
    }
}
