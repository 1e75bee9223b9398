//! The point and spot lights of `KHR_lights_punctual`.

use eyepoint_scenegraph::{Color, Lamp, PointLight, SpotLight};
use gltf::json::Node;
use serde_json::Value;

use super::document::Document;
use super::extensions::LIGHTS;

/// A node's light. One that is faulty costs only itself.
pub(super) fn of_node(document: &Document, node: &Node) -> Option<Lamp> {
    let index = &node.extensions.as_ref()?.others.get(LIGHTS)?["light"];
    let lights = document.root.extensions.as_ref().and_then(|all| all.others.get(LIGHTS));
    let light =
        lights.zip(index.as_u64()).map_or(&Value::Null, |(all, index)| &all["lights"][index as usize]);
    let number =
        |value: &Value, default: f32| value.as_f64().map_or(default, |it| it.clamp(0.0, 1e12) as f32);
    let [red, green, blue] = [0, 1, 2].map(|channel| number(&light["color"][channel], 1.0));
    let (color, candela) = (Color::linear(red, green, blue), number(&light["intensity"], 1.0));
    // Some exporters write a range of 0 for none.
    let range_m = Some(number(&light["range"], 0.0)).filter(|&it| it > 0.0).unwrap_or(f32::INFINITY);
    match light["type"].as_str() {
        Some("point") => return Some(Lamp::Point(PointLight::new(color, candela).with_range_m(range_m))),
        Some("spot") => {
            let outer_rad = number(&light["spot"]["outerConeAngle"], std::f32::consts::FRAC_PI_4).max(1e-3);
            let mut spot = SpotLight::new(candela, outer_rad.to_degrees());
            (spot.color, spot.range_m) = (color, range_m);
            spot.core_share = number(&light["spot"]["innerConeAngle"], 0.0) / outer_rad;
            return Some(Lamp::Spot(spot));
        }
        Some("directional") => document.warnings.ignore("directional lights"),
        _ => document.warnings.warn(format!("light {index} is missing or of no known type, and is left out")),
    }
    None
}
