//! What an entity's appearance and articulated parts show.

use bevy_ecs::prelude::*;
use dis_rs::model::VariableParameter;
use eyepoint_scenegraph::{
    Articulated, Assets, Bounds, Color, Effect, Emitter, LightPoint, Material, MaterialData, Mesh, Model,
    Pose,
};
use glam::{DAffine3, Vec3};
use rustc_hash::FxHashMap;

use crate::link::entity_types::DisType;

pub(super) const PLATFORM: u16 = 1;
pub(super) const MUNITION: u16 = 2;
const CULTURAL_FEATURE: u16 = 5;
pub(super) const LAND: u16 = 1;
const AIR: u16 = 2;
pub(super) const SURFACE: u16 = 3;
/// The first of the three bits of lights.
const LIGHTS: u8 = 12;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Appearance(pub u32);

impl Appearance {
    fn field(self, first: u8, bits: u8) -> u32 {
        self.0 >> first & ((1 << bits) - 1)
    }

    pub fn is_frozen(self) -> bool {
        self.field(21, 1) == 1
    }

    pub fn is_deactivated(self) -> bool {
        self.field(23, 1) == 1
    }

    /// Many senders leave the power plant's bit clear, so what moves is running too.
    pub fn apply_to(self, articulated: &mut Mut<Articulated>, moves: bool) {
        let is_destroyed = self.field(3, 2) == 3;
        let has_own_wreck = articulated.follows_appearance(3);
        let wanted = (is_destroyed && !has_own_wreck, !is_destroyed && (moves || self.field(22, 1) == 1));
        if articulated.bypass_change_detection().set_appearance(self.0)
            || wanted != (articulated.is_burnt, articulated.is_running)
        {
            (articulated.is_burnt, articulated.is_running) = wanted;
        }
    }

    /// Its smoke or fire, and its trail, each with its scale.
    pub fn effects(self, DisType([kind, domain, ..]): DisType) -> [Option<(Effect, f64)>; 2] {
        let burning = match (self.field(15, 1), self.field(5, 2)) {
            _ if ![PLATFORM, MUNITION, CULTURAL_FEATURE].contains(&kind) => None,
            (1, _) => Some((Effect::Fire, 1.0)),
            (_, 0) => None,
            // Only the engine smokes.
            (_, 2) => Some((Effect::Smoke, 0.3)),
            _ => Some((Effect::Smoke, 1.0)),
        };
        let trail = match (kind, domain) {
            (MUNITION, _) | (PLATFORM, AIR) => Some(Effect::Contrail),
            (PLATFORM, LAND) => Some(Effect::Dust),
            (PLATFORM, SURFACE) => Some(Effect::Wake),
            _ => None,
        };
        [burning, trail.zip([None, Some(0.6), Some(1.0), Some(1.6)][self.field(7, 2) as usize])]
    }

    /// Which of its three sets of lights are on, and are not shown by its model's own switches.
    pub fn lights(self, kind: DisType, articulated: Option<&Articulated>) -> u8 {
        let is_ours = |set: &u8| {
            self.field(LIGHTS + set, 1) == 1
                && !articulated.is_some_and(|it| it.follows_appearance(LIGHTS + set))
        };
        (0..3).filter(|_| kind.0[0] == PLATFORM).filter(is_ours).map(|set| 1 << set).sum()
    }
}

pub(super) fn spawn_effect(
    (effect, scale): (Effect, f64),
    seed: u32,
    parent: Entity,
    world: &mut World,
) -> Entity {
    let mut emitter = Emitter::new(effect.kinds());
    emitter.seed = seed;
    world.spawn((emitter, Pose::IDENTITY.with_scale(scale), ChildOf(parent))).id()
}

/// The box of a land vehicle's largest part, since the whole model's may reach to the end of a gun.
pub(super) fn hull_of(model: &Model) -> Option<Bounds> {
    let (data, whole) = (model.data()?, model.bounds()?);
    let size = |it: &Bounds| it.half_size.element_product();
    let parts = data
        .nodes()
        .iter()
        .enumerate()
        .filter_map(|(at, node)| Some((data.file_from_node(at), node.drawable.as_ref()?.0.bounds())));
    let turn = DAffine3::from_quat(data.entity_from_file(model.forward()));
    let boxes = parts.map(|(place, it)| Bounds::around(it.corners(turn * place).map(|it| it.as_vec3())));
    // A turret with its gun is long, but the hull is what reaches down to the wheels.
    let is_low = |it: &Bounds| it.centre.y - it.half_size.y < whole.centre.y - 0.5 * whole.half_size.y;
    boxes
        .filter(is_low)
        .max_by(|a, b| size(a).total_cmp(&size(b)))
        .filter(|it| size(it) > 0.1 * size(&whole))
        .or(Some(whole))
}

/// The lights that platforms are given, at the edges of their models.
#[derive(Default)]
pub(super) struct Lights {
    /// By the model's place, the domain, and the sets that are on.
    meshes: FxHashMap<(Option<usize>, u16, u8), Option<Mesh>>,
    material: Option<Material>,
}

impl Lights {
    pub fn look(
        &mut self,
        key @ (_, domain, sets): (Option<usize>, u16, u8),
        bounds: Bounds,
        assets: &mut Assets,
    ) -> Option<(Mesh, Material)> {
        let make = || {
            // From −1 to 1 across and along, and from 0 to 1 upwards.
            let at = |x: f32, y: f32, z: f32| {
                bounds.centre + bounds.half_size * Vec3::new(1.02 * x, 2.0 * y - 1.0, 1.02 * z)
            };
            let (red, green) = (Color::linear(1.0, 0.03, 0.01), Color::linear(0.02, 1.0, 0.25));
            let pair = |y: f32, z: f32, color: Color, candela: f32| {
                [-0.7, 0.7]
                    .map(|x| {
                        LightPoint::new(at(x, y, z), color, candela).with_beam_deg(90.0 + 90.0 * z, 150.0)
                    })
                    .to_vec()
            };
            let sides = |y: f32| {
                let side = |x: f32, color: Color| {
                    LightPoint::new(at(x, y, 0.0), color, 40.0).with_beam_deg(55.0 * x, 115.0)
                };
                vec![
                    side(-1.0, red),
                    side(1.0, green),
                    LightPoint::new(at(0.0, y, 1.0), Color::WHITE, 20.0).with_beam_deg(180.0, 140.0),
                ]
            };
            let of_set = |set: u8| match (domain, set) {
                (LAND, 0) => pair(0.4, -1.0, Color::WHITE, 2000.0),
                (LAND, 1) => pair(0.4, 1.0, red, 8.0),
                (LAND, 2) => pair(0.45, 1.0, red, 100.0),
                (AIR, 0) => vec![
                    LightPoint::new(at(0.0, 0.2, -1.0), Color::WHITE, 100_000.0).with_beam_deg(0.0, 40.0),
                ],
                (AIR, 1) => sides(0.4),
                (AIR, 2) => [-0.02, 1.02]
                    .map(|y| LightPoint::new(at(0.0, y, 0.0), red, 400.0).with_flash(1.2, 0.15, 0.0))
                    .to_vec(),
                (SURFACE, 0) => [
                    sides(0.5),
                    vec![LightPoint::new(at(0.0, 1.02, 0.0), Color::WHITE, 90.0).with_beam_deg(0.0, 225.0)],
                ]
                .concat(),
                _ => Vec::new(),
            };
            let points: Vec<_> = (0..3).filter(|set| sets >> set & 1 == 1).flat_map(of_set).collect();
            assets.add_lights(&points).ok()
        };
        let mesh = self.meshes.entry(key).or_insert_with(make).clone()?;
        Some((
            mesh,
            self.material.get_or_insert_with(|| assets.add_material(MaterialData::lights(1.0))).clone(),
        ))
    }
}

/// A part's id is its type class, such as 4096 for the primary turret.
pub(super) fn move_parts(parameters: &[VariableParameter], time_s: f64, articulated: &mut Mut<Articulated>) {
    let given = parameters.iter().filter_map(|it| {
        let VariableParameter::Articulated(it) = it else { return None };
        let (class, metric) = (u16::try_from(u32::from(it.type_class)).ok()?, u32::from(it.type_metric));
        // Each odd metric is a value, and the next its rate: extension, X, Y, Z, azimuth, elevation and rotation.
        let axis = *[0, 0, 1, 2, 5, 4, 3].get(metric.checked_sub(3)? as usize / 2)?;
        let value = Some(f64::from(it.parameter_value)).filter(|it| it.abs() < 1e6)?;
        Some((class, axis, metric % 2 == 0, if axis < 3 { value } else { value.to_degrees() }))
    });
    // A rate that is no longer sent has ended.
    for (class, ..) in given.clone() {
        articulated.part_mut(class, time_s).into_iter().for_each(|it| it.rates = [0.0; 6]);
    }
    for (class, axis, is_rate, value) in given {
        if let Some(part) = articulated.part_mut(class, time_s) {
            (if is_rate { &mut part.rates } else { &mut part.values })[axis] = value;
        }
    }
}
