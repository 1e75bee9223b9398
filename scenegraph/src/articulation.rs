//! Moves, switches and fades a model's named nodes, as a scene file and a host say.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bevy_ecs::prelude::*;
use glam::DVec3;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::{
    AlphaMode, Animation, Assets, Attitude, Frame, Hidden, Layers, LodRange, Material, ModelNodes, Pose,
    WorldPoses,
};

/// An aircraft's controls, in the order of [`Articulated::controls`].
pub const CONTROLS: [&str; 13] = [
    "elevator",
    "elevator-trim",
    "left-flap",
    "right-flap",
    "left-aileron",
    "right-aileron",
    "rudder",
    "nose-wheel",
    "speed-brake",
    "spoilers",
    "gear-1",
    "gear-2",
    "gear-3",
];
/// Each level of alpha needs materials of its own.
const ALPHA_LEVELS: f32 = 32.0;

/// Shows one of several nodes.
#[derive(Debug)]
pub struct NodeSwitch {
    /// By state. An empty name shows none.
    pub nodes: Vec<String>,
    /// The one that it starts in.
    pub state: u8,
    /// The number by which [`Articulated::set_component`] finds it.
    pub component: Option<u16>,
}

/// A node that turns with a control.
#[derive(Debug)]
pub struct ControlSurface {
    /// Its place in [`CONTROLS`].
    pub control: usize,
    /// The node's name.
    pub node: String,
    /// The control's value in the model as it is drawn.
    pub rest: f64,
    /// Heading, pitch and roll for each unit away from that.
    pub turn_deg: [f64; 3],
}

/// How one model's nodes can move, which all its copies share.
#[derive(Debug, Default)]
pub struct Articulation {
    /// The range of each level of detail, by node.
    pub lods: Vec<(String, LodRange)>,
    /// Its switches.
    pub switches: Vec<NodeSwitch>,
    /// The nodes that can be moved, each with its number.
    pub parts: Vec<(u8, String)>,
    /// Its control surfaces.
    pub surfaces: Vec<ControlSurface>,
    /// Every node that is named, with where in the scene file.
    pub named: Vec<(String, String)>,
    is_checked: AtomicBool,
    /// By a node's place among those that draw, and level.
    faded: Mutex<FxHashMap<(usize, u8), Material>>,
}

impl Articulation {
    /// Says which node the model lacks.
    pub fn missing(&self, has_node: impl Fn(&str) -> bool) -> Option<String> {
        let (name, place) = self.named.iter().find(|it| !has_node(&it.0))?;
        Some(format!(
            "{place}: the model has no node `{name}`; give a name from its file, in the same letter case"
        ))
    }
}

/// How far a node is from its rest.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// Forward, right and down in metres, and roll, pitch and yaw in degrees, as of `since_s`.
    pub values: [f64; 6],
    /// How much each value changes in a second.
    pub rates: [f64; 6],
    /// Whether the node is drawn.
    pub is_shown: bool,
    since_s: f64,
}

impl Part {
    fn at(&self, time_s: f64) -> [f64; 6] {
        std::array::from_fn(|at| self.values[at] + self.rates[at] * (time_s - self.since_s))
    }
}

/// Beside a model: how its nodes stand.
#[derive(Component, Debug)]
pub struct Articulated {
    articulation: Arc<Articulation>,
    /// By switch and by part.
    states: Vec<u8>,
    parts: Vec<Option<Part>>,
    /// The value of each of the [`CONTROLS`], once they are known.
    pub controls: Option<[f32; CONTROLS.len()]>,
    /// How opaque the whole model is, from 0 to 1.
    pub alpha: f32,
    /// Once it has been faded: the level, and its nodes' own materials.
    solid: Option<(u8, Vec<(Entity, Material)>)>,
    has_rates: bool,
}

const AT_REST: Part = Part { values: [0.0; 6], rates: [0.0; 6], is_shown: true, since_s: 0.0 };

impl Articulated {
    /// With every part at rest.
    pub fn new(articulation: Arc<Articulation>) -> Self {
        let (states, parts) =
            (articulation.switches.iter().map(|it| it.state).collect(), vec![None; articulation.parts.len()]);
        Self { articulation, states, parts, controls: None, alpha: 1.0, solid: None, has_rates: false }
    }

    /// Puts every part and switch back as it started.
    pub fn reset(&mut self) {
        self.parts.iter_mut().flatten().for_each(|part| *part = AT_REST);
        self.states
            .iter_mut()
            .zip(&self.articulation.switches)
            .for_each(|(state, switch)| *state = switch.state);
    }

    /// The part of that number, brought up to `time_s`.
    pub fn part_mut(&mut self, id: u8, time_s: f64) -> Option<&mut Part> {
        let part =
            self.parts[self.articulation.parts.iter().position(|it| it.0 == id)?].get_or_insert(AT_REST);
        (part.values, part.since_s) = (part.at(time_s), time_s);
        Some(part)
    }

    /// False if no switch has that component.
    pub fn set_component(&mut self, id: u16, state: u8) -> bool {
        let switches =
            self.states.iter_mut().zip(&self.articulation.switches).filter(|it| it.1.component == Some(id));
        switches.map(|it| *it.0 = state).count() > 0
    }

    /// The material that a node has when it is not faded, if it ever has been.
    pub fn unfaded(&self, node: Entity) -> Option<&Material> {
        self.solid.as_ref()?.1.iter().find(|it| it.0 == node).map(|it| &it.1)
    }

    /// A part's pose in the world, in the axes of an entity, and its values.
    pub fn locate_part(
        &self,
        id: u8,
        time_s: f64,
        (owner, nodes): (Entity, &ModelNodes),
        poses: &WorldPoses,
    ) -> Option<(Pose, [f64; 6])> {
        let place = self.articulation.parts.iter().position(|it| it.0 == id)?;
        let pose = poses.get(nodes.find(&self.articulation.parts[place].1)?)?;
        let file_from_entity = poses.get(nodes.tree().0)?.rotation.inverse() * poses.get(owner)?.rotation;
        Some((
            Pose::at(pose.position).with_rotation(pose.rotation * file_from_entity),
            self.parts[place].unwrap_or(AT_REST).at(time_s),
        ))
    }
}

type Nodes<'w, 's> =
    Query<'w, 's, (&'static mut Pose, Option<&'static mut Material>, Has<Hidden>), Without<Articulated>>;

struct NodeAccess<'a, 'w, 's> {
    commands: Commands<'a, 'a>,
    nodes: &'a mut Nodes<'w, 's>,
    model: &'a ModelNodes,
}

impl NodeAccess<'_, '_, '_> {
    fn show(&mut self, node: Option<Entity>, is_shown: bool) {
        match node.filter(|&it| self.nodes.get(it).is_ok_and(|(.., is_hidden)| is_hidden == is_shown)) {
            Some(node) if is_shown => drop(self.commands.entity(node).try_remove::<Hidden>()),
            Some(node) => drop(self.commands.entity(node).try_insert(Hidden)),
            None => {}
        }
    }

    /// Moves a node from its rest, in its own axes. Those are taken to face as the file's do.
    fn displace(&mut self, name: &str, shift_m: DVec3, [heading, pitch, roll]: [f64; 3]) {
        let (Some((node, rest, scale)), Ok((root, ..))) =
            (self.model.at_rest(name), self.nodes.get(self.model.tree().0))
        else {
            return;
        };
        let (mut wanted, entity_from_file) = (rest, root.rotation);
        let axes = rest.rotation * entity_from_file.inverse();
        wanted.position += axes * shift_m / scale;
        wanted.rotation = axes * Attitude::deg(heading, pitch, roll).rotation() * entity_from_file;
        self.nodes.get_mut(node).into_iter().for_each(|(mut pose, ..)| _ = pose.set_if_neq(wanted));
    }

    fn fade(&mut self, articulated: &mut Articulated, assets: &mut Assets) {
        let level = (articulated.alpha * ALPHA_LEVELS).ceil() as u8;
        if level == articulated.solid.as_ref().map_or(ALPHA_LEVELS as u8, |it| it.0) {
            return;
        }
        let (root, all) = self.model.tree();
        // It is not hidden, since lines of sight may still meet it.
        match level {
            0 => self.commands.entity(root).try_insert(Layers::NONE),
            _ => self.commands.entity(root).try_remove::<Layers>(),
        };
        let own = |&node: &Entity| Some((node, self.nodes.get(node).ok()?.1?.clone()));
        let (shown, solid) =
            articulated.solid.get_or_insert_with(|| (0, all.iter().filter_map(own).collect()));
        *shown = level;
        for (place, (node, own)) in solid.iter().enumerate().filter(|_| level > 0) {
            let faded = || {
                let mut look = own.data().clone();
                let is_opaque = look.alpha == AlphaMode::Opaque;
                let alpha = if is_opaque { 1.0 } else { look.base_color.to_linear()[3] };
                look.base_color = look.base_color.with_alpha(alpha * f32::from(level) / ALPHA_LEVELS);
                let keeps_mode = matches!(look.alpha, AlphaMode::Premultiplied | AlphaMode::Additive);
                let mode = if keeps_mode { look.alpha } else { AlphaMode::Blend };
                assets.add_material(look.with_alpha_mode(mode))
            };
            if let Ok((_, Some(mut material), _)) = self.nodes.get_mut(*node) {
                let is_solid = level == ALPHA_LEVELS as u8;
                *material = if is_solid {
                    own.clone()
                } else {
                    articulated.articulation.faded.lock().entry((place, level)).or_insert_with(faded).clone()
                };
            }
        }
    }
}

pub(crate) fn articulate(
    mut commands: Commands,
    mut models: Query<(&mut Articulated, Ref<ModelNodes>, Has<Animation>)>,
    mut nodes: Nodes,
    (frame, mut assets): (Res<Frame>, ResMut<Assets>),
) {
    for (mut articulated, model, is_animated) in &mut models {
        // An animation would otherwise take its nodes back.
        if !(articulated.is_changed() || model.is_changed() || articulated.has_rates || is_animated) {
            continue;
        }
        let (articulated, mut access) = (
            articulated.bypass_change_detection(),
            NodeAccess { commands: commands.reborrow(), nodes: &mut nodes, model: &model },
        );
        if model.is_changed() {
            articulated.solid = None;
            for (node, range) in articulated
                .articulation
                .lods
                .iter()
                .filter_map(|(name, range)| model.find(name).zip(Some(*range)))
            {
                access.commands.entity(node).try_insert(range);
            }
            if !articulated.articulation.is_checked.swap(true, Ordering::Relaxed) {
                articulated
                    .articulation
                    .missing(|name| model.find(name).is_some())
                    .inspect(|why| log::warn!("{why}"));
            }
        }
        for (switch, &state) in articulated.articulation.switches.iter().zip(&articulated.states) {
            let chosen = switch.nodes.get(usize::from(state));
            switch.nodes.iter().for_each(|name| access.show(model.find(name), Some(name) == chosen));
        }
        for ((_, name), part) in articulated
            .articulation
            .parts
            .iter()
            .zip(&articulated.parts)
            .filter_map(|(named, part)| Some((named, (*part)?)))
        {
            let [forward, right, down, roll, pitch, yaw] = part.at(frame.time_s);
            access.displace(name, DVec3::new(right, -down, -forward), [yaw, pitch, roll]);
            access.show(model.find(name), part.is_shown);
        }
        for (surface, controls) in
            articulated.articulation.surfaces.iter().zip(articulated.controls.iter().cycle())
        {
            access.displace(
                &surface.node,
                DVec3::ZERO,
                surface.turn_deg.map(|it| it * (f64::from(controls[surface.control]) - surface.rest)),
            );
        }
        articulated.has_rates = articulated.parts.iter().flatten().any(|it| it.rates != [0.0; 6]);
        access.fade(articulated, &mut assets);
    }
}
