//! Takes, which `ufbx` samples into keys of plain poses.

use eyepoint_scenegraph::{Channel, Clip, Interpolation, Property};
use glam::Vec4;
use rustc_hash::FxHashMap;

use super::meshes::channels;
use super::{allocator, vector};

fn channel(node: usize, property: Property, keys: impl Iterator<Item = (f64, Vec4)>) -> Option<Channel> {
    let (mut times_s, mut values) = (Vec::new(), Vec::new());
    for (time_s, value) in
        keys.map(|it| (it.0 as f32, it.1)).filter(|it| it.0.is_finite() && it.1.is_finite())
    {
        // The two keys of a step may be too close for an f32 to part.
        times_s.push(times_s.last().map_or(time_s, |last: &f32| time_s.max(last.next_up())));
        values.push(value);
    }
    (!values.is_empty()).then_some(Channel {
        node,
        property,
        interpolation: Interpolation::Linear,
        times_s,
        values,
    })
}

/// Four weights at a time, at every key of any of them.
fn morphs(scene: &ufbx::Scene, baked: &ufbx::BakedAnim) -> Vec<Channel> {
    let weights = baked
        .elements
        .iter()
        .filter_map(|it| Some((it.element_id, it.props.iter().find(|it| &*it.name == "DeformPercent")?)));
    let (weights, mut all): (FxHashMap<_, _>, _) = (weights.collect(), Vec::new());
    for (place, mesh) in
        scene.nodes.iter().enumerate().filter_map(|(place, it)| Some((place, it.mesh.as_ref()?)))
    {
        let own: Vec<_> =
            channels(mesh).map(|it| (weights.get(&it.0.element.element_id), it.0.weight)).collect();
        for (first, four) in (0..).step_by(4).zip(own.chunks(4)) {
            let mut times_s: Vec<_> =
                four.iter().filter_map(|it| it.0).flat_map(|it| it.keys.iter().map(|key| key.time)).collect();
            times_s.sort_by(f64::total_cmp);
            times_s.dedup();
            let weight = |at: usize, time_s| match four.get(at) {
                Some((Some(moving), _)) => ufbx::evaluate_baked_vec3(&moving.keys, time_s).x as f32 / 100.0,
                still => still.map_or(0.0, |it| it.1 as f32),
            };
            let keys = times_s
                .into_iter()
                .map(|time_s| (time_s, Vec4::from_array([0, 1, 2, 3].map(|at| weight(at, time_s)))));
            all.extend(channel(place, Property::Weights { first }, keys));
        }
    }
    all
}

pub(super) fn read(scene: &ufbx::Scene) -> Result<Vec<Clip>, String> {
    let mut clips = Vec::new();
    for take in scene.anim_stacks.iter() {
        let name = &*take.element.name;
        let options = ufbx::BakeOpts {
            trim_start_time: true,
            temp_allocator: allocator(),
            result_allocator: allocator(),
            ..Default::default()
        };
        let baked = ufbx::bake_anim(scene, &take.anim, options).map_err(|fault| {
            format!("its take `{name}` cannot be read: {}; export it again", &*fault.description)
        })?;
        let mut channels = morphs(scene, &baked);
        for node in baked.nodes.iter() {
            let place = node.typed_id as usize;
            for (property, keys) in
                [(Property::Position, &node.translation_keys), (Property::Scale, &node.scale_keys)]
            {
                channels.extend(channel(
                    place,
                    property,
                    keys.iter().map(|it| (it.time, vector(it.value).as_vec3().extend(0.0))),
                ));
            }
            let turn = |it: ufbx::Quat| Vec4::from_array([it.x, it.y, it.z, it.w].map(|it| it as f32));
            channels.extend(channel(
                place,
                Property::Rotation,
                node.rotation_keys.iter().map(|it| (it.time, turn(it.value))),
            ));
        }
        let last_key_s =
            channels.iter().filter_map(|it| it.times_s.last()).fold(0.0, |last, &it| it.max(last));
        let duration_s = Some(baked.playback_duration).filter(|&it| it > 0.0).unwrap_or(last_key_s.into());
        if !channels.is_empty() {
            clips.push(Clip { name: Some(name.to_owned()), duration_s, most_loops: None, channels });
        }
    }
    Ok(clips)
}
