//! Rewrites valid JSON that the `gltf` crate refuses into JSON of the same meaning that it takes.

use serde_json::{Value, json};

use super::extensions::POINTER;
use crate::warnings::Warnings;

/// Whether it changed anything.
pub(super) fn respell(root: &mut Value, warnings: &Warnings) -> bool {
    let mut is_changed = respell_values(root);
    for scene in items(root, "scenes").filter_map(Value::as_object_mut) {
        is_changed |= !scene.contains_key("nodes");
        scene.entry("nodes").or_insert(json!([]));
    }
    for animation in items(root, "animations") {
        let Some(channels) = animation.get_mut("channels").and_then(Value::as_array_mut) else { continue };
        channels.retain_mut(|channel| {
            let Some(target) = channel.get_mut("target").filter(|it| it.get("node").is_none()) else {
                return true;
            };
            is_changed = true;
            let pointer = target["extensions"][POINTER]["pointer"].as_str().unwrap_or_default();
            let plain = plain_target(pointer).ok_or_else(|| warnings.ignore(animation_of(pointer)));
            plain.map(|plain| *target = plain).is_ok()
        });
    }
    is_changed
}

fn items<'a>(object: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}

/// glTF lets `extras` be of any type, and an integer be written as `3.0` or `1e2`.
fn respell_values(value: &mut Value) -> bool {
    match value {
        Value::Object(keys) => {
            let has_odd_extras = keys.remove("extras").is_some_and(|extras| !extras.is_object());
            keys.values_mut().fold(has_odd_extras, |is_changed, it| respell_values(it) | is_changed)
        }
        Value::Array(items) => items.iter_mut().fold(false, |is_changed, it| respell_values(it) | is_changed),
        Value::Number(number) if number.is_f64() => {
            let whole = number.as_f64().filter(|it| it.fract() == 0.0 && (0.0..9e15).contains(it));
            whole.map(|whole| *number = (whole as u64).into()).is_some()
        }
        _ => false,
    }
}

/// The target that plain glTF has for what a pointer names, if it has one.
fn plain_target(pointer: &str) -> Option<Value> {
    let (node, path) = pointer.strip_prefix("/nodes/")?.split_once('/')?;
    let node: u32 = node.parse().ok()?;
    ["translation", "rotation", "scale", "weights"]
        .contains(&path)
        .then(|| json!({"node": node, "path": path}))
}

fn animation_of(pointer: &str) -> String {
    match pointer.rsplit('/').find(|part| !part.is_empty() && part.parse::<u32>().is_err()) {
        Some(property) => format!("the animation of `{property}` by {POINTER}"),
        None => "animation channels that name no node".into(),
    }
}
