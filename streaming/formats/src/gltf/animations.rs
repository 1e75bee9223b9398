use eyepoint_scenegraph::{Channel, Clip, Interpolation, Property};
use glam::Vec4;
use gltf::json::animation;
use gltf::json::validation::Checked;

use super::accessor::Accessor;
use super::document::Document;
use super::nodes::Tree;
use super::{Fault, each, pick, valid};

pub(super) fn read(document: &Document, tree: &Tree) -> Result<Vec<Clip>, Fault> {
    each(&document.root.animations, "animation", |json| {
        let channels = each(&json.channels, "channel", |it| channel(document, json, it, tree))?;
        let channels: Vec<_> = channels.into_iter().flatten().collect();
        let ends_s = channels.iter().filter_map(|channel| channel.times_s.last().copied());
        Ok(Clip {
            most_loops: None,
            name: json.name.clone(),
            duration_s: ends_s.fold(0.0, f32::max).into(),
            channels,
        })
    })
}

/// None for a channel that moves nothing in the scene, and one for every four morph weights.
fn channel(
    document: &Document,
    animation: &animation::Animation,
    json: &animation::Channel,
    tree: &Tree,
) -> Result<Vec<Channel>, Fault> {
    let Some(node) = *pick(&tree.place_of_node, json.target.node.value(), "node")? else {
        return Ok(Vec::new());
    };
    let targets = tree.nodes[node].weights.len();
    let (property, width) = match json.target.path {
        Checked::Valid(animation::Property::Translation) => (Property::Position, 3),
        Checked::Valid(animation::Property::Rotation) => (Property::Rotation, 4),
        Checked::Valid(animation::Property::Scale) => (Property::Scale, 3),
        Checked::Valid(animation::Property::MorphTargetWeights) if targets > 0 => {
            (Property::Weights { first: 0 }, 1)
        }
        Checked::Valid(_) => return Ok(Vec::new()),
        Checked::Invalid => {
            document.warnings.ignore("the animation of properties other than poses and morph weights");
            return Ok(Vec::new());
        }
    };
    let sampler = pick(&animation.samplers, json.sampler.value(), "sampler")?;
    let (interpolation, per_key) = match valid(&sampler.interpolation, "interpolation")? {
        animation::Interpolation::Step => (Interpolation::Step, 1),
        animation::Interpolation::Linear => (Interpolation::Linear, 1),
        animation::Interpolation::CubicSpline => (Interpolation::Cubic, 3),
    };
    let times = Accessor::open(document, sampler.input.value(), &[1])?.vectors(document)?;
    let times_s: Vec<f32> = times.iter().map(|time| time.x).collect();
    let values = Accessor::open(document, sampler.output.value(), &[width])?.vectors(document)?;
    if times_s.is_empty() || !times_s.is_sorted() || !times_s.iter().all(|time_s| time_s.is_finite()) {
        return Err("its key times are missing, not finite or out of order".into());
    }
    let per_key = if width == 1 { per_key * targets } else { per_key };
    if values.len() != times_s.len() * per_key {
        return Err(format!(
            "its {} keys need {} values, not {}",
            times_s.len(),
            times_s.len() * per_key,
            values.len()
        ));
    }
    if !values.iter().all(|value| value.is_finite()) {
        document.warnings.warn("some animation channels have values that are not finite, and are left out");
        return Ok(Vec::new());
    }
    if width > 1 {
        return Ok(vec![Channel { node, property, interpolation, times_s, values }]);
    }
    let four_weights = |first: usize| {
        let four = |all: &[Vec4]| {
            Vec4::from_array(std::array::from_fn(|at| all.get(first + at).map_or(0.0, |it| it.x)))
        };
        let (property, values) = (Property::Weights { first }, values.chunks(targets).map(four).collect());
        Channel { node, property, interpolation, times_s: times_s.clone(), values }
    };
    Ok((0..targets).step_by(4).map(four_weights).collect())
}
