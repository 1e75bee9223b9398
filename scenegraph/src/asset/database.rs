//! What makes a model a database: a place on the Earth, and files that are read only when an eye comes near.

use std::path::PathBuf;
use std::sync::Arc;

use glam::{DAffine3, DVec3};

use super::{Intake, ModelData, ModelNode, NodeKind};
use crate::{Earth, Geodetic, Pose};

/// Where on the Earth a model's origin is. Its own axes are level there, and its nose points north.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Site {
    /// Its height is above sea level, unless it `is_ellipsoidal`.
    pub origin: Geodetic,
    /// Whether its height is above the ellipsoid.
    pub is_ellipsoidal: bool,
}

impl Site {
    /// The pose that puts the model in its place.
    pub fn pose(&self, earth: &Earth) -> Pose {
        let Geodetic { latitude_deg, longitude_deg, height_m } = self.origin;
        match self.is_ellipsoidal {
            true => Pose::geodetic_deg(latitude_deg, longitude_deg, height_m),
            false => earth.pose_deg(latitude_deg, longitude_deg, height_m),
        }
    }
}

type ReadFile = dyn Fn(&mut Intake) -> Result<ModelData, String> + Send + Sync;

/// A file that a model refers to, and that is read by range. Nodes that share one share what is read.
pub struct PagedFile {
    /// The file.
    pub path: PathBuf,
    /// Reads it, in the axes of the node that refers to it. An error names the file.
    pub read: Box<ReadFile>,
}

impl std::fmt::Debug for PagedFile {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.path.fmt(formatter)
    }
}

/// The paged files below one level of detail, which come and go together.
#[derive(Debug)]
pub struct PagedLevel {
    /// The place of the node that has its range. With none, it is wanted for as long as its model is there.
    pub node: Option<usize>,
    /// In the file's axes.
    pub centre: DVec3,
    /// It is drawn up to this range.
    pub far_m: f64,
    /// How far from the centre its files are taken to reach, since they have not been read.
    pub radius_m: f64,
    /// Each with the place of the node that refers to it.
    pub files: Vec<(usize, Arc<PagedFile>)>,
    /// The node of the next coarser level, which is drawn in its place until it has come.
    pub coarser_node: Option<usize>,
    /// That node's place among the levels, if it is paged too.
    pub coarser_level: Option<usize>,
}

/// Levels of one thing are written one after another, so no more are searched than this on either side.
const NEIGHBOURS: usize = 16;

/// The paged levels of these nodes, from the finest to the coarsest.
pub(super) fn paged_levels(nodes: &[ModelNode], file_from_node: &[DAffine3]) -> Vec<PagedLevel> {
    if !nodes.iter().any(|it| matches!(it.kind, NodeKind::Reference(_))) {
        return Vec::new();
    }
    // By node: the nearest above it that has a range, and the level of those below it.
    let (mut outer, mut level_of) = (Vec::<Option<usize>>::new(), vec![None; nodes.len() + 1]);
    let mut levels: Vec<PagedLevel> = Vec::new();
    for (place, node) in nodes.iter().enumerate() {
        outer.push(node.parent.and_then(|it| nodes[it].range.map(|_| it).or(outer[it])));
        let NodeKind::Reference(file) = &node.kind else { continue };
        let ranged = outer[place];
        let level = *level_of[ranged.unwrap_or(nodes.len())].get_or_insert_with(|| {
            levels.push(PagedLevel {
                node: ranged,
                centre: ranged.map_or(DVec3::ZERO, |it| file_from_node[it].translation),
                far_m: ranged.and_then(|it| nodes[it].range).map_or(f64::INFINITY, |it| it.far_m),
                radius_m: f64::INFINITY,
                files: Vec::new(),
                coarser_node: None,
                coarser_level: None,
            });
            levels.len() - 1
        });
        levels[level].files.push((place, file.clone()));
    }
    levels.sort_by(|a, b| a.far_m.total_cmp(&b.far_m));
    (0..).zip(&levels).for_each(|(at, level)| level_of[level.node.unwrap_or(nodes.len())] = Some(at));

    let mut ranged: Vec<_> = (0..nodes.len()).filter(|&it| nodes[it].range.is_some()).collect();
    ranged.sort_by_key(|&it| outer[it]);
    let spacing_m = widest_spacing_m(&levels);
    for level in &mut levels {
        let Some(own) = level.node else { continue };
        level.radius_m = spacing_m.min(level.far_m);
        let at = ranged.partition_point(|&it| (outer[it], it) < (outer[own], own));
        let near_by = &ranged[at.saturating_sub(NEIGHBOURS)..ranged.len().min(at + NEIGHBOURS)];
        let off_m = |it: usize| file_from_node[it].translation.distance(level.centre);
        let takes_over = |&it: &usize| {
            let follows = nodes[it]
                .range
                .is_some_and(|it| 0.0 < it.near_m && (it.near_m..it.far_m).contains(&level.far_m));
            follows && outer[it] == outer[own] && off_m(it) <= level.radius_m / 4.0
        };
        level.coarser_node =
            near_by.iter().copied().filter(takes_over).min_by(|&a, &b| off_m(a).total_cmp(&off_m(b)));
        level.coarser_level = level.coarser_node.and_then(|it| level_of[it]);
    }
    levels
}

/// At least the distance between neighbours, if the levels' centres were the middles of equal tiles.
fn widest_spacing_m(levels: &[PagedLevel]) -> f64 {
    let centres = levels.iter().filter(|it| it.node.is_some()).map(|it| it.centre);
    let size = centres.clone().fold(DVec3::MIN, DVec3::max) - centres.clone().fold(DVec3::MAX, DVec3::min);
    // The levels of one tile have about the same centre, but never the same range.
    let same_range = levels.chunk_by(|a, b| a.far_m == b.far_m).map(<[_]>::len).filter(|&it| it > 1);
    let count = same_range.min().unwrap_or_else(|| centres.count());
    Some(size.max_element() / ((count as f64).sqrt() - 1.0)).filter(|&it| it > 1.0).unwrap_or(f64::INFINITY)
}
