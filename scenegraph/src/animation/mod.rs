//! Plays a model's animation clips.

use bevy_ecs::prelude::*;
use glam::{DQuat, DVec4};

use crate::{Clip, Frame, ModelNode, ModelNodes, MorphWeights, NodeKind, Pose, Property, Switch};

/// Beside a [`Model`](crate::Model): plays its clips.
///
/// It runs before the app's systems, which can therefore override any node.
#[derive(Component, Clone, Debug)]
pub struct Animation(Vec<Playback>);

/// How one clip plays. Systems may change it in any frame.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Playback {
    /// `None` is every clip.
    clip: Option<String>,
    /// Its first frame sets `time_s` to the frame's own, however late the model loads.
    joins_frame_time: bool,
    /// Where it is in the clip. Each frame adds `speed` times its own length.
    pub time_s: f64,
    /// 0 holds it still, so that a system can set `time_s`, as for landing gear. Below 0 is backwards.
    pub speed: f64,
    /// Whether it starts again, or stops at either end.
    pub looping: bool,
    /// From 0 to 1: how far it pulls its nodes from where the earlier playbacks left them.
    pub weight: f64,
}

impl Playback {
    /// Loops the clip of that name from its start, if the model has one.
    pub fn new(clip: impl Into<String>) -> Self {
        Self {
            clip: Some(clip.into()),
            joins_frame_time: false,
            time_s: 0.0,
            speed: 1.0,
            looping: true,
            weight: 1.0,
        }
    }

    /// Loops every clip from its start.
    pub fn all() -> Self {
        Self { clip: None, ..Self::new("") }
    }

    /// Stopping at its end.
    pub fn once(self) -> Self {
        Self { looping: false, ..self }
    }

    /// With another [`speed`](Self::speed).
    pub fn with_speed(self, speed: f64) -> Self {
        Self { speed, ..self }
    }

    /// With another [`weight`](Self::weight).
    pub fn with_weight(self, weight: f64) -> Self {
        Self { weight, ..self }
    }

    fn clips<'a>(&self, all: &'a [Clip]) -> impl Iterator<Item = &'a Clip> {
        all.iter().filter(|clip| self.clip.is_none() || clip.name == self.clip)
    }
}

impl Default for Animation {
    fn default() -> Self {
        Self::all()
    }
}

impl Animation {
    /// Loops every clip at once, against [`Frame::time_s`].
    pub fn all() -> Self {
        Self(vec![Playback { joins_frame_time: true, ..Playback::all() }])
    }

    /// Loops the clip of that name against [`Frame::time_s`], if the model has one.
    pub fn clip(name: impl Into<String>) -> Self {
        Self(vec![Playback { joins_frame_time: true, ..Playback::new(name) }])
    }

    /// Plays these together. Later ones are blended over earlier ones.
    pub fn new(playbacks: impl IntoIterator<Item = Playback>) -> Self {
        Self(playbacks.into_iter().collect())
    }

    /// All its playbacks.
    pub fn playbacks_mut(&mut self) -> impl Iterator<Item = &mut Playback> {
        self.0.iter_mut()
    }

    /// The playback of the clip of that name.
    pub fn playback_mut(&mut self, clip: &str) -> Option<&mut Playback> {
        self.0.iter_mut().find(|playback| playback.clip.as_deref() == Some(clip))
    }
}

type Parts<'w, 's> =
    Query<'w, 's, (&'static mut Pose, Option<&'static mut MorphWeights>, Option<&'static mut Switch>)>;

pub(crate) fn animate(frame: Res<Frame>, mut models: Query<(&ModelNodes, &mut Animation)>, mut parts: Parts) {
    for (model, mut animation) in &mut models {
        let clips = &model.data.clips;
        // A partial weight blends from the rest pose, and not from the last frame's result.
        for clip in animation.0.iter().filter(|it| it.weight < 1.0).flat_map(|it| it.clips(clips)) {
            for channel in &clip.channels {
                let rest = at_rest(&model.data.nodes[channel.node], channel.property);
                pull(&mut parts, model.nodes[channel.node], channel.property, rest, 1.0);
            }
        }
        for playback in &mut animation.0 {
            playback.time_s = match std::mem::take(&mut playback.joins_frame_time) {
                true => frame.time_s * playback.speed,
                false => playback.time_s + frame.delta_s * playback.speed,
            };
            if !playback.looping {
                let end_s = playback.clips(clips).map(|clip| clip.duration_s).fold(0.0, f64::max);
                playback.time_s = playback.time_s.clamp(0.0, end_s);
            }
            for clip in playback.clips(clips) {
                let end_s = clip.most_loops.map_or(f64::INFINITY, |it| f64::from(it) * clip.duration_s);
                let wraps = playback.looping && clip.duration_s > 0.0 && playback.time_s < end_s;
                let time_s =
                    if wraps { playback.time_s.rem_euclid(clip.duration_s) } else { playback.time_s };
                for channel in &clip.channels {
                    pull(
                        &mut parts,
                        model.nodes[channel.node],
                        channel.property,
                        channel.sample(time_s),
                        playback.weight,
                    );
                }
            }
        }
    }
}

fn at_rest(node: &ModelNode, property: Property) -> DVec4 {
    match property {
        Property::Position => node.pose.position.extend(0.0),
        Property::Rotation => node.pose.rotation.into(),
        Property::Scale => node.pose.scale.extend(0.0),
        Property::Child => {
            DVec4::splat(if let NodeKind::FlipBook(first) = node.kind { first as f64 } else { 0.0 })
        }
        Property::Weights { first } => DVec4::from_array(std::array::from_fn(|at| {
            node.weights.get(first + at).map_or(0.0, |&it| it.into())
        })),
    }
}

/// Moves a node's property the share `weight` of the way to `value`.
fn pull(parts: &mut Parts, node: Entity, property: Property, value: DVec4, weight: f64) {
    // The app may have despawned the node.
    let Ok((mut pose, weights, switch)) = parts.get_mut(node) else { return };
    let weight = weight.clamp(0.0, 1.0);
    let toward =
        |old: glam::DVec3| if weight == 1.0 { value.truncate() } else { old.lerp(value.truncate(), weight) };
    match property {
        Property::Position => pose.position = toward(pose.position),
        Property::Scale => pose.scale = toward(pose.scale),
        Property::Child => {
            switch
                .into_iter()
                .filter(|_| weight >= 0.5)
                .for_each(|mut it| _ = it.set_if_neq(Switch::showing(value.x as usize)));
        }
        Property::Rotation => {
            let value = DQuat::from_vec4(value.normalize_or(DVec4::W));
            pose.rotation = if weight == 1.0 { value } else { pose.rotation.slerp(value, weight) };
        }
        Property::Weights { first } => {
            for (old, new) in
                weights.into_iter().flat_map(|all| &mut all.into_inner().0).skip(first).zip(value.to_array())
            {
                *old += (new as f32 - *old) * weight as f32;
            }
        }
    }
}
