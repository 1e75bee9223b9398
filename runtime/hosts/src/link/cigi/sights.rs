//! Follows lines of sight a piece at a time, and writes a response for each surface that they meet.

use bevy_ecs::prelude::*;
use eyepoint_scenegraph::{AlphaMode, Answer, Articulated, Attitude, Hit, Material, Pose, Segment, Struck};
use glam::DVec3;

use super::placement::Placement;
use super::requests::{Reach, Served, Sight};
use super::responses::{Answers, material_code, normal_deg, within};
use super::wire::forward_right_down;
use crate::link::HostEntity;

/// Terrain is searched this far at a time, so that no ray overruns the budget by much.
const PIECE_M: f64 = 5000.0;
/// Of the budget, for one piece or for all tilesets and entities.
const STEPS: u32 = 8;
const LONGEST_OVER_TERRAIN_M: f64 = 2e6;

/// How far a line of sight has been followed.
#[derive(Default)]
pub(super) struct Trace {
    line: Option<Line>,
    hits: Vec<Hit>,
}

#[derive(Clone, Copy)]
struct Line {
    source: DVec3,
    segment: Segment,
    followed_m: f64,
    lacks_data: bool,
    /// As of when it was begun.
    frame_bits: u8,
}

impl Trace {
    pub fn abandon(&mut self) {
        self.line = None;
    }
}

impl Answers<'_> {
    /// Does one more piece of the work.
    pub fn sight(&mut self, sight: &Sight, trace: &mut Trace, is_last_chance: bool) -> Served {
        self.budget.spend(STEPS);
        let Trace { line, hits } = trace;
        let (mut now, is_whole) = match line.take() {
            Some(mut line) => {
                let is_whole = self.follow(&mut line, hits);
                (line, is_whole)
            }
            None => {
                hits.clear();
                match self.begin(sight, hits) {
                    Some(begun) => begun,
                    None if self.awaits_messages => return Served::Pending,
                    None => {
                        self.respond(sight, None, None, 1);
                        return Served::Ended;
                    }
                }
            }
        };
        if !is_whole && !is_last_chance {
            return Served::Pending;
        }
        now.lacks_data |= !is_whole;
        if now.followed_m < now.segment.from.distance(now.segment.to).min(LONGEST_OVER_TERRAIN_M) {
            *line = Some(now);
            return Served::Unfinished;
        }
        if hits.is_empty() {
            self.respond(sight, Some(now), None, 1);
        }
        hits.iter().for_each(|&hit| self.respond(sight, Some(now), Some(hit), hits.len() as u8));
        Served::Answered
    }

    /// Meets all that moves at once, so that it is met as one frame showed it. Also says whether its data was there.
    fn begin(&self, sight: &Sight, hits: &mut Vec<Hit>) -> Option<(Line, bool)> {
        let (source, own) = self.resolve(sight.from)?;
        let [from, to] = match sight.reach {
            Reach::To(point) => [source.position, self.resolve(point)?.0.position],
            Reach::Along { azimuth_deg, elevation_deg, range_m } => {
                let way = source.rotation
                    * Attitude::deg(azimuth_deg, elevation_deg, 0.0).rotation()
                    * DVec3::NEG_Z;
                range_m.map(|it| source.position + way * it)
            }
        };
        let admits =
            |node| !self.ancestry(node).any(|it| Some(it) == own) && self.alpha(node) >= sight.least_alpha;
        let segment = Segment { from, to };
        let is_whole = self.surroundings.objects_along(&segment, admits, hits);
        let followed_m = if self.has_terrain { 0.0 } else { f64::INFINITY };
        let line = Line {
            source: source.position,
            segment,
            followed_m,
            lacks_data: false,
            frame_bits: self.frame_bits,
        };
        Some((line, is_whole))
    }

    /// False if the next piece's terrain is still to come.
    fn follow(&self, line: &mut Line, hits: &mut Vec<Hit>) -> bool {
        let length_m = line.segment.from.distance(line.segment.to);
        let shares = [line.followed_m, line.followed_m + PIECE_M].map(|it| (it / length_m).min(1.0));
        let answer = self.surroundings.terrain_along(&line.segment, shares, hits);
        line.followed_m += PIECE_M;
        line.lacks_data |= answer == Answer::NoData;
        answer != Answer::Pending
    }

    /// A node, and then its ancestors.
    fn ancestry(&self, node: Entity) -> impl Iterator<Item = Entity> {
        std::iter::successors(Some(node), |&it| self.world.get::<ChildOf>(it).map(ChildOf::parent)).take(1024)
    }

    /// Its material's, times its entity's.
    fn alpha(&self, node: Entity) -> u8 {
        let articulated = self.ancestry(node).find_map(|it| self.world.get::<Articulated>(it));
        let look = articulated
            .and_then(|it| it.unfaded(node))
            .or(self.world.get::<Material>(node))
            .map(Material::data);
        let own = look
            .filter(|it| {
                matches!(it.alpha, AlphaMode::Blend | AlphaMode::Premultiplied | AlphaMode::Additive)
            })
            .map_or(1.0, |it| it.base_color.to_linear()[3]);
        (own * articulated.map_or(1.0, |it| it.alpha) * 255.0).round() as u8
    }

    fn respond(&mut self, sight: &Sight, line: Option<Line>, hit: Option<Hit>, count: u8) {
        let node = hit.and_then(|it| if let Struck::Entity(node) = it.struck { Some(node) } else { None });
        let struck = node.and_then(|it| self.ancestry(it).find_map(|it| self.world.get::<HostEntity>(it)));
        let (struck, is_clear) =
            (struck.map(|it| it.id), hit.is_none() && line.is_some_and(|it| !it.lacks_data));
        let flags = line.map_or(self.frame_bits, |it| it.frame_bits)
            | u8::from(hit.is_some())
            | u8::from(struck.is_some()) << 1;
        let range_m = hit.zip(line).map_or(0.0, |(hit, line)| hit.position.distance(line.source));
        if !sight.is_extended {
            let mut packet = self.outbox.start(104, 16, sight.id);
            packet
                .bytes(4, &[flags | u8::from(is_clear) << 2, count])
                .u16(6, struck.unwrap_or(0))
                .f64s(8, &[range_m]);
            return;
        }
        let point = hit.map(|it| it.position).or(line.map(|it| it.segment.to)).map(Pose::at);
        let frame = struck.filter(|_| sight.wants_entity_axes).and_then(|it| self.pose_of(it));
        let position = point.map_or([0.0; 3], |point| match frame {
            Some(frame) => forward_right_down(within(frame, point).position),
            None => Placement::of(point, Some(&self.earth)).position,
        });
        // From 3.2, that bit is part of the host's frame number.
        let axes = u8::from(frame.is_some() && self.outbox.dialect.minor < 2) << 4;
        let alpha = node.map_or(255, |it| self.alpha(it));
        let mut packet = self.outbox.start(105, 56, sight.id);
        packet
            .bytes(4, &[flags | u8::from(hit.is_some()) << 2 | u8::from(is_clear) << 3 | axes, count])
            .u16(6, struck.unwrap_or(0))
            .f64s(8, &[range_m])
            .f64s(16, &position);
        if let Some(hit) = hit {
            packet.bytes(43, &[alpha]).u32(44, material_code(&hit)).f32s(48, &normal_deg(&hit));
        }
    }
}
