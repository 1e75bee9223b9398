//! The records of levels of detail, DOFs, switches and flip-books.

use eyepoint_scenegraph::{
    Channel, Clip, Dof, Interpolation, LodFade, LodRange, Pose, Property, SwitchMask, SwitchMasks,
};
use glam::{DAffine3, DMat3, DVec3, Vec3, Vec4};

use super::document::Node;
use super::record::{Record, op};

/// A level that gives a size and no ranges is drawn while that size spans this angle, which is one arc-minute.
const LEAST_SEEN_RAD: f64 = 2.909e-4;
/// A flip-book's frame, where its file gives no time.
const FRAME_S: f64 = 0.1;
/// Levels of one thing are written one after another, so no more are searched than this on either side.
pub(super) const NEIGHBOURS: usize = 8;

/// A level's ranges, and how it fades. `siblings` are the nodes round it, and `scale` turns their units to metres.
pub(super) fn read_lod(lod: &Record, siblings: &[Node], scale: f64) -> (LodRange, Option<LodFade>) {
    let others = siblings.iter().map(|it| it.record()).filter(|it| it.opcode() == op::LOD);
    let (switch_in, switch_out, size) = (lod.double(16), lod.double(24), lod.double(72));
    if switch_in == 0.0 && switch_out == 0.0 {
        // CDB's models give only a significant size, and each finer level takes the place of the last.
        let finer = others
            .filter(|it| it.double(16) == 0.0 && !it.flag(36, 1))
            .map(|it| it.double(72))
            .filter(|&it| it < size);
        let [near_m, far_m] = [finer.fold(0.0, f64::max), size].map(|it| it * scale / LEAST_SEEN_RAD);
        return (LodRange::new(near_m, if far_m > 0.0 { far_m } else { f64::INFINITY }), None);
    }
    let transition = |it: &Record| it.double(64).min(it.double(16) - it.double(24)).max(0.0);
    // This level must already be there while the next finer one dissolves.
    let is_finer = |it: &&Record| {
        it.double(16) == switch_out && it.point(40).distance(lod.point(40)) <= switch_out / 10.0
    };
    let overlap = others.filter(is_finer).map(transition).fold(0.0, f64::max).min(switch_out * 0.99).max(0.0);
    let ranges_m =
        [switch_out - overlap, switch_out, switch_in - transition(lod), switch_in].map(|it| it * scale);
    let fade = (overlap > 0.0 || transition(lod) > 0.0).then(|| {
        // An end with no transition is left to cull, which is exact.
        let [appears, goes] =
            [(overlap, 0, -2.0), (transition(lod), 2, 1e30)].map(|(length, at, never): (f64, usize, f32)| {
                if length > 0.0 {
                    [ranges_m[at] as f32, ranges_m[at + 1] as f32]
                } else {
                    [never, never + never.abs() / 2.0]
                }
            });
        LodFade { centre: Vec3::ZERO, ranges_m: [appears[0], appears[1], goes[0], goes[1]] }
    });
    (LodRange::new(ranges_m[0], ranges_m[3]), fade)
}

/// From a DOF's own axes to those of the records round it.
pub(super) fn dof_frame(dof: &Record) -> DAffine3 {
    // Creator marks a point that was never set so.
    let point = |at| Some(dof.point(at)).filter(|it| !it.abs_diff_eq(DVec3::splat(-1e8), 1.0));
    let origin = point(16).unwrap_or_default();
    let axes = point(40).zip(point(64)).and_then(|(on_x, in_plane)| {
        let x = (on_x - origin).try_normalize()?;
        let z = x.cross(in_plane - origin).try_normalize()?;
        Some(DMat3::from_cols(x, z.cross(x), z))
    });
    DAffine3::from_mat3_translation(axes.unwrap_or_default(), origin)
}

/// `frame` is where its axes are, and `scale` turns its units to metres.
pub(super) fn read_dof(dof: &Record, mut frame: Pose, scale: f64) -> Dof {
    // Each field has its least, its most and its current value. These are x, y and z, and then pitch, roll and yaw.
    const FIELDS: [usize; 6] = [152, 120, 88, 184, 216, 248];
    let value = |number: usize, part: usize| {
        dof.double(FIELDS[number] + 8 * part) * if number < 3 { scale } else { 1.0 }
    };
    let limits = std::array::from_fn(|number| match dof.flag(376, number as u32) {
        true => [value(number, 0).min(value(number, 2)), value(number, 1).max(value(number, 2))],
        false => [f64::NEG_INFINITY, f64::INFINITY],
    });
    frame.scale = Some(DVec3::from_array([360, 328, 296].map(|at| dof.double(at))))
        .filter(|&it| it != DVec3::ZERO)
        .unwrap_or(DVec3::ONE);
    Dof::new(frame, std::array::from_fn(|number| value(number, 2)), limits)
}

pub(super) fn read_switch(node: Node) -> Result<SwitchMasks, String> {
    let record = node.record();
    let [current, count, words] = [16, 20, 24].map(|at| record.u32(at).unwrap_or(0) as usize);
    if count.saturating_mul(words.max(1)) > record.bytes.len().saturating_sub(28) / 4
        && (words > 0 || count > 1024)
    {
        return Err(record.fault(format!("a switch lacks some of its {count} masks; export the file again")));
    }
    let word = |at: usize| record.u32(28 + 4 * at).unwrap_or(0);
    let mask = |number: usize| SwitchMask {
        name: None,
        words: (number * words..(number + 1) * words).map(word).collect(),
    };
    let mut masks: Vec<_> = (0..count).map(mask).collect();
    for name in node.ancillaries().iter().filter(|it| it.opcode() == op::INDEXED_STRING) {
        if let Some(mask) = name.u32(4).and_then(|it| masks.get_mut(it as usize)) {
            mask.name = Some(name.text(8, usize::MAX).into_owned()).filter(|it| !it.is_empty());
        }
    }
    Ok(SwitchMasks::new(masks, current))
}

pub(super) fn is_flip_book(group: &Record, version: i32) -> bool {
    // Before 15.8 a swing alone meant forwards, and there was no backwards.
    group.opcode() == op::GROUP && (group.flag(16, 1) || group.flag(16, if version < 1580 { 2 } else { 6 }))
}

/// The clip that shows the children of the model's node at `place` in turn, and the first that it shows.
pub(super) fn read_flip_book(node: Node, version: i32, place: usize) -> (Clip, usize) {
    let (group, count) = (node.record(), node.children().count().max(1));
    let mut frames: Vec<_> = (0..count).collect();
    if group.flag(16, 2) {
        frames.extend((1..count - 1).rev());
    }
    if version >= 1580 && group.flag(16, 6) && !group.flag(16, 1) {
        frames.iter_mut().for_each(|it| *it = count - 1 - *it);
    }
    let has_times = version >= 1580;
    let duration_s = Some(f64::from(group.number(36)))
        .filter(|&it| has_times && it > 0.0)
        .unwrap_or(FRAME_S * frames.len() as f64);
    // It ends on its last frame, which for a swing is its first.
    frames.push(frames[if group.flag(16, 2) { 0 } else { count - 1 }]);
    let channel = Channel {
        node: place,
        property: Property::Child,
        interpolation: Interpolation::Step,
        times_s: (0..frames.len())
            .map(|it| (duration_s * it as f64 / (frames.len() - 1) as f64) as f32)
            .collect(),
        values: frames.iter().map(|&it| Vec4::splat(it as f32)).collect(),
    };
    let most_loops = group.i32(32).filter(|&it| has_times && it > 0).map(|it| it as u32);
    (
        Clip { name: Some(node.name().into_owned()), duration_s, most_loops, channels: vec![channel] },
        frames[0],
    )
}
