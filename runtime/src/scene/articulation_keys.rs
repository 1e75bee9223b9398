//! The keys of `[model.NAME]` that name its nodes.

use eyepoint_frame::spanned::Spanned;
use eyepoint_frame::toml_file::{Given, TomlFile, choose};
use eyepoint_frame::toml_schema::one_of;
use eyepoint_scenegraph::{Articulation, CONTROLS, ControlSurface, NodeSwitch};
use schemars::JsonSchema;
use serde::Deserialize;

use super::entities::read_range;
use super::models::ModelKeys;
use crate::Error;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct LodKeys {
    /// The name of one of the model's nodes.
    node: Spanned<String>,
    /// [near, far]: it is drawn only between these distances.
    #[schemars(length(equal = 2), inner(range(min = 0)))]
    range_m: Spanned<Vec<f64>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SwitchKeys {
    /// The node for each state. An empty name shows none.
    nodes: Vec<Spanned<String>>,
    /// The state at the start.
    #[serde(default)]
    state: u8,
    /// The id of the CIGI component that sets the state.
    component: Option<u16>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PartKeys {
    /// Its CIGI articulated part id.
    id: Spanned<u8>,
    /// The name of one of the model's nodes.
    node: Spanned<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SurfaceKeys {
    /// The control that turns it.
    #[schemars(transform = one_of(&CONTROLS))]
    control: Spanned<String>,
    /// The name of one of the model's nodes.
    node: Spanned<String>,
    /// The control's value in the model as it was drawn. Default: 0, or 1 for gear.
    #[schemars(range(min = -1, max = 1))]
    rest: Given<f64>,
    /// Its turn to the right for each unit of the control.
    #[schemars(range(min = -360, max = 360))]
    heading_deg: Given<f64>,
    /// Its turn upwards for each unit of the control.
    #[schemars(range(min = -360, max = 360))]
    pitch_deg: Given<f64>,
    /// Its roll for each unit of the control.
    #[schemars(range(min = -360, max = 360))]
    roll_deg: Given<f64>,
}

pub(super) fn read_rigging(file: &TomlFile, keys: &ModelKeys) -> Result<Articulation, Error> {
    let mut articulation = Articulation::default();
    let mut name = |node: &Spanned<String>| {
        if !node.get_ref().is_empty() {
            articulation.named.push((node.get_ref().clone(), file.place(node.span())));
        }
        node.get_ref().clone()
    };
    for lod in &keys.lods {
        articulation.lods.push((name(&lod.node), read_range(file, &lod.range_m)?));
    }
    for &SwitchKeys { ref nodes, state, component } in &keys.switches {
        articulation.switches.push(NodeSwitch {
            nodes: nodes.iter().map(&mut name).collect(),
            state,
            component,
        });
    }
    for PartKeys { id, node } in &keys.parts {
        if articulation.parts.iter().any(|it| it.0 == *id.get_ref()) {
            return Err(file.error(id, format!("two parts have the id {id}; give each its own")));
        }
        articulation.parts.push((*id.get_ref(), name(node)));
    }
    let controls: Vec<_> = CONTROLS.into_iter().zip(0..).collect();
    for surface in &keys.surfaces {
        let control = choose(&surface.control.get_ref().replace(['_', ' '], "-"), "control", &controls)
            .map_err(|why| file.error(&surface.control, why))?;
        let turn_deg = [
            file.angle_deg(&surface.heading_deg, "heading_deg")?,
            file.angle_deg(&surface.pitch_deg, "pitch_deg")?,
            file.angle_deg(&surface.roll_deg, "roll_deg")?,
        ];
        if turn_deg == [0.0; 3] {
            return Err(file.error(
                &surface.node,
                "this surface would never move; give it `pitch_deg`, `heading_deg` or `roll_deg`",
            ));
        }
        let is_gear = CONTROLS[control].starts_with("gear");
        let rest = file.number(&surface.rest, "rest", -1.0..=1.0)?.unwrap_or(is_gear.into());
        articulation.surfaces.push(ControlSurface { control, node: name(&surface.node), rest, turn_deg });
    }
    Ok(articulation)
}
